//! One-dimensional ranges.

use std::ops::Range;

use granum_tools_api::Shape;

use super::{Form, Geometry, IntoPolicy, Plan, Policy, Space};
use crate::operand::Hint;

/// The index space of a count or a range.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub(crate) start: usize,
    /// Not below `start`.
    pub(crate) end: usize,
}

impl IntoPolicy for Range<usize> {
    type Space = Interval;

    #[inline(always)]
    fn into_policy(self) -> Policy<Interval> {
        let (start, end) = (self.start.min(self.end), self.end);
        Interval { start, end }.into_policy()
    }
}

impl IntoPolicy for usize {
    type Space = Interval;

    #[inline(always)]
    fn into_policy(self) -> Policy<Interval> {
        (0..self).into_policy()
    }
}

impl Space for Interval {
    type Iteration = usize;
    type Plan = Self;

    #[inline(always)]
    fn geometry(&self) -> Geometry {
        Geometry::new(&[self.start], &[self.end], Form::Range)
    }

    #[inline(always)]
    fn plan(&self, _shape: &Shape, _threads: usize) -> Self {
        *self
    }
}

// SAFETY: Unit `u` is the index `start + u`.
unsafe impl Plan for Interval {
    type Iteration = usize;

    #[inline(always)]
    fn units(&self) -> usize {
        self.end - self.start
    }

    #[inline(always)]
    fn fold_runs<A>(
        &self,
        units: Range<usize>,
        first: A,
        mut visit: impl FnMut(A, usize, usize) -> A,
    ) -> A {
        visit(first, self.start + units.start, units.end - units.start)
    }

    #[inline(always)]
    fn advance(first: usize, steps: usize, _hint: Hint) -> usize {
        first + steps
    }
}
