//! What a dispatch can need too much of on a GPU.

use crate::error::{Error, Result, error};

/// What is counted, and the cure for needing too many.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limit(&'static str, &'static str);

#[rustfmt::skip]
impl Limit {
    pub(super) const VIEWS: Self = Self("views", "put several arrays in one view, or split the kernel");
    pub(super) const ARGUMENTS: Self = Self("bytes of arguments", "pass large arrays as views");
    pub(super) const INDICES: Self = Self("indices", "split the range, or choose a larger tile");
    pub(super) const AXIS: Self = Self("indices along an axis", "use a range of higher rank");
    pub(super) const TILE: Self = Self("items in a tile", "choose a smaller tile");
    pub(super) const TEAMS: Self = Self("teams", "give each team more to do");
    pub(super) const SCRATCH: Self = Self("bytes of scratch", "give each team less to do");
    pub(super) const VALUE: Self = Self("bytes of workgroup memory", "reduce a smaller value");
    pub(super) const PARTIALS: Self = Self("bytes of partial totals", "give each tile or team more to do");
    pub(super) const WORKGROUPS: Self = Self("workgroups", "divide the view into parts");
    pub(super) const SORT_TILE: Self = Self("bytes of workgroup memory", "open the device with higher limits");
    pub(super) const SORTED_VALUE: Self = Self("bytes for each value", "sort indices as the values");
    pub(super) const GRID: Self = Self("workgroups along an axis", "spread the invocations over more axes");
}

impl Limit {
    pub(super) fn exceeded(self, needed: u64, limit: u64) -> Error {
        let Self(what, cure) = self;
        error!(
            Limit,
            "it needs {needed} {what}, but this GPU allows {limit}; {cure}"
        )
    }

    pub(super) fn check(self, needed: u64, limit: u64) -> Result<()> {
        if needed > limit {
            return Err(self.exceeded(needed, limit));
        }
        Ok(())
    }
}
