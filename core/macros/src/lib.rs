//! Granum's procedural macros. Use them through the `granum` crate.

mod body;
mod call;
mod cpu;
mod expr;
mod flow;
mod groups;
mod helper;
mod kernel;
mod methods;
mod options;
mod parameter;
mod pattern;
mod reducer;
mod signature;
mod site;
mod subset;
mod sugar;
mod tokens;
mod value;
mod views;

use proc_macro::TokenStream;
use syn::{Error, Item, parse_macro_input};

use options::Options;

/// Makes a function a kernel that runs on any back end.
///
/// | Written as | On | Makes |
/// |---|---|---|
/// | `#[kernel]` | `fn(index or team, rest..)` | a function of `rest..` that returns a kernel |
/// | `#[kernel(helper)]` | a free function | the same function, which kernels may now call |
/// | `#[kernel]` | an `impl` | the same methods and operators, which kernels may now use |
/// | `#[kernel]` | a trait | the same trait, whose provided methods kernels may now call |
/// | `#[kernel]` | `impl Reducer<V> for X` | the same reducer, which now runs on a GPU too |
///
/// Each also takes the option `fast_math`, which lets a GPU's driver reorder the float operations
/// that are written in that item. Helpers that it calls keep their own setting.
///
/// `docs/kernel-language.md` lists the parts of Rust that a body cannot use.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    let options: Options = parse_macro_input!(options);
    match (&options.helper, groups::remove(parse_macro_input!(item))) {
        (None, Item::Fn(function)) => kernel::expand(function, &options),
        (Some(_), Item::Fn(function)) => helper::expand(function, &options),
        (None, Item::Impl(block)) => match reducer::value_of(&block) {
            Some(value) => reducer::expand(block, &value, &options),
            None => methods::expand_impl(block, &options),
        },
        (None, Item::Trait(declared)) => methods::expand_trait(declared, &options),
        (None, other) => Err(Error::new_spanned(
            other,
            "`#[kernel]` goes on a function, an `impl` or a trait",
        )),
        (Some(word), _) => Err(Error::new_spanned(word, "only a function can be a helper")),
    }
    .unwrap_or_else(Error::into_compile_error)
    .into()
}

/// Derives `Value` for a struct or an enum whose fields are all values.
#[proc_macro_derive(Value)]
pub fn derive_value(item: TokenStream) -> TokenStream {
    value::derive(parse_macro_input!(item))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

/// Derives `Views` for a struct whose fields are what a kernel's parameters can be.
#[proc_macro_derive(Views)]
pub fn derive_views(item: TokenStream) -> TokenStream {
    views::derive(parse_macro_input!(item))
        .unwrap_or_else(Error::into_compile_error)
        .into()
}
