//! Expressions. Each method returns the tree, and leaves the witness in place of the expression.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprBinary, ExprPath, Macro, RangeLimits, Result, Token, UnOp};

use crate::body::{Body, unit};
use crate::subset;
use crate::tokens::text;

impl Body {
    pub(crate) fn expr(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        subset::check(expr)?;
        if self.is_constant(expr) {
            return Ok(self.constant(expr));
        }
        Ok(match expr {
            Expr::Paren(inner) => self.expr(&mut inner.expr)?,
            Expr::Path(path) => self.local(path),

            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                let reference = self.expr(&mut unary.expr)?;
                quote!(Expr::Deref(&#reference))
            }
            Expr::Unary(unary) => {
                let (operator, operand) = (text(&unary.op), self.number(&mut unary.expr)?);
                quote!(Expr::Apply(#operator, &[#operand]))
            }
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Cast(cast) => {
                let (value, ty) = (self.expr(&mut cast.expr)?, self.type_of(expr));
                quote!(Expr::Cast(&#value, #ty))
            }
            Expr::Call(_) | Expr::MethodCall(_) => self.call(expr)?,
            Expr::Macro(call) => self.assertion(&mut call.mac)?,

            Expr::Array(array) => {
                let items = self.list(&mut array.elems)?;
                quote!(Expr::Array(&[#(#items),*]))
            }
            Expr::Repeat(repeat) => {
                let (item, ty) = (self.expr(&mut repeat.expr)?, self.type_of(expr));
                quote!(Expr::Repeat(&#item, #ty))
            }
            Expr::Tuple(tuple) => {
                let items = self.list(&mut tuple.elems)?;
                quote!(Expr::Tuple(&[#(#items),*]))
            }
            Expr::Struct(structure) => {
                let mut fields = Vec::new();
                for field in &mut structure.fields {
                    field.colon_token.get_or_insert_default();
                    let (name, value) = (text(&field.member), self.expr(&mut field.expr)?);
                    fields.push(quote!((#name, #value)));
                }
                let (rest, ty) = (
                    self.optional(structure.rest.as_deref_mut())?,
                    self.type_of(expr),
                );
                quote!(Expr::Struct(#ty, &[#(#fields),*], #rest))
            }
            Expr::Range(range) => {
                let (Some(start), Some(end)) = (&mut range.start, &mut range.end) else {
                    return Err(Error::new_spanned(range, subset::OPEN_RANGE));
                };
                let (start, end) = (self.expr(start)?, self.expr(end)?);
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                quote!(Expr::Range { start: &#start, end: &#end, inclusive: #inclusive })
            }

            Expr::Field(field) => {
                let (of, name) = (self.expr(&mut field.base)?, text(&field.member));
                quote!(Expr::Field(&#of, #name))
            }
            Expr::Index(index) => {
                let (of, index) = (self.expr(&mut index.expr)?, self.expr(&mut index.index)?);
                quote!(Expr::Index(&#of, &#index))
            }
            Expr::Reference(reference) => {
                let (of, mutable) = (
                    self.expr(&mut reference.expr)?,
                    reference.mutability.is_some(),
                );
                quote!(Expr::Borrow { of: &#of, mutable: #mutable })
            }
            Expr::Assign(assign) if matches!(*assign.left, Expr::Infer(_)) => {
                let value = self.expr(&mut assign.right)?;
                quote!(Expr::Let(Pattern::Ignore, &#value))
            }
            Expr::Assign(assign) => {
                let (place, value) = (self.expr(&mut assign.left)?, self.expr(&mut assign.right)?);
                quote!(Expr::Assign(&#place, ::core::option::Option::None, &#value))
            }

            _ => self.control_flow(expr)?,
        })
    }

    fn control_flow(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        Ok(match expr {
            Expr::Block(block) => self.block(&mut block.block)?,
            Expr::If(branch) => {
                let (condition, then) = (
                    self.expr(&mut branch.cond)?,
                    self.block(&mut branch.then_branch)?,
                );
                let otherwise = self.or_unit(
                    branch
                        .else_branch
                        .as_mut()
                        .map(|(_, otherwise)| &mut **otherwise),
                )?;
                quote!(Expr::If(&#condition, &#then, &#otherwise))
            }
            Expr::ForLoop(repeat) => {
                let over = self.expr(&mut repeat.expr)?;
                let (pattern, body) = self.scoped(|body| {
                    Ok((body.pattern(&repeat.pat)?, body.block(&mut repeat.body)?))
                })?;
                quote!(Expr::For(#pattern, &#over, &#body))
            }
            Expr::While(repeat) => {
                let (condition, body) = (
                    self.optional(Some(&mut repeat.cond))?,
                    self.block(&mut repeat.body)?,
                );
                quote!(Expr::While(#condition, &#body))
            }
            Expr::Loop(repeat) => {
                let (condition, body) = (self.optional(None)?, self.block(&mut repeat.body)?);
                quote!(Expr::While(#condition, &#body))
            }
            Expr::Break(_) => quote!(Expr::Break),
            Expr::Continue(_) => quote!(Expr::Continue),
            Expr::Return(early) => {
                let value = self.or_unit(early.expr.as_deref_mut())?;
                quote!(Expr::Return(&#value))
            }
            _ => return Err(Error::new_spanned(&expr, subset::advice(expr))),
        })
    }

    /// Whether it can be evaluated before the witness. Arithmetic cannot, since it may overflow in
    /// a branch that is never taken. A cast must be, since it gives a literal its type.
    fn is_constant(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Lit(_) | Expr::Const(_) => true,
            Expr::Path(path) => !self.is_local(path),
            Expr::Paren(inner) => self.is_constant(&inner.expr),
            Expr::Cast(cast) => self.is_constant(&cast.expr),
            Expr::Unary(unary) => {
                !matches!(unary.op, UnOp::Deref(_)) && self.is_constant(&unary.expr)
            }
            _ => false,
        }
    }

    pub(crate) fn is_local(&self, path: &ExprPath) -> bool {
        !self.bindings(path).is_empty()
    }

    pub(crate) fn list<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<Vec<TokenStream>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn optional(&mut self, expr: Option<&mut Expr>) -> Result<TokenStream> {
        Ok(match expr.map(|expr| self.expr(expr)).transpose()? {
            Some(tree) => quote!(::core::option::Option::Some(&#tree)),
            None => quote!(::core::option::Option::None),
        })
    }

    fn or_unit(&mut self, expr: Option<&mut Expr>) -> Result<TokenStream> {
        expr.map_or_else(|| Ok(unit()), |expr| self.expr(expr))
    }

    /// An operand, which rustc must find to be a number: overloaded operators are not translated.
    pub(crate) fn number(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let span = expr.span();
        let tree = self.expr(expr)?;
        if !self.any_values {
            *expr = Expr::Verbatim(quote_spanned!(span=> ::granum::__private::number(#expr)));
        }
        Ok(tree)
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Result<TokenStream> {
        let ExprBinary {
            left, op, right, ..
        } = binary;
        let operator = text(op);
        let is_comparison = matches!(
            op,
            BinOp::Eq(_) | BinOp::Ne(_) | BinOp::Le(_) | BinOp::Ge(_)
        );
        if let Some(operator) = operator.strip_suffix('=').filter(|_| !is_comparison) {
            let (place, value) = (self.expr(left)?, self.number(right)?);
            return Ok(
                quote!(Expr::Assign(&#place, ::core::option::Option::Some(#operator), &#value)),
            );
        }
        let (left, right) = (self.number(left)?, self.number(right)?);
        Ok(match op {
            BinOp::And(_) => quote!(Expr::And(&#left, &#right)),
            BinOp::Or(_) => quote!(Expr::Or(&#left, &#right)),
            _ => quote!(Expr::Apply(#operator, &[#left, #right])),
        })
    }

    /// `assert!`, whose message only the CPU formats.
    pub(crate) fn assertion(&mut self, call: &mut Macro) -> Result<TokenStream> {
        if !call.path.is_ident("assert") {
            return Err(Error::new_spanned(&call.path, subset::MACRO));
        }
        let mut arguments =
            call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?;
        let condition = arguments
            .first_mut()
            .ok_or_else(|| Error::new_spanned(&call, subset::MACRO))?;
        let tree = self.expr(condition)?;
        call.tokens = condition.to_token_stream();
        Ok(quote!(Expr::Assert(&#tree)))
    }
}
