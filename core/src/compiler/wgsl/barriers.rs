//! The barriers of a team, and which of them it can do without.
//!
//! Each phase is printed between two. Once the whole body is known, those that order nothing are
//! dropped, and only those that lie between two accesses to a buffer wait for buffers too.

use std::ops::Range;

use super::group::Level;
use super::item::Memory;
use super::printer::Printer;

/// Which end of a phase a barrier is at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Side {
    Before,
    After,
}

/// What is known of a body's accesses to memory that another invocation may write, by line.
#[derive(Clone, Debug, Default)]
pub(super) struct Barriers {
    /// The barriers of the whole team.
    placed: Vec<(usize, Side)>,
    last_access: Option<usize>,
    /// From the first access to a buffer to the last.
    buffer_accesses: Option<Range<usize>>,
    /// Whether there is an access outside every phase. If not, one phase ends as the next begins.
    has_loose_access: bool,
    /// The outermost loops.
    loops: Vec<Range<usize>>,
}

impl Barriers {
    pub(super) fn add_loop(&mut self, lines: Range<usize>) {
        self.loops.push(lines);
    }

    /// The lines that may run both before and after `line`.
    fn around(&self, line: usize) -> Range<usize> {
        let own = self.loops.iter().find(|lines| lines.contains(&line));
        own.cloned().unwrap_or(line..line)
    }
}

impl Printer<'_> {
    /// Notes an access to `memory`, which another invocation may write.
    pub(super) fn touch_shared(&mut self, memory: &Memory) {
        let (barriers, line) = (&mut self.barriers, self.lines.len());
        barriers.last_access = Some(line);
        barriers.has_loose_access |= self.level == Level::Team;
        if memory.scratch_len.is_none() {
            barriers.buffer_accesses.get_or_insert(line..line).end = line;
        }
    }

    /// Orders the accesses before it and after it, unless there can have been none before.
    pub(super) fn barrier(&mut self, side: Side) {
        const LANES: &str = "subgroupBarrier();";
        match self.level {
            _ if self.barriers.last_access.is_none() && self.loops == 0 => {}
            Level::Team => {
                self.barriers.placed.push((self.lines.len(), side));
                self.line("");
            }
            Level::Member
                if self.shape().lanes > 1 && self.lines.last().is_none_or(|last| last != LANES) =>
            {
                self.line(LANES);
            }
            _ => {}
        }
    }

    /// Prints the team's barriers in the lines that were left for them.
    pub(super) fn end_team(&mut self) {
        let barriers = &self.barriers;
        let mut previous = None;
        for &(line, side) in &barriers.placed {
            let around = barriers.around(line);
            let is_followed = barriers.last_access.is_some_and(|last| last > around.start);
            let is_repeated = previous
                .replace(line)
                .is_some_and(|previous| previous + 1 == line);
            let buffers = barriers.buffer_accesses.as_ref();
            let orders_buffers =
                buffers.is_some_and(|all| all.start <= around.end && all.end > around.start);
            // With no loose access, the barrier before a phase orders nothing. One on buffers is
            // kept all the same, since on an H100 `cg` is a tenth slower without it.
            let is_needless = is_repeated || !(barriers.has_loose_access || orders_buffers);
            if !is_followed || side == Side::Before && is_needless {
                continue;
            }
            let storage = if orders_buffers {
                " storageBarrier();"
            } else {
                ""
            };
            self.lines[line] = format!("workgroupBarrier();{storage}");
        }
    }
}
