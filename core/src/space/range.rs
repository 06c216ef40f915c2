//! One-dimensional ranges.

use std::ops::Range;

use granum_tools_api::Shape;

use super::{Form, Geometry, Partition, Space};
use crate::data::Hint;

/// The index space of a count or a range.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub(crate) start: usize,
    /// Not below `start`.
    pub(crate) end: usize,
}

impl Space for Interval {
    seal!();

    type Iteration = usize;
    type Partition = Self;

    #[inline(always)]
    fn geometry(&self) -> Geometry {
        Geometry::new(&[self.start], &[self.end], Form::Range)
    }

    #[inline]
    fn partition(&self, _shape: &Shape, _threads: usize) -> Self {
        *self
    }
}

// SAFETY: Unit `u` is the index `start + u`, so units are distinct and below `end`.
unsafe impl Partition for Interval {
    type Iteration = usize;

    #[inline]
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

    #[inline]
    fn advance(first: usize, steps: usize, _hint: Hint) -> usize {
        first + steps
    }
}
