//! What an expression stands for while a body is printed.
//!
//! WGSL has no views, references or ranges, so these exist only here: the printer carries them
//! through the body and prints the arithmetic that they come to.

use std::rc::Rc;

use super::effects::Source;
use super::ty::Ty;
use crate::compiler::{PhaseReducer, Refusal};
use crate::data::Scalar;

const NOT_A_NUMBER: Refusal = Refusal::Construct(
    "operators, casts and methods work only on numbers; write a `#[kernel(helper)]` function",
);

#[derive(Clone, Debug)]
pub(super) enum Item {
    Data(Data),
    /// A `usize` that may not fit in a word, as a pair of them. See [`indices`](super::indices).
    Wide(String),
    /// A variable or an element that has not been read yet.
    Place(Place),
    Reference(Box<Item>),
    Tuple(Vec<Item>),
    View(View),
    /// A 1-D view, the length of the pieces into which it is cut, and their number.
    Chunks(View, String, String),
    /// The first row of a 2-D view, and the axis that leads to the others.
    Rows(View, Axis),
    Range(Range),
    Steps(Steps),
    Team,
    Phase(Range),
    Reducer(PhaseReducer),
    /// The value of `return`, `break` and `continue`.
    Never,
}

impl Item {
    pub(super) const UNIT: Self = Self::Tuple(Vec::new());

    pub(super) fn data(code: impl Into<String>, ty: Ty) -> Self {
        Self::Data(Data {
            code: code.into(),
            ty,
        })
    }

    pub(super) fn borrowed(self) -> Self {
        Self::Reference(Box::new(self))
    }

    /// Follows references, as a method call or a field access does.
    pub(super) fn referent(self) -> Self {
        match self {
            Self::Reference(item) => item.referent(),
            item => item,
        }
    }

    /// Its type, if it is a number that has been read.
    pub(super) fn scalar(&self) -> Result<Scalar, Refusal> {
        match self {
            Self::Wide(_) => Ok(Scalar::Usize),
            Self::Data(data) => data.scalar(),
            _ => Err(NOT_A_NUMBER),
        }
    }

    pub(super) fn is_nothing(&self) -> bool {
        matches!(self, Self::Never) || matches!(self, Self::Tuple(items) if items.is_empty())
    }
}

/// A value: WGSL that has no effect and means the same wherever it is in scope.
#[derive(Clone, Debug)]
pub(super) struct Data {
    pub(super) code: String,
    pub(super) ty: Ty,
}

impl Data {
    pub(super) fn scalar(&self) -> Result<Scalar, Refusal> {
        match self.ty {
            Ty::Scalar(scalar) => Ok(scalar),
            _ => Err(NOT_A_NUMBER),
        }
    }

    pub(super) fn coordinates(&self) -> Vec<String> {
        match self.ty {
            Ty::Scalar(_) => vec![self.code.clone()],
            _ => self.parts().into_iter().map(|part| part.code).collect(),
        }
    }

    pub(super) fn parts(&self) -> Vec<Data> {
        let parts = self.ty.parts().into_iter();
        parts
            .map(|(select, ty)| Data {
                code: format!("{}{select}", self.code),
                ty,
            })
            .collect()
    }
}

/// A variable or an element, or a part of one.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub(super) code: String,
    pub(super) ty: Ty,
    /// `None` for a variable, of which each invocation has its own.
    pub(super) memory: Option<Rc<Memory>>,
    pub(super) source: Source,
    /// For a variable, `Module::names` when it was made, which tells if it is older than a phase.
    pub(super) born: usize,
    /// Conditions under which its indices are out of range, so that it must not be written.
    pub(super) outside: Vec<String>,
}

impl Place {
    pub(super) fn private(code: String, ty: Ty) -> Self {
        Self {
            code,
            ty,
            memory: None,
            source: Source::default(),
            born: 0,
            outside: Vec::new(),
        }
    }
}

/// A WGSL array that holds the elements of views.
#[derive(Debug)]
pub(super) struct Memory {
    pub(super) name: String,
    pub(super) written: bool,
    /// If its elements are declared atomic, the WGSL type inside the `atomic`.
    pub(super) cell: Option<&'static str>,
}

/// Strides wrap, so a negative one works as `u32`.
#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub(super) extent: String,
    pub(super) stride: String,
    /// The variable that keeps its greatest index, if its extent is the same for a whole dispatch
    /// and is not zero.
    pub(super) greatest: Option<String>,
}

impl Axis {
    pub(super) fn new(extent: String, stride: String) -> Self {
        Self {
            extent,
            stride,
            greatest: None,
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct View {
    pub(super) memory: Rc<Memory>,
    pub(super) source: Source,
    pub(super) element: Ty,
    pub(super) offset: String,
    pub(super) axes: Vec<Axis>,
}

#[derive(Clone, Debug)]
pub(super) struct Range {
    pub(super) start: Data,
    pub(super) end: Data,
    pub(super) inclusive: bool,
}

/// A range that may be reversed or strided. It holds its last index, as one past that may overflow.
#[derive(Clone, Debug)]
pub(super) struct Steps {
    pub(super) scalar: Scalar,
    pub(super) any: String,
    pub(super) first: String,
    pub(super) last: String,
    pub(super) step: String,
    pub(super) descending: bool,
}
