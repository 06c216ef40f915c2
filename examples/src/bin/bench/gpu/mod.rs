//! The GPU back end beside CUDA and CUB.
//!
//! The contenders are Granum, Granum under tools, and `peers/cuda.cu`.

mod black_scholes;
mod matmul;
mod nbody;
mod sort;
mod works;

use std::cell::RefCell;
use std::fs;

use anyhow::{Context, Result};
use granum_tools::format::{Level, Profile};

use crate::contender::{self, Contender};
use crate::measure::{Figures, interleaved};

/// The steps of `cg` between two reads of its residual.
const CG_BATCH: usize = 10;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The arrays hold the square of this many `f32`.
    #[arg(long, default_value_t = 16384, value_parser = clap::value_parser!(u32).range(3..=32768))]
    side: u32,
    /// `cg` has the cube of this many unknowns.
    #[arg(long, default_value_t = 256, value_parser = clap::value_parser!(u32).range(2..=512))]
    cube: u32,
    /// The kernels in one sample, queued back to back. Launches take 200 times as many.
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeats: u32,
    /// The samples of each contender.
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Measure Granum alone, on a machine without CUDA.
    #[arg(long)]
    no_cuda: bool,
    /// Be one of the contenders.
    #[arg(long, hide = true)]
    serve: bool,
}

pub(crate) fn run(args: Args) -> Result<Figures> {
    if args.serve {
        return works::serve(args.side as usize, args.cube as usize).map(|()| Figures::default());
    }
    let folder = tempfile::tempdir()?;
    let [side, cube] = [args.side, args.cube].map(|size| size.to_string());
    let serve = ["gpu", "--serve", "--side", &side, "--cube", &cube];
    let mut ours = Contender::granum(&serve, "", folder.path())?;
    let cuda = || {
        let source = ("cuda.cu", include_str!("../../../../peers/cuda.cu"));
        let program = contender::nvcc(&[source], folder.path())?;
        Contender::cuda(&program, &[args.side as usize, args.cube as usize])
    };
    let mut cuda = (!args.no_cuda).then(cuda).transpose()?;
    let (repeats, rounds) = (args.repeats as usize, args.rounds as usize);
    let gigabytes =
        |bytes_each: f64| bytes_each * f64::from(args.side).powi(2) * repeats as f64 / 1e9;

    let mut figures = Figures::default();
    let mut compare = |work: &str,
                       unit: &str,
                       repeats: usize,
                       in_unit: &dyn Fn(f64) -> f64|
     -> Result<[f64; 2]> {
        let times = race(rounds, work, repeats, &mut ours, cuda.as_mut())?;
        figures.add(format!("{work}_{unit}"), in_unit(times[0]));
        if !args.no_cuda {
            figures.add(format!("{work}_cuda_{unit}"), in_unit(times[1]));
            figures.add(format!("{work}_vs_cuda"), times[1] / times[0]);
        }
        Ok(times)
    };
    let mut bandwidth = |work, bytes_each| {
        compare(work, "gb_s", repeats, &|seconds| {
            gigabytes(bytes_each) / seconds
        })
    };
    let (copy, triad) = (bandwidth("copy", 8.0)?, bandwidth("triad", 12.0)?);
    for (work, bytes_each) in [("sum", 4.0), ("scan", 8.0), ("stencil", 8.0)] {
        bandwidth(work, bytes_each)?;
    }
    let options = (black_scholes::options(args.side as usize) * repeats) as f64;
    for work in ["black_scholes", "black_scholes_textbook"] {
        compare(work, "g_options_s", repeats, &|seconds| {
            options / seconds / 1e9
        })?;
    }
    let few = repeats.div_ceil(20);
    for work in [
        "matmul_naive",
        "matmul_tiled",
        "matmul_blocked",
        "nbody_tiled",
        "nbody_tiled_ordered",
        "nbody_direct",
        "nbody_direct_ordered",
    ] {
        compare(work, "ms", few, &|seconds| seconds * 1e3 / few as f64)?;
    }
    compare("cg", "ms", CG_BATCH, &|seconds| seconds * 1e3)?;
    let launches = 200 * repeats;
    compare("launch", "us", launches, &|seconds| {
        seconds * 1e6 / launches as f64
    })?;
    figures.add("triad_vs_copy", 1.5 * copy[0].min(copy[1]) / triad[0]);
    sort::compare(&args, &mut ours, cuda.as_mut(), &mut figures)?;

    let turns = RefCell::new(&mut ours);
    let chain = |work| turns.borrow_mut().sample(work, repeats.div_ceil(10));
    let product = |work| turns.borrow_mut().sample(work, few);
    let [generated, by_hand] = interleaved(
        rounds,
        [&mut || product("matmul_blocked"), &mut || {
            product("matmul_wgsl")
        }],
    )?;
    figures.add("matmul_wgsl_ms", by_hand * 1e3 / few as f64);
    figures.add("matmul_blocked_vs_wgsl", by_hand / generated);
    let [ordered, fast] = interleaved(
        rounds,
        [&mut || chain("chain"), &mut || chain("fast_chain")],
    )?;
    figures.add("fast_math_gain", ordered / fast);

    let mut watched = Contender::granum(&serve, "timer,trace", folder.path())?;
    let [alone, with_tools] = race(rounds, "launch", launches, &mut ours, Some(&mut watched))?;
    figures.add(
        "timer_trace_us",
        (with_tools - alone) * 1e6 / launches as f64,
    );
    let [fenced, _] = race(rounds, "triad", repeats, &mut ours, Some(&mut watched))?;
    watched.finish()?;
    let profile = Profile::from_json(&fs::read_to_string(folder.path().join("profile.json"))?)?;
    let timed = mean_seconds(&profile, "bench::triad")?;
    figures.add("timer_vs_fenced", timed * repeats as f64 / fenced);
    let mut levels = profile.limits.iter().flat_map(|limits| &limits.levels);
    let memory = levels.find(|level| level.name == Level::MEMORY);
    let limit = memory
        .context("the GPU's limits were not measured")?
        .triad_gb_per_s;
    figures.add(
        "limit_vs_triad",
        limit * triad[0].min(triad[1]) / gigabytes(12.0),
    );
    Ok(figures)
}

/// The median seconds of each contender for `work`, on whose result they must agree. A rival that
/// is absent takes for ever.
fn race(
    rounds: usize,
    work: &str,
    repeats: usize,
    ours: &mut Contender,
    rival: Option<&mut Contender>,
) -> Result<[f64; 2]> {
    let Some(rival) = rival else {
        let [seconds] = interleaved(rounds, [&mut || ours.sample(work, repeats)])?;
        return Ok([seconds, f64::INFINITY]);
    };
    // The count of launches runs on from race to race, and only Granum's side checks it.
    let tolerance = if work == "launch" {
        f64::INFINITY
    } else {
        1e-2
    };
    contender::race(rounds, (work, repeats), ours, rival, tolerance)
}

/// A kernel's mean time on the device.
fn mean_seconds(profile: &Profile, label: &str) -> Result<f64> {
    let kernel = (profile.kernels().into_iter()).find(|kernel| kernel.label == label);
    let kernel = kernel.with_context(|| format!("the profile has no {label}"))?;
    Ok(kernel.total_ns() as f64 / kernel.calls() as f64 / 1e9)
}
