//! What an expression stands for during a walk.

use std::fmt;
use std::rc::Rc;

use super::affine::{Affine, Integer};
use super::walker::Walker;
use super::{Lost, Result};
use crate::compiler::{Expr, Fact, Pattern};
use crate::data::{Packing, Scalar, Type};

/// The longest array whose items are followed one by one.
pub(super) const LONGEST_ARRAY: usize = 64;

/// The name of an enum's tag among its fields.
pub(super) const TAG: &str = Type::tag(&[]).0;

#[derive(Clone, Debug)]
pub(super) enum Item {
    Integer(Integer),
    Flag(Option<bool>),
    /// A float that is the same in every iteration is computed once, and so is not counted.
    Float {
        is_double: bool,
        varies: bool,
    },
    /// An enum's variants with their discriminants, and the number of its own.
    Tag(&'static [(&'static str, i64)], Integer),
    /// An array and its length, or a tuple. One item stands for all those of a long array.
    List(Rc<[Item]>, usize),
    /// A struct, or an enum as [`Type`] lays it out.
    Fields(Rc<[(&'static str, Item)]>),
    Reference(Rc<Item>),
    Place(Place),
    View(View),
    /// The start and the end.
    Range([Option<Integer>; 2]),
    Sequence(Sequence),
    Closure(Rc<Closure>),
    /// A team, with its rank in the league.
    Team(Rc<Item>),
    /// The start and the length of each axis.
    Phase(Rc<[[Integer; 2]]>),
    /// A view that is zipped in boxes with these sides.
    Tiles(View, Rc<[Integer]>),
    /// A view that is zipped in lines along this axis.
    Rows(View, usize),
}

/// Something that can be assigned to.
#[derive(Clone, Debug)]
pub(super) enum Place {
    /// A variable's slot, and the way to a part of it.
    Variable(usize, Vec<Step>),
    /// An element of a view, or a part of that with this type.
    Element { of: View, part: Option<Type> },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    Field(&'static str),
    /// `None` for a position that is not known.
    Position(Option<usize>),
}

/// All or part of an argument's view, of scratch or of private values.
#[derive(Clone, Debug)]
pub(super) struct View {
    /// The position of the argument, if the memory is one's.
    pub(super) argument: Option<usize>,
    pub(super) element: Rc<Element>,
    /// Where it starts, along each axis of the argument.
    pub(super) start: Vec<Integer>,
    /// For each of its own axes: the argument's axis, and the extent.
    pub(super) axes: Vec<(usize, Integer)>,
}

#[derive(Debug)]
pub(super) enum Element {
    Of(Type),
    Like(Item),
}

/// An iterator: its length, and its item at each position.
#[derive(Clone)]
pub(super) struct Sequence {
    pub(super) len: Integer,
    pub(super) item: Rc<ItemAt>,
}

type ItemAt = dyn Fn(&mut Walker, Integer) -> Result<Item>;

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Sequence({:?})", self.len)
    }
}

/// A closure or a function, with what its body refers to.
#[derive(Debug)]
pub(super) struct Closure {
    pub(super) parameters: &'static [Pattern],
    pub(super) body: &'static Expr,
    pub(super) locals: Vec<(&'static str, Item)>,
    pub(super) facts: Rc<[Fact]>,
}

impl From<Affine> for Item {
    fn from(form: Affine) -> Self {
        Self::Integer(Some(form))
    }
}

impl Item {
    pub(super) fn unit() -> Self {
        Self::list([])
    }

    pub(super) fn list(items: impl IntoIterator<Item = Self>) -> Self {
        let items: Rc<[Self]> = items.into_iter().collect();
        let len = items.len();
        Self::List(items, len)
    }

    /// An `Option` that holds `self` if `is_some`.
    pub(super) fn optional(self, is_some: Option<bool>) -> Self {
        let number = is_some.map(|is_some| i128::from(is_some).into());
        let tag = Self::Tag(&[("None", 0), ("Some", 0)], number);
        Self::Fields(Rc::new([(TAG, tag), ("Some", Self::list([self]))]))
    }

    /// A value of type `ty` that depends on data.
    pub(super) fn unknown(ty: Type) -> Self {
        Self::build(ty, 0, &|_| None, 0)
    }

    /// The value that was packed into `words`, which came from the arguments that it `uses`.
    pub(super) fn unpack(ty: Type, words: &[u32], uses: u64) -> Self {
        Self::build(ty, 0, &|at| words.get(at / 4).copied(), uses)
    }

    fn build(ty: Type, at: usize, word: &dyn Fn(usize) -> Option<u32>, uses: u64) -> Self {
        let part = |k, part| Self::build(part, at + ty.offset(k, Packing::Words), word, uses);
        let scalar = match ty {
            Type::Scalar(scalar) => scalar,
            Type::Array(&item, len @ ..=LONGEST_ARRAY) => {
                return Self::list((0..len).map(|k| part(k, item)));
            }
            Type::Array(&item, len) => return Self::List(Rc::new([Self::unknown(item)]), len),
            Type::Struct { fields, .. } => {
                let fields = fields.iter().enumerate();
                return Self::Fields(fields.map(|(k, it)| (it.0, part(k, it.1))).collect());
            }
        };
        let long = || Some(u64::from(word(at)?) | u64::from(word(at + 4)?) << 32);
        let number = match scalar {
            Scalar::U64 => long().map(i128::from),
            Scalar::I64 => long().map(|bits| (bits as i64).into()),
            Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::Isize => {
                word(at).map(|bits| (bits as i32).into())
            }
            _ => word(at).map(i128::from),
        };
        let integer = number.map(|constant| Affine {
            uses,
            ..constant.into()
        });
        match scalar {
            Scalar::F32 | Scalar::F64 => Self::Float {
                is_double: scalar == Scalar::F64,
                varies: number.is_none(),
            },
            // A flag has no room for its arguments, so it stays a number until it is tested.
            Scalar::Bool if uses == 0 => Self::Flag(number.map(|number| number != 0)),
            Scalar::Bool => Self::Tag(FLAG, integer),
            Scalar::Tag(variants) => Self::Tag(variants, integer),
            _ => Self::Integer(integer.and_then(Affine::if_small)),
        }
    }

    pub(super) fn borrowed(self) -> Self {
        Self::Reference(Rc::new(self))
    }

    /// What is behind all its references.
    pub(super) fn referent(self) -> Self {
        match self {
            Self::Reference(to) => Rc::unwrap_or_clone(to).referent(),
            item => item,
        }
    }

    /// What is behind one reference.
    pub(super) fn dereferenced(self) -> Self {
        match self {
            Self::Reference(to) => Rc::unwrap_or_clone(to),
            item => item,
        }
    }

    /// The part of a value that `step` leads to.
    pub(super) fn get(&self, step: Step) -> Result<Self> {
        match (self, self.position(step)) {
            (Self::List(items, _), Some(at)) if at < items.len() => Ok(items[at].clone()),
            (Self::List(items, _), _) => items.iter().cloned().reduce(Self::join).ok_or(Lost),
            (Self::Fields(fields), Some(at)) => Ok(fields.get(at).ok_or(Lost)?.1.clone()),
            (Self::Range(ends), Some(at)) => ends[at].clone().map(Self::Integer).ok_or(Lost),
            _ => Err(Lost),
        }
    }

    /// The value with `new` at the end of `steps`.
    pub(super) fn with(&self, steps: &[Step], new: Self) -> Result<Self> {
        let Some((&step, rest)) = steps.split_first() else {
            return Ok(new);
        };
        let mut changed = self.clone();
        match (&mut changed, self.position(step)) {
            (Self::List(items, len), Some(at)) if items.len() == *len && at < *len => {
                Rc::make_mut(items)[at] = items[at].with(rest, new)?;
            }
            (Self::List(items, _), _) => {
                for item in Rc::make_mut(items) {
                    *item = item.with(rest, new.clone())?.join(item.clone());
                }
            }
            (Self::Fields(fields), Some(at)) if at < fields.len() => {
                Rc::make_mut(fields)[at].1 = fields[at].1.with(rest, new)?;
            }
            _ => return Err(Lost),
        }
        Ok(changed)
    }

    fn position(&self, step: Step) -> Option<usize> {
        let name = match step {
            Step::Position(at) => return at,
            Step::Field(name) => name,
        };
        let len = match self {
            Self::Range(_) => return Some((name == "end").into()),
            Self::Fields(fields) if !name.starts_with('-') => {
                return fields.iter().position(|field| field.0 == name);
            }
            Self::Fields(fields) => fields.len(),
            Self::List(_, len) => *len,
            _ => return None,
        };
        let at: isize = name.parse().ok()?;
        (if at < 0 { len } else { 0 }).checked_add_signed(at)
    }

    /// Its numbers, if it is an integer or a list of them.
    pub(super) fn coordinates(&self) -> Result<Vec<Integer>> {
        match self {
            Self::Integer(number) => Ok(vec![number.clone()]),
            Self::List(items, _) => {
                Ok(Result::<Vec<_>>::from_iter(items.iter().map(Self::coordinates))?.concat())
            }
            _ => Err(Lost),
        }
    }

    /// The precision of each float in it: true for `f64`.
    pub(super) fn floats(&self) -> Vec<bool> {
        match self {
            Self::Float { is_double, .. } => vec![*is_double],
            Self::List(items, _) => items.iter().flat_map(Self::floats).collect(),
            Self::Fields(fields) => fields.iter().flat_map(|field| field.1.floats()).collect(),
            _ => Vec::new(),
        }
    }

    /// What is known of a value that may be either of two. Views and closures cannot be chosen at
    /// run time, so they are the same on both sides.
    pub(super) fn join(self, other: Self) -> Self {
        let same = |a: Integer, b: Integer| {
            let (a, b) = (a?, b?);
            let uses = a.uses | b.uses;
            (a.constant == b.constant && a.terms == b.terms).then_some(Affine { uses, ..a })
        };
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(same(a, b)),
            (Self::Tag(variants, a), Self::Tag(_, b)) => Self::Tag(variants, same(a, b)),
            (Self::Flag(a), Self::Flag(b)) => Self::Flag(a.filter(|_| a == b)),
            (Self::Flag(_), _) | (_, Self::Flag(_)) => Self::Flag(None),
            (Self::Float { is_double, varies }, Self::Float { varies: other, .. }) => Self::Float {
                is_double,
                varies: varies || other,
            },
            (Self::List(a, len), Self::List(b, _)) if !Rc::ptr_eq(&a, &b) => {
                let pairs = a.iter().cloned().zip(b.iter().cloned());
                Self::List(pairs.map(|(a, b)| a.join(b)).collect(), len)
            }
            (Self::Fields(a), Self::Fields(b)) if !Rc::ptr_eq(&a, &b) => {
                let pairs = a.iter().cloned().zip(b.iter().cloned());
                Self::Fields(pairs.map(|((name, a), (_, b))| (name, a.join(b))).collect())
            }
            // A tuple is a list if the body built it, and has fields if it came from a type.
            (Self::List(items, _), Self::Fields(fields))
            | (Self::Fields(fields), Self::List(items, _)) => {
                let pairs = items.iter().cloned().zip(fields.iter().cloned());
                Self::list(pairs.map(|(a, (_, b))| a.join(b)))
            }
            (Self::Range([a, b]), Self::Range([c, d])) => {
                Self::Range([(a, c), (b, d)].map(|(x, y)| Some(same(x?, y?))))
            }
            (item, _) => item,
        }
    }

    /// The same, with floats that differ between iterations, as after a branch on data.
    pub(super) fn varied(self) -> Self {
        self.with_leaves(&|leaf| match leaf {
            Self::Float { is_double, .. } => Self::Float {
                is_double,
                varies: true,
            },
            other => other,
        })
    }

    /// A value of the same type that depends on data.
    pub(super) fn unknown_like(self) -> Self {
        self.with_leaves(&|leaf| match leaf {
            Self::Integer(_) => Self::Integer(None),
            Self::Flag(_) => Self::Flag(None),
            Self::Tag(variants, _) => Self::Tag(variants, None),
            other => other.varied(),
        })
    }

    fn with_leaves(self, change: &dyn Fn(Self) -> Self) -> Self {
        let part = |item: &Self| item.clone().with_leaves(change);
        match self {
            Self::List(items, len) => Self::List(items.iter().map(part).collect(), len),
            Self::Fields(all) => Self::Fields(all.iter().map(|it| (it.0, part(&it.1))).collect()),
            leaf => change(leaf),
        }
    }

    /// How many of its numbers are known. A join can only lower this.
    pub(super) fn knowledge(&self) -> usize {
        match self {
            Self::Integer(number) | Self::Tag(_, number) => number.iter().count(),
            Self::Flag(flag) => flag.iter().count(),
            Self::Float { varies, .. } => (!varies).into(),
            Self::List(items, _) => items.iter().map(Self::knowledge).sum(),
            Self::Fields(fields) => fields.iter().map(|field| field.1.knowledge()).sum(),
            _ => 0,
        }
    }
}

/// The variants under which a `bool` argument is kept as a tag.
pub(super) const FLAG: &[(&str, i64)] = &[("false", 0), ("true", 1)];

impl View {
    /// The part that starts `offset` along its `axis`, and has `extent` there.
    pub(super) fn slice(mut self, axis: usize, offset: Integer, extent: Integer) -> Result<Self> {
        let (source, own) = self.axes.get_mut(axis).ok_or(Lost)?;
        *own = extent;
        let start = &mut self.start[*source];
        *start = start.take().zip(offset).map(|(start, by)| start + by);
        Ok(self)
    }

    /// The part at `index` along every axis but the `kept` one.
    pub(super) fn at(mut self, index: &[Integer], kept: Option<usize>) -> Result<Self> {
        let fixed = (0..self.axes.len()).filter(|&axis| Some(axis) != kept);
        for (axis, position) in fixed.zip(index) {
            self = self.slice(axis, position.clone(), None)?;
        }
        self.axes = Vec::from_iter(kept.and_then(|axis| self.axes.get(axis).cloned()));
        Ok(self)
    }

    /// The box with these `sides` at `index`.
    pub(super) fn tile(self, sides: &[Integer], index: &[Integer]) -> Result<Self> {
        let mut axes = sides.iter().zip(index).enumerate();
        axes.try_fold(self, |view, (axis, (side, position))| {
            let offset = position.clone().zip(side.clone());
            view.slice(axis, offset.and_then(|(a, b)| a.times(b)), side.clone())
        })
    }

    pub(super) fn element(self, index: &[Integer]) -> Result<Item> {
        let of = self.at(index, None)?;
        Ok(Item::Place(Place::Element { of, part: None }))
    }
}
