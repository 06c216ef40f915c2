//! Views in a GPU's memory: their buffers, and `deep_copy` where one takes part.

use super::buffer::Buffer;
use super::context::Gpu;
use super::elements::Elements;
use super::exit::Permit;
use super::failure::Failure;
use crate::error::{Result, name_view};
use crate::view::{Allocation, Layout, copy_on_host};
use crate::{IntoView, Value, View, ViewMut, ViewRef, index, seam};

/// The name that tools know a GPU's memory by.
pub(crate) const SPACE: &str = "Gpu";

/// A download of this size takes much longer than a round trip to the device.
const LONG_DOWNLOAD_BYTES: u64 = 1 << 20;

/// Zeroed memory for a view of `shape`, and the size of its elements.
pub(crate) fn allocate<T: Value>(gpu: Gpu, label: &str, shape: &[usize]) -> Result<(Buffer, u64)> {
    let each = T::TYPE.size() as u64;
    let bytes = index::count(shape).map_or(u64::MAX, |len| each.saturating_mul(len as u64));
    // An empty view gets one element, since a shader cannot bind less.
    Ok((Buffer::new(gpu, label, bytes.max(each))?, bytes))
}

/// Copies between views of one shape, of which at least one is on a GPU.
///
/// It waits only if the elements must reach the host. Tools see that wait as a fence: before a
/// long copy, so that its bandwidth is real, and inside a short one, to save a round trip.
pub(crate) fn deep_copy<T: Value, const R: usize>(
    mut to: ViewMut<'_, T, R>,
    from: ViewRef<'_, T, R>,
) -> Result<()> {
    let (to_memory, from_memory) = (to.layout().memory(), from.layout().memory());
    // The copy borrows `to`, so its label cannot.
    let label = to_memory.label.to_owned();
    let to_memory = seam::Memory {
        space: to_memory.space,
        label: &label,
        address: to_memory.address,
    };
    let bytes = (to.len() * T::TYPE.size()) as u64;
    let gpu_of = |layout: Layout<'_>| layout.buffer().map(Buffer::gpu);
    let awaited = gpu_of(from.layout()).filter(|&gpu| Some(gpu) != gpu_of(to.layout()));
    let mut copy = || {
        move_elements(to.view_mut(), from)
            .map_err(|error| error.about(from.label().unwrap_or(&label)))
    };
    let Some(gpu) = awaited else {
        return seam::copy(to_memory, from_memory, bytes, copy);
    };
    let fence = |wait: &mut dyn FnMut() -> Result<()>| {
        seam::fence("granum::deep_copy", gpu.identity(), wait)
    };
    if bytes < LONG_DOWNLOAD_BYTES {
        return seam::copy(to_memory, from_memory, bytes, || fence(&mut copy));
    }
    fence(&mut || Permit::new().and_then(|_permit| gpu.context().drain()))?;
    seam::copy(to_memory, from_memory, bytes, copy)
}

fn move_elements<T: Value, const R: usize>(
    mut to: ViewMut<'_, T, R>,
    from: ViewRef<'_, T, R>,
) -> Result<()> {
    if to.is_empty() {
        return Ok(());
    }
    let source = Elements::of::<T>(from.layout());
    match (Elements::of::<T>(to.layout()), source, from.as_slice()) {
        (Some(to), Some(from), _) if to.buffer.gpu() == from.buffer.gpu() => {
            return to.copy_from(from);
        }
        (Some(to), None, Some(values)) => return to.upload(values),
        _ => {}
    }
    if let (Some(values), Some(source)) = (to.as_mut_slice(), source) {
        return source.download(values);
    }
    // A host view has gaps, or the two are on different GPUs.
    let (shape, mut dense) = (to.extents(), vec![T::ZERO; to.len()]);
    match source {
        Some(source) => source.download(&mut dense)?,
        None => copy_on_host((&mut dense).into_view().reshape(shape), from)?,
    }
    match Elements::of::<T>(to.layout()) {
        Some(to) => to.upload(&dense),
        None => copy_on_host(to, dense.into_view().reshape(shape)),
    }
}

impl<T: Value, const R: usize> View<T, R> {
    /// The wgpu buffer that holds the elements, if they are on a GPU.
    ///
    /// What Granum has queued is submitted first, so work that is submitted to the device's queue
    /// after this call sees the results. The elements are in row-major order and laid out as in
    /// C, with `bool` and `usize` as `u32`. Do not destroy the buffer.
    pub fn wgpu_buffer(&self) -> Option<&wgpu::Buffer> {
        let buffer = self.buffer()?;
        buffer.gpu().queue();
        Some(buffer.raw())
    }
}

impl<'a> Layout<'a> {
    #[inline]
    pub(crate) fn buffer(&self) -> Option<&'a Buffer> {
        self.owner.and_then(Allocation::buffer)
    }

    /// Its buffer, for a kernel that runs on `gpu`.
    pub(super) fn buffer_on(&self, gpu: Gpu) -> Result<&'a Buffer> {
        let buffer = self.buffer().filter(|buffer| buffer.gpu() == gpu);
        Ok(buffer.ok_or_else(|| Failure::Elsewhere {
            view: name_view(self.label()),
        })?)
    }
}
