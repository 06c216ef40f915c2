//! The dispatches that each pattern is made of.
//!
//! A reduction joins each tile's items into a partial total, and then joins those in the same way
//! until one is left. A scan does that too, and then goes back down, scanning each tile from its
//! partial total. No workgroup ever waits for another, and the order of the joins is fixed.

use super::code::Code;
use super::launch::Launch;
use super::levels::{self, Levels, Total};
use super::shapes::{self, Division, Shapes};
use crate::call::Call;
use crate::error::Result;
use crate::gpu::context::Gpu;
use crate::gpu::exit::Permit;
use crate::gpu::failure::Failure;
use crate::gpu::skeleton::{Carry, End, Items, Skeleton};
use crate::gpu::tiling::{Demand, Space, THREADS};
use crate::kernel::Erased;
use crate::operand::Argument;
use crate::policy::Limits;
use crate::shader::{BoundReducer, Part};

/// One of a call's kernels, with its arguments.
struct Described<'a> {
    kernel: &'a dyn Erased,
    arguments: Vec<Argument<'a>>,
}

impl<'a> Described<'a> {
    fn new(kernel: &'a dyn Erased) -> Self {
        Self {
            kernel,
            arguments: kernel.arguments(),
        }
    }

    /// Checks that its zipped data contains the call's range, since the shader does not.
    fn over_range(call: &Call<'_>, kernel: &'a dyn Erased) -> Result<Self> {
        let described = Self::new(kernel);
        if call.items()? > 0 {
            described.check(call.geometry.end())?;
        }
        Ok(described)
    }

    /// The kernel that receives the call's total, if it can do that on the device.
    fn receiver(call: &Call<'a>) -> Result<Option<Self>> {
        let Some(then) = call.then.filter(|then| !then.covers(&[1])).map(Self::new) else {
            return Ok(None);
        };
        then.check(&[1])?;
        Ok(Some(then))
    }

    fn check(&self, end: &[usize]) -> Result<()> {
        Ok(self
            .arguments
            .iter()
            .try_for_each(|argument| argument.check_shape(end))?)
    }

    fn part(&self) -> Result<Part<'_>> {
        Ok(Part::Kernel(
            self.kernel.origin().shader.ok_or(Failure::Closure)?,
            &self.arguments,
        ))
    }
}

/// Queues a `parallel_for`.
pub(super) fn for_each(call: &Call<'_>, gpu: Gpu) -> Result<()> {
    let permit = Permit::new()?;
    let body = Described::over_range(call, call.kernel)?;
    let code = Code::new(gpu, &[("body", Some(body.part()?))])?;
    let shapes = Shapes::new(
        call,
        &code,
        Demand {
            threads: THREADS,
            items: 4,
            ..Demand::default()
        },
    )?;

    let (mut launch, division) = Launch::begin(call, gpu, &shapes);
    let skeleton = match division {
        Division::Tiles(tiling) => Skeleton::For(tiling),
        Division::Teams(team) => Skeleton::Team {
            team,
            reduces: false,
        },
    };
    if shapes.space.items() > 0 {
        launch.dispatch(&code, skeleton, shapes.space, 0)?;
    }
    launch.queue(&permit)
}

/// Queues a `parallel_reduce`, and waits for its total unless that stays on the device.
pub(super) fn reduce(call: &Call<'_>, gpu: Gpu, reducer: &BoundReducer) -> Result<Total> {
    let permit = Permit::new()?;
    let (body, then) = (
        Described::over_range(call, call.kernel)?,
        Described::receiver(call)?,
    );
    let code = Code::new(
        gpu,
        &[
            ("reducer", Some(Part::Reducer(reducer))),
            ("body", Some(body.part()?)),
        ],
    )?;
    let carry = Carry {
        commutes: reducer.commutes,
        restarts: false,
    };
    let levels = Levels::new(
        gpu,
        reducer,
        carry,
        false,
        then.as_ref().map(Described::part).transpose()?,
    )?;
    let shapes = Shapes::new(call, &code, levels.demand)?;

    let (mut launch, division) = Launch::begin(call, gpu, &shapes);
    let items = Items::Kernel;
    let skeleton = match division {
        Division::Tiles(tiling) => Skeleton::Fold {
            tiling,
            items,
            carry,
            end: End::Partial,
        },
        Division::Teams(team) => Skeleton::Team {
            team,
            reduces: true,
        },
    };
    let is_empty = shapes.space.items() == 0;
    let mut level = Levels::first(if is_empty {
        0
    } else {
        skeleton.groups(&shapes.space)
    });
    launch.reserve(levels.bytes(level))?;
    if !is_empty {
        launch.dispatch(&code, skeleton, shapes.space, level.begin[0])?;
    }
    while levels.tiling.groups(&level) > 1 {
        level = levels.fold(&mut launch, level)?;
    }
    levels.conclude(launch, level, &permit, "granum::parallel_reduce: result")
}

/// Queues a `parallel_scan`, and waits for its total unless that stays on the device.
pub(super) fn scan(call: &Call<'_>, gpu: Gpu, reducer: &BoundReducer) -> Result<Total> {
    let permit = Permit::new()?;
    let describe = |kernel: Option<_>| {
        kernel
            .map(|kernel| Described::over_range(call, kernel))
            .transpose()
    };
    let described = [
        describe(Some(call.kernel))?,
        describe(call.restart)?,
        describe(call.output)?,
        Described::receiver(call)?,
    ];
    let [body, restart, output, then] = described
        .each_ref()
        .map(|kernel| kernel.as_ref().map(Described::part).transpose());
    let parts = [
        ("reducer", Some(Part::Reducer(reducer))),
        ("body", body?),
        ("restart", restart?),
        ("output", output?),
    ];
    let (reading, writing) = (Code::new(gpu, &parts[..3])?, Code::new(gpu, &parts)?);
    let restarts = call.restart.is_some();
    let carry = Carry {
        commutes: reducer.commutes && !restarts,
        restarts,
    };
    let levels = Levels::new(gpu, reducer, carry, true, then?)?;
    let shapes = Shapes::new(call, &writing, levels.demand)?;

    let (mut launch, Division::Tiles(tiling)) = Launch::begin(call, gpu, &shapes) else {
        unreachable!("a scan's policy is a range");
    };
    let items = Items::Kernel;
    let first = Levels::first(tiling.groups(&shapes.space) as u32);
    launch.reserve(levels.bytes(first))?;
    if first.items() > 1 {
        launch.dispatch(
            &reading,
            Skeleton::Fold {
                tiling,
                items,
                carry,
                end: End::Partial,
            },
            shapes.space,
            first.begin[0],
        )?;
        levels.scan(&mut launch, first)?;
    }
    launch.dispatch(
        &writing,
        Skeleton::Scan {
            tiling,
            items,
            carry,
        },
        shapes.space,
        first.begin[0],
    )?;
    levels.conclude(
        launch,
        Space::line(0, 1),
        &permit,
        "granum::parallel_scan: total",
    )
}

/// The largest and the recommended shapes for the call's kernel.
pub(super) fn limits(call: &Call<'_>, gpu: Gpu) -> Result<Limits> {
    let _permit = Permit::new()?;
    let body = Described::new(call.kernel);
    let code = Code::new(gpu, &[("body", Some(body.part()?))])?;
    let value_bytes = call.kernel.value_bytes().next_multiple_of(4) as u64;
    shapes::limits(call, &code, levels::demand(gpu, value_bytes, false))
}
