//! A view without its types.

use std::ptr;

use super::{Allocation, Home};

/// Where a view's elements are in memory.
#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    /// `None` for borrowed host memory.
    pub(crate) owner: Option<&'a Allocation>,
    /// The element at index 0. On a device, the address is `element_bytes` times its offset.
    pub(crate) first: *mut u8,
    pub(crate) element_bytes: usize,
    pub(crate) extents: &'a [usize],
    /// In elements.
    pub(crate) strides: &'a [isize],
}

impl<'a> Layout<'a> {
    pub(crate) fn label(&self) -> Option<&'a str> {
        self.owner.map(|owner| &*owner.label)
    }

    /// On a device, the offset in elements from the start of the buffer to index 0.
    pub(crate) fn offset(&self) -> usize {
        self.first.addr() / self.element_bytes.max(1)
    }

    /// Where on the host the element at `index` is.
    #[inline(always)]
    pub(crate) fn address(&self, index: &[usize]) -> usize {
        let steps = index.iter().zip(self.strides);
        steps.fold(self.first.addr(), |address, (&position, &stride)| {
            let elements = position.wrapping_mul(stride as usize);
            address.wrapping_add(elements.wrapping_mul(self.element_bytes))
        })
    }

    #[inline]
    pub(crate) fn home(&self) -> Home<'a> {
        self.owner.map_or(Home::Host, |owner| owner.storage.home())
    }

    /// Whether the two are the same view, or one is the other moved by a few steps along its axes.
    #[inline]
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        const STEPS: usize = 4;
        let gap = self.first.addr().abs_diff(other.first.addr());
        let take_steps = |gap: usize, (&extent, stride): (&usize, &isize)| {
            let step = (stride.unsigned_abs() * self.element_bytes).max(1);
            let is_near = gap <= STEPS * step + step / 2;
            let steps = is_near.then(|| (gap + step / 2) / step)?;
            (steps < extent).then(|| gap.abs_diff(steps * step))
        };
        self.owner.map(ptr::from_ref) == other.owner.map(ptr::from_ref)
            && (self.extents.iter().zip(self.strides)).try_fold(gap, take_steps) == Some(0)
            && self.strides == other.strides
    }

    pub(crate) fn is_on_host(&self) -> bool {
        matches!(self.home(), Home::Host)
    }
}
