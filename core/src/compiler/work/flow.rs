//! Branches, loops and jumps.

use std::mem;

use super::affine::{Affine, Integer, Origin};
use super::item::Item;
use super::places::both;
use super::walker::Walker;
use super::{Lost, Result};
use crate::compiler::Expr;

/// A loop of up to this many turns is walked turn by turn, so that its variable is a constant.
const SHORT_LOOP: usize = 16;

/// The most copies of a body that nested short loops make, and the most turns of a `while`.
const MOST_UNROLLED: usize = 64;

/// What differs between the paths through a body.
#[derive(Clone, Debug)]
pub(super) struct State {
    pub(super) variables: Vec<Item>,
    /// The operations so far on `f32` and on `f64`, along the longest path.
    pub(super) operations: [f64; 2],
    /// Whether any path gets here.
    pub(super) is_live: bool,
}

impl Default for State {
    fn default() -> Self {
        Self {
            variables: Vec::new(),
            operations: [0.0; 2],
            is_live: true,
        }
    }
}

/// The end of a path: its state, and the value that it carries.
type End = (State, Item);

fn join((mut state, value): End, (other, other_value): End) -> End {
    if !other.is_live {
        return (state, value);
    }
    if !state.is_live {
        return (other, other_value);
    }
    let pairs = state.variables.into_iter().zip(other.variables);
    state.variables = pairs.map(|(a, b)| a.join(b)).collect();
    state.operations = [0, 1].map(|k| state.operations[k].max(other.operations[k]));
    (state, value.join(other_value))
}

/// Something that a jump can leave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Construct {
    Function,
    Block(&'static str),
    Loop(Option<&'static str>),
    /// One turn of a loop, which `continue` leaves.
    Turn(Option<&'static str>),
}

/// A construct around this point, and the paths that have left it so far.
#[derive(Debug)]
pub(super) struct Frame {
    construct: Construct,
    exit: Option<End>,
    jumps: usize,
}

/// The body of a loop, which takes the number of the turn.
pub(super) type Turn<'a> = &'a dyn Fn(&mut Walker, Integer) -> Result<()>;

impl Walker {
    pub(super) fn control_flow(&mut self, expr: &'static Expr) -> Result<Item> {
        match *expr {
            Expr::Labelled(label, block) => {
                self.within(Construct::Block(label), |walker| walker.operand(block))
            }
            Expr::And(left, right) => {
                let left = self.condition(left)?;
                let right = (left != Some(false)).then(|| self.condition(right));
                Ok(Item::Flag(both(left, right.transpose()?.flatten())))
            }
            Expr::Or(left, right) => {
                let not = |flag: Option<bool>| flag.map(|flag| !flag);
                let left = self.condition(left)?;
                let right = (left != Some(true)).then(|| self.condition(right));
                let neither = both(not(left), not(right.transpose()?.flatten()));
                Ok(Item::Flag(not(neither)))
            }
            Expr::Test(ref pattern, value) => {
                let value = self.expr(value)?;
                self.test(pattern, value).map(Item::Flag)
            }
            Expr::If(condition, then, otherwise) => {
                self.when(condition, then, |walker| walker.operand(otherwise))
            }
            Expr::Match(name, value, arms) => {
                let (scope, value) = (self.locals.len(), self.expr(value)?);
                self.locals.push((name, value));
                let result = self.arms(arms);
                self.locals.truncate(scope);
                result
            }
            Expr::LetElse(ref pattern, value, otherwise) => {
                let (outer, value) = (self.locals.clone(), self.expr(value)?);
                let matches = self.test(pattern, value)?;
                let bound = mem::replace(&mut self.locals, outer);
                let result = self.branch(matches, |_| Ok(Item::unit()), |it| it.expr(otherwise));
                self.locals = bound;
                result
            }
            Expr::For(label, ref pattern, over, body) => {
                let over = self.operand(over)?;
                let over = self.sequence(over)?;
                self.within(Construct::Loop(label), |walker| {
                    walker.repeat(over.len.clone(), Origin::Loop, &|walker, position| {
                        walker.turn(label, |walker| {
                            let item = (over.item)(walker, position)?;
                            walker.test(pattern, item)?;
                            walker.expr(body)
                        })
                    })
                })
            }
            Expr::While(label, condition, body) => {
                self.within(Construct::Loop(label), |it| it.repeat_while(label, condition, body))
            }
            Expr::Break(label, value) => {
                let value = self.operand(value)?;
                self.jump(value, |construct| match construct {
                    Construct::Loop(own) => label.is_none() || own == label,
                    other => Some(other) == label.map(Construct::Block),
                })
            }
            Expr::Continue(label) => self.jump(Item::unit(), |construct| {
                matches!(construct, Construct::Turn(own) if label.is_none() || own == label)
            }),
            Expr::Return(value) => {
                let value = self.operand(value)?;
                self.jump(value, |construct| construct == Construct::Function)
            }
            Expr::Assert(_) => Ok(Item::unit()),
            Expr::Panic => self.stop(),
            _ => Err(Lost),
        }
    }

    pub(super) fn statements(
        &mut self,
        all: &'static [Expr],
        value: &'static Expr,
    ) -> Result<Item> {
        let scope = self.locals.len();
        let mut result = Item::unit();
        for statement in all.iter().chain([value]) {
            if self.state.is_live {
                result = self.expr(statement)?;
            }
        }
        self.locals.truncate(scope);
        self.read(result)
    }

    fn condition(&mut self, expr: &'static Expr) -> Result<Option<bool>> {
        match self.number(expr)? {
            Item::Flag(flag) => Ok(flag),
            _ => Err(Lost),
        }
    }

    /// `then` sees the names that the condition binds, and `otherwise` does not.
    fn when(
        &mut self,
        condition: &'static Expr,
        then: &'static Expr,
        otherwise: impl FnOnce(&mut Self) -> Result<Item>,
    ) -> Result<Item> {
        let scope = self.locals.len();
        let holds = self.condition(condition)?;
        let otherwise = |walker: &mut Self| {
            walker.locals.truncate(scope);
            otherwise(walker)
        };
        let result = self.branch(holds, |walker| walker.operand(then), otherwise);
        self.locals.truncate(scope);
        result
    }

    fn arms(&mut self, arms: &'static [(Expr, Expr)]) -> Result<Item> {
        match arms {
            [(condition, then), rest @ ..] => self.when(condition, then, |it| it.arms(rest)),
            [] => self.stop(),
        }
    }

    pub(super) fn branch(
        &mut self,
        holds: Option<bool>,
        then: impl FnOnce(&mut Self) -> Result<Item>,
        otherwise: impl FnOnce(&mut Self) -> Result<Item>,
    ) -> Result<Item> {
        match holds {
            Some(true) => return then(self),
            Some(false) => return otherwise(self),
            None => {}
        }
        let before = self.state.clone();
        let value = then(self)?;
        let first = (mem::replace(&mut self.state, before), value);
        let value = otherwise(self)?;
        Ok(self.rejoin(value, first).varied())
    }

    /// Joins the path that is being walked, which carries `value`, with an `earlier` one.
    fn rejoin(&mut self, value: Item, earlier: End) -> Item {
        let joined;
        (self.state, joined) = join((mem::take(&mut self.state), value), earlier);
        joined
    }

    pub(super) fn within(
        &mut self,
        construct: Construct,
        inside: impl FnOnce(&mut Self) -> Result<Item>,
    ) -> Result<Item> {
        self.frames.push(Frame {
            construct,
            exit: None,
            jumps: 0,
        });
        let value = inside(self)?;
        Ok(match self.frames.pop().and_then(|frame| frame.exit) {
            Some(exit) => self.rejoin(value, exit),
            None => value,
        })
    }

    fn jump(&mut self, value: Item, is_target: impl Fn(Construct) -> bool) -> Result<Item> {
        let mut frames = self.frames.iter_mut();
        let frame = frames.rfind(|it| is_target(it.construct)).ok_or(Lost)?;
        let end = (self.state.clone(), value);
        frame.exit = frame.exit.take().into_iter().chain([end]).reduce(join);
        frame.jumps += 1;
        self.stop()
    }

    fn stop(&mut self) -> Result<Item> {
        self.state.is_live = false;
        Ok(Item::unit())
    }

    fn turn(
        &mut self,
        label: Option<&'static str>,
        body: impl FnOnce(&mut Self) -> Result<Item>,
    ) -> Result<()> {
        let scope = self.locals.len();
        self.within(Construct::Turn(label), body)?;
        self.locals.truncate(scope);
        Ok(())
    }

    /// Walks one turn, and says whether some paths left the loop and others did not.
    fn may_leave(&mut self, body: Turn<'_>, position: Integer) -> Result<bool> {
        let jumps = |walker: &Self| walker.frames.iter().map(|it| it.jumps).sum::<usize>();
        let before = jumps(self);
        body(self, position)?;
        Ok(jumps(self) > before && self.state.is_live)
    }

    /// Walks a loop of `len` turns.
    pub(super) fn repeat(&mut self, len: Integer, origin: Origin, body: Turn<'_>) -> Result<Item> {
        let turns = self.constant(&len).map(|turns| turns.max(0) as usize);
        let is_short = |&turns: &usize| {
            origin == Origin::Loop && turns <= SHORT_LOOP && turns * self.unrolled <= MOST_UNROLLED
        };
        let Some(turns) = turns.filter(|turns| *turns == 0 || is_short(turns)) else {
            return self.repeat_typical(len, origin, body);
        };
        let outer = self.unrolled;
        self.unrolled *= turns;
        for position in 0..turns {
            if self.state.is_live {
                self.has_unbounded_loop |= self.may_leave(body, Some(Affine::of(position)))?;
            }
        }
        self.unrolled = outer;
        Ok(Item::unit())
    }

    /// Walks a typical turn, again and again until the variables are those of any turn.
    fn repeat_typical(&mut self, len: Integer, origin: Origin, body: Turn<'_>) -> Result<Item> {
        let outer = (self.lane, self.is_in_unbounded_loop);
        let position = (len.as_ref()).map(|len| self.symbols.counter(len, origin.clone()));
        if origin == Origin::Axis {
            self.lane = position.as_ref().map(|position| position.terms[0].0);
        }
        self.is_in_unbounded_loop |= len.is_none();
        let knowledge = |state: &State| state.variables.iter().map(Item::knowledge).sum::<usize>();
        let (before, mut known) = (self.state.operations, usize::MAX);
        let mut after = before;
        while knowledge(&self.state) < known {
            let start = self.state.clone();
            known = knowledge(&start);
            self.has_unbounded_loop |= self.may_leave(body, position.clone())? || len.is_none();
            after = self.state.operations;
            if !self.state.is_live {
                break;
            }
            self.rejoin(Item::unit(), (start, Item::unit()));
            self.state.operations = before;
        }
        let turns = len.map_or(1.0, |len| self.symbols.mean(&len).max(0.0));
        self.state.operations = [0, 1].map(|k| before[k] + turns * (after[k] - before[k]));
        (self.lane, self.is_in_unbounded_loop) = outer;
        Ok(Item::unit())
    }

    fn repeat_while(
        &mut self,
        label: Option<&'static str>,
        condition: Option<&'static Expr>,
        body: &'static Expr,
    ) -> Result<Item> {
        let leave = |walker: &mut Self| {
            walker.jump(Item::unit(), |construct| {
                construct == Construct::Loop(label)
            })
        };
        let turn = |walker: &mut Self, _| {
            walker.turn(label, |walker| match condition {
                Some(condition) => walker.when(condition, body, leave),
                None => walker.expr(body),
            })
        };
        for _ in 0..MOST_UNROLLED {
            if !self.state.is_live {
                return Ok(Item::unit());
            }
            if self.may_leave(&turn, None)? {
                break;
            }
        }
        self.repeat_typical(None, Origin::Loop, &turn)?;
        self.stop()
    }

    /// An array of `len`, with `item` at each position.
    pub(super) fn tabulate(
        &mut self,
        len: usize,
        item: &dyn Fn(&mut Self, Integer) -> Result<Item>,
    ) -> Result<Item> {
        if len <= super::item::LONGEST_ARRAY {
            let items = (0..len).map(|k| item(self, Some(Affine::of(k))));
            return items.collect::<Result<Vec<_>>>().map(Item::list);
        }
        let typical = self.last_of(Some(Affine::of(len)), Origin::Loop, item)?;
        Ok(Item::List([typical].into(), len))
    }
}
