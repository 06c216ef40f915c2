//! Ranges of rank 2 to 6, run in tiles.

use std::array;
use std::ops::Range;

use granum_tools_api::Shape;

use super::geometry::padded;
use super::{Form, Geometry, Partition, Space};
use crate::data::Hint;
use crate::data::index::{self, Multidimensional, Rank};

/// A box of indices of rank 2 to 6, which is run in tiles.
///
/// The innermost loop runs along the last axis, unless [`column_major`](Self::column_major).
///
/// ```
/// use granum::prelude::*;
///
/// let mut grid = View::<u32, 2>::new_on(Backend::Cpu, "grid", [3, 4])?;
/// parallel_for("inside", MdRange::new([1, 1], [2, 3]), (&mut grid).each(|_, cell| *cell = 1));
/// assert_eq!(grid.to_vec()?, [0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0]);
/// # Ok::<(), granum::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct MdRange<const R: usize, const COLUMN_MAJOR: bool = false> {
    pub(super) start: [usize; R],
    pub(super) end: [usize; R],
    tile: [usize; R],
}

impl<const R: usize> MdRange<R>
where
    Rank<R>: Multidimensional,
{
    /// The indices from `start` up to, and not including, `end` along each axis.
    #[inline]
    pub fn new(start: [usize; R], end: [usize; R]) -> Self {
        Self {
            start,
            end,
            tile: [0; R],
        }
    }

    /// Runs the innermost loop along the first axis, which suits column-major data.
    pub fn column_major(self) -> MdRange<R, true> {
        let Self { start, end, tile } = self;
        MdRange { start, end, tile }
    }
}

impl<const R: usize, const COLUMN_MAJOR: bool> MdRange<R, COLUMN_MAJOR> {
    /// Fixes the length of a tile along each axis. A 0 leaves that axis automatic.
    pub fn tile(self, tile: [usize; R]) -> Self {
        Self { tile, ..self }
    }
}

/// Only ranks 2 to 6 are index spaces.
///
/// ```compile_fail,E0277
/// granum::IntoPolicy::on([2_usize; 7], granum::Backend::Cpu);
/// ```
impl<const R: usize, const COLUMN_MAJOR: bool> Space for MdRange<R, COLUMN_MAJOR> {
    seal!();

    type Iteration = [usize; R];
    type Partition = Tiling<R, COLUMN_MAJOR>;

    #[inline(always)]
    fn geometry(&self) -> Geometry {
        let form = Form::Tiles {
            tile: padded(&self.tile),
            column_major: COLUMN_MAJOR,
        };
        Geometry::new(&self.start, &self.end, form)
    }

    #[inline]
    fn partition(&self, shape: &Shape, _threads: usize) -> Self::Partition {
        let tile = array::from_fn(|axis| shape.values()[axis] as usize);
        let [start, end, tile] = [self.start, self.end, tile].map(Self::Partition::inner_last);
        let count = |axis: usize| end[axis].saturating_sub(start[axis]).div_ceil(tile[axis]);
        Tiling {
            start,
            end,
            tile,
            counts: array::from_fn(count),
        }
    }
}

/// The tiles of a range, with the axes ordered from the outermost loop to the innermost.
#[derive(Clone, Copy, Debug)]
pub struct Tiling<const R: usize, const COLUMN_MAJOR: bool> {
    start: [usize; R],
    end: [usize; R],
    tile: [usize; R],
    counts: [usize; R],
}

impl<const R: usize, const COLUMN_MAJOR: bool> Tiling<R, COLUMN_MAJOR> {
    /// Converts between the user's order of axes and the order of the loops.
    #[inline]
    fn inner_last(axes: [usize; R]) -> [usize; R] {
        if COLUMN_MAJOR {
            array::from_fn(|axis| axes[R - 1 - axis])
        } else {
            axes
        }
    }
}

// SAFETY: Tiles are disjoint, are cut at `end`, and give each of their rows once.
unsafe impl<const R: usize, const COLUMN_MAJOR: bool> Partition for Tiling<R, COLUMN_MAJOR> {
    type Iteration = [usize; R];
    const COLUMN_MAJOR: bool = COLUMN_MAJOR;

    #[inline]
    fn units(&self) -> usize {
        index::count(&self.counts).expect("there are no more tiles than indices")
    }

    #[inline(always)]
    fn fold_runs<A>(
        &self,
        units: Range<usize>,
        mut folded: A,
        mut visit: impl FnMut(A, [usize; R], usize) -> A,
    ) -> A {
        for unit in units {
            let (mut low, mut high) = (index::unravel(unit, &self.counts), [0; R]);
            for axis in 0..R {
                low[axis] = self.start[axis] + low[axis] * self.tile[axis];
                high[axis] = low[axis] + self.tile[axis].min(self.end[axis] - low[axis]);
            }
            let (mut row, mut carry) = (low, false);
            while !carry {
                // A plain loop over a plane's rows lets the optimiser step their addresses.
                for position in low[R - 2]..high[R - 2] {
                    row[R - 2] = position;
                    folded = visit(folded, Self::inner_last(row), high[R - 1] - low[R - 1]);
                }
                carry = true;
                for axis in (0..R - 2).rev() {
                    row[axis] += usize::from(carry);
                    carry = row[axis] == high[axis];
                    if carry {
                        row[axis] = low[axis];
                    }
                }
            }
        }
        folded
    }

    #[inline]
    fn advance(mut first: [usize; R], steps: usize, _hint: Hint) -> [usize; R] {
        first[if COLUMN_MAJOR { 0 } else { R - 1 }] += steps;
        first
    }
}
