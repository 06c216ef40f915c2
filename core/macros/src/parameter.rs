//! A kernel's parameters, told apart by how their types are written.

use syn::{Attribute, Error, GenericArgument, PatType, Path, PathArguments, Result, Type};

use crate::signature::bare;
use crate::tokens::text;

/// What a parameter after the index is. Each holds the type of a value or an element.
pub(crate) enum Parameter {
    /// `&T` or `&mut T`.
    Element {
        ty: Type,
        mutable: bool,
    },
    /// `Row<T>` or `RowMut<T>`.
    Row {
        ty: Type,
        mutable: bool,
    },
    /// `ViewRef<T, R>` or `ViewRef<Atomic<T>, R>`.
    Whole {
        ty: Type,
        atomic: bool,
        rank: Box<GenericArgument>,
    },
    Scratch(Type),
    Uniform(Type),
    Fold(Type),
    Result(Type),
}

impl Parameter {
    /// Also removes `#[fold]` and `#[result]`.
    pub(crate) fn take(parameter: &mut PatType) -> Result<Self> {
        let ty = bare(&parameter.ty);
        let refuse = |advice| Err(Error::new_spanned(ty, advice));
        if take_attribute(&mut parameter.attrs, "result") {
            return Ok(Self::Result(ty.clone()));
        }
        if take_attribute(&mut parameter.attrs, "fold") {
            return match ty {
                Type::Reference(to) if to.mutability.is_some() => {
                    Ok(Self::Fold((*to.elem).clone()))
                }
                _ => refuse("an accumulator is changed in place; write `&mut V`"),
            };
        }
        if let Some(attribute) = parameter
            .attrs
            .iter()
            .find(|attribute| attribute.path().is_ident("cfg"))
        {
            return Err(Error::new_spanned(
                attribute,
                "a kernel's parameter cannot have `cfg`; write two kernels",
            ));
        }
        let first = |names| named(ty, names).and_then(type_argument).cloned();
        if let Type::Reference(to) = ty {
            return match bare(&to.elem) {
                Type::Slice(_) => refuse(
                    "a kernel takes no slice; \
                     write `ViewRef<T, 1>` for all of it, or `&T` for one element",
                ),
                ty if named(
                    ty,
                    &[
                        "View", "Vec", "ViewRef", "ViewMut", "Row", "RowMut", "Scratch",
                    ],
                )
                .is_some() =>
                {
                    refuse(
                        "a reference is one element; write `ViewRef<T, R>`, `Row<T>`, \
                         `RowMut<T>` or `Scratch<T>`, with no `&`",
                    )
                }
                ty => Ok(Self::Element {
                    ty: ty.clone(),
                    mutable: to.mutability.is_some(),
                }),
            };
        }
        if named(ty, &["ViewMut", "View"]).is_some() {
            return refuse(
                "iterations that could all write a view would race; write `&mut T` or `RowMut<T>` \
                 for each one's own part, or `ViewRef<Atomic<T>, R>`",
            );
        }
        if let Some(view) = named(ty, &["ViewRef"]) {
            let (Some(element), Some(rank)) = (type_argument(view), arguments(view).nth(1)) else {
                return refuse("write `ViewRef<T, R>`, with the element's type and the rank");
            };
            let atomic = named(element, &["Atomic"]).and_then(type_argument);
            let ty = atomic.unwrap_or(element).clone();
            return Ok(Self::Whole {
                ty,
                atomic: atomic.is_some(),
                rank: Box::new(rank.clone()),
            });
        }
        let row = |name, mutable| first(name).map(|ty| Self::Row { ty, mutable });
        let lines = row(&["Row"], false).or_else(|| row(&["RowMut"], true));
        Ok(lines
            .or_else(|| first(&["Scratch"]).map(Self::Scratch))
            .unwrap_or_else(|| Self::Uniform(ty.clone())))
    }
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

fn take_attribute(attributes: &mut Vec<Attribute>, name: &str) -> bool {
    attributes
        .extract_if(.., |attribute| attribute.path().is_ident(name))
        .count()
        > 0
}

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
