//! The methods of numbers that are made of several operations, or that give more than a number.

use super::item::{Data, Item};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Expr, Refusal};
use crate::data::Scalar;

/// For each operation that can overflow: its name, the test that it does, the operation where it
/// does not, and the operation that wraps.
const FALLIBLE: [[&str; 4]; 11] = [
    ["add", "overflows_add", "+", "wrapping_add"],
    ["sub", "overflows_sub", "-", "wrapping_sub"],
    ["mul", "overflows_mul", "*", "wrapping_mul"],
    ["div", "overflows_div", "/", "/"],
    ["rem", "overflows_div", "%", "%"],
    ["neg", "overflows_neg", "wrapping_neg", "wrapping_neg"],
    ["abs", "overflows_neg", "abs", "abs"],
    ["pow", "overflows_pow", "pow", "pow"],
    ["shl", "overflows_shift", "<<", "<<"],
    ["shr", "overflows_shift", ">>", ">>"],
    [
        "add_signed",
        "overflows_add_signed",
        "wrapping_add_signed",
        "wrapping_add_signed",
    ],
];

impl Printer<'_> {
    pub(super) fn number_method(
        &mut self,
        receiver: Item,
        name: &'static str,
        arguments: &[Expr],
    ) -> Result<Item> {
        let mut operands = vec![self.read(receiver)];
        for argument in arguments {
            operands.push(self.number(argument)?);
        }
        self.on_numbers(name, operands)
    }

    fn on_numbers(&mut self, name: &'static str, operands: Vec<Item>) -> Result<Item> {
        let scalar = operands[0].scalar()?;
        let fallible = name.split_once('_').and_then(|(style, operation)| {
            Some((style, FALLIBLE.into_iter().find(|row| row[0] == operation)?))
        });
        match (name, fallible) {
            ("then" | "then_some", _) => {
                let holds = format!("{} != 0u", self.data(operands[0].clone())?.code);
                self.some_if(&holds, |printer| match name {
                    "then" => printer.invoke(&operands[1], Vec::new()),
                    _ => Ok(operands[1].clone()),
                })
            }
            ("cmp" | "partial_cmp" | "total_cmp", _) => self.compare(name, operands),
            ("to_le_bytes" | "to_be_bytes", _) => self.bytes_of(name, operands[0].clone()),
            ("count_ones" | "count_zeros" | "leading_zeros" | "trailing_zeros", _)
                if scalar.is_index() =>
            {
                self.count_bits(name, operands[0].clone())
            }
            ("carrying_mul", _) => {
                let product = self.operate("*", operands[..2].to_vec())?;
                let low = self.operate("+", vec![product, operands[2].clone()])?;
                Ok(Item::Tuple(vec![
                    low,
                    self.operate("high_product", operands)?,
                ]))
            }
            ("wrapping_add_signed", _) => {
                let step = self.convert(operands[1].clone(), &Ty::Scalar(scalar))?;
                self.operate("wrapping_add", vec![operands[0].clone(), step])
            }
            ("saturating_add_signed", _) => {
                let is_down = self.on_numbers("is_negative", vec![operands[1].clone()])?;
                let sum = self.on_numbers("checked_add_signed", operands)?;
                let (fits, sum) = self.unwrapped(sum)?;
                let ends = [u64::MAX >> (64 - scalar.bits()), 0];
                let [most, least] = ends.map(|bits| self.literal(scalar, bits));
                let (is_down, sum) = (self.data(is_down)?.code, self.data(sum)?.code);
                let end = format!("select({}, {}, {is_down} != 0u)", most?.code, least?.code);
                let code = format!("select({end}, {sum}, {fits})");
                Ok(Item::Data(self.value(code, Ty::Scalar(scalar))))
            }
            (_, Some(("checked", [_, test, exact, _]))) => {
                let overflows = self.overflows(test, &operands)?;
                // What cannot raise a fault needs no branch.
                if !scalar.is_index() && test != "overflows_div" {
                    let result = self.on_numbers(exact, operands)?;
                    return self.some_if(&format!("{} == 0u", overflows.code), |_| Ok(result));
                }
                self.some_if(&format!("{} == 0u", overflows.code), |printer| {
                    printer.on_numbers(exact, operands)
                })
            }
            (_, Some(("overflowing", [_, test, _, wrapping]))) => {
                let overflows = Item::Data(self.overflows(test, &operands)?);
                Ok(Item::Tuple(vec![
                    self.operate(wrapping, operands)?,
                    overflows,
                ]))
            }
            (_, Some(("wrapping", [.., wrapping]))) => self.operate(wrapping, operands),
            _ => self.operate(name, operands),
        }
    }

    fn overflows(&mut self, test: &'static str, operands: &[Item]) -> Result<Data> {
        let operands = self.all_data(operands.to_vec())?;
        self.arithmetic(test, &operands)
    }

    fn compare(&mut self, name: &str, mut operands: Vec<Item>) -> Result<Item> {
        if name == "total_cmp" {
            let keys = operands
                .into_iter()
                .map(|float| self.operate("total_order", vec![float]));
            operands = keys.collect::<Result<_>>()?;
        }
        let mut holds = |operator| {
            let outcome = self.operate(operator, operands.clone())?;
            Ok(format!("({} != 0u)", self.data(outcome)?.code))
        };
        let (less, greater) = (holds("<")?, holds(">")?);
        let order = self.ordering([&less, &greater])?;
        if name != "partial_cmp" {
            return Ok(order);
        }
        let nans = operands
            .into_iter()
            .map(|number| self.operate("is_nan", vec![number]));
        let nans = nans.collect::<Result<_>>()?;
        let unordered = self.operate("|", nans)?;
        let is_ordered = format!("{} == 0u", self.data(unordered)?.code);
        self.some_if(&is_ordered, |_| Ok(order))
    }

    /// `to_le_bytes` or `to_be_bytes`.
    fn bytes_of(&mut self, name: &str, mut number: Item) -> Result<Item> {
        if number.scalar()?.is_float() {
            number = self.operate("to_bits", vec![number])?;
        }
        let number = self.data(number)?;
        let bytes = shifts(name, number.scalar()?).map(|shift| {
            let byte = self.value(
                format!("u32({} >> {shift}u) & 0xffu", number.code),
                Ty::Scalar(Scalar::U8),
            );
            Item::Data(byte)
        });
        let bytes = bytes.collect();
        self.array(bytes)
    }

    /// `from_le_bytes` or `from_be_bytes`.
    pub(super) fn number_from_bytes(
        &mut self,
        name: &'static str,
        bytes: Item,
        ty: &Ty,
    ) -> Result<Item> {
        let &Ty::Scalar(scalar) = ty else {
            return Err(Refusal::Method(name, "a struct"));
        };
        let (bytes, unsigned) = (
            self.data(bytes)?.parts(),
            self.module.scalar(scalar.unsigned())?,
        );
        let terms = bytes.iter().zip(shifts(name, scalar));
        let terms = Vec::from_iter(
            terms.map(|(byte, shift)| format!("({unsigned}({}) << {shift}u)", byte.code)),
        );
        let bits = Item::Data(self.value(terms.join(" | "), Ty::Scalar(scalar.unsigned())));
        if scalar.is_float() {
            return self.operate("from_bits", vec![bits]);
        }
        self.convert(bits, ty)
    }
}

/// The place in a number of each of its bytes, in the order that the method's `name` gives them.
fn shifts(name: &str, scalar: Scalar) -> impl Iterator<Item = usize> {
    let (len, is_little) = (scalar.bits() / 8, name.contains("_le_"));
    (0..len).map(move |k| 8 * if is_little { k } else { len - 1 - k })
}
