//! What kernels, helpers and reducers' methods have in common.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Error, Expr, ExprMethodCall, Generics, Result, ReturnType, Safety, Signature, Type,
    TypeImplTrait, parse_quote,
};

/// Refuses what a GPU, or the code generated beside the function, cannot follow.
pub(crate) fn check(signature: &Signature) -> Result<()> {
    struct Search(Result<()>);

    impl VisitMut for Search {
        fn visit_type_impl_trait_mut(&mut self, ty: &mut TypeImplTrait) {
            self.0 = Err(Error::new_spanned(
                ty,
                "name this type, or write a type parameter, as in `<T: Number>`",
            ));
        }
    }

    if let Some(keyword) = &signature.asyncness {
        return Err(Error::new_spanned(
            keyword,
            "a kernel runs to its end; remove `async`",
        ));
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
    if let Some(lifetime) = signature.generics.lifetimes().next() {
        return Err(Error::new_spanned(
            lifetime,
            "a kernel returns nothing borrowed; leave its lifetimes out",
        ));
    }
    if let ReturnType::Type(_, ty) = &signature.output
        && let Type::Reference(_) = bare(ty)
    {
        return Err(Error::new_spanned(
            ty,
            "a kernel cannot return a reference; return the value or its index",
        ));
    }
    let mut search = Search(Ok(()));
    search.visit_signature_mut(&mut signature.clone());
    search.0
}

/// A type without the parentheses or the invisible group around it.
pub(crate) fn bare(ty: &Type) -> &Type {
    match ty {
        Type::Group(inner) => bare(&inner.elem),
        Type::Paren(inner) => bare(&inner.elem),
        _ => ty,
    }
}

/// A type with no size that uses each of the type parameters.
pub(crate) fn phantom(generics: &Generics) -> TokenStream {
    let types = generics.type_params().map(|parameter| &parameter.ident);
    quote!(::core::marker::PhantomData<fn() -> (#(#types,)*)>)
}

/// The attributes of a body on the CPU. A loop that fails to inline its kernel is ten times slower,
/// and the loops that Clippy suggests are outside the subset.
pub(crate) fn cpu_attributes() -> TokenStream {
    quote! {
        #[inline(always)]
        #[allow(
            clippy::inline_always,
            clippy::explicit_counter_loop,
            clippy::manual_memcpy,
            clippy::manual_range_contains,
            clippy::manual_swap,
            clippy::needless_range_loop,
            clippy::too_many_arguments,
            clippy::type_complexity
        )]
    }
}

/// Marks the closures of a team's phases `#[inline(always)]`.
pub(crate) fn inline_closures(block: &mut Block) {
    struct Inline;

    impl VisitMut for Inline {
        fn visit_expr_method_call_mut(&mut self, call: &mut ExprMethodCall) {
            for argument in &mut call.args {
                if let Expr::Closure(closure) = argument {
                    closure.attrs.push(parse_quote!(#[inline(always)]));
                }
            }
            visit_mut::visit_expr_method_call_mut(self, call);
        }
    }

    Inline.visit_block_mut(block);
}
