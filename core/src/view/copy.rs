//! Copies between views.

use super::allocation::HOST;
use super::part::Raw;
use super::{Borrow, IntoView, Layout, Part, ViewMut, ViewRef};
use crate::error::{Kind, Result, name_view};
use crate::pool::Loop;
use crate::seam::{self, Memory};
use crate::{Backend, Value, index};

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
    let bytes = (to.len() * size_of::<T>()) as u64;
    let (to_layout, from_layout) = (to.layout(), from.layout());
    seam::copy(to_layout.memory(), from_layout.memory(), bytes, || {
        let threads = Backend::host_from_env()?.threads();
        let element = move |index: [usize; R]| {
            // SAFETY: The shapes are equal, and the elements are on the host.
            unsafe { *from.into_element(&index) }
        };
        // SAFETY: `to` is on the host, and is not used again.
        unsafe { write_each(to.raw, threads, element) };
        Ok(())
    })
}

impl Layout<'_> {
    /// How tools see the memory.
    fn memory(&self) -> Memory<'_> {
        Memory {
            space: HOST,
            label: self.label().unwrap_or("(borrowed)"),
            address: self.first.addr() as u64,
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
    threads: usize,
    element: impl Fn([usize; R]) -> T + Sync,
) {
    // SAFETY: This only carries the addresses to other threads, and is never indexed.
    let to = unsafe { ViewMut::<T, R>::from_raw(to) };
    let to = &to;
    Loop::unwatched(to.len(), threads).run(|places| {
        let raw = to.raw;
        index::for_each_position(&raw.extents, places, |index| {
            // SAFETY: The index is in range, and no other block has it.
            unsafe { raw.address::<T>(&index).write(element(index)) };
        });
    });
}
