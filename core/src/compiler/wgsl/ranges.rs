//! The methods of ranges.

use super::fault::Fault;
use super::item::{Data, Item, Range, Steps};
use super::jumps::Construct;
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::Expr;
use crate::data::Scalar;

impl Printer<'_> {
    pub(super) fn steps(&mut self, range: Item) -> Result<Steps> {
        let range = match range {
            Item::Range(range) => range,
            Item::Steps(steps) => return Ok(steps),
            _ => unreachable!("only ranges have steps"),
        };
        self.check_bounds(&range);
        let Range {
            start,
            end,
            inclusive,
            ..
        } = range;
        let scalar = start.scalar()?;
        let (first, end, step) = (
            self.define(start.code),
            self.define(end.code),
            scalar.literal(1),
        );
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

    /// The start of a slice of `len` items, and its end, which is not included.
    pub(super) fn slice_bounds(&mut self, range: &Range, len: &str) -> [String; 2] {
        let end = match range.written {
            [_, false] => len.to_owned(),
            _ if range.inclusive => {
                self.define(format!("min({}, 0xfffffffeu) + 1u", range.end.code))
            }
            _ => range.end.code.clone(),
        };
        [self.define(&range.start.code), end]
    }

    /// Prints a loop over a range or its steps.
    pub(super) fn each_number(
        &mut self,
        range: &Item,
        turn: impl FnOnce(&mut Self, Data) -> Result<()>,
    ) -> Result<()> {
        if let Item::Range(Range {
            start,
            end,
            inclusive: false,
            ..
        }) = range
        {
            let counter = self.count([&start.code, &end.code], start.scalar()?, turn)?;
            self.check_loop(start, counter);
            return Ok(());
        }
        let Steps {
            scalar,
            any,
            first,
            last,
            step,
            descending,
        } = self.steps(range.clone())?;
        let (next, more) = (self.module.fresh("n"), self.module.fresh("more"));
        self.line(format!("var {next} = {first}; var {more} = {any};"));
        let body = |printer: &mut Self| {
            let number = printer.value(&next, Ty::Scalar(scalar));
            let sign = if descending { '-' } else { '+' };
            printer.line(format!("{more} = {next} != {last}; {next} {sign}= {step};"));
            turn(printer, number).map(|()| Item::UNIT)
        };
        self.breakable(Construct::Loop(&format!("while {more}")), body)
            .map(drop)
    }

    /// The number of steps in a range, or the greatest word if there are more.
    pub(super) fn count_numbers(&mut self, range: &Item) -> Result<String> {
        let Steps {
            scalar,
            any,
            first,
            last,
            step,
            descending,
        } = self.steps(range.clone())?;
        let unsigned = scalar.unsigned().wgsl();
        let (low, high) = if descending {
            (last, first)
        } else {
            (first, last)
        };
        let later = format!("{unsigned}({high} - {low}) / max({unsigned}({step}), 1)");
        Ok(self.define(format!(
            "select(0u, u32(min({later}, 0xfffffffe)) + 1u, {any})"
        )))
    }

    pub(super) fn nth_number(&mut self, range: &Item, position: &str) -> Result<Item> {
        let Steps {
            scalar,
            first,
            step,
            descending,
            ..
        } = self.steps(range.clone())?;
        let (sign, own) = (if descending { '-' } else { '+' }, scalar.wgsl());
        let number = format!("{first} {sign} {own}({position}) * {step}");
        Ok(Item::Data(self.value(number, Ty::Scalar(scalar))))
    }

    pub(super) fn range_method(
        &mut self,
        range: Item,
        name: &'static str,
        arguments: &[Expr],
    ) -> Result<Item> {
        match (name, arguments, &range) {
            ("len", [], Item::Range(range)) if !range.inclusive => {
                self.check_bounds(range);
                let (start, end) = (&range.start.code, &range.end.code);
                let len = format!("select(0u, u32({end} - {start}), {start} < {end})");
                let len = self.value(len, Ty::Scalar(Scalar::U32));
                self.widen(Item::Data(len)).map(Item::Wide)
            }
            ("contains", [number, _], Item::Range(range)) => {
                let (number, mut holds) = (self.number(number)?, Item::data("1u", Ty::BOOL));
                let ends = [
                    (">=", &range.start),
                    (if range.inclusive { "<=" } else { "<" }, &range.end),
                ];
                for ((operator, end), _) in ends
                    .into_iter()
                    .zip(range.written)
                    .filter(|&(_, written)| written)
                {
                    let within =
                        self.operate(operator, vec![number.clone(), Item::Data(end.clone())])?;
                    holds = self.operate("&", vec![holds, within])?;
                }
                Ok(holds)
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
                let (steps, by) = (self.steps(range)?, self.operand(by)?);
                let by = self.low_word(by)?.code;
                self.raise_if(Fault::Assertion, &format!("{by} == 0u"));
                let Steps { first, last, .. } = &steps;
                let (own, unsigned) = (steps.scalar.wgsl(), steps.scalar.unsigned().wgsl());
                let (low, high, sign) = if steps.descending {
                    (last, first, '-')
                } else {
                    (first, last, '+')
                };
                // The span is divided by the old step first, so that nothing overflows.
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
            _ => self
                .stream(range)
                .and_then(|stream| self.stream_method(stream, name, arguments)),
        }
    }
}
