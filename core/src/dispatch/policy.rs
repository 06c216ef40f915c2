//! Policies: an index space, with the back end and the schedule if the program chose them.

use std::ops::Range;

use crate::backend::{Backend, Claiming};
use crate::data::index::{Multidimensional, Rank};
use crate::space::{Interval, MdRange, Space};

/// An index space with the options of a dispatch. See [`IntoPolicy`].
#[derive(Clone, Copy, Debug)]
pub struct Policy<S> {
    pub(crate) space: S,
    pub(crate) backend: Option<Backend>,
    pub(crate) claiming: Claiming,
}

/// What a pattern runs over.
///
/// | Policy | Kernel's index |
/// |---|---|
/// | `n`, `start..end` | `usize` |
/// | `[n, m]` and up to six extents, [`MdRange`] | `[usize; R]` |
/// | [`Teams`](crate::Teams) | [`Team`](crate::Team) |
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
    sealed!();

    /// The index space.
    type Space: Space;

    #[doc(hidden)]
    fn into_policy(self) -> Policy<Self::Space>;

    /// Runs on `backend`, and not where the kernel's data is.
    fn on(self, backend: Backend) -> Policy<Self::Space> {
        let mut policy = self.into_policy();
        policy.backend = Some(backend);
        policy
    }

    /// Has CPU threads claim their work a little at a time, for items that differ in cost.
    ///
    /// The default is static: each thread takes an even share in a few large claims, and only
    /// then helps with the shares of others. Neither schedule changes a result.
    fn dynamic(self) -> Policy<Self::Space> {
        let mut policy = self.into_policy();
        policy.claiming.dynamic = true;
        policy
    }

    /// Has CPU threads claim whole chunks of `len` items, tiles or teams: one at a time if the
    /// schedule is dynamic. It does not change a result.
    fn chunk(self, len: usize) -> Policy<Self::Space> {
        let mut policy = self.into_policy();
        policy.claiming.chunk = Some(len);
        policy
    }
}

impl<S: Space> IntoPolicy for Policy<S> {
    seal!();

    type Space = S;

    fn into_policy(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<S: Space> IntoPolicy for S {
    seal!();

    type Space = S;

    fn into_policy(self) -> Policy<S> {
        Policy {
            space: self,
            backend: None,
            claiming: Claiming::default(),
        }
    }
}

/// The first parameter of a kernel that runs over the policy `P`.
pub type IndexOf<P> = <<P as IntoPolicy>::Space as Space>::Iteration;

impl IntoPolicy for Range<usize> {
    seal!();

    type Space = Interval;

    #[inline]
    fn into_policy(self) -> Policy<Interval> {
        let (start, end) = (self.start.min(self.end), self.end);
        Interval { start, end }.into_policy()
    }
}

impl IntoPolicy for usize {
    seal!();

    type Space = Interval;

    #[inline]
    fn into_policy(self) -> Policy<Interval> {
        (0..self).into_policy()
    }
}

impl<const R: usize> IntoPolicy for [usize; R]
where
    Rank<R>: Multidimensional,
{
    seal!();

    type Space = MdRange<R>;

    fn into_policy(self) -> Policy<MdRange<R>> {
        MdRange::new([0; R], self).into_policy()
    }
}
