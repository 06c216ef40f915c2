//! The declarations of one WGSL module, and what they ask of the device.

use super::bounds::Tracked;
use super::ty::Ty;
use super::{Target, Wgsl};
use crate::compiler::Refusal;
use crate::data::{Packing, Scalar, Type};

#[derive(Debug, Default)]
pub(super) struct Module {
    pub(super) target: Target,
    pub(super) output: Wgsl,
    /// The memories that see atomic operations, and whether one needs a float's bits.
    pub(super) atomics: Vec<(String, bool)>,
    pub(super) tracked: Vec<Tracked>,
    declared: Vec<String>,
    /// The arrays and structs that have been given names.
    types: Vec<Ty>,
    /// How many names have been made.
    pub(super) names: usize,
}

impl Module {
    pub(super) fn new(target: Target, atomics: Vec<(String, bool)>) -> Self {
        Self {
            target,
            atomics,
            ..Self::default()
        }
    }

    pub(super) fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    pub(super) fn declare(&mut self, item: impl AsRef<str>) {
        self.output.items += item.as_ref();
        self.output.items.push('\n');
    }

    /// Records `name`, and returns whether it is new and so has yet to be declared.
    pub(super) fn is_new(&mut self, name: &str) -> bool {
        let new = !self.declared.iter().any(|declared| declared == name);
        if new {
            self.declared.push(name.to_owned());
        }
        new
    }

    /// Declares an array in workgroup memory.
    pub(super) fn workgroup(&mut self, name: &str, element: &str, bytes: usize, len: usize) {
        let len = len.max(1);
        self.declare(format!("var<workgroup> {name}: array<{element}, {len}>;"));
        let bytes = bytes.saturating_mul(len).min(u32::MAX as usize / 2);
        self.output.workgroup_bytes += bytes.next_multiple_of(16);
    }

    /// The WGSL name of a number's type, if the device has it.
    pub(super) fn scalar(&mut self, scalar: Scalar) -> Result<&'static str, Refusal> {
        match scalar {
            Scalar::F64 if self.target.f64 => self.output.enables = "enable wgpu_f64;\n".to_owned(),
            Scalar::I64 | Scalar::U64 if self.target.i64 => {}
            Scalar::F64 | Scalar::I64 | Scalar::U64 | Scalar::HostOnly(..) => {
                return Err(Refusal::Type(scalar.wgsl()));
            }
            _ => {}
        }
        Ok(scalar.wgsl())
    }

    /// The WGSL name of a type, if the device has all of its parts. Arrays get names too, since to
    /// naga a pointer to an array differs from a pointer to an alias of it.
    pub(super) fn name(&mut self, ty: &Ty) -> Result<String, Refusal> {
        if let Some(known) = self.types.iter().position(|known| known == ty) {
            return Ok(format!("k_Type{known}"));
        }
        let (keyword, definition) = match ty {
            Ty::Scalar(scalar) => return self.scalar(*scalar).map(str::to_owned),
            Ty::Array(_, 0) => {
                return Err(Refusal::Construct(
                    "a GPU has no empty arrays; give the array an item",
                ));
            }
            Ty::Array(item, len) => ("alias", format!("= array<{}, {len}>;", self.name(item)?)),
            Ty::Struct(fields) if fields.is_empty() => ("struct", "{ padding: u32 }".to_owned()),
            Ty::Struct(fields) => {
                let mut members = String::new();
                for (k, (_, field)) in fields.iter().enumerate() {
                    members += &format!("f{k}: {}, ", self.name(field)?);
                }
                ("struct", format!("{{ {members}}}"))
            }
        };
        let name = format!("k_Type{}", self.types.len());
        self.types.push(ty.clone());
        self.declare(format!("{keyword} {name} {definition}"));
        Ok(name)
    }

    pub(super) fn construct(
        &mut self,
        ty: &Ty,
        parts: impl IntoIterator<Item = String>,
    ) -> Result<String, Refusal> {
        Ok(format!(
            "{}({})",
            self.name(ty)?,
            Vec::from_iter(parts).join(", ")
        ))
    }

    /// The value that a `Packer` put at or after word `at`, which moves past it. `number` gives
    /// the WGSL for the number at a word.
    pub(super) fn unpack(
        &mut self,
        ty: Type,
        at: &mut usize,
        number: &mut impl FnMut(&mut Self, Scalar, usize) -> Result<String, Refusal>,
    ) -> Result<String, Refusal> {
        let start = at.next_multiple_of(ty.align(Packing::Words) / 4);
        *at = start;
        let parts = match ty {
            Type::Scalar(scalar) => {
                self.scalar(scalar)?;
                *at += ty.size(Packing::Words) / 4;
                return number(self, scalar, start);
            }
            Type::Array(item, len) => vec![*item; len],
            Type::Struct { fields, .. } => fields.iter().map(|&(_, field)| field).collect(),
        };
        let parts: Result<Vec<_>, _> = parts
            .into_iter()
            .map(|part| self.unpack(part, at, number))
            .collect();
        *at = start + ty.size(Packing::Words) / 4;
        self.construct(&ty.into(), parts?)
    }

    /// A constant that a `Packer` put at or after `words[at]`.
    pub(super) fn constant(
        &mut self,
        ty: Type,
        words: &[u32],
        at: &mut usize,
    ) -> Result<String, Refusal> {
        self.unpack(ty, at, &mut |module, scalar, at| {
            let words = words[at..][..scalar.words()].iter();
            module.literal(
                scalar,
                words.rfold(0, |high, &low| high << 32 | u64::from(low)),
            )
        })
    }

    pub(super) fn literal(&mut self, scalar: Scalar, bits: u64) -> Result<String, Refusal> {
        let literal = scalar.literal(bits);
        if literal.starts_with("bitcast") {
            self.scalar(scalar.unsigned())?;
        }
        Ok(literal)
    }
}
