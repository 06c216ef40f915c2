//! `#[derive(Value)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DataEnum, DeriveInput, Error, Result, parse_quote};

pub(crate) fn derive(mut item: DeriveInput) -> Result<TokenStream> {
    let name = item.ident.to_string();
    let refuse = |advice| Err(Error::new_spanned(&item.ident, advice));
    let items = match &item.data {
        Data::Struct(data) => {
            let members = data.fields.members();
            let types = data.fields.iter().map(|field| &field.ty);
            quote!(::granum::__value_items!(struct #name, #(#members: #types),*);)
        }
        Data::Enum(data) if data.variants.is_empty() => {
            return refuse("an enum with no variants has no value; give it one");
        }
        Data::Enum(data) => enum_items(&name, data),
        Data::Union(_) => return refuse("a union cannot be a `Value`; write an enum"),
    };
    for parameter in item.generics.type_params_mut() {
        parameter.bounds.push(parse_quote!(::granum::Value));
    }
    let (ident, (generics, arguments, clause)) = (&item.ident, item.generics.split_for_impl());
    Ok(quote! {
        #[automatically_derived]
        impl #generics ::granum::Value for #ident #arguments #clause {
            #items
        }

        #[automatically_derived]
        impl #generics ::granum::__private::Known for #ident #arguments #clause {
            type Kind = ::granum::__private::kind::Plain;
        }

        #[automatically_derived]
        impl #generics ::granum::__private::Choice for #ident #arguments #clause {}
    })
}

fn enum_items(name: &str, data: &DataEnum) -> TokenStream {
    let has_data = data
        .variants
        .iter()
        .any(|variant| !variant.fields.is_empty());
    let (mut tags, mut payloads, mut packs, mut unpacks) = (vec![], vec![], vec![], vec![]);
    for (number, variant) in data.variants.iter().enumerate() {
        let (ident, name) = (&variant.ident, variant.ident.to_string());
        let members = Vec::from_iter(variant.fields.members());
        let types = variant.fields.iter().map(|field| &field.ty);
        let names = Vec::from_iter((0..members.len()).map(|k| format_ident!("__granum_{k}")));
        tags.push(if has_data {
            quote!((#name, 0))
        } else {
            quote!((#name, Self::#ident as ::core::primitive::i64))
        });
        if !members.is_empty() {
            payloads.push(quote!((#name, ::granum::__private::Type::Struct {
                name: #name,
                fields: &[#((::core::stringify!(#members), <#types as ::granum::Value>::TYPE)),*],
            })));
        }
        packs.push(quote!(Self::#ident { #(#members: #names),* } => {
            to.variant(<Self as ::granum::Value>::TYPE, #number);
            #(to.put(&#names);)*
        }));
        unpacks.push(quote!(#number => Self::#ident { #(#members: from.take()),* }));
    }
    let (first, members) = (&data.variants[0].ident, data.variants[0].fields.members());
    let cases = (!has_data && matches!(data.variants.len(), 2..=3)).then(|| {
        let variants = Vec::from_iter(data.variants.iter().map(|variant| &variant.ident));
        let numbers = 0..variants.len();
        quote! {
            const CASES: &'static [Self] = &[#(Self::#variants {}),*];

            #[inline(always)]
            fn case(&self) -> ::core::primitive::usize {
                match *self { #(Self::#variants {} => #numbers),* }
            }
        }
    });
    quote! {
        #cases

        const ZERO: Self = Self::#first { #(#members: ::granum::Value::ZERO),* };
        const TYPE: ::granum::__private::Type = ::granum::__private::Type::Struct {
            name: #name,
            fields: &[::granum::__private::Type::tag(&[#(#tags),*]), #(#payloads),*],
        };

        fn pack(&self, to: &mut ::granum::__private::Packer<'_>) {
            match *self { #(#packs)* }
        }

        fn unpack(from: &mut ::granum::__private::Unpacker<'_>) -> Self {
            match from.variant(<Self as ::granum::Value>::TYPE) {
                #(#unpacks,)*
                _ => <Self as ::granum::Value>::ZERO,
            }
        }
    }
}
