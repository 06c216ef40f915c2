//! Blocks, branches, loops and calls.
//!
//! Helpers and closures are inlined, since a WGSL function can take neither a view nor its
//! caller's variables. A body that returns early sits in a `switch` of one case, and breaks out.

use std::mem;

use super::effects::Assigned;
use super::item::{Data, Item, Place, Range, Steps};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Expr, Function, Pattern, Refusal};
use crate::data::Scalar;

/// Helpers nested more deeply than this are taken to be recursive.
const MAX_DEPTH: usize = 32;

/// The early returns of the body being inlined.
#[derive(Debug, Default)]
pub(super) struct Exit {
    /// A variable that is set while it returns. Made at its first `return`.
    flag: Option<Place>,
    result: Option<Place>,
    returns: usize,
    /// What is assigned at every `return`.
    assigned: Option<Assigned>,
}

impl Printer<'_> {
    pub(super) fn inline(&mut self, function: Function, arguments: Vec<Item>) -> Result<Item> {
        if self.depth == MAX_DEPTH {
            return Err(Refusal::Construct(
                "a GPU cannot run helpers that call each other in a circle; write a loop",
            ));
        }
        let caller = (
            mem::replace(&mut self.facts, function.facts.into()),
            mem::replace(&mut self.fast_math, function.fast_math),
        );
        self.depth += 1;
        let result = self.enter(function.parameters, arguments, function.body)?;
        self.depth -= 1;
        (self.facts, self.fast_math) = caller;
        Ok(result)
    }

    pub(super) fn call(&mut self, closure: &Expr, arguments: Vec<Item>) -> Result<Item> {
        match closure {
            Expr::Closure(parameters, body) => self.enter(parameters, arguments, body),
            _ => Err(Refusal::Construct(
                "write the body of a phase as a closure, in place",
            )),
        }
    }

    fn enter(&mut self, parameters: &[Pattern], arguments: Vec<Item>, body: &Expr) -> Result<Item> {
        let (outer, scope, start) = (
            mem::take(&mut self.exit),
            self.locals.len(),
            self.lines.len(),
        );
        let jumps = self.effects.jumps;
        // A placeholder, which becomes the `switch` if the body returns early.
        self.line("");
        for (parameter, argument) in parameters.iter().zip(arguments) {
            self.bind(parameter, argument)?;
        }
        let value = self.operand(body)?;
        self.locals.truncate(scope);
        // No jump inside leaves the caller's loop.
        self.effects.jumps = jumps;
        let Exit {
            flag: Some(flag),
            mut result,
            assigned: Some(at_returns),
            ..
        } = mem::replace(&mut self.exit, outer)
        else {
            return Ok(value);
        };
        self.effects.assigned = match value {
            Item::Never => at_returns,
            _ => self.meet(Some(at_returns)),
        };
        self.merge(&mut result, value)?;
        self.lines[start] = format!("{} = 0u; switch 0u {{ default {{", flag.code);
        self.line("}}");
        Ok(self.merged(result))
    }

    pub(super) fn early_return(&mut self, value: &Expr) -> Result<Item> {
        let value = self.operand(value)?;
        let mut exit = mem::take(&mut self.exit);
        self.merge(&mut exit.result, value)?;
        let flag = exit.flag.map_or_else(|| self.variable(&Ty::BOOL), Ok)?;
        self.line(format!("{} = 1u;", flag.code));
        self.exit = Exit {
            flag: Some(flag),
            result: exit.result,
            returns: exit.returns + 1,
            assigned: Some(self.meet(exit.assigned)),
        };
        Ok(self.jump("break;"))
    }

    pub(super) fn jump(&mut self, statement: &str) -> Item {
        self.line(statement);
        self.effects.jumps += 1;
        Item::Never
    }

    /// What is assigned both here and at the end of another branch, if there is one.
    fn meet(&self, other: Option<Assigned>) -> Assigned {
        let here = &self.effects.assigned;
        other.map_or_else(|| here.clone(), |other| other.meet(here))
    }

    /// Prints a block that may be skipped, so that nothing is certainly assigned by it.
    fn optional_block<T>(
        &mut self,
        head: &str,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let before = self.effects.assigned.clone();
        let result = self.block(head, inside);
        self.effects.assigned = before;
        result
    }

    /// Puts the value of one of several paths into the variable that they share.
    pub(super) fn merge(&mut self, result: &mut Option<Place>, value: Item) -> Result<()> {
        if !value.is_nothing() {
            let value = self.data(value)?;
            match result {
                Some(result) => self.write(result, &value)?,
                None => *result = Some(self.variable_from(&value)?),
            }
        }
        Ok(())
    }

    pub(super) fn merged(&mut self, result: Option<Place>) -> Item {
        result.map_or(Item::UNIT, |result| Item::Data(self.load(&result)))
    }

    pub(super) fn statements(&mut self, statements: &[Expr], value: &Expr) -> Result<Item> {
        let scope = self.locals.len();
        let mut last = Item::UNIT;
        for statement in statements.iter().chain([value]) {
            last = self.operand(statement)?;
            if matches!(last, Item::Never) {
                break;
            }
        }
        self.locals.truncate(scope);
        Ok(last)
    }

    /// Evaluates `right` only if `left` compares with zero by `test`.
    pub(super) fn short_circuit(&mut self, left: &Expr, test: &str, right: &Expr) -> Result<Item> {
        let left = self.evaluate(left)?;
        let mut result = Some(self.variable_from(&left)?);
        self.optional_block(&format!("if {} {test} 0u", left.code), |printer| {
            let right = printer.operand(right)?;
            printer.merge(&mut result, right)
        })?;
        Ok(self.merged(result))
    }

    pub(super) fn branch(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: &Expr,
    ) -> Result<Item> {
        let condition = self.evaluate(condition)?;
        let (mut result, mut after) = (None, None);
        for (head, arm) in [
            (&*format!("if {} != 0u", condition.code), then),
            ("else", otherwise),
        ] {
            self.optional_block(head, |printer| {
                let value = printer.operand(arm)?;
                if !matches!(value, Item::Never) {
                    after = Some(printer.meet(after.take()));
                }
                printer.merge(&mut result, value)
            })?;
        }
        let Some(after) = after else {
            return Ok(Item::Never);
        };
        self.effects.assigned = after;
        Ok(self.merged(result))
    }

    /// Prints a loop, and passes on any `return` that breaks out of it.
    pub(super) fn repeat(
        &mut self,
        head: &str,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Item> {
        let (returns, jumps) = (self.exit.returns, self.effects.jumps);
        let scope = self.locals.len();
        self.loops += 1;
        self.optional_block(head, body)?;
        self.loops -= 1;
        // Only a `return` leaves the loops around this one.
        self.effects.jumps = jumps + self.exit.returns - returns;
        self.locals.truncate(scope);
        if let Some(flag) = self
            .exit
            .flag
            .as_ref()
            .filter(|_| self.exit.returns > returns)
        {
            self.line(format!("if {} != 0u {{ break; }}", flag.code));
        }
        Ok(Item::UNIT)
    }

    /// Loops from `start` up to `end`, which `step` must not carry past the type's greatest value.
    /// This invocation runs some of the indices in `whole`, and other invocations run the rest.
    pub(super) fn count_part(
        &mut self,
        [start, end, step]: [&str; 3],
        whole: [&str; 2],
        ty: Ty,
        body: impl FnOnce(&mut Self, Data) -> Result<()>,
    ) -> Result<String> {
        let (counter, jumps) = (self.module.fresh("n"), self.effects.jumps);
        let mut filled = Assigned::default();
        self.line(format!("var {counter} = {start};"));
        self.repeat(
            &format!("for (; {counter} < {end}; {counter} += {step})"),
            |printer| {
                let index = printer.value(&counter, ty);
                let code = index.code.clone();
                printer.effects.add_index(&code, whole[1]);
                body(printer, index)?;
                if printer.effects.jumps == jumps && printer.effects.meaning(whole[0]) == "0" {
                    filled = printer.effects.lines_assigned_at(&code, whole[1]);
                }
                Ok(())
            },
        )?;
        self.effects.assign_all(filled);
        Ok(counter)
    }

    /// Loops over a whole range, and returns the variable in which the count stopped.
    pub(super) fn count(
        &mut self,
        [start, end]: [&str; 2],
        scalar: Scalar,
        body: impl FnOnce(&mut Self, Data) -> Result<()>,
    ) -> Result<String> {
        self.count_part(
            [start, end, &scalar.literal(1)],
            [start, end],
            Ty::Scalar(scalar),
            body,
        )
    }

    pub(super) fn while_loop(&mut self, condition: Option<&Expr>, body: &Expr) -> Result<Item> {
        self.module.output.unbounded_loop = true;
        self.repeat("loop", |printer| {
            if let Some(condition) = condition {
                let condition = printer.evaluate(condition)?;
                printer.line(format!("if {} == 0u {{ break; }}", condition.code));
            }
            printer.expr(body).map(drop)
        })
    }

    pub(super) fn for_loop(&mut self, pattern: &Pattern, over: &Expr, body: &Expr) -> Result<Item> {
        let turn = |printer: &mut Self, item: Item| {
            printer.bind(pattern, item)?;
            printer.expr(body).map(drop)
        };
        match self.operand(over)? {
            Item::Range(Range {
                start,
                end,
                inclusive: false,
            }) => {
                let counter =
                    self.count([&start.code, &end.code], start.scalar()?, |printer, i| {
                        turn(printer, Item::Data(i))
                    })?;
                self.check_loop(&start, counter);
                Ok(Item::UNIT)
            }
            range @ (Item::Range(_) | Item::Steps(_)) => {
                let Steps {
                    scalar,
                    any,
                    first,
                    last,
                    step,
                    descending,
                } = self.steps(range)?;
                let (next, more) = (self.module.fresh("n"), self.module.fresh("more"));
                self.line(format!("var {next} = {first}; var {more} = {any};"));
                self.repeat(&format!("while {more}"), |printer| {
                    let i = printer.value(&next, Ty::Scalar(scalar));
                    let sign = if descending { '-' } else { '+' };
                    printer.line(format!("{more} = {next} != {last}; {next} {sign}= {step};"));
                    turn(printer, Item::Data(i))
                })
            }
            over => {
                let (borrowed, array) = (matches!(over, Item::Reference(_)), over.referent());
                if let Item::View(row) = &array {
                    self.count(["0u", &row.axes[0].extent], Scalar::Usize, |printer, k| {
                        let element = printer.element(row, &[k.code]);
                        turn(printer, Item::Place(element).borrowed())
                    })?;
                    return Ok(Item::UNIT);
                }
                let (Item::Data(Data {
                    ty: Ty::Array(_, len),
                    ..
                })
                | Item::Place(Place {
                    ty: Ty::Array(_, len),
                    ..
                })) = array
                else {
                    return Err(Refusal::Construct(
                        "`for` goes over a range, an array or a row; write `for k in 0..x.len()`",
                    ));
                };
                self.count(["0u", &format!("{len}u")], Scalar::Usize, |printer, k| {
                    let item = printer.index(array, Item::Data(k))?;
                    turn(printer, if borrowed { item.borrowed() } else { item })
                })?;
                Ok(Item::UNIT)
            }
        }
    }
}
