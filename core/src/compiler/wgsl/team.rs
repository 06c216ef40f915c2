//! A team's methods, its scratch and its phases.

use std::rc::Rc;

use super::TeamShape;
use super::effects::Source;
use super::fault::Fault;
use super::group::Level;
use super::item::{Axis, Data, Item, Range, View};
use super::printer::{Printer, Result};
use super::reducer::{Reducer, Step};
use super::ty::Ty;
use crate::compiler::{Expr, Refusal};
use crate::data::Type;

/// The greatest end of a phase's range. It leaves room for the last step, so that the loop ends.
const LAST_END: &str = "0xffff0000u";

impl Printer<'_> {
    pub(super) fn start_team(&mut self) -> Result<Item> {
        let shape = self
            .module
            .target
            .team
            .ok_or(Refusal::Construct("a team kernel needs a team policy"))?;
        self.line(format!(
            "let member = local / {0}u; let lane = local % {0}u;",
            shape.lanes
        ));
        self.level = Level::Team;
        Ok(Item::Team)
    }

    pub(super) fn scratch(
        &mut self,
        kernel: &str,
        element: Type,
        len: usize,
        per_member: bool,
    ) -> Result<Item> {
        let TeamShape { size, lanes, .. } = self.shape();
        let len = len.saturating_mul(if per_member { size as usize } else { 1 });
        self.scratches += 1;
        let name = format!("k_{kernel}_scratch{}", self.scratches);
        let (memory, stored) = self.module.memory(name, &element.into(), true, false)?;
        self.module
            .workgroup(&memory.name, &stored, element.size(), len);
        let axes = vec![Axis {
            greatest: (len > 0).then(|| self.module.fresh("k_greatest")),
            ..Axis::new(format!("{len}u"), "1u".to_owned())
        }];
        let view = View {
            memory: Rc::new(memory),
            source: Source::default(),
            element: element.into(),
            offset: "0u".to_owned(),
            axes,
        };

        self.touch_shared();
        self.barrier();
        let zero = Data {
            code: format!("{}()", self.module.name(&view.element)?),
            ty: view.element.clone(),
        };
        self.count_part(
            ["local", &view.axes[0].extent, &format!("{}u", size * lanes)],
            ["0u", &view.axes[0].extent],
            Ty::USIZE,
            |printer, k| {
                let element = printer.element(&view, &[k.code]);
                printer.write(&element, &zero)
            },
        )?;
        self.barrier();
        Ok(view.into())
    }

    pub(super) fn team_method(&mut self, name: &'static str, arguments: &[Expr]) -> Result<Item> {
        let TeamShape {
            size,
            vector_length,
            ..
        } = self.shape();
        let mut number = |code: String| self.uniform(&code, Ty::USIZE);
        let up_to = |end| Range {
            start: Data {
                code: "0u".to_owned(),
                ty: Ty::USIZE,
            },
            end,
            inclusive: false,
        };
        Ok(match (name, arguments) {
            ("league_rank", []) => Item::Data(number("rank".to_owned())),
            ("league_size", []) => Item::Data(number("league".to_owned())),
            ("size", []) => Item::Data(number(format!("{size}u"))),
            ("vector_length", []) => Item::Data(number(format!("{vector_length}u"))),
            ("members", []) => Item::Phase(up_to(number(format!("{size}u")))),
            ("threads" | "vector", [range]) => match self.operand(range)? {
                Item::Range(range) => Item::Phase(range),
                end => Item::Phase(up_to(self.data(end)?)),
            },
            ("once", [work]) => self.once(|printer| printer.call(work, Vec::new()))?,
            _ => return Err(Refusal::Method(name, "a team")),
        })
    }

    pub(super) fn phase(
        &mut self,
        name: &'static str,
        range: &Range,
        arguments: &[Expr],
    ) -> Result<Item> {
        self.module.output.vector_phase |= self.level == Level::Member;
        let starts_at_zero = self.effects.meaning(&range.start.code) == "0";
        self.module.output.whole_vector |= self.level == Level::Member && starts_at_zero;
        let (reducer, data, first, output) = match (name, arguments) {
            ("for_each", [data, body]) => {
                let data = self.operand(data)?;
                self.check_covers(&data, range);
                self.share(range, false, |printer, i| {
                    let item = printer.zipped(data, &i)?;
                    printer.call(body, vec![i, item]).map(drop)
                })?;
                return Ok(Item::UNIT);
            }
            ("reduce", [reducer, data, body]) => (reducer, data, body, None),
            ("scan", [reducer, data, contribution, output]) => {
                (reducer, data, contribution, Some(output))
            }
            _ => return Err(Refusal::Method(name, "a phase")),
        };
        let (Item::Reducer(bound), data) = (self.operand(reducer)?, self.operand(data)?) else {
            unreachable!("the macro put a reducer here")
        };
        let (shader, fields) = (
            bound.shader.ok_or(Refusal::Reducer)?,
            bound.fields.map_err(Refusal::TooWide)?,
        );
        self.check_covers(&data, range);
        let mut at = 0;
        let reducer = Reducer::new(shader, |ty| self.module.constant(ty, &fields, &mut at))?;
        let identity = self.step(&reducer, Step::Identity, Vec::new())?;
        let total = self.variable_from(&identity)?;
        self.share(range, output.is_some() || !bound.commutes, |printer, i| {
            let item = output
                .is_none()
                .then(|| printer.zipped(data.clone(), &i))
                .transpose()?;
            let value = printer.call(first, [i].into_iter().chain(item).collect())?;
            printer.accumulate(&reducer, &total, value)
        })?;
        let running = output.map(|_| self.variable_from(&identity)).transpose()?;
        self.join_group(&reducer, bound.commutes, &total, running.as_ref())?;
        if let Some((output, running)) = output.zip(running) {
            self.share(range, true, |printer, i| {
                let (before, value) = (
                    printer.load(&running),
                    printer.call(first, vec![i.clone()])?,
                );
                printer.accumulate(&reducer, &running, value)?;
                let ty = Ty::Struct(
                    ["before", "after"]
                        .map(|field| (field.to_owned(), before.ty.clone()))
                        .into(),
                );
                let sides = vec![before, printer.load(&running)];
                let (item, prefix) = (printer.zipped(data, &i)?, printer.construct(ty, sides)?);
                printer
                    .call(output, vec![i, item, Item::Data(prefix)])
                    .map(drop)
            })?;
        }
        let total = vec![self.load(&total)];
        self.step(&reducer, Step::Finish, total).map(Item::Data)
    }

    /// Shares a range among the group, between barriers. Neighbours take neighbouring indices,
    /// which is fastest, unless each must take one block to keep a join `in_order`.
    fn share(
        &mut self,
        range: &Range,
        in_order: bool,
        body: impl FnOnce(&mut Self, Item) -> Result<()>,
    ) -> Result<()> {
        let (rank, width) = self.place_in_group();
        let Range { start, end, .. } = range;
        let is_cut = format!("{} > max({}, {LAST_END})", end.code, start.code);
        self.raise_if(Fault::Narrowing, &is_cut);
        let end = self.define(format!("min({}, {LAST_END})", end.code));
        let start = self.define(format!("min({}, {end})", start.code));
        let (first, end, step) = if in_order {
            let block = self.define(format!("({end} - {start} + {}u) / {width}u", width - 1));
            let first = self.define(format!("{start} + {rank} * {block}"));
            (
                first.clone(),
                self.define(format!("min({first} + {block}, {end})")),
                1,
            )
        } else {
            (format!("{start} + {rank}"), end, width)
        };
        self.barrier();
        let inner = if self.level == Level::Team {
            Level::Member
        } else {
            Level::Alone
        };
        self.count_part(
            [&first, &end, &format!("{step}u")],
            [&range.start.code, &range.end.code],
            Ty::USIZE,
            |printer, i| printer.at_level(inner, |printer| body(printer, Item::Data(i))),
        )?;
        self.barrier();
        Ok(())
    }
}
