//! The GPU back end beside CUDA and CUB.
//!
//! Each contender is a process that holds its data and runs what it is asked, so that they can
//! take turns: Granum, Granum under tools, and `peers/cuda.cu`.

mod black_scholes;
mod matmul;
mod nbody;
mod sort;
mod works;

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use granum_tools::format::Profile;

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
    let mut ours = Contender::granum(&args, "", folder.path())?;
    let mut cuda = (!args.no_cuda)
        .then(|| Contender::cuda(&args, folder.path()))
        .transpose()?;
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

    let mut watched = Contender::granum(&args, "timer,trace", folder.path())?;
    let [alone, with_tools] = race(rounds, "launch", launches, &mut ours, Some(&mut watched))?;
    figures.add(
        "timer_trace_us",
        (with_tools - alone) * 1e6 / launches as f64,
    );
    let [fenced, _] = race(rounds, "triad", repeats, &mut ours, Some(&mut watched))?;
    watched.finish()?;
    let timed = mean_seconds(folder.path(), "bench::triad")?;
    figures.add("timer_vs_fenced", timed * repeats as f64 / fenced);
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
    let times = interleaved(
        rounds,
        [&mut || ours.sample(work, repeats), &mut || {
            rival.sample(work, repeats)
        }],
    )?;
    // The count of launches runs on from race to race, and only Granum's side checks it.
    let agree = work == "launch"
        || ours.result == rival.result
        || (ours.result / rival.result - 1.0).abs() < 1e-2;
    ensure!(
        agree,
        "{work} gave {}, but {} on the other side",
        ours.result,
        rival.result
    );
    Ok(times)
}

/// A kernel's mean time on the device, by the profile in `folder`.
fn mean_seconds(folder: &Path, label: &str) -> Result<f64> {
    let profile = Profile::from_json(&fs::read_to_string(folder.join("profile.json"))?)?;
    let kernel = profile
        .kernels()
        .into_iter()
        .find(|kernel| kernel.label == label);
    let kernel = kernel.with_context(|| format!("the profile has no {label}"))?;
    Ok(kernel.total_ns() as f64 / kernel.calls() as f64 / 1e9)
}

/// A process that answers each line `WORK REPEATS` with its seconds and a result.
#[derive(Debug)]
struct Contender {
    process: Child,
    answers: BufReader<ChildStdout>,
    result: f64,
}

impl Contender {
    fn granum(args: &Args, tools: &str, folder: &Path) -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        command.args([
            "gpu",
            "--serve",
            "--side",
            &args.side.to_string(),
            "--cube",
            &args.cube.to_string(),
        ]);
        command.envs([
            ("GRANUM_BACKEND", "gpu"),
            ("GRANUM_TOOLS", tools),
            ("GRANUM_SUMMARY", "off"),
        ]);
        Self::start(command.env("GRANUM_RUN", folder))
    }

    fn cuda(args: &Args, folder: &Path) -> Result<Self> {
        let (source, program) = (folder.join("cuda.cu"), folder.join("cuda"));
        fs::write(&source, include_str!("../../../../peers/cuda.cu"))?;
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["-O3", "-std=c++17", "-arch=native", "-o"])
            .args([&program, &source]);
        let status = nvcc
            .status()
            .context("cannot run nvcc: install CUDA, or pass --no-cuda")?;
        ensure!(status.success(), "nvcc failed");
        Self::start(Command::new(program).args([args.side, args.cube].map(|size| size.to_string())))
    }

    fn start(command: &mut Command) -> Result<Self> {
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let answers = BufReader::new(process.stdout.take().expect("it was piped"));
        Ok(Self {
            process,
            answers,
            result: f64::NAN,
        })
    }

    fn sample(&mut self, work: &str, repeats: usize) -> Result<f64> {
        let requests = self.process.stdin.as_mut().expect("it was piped");
        requests.write_all(format!("{work} {repeats}\n").as_bytes())?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        let Some((seconds, result)) = answer.trim().split_once(' ') else {
            bail!("a contender failed at {work}");
        };
        self.result = result.parse()?;
        Ok(seconds.parse()?)
    }

    /// Ends its input, and waits until its tools have written their files.
    fn finish(mut self) -> Result<()> {
        ensure!(
            self.process.wait()?.success(),
            "a contender failed at its exit"
        );
        Ok(())
    }
}
