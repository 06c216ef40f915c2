//! Rewrites the standard macros and a few shorthands as the code that they stand for.

use quote::{ToTokens, format_ident};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Block, Error, Expr, ExprMethodCall, ExprPath, Macro, Pat, Result, Stmt, Token,
    parse_quote_spanned,
};

use crate::subset;

/// Afterwards the only macros that a kernel may hold are `assert!(condition)` and `panic!()`.
pub(crate) fn remove(block: &mut Block) -> Result<()> {
    let mut remove = Remove(Ok(()));
    remove.visit_block_mut(block);
    remove.0
}

struct Remove(Result<()>);

impl VisitMut for Remove {
    fn visit_stmt_mut(&mut self, statement: &mut Stmt) {
        if let Stmt::Macro(call) = statement {
            let (mac, semicolon) = (&call.mac, call.semi_token);
            *statement = Stmt::Expr(syn::parse_quote!(#mac), semicolon);
        }
        visit_mut::visit_stmt_mut(self, statement);
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let span = expr.span();
        match expr {
            Expr::Macro(call) => match self.expand(&call.mac) {
                Ok(Some(code)) => *expr = code,
                Ok(None) => {}
                Err(error) => self.0 = Err(error),
            },
            Expr::Try(attempt) => {
                let option = &attempt.expr;
                *expr = parse_quote_spanned!(span=> match #option {
                    ::core::option::Option::Some(__granum_some) => __granum_some,
                    _ => return ::core::option::Option::None,
                });
            }
            _ => {}
        }
        // The host evaluates a `const` block as it is.
        if !matches!(expr, Expr::Const(_)) {
            visit_mut::visit_expr_mut(self, expr);
        }
    }
}

impl Remove {
    fn expand(&mut self, call: &Macro) -> Result<Option<Expr>> {
        let (name, span) = (subset::last_name(&call.path), call.span());
        let comparison = match &*name {
            "panic" | "unreachable" | "todo" | "unimplemented" => {
                return Ok(Some(parse_quote_spanned!(span=> ::core::panic!())));
            }
            "matches" => return call.parse_body_with(matches).map(Some),
            "cfg" => return Ok(Some(parse_quote_spanned!(span=> const { #call }))),
            "assert" | "debug_assert" => None,
            "assert_eq" | "debug_assert_eq" => Some(quote::quote_spanned!(span=> ==)),
            "assert_ne" | "debug_assert_ne" => Some(quote::quote_spanned!(span=> !=)),
            _ => return Ok(None),
        };
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
        let mut condition: Expr = match (comparison, arguments.get(0), arguments.get(1)) {
            (None, Some(condition), _) => condition.clone(),
            (Some(operator), Some(left), Some(right)) => {
                parse_quote_spanned!(span=> (#left) #operator (#right))
            }
            _ => return Err(Error::new_spanned(call, subset::MACRO)),
        };
        if name.starts_with("debug") {
            condition = parse_quote_spanned!(span=> !const { ::core::cfg!(debug_assertions) } || (#condition));
        }
        self.visit_expr_mut(&mut condition);
        Ok(Some(
            parse_quote_spanned!(span=> ::core::assert!(#condition)),
        ))
    }
}

/// The arguments of `matches!`, as a `match`.
fn matches(input: ParseStream<'_>) -> Result<Expr> {
    let (value, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
    let mut arm = Pat::parse_multi_with_leading_vert(input)?.into_token_stream();
    if let Some(keyword) = input.parse::<Option<Token![if]>>()? {
        keyword.to_tokens(&mut arm);
        input.parse::<Expr>()?.to_tokens(&mut arm);
    }
    input.parse::<Option<Token![,]>>()?;
    Ok(parse_quote_spanned!(value.span()=> match (#value) { #arm => true, _ => false }))
}

/// `is_variable` tells a variable's path from a function's.
pub(crate) fn simplify(call: &mut ExprMethodCall, is_variable: impl Fn(&ExprPath) -> bool) {
    let (name, span) = (call.method.to_string(), call.method.span());
    match (&*name, call.args.len()) {
        ("expect", 1) => {
            (call.method, call.args) = (format_ident!("unwrap", span = span), Punctuated::new())
        }
        ("unwrap_or_default", 0) => {
            call.method = format_ident!("unwrap_or", span = span);
            (call.args).push(parse_quote_spanned!(span=> ::core::default::Default::default()));
        }
        _ => {}
    }
    // A function that is passed by its path, as in `fold(0.0, f32::max)`, becomes a closure.
    if let Some(count) = subset::closure_parameters(&name)
        && let Some(last) = call.args.last_mut()
        && let Expr::Path(function) = last
        && subset::last_name(&function.path).contains(char::is_lowercase)
        && !is_variable(function)
    {
        let names = (0..count).map(|k| format_ident!("__granum_argument{k}"));
        let names: Vec<_> = names.collect();
        *last = parse_quote_spanned!(function.span()=> |#(#names),*| #function(#(#names),*));
    }
}
