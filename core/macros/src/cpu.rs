//! The changes to a body that only help the CPU's optimiser.

use proc_macro2::Span;
use quote::{format_ident, quote};
use syn::parse::Parser;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Block, Expr, ExprClosure, ExprPath, FieldValue, FnArg, Ident, Local, Pat, PatIdent,
    Signature, parse_quote,
};

use crate::parameter;

/// Has a body and its closures inlined. A loop that fails to inline its kernel is ten times slower.
pub(crate) fn tune(attributes: &mut Vec<Attribute>, signature: &Signature, block: &mut Block) {
    Inline.visit_block_mut(block);
    signature
        .inputs
        .iter()
        .filter_map(team)
        .for_each(|team| keep_in_registers(team, block));
    attributes.retain(|attribute| !attribute.path().is_ident("inline"));
    let added = Attribute::parse_outer.parse2(quote! {
        #[inline(always)]
        #[allow(
            clippy::inline_always,
            clippy::manual_memcpy,
            clippy::needless_range_loop,
            clippy::too_many_arguments,
            clippy::type_complexity
        )]
    });
    attributes.extend(added.expect("they are attributes"));
}

struct Inline;

impl VisitMut for Inline {
    // Stable Rust allows an attribute on a closure only where that is an argument.
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let arguments = match expr {
            Expr::MethodCall(call) => &mut call.args,
            Expr::Call(call) => &mut call.args,
            _ => return,
        };
        for argument in arguments {
            if let Expr::Closure(ExprClosure { attrs, .. }) = argument {
                attrs.push(parse_quote!(#[inline(always)]));
            }
        }
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let is_closure = |expr: &Expr| matches!(expr, Expr::Closure(_));
        if let Some(init) = local.init.as_mut().filter(|it| is_closure(&it.expr)) {
            let closure = &init.expr;
            *init.expr = parse_quote!(::core::convert::identity(#closure));
        }
        visit_mut::visit_local_mut(self, local);
    }
}

/// The name of a parameter, if it is a team that never changes.
fn team(input: &FnArg) -> Option<&Ident> {
    let FnArg::Typed(typed) = input else {
        return None;
    };
    let Pat::Ident(name) = &*typed.pat else {
        return None;
    };
    let is_plain = name.mutability.is_none() && name.by_ref.is_none();
    (is_plain && parameter::is_team(&typed.ty).unwrap_or(false)).then_some(&name.ident)
}

/// Gives the code outside closures a copy of the team. A closure that a phase may send to other
/// threads keeps what it captures in memory, where the optimiser cannot see that it sends nothing.
fn keep_in_registers(team: &Ident, block: &mut Block) {
    let mut rename = Rename {
        team,
        copy: format_ident!("own_{}", team, span = Span::mixed_site()),
        closures: 0,
        is_captured: false,
        is_hidden: false,
    };
    let mut renamed = block.clone();
    rename.visit_block_mut(&mut renamed);
    if rename.is_captured && !rename.is_hidden {
        let copy = rename.copy;
        let declaration =
            parse_quote!(#[allow(unused_variables)] let #copy = ::granum::__private::apart(#team););
        renamed.stmts.insert(0, declaration);
        *block = renamed;
    }
}

struct Rename<'a> {
    team: &'a Ident,
    copy: Ident,
    /// The closures around this point.
    closures: usize,
    is_captured: bool,
    /// Whether some pattern binds the team's name anew.
    is_hidden: bool,
}

impl VisitMut for Rename<'_> {
    fn visit_expr_closure_mut(&mut self, closure: &mut ExprClosure) {
        self.closures += 1;
        visit_mut::visit_expr_closure_mut(self, closure);
        self.closures -= 1;
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut PatIdent) {
        self.is_hidden |= pattern.ident == *self.team;
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_field_value_mut(&mut self, field: &mut FieldValue) {
        if field.colon_token.is_some() {
            visit_mut::visit_field_value_mut(self, field);
        }
    }

    fn visit_expr_path_mut(&mut self, path: &mut ExprPath) {
        if path.path.is_ident(self.team) {
            self.is_captured |= self.closures > 0;
            if self.closures == 0 {
                path.path = self.copy.clone().into();
            }
        }
    }
}
