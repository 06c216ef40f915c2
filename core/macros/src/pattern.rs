//! Patterns. The witness keeps them as they are.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Error, Expr, Lit, Pat, PatIdent, Path, RangeLimits, Result, UnOp};

use crate::body::{Body, optional};
use crate::subset;
use crate::tokens::text;

impl Body {
    /// Brings the names of a pattern that always matches into scope.
    pub(crate) fn pattern(&mut self, pattern: &Pat) -> Result<TokenStream> {
        self.walk(pattern, false)
    }

    /// As [`Self::pattern`], for one that may not match. A name with a capital is then a constant.
    pub(crate) fn test(&mut self, pattern: &Pat) -> Result<TokenStream> {
        self.walk(pattern, true)
    }

    fn walk(&mut self, pattern: &Pat, may_fail: bool) -> Result<TokenStream> {
        let (name, parts): (_, Vec<(String, &Pat)>) = match pattern {
            Pat::Wild(_) => return Ok(quote!(Pattern::Ignore)),
            Pat::Paren(inner) => return self.walk(&inner.pat, may_fail),
            Pat::Type(typed) => return self.walk(&typed.pat, may_fail),
            Pat::Reference(reference) => {
                let inner = self.walk(&reference.pat, may_fail)?;
                return Ok(quote!(Pattern::Deref(&#inner)));
            }
            Pat::Ident(named) => return self.name(named, may_fail),
            Pat::Path(path) => return Ok(self.named_constant(&path.path, path)),
            Pat::Lit(literal) => {
                let value = self.bound(&Expr::Lit(literal.clone()))?;
                return Ok(quote!(Pattern::Equals(&#value)));
            }
            Pat::Range(range) => {
                let [start, end] = [&range.start, &range.end]
                    .map(|end| end.as_deref().map(|end| self.bound(end)).transpose());
                let borrowed = |end: Option<TokenStream>| optional(end.map(|end| quote!(&#end)));
                let (start, end) = (borrowed(start?), borrowed(end?));
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                return Ok(
                    quote!(Pattern::Range { start: #start, end: #end, inclusive: #inclusive }),
                );
            }
            Pat::Or(either) => {
                let scope = self.locals.len();
                let cases = either.cases.iter().map(|case| {
                    self.locals.truncate(scope);
                    self.walk(case, true)
                });
                let cases = cases.collect::<Result<Vec<_>>>()?;
                return Ok(quote!(Pattern::Either(&[#(#cases),*])));
            }
            Pat::Tuple(tuple) => (String::new(), positions(&tuple.elems)),
            Pat::Slice(array) => (String::new(), positions(&array.elems)),
            Pat::TupleStruct(tuple) => (subset::last_name(&tuple.path), positions(&tuple.elems)),
            Pat::Struct(structure) => {
                let fields = structure.fields.iter();
                let fields = fields.map(|field| (text(&field.member), &*field.pat));
                (subset::last_name(&structure.path), fields.collect())
            }
            _ => return Err(Error::new_spanned(pattern, subset::PATTERN)),
        };
        let parts = parts.into_iter().map(|(name, part)| {
            let part = self.walk(part, may_fail)?;
            Ok(quote!((#name, #part)))
        });
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(quote!(Pattern::Parts(#name, &[#(#parts),*])))
    }

    fn name(&mut self, named: &PatIdent, may_fail: bool) -> Result<TokenStream> {
        let (ident, mutable) = (&named.ident, named.mutability.is_some());
        let name = ident.unraw().to_string();
        let is_bare = named.by_ref.is_none() && !mutable && named.subpat.is_none();
        let is_new = !self.locals.contains(ident);
        if may_fail && is_bare && is_new {
            if name.starts_with(char::is_uppercase) {
                return Ok(self.named_constant(&ident.clone().into(), ident));
            }
            // This does not compile if the name is a constant's or a variant's after all.
            self.variable(quote!({ let mut #ident = (); }), ident.span());
        }
        self.locals.push(ident.clone());
        let own = match named.by_ref {
            Some(_) => quote!(Pattern::Borrowed { name: #name, mutable: #mutable }),
            None => quote!(Pattern::Name { name: #name, mutable: #mutable }),
        };
        let Some((_, inner)) = &named.subpat else {
            return Ok(own);
        };
        let inner = self.walk(inner, may_fail)?;
        Ok(quote!(Pattern::Both(&#own, &#inner)))
    }

    /// A variant is known by its name, since nothing here could give `None` its type. What is
    /// written in capitals may be either a variant or a constant, and so is compared by its value.
    fn named_constant(&mut self, path: &Path, whole: &impl ToTokens) -> TokenStream {
        let name = subset::last_name(path);
        if name.contains(char::is_lowercase) {
            return quote!(Pattern::Parts(#name, &[]));
        }
        let value = self.constant(&mut Expr::Verbatim(whole.to_token_stream()));
        quote!(Pattern::Equals(&#value))
    }

    /// A literal, which takes its type from what it is compared with, or a constant.
    fn bound(&mut self, expr: &Expr) -> Result<TokenStream> {
        let (sign, size) = match expr {
            Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_)) => ("-", &*unary.expr),
            _ => ("", expr),
        };
        subset::check(size)?;
        let Expr::Lit(literal) = size else {
            return Ok(self.constant(&mut expr.clone()));
        };
        let digits = match &literal.lit {
            Lit::Int(number) => number.base10_digits().to_owned(),
            Lit::Float(number) => number.base10_digits().to_owned(),
            Lit::Byte(byte) => byte.value().to_string(),
            Lit::Bool(flag) => u8::from(flag.value).to_string(),
            _ => unreachable!("the subset has no other literals"),
        };
        let digits = format!("{sign}{digits}");
        Ok(quote!(Expr::Digits(#digits)))
    }
}

/// Names the parts of a tuple or an array by their positions. Those after `..` count from the end,
/// where the last is `-1`.
fn positions<'a>(parts: impl IntoIterator<Item = &'a Pat>) -> Vec<(String, &'a Pat)> {
    let parts = Vec::from_iter(parts);
    let rest = parts.iter().position(|part| matches!(part, Pat::Rest(_)));
    let name = |k: usize| match rest {
        Some(rest) if k > rest => format!("-{}", parts.len() - k),
        _ => k.to_string(),
    };
    let named = (0..parts.len()).filter(|&k| Some(k) != rest);
    named.map(|k| (name(k), parts[k])).collect()
}
