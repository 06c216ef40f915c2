//! `#[kernel] impl Reducer<V> for X`: the same `impl`, with the trees of its methods.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Error, ImplItem, ItemImpl, Result, parse::Parser, parse_quote};

use crate::options::Options;
use crate::parameter::type_argument;
use crate::{body, signature};

pub(crate) fn expand(mut item: ItemImpl, options: &Options) -> Result<TokenStream> {
    let value = item.trait_.as_ref().map(|(path, _)| path);
    let value = value.filter(|path| {
        path.segments
            .last()
            .is_some_and(|last| last.ident == "Reducer")
    });
    let value = value.and_then(type_argument).cloned().ok_or_else(|| {
        let advice = "the only `impl` that takes `#[kernel]` is `impl Reducer<V> for X`; \
                      write a method as a free function with `#[kernel(helper)]`";
        Error::new_spanned(&item.self_ty, advice)
    })?;
    let (mut methods, mut reads_self) = (Vec::new(), false);
    for member in &mut item.items {
        let ImplItem::Fn(method) = member else {
            continue;
        };
        signature::check(&method.sig)?;
        methods.push((
            method.sig.ident.to_string(),
            body::function(&method.sig, &method.block, options),
        ));
        reads_self |= mentions_self(method.block.to_token_stream());
        method
            .attrs
            .retain(|attribute| !attribute.path().is_ident("inline"));
        method
            .attrs
            .extend(Attribute::parse_outer.parse2(signature::cpu_attributes())?);
    }
    let method = |name: &str| {
        methods
            .iter()
            .find(|(method, _)| method == name)
            .map(|(_, function)| function)
    };
    let (Some(identity), Some(join)) = (method("identity"), method("join")) else {
        // rustc reports the missing method.
        return Ok(item.into_token_stream());
    };
    let optional = |value: Option<&TokenStream>| match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    };
    let fields = optional(reads_self.then_some(&quote!(<Self as ::granum::Value>::TYPE)));
    let (finish, quiet) = (optional(method("finish")), body::quiet());
    item.items.push(parse_quote! {
        #quiet
        const PORTABLE: ::core::option::Option<::granum::__private::Portable<#value>> =
            ::granum::__private::Portable::new(|| ::granum::__private::Reduction::Methods {
                value: <#value as ::granum::Value>::TYPE,
                fields: #fields,
                identity: #identity,
                join: #join,
                finish: #finish,
            });
    });
    if reads_self {
        item.items.push(parse_quote! {
            fn pack_fields(&self, to: &mut ::granum::__private::Packer<'_>) {
                to.put(self);
            }
        });
    }
    Ok(item.into_token_stream())
}

/// Only a reducer that reads its fields need be a `Value`.
fn mentions_self(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == "self",
        TokenTree::Group(group) => mentions_self(group.stream()),
        _ => false,
    })
}
