//! The type of a [`Value`](crate::Value), and how a GPU lays it out.

/// A number or a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Scalar {
    Bool,
    F32,
    F64,
    I32,
    I64,
    Isize,
    U32,
    U64,
    Usize,
    /// A type that a GPU stores but cannot compute with: its name, and its size there.
    HostOnly(&'static str, usize),
}

/// The structure of a value.
///
/// On a GPU it is laid out as `repr(C)` would, with `bool` and `usize` as `u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A number or a flag.
    Scalar(Scalar),
    /// An array: the type of its items, and their number.
    Array(&'static Type, usize),
    /// A struct or a tuple.
    Struct {
        /// Its name without a path, or [`Type::TUPLE`].
        name: &'static str,
        /// Each field's name or number, and its type.
        fields: &'static [(&'static str, Type)],
    },
}

impl Type {
    /// What tuples are called.
    pub const TUPLE: &str = "tuple";

    /// Bytes on a GPU, with padding: a multiple of four, and never zero.
    pub const fn size(self) -> usize {
        let size = match self {
            Self::Scalar(Scalar::F64 | Scalar::I64 | Scalar::U64) => 8,
            Self::Scalar(Scalar::HostOnly(_, size)) => size,
            Self::Scalar(_) => 4,
            Self::Array(item, len) => item.size() * len,
            Self::Struct { mut fields, .. } => {
                let mut end = 0_usize;
                while let [(_, field), rest @ ..] = fields {
                    end = end.next_multiple_of(field.align()) + field.size();
                    fields = rest;
                }
                end.next_multiple_of(self.align())
            }
        };
        if size == 0 { self.align() } else { size }
    }

    /// Alignment on a GPU, in bytes: four or eight.
    pub const fn align(self) -> usize {
        match self {
            Self::Scalar(Scalar::F64 | Scalar::I64 | Scalar::U64) => 8,
            Self::Scalar(_) => 4,
            Self::Array(item, _) => item.align(),
            Self::Struct { mut fields, .. } => {
                while let [(_, field), rest @ ..] = fields {
                    if field.align() == 8 {
                        return 8;
                    }
                    fields = rest;
                }
                4
            }
        }
    }
}
