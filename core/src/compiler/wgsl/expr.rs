//! Expressions, patterns and assignments.

use std::rc::Rc;

use super::atomics;
use super::fault::{Fault, Site, Subject};
use super::item::{Data, Item, Place, Range};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Expr, Fact, Pattern, Refusal};
use crate::data::{Scalar, Type};

impl Printer<'_> {
    /// Prints an expression. A place is left unread, for the caller may want to write it.
    pub(super) fn expr(&mut self, expr: &Expr) -> Result<Item> {
        Ok(match *expr {
            Expr::Fact(fact) => self.fact(fact)?,
            Expr::Local(name) => self.local(name, 0),
            Expr::Shadowed(name, hidden_by) => self.local(name, hidden_by),

            Expr::Apply(name, operands) => self.apply(name, operands)?,
            Expr::Cast(value, ty) => {
                let value = self.number(value)?;
                self.convert(value, &self.ty(ty))?
            }
            Expr::Call(helper, arguments) => {
                let Fact::Helper(helper) = self.facts[helper] else {
                    unreachable!("the macro put a helper here")
                };
                let arguments = self.operands(arguments)?;
                self.inline(helper(), arguments)?
            }
            Expr::Closure(..) => {
                return Err(Refusal::Construct(
                    "a closure can only be the body of a team's phase",
                ));
            }

            Expr::Array([]) => Item::UNIT,
            Expr::Array(items) => {
                let items = items
                    .iter()
                    .map(|item| self.evaluate(item))
                    .collect::<Result<Vec<_>>>()?;
                Item::Data(
                    self.construct(Ty::Array(Rc::new(items[0].ty.clone()), items.len()), items)?,
                )
            }
            Expr::Repeat(item, ty) => {
                let (item, ty) = (self.evaluate(item)?, self.ty(ty));
                let items = vec![item; ty.parts().len()];
                Item::Data(self.construct(ty, items)?)
            }
            Expr::Tuple(items) => Item::Tuple(self.operands(items)?),
            Expr::Struct(ty, fields, rest) => {
                Item::Data(self.structure(self.ty(ty), fields, rest)?)
            }
            Expr::Range {
                start,
                end,
                inclusive,
            } => Item::Range(Range {
                start: self.evaluate(start)?,
                end: self.evaluate(end)?,
                inclusive,
            }),

            Expr::Field(of, name) => part(self.expr(of)?.referent(), name)?,
            Expr::Index(of, index) => {
                let of = self.expr(of)?.referent();
                let index = match index {
                    // Not narrowed to an array, so that a coordinate past 32 bits is out of range.
                    Expr::Array(coordinates) => Item::Tuple(self.operands(coordinates)?),
                    index => self.operand(index)?,
                };
                self.index(of, index)?
            }
            Expr::Borrow { of, mutable } => match self.expr(of)? {
                temporary @ (Item::Data(_) | Item::Wide(_)) if mutable => {
                    let temporary = self.data(temporary)?;
                    Item::Place(self.variable_from(&temporary)?).borrowed()
                }
                item => item.borrowed(),
            },
            Expr::Deref(reference) => deref(self.expr(reference)?)?,
            Expr::Let(ref pattern, value) => {
                let value = self.operand(value)?;
                self.bind(pattern, value)?;
                Item::UNIT
            }
            Expr::Assign(place, operator, value) => {
                let value = self.operand(value)?;
                self.assign(place, operator, value)?;
                Item::UNIT
            }

            Expr::Block(statements, value) => self.statements(statements, value)?,
            Expr::And(left, right) => self.short_circuit(left, "!=", right)?,
            Expr::Or(left, right) => self.short_circuit(left, "==", right)?,
            Expr::If(condition, then, otherwise) => self.branch(condition, then, otherwise)?,
            Expr::For(ref pattern, over, body) => {
                self.noting_turns(|printer| printer.for_loop(pattern, over, body))?
            }
            Expr::While(condition, body) => {
                self.noting_turns(|printer| printer.while_loop(condition, body))?
            }
            Expr::Refuse(advice) => return Err(Refusal::Construct(advice)),
            Expr::Break => self.jump("break;"),
            Expr::Continue => self.jump("continue;"),
            Expr::Return(value) => self.early_return(value)?,
            Expr::Assert(condition) => {
                let condition = self.evaluate(condition)?;
                self.raise_if(Fault::Assertion, &format!("{} == 0u", condition.code));
                Item::UNIT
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
                Ok(Item::Data(self.uniform(&code, (*ty).into())))
            }
            Fact::Reducer(reducer) => Ok(Item::Reducer(reducer.clone())),
            Fact::Type(_) | Fact::Helper(_) => unreachable!("the macro put a value here"),
        }
    }

    /// Prints an operator or a method, chosen by the kind of its receiver.
    fn apply(&mut self, name: &'static str, operands: &[Expr]) -> Result<Item> {
        let (receiver, arguments) = operands.split_first().expect("a receiver");
        match self.expr(receiver)?.referent() {
            item if name == "clone" => Ok(self.read(item)),
            Item::Team => self.team_method(name, arguments),
            Item::Phase(range) => self.phase(name, &range, arguments),
            Item::View(view) => self.view_method(view, name, arguments),
            range @ (Item::Range(_) | Item::Steps(_)) => self.range_method(range, name, arguments),
            Item::Place(place) if place.memory.is_some() && atomics::is_operation(name) => {
                self.atomic(&place, name, arguments)
            }
            Item::Place(Place {
                ty: Ty::Array(_, len),
                ..
            })
            | Item::Data(Data {
                ty: Ty::Array(_, len),
                ..
            }) if name == "len" => Ok(Item::Data(self.uniform(&format!("{len}u"), Ty::USIZE))),
            receiver => {
                let mut operands = vec![self.read(receiver)];
                for argument in arguments {
                    operands.push(self.number(argument)?);
                }
                self.operate(name, operands)
            }
        }
    }

    fn structure(&mut self, ty: Ty, given: &[(&str, Expr)], rest: Option<&Expr>) -> Result<Data> {
        let values = given
            .iter()
            .map(|(_, value)| self.evaluate(value))
            .collect::<Result<Vec<_>>>()?;
        let rest = rest
            .map(|rest| self.evaluate(rest))
            .transpose()?
            .map(|rest| rest.parts());
        let Ty::Struct(fields) = &ty else {
            return Err(NOT_A_STRUCT);
        };
        let parts = fields.iter().enumerate().map(|(k, (field, _))| {
            match (given.iter().position(|(name, _)| name == field), &rest) {
                (Some(position), _) => Ok(values[position].clone()),
                (None, Some(rest)) => Ok(rest[k].clone()),
                (None, None) => Err(NOT_A_STRUCT),
            }
        });
        let parts = parts.collect::<Result<_>>()?;
        self.construct(ty, parts)
    }

    pub(super) fn index(&mut self, of: Item, index: Item) -> Result<Item> {
        let (array, ty) = match &of {
            Item::View(view) => return self.index_view(view, index),
            Item::Data(data) => (&data.code, &data.ty),
            Item::Place(place) => (&place.code, &place.ty),
            _ => return Err(NOT_INDEXED),
        };
        let (Ty::Array(item, len), Ok(Scalar::Usize)) = (ty, index.scalar()) else {
            return Err(NOT_INDEXED);
        };
        let (index, site) = (self.coordinate(index)?, Site::new(Subject::Array, 0, 0));
        let outside = self.check_index(&index, &format!("{len}u"), site);
        let (code, ty) = (format!("{array}[{index}]"), Ty::clone(item));
        Ok(match of {
            Item::Place(mut place) => {
                place.outside.push(outside);
                let source = place
                    .source
                    .part(&format!("[{}]", self.effects.meaning(&index)));
                Item::Place(Place {
                    code,
                    ty,
                    source,
                    ..place
                })
            }
            _ => Item::data(code, ty),
        })
    }

    pub(super) fn bind(&mut self, pattern: &Pattern, item: Item) -> Result<()> {
        match *pattern {
            Pattern::Ignore => {}
            Pattern::Name { name, mutable } => {
                let item = match self.read(item) {
                    value @ (Item::Data(_) | Item::Wide(_) | Item::Tuple(_)) if mutable => {
                        let value = self.data(value)?;
                        Item::Place(self.variable_from(&value)?)
                    }
                    item => item,
                };
                self.origins.name(&item);
                self.locals.push((name, item));
            }
            Pattern::Parts(parts) => {
                for (name, pattern) in parts {
                    self.bind(pattern, part(item.clone(), name)?)?;
                }
            }
            Pattern::Deref(pattern) => self.bind(pattern, deref(item)?)?,
        }
        Ok(())
    }

    fn assign(&mut self, target: &Expr, operator: Option<&'static str>, value: Item) -> Result<()> {
        if let Expr::Tuple(targets) | Expr::Array(targets) = target {
            let mut targets = targets.iter().enumerate();
            return targets.try_for_each(|(k, target)| {
                self.assign(target, None, part(value.clone(), &k.to_string())?)
            });
        }
        let Item::Place(place) = self.expr(target)? else {
            return Err(Refusal::Construct(
                "on a GPU, a view, a range or a reference cannot be assigned to; \
                 bind a new one with `let`",
            ));
        };
        let value = match operator {
            Some(operator) => {
                let operands = vec![Item::Data(self.load(&place)), self.read(value.referent())];
                self.operate(operator, operands)?
            }
            None => value,
        };
        let value = self.data(value)?;
        self.store(&place, &value)
    }
}

const NOT_A_STRUCT: Refusal = Refusal::Construct(
    "a call that starts with a capital must build a struct; rename the function",
);
const NOT_INDEXED: Refusal =
    Refusal::Construct("only views and arrays can be indexed, and only by position");

fn deref(item: Item) -> Result<Item> {
    match item {
        Item::Reference(referent) => Ok(*referent),
        _ => Err(Refusal::Construct(
            "`Deref` does not run on a GPU; name the field",
        )),
    }
}

/// A field, or an item by number. That of a reference is a reference, as in a pattern.
fn part(of: Item, name: &str) -> Result<Item> {
    let part = match of {
        Item::Reference(referent) => Some(part(*referent, name)?.borrowed()),
        Item::Tuple(items) => name.parse().ok().and_then(|k| items.into_iter().nth(k)),
        Item::Data(data) => data
            .ty
            .part(name)
            .map(|(select, ty)| Item::data(data.code + &select, ty)),
        Item::Place(place) => {
            let part = place.ty.part(name);
            part.map(|(select, ty)| {
                Item::Place(Place {
                    code: place.code + &select,
                    source: place.source.part(&select),
                    ty,
                    ..place
                })
            })
        }
        Item::Range(range) => Some(Item::Data(if name == "start" {
            range.start
        } else {
            range.end
        })),
        _ => None,
    };
    part.ok_or(Refusal::Construct(
        "`Deref` does not run on a GPU; name the field in full",
    ))
}
