//! `#[kernel] impl Reducer<V> for X`: the same `impl`, with the trees of its methods.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{ImplItem, ItemImpl, Result, Type, parse_quote};

use crate::body::{self, optional};
use crate::options::Options;
use crate::parameter::type_argument;
use crate::tokens::mentions;
use crate::{signature, subset};

/// The `V` of an `impl Reducer<V>`.
pub(crate) fn value_of(item: &ItemImpl) -> Option<Type> {
    let (path, _) = item.trait_.as_ref()?;
    type_argument(path)
        .filter(|_| subset::last_name(path) == "Reducer")
        .cloned()
}

pub(crate) fn expand(mut item: ItemImpl, value: &Type, options: &Options) -> Result<TokenStream> {
    let (mut methods, mut reads_self) = (Vec::new(), false);
    for member in &mut item.items {
        let ImplItem::Fn(method) = member else {
            continue;
        };
        signature::check(&method.sig)?;
        methods.push((
            method.sig.ident.to_string(),
            body::translate(&method.sig, &method.block, &item.generics, options).function,
        ));
        reads_self |= mentions(&method.block, &"self");
        crate::cpu::tune(&mut method.attrs, &method.sig, &mut method.block);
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
    // Only a reducer that reads its fields need be a `Value`.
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
