//! Expressions and assignments.

use std::rc::Rc;

use super::fault::Fault;
use super::item::{Data, Item, Range};
use super::jumps::Jump;
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Expr, Fact, Refusal};
use crate::data::{Scalar, Type};

impl Printer<'_> {
    /// Prints an expression. A place is left unread, for the caller may want to write it.
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Item> {
        Ok(match *expr {
            Expr::Fact(fact) => self.fact(fact)?,
            Expr::Digits(_) => unreachable!("only patterns have digits"),
            Expr::Local(name) => self.local(name, 0),
            Expr::Shadowed(name, hidden_by) => self.local(name, hidden_by),

            Expr::Apply(name, code, operands) => self.apply(name, code, operands)?,
            Expr::Convert(name, code, operands, ty) => {
                self.conversion(name, code, operands, &self.ty(ty))?
            }
            Expr::Total {
                name,
                callee,
                of,
                total,
                ty,
            } => self.total(name, [callee, total], of, &self.ty(ty))?,
            Expr::Cast(value, ty) => {
                let value = self.number(value)?;
                self.convert(value, &self.ty(ty))?
            }
            Expr::Call(helper, arguments) => {
                let helper = self.own_code(helper)?.expect("the macro put a helper here");
                let arguments = self.operands(arguments)?;
                self.inline(helper, arguments)?
            }
            Expr::Closure {
                parameters,
                body,
                moves,
            } => self.closure(parameters, body, moves)?,
            Expr::Invoke(closure, arguments) => {
                let (closure, arguments) = (self.operand(closure)?, self.operands(arguments)?);
                self.invoke(&closure, arguments)?
            }
            Expr::Exchange([place, other]) => {
                let (place, other) = (self.operand(place)?, self.operand(other)?);
                self.exchange(place, other)?
            }

            Expr::Array(items) => {
                let items = self.operands(items)?;
                self.array(items)?
            }
            Expr::Repeat(item, ty) => {
                let (item, ty) = (self.evaluate(item)?, self.ty(ty));
                let items = vec![item; ty.parts().len()];
                Item::Data(self.construct(ty, items)?)
            }
            Expr::Tabulate(closure, ty) => {
                let closure = self.operand(closure)?;
                self.tabulate(self.ty(ty).parts().len(), |printer, k| {
                    printer.invoke(&closure, vec![Item::Data(k)])
                })?
            }
            Expr::Tuple(items) => Item::Tuple(self.operands(items)?),
            Expr::Struct(ty, name, fields, rest) => {
                Item::Data(self.structure(self.ty(ty), name, fields, rest)?)
            }
            Expr::Range {
                start,
                end,
                inclusive,
            } => {
                let [start, end] = [start, end].map(|end| end.map(|end| self.evaluate(end)));
                Item::Range(Range::between(
                    start.transpose()?,
                    end.transpose()?,
                    inclusive,
                ))
            }

            Expr::Field(of, name) => self.expr(of)?.referent().part(name)?,
            Expr::Index(of, code, index) => self.index_expr(of, code, index)?,
            Expr::Borrow { of, mutable } => {
                let of = self.expr(of)?;
                self.borrow(of, mutable)?
            }
            Expr::Deref(reference) => self.expr(reference)?.dereferenced(),
            Expr::Let(ref pattern, value) => match self.expr(value)? {
                Item::Never => Item::Never,
                value => self.bind(pattern, value).map(|()| Item::UNIT)?,
            },
            Expr::LetElse(ref pattern, value, otherwise) => {
                self.let_else(pattern, value, otherwise)?
            }
            Expr::Declare(variables) => {
                for &(name, ty) in variables {
                    let variable = self.variable(&self.ty(ty))?;
                    self.locals.push((name, Item::Place(variable)));
                }
                Item::UNIT
            }
            Expr::Assign(target, value) => match self.operand(value)? {
                Item::Never => Item::Never,
                value => self.assign(target, value).map(|()| Item::UNIT)?,
            },
            Expr::Update(place, operator, code, value) => {
                self.update(place, operator, code, value)?
            }

            Expr::Block(statements, value) => self.statements(statements, value)?,
            Expr::Labelled(label, block) => self.labelled(label, block)?,
            Expr::And(left, right) => self.short_circuit(left, "!=", right)?,
            Expr::Or(left, right) => self.short_circuit(left, "==", right)?,
            Expr::Test(..) => unreachable!("only conditions have tests"),
            Expr::If(condition, then, otherwise) => self.branch(condition, then, otherwise)?,
            Expr::Match(name, value, arms) => self.choose(name, value, arms)?,
            Expr::For(label, ref pattern, over, body) => {
                self.noting_turns(|printer| printer.for_loop(label, pattern, over, body))?
            }
            Expr::While(label, condition, body) => {
                self.noting_turns(|printer| printer.while_loop(label, condition, body))?
            }
            Expr::Break(label, value) => self.leave_loop(label, value)?,
            Expr::Continue(label) => self.jump(self.target(label).turn, Jump::Continue)?,
            Expr::Return(value) => {
                let value = self.operand(value)?;
                self.leave(self.function, value)?
            }
            Expr::Assert(condition) => {
                let condition = self.evaluate(condition)?;
                self.raise_if(Fault::Assertion, &format!("{} == 0u", condition.code));
                Item::UNIT
            }
            Expr::Panic => {
                self.raise_if(Fault::Assertion, "true");
                self.leave(self.function, Item::Never)?
            }
        })
    }

    /// Prints an expression, and reads it if it is a place.
    pub(super) fn operand(&mut self, expr: &Expr) -> Result<Item> {
        let item = self.expr(expr)?;
        Ok(self.read(item))
    }

    pub(super) fn operands(&mut self, exprs: &[Expr]) -> Result<Vec<Item>> {
        exprs.iter().map(|expr| self.operand(expr)).collect()
    }

    /// Prints an expression that must come to a value.
    pub(super) fn evaluate(&mut self, expr: &Expr) -> Result<Data> {
        let item = self.expr(expr)?;
        self.data(item)
    }

    /// Prints an operand of arithmetic, which may be a reference to a number.
    pub(super) fn number(&mut self, expr: &Expr) -> Result<Item> {
        let item = self.expr(expr)?.referent();
        Ok(self.read(item))
    }

    fn local(&self, name: &str, hidden_by: usize) -> Item {
        let mut named = self.locals.iter().filter(|(local, _)| *local == name);
        let (_, item) = named.nth_back(hidden_by).expect("the macro saw it bound");
        item.clone()
    }

    fn ty(&self, fact: usize) -> Ty {
        let Fact::Type(ty) = self.facts[fact] else {
            unreachable!("the macro put a type here")
        };
        ty.into()
    }

    fn fact(&mut self, fact: usize) -> Result<Item> {
        match &Rc::clone(&self.facts)[fact] {
            &Fact::Constant(Type::Scalar(Scalar::Usize), Err(value)) => self.wide_constant(value),
            Fact::Constant(ty, words) => {
                let words = words.as_ref().map_err(|&index| Refusal::TooWide(index))?;
                let code = self.module.constant(*ty, words, &mut 0)?;
                let value = self.uniform(&code, (*ty).into());
                if matches!(ty, Type::Array(Type::Scalar(Scalar::Usize), _)) {
                    for (part, word) in value.parts().iter().zip(words) {
                        self.note_equal(&part.code, &format!("{word}u"));
                    }
                }
                Ok(Item::Data(value))
            }
            Fact::Reducer(reducer) => Ok(Item::Reducer(reducer.clone())),
            Fact::Type(_) | Fact::Code(_) => unreachable!("the macro put a value here"),
        }
    }

    /// A reference to `item`. A temporary that may be changed through it gets a variable.
    pub(super) fn borrow(&mut self, item: Item, mutable: bool) -> Result<Item> {
        let item = if mutable {
            self.changeable(item)?
        } else {
            item
        };
        Ok(item.borrowed())
    }

    /// A struct, or the variant called `name` of an enum.
    fn structure(
        &mut self,
        ty: Ty,
        name: &str,
        given: &[(&str, Expr)],
        rest: Option<&Expr>,
    ) -> Result<Data> {
        const NOT_A_STRUCT: Refusal = Refusal::Construct(
            "a call that starts with a capital must build a struct; rename the function",
        );
        let values = given.iter().map(|(_, value)| self.evaluate(value));
        let values = values.collect::<Result<Vec<_>>>()?;
        let rest = rest.map(|rest| self.evaluate(rest)).transpose()?;
        let variant = ty.variant(name)?;
        let own = match (variant, ty.part(name)) {
            (Some(_), None) => return self.variant(ty, name, None),
            (Some(_), Some((_, payload))) => payload,
            (None, _) => ty.clone(),
        };
        let Ty::Struct(fields) = &own else {
            return Err(NOT_A_STRUCT);
        };
        let parts = fields.iter().enumerate().map(|(k, (field, _))| {
            match (given.iter().position(|(name, _)| name == field), &rest) {
                (Some(position), _) => Ok(values[position].clone()),
                (None, Some(rest)) => Ok(rest.parts().swap_remove(k)),
                (None, None) => Err(NOT_A_STRUCT),
            }
        });
        let parts = parts.collect::<Result<_>>()?;
        let own = self.construct(own, parts)?;
        match variant {
            Some(_) => self.variant(ty, name, Some(own)),
            None => Ok(own),
        }
    }

    fn assign(&mut self, target: &Expr, value: Item) -> Result<()> {
        if let Expr::Tuple(targets) = target {
            let mut targets = targets.iter().enumerate();
            return targets.try_for_each(|(k, target)| {
                self.assign(target, value.clone().part(&k.to_string())?)
            });
        }
        let (place, value) = (self.expr(target)?.into_place()?, self.data(value)?);
        self.store(&place, &value)
    }

    /// `place += value`, where `operator` is `+`.
    fn update(
        &mut self,
        place: &Expr,
        operator: &'static str,
        code: usize,
        value: &Expr,
    ) -> Result<Item> {
        if let Some(method) = self.own_code(code)? {
            let place = self.expr(place)?;
            return self.call_method(method, place, std::slice::from_ref(value));
        }
        let (value, place) = (self.number(value)?, self.expr(place)?.into_place()?);
        let operands = vec![Item::Data(self.load(&place)), value];
        let value = self.standard_operator(operator, code, operands)?;
        let value = self.data(value)?;
        self.store(&place, &value).map(|()| Item::UNIT)
    }

    /// Gives `place` the value of `other`. If that is a reference they swap, and if not, the old
    /// value is the result.
    pub(super) fn exchange(&mut self, place: Item, other: Item) -> Result<Item> {
        let place = place.referent().into_place()?;
        let (old, new) = (self.load(&place), self.data(other.clone())?);
        self.store(&place, &new)?;
        match other {
            Item::Reference(other) => self.store(&other.into_place()?, &old).map(|()| Item::UNIT),
            _ => Ok(Item::Data(old)),
        }
    }
}
