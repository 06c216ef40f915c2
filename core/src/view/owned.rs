//! Labelled arrays that own their memory.

use std::alloc::Layout;
use std::fmt;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::ptr::NonNull;
use std::sync::Arc;

use super::part::Raw;
use super::{Allocation, Part, ViewMut, ViewRef};
use crate::error::{Kind, Result};
use crate::{Backend, Value, index};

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
    /// Not a `Box`, which would claim to be the only pointer: parts point here too.
    allocation: Arc<Allocation>,
    element: PhantomData<T>,
}

// SAFETY: A view owns its elements, as a `Vec` does.
unsafe impl<T: Send, const R: usize> Send for View<T, R> {}
// SAFETY: As above.
unsafe impl<T: Sync, const R: usize> Sync for View<T, R> {}

impl<T: Value, const R: usize> View<T, R> {
    /// A view of zeros on the back end that `GRANUM_BACKEND` names.
    ///
    /// # Errors
    ///
    /// If that back end cannot be used, or cannot hold the view.
    pub fn new(label: impl AsRef<str>, shape: [usize; R]) -> Result<Self> {
        Self::new_on(Backend::from_env()?, label, shape)
    }

    /// As [`new`](Self::new), on `backend`.
    pub fn new_on(backend: Backend, label: impl AsRef<str>, shape: [usize; R]) -> Result<Self> {
        #[cfg(feature = "gpu")]
        if let Backend::Gpu(gpu) = backend {
            let (buffer, bytes) = crate::gpu::allocate::<T>(gpu, label.as_ref(), &shape)?;
            return Ok(Self::owning(
                Allocation::on_gpu(label.as_ref(), buffer, bytes),
                shape,
            ));
        }
        Self::from_fn_on(backend, label, shape, |_| T::ZERO)
    }

    /// As [`new`](Self::new), with `element(index)` at each index. The function runs on the CPU's
    /// threads, so each page is first touched by a thread that will work on it.
    pub fn from_fn(
        label: impl AsRef<str>,
        shape: [usize; R],
        element: impl Fn([usize; R]) -> T + Sync,
    ) -> Result<Self> {
        Self::from_fn_on(Backend::from_env()?, label, shape, element)
    }

    /// As [`from_fn`](Self::from_fn), on `backend`.
    pub fn from_fn_on(
        backend: Backend,
        label: impl AsRef<str>,
        shape: [usize; R],
        element: impl Fn([usize; R]) -> T + Sync,
    ) -> Result<Self> {
        #[cfg(feature = "gpu")]
        if let Backend::Gpu(_) = backend {
            let mut view = Self::new_on(backend, label, shape)?;
            let label = format!("{}_mirror", view.label());
            let mirror = Self::filled_on_host(Backend::Cpu, &label, shape, element)?;
            return super::deep_copy(&mut view, &mirror).map(|()| view);
        }
        Self::filled_on_host(backend, label.as_ref(), shape, element)
    }

    fn filled_on_host(
        backend: Backend,
        label: &str,
        shape: [usize; R],
        element: impl Fn([usize; R]) -> T + Sync,
    ) -> Result<Self> {
        let view = Self::uninit_on_host(label, shape)?;
        // SAFETY: The view is new, and is dropped unread if this panics.
        unsafe { super::copy::write_each(view.raw, backend, element) };
        Ok(view)
    }

    /// A view whose elements must all be written before it is handed out.
    fn uninit_on_host(label: &str, shape: [usize; R]) -> Result<Self> {
        let layout = index::count(&shape).and_then(|len| Layout::array::<T>(len).ok());
        match layout.and_then(|layout| Allocation::on_host(label, layout)) {
            Some(allocation) => Ok(Self::owning(allocation, shape)),
            None => Err(Kind::OutOfMemory {
                shape: shape.to_vec(),
                element_bytes: size_of::<T>(),
            }
            .about(label)),
        }
    }

    fn owning(allocation: Allocation, shape: [usize; R]) -> Self {
        let allocation = Arc::new(allocation);
        let start = allocation.host_start();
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
        self.allocation.label()
    }

    /// The length of each axis.
    #[inline(always)]
    pub fn extents(&self) -> [usize; R] {
        self.raw.extents
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.view().len()
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.view().is_empty()
    }

    /// Borrows the elements to read them.
    #[inline(always)]
    pub fn view(&self) -> ViewRef<'_, T, R> {
        // SAFETY: The result borrows `self`.
        unsafe { Part::from_raw(self.dense()) }
    }

    /// Borrows the elements to change them.
    #[inline(always)]
    pub fn view_mut(&mut self) -> ViewMut<'_, T, R> {
        // SAFETY: The result borrows `self` exclusively.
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

    /// A copy on the host, labelled `<label>_mirror`. It waits for kernels that write this view.
    ///
    /// # Errors
    ///
    /// If there is not enough memory, or a queued kernel failed.
    pub fn mirror(&self) -> Result<Self> {
        let label = format!("{}_mirror", self.label());
        let mut mirror = Self::new_on(Backend::for_host_data(), label, self.extents())?;
        super::deep_copy(&mut mirror, self)?;
        Ok(mirror)
    }

    /// The elements in row-major order. It waits and fails as [`mirror`](Self::mirror) does.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// The memory, if it is on a GPU.
    #[cfg(feature = "gpu")]
    pub(crate) fn buffer(&self) -> Option<&crate::gpu::Buffer> {
        self.allocation.buffer()
    }

    /// `raw`, with the last stride as a constant for the optimiser.
    #[inline(always)]
    fn dense(&self) -> Raw<R> {
        let mut raw = self.raw;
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

impl<T: Value> View<T, 0> {
    /// The one element, from any memory space. It waits and fails as [`mirror`](Self::mirror) does.
    pub fn get(&self) -> Result<T> {
        let mut value = [T::ZERO];
        super::deep_copy(super::IntoView::into_view(&mut value).reshape([]), self)?;
        Ok(value[0])
    }
}
