//! Calls: of methods, of helpers, and of a team's phases.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, ExprCall, ExprMethodCall, ExprPath, Ident, PathArguments, Result};

use crate::body::{Body, numbered};
use crate::subset::{self, Method};

impl Body {
    pub(crate) fn call(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        match expr {
            Expr::MethodCall(call) if call.method == "into" => {
                let (value, ty) = (self.number(&mut call.receiver)?, self.type_of(expr));
                Ok(quote!(Expr::Cast(&#value, #ty)))
            }
            Expr::MethodCall(call) => {
                let (tree, reducer) = self.method(call)?;
                if let Some(reducer) = reducer {
                    *expr = Expr::Verbatim(quote_spanned!(expr.span()=> #reducer.1.of(#expr)));
                }
                Ok(tree)
            }
            Expr::Call(call) => {
                let path = self.callee(&call.func)?;
                let mut names = path
                    .path
                    .segments
                    .iter()
                    .rev()
                    .map(|segment| segment.ident.to_string());
                let (name, owner) = (names.next().unwrap_or_default(), names.next());
                if name.starts_with(char::is_uppercase) {
                    let fields = numbered(self.list(&mut call.args)?)
                        .map(|(name, value)| quote!((#name, #value)));
                    let ty = self.type_of(expr);
                    return Ok(
                        quote!(Expr::Struct(#ty, &[#(#fields),*], ::core::option::Option::None)),
                    );
                }
                if path.qself.is_none() && !owner.as_deref().is_some_and(subset::has_no_helpers) {
                    return self.helper(path, call);
                }
                let operands = call.args.iter_mut().map(|argument| self.number(argument));
                match &*operands.collect::<Result<Vec<_>>>()? {
                    [value] if name == "from" => {
                        let ty = self.type_of(expr);
                        Ok(quote!(Expr::Cast(&#value, #ty)))
                    }
                    all @ [_, rest @ ..]
                        if owner.as_deref().is_some_and(subset::is_standard)
                            && Method::find(&name, rest.len()) == Some(Method::Number) =>
                    {
                        Ok(quote!(Expr::Apply(#name, &[#(#all),*])))
                    }
                    _ => Err(Error::new_spanned(path, subset::ASSOCIATED)),
                }
            }
            _ => unreachable!("only calls come here"),
        }
    }

    fn callee(&self, function: &Expr) -> Result<ExprPath> {
        match function {
            Expr::Path(path) if !self.is_local(path) => Ok(path.clone()),
            _ => Err(Error::new_spanned(function, subset::CLOSURE)),
        }
    }

    /// `#[kernel(helper)]` declares a type with its function's name, so one import gets both. With
    /// no such type the alias resolves to `NotAHelper`, and rustc says what is missing.
    fn helper(&mut self, path: ExprPath, call: &mut ExprCall) -> Result<TokenStream> {
        let span = path.span();
        let mut import = path.path.clone();
        let generics = import
            .segments
            .last_mut()
            .map(|last| std::mem::replace(&mut last.arguments, PathArguments::None));
        let alias = Ident::new("__granum_helper", Span::call_site());
        let marker = quote! {{
            use ::granum::__private::NotAHelper as #alias;
            { use #import as #alias; #alias #generics::MARKER }
        }};
        let (marker, index) = self.fact("helper", marker, span);
        *call.func = Expr::Verbatim(quote_spanned!(span=> #marker.tie(#path)));
        let arguments = self.list(&mut call.args)?;
        Ok(quote!(Expr::Call(#index, &[#(#arguments),*])))
    }

    /// The tree of a method call, and the variable that holds its reducer, if it has one.
    fn method(&mut self, call: &mut ExprMethodCall) -> Result<(TokenStream, Option<Ident>)> {
        let name = call.method.to_string();
        let method = Method::find(&name, call.args.len());
        let mut operands = vec![self.expr(&mut call.receiver)?];
        let method =
            method.ok_or_else(|| Error::new_spanned(&call.method, subset::no_method(&name)))?;
        if method == Method::Number {
            let receiver = &call.receiver;
            *call.receiver = Expr::Verbatim(
                quote_spanned!(receiver.span()=> (*::granum::__private::number(&(#receiver)))),
            );
        }
        let mut reducer = None;
        for (position, argument) in call.args.iter_mut().enumerate() {
            operands.push(match (method, &mut *argument) {
                (Method::Reduction, _) if position == 0 => {
                    self.check_free_of_locals(argument)?;
                    let pair = quote!((#argument, ::granum::__private::Slot::EMPTY));
                    let (variable, index) = self.fact("reducer", pair, argument.span());
                    *argument = Expr::Verbatim(
                        quote_spanned!(argument.span()=> ::granum::__private::another(&#variable.0)),
                    );
                    reducer = Some(variable);
                    quote!(Expr::Fact(#index))
                }
                (Method::Phase | Method::Reduction, Expr::Closure(closure)) => {
                    self.scoped(|body| {
                        let patterns = closure.inputs.iter().map(|input| body.pattern(input));
                        let patterns = patterns.collect::<Result<Vec<_>>>()?;
                        let tree = body.expr(&mut closure.body)?;
                        Ok(quote!(Expr::Closure(&[#(#patterns),*], &#tree)))
                    })?
                }
                _ => self.expr(argument)?,
            });
        }
        Ok((quote!(Expr::Apply(#name, &[#(#operands),*])), reducer))
    }

    fn check_free_of_locals(&self, reducer: &mut Expr) -> Result<()> {
        struct Search<'a>(&'a Body, Result<()>);

        impl VisitMut for Search<'_> {
            fn visit_expr_path_mut(&mut self, path: &mut ExprPath) {
                if self.0.is_local(path) {
                    self.1 = Err(Error::new_spanned(&path, subset::REDUCER));
                }
                visit_mut::visit_expr_path_mut(self, path);
            }
        }

        let mut search = Search(self, Ok(()));
        search.visit_expr_mut(reducer);
        search.1
    }
}
