//! `#[kernel]` on a function: a *binder* of the same name, which binds the body to its operands.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, FnArg, Generics, Ident, ItemFn, Lifetime, Pat, PatType, Result, ReturnType,
    Type, ext::IdentExt, parse_quote,
};

use crate::options::Options;
use crate::parameter::{self, Parameter, nested};
use crate::tokens::{hash, text};
use crate::{body, signature};

pub(crate) fn expand(mut item: ItemFn, options: &Options) -> Result<TokenStream> {
    signature::check(&item.sig)?;
    if let Some(lifetime) = item.sig.generics.lifetimes().next() {
        let advice = "a kernel returns nothing borrowed; leave its lifetimes out, or write `'_`";
        return Err(Error::new_spanned(lifetime, advice));
    }
    let hash = hash(&text(&item)) ^ u64::from(options.fast_math);
    let binder = Binder::take(&mut item)?;
    let ItemFn {
        mut attrs,
        vis,
        sig: mut inner,
        mut block,
        ..
    } = item;
    let function = body::translate(&inner, &block, &Generics::default(), options).function;
    attrs.retain(|attribute| !attribute.path().is_ident("inline"));
    let mut attributes = Vec::new();
    crate::cpu::tune(&mut attributes, &inner, &mut block);

    let name = inner.ident.clone();
    take_as_tuple(&mut inner);
    let label = name.unraw().to_string();
    let site = quote_spanned!(name.span()=> ::granum::tool::Site {
        file: ::core::file!(),
        line: ::core::line!(),
    });
    let (generics, arguments, clause) = inner.generics.split_for_impl();
    let (turbofish, phantom) = (
        arguments.as_turbofish(),
        signature::marker_generics(&inner.generics).1,
    );
    let quiet = body::quiet();
    let Binder {
        index,
        roles,
        mut types,
        lifetimes,
        parameters,
        operands,
        items,
        passed,
        last,
    } = binder;
    let (operands, items) = (nested(operands), nested(items));
    let own_generics = &inner.generics.params;
    // As items these are checked at once, and not only when the kernel is used.
    types.retain(|_| own_generics.is_empty());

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
            ::granum::__loops!();

            #(const _: ::granum::__private::Type = #types;)*

            struct __GranumSource #generics (#phantom) #clause;

            #quiet
            impl #generics ::granum::__private::Source for __GranumSource #arguments #clause {
                type Reach = ::granum::generic::Anywhere;
                const NAME: &'static ::core::primitive::str = #label;
                const HASH: ::core::primitive::u64 = #hash;
                const SITE: ::core::option::Option<::granum::tool::Site> =
                    ::core::option::Option::Some(#site);
                const SHADER: ::core::option::Option<fn() -> ::granum::__private::Shader> =
                    ::core::option::Option::Some(|| {
                        let _ = #returned;
                        ::granum::__private::Shader {
                            function: #function,
                            roles: ::std::vec![#(#roles),*],
                        }
                    });

                ::granum::__loops!(impl);
            }

            <__GranumSource #arguments as ::granum::__private::Source>::#bind(
                #operands,
                #[inline(always)]
                |#at: #index, #items, #extra| {
                    // The body keeps the kernel's name, which a profiler shows.
                    ({
                        #(#attributes)*
                        #[allow(non_snake_case)]
                        #inner #block

                        #name #turbofish
                    })((#at, #(#passed),*))
                },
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
    /// The `Type` of the value or the elements of each argument.
    types: Vec<TokenStream>,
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
            (
                quote!(Team),
                quote!(<#index as ::granum::generic::Iteration>::Index),
            )
        } else {
            (quote!(Index), index.to_token_stream())
        };
        let role = quote!(::granum::__private::Role::#role(<#position as ::granum::Value>::TYPE));
        let mut binder = Self {
            index,
            roles: vec![role],
            types: Vec::new(),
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
            binder.add(&name, input, &position)?;
        }
        Ok(binder)
    }

    /// `position` is the type of index over which data is zipped.
    fn add(&mut self, name: &Ident, input: &mut PatType, position: &TokenStream) -> Result<()> {
        let [folds, receives] =
            ["fold", "result"].map(|name| take_attribute(&mut input.attrs, name));
        let refuse = |advice| Error::new_spanned(&input, advice);
        match signature::bare(&input.ty) {
            ty if receives => return self.supplied("result", quote!(Result), ty).map_err(refuse),
            Type::Reference(to) if folds && to.mutability.is_some() => {
                return self
                    .supplied("fold", quote!(Fold), &to.elem)
                    .map_err(refuse);
            }
            _ if folds => return Err(refuse("an accumulator is changed in place; write `&mut V`")),
            ty if signature::is_opaque(ty) => {
                return Err(refuse(
                    "name this type, or write a type parameter, as in `<T: Number>`",
                ));
            }
            _ => {}
        }
        if input.attrs.iter().any(|each| each.path().is_ident("cfg")) {
            return Err(refuse(
                "a kernel's parameter cannot have `cfg`; write two kernels",
            ));
        }
        let parameter = Parameter::of(&input.ty)?;
        if matches!(parameter, Parameter::Scratch { .. }) && !parameter::is_team(&self.index)? {
            return Err(refuse(
                "only a team has scratch memory; \
                 write `team: Team` as the first parameter, or use a local array",
            ));
        }
        let life = Lifetime::new(&format!("'a{}", self.lifetimes.len()), Span::call_site());
        let parameter::Binding {
            takes,
            operand,
            role,
            value,
        } = parameter.bind(name, &life, position);
        let item = local(&format!("item{}", self.items.len()));
        self.roles.push(role);
        self.types.push(value);
        self.lifetimes.extend(parameter.borrows().then_some(life));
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
        self.roles
            .push(quote!(::granum::__private::Role::#role(#ty)));
        self.passed.push(local("value"));
        Ok(())
    }
}

fn take_attribute(attributes: &mut Vec<Attribute>, name: &str) -> bool {
    let taken = attributes.extract_if(.., |attribute| attribute.path().is_ident(name));
    taken.count() > 0
}

/// A name that cannot clash with the user's variables.
fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The `granum::__private::Type` of a type, or an error at that type if it is no value.
fn type_of(ty: &Type) -> TokenStream {
    quote_spanned!(ty.span()=> const { ::granum::__private::portable(<#ty as ::granum::Value>::TYPE) })
}
