//! Parts of a view that share its memory: slices, strides, halves and other orders.

use std::ops::{Bound, RangeBounds};

use super::part::Raw;
use super::{Borrow, Part, ViewMut, ViewRef};
use crate::data::index;
use crate::error::name_view;

/// None of these copies an element, and all work on any back end. They panic, as slices do, if an
/// axis or a position is out of range.
impl<B: Borrow, const R: usize> Part<B, R> {
    /// The positions of `axis` that are in `range`.
    ///
    /// ```
    /// # use granum::IntoView;
    /// let odd_downwards = [0, 1, 2, 3, 4, 5].into_view().slice(0, 1..).step_by(0, 2).reversed(0);
    /// assert_eq!(odd_downwards.to_vec()?, [5, 3, 1]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn slice(self, axis: usize, range: impl RangeBounds<usize>) -> Self {
        let extent = self.extent(axis);
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => extent,
        };
        assert!(
            start <= end && end <= extent,
            "{start}..{end} is out of range for axis {axis} of {}, whose extent is {extent}",
            name_view(self.label())
        );
        // SAFETY: The positions are within the extent, and `self` is consumed.
        unsafe { self.select(axis, start, end - start, 1) }
    }

    /// Every `step`th position of `axis`, from the first.
    #[inline]
    #[track_caller]
    pub fn step_by(self, axis: usize, step: usize) -> Self {
        assert!(step > 0, "the step of {} is 0", name_view(self.label()));
        let len = self.extent(axis).div_ceil(step);
        // SAFETY: The positions are distinct and within the extent, and `self` is consumed.
        unsafe { self.select(axis, 0, len, step as isize) }
    }

    /// The positions of `axis` from last to first.
    #[inline]
    #[track_caller]
    pub fn reversed(self, axis: usize) -> Self {
        let len = self.extent(axis);
        // SAFETY: These are the same positions, and `self` is consumed.
        unsafe { self.select(axis, len.saturating_sub(1), len, -1) }
    }

    /// The positions of `axis` before `middle`, and those from it on.
    ///
    /// ```
    /// use granum::{IntoView, deep_copy};
    ///
    /// let mut ring = [0, 1, 2, 3];
    /// let (halo, inside) = (&mut ring).into_view().split_at(0, 1);
    /// deep_copy(halo, inside.read_only().slice(0, 2..))?;
    /// assert_eq!(ring, [3, 1, 2, 3]);
    /// # Ok::<(), granum::Error>(())
    /// ```
    #[inline]
    #[track_caller]
    pub fn split_at(self, axis: usize, middle: usize) -> (Self, Self) {
        // SAFETY: The two are cut to disjoint ranges before either is used.
        let twin = unsafe { self.alias(None) };
        (twin.slice(axis, ..middle), self.slice(axis, middle..))
    }

    /// The even positions of `axis`, and the odd ones: the two colours of a red-black sweep.
    #[inline]
    #[track_caller]
    pub fn split_even_odd(self, axis: usize) -> (Self, Self) {
        let len = self.extent(axis);
        // SAFETY: The two sets are disjoint and within the extent, and `self` is consumed.
        unsafe {
            (
                self.select(axis, 0, len.div_ceil(2), 2),
                self.select(axis, 1, len / 2, 2),
            )
        }
    }

    /// The same elements with the order of the axes reversed. This is how column-major data is
    /// viewed: reshape it to the reversed shape, then transpose it.
    #[inline]
    pub fn transposed(self) -> Self {
        self.permuted(std::array::from_fn(|axis| R - 1 - axis))
    }

    /// The same elements with axis `axes[k]` as axis `k`.
    #[inline]
    #[track_caller]
    pub fn permuted(self, axes: [usize; R]) -> Self {
        assert!(
            (0..R).all(|axis| axes.contains(&axis)),
            "{axes:?} does not name each axis of {} once",
            name_view(self.label())
        );
        let extents = axes.map(|axis| self.raw.extents[axis]);
        let strides = axes.map(|axis| self.raw.strides[axis]);
        // SAFETY: These are the same elements, and `self` is consumed.
        unsafe { Self::from_raw(self.raw.derive(self.raw.first, extents, strides)) }
    }

    /// The same elements, in the same row-major order, with another shape.
    ///
    /// # Panics
    ///
    /// If the shape holds another number of elements, or the view has gaps or another order.
    #[inline]
    #[track_caller]
    pub fn reshape<const S: usize>(self, shape: [usize; S]) -> Part<B, S> {
        assert!(
            index::count(&shape) == Some(self.len()) && self.is_row_major(),
            "cannot reshape {} from {:?} to {shape:?}: it must be contiguous and as large",
            name_view(self.label()),
            self.extents()
        );
        // SAFETY: Both conditions were just checked.
        unsafe { self.with_shape(shape) }
    }

    /// # Safety
    ///
    /// It must be in row-major order with no gaps, and `shape` must hold as many elements.
    #[inline(always)]
    pub(crate) unsafe fn with_shape<const S: usize>(self, shape: [usize; S]) -> Part<B, S> {
        let strides = Raw::row_major(self.raw.first, shape).strides;
        // SAFETY: These are the same elements, and `self` is consumed.
        unsafe { Part::from_raw(self.raw.derive(self.raw.first, shape, strides)) }
    }

    /// The same elements, with the axes turned and ordered so that row-major order ascends in memory.
    pub(crate) fn in_memory_order(self) -> Self {
        let forwards = (0..R).fold(self, |part, axis| match part.stride(axis) {
            ..0 => part.reversed(axis),
            _ => part,
        });
        let mut axes: [usize; R] = std::array::from_fn(|axis| axis);
        axes.sort_by_key(|&axis| (forwards.extent(axis) > 1, -forwards.stride(axis)));
        forwards.permuted(axes)
    }

    #[inline]
    #[track_caller]
    pub(crate) fn extent(&self, axis: usize) -> usize {
        assert!(axis < R, "a view of rank {R} has no axis {axis}");
        self.raw.extents[axis]
    }

    /// `len` positions of `axis`, `step` apart, from `start`.
    ///
    /// # Safety
    ///
    /// They must be distinct and within the extent, and no other part may go on to use them.
    #[inline]
    unsafe fn select(&self, axis: usize, start: usize, len: usize, step: isize) -> Self {
        let mut index = [0; R];
        index[axis] = if len == 0 { 0 } else { start };
        let first = self.raw.address::<B::Element>(&index).cast();
        let (mut extents, mut strides) = (self.raw.extents, self.raw.strides);
        extents[axis] = len;
        if len > 1 {
            strides[axis] = strides[axis].wrapping_mul(step);
        }
        // SAFETY: The caller passes distinct positions within the extent, which no other part uses.
        unsafe { Self::from_raw(self.raw.derive(first, extents, strides)) }
    }
}

impl<'a, T, const R: usize> ViewMut<'a, T, R> {
    /// Gives up writing, so that many iterations can read the elements.
    #[inline]
    pub fn read_only(self) -> ViewRef<'a, T, R> {
        // SAFETY: The exclusive borrow in `self` is consumed, so nothing else writes the elements.
        unsafe { Part::from_raw(self.raw) }
    }
}
