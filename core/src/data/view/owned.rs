//! Labelled arrays that own their memory.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::ptr::NonNull;
use std::sync::Arc;

use super::part::Raw;
use super::{Allocation, Home, Part, ViewMut, ViewRef};
use crate::data::Value;

/// A labelled, row-major array of rank `R`, in the memory of a back end.
///
/// Tools see it allocated and freed. On the host it can be indexed; anywhere, it can be passed to
/// kernels, [copied](crate::deep_copy), and split through [`view`](Self::view) and
/// [`view_mut`](Self::view_mut).
///
/// ```
/// use granum::View;
///
/// let table = View::from_fn("table", [3, 4], |[row, column]| (10 * row + column) as u32)?;
/// assert_eq!(table.mirror()?[[2, 1]], 21);
/// # Ok::<(), granum::Error>(())
/// ```
pub struct View<T, const R: usize> {
    raw: Raw<R>,
    /// Not a `Box`, which must be the only pointer to its contents: parts point here too.
    allocation: Arc<Allocation>,
    element: PhantomData<T>,
}

// SAFETY: A view owns its elements, as a `Vec` does.
unsafe impl<T: Send, const R: usize> Send for View<T, R> {}
// SAFETY: A shared view gives out only `&T`, and only reads its allocation.
unsafe impl<T: Sync, const R: usize> Sync for View<T, R> {}

impl<T: Value, const R: usize> View<T, R> {
    /// # Safety
    ///
    /// The allocation must have room for `shape`. On the host, every element must be written
    /// before one is read.
    pub(crate) unsafe fn owning(allocation: Allocation, shape: [usize; R]) -> Self {
        let allocation = Arc::new(allocation);
        let start = allocation.storage.host_start();
        let mut raw = Raw::row_major(start.map_or(std::ptr::null_mut(), NonNull::as_ptr), shape);
        raw.owner = Some(NonNull::from(&*allocation));
        if start.is_none() {
            raw.reach = 0;
        }
        Self {
            raw,
            allocation,
            element: PhantomData,
        }
    }

    /// The name that tools and errors use.
    pub fn label(&self) -> &str {
        &self.allocation.label
    }

    /// The length of each axis.
    pub fn extents(&self) -> [usize; R] {
        self.raw.extents
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.view().len()
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.view().is_empty()
    }

    /// Borrows the elements to read them.
    #[inline]
    pub fn view(&self) -> ViewRef<'_, T, R> {
        // SAFETY: `self` owns the elements and the allocation, and the result borrows it.
        unsafe { Part::from_raw(self.dense()) }
    }

    /// Borrows the elements to change them.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T, R> {
        // SAFETY: Row-major elements are distinct, and the result borrows `self` exclusively.
        unsafe { Part::from_raw(self.dense()) }
    }

    /// The elements in row-major order, if they are on the host.
    pub fn as_slice(&self) -> Option<&[T]> {
        let first = self.view().contiguous()?;
        // SAFETY: The elements are one block, and the result borrows `self`.
        Some(unsafe { std::slice::from_raw_parts(first, self.len()) })
    }

    /// The elements in row-major order, if they are on the host.
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        let first = self.view().contiguous()?;
        // SAFETY: The elements are one block, and the result borrows `self` exclusively.
        Some(unsafe { std::slice::from_raw_parts_mut(first, self.len()) })
    }

    pub(crate) fn home(&self) -> Home<'_> {
        self.allocation.storage.home()
    }

    /// `raw`, with the last stride as a constant for the optimiser.
    #[inline]
    fn dense(&self) -> Raw<R> {
        let mut raw = self.raw.without_origin();
        if let Some(last) = raw.strides.last_mut() {
            *last = 1;
        }
        raw
    }
}

impl<T: Value, const R: usize> Index<[usize; R]> for View<T, R> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: [usize; R]) -> &T {
        // SAFETY: The index is checked, and the result borrows `self`.
        unsafe { &*self.dense().checked(index) }
    }
}

impl<T: Value, const R: usize> IndexMut<[usize; R]> for View<T, R> {
    #[inline(always)]
    fn index_mut(&mut self, index: [usize; R]) -> &mut T {
        // SAFETY: The index is checked, and the result borrows `self` exclusively.
        unsafe { &mut *self.dense().checked(index) }
    }
}

impl<T: Value> Index<usize> for View<T, 1> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: usize) -> &T {
        &self[[index]]
    }
}

impl<T: Value> IndexMut<usize> for View<T, 1> {
    #[inline(always)]
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self[[index]]
    }
}

impl<T: Value + fmt::Debug, const R: usize> fmt::Debug for View<T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}
