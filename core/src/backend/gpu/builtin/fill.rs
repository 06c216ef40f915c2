//! A fill, as one grid.

use std::sync::LazyLock;

use super::{Pipelines, Steps, Variant, constants, unrolled};
use crate::backend::gpu::buffer::Buffer;
use crate::backend::gpu::context::Gpu;
use crate::backend::gpu::faults::Footprint;
use crate::backend::gpu::tiling::{THREADS, max_threads};
use crate::backend::gpu::units::Unit;
use crate::compiler::wgsl::Use;
use crate::data::Layout;
use crate::error::Result;

/// The units that a thread writes.
const ITEMS: u32 = 4;
/// A longer value is uploaded to a buffer of its own.
const MOST_PARAM_WORDS: u32 = 64;

const FROM_PARAMS: &str =
    "fn unit_of_value(unit: u32) -> u32 { return params.value[unit / 4u][unit % 4u]; }\n";

const FROM_BUFFER: &str = "\
@group(0) @binding(2) var<storage, read> value: array<u32>;
fn unit_of_value(unit: u32) -> u32 { return value[unit]; }
";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Fill {
    threads: u32,
    axes: u32,
    unit: Unit,
    /// The units of the value.
    units: u32,
}

impl Variant for Fill {
    fn pipelines() -> &'static Pipelines<Self> {
        static PIPELINES: LazyLock<Pipelines<Fill>> = LazyLock::new(Pipelines::default);
        &PIPELINES
    }

    fn source(&self) -> String {
        let (value, quads, binding) = match self.units {
            ..=MOST_PARAM_WORDS => (FROM_PARAMS, self.units.div_ceil(4), 2),
            _ => (FROM_BUFFER, 1, 3),
        };
        let constants = constants([
            ("THREADS", self.threads),
            ("ITEMS", ITEMS),
            ("AXES", self.axes),
            ("UNITS", self.units),
            ("QUADS", quads),
        ]);
        constants
            + value
            + &self.unit.buffer("elements", binding, true)
            + &unrolled(include_str!("fill.wgsl"), ITEMS)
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
    let (axes, unit) = (merged_axes(to), Unit::of(value.len()));
    // The shader takes a word for each unit.
    let word = |unit: &[u8]| {
        unit.iter()
            .rfold(0, |high, &low| high << 8 | u32::from(low))
    };
    let value = Vec::from_iter(value.chunks(unit.bytes).map(word));
    let fill = Fill {
        threads: THREADS.min(max_threads(&gpu.context().device.limits)),
        axes: axes.len() as u32,
        unit,
        units: value.len() as u32,
    };
    let units = len * value.len();
    let mut params = vec![units as u32, to.offset() as u32];
    params.extend(
        axes.iter()
            .flat_map(|&[extent, stride]| [extent, stride, 0, 0]),
    );
    let mut uploaded = None;
    if fill.units <= MOST_PARAM_WORDS {
        params.extend(value);
    } else {
        params.push(0);
        let buffer = uploaded.insert(Buffer::new(gpu, label, 4 * value.len() as u64)?);
        buffer.write(
            0,
            bytemuck::cast_slice(&value),
            buffer.spoilage.access(Footprint::ALL, Use::OVERWRITE),
        )?;
    }
    let groups = units.div_ceil((fill.threads * ITEMS) as usize);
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
