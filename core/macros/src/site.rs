//! Asks rustc what an operator or a method stands for. `granum`'s `kernel::callee` says how.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, UnOp};

use crate::body::Body;
use crate::subset;
use crate::tokens::hash;

/// One use of an operator, a method or an associated function. Its tokens are slots.
pub(crate) struct Site<'a> {
    /// `Method`, `Forwarded`, `Implied`, `Operator` or `Total`.
    pub(crate) style: &'static str,
    pub(crate) name: &'a str,
    pub(crate) span: Span,
    /// The kinds of Granum's and Rust's own types for which a GPU has it.
    pub(crate) kinds: Vec<&'static str>,
    /// The type that it belongs to.
    pub(crate) owner: TokenStream,
    pub(crate) result: Option<TokenStream>,
    /// Every argument, a receiver too.
    pub(crate) arguments: Vec<TokenStream>,
}

impl<'a> Site<'a> {
    pub(crate) fn operator(name: &'a str, span: Span, operands: &[Ident]) -> Self {
        Self {
            style: "Operator",
            name,
            span,
            kinds: subset::NUMBERS.to_vec(),
            owner: operands[0].to_token_stream(),
            result: None,
            arguments: operands.iter().map(ToTokens::to_token_stream).collect(),
        }
    }

    /// An operator that looks through references to its `receiver`.
    pub(crate) fn forwarded(
        name: &'a str,
        span: Span,
        receiver: &Ident,
        other: Option<&Ident>,
    ) -> Self {
        let arguments = Vec::from_iter(other.map(ToTokens::to_token_stream));
        Self {
            style: "Forwarded",
            ..Self::method(name, span, receiver, arguments, None)
        }
    }

    /// `arguments` are those after the receiver.
    pub(crate) fn method(
        name: &'a str,
        span: Span,
        receiver: &Ident,
        arguments: Vec<TokenStream>,
        result: Option<TokenStream>,
    ) -> Self {
        Self {
            style: "Method",
            name,
            span,
            kinds: subset::kinds_with(name, arguments.len()),
            owner: receiver.to_token_stream(),
            result,
            arguments: [vec![untied()], arguments].concat(),
        }
    }
}

/// A slot for a type that does not matter.
pub(crate) fn untied() -> TokenStream {
    quote!(::granum::__private::Slot::<()>::EMPTY)
}

/// The operator that borrows `expr`. A field may be in a packed struct, which `&` cannot borrow.
pub(crate) fn borrowed(expr: &Expr) -> TokenStream {
    fn is_place(expr: &Expr) -> bool {
        match expr {
            Expr::Field(field) => is_place(&field.base),
            Expr::Paren(inner) => is_place(&inner.expr),
            Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
            expr => matches!(expr, Expr::Path(_) | Expr::Index(_)),
        }
    }

    if matches!(expr, Expr::Field(_)) && is_place(expr) {
        quote!(&raw const)
    } else {
        quote!(&)
    }
}

impl Body {
    /// As [`Self::tie`], for a place that stays one. `borrow` is what [`borrowed`] gave for it.
    pub(crate) fn tie_place(&mut self, place: &mut Expr, borrow: &TokenStream) -> Ident {
        let slot = self.slot(place.span());
        *place = Expr::Verbatim(quote_spanned!(place.span()=> (*#slot.at(#borrow (#place)))));
        slot
    }

    /// The index of the fact that says what `site` calls.
    pub(crate) fn site(&mut self, site: Site<'_>) -> usize {
        let Site {
            name, span, owner, ..
        } = site;
        let (style, hash) = (format_ident!("{}", site.style), hash(name));
        let kinds = site.kinds.iter().rfold(quote!(()), |rest, kind| {
            let kind = format_ident!("{kind}");
            quote!((::granum::__private::kind::#kind, #rest))
        });
        let signature = [site.result.unwrap_or_else(untied)].into_iter();
        let signature = (signature.chain(site.arguments))
            .rfold(untied(), |rest, slot| quote!(#slot.and(#rest)));
        self.fact(quote_spanned! {span=>
            ::granum::__private::Site::<0, _, ::granum::__private::style::#style, #hash, #kinds, _, _>
                ::new(#owner, #signature).resolve(#name)
        })
    }
}
