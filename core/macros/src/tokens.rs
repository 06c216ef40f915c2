//! Tokens as text, and text as a number.

use std::hash::Hasher;

use fnv::FnvHasher;
use proc_macro2::TokenTree;
use quote::ToTokens;

pub(crate) fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string()
}

/// The same in every build, since tuning files keep it.
pub(crate) fn hash(text: &str) -> u64 {
    let mut hasher = FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

pub(crate) fn mentions(tokens: &impl ToTokens, name: &impl ToString) -> bool {
    (tokens.to_token_stream().into_iter()).any(|token| match token {
        TokenTree::Ident(ident) => ident == name.to_string(),
        TokenTree::Group(group) => mentions(&group.stream(), name),
        _ => false,
    })
}
