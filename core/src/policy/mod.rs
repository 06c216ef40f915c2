//! Index spaces, and how a kernel is run over one.

mod geometry;
mod limits;
mod md_range;
mod range;
mod teams;

pub(crate) use geometry::{Form, Geometry};
pub use limits::Limits;
pub use md_range::MdRange;
pub use range::Interval;
pub use teams::{Team, Teams};

use std::ops::Range;

use granum_tools_api::Shape;

use crate::Backend;
use crate::index::Index;
use crate::operand::Hint;

/// An index space with the options of a dispatch. See [`IntoPolicy`].
#[derive(Clone, Copy, Debug)]
pub struct Policy<S> {
    pub(crate) space: S,
    pub(crate) options: Options,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Options {
    pub(crate) backend: Option<Backend>,
    pub(crate) dynamic: bool,
    pub(crate) chunk: Option<usize>,
}

/// What a pattern runs over.
///
/// | Policy | Kernel's index |
/// |---|---|
/// | `n`, `start..end` | `usize` |
/// | `[n, m]` and up to six extents, [`MdRange`] | `[usize; R]` |
/// | [`Teams`] | [`Team`] |
///
/// Reversed bounds are empty. Whatever a policy leaves automatic, a tuner may choose.
///
/// ```
/// use granum::prelude::*;
///
/// let is_prime = |n: usize| usize::from((2..n).all(|factor| n % factor != 0));
/// let uneven = (2..100).dynamic().chunk(8).on(Backend::Cpu);
/// assert_eq!(parallel_reduce("primes", uneven, Sum, each_index(is_prime)), 25);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a policy",
    label = "the indices to run over",
    note = "write a `usize` count, `start..end` (not `..=`), two to six extents as in `[n, m]`, \
        an `MdRange` or `Teams`"
)]
pub trait IntoPolicy: Sized {
    /// The index space.
    type Space: Space;

    #[doc(hidden)]
    fn into_policy(self) -> Policy<Self::Space>;

    /// Runs on `backend`, whatever `GRANUM_BACKEND` says.
    #[inline]
    fn on(self, backend: Backend) -> Policy<Self::Space> {
        let mut policy = self.into_policy();
        policy.options.backend = Some(backend);
        policy
    }

    /// Has CPU threads claim their work a little at a time, for items that differ in cost.
    ///
    /// The default is static: each thread takes an even share in a few large claims, and only
    /// then helps with the shares of others. Neither schedule changes a result.
    #[inline]
    fn dynamic(self) -> Policy<Self::Space> {
        let mut policy = self.into_policy();
        policy.options.dynamic = true;
        policy
    }

    /// Has CPU threads claim whole chunks of `len` items, tiles or teams: one at a time if the
    /// schedule is dynamic. It does not change a result.
    #[inline]
    fn chunk(self, len: usize) -> Policy<Self::Space> {
        let mut policy = self.into_policy();
        policy.options.chunk = Some(len);
        policy
    }
}

impl<S: Space> IntoPolicy for Policy<S> {
    type Space = S;

    #[inline(always)]
    fn into_policy(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<S: Space> IntoPolicy for S {
    type Space = S;

    #[inline(always)]
    fn into_policy(self) -> Policy<S> {
        Policy {
            space: self,
            options: Options::default(),
        }
    }
}

/// The first parameter of a kernel that runs over the policy `P`.
pub type IndexOf<P> = <<P as IntoPolicy>::Space as Space>::Iteration;

/// The first parameter of a kernel: `usize`, `[usize; R]` or [`Team`].
pub trait Iteration: Copy {
    /// What its data is zipped over.
    type Index: Index;

    #[doc(hidden)]
    fn index(&self) -> Self::Index;

    #[doc(hidden)]
    #[inline(always)]
    fn team_size(&self) -> usize {
        1
    }
}

impl<I: Index> Iteration for I {
    type Index = I;

    #[inline(always)]
    fn index(&self) -> I {
        *self
    }
}

/// An index space. It cannot be implemented outside Granum.
pub trait Space: Copy {
    /// The first parameter of its kernels.
    type Iteration: Iteration;

    #[doc(hidden)]
    type Plan: Plan<Iteration = Self::Iteration>;

    #[doc(hidden)]
    fn geometry(&self) -> Geometry;

    /// The space as `threads` run it with a legal `shape`.
    #[doc(hidden)]
    fn plan(&self, shape: &Shape, threads: usize) -> Self::Plan;
}

/// An index space cut into units, which are its items, tiles or teams, in a fixed order.
///
/// # Safety
///
/// The runs of different units must hold different indices, all within the space's geometry.
pub unsafe trait Plan: Copy + Sync {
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
