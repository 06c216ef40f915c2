//! The options of `#[kernel(..)]`.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Error, Ident, Result, Token};

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) helper: Option<Ident>,
    pub(crate) fast_math: bool,
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut options = Self::default();
        for word in Punctuated::<Ident, Token![,]>::parse_terminated(input)? {
            match &*word.to_string() {
                "helper" => options.helper = Some(word),
                "fast_math" => options.fast_math = true,
                _ => {
                    let advice = "the options of `#[kernel]` are `helper` and `fast_math`";
                    return Err(Error::new_spanned(word, advice));
                }
            }
        }
        Ok(options)
    }
}
