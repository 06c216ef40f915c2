//! Iterators. A chain of adaptors is kept as a tree, and printed as loops when it is consumed.
//!
//! A stream whose length is known beforehand is *indexed*: one loop counts through it, and
//! [`nth`](Printer::nth) makes each item. Any other passes the items of its source along.

use std::rc::Rc;

use super::item::{Data, Item, Place};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::Refusal;
use crate::data::Scalar;

#[derive(Debug)]
pub(super) enum Stream {
    /// An [`Item::Range`] or an [`Item::Steps`].
    Numbers(Item),
    /// The items of an array, or the elements of a view of rank 1.
    Items(Item),
    Adapted(Rc<Stream>, Adaptor),
}

/// Each holds a count, another stream or a closure.
#[derive(Clone, Debug)]
pub(super) enum Adaptor {
    Copied,
    Enumerate,
    Rev,
    Skip(String),
    StepBy(String),
    Take(String),
    Windows(String),
    Chain(Rc<Stream>),
    Zip(Rc<Stream>),
    Filter(Item),
    FilterMap(Item),
    FlatMap(Item),
    Map(Item),
    SkipWhile(Item),
    TakeWhile(Item),
}

/// Prints what is done with one item.
pub(super) type Sink<'f, 'a> = &'f mut dyn FnMut(&mut Printer<'a>, Item) -> Result<()>;

impl Stream {
    /// Whether `test` holds for any adaptor in it, given the stream that it adapts.
    fn has(&self, test: &dyn Fn(&Self, &Adaptor) -> bool) -> bool {
        let Self::Adapted(source, adaptor) = self else {
            return false;
        };
        let in_other =
            matches!(adaptor, Adaptor::Chain(other) | Adaptor::Zip(other) if other.has(test));
        test(source, adaptor) || source.has(test) || in_other
    }

    pub(super) fn is_indexed(&self) -> bool {
        use Adaptor::{Chain, Filter, FilterMap, FlatMap, SkipWhile, TakeWhile};
        !self.has(&|_, adaptor| {
            matches!(
                adaptor,
                Chain(_) | Filter(_) | FilterMap(_) | FlatMap(_) | SkipWhile(_) | TakeWhile(_)
            )
        })
    }

    pub(super) fn is_one_loop(&self) -> bool {
        !self.has(&|_, adaptor| matches!(adaptor, Adaptor::Chain(_) | Adaptor::FlatMap(_)))
    }

    /// Whether it drops items that a closure made, whose effects must still happen.
    fn drops_results(&self) -> bool {
        self.has(&|source, adaptor| {
            matches!(adaptor, Adaptor::Skip(_) | Adaptor::StepBy(_))
                && source.has(&|_, adaptor| matches!(adaptor, Adaptor::Map(_)))
        })
    }

    /// The same items from last to first, with `rev` moved down to what is indexed.
    pub(super) fn reversed(self: &Rc<Self>) -> Rc<Self> {
        Rc::new(match &**self {
            Self::Adapted(source, Adaptor::Chain(rest)) => {
                Self::Adapted(rest.reversed(), Adaptor::Chain(source.reversed()))
            }
            Self::Adapted(
                source,
                adaptor @ (Adaptor::Copied
                | Adaptor::Filter(_)
                | Adaptor::FilterMap(_)
                | Adaptor::Map(_)),
            ) => Self::Adapted(source.reversed(), adaptor.clone()),
            Self::Adapted(source, Adaptor::Rev) => return Rc::clone(source),
            _ => Self::Adapted(Rc::clone(self), Adaptor::Rev),
        })
    }
}

impl<'a> Printer<'a> {
    /// What `into_iter` gives.
    pub(super) fn iterator(&mut self, over: Item) -> Result<Item> {
        match over {
            range @ (Item::Range(_) | Item::Steps(_)) => Ok(range),
            over => self.stream(over).map(Item::Stream),
        }
    }

    /// An array that is not borrowed is copied.
    pub(super) fn stream(&mut self, over: Item) -> Result<Rc<Stream>> {
        Ok(Rc::new(match self.read(over).referent() {
            Item::Stream(stream) => return Ok(stream),
            range @ (Item::Range(_) | Item::Steps(_)) => Stream::Numbers(range),
            view @ Item::View(_) => Stream::Items(view),
            array if matches!(array.ty(), Some(Ty::Array(..))) => Stream::Items(array),
            option if option.ty().is_some_and(Ty::is_option) => {
                let (is_some, value) = self.unwrapped(option)?;
                let (one, len) = (
                    self.array(vec![value])?,
                    self.define(format!("u32({is_some})")),
                );
                Stream::Adapted(Rc::new(Stream::Items(one)), Adaptor::Take(len))
            }
            _ => {
                return Err(Refusal::Construct(
                    "a GPU iterates only over ranges, arrays and rows; write `for k in 0..len`",
                ));
            }
        }))
    }

    /// The length of an indexed stream, or the greatest word if it is longer.
    pub(super) fn len(&mut self, stream: &Stream) -> Result<String> {
        let (len, adaptor) = match stream {
            Stream::Numbers(range) => return self.count_numbers(range),
            Stream::Items(Item::View(row)) => return Ok(row.axes[0].extent.clone()),
            Stream::Items(array) => {
                let Some(Ty::Array(_, len)) = array.ty() else {
                    unreachable!("only views and arrays have items")
                };
                return Ok(format!("{len}u"));
            }
            Stream::Adapted(source, adaptor) => (self.len(source)?, adaptor),
        };
        let code = match adaptor {
            Adaptor::Skip(count) => format!("{len} - min({len}, {count})"),
            Adaptor::Take(count) => format!("min({len}, {count})"),
            Adaptor::StepBy(step) => {
                format!("(max({len}, 1u) - 1u) / max({step}, 1u) + min({len}, 1u)")
            }
            Adaptor::Windows(width) => format!("{len} - min({len}, {width} - 1u)"),
            Adaptor::Zip(other) => format!("min({len}, {})", self.len(other)?),
            _ => return Ok(len),
        };
        Ok(self.define(code))
    }

    /// The item of an indexed stream at a position that is in range.
    pub(super) fn nth(&mut self, stream: &Stream, position: &str) -> Result<Item> {
        let (source, adaptor) = match stream {
            Stream::Numbers(range) => return self.nth_number(range, position),
            Stream::Items(Item::View(row)) => {
                return Ok(Item::Place(self.element(row, &[position.to_owned()])).borrowed());
            }
            Stream::Items(array @ Item::Place(_)) => {
                return Ok(self.item_at(array, position).borrowed());
            }
            Stream::Items(array) => return Ok(self.item_at(array, position)),
            Stream::Adapted(source, adaptor) => (source, adaptor),
        };
        let moved = match adaptor {
            Adaptor::Rev => format!("{} - 1u - {position}", self.len(source)?),
            Adaptor::Skip(count) => format!("{position} + {count}"),
            Adaptor::StepBy(step) => format!("{position} * {step}"),
            Adaptor::Windows(width) => {
                let rest = Rc::new(Stream::Adapted(
                    source.clone(),
                    Adaptor::Skip(position.to_owned()),
                ));
                return Ok(Item::Stream(Rc::new(Stream::Adapted(
                    rest,
                    Adaptor::Take(width.clone()),
                ))));
            }
            _ => {
                let item = self.nth(source, position)?;
                return match adaptor {
                    Adaptor::Copied => Ok(self.read(item.dereferenced())),
                    Adaptor::Enumerate => {
                        Ok(Item::Tuple(vec![Item::data(position, Ty::USIZE), item]))
                    }
                    Adaptor::Map(closure) => self.invoke(closure, vec![item]),
                    Adaptor::Zip(other) => Ok(Item::Tuple(vec![item, self.nth(other, position)?])),
                    _ => Ok(item),
                };
            }
        };
        let moved = self.define(moved);
        self.nth(source, &moved)
    }

    /// Prints loops that give `sink` each item, until one of the conditions in `stops` holds.
    pub(super) fn each(
        &mut self,
        stream: &Stream,
        stops: &[String],
        sink: Sink<'_, 'a>,
    ) -> Result<()> {
        let check = |printer: &mut Self| stops.iter().try_for_each(|stop| printer.break_if(stop));
        match stream {
            Stream::Numbers(range) => self.each_number(range, |printer, number| {
                check(printer)?;
                sink(printer, Item::Data(number))
            }),
            Stream::Adapted(source, adaptor) if passes_items(stream, adaptor) => {
                self.pass(source, adaptor, stops, sink)
            }
            _ => {
                let len = self.len(stream)?;
                let turn = |printer: &mut Self, position: Data| {
                    check(printer)?;
                    let item = printer.nth(stream, &position.code)?;
                    sink(printer, item)
                };
                self.count(["0u", &len], Scalar::Usize, turn).map(drop)
            }
        }
    }

    /// As [`Self::each`], for an adaptor that acts on each item of `source` as it comes.
    fn pass(
        &mut self,
        source: &Rc<Stream>,
        adaptor: &Adaptor,
        stops: &[String],
        sink: Sink<'_, 'a>,
    ) -> Result<()> {
        // The number of items so far, or a flag.
        let state = self.flag()?;
        let stop = match adaptor {
            Adaptor::Chain(rest) => {
                return self
                    .each(source, stops, sink)
                    .and_then(|()| self.each(rest, stops, sink));
            }
            Adaptor::Rev => return self.pass_reversed(source, stops, sink),
            Adaptor::Take(count) => Some(format!("{} >= {count}", state.code)),
            Adaptor::TakeWhile(_) => Some(format!("{} != 0u", state.code)),
            _ => None,
        };
        let ended = self.flag()?;
        let own = stop
            .into_iter()
            .chain(matches!(adaptor, Adaptor::Zip(_)).then(|| format!("{} != 0u", ended.code)));
        let all_stops = Vec::from_iter(stops.iter().cloned().chain(own));
        self.each(source, &all_stops, &mut |printer, item| match adaptor {
            Adaptor::Copied => {
                let copy = printer.read(item.dereferenced());
                sink(printer, copy)
            }
            Adaptor::Map(closure) => printer
                .invoke(closure, vec![item])
                .and_then(|item| sink(printer, item)),
            Adaptor::Filter(closure) => {
                let keeps = printer.holds(closure, item.clone().borrowed())?;
                printer.when(&keeps, |printer| sink(printer, item))
            }
            Adaptor::FilterMap(closure) => {
                let option = printer.invoke(closure, vec![item])?;
                let (is_some, value) = printer.unwrapped(option)?;
                printer.when(&is_some, |printer| sink(printer, value))
            }
            Adaptor::FlatMap(closure) => {
                let inner = printer.invoke(closure, vec![item])?;
                printer
                    .stream(inner)
                    .and_then(|inner| printer.each(&inner, stops, sink))
            }
            Adaptor::TakeWhile(closure) | Adaptor::SkipWhile(closure) => {
                printer.when(&format!("{} == 0u", state.code), |printer| {
                    let goes_on = printer.holds(closure, item.clone().borrowed())?;
                    printer.line(format!("{} = u32(!{goes_on});", state.code));
                    Ok(())
                })?;
                let test = if matches!(adaptor, Adaptor::TakeWhile(_)) {
                    "=="
                } else {
                    "!="
                };
                printer.when(&format!("{} {test} 0u", state.code), |printer| {
                    sink(printer, item)
                })
            }
            _ => printer.pass_counted(adaptor, [&state, &ended], item, sink),
        })
    }

    /// Passes on one item, for an adaptor that needs its position.
    fn pass_counted(
        &mut self,
        adaptor: &Adaptor,
        [count, ended]: [&Place; 2],
        item: Item,
        sink: Sink<'_, 'a>,
    ) -> Result<()> {
        let position = self.define(&count.code);
        self.line(format!("{}++;", count.code));
        let (keeps, item) = match adaptor {
            Adaptor::Enumerate => {
                return sink(
                    self,
                    Item::Tuple(vec![Item::data(position, Ty::USIZE), item]),
                );
            }
            Adaptor::Skip(count) => (format!("{position} >= {count}"), item),
            Adaptor::StepBy(step) => (format!("{position} % max({step}, 1u) == 0u"), item),
            Adaptor::Zip(other) if other.is_indexed() => {
                let len = self.len(other)?;
                self.line(format!("{} = u32({position} >= {len});", ended.code));
                return self.when(&format!("{position} < {len}"), |printer| {
                    let partner = printer.nth(other, &position)?;
                    sink(printer, Item::Tuple(vec![item, partner]))
                });
            }
            // Two loops cannot take turns, so the second starts again for each item.
            Adaptor::Zip(other) => {
                let partner =
                    self.first(&Stream::Adapted(other.clone(), Adaptor::Skip(position)))?;
                let (is_some, partner) = self.unwrapped(partner)?;
                self.line(format!("{} = u32(!{is_some});", ended.code));
                (is_some, Item::Tuple(vec![item, partner]))
            }
            _ => return sink(self, item),
        };
        self.when(&keeps, |printer| sink(printer, item))
    }

    /// As [`Self::each`] from last to first, for what [`Stream::reversed`] has left.
    fn pass_reversed(
        &mut self,
        stream: &Rc<Stream>,
        stops: &[String],
        sink: Sink<'_, 'a>,
    ) -> Result<()> {
        let Stream::Adapted(source, Adaptor::FlatMap(closure)) = &**stream else {
            unreachable!("Rust reverses nothing else whose length it does not know")
        };
        self.each(&source.reversed(), stops, &mut |printer, item| {
            let inner = printer.invoke(closure, vec![item])?;
            printer
                .stream(inner)
                .and_then(|inner| printer.each(&inner.reversed(), stops, sink))
        })
    }

    /// A WGSL `bool` for what a closure says of `item`.
    pub(super) fn holds(&mut self, closure: &Item, item: Item) -> Result<String> {
        let outcome = self.invoke(closure, vec![item])?;
        Ok(format!("({} != 0u)", self.data(outcome)?.code))
    }
}

/// Whether `stream`, whose last adaptor this is, is better printed by passing items than by counting.
fn passes_items(stream: &Stream, adaptor: &Adaptor) -> bool {
    match adaptor {
        Adaptor::Copied | Adaptor::Map(_) => true,
        Adaptor::Rev | Adaptor::Windows(_) => !stream.is_indexed(),
        _ => !stream.is_indexed() || stream.drops_results(),
    }
}
