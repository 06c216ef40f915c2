//! A fill, as one grid.

use std::sync::LazyLock;

use super::{Pipelines, Steps, Variant, constants, unrolled};
use crate::backend::gpu::buffer::Buffer;
use crate::backend::gpu::context::Gpu;
use crate::backend::gpu::faults::Footprint;
use crate::backend::gpu::tiling::{THREADS, max_threads};
use crate::compiler::wgsl::Use;
use crate::data::Layout;
use crate::error::Result;

/// The words that a thread writes.
const ITEMS: u32 = 4;
/// A longer value is uploaded to a buffer of its own.
const MOST_PARAM_WORDS: u32 = 64;

const FROM_PARAMS: &str = "\
@group(0) @binding(2) var<storage, read_write> elements: array<u32>;
fn word_of_value(word: u32) -> u32 { return params.value[word / 4u][word % 4u]; }
";

const FROM_BUFFER: &str = "\
@group(0) @binding(2) var<storage, read> value: array<u32>;
@group(0) @binding(3) var<storage, read_write> elements: array<u32>;
fn word_of_value(word: u32) -> u32 { return value[word]; }
";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Fill {
    threads: u32,
    axes: u32,
    /// The words of the value.
    words: u32,
}

impl Variant for Fill {
    fn pipelines() -> &'static Pipelines<Self> {
        static PIPELINES: LazyLock<Pipelines<Fill>> = LazyLock::new(Pipelines::default);
        &PIPELINES
    }

    fn source(&self) -> String {
        let (value, quads) = match self.words {
            ..=MOST_PARAM_WORDS => (FROM_PARAMS, self.words.div_ceil(4)),
            _ => (FROM_BUFFER, 1),
        };
        let constants = constants([
            ("THREADS", self.threads),
            ("ITEMS", ITEMS),
            ("AXES", self.axes),
            ("WORDS", self.words),
            ("QUADS", quads),
        ]);
        constants + value + &unrolled(include_str!("fill.wgsl"), ITEMS)
    }
}

/// Plans to write the bytes of `value` to each element of `to`, which is in memory order.
pub(crate) fn fill<'a>(
    gpu: Gpu,
    label: &'a str,
    to: Layout<'_>,
    value: &[u8],
) -> Result<Steps<'a>> {
    if to.extents.contains(&0) {
        return Steps::new(gpu, label, 0);
    }
    let len: usize = to.extents.iter().product();
    let mut steps = Steps::new(gpu, label, len)?;
    steps.access(to, Use::OVERWRITE)?;
    let axes = merged_axes(to);
    let fill = Fill {
        threads: THREADS.min(max_threads(&gpu.context().device.limits)),
        axes: axes.len() as u32,
        words: (value.len() / 4) as u32,
    };
    let words = len * fill.words as usize;
    let mut params = vec![words as u32, to.offset() as u32];
    params.extend(
        axes.iter()
            .flat_map(|&[extent, stride]| [extent, stride, 0, 0]),
    );
    let mut uploaded = None;
    if fill.words <= MOST_PARAM_WORDS {
        params.extend(bytemuck::pod_collect_to_vec::<u8, u32>(value));
    } else {
        params.push(0);
        let buffer = uploaded.insert(Buffer::new(gpu, label, value.len() as u64)?);
        buffer.write(
            0,
            value,
            buffer.spoilage.access(Footprint::ALL, Use::OVERWRITE),
        )?;
    }
    let groups = words.div_ceil((fill.threads * ITEMS) as usize);
    let buffers = [&Vec::from_iter(&uploaded)[..], &[to.buffer_on(gpu)?]];
    steps.add(fill, groups, buffers, &params)?;
    Ok(steps)
}

/// The extent and stride of each axis, the innermost first. Axes that continue one another become
/// one, which saves a division.
fn merged_axes(view: Layout<'_>) -> Vec<[u32; 2]> {
    let mut axes: Vec<[u32; 2]> = Vec::new();
    for (&extent, &stride) in view.extents.iter().zip(view.strides).rev() {
        let (extent, stride) = (extent as u32, stride as u32);
        match axes.last_mut() {
            _ if extent == 1 => {}
            Some([inner, step]) if inner.wrapping_mul(*step) == stride => *inner *= extent,
            _ => axes.push([extent, stride]),
        }
    }
    if axes.is_empty() {
        axes.push([1, 1]);
    }
    axes
}
