//! Indexing, and the methods of views, teams, arrays and `Option`.

use std::cell::RefCell;
use std::rc::Rc;

use super::affine::{Affine, Integer, Origin};
use super::item::{Element, Item, Step, View};
use super::walker::Walker;
use super::{Lost, Result};
use crate::compiler::Expr;

impl Walker {
    /// An operator or a method.
    pub(super) fn apply(
        &mut self,
        name: &'static str,
        code: usize,
        operands: &'static [Expr],
    ) -> Result<Item> {
        let method = self.own_code(code)?;
        let Some((first, rest)) = operands.split_first() else {
            return self.inline(method.ok_or(Lost)?, Vec::new());
        };
        let first = self.expr(first)?;
        let Some(method) = method else {
            let arguments = self.operands(rest)?;
            return self.standard_method(name, first, arguments);
        };
        let result = self.call_method(method, first, rest)?;
        let is_derived = matches!(name, "!=" | "<" | "<=" | ">" | ">=");
        Ok(if is_derived { Item::Flag(None) } else { result })
    }

    fn standard_method(
        &mut self,
        name: &'static str,
        receiver: Item,
        arguments: Vec<Item>,
    ) -> Result<Item> {
        let place = receiver.clone().referent();
        match (name, &*arguments) {
            ("into_iter", _) => return self.sequence(receiver).map(Item::Sequence),
            ("iter" | "iter_mut", _) => return self.sequence(place.borrowed()).map(Item::Sequence),
            ("store", [value]) => return self.write(place, value.clone()).map(|()| Item::unit()),
            _ => {}
        }
        let value = self.value(receiver)?;
        let updates = name.starts_with("fetch_") || name == "swap" && arguments.len() == 1;
        match (value, name, &*arguments) {
            (value, "clone" | "load", _) => Ok(value),
            (old, _, _) if updates || name == "compare_exchange" => {
                self.join_values(&old);
                self.write(place, old.clone()).map(|()| old)
            }
            (Item::Team(rank), ..) => self.team_method(&rank, name, &arguments),
            (Item::Phase(axes), ..) => self.phase(&axes, name, &arguments),
            (Item::View(view), ..) => view_method(view, name, &arguments, self),
            (range @ Item::Range(_), "contains", [value]) => {
                let [start, end] = ["start", "end"].map(|end| range.get(Step::Field(end)));
                let value = self.value(value.clone())?;
                let from = self.compare(">=", [value.clone(), start?]);
                Ok(Item::Flag(super::places::both(
                    from,
                    self.compare("<", [value, end?]),
                )))
            }
            (all @ (Item::Range(_) | Item::Sequence(_)), ..) => {
                let all = self.sequence(all)?;
                self.iterator_method(all, name, &arguments)
            }
            (Item::List(_, len), _, _) if name.starts_with(char::is_alphabetic) => {
                self.array_method(place, len, name, &arguments)
            }
            (Item::Flag(flag), "then", [make]) => Ok(self.invoke(make, Vec::new())?.optional(flag)),
            (Item::Flag(flag), "then_some", [value]) => Ok(value.clone().optional(flag)),
            (option @ Item::Fields(_), ..) if name.starts_with(char::is_alphabetic) => {
                self.option_method(option, name, &arguments)
            }
            (first, ..) => {
                let rest = arguments.into_iter().map(|argument| self.value(argument));
                let operands = [Ok(first)].into_iter().chain(rest).collect::<Result<_>>()?;
                self.operate(name, operands)
            }
        }
    }

    pub(super) fn index_expr(
        &mut self,
        of: &'static Expr,
        code: usize,
        index: &'static Expr,
    ) -> Result<Item> {
        let of = self.expr(of)?.referent();
        if let Some(method) = self.own_code(code)? {
            let reference = self.call_method(method, of, std::slice::from_ref(index))?;
            return Ok(reference.dereferenced());
        }
        let index = self.number(index)?.coordinates()?;
        match (of, &*index) {
            (Item::View(view), _) => view.element(&index),
            (array, [position]) => self.item_at(array, position),
            _ => Err(Lost),
        }
    }

    pub(super) fn item_at(&mut self, array: Item, position: &Integer) -> Result<Item> {
        let known = self.constant(position).and_then(|it| it.try_into().ok());
        self.part(array, Step::Position(known))
    }

    fn array_method(
        &mut self,
        array: Item,
        len: usize,
        name: &str,
        arguments: &[Item],
    ) -> Result<Item> {
        let mut any = || self.item_at(array.clone(), &None);
        Ok(match (name, arguments) {
            ("len", []) => Affine::of(len).into(),
            ("is_empty" | "contains" | "eq", _) => Item::Flag(None),
            ("first" | "last" | "get", _) => any()?.borrowed().optional(None),
            ("fill", [value]) => {
                let any = any()?;
                self.write(any, value.clone()).map(|()| Item::unit())?
            }
            ("swap", _) => {
                let any = any()?;
                let value = self.read(any.clone())?;
                self.write(any, value).map(|()| Item::unit())?
            }
            ("map", [change]) => self.tabulate(len, &|walker, position| {
                let item = walker.item_at(array.clone(), &position)?;
                let item = walker.read(item)?;
                walker.invoke(change, vec![item])
            })?,
            _ => return Err(Lost),
        })
    }

    fn option_method(&mut self, option: Item, name: &str, arguments: &[Item]) -> Result<Item> {
        let is_some = self.is_variant(&option, "Some")?.ok_or(Lost)?;
        let held = option.get(Step::Field("Some"))?.get(Step::Field("0"))?;
        let call = |walker: &mut Self, closure| walker.invoke(closure, vec![held.clone()]);
        let given = |value: &Item| Ok(value.clone());
        match (name, arguments) {
            ("is_some", []) => Ok(Item::Flag(is_some)),
            ("is_none", []) => Ok(Item::Flag(is_some.map(|is_some| !is_some))),
            ("unwrap", []) => Ok(held),
            ("as_ref", []) => Ok(held.borrowed().optional(is_some)),
            ("copied" | "cloned", []) => Ok(self.value(held)?.optional(is_some)),
            ("map", [change]) => Ok(call(self, change)?.optional(is_some)),
            ("filter", [test]) => call(self, test).map(|_| held.optional(None)),
            ("is_some_and" | "is_none_or", [test]) => call(self, test).map(|_| Item::Flag(None)),
            ("unwrap_or", [other]) => self.branch(is_some, |_| given(&held), |_| given(other)),
            ("unwrap_or_else", [make]) => {
                self.branch(is_some, |_| given(&held), |it| it.invoke(make, Vec::new()))
            }
            ("map_or", [other, change]) => {
                self.branch(is_some, |it| call(it, change), |_| given(other))
            }
            _ => Err(Lost),
        }
    }

    fn team_method(&mut self, rank: &Item, name: &str, arguments: &[Item]) -> Result<Item> {
        let [size, lanes] = self.team.map(Affine::of);
        let up_to = |ends: Vec<Integer>| ends.into_iter().map(|end| [Some(0.into()), end]);
        Ok(match (name, arguments) {
            ("league_rank", []) => rank.clone(),
            ("league_size", []) => position_item(&self.extents),
            ("size", []) => size.into(),
            ("vector_length", []) => lanes.into(),
            ("members", []) => Item::Phase(up_to(vec![Some(size)]).collect()),
            ("threads" | "vector", [Item::Range([Some(start), Some(end)])]) => {
                let len = end
                    .clone()
                    .zip(start.clone())
                    .map(|(end, start)| end - start);
                Item::Phase(Rc::new([[start.clone(), len]]))
            }
            ("threads" | "vector", [ends]) => Item::Phase(up_to(ends.coordinates()?).collect()),
            ("once", [work]) => self.invoke(work, Vec::new())?,
            ("private", [extents, value]) => {
                let extents = extents.coordinates()?;
                Item::View(View {
                    argument: None,
                    element: Rc::new(Element::Like(value.clone().unknown_like())),
                    start: vec![None; extents.len()],
                    axes: extents.into_iter().enumerate().collect(),
                })
            }
            _ => return Err(Lost),
        })
    }

    fn phase(&mut self, axes: &[[Integer; 2]], name: &str, arguments: &[Item]) -> Result<Item> {
        self.over_axes(axes, &[], &|walker, index| {
            let with = |data| Ok(vec![position_item(index), zipped(data, index)?]);
            let contribution = match (name, arguments) {
                ("for_each", [data, body]) => return walker.invoke(body, with(data)?),
                ("reduce", [_, data, body]) => walker.invoke(body, with(data)?)?,
                ("scan", [_, data, first, output]) => {
                    let value = walker.invoke(first, vec![position_item(index)])?;
                    let value = value.unknown_like();
                    let prefix = ["before", "after"].map(|side| (side, value.clone()));
                    let arguments = [with(data)?, vec![Item::Fields(prefix.into())]];
                    walker.invoke(output, arguments.concat()).map(|_| value)?
                }
                _ => return Err(Lost),
            };
            walker.join_values(&contribution);
            Ok(contribution)
        })
    }

    /// Walks a loop for each of `axes`, inside those whose positions are `outer`.
    fn over_axes(
        &mut self,
        axes: &[[Integer; 2]],
        outer: &[Integer],
        body: &dyn Fn(&mut Self, &[Integer]) -> Result<Item>,
    ) -> Result<Item> {
        let Some(([start, len], inner)) = axes.split_first() else {
            return body(self, outer);
        };
        self.last_of(len.clone(), Origin::Axis, &|walker, position| {
            let position = start.clone().zip(position).map(|(start, by)| start + by);
            walker.over_axes(inner, &[outer, &[position]].concat(), body)
        })
    }

    /// Walks a loop, and gives an unknown value of the type that its `body` returns.
    pub(super) fn last_of(
        &mut self,
        len: Integer,
        origin: Origin,
        body: &dyn Fn(&mut Self, Integer) -> Result<Item>,
    ) -> Result<Item> {
        let last = RefCell::new(Item::unit());
        self.repeat(len, origin, &|walker, position| {
            body(walker, position).map(|value| _ = last.replace(value))
        })?;
        Ok(last.into_inner().unknown_like())
    }
}

fn view_method(view: View, name: &str, arguments: &[Item], walker: &mut Walker) -> Result<Item> {
    let extents = || view.axes.iter().map(|(_, extent)| extent.clone());
    let mut axis_of = |axis: &Item| {
        let axis = walker.constant(axis.coordinates()?.first().ok_or(Lost)?);
        axis.map(|axis| axis as usize).ok_or(Lost)
    };
    Ok(match (name, arguments) {
        ("view" | "view_mut" | "into_view" | "read_only" | "atomic", []) => Item::View(view),
        ("len", []) => Item::Integer(extents().try_fold(Affine::of(1), |len, it| len.times(it?))),
        ("is_empty", []) => Item::Flag(None),
        ("extents", []) => Item::list(extents().map(Item::Integer)),
        ("transposed", []) => Item::View(View {
            axes: view.axes.iter().rev().cloned().collect(),
            ..view
        }),
        ("tiles" | "chunks", [sides]) => Item::Tiles(view, sides.coordinates()?.into()),
        ("rows", [axis]) => Item::Rows(view, axis_of(axis)?),
        ("slice", [axis, Item::Range([start, end])]) => {
            let axis = axis_of(axis)?;
            let start = start.clone().unwrap_or(Some(0.into()));
            let end = end.clone().or(extents().nth(axis)).ok_or(Lost)?;
            let len = end.zip(start.clone()).map(|(end, start)| end - start);
            Item::View(view.slice(axis, start, len)?)
        }
        _ => return Err(Lost),
    })
}

/// A `usize` for one axis, and an array for several.
fn position_item(index: &[Integer]) -> Item {
    match index {
        [only] => Item::Integer(only.clone()),
        _ => Item::list(index.iter().cloned().map(Item::Integer)),
    }
}

/// What a phase gives `index` of its `data`.
fn zipped(data: &Item, index: &[Integer]) -> Result<Item> {
    Ok(match data.clone().referent() {
        Item::View(view) => view.element(index)?.borrowed(),
        Item::Tiles(view, sides) => Item::View(view.tile(&sides, index)?),
        Item::Rows(view, axis) => Item::View(view.at(index, Some(axis))?),
        Item::List(all, _) => Item::list(Result::<Vec<_>>::from_iter(
            all.iter().map(|it| zipped(it, index)),
        )?),
        _ => return Err(Lost),
    })
}
