//! Branches, loops, jumps and closures.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Arm, Block, Error, Expr, ExprClosure, ExprIf, Lifetime, Pat, Result, Stmt};

use crate::body::{Body, optional, unit, unreached};
use crate::subset;

/// The name under which a tree holds the value of a `match`. No variable can have it.
const SCRUTINEE: &str = "the value of a match";

impl Body {
    pub(crate) fn control_flow(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let is_choice = match &*expr {
            Expr::Block(block) => block.label.is_some() && has_value(expr),
            Expr::If(_) | Expr::Match(_) => has_value(expr),
            _ => false,
        };
        let tree = match expr {
            Expr::Block(block) => match (&block.label, self.block(&mut block.block)?) {
                (None, tree) => tree,
                (Some(label), tree) => {
                    let label = label.name.to_string();
                    quote!(Expr::Labelled(#label, &#tree))
                }
            },
            Expr::If(branch) => self.branch(branch)?,
            Expr::Let(test) => {
                let (value, pattern) = (self.expr(&mut test.expr)?, self.test(&test.pat)?);
                quote!(Expr::Test(#pattern, &#value))
            }
            Expr::Match(choice) => {
                let value = self.expr(&mut choice.expr)?;
                let mut cases = Vec::new();
                for arm in &mut choice.arms {
                    cases.extend(self.scoped(|body| body.arm(arm))?);
                }
                quote!(Expr::Match(#SCRUTINEE, &#value, &[#(#cases),*]))
            }
            Expr::ForLoop(repeat) => {
                let over = self.iterator(&mut repeat.expr)?;
                let (pattern, body) = self.scoped(|body| {
                    Ok((body.pattern(&repeat.pat)?, body.block(&mut repeat.body)?))
                })?;
                let label = label(repeat.label.as_ref().map(|label| &label.name));
                quote!(Expr::For(#label, #pattern, &#over, &#body))
            }
            Expr::While(repeat) => self.scoped(|body| {
                let (condition, inside) =
                    (body.expr(&mut repeat.cond)?, body.block(&mut repeat.body)?);
                let label = label(repeat.label.as_ref().map(|label| &label.name));
                let condition = optional(Some(quote!(&#condition)));
                Ok(quote!(Expr::While(#label, #condition, &#inside)))
            })?,
            Expr::Loop(repeat) => {
                let label = label(repeat.label.as_ref().map(|label| &label.name));
                let body = self.block(&mut repeat.body)?;
                quote!(Expr::While(#label, ::core::option::Option::None, &#body))
            }
            Expr::Break(jump) => {
                let (label, value) = (label(jump.label.as_ref()), self.carried(&mut jump.expr)?);
                quote!(Expr::Break(#label, &#value))
            }
            Expr::Continue(jump) => {
                let label = label(jump.label.as_ref());
                quote!(Expr::Continue(#label))
            }
            Expr::Return(early) => {
                let value = self.carried(&mut early.expr)?;
                quote!(Expr::Return(&#value))
            }
            _ => return Err(Error::new_spanned(&expr, subset::advice(expr))),
        };
        if is_choice {
            self.require("chosen", expr);
        }
        Ok(tree)
    }

    /// The value of a `break` or a `return`.
    fn carried(&mut self, value: &mut Option<Box<Expr>>) -> Result<TokenStream> {
        let Some(value) = value else {
            return Ok(unit());
        };
        let tree = self.expr(value)?;
        self.require("chosen", value);
        Ok(tree)
    }

    fn branch(&mut self, branch: &mut ExprIf) -> Result<TokenStream> {
        let (condition, then) = self.scoped(|body| {
            Ok((
                body.expr(&mut branch.cond)?,
                body.block(&mut branch.then_branch)?,
            ))
        })?;
        let otherwise = match branch.else_branch.as_mut().map(|(_, rest)| &mut **rest) {
            Some(Expr::If(next)) => self.branch(next)?,
            Some(block) => self.expr(block)?,
            None => unit(),
        };
        Ok(quote!(Expr::If(&#condition, &#then, &#otherwise)))
    }

    /// A condition and a value. If the arm binds names, there is one for each of its alternatives.
    fn arm(&mut self, arm: &mut Arm) -> Result<Vec<TokenStream>> {
        let (pattern, guard) = match &mut arm.pat {
            Pat::Guard(guarded) => (&*guarded.pat, Some(&mut *guarded.guard)),
            pattern => (&*pattern, None),
        };
        let scope = self.locals.len();
        let mut patterns = vec![self.test(pattern)?];
        if let Pat::Or(either) = pattern
            && self.locals.len() > scope
        {
            let cases = either.cases.iter().map(|case| {
                self.locals.truncate(scope);
                self.test(case)
            });
            patterns = cases.collect::<Result<_>>()?;
        }
        let guard = guard.map(|guard| self.expr(guard)).transpose()?;
        let value = self.expr(&mut arm.body)?;
        arm.comma.get_or_insert_default();
        let case = |pattern| {
            let test = quote!(Expr::Test(#pattern, &Expr::Local(#SCRUTINEE)));
            match &guard {
                Some(guard) => quote!((Expr::And(&#test, &#guard), #value)),
                None => quote!((#test, #value)),
            }
        };
        Ok(patterns.into_iter().map(case).collect())
    }

    pub(crate) fn closure(&mut self, closure: &mut ExprClosure) -> Result<TokenStream> {
        if let Some(keyword) = &closure.asyncness {
            return Err(Error::new_spanned(keyword, subset::ASYNC));
        }
        self.scoped(|body| {
            let patterns = closure.inputs.iter().map(|input| body.pattern(input));
            let patterns = patterns.collect::<Result<Vec<_>>>()?;
            let (tree, moves) = (body.expr(&mut closure.body)?, closure.capture.is_some());
            *closure.body = Expr::Verbatim(unreached(&closure.body));
            Ok(quote!(Expr::Closure { parameters: &[#(#patterns),*], body: &#tree, moves: #moves }))
        })
    }

    /// A slot for a function pointer with the closure's signature. Tying the closure itself would
    /// hide from rustc the bound from which it infers the parameters.
    pub(crate) fn tie_signature(&mut self, closure: &mut ExprClosure) -> TokenStream {
        let (mut slots, mut ties) = (Vec::new(), Vec::new());
        for (k, input) in closure.inputs.iter_mut().enumerate() {
            let pattern = match input {
                Pat::Type(typed) => &mut *typed.pat,
                pattern => pattern,
            };
            let (name, slot) = (
                format_ident!("__granum_parameter{k}"),
                self.slot(pattern.span()),
            );
            let given = std::mem::replace(pattern, Pat::Verbatim(quote!(#name)));
            ties.push(quote!(let #given = #slot.of(#name);));
            slots.push(slot);
        }
        let (result, body) = (self.tie(&mut closure.body), &closure.body);
        *closure.body = Expr::Verbatim(unreached(quote!(#(#ties)* #body)));
        let types: Vec<_> = (0..slots.len()).map(|k| format_ident!("A{k}")).collect();
        quote_spanned!(closure.span()=> {
            fn __granum_signature<R, #(#types),*>(
                _: ::granum::__private::Slot<R>,
                #(_: ::granum::__private::Slot<#types>),*
            ) -> ::granum::__private::Slot<fn(#(#types),*) -> R> {
                ::granum::__private::Slot::EMPTY
            }
            __granum_signature(#result, #(#slots),*)
        })
    }
}

fn label(label: Option<&Lifetime>) -> TokenStream {
    optional(label.map(Lifetime::to_string))
}

/// Whether some path through `expr` ends in an expression that is not a jump.
fn has_value(expr: &Expr) -> bool {
    let ends_in_value = |block: &Block| matches!(block.stmts.last(), Some(Stmt::Expr(last, None)) if has_value(last));
    match expr {
        Expr::Break(_) | Expr::Continue(_) | Expr::Return(_) | Expr::Macro(_) => false,
        Expr::Assign(_) | Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) => false,
        Expr::Block(block) => ends_in_value(&block.block),
        Expr::If(branch) => (branch.else_branch.as_ref())
            .is_some_and(|(_, rest)| ends_in_value(&branch.then_branch) || has_value(rest)),
        Expr::Match(choice) => choice.arms.iter().any(|arm| has_value(&arm.body)),
        _ => true,
    }
}
