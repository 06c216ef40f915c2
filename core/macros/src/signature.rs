//! What kernels, helpers and methods have in common.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Error, GenericParam, Generics, Result, Safety, Signature, Type, parse_quote};

use crate::subset;
use crate::tokens::mentions;

/// Refuses what a GPU cannot follow.
pub(crate) fn check(signature: &Signature) -> Result<()> {
    if let Some(keyword) = &signature.asyncness {
        return Err(Error::new_spanned(keyword, subset::ASYNC));
    }
    if let Safety::Unsafe(keyword) = &signature.safety {
        return Err(Error::new_spanned(
            keyword,
            "a kernel has no unsafe code; remove `unsafe`",
        ));
    }
    if let Some(abi) = &signature.abi {
        return Err(Error::new_spanned(
            abi,
            "only Granum calls a kernel; remove `extern`",
        ));
    }
    let mut search = Indirect(Ok(()));
    search.visit_signature_mut(&mut signature.clone());
    search.0
}

/// Finds a type through which a call is chosen at run time.
struct Indirect(Result<()>);

impl VisitMut for Indirect {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        if matches!(ty, Type::FnPtr(_) | Type::TraitObject(_)) {
            let advice = "a GPU cannot call through a pointer; write `impl Trait` or `impl Fn(..)`";
            self.0 = Err(Error::new_spanned(&ty, advice));
        }
        visit_mut::visit_type_mut(self, ty);
    }
}

/// Whether there is an `impl Trait` in a type.
pub(crate) fn is_opaque(ty: &Type) -> bool {
    mentions(ty, &"impl")
}

/// The same signature, with a type parameter for each `impl Trait` among its parameters.
pub(crate) fn with_named_types(signature: &Signature) -> Signature {
    struct Name<'a>(&'a mut Generics);

    impl VisitMut for Name<'_> {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            visit_mut::visit_type_mut(self, ty);
            if let Type::ImplTrait(opaque) = ty {
                let (name, bounds) = (format_ident!("__T{}", self.0.params.len()), &opaque.bounds);
                self.0.params.push(parse_quote!(#name: #bounds));
                *ty = parse_quote!(#name);
            }
        }
    }

    let mut named = signature.clone();
    for input in &mut named.inputs {
        Name(&mut named.generics).visit_fn_arg_mut(input);
    }
    named
}

/// A type without the parentheses or the invisible group around it.
pub(crate) fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(inner) => bare(&inner.elem),
        Type::Paren(inner) => bare(&inner.elem),
        _ => ty,
    }
}

/// For a type that stands for `generics`: its parameters, with no bounds and no lifetimes, and a
/// field with no size that uses them.
pub(crate) fn marker_generics(generics: &Generics) -> (TokenStream, TokenStream) {
    let declared = generics
        .params
        .iter()
        .filter_map(|parameter| match parameter {
            GenericParam::Type(syn::TypeParam { ident, .. }) => {
                Some(quote!(#ident: ?::core::marker::Sized))
            }
            GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
                Some(quote!(const #ident: #ty))
            }
            GenericParam::Lifetime(_) => None,
        });
    let types = generics.type_params().map(|parameter| &parameter.ident);
    (
        quote!(<#(#declared),*>),
        quote!(::core::marker::PhantomData<fn() -> (#(*const #types,)*)>),
    )
}
