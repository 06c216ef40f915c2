//! Indices, and the arithmetic between a position and its place in row-major order.

use std::fmt::Debug;
use std::ops::Range;
use std::slice;

/// The greatest rank of an index space.
pub(crate) const MAX_RANK: usize = granum_tools_api::Extents::MAX_RANK;

/// A position in an index space: `usize` in one dimension, `[usize; R]` in more.
pub trait Index: Copy + Debug + Send + Sync {
    sealed!();

    /// The position along each axis.
    fn coordinates(&self) -> &[usize];

    #[doc(hidden)]
    fn from_coordinates(coordinates: &[usize]) -> Self;
}

impl Index for usize {
    seal!();

    #[inline]
    fn coordinates(&self) -> &[usize] {
        slice::from_ref(self)
    }

    #[inline(always)]
    fn from_coordinates(coordinates: &[usize]) -> Self {
        coordinates[0]
    }
}

impl<const R: usize> Index for [usize; R] {
    seal!();

    fn coordinates(&self) -> &[usize] {
        self
    }

    #[inline(always)]
    fn from_coordinates(coordinates: &[usize]) -> Self {
        std::array::from_fn(|axis| coordinates[axis])
    }
}

/// The lengths of a league, of scratch or of private values: a count, or two or three extents.
pub trait Extents<const R: usize> {
    sealed!();

    #[doc(hidden)]
    fn into_array(self) -> [usize; R];
}

/// The greatest rank of [`Extents`].
pub(crate) const MAX_TEAM_RANK: usize = 3;

impl Extents<1> for usize {
    seal!();

    #[inline(always)]
    fn into_array(self) -> [usize; 1] {
        [self]
    }
}

macro_rules! extents {
    ($($rank:literal)*) => {$(
        impl Extents<$rank> for [usize; $rank] {
            seal!();

            #[inline(always)]
            fn into_array(self) -> Self {
                self
            }
        }
    )*};
}

extents!(2 3);

/// A rank as a type, from which rustc infers a kernel's index type.
#[derive(Debug)]
pub enum Rank<const R: usize> {}

/// A rank whose views can be zipped element by element. One of rank 0 counts as one element.
pub trait Zippable {
    sealed!();

    /// Selects an element.
    type Index: Index;
}

/// A rank of 2 to 6.
pub trait Multidimensional {
    sealed!();

    /// Selects a row: an index with one axis left out.
    type RowIndex: Index;
}

macro_rules! ranks {
    ($($rank:literal => $index:ty $(, $row_index:ty)?;)*) => {$(
        impl Zippable for Rank<$rank> {
            seal!();

            type Index = $index;
        }
        $(impl Multidimensional for Rank<$rank> {
            seal!();

            type RowIndex = $row_index;
        })?
    )*};
}

ranks! {
    0 => usize;
    1 => usize;
    2 => [usize; 2], usize;
    3 => [usize; 3], [usize; 2];
    4 => [usize; 4], [usize; 3];
    5 => [usize; 5], [usize; 4];
    6 => [usize; 6], [usize; 5];
}

/// The number of positions within `extents`, if a `usize` can hold it.
#[inline]
pub(crate) fn count(extents: &[usize]) -> Option<usize> {
    if extents.contains(&0) {
        return Some(0);
    }
    (extents.iter()).try_fold(1_usize, |count, &extent| count.checked_mul(extent))
}

/// The position within `extents` that is at `place` in row-major order.
#[inline]
pub(crate) fn unravel<const R: usize>(mut place: usize, extents: &[usize; R]) -> [usize; R] {
    let mut index = [0; R];
    for axis in (1..R).rev() {
        (place, index[axis]) = (place / extents[axis], place % extents[axis]);
    }
    if let Some(first) = index.first_mut() {
        *first = place;
    }
    index
}

/// Visits the positions within `extents` at `places` in row-major order.
#[inline]
pub(crate) fn for_each_position<const R: usize>(
    extents: &[usize; R],
    mut places: Range<usize>,
    mut visit: impl FnMut([usize; R]),
) {
    while !places.is_empty() {
        let first = unravel(places.start, extents);
        let left_in_row = extents.last().map_or(1, |extent| extent - first[R - 1]);
        let len = left_in_row.min(places.len());
        for step in 0..len {
            let mut index = first;
            if let Some(last) = index.last_mut() {
                *last += step;
            }
            visit(index);
        }
        places.start += len;
    }
}
