//! Expressions. Each method returns the tree, and leaves the witness in place of the expression.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{BinOp, Error, Expr, ExprBinary, ExprIndex, Macro, RangeLimits, Result, UnOp};

use crate::body::{Body, optional};
use crate::site::{Site, borrowed};
use crate::subset;
use crate::tokens::text;

impl Body {
    pub(crate) fn expr(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        self.place(expr, false)
    }

    /// `is_written` says whether the expression is assigned to or borrowed mutably.
    fn place(&mut self, expr: &mut Expr, is_written: bool) -> Result<TokenStream> {
        subset::check(expr)?;
        if self.is_constant(expr) {
            return Ok(self.constant(expr));
        }
        Ok(match expr {
            Expr::Paren(inner) => self.place(&mut inner.expr, is_written)?,
            Expr::Path(path) => self.local(path),

            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                let (span, borrow) = (unary.span(), borrowed(&unary.expr));
                let (tree, reference) = (self.expr(&mut unary.expr)?, &unary.expr);
                let referent =
                    quote_spanned!(span=> ::granum::__private::referent(#borrow (#reference)));
                *expr = Expr::Verbatim(quote_spanned!(span=> (*#referent)));
                quote!(Expr::Deref(&#tree))
            }
            Expr::Unary(unary) => {
                let (operator, operand) = (text(&unary.op), self.expr(&mut unary.expr)?);
                let method = if operator == "-" { "neg" } else { "not" };
                let slot = self.tie(&mut unary.expr);
                let callee = self.site(Site::operator(method, unary.op.span(), &[slot]));
                quote!(Expr::Apply(#operator, #callee, &[#operand]))
            }
            Expr::Binary(binary) => self.binary(binary)?,
            Expr::Cast(cast) => {
                let (value, ty) = (self.expr(&mut cast.expr)?, self.type_of(expr));
                quote!(Expr::Cast(&#value, #ty))
            }
            Expr::Call(_) | Expr::MethodCall(_) => self.call(expr)?,
            Expr::Closure(closure) => self.closure(closure)?,
            Expr::Macro(call) => self.standard_macro(&mut call.mac)?,

            Expr::Array(array) if array.elems.is_empty() => {
                return Err(Error::new_spanned(array, subset::EMPTY_ARRAY));
            }
            Expr::Array(array) => {
                let items = self.list(&mut array.elems)?;
                self.require("chosen", &mut array.elems[0]);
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
                let name = subset::last_name(&structure.path);
                let rest = self.maybe(structure.rest.as_deref_mut())?;
                let ty = self.type_of(expr);
                quote!(Expr::Struct(#ty, #name, &[#(#fields),*], #rest))
            }
            Expr::Range(range) => {
                let start = self.maybe(range.start.as_deref_mut())?;
                let end = self.maybe(range.end.as_deref_mut())?;
                let inclusive = matches!(range.limits, RangeLimits::Closed(_));
                quote!(Expr::Range { start: #start, end: #end, inclusive: #inclusive })
            }

            Expr::Field(field) => {
                let (of, name) = (
                    self.place(&mut field.base, is_written)?,
                    text(&field.member),
                );
                quote!(Expr::Field(&#of, #name))
            }
            Expr::Index(index) => self.index(index, is_written)?,
            Expr::Reference(reference) => {
                let mutable = reference.mutability.is_some();
                let of = self.place(&mut reference.expr, mutable)?;
                quote!(Expr::Borrow { of: &#of, mutable: #mutable })
            }
            Expr::Assign(assign) if matches!(*assign.left, Expr::Infer(_)) => {
                let value = self.expr(&mut assign.right)?;
                quote!(Expr::Let(Pattern::Ignore, &#value))
            }
            Expr::Assign(assign) => {
                let (place, value) = (
                    self.target(&mut assign.left)?,
                    self.expr(&mut assign.right)?,
                );
                self.require("assigned", &mut assign.right);
                quote!(Expr::Assign(&#place, &#value))
            }

            _ => self.control_flow(expr)?,
        })
    }

    /// The left side of `=`, which may take a tuple or an array apart.
    fn target(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let parts = match expr {
            Expr::Infer(_) => return Ok(quote!(Expr::Tuple(&[]))),
            Expr::Tuple(tuple) => &mut tuple.elems,
            Expr::Array(array) => &mut array.elems,
            Expr::Struct(_) | Expr::Call(_) | Expr::Range(_) => {
                return Err(Error::new_spanned(expr, subset::TARGET));
            }
            place => return self.place(place, true),
        };
        let parts = parts.iter_mut().map(|part| self.target(part));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(quote!(Expr::Tuple(&[#(#parts),*])))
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
            Expr::Call(call) => {
                let Expr::Path(function) = &*call.func else {
                    return false;
                };
                let is_pure = matches!(&*subset::last_name(&function.path), "default" | "size_of");
                is_pure && call.args.is_empty() && !self.is_local(function)
            }
            _ => false,
        }
    }

    pub(crate) fn list<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<Vec<TokenStream>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn maybe(&mut self, expr: Option<&mut Expr>) -> Result<TokenStream> {
        let tree = expr.map(|expr| self.expr(expr)).transpose()?;
        Ok(optional(tree.map(|tree| quote!(&#tree))))
    }

    fn index(&mut self, index: &mut ExprIndex, is_written: bool) -> Result<TokenStream> {
        let borrow = borrowed(&index.expr);
        let of = self.place(&mut index.expr, is_written)?;
        let position = match &mut *index.index {
            // The index of a view of rank 0.
            Expr::Array(array) if array.elems.is_empty() => quote!(Expr::Array(&[])),
            position => self.expr(position)?,
        };
        let owner = self.tie_place(&mut index.expr, &borrow);
        let name = if is_written { "index_mut" } else { "index" };
        let argument = self.tie(&mut index.index);
        let span = index.bracket_token.span.join();
        let callee = self.site(Site::forwarded(name, span, &owner, Some(&argument)));
        Ok(quote!(Expr::Index(&#of, #callee, &#position)))
    }

    fn binary(&mut self, binary: &mut ExprBinary) -> Result<TokenStream> {
        let ExprBinary {
            left, op, right, ..
        } = binary;
        let (operator, span) = (text(op), op.span());
        let Some(method) = subset::operator_method(&operator) else {
            let (left, right) = (self.expr(left)?, self.expr(right)?);
            return Ok(match op {
                BinOp::And(_) => quote!(Expr::And(&#left, &#right)),
                _ => quote!(Expr::Or(&#left, &#right)),
            });
        };
        let updates = method.ends_with("_assign");
        let (first, second) = (self.place(left, updates)?, self.expr(right)?);
        let slots = [self.tie(left), self.tie(right)];
        let callee = self.site(match &*method {
            "eq" | "partial_cmp" => Site::forwarded(&method, span, &slots[0], Some(&slots[1])),
            _ => Site::operator(&method, span, &slots),
        });
        if !updates {
            return Ok(quote!(Expr::Apply(#operator, #callee, &[#first, #second])));
        }
        **left = Expr::Verbatim(quote_spanned!(span=> *::granum::__private::updated(#left)));
        let operator = operator.trim_end_matches('=');
        Ok(quote!(Expr::Update(&#first, #operator, #callee, &#second)))
    }

    /// `assert!(condition)` or `panic!()`, which is what [`sugar`](crate::sugar) leaves.
    fn standard_macro(&mut self, call: &mut Macro) -> Result<TokenStream> {
        match &*subset::last_name(&call.path) {
            "panic" => Ok(quote!(Expr::Panic)),
            "assert" => {
                let mut condition = call.parse_body()?;
                let tree = self.expr(&mut condition)?;
                call.tokens = condition.to_token_stream();
                Ok(quote!(Expr::Assert(&#tree)))
            }
            _ => Err(Error::new_spanned(&call.path, subset::MACRO)),
        }
    }
}
