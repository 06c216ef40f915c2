//! The methods of iterators: those that adapt one, and those that consume it.

use std::rc::Rc;

use super::enums::Found;
use super::fault::Fault;
use super::item::{Data, Item};
use super::printer::{Printer, Result};
use super::streams::{Adaptor, Stream};
use super::ty::Ty;
use crate::compiler::{Expr, Refusal};
use crate::data::Scalar;

impl Printer<'_> {
    pub(super) fn stream_method(
        &mut self,
        stream: Rc<Stream>,
        name: &'static str,
        arguments: &[Expr],
    ) -> Result<Item> {
        let arguments = self.operands(arguments)?;
        let adaptor = match (name, arguments.first().cloned()) {
            ("rev", None) => return Ok(Item::Stream(stream.reversed())),
            ("cloned" | "copied", None) => Adaptor::Copied,
            ("enumerate", None) => Adaptor::Enumerate,
            ("skip", Some(count)) => Adaptor::Skip(self.coordinate(count)?),
            ("take", Some(count)) => Adaptor::Take(self.coordinate(count)?),
            ("step_by", Some(step)) => {
                let step = self.coordinate(step)?;
                self.raise_if(Fault::Assertion, &format!("{step} == 0u"));
                Adaptor::StepBy(step)
            }
            ("chain", Some(other)) => Adaptor::Chain(self.stream(other)?),
            ("zip", Some(other)) => Adaptor::Zip(self.stream(other)?),
            ("filter", Some(closure)) => Adaptor::Filter(closure),
            ("filter_map", Some(closure)) => Adaptor::FilterMap(closure),
            ("flat_map", Some(closure)) => Adaptor::FlatMap(closure),
            ("map", Some(closure)) => Adaptor::Map(closure),
            ("skip_while", Some(closure)) => Adaptor::SkipWhile(closure),
            ("take_while", Some(closure)) => Adaptor::TakeWhile(closure),
            _ => return self.noting_turns(|printer| printer.consume(stream, name, arguments)),
        };
        Ok(Item::Stream(Rc::new(Stream::Adapted(stream, adaptor))))
    }

    fn consume(
        &mut self,
        stream: Rc<Stream>,
        name: &'static str,
        arguments: Vec<Item>,
    ) -> Result<Item> {
        let adapted = |adaptor| Stream::Adapted(stream.clone(), adaptor);
        match (name, &*arguments) {
            ("for_each", [closure]) => {
                self.each(&stream, &[], &mut |printer, item| {
                    printer.invoke(closure, vec![item]).map(drop)
                })?;
                Ok(Item::UNIT)
            }
            ("fold", [start, closure]) => {
                let start = self.data(start.clone())?;
                self.fold(&stream, &start, |printer, total, item| {
                    printer.invoke(closure, vec![total, item])
                })
            }
            ("count", []) => {
                let (zero, one) = (self.size(0), Item::Data(self.size(1)));
                self.fold(&stream, &zero, |printer, count, _| {
                    printer.operate("+", vec![count, one.clone()])
                })
            }
            ("any", [closure]) => self.holds_for_any(&stream, |printer, item| {
                printer
                    .invoke(closure, vec![item])
                    .and_then(|holds| printer.data(holds))
            }),
            ("all", [closure]) => {
                let fails = self.holds_for_any(&stream, |printer, item| {
                    let holds = printer.holds(closure, item)?;
                    Ok(printer.value(format!("u32(!{holds})"), Ty::BOOL))
                })?;
                self.operate("!", vec![fails])
            }
            ("next", []) => self.first(&stream),
            ("nth", [count]) => self
                .coordinate(count.clone())
                .and_then(|count| self.first(&adapted(Adaptor::Skip(count)))),
            ("find", [closure]) => self.first(&adapted(Adaptor::Filter(closure.clone()))),
            ("find_map", [closure]) => self.first(&adapted(Adaptor::FilterMap(closure.clone()))),
            ("position", [closure]) => self.search(
                &adapted(Adaptor::Enumerate),
                true,
                |printer, found, item| {
                    let holds = printer.holds(closure, item.clone().part("1")?)?;
                    printer.when(&holds, |printer| printer.keep(found, item.part("0")?))
                },
            ),
            ("last", []) => self.search(&stream, false, Self::keep),
            ("reduce", [closure]) => self.reduce(
                &stream,
                |_, item| Ok(item),
                |printer, a, b| printer.invoke(closure, vec![a, b]),
            ),
            ("min" | "max" | "min_by" | "max_by" | "min_by_key" | "max_by_key", closure) => {
                self.extreme(&stream, name, closure.first())
            }
            _ => self.slice_method(stream, name, arguments),
        }
    }

    fn fold(
        &mut self,
        stream: &Stream,
        start: &Data,
        mut step: impl FnMut(&mut Self, Item, Item) -> Result<Item>,
    ) -> Result<Item> {
        let total = self.variable_from(start)?;
        self.each(stream, &[], &mut |printer, item| {
            let old = Item::Data(printer.load(&total));
            let new = step(printer, old, item)?;
            printer.merge(&mut Some(total.clone()), new)
        })?;
        Ok(Item::Data(self.load(&total)))
    }

    /// The `sum` or the `product` of numbers of the type `ty`.
    pub(super) fn add_up(&mut self, stream: &Stream, name: &str, ty: &Ty) -> Result<Item> {
        let &Ty::Scalar(scalar) = ty else {
            return Err(Refusal::Construct(
                "only numbers can be added up; write `fold`",
            ));
        };
        let (operator, bits) = match (name, scalar) {
            ("sum", Scalar::F32) => ("+", (-0.0_f32).to_bits().into()),
            // The bits of the negative zero need a `u64`.
            ("sum", Scalar::F64) if self.module.target.i64 => ("+", (-0.0_f64).to_bits()),
            ("sum", _) => ("+", 0),
            (_, Scalar::F32) => ("*", 1.0_f32.to_bits().into()),
            (_, Scalar::F64) => ("*", 1.0_f64.to_bits()),
            _ => ("*", 1),
        };
        let start = self.literal(scalar, bits)?;
        self.noting_turns(|printer| {
            printer.fold(stream, &start, |printer, total, item| {
                let item = printer.read(item.referent());
                printer.operate(operator, vec![total, item])
            })
        })
    }

    pub(super) fn holds_for_any(
        &mut self,
        stream: &Stream,
        mut test: impl FnMut(&mut Self, Item) -> Result<Data>,
    ) -> Result<Item> {
        let flag = self.flag()?;
        self.each(
            stream,
            &[format!("{} != 0u", flag.code)],
            &mut |printer, item| test(printer, item).and_then(|holds| printer.write(&flag, &holds)),
        )?;
        Ok(Item::Data(self.load(&flag)))
    }

    /// An `Option` of what `step` keeps. If it `stops`, no item is made after the first is kept.
    fn search(
        &mut self,
        stream: &Stream,
        stops: bool,
        mut step: impl FnMut(&mut Self, &mut Found, Item) -> Result<()>,
    ) -> Result<Item> {
        let mut found = self.none_yet()?;
        let stops = Vec::from_iter(stops.then(|| format!("{} != 0u", found.flag.code)));
        self.each(stream, &stops, &mut |printer, item| {
            step(printer, &mut found, item)
        })?;
        self.option(found)
    }

    pub(super) fn first(&mut self, stream: &Stream) -> Result<Item> {
        self.search(stream, true, Self::keep)
    }

    /// An `Option` of the items, each changed by `prepare`, joined from the left.
    fn reduce(
        &mut self,
        stream: &Stream,
        mut prepare: impl FnMut(&mut Self, Item) -> Result<Item>,
        mut join: impl FnMut(&mut Self, Item, Item) -> Result<Item>,
    ) -> Result<Item> {
        self.search(stream, false, |printer, found, item| {
            let item = prepare(printer, item)?;
            let item = printer.data(item)?;
            let total = found
                .value
                .take()
                .map_or_else(|| printer.variable(&item.ty), Ok)?;
            let mut joined = |printer: &mut Self| {
                let total = Item::Data(printer.load(&total));
                join(printer, total, Item::Data(item.clone()))
            };
            let has_one = format!("{} != 0u", found.flag.code);
            let new = printer.either(
                &has_one,
                [&mut joined, &mut |_| Ok(Item::Data(item.clone()))],
            )?;
            found.value = Some(total);
            printer.keep(found, new)
        })
    }

    /// `min`, `max` and their kin. Of several equal items, they give the first and the last.
    fn extreme(&mut self, stream: &Stream, name: &str, closure: Option<&Item>) -> Result<Item> {
        let (compare, key) = if name.ends_with("_by") {
            (closure, None)
        } else {
            (None, closure)
        };
        let keyed = |printer: &mut Self, item: Item| {
            let key = match key {
                Some(key) => printer.invoke(key, vec![item.clone().borrowed()])?,
                None => item.clone(),
            };
            if compare.is_none() && !key.is_numbers() {
                return Err(Refusal::Construct(
                    "a GPU orders only numbers and tuples of them; write `min_by` or `max_by`",
                ));
            }
            Ok(Item::Tuple(vec![key, item]))
        };
        let best = self.reduce(stream, keyed, |printer, old, new| {
            let [a, b] = [&old, &new].map(|pair| pair.clone().part("0"));
            let is_greater = match compare {
                Some(compare) => {
                    let order = printer.invoke(compare, vec![a?, b?])?;
                    format!("{} == 2u", printer.tag(&order)?)
                }
                None => is_greater(&printer.data(a?)?, &printer.data(b?)?),
            };
            let [greater, otherwise] = if name.starts_with("min") {
                [new, old]
            } else {
                [old, new]
            };
            printer.either(
                &is_greater,
                [&mut |_| Ok(greater.clone()), &mut |_| Ok(otherwise.clone())],
            )
        })?;
        let (is_some, pair) = self.unwrapped(best)?;
        self.some_if(&is_some, |_| pair.part("1"))
    }
}

/// Whether `a` comes after `b`, part by part.
fn is_greater(a: &Data, b: &Data) -> String {
    if let Ty::Scalar(_) = a.ty {
        return format!("(({}) > ({}))", a.code, b.code);
    }
    let parts = a.parts().into_iter().zip(b.parts());
    parts.rfold("false".to_owned(), |later, (a, b)| {
        format!(
            "({} | (!{} & {later}))",
            is_greater(&a, &b),
            is_greater(&b, &a)
        )
    })
}
