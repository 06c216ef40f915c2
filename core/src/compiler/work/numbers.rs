//! Arithmetic: it counts that of floats, and follows that of integers.

use super::affine::{Affine, Integer};
use super::item::{Item, Step, TAG};
use super::places::both;
use super::walker::Walker;
use super::{Lost, Result};
use crate::compiler::Expr;
use crate::compiler::tree::is_library_function;
use crate::data::{Type, Value};

impl Walker {
    /// Counts one operation for each float in `value`, as a reducer makes when it joins two.
    pub(super) fn join_values(&mut self, value: &Item) {
        for is_double in value.floats() {
            self.state.operations[usize::from(is_double)] += 1.0;
        }
    }

    pub(super) fn cast(&mut self, value: &'static Expr, ty: usize) -> Result<Item> {
        let (value, target) = (self.number(value)?, Item::unknown(self.ty(ty)?));
        Ok(match (target, value) {
            (Item::Float { is_double, .. }, value) => {
                let is_constant = matches!(&value, Item::Integer(Some(it)) if it.terms.is_empty());
                let is_fixed = matches!(value, Item::Float { varies: false, .. });
                let varies = !is_constant && !is_fixed;
                Item::Float { is_double, varies }
            }
            (Item::Integer(_), Item::Integer(number)) => Item::Integer(number),
            (Item::Integer(_), Item::Flag(flag)) => {
                Item::Integer(flag.map(|it| i128::from(it).into()))
            }
            (Item::Integer(_), value @ Item::Fields(_)) => {
                let Item::Tag(variants, number) = value.get(Step::Field(TAG))? else {
                    return Err(Lost);
                };
                let variant = self
                    .constant(&number)
                    .and_then(|it| variants.get(it as usize));
                Item::Integer(variant.map(|variant| i128::from(variant.1).into()))
            }
            (target, _) => target,
        })
    }

    /// An operator, or a method of a number.
    pub(super) fn operate(&mut self, name: &'static str, operands: Vec<Item>) -> Result<Item> {
        Ok(match (name, &*operands) {
            ("==" | "eq" | "!=" | "<" | "<=" | ">" | ">=", [a, b]) => {
                Item::Flag(self.compare(name, [a.clone(), b.clone()]))
            }
            ("cmp" | "total_cmp", _) => Item::unknown(std::cmp::Ordering::TYPE),
            ("partial_cmp", _) => Item::unknown(<Option<std::cmp::Ordering>>::TYPE),
            _ if name.starts_with("is_") => Item::Flag(None),
            ("to_le_bytes" | "to_be_bytes", _) => Item::unknown(Type::Array(&u8::TYPE, 8)),
            (_, &[Item::Float { is_double, .. }, ..]) => self.on_floats(name, is_double, &operands),
            (_, [Item::Integer(_), ..]) => {
                let numbers = Item::list(operands).coordinates()?;
                self.on_integers(name, numbers)
            }
            ("!", &[Item::Flag(a)]) => Item::Flag(a.map(|a| !a)),
            ("&" | "min", &[Item::Flag(a), Item::Flag(b)]) => Item::Flag(both(a, b)),
            ("|" | "max", &[Item::Flag(a), Item::Flag(b)]) => {
                Item::Flag(both(a.map(|a| !a), b.map(|b| !b)).map(|neither| !neither))
            }
            ("^", &[Item::Flag(a), Item::Flag(b)]) => Item::Flag(a.zip(b).map(|(a, b)| a ^ b)),
            _ => return Err(Lost),
        })
    }

    fn on_floats(&mut self, name: &'static str, is_double: bool, operands: &[Item]) -> Item {
        let is_fixed =
            |it: &Item| matches!(it, Item::Float { varies: false, .. } | Item::Integer(_));
        let varies = !operands.iter().all(is_fixed);
        let count = match (name, operands.len()) {
            ("to_bits", _) => return Item::Integer(None),
            ("-", 1) | ("abs" | "copysign", _) => 0.0,
            ("mul_add" | "clamp" | "sin_cos", _) => 2.0,
            _ => 1.0,
        };
        if varies {
            self.state.operations[usize::from(is_double)] += count;
            let is_function = is_library_function(name);
            self.function = self.function.or(is_function.then_some(name));
        }
        let result = Item::Float { is_double, varies };
        match name {
            "sin_cos" => Item::list([result.clone(), result]),
            _ => result,
        }
    }

    fn on_integers(&mut self, name: &str, numbers: Vec<Integer>) -> Item {
        let (family, plain) = name.split_once('_').unwrap_or(("", name));
        let plain = plain.trim_end_matches("_signed");
        let known: Option<Vec<Affine>> = numbers.into_iter().collect();
        let mut result = |name| self.on_forms(name, known.clone()?)?.if_small();
        match family {
            "wrapping" => Item::Integer(result(plain)),
            "overflowing" => Item::list([Item::Integer(result(plain)), Item::Flag(None)]),
            "checked" | "saturating" => {
                let value = result(plain);
                // Only the end of an unsigned type is ever near.
                let fits = (value.clone()).and_then(|it| self.is_below(0.into(), it + 1.into()));
                match (family, fits.filter(|&fits| fits)) {
                    ("checked", fits) => Item::Integer(value).optional(fits),
                    (_, fits) => Item::Integer(fits.and(value)),
                }
            }
            _ => Item::Integer(result(name)),
        }
    }

    fn on_forms(&mut self, name: &str, forms: Vec<Affine>) -> Integer {
        let mut forms = forms.into_iter();
        let (a, b) = (forms.next()?, forms.next());
        let Some(b) = b else {
            return match name {
                "-" | "neg" => Some(-a),
                "abs" | "unsigned_abs" => self.on_forms("max", vec![a.clone(), -a]),
                _ => None,
            };
        };
        let uses = a.uses | b.uses;
        let constant = |constant: i128| Affine {
            uses,
            ..constant.into()
        };
        let power = || {
            Some(constant(
                1 << b.as_constant().filter(|it| (0..62).contains(it))?,
            ))
        };
        let mut divide = |by: Affine| self.symbols.divide(a.clone(), &by);
        match name {
            "+" | "add" => Some(a + b),
            "-" | "sub" => Some(a - b),
            "*" | "mul" => a.times(b),
            "<<" | "shl" => a.times(power()?),
            ">>" | "shr" => divide(power()?).map(|[quotient, _]| quotient),
            "/" | "div" | "div_euclid" => divide(b).map(|[quotient, _]| quotient),
            "%" | "rem" | "rem_euclid" => divide(b).map(|[_, remainder]| remainder),
            "&" if (b.as_constant()? as u128).wrapping_add(1).is_power_of_two() => {
                divide(b + 1.into()).map(|[_, remainder]| remainder)
            }
            "div_ceil" => self.on_forms("/", vec![a + b.clone() - 1.into(), b]),
            "min" | "max" => {
                let is_first = self.is_below(a.clone(), b.clone())? == (name == "min");
                Some(if is_first { a } else { b })
            }
            "clamp" => {
                let raised = self.on_forms("max", vec![a, b])?;
                self.on_forms("min", vec![raised, forms.next()?])
            }
            "pow" => (a
                .as_constant()?
                .checked_pow(b.as_constant()?.try_into().ok()?))
            .map(constant),
            _ => None,
        }
    }

    fn is_below(&mut self, a: Affine, b: Affine) -> Option<bool> {
        let gap = a - b;
        self.used |= gap.uses;
        self.symbols.is_negative(&gap)
    }

    /// The outcome of a comparison, if nearly all iterations agree.
    pub(super) fn compare(&mut self, operator: &str, operands: [Item; 2]) -> Option<bool> {
        let [a, b] = operands.map(|operand| match operand {
            Item::Integer(number) => number,
            Item::Flag(flag) => flag.map(|flag| i128::from(flag).into()),
            // An enum with no fields is its tag.
            Item::Fields(fields) => match &*fields {
                [(TAG, Item::Tag(_, number))] => number.clone(),
                _ => None,
            },
            _ => None,
        });
        let (a, b) = (a?, b?);
        match operator {
            "<" => self.is_below(a, b),
            ">" => self.is_below(b, a),
            "<=" => self.is_below(a, b + 1.into()),
            ">=" => self.is_below(b, a + 1.into()),
            _ => {
                let gap = a - b;
                self.used |= gap.uses;
                Some(self.symbols.is_zero(&gap)? != (operator == "!="))
            }
        }
    }
}
