//! An index space without its types, from which back ends choose a shape.

use std::array;

use crate::data::index::{self, MAX_RANK};

/// The bounds and the fixed settings of an index space.
#[derive(Clone, Copy, Debug)]
pub struct Geometry {
    rank: usize,
    end: [usize; MAX_RANK],
    extents: [usize; MAX_RANK],
    /// The number of indices, if a `usize` can count them.
    pub(crate) items: Option<usize>,
    pub(crate) form: Form,
}

/// The kind of an index space, with the settings that the user fixed.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Form {
    Range,
    Tiles {
        /// The length along each axis, or 0 where it is automatic.
        tile: [usize; MAX_RANK],
        column_major: bool,
    },
    Teams {
        size: Option<usize>,
        vector_length: Option<usize>,
    },
}

/// `values`, followed by zeros.
#[inline]
pub(super) fn padded(values: &[usize]) -> [usize; MAX_RANK] {
    array::from_fn(|axis| values.get(axis).map_or(0, |&value| value))
}

impl Geometry {
    #[inline(always)]
    pub(super) fn new(start: &[usize], end: &[usize], form: Form) -> Self {
        let (rank, start, end) = (start.len(), padded(start), padded(end));
        let extents = array::from_fn(|axis| end[axis].saturating_sub(start[axis]));
        Self {
            rank,
            end,
            extents,
            items: index::count(&extents[..rank]),
            form,
        }
    }

    /// The exclusive end of each axis. Its start is this less its extent.
    #[inline]
    pub(crate) fn end(&self) -> &[usize] {
        &self.end[..self.rank]
    }

    #[inline]
    pub(crate) fn extents(&self) -> &[usize] {
        &self.extents[..self.rank]
    }

    /// The parts of the shape that the program fixed, with 0 for those that are automatic.
    #[inline]
    pub(crate) fn fixed(&self) -> [usize; MAX_RANK] {
        match self.form {
            Form::Range => padded(&[]),
            Form::Tiles { tile, .. } => tile,
            Form::Teams {
                size,
                vector_length,
            } => padded(&[size.unwrap_or(0), vector_length.unwrap_or(0)]),
        }
    }

    /// The name of this kind of index space in tuning files.
    pub(crate) fn name(&self) -> &'static str {
        match self.form {
            Form::Range => "range",
            Form::Tiles { column_major, .. } if column_major => "md_range_column_major",
            Form::Tiles { .. } => "md_range",
            Form::Teams { .. } => "teams",
        }
    }
}
