//! Copies between views.

use super::allocation::HOST;
use super::part::Raw;
use super::{Allocation, Borrow, IntoView, Layout, Part, ViewMut, ViewRef};
use crate::error::{Kind, Result, name_view};
use crate::pool::Loop;
use crate::seam::{self, Memory};
use crate::{Backend, Value, index};

/// Filling or copying this many elements is no reason to start the global pool.
const FEW_ELEMENTS: usize = 1 << 14;

/// Copies every element of `from` to the same index of `to`, whatever their strides and memory
/// spaces. Tools see it as a copy.
///
/// # Errors
///
/// If the shapes differ, or a queued kernel failed.
///
/// ```
/// use granum::{View, deep_copy};
///
/// let mut weights = View::new("weights", [3])?;
/// deep_copy(&mut weights, &[0.25_f32, 0.5, 0.25])?;
/// assert_eq!(weights.to_vec()?, [0.25, 0.5, 0.25]);
/// # Ok::<(), granum::Error>(())
/// ```
pub fn deep_copy<'to, 'from, T: Value, const R: usize>(
    to: impl IntoView<View = ViewMut<'to, T, R>>,
    from: impl IntoView<View = ViewRef<'from, T, R>>,
) -> Result<()> {
    let (to, from) = (to.into_view(), from.into_view());
    if to.extents() != from.extents() {
        let mismatch = Kind::CopyShapes {
            from: name_view(from.label()),
            from_shape: from.extents().to_vec(),
            to_shape: to.extents().to_vec(),
        };
        return Err(mismatch.about(to.label()));
    }
    #[cfg(feature = "gpu")]
    if !(to.layout().is_on_host() && from.layout().is_on_host()) {
        return crate::gpu::deep_copy(to, from);
    }
    let bytes = (to.len() * size_of::<T>()) as u64;
    // SAFETY: The shapes are equal, and both are on the host.
    seam::copy(
        to.layout().memory(),
        from.layout().memory(),
        bytes,
        || unsafe { copy_elements(to.raw, from) },
    )
}

/// Copies between host views of one shape, unseen by tools.
#[cfg(feature = "gpu")]
pub(crate) fn copy_on_host<T: Value, const R: usize>(
    to: ViewMut<'_, T, R>,
    from: ViewRef<'_, T, R>,
) -> Result<()> {
    assert!(to.extents() == from.extents() && to.is_reachable() && from.is_reachable());
    // SAFETY: That was just checked.
    unsafe { copy_elements(to.raw, from) }
}

/// # Safety
///
/// `to` must be a mutable host view of `T` that is not used meanwhile, and `from` a host view of
/// the same shape.
unsafe fn copy_elements<T: Value, const R: usize>(
    to: Raw<R>,
    from: ViewRef<'_, T, R>,
) -> Result<()> {
    let backend = Backend::for_host_data();
    // SAFETY: The caller's promise.
    unsafe { write_each(to, backend, move |index| *from.into_element(&index)) };
    Ok(())
}

impl<'a> Layout<'a> {
    /// How tools see the memory.
    pub(crate) fn memory(&self) -> Memory<'a> {
        let label = self.owner.map_or("(borrowed)", Allocation::label);
        let address = self.first.addr() as u64;
        #[cfg(feature = "gpu")]
        if let Some(buffer) = self.buffer() {
            return Memory {
                space: crate::gpu::SPACE,
                label,
                address: buffer.id() + address,
            };
        }
        Memory {
            space: HOST,
            label,
            address,
        }
    }
}

impl<B: Borrow<Element: Value>, const R: usize> Part<B, R> {
    /// The elements in row-major order, from any memory space.
    ///
    /// # Errors
    ///
    /// If a queued kernel failed.
    pub fn to_vec(&self) -> Result<Vec<B::Element>> {
        let mut elements = vec![Value::ZERO; self.len()];
        deep_copy((&mut elements).into_view().reshape(self.extents()), self)?;
        Ok(elements)
    }
}

/// Writes `element(index)` at each index of `to`, in parallel.
///
/// # Safety
///
/// `to` must describe distinct host elements of type `T`, which nothing else uses meanwhile. They
/// need not be initialised.
pub(super) unsafe fn write_each<T: Value, const R: usize>(
    to: Raw<R>,
    backend: Backend,
    element: impl Fn([usize; R]) -> T + Sync,
) {
    // SAFETY: This only carries the addresses to other threads, and is never indexed.
    let to = unsafe { ViewMut::<T, R>::from_raw(to) };
    let to = &to;
    let threads = backend.threads(|| to.len() > FEW_ELEMENTS);
    Loop::unwatched(to.len(), threads).run(|places| {
        let raw = to.raw;
        index::for_each_position(&raw.extents, places, |index| {
            // SAFETY: The index is in range, and no other block has it.
            unsafe { raw.address::<T>(&index).write(element(index)) };
        });
    });
}
