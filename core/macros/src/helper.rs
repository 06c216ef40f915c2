//! `#[kernel(helper)]`: the function as it is, and a type of the same name that has its tree.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, FnArg, GenericParam, Generics, ItemFn, Result, ReturnType};

use crate::body::{self, Translation};
use crate::call::helper_item;
use crate::options::Options;
use crate::signature;
use crate::tokens::text;

pub(crate) fn expand(mut item: ItemFn, options: &Options) -> Result<TokenStream> {
    signature::check(&item.sig)?;
    let mut named = signature::with_named_types(&item.sig);
    let Translation {
        function,
        items,
        helpers,
    } = body::translate(&named, &item.block, &Generics::default(), options);
    let types = named.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => Ok(typed.ty.clone()),
        FnArg::Receiver(receiver) => Err(Error::new_spanned(
            receiver,
            "a helper is a free function; write `#[kernel]` above this method's `impl`",
        )),
    });
    let types = types.collect::<Result<Vec<_>>>()?;
    crate::cpu::tune(&mut item.attrs, &item.sig, &mut item.block);

    let (opaque, output) = match &named.output {
        ReturnType::Type(_, ty) if signature::is_opaque(ty) => (quote!(__R,), quote!(-> __R)),
        output => (quote!(), quote!(#output)),
    };
    let (visibility, name, quiet) = (&item.vis, &item.sig.ident, body::quiet());
    // The type has no lifetimes, so that a path can give it the function's arguments.
    let lifetimes = Vec::from_iter(named.generics.lifetimes().cloned());
    let is_lifetime = |parameter: &GenericParam| matches!(parameter, GenericParam::Lifetime(_));
    named.generics.params = (named.generics.params.into_iter())
        .filter(|parameter| !is_lifetime(parameter))
        .collect();
    let (generics, arguments, clause) = named.generics.split_for_impl();
    let (declared, phantom) = signature::marker_generics(&named.generics);
    let placeholders = named
        .generics
        .params
        .iter()
        .map(|parameter| match parameter {
            GenericParam::Const(constant) if text(&constant.ty) == "bool" => quote!(false),
            GenericParam::Const(_) => quote!(0),
            _ => quote!(()),
        });
    let callees = helpers.iter().map(|helper| {
        let item = quote_spanned!(helper.span()=> ::A_GPU_CANNOT_RECURSE_SO_WRITE_A_LOOP);
        helper_item(helper, &item)
    });
    Ok(quote! {
        #item

        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code, missing_debug_implementations)]
        #visibility struct #name #declared {
            generics: #phantom,
        }

        // Helpers that call each other in a circle make a circle of these, which rustc refuses.
        #[doc(hidden)]
        #quiet
        impl #name<#(#placeholders),*> {
            pub const A_GPU_CANNOT_RECURSE_SO_WRITE_A_LOOP: () = { #(#items)* #(#callees;)* };
        }

        #quiet
        const _: () = #name::A_GPU_CANNOT_RECURSE_SO_WRITE_A_LOOP;

        #[doc(hidden)]
        #quiet
        impl #generics #name #arguments #clause {
            pub const MARKER: Self = Self { generics: ::core::marker::PhantomData };

            pub fn tie<#(#lifetimes,)* #opaque __F>(&self, function: __F) -> __F
            where
                __F: ::core::ops::Fn(#(#types),*) #output,
            {
                function
            }
        }

        #quiet
        impl #generics ::granum::__private::Helper for #name #arguments #clause {
            fn function<#(#lifetimes),*>() -> ::granum::__private::Function #function
        }
    })
}
