//! A box of elements for each iteration.

use super::{Argument, Hint, Operand, Select};
use crate::data::index::{Index, Rank, Zippable};
use crate::data::{Borrow, Part};
use crate::error::name_view;

/// Gives each iteration one tile of a view. See [`tiles`](Part::tiles).
pub struct Tiles<B, const R: usize> {
    data: Part<B, R>,
    sides: [usize; R],
}

impl<B: Borrow, const R: usize> Part<B, R> {
    /// Zips boxes with these `sides`. Those at the far edges are cut short, and any beyond them
    /// are empty.
    ///
    /// # Panics
    ///
    /// If a side is 0.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let mut areas = [0; 9];
    /// let tiles = (&mut areas).into_view().reshape([3, 3]).tiles([2, 2]);
    /// parallel_for("areas", [2, 2], tiles.each(|_, mut tile| tile[[0, 0]] = tile.len()));
    /// assert_eq!(areas, [4, 0, 2, 0, 0, 0, 2, 0, 1]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn tiles(self, sides: [usize; R]) -> Tiles<B, R> {
        if sides.contains(&0) {
            refuse_empty_tiles(self.label());
        }
        Tiles { data: self, sides }
    }
}

#[cold]
#[track_caller]
fn refuse_empty_tiles(label: Option<&str>) -> ! {
    panic!("tiles of {} must not be empty", name_view(label));
}

// SAFETY: Tiles with different indices differ along some axis, where their ranges do not overlap.
unsafe impl<B: Borrow + Send, I: Index, const R: usize> Operand<I> for Tiles<B, R>
where
    Rank<R>: Zippable<Index = I>,
{
    seal!();

    type Item = Part<B, R>;

    fn covers(&self, _end: &[usize]) -> bool {
        const { assert!(R > 0, "a view of rank 0 has no tiles") };
        self.data.is_reachable()
    }

    fn is_dense(&self, column_major: bool) -> bool {
        self.data.has_unit_stride(column_major)
    }

    #[inline]
    fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>)) {
        visit(self.data.argument(Select::Tiles(&self.sides)));
    }

    #[inline(always)]
    unsafe fn item(&self, index: I, hint: Hint) -> Part<B, R> {
        // SAFETY: It is cut to this index's tile before it is used. A dense hint means stride 1.
        let mut tile = unsafe { self.data.alias(hint.unit_axis(R)) };
        for axis in 0..R {
            let (side, extent) = (self.sides[axis], tile.extent(axis));
            let start = index.coordinates()[axis].saturating_mul(side).min(extent);
            tile = tile.slice(axis, start..start + side.min(extent - start));
        }
        tile
    }
}
