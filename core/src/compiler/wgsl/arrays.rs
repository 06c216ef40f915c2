//! Arrays, and their slices, which are [streams](super::streams) of their items.

use std::rc::Rc;

use super::fault::{Fault, Site, Subject};
use super::item::{Data, Item, Place, Range};
use super::printer::{Printer, Result};
use super::streams::{Adaptor, Stream};
use super::ty::Ty;
use crate::compiler::{Expr, Refusal};
use crate::data::Scalar;

/// An array up to this long is made item by item, and a longer one in a loop.
const LONGEST_UNROLLED: usize = 16;

impl Printer<'_> {
    pub(super) fn array(&mut self, items: Vec<Item>) -> Result<Item> {
        let items = self.all_data(items)?;
        let ty = Ty::Array(Rc::new(items[0].ty.clone()), items.len());
        self.construct(ty, items).map(Item::Data)
    }

    /// An array of what `item` gives for each position.
    pub(super) fn tabulate(
        &mut self,
        len: usize,
        mut item: impl FnMut(&mut Self, Data) -> Result<Item>,
    ) -> Result<Item> {
        if (1..=LONGEST_UNROLLED).contains(&len) {
            let items = (0..len).map(|k| {
                let position = self.size(k);
                let item = item(self, position)?;
                self.data(item).map(Item::Data)
            });
            let items = items.collect::<Result<_>>()?;
            return self.array(items);
        }
        let mut array = None;
        self.count(["0u", &format!("{len}u")], Scalar::Usize, |printer, k| {
            let value = item(printer, k.clone())?;
            let value = printer.data(value)?;
            let whole = printer.variable(&Ty::Array(Rc::new(value.ty.clone()), len))?;
            printer.write(&array.insert(whole).item(&k.code, &k.code), &value)
        })?;
        Ok(self.merged(array))
    }

    /// The item of an array at a position that is in range.
    pub(super) fn item_at(&mut self, array: &Item, position: &str) -> Item {
        let Some(Ty::Array(item, len)) = array.ty() else {
            unreachable!("only arrays have items")
        };
        let index = self.clamped(position, *len);
        let index = self
            .spans
            .constant(&index)
            .map_or(index, |constant| constant.to_string());
        match array {
            Item::Place(place) => Item::Place(place.item(&index, self.effects.meaning(position))),
            Item::Data(data) => Item::data(format!("{}[{index}]", data.code), Ty::clone(item)),
            _ => unreachable!("only values and places have types"),
        }
    }

    pub(super) fn index_array(&mut self, array: Item, index: Item) -> Result<Item> {
        let items = self.stream(array.clone().borrowed())?;
        let (len, site) = (self.len(&items)?, Site::new(Subject::Array, 0, 0));
        if let Item::Range(range) = index {
            return self.slice_array(items, &len, &range);
        }
        let index = self.coordinate(index)?;
        if self.is_below(&index, &len) {
            return self.nth(&items, &index).map(Item::dereferenced);
        }
        let outside = self.check_index(&index, &len, site);
        Ok(match self.nth(&items, &index)?.dereferenced() {
            Item::Place(place) => Item::Place(Place {
                outside: [place.outside, vec![outside]].concat(),
                ..place
            }),
            item => item,
        })
    }

    fn slice_array(&mut self, items: Rc<Stream>, len: &str, range: &Range) -> Result<Item> {
        let [start, end] = self.slice_bounds(range, len);
        let outside = self.define(format!("({start} > {end}) | ({end} > {len})"));
        self.report_if(
            &outside,
            &format!("max({start}, {end})"),
            len,
            Site::new(Subject::Array, 0, 0),
        );
        let before_end = Rc::new(Stream::Adapted(items, Adaptor::Take(end)));
        Ok(Item::Stream(Rc::new(Stream::Adapted(
            before_end,
            Adaptor::Skip(start),
        ))))
    }

    pub(super) fn array_method(
        &mut self,
        array: Item,
        name: &'static str,
        arguments: &[Expr],
    ) -> Result<Item> {
        if let ("map", [closure]) = (name, arguments) {
            let (array, closure) = (self.data(array)?, self.operand(closure)?);
            return self.tabulate(array.ty.parts().len(), |printer, k| {
                let item = printer.item_at(&Item::Data(array.clone()), &k.code);
                printer.invoke(&closure, vec![item])
            });
        }
        let changes = matches!(name, "fill" | "iter_mut" | "swap");
        let array = self.borrow(array, changes)?;
        let items = self.stream(array)?;
        self.stream_method(items, name, arguments)
    }

    /// The methods that a slice has and an iterator lacks.
    pub(super) fn slice_method(
        &mut self,
        items: Rc<Stream>,
        name: &'static str,
        arguments: Vec<Item>,
    ) -> Result<Item> {
        let len = self.len(&items)?;
        let get = |printer: &mut Self, index: &str| {
            let index = printer.define(index);
            printer.some_if(&format!("{index} < {len}"), |printer| {
                printer.nth(&items, &index)
            })
        };
        match (name, &*arguments) {
            ("iter" | "iter_mut", []) => Ok(Item::Stream(items)),
            ("len", []) => Ok(Item::Data(self.uniform(&len, Ty::USIZE))),
            ("is_empty", []) => Ok(Item::Data(
                self.value(format!("u32({len} == 0u)"), Ty::BOOL),
            )),
            ("first", []) => get(self, "0u"),
            ("get", [Item::Range(_)]) => Err(Refusal::Method(name, "a range of an array")),
            ("get", [index]) => self
                .coordinate(index.clone())
                .and_then(|index| get(self, &index)),
            ("contains", [wanted, equals]) => self.holds_for_any(&items, |printer, item| {
                let holds = printer.invoke(equals, vec![item, wanted.clone()])?;
                printer.data(holds)
            }),
            ("fill", [value]) => {
                let value = self.data(value.clone())?;
                self.each(&items, &[], &mut |printer, item| {
                    printer.store(&item.referent().into_place()?, &value)
                })?;
                Ok(Item::UNIT)
            }
            ("swap", [a, b]) => {
                let [a, b] = [a, b]
                    .map(|index| self.index_array(Item::Stream(items.clone()), index.clone()));
                self.exchange(a?, b?.borrowed())
            }
            ("windows", [width]) => {
                let width = self.coordinate(width.clone())?;
                self.raise_if(Fault::Assertion, &format!("{width} == 0u"));
                Ok(Item::Stream(Rc::new(Stream::Adapted(
                    items,
                    Adaptor::Windows(width),
                ))))
            }
            _ => Err(Refusal::Method(name, "an array or an iterator")),
        }
    }
}
