//! `#[kernel]` on an `impl` or a trait: the same item, and beside it the tree of each method.
//!
//! Each method gets an `impl Callee for Lookup`, through which a call finds it. A trait's `impl` is
//! also registered by name, for generic code, which knows only the trait's bound.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Error, Expr, FnArg, GenericParam, Generics, Ident, ImplItem, ItemImpl, ItemTrait, Path,
    PathArguments, Result, ReturnType, Signature, TraitItem, Type, parse_quote,
};

use crate::options::Options;
use crate::tokens::{hash, mentions, text};
use crate::{body, parameter, signature, subset};

/// The types for which an `impl` with one type parameter is registered.
const NUMBERS: [&str; 6] = ["f32", "f64", "i32", "i64", "u32", "u64"];

/// The traits that a type may implement several times although no argument is written.
const OVERLOADED: &str = "Add AddAssign BitAnd BitAndAssign BitOr BitOrAssign BitXor BitXorAssign \
    Div DivAssign Mul MulAssign Product Rem RemAssign Shl ShlAssign Shr ShrAssign Sub SubAssign Sum";

pub(crate) fn expand_impl(mut item: ItemImpl, options: &Options) -> Result<TokenStream> {
    let aliases = item.items.iter().filter_map(|member| match member {
        ImplItem::Type(alias) => Some((alias.ident.clone(), alias.ty.clone())),
        _ => None,
    });
    let owner = Owner {
        ty: (*item.self_ty).clone(),
        generics: item.generics.clone(),
        of_trait: item.trait_.as_ref().map(|(path, _)| path.clone()),
        aliases: aliases.collect(),
        is_provided: false,
    };
    let methods = item.items.iter_mut().filter_map(|member| match member {
        ImplItem::Fn(method) => Some((&mut method.attrs, &method.sig, &mut method.block)),
        _ => None,
    });
    let trees = owner.expand(methods.collect(), options)?;
    Ok(quote!(#item #trees))
}

/// Only the methods that a trait provides have trees.
pub(crate) fn expand_trait(mut item: ItemTrait, options: &Options) -> Result<TokenStream> {
    let (name, arguments) = (&item.ident, item.generics.split_for_impl().1);
    let of_trait: Path = parse_quote!(#name #arguments);
    let mut generics = item.generics.clone();
    generics.params.push(parse_quote!(__GranumSelf: #of_trait));
    let aliases = item.items.iter().filter_map(|member| match member {
        TraitItem::Type(alias) => {
            let name = &alias.ident;
            Some((
                name.clone(),
                parse_quote!(<__GranumSelf as #of_trait>::#name),
            ))
        }
        _ => None,
    });
    let owner = Owner {
        ty: parse_quote!(__GranumSelf),
        generics,
        aliases: aliases.collect(),
        of_trait: Some(of_trait),
        is_provided: true,
    };
    let methods = item.items.iter_mut().filter_map(|member| match member {
        TraitItem::Fn(method) => Some((&mut method.attrs, &method.sig, method.default.as_mut()?)),
        _ => None,
    });
    let trees = owner.expand(methods.collect(), options)?;
    Ok(quote!(#item #trees))
}

type Method<'a> = (&'a mut Vec<syn::Attribute>, &'a Signature, &'a mut Block);

/// What some methods belong to.
struct Owner {
    ty: Type,
    generics: Generics,
    of_trait: Option<Path>,
    /// Its associated types.
    aliases: Vec<(Ident, Type)>,
    /// Whether the methods are a trait's own.
    is_provided: bool,
}

impl Owner {
    fn expand(&self, methods: Vec<Method<'_>>, options: &Options) -> Result<TokenStream> {
        if self.of_trait.is_none() {
            refuse_recursion(&methods)?;
        }
        let (mut trees, mut listed) = (Vec::new(), Vec::new());
        for (number, (attributes, signature, block)) in methods.into_iter().enumerate() {
            signature::check(signature)?;
            let conditions = attributes.iter().filter(|each| each.path().is_ident("cfg"));
            let conditions = quote!(#(#conditions)*);
            let (items, entry) = self.method(number, signature, block, options);
            trees.extend(items.map(|item| quote!(#conditions #item)));
            listed.push(quote!(#conditions #entry));
            crate::cpu::tune(attributes, signature, block);
        }
        let import = self.of_trait.clone().map(|mut path| {
            path.segments
                .last_mut()
                .expect("a path has a segment")
                .arguments = PathArguments::None;
            quote!(use #path as _;)
        });
        let (registration, quiet) = (self.registration(&listed), body::quiet());
        Ok(quote! {
            #quiet
            const _: () = {
                #import
                // This gives a body the `Self` that it was written for.
                trait __GranumTree<M> {
                    fn __granum_tree() -> ::granum::__private::Function;
                }
                #(#trees)*
                #registration
            };
        })
    }

    /// The items that hold one method's tree, and its entry in the registry.
    fn method(
        &self,
        number: usize,
        signature: &Signature,
        block: &Block,
        options: &Options,
    ) -> ([TokenStream; 3], TokenStream) {
        let (mut signature, mut block) = (signature::with_named_types(signature), block.clone());
        Resolve(self, false).visit_block_mut(&mut block);
        Resolve(self, true).visit_signature_mut(&mut signature);
        let function = body::translate(&signature, &block, &self.generics, options).function;

        let mut all = self.generics.clone();
        all.params.extend(signature.generics.params.clone());
        let own = signature.generics.where_clause.iter();
        (all.make_where_clause().predicates).extend(own.flat_map(|own| own.predicates.clone()));
        Resolve(self, true).visit_generics_mut(&mut all);
        let (generics, _, clause) = all.split_for_impl();
        let (declared, phantom) = signature::marker_generics(&all);
        let (name, arguments) = (format_ident!("__Granum{number}"), marker_arguments(&all));
        let (ty, marker) = (&self.ty, quote!(#name<#(#arguments),*>));
        let tree = quote!(<#ty as __GranumTree<#marker>>::__granum_tree);

        let pinned = self.pinned(&signature, &all);
        let mut open = all.clone();
        open.params.push(parse_quote!(__GranumStyle));
        let types = pinned
            .iter()
            .enumerate()
            .rfold(quote!(()), |rest, (k, ty)| {
                let any = format_ident!("__GranumAny{k}");
                open.params
                    .extend(ty.is_none().then(|| -> GenericParam { parse_quote!(#any) }));
                let ty = ty
                    .as_ref()
                    .map_or(any.to_token_stream(), Type::to_token_stream);
                quote!((#ty, #rest))
            });
        let (method, open) = (signature.ident.to_string(), open.split_for_impl().0);
        let (place, of_trait) = match &self.of_trait {
            None => (quote!(Inherent), String::new()),
            Some(path) if self.is_provided => (quote!(Provided), subset::last_name(path)),
            Some(path) => (quote!(Implemented), subset::last_name(path)),
        };
        let hash = hash(&method);
        let items = [
            quote!(pub struct #name #declared (#phantom);),
            quote! {
                impl #generics __GranumTree<#marker> for #ty #clause {
                    fn __granum_tree() -> ::granum::__private::Function #function
                }
            },
            quote! {
                impl #open ::granum::__private::Callee<
                    #marker, ::granum::__private::place::#place, __GranumStyle, #hash, #ty, #types
                > for ::granum::__private::Lookup #clause {
                    const TRAIT: &'static ::core::primitive::str = #of_trait;

                    fn function() -> ::granum::__private::Function {
                        #tree()
                    }
                }
            },
        ];
        let is_generic = signature.generics.params.len() > signature.generics.lifetimes().count();
        let function = body::optional((!is_generic).then_some(&tree));
        let names = pinned[1..].iter().map(|ty| {
            let ty = ty.as_ref().filter(|_| !is_generic);
            body::optional(ty.map(|ty| quote!(::core::any::type_name::<#ty>())))
        });
        let entry = quote! {
            ::granum::__private::Entry {
                name: #method,
                parameters: ::std::vec![#(#names),*],
                function: #function,
            }
        };
        (items, entry)
    }

    /// The types of the result and of each parameter, where they help to tell which method is
    /// called, or with which generic arguments.
    fn pinned(&self, signature: &Signature, generics: &Generics) -> Vec<Option<Type>> {
        let is_overloaded = self.of_trait.as_ref().is_some_and(|path| {
            let last = path.segments.last().expect("a path has a segment");
            !last.arguments.is_none() || OVERLOADED.split(' ').any(|name| last.ident == name)
        });
        let names = marker_arguments(generics);
        let is_generic = |ty: &Type| names.iter().any(|name| mentions(ty, name));
        let has_receiver = signature.receiver().is_some();
        let has_own = !signature.generics.params.is_empty();
        let result = match &signature.output {
            ReturnType::Type(_, ty) if is_generic(ty) && (has_own || !has_receiver) => {
                Some(&**ty).filter(|ty| !signature::is_opaque(ty))
            }
            _ => None,
        };
        let parameters = signature.inputs.iter().map(|input| match input {
            FnArg::Typed(typed) if is_overloaded || is_generic(&typed.ty) => Some(&*typed.ty),
            _ => None,
        });
        let types = [result].into_iter().chain(parameters);
        types.map(|ty| ty.map(parameter::with_lifetimes)).collect()
    }

    /// Registers a trait's `impl`, whose methods have these entries.
    fn registration(&self, entries: &[TokenStream]) -> Option<TokenStream> {
        let name = subset::last_name(self.of_trait.as_ref().filter(|_| !self.is_provided)?);
        let instances: Vec<TokenStream> = match &*marker_arguments(&self.generics) {
            [] => vec![quote!()],
            [_] if self.generics.type_params().count() == 1 => {
                let numbers = NUMBERS.map(|number| format_ident!("{number}"));
                numbers
                    .map(|number| quote!(::core::primitive::#number))
                    .into()
            }
            [_] if self
                .generics
                .const_params()
                .all(|count| text(&count.ty) == "usize") =>
            {
                (1..=4_usize).map(|count| quote!(#count)).collect()
            }
            _ => return None,
        };
        let mut resolved = self.generics.clone();
        Resolve(self, true).visit_generics_mut(&mut resolved);
        let (generics, _, clause) = resolved.split_for_impl();
        let (declared, phantom) = signature::marker_generics(&self.generics);
        let (ty, arguments) = (&self.ty, marker_arguments(&self.generics));
        Some(quote! {
            ::granum::__register! {
                {
                    struct __GranumImpl #declared (#phantom);

                    impl #generics ::granum::__private::Listed for __GranumImpl<#(#arguments),*> #clause {
                        fn list() -> ::granum::__private::Implementation {
                            ::granum::__private::Implementation {
                                of_trait: #name,
                                owner: ::core::any::type_name::<#ty>(),
                                entries: ::std::vec![#(#entries),*],
                            }
                        }
                    }
                }
                #(__GranumImpl<#instances>),*
            }
        })
    }
}

/// The names of the type and const parameters.
fn marker_arguments(generics: &Generics) -> Vec<&Ident> {
    let names = generics.params.iter().map(|parameter| match parameter {
        GenericParam::Type(ty) => Some(&ty.ident),
        GenericParam::Const(constant) => Some(&constant.ident),
        GenericParam::Lifetime(_) => None,
    });
    names.flatten().collect()
}

/// Writes out `Self::Alias`, which only the trait's own `impl` can name, and if asked, `Self` too.
struct Resolve<'a>(&'a Owner, bool);

impl VisitMut for Resolve<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let Self(owner, also_self) = *self;
        let is = |name: String| text(ty) == name;
        if let Some((_, meant)) = owner
            .aliases
            .iter()
            .find(|(name, _)| is(format!("Self :: {name}")))
        {
            *ty = meant.clone();
        }
        if also_self && text(ty) == "Self" {
            *ty = owner.ty.clone();
        }
        visit_mut::visit_type_mut(self, ty);
    }
}

/// Refuses methods of one block that call each other in a circle, through `self` or `Self`.
fn refuse_recursion(methods: &[Method<'_>]) -> Result<()> {
    struct Calls(Vec<Ident>);

    impl VisitMut for Calls {
        fn visit_expr_mut(&mut self, expr: &mut Expr) {
            match &*expr {
                Expr::MethodCall(call) if text(&call.receiver) == "self" => {
                    self.0.push(call.method.clone());
                }
                Expr::Path(path)
                    if path.path.segments.len() == 2 && path.path.segments[0].ident == "Self" =>
                {
                    self.0.push(path.path.segments[1].ident.clone());
                }
                _ => {}
            }
            visit_mut::visit_expr_mut(self, expr);
        }
    }

    let calls_of = |name: &Ident| {
        let mut calls = Calls(Vec::new());
        let named = methods
            .iter()
            .filter(|(_, signature, _)| signature.ident == *name);
        named.for_each(|(.., block)| calls.visit_block_mut(&mut Block::clone(block)));
        calls.0
    };
    for (_, signature, _) in methods {
        let (mut pending, mut seen) = (calls_of(&signature.ident), Vec::new());
        while let Some(call) = pending.pop() {
            if call == signature.ident {
                return Err(Error::new_spanned(
                    call,
                    "a GPU cannot recurse; write a loop",
                ));
            }
            if !seen.contains(&call) {
                pending.extend(calls_of(&call));
                seen.push(call);
            }
        }
    }
    Ok(())
}
