//! Has a software driver compile one shader before the program gives it any work.
//!
//! Mesa's compiler makes its global state, and registers the exit handlers that destroy it, as it
//! first runs. Those would precede [ours](super::exit), so an exit at that moment would pull the
//! state from under the compiler.

use std::time::SystemTime;

use super::buffer::Buffer;
use super::context::Gpu;
use super::wgsl::Wgsl;
use crate::error::Result;
use crate::seam::Watch;

pub(super) fn warm_up(gpu: Gpu) -> Result<()> {
    if !gpu.context().device.is_software() {
        return Ok(());
    }
    // A shader that the driver found in its cache would not reach most of the compiler.
    let unique = SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .subsec_nanos();
    let shader = Wgsl::from(format!(
        "@group(0) @binding(0) var<storage, read_write> word: atomic<u32>;
         @compute @workgroup_size(16)
         fn main() {{ workgroupBarrier(); atomicAdd(&word, {unique}u); }}"
    ));
    let label = "granum::warm_up";
    let word = Buffer::new(gpu, label, 4)?;
    shader
        .bind()
        .buffer(0, &word, true)
        .launch(label, &[1], None, &|_| Watch::default())?;
    gpu.context().drain()
}
