//! The type of a [`Value`](crate::Value), and how a GPU lays it out.

/// A number, a flag or an enum's tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    Isize,
    U8,
    U16,
    U32,
    U64,
    Usize,
    /// The number of an enum's variant. It holds the name and the discriminant of each.
    Tag(&'static [(&'static str, i64)]),
    /// An integer of 128 bits, which a GPU stores but cannot compute with.
    HostOnly(&'static str),
}

impl Scalar {
    /// Its bytes in a view on a GPU.
    pub(crate) const fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::F64 | Self::I64 | Self::U64 => 8,
            Self::HostOnly(_) => 16,
            _ => 4,
        }
    }
}

/// The structure of a value.
///
/// An enum is a struct: its [tag](Self::tag), then a struct for each variant that has fields. Those
/// of the other variants than its own hold zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A number, a flag or a tag.
    Scalar(Scalar),
    /// An array: the type of its items, and their number.
    Array(&'static Type, usize),
    /// A struct, an enum or a tuple.
    Struct {
        /// Its name without a path, or [`Type::TUPLE`].
        name: &'static str,
        /// Each field's name or number, and its type.
        fields: &'static [(&'static str, Type)],
    },
}

/// How a GPU lays values out: as `repr(C)` would, with `bool` and `usize` as `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// In a view.
    Dense,
    /// Anywhere else. An integer of 8 or 16 bits takes a word.
    Words,
}

impl Type {
    /// What tuples are called.
    pub const TUPLE: &str = "tuple";

    /// The first field of an enum with these variants.
    pub const fn tag(variants: &'static [(&'static str, i64)]) -> (&'static str, Self) {
        ("enum", Self::Scalar(Scalar::Tag(variants)))
    }

    /// Bytes on a GPU, with padding. It is never zero.
    pub const fn size(self, packing: Packing) -> usize {
        let size = match self {
            Self::Scalar(scalar) => scalar.bytes(),
            Self::Array(item, len) => item.size(packing) * len,
            Self::Struct { fields, .. } => self.offset(fields.len(), packing),
        };
        let align = self.align(packing);
        if size == 0 {
            align
        } else {
            size.next_multiple_of(align)
        }
    }

    /// Alignment on a GPU, in bytes.
    pub const fn align(self, packing: Packing) -> usize {
        match self {
            Self::Scalar(scalar) => match (scalar.bytes(), packing) {
                (8, _) => 8,
                (bytes @ (1 | 2), Packing::Dense) => bytes,
                _ => 4,
            },
            Self::Array(item, _) => item.align(packing),
            Self::Struct { mut fields, .. } => {
                let mut align = if fields.is_empty() { 4 } else { 1 };
                while let [(_, field), rest @ ..] = fields {
                    let own = field.align(packing);
                    (align, fields) = (if own > align { own } else { align }, rest);
                }
                align
            }
        }
    }

    /// Where the item or the field at `position` starts, or past the last, where that ends.
    pub(crate) const fn offset(self, position: usize, packing: Packing) -> usize {
        let fields = match self {
            Self::Scalar(_) => return 0,
            Self::Array(item, _) => return position * item.size(packing),
            Self::Struct { fields, .. } => fields,
        };
        let (mut at, mut k) = (0_usize, 0);
        while k < fields.len() {
            at = at.next_multiple_of(fields[k].1.align(packing));
            if k == position {
                break;
            }
            (at, k) = (at + fields[k].1.size(packing), k + 1);
        }
        at
    }

    /// Where the fields of an enum's `variant` start, if it has any.
    pub(super) fn payload(self, variant: usize, packing: Packing) -> Option<usize> {
        let Self::Struct {
            fields: fields @ [(_, Self::Scalar(Scalar::Tag(variants))), ..],
            ..
        } = self
        else {
            return None;
        };
        let (name, _) = variants.get(variant)?;
        let position = fields.iter().position(|(field, _)| field == name)?;
        Some(self.offset(position, packing))
    }

    /// Whether it is, or has a part that is, of this `kind`.
    pub(crate) const fn has(self, kind: Unusual) -> bool {
        match (self, kind) {
            (Self::Scalar(scalar), Unusual::Small) => scalar.bytes() < 4,
            (Self::Scalar(scalar), Unusual::HostOnly) => matches!(scalar, Scalar::HostOnly(_)),
            (Self::Scalar(_), Unusual::Empty) => false,
            (Self::Array(_, 0), Unusual::Empty) => true,
            (Self::Array(item, _), _) => item.has(kind),
            (Self::Struct { mut fields, .. }, _) => {
                while let [(_, field), rest @ ..] = fields {
                    if field.has(kind) {
                        return true;
                    }
                    fields = rest;
                }
                false
            }
        }
    }
}

/// The parts of a type that WGSL has no type for.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Unusual {
    /// An integer of 8 or 16 bits.
    Small,
    HostOnly,
    /// An array with no items.
    Empty,
}
