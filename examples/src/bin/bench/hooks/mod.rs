//! What tools add to a dispatch of one item on the serial back end, and to a real solve.
//!
//! Tools belong to a whole process, so each set-up is probed in a process of its own, which gets
//! them from `GRANUM_TOOLS` as a user's would. What they wrote is checked afterwards.

mod allocations;
mod solve;

use std::collections::HashMap;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, ensure};
use clap::ValueEnum;
use granum::prelude::*;
use granum_tools::format::Profile;
use tracing_subscriber::layer::SubscriberExt;

use crate::measure::{Figures, interleaved, median, seconds};

const LABEL: &str = "hooks::add";
const BURST: usize = 10_000;
const BURSTS: usize = 41;
const ROUNDS: usize = 7;
const SUSTAINED_KERNELS: usize = 10_000_000;
const SUSTAINED_SPANS: usize = 1_000_000;

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// Take one measurement in this process.
    #[arg(long, hide = true)]
    probe: Option<Probe>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Probe {
    Bursts,
    Sustained,
    TracingChrome,
    Solve,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Figures> {
    match args.probe {
        None => compare(),
        Some(Probe::Bursts) => Ok(bursts(dispatch, plain_loop)),
        Some(Probe::Sustained) => Ok(sustained()),
        Some(Probe::TracingChrome) => tracing_chrome(),
        Some(Probe::Solve) => solve::repeatedly(),
    }
}

fn compare() -> anyhow::Result<Figures> {
    let added_by = |tools| move || Ok(probe(Probe::Bursts, tools, BURST * BURSTS)?["added_ns"]);
    let [alone, timer, trace, all] = interleaved(
        ROUNDS,
        [
            &mut added_by(""),
            &mut added_by("timer"),
            &mut added_by("trace"),
            &mut added_by("timer,trace,memory"),
        ],
    )?;
    let plain = probe(Probe::Bursts, "", BURST * BURSTS)?;
    let ours = probe(Probe::Sustained, "trace", SUSTAINED_KERNELS)?;
    let peer = probe(Probe::TracingChrome, "", SUSTAINED_SPANS)?;

    let mut figures = Figures::default();
    figures.add("dispatch_ns", alone);
    figures.add("none_allocations", plain["allocations"]);
    figures.add("clock_pair_ns", clock_pair_ns());
    figures.add("timer_ns", timer - alone);
    figures.add("trace_ns", trace - alone);
    figures.add("timer_trace_memory_ns", all - alone);
    figures.add("trace_sustained_ns", ours["ns"]);
    figures.add("tracing_chrome_sustained_ns", peer["ns"]);
    figures.add("sustained_vs_tracing_chrome", peer["ns"] / ours["ns"]);
    for (name, probed) in [("trace_peak_mib", ours), ("tracing_chrome_peak_mib", peer)] {
        if let Some(&peak) = probed.get("peak_mib") {
            figures.add(name, peak);
        }
    }
    let (solve_ms, added_percent) = solve::with_and_without_tools()?;
    figures.add("cg_ms", solve_ms);
    figures.add("cg_added_percent", added_percent);
    let solve_under = |tools| move || Ok(probe(Probe::Solve, tools, 0)?["ms"]);
    let [alone, sampled] =
        interleaved(ROUNDS, [&mut solve_under(""), &mut solve_under("hotspots")])?;
    figures.add("hotspots_percent", (sampled / alone - 1.0) * 100.0);
    Ok(figures)
}

/// Runs a probe under `tools`, and checks that every file it wrote holds all its `calls`.
fn probe(probe: Probe, tools: &str, calls: usize) -> anyhow::Result<HashMap<String, f64>> {
    let folder = tempfile::tempdir()?;
    let name = probe.to_possible_value().context("the probe has no name")?;
    let output = Command::new(std::env::current_exe()?)
        .args(["hooks", "--json", "--probe", name.get_name()])
        .envs([
            ("GRANUM_TOOLS", tools),
            (
                "GRANUM_BACKEND",
                if matches!(probe, Probe::Solve) {
                    "cpu"
                } else {
                    "serial"
                },
            ),
            ("GRANUM_LIMITS", "off"),
            ("GRANUM_SUMMARY", "off"),
        ])
        .env("GRANUM_RUN", folder.path())
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "the probe {probe:?} failed");
    if tools.contains("timer") {
        let profile = Profile::from_json(&fs::read_to_string(folder.path().join("profile.json"))?)?;
        let timed: u64 = profile.kernels().iter().map(|kernel| kernel.calls()).sum();
        ensure!(
            timed == calls as u64,
            "the timer saw {timed} of {calls} calls"
        );
    }
    if tools.contains("trace") || matches!(probe, Probe::TracingChrome) {
        let traced = slices(&folder.path().join("trace.json"))?;
        ensure!(traced == calls, "the trace has {traced} of {calls} calls");
    }
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Counts the slices of a trace that has one event a line.
fn slices(trace: &Path) -> anyhow::Result<usize> {
    let mut count = 0;
    for line in BufReader::new(File::open(trace)?).lines() {
        let line = line?;
        count += usize::from(line.contains(r#""ph":"X""#) || line.contains(r#""ph":"E""#));
    }
    Ok(count)
}

/// A labelled way to add 1 to the one item of a slice.
type Add = fn(&str, &mut [u64]);

#[inline(never)]
fn dispatch(label: &str, y: &mut [u64]) {
    parallel_for(label, y.len(), y.each(|_, y| *y += 1));
}

/// The same work with no Granum at all.
#[inline(never)]
fn plain_loop(_label: &str, y: &mut [u64]) {
    y.iter_mut().for_each(|y| *y += 1);
}

/// The nanoseconds that each of `calls` calls of `add` takes.
fn time(calls: usize, add: Add) -> f64 {
    let mut y = [0];
    let taken = seconds(|| (0..calls).for_each(|_| add(black_box(LABEL), black_box(&mut y))));
    assert_eq!(y, [calls as u64]);
    taken * 1e9 / calls as f64
}

/// How much longer `add` takes than `baseline`, and how often it allocates.
fn bursts(add: Add, baseline: Add) -> Figures {
    let burst = || {
        let added = time(BURST, add) - time(BURST, baseline);
        // Lets the trace's writer catch up, so that a burst shows the cost on the caller.
        std::thread::sleep(Duration::from_millis(3));
        added
    };
    // The first burst loads the tools.
    burst();
    let mut samples = Vec::with_capacity(BURSTS);
    let before = allocations::so_far();
    samples.extend((1..BURSTS).map(|_| burst()));
    let allocations = allocations::so_far() - before;
    let mut figures = Figures::default();
    figures.add("added_ns", median(samples));
    figures.add("allocations", allocations as f64);
    figures
}

fn sustained() -> Figures {
    until_written(SUSTAINED_KERNELS, || {
        time(SUSTAINED_KERNELS, dispatch);
        granum::finish();
    })
}

fn tracing_chrome() -> anyhow::Result<Figures> {
    let folder = std::env::var_os("GRANUM_RUN").context("the probe has no folder")?;
    let (layer, flush) = tracing_chrome::ChromeLayerBuilder::new()
        .file(Path::new(&folder).join("trace.json"))
        .include_args(true)
        .include_locations(false)
        .build();
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(layer))?;
    Ok(until_written(SUSTAINED_SPANS, || {
        time(SUSTAINED_SPANS, |label, y| {
            tracing::info_span!("kernel", label).in_scope(|| plain_loop(label, y));
        });
        drop(flush);
    }))
}

/// The time of each of the `calls` that `work` makes and writes, and the process's peak memory.
fn until_written(calls: usize, work: impl FnOnce()) -> Figures {
    let mut figures = Figures::default();
    figures.add("ns", seconds(work) * 1e9 / calls as f64);
    if let Some(peak) = peak_mib() {
        figures.add("peak_mib", peak);
    }
    figures
}

/// The most memory that has been resident, which only Linux tells in this way.
fn peak_mib() -> Option<f64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0)
}

/// Two raw readings of the clock that the tools use: the least that timing anything can cost.
fn clock_pair_ns() -> f64 {
    let clock = quanta::Clock::new();
    let burst = || (0..BURST).for_each(|_| _ = black_box([clock.raw(), clock.raw()]));
    median(
        (0..BURSTS)
            .map(|_| seconds(burst) * 1e9 / BURST as f64)
            .collect(),
    )
}
