//! A function's body, checked against the subset and turned into a `granum::__private::Function`.
//!
//! One walk makes two things. The tree mirrors the syntax. The witness is the body itself, as a
//! closure that is never called, with each expression whose type is needed tied to a variable
//! before it. Type-checking the closure gives those variables the types that they have on the CPU.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Block, Error, Expr, ExprPath, FnArg, Ident, Item, Pat, PatIdent, Result, Signature, Stmt,
};

use crate::options::Options;
use crate::subset;
use crate::tokens::text;

/// An expression that builds the `Function` for this signature and body. Any errors replace only
/// this expression, so the function still exists and its callers get no further errors.
pub(crate) fn function(signature: &Signature, block: &Block, options: &Options) -> TokenStream {
    translate(signature, block, options).unwrap_or_else(|errors| {
        let errors = errors.into_compile_error();
        quote!({ #errors ::core::unreachable!() })
    })
}

fn translate(signature: &Signature, block: &Block, options: &Options) -> Result<TokenStream> {
    subset::check_attributes(block)?;
    let Options {
        fast_math,
        any_values,
        ..
    } = *options;
    let mut body = Body {
        any_values,
        ..Body::default()
    };
    let (mut patterns, mut parameters) = (Vec::new(), Vec::new());
    for input in &signature.inputs {
        let (pattern, parameter) = match input {
            FnArg::Receiver(_) => {
                let receiver = receiver();
                body.locals.push(receiver.clone());
                (
                    quote!(Pattern::Name {
                        name: #RECEIVER,
                        mutable: false
                    }),
                    quote!(#receiver: &Self),
                )
            }
            FnArg::Typed(typed) => {
                let (pattern, ty) = (&typed.pat, &typed.ty);
                (body.pattern(pattern)?, quote!(#pattern: #ty))
            }
        };
        patterns.push(pattern);
        parameters.push(parameter);
    }
    let mut witness = block.clone();
    let is_shared =
        |statement: &mut Stmt| matches!(statement, Stmt::Item(Item::Const(_) | Item::Use(_)));
    let items: Vec<_> = witness.stmts.extract_if(.., is_shared).collect();
    let tree = body.block(&mut witness)?;
    let (
        Body {
            variables, facts, ..
        },
        output,
    ) = (body, &signature.output);
    Ok(quote! {{
        #(#items)*
        #(#variables)*
        let _ = |#(#parameters),*| #output #witness;
        ::granum::__private::Function {
            parameters: { use ::granum::__private::Pattern; const { &[#(#patterns),*] } },
            body: { use ::granum::__private::{Expr, Pattern}; const { &#tree } },
            facts: ::std::vec![#(#facts),*],
            fast_math: #fast_math,
        }
    }})
}

/// Keeps a body's warnings from being given a second time, for its witness.
pub(crate) fn quiet() -> TokenStream {
    quote!(#[allow(warnings, unused, clippy::all, clippy::pedantic, clippy::nursery)])
}

/// What the witness calls `self`, which only a method can bind.
const RECEIVER: &str = "__granum_self";

fn receiver() -> Ident {
    Ident::new(RECEIVER, Span::call_site())
}

#[derive(Default)]
pub(crate) struct Body {
    pub(crate) any_values: bool,
    /// The names in scope. Any other path is a constant.
    locals: Vec<Ident>,
    /// The `let`s before the witness.
    variables: Vec<TokenStream>,
    /// The expressions after the witness that turn those variables into `Fact`s.
    facts: Vec<TokenStream>,
}

impl Body {
    /// Declares a variable before the witness, and returns its name and the index of the fact
    /// that `Fact::#learn` makes of it.
    pub(crate) fn fact(&mut self, learn: &str, value: impl ToTokens, span: Span) -> (Ident, usize) {
        let index = self.facts.len();
        let name = format_ident!("__granum_{index}", span = span);
        let learn = Ident::new(learn, span);
        self.variables.push(quote!(let #name = #value;));
        self.facts
            .push(quote_spanned!(span=> ::granum::__private::Fact::#learn(&#name)));
        (name, index)
    }

    /// Moves a constant before the witness, so that rustc gives its type and value.
    pub(crate) fn constant(&mut self, expr: &mut Expr) -> TokenStream {
        let (name, index) = self.fact("constant", &expr, expr.span());
        *expr = Expr::Verbatim(name.into_token_stream());
        quote!(Expr::Fact(#index))
    }

    /// Has rustc infer an expression's type, and returns the index of that fact.
    pub(crate) fn type_of(&mut self, expr: &mut Expr) -> usize {
        let span = expr.span();
        let (name, index) = self.fact("type_of", quote!(::granum::__private::Slot::EMPTY), span);
        *expr = Expr::Verbatim(quote_spanned!(span=> #name.of(#expr)));
        index
    }

    /// The variables in scope that a path may name, the innermost last.
    pub(crate) fn bindings(&self, path: &ExprPath) -> Vec<&Ident> {
        let name = path.path.get_ident().filter(|_| path.qself.is_none());
        let name = name.map(|name| {
            if name == "self" {
                receiver()
            } else {
                name.unraw()
            }
        });
        self.locals
            .iter()
            .filter(|local| Some(local.unraw()) == name)
            .collect()
    }

    /// A use of a variable. If several have its name, rustc says which is meant: in a kernel that
    /// `macro_rules!` made, it need not be the innermost.
    pub(crate) fn local(&self, path: &mut ExprPath) -> TokenStream {
        if path.path.is_ident("self") {
            path.path = receiver().into();
        }
        let bindings = self.bindings(path);
        let name = bindings[0].unraw().to_string();
        if bindings.len() == 1 {
            return quote!(Expr::Local(#name));
        }
        let hidden_by = (0..bindings.len()).rev();
        quote!(Expr::Shadowed(#name, const { #(let #bindings = #hidden_by;)* #path }))
    }

    pub(crate) fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let scope = self.locals.len();
        let result = inside(self);
        self.locals.truncate(scope);
        result
    }

    pub(crate) fn block(&mut self, block: &mut Block) -> Result<TokenStream> {
        self.scoped(|body| {
            let has_value = matches!(block.stmts.last(), Some(Stmt::Expr(_, None)));
            let (mut statements, mut errors) = (Vec::new(), None::<Error>);
            for statement in &mut block.stmts {
                match (body.statement(statement), &mut errors) {
                    (Ok(tree), _) => statements.push(tree),
                    (Err(error), Some(errors)) => errors.combine(error),
                    (Err(error), None) => errors = Some(error),
                }
            }
            errors.map_or(Ok(()), Err)?;
            let value = statements.pop_if(|_| has_value).unwrap_or_else(unit);
            Ok(quote!(Expr::Block(&[#(#statements),*], &#value)))
        })
    }

    fn statement(&mut self, statement: &mut Stmt) -> Result<TokenStream> {
        match statement {
            Stmt::Expr(expr, _) => self.expr(expr),
            Stmt::Macro(call) => self.assertion(&mut call.mac),
            Stmt::Item(item) => Err(Error::new_spanned(item, subset::ITEM)),
            Stmt::Local(local) => {
                let Some(init) = &mut local.init else {
                    return Err(Error::new_spanned(local, subset::LATE_LET));
                };
                if let Some((keyword, _)) = &init.diverge {
                    return Err(Error::new_spanned(keyword, subset::PATTERN_TEST));
                }
                let value = self.expr(&mut init.expr)?;
                if let Expr::If(_) = *init.expr {
                    // `type_of` needs a `Value`, so this refuses a view that is chosen at run time.
                    self.type_of(&mut init.expr);
                }
                let pattern = self.pattern(&local.pat)?;
                Ok(quote!(Expr::Let(#pattern, &#value)))
            }
        }
    }

    /// Brings a pattern's names into scope.
    pub(crate) fn pattern(&mut self, pattern: &Pat) -> Result<TokenStream> {
        let parts: Vec<(String, &Pat)> = match pattern {
            Pat::Wild(_) => return Ok(quote!(Pattern::Ignore)),
            Pat::Paren(inner) => return self.pattern(&inner.pat),
            Pat::Type(typed) => return self.pattern(&typed.pat),
            Pat::Reference(reference) => {
                let inner = self.pattern(&reference.pat)?;
                return Ok(quote!(Pattern::Deref(&#inner)));
            }
            Pat::Ident(PatIdent {
                by_ref: None,
                subpat: None,
                ident,
                mutability,
                ..
            }) => {
                let (name, mutable) = (ident.unraw().to_string(), mutability.is_some());
                self.locals.push(ident.clone());
                return Ok(quote!(Pattern::Name { name: #name, mutable: #mutable }));
            }
            Pat::Tuple(tuple) => numbered(&tuple.elems).collect(),
            Pat::TupleStruct(tuple) => numbered(&tuple.elems).collect(),
            Pat::Slice(array) => numbered(&array.elems).collect(),
            Pat::Struct(structure) => structure
                .fields
                .iter()
                .map(|field| (text(&field.member), &*field.pat))
                .collect(),
            _ => return Err(Error::new_spanned(pattern, subset::PATTERN)),
        };
        let parts = parts
            .into_iter()
            .map(|(name, part)| self.pattern(part).map(|part| quote!((#name, #part))));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(quote!(Pattern::Parts(&[#(#parts),*])))
    }
}

pub(crate) fn unit() -> TokenStream {
    quote!(Expr::Tuple(&[]))
}

/// Names the parts of a tuple as its fields are named.
pub(crate) fn numbered<T>(parts: impl IntoIterator<Item = T>) -> impl Iterator<Item = (String, T)> {
    parts
        .into_iter()
        .enumerate()
        .map(|(k, part)| (k.to_string(), part))
}
