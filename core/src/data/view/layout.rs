//! A view without its types.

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

    #[inline]
    pub(crate) fn home(&self) -> Home<'a> {
        self.owner.map_or(Home::Host, |owner| owner.storage.home())
    }

    pub(crate) fn is_on_host(&self) -> bool {
        matches!(self.home(), Home::Host)
    }
}
