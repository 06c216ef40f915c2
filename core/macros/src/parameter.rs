//! A kernel's parameters, told apart by how their types are written.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, GenericArgument, Ident, Lifetime, Path, PathArguments, Result, Type, parse_quote,
};

use crate::signature::bare;
use crate::tokens::text;

/// The types that borrow a view.
const BORROWED: [&str; 6] = ["Row", "RowMut", "Tile", "TileMut", "ViewMut", "ViewRef"];

/// The most operands that one tuple can zip.
const LONGEST_TUPLE: usize = 16;

/// What a parameter after the index is.
pub(crate) enum Parameter {
    /// An element, a row or a tile of a view of `element`s.
    Zipped { item: Type, element: Type },
    /// `ViewRef<T, R>` or `ViewRef<Atomic<T>, R>`.
    Whole { view: Type, element: Type },
    /// `Scratch<T>` or `Scratch<T, R>`, whose generic arguments are `arguments`.
    Scratch {
        arguments: TokenStream,
        element: Type,
    },
    /// A struct of views whose lifetime is written.
    Fields(Type),
    /// A value, or a struct of views that the caller builds.
    Shared(Type),
}

/// How a caller's argument becomes an operand.
pub(crate) struct Binding {
    /// The type of the argument.
    pub(crate) takes: TokenStream,
    pub(crate) operand: TokenStream,
    /// A `Role`.
    pub(crate) role: TokenStream,
    /// The `Type` of its value or its elements, if a GPU can have that.
    pub(crate) value: TokenStream,
}

impl Parameter {
    pub(crate) fn of(ty: &Type) -> Result<Self> {
        let ty = bare(ty);
        let refuse = |advice| Err(Error::new_spanned(ty, advice));
        let zipped = |element: &Type| {
            let (item, element) = (with_lifetimes(ty), element.clone());
            Ok(Self::Zipped { item, element })
        };
        if let Type::Reference(to) = ty {
            let is_whole = |ty| named(ty, &BORROWED).or(named(ty, &["Scratch", "Vec", "View"]));
            return match bare(&to.elem) {
                Type::Slice(_) => refuse(
                    "a kernel takes no slice; \
                     write `ViewRef<T, 1>` for all of it, or `&T` for one element",
                ),
                element if is_whole(element).is_some() => refuse(
                    "a reference is one element; write `ViewRef<T, R>`, `Row<T>`, \
                     `RowMut<T>` or `Scratch<T>`, with no `&`",
                ),
                element => zipped(element),
            };
        }
        if named(ty, &["ViewMut", "View"]).is_some() {
            return refuse(
                "iterations that could all write a view would race; write `&mut T`, `RowMut<T>` or \
                 `TileMut<T, R>` for each one's own part, or `ViewRef<Atomic<T>, R>`",
            );
        }
        if let Some(view) = named(ty, &["ViewRef"]) {
            let (Some(element), Some(_)) = (type_argument(view), arguments(view).nth(1)) else {
                return refuse("write `ViewRef<T, R>`, with the element's type and the rank");
            };
            let (view, element) = (with_lifetimes(ty), stored(element));
            return Ok(Self::Whole { view, element });
        }
        if let Some(element) = named(ty, &BORROWED).and_then(type_argument) {
            return zipped(element);
        }
        if let Some(scratch) = named(ty, &["Scratch"])
            && let Some(element) = type_argument(scratch)
        {
            let arguments = arguments(scratch);
            let (arguments, element) = (quote!(#(#arguments),*), stored(element));
            return Ok(Self::Scratch { arguments, element });
        }
        let has_lifetime = matches!(ty, Type::Path(_)) && text(ty).contains('\'');
        Ok(if has_lifetime {
            Self::Fields(ty.clone())
        } else {
            Self::Shared(ty.clone())
        })
    }

    /// Whether its argument is borrowed, for a lifetime that the binder must name.
    pub(crate) fn borrows(&self) -> bool {
        !matches!(self, Self::Scratch { .. } | Self::Shared(_))
    }

    /// The argument is called `name`, and lives for `life`. Data is zipped over an `index`.
    pub(crate) fn bind(&self, name: &Ident, life: &Lifetime, index: &TokenStream) -> Binding {
        let living = |ty: &Type| {
            let mut ty = ty.clone();
            Live(life).visit_type_mut(&mut ty);
            ty
        };
        let passed = quote!(::granum::generic::Pass::<#index>::pass(#name));
        let (takes, operand, described) = match self {
            Self::Zipped { item, element } => {
                let item = living(item);
                let operand = quote!(::granum::generic::Operand<#index, Item = #item>);
                let takes = quote!(impl ::granum::generic::IntoOperand<Operand: #operand>);
                (takes, quote!(#name), element.clone())
            }
            Self::Whole { view, element } => {
                let view = living(view);
                let takes = quote!(impl ::granum::IntoView<View = #view>);
                (
                    takes,
                    quote!(::granum::IntoView::into_view(#name).whole()),
                    element.clone(),
                )
            }
            Self::Scratch { arguments, element } => (
                quote!(::granum::generic::ScratchSize<#arguments>),
                quote!(#name),
                element.clone(),
            ),
            Self::Fields(ty) => {
                let item = living(ty);
                (
                    quote!(impl ::granum::generic::Pass<#index, Item = #item>),
                    passed,
                    ty.clone(),
                )
            }
            Self::Shared(ty) => (ty.to_token_stream(), passed, ty.clone()),
        };
        let (span, private) = (described.span(), quote!(::granum::__private));
        Binding {
            takes,
            operand,
            role: quote_spanned!(span=> <#described as #private::Parameter>::role()),
            value: quote_spanned!(span=> ::granum::__private::portable(<#described as #private::Parameter>::VALUE)),
        }
    }
}

/// A tuple of `parts`, with tuples inside it if there are too many for one.
pub(crate) fn nested(parts: impl IntoIterator<Item: ToTokens>) -> TokenStream {
    let parts = Vec::from_iter(parts.into_iter().map(ToTokens::into_token_stream));
    if parts.len() <= LONGEST_TUPLE {
        return quote!((#(#parts,)*));
    }
    nested(parts.chunks(LONGEST_TUPLE).map(nested).collect::<Vec<_>>())
}

/// `ty`, with `'_` wherever one of Granum's types leaves its lifetime out.
pub(crate) fn with_lifetimes(ty: &Type) -> Type {
    struct Add;

    impl VisitMut for Add {
        fn visit_path_segment_mut(&mut self, segment: &mut syn::PathSegment) {
            if let PathArguments::AngleBracketed(list) = &mut segment.arguments
                && BORROWED.iter().any(|name| segment.ident == name)
                && !matches!(list.args.first(), Some(GenericArgument::Lifetime(_)))
            {
                list.args.insert(0, parse_quote!('_));
            }
            visit_mut::visit_path_segment_mut(self, segment);
        }
    }

    let mut ty = ty.clone();
    Add.visit_type_mut(&mut ty);
    ty
}

/// Gives every borrow in a type this lifetime.
struct Live<'a>(&'a Lifetime);

impl VisitMut for Live<'_> {
    fn visit_lifetime_mut(&mut self, life: &mut Lifetime) {
        life.clone_from(self.0);
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        reference.lifetime = Some(self.0.clone());
    }
}

/// The `T` of an `Atomic<T>`, or any other type itself.
fn stored(element: &Type) -> Type {
    let atomic = named(element, &["Atomic"]).and_then(type_argument);
    atomic.unwrap_or(element).clone()
}

/// Whether the first parameter is a team rather than an index.
pub(crate) fn is_team(ty: &Type) -> Result<bool> {
    match bare(ty) {
        ty if named(ty, &["Team"]).is_some() => Ok(true),
        Type::Array(array) if text(&array.elem) == "usize" => Ok(false),
        ty if text(ty) == "usize" => Ok(false),
        ty => Err(Error::new_spanned(ty, INDEX)),
    }
}

pub(crate) const INDEX: &str =
    "a kernel's first parameter is its index; write `usize`, `[usize; N]` or `Team`";

/// The type's path, if it ends in one of `names`.
fn named<'a>(ty: &'a Type, names: &[&str]) -> Option<&'a Path> {
    let Type::Path(ty) = bare(ty) else {
        return None;
    };
    let last = ty.path.segments.last()?;
    names
        .iter()
        .any(|name| last.ident == name)
        .then_some(&ty.path)
}

/// A path's last generic arguments, without lifetimes.
fn arguments(path: &Path) -> impl Iterator<Item = &GenericArgument> {
    let list = path.segments.last().and_then(|last| match &last.arguments {
        PathArguments::AngleBracketed(list) => Some(&list.args),
        _ => None,
    });
    list.into_iter()
        .flatten()
        .filter(|argument| !matches!(argument, GenericArgument::Lifetime(_)))
}

/// The `T` of `Name<T, ..>`.
pub(crate) fn type_argument(path: &Path) -> Option<&Type> {
    match arguments(path).next()? {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    }
}
