//! What an expression stands for while a body is printed.
//!
//! WGSL has no views, references or ranges, so these exist only here: the printer carries them
//! through the body and prints the arithmetic that they come to. A shared reference that must be
//! stored becomes a copy of what it refers to, so a value can stand wherever a reference can.

use std::rc::Rc;

use super::effects::Source;
use super::group::Level;
use super::packed::Packed;
use super::streams::Stream;
use super::ty::{Ty, position};
use crate::compiler::{Expr, Fact, Pattern, PhaseReducer, Refusal};
use crate::data::{Scalar, Type};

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
    /// A struct of views.
    Fields(Vec<(&'static str, Item)>),
    Closure(Rc<Closure>),
    View(View),
    /// A view, and the sides of the tiles into which it is cut.
    Tiles(View, Vec<String>),
    /// A 1-D view, the length of the pieces into which it is cut, and their number.
    Chunks(View, String, String),
    /// The first row of a view, and the axes that lead to the others.
    Rows(View, Vec<Axis>),
    Range(Range),
    Steps(Steps),
    Stream(Rc<Stream>),
    /// A team, and its position in its league.
    Team(Vec<String>),
    /// The range along each axis.
    Phase(Vec<Range>),
    Private(Private),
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

    /// Follows one reference, as `*` does.
    pub(super) fn dereferenced(self) -> Self {
        match self {
            Self::Reference(item) => *item,
            copy => copy,
        }
    }

    /// A field, or an item by number. That of a reference is a reference, as in a pattern.
    pub(super) fn part(self, name: &str) -> Result<Self, Refusal> {
        let part = match self {
            Self::Reference(referent) => Some(referent.part(name)?.borrowed()),
            Self::Tuple(mut items) => position(name, items.len()).map(|k| items.swap_remove(k)),
            Self::Fields(fields) => fields
                .into_iter()
                .find_map(|(field, item)| (field == name).then_some(item)),
            Self::Data(data) => data
                .ty
                .part(name)
                .map(|(select, ty)| Self::data(data.code + &select, ty)),
            Self::Place(place) => place.part(name).map(Self::Place),
            Self::Range(range) => Some(Self::Data(if name == "start" {
                range.start
            } else {
                range.end
            })),
            _ => None,
        };
        part.ok_or(Refusal::Construct(
            "`Deref` and patterns on slices do not run on a GPU; name the field or the item in full",
        ))
    }

    pub(super) fn into_place(self) -> Result<Place, Refusal> {
        match self {
            Self::Place(place) => Ok(place),
            _ => Err(Refusal::Construct(
                "on a GPU, a view or a reference cannot be assigned to, or chosen at run time and \
                 then written; bind a new one with `let`, or choose an index",
            )),
        }
    }

    /// Its type, if it is a value or a place.
    pub(super) fn ty(&self) -> Option<&Ty> {
        match self {
            Self::Data(Data { ty, .. }) | Self::Place(Place { ty, .. }) => Some(ty),
            _ => None,
        }
    }

    /// Whether it is a number, or a tuple of them that has not been stored, and so is no struct.
    pub(super) fn is_numbers(&self) -> bool {
        match self {
            Self::Reference(item) => item.is_numbers(),
            Self::Tuple(items) => items.iter().all(Self::is_numbers),
            item => matches!(item, Self::Wide(_)) || matches!(item.ty(), Some(Ty::Scalar(_))),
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

    /// Whether it has been read, and holds no reference.
    pub(super) fn is_value(&self) -> bool {
        match self {
            Self::Tuple(items) => items.iter().all(Self::is_value),
            item => matches!(item, Self::Data(_) | Self::Wide(_)),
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

    /// Every number in it.
    pub(super) fn numbers(&self) -> Vec<Data> {
        match self.ty {
            Ty::Scalar(_) => vec![self.clone()],
            _ => self.parts().iter().flat_map(Self::numbers).collect(),
        }
    }

    pub(super) fn coordinates(&self) -> Vec<String> {
        self.numbers()
            .into_iter()
            .map(|number| number.code)
            .collect()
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
    /// WGSL for it, or if it is `packed`, for the number of its first byte.
    pub(super) code: String,
    pub(super) packed: Option<Packed>,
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
            packed: None,
            memory: None,
            source: Source::default(),
            born: 0,
            outside: Vec::new(),
        }
    }

    fn part(&self, name: &str) -> Option<Self> {
        let (position, (select, ty)) = (self.ty.position(name)?, self.ty.part(name)?);
        let packed = self.packed.map(|packed| packed.part(position));
        Some(Self {
            code: match packed {
                Some((_, offset)) => format!("{} + {offset}u", self.code),
                None => format!("{}{select}", self.code),
            },
            packed: packed.map(|(part, _)| part),
            source: self.source.part(&select),
            ty,
            ..self.clone()
        })
    }

    /// The item of an array at `index`, which has this [`meaning`](super::effects::Effects::meaning).
    pub(super) fn item(&self, index: &str, meaning: &str) -> Self {
        let Ty::Array(item, _) = &self.ty else {
            unreachable!("only arrays have items")
        };
        let packed = self.packed.map(|array| match index.parse() {
            Ok(position) => array.part(position).0,
            Err(_) => array.anywhere_in_array(array.part(0).0.ty),
        });
        Self {
            code: match packed {
                Some(item) => format!("{} + {index} * {}u", self.code, item.size()),
                None => format!("{}[{index}]", self.code),
            },
            packed,
            source: self.source.part(&format!("[{meaning}]")),
            ty: Ty::clone(item),
            ..self.clone()
        }
    }
}

/// A WGSL array that holds the elements of views.
#[derive(Debug)]
pub(super) struct Memory {
    pub(super) name: String,
    pub(super) written: bool,
    /// Its length, if it is scratch and not a buffer.
    pub(super) scratch_len: Option<usize>,
    /// The type of its elements, if it holds them as [words](super::packed).
    pub(super) packed: Option<Type>,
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
    /// Whether an index into it may be out of range.
    pub(super) is_checked: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Range {
    pub(super) start: Data,
    pub(super) end: Data,
    pub(super) inclusive: bool,
    /// Whether its start and its end were written.
    pub(super) written: [bool; 2],
}

impl Range {
    /// A start that is left out is zero, and an end is as far as a loop can count.
    pub(super) fn between(start: Option<Data>, end: Option<Data>, inclusive: bool) -> Self {
        let written = [start.is_some(), end.is_some()];
        let known = start
            .as_ref()
            .or(end.as_ref())
            .and_then(|end| end.scalar().ok());
        let scalar = known.unwrap_or(Scalar::Usize);
        let greatest = (u64::MAX >> (64 - scalar.bits()) >> u8::from(scalar.is_signed()))
            - u64::from(scalar.is_index());
        let number = |bits| Data {
            code: scalar.literal(bits),
            ty: Ty::Scalar(scalar),
        };
        Self {
            start: start.unwrap_or_else(|| number(0)),
            end: end.unwrap_or_else(|| number(greatest)),
            inclusive,
            written,
        }
    }
}

/// A closure, or a function that is being inlined.
#[derive(Debug)]
pub(super) struct Closure {
    pub(super) parameters: &'static [Pattern],
    pub(super) body: &'static Expr,
    /// The names in scope where it was written.
    pub(super) locals: Vec<(&'static str, Item)>,
    pub(super) facts: Rc<[Fact]>,
    pub(super) fast_math: bool,
}

/// A value for each index within some extents, spread over the invocations at one level.
#[derive(Clone, Debug)]
pub(super) struct Private {
    /// An array of this invocation's.
    pub(super) slots: Place,
    pub(super) extents: Vec<u32>,
    pub(super) level: Level,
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
