//! The options of `#[kernel(..)]`.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Ident, Result, Token};

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) helper: Option<Ident>,
    pub(crate) fast_math: bool,
    /// Skips the check that operators get numbers. Built-in kernels make it when translated.
    pub(crate) any_values: bool,
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut options = Self::default();
        for word in Punctuated::<Ident, Token![,]>::parse_terminated(input)? {
            match &*word.to_string() {
                "helper" => options.helper = Some(word),
                "fast_math" => options.fast_math = true,
                "__any_values" => options.any_values = true,
                _ => {
                    let advice = "the options of `#[kernel]` are `helper` and `fast_math`";
                    return Err(Error::new_spanned(word, advice));
                }
            }
        }
        Ok(options)
    }
}
