//! How good the tuner's choice is, and what finding it and keeping it cost.

mod sweep;
mod workloads;

use std::hint::black_box;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use granum::prelude::*;
use granum_tools::Run;
use granum_tools::Tune;
use granum_tools::format::tuning::{Outcome, Trials, Tuned};

use crate::measure::{Figures, interleaved, median, seconds};
use workloads::{WORKLOADS, Workload};

/// The dispatches of a cold run, and those after which its choice is judged.
const COLD: usize = 1000;
const JUDGED: usize = 100;
/// The dispatches between fences. Tuned and untuned blocks take turns.
const BLOCK: usize = 10;
/// The bytes of each array in a kernel of about 5 µs, and the cold runs of one.
const TINY_BYTES: usize = 96 << 10;
const TINY_RUNS: usize = 9;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The megabytes of each large array [default: 32 on the CPU, 1900 on a GPU]
    #[arg(long)]
    megabytes: Option<usize>,
    /// Only the kernel of this name.
    #[arg(long, value_parser = WORKLOADS.map(|(name, _)| name))]
    only: Option<String>,
}

pub(crate) fn run(args: Args) -> Result<Figures> {
    let is_host = matches!(Backend::from_env()?, Backend::Serial | Backend::Cpu);
    let bytes = 1_000_000 * args.megabytes.unwrap_or(if is_host { 32 } else { 1900 });
    let mut figures = Figures::default();
    let (mut worst_choice, mut worst_cold) = (0.0_f64, 0.0_f64);
    for (name, make) in WORKLOADS {
        if args.only.as_ref().is_some_and(|only| only != name) {
            continue;
        }
        // Cold runs come before the sweep, which would compile their pipelines for them.
        let mut tiny = make(TINY_BYTES)?;
        let runs = (0..TINY_RUNS).map(|_| cold_run(&mut *tiny, false));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let middle = |figure: fn(&Cold) -> f64| median(runs.iter().map(figure).collect());
        let mut workload = make(bytes)?;
        let cold = cold_run(&mut *workload, true)?;
        let judged = cold.judged.context("the tuner recorded nothing")?;
        let [default, choice, best] = sweep::compare(&mut *workload, &judged.choice)?;
        ensure!(tiny.is_right()? && workload.is_right()?, "{name} is wrong");

        let tiny_cold = middle(|run| run.ratio);
        worst_choice = worst_choice.max(choice / best);
        worst_cold = worst_cold.max(cold.ratio).max(tiny_cold);
        let named = [
            ("default_ms", 1e3 * default),
            ("gain", default / choice),
            ("vs_exhaustive", choice / best),
            ("cold_vs_untuned", cold.ratio),
            ("tiny_us", 1e6 * middle(|run| run.untuned)),
            ("tiny_cold_vs_untuned", tiny_cold),
        ];
        for (figure, value) in named {
            figures.add(format!("{name}_{figure}"), value);
        }
    }
    figures.add("worst_vs_exhaustive", worst_choice);
    figures.add("worst_cold_vs_untuned", worst_cold);
    figures.add("settled_ns", settled_ns()?);
    Ok(figures)
}

struct Cold {
    /// The whole time with a new tuner, over that with no tool.
    ratio: f64,
    /// The seconds of one dispatch with no tool.
    untuned: f64,
    /// What the tuner had after [`JUDGED`] dispatches.
    judged: Option<Tuned>,
}

fn cold_run(workload: &mut dyn Workload, judge: bool) -> Result<Cold> {
    let mut block = || {
        let start = Instant::now();
        (0..BLOCK).try_for_each(|_| workload.dispatch())?;
        granum::fence()?;
        anyhow::Ok(start.elapsed().as_secs_f64())
    };
    block()?;
    let (cold, _) = with_new_tuner(|run| {
        let (mut tuned, mut untuned, mut judged) = (0.0, 0.0, None);
        for done in (BLOCK..=COLD).step_by(BLOCK) {
            tuned += block()?;
            untuned += granum::with_tools(Vec::new(), &mut block)??;
            if judge && done == JUDGED {
                // The tuner writes its record twice a second.
                thread::sleep(Duration::from_millis(1200));
                judged = Some(record(run)?);
                granum::with_tools(Vec::new(), &mut block)??;
            }
        }
        Ok(Cold {
            ratio: tuned / untuned,
            untuned: untuned / COLD as f64,
            judged,
        })
    })?;
    Ok(cold)
}

/// What a settled tuner adds to a dispatch of four items on the serial back end.
fn settled_ns() -> Result<f64> {
    const BURST: usize = 1000;
    let burst = || {
        let mut cells = View::<f64, 2>::new_on(Backend::Serial, "cells", [2, 2])?;
        let add = |_| {
            let policy = black_box([2, 2]).on(Backend::Serial);
            parallel_for(
                "tune::add",
                policy,
                (&mut cells).each(|_, cell| *cell += 1.0),
            );
        };
        let nanos = 1e9 * seconds(|| (0..BURST).for_each(add)) / BURST as f64;
        ensure!(cells.to_vec()? == [BURST as f64; 4], "the sums are wrong");
        Ok(nanos)
    };
    let ([tuned, untuned], record) = with_new_tuner(|_| {
        // So short a kernel takes long to pay for its search.
        (0..3000).try_for_each(|_| burst().map(drop))?;
        let mut untuned = || granum::with_tools(Vec::new(), burst)?;
        interleaved(1001, [&mut { burst }, &mut untuned])
    })?;
    ensure!(
        record.outcome == Outcome::Settled,
        "the tuner is still {}",
        record.outcome
    );
    // Inside the tuner's scope the hooks cannot be turned off, so their own cost is measured apart.
    let mut no_tools = || granum::with_tools(Vec::new(), burst)?;
    let [on, off] = interleaved(1001, [&mut no_tools, &mut { burst }])?;
    Ok(tuned - untuned + (on - off))
}

/// Runs `work` under a tuner with no tuning file. Returns its result, and the tuner's record.
fn with_new_tuner<R>(work: impl FnOnce(&Run) -> Result<R>) -> Result<(R, Tuned)> {
    let folder = tempfile::tempdir()?;
    let run = Run::new(folder.path());
    let tuner = Tune::with_file(run.clone(), folder.path().join("tuning.json"));
    let result = granum::with_tools(vec![Box::new(tuner)], || work(&run))??;
    Ok((result, record(&run)?))
}

fn record(run: &Run) -> Result<Tuned> {
    let path = run.file(Trials::STEM).context("the run has no folder")?;
    let json = fs::read(path).context("the kernel left nothing to tune")?;
    let mut trials: Trials = serde_json::from_slice(&json)?;
    trials.kernels.pop().context("the record is empty")
}
