//! Has a software driver compile one shader before the program gives it any work.
//!
//! Mesa's compiler makes its global state, and registers the exit handlers that destroy it, as it
//! first runs. Those would run before [ours](super::exit), so an exit at that moment would destroy
//! the state while the compiler uses it.

use std::time::SystemTime;

use super::buffer::Buffer;
use super::context::Gpu;
use super::wgsl::Wgsl;
use crate::error::Result;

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
        .queue_unwatched(label, &[1], None)?;
    gpu.context().drain()
}
