//! Types as the printer handles them.

use std::rc::Rc;

use crate::compiler::Refusal;
use crate::data::{Scalar, Type, Value};

/// A [`Type`] that can be put together at run time, as that of a tuple in a body must be.
/// Structs with the same fields are the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Ty {
    Scalar(Scalar),
    Array(Rc<Ty>, usize),
    Struct(Rc<[(String, Ty)]>),
}

impl Ty {
    pub(super) const BOOL: Self = Self::Scalar(Scalar::Bool);
    pub(super) const USIZE: Self = Self::Scalar(Scalar::Usize);

    /// The types of its items or fields, each with the WGSL that selects it.
    pub(super) fn parts(&self) -> Vec<(String, Ty)> {
        match self {
            Self::Scalar(_) => Vec::new(),
            Self::Array(item, len) => (0..*len)
                .map(|k| (format!("[{k}]"), Ty::clone(item)))
                .collect(),
            Self::Struct(fields) => {
                let fields = fields.iter().enumerate();
                fields
                    .map(|(k, (_, ty))| (format!(".f{k}"), ty.clone()))
                    .collect()
            }
        }
    }

    /// The position of the part that Rust knows by this name or number.
    pub(super) fn position(&self, name: &str) -> Option<usize> {
        match self {
            Self::Struct(fields) if !name.starts_with('-') => {
                fields.iter().position(|(field, _)| field == name)
            }
            Self::Struct(fields) => position(name, fields.len()),
            Self::Array(_, len) => position(name, *len),
            Self::Scalar(_) => None,
        }
    }

    pub(super) fn part(&self, name: &str) -> Option<(String, Ty)> {
        self.parts().into_iter().nth(self.position(name)?)
    }

    /// The name and the discriminant of each variant, if it is an enum.
    pub(super) fn variants(&self) -> Option<&'static [(&'static str, i64)]> {
        match self {
            Self::Struct(fields)
                if let [(_, Self::Scalar(Scalar::Tag(variants))), ..] = **fields =>
            {
                Some(variants)
            }
            _ => None,
        }
    }

    /// The number of the variant called `name`, if it is an enum.
    pub(super) fn variant(&self, name: &str) -> Result<Option<usize>, Refusal> {
        let number = |variants: &[(&str, i64)]| {
            variants.iter().position(|&(variant, _)| variant == name).ok_or(Refusal::Construct(
                "a GPU knows a variant by its own name; do not rename it with `use`, and name a \
                 constant in capitals",
            ))
        };
        self.variants().map(number).transpose()
    }

    pub(super) fn option(value: Self) -> Self {
        let Self::Struct(fields) = <Option<()>>::TYPE.into() else {
            unreachable!("an enum is a struct")
        };
        let payload = Self::Struct([("0".to_owned(), value)].into());
        Self::Struct([fields[0].clone(), (fields[1].0.clone(), payload)].into())
    }

    pub(super) fn is_option(&self) -> bool {
        self.variants() == Self::option(Self::BOOL).variants()
    }

    /// An upper bound on its size in workgroup memory: each number counts as the widest one.
    pub(super) fn room(&self) -> usize {
        fn census(ty: &Ty) -> (usize, usize) {
            match ty {
                Ty::Scalar(scalar) => (1, 4 * scalar.words()),
                _ => {
                    let parts = ty.parts().into_iter().map(|(_, part)| census(&part));
                    parts
                        .reduce(|a, b| (a.0 + b.0, a.1.max(b.1)))
                        .unwrap_or((1, 4))
                }
            }
        }
        let (numbers, widest) = census(self);
        numbers * widest
    }
}

/// The position among `len` items that a number names. A negative one counts from the end.
pub(super) fn position(number: &str, len: usize) -> Option<usize> {
    match number.parse().ok()? {
        from_end @ ..0 => len.checked_add_signed(from_end),
        position => Some(position as usize).filter(|&position| position < len),
    }
}

impl From<Type> for Ty {
    fn from(ty: Type) -> Self {
        match ty {
            Type::Scalar(scalar) => Self::Scalar(scalar),
            Type::Array(item, len) => Self::Array(Rc::new((*item).into()), len),
            Type::Struct { fields, .. } => Self::Struct(
                fields
                    .iter()
                    .map(|&(name, ty)| (name.to_owned(), ty.into()))
                    .collect(),
            ),
        }
    }
}

impl Scalar {
    /// The WGSL type that holds it.
    pub(super) fn wgsl(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::I8 | Self::I16 | Self::I32 | Self::Isize => "i32",
            Self::I64 => "i64",
            Self::Bool | Self::U8 | Self::U16 | Self::U32 | Self::Usize | Self::Tag(_) => "u32",
            Self::U64 => "u64",
            Self::HostOnly(name) => name,
        }
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Whether it is a signed integer.
    pub(super) fn is_signed(self) -> bool {
        matches!(
            self,
            Self::I8 | Self::I16 | Self::I32 | Self::I64 | Self::Isize
        )
    }

    /// Whether it is narrower on a GPU than on the host.
    pub(super) fn is_index(self) -> bool {
        matches!(self, Self::Usize | Self::Isize)
    }

    pub(super) fn bits(self) -> usize {
        8 * self.bytes()
    }

    /// The words that it takes outside a view.
    pub(super) fn words(self) -> usize {
        self.bytes().div_ceil(4)
    }

    /// An integer of this type with the low bits of `code`. One of 8 or 16 bits is held in a word,
    /// extended by its sign.
    pub(super) fn wrapped(self, code: String) -> String {
        match self.bits() {
            bits @ ..32 => format!("extractBits({code}, 0u, {bits}u)"),
            _ => code,
        }
    }

    /// The unsigned integer of the same width.
    pub(super) fn unsigned(self) -> Self {
        match self.bits() {
            _ if self.is_index() => Self::Usize,
            8 => Self::U8,
            16 => Self::U16,
            64 => Self::U64,
            _ => Self::U32,
        }
    }

    /// A WGSL expression for the number with these bits.
    pub(super) fn literal(self, bits: u64) -> String {
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        match self.wgsl() {
            "u32" => format!("{bits}u"),
            "u64" => format!("{bits}lu"),
            "i32" => {
                let unused = 32 - self.bits();
                format!("i32({})", (bits as i32) << unused >> unused)
            }
            "i64" if bits as i64 != i64::MIN => format!("i64({})", bits as i64),
            "f32" if single.is_normal() || bits == 0 => format!("{single:e}f"),
            "f64" if double.is_normal() || bits == 0 => format!("{double:e}lf"),
            name => format!("bitcast<{name}>({})", self.unsigned().literal(bits)),
        }
    }
}

/// A 64-bit integer as a `vec2<u32>`, the low word first. WGSL has no bitcast for this.
pub(super) fn halves(integer: &str) -> String {
    format!("vec2(u32({integer}), u32({integer} >> 32u))")
}

/// The inverse of [`halves`].
pub(super) fn joined(halves: &str, integer: Scalar) -> String {
    format!(
        "{}((u64({halves}.y) << 32u) | u64({halves}.x))",
        integer.wgsl()
    )
}
