//! A team's phases: how their indices are shared, and their reductions and scans.

use super::barriers::Side;
use super::fault::{Fault, Site, Subject};
use super::group::{Level, Sharing};
use super::item::{Data, Item, Private, Range};
use super::printer::{Printer, Result};
use super::reducer::{Reducer, Step};
use super::ty::Ty;
use crate::compiler::{Expr, Refusal};
use crate::data::Scalar;

/// The greatest end of a phase's range. It leaves room for the last step, so that the loop ends.
const LAST_END: u32 = 0xffff_0000;

/// One index of a phase.
#[derive(Debug)]
pub(super) struct Turn {
    pub(super) coordinates: Vec<String>,
    /// Which of this invocation's private values is its own.
    pub(super) slot: String,
}

/// One pass over the indices of a phase.
#[derive(Clone, Copy, Debug)]
struct Pass<'a> {
    ranges: &'a [Range],
    /// The extents of the private values that it zips, which decide who takes each index.
    private: Option<&'a [u32]>,
    sharing: Sharing,
    /// Whether each invocation must take one block, to keep a join in order. If not, neighbours take
    /// neighbouring indices, which is fastest.
    in_order: bool,
}

type Body<'f, 'a> = &'f dyn Fn(&mut Printer<'a>, &Turn) -> Result<()>;

impl<'a> Printer<'a> {
    pub(super) fn phase(
        &mut self,
        name: &'static str,
        ranges: &[Range],
        arguments: &[Expr],
    ) -> Result<Item> {
        self.module.output.vector_phase |= self.level == Level::Member;
        let starts_at_zero = self.effects.meaning(&ranges[0].start.code) == "0";
        self.module.output.whole_vector |= self.level == Level::Member && starts_at_zero;
        let arguments = self.operands(arguments)?;
        let data = &arguments[usize::from(name != "for_each")];
        let private = self.private_extents(data)?;
        self.check_covers(data, ranges);
        self.shared_if_possible(|printer, sharing| {
            let pass = Pass {
                ranges,
                private: private.as_deref(),
                sharing,
                in_order: false,
            };
            match &*arguments {
                [_, body] => printer
                    .share(pass, &|printer, turn| {
                        let arguments = vec![
                            printer.position_item(&turn.coordinates)?,
                            printer.zipped(data.clone(), turn)?,
                        ];
                        printer.invoke(body, arguments).map(drop)
                    })
                    .map(|()| Item::UNIT),
                [reducer, _, first, output @ ..] => {
                    printer.join_phase(pass, reducer, data, first, output.first())
                }
                _ => Err(Refusal::Method(name, "a phase")),
            }
        })
    }

    /// A reduction of what `first` gives, or with an `output`, a scan.
    fn join_phase(
        &mut self,
        pass: Pass<'_>,
        reducer: &Item,
        data: &Item,
        first: &Item,
        output: Option<&Item>,
    ) -> Result<Item> {
        let Item::Reducer(bound) = reducer.clone() else {
            unreachable!("the macro put a reducer here")
        };
        let (shader, fields) = (
            bound.shader.ok_or(Refusal::Reducer)?,
            bound.fields.map_err(Refusal::TooWide)?,
        );
        let mut at = 0;
        let reducer = Reducer::new(shader, |ty| self.module.constant(ty, &fields, &mut at))?;
        let identity = self.step(&reducer, Step::Identity, Vec::new())?;
        let total = self.variable_from(&identity)?;
        let pass = Pass {
            in_order: output.is_some() || !bound.commutes,
            ..pass
        };
        self.share(pass, &|printer, turn| {
            let mut arguments = vec![printer.position_item(&turn.coordinates)?];
            if output.is_none() {
                arguments.push(printer.zipped(data.clone(), turn)?);
            }
            let value = printer.invoke(first, arguments)?;
            printer.accumulate(&reducer, &total, value)
        })?;
        let running = output.map(|_| self.variable_from(&identity)).transpose()?;
        if pass.sharing == Sharing::Divided {
            self.join_group(&reducer, bound.commutes, &total, running.as_ref())?;
        }
        if let Some((output, running)) = output.zip(running) {
            self.share(pass, &|printer, turn| {
                let (before, index) = (
                    printer.load(&running),
                    printer.position_item(&turn.coordinates)?,
                );
                let value = printer.invoke(first, vec![index.clone()])?;
                printer.accumulate(&reducer, &running, value)?;
                let ty = Ty::Struct(
                    ["before", "after"]
                        .map(|field| (field.to_owned(), before.ty.clone()))
                        .into(),
                );
                let sides = vec![before, printer.load(&running)];
                let (item, prefix) = (
                    printer.zipped(data.clone(), turn)?,
                    printer.construct(ty, sides)?,
                );
                printer
                    .invoke(output, vec![index, item, Item::Data(prefix)])
                    .map(drop)
            })?;
        }
        let total = vec![self.load(&total)];
        self.step(&reducer, Step::Finish, total).map(Item::Data)
    }

    /// The extents of the private values in a phase's data, if it has any.
    fn private_extents(&self, data: &Item) -> Result<Option<Vec<u32>>> {
        match data.clone().referent() {
            Item::Private(Private { extents, level, .. }) if level == self.level => {
                Ok(Some(extents))
            }
            Item::Private(_) => Err(Refusal::Construct(
                "private values belong to the phases beside them; zip them outside `once`",
            )),
            Item::Tuple(all) => {
                let all = all
                    .iter()
                    .filter_map(|one| self.private_extents(one).transpose());
                let mut all = all.collect::<Result<Vec<_>>>()?;
                all.dedup();
                match all.len() {
                    ..=1 => Ok(all.pop()),
                    _ => Err(Refusal::Construct(
                        "the private values of one phase must have the same extents; make them so",
                    )),
                }
            }
            _ => Ok(None),
        }
    }

    /// Checks that private values have an item for each index of `ranges`.
    pub(super) fn check_private(&mut self, private: &Private, ranges: &[Range], any: &str) {
        for (axis, (extent, range)) in private.extents.iter().zip(ranges).enumerate() {
            if self
                .spans
                .greatest(&range.end.code)
                .is_none_or(|end| end > *extent)
            {
                let (extent, site) = (format!("{extent}u"), Site::new(Subject::Array, 0, axis));
                self.report_if(
                    &format!("{any} & ({} > {extent})", range.end.code),
                    &extent,
                    &extent,
                    site,
                );
            }
        }
    }

    /// Shares the indices among the group, between barriers.
    fn share(&mut self, pass: Pass<'_>, body: Body<'_, 'a>) -> Result<()> {
        if pass.sharing == Sharing::Repeated {
            if pass.private.is_some() {
                return Err(Refusal::Construct(
                    "a phase cannot zip both private values and a local array; use one of the two",
                ));
            }
            return self.walk(pass, ("0u", 1), body);
        }
        let inner = if self.level == Level::Team {
            Level::Member
        } else {
            Level::Alone
        };
        self.barrier(Side::Before);
        self.walk(pass, self.place_in_group(), &|printer, turn| {
            printer.at_level(inner, |printer| body(printer, turn))
        })?;
        self.barrier(Side::After);
        Ok(())
    }

    /// Visits the indices that fall to `rank`, of `width` invocations.
    fn walk(
        &mut self,
        pass: Pass<'_>,
        (rank, width): (&str, u32),
        body: Body<'_, 'a>,
    ) -> Result<()> {
        let ends = pass
            .ranges
            .iter()
            .map(|range| self.spans.constant(&range.end.code));
        let constant: Option<Vec<u32>> = match pass.private {
            Some(extents) => Some(extents.to_vec()),
            None => ends
                .collect::<Option<_>>()
                .filter(|_| pass.ranges.len() > 1),
        };
        let count = |extents: &[u32]| {
            extents
                .iter()
                .try_fold(1_u32, |count, &extent| count.checked_mul(extent))
        };
        match (
            constant
                .as_deref()
                .and_then(|extents| Some((extents, count(extents)?))),
            pass.ranges,
        ) {
            (Some((extents, count @ 1..=LAST_END)), _) => {
                self.walk_constant(pass, extents, count, (rank, width), body)
            }
            (_, [range]) => {
                self.walk_range(range, pass.in_order, (rank, width), |printer, index| {
                    body(
                        printer,
                        &Turn {
                            coordinates: vec![index.code],
                            slot: "0u".to_owned(),
                        },
                    )
                })
            }
            (_, ranges) => {
                let ends = Vec::from_iter(ranges.iter().map(|range| range.end.code.clone()));
                let mut count = Item::Data(self.size(1));
                for range in ranges {
                    count = self.operate("*", vec![count, Item::Data(range.end.clone())])?;
                }
                let places = Range::between(None, Some(self.data(count)?), false);
                self.walk_range(&places, pass.in_order, (rank, width), |printer, place| {
                    let coordinates = printer.unravel(&place.code, &ends);
                    body(
                        printer,
                        &Turn {
                            coordinates,
                            slot: "0u".to_owned(),
                        },
                    )
                })
            }
        }
    }

    fn walk_range(
        &mut self,
        Range { start, end, .. }: &Range,
        in_order: bool,
        (rank, width): (&str, u32),
        body: impl FnOnce(&mut Self, Data) -> Result<()>,
    ) -> Result<()> {
        let whole = [&*start.code, &*end.code];
        self.raise_if(
            Fault::Narrowing,
            &format!("{} > max({}, {LAST_END}u)", end.code, start.code),
        );
        let end = self.define(format!("min({}, {LAST_END}u)", end.code));
        let start = self.define(format!("min({}, {end})", start.code));
        let (first, end, step) = if in_order {
            let block = self.define(format!("({end} - {start} + {}u) / {width}u", width - 1));
            let first = self.define(format!("{start} + {rank} * {block}"));
            (
                first.clone(),
                self.define(format!("min({first} + {block}, {end})")),
                1,
            )
        } else {
            (format!("{start} + {rank}"), end, width)
        };
        self.count_part([&first, &end, &format!("{step}u")], whole, Ty::USIZE, body)
            .map(drop)
    }

    /// Every invocation takes the same number of the `count` places within `extents`, so a driver
    /// can unroll the loop. Private values are always taken in blocks, so each stays with one member.
    fn walk_constant(
        &mut self,
        pass: Pass<'_>,
        extents: &[u32],
        count: u32,
        (rank, width): (&str, u32),
        body: Body<'_, 'a>,
    ) -> Result<()> {
        if self.level == Level::Team {
            let members = self.module.output.members.get_or_insert(count);
            *members = count.min(*members);
        }
        let slots = count.div_ceil(width);
        let extents = Vec::from_iter(extents.iter().map(|extent| format!("{extent}u")));
        let turn = |printer: &mut Self, slot: String| {
            let place = printer.define(if pass.in_order || pass.private.is_some() {
                format!("{rank} * {slots}u + {slot}")
            } else {
                format!("{slot} * {width}u + {rank}")
            });
            let coordinates = printer.unravel(&place, &extents);
            let mut tests =
                Vec::from_iter((slots * width > count).then(|| format!("({place} < {count}u)")));
            for (index, Range { start, end, .. }) in coordinates.iter().zip(pass.ranges) {
                tests.extend(
                    (printer.spans.constant(&start.code) != Some(0))
                        .then(|| format!("({index} >= {})", start.code)),
                );
                tests.extend(
                    (!printer.is_below(index, &end.code))
                        .then(|| format!("({index} < {})", end.code)),
                );
                printer.effects.add_index(index, &end.code);
            }
            let turn = Turn { coordinates, slot };
            tests.push("true".to_owned());
            printer.when(&tests.join(" & "), |printer| body(printer, &turn))
        };
        if slots == 1 {
            return turn(self, "0u".to_owned());
        }
        let all = ["0u", &format!("{slots}u")];
        self.count(all, Scalar::Usize, |printer, slot| turn(printer, slot.code))
            .map(drop)
    }

    /// The position within `extents` of a `place` that is in range, in row-major order.
    pub(super) fn unravel(&mut self, place: &str, extents: &[String]) -> Vec<String> {
        let (mut rest, mut coordinates) = (place.to_owned(), Vec::new());
        for (axis, extent) in extents.iter().enumerate().rev() {
            let index = self.define(if axis == 0 {
                rest.clone()
            } else {
                format!("{rest} % {extent}")
            });
            self.note_index(&index, ["0u", extent]);
            coordinates.insert(0, index);
            if axis > 0 {
                rest = self.define(format!("{rest} / {extent}"));
            }
        }
        coordinates
    }

    /// A `usize` for one coordinate, and an array for several.
    pub(super) fn position_item(&mut self, coordinates: &[String]) -> Result<Item> {
        let mut items = Vec::from_iter(coordinates.iter().map(|code| Item::data(code, Ty::USIZE)));
        match items.len() {
            1 => Ok(items.remove(0)),
            _ => self.array(items),
        }
    }
}
