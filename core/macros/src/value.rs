//! `#[derive(Value)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, Result, parse_quote};

pub(crate) fn derive(mut item: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(data) = &item.data else {
        return Err(Error::new_spanned(
            &item.ident,
            "only a struct can be a `Value`; write a struct with a `u32` field for the variant",
        ));
    };
    for parameter in item.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::granum::Value));
    }
    let (generics, arguments, clause) = item.generics.split_for_impl();
    let (ident, name) = (&item.ident, item.ident.to_string());
    let members = data.fields.members();
    let types = data.fields.iter().map(|field| &field.ty);
    Ok(quote! {
        #[automatically_derived]
        impl #generics ::granum::Value for #ident #arguments #clause {
            ::granum::__value_items!(struct #name, #(#members: #types),*);
        }
    })
}
