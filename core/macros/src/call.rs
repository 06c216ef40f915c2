//! Calls: of methods, of associated functions, of helpers, of closures and of a team's phases.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, ExprCall, ExprMethodCall, ExprPath, Ident, Path, PathArguments, Result};

use crate::body::{Body, optional};
use crate::site::{Site, borrowed, untied};
use crate::{subset, sugar};

impl Body {
    pub(crate) fn call(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let result = self.slot(match expr {
            Expr::MethodCall(call) => call.method.span(),
            _ => expr.span(),
        });
        let mut chooses = false;
        let tree = match expr {
            Expr::MethodCall(call) => {
                sugar::simplify(call, |path| self.is_local(path));
                chooses = subset::chooses(&call.method.to_string());
                self.method(call, &result)?
            }
            Expr::Call(call) => self.function_call(call, &result)?,
            _ => unreachable!("only calls come here"),
        };
        *expr = Expr::Verbatim(quote_spanned!(expr.span()=> #result.of(#expr)));
        if chooses {
            self.require("chosen", expr);
        }
        Ok(tree)
    }

    fn function_call(&mut self, call: &mut ExprCall, result: &Ident) -> Result<TokenStream> {
        let path = match &mut *call.func {
            Expr::Path(path) if !self.is_local(path) => path.clone(),
            closure => {
                let (closure, arguments) = (self.expr(closure)?, self.list(&mut call.args)?);
                return Ok(quote!(Expr::Invoke(&#closure, &[#(#arguments),*])));
            }
        };
        let segments = path.path.segments.iter().rev();
        let mut names = segments.map(|segment| segment.ident.to_string());
        let (name, owner) = (names.next().unwrap_or_default(), names.next());
        let owner = owner.as_deref().unwrap_or_default();
        if name.starts_with(char::is_uppercase) {
            let fields = self.list(&mut call.args)?.into_iter().enumerate();
            let fields = fields.map(|(k, value)| (k.to_string(), value));
            let fields = fields.map(|(name, value)| quote!((#name, #value)));
            let (ty, rest) = (self.learn("type_of", result), optional(None::<Ident>));
            return Ok(quote!(Expr::Struct(#ty, #name, &[#(#fields),*], #rest)));
        }
        if path.qself.is_some() || subset::is_type(owner) {
            return self.associated(&path, &name, call, result);
        }
        if !matches!(owner, "array" | "cmp" | "iter" | "mem") {
            return self.helper(path, call);
        }
        let span = path.span();
        let [module, function] = [owner, &name].map(|it| format_ident!("{it}", span = span));
        let meant = quote_spanned!(span=> ::core::#module::#function);
        *call.func =
            Expr::Verbatim(quote_spanned!(span=> ::granum::__private::standard(#path, #meant)));
        match (owner, &*name, call.args.len()) {
            ("array", "from_fn", 1) => {
                let (item, ty) = (self.expr(&mut call.args[0])?, self.learn("type_of", result));
                Ok(quote!(Expr::Tabulate(&#item, #ty)))
            }
            ("mem", "swap" | "replace", 2) => {
                let arguments = self.list(&mut call.args)?;
                self.require("exchanged", &mut call.args[0]);
                Ok(quote!(Expr::Exchange(&[#(#arguments),*])))
            }
            ("cmp", "min" | "max", 2) => {
                let operands = self.list(&mut call.args)?;
                let slots = Vec::from_iter(call.args.iter_mut().map(|operand| self.tie(operand)));
                let callee = self.site(Site::operator(&name, span, &slots));
                Ok(quote!(Expr::Apply(#name, #callee, &[#(#operands),*])))
            }
            _ => Err(Error::new_spanned(path, subset::STANDARD)),
        }
    }

    /// `Type::name(..)`.
    fn associated(
        &mut self,
        path: &ExprPath,
        name: &str,
        call: &mut ExprCall,
        result: &Ident,
    ) -> Result<TokenStream> {
        let (operands, arguments) = self.arguments(&mut call.args)?;
        if let ("from", [value]) = (name, &*operands) {
            let site = conversion("from", path.span(), result, arguments);
            return Ok(self.convert(name, site, value, result));
        }
        let owner = match &path.qself {
            Some(owner) => {
                let ty = &owner.ty;
                quote!(<#ty>)
            }
            None => {
                let mut owner = path.path.clone();
                owner.segments.pop();
                owner.segments.pop_punct();
                owner.into_token_stream()
            }
        };
        let of_trait = (path.qself.as_ref()).and_then(|owner| owner.position.checked_sub(1));
        let of_trait = of_trait.map(|last| path.path.segments[last].ident.to_string());
        let mut kinds = subset::kinds_with_function(name, operands.len());
        kinds.retain(|_| of_trait.as_deref().is_none_or(subset::is_standard_trait));
        let callee = self.site(Site {
            style: of_trait.map_or("Method", |_| "Forwarded"),
            name,
            span: path.span(),
            kinds,
            owner: quote_spanned!(path.span()=> {
                use ::granum::__private::Owner as _;
                #owner::GRANUM_SLOT
            }),
            result: Some(result.to_token_stream()),
            arguments,
        });
        if subset::is_constructor(name) {
            let ty = self.learn("type_of", result);
            return Ok(quote!(Expr::Convert(#name, #callee, &[#(#operands),*], #ty)));
        }
        Ok(quote!(Expr::Apply(#name, #callee, &[#(#operands),*])))
    }

    /// A call whose result's type decides what it does.
    fn convert(
        &mut self,
        name: &str,
        site: Site<'_>,
        value: &TokenStream,
        result: &Ident,
    ) -> TokenStream {
        let (callee, ty) = (self.site(site), self.learn("type_of", result));
        quote!(Expr::Convert(#name, #callee, &[#value], #ty))
    }

    /// The trees of some arguments, and their slots.
    fn arguments<'a>(
        &mut self,
        arguments: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Result<(Vec<TokenStream>, Vec<TokenStream>)> {
        let both = |argument: &mut Expr| {
            let tree = self.expr(argument)?;
            Ok(match argument {
                Expr::Closure(closure) => (tree, self.tie_signature(closure)),
                argument => (tree, self.tie(argument).into_token_stream()),
            })
        };
        arguments.into_iter().map(both).collect()
    }

    /// `#[kernel(helper)]` declares a type with its function's name, so one import gets both.
    fn helper(&mut self, path: ExprPath, call: &mut ExprCall) -> Result<TokenStream> {
        let (span, mut import) = (path.span(), path.path.clone());
        let last = import.segments.last_mut().expect("a path has a segment");
        let generics = std::mem::replace(&mut last.arguments, PathArguments::None);
        let marker = self.variable(helper_item(&import, &quote!(#generics::MARKER)), span);
        self.helpers.push(import);
        *call.func = Expr::Verbatim(quote_spanned!(span=> #marker.tie(#path)));
        let (index, arguments) = (self.learn("helper", &marker), self.list(&mut call.args)?);
        Ok(quote!(Expr::Call(#index, &[#(#arguments),*])))
    }

    /// What a `for` goes over.
    pub(crate) fn iterator(&mut self, over: &mut Expr) -> Result<TokenStream> {
        let (tree, slot) = (self.expr(over)?, self.tie(over));
        let callee = self.site(Site::forwarded("into_iter", slot.span(), &slot, None));
        Ok(quote!(Expr::Apply("into_iter", #callee, &[#tree])))
    }

    fn method(&mut self, call: &mut ExprMethodCall, result: &Ident) -> Result<TokenStream> {
        let (name, span) = (call.method.to_string(), call.method.span());
        let is_kept = matches!(*call.receiver, Expr::Path(_));
        let borrow = borrowed(&call.receiver);
        let receiver = self.expr(&mut call.receiver)?;
        let owner = self.tie_place(&mut call.receiver, &borrow);
        let (operands, arguments) = match (&*name, call.args.len()) {
            ("into", 0) => {
                let site = conversion("from", span, result, vec![owner.to_token_stream()]);
                return Ok(self.convert("from", site, &receiver, result));
            }
            ("for_each", 2) | ("once", 1) => {
                (self.list(&mut call.args)?, vec![untied(); call.args.len()])
            }
            ("reduce", 3) | ("scan", 4) => {
                let reducer = self.reducer(&mut call.args[0], result)?;
                let rest = self.list(call.args.iter_mut().skip(1))?;
                (
                    [vec![reducer], rest].concat(),
                    vec![untied(); call.args.len()],
                )
            }
            ("private", 2) => {
                let shape = &call.args[0];
                call.args[0] = syn::parse_quote_spanned!(shape.span()=> const { #shape });
                self.arguments(&mut call.args)?
            }
            ("contains", 1) => {
                let (mut operands, arguments) = self.arguments(&mut call.args)?;
                operands.push(self.equality(span, &arguments[0]));
                (operands, arguments)
            }
            _ => self.arguments(&mut call.args)?,
        };
        let mut site = Site::method(
            &name,
            span,
            &owner,
            arguments,
            Some(result.to_token_stream()),
        );
        if is_kept && subset::stops_early(&name) {
            site.kinds
                .retain(|&kind| kind != "Stream" && kind != "Range");
        }
        let callee = self.site(site);
        if let ("sum" | "product", []) = (&*name, &*operands) {
            let site = Site {
                style: "Total",
                ..conversion(&name, span, result, vec![owner.to_token_stream()])
            };
            let (total, ty) = (self.site(site), self.learn("type_of", result));
            return Ok(
                quote!(Expr::Total { name: #name, callee: #callee, of: &#receiver, total: #total, ty: #ty }),
            );
        }
        Ok(quote!(Expr::Apply(#name, #callee, &[#receiver, #(#operands),*])))
    }

    /// The tree of `|a, b| a == b`, for the type of `slot`. A method of the program's ignores it.
    fn equality(&mut self, span: Span, slot: &TokenStream) -> TokenStream {
        let callee = self.site(Site {
            style: "Implied",
            name: "eq",
            span,
            kinds: subset::NUMBERS.to_vec(),
            owner: slot.clone(),
            result: None,
            arguments: vec![untied(), slot.clone()],
        });
        quote!(Expr::Closure {
            parameters: &[
                Pattern::Name { name: "a", mutable: false },
                Pattern::Name { name: "b", mutable: false },
            ],
            body: &Expr::Apply("==", #callee, &[Expr::Local("a"), Expr::Local("b")]),
            moves: false,
        })
    }

    /// Moves a phase's reducer before the witness. `result` is the slot of the phase's result.
    fn reducer(&mut self, reducer: &mut Expr, result: &Ident) -> Result<TokenStream> {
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
        search.1?;
        let span = reducer.span();
        let variable = self.variable(&*reducer, span);
        *reducer = Expr::Verbatim(quote_spanned!(span=> ::granum::__private::another(&#variable)));
        let fact = self
            .fact(quote_spanned!(span=> ::granum::__private::Fact::reducer(&#variable, #result)));
        Ok(quote!(Expr::Fact(#fact)))
    }
}

/// A function of the result's type, such as `From::from`.
fn conversion<'a>(
    name: &'a str,
    span: Span,
    result: &Ident,
    arguments: Vec<TokenStream>,
) -> Site<'a> {
    Site {
        result: Some(result.to_token_stream()),
        arguments,
        ..Site::operator(name, span, std::slice::from_ref(result))
    }
}

/// An associated item of the type that `#[kernel(helper)]` declared for `function`. With no such
/// type the alias resolves to `NotAHelper`, and rustc says what is missing.
pub(crate) fn helper_item(function: &Path, item: &TokenStream) -> TokenStream {
    let alias = Ident::new("__granum_helper", Span::call_site());
    quote! {{
        use ::granum::__private::NotAHelper as #alias;
        { use #function as #alias; #alias #item }
    }}
}
