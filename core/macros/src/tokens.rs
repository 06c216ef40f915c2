//! Tokens as text.

use quote::ToTokens;

pub(crate) fn text(tokens: &impl ToTokens) -> String {
    tokens.to_token_stream().to_string()
}
