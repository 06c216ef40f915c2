//! `#[kernel]` on a function: a *binder* of the same name, which binds the body to its operands.

use std::hash::Hasher;

use fnv::FnvHasher;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Error, FnArg, Ident, ItemFn, Lifetime, Pat, Result, ReturnType, Type, ext::IdentExt,
    parse_quote,
};

use crate::options::Options;
use crate::parameter::{self, Parameter};
use crate::tokens::text;
use crate::{body, signature};

pub(crate) fn expand(mut item: ItemFn, options: &Options) -> Result<TokenStream> {
    signature::check(&item.sig)?;
    // Tuning files keep this, so it is a hash that is the same in every build.
    let mut hasher = FnvHasher::default();
    hasher.write(text(&quote!(#item)).as_bytes());
    let hash = hasher.finish() ^ u64::from(options.fast_math);
    let binder = Binder::take(&mut item)?;
    let ItemFn {
        mut attrs,
        vis,
        sig: mut inner,
        mut block,
        ..
    } = item;
    let function = body::function(&inner, &block, options);
    attrs.retain(|attribute| !attribute.path().is_ident("inline"));
    signature::inline_closures(&mut block);

    let name = std::mem::replace(&mut inner.ident, format_ident!("__granum_body"));
    take_as_tuple(&mut inner);
    let label = name.unraw().to_string();
    let (generics, arguments, clause) = inner.generics.split_for_impl();
    let (turbofish, phantom) = (
        arguments.as_turbofish(),
        signature::phantom(&inner.generics),
    );
    let (attributes, quiet) = (signature::cpu_attributes(), body::quiet());
    let Binder {
        index,
        roles,
        lifetimes,
        parameters,
        operands,
        items,
        passed,
        last,
    } = binder;
    let own_generics = &inner.generics.params;

    let (at, value) = (local("index"), local("value"));
    let (form, bind, result, extra) = match (last, &inner.output) {
        (Some((last, _)), ReturnType::Type(_, ty)) => {
            return Err(Error::new_spanned(
                ty,
                format!("a kernel with `#[{last}]` returns nothing; remove this"),
            ));
        }
        (Some(("fold", ty)), _) => (quote!(Folds), quote!(folding), ty, quote!(#value)),
        (Some((_, ty)), _) => (quote!(Receives), quote!(receiving), ty, quote!(#value)),
        (None, ReturnType::Type(_, ty)) => {
            (quote!(Returns), quote!(returning), (**ty).clone(), quote!())
        }
        (None, ReturnType::Default) => (
            quote!(Returns),
            quote!(returning),
            parse_quote!(()),
            quote!(),
        ),
    };
    // Only a value can come back from a GPU.
    let returned = type_of(&result);
    Ok(quote! {
        #(#attrs)*
        #[inline]
        #[allow(clippy::too_many_arguments, clippy::used_underscore_binding)]
        #vis fn #name<#(#lifetimes,)* #own_generics>(#(#parameters),*)
            -> impl ::granum::generic::#form<
                Index = #index,
                Value = #result,
                Reach = ::granum::generic::Anywhere,
            >
        #clause
        {
            #attributes
            #inner #block

            struct __GranumSource #generics (#phantom) #clause;

            #quiet
            impl #generics ::granum::__private::Source for __GranumSource #arguments #clause {
                type Reach = ::granum::generic::Anywhere;
                const NAME: &'static ::core::primitive::str = #label;
                const HASH: ::core::primitive::u64 = #hash;
                const SHADER: ::core::option::Option<fn() -> ::granum::__private::Shader> =
                    ::core::option::Option::Some(|| {
                        let _ = #returned;
                        ::granum::__private::Shader {
                            function: #function,
                            roles: ::std::vec![#(::granum::__private::Role::#roles),*],
                        }
                    });
            }

            <__GranumSource #arguments as ::granum::__private::Source>::#bind(
                (#(#operands,)*),
                #[inline(always)]
                |#at: #index, (#(#items,)*), #extra| __granum_body #turbofish((#at, #(#passed),*)),
            )
        }
    })
}

/// Makes one tuple of the parameters. As a parameter of its own, a `&mut` would tell LLVM what does
/// not overlap within one iteration, and LLVM then forgets what it knew about the whole loop.
fn take_as_tuple(signature: &mut syn::Signature) {
    let typed = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some((&typed.pat, &typed.ty)),
        FnArg::Receiver(_) => None,
    });
    let (patterns, types): (Vec<_>, Vec<_>) = typed.unzip();
    signature.inputs = parse_quote!((#(#patterns,)*): (#(#types,)*));
}

/// The pieces of a binder that come from the kernel's parameters.
struct Binder {
    index: Type,
    /// A `Role` for each of the kernel's parameters.
    roles: Vec<TokenStream>,
    lifetimes: Vec<Lifetime>,
    /// The binder's own parameters, the operands that it makes of them, and names for their items.
    parameters: Vec<TokenStream>,
    operands: Vec<TokenStream>,
    items: Vec<Ident>,
    /// What the body is called with, after the index.
    passed: Vec<Ident>,
    /// The attribute and value type of the `#[fold]` or `#[result]` parameter, if there is one.
    last: Option<(&'static str, Type)>,
}

impl Binder {
    /// The most operands that a tuple can zip.
    const MAX_ARGUMENTS: usize = 16;

    /// Also removes the parameters' attributes from `item`.
    fn take(item: &mut ItemFn) -> Result<Self> {
        let mut inputs = item.sig.inputs.iter_mut().map(|input| match input {
            FnArg::Typed(typed) => Ok(typed),
            FnArg::Receiver(receiver) => Err(Error::new_spanned(
                receiver,
                "a kernel is a free function; pass the fields as arguments",
            )),
        });
        let first = inputs
            .next()
            .ok_or_else(|| Error::new_spanned(&item.sig.ident, parameter::INDEX))??;
        let index = (*first.ty).clone();
        let (role, position) = if parameter::is_team(&index)? {
            (quote!(Team), quote!(::core::primitive::usize))
        } else {
            let ty = type_of(&index);
            (quote!(Index(#ty)), index.to_token_stream())
        };
        let mut binder = Self {
            index,
            roles: vec![role],
            lifetimes: Vec::new(),
            parameters: Vec::new(),
            operands: Vec::new(),
            items: Vec::new(),
            passed: Vec::new(),
            last: None,
        };
        for input in inputs {
            let input = input?;
            let name = match &*input.pat {
                Pat::Ident(pattern) => {
                    Ident::new_raw(&pattern.ident.unraw().to_string(), Span::call_site())
                }
                _ => local(&format!("argument{}", binder.items.len())),
            };
            let parameter = Parameter::take(input)?;
            binder
                .add(name, parameter, &position)
                .map_err(|advice| Error::new_spanned(input, advice))?;
        }
        Ok(binder)
    }

    /// `position` is the type of index over which data is zipped.
    fn add(
        &mut self,
        name: Ident,
        parameter: Parameter,
        position: &TokenStream,
    ) -> std::result::Result<(), &'static str> {
        let life = Lifetime::new(
            &format!("'{}", char::from(b'a' + self.lifetimes.len() as u8)),
            Span::call_site(),
        );
        let zipped = |item: TokenStream| {
            let operand = quote!(::granum::generic::Operand<#position, Item = #item>);
            let takes = quote!(impl ::granum::generic::IntoOperand<Operand: #operand>);
            (takes, quote!(#name))
        };
        let borrows = !matches!(parameter, Parameter::Scratch(_) | Parameter::Uniform(_));
        let (ty, (takes, operand)) = match &parameter {
            Parameter::Fold(ty) => return self.supplied("fold", quote!(Fold), ty),
            Parameter::Result(ty) => return self.supplied("result", quote!(Result), ty),
            Parameter::Element { ty, mutable: false } => (ty, zipped(quote!(&#life #ty))),
            Parameter::Element { ty, mutable: true } => (ty, zipped(quote!(&#life mut #ty))),
            Parameter::Row { ty, mutable: false } => {
                (ty, zipped(quote!(::granum::Row<#life, #ty>)))
            }
            Parameter::Row { ty, mutable: true } => {
                (ty, zipped(quote!(::granum::RowMut<#life, #ty>)))
            }
            Parameter::Whole { ty, atomic, rank } => {
                let element = if *atomic {
                    quote!(::granum::Atomic<#ty>)
                } else {
                    quote!(#ty)
                };
                let view = quote!(::granum::ViewRef<#life, #element, #rank>);
                let takes = quote!(impl ::granum::IntoView<View = #view>);
                (
                    ty,
                    (takes, quote!(::granum::IntoView::into_view(#name).whole())),
                )
            }
            Parameter::Scratch(_) if text(&self.roles[0]) != "Team" => {
                return Err("only a team has scratch memory; \
                     write `team: Team` as the first parameter, or use a local array");
            }
            Parameter::Scratch(ty) => (
                ty,
                (quote!(::granum::generic::ScratchSize<#ty>), quote!(#name)),
            ),
            Parameter::Uniform(ty) => (
                ty,
                (quote!(#ty), quote!(::granum::__private::Uniform(#name))),
            ),
        };
        if self.items.len() == Self::MAX_ARGUMENTS {
            return Err("a kernel binds at most 16 arguments; group values in a struct or a tuple");
        }
        let (ty, item) = (type_of(ty), local(&format!("item{}", self.items.len())));
        self.roles.push(quote!(Argument(#ty)));
        self.lifetimes.extend(borrows.then_some(life));
        self.parameters.push(quote!(#name: #takes));
        self.operands.push(operand);
        self.items.push(item.clone());
        self.passed.push(item);
        Ok(())
    }

    fn supplied(
        &mut self,
        attribute: &'static str,
        role: TokenStream,
        ty: &Type,
    ) -> std::result::Result<(), &'static str> {
        if self.last.replace((attribute, ty.clone())).is_some() {
            return Err(
                "a kernel has only one `#[fold]` or `#[result]`; make it a tuple or a struct",
            );
        }
        if attribute == "result" && text(&self.index) != "usize" {
            return Err(
                "a kernel with `#[result]` runs over a range; write `usize` as its first parameter",
            );
        }
        let ty = type_of(ty);
        self.roles.push(quote!(#role(#ty)));
        self.passed.push(local("value"));
        Ok(())
    }
}

/// A name that cannot clash with the user's variables.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The `granum::__private::Type` of a type, or an error at that type if it is no value.
fn type_of(ty: &Type) -> TokenStream {
    quote_spanned!(ty.span()=> <#ty as ::granum::Value>::TYPE)
}
