//! Granum's procedural macros. Use them through the `granum` crate.

mod value;

use proc_macro::TokenStream;
use syn::{Error, parse_macro_input};

/// Derives `Value` for a struct whose fields are all values.
#[proc_macro_derive(Value)]
pub fn derive_value(item: TokenStream) -> TokenStream {
    value::derive(parse_macro_input!(item))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}
