//! Teams as workgroups.
//!
//! Every invocation of a workgroup runs the team's body, and so computes the same values and takes
//! the same branches. A phase there shares its range among the members. A member is one or more
//! lanes of a subgroup, and the same holds one level down: every lane runs the member's code, and
//! a nested phase shares its range among the lanes. A phase nested deeper still is a plain loop.
//!
//! Whatever must happen once (a write, an atomic, `team.once`) is left to the first invocation of
//! those that run it, between two barriers.

use std::mem;
use std::rc::Rc;

use super::TeamShape;
use super::item::{Axis, Data, Item, Place, Range, View};
use super::printer::{Printer, Result};
use super::reducer::{Reducer, Step};
use super::ty::Ty;
use crate::shader::{Expr, Refusal, Type};

const TEAM_BARRIER: &str = "workgroupBarrier(); storageBarrier();";

/// Which invocations run this point of a body together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Level {
    Team,
    Member,
    Alone,
}

impl Printer<'_> {
    fn shape(&self) -> TeamShape {
        self.module
            .target
            .team
            .expect("checked when the team started")
    }

    /// Which of how many this invocation is, among those that share a phase here.
    fn place_in_group(&self) -> (&'static str, u32) {
        match self.level {
            Level::Team => ("member", self.shape().size),
            Level::Member => ("lane", self.shape().lanes),
            Level::Alone => ("0u", 1),
        }
    }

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

    /// Nothing follows a last barrier: the workgroup's next team has memory of its own, and starts
    /// with a barrier if it reuses workgroup memory.
    pub(super) fn end_team(&mut self) {
        self.lines.pop_if(|line| line == TEAM_BARRIER);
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
            extent: format!("{len}u"),
            stride: "1u".to_owned(),
        }];
        let view = View {
            memory: Rc::new(memory),
            element: element.into(),
            offset: "0u".to_owned(),
            axes,
        };

        self.shared = true;
        self.barrier();
        let zero = Data {
            code: format!("{}()", self.module.name(&view.element)?),
            ty: view.element.clone(),
        };
        self.count(
            ["local", &view.axes[0].extent, &format!("{}u", size * lanes)],
            Ty::USIZE,
            |printer, k| {
                let element = printer.element(&view, &[k.code]);
                printer.write(&element, &zero)
            },
        )?;
        self.barrier();
        Ok(view.into())
    }

    /// Orders the accesses before it and after it, unless there can have been none before.
    fn barrier(&mut self) {
        let barrier = match self.level {
            _ if !self.shared && self.loops == 0 => return,
            Level::Team => TEAM_BARRIER,
            Level::Member if self.shape().lanes > 1 => "subgroupBarrier();",
            _ => return,
        };
        if self.lines.last().is_none_or(|last| last != barrier) {
            self.line(barrier);
        }
    }

    fn at_level<T>(
        &mut self,
        level: Level,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = (
            mem::replace(&mut self.level, level),
            mem::replace(&mut self.phase_start, self.module.names),
        );
        let result = inside(self);
        (self.level, self.phase_start) = outer;
        result
    }

    /// Has one invocation do `work`, and gives its result to the others.
    pub(super) fn once(&mut self, work: impl FnOnce(&mut Self) -> Result<Item>) -> Result<Item> {
        let first = match self.level {
            Level::Team => "if local == 0u",
            Level::Member if self.shape().lanes > 1 => "if lane == 0u",
            _ => return self.at_level(Level::Alone, work),
        };
        let mut result = None;
        self.barrier();
        self.block(first, |printer| {
            let value = printer.at_level(Level::Alone, work)?;
            printer.merge(&mut result, value)
        })?;
        self.barrier();
        let Some(result) = result else {
            return Ok(Item::UNIT);
        };
        if self.level == Level::Team {
            let value = self.load(&result);
            let posted = self.post(&value, 1)?;
            return Ok(Item::Data(self.value(format!("{posted}[0]"), value.ty)));
        }
        self.butterfly(&result, |printer, other, is_upper| {
            printer.block(&format!("if {is_upper}"), |printer| {
                printer.write(&result, &other)
            })
        })?;
        Ok(Item::Data(self.load(&result)))
    }

    /// Puts the values of the first `members` in a workgroup array, and returns its name.
    fn post(&mut self, value: &Data, members: u32) -> Result<String> {
        let ty = self.module.name(&value.ty)?;
        let name = format!("k_posted{members}_{ty}");
        if self.module.is_new(&name) {
            self.module
                .workgroup(&name, &ty, value.ty.room(), members as usize);
        }
        self.line("workgroupBarrier();");
        self.line(format!(
            "if lane == 0u && member < {members}u {{ {name}[member] = {}; }}",
            value.code
        ));
        self.line("workgroupBarrier();");
        Ok(name)
    }

    /// Pairs off blocks of 1, 2, 4... of the group. `meet` gets what `own` holds in the other
    /// block, and whether this block is the upper one. It must leave `own` the same in both.
    fn butterfly(
        &mut self,
        own: &Place,
        mut meet: impl FnMut(&mut Self, Data, &str) -> Result<()>,
    ) -> Result<()> {
        let (rank, width) = self.place_in_group();
        for block in (0..)
            .map(|power| 1_u32 << power)
            .take_while(|&block| block < width)
        {
            let (value, is_upper) = (self.load(own), format!("({rank} & {block}u) != 0u"));
            if self.level == Level::Member {
                let other = self.shuffle(&value, "Xor", &format!("{block}u"))?;
                meet(self, other, &is_upper)?;
                continue;
            }
            // A team's size need not be a power of two, so the other block may be short or missing.
            let posted = self.post(&value, width)?;
            let first = self.define(format!("(member ^ {block}u) & ~{}u", block - 1));
            self.block(&format!("if {first} < {width}u"), |printer| {
                let other = printer.value(format!("{posted}[{first}]"), value.ty);
                meet(printer, other, &is_upper)
            })?;
        }
        Ok(())
    }

    /// Joins the group's `total`s in order. `before` is joined to those of the lower ranks.
    fn join_group(
        &mut self,
        reducer: &Reducer,
        total: &Place,
        before: Option<&Place>,
    ) -> Result<()> {
        self.butterfly(total, |printer, other, is_upper| {
            let (own, right) = (printer.load(total), printer.variable_from(&other)?);
            printer.block(&format!("if {is_upper}"), |printer| {
                printer.write(total, &other)?;
                printer.write(&right, &own)?;
                before.map_or(Ok(()), |before| {
                    let operands = vec![other, printer.load(before)];
                    let joined = printer.step(reducer, Step::Join, operands)?;
                    printer.write(before, &joined)
                })
            })?;
            printer.accumulate(reducer, total, Item::Place(right))
        })
    }

    fn accumulate(&mut self, reducer: &Reducer, total: &Place, value: Item) -> Result<()> {
        let operands = vec![self.load(total), self.data(value)?];
        let joined = self.step(reducer, Step::Join, operands)?;
        self.write(total, &joined)
    }

    pub(super) fn team_method(&mut self, name: &'static str, arguments: &[Expr]) -> Result<Item> {
        let TeamShape {
            size,
            vector_length,
            ..
        } = self.shape();
        let mut number = |code: String| self.value(code, Ty::USIZE);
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
        let (reducer, data, first, output) = match (name, arguments) {
            ("for_each", [data, body]) => {
                let data = self.operand(data)?;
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
        self.join_group(&reducer, &total, running.as_ref())?;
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
        // Leaves room for the last step, so that the loop ends.
        let end = self.define(format!(
            "min({}, 0xffff0000u) + {}u",
            range.end.code,
            u32::from(range.inclusive)
        ));
        let start = self.define(format!("min({}, {end})", range.start.code));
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
        self.count(
            [&first, &end, &format!("{step}u")],
            Ty::USIZE,
            |printer, i| printer.at_level(inner, |printer| body(printer, Item::Data(i))),
        )?;
        self.barrier();
        Ok(())
    }
}
