//! Granum's procedural macros. Use them through the `granum` crate.

mod body;
mod call;
mod expr;
mod groups;
mod helper;
mod kernel;
mod parameter;
mod reducer;
mod signature;
mod subset;
mod value;

use proc_macro::TokenStream;
use syn::{Error, Item, parse_macro_input};

/// Makes a function a kernel that runs on any back end.
///
/// | Written as | On | Makes |
/// |---|---|---|
/// | `#[kernel]` | a function whose first parameter is an index or a team | a function of the other parameters, which returns a kernel for a pattern to run |
/// | `#[kernel(helper)]` | a free function | the same function, which kernels may now call |
/// | `#[kernel]` | `impl Reducer<V> for X` | the same reducer, which now runs on a GPU too |
///
/// Bodies are in a subset of Rust, which `docs/kernel-language.md` describes.
#[proc_macro_attribute]
pub fn kernel(option: TokenStream, item: TokenStream) -> TokenStream {
    let option = proc_macro2::TokenStream::from(option);
    match (
        &*option.to_string(),
        groups::remove(parse_macro_input!(item)),
    ) {
        ("", Item::Fn(function)) => kernel::expand(function),
        ("helper", Item::Fn(function)) => helper::expand(function),
        ("", Item::Impl(block)) => reducer::expand(block),
        ("", other) => Err(Error::new_spanned(
            other,
            "`#[kernel]` goes on a function, or on an `impl Reducer`",
        )),
        _ => Err(Error::new_spanned(
            option,
            "write `#[kernel]` or `#[kernel(helper)]`; only a function can be a helper",
        )),
    }
    .unwrap_or_else(Error::into_compile_error)
    .into()
}

/// Derives `Value` for a struct whose fields are all values.
#[proc_macro_derive(Value)]
pub fn derive_value(item: TokenStream) -> TokenStream {
    value::derive(parse_macro_input!(item))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}
