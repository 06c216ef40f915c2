//! The hooks with no pattern around them, so that a benchmark can tell their cost from a pattern's.

use granum_tools_api::{Device, KernelKind, Shape, Work};

use super::{Launch, as_share, begin};

/// Runs `work` between the calls to the seam that a serial `parallel_for` over `items` makes.
#[inline]
pub fn between_hooks(label: &str, items: usize, work: impl FnOnce()) {
    let extents = [items];
    let mut watch = begin(|| Launch {
        label,
        fallback: "",
        kind: KernelKind::For,
        device: Device::SERIAL,
        extents: &extents,
        work: Work::NONE,
    });
    watch.shape(&mut { Shape::NONE }, || None);
    as_share(watch.carried().as_ref(), work);
}
