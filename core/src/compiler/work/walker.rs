//! The state of a walk, and its expressions and calls.

use std::mem;
use std::rc::Rc;

use super::affine::{Affine, Integer, Origin, Symbol, Symbols};
use super::flow::{Construct, Frame, State};
use super::footprint::Access;
use super::item::{Closure, FLAG, Item, LONGEST_ARRAY, Step, TAG};
use super::{Lost, Result};
use crate::compiler::{Code, Expr, Fact, Function, Pattern};
use crate::data::Type;
use crate::space::{Form, Geometry};

/// The most expressions in one walk, which bounds its time to some milliseconds.
const FUEL: usize = 100_000;

/// The most expressions inside each other, through calls too. A dispatch may have a small stack.
const DEEPEST: usize = 96;

pub(super) struct Walker {
    pub(super) symbols: Symbols,
    /// The typical index, the extents that it lies in, and the number of indices.
    pub(super) index: Vec<Integer>,
    pub(super) extents: Vec<Integer>,
    pub(super) items: f64,
    /// A team's size and vector length, which are 1 unless the policy fixes them.
    pub(super) team: [usize; 2],
    pub(super) is_on_device: bool,
    /// The [`Access::lane`] at this point.
    pub(super) lane: Option<Symbol>,

    pub(super) state: State,
    pub(super) frames: Vec<Frame>,
    pub(super) locals: Vec<(&'static str, Item)>,
    facts: Rc<[Fact]>,
    /// How many times the loops around this point have been unrolled, multiplied.
    pub(super) unrolled: usize,
    /// Whether a loop around this point has a length that depends on data.
    pub(super) is_in_unbounded_loop: bool,
    fuel: usize,
    depth: usize,

    pub(super) accesses: Vec<Access>,
    /// The arguments that are indexed by data in such a loop.
    pub(super) unbounded: Vec<usize>,
    /// The arguments whose first access assigned a whole element, and so are not read.
    pub(super) overwritten: Vec<usize>,
    pub(super) has_unbounded_loop: bool,
    pub(super) function: Option<&'static str>,
    pub(super) used: u64,
}

impl Walker {
    pub(super) fn new(geometry: &Geometry, is_on_device: bool) -> Self {
        let (extents, mut symbols) = (geometry.extents(), Symbols::default());
        let index = extents.iter().zip(geometry.end()).map(|(&extent, &end)| {
            Some(symbols.counter(&Affine::of(extent), Origin::Axis) + Affine::of(end - extent))
        });
        let index = index.collect();
        let mut long_axes = (0..extents.len()).filter(|&axis| extents[axis] > 1);
        let (lane, team) = match geometry.form {
            Form::Tiles { column_major, .. } if column_major => (long_axes.next(), [None; 2]),
            Form::Teams {
                size,
                vector_length,
            } => (None, [size, vector_length]),
            _ => (long_axes.next_back(), [None; 2]),
        };
        Self {
            symbols,
            index,
            extents: extents.iter().map(|&it| Some(Affine::of(it))).collect(),
            items: extents.iter().map(|&extent| extent as f64).product(),
            team: team.map(|fixed| fixed.unwrap_or(1)),
            is_on_device,
            lane,
            state: State::default(),
            frames: Vec::new(),
            locals: Vec::new(),
            facts: Rc::new([]),
            unrolled: 1,
            is_in_unbounded_loop: false,
            fuel: FUEL,
            depth: 0,
            accesses: Vec::new(),
            unbounded: Vec::new(),
            overwritten: Vec::new(),
            has_unbounded_loop: false,
            function: None,
            used: 0,
        }
    }

    /// Walks an expression. A place is left unread, for the caller may want to write it.
    pub(super) fn expr(&mut self, expr: &'static Expr) -> Result<Item> {
        self.fuel = (self.fuel.checked_sub(1).filter(|_| self.depth < DEEPEST)).ok_or(Lost)?;
        self.depth += 1;
        let item = self.compute(expr);
        self.depth -= 1;
        item
    }

    fn compute(&mut self, expr: &'static Expr) -> Result<Item> {
        match *expr {
            Expr::Fact(fact) => Ok(match &self.facts[fact] {
                Fact::Constant(ty, Ok(words)) => Item::unpack(*ty, words, 0),
                Fact::Constant(ty, Err(_)) => Item::unknown(*ty),
                _ => Item::unit(),
            }),
            Expr::Digits(digits) => Ok(Item::Integer(digits.parse::<i128>().ok().map(Into::into))),
            Expr::Local(name) => self.local(name, 0),
            Expr::Shadowed(name, hidden_by) => self.local(name, hidden_by),
            Expr::Apply(name, code, operands) => self.apply(name, code, operands),
            Expr::Field(of, name) => {
                let of = self.expr(of)?.referent();
                self.part(of, Step::Field(name))
            }
            Expr::Index(of, code, index) => self.index_expr(of, code, index),
            Expr::Deref(reference) => self.expr(reference).map(Item::dereferenced),
            Expr::Call(helper, arguments) => self.call(helper, arguments),
            Expr::Block(statements, value) => self.statements(statements, value),
            Expr::Let(..) | Expr::Assign(..) | Expr::Update(..) | Expr::Exchange(_) => {
                self.assignment(expr)
            }
            _ => self.construction(expr),
        }
    }

    fn assignment(&mut self, expr: &'static Expr) -> Result<Item> {
        match *expr {
            Expr::Let(ref pattern, value) => {
                let value = self.expr(value)?;
                if self.state.is_live {
                    self.test(pattern, value)?;
                }
            }
            Expr::Assign(target, value) => {
                let value = self.operand(value)?;
                if self.state.is_live {
                    self.assign(target, value)?;
                }
            }
            Expr::Update(place, operator, code, value) => {
                let place = self.expr(place)?;
                if let Some(method) = self.own_code(code)? {
                    return self.call_method(method, place, std::slice::from_ref(value));
                }
                let (value, old) = (self.number(value)?, self.read(place.clone())?);
                let new = self.operate(operator, vec![old, value])?;
                self.write(place, new)?;
            }
            Expr::Exchange([place, other]) => {
                let (place, other) = (self.operand(place)?.referent(), self.operand(other)?);
                let (old, new) = (self.read(place.clone())?, self.value(other.clone())?);
                self.write(place, new)?;
                match other {
                    Item::Reference(_) => self.write(other.referent(), old)?,
                    _ => return Ok(old),
                }
            }
            _ => unreachable!("only assignments come here"),
        }
        Ok(Item::unit())
    }

    fn construction(&mut self, expr: &'static Expr) -> Result<Item> {
        Ok(match *expr {
            Expr::Convert(_, code, operands, _) if self.own_code(code)?.is_some() => {
                self.call(code, operands)?
            }
            Expr::Convert("from", _, [value], ty) => self.cast(value, ty)?,
            Expr::Cast(value, ty) => self.cast(value, ty)?,
            Expr::Convert(_, _, operands, ty) => {
                self.operands(operands)?;
                Item::unknown(self.ty(ty)?)
            }
            Expr::Total {
                callee,
                of,
                total,
                ty,
                ..
            } => {
                let of = self.expr(of)?;
                match self.own_code(callee)?.or(self.own_code(total)?) {
                    Some(function) => self.call_method(function, of, &[])?,
                    None => self.add_up(of, Item::unknown(self.ty(ty)?))?,
                }
            }
            Expr::Closure {
                parameters, body, ..
            } => Item::Closure(Rc::new(Closure {
                parameters,
                body,
                locals: self.locals.clone(),
                facts: Rc::clone(&self.facts),
            })),
            Expr::Invoke(closure, arguments) => {
                let (closure, arguments) = (self.operand(closure)?, self.operands(arguments)?);
                self.invoke(&closure, arguments)?
            }
            Expr::Array(items) | Expr::Tuple(items) => Item::list(self.operands(items)?),
            Expr::Repeat(item, ty) => {
                let (item, len) = (self.operand(item)?, self.len_of(ty)?);
                let kept = if len > LONGEST_ARRAY { 1 } else { len };
                Item::List(vec![item; kept].into(), len)
            }
            Expr::Tabulate(closure, ty) => {
                let closure = self.operand(closure)?;
                self.tabulate(self.len_of(ty)?, &|walker, k| {
                    walker.invoke(&closure, vec![Item::Integer(k)])
                })?
            }
            Expr::Struct(ty, name, fields, rest) => self.structure(ty, name, fields, rest)?,
            Expr::Range {
                start,
                end,
                inclusive,
            } => {
                let [start, end] = [start, end].map(|end| end.map(|end| self.integer(end)));
                let past = |end: Integer| Some(end? + i128::from(inclusive).into());
                Item::Range([start.transpose()?, end.transpose()?.map(past)])
            }
            Expr::Borrow { of, mutable } => {
                let of = self.expr(of)?;
                (if mutable { self.variable(of) } else { of }).borrowed()
            }
            Expr::Declare(variables) => {
                for &(name, ty) in variables {
                    let variable = self.variable(Item::unknown(self.ty(ty)?));
                    self.locals.push((name, variable));
                }
                Item::unit()
            }
            _ => return self.control_flow(expr),
        })
    }

    /// Walks an expression, and reads it if it is a place.
    pub(super) fn operand(&mut self, expr: &'static Expr) -> Result<Item> {
        let item = self.expr(expr)?;
        self.read(item)
    }

    pub(super) fn operands(&mut self, exprs: &'static [Expr]) -> Result<Vec<Item>> {
        exprs.iter().map(|expr| self.operand(expr)).collect()
    }

    /// Walks an operand of arithmetic, which may be a reference to a number.
    pub(super) fn number(&mut self, expr: &'static Expr) -> Result<Item> {
        let item = self.expr(expr)?;
        self.value(item)
    }

    /// Reads what is behind any references. A flag that is an argument counts as used from here.
    pub(super) fn value(&mut self, item: Item) -> Result<Item> {
        Ok(match self.read(item.referent())? {
            Item::Tag(FLAG, number) => Item::Flag(self.constant(&number).map(|it| it != 0)),
            Item::Reference(to) => self.value(Rc::unwrap_or_clone(to))?,
            value => value,
        })
    }

    /// The value of `number`, on which the estimate then depends.
    pub(super) fn constant(&mut self, number: &Integer) -> Option<i128> {
        let form = number.as_ref()?;
        self.used |= form.uses;
        form.as_constant()
    }

    /// A float, as at the end of a range of them, counts as unknown.
    fn integer(&mut self, expr: &'static Expr) -> Result<Integer> {
        let coordinates = self.number(expr)?.coordinates();
        Ok(coordinates.ok().and_then(|mut all| all.pop()?))
    }

    fn local(&self, name: &str, hidden_by: usize) -> Result<Item> {
        let mut named = self.locals.iter().filter(|(local, _)| *local == name);
        Ok(named.nth_back(hidden_by).ok_or(Lost)?.1.clone())
    }

    pub(super) fn ty(&self, fact: usize) -> Result<Type> {
        match self.facts[fact] {
            Fact::Type(ty) => Ok(ty),
            _ => Err(Lost),
        }
    }

    fn len_of(&self, fact: usize) -> Result<usize> {
        match self.ty(fact)? {
            Type::Array(_, len) => Ok(len),
            _ => Err(Lost),
        }
    }

    /// A struct, or the variant called `name` of an enum.
    fn structure(
        &mut self,
        ty: usize,
        name: &'static str,
        given: &'static [(&'static str, Expr)],
        rest: Option<&'static Expr>,
    ) -> Result<Item> {
        let blank = Item::unknown(self.ty(ty)?);
        let mut whole = rest.map_or(Ok(blank), |rest| self.operand(rest))?;
        let mut steps = Vec::new();
        if let Ok(Item::Tag(variants, _)) = whole.get(Step::Field(TAG)) {
            let number = variants.iter().position(|variant| variant.0 == name);
            let tag = Item::Tag(variants, number.map(Affine::of));
            whole = whole.with(&[Step::Field(TAG)], tag)?;
            steps.push(Step::Field(name));
        }
        for (field, value) in given {
            let steps = [&steps[..], &[Step::Field(field)]].concat();
            whole = whole.with(&steps, self.operand(value)?)?;
        }
        Ok(whole)
    }

    /// The program's function for the call with this fact, unless the call is a standard one.
    pub(super) fn own_code(&self, fact: usize) -> Result<Option<Function>> {
        match &self.facts[fact] {
            Fact::Code(Code::Own(function)) => Ok(Some(function())),
            #[cfg(feature = "gpu")]
            Fact::Code(Code::Open(call)) => {
                let function = call.resolve().map_err(|_| Lost)?;
                Ok(function.map(|function| function()))
            }
            _ => Ok(None),
        }
    }

    fn call(&mut self, code: usize, arguments: &'static [Expr]) -> Result<Item> {
        let (function, arguments) = (self.own_code(code)?, self.operands(arguments)?);
        self.inline(function.ok_or(Lost)?, arguments)
    }

    pub(super) fn inline(&mut self, function: Function, arguments: Vec<Item>) -> Result<Item> {
        let closure = Item::Closure(Rc::new(Closure {
            parameters: function.parameters,
            body: function.body,
            locals: Vec::new(),
            facts: function.facts.into(),
        }));
        self.invoke(&closure, arguments)
    }

    /// Calls a method whose first operand has been walked, but not read.
    pub(super) fn call_method(
        &mut self,
        method: Function,
        first: Item,
        rest: &'static [Expr],
    ) -> Result<Item> {
        let first = match method.parameters {
            [Pattern::Borrowed { .. }, ..] => first.referent(),
            [Pattern::Deref(_), ..] => self.read(first.referent())?,
            _ => self.read(first)?,
        };
        let arguments = [vec![first], self.operands(rest)?].concat();
        self.inline(method, arguments)
    }

    pub(super) fn invoke(&mut self, closure: &Item, arguments: Vec<Item>) -> Result<Item> {
        let Item::Closure(closure) = closure.clone().referent() else {
            return Err(Lost);
        };
        let caller = (
            mem::replace(&mut self.facts, Rc::clone(&closure.facts)),
            mem::replace(&mut self.locals, closure.locals.clone()),
        );
        let result = self.within(Construct::Function, |walker| {
            for (parameter, argument) in closure.parameters.iter().zip(arguments) {
                walker.test(parameter, argument)?;
            }
            walker.operand(closure.body)
        });
        (self.facts, self.locals) = caller;
        result
    }
}
