//! A team's methods, its scratch and its private values.

use std::rc::Rc;

use super::TeamShape;
use super::barriers::Side;
use super::effects::Source;
use super::group::{Level, Sharing};
use super::item::{Axis, Data, Item, Private, Range, View};
use super::printer::{Printer, Result};
use super::ty::Ty;
use crate::compiler::{Expr, Refusal};
use crate::data::{Packing, Type};

impl Printer<'_> {
    /// The team of a league that has this `rank`.
    pub(super) fn start_team(&mut self, rank: usize) -> Result<Item> {
        let shape = (self.module.target.team)
            .ok_or(Refusal::Construct("a team kernel needs a team policy"))?;
        self.line(format!(
            "let member = local / {0}u; let lane = local % {0}u;",
            shape.lanes
        ));
        self.level = Level::Team;
        Ok(Item::Team(self.unravel("rank", &league(rank))))
    }

    pub(super) fn scratch(
        &mut self,
        kernel: &str,
        element: Type,
        extents: &[usize],
        per_member: bool,
    ) -> Result<Item> {
        let TeamShape { size, lanes, .. } = self.shape();
        // Scratch that is too large is refused once its size is known.
        let mut extents =
            Vec::from_iter(extents.iter().map(|&extent| extent.min(i32::MAX as usize)));
        extents[0] = (extents[0].saturating_mul(if per_member { size as usize } else { 1 }))
            .min(i32::MAX as usize);
        self.scratches += 1;
        let name = format!("k_{kernel}_scratch{}", self.scratches);
        let (mut axes, mut len) = (Vec::new(), 1_usize);
        for &extent in extents.iter().rev() {
            let greatest = (extent > 0).then(|| self.module.fresh("k_greatest"));
            axes.insert(
                0,
                Axis {
                    greatest,
                    ..Axis::new(format!("{extent}u"), format!("{len}u"))
                },
            );
            len = len.saturating_mul(extent).min(i32::MAX as usize);
        }
        let (memory, stored) = self.module.memory(name, element, true, Some(len))?;
        (self.module).workgroup(&memory.name, &stored, element.size(Packing::Words), len);
        let view = View {
            memory: Rc::new(memory),
            source: Source::default(),
            element: element.into(),
            is_checked: true,
            offset: "0u".to_owned(),
            axes,
        };

        let zero = Data {
            code: format!("{}()", self.module.name(&view.element)?),
            ty: view.element.clone(),
        };
        let all = View {
            axes: vec![Axis::new(format!("{len}u"), "1u".to_owned())],
            ..view.clone()
        };
        let (len, step) = (&all.axes[0].extent, format!("{}u", size * lanes));
        self.count_part(
            ["local", len, &step],
            ["0u", len],
            Ty::USIZE,
            |printer, k| {
                let element = printer.element(&all, &[k.code]);
                printer.at_level(Level::Alone, |printer| printer.write(&element, &zero))
            },
        )?;
        self.barrier(Side::After);
        Ok(view.into())
    }

    /// `rank` is the team's position in its league.
    pub(super) fn team_method(
        &mut self,
        rank: Vec<String>,
        name: &'static str,
        arguments: &[Expr],
    ) -> Result<Item> {
        let TeamShape {
            size,
            vector_length,
            ..
        } = self.shape();
        let up_to = |end| Range::between(None, Some(end), false);
        Ok(match (name, &*self.operands(arguments)?) {
            ("league_rank", []) => self.position_item(&rank)?,
            ("league_size", []) => {
                let extents = league(rank.len())
                    .into_iter()
                    .map(|extent| self.define(extent));
                let extents = Vec::from_iter(extents);
                self.position_item(&extents)?
            }
            ("size", []) => Item::Data(self.size(size as usize)),
            ("vector_length", []) => Item::Data(self.size(vector_length as usize)),
            ("members", []) => Item::Phase(vec![up_to(self.size(size as usize))]),
            ("threads" | "vector", [Item::Range(range)]) => Item::Phase(vec![range.clone()]),
            ("threads" | "vector", [extents]) => {
                let ends = self.data(extents.clone())?.numbers();
                Item::Phase(ends.into_iter().map(up_to).collect())
            }
            ("once", [work]) => self.shared_if_possible(|printer, sharing| match sharing {
                Sharing::Divided => printer.once(|printer| printer.invoke(work, Vec::new())),
                Sharing::Repeated => printer.invoke(work, Vec::new()),
            })?,
            ("private", [extents, value]) => self.private(extents.clone(), value.clone())?,
            _ => return Err(Refusal::Method(name, "a team")),
        })
    }

    /// Each invocation holds the values of the indices that a phase over `extents` gives it.
    fn private(&mut self, extents: Item, value: Item) -> Result<Item> {
        let (extents, value) = (self.data(extents)?.coordinates(), self.data(value)?);
        let extents = extents.iter().map(|extent| self.spans.constant(extent));
        let count = |extents: &[u32]| {
            extents
                .iter()
                .try_fold(1_u32, |count, &extent| count.checked_mul(extent))
        };
        let known = extents
            .collect::<Option<Vec<_>>>()
            .and_then(|extents| Some((count(&extents)?, extents)));
        let Some((count @ 1..=MOST_PRIVATE_VALUES, extents)) = known else {
            return Err(Refusal::Construct(
                "a GPU keeps from 1 to 65,536 private values; use scratch or a view",
            ));
        };
        let slots = count.div_ceil(self.place_in_group().1) as usize;
        let values = self.tabulate(slots, |_, _| Ok(Item::Data(value.clone())))?;
        let values = self.data(values)?;
        Ok(Item::Private(Private {
            slots: self.variable_from(&values)?,
            extents,
            level: self.level,
        }))
    }
}

const MOST_PRIVATE_VALUES: u32 = 1 << 16;

/// The extents of a league of this rank. A skeleton has them from the innermost axis out.
fn league(rank: usize) -> Vec<String> {
    (0..rank)
        .rev()
        .map(|axis| format!("params.extent_{axis}"))
        .collect()
}
