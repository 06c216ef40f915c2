//! Operators, casts and the methods of numbers, with the meaning that Rust gives them.

use super::double;
use super::item::{Data, Item};
use super::module::Module;
use super::printer::{Printer, Result};
use super::routines::{self, Gives};
use super::ty::Ty;
use crate::compiler::Refusal;
use crate::data::Scalar;

impl Printer<'_> {
    /// Applies an operator or a method of the body to numbers that have been read.
    pub(super) fn operate(&mut self, name: &'static str, operands: Vec<Item>) -> Result<Item> {
        let scalar = operands[0].scalar()?;
        if scalar == Scalar::Usize {
            return self.on_usize(name, operands);
        }
        let operands = self.all_data(operands)?;
        if name == "sin_cos" {
            let Data { code, ty } = self.on_float(name, &operands)?;
            let part = |part| Item::data(format!("{code}.{part}"), ty.clone());
            return Ok(Item::Tuple(vec![part('x'), part('y')]));
        }
        Ok(Item::Data(match scalar {
            Scalar::Isize => self.on_isize(name, &operands)?,
            Scalar::F32 | Scalar::F64 => self.on_float(name, &operands)?,
            _ => self.arithmetic(name, &operands)?,
        }))
    }

    /// Applies a cast of the body to a number that has been read.
    pub(super) fn convert(&mut self, value: Item, ty: &Ty) -> Result<Item> {
        if matches!(&value, Item::Data(data) if data.ty == *ty) {
            return Ok(value);
        }
        if let (Some(variants), &Ty::Scalar(to)) = (value.ty().and_then(Ty::variants), ty) {
            return self.discriminant(&value, variants, to);
        }
        let (from, &Ty::Scalar(to)) = (value.scalar()?, ty) else {
            return Err(Refusal::Construct(
                "only numbers can be converted; write a `#[kernel(helper)]` function",
            ));
        };
        if from == to {
            return Ok(value);
        }
        if from.is_index() || to.is_index() {
            return self.cast_index(value, from, to);
        }
        let value = self.data(value)?;
        self.cast(&value, to).map(Item::Data)
    }

    /// Prints an operation on its operands as they are.
    pub(super) fn arithmetic(&mut self, name: &'static str, operands: &[Data]) -> Result<Data> {
        let scalar = operands[0].scalar()?;
        let own = Ty::Scalar(scalar);
        let codes: Vec<&str> = operands.iter().map(|operand| &*operand.code).collect();
        if operands.iter().any(|operand| operand.scalar().is_err()) {
            return Err(Refusal::Method(name, "a struct or an array"));
        }
        let (code, ty) = match (name, &*codes) {
            ("-", [a]) => (format!("-{a}"), own),
            ("!", [a]) if scalar == Scalar::Bool => (format!("{a} ^ 1u"), own),
            ("!", [a]) => (format!("~{a}"), own),
            // WGSL's `!=` is false for a NaN.
            ("!=", [a, b]) => (format!("u32(!({a} == {b}))"), Ty::BOOL),
            ("==" | "<" | "<=" | ">" | ">=", [a, b]) => {
                (format!("u32(({a}) {name} ({b}))"), Ty::BOOL)
            }
            ("/", [a, b]) if scalar.is_float() => (format!("{a} / {b}"), own),
            ("+" | "-" | "*", [a, b]) if !scalar.is_index() => (format!("{a} {name} {b}"), own),
            ("|" | "^", [a, b]) if scalar != Scalar::Usize => (format!("{a} {name} {b}"), own),
            ("&", [a, b]) => (format!("{a} & {b}"), own),
            ("<<" | ">>", [a, b]) => {
                self.module
                    .routine(name, scalar, &format!("{a}, u32({b})"))?
            }
            _ => self.module.routine(name, scalar, &codes.join(", "))?,
        };
        Ok(match ty {
            Ty::Scalar(result) => self.value(result.wrapped(code), ty),
            _ => unreachable!("an operation gives a number"),
        })
    }

    /// Prints a cast between two types that have the same width on the host and on a GPU.
    pub(super) fn cast(&mut self, value: &Data, to: Scalar) -> Result<Data> {
        let (from, value) = (value.scalar()?, self.ordered(value));
        let (a, source, target) = (&value.code, from.wgsl(), self.module.scalar(to)?);
        let code = if to.is_float() {
            format!("{target}({a})")
        } else if from.is_float() {
            // WGSL leaves a NaN unspecified, and saturates at the last integer the float holds.
            let digits = to.bits() - usize::from(to.is_signed());
            let above = format!("{a} >= {source}(0x1p{digits})");
            let (nan, _) = self.module.routine("is_nan", from, a)?;
            let greatest = to.literal(u64::MAX >> (64 - digits));
            let mut near = format!("{target}({a})");
            if to.is_signed() && to.bits() < 32 {
                near = format!("max({near}, ~{greatest})");
            }
            format!("select(select({near}, {greatest}, {above}), {target}(0), {nan} != 0u)")
        } else {
            // The width changes first, so that the sign of the source decides how it extends.
            let sign = if from.is_signed() { 'i' } else { 'u' };
            to.wrapped(format!("{target}({sign}{}({a}))", 32 * to.words()))
        };
        Ok(self.value(code, Ty::Scalar(to)))
    }
}

impl Module {
    /// A call of one of the [`routines`] on numbers of one type, and the type of its result.
    pub(super) fn routine(
        &mut self,
        name: &'static str,
        scalar: Scalar,
        arguments: &str,
    ) -> Result<(String, Ty)> {
        let (function, result) = self.declare_routine(name, scalar)?;
        Ok((format!("{function}({arguments})"), Ty::Scalar(result)))
    }

    fn declare_routine(&mut self, name: &'static str, scalar: Scalar) -> Result<(String, Scalar)> {
        if scalar == Scalar::F64
            && let Some(function) = self.declare_double(name)?
        {
            return Ok((function, scalar));
        }
        let (position, (_, parameters, gives, text)) =
            routines::find(name, scalar, self.target.i64)?;
        let result = match gives {
            Gives::Same | Gives::Two => scalar,
            Gives::Unsigned => scalar.unsigned(),
            Gives::Float if scalar.bits() == 64 => Scalar::F64,
            Gives::Float => Scalar::F32,
            Gives::Exactly(result) => result,
        };
        let function = format!("k_{scalar:?}_{position}");
        if self.is_new(&function) {
            let mut result = self.scalar(result)?.to_owned();
            if matches!(gives, Gives::Two) {
                result = format!("vec2<{result}>");
            }
            let parameters = self.expand(parameters, scalar)?;
            let body = self.expand(text, scalar)?;
            let body = if body.ends_with(';') {
                body
            } else {
                format!("return {body};")
            };
            self.declare(format!(
                "// {name}\nfn {function}({parameters}) -> {result} {{ {body} }}"
            ));
        }
        Ok((function, result))
    }

    /// Declares a function or a constant of [`double`], if it has one for this name.
    fn declare_double(&mut self, name: &'static str) -> Result<Option<String>> {
        let name = match (name, self.target.fused) {
            ("%", _) => "remainder",
            ("mul_add", false) if self.target.i64 => "unfused_mul_add",
            ("exact_product", false) => "unfused_product",
            ("exact_product", true) => "fused_product",
            _ => name,
        };
        let Some(text) = double::find(name) else {
            return Ok(None);
        };
        let declared = format!("k_F64_{name}");
        self.output.indexes_tables = true;
        if self.is_new(&declared) {
            self.scalar(Scalar::U64)?;
            let text = self.expand(text, Scalar::F64)?;
            self.declare(text);
        }
        Ok(Some(declared))
    }

    /// Fills in the `$words` of a routine.
    fn expand(&mut self, template: &'static str, scalar: Scalar) -> Result<String> {
        let mut pieces = template.split('$');
        let mut text = String::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_alphanumeric() && c != '_');
            let (word, rest) = piece.split_at(end.unwrap_or(piece.len()));
            let sign = 1 << (scalar.bits() - 1);
            let infinity = if scalar == Scalar::F64 {
                f64::INFINITY.to_bits()
            } else {
                f32::INFINITY.to_bits().into()
            };
            text += &match word {
                "T" => scalar.wgsl().to_owned(),
                "U" => self.scalar(scalar.unsigned())?.to_owned(),
                "BITS" => format!("{}u", scalar.bits()),
                "SIGN" => self.literal(scalar.unsigned(), sign)?,
                "INFINITY" => self.literal(scalar.unsigned(), infinity)?,
                "LEAST_NORMAL" => {
                    self.literal(scalar.unsigned(), infinity & infinity.wrapping_neg())?
                }
                "NAN" => self.literal(scalar, sign - 1)?,
                "MIN" => self.literal(scalar, sign)?,
                "MAX" => self.literal(
                    scalar,
                    if scalar.is_signed() {
                        sign - 1
                    } else {
                        sign | (sign - 1)
                    },
                )?,
                "I" => format!("i{}", 32 * scalar.words()),
                "F" => format!("f{}", scalar.bits()),
                "sum" => self.declare_routine("+", scalar)?.0,
                "difference" => self.declare_routine("-", scalar)?.0,
                "product" => self.declare_routine("*", scalar)?.0,
                "quotient" => self.declare_routine("/", scalar)?.0,
                "remainder" => self.declare_routine("%", scalar)?.0,
                _ => self.declare_routine(word, scalar)?.0,
            };
            text += rest;
        }
        Ok(text)
    }
}
