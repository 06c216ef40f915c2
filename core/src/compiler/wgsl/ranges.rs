//! The methods of ranges.

use super::fault::Fault;
use super::item::{Item, Range, Steps};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Expr, Refusal};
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
        } = range;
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
            ("len", [], Item::Range(range)) if !range.inclusive => {
                self.check_bounds(range);
                let (start, end) = (&range.start.code, &range.end.code);
                let len = format!("select(0u, u32({end} - {start}), {start} < {end})");
                let len = self.value(len, Ty::Scalar(Scalar::U32));
                self.widen(Item::Data(len)).map(Item::Wide)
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
            _ => Err(Refusal::Method(name, "a range")),
        }
    }
}
