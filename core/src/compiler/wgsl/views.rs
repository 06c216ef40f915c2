//! Views: their elements, their bounds, and their methods.

use std::rc::Rc;

use super::fault::{Fault, Subject};
use super::item::{Axis, Item, Place, Range, View};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Expr, Refusal};

impl Printer<'_> {
    /// Where in its memory the element at `index` is.
    pub(super) fn offset(&mut self, view: &View, index: &[String]) -> String {
        let steps = view
            .axes
            .iter()
            .zip(index)
            .map(|(axis, index)| format!(" + {index} * {}", axis.stride));
        self.define(view.offset.clone() + &String::from_iter(steps))
    }

    /// The element at an index that is known to be in range.
    pub(super) fn element(&mut self, view: &View, index: &[String]) -> Place {
        let code = format!("{}[{}]", view.memory.name, self.offset(view, index));
        let source = match index {
            [index] => view
                .source
                .part(&format!("[{}]", self.effects.meaning(index))),
            _ => view.source.somewhere(),
        };
        Place {
            memory: Some(Rc::clone(&view.memory)),
            source,
            ..Place::private(code, view.element.clone())
        }
    }

    /// Reads a list of offsets or indices, at an index that is known to be in range.
    pub(super) fn position(&mut self, list: &View, index: String) -> String {
        let element = self.element(list, &[index]);
        self.load(&element).code
    }

    pub(super) fn index_view(&mut self, view: &View, index: Item) -> Result<Item> {
        let index = match index {
            Item::Tuple(items) => items
                .into_iter()
                .map(|item| self.coordinate(item))
                .collect(),
            Item::Data(index) => Ok(index.coordinates()),
            index => self.coordinate(index).map(|index| vec![index]),
        }?;
        let checks = view.axes.iter().zip(&index).enumerate();
        let outside = checks
            .filter_map(|(k, (axis, index))| self.check_axis(axis, index, view.site(k)))
            .collect();
        Ok(Item::Place(Place {
            outside,
            ..self.element(view, &index)
        }))
    }

    /// The `len` elements of a 1-D view from `start`.
    pub(super) fn line_of(&mut self, view: &View, start: String, len: String) -> View {
        View {
            offset: self.offset(view, &[start]),
            axes: vec![Axis::new(len, view.axes[0].stride.clone())],
            source: view.source.somewhere(),
            ..view.clone()
        }
    }

    /// A chunk of a 1-D view. One past the last is empty, and `index` must be no greater.
    pub(super) fn chunk(&mut self, view: &View, len: &str, index: &str) -> View {
        let extent = &view.axes[0].extent;
        let start = self.define(format!("min({index} * {len}, {extent})"));
        let len = self.define(format!("min({len}, {extent} - {start})"));
        self.line_of(view, start, len)
    }

    /// Checks that a phase's data has an item for each index of its range.
    pub(super) fn check_covers(&mut self, data: &Item, range: &Range) {
        let (site, count) = match data {
            Item::Reference(data) => return self.check_covers(data, range),
            Item::Tuple(all) => return all.iter().for_each(|one| self.check_covers(one, range)),
            Item::View(view) => (
                view.site(0),
                view.axes.first().map_or("1u", |axis| &axis.extent),
            ),
            Item::Chunks(view, _, count) => (view.site(0).of(Subject::Chunks), &**count),
            Item::Rows(view, across) => (view.site(0).of(Subject::Rows), &*across.extent),
            _ => return,
        };
        let first_outside = format!("max({}, {count})", range.start.code);
        let outside = format!("{} > {first_outside}", range.end.code);
        self.report_if(&outside, &first_outside, count, site);
    }

    /// What a phase's iteration gets of data that has been [checked](Self::check_covers).
    pub(super) fn zipped(&mut self, data: Item, index: &Item) -> Result<Item> {
        let at = self.data(index.clone())?.code;
        Ok(match data.referent() {
            Item::Tuple(all) => Item::Tuple(
                all.into_iter()
                    .map(|one| self.zipped(one, index))
                    .collect::<Result<_>>()?,
            ),
            Item::Chunks(view, len, count) => {
                Item::View(self.chunk(&view, &len, &format!("min({at}, {count})")))
            }
            Item::Rows(view, across) => {
                let outside = self.define(format!("{at} >= {}", across.extent));
                let offset = self.define(format!("{} + {at} * {}", view.offset, across.stride));
                let len = self.define(format!("select({}, 0u, {outside})", view.axes[0].extent));
                self.line_of(&View { offset, ..view }, "0u".to_owned(), len)
                    .into()
            }
            Item::View(view) => {
                let extents = view.axes.iter().map(|axis| &axis.extent);
                let open = extents.filter(|extent| !self.effects.is_below(&at, extent));
                let outside = open.map(|extent| format!("({at} >= {extent})")).collect();
                Item::Place(Place {
                    outside,
                    ..self.element(&view, &[at])
                })
                .borrowed()
            }
            array => self.index(array, index.clone())?.borrowed(),
        })
    }

    pub(super) fn view_method(
        &mut self,
        view: View,
        name: &'static str,
        arguments: &[Expr],
    ) -> Result<Item> {
        let extents = || view.axes.iter().map(|axis| axis.extent.clone());
        let len = || extents().fold("1u".to_owned(), |len, extent| format!("{len} * {extent}"));
        Ok(match (name, arguments, &*view.axes) {
            ("view" | "view_mut" | "into_view" | "read_only" | "atomic", [], _) => view.into(),
            ("len", [], [axis]) => Item::Data(self.uniform(&axis.extent, Ty::USIZE)),
            ("len", [], _) => Item::Data(self.value(len(), Ty::USIZE)),
            ("is_empty", [], _) => {
                Item::Data(self.value(format!("u32({} == 0u)", len()), Ty::BOOL))
            }
            ("extents", [], axes) => {
                let ty = Ty::Array(Rc::new(Ty::USIZE), axes.len());
                let code = self.module.construct(&ty, extents())?;
                Item::Data(self.value(code, ty))
            }
            ("chunks", [len], [axis]) => {
                let len = self.evaluate(len)?.code;
                self.raise_if(Fault::Assertion, &format!("{len} == 0u"));
                let len = self.define(format!("min({len}, {})", axis.extent));
                let count = self.define(format!("({} + {len} - 1u) / max({len}, 1u)", axis.extent));
                let count = self.define(format!("select({count}, 0u, {len} == 0u)"));
                Item::Chunks(view, len, count)
            }
            ("rows", [axis], [first, second]) => {
                let axis = self.evaluate(axis)?.code;
                self.check_index(&axis, "2u", view.site(0).of(Subject::Rank));
                let mut choose = |a: &Axis, b: &Axis| {
                    let mut either = |a, b| self.define(format!("select({a}, {b}, {axis} != 0u)"));
                    Axis::new(either(&a.extent, &b.extent), either(&a.stride, &b.stride))
                };
                let (along, across) = (choose(first, second), choose(second, first));
                Item::Rows(
                    View {
                        axes: vec![along],
                        ..view
                    },
                    across,
                )
            }
            ("slice", [axis, range], _) => match (self.evaluate(axis)?, self.operand(range)?) {
                (axis, Item::Range(range)) => self.slice(view, &axis.code, range).into(),
                _ => {
                    return Err(Refusal::Construct(
                        "write both ends of a slice, as in `a..b`",
                    ));
                }
            },
            _ => return Err(Refusal::Method(name, "a view of this rank")),
        })
    }

    /// A slice that is out of range is empty.
    fn slice(&mut self, mut view: View, axis: &str, range: Range) -> View {
        let rank = format!("{}u", view.axes.len());
        self.check_index(axis, &rank, view.site(0).of(Subject::Rank));
        let (start, mut end) = (range.start.code, range.end.code);
        if range.inclusive {
            end = self.define(format!("min({end}, 0xfffffffeu) + 1u"));
        }
        for k in 0..view.axes.len() {
            let Axis { extent, stride, .. } = view.axes[k].clone();
            let outside = self.define(format!(
                "({axis} == {k}u) & (({start} > {end}) | ({end} > {extent}))"
            ));
            let (bound, site) = (
                format!("max({start}, {end})"),
                view.site(k).of(Subject::Slice),
            );
            self.report_if(&outside, &bound, &extent, site);
            view.offset = self.define(format!(
                "{} + select(0u, {start} * {stride}, {axis} == {k}u)",
                view.offset
            ));
            let extent = self.define(format!(
                "select({extent}, select({end} - {start}, 0u, {outside}), {axis} == {k}u)"
            ));
            view.axes[k] = Axis::new(extent, stride);
        }
        view.source = view.source.somewhere();
        view
    }
}

impl From<View> for Item {
    fn from(view: View) -> Self {
        Self::View(view)
    }
}
