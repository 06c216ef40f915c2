//! The whole hydro solver beside the same scheme in OpenMP and in CUDA, in cache and far beyond it.

use std::io;
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use granum_examples::hydro::{Axis, Solver, Tube};

use crate::contender::{self, Contender, race};
use crate::contest::{self, Arena, Turn};
use crate::measure::Figures;
use crate::peer::{Peer, Work, checksum};

/// The name of each size, its cells along a side, and the steps in a turn.
const ON_CPU: [(&str, usize, usize); 2] = [("hydro_cached", 256, 50), ("hydro_large", 2560, 2)];
const ON_GPU: [(&str, usize, usize); 2] = [("hydro_cached", 384, 500), ("hydro_large", 3840, 30)];
/// The size and the steps at which the timer's cost is measured on the GPU.
const WATCHED: (usize, usize) = (960, 300);

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    turns: contest::Turns,
    /// Measure the GPU too, beside CUDA. This is the default where there is an `nvcc`.
    #[arg(long, value_name = "BOOL")]
    cuda: Option<bool>,
    /// Be the contender on the GPU, at this size.
    #[arg(long, hide = true)]
    serve: Option<usize>,
}

pub(crate) fn run(args: Args) -> Result<Figures> {
    if let Some(size) = args.serve {
        return serve(size).map(|()| Figures::default());
    }
    let rounds = args.turns.rounds.into();
    let mut arena = Arena::with_peers(args.turns, Peer::hydro()?)?;
    let mut worse = None;
    for (name, size, steps) in ON_CPU {
        if arena.wants(name) {
            let turns = vec![("granum", turn(size)?)];
            let times = arena.contest(name, Some(Work::Hydro(size)), steps, turns)?;
            worse = worse
                .into_iter()
                .chain(times.ratio("openmp"))
                .reduce(f64::min);
        }
    }
    let mut figures = arena.figures;
    worse.inspect(|&worse| figures.add("hydro_vs_openmp", worse));
    if args.cuda.unwrap_or_else(contender::has_nvcc) {
        on_gpu(rounds, &mut figures)?;
    }
    Ok(figures)
}

/// Each turn starts from time 0.
fn turn(size: usize) -> Result<Turn<'static>> {
    let mut solver = Solver::new(Tube::along(Axis::X), size)?;
    Ok(Box::new(move |steps| {
        solver.restart()?;
        granum::fence()?;
        let start = Instant::now();
        (0..steps).try_for_each(|_| solver.step())?;
        granum::fence()?;
        let seconds = start.elapsed().as_secs_f64();
        Ok((seconds, checksum(&solver.momentum().to_vec()?)))
    }))
}

fn serve(size: usize) -> Result<()> {
    let mut turn = turn(size)?;
    for request in io::stdin().lines() {
        let request = request?;
        let steps = request
            .strip_prefix("hydro ")
            .context("expected hydro STEPS")?;
        let (seconds, checksum) = turn(steps.parse()?)?;
        println!("{seconds} {checksum}");
    }
    Ok(())
}

fn on_gpu(rounds: usize, figures: &mut Figures) -> Result<()> {
    const TOLERANCE: f64 = 1e-7;
    let folder = tempfile::tempdir()?;
    let ours = |size: usize, tools, folder: &Path| {
        Contender::granum(&["hydro", "--serve", &size.to_string()], tools, folder)
    };
    let sources = [
        ("hydro.cu", include_str!("../../../peers/hydro.cu")),
        ("hydro.hpp", include_str!("../../../peers/hydro.hpp")),
    ];
    let (program, mut worse) = (contender::nvcc(&sources, folder.path())?, f64::INFINITY);
    for (name, size, steps) in ON_GPU {
        let mut sides = (
            ours(size, "", folder.path())?,
            Contender::cuda(&program, &[size])?,
        );
        let [granum, cuda] = race(
            rounds,
            ("hydro", steps),
            &mut sides.0,
            &mut sides.1,
            TOLERANCE,
        )?;
        figures.add(format!("{name}_gpu_us"), granum * 1e6 / steps as f64);
        figures.add(format!("{name}_vs_cuda"), cuda / granum);
        worse = worse.min(cuda / granum);
    }
    figures.add("hydro_vs_cuda", worse);

    let (size, steps) = WATCHED;
    let [alone, timed] = ["", "timer"].map(|tools| ours(size, tools, folder.path()));
    let [alone, timed] = race(
        rounds,
        ("hydro", steps),
        &mut alone?,
        &mut timed?,
        TOLERANCE,
    )?;
    figures.add("hydro_960_gpu_us", alone * 1e6 / steps as f64);
    figures.add("hydro_timer_percent", (timed / alone - 1.0) * 100.0);
    Ok(())
}
