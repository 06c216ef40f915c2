//! From a policy to the shape that runs: the default, what a tuner is offered, and its answer.

use granum_tools_api::Shape;

use super::code::Code;
use super::teams::Teams;
use crate::call::Call;
use crate::error::{Kind, Result};
use crate::gpu::failure::Failure;
use crate::gpu::tiling::{self, Demand, Space, Tiler, Tiling};
use crate::index::MAX_RANK;
use crate::policy::{Form, Limits};
use crate::seam::{Tunable, Watch};
use crate::shader::TeamShape;

/// What each workgroup of a dispatch is.
#[derive(Clone, Copy, Debug)]
pub(super) enum Division {
    Tiles(Tiling),
    Teams(TeamShape),
}

/// The shapes that one call can run with.
#[derive(Debug)]
pub(super) struct Shapes<'a> {
    pub(super) space: Space,
    divider: Divider<'a>,
    default: Shape,
    default_division: Division,
}

#[derive(Debug)]
enum Divider<'a> {
    Tiles(Tiler<'a>),
    Teams(Teams<'a>),
}

impl<'a> Shapes<'a> {
    /// An error here is one that no shape could avoid.
    pub(super) fn new(call: &Call<'_>, code: &'a Code<'a>, demand: Demand) -> Result<Self> {
        if let Some(value @ 0) = call.options.chunk {
            return Err(Kind::Setting {
                name: "chunk size",
                value,
                largest: usize::MAX,
            }
            .into());
        }
        let space = space(call)?;
        let divider = Divider::new(call, code, space, demand)?;
        let most_groups = tiling::max_groups(&code.gpu.context().device.limits);
        let (default, default_division) = match &divider {
            Divider::Tiles(tiler) => tiler
                .default_shape()
                .map(|(shape, tiling)| (shape, Division::Tiles(tiling)))?,
            Divider::Teams(teams) => {
                Failure::check_limit(
                    "teams",
                    space.items(),
                    most_groups,
                    "give each team more to do",
                )?;
                let shape = teams.default_shape()?;
                (
                    shape,
                    Division::Teams(teams.workgroup(&shape).expect("the default fits")),
                )
            }
        };
        Ok(Self {
            space,
            divider,
            default,
            default_division,
        })
    }

    /// A tuner's choice, or else the default. Starts the kernel's clock.
    pub(super) fn choose(&self, call: &Call<'_>, watch: &mut Watch) -> Division {
        let (legal, is_legal) = (
            || self.offered(),
            |shape: &Shape| self.division(shape).is_some(),
        );
        let is_automatic = match &self.divider {
            Divider::Tiles(tiler) => tiler.is_automatic(),
            Divider::Teams(teams) => teams.is_automatic(),
        };
        let mut shape = self.default;
        watch.shape(&mut shape, || {
            is_automatic.then(|| Tunable {
                identity: call.identity(),
                policy: call.geometry.name(),
                threads: 0,
                legal: &legal,
                is_legal: &is_legal,
            })
        });
        if shape == self.default {
            return self.default_division;
        }
        self.division(&shape).expect("the seam has checked it")
    }

    fn division(&self, shape: &Shape) -> Option<Division> {
        match &self.divider {
            Divider::Tiles(tiler) => tiler.tiling(shape).map(Division::Tiles),
            Divider::Teams(teams) => teams.workgroup(shape).map(Division::Teams),
        }
    }

    fn offered(&self) -> Vec<Shape> {
        let mut shapes = match &self.divider {
            Divider::Tiles(tiler) => tiler.candidates(),
            Divider::Teams(teams) => teams.candidates(),
        };
        if !shapes.contains(&self.default) {
            shapes.push(self.default);
        }
        shapes
    }
}

impl<'a> Divider<'a> {
    fn new(call: &Call<'_>, code: &'a Code<'a>, space: Space, demand: Demand) -> Result<Self> {
        if let Form::Teams {
            size,
            vector_length,
        } = call.geometry.form
        {
            return Ok(Self::Teams(Teams::new(code, size, vector_length)?));
        }
        code.program(None)?;
        let fixed = call
            .geometry
            .fixed()
            .map(|length| length.try_into().unwrap_or(u32::MAX));
        Ok(Self::Tiles(Tiler {
            space,
            demand,
            limits: &code.gpu.context().device.limits,
            fixed,
        }))
    }
}

/// The call's indices, which have 32 bits on a GPU.
fn space(call: &Call<'_>) -> Result<Space> {
    let (rank, column_major) = (
        call.geometry.end().len(),
        matches!(
            call.geometry.form,
            Form::Tiles {
                column_major: true,
                ..
            }
        ),
    );
    let (mut begin, mut extents) = ([0; MAX_RANK], [0; MAX_RANK]);
    if call.items()? > 0 {
        for (axis, (&end, &extent)) in call
            .geometry
            .end()
            .iter()
            .zip(call.geometry.extents())
            .enumerate()
        {
            Failure::check_limit(
                "indices along an axis",
                end as u64,
                u32::MAX.into(),
                "use a range of higher rank",
            )?;
            (begin[axis], extents[axis]) = ((end - extent) as u32, extent as u32);
        }
    }
    Ok(Space::new(&begin[..rank], &extents[..rank], column_major))
}

/// What [`limits`](crate::limits) returns.
pub(super) fn limits(call: &Call<'_>, code: &Code<'_>, demand: Demand) -> Result<Limits> {
    let limits = &code.gpu.context().device.limits;
    let largest_tile = demand.max_tile_items(limits) as usize;
    let (largest_team, recommended_team) = match Divider::new(call, code, space(call)?, demand)? {
        Divider::Teams(teams) => (teams.largest(), teams.recommended()?),
        Divider::Tiles(_) => (tiling::max_threads(limits), 1),
    };
    Ok(Limits {
        largest_team: largest_team as usize,
        recommended_team: recommended_team as usize,
        largest_tile,
    })
}
