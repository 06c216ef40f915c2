//! Index spaces: what a dispatch runs over, and how each is cut into units.

mod geometry;
mod limits;
mod md_range;
mod nested;
mod range;
mod teams;

pub(crate) use geometry::{Form, Geometry};
pub use limits::Limits;
pub use md_range::MdRange;
pub use nested::Nested;
pub use range::Interval;
pub use teams::{Team, Teams};

use std::ops::Range;

use granum_tools_api::Shape;

use crate::data::Hint;
use crate::data::index::Index;

/// The first parameter of a kernel: `usize`, `[usize; R]` or [`Team`].
pub trait Iteration: Copy {
    sealed!();

    /// What its data is zipped over.
    type Index: Index;

    #[doc(hidden)]
    fn index(&self) -> Self::Index;

    #[doc(hidden)]
    fn team_size(&self) -> usize {
        1
    }
}

impl<I: Index> Iteration for I {
    seal!();

    type Index = I;

    #[inline(always)]
    fn index(&self) -> I {
        *self
    }
}

/// An index space. It cannot be implemented outside Granum.
pub trait Space: Copy {
    sealed!();

    /// The first parameter of its kernels.
    type Iteration: Iteration;

    #[doc(hidden)]
    type Partition: Partition<Iteration = Self::Iteration>;

    #[doc(hidden)]
    fn geometry(&self) -> Geometry;

    /// Cuts the index space into units for `threads` threads, by a `shape` that its plan allows.
    #[doc(hidden)]
    fn partition(&self, shape: &Shape, threads: usize) -> Self::Partition;
}

/// An index space cut into units, which are its indices, tiles or teams, in a fixed order. A *run*
/// here is a stretch of consecutive iterations along the innermost loop.
///
/// # Safety
///
/// The runs of different units must hold different indices, all within the space's geometry.
pub unsafe trait Partition: Copy + Sync {
    type Iteration: Iteration;

    /// Whether a run goes along the first axis.
    const COLUMN_MAJOR: bool = false;
    /// Whether neighbouring iterations are worth putting in vector lanes.
    const VECTORISES: bool = true;

    fn units(&self) -> usize;

    /// Whether the loop that is compiled for [dense](Hint) data can run it.
    fn allows_dense(&self) -> bool {
        true
    }

    /// Folds over the runs of `units`, each given as its first iteration and its length.
    fn fold_runs<A>(
        &self,
        units: Range<usize>,
        first: A,
        visit: impl FnMut(A, Self::Iteration, usize) -> A,
    ) -> A;

    /// The iteration `steps` after `first` in its run.
    fn advance(first: Self::Iteration, steps: usize, hint: Hint) -> Self::Iteration;
}
