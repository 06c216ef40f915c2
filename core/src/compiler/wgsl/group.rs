//! Invocations that run one piece of a team's body together, and how they keep in step.
//!
//! Every invocation of a workgroup runs the team's body, and so computes the same values and takes
//! the same branches. A phase there shares its range among the members. A member is one or more
//! lanes of a subgroup, and the same holds one level down: every lane runs the member's code, and
//! a nested phase shares its range among the lanes. A phase nested deeper still is a plain loop.
//!
//! Whatever must happen once (a write, an atomic, `team.once`) is left to the first invocation of
//! those that run it, between two barriers.
//!
//! WGSL cannot say which memory a `subgroupBarrier()` orders. The back end decides that for the
//! ones printed here, from [`Wgsl::lanes_share_buffers`](super::Wgsl::lanes_share_buffers).

use std::mem;

use super::TeamShape;
use super::barriers::Side;
use super::item::{Data, Item, Place};
use super::printer::{Printer, Result};
use super::reducer::{Reducer, Step};
use crate::data::Scalar;

/// How many blocks of a team are joined after each exchange through workgroup memory.
const RADIX: u32 = 8;

/// Which invocations run this point of a body together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Level {
    Team,
    Member,
    Alone,
}

/// How a group does a piece of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sharing {
    /// Each invocation does a part.
    Divided,
    /// Each does all of it, as with the code around it.
    Repeated,
}

impl Printer<'_> {
    pub(super) fn shape(&self) -> TeamShape {
        self.module
            .target
            .team
            .expect("checked when the team started")
    }

    /// This invocation's rank among those that share a phase here, and their number.
    pub(super) fn place_in_group(&self) -> (&'static str, u32) {
        match self.level {
            Level::Team => ("member", self.shape().size),
            Level::Member => ("lane", self.shape().lanes),
            Level::Alone => ("0u", 1),
        }
    }

    pub(super) fn at_level<T>(
        &mut self,
        level: Level,
        inside: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = (
            mem::replace(&mut self.level, level),
            mem::replace(&mut self.phase_start, self.module.names + 1),
        );
        let starts_member = level == Level::Member;
        if starts_member {
            self.effects.member_writes = Some(Vec::new());
        }
        let result = inside(self);
        if starts_member {
            self.effects.member_writes = None;
        }
        (self.level, self.phase_start) = outer;
        result
    }

    /// Prints a phase or a `once` divided among the group, unless it then assigns a variable from
    /// outside it. Every invocation has its own copy of that, so each must do all the work.
    pub(super) fn shared_if_possible(
        &mut self,
        print: impl Fn(&mut Self, Sharing) -> Result<Item>,
    ) -> Result<Item> {
        let (start, escaped) = (self.lines.len(), self.escaped.take());
        let (names, before) = (
            self.module.names,
            (self.barriers.clone(), self.effects.assigned.clone()),
        );
        let mut value = print(self, Sharing::Divided)?;
        if self.escaped.take().is_some_and(|born| born <= names) {
            self.lines.truncate(start);
            (self.barriers, self.effects.assigned) = before;
            value = print(self, Sharing::Repeated)?;
        }
        self.escaped = escaped.into_iter().chain(self.escaped).min();
        Ok(value)
    }

    /// Has one invocation do `work`, and gives its result to the others.
    pub(super) fn once(&mut self, work: impl FnOnce(&mut Self) -> Result<Item>) -> Result<Item> {
        let first = match self.level {
            Level::Team => "local == 0u",
            Level::Member if self.shape().lanes > 1 => "lane == 0u",
            _ => return self.at_level(Level::Alone, work),
        };
        let mut result = None;
        self.barrier(Side::Before);
        self.block(&format!("if {first}"), |printer| {
            let value = printer.at_level(Level::Alone, work)?;
            printer.merge(&mut result, value)
        })?;
        self.barrier(Side::After);
        let Some(result) = result else {
            return Ok(Item::UNIT);
        };
        if self.level == Level::Team {
            let posted = self.post(&result, first, "0", 1)?;
            return Ok(Item::Data(self.value(format!("{posted}[0]"), result.ty)));
        }
        self.butterfly(&result, self.shape().lanes, |printer, other, if_upper| {
            printer.block(if_upper, |printer| printer.write(&result, &other))
        })?;
        Ok(Item::Data(self.load(&result)))
    }

    /// Where `condition` holds, puts `value` in `slot` of a workgroup array. Returns its name.
    fn post(&mut self, value: &Place, condition: &str, slot: &str, slots: u32) -> Result<String> {
        let ty = self.module.name(&value.ty)?;
        let name = format!("k_posted{slots}_{ty}");
        if self.module.is_new(&name) {
            self.module
                .workgroup(&name, &ty, value.ty.room(), slots as usize);
        }
        self.line("workgroupBarrier();");
        self.line(format!(
            "if {condition} {{ {name}[{slot}] = {}; }}",
            value.code
        ));
        self.line("workgroupBarrier();");
        Ok(name)
    }

    /// Pairs off blocks of 1, 2, 4... ranks of the group, up to `width`, within a subgroup. `meet`
    /// gets what `own` holds in the other block, and an `if` that only the upper block takes. It
    /// must leave `own` the same in both.
    fn butterfly(
        &mut self,
        own: &Place,
        width: u32,
        mut meet: impl FnMut(&mut Self, Data, &str) -> Result<()>,
    ) -> Result<()> {
        let (rank, _) = self.place_in_group();
        for block in (0..width.ilog2()).map(|power| 1 << power) {
            let apart = if self.level == Level::Team {
                block * self.shape().lanes
            } else {
                block
            };
            let value = self.load(own);
            let other = self.shuffle(&value, "Xor", &format!("{apart}u"))?;
            meet(self, other, &format!("if ({rank} & {block}u) != 0u"))?;
        }
        Ok(())
    }

    /// Joins the group's `total`s in order. `before` is joined to those of the lower ranks.
    pub(super) fn join_group(
        &mut self,
        reducer: &Reducer,
        commutes: bool,
        total: &Place,
        before: Option<&Place>,
    ) -> Result<()> {
        let (_, width) = self.place_in_group();
        let mut block = width;
        if self.level == Level::Team {
            let in_subgroup = self
                .module
                .target
                .subgroup
                .map_or(1, |size| size / self.shape().lanes);
            block = in_subgroup.min(1 << width.trailing_zeros());
        }
        self.butterfly(total, block, |printer, other, if_upper| {
            let (own, right) = (printer.load(total), printer.variable_from(&other)?);
            if before.is_some() || !commutes {
                printer.block(if_upper, |printer| {
                    printer.write(total, &other)?;
                    printer.write(&right, &own)?;
                    printer.prepend(reducer, total, before)
                })?;
            }
            printer.accumulate(reducer, total, Item::Place(right))
        })?;
        while block < width {
            self.join_blocks(reducer, block, total, before)?;
            block *= RADIX;
        }
        Ok(())
    }

    /// Joins neighbouring blocks of a team, in each of which the members have the same `total`.
    fn join_blocks(
        &mut self,
        reducer: &Reducer,
        block: u32,
        total: &Place,
        before: Option<&Place>,
    ) -> Result<()> {
        let TeamShape { size, lanes, .. } = self.shape();
        let (blocks, own) = (
            size.div_ceil(block),
            self.define(format!("member / {block}u")),
        );
        let posted = self.post(
            total,
            &format!("local % {}u == 0u", block * lanes),
            &own,
            size,
        )?;
        let first = self.define(format!("{own} / {RADIX}u * {RADIX}u"));
        self.line(format!("{} = {posted}[{first}];", total.code));
        let end = format!("{}u", blocks.min(RADIX));
        self.count(["1u", &end], Scalar::Usize, |printer, k| {
            let next = printer.define(format!("{first} + {}", k.code));
            printer.block(&format!("if {next} == {own}"), |printer| {
                printer.prepend(reducer, total, before)
            })?;
            printer.block(&format!("if {next} < {blocks}u"), |printer| {
                let other = printer.value(format!("{posted}[{next}]"), total.ty.clone());
                printer.accumulate(reducer, total, Item::Data(other))
            })
        })
        .map(drop)
    }

    /// Joins `value` to the left of `before`, if there is one.
    fn prepend(&mut self, reducer: &Reducer, value: &Place, before: Option<&Place>) -> Result<()> {
        let Some(before) = before else { return Ok(()) };
        let operands = vec![self.load(value), self.load(before)];
        let joined = self.step(reducer, Step::Join, operands)?;
        self.write(before, &joined)
    }

    /// Joins `value` to the right of `total`.
    pub(super) fn accumulate(
        &mut self,
        reducer: &Reducer,
        total: &Place,
        value: Item,
    ) -> Result<()> {
        let operands = vec![self.load(total), self.data(value)?];
        let joined = self.step(reducer, Step::Join, operands)?;
        self.write(total, &joined)
    }
}
