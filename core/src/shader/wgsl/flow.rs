//! Blocks, branches, loops and calls.
//!
//! Helpers and closures are inlined, since a WGSL function can take neither a view nor its
//! caller's variables. A body that returns early sits in a `switch` of one case, and breaks out.

use std::mem;

use super::item::{Data, Item, Place, Range, Steps};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::shader::refusal::Fault;
use crate::shader::{Expr, Function, Pattern, Refusal};

/// Helpers nested more deeply than this are taken to be recursive.
const MAX_DEPTH: usize = 32;

/// How the body being inlined is left early.
#[derive(Debug, Default)]
pub(super) struct Exit {
    /// Says that it is returning. Made at its first `return`.
    flag: Option<Place>,
    result: Option<Place>,
    returns: usize,
}

impl Printer<'_> {
    pub(super) fn inline(&mut self, function: Function, arguments: Vec<Item>) -> Result<Item> {
        if self.depth == MAX_DEPTH {
            return Err(Refusal::Construct(
                "a GPU cannot run helpers that call each other in a circle; write a loop",
            ));
        }
        let caller = mem::replace(&mut self.facts, function.facts.into());
        self.depth += 1;
        let result = self.enter(function.parameters, arguments, function.body)?;
        self.depth -= 1;
        self.facts = caller;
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
        // Room for the `switch`.
        self.line("");
        for (parameter, argument) in parameters.iter().zip(arguments) {
            self.bind(parameter, argument)?;
        }
        let value = self.operand(body)?;
        self.locals.truncate(scope);
        let Exit {
            flag: Some(flag),
            mut result,
            ..
        } = mem::replace(&mut self.exit, outer)
        else {
            return Ok(value);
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
        };
        Ok(self.jump("break;"))
    }

    pub(super) fn jump(&mut self, statement: &str) -> Item {
        self.line(statement);
        Item::Never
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
        self.block(&format!("if {} {test} 0u", left.code), |printer| {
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
        let (mut result, mut continues) = (None, false);
        for (head, arm) in [
            (&*format!("if {} != 0u", condition.code), then),
            ("else", otherwise),
        ] {
            self.block(head, |printer| {
                let value = printer.operand(arm)?;
                continues |= !matches!(value, Item::Never);
                printer.merge(&mut result, value)
            })?;
        }
        Ok(if continues {
            self.merged(result)
        } else {
            Item::Never
        })
    }

    /// Prints a loop, and passes on any `return` that breaks out of it.
    pub(super) fn repeat(
        &mut self,
        head: &str,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Item> {
        let (returns, scope) = (self.exit.returns, self.locals.len());
        self.loops += 1;
        self.block(head, body)?;
        self.loops -= 1;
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
    pub(super) fn count(
        &mut self,
        [start, end, step]: [&str; 3],
        ty: Ty,
        body: impl FnOnce(&mut Self, Data) -> Result<()>,
    ) -> Result<Item> {
        let i = self.module.fresh("n");
        self.repeat(
            &format!("for (var {i} = {start}; {i} < {end}; {i} += {step})"),
            |printer| {
                let index = printer.value(&i, ty);
                body(printer, index)
            },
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
                let one = start.scalar()?.literal(1);
                self.count([&start.code, &end.code, &one], start.ty, |printer, i| {
                    turn(printer, Item::Data(i))
                })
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
                    let bounds = ["0u", &row.axes[0].extent, "1u"];
                    return self.count(bounds, Ty::USIZE, |printer, k| {
                        let element = printer.element(row, &[k.code]);
                        turn(printer, Item::Place(element).borrowed())
                    });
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
                self.count(["0u", &format!("{len}u"), "1u"], Ty::USIZE, |printer, k| {
                    let item = printer.index(array, Item::Data(k))?;
                    turn(printer, if borrowed { item.borrowed() } else { item })
                })
            }
        }
    }

    fn steps(&mut self, range: Item) -> Result<Steps> {
        let Range {
            start,
            end,
            inclusive,
        } = match range {
            Item::Range(range) => range,
            Item::Steps(steps) => return Ok(steps),
            _ => unreachable!("only ranges have steps"),
        };
        let scalar = start.scalar()?;
        let (first, end, step) = (start.code, end.code, scalar.literal(1));
        let (any, last) = if inclusive {
            (format!("{first} <= {end}"), end)
        } else {
            (
                format!("{first} < {end}"),
                self.define(format!("{end} - {step}")),
            )
        };
        Ok(Steps {
            scalar,
            any: self.define(any),
            first,
            last,
            step,
            descending: false,
        })
    }

    pub(super) fn range_method(
        &mut self,
        range: Item,
        name: &'static str,
        arguments: &[Expr],
    ) -> Result<Item> {
        match (name, arguments, &range) {
            (
                "len",
                [],
                Item::Range(Range {
                    start,
                    end,
                    inclusive: false,
                }),
            ) => {
                let len = format!(
                    "select(0u, u32({1} - {0}), {0} < {1})",
                    start.code, end.code
                );
                Ok(Item::Data(self.value(len, Ty::USIZE)))
            }
            ("is_empty", [], _) => {
                let steps = self.steps(range)?;
                Ok(Item::Data(
                    self.value(format!("u32(!{})", steps.any), Ty::BOOL),
                ))
            }
            ("rev", [], _) => {
                let steps = self.steps(range)?;
                let descending = !steps.descending;
                Ok(Item::Steps(Steps {
                    first: steps.last,
                    last: steps.first,
                    descending,
                    ..steps
                }))
            }
            ("step_by", [by], _) => {
                let (steps, by) = (self.steps(range)?, self.evaluate(by)?.code);
                self.raise_if(Fault::Assertion, &format!("{by} == 0u"));
                let Steps { first, last, .. } = &steps;
                let (own, unsigned) = (steps.scalar.wgsl(), steps.scalar.unsigned().wgsl());
                let (low, high, sign) = if steps.descending {
                    (last, first, '-')
                } else {
                    (first, last, '+')
                };
                // Counted in the old steps, so that nothing overflows.
                let old = self.define(format!("max({unsigned}({}), 1)", steps.step));
                let by = self.define(format!("{unsigned}(max({by}, 1u))"));
                let span = self.define(format!(
                    "{unsigned}({high} - {low}) / {old} / {by} * {by} * {old}"
                ));
                let last = self.define(format!("{first} {sign} {own}({span})"));
                Ok(Item::Steps(Steps {
                    last,
                    step: self.define(format!("{own}({old} * {by})")),
                    ..steps
                }))
            }
            _ => Err(Refusal::Method(name, "a range")),
        }
    }
}
