//! A line of elements for each iteration: a row, a chunk or a segment.

use std::array;

use super::{Argument, Hint, Offsets, Operand, Position, Select};
use crate::data::index::{Index, Multidimensional, Rank};
use crate::data::{Borrow, Part};
use crate::error::name_view;

/// Gives each iteration one row of a view. See [`rows`](Part::rows).
pub struct Rows<B, const R: usize> {
    /// The view with the rows' axis moved to the end.
    moved: Part<B, R>,
    /// The view as it was given. Only `describe` uses it, and never for its elements.
    given: Part<B, R>,
    axis: usize,
}

/// Gives each iteration a fixed number of elements. See [`chunks`](Part::chunks).
pub struct Chunks<B> {
    data: Part<B, 1>,
    len: usize,
}

/// Gives each iteration the elements between two offsets. See [`segments`](Part::segments).
pub struct Segments<'a, B, P> {
    data: Part<B, 1>,
    offsets: Offsets<'a, P>,
}

impl<B: Borrow, const R: usize> Part<B, R>
where
    Rank<R>: Multidimensional,
{
    /// Zips the lines that run along `axis`, over the index space of the other axes.
    ///
    /// ```
    /// use granum::prelude::*;
    ///
    /// let mut points = [1, 2, 3, 4, 5, 6];
    /// let rows = (&mut points).into_view().reshape([2, 3]).rows(1);
    /// parallel_for("mirror", 2, rows.each(|_, mut point| point[0] = -point[0]));
    /// assert_eq!(points, [-1, 2, 3, -4, 5, 6]);
    /// ```
    #[inline]
    #[track_caller]
    pub fn rows(self, axis: usize) -> Rows<B, R> {
        _ = self.extent(axis);
        let order = array::from_fn(|k| {
            if k == R - 1 {
                axis
            } else {
                k + usize::from(k >= axis)
            }
        });
        Rows {
            // SAFETY: No element is reached through `given`.
            given: unsafe { self.alias(None) },
            moved: self.permuted(order),
            axis,
        }
    }
}

impl<B: Borrow> Part<B, 1> {
    /// Zips runs of `len` elements. The last is shorter if `len` does not divide the view.
    ///
    /// # Panics
    ///
    /// If `len` is 0.
    #[inline]
    #[track_caller]
    pub fn chunks(self, len: usize) -> Chunks<B> {
        if len == 0 {
            refuse_empty_chunks(self.label());
        }
        Chunks { data: self, len }
    }

    /// Zips the elements from `offsets[i]` up to `offsets[i + 1]`, as in a CSR matrix.
    ///
    /// ```
    /// use granum::{Offsets, prelude::*};
    ///
    /// let mut owners = [9; 5];
    /// let segments = (&mut owners).into_view().segments(Offsets::new(&[0_u32, 2, 2, 5])?);
    /// parallel_for("owners", 3, segments.each(|i, mut segment| {
    ///     segment.iter_mut().for_each(|owner| *owner = i);
    /// }));
    /// assert_eq!(owners, [0, 0, 2, 2, 2]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    pub fn segments<P: Position>(self, offsets: Offsets<'_, P>) -> Segments<'_, B, P> {
        Segments {
            data: self,
            offsets,
        }
    }

    /// The `len` elements from `start`, which no other item may hold.
    #[inline(always)]
    unsafe fn line(&self, start: usize, len: usize, hint: Hint) -> Self {
        // SAFETY: The range is covered and in no other item, and a dense hint means stride 1.
        unsafe {
            let data = self.alias(hint.unit_axis(1));
            let stride = data.stride(0);
            data.into_line(&[start], len, stride)
        }
    }
}

#[cold]
#[track_caller]
fn refuse_empty_chunks(label: Option<&str>) -> ! {
    panic!("chunks of {} must not be empty", name_view(label));
}

// SAFETY: Rows with different indices have no element in common.
unsafe impl<B, I: Index, const R: usize> Operand<I> for Rows<B, R>
where
    B: Borrow + Send,
    Rank<R>: Multidimensional<RowIndex = I>,
{
    seal!();

    type Item = Part<B, 1>;

    fn covers(&self, end: &[usize]) -> bool {
        (0..R - 1).all(|axis| end[axis] <= self.moved.reach(axis))
    }

    fn is_dense(&self, _column_major: bool) -> bool {
        self.moved.has_unit_stride(false)
    }

    #[inline]
    fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>)) {
        visit(self.given.argument(Select::Rows(self.axis)));
    }

    #[inline(always)]
    unsafe fn item(&self, index: I, hint: Hint) -> Part<B, 1> {
        // SAFETY: The caller passes each covered index once, and a dense hint only for stride 1.
        unsafe {
            let data = self.moved.alias(hint.dense.then_some(R - 1));
            let (len, stride) = (data.extent(R - 1), data.stride(R - 1));
            data.into_line(index.coordinates(), len, stride)
        }
    }
}

// SAFETY: Chunks with different indices do not overlap.
unsafe impl<B: Borrow + Send> Operand<usize> for Chunks<B> {
    seal!();

    type Item = Part<B, 1>;

    fn covers(&self, end: &[usize]) -> bool {
        let last = end[0].checked_sub(1);
        last.is_none_or(|last| last.saturating_mul(self.len) < self.data.reach(0))
    }

    fn is_dense(&self, _column_major: bool) -> bool {
        self.data.has_unit_stride(false)
    }

    #[inline]
    fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>)) {
        visit(self.data.argument(Select::Chunks(self.len)));
    }

    #[inline(always)]
    unsafe fn item(&self, index: usize, hint: Hint) -> Part<B, 1> {
        let start = index * self.len;
        let len = self.len.min(self.data.len() - start);
        // SAFETY: The caller passes each covered index once, and `len` is cut to the view's end.
        unsafe { self.data.line(start, len, hint) }
    }
}

// SAFETY: The offsets never fall, so segments do not overlap.
unsafe impl<B: Borrow + Send, P: Position> Operand<usize> for Segments<'_, B, P> {
    seal!();

    type Item = Part<B, 1>;

    fn covers(&self, end: &[usize]) -> bool {
        end[0] < self.offsets.list.reach(0) && self.offsets.end <= self.data.reach(0)
    }

    fn is_dense(&self, _column_major: bool) -> bool {
        self.data.has_unit_stride(false)
    }

    #[inline]
    fn describe<'a>(&'a self, visit: &mut impl FnMut(Argument<'a>)) {
        let (offsets, end) = (self.offsets.list.layout(), self.offsets.end);
        visit(self.data.argument(Select::Segments { offsets, end }));
    }

    #[inline(always)]
    unsafe fn item(&self, index: usize, hint: Hint) -> Part<B, 1> {
        // SAFETY: `covers` has checked the list and its last offset, and each index comes once.
        unsafe {
            let start = self.offsets.list.into_element(&[index]).get();
            let end = self.offsets.list.into_element(&[index + 1]).get();
            self.data.line(start, end - start, hint)
        }
    }
}
