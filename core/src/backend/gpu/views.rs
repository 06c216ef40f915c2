//! Views in a GPU's memory.

use super::buffer::Buffer;
use super::context::Gpu;
use super::elements::Elements;
use crate::data::{Home, Layout, Storage, Value, View, ViewMut, ViewRef, index};
use crate::error::{Error, Result, error, name_view};

/// Zeroed memory for a view of `shape`, whose elements have `each` bytes.
pub(super) fn allocate(gpu: Gpu, label: &str, shape: &[usize], each: usize) -> Result<Storage> {
    let each = each as u64;
    let bytes = index::count(shape).map_or(u64::MAX, |len| each.saturating_mul(len as u64));
    // An empty view gets one element, since a shader cannot bind less.
    let buffer = Buffer::new(
        gpu,
        label,
        bytes
            .max(each)
            .checked_next_multiple_of(4)
            .unwrap_or(u64::MAX),
    )?;
    Ok(Storage::Device(Box::new(buffer)))
}

/// Copies to, from or within a GPU. It waits only if the elements must reach the host.
pub(super) fn copy<T: Value, const R: usize>(
    mut to: ViewMut<'_, T, R>,
    from: ViewRef<'_, T, R>,
) -> Result<()> {
    const DENSE: &str = "a side that is not on the GPU is a dense view on the host";
    if to.is_empty() {
        return Ok(());
    }
    match (
        Elements::of::<T>(to.layout()),
        Elements::of::<T>(from.layout()),
    ) {
        (Some(to), Some(from)) => to.copy_from(from),
        (Some(to), None) => to.upload(from.as_slice().expect(DENSE)),
        (None, from) => from.expect(DENSE).download(to.as_mut_slice().expect(DENSE)),
    }
}

/// The error for the view called `label`, which is on the host or on another GPU than its kernel.
pub(super) fn elsewhere(label: Option<&str>) -> Error {
    error!(
        WrongMemory,
        "{} is not on the GPU that runs the kernel; `deep_copy` it into a view that is, or choose \
         the back end with `on`",
        name_view(label)
    )
}

impl<T: Value, const R: usize> View<T, R> {
    /// The wgpu buffer that holds the elements, if they are on a GPU.
    ///
    /// What Granum has queued is submitted first, so work that is submitted to the device's queue
    /// after this call sees the results. The elements are in row-major order and laid out as in
    /// C, with `bool` and `usize` as `u32`. An enum is the `u32` number of its variant, and then
    /// the fields of each variant in turn. Do not destroy the buffer.
    pub fn wgpu_buffer(&self) -> Option<&wgpu::Buffer> {
        let buffer = self.home().buffer()?;
        buffer.gpu().queue();
        Some(buffer.raw())
    }
}

impl<'a> Home<'a> {
    #[inline]
    pub(super) fn buffer(self) -> Option<&'a Buffer> {
        match self {
            Self::Device(memory) => Buffer::of(memory),
            Self::Anywhere | Self::Host => None,
        }
    }
}

impl<'a> Layout<'a> {
    /// Its buffer, for a kernel that runs on `gpu`.
    pub(super) fn buffer_on(&self, gpu: Gpu) -> Result<&'a Buffer> {
        let buffer = self.home().buffer().filter(|buffer| buffer.gpu() == gpu);
        buffer.ok_or_else(|| elsewhere(self.label()))
    }
}
