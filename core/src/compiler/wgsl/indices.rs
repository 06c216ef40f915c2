//! `usize` and `isize`: each operation gives the host's result, or raises a fault.
//!
//! Variables and memory hold them in one word. The word's extremes stand for the host's
//! `usize::MAX`, `isize::MIN` and `isize::MAX`, which serve as identities and as marks for "none".
//! That keeps their order, so comparisons need no care. Any other operation raises a fault if its
//! result would not fit, or would depend on the true value of an extreme.
//!
//! Some results leave 32 bits on purpose, as in `i.wrapping_sub(2) < n` and `step as usize`. Those
//! are [`Item::Wide`], a pair of words, until something needs them in one.

use super::fault::Fault;
use super::item::{Data, Item, Range};
use super::printer::{Printer, Result};
use super::ty::{Ty, halves, joined};
use crate::compiler::Refusal;
use crate::data::Scalar;

impl Printer<'_> {
    pub(super) fn on_usize(&mut self, name: &'static str, operands: Vec<Item>) -> Result<Item> {
        if let Some(result) = self.within_spans(name, &operands) {
            return Ok(Item::Data(result));
        }
        let any_is_wide = operands.iter().any(|item| matches!(item, Item::Wide(_)));
        match name {
            "!" | "wrapping_neg" | "wrapping_sub" => self.on_wide(name, operands),
            "==" | "!=" | "<" | "<=" | ">" | ">=" | "&" | "|" | "^" | "min" | "max"
            | "wrapping_add"
                if any_is_wide =>
            {
                self.on_wide(name, operands)
            }
            "/" | "%" if !any_is_wide => self.on_words(name, operands),
            // Below 2^32 these are the same as for a `u32`.
            "/" | "%" | "abs_diff" | "div_ceil" | "div_euclid" | "ilog2" | "is_multiple_of"
            | "is_power_of_two" | "midpoint" | "rem_euclid" => {
                let operands = operands.into_iter().map(|item| self.low_word(item));
                let operands = operands.collect::<Result<Vec<_>>>()?;
                match self.arithmetic(name, &operands)? {
                    other if other.ty == Ty::BOOL || name == "ilog2" => Ok(Item::Data(other)),
                    number => self.widen(Item::Data(number)).map(Item::Wide),
                }
            }
            _ => self.on_words(name, operands),
        }
    }

    fn on_words(&mut self, name: &'static str, operands: Vec<Item>) -> Result<Item> {
        let operands = self.all_data(operands)?;
        self.arithmetic(name, &operands).map(Item::Data)
    }

    pub(super) fn on_isize(&mut self, name: &'static str, operands: &[Data]) -> Result<Data> {
        let result = self.arithmetic(name, operands)?;
        let suits_extremes = matches!(
            name,
            "==" | "!=" | "<" | "<=" | ">" | ">=" | "!" | "clamp" | "max" | "min" | "signum"
        );
        if !suits_extremes && name != "is_nan" {
            for value in operands.iter().chain([&result]) {
                self.raise_if_extreme(value);
            }
            self.ordinary.insert(result.code.clone());
        }
        Ok(result)
    }

    /// Applies an operation to the whole 64 bits of its operands.
    pub(super) fn on_wide(&mut self, name: &'static str, operands: Vec<Item>) -> Result<Item> {
        let operands = operands.into_iter().map(|item| self.widen(item));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let less = |a: &str, b: &str| format!("k_wide_less({a}, {b})");
        let mut test = |code: String| Ok(Item::Data(self.value(format!("u32({code})"), Ty::BOOL)));
        let code = match (name, &*operands) {
            ("==", [a, b]) => return test(format!("all({a} == {b})")),
            ("!=", [a, b]) => return test(format!("any({a} != {b})")),
            ("<", [a, b]) | (">", [b, a]) => return test(less(a, b)),
            (">=", [a, b]) | ("<=", [b, a]) => return test(format!("!{}", less(a, b))),
            ("!", [a]) => format!("~{a}"),
            ("&" | "|" | "^", [a, b]) => format!("{a} {name} {b}"),
            ("min", [a, b]) => format!("select({a}, {b}, {})", less(b, a)),
            ("max", [a, b]) => format!("select({a}, {b}, {})", less(a, b)),
            ("wrapping_add", [a, b]) => format!("k_wide_add({a}, {b})"),
            ("wrapping_sub", [a, b]) => format!("k_wide_sub({a}, {b})"),
            ("wrapping_neg", [a]) => format!("k_wide_sub(k_Wide(), {a})"),
            _ => return Err(Refusal::Method(name, "a `usize`")),
        };
        Ok(Item::Wide(self.define(code)))
    }

    /// Counts bits among the 64 that the host has.
    pub(super) fn count_bits(&mut self, name: &str, index: Item) -> Result<Item> {
        let a = self.widen(index)?;
        let count = match name {
            "count_ones" => format!("dot(countOneBits({a}), vec2(1u))"),
            "count_zeros" => format!("dot(countOneBits(~{a}), vec2(1u))"),
            "leading_zeros" => format!("dot(countLeadingZeros({a}), vec2(u32({a}.y == 0u), 1u))"),
            _ => format!("dot(countTrailingZeros({a}), vec2(1u, u32({a}.x == 0u)))"),
        };
        Ok(Item::Data(self.value(count, Ty::Scalar(Scalar::U32))))
    }

    /// A cast between two different types, of which one is `usize` or `isize`.
    pub(super) fn cast_index(&mut self, value: Item, from: Scalar, to: Scalar) -> Result<Item> {
        if to.is_float() {
            let word = self.low_word(value)?;
            return self.cast(&word, to).map(Item::Data);
        }
        if from.is_float() {
            let float = self.data(value)?;
            return self.float_as_index(&float, to);
        }
        let code = match (value, to) {
            // The usual case needs no pair. `usize::MAX` becomes -1, as on the host.
            (Item::Data(Data { code, .. }), Scalar::Isize) if from == Scalar::Usize => {
                self.raise_if(Fault::Narrowing, &format!("{code} + 1u > 0x7fffffffu"));
                format!("i32({code})")
            }
            (value, Scalar::Usize) => return self.widen(value).map(Item::Wide),
            (value, Scalar::Isize) => format!("k_signed({})", self.widen(value)?),
            (value, _) => {
                let (wide, target) = (self.widen(value)?, self.module.scalar(to)?);
                if to.bits() == 64 {
                    joined(&wide, to)
                } else {
                    to.wrapped(format!("{target}({wide}.x)"))
                }
            }
        };
        let result = self.value(code, Ty::Scalar(to));
        self.ordinary.insert(result.code.clone());
        Ok(Item::Data(result))
    }

    /// Casts a float, with a fault if it saturates in 32 bits, since it might not on the host.
    fn float_as_index(&mut self, float: &Data, to: Scalar) -> Result<Item> {
        if to == Scalar::Usize {
            let (code, ty) = (&float.code, float.scalar()?.wgsl());
            self.raise_if(Fault::Narrowing, &format!("{code} >= {ty}(0x1p32)"));
            let word = self.cast(float, Scalar::U32)?;
            return self.widen(Item::Data(word)).map(Item::Wide);
        }
        let word = self.cast(float, Scalar::I32)?;
        let index = self.value(word.code, Ty::Scalar(Scalar::Isize));
        self.raise_if_extreme(&index);
        Ok(Item::Data(index))
    }

    /// A `usize` constant that is near the top of its range, such as the mask `!7`.
    pub(super) fn wide_constant(&mut self, value: i128) -> Result<Item> {
        if value >> 32 != u32::MAX.into() {
            return Err(Refusal::TooWide(value));
        }
        self.declare_wide();
        let code = format!("k_Wide({}u, ~0u)", value as u32);
        Ok(Item::Wide(self.define(code)))
    }

    /// An integer's 64 bits on the host.
    pub(super) fn widen(&mut self, item: Item) -> Result<String> {
        if let Item::Wide(code) = item {
            return Ok(code);
        }
        self.declare_wide();
        let value = self.data(item)?;
        let (a, scalar) = (&value.code, value.scalar()?);
        self.raise_if_extreme(&value);
        Ok(self.define(match scalar {
            Scalar::Usize => format!("k_widen({a})"),
            _ if scalar.bits() == 64 => halves(a),
            _ if scalar.is_signed() => format!("k_Wide(u32({a}), u32({a} >> 31u))"),
            _ => format!("k_Wide({a}, 0u)"),
        }))
    }

    /// A pair as the one word that a variable holds.
    pub(super) fn narrow(&mut self, wide: &str) -> Data {
        self.value(format!("k_narrow({wide})"), Ty::USIZE)
    }

    /// A `usize` as the equal `u32`, or an `isize` as the equal `i32`.
    pub(super) fn low_word(&mut self, item: Item) -> Result<Data> {
        if let Item::Data(signed) = &item
            && signed.ty == Ty::Scalar(Scalar::Isize)
        {
            self.raise_if_extreme(signed);
            return Ok(self.value(&signed.code, Ty::Scalar(Scalar::I32)));
        }
        let wide = self.widen(item)?;
        Ok(self.value(format!("k_low({wide})"), Ty::Scalar(Scalar::U32)))
    }

    /// A `usize` as an index. One that does not fit is out of range, and so is the greatest word.
    pub(super) fn coordinate(&mut self, item: Item) -> Result<String> {
        match item {
            Item::Wide(wide) => Ok(self.define(format!("select(~0u, {wide}.x, {wide}.y == 0u)"))),
            item => self.data(item).map(|index| index.code),
        }
    }

    /// Raises a fault if the range has items, and their number depends on an extreme.
    pub(super) fn check_bounds(&mut self, range: &Range) {
        let Range { start, end, .. } = range;
        if let (Some(first), Some(last)) = (is_extreme(start), is_extreme(end)) {
            let before = if range.inclusive { "<=" } else { "<" };
            let any = format!("({}) {before} ({})", start.code, end.code);
            self.raise_if(Fault::Narrowing, &format!("({any}) & ({first} | {last})"));
        }
    }

    /// As [`Self::check_bounds`], after a loop, from its final `counter`. The range may end at the
    /// greatest value if the loop breaks out before reaching it.
    pub(super) fn check_loop(&mut self, start: &Data, counter: String) {
        let first = &start.code;
        let stop = Data {
            code: counter,
            ty: start.ty.clone(),
        };
        if let (Some(began), Some(stopped)) = (is_extreme(start), is_extreme(&stop)) {
            let moved = format!("{} != {first}", stop.code);
            self.raise_if(Fault::Narrowing, &format!("({moved}) & {stopped}"));
            if start.ty != Ty::USIZE {
                self.raise_if(Fault::Narrowing, &format!("{began} & ({first} < 0)"));
            }
        }
    }

    /// Raises a fault if `value` is an `isize` that stands for one of the host's extremes.
    fn raise_if_extreme(&mut self, value: &Data) {
        if let Some(condition) = is_extreme(value).filter(|_| value.ty != Ty::USIZE)
            && !self.ordinary.contains(&value.code)
        {
            self.raise_if(Fault::Narrowing, &condition);
        }
    }

    fn declare_wide(&mut self) {
        if self.module.is_new("k_Wide") {
            self.module.declare(include_str!("wide.wgsl"));
        }
    }
}

/// For an index type, the test for a value that stands for one of the host's extremes.
fn is_extreme(value: &Data) -> Option<String> {
    let code = &value.code;
    match value.scalar().ok()? {
        Scalar::Usize => Some(format!("({code} == ~0u)")),
        Scalar::Isize => Some(format!("(2u > u32({code}) - 0x7fffffffu)")),
        _ => None,
    }
}
