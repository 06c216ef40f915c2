//! The serial and threaded back ends, which are one: serial is a pool of one thread.
//!
//! Each pattern has a thin generic loop. Checks, shapes and scheduling are compiled once.

mod fold;
mod partials;
mod phase;
mod reduce;
mod scan;
mod shape;
mod simd;

pub use phase::Phase;
pub(crate) use shape::limits;

use granum_tools_api::Shape;

use crate::call::Call;
use crate::error::Result;
use crate::kernel::{Erased, Returns};
use crate::operand::Argument;
use crate::policy::{Plan, Space};
use crate::pool::{Grain, Loop};
use crate::seam::Watch;
use crate::{Backend, Reducer};

/// A dispatch, which may run once [`begin`](Self::begin) has succeeded.
#[derive(Default)]
pub(crate) struct Running {
    watch: Watch,
    shape: Shape,
    /// The units of the plan in a chunk.
    chunk: usize,
    grain: Grain,
    items: usize,
    threads: usize,
}

impl Running {
    /// Checks `call`, begins it and chooses its shape. A refused call makes no event.
    ///
    /// It fills `self` in place, since copying what was just written stalls the processor.
    pub(crate) fn begin(&mut self, call: &Call<'_>, backend: Backend) -> Result<()> {
        let items = call.items()?;
        let check = |kernel: &dyn Erased, end: &[usize]| match kernel.covers(end) {
            true => Ok(()),
            false => Err(call.error(Argument::explain_refusal(&kernel.arguments(), end))),
        };
        if items > 0 {
            call.kernels()
                .try_for_each(|kernel| check(kernel, call.geometry.end()))?;
        }
        if let Some(then) = call.then {
            check(then, &[1])?;
        }
        let threads = backend.threads(|| shape::can_spread(call, items));
        let shapes = shape::Shapes::of(call, threads).map_err(|kind| call.error(kind))?;
        (self.shape, self.items, self.threads) = (shapes.default, items, threads);
        self.watch = call.begin(backend);
        shapes.choose(&mut self.watch, &mut self.shape);
        (self.chunk, self.grain) = shapes.schedule(&self.shape);
        Ok(())
    }

    /// A loop over `leaves`, which have `units_in_leaf` units of the plan each.
    #[inline]
    fn over(&self, leaves: usize, units_in_leaf: usize) -> Loop {
        Loop {
            units: leaves,
            items: self.items,
            chunk: self.chunk.div_ceil(units_in_leaf),
            grain: self.grain,
            threads: self.threads,
            carried: self.watch.carried(),
        }
    }

    /// Calls `kernel` once for each index.
    ///
    /// # Safety
    ///
    /// `space` and `kernel` must be those of the call that began, and the kernel must not run again.
    #[inline(always)]
    pub(crate) unsafe fn for_each<S, K>(&self, space: &S, kernel: &K)
    where
        S: Space,
        K: Returns<Index = S::Iteration, Value = ()>,
    {
        let plan = space.plan(&self.shape, self.threads);
        let dense = plan.allows_dense() && kernel.is_dense(S::Plan::COLUMN_MAJOR);
        self.over(plan.units(), 1).run(move |units| {
            simd::specialise::<S::Plan, _>(
                kernel,
                dense,
                #[inline(always)]
                move |kernel, hint| {
                    // SAFETY: The kernel covers the space, and each unit is run once.
                    unsafe { reduce::fold(plan, units, &Nothing, kernel, hint) };
                },
            );
        });
    }
}

/// Makes a `for` a reduction, so that one loop serves both.
struct Nothing;

impl Reducer<()> for Nothing {
    #[inline(always)]
    fn identity(&self) {}

    #[inline(always)]
    fn join(&self, (): (), (): ()) {}
}
