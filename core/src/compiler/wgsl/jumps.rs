//! `return`, `break` and `continue`, which in WGSL reach only the innermost loop or `switch`.
//!
//! A block that can be left early is a `switch` of one case. A jump past several constructs sets
//! its target's flag, and each construct on the way is followed by a test of that flag.

use std::collections::BTreeSet;

use super::effects::Assigned;
use super::item::{Item, Place};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::Expr;

/// The value of a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Jump {
    Break = 1,
    Continue,
}

/// What a jump can leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Construct<'a> {
    /// An inlined body. No jump goes past it, so it needs a `switch` only if one goes to it.
    Function,
    Block,
    /// A loop with this head, which may run no turn or end by itself.
    Loop(&'a str),
    /// A `loop`, which only a jump ends.
    Forever,
}

/// A construct that is being printed.
#[derive(Debug, Default)]
pub(super) struct Frame {
    flag: Option<Place>,
    result: Option<Place>,
    /// What is assigned at every `break` to it, if there is one.
    assigned: Option<Assigned>,
    /// The jumps that go past it, each with the position of its target among the frames.
    crossings: BTreeSet<(usize, Jump)>,
}

/// One of the body's own loops or labelled blocks, by the positions of its frames.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub(super) label: Option<&'static str>,
    /// What `break` leaves.
    pub(super) whole: usize,
    /// What `continue` starts again.
    pub(super) turn: usize,
}

impl Printer<'_> {
    /// Prints a construct. Its value is that of `inside` or of a jump to it.
    pub(super) fn breakable(
        &mut self,
        construct: Construct<'_>,
        inside: impl FnOnce(&mut Self) -> Result<Item>,
    ) -> Result<Item> {
        let (start, scope, jumps) = (self.lines.len(), self.locals.len(), self.effects.jumps);
        let (before, is_loop) = (
            self.effects.assigned.clone(),
            matches!(construct, Construct::Loop(_) | Construct::Forever),
        );
        // A placeholder for the head.
        self.line("");
        self.frames.push(Frame::default());
        self.loops += usize::from(is_loop);
        let mut value = inside(self)?;
        self.loops -= usize::from(is_loop);
        self.locals.truncate(scope);
        let mut frame = self.frames.pop().expect("it was pushed");
        self.effects.jumps = jumps + frame.crossings.len();
        let head = match construct {
            Construct::Function if frame.assigned.is_none() => return Ok(value),
            Construct::Function | Construct::Block => "switch 0u { default",
            Construct::Loop(head) => head,
            Construct::Forever => "loop",
        };
        match construct {
            Construct::Loop(_) => (value, self.effects.assigned) = (Item::UNIT, before),
            Construct::Forever => value = Item::Never,
            _ => {}
        }
        let ends = !matches!(value, Item::Never) || frame.assigned.is_some();
        self.effects.assigned = match (&value, frame.assigned) {
            (Item::Never, Some(at_jumps)) => at_jumps,
            (_, at_jumps) => self.meet(at_jumps),
        };
        self.merge(&mut frame.result, value)?;
        let reset = frame
            .flag
            .map_or_else(String::new, |flag| format!("{} = 0u; ", flag.code));
        self.lines[start] = format!("{reset}{head} {{");
        self.line(if is_loop { "}" } else { "}}" });
        if is_loop && self.loops == 0 {
            self.barriers.add_loop(start..self.lines.len());
        }
        frame
            .crossings
            .into_iter()
            .for_each(|(to, jump)| self.pass_on(to, jump));
        Ok(if ends {
            self.merged(frame.result)
        } else {
            Item::Never
        })
    }

    /// After a construct that a jump has left, takes that jump a step further.
    fn pass_on(&mut self, to: usize, jump: Jump) {
        let flag = self.frames[to]
            .flag
            .clone()
            .expect("a jump that crosses has a flag")
            .code;
        let step = match jump {
            Jump::Continue if to + 1 == self.frames.len() => format!("{flag} = 0u; continue;"),
            _ => "break;".to_owned(),
        };
        self.line(format!("if {flag} == {}u {{ {step} }}", jump as u32));
        if let [_, .., innermost] = &mut self.frames[to..] {
            innermost.crossings.insert((to, jump));
        }
    }

    /// Jumps to the frame at the position `to`.
    pub(super) fn jump(&mut self, to: usize, jump: Jump) -> Result<Item> {
        self.effects.jumps += 1;
        if jump == Jump::Break {
            let others = self.frames[to].assigned.take();
            self.frames[to].assigned = Some(self.meet(others));
        }
        if to + 1 == self.frames.len() {
            self.line(if jump == Jump::Break {
                "break;"
            } else {
                "continue;"
            });
            return Ok(Item::Never);
        }
        let flag = self.frames[to]
            .flag
            .take()
            .map_or_else(|| self.variable(&Ty::BOOL), Ok)?;
        self.line(format!("{} = {}u; break;", flag.code, jump as u32));
        self.frames[to].flag = Some(flag);
        let innermost = self.frames.last_mut().expect("there is the target");
        innermost.crossings.insert((to, jump));
        Ok(Item::Never)
    }

    /// Leaves the innermost loop where `condition` holds.
    pub(super) fn break_if(&mut self, condition: &str) -> Result<()> {
        let innermost = self.frames.len() - 1;
        self.block(&format!("if {condition}"), |printer| {
            printer.jump(innermost, Jump::Break).map(drop)
        })
    }

    /// Leaves the frame at the position `to`, with this value.
    pub(super) fn leave(&mut self, to: usize, value: Item) -> Result<Item> {
        let mut result = self.frames[to].result.take();
        self.merge(&mut result, value)?;
        self.frames[to].result = result;
        self.jump(to, Jump::Break)
    }

    pub(super) fn leave_loop(&mut self, label: Option<&str>, value: &Expr) -> Result<Item> {
        let value = self.operand(value)?;
        self.leave(self.target(label).whole, value)
    }

    /// The target of a `break` or a `continue`. Rust allows none without a label in a labelled block.
    pub(super) fn target(&self, label: Option<&str>) -> Target {
        let is_meant = |target: &&Target| label.is_none() || target.label == label;
        *self.targets.iter().rfind(is_meant).expect("rustc found it")
    }

    /// Prints the body of one of the body's own loops or blocks, whose frame is at `whole`.
    pub(super) fn targeted(
        &mut self,
        label: Option<&'static str>,
        whole: usize,
        body: &Expr,
    ) -> Result<Item> {
        let turn = self.frames.len() - 1;
        self.targets.push(Target { label, whole, turn });
        let value = self.operand(body);
        self.targets.pop();
        value
    }
}
