//! The index spaces of a team's phases.

use std::array;
use std::ops::Range;

use super::{Interval, MdRange, Space};
use crate::data::index::{self, Index};

/// An index space that a [`Phase`](crate::Phase) can run over. Its *places* number its indices in
/// row-major order.
pub trait Nested: Space<Iteration: Index> + Sync {
    /// The index past the last along each axis.
    #[doc(hidden)]
    fn end(&self) -> Self::Iteration;

    #[doc(hidden)]
    fn places(&self) -> Interval;

    #[doc(hidden)]
    fn index_at(&self, place: usize) -> Self::Iteration;

    #[doc(hidden)]
    fn visit(&self, places: Range<usize>, visit: impl FnMut(Self::Iteration));
}

impl Nested for Interval {
    #[inline(always)]
    fn end(&self) -> usize {
        self.end
    }

    #[inline(always)]
    fn places(&self) -> Interval {
        *self
    }

    #[inline(always)]
    fn index_at(&self, place: usize) -> usize {
        place
    }

    #[inline(always)]
    fn visit(&self, places: Range<usize>, mut visit: impl FnMut(usize)) {
        for place in places {
            visit(place);
        }
    }
}

impl<const R: usize> MdRange<R> {
    #[inline(always)]
    fn extents(&self) -> [usize; R] {
        array::from_fn(|axis| self.end[axis].saturating_sub(self.start[axis]))
    }
}

impl<const R: usize> Nested for MdRange<R> {
    #[inline(always)]
    fn end(&self) -> [usize; R] {
        self.end
    }

    #[inline(always)]
    fn places(&self) -> Interval {
        let end = index::count(&self.extents()).expect("a `usize` can count a phase's indices");
        Interval { start: 0, end }
    }

    #[inline(always)]
    fn index_at(&self, place: usize) -> [usize; R] {
        let offsets = index::unravel(place, &self.extents());
        array::from_fn(|axis| self.start[axis] + offsets[axis])
    }

    #[inline(always)]
    fn visit(&self, mut places: Range<usize>, mut visit: impl FnMut([usize; R])) {
        while !places.is_empty() {
            let mut index = self.index_at(places.start);
            let (first, len) = (
                index[R - 1],
                places.len().min(self.end[R - 1] - index[R - 1]),
            );
            for last in first..first + len {
                index[R - 1] = last;
                visit(index);
            }
            places.start += len;
        }
    }
}
