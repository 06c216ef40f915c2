//! Undoes the invisible groups that `macro_rules!` puts around an `$expr`.
//!
//! The compiler ignores them in a procedural macro's output, so that `$sum * 2` would come out as
//! `a + b * 2`. Without them, syn prints the parentheses that are needed.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Item, Macro, Token};

pub(crate) fn remove(mut item: Item) -> Item {
    Remove.visit_item_mut(&mut item);
    item
}

struct Remove;

impl VisitMut for Remove {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        while let Expr::Group(group) = expr {
            *expr = std::mem::replace(&mut group.expr, Expr::PLACEHOLDER);
        }
        visit_mut::visit_expr_mut(self, expr);
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        if let Ok(mut arguments) =
            call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        {
            arguments
                .iter_mut()
                .for_each(|argument| self.visit_expr_mut(argument));
            call.tokens = arguments.into_token_stream();
        }
    }
}
