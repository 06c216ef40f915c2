//! Calls: of helpers, closures, methods and operators.
//!
//! The program's own code is inlined, since a WGSL function can take neither a view nor its caller's
//! variables. A standard method is chosen by the kind of its receiver.

use std::mem;
use std::rc::Rc;

use super::atomics;
use super::item::{Closure, Item};
use super::jumps::Construct;
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Code, Expr, Fact, Fallback, Function, Pattern, Refusal};

/// Calls nested more deeply than this are taken to be recursive.
const MAX_DEPTH: usize = 64;

/// The methods of numbers that generic code can reach through the standard traits or `Number`.
const TRAIT_METHODS: [&str; 8] = [
    "clamp",
    "cmp",
    "is_nan",
    "max",
    "min",
    "partial_cmp",
    "wrapping_add",
    "wrapping_mul",
];

impl Printer<'_> {
    fn code(&self, fact: usize) -> &Code {
        let Fact::Code(code) = &self.facts[fact] else {
            unreachable!("the macro put code here")
        };
        code
    }

    /// The program's function for the call with this fact, unless the call is a standard one.
    pub(super) fn own_code(&self, fact: usize) -> Result<Option<Function>> {
        let function = match self.code(fact) {
            Code::Standard => None,
            Code::Own(function) => Some(*function),
            Code::Open(call) => call.resolve()?,
        };
        Ok(function.map(|function| function()))
    }

    /// Refuses a call in generic code that no `impl` was found for, unless it `is_standard`.
    fn check_standard(&self, fact: usize, is_standard: bool) -> Result<()> {
        match self.code(fact) {
            Code::Open(call) if !is_standard && matches!(call.fallback, Fallback::Standard) => {
                Err(call.unregistered())
            }
            _ => Ok(()),
        }
    }

    pub(super) fn inline(&mut self, function: Function, arguments: Vec<Item>) -> Result<Item> {
        let closure = Closure {
            parameters: function.parameters,
            body: function.body,
            locals: Vec::new(),
            facts: function.facts.into(),
            fast_math: function.fast_math,
        };
        self.enter(&closure, arguments)
    }

    pub(super) fn closure(
        &mut self,
        parameters: &'static [Pattern],
        body: &'static Expr,
        moves: bool,
    ) -> Result<Item> {
        let mut locals = self.locals.clone();
        for (_, local) in locals.iter_mut().filter(|_| moves) {
            if let Item::Place(variable) = local {
                let copy = self.load(variable);
                *variable = self.variable_from(&copy)?;
            }
        }
        Ok(Item::Closure(Rc::new(Closure {
            parameters,
            body,
            locals,
            facts: Rc::clone(&self.facts),
            fast_math: self.fast_math,
        })))
    }

    pub(super) fn invoke(&mut self, closure: &Item, arguments: Vec<Item>) -> Result<Item> {
        match closure.clone().referent() {
            Item::Closure(closure) => self.enter(&closure, arguments),
            _ => Err(Refusal::Construct(
                "only a closure can be called here; write one",
            )),
        }
    }

    fn enter(&mut self, closure: &Closure, arguments: Vec<Item>) -> Result<Item> {
        if self.depth == MAX_DEPTH {
            return Err(Refusal::Construct(
                "a GPU cannot run methods that call each other in a circle; write a loop",
            ));
        }
        let caller = (
            mem::replace(&mut self.facts, Rc::clone(&closure.facts)),
            mem::replace(&mut self.fast_math, closure.fast_math),
            mem::replace(&mut self.locals, closure.locals.clone()),
            mem::replace(&mut self.function, self.frames.len()),
        );
        self.depth += 1;
        let result = self.breakable(Construct::Function, |printer| {
            for (parameter, argument) in closure.parameters.iter().zip(arguments) {
                printer.bind(parameter, argument)?;
            }
            printer.operand(closure.body)
        })?;
        self.depth -= 1;
        (self.facts, self.fast_math, self.locals, self.function) = caller;
        Ok(result)
    }

    /// Inlines a method whose first operand has been printed, but not read.
    pub(super) fn call_method(
        &mut self,
        method: Function,
        first: Item,
        rest: &[Expr],
    ) -> Result<Item> {
        let first = match method.parameters {
            [Pattern::Borrowed { .. }, ..] => first.referent(),
            [Pattern::Deref(_), ..] => self.read(first.referent()),
            _ => self.read(first),
        };
        let arguments = [vec![first], self.operands(rest)?].concat();
        self.inline(method, arguments)
    }

    /// Prints an operator or a method.
    pub(super) fn apply(
        &mut self,
        name: &'static str,
        code: usize,
        operands: &[Expr],
    ) -> Result<Item> {
        let method = self.own_code(code)?;
        let Some((first, rest)) = operands.split_first() else {
            self.check_standard(code, method.is_some())?;
            return self.inline(
                method.expect("a standard method has a receiver"),
                Vec::new(),
            );
        };
        let first = self.expr(first)?;
        let Some(method) = method else {
            return self.standard_method(name, code, first, rest);
        };
        let result = self.call_method(method, first, rest)?;
        match name {
            "!=" => self.operate("!", vec![result]),
            "<" | "<=" | ">" | ">=" => self.is_ordered(name, result),
            _ => Ok(result),
        }
    }

    fn standard_method(
        &mut self,
        name: &'static str,
        code: usize,
        receiver: Item,
        arguments: &[Expr],
    ) -> Result<Item> {
        if name == "into_iter" {
            return self.iterator(receiver);
        }
        match receiver.referent() {
            item if name == "clone" => Ok(self.read(item)),
            Item::Team(rank) => self.team_method(rank, name, arguments),
            Item::Phase(ranges) => self.phase(name, &ranges, arguments),
            Item::View(view) => self.view_method(view, name, arguments),
            range @ (Item::Range(_) | Item::Steps(_)) => self.range_method(range, name, arguments),
            Item::Stream(stream) => self.stream_method(stream, name, arguments),
            Item::Place(place) if atomics::is_operation(name, &place) => {
                self.atomic(&place, name, arguments)
            }
            item if name.starts_with(char::is_alphabetic) && name != "eq" => match item.ty() {
                Some(Ty::Array(..)) => self.array_method(item, name, arguments),
                Some(ty) if ty.is_option() => self.option_method(item, name, arguments),
                _ => {
                    self.check_standard(code, TRAIT_METHODS.contains(&name))?;
                    self.number_method(item, name, arguments)
                }
            },
            item => {
                let mut operands = vec![self.read(item)];
                for argument in arguments {
                    operands.push(self.number(argument)?);
                }
                self.standard_operator(if name == "eq" { "==" } else { name }, code, operands)
            }
        }
    }

    pub(super) fn standard_operator(
        &mut self,
        name: &'static str,
        code: usize,
        operands: Vec<Item>,
    ) -> Result<Item> {
        let are_numbers = operands.iter().all(|operand| operand.scalar().is_ok());
        match (name, &*operands) {
            _ if are_numbers => self.operate(name, operands),
            ("==", [a, b]) => self.equal(a.clone(), b.clone()).map(Item::Data),
            ("!=", [a, b]) => {
                let equal = self.equal(a.clone(), b.clone())?;
                self.operate("!", vec![Item::Data(equal)])
            }
            _ => self
                .check_standard(code, false)
                .and_then(|()| self.operate(name, operands)),
        }
    }

    /// Prints `from`, `from_bits` or one of its kin, which makes a `ty`.
    pub(super) fn conversion(
        &mut self,
        name: &'static str,
        code: usize,
        operands: &[Expr],
        ty: &Ty,
    ) -> Result<Item> {
        if let Some(function) = self.own_code(code)? {
            let operands = self.operands(operands)?;
            return self.inline(function, operands);
        }
        let value = self.number(&operands[0])?;
        let is_same = matches!(self.code(code), Code::Open(call) if call.arguments == [call.owner]);
        let are_numbers = value.scalar().is_ok() && matches!(ty, Ty::Scalar(_));
        self.check_standard(code, name == "from" && (is_same || are_numbers))?;
        match name {
            "from" if is_same => Ok(value),
            "from" => self.convert(value, ty),
            "from_bits" => self.operate(name, vec![value]),
            _ => self.number_from_bytes(name, value, ty),
        }
    }

    /// Prints `sum` or `product`, whose result is a `ty`.
    pub(super) fn total(
        &mut self,
        name: &'static str,
        [callee, total]: [usize; 2],
        of: &Expr,
        ty: &Ty,
    ) -> Result<Item> {
        let of = self.expr(of)?;
        if let Some(method) = self.own_code(callee)? {
            return self.call_method(method, of, &[]);
        }
        let is_iterator = matches!(
            of.clone().referent(),
            Item::Stream(_) | Item::Range(_) | Item::Steps(_)
        );
        self.check_standard(callee, is_iterator)?;
        if let Some(function) = self.own_code(total)? {
            return self.inline(function, vec![of]);
        }
        self.check_standard(total, matches!(ty, Ty::Scalar(_)))?;
        let stream = self.stream(of)?;
        self.add_up(&stream, name, ty)
    }

    pub(super) fn index_expr(&mut self, of: &Expr, code: usize, index: &Expr) -> Result<Item> {
        let of = self.expr(of)?.referent();
        if let Some(method) = self.own_code(code)? {
            let reference = self.call_method(method, of, std::slice::from_ref(index))?;
            return Ok(reference.dereferenced());
        }
        let is_standard =
            matches!(of, Item::View(_) | Item::Stream(_)) || matches!(of.ty(), Some(Ty::Array(..)));
        self.check_standard(code, is_standard)?;
        let index = match index {
            // Not narrowed to an array, so that a coordinate past 32 bits is out of range.
            Expr::Array(coordinates) => Item::Tuple(self.operands(coordinates)?),
            index => self.operand(index)?,
        };
        match of {
            Item::View(view) => self.index_view(&view, index),
            array => self.index_array(array, index),
        }
    }
}
