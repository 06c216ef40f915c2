//! Iterators, each as a length and a way to make the item at a position.

use std::rc::Rc;

use super::affine::{Affine, Integer, Origin};
use super::item::{Item, Sequence};
use super::walker::Walker;
use super::{Lost, Result};

impl Sequence {
    fn new(len: Integer, item: impl Fn(&mut Walker, Integer) -> Result<Item> + 'static) -> Self {
        let item = Rc::new(item);
        Self { len, item }
    }

    /// The same positions, with each item changed.
    fn map(self, change: impl Fn(&mut Walker, Item, Integer) -> Result<Item> + 'static) -> Self {
        Self::new(self.len.clone(), move |walker, position| {
            let item = (self.item)(walker, position.clone())?;
            change(walker, item, position)
        })
    }

    /// `len` of the items, from the one at `first`, `step` apart.
    fn pick(self, first: Integer, step: Integer, len: Integer) -> Self {
        Self::new(len, move |walker, position| {
            let source = || Some(first.clone()? + position?.times(step.clone()?)?);
            (self.item)(walker, source())
        })
    }
}

impl Walker {
    /// What a `for` over `item` goes through.
    pub(super) fn sequence(&mut self, item: Item) -> Result<Sequence> {
        let is_borrowed = matches!(item, Item::Reference(_));
        let whole = item.referent();
        Ok(match self.read(whole.clone())? {
            Item::Sequence(sequence) => sequence,
            Item::Range([Some(start), end]) => {
                let len = end.flatten().zip(start.clone());
                Sequence::new(len.map(|(end, start)| end - start), move |_, position| {
                    Ok(Item::Integer(
                        start.clone().zip(position).map(|(a, b)| a + b),
                    ))
                })
            }
            Item::View(view) if view.axes.len() == 1 => {
                Sequence::new(view.axes[0].1.clone(), move |_, position| {
                    view.clone().element(&[position]).map(Item::borrowed)
                })
            }
            Item::List(_, len) => Sequence::new(Some(Affine::of(len)), move |walker, position| {
                let item = walker.item_at(whole.clone(), &position)?;
                if is_borrowed {
                    Ok(item.borrowed())
                } else {
                    walker.read(item)
                }
            }),
            _ => return Err(Lost),
        })
    }

    /// `sum` or `product`, whose result is like `total`.
    pub(super) fn add_up(&mut self, of: Item, total: Item) -> Result<Item> {
        let all = self.sequence(of)?;
        self.repeat(all.len.clone(), Origin::Loop, &|walker, position| {
            let item = (all.item)(walker, position)?;
            walker.value(item).map(|value| walker.join_values(&value))
        })?;
        Ok(total)
    }

    fn on_lengths(&mut self, name: &'static str, a: Integer, b: Integer) -> Result<Integer> {
        let result = self.operate(name, vec![Item::Integer(a), Item::Integer(b)])?;
        result.coordinates()?.pop().ok_or(Lost)
    }

    pub(super) fn iterator_method(
        &mut self,
        all: Sequence,
        name: &str,
        arguments: &[Item],
    ) -> Result<Item> {
        let (len, number) = (all.len.clone(), |constant: i128| Some(constant.into()));
        Ok(Item::Sequence(match (name, arguments.first().cloned()) {
            ("copied" | "cloned", _) => all.map(|walker, item, _| walker.value(item)),
            ("enumerate", _) => all.map(|_, item, at| Ok(Item::list([Item::Integer(at), item]))),
            ("map", Some(change)) => all.map(move |it, item, _| it.invoke(&change, vec![item])),
            // What follows a filter counts as a branch that is taken.
            ("filter", Some(test)) => all.map(move |walker, item, _| {
                (walker.invoke(&test, vec![item.clone().borrowed()])).map(|_| item)
            }),
            ("zip", Some(other)) => {
                let other = self.sequence(other)?;
                let len = self.on_lengths("min", len, other.len.clone())?;
                let pair = move |walker: &mut Self, item, position| {
                    Ok(Item::list([item, (other.item)(walker, position)?]))
                };
                Sequence { len, ..all }.map(pair)
            }
            ("rev", _) => all.pick(
                self.on_lengths("-", len.clone(), number(1))?,
                number(-1),
                len,
            ),
            ("skip", Some(Item::Integer(count))) => {
                all.pick(count.clone(), number(1), self.on_lengths("-", len, count)?)
            }
            ("take", Some(Item::Integer(count))) => {
                all.pick(number(0), number(1), self.on_lengths("min", len, count)?)
            }
            ("step_by", Some(Item::Integer(step))) => all.pick(
                number(0),
                step.clone(),
                self.on_lengths("div_ceil", len, step)?,
            ),
            _ => return self.consume(&all, name, arguments),
        }))
    }

    fn consume(&mut self, all: &Sequence, name: &str, arguments: &[Item]) -> Result<Item> {
        let stops_early = matches!(name, "all" | "any" | "find" | "position");
        let len = all.len.clone().filter(|_| !stops_early);
        let total = match (name, arguments) {
            ("len", []) => return Ok(Item::Integer(len)),
            ("fold", [start, _]) => self.variable(start.clone()),
            _ => Item::unit(),
        };
        let last = self.last_of(len, Origin::Loop, &|walker, position| {
            let item = (all.item)(walker, position)?;
            let given = match (name, arguments) {
                ("fold", [_, step]) => {
                    let so_far = walker.read(total.clone())?;
                    let next = walker.invoke(step, vec![so_far, item])?;
                    return walker.write(total.clone(), next).map(|()| Item::unit());
                }
                ("reduce" | "max_by" | "min_by", _) => vec![item.clone(), item.clone()],
                _ => vec![item.clone()],
            };
            if let [closure @ Item::Closure(_)] = arguments {
                walker.invoke(closure, given)?;
            }
            Ok(item)
        })?;
        Ok(match name {
            "fold" => self.read(total)?,
            "for_each" => total,
            "count" => Item::Integer(None),
            "all" | "any" => Item::Flag(None),
            "position" => Item::Integer(None).optional(None),
            "find" | "last" | "max" | "max_by" | "max_by_key" | "min" | "min_by" | "min_by_key"
            | "reduce" => last.optional(None),
            _ => return Err(Lost),
        })
    }
}
