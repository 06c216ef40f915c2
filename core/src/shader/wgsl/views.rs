//! Views: their elements, their bounds, and their methods.

use std::rc::Rc;

use super::item::{Axis, Item, Place, Range, View};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::shader::refusal::Fault;
use crate::shader::{Expr, Refusal};

impl Printer<'_> {
    /// Raises a fault unless `index` is below `extent`, and returns the test that did.
    pub(super) fn check_index(&mut self, index: &str, extent: &str) -> String {
        let outside = self.define(format!("{index} >= {extent}"));
        self.raise_if(Fault::Index, &outside);
        outside
    }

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
        Place {
            memory: Some(Rc::clone(&view.memory)),
            ..Place::private(code, view.element.clone())
        }
    }

    /// Reads a list of offsets or indices, at an index that is known to be in range.
    pub(super) fn position(&mut self, list: &View, index: String) -> String {
        let element = self.element(list, &[index]);
        self.load(&element).code
    }

    pub(super) fn index_view(&mut self, view: &View, index: Item) -> Result<Item> {
        let index = if view.axes.is_empty() {
            Vec::new()
        } else {
            self.data(index)?.coordinates()
        };
        let checks = view.axes.iter().zip(&index);
        let outside = checks
            .map(|(axis, index)| self.check_index(index, &axis.extent))
            .collect();
        Ok(Item::Place(Place {
            outside,
            ..self.element(view, &index)
        }))
    }

    /// The `len` elements of a 1-D view from `start`.
    pub(super) fn line_of(&mut self, view: &View, start: String, len: String) -> View {
        let axes = vec![Axis {
            extent: len,
            stride: view.axes[0].stride.clone(),
        }];
        View {
            offset: self.offset(view, &[start]),
            axes,
            ..view.clone()
        }
    }

    /// A chunk of a 1-D view. One past the end is empty.
    pub(super) fn chunk(&mut self, view: &View, len: &str, index: &str) -> View {
        let extent = &view.axes[0].extent;
        let start = self.define(format!("min({index} * {len}, {extent})"));
        let len = self.define(format!("min({len}, {extent} - {start})"));
        self.line_of(view, start, len)
    }

    /// What a phase's iteration gets of its data.
    pub(super) fn zipped(&mut self, data: Item, index: &Item) -> Result<Item> {
        let at = self.data(index.clone())?.code;
        Ok(match data.referent() {
            Item::Tuple(all) => Item::Tuple(
                all.into_iter()
                    .map(|one| self.zipped(one, index))
                    .collect::<Result<_>>()?,
            ),
            Item::Chunks(view, len) => {
                let chunk = self.chunk(&view, &len, &at);
                self.check_index("0u", &chunk.axes[0].extent);
                Item::View(chunk)
            }
            Item::Rows(view, across) => {
                let outside = self.check_index(&at, &across.extent);
                let offset = self.define(format!("{} + {at} * {}", view.offset, across.stride));
                let len = self.define(format!("select({}, 0u, {outside})", view.axes[0].extent));
                self.line_of(&View { offset, ..view }, "0u".to_owned(), len)
                    .into()
            }
            elements => self.index(elements, index.clone())?.borrowed(),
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
                Item::Chunks(view, len)
            }
            ("rows", [axis], [first, second]) => {
                let axis = self.evaluate(axis)?.code;
                self.check_index(&axis, "2u");
                let mut choose = |a: &Axis, b: &Axis| Axis {
                    extent: self
                        .define(format!("select({}, {}, {axis} != 0u)", a.extent, b.extent)),
                    stride: self
                        .define(format!("select({}, {}, {axis} != 0u)", a.stride, b.stride)),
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
        self.check_index(axis, &format!("{}u", view.axes.len()));
        let start = range.start.code;
        let end = self.define(format!(
            "{} + {}u",
            range.end.code,
            u32::from(range.inclusive)
        ));
        for (k, Axis { extent, stride }) in view.axes.iter_mut().enumerate() {
            let outside = self.define(format!(
                "({axis} == {k}u) & (({start} > {end}) | ({end} > {extent}))"
            ));
            self.raise_if(Fault::Index, &outside);
            view.offset = self.define(format!(
                "{} + select(0u, {start} * {stride}, {axis} == {k}u)",
                view.offset
            ));
            *extent = self.define(format!(
                "select({extent}, select({end} - {start}, 0u, {outside}), {axis} == {k}u)"
            ));
        }
        view
    }
}

impl From<View> for Item {
    fn from(view: View) -> Self {
        Self::View(view)
    }
}
