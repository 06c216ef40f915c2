//! Measures a GPU's bandwidth, arithmetic and launch cost.

use std::time::{Duration, Instant};

use granum_tools_api::DeviceLimits;
use wgpu::Features;

use super::buffer::Buffer;
use super::compiling;
use super::context::Gpu;
use super::wgsl::Wgsl;
use crate::error::Result;

const LABEL: &str = "granum::limits";

/// About how long one timed burst of dispatches takes.
const BURST: Duration = Duration::from_millis(30);

/// The bytes of each of a triad's arrays: within the cache of a large GPU, and far beyond it.
const CACHED_BYTES: u64 = 8 << 20;
const UNCACHED_BYTES: u64 = 240 << 20;

/// The threads that do arithmetic, the chains that each keeps going, and the turns of its loop.
const THREADS: usize = 1 << 20;
const CHAINS: usize = 16;
const TURNS: usize = 256;

pub(super) fn measure(gpu: Gpu) -> Result<DeviceLimits> {
    let device = &gpu.context().device;
    // A software driver is a hundred times slower.
    let scale = if device.is_software() { 8 } else { 1 };
    let mut limits = DeviceLimits::default();
    limits.cache_bytes = 3 * CACHED_BYTES / scale;
    limits.cache_gb_per_s = triad(gpu, CACHED_BYTES / scale)?;
    limits.memory_gb_per_s = triad(gpu, gpu.max_view_bytes().min(UNCACHED_BYTES / scale))?;
    let threads = THREADS / (scale * scale) as usize;
    limits.f32_gflop_per_s = arithmetic(gpu, "", "f32", threads)?;
    let has_doubles = device.features.contains(Features::SHADER_F64);
    let doubles = has_doubles.then(|| arithmetic(gpu, "enable wgpu_f64;", "f64", threads));
    limits.f64_gflop_per_s = doubles.transpose()?;
    limits.launch_ns = time(gpu, TRIAD, 3, 16, 1)?;
    // This compiling was for none of the program's kernels.
    compiling::take();
    Ok(limits)
}

const TRIAD: &str = "
     @group(0) @binding(0) var<storage, read_write> a: array<vec4<f32>>;
     @group(0) @binding(1) var<storage, read> b: array<vec4<f32>>;
     @group(0) @binding(2) var<storage, read> c: array<vec4<f32>>;
     @compute @workgroup_size(256)
     fn main(@builtin(global_invocation_id) id: vec3<u32>) {
         if id.x < arrayLength(&a) { a[id.x] = b[id.x] + 3.0 * c[id.x] + f32(id.x); }
     }";

fn triad(gpu: Gpu, bytes: u64) -> Result<f64> {
    let nanos = time(gpu, TRIAD, 3, bytes, (bytes / 16) as usize)?;
    Ok(3.0 * bytes as f64 / nanos)
}

fn arithmetic(gpu: Gpu, enable: &str, float: &str, threads: usize) -> Result<f64> {
    let each = |line: fn(usize) -> String| String::from_iter((0..CHAINS).map(line));
    let start = each(|k| format!("var x{k} = seed + {k}.0;"));
    let step = each(|k| format!("x{k} = fma(x{k}, factor, seed);"));
    let sum = each(|k| format!(" + x{k}"));
    let source = format!(
        "{enable}
         @group(0) @binding(0) var<storage, read_write> data: array<{float}>;
         @compute @workgroup_size(256)
         fn main(@builtin(global_invocation_id) id: vec3<u32>) {{
             let factor = data[0];
             let seed = data[1] + {float}(id.x);
             {start}
             for (var turn = 0u; turn < {TURNS}u; turn += 8u) {{ {} }}
             if (seed{sum}) < 0.0 {{ data[1] = seed; }}
         }}",
        step.repeat(8)
    );
    Ok((2 * CHAINS * TURNS * threads) as f64 / time(gpu, &source, 1, 16, threads)?)
}

/// The least nanoseconds for one of many queued dispatches. The shader writes its first buffer.
fn time(gpu: Gpu, source: &str, buffers: u32, bytes: u64, threads: usize) -> Result<f64> {
    let shader = Wgsl::from(source.to_owned());
    let buffers = (0..buffers).map(|_| Buffer::new(gpu, LABEL, bytes));
    let buffers = buffers.collect::<Result<Vec<_>>>()?;
    let burst = |dispatches: u32| {
        let start = Instant::now();
        for _ in 0..dispatches {
            let slots = (0..).zip(&buffers);
            let bound = slots.fold(shader.bind(), |it, (at, buffer)| {
                it.buffer(at, buffer, at == 0)
            });
            bound.queue_unwatched(LABEL, &[threads], None)?;
        }
        gpu.context().drain().map(|()| start.elapsed() / dispatches)
    };
    burst(1)?;
    let dispatches = BURST.div_duration_f64(burst(4)?).clamp(1.0, 2000.0) as u32;
    let best = (0..3).try_fold(Duration::MAX, |best, _| {
        burst(dispatches).map(|it| best.min(it))
    })?;
    Ok(best.as_nanos().max(1) as f64)
}
