//! Keeps float operations in the order that the source gives them.
//!
//! WGSL lets a driver treat floats as real numbers, and drivers do: they turn `(a + b) - a` into
//! `b`, which undoes a compensated sum. Such a rewrite needs to see one operation feed another.
//! So an operand that was computed is *hidden*: its bits are combined with `params.zero`, whose
//! value the driver cannot know. That costs one integer operation.
//!
//! Two kinds of operand stay visible. An input has no operation behind it. A product that is
//! written directly inside a sum may be fused with it.
//!
//! A negation is moved out of a product or a quotient, which changes no result. Hidden, it would be
//! an instruction of its own, and the driver could not see what `f(x)` and `f(-x)` have in common.

use std::collections::HashMap;

use super::double;
use super::item::{Data, Item};
use super::printer::{Printer, Result};
use crate::data::Scalar;

/// What is known of how values were computed, by name.
#[derive(Debug, Default)]
pub(super) struct Origins {
    /// The values that need not be hidden.
    visible: HashMap<String, Origin>,
    /// The operand of each negation.
    negated: HashMap<String, Data>,
}

#[derive(Clone, Debug)]
enum Origin {
    Input(Input),
    /// The inputs among its factors.
    Product(Vec<Input>),
}

/// Where an input comes from. The driver may find that two from the same place are equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Input {
    /// A constant or an argument.
    Uniform,
    /// Memory of this name, which the kernel does not write.
    Memory(String),
}

impl Origins {
    pub(super) fn add_input(&mut self, value: &Data, input: Input) {
        self.visible
            .insert(value.code.clone(), Origin::Input(input));
    }

    /// Stops a product that is bound to a name from being fused, so that all uses see one value.
    pub(super) fn name(&mut self, item: &Item) {
        match item {
            Item::Data(value) if self.input(value).is_none() => {
                self.visible.remove(&value.code);
                if let Some(operand) = self.negated.get(&value.code) {
                    self.name(&Item::Data(operand.clone()));
                }
            }
            Item::Reference(referent) => self.name(referent),
            Item::Tuple(items) => items.iter().for_each(|item| self.name(item)),
            _ => {}
        }
    }

    /// A field or an item has the origin of the whole.
    fn of(&self, value: &Data) -> Option<&Origin> {
        self.visible.get(value.code.split(['.', '[']).next()?)
    }

    fn input(&self, value: &Data) -> Option<&Input> {
        match self.of(value)? {
            Origin::Input(input) => Some(input),
            Origin::Product(_) => None,
        }
    }
}

impl Printer<'_> {
    pub(super) fn on_float(&mut self, name: &'static str, operands: &[Data]) -> Result<Data> {
        // `Number` gives floats these two methods, for the built-in reducers.
        let name = match name {
            "wrapping_add" => "+",
            "wrapping_mul" => "*",
            name => name,
        };
        let negated =
            |(k, a): (usize, &Data)| Some((k, self.origins.negated.get(&a.code)?.clone()));
        if let ("*" | "/" | "abs", Some((k, operand))) =
            (name, operands.iter().enumerate().find_map(negated))
        {
            let mut operands = operands.to_vec();
            operands[k] = operand;
            let result = self.on_float(name, &operands)?;
            return if name == "abs" {
                Ok(result)
            } else {
                self.negate(result)
            };
        }
        let (visible, origin) = match (name, operands) {
            // Our own functions count on an operand that is rounded, whatever the body allows.
            (_, [a, ..])
                if self.fast_math && a.scalar()? == Scalar::F64 && double::find(name).is_some() =>
            {
                (operands.iter().map(|a| self.hidden(a, '^')).collect(), None)
            }
            _ if self.fast_math => (operands.to_vec(), None),
            // These are exact, so the result keeps its operand's origin.
            ("-" | "abs", [a]) => (vec![a.clone()], self.origins.of(a).cloned()),
            ("+" | "-", [a, b]) => (self.terms(a, b), None),
            _ => {
                let inputs = operands.iter().filter_map(|a| self.origins.input(a));
                let product = (name == "*").then(|| Origin::Product(inputs.cloned().collect()));
                (operands.iter().map(|a| self.ordered(a)).collect(), product)
            }
        };
        let result = self.arithmetic(name, &visible)?;
        let origins = &mut self.origins.visible;
        origins.extend(origin.map(|origin| (result.code.clone(), origin)));
        if let ("-", [a]) = (name, operands) {
            self.origins.negated.insert(result.code.clone(), a.clone());
        }
        Ok(result)
    }

    /// The negation of a value that has no name, so that two in a row cancel.
    fn negate(&mut self, value: Data) -> Result<Data> {
        match self.origins.negated.get(&value.code) {
            Some(operand) => Ok(operand.clone()),
            None => self.on_float("-", &[value]),
        }
    }

    /// An operand that the driver cannot merge with the operation that made it.
    pub(super) fn ordered(&mut self, value: &Data) -> Data {
        if self.fast_math || self.origins.input(value).is_some() {
            return value.clone();
        }
        self.hidden(value, '^')
    }

    /// The two terms of a sum, of which one product stays visible.
    fn terms(&mut self, a: &Data, b: &Data) -> Vec<Data> {
        match [a, b].map(|term| self.origins.of(term).cloned()) {
            [Some(Origin::Product(factors)), _] => vec![a.clone(), self.addend(b, &factors)],
            [_, Some(Origin::Product(factors))] => vec![self.addend(a, &factors), b.clone()],
            _ => vec![self.ordered(a), self.ordered(b)],
        }
    }

    /// The `c` of `a * b + c`. It must not look equal to a factor, or `a * b + a` could become
    /// `a * (b + 1)`, so it is hidden by another operator than the factors are.
    fn addend(&mut self, value: &Data, factors: &[Input]) -> Data {
        match self.origins.input(value) {
            Some(input) if !factors.contains(input) => value.clone(),
            _ => self.hidden(value, '|'),
        }
    }

    fn hidden(&mut self, value: &Data, operator: char) -> Data {
        let x = &value.code;
        let code = match value.scalar() {
            Ok(Scalar::F32) => format!("bitcast<f32>(bitcast<u32>({x}) {operator} params.zero)"),
            Ok(Scalar::F64) if self.module.target.i64 => {
                format!("bitcast<f64>(bitcast<u64>({x}) {operator} u64(params.zero))")
            }
            // With no `u64` for its bits, a `select` and an `ldexp` that change nothing hide it.
            // Mesa removes the `ldexp` if it is alone, and NVIDIA's driver the `select`.
            Ok(Scalar::F64) => {
                let nan = self.define("f64(bitcast<f32>(~params.zero))");
                let test = if operator == '^' { '>' } else { '<' };
                format!("ldexp(select({x}, -{nan}, ({x}) {test} ({nan})), i32(params.zero))")
            }
            _ => return value.clone(),
        };
        self.value(code, value.ty.clone())
    }
}
