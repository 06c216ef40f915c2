//! Views: their elements, their bounds, and their methods.

use std::rc::Rc;

use super::fault::{Fault, Subject};
use super::item::{Axis, Item, Place, Range, View};
use super::packed::Packed;
use super::phases::Turn;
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
        let offset = self.define(view.offset.clone() + &String::from_iter(steps));
        let mut terms = view.axes.iter().zip(index);
        let greatest = self.spans.greatest(&view.offset).and_then(|first| {
            terms.try_fold(first, |sum, (axis, index)| {
                let step = self
                    .spans
                    .greatest(index)?
                    .checked_mul(self.spans.greatest(&axis.stride)?)?;
                sum.checked_add(step)
            })
        });
        if let Some(greatest) = greatest {
            self.spans.limit(&offset, greatest);
        }
        offset
    }

    /// The element at an index that is known to be in range.
    pub(super) fn element(&mut self, view: &View, index: &[String]) -> Place {
        let (offset, packed) = (
            self.offset(view, index),
            view.memory.packed.map(Packed::element),
        );
        let offset = match view.memory.scratch_len {
            Some(len) => self.clamped(&offset, len),
            None => offset,
        };
        let code = match packed {
            Some(packed) => self.define(format!("{offset} * {}u", packed.size())),
            None => format!("{}[{offset}]", view.memory.name),
        };
        let source = match index {
            [index] => view
                .source
                .part(&format!("[{}]", self.effects.meaning(index))),
            _ => view.source.somewhere(),
        };
        Place {
            memory: Some(Rc::clone(&view.memory)),
            source,
            packed,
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
        let outside = (checks.filter(|_| view.is_checked))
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

    /// The tile at `index` of those with these `sides`. One beyond the view is empty.
    pub(super) fn tile(&mut self, view: &View, sides: &[String], index: &[String]) -> View {
        let (mut starts, mut axes) = (Vec::new(), Vec::new());
        for ((Axis { extent, stride, .. }, side), index) in view.axes.iter().zip(sides).zip(index) {
            let factors = [index, side].map(|factor| Item::data(factor, Ty::USIZE));
            let start = match self.within_spans("*", &factors) {
                Some(start) => format!("min({}, {extent})", start.code),
                None => format!(
                    "select({index} * {side}, {extent}, {index} > {extent} / max({side}, 1u))"
                ),
            };
            let start = self.define(start);
            let len = self.define(format!("min({side}, {extent} - {start})"));
            if let Some(side) = self.spans.greatest(side) {
                self.spans.limit(&len, side);
            }
            starts.push(start);
            axes.push(Axis::new(len, stride.clone()));
        }
        View {
            offset: self.offset(view, &starts),
            axes,
            source: view.source.somewhere(),
            ..view.clone()
        }
    }

    /// Checks that a phase's data has an item for each index of its ranges.
    pub(super) fn check_covers(&mut self, data: &Item, ranges: &[Range]) {
        let any = ranges
            .iter()
            .map(|range| format!("({} < {})", range.start.code, range.end.code));
        let any = Vec::from_iter(any).join(" & ");
        let extents = |axes: &[Axis]| Vec::from_iter(axes.iter().map(|axis| axis.extent.clone()));
        let (view, subject, counts) = match data {
            Item::Reference(data) => return self.check_covers(data, ranges),
            Item::Tuple(all) => return all.iter().for_each(|one| self.check_covers(one, ranges)),
            Item::Private(private) => return self.check_private(private, ranges, &any),
            Item::View(view) if view.axes.is_empty() => {
                (view, Subject::View, vec!["1u".to_owned()])
            }
            Item::View(view) => (view, Subject::View, extents(&view.axes)),
            Item::Chunks(view, _, count) => (view, Subject::Chunks, vec![count.clone()]),
            Item::Rows(view, across) => (view, Subject::Rows, extents(across)),
            _ => return,
        };
        for (axis, (count, Range { start, end, .. })) in counts.iter().zip(ranges).enumerate() {
            if self.effects.meaning(count) != self.effects.meaning(&end.code) {
                let first_outside = format!("max({}, {count})", start.code);
                let outside = format!("{any} & ({} > {count})", end.code);
                self.report_if(&outside, &first_outside, count, view.site(axis).of(subject));
            }
        }
    }

    /// What a phase's iteration gets of data that has been [checked](Self::check_covers).
    pub(super) fn zipped(&mut self, data: Item, turn: &Turn) -> Result<Item> {
        let index = &turn.coordinates;
        let outside = |printer: &Self, axes: &[Axis]| {
            let open = axes
                .iter()
                .zip(index)
                .filter(|(axis, at)| !printer.is_below(at, &axis.extent));
            Vec::from_iter(open.map(|(axis, at)| format!("({at} >= {})", axis.extent)))
        };
        Ok(match data.referent() {
            Item::Tuple(all) => Item::Tuple(
                all.into_iter()
                    .map(|one| self.zipped(one, turn))
                    .collect::<Result<_>>()?,
            ),
            Item::Chunks(view, len, count) => {
                Item::View(self.chunk(&view, &len, &format!("min({}, {count})", index[0])))
            }
            Item::Tiles(view, sides) => self.tile(&view, &sides, index).into(),
            Item::Rows(row, across) => {
                let outside = [outside(self, &across), vec!["false".to_owned()]]
                    .concat()
                    .join(" | ");
                let len = self.define(format!("select({}, 0u, {outside})", row.axes[0].extent));
                let offset = self.offset(
                    &View {
                        axes: across,
                        ..row.clone()
                    },
                    index,
                );
                self.line_of(&View { offset, ..row }, "0u".to_owned(), len)
                    .into()
            }
            Item::View(view) => {
                let outside = outside(self, &view.axes);
                Item::Place(Place {
                    outside,
                    ..self.element(&view, index)
                })
                .borrowed()
            }
            // Its one owner may change it, though it is older than the phase.
            Item::Private(private) => Item::Place(Place {
                born: self.phase_start,
                ..private.slots.item(&turn.slot, &turn.slot)
            })
            .borrowed(),
            array => self
                .index_array(array, Item::data(&index[0], Ty::USIZE))?
                .borrowed(),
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
                let extents =
                    Vec::from_iter(extents().map(|extent| self.uniform(&extent, Ty::USIZE)));
                Item::Data(self.construct(ty, extents)?)
            }
            ("iter" | "iter_mut", [], _) => self.iterator(view.into())?,
            ("transposed", [], axes) => {
                let (axes, source) = (
                    axes.iter().rev().cloned().collect(),
                    view.source.somewhere(),
                );
                View {
                    axes,
                    source,
                    ..view
                }
                .into()
            }
            ("tiles", [sides], _) => {
                let sides = self.evaluate(sides)?.coordinates();
                for side in &sides {
                    self.raise_if(Fault::Assertion, &format!("{side} == 0u"));
                }
                Item::Tiles(view, sides)
            }
            ("chunks", [len], [axis]) => {
                let len = self.evaluate(len)?.code;
                self.raise_if(Fault::Assertion, &format!("{len} == 0u"));
                let len = self.define(format!("min({len}, {})", axis.extent));
                let count = self.define(format!("({} + {len} - 1u) / max({len}, 1u)", axis.extent));
                let count = self.define(format!("select({count}, 0u, {len} == 0u)"));
                Item::Chunks(view, len, count)
            }
            ("rows", [axis], axes @ [first, ..]) => {
                let axis = self.evaluate(axis)?.code;
                self.check_index(
                    &axis,
                    &format!("{}u", axes.len()),
                    view.site(0).of(Subject::Rank),
                );
                // The axis at `k` if that is before the rows' own, and else `other`.
                let mut choose = |before: &Axis, other: &Axis, k: usize| {
                    let mut either = |a, b| self.define(format!("select({b}, {a}, {k}u < {axis})"));
                    Axis::new(
                        either(&before.extent, &other.extent),
                        either(&before.stride, &other.stride),
                    )
                };
                let (mut along, mut across) = (first.clone(), Vec::new());
                for (k, pair) in axes.windows(2).enumerate() {
                    along = choose(&pair[1], &along, k);
                    across.push(choose(&pair[0], &pair[1], k));
                }
                Item::Rows(
                    View {
                        axes: vec![along],
                        ..view
                    },
                    across,
                )
            }
            ("slice", [axis, range], _) => match (self.evaluate(axis)?, self.operand(range)?) {
                (axis, Item::Range(range)) => self.slice(view, &axis.code, &range).into(),
                _ => {
                    return Err(Refusal::Construct(
                        "write a slice's range in place, as in `a..b`",
                    ));
                }
            },
            _ => return Err(Refusal::Method(name, "a view of this rank")),
        })
    }

    /// A slice that is out of range is empty.
    fn slice(&mut self, mut view: View, axis: &str, range: &Range) -> View {
        let rank = format!("{}u", view.axes.len());
        self.check_index(axis, &rank, view.site(0).of(Subject::Rank));
        for k in 0..view.axes.len() {
            let Axis { extent, stride, .. } = view.axes[k].clone();
            let [start, end] = self.slice_bounds(range, &extent);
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
