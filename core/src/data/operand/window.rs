//! The neighbourhood of an index, to which a stencil's whole views are cut.

use crate::data::index::MAX_RANK;

/// How far a kernel reads before and after its own index, along each axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Window {
    pub(crate) before: [usize; MAX_RANK],
    pub(crate) after: [usize; MAX_RANK],
}

impl Window {
    /// Grows to hold the offsets from `low` to `high` along `axis`.
    pub(crate) fn include(&mut self, axis: usize, [low, high]: [i64; 2]) {
        self.before[axis] = self.before[axis].max(low.min(0).unsigned_abs() as usize);
        self.after[axis] = self.after[axis].max(high.max(0) as usize);
    }

    /// Whether a view of `extents` holds the window of each index in a box that has these `sides`
    /// and this `end`.
    #[inline]
    pub(crate) fn fits(&self, sides: &[usize], end: &[usize], extents: &[usize]) -> bool {
        (0..end.len()).all(|axis| {
            self.before[axis] <= end[axis] - sides[axis]
                && end[axis].saturating_add(self.after[axis]) <= extents[axis]
        })
    }
}
