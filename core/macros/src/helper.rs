//! `#[kernel(helper)]`: the function as it is, and a type of the same name that has its tree.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Error, FnArg, ItemFn, Result};

use crate::options::Options;
use crate::{body, signature};

pub(crate) fn expand(mut item: ItemFn, options: &Options) -> Result<TokenStream> {
    signature::check(&item.sig)?;
    let types = item.sig.inputs.iter().map(|input| match input {
        FnArg::Typed(typed) => Ok(typed.ty.clone()),
        FnArg::Receiver(receiver) => Err(Error::new_spanned(
            receiver,
            "a helper is a free function; give `self` a name and a type",
        )),
    });
    let types = types.collect::<Result<Vec<_>>>()?;
    let function = body::function(&item.sig, &item.block, options);
    item.attrs
        .retain(|attribute| !attribute.path().is_ident("inline"));
    signature::inline_closures(&mut item.block);

    let (visibility, name, output) = (&item.vis, &item.sig.ident, &item.sig.output);
    let (generics, arguments, clause) = item.sig.generics.split_for_impl();
    let (attributes, quiet) = (signature::cpu_attributes(), body::quiet());
    let phantom = signature::phantom(&item.sig.generics);
    Ok(quote! {
        #attributes
        #item

        #[doc(hidden)]
        #[derive(Debug)]
        #[allow(non_camel_case_types, dead_code)]
        #visibility struct #name #generics #clause {
            generics: #phantom,
        }

        #[doc(hidden)]
        #quiet
        impl #generics #name #arguments #clause {
            pub const MARKER: Self = Self { generics: ::core::marker::PhantomData };

            pub fn tie<__F: ::core::ops::Fn(#(#types),*) #output>(&self, function: __F) -> __F {
                function
            }
        }

        #quiet
        impl #generics ::granum::__private::Helper for #name #arguments #clause {
            fn function() -> ::granum::__private::Function #function
        }
    })
}
