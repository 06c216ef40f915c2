//! The `granum` command on large inputs, which the real tools record, and its page in Chromium.

use std::fs::{self, File};
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use granum::tool::{Device, KernelKind, Shape, Work};
use granum_host::{DispatchInfo, Host, Options};
use granum_tools::format::{Kind, Node, Process, Profile, Rank, Times};
use granum_tools::{Run, Trace};
use serde_json::Value;

use crate::command::{build_granum, output, workspace};
use crate::measure::{Figures, interleaved};

const THREADS: u64 = 8;
/// A step is a region around nine kernels.
const EVENTS_A_STEP: u64 = 10;
const RANKS: u32 = 1024;
const KERNELS_A_RANK: u64 = 100;
const CALLS_A_KERNEL: u64 = 200;

pub(crate) fn run() -> anyhow::Result<Figures> {
    let granum = Granum(build_granum()?);
    let folder = tempfile::tempdir()?;
    let mut figures = Figures::default();

    let job = write_job(&folder.path().join("job"))?;
    let calls = u64::from(RANKS) * KERNELS_A_RANK * CALLS_A_KERNEL;
    let [merge] = interleaved(3, [&mut || Ok(granum.report(&job, calls)?.seconds)])?;
    figures.add("merge_1024_ranks_s", merge);

    let million = record(&folder.path().join("million"), 1_000_000)?;
    measure_page(&granum, &million, "million", &mut figures)?;

    let events = 10_000_000;
    let large = record(&folder.path().join("large"), events)?;
    let mut peak_mib = 0.0_f64;
    let mut report = || {
        let cost = granum.report(&large, events - events / EVENTS_A_STEP)?;
        peak_mib = peak_mib.max(cost.peak_mib);
        Ok(cost.seconds)
    };
    let [ours, skipping] = interleaved(3, [&mut report, &mut || skip_json(&large)])?;
    let megabytes = fs::metadata(&large)?.len() as f64 / 1e6;
    figures.add("trace_mb", megabytes);
    figures.add("report_mb_per_s", megabytes / ours);
    figures.add("serde_json_skip_mb_per_s", megabytes / skipping);
    figures.add("report_peak_mib", peak_mib);
    measure_page(&granum, &large, "ten_million", &mut figures)?;
    Ok(figures)
}

/// The peer: `serde_json` reads the file and keeps nothing.
fn skip_json(trace: &Path) -> anyhow::Result<f64> {
    let start = Instant::now();
    let file = BufReader::with_capacity(1 << 18, File::open(trace)?);
    serde_json::from_reader::<_, serde::de::IgnoredAny>(file)?;
    Ok(start.elapsed().as_secs_f64())
}

struct Granum(PathBuf);

struct Cost {
    seconds: f64,
    peak_mib: f64,
}

impl Granum {
    /// Runs `report`, and checks that it counts `calls` kernels.
    fn report(&self, input: &Path, calls: u64) -> anyhow::Result<Cost> {
        let json = tempfile::NamedTempFile::new()?;
        let mut command = Command::new(&self.0);
        command.args(["report", "--format", "json"]).arg(input);
        let cost = watch(command.stdout(json.reopen()?))?;
        let report: Value = serde_json::from_slice(&fs::read(json)?)?;
        let rows = report["kernels"].as_array().into_iter().flatten();
        let counted: u64 = rows.filter_map(|row| row["calls"].as_u64()).sum();
        ensure!(counted == calls, "report counted {counted} of {calls}");
        Ok(cost)
    }
}

/// Runs a command. Its peak memory is known only on Linux, and is NaN elsewhere.
fn watch(command: &mut Command) -> anyhow::Result<Cost> {
    let start = Instant::now();
    let mut child = command.spawn()?;
    let status_file = format!("/proc/{}/status", child.id());
    let mut peak_mib = f64::NAN;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        let text = fs::read_to_string(&status_file).unwrap_or_default();
        let mut words = text.split_whitespace().skip_while(|word| *word != "VmHWM:");
        let kib = words.nth(1).and_then(|word| word.parse::<f64>().ok());
        peak_mib = kib.map_or(peak_mib, |kib| kib / 1024.0);
        thread::sleep(Duration::from_millis(2));
    };
    ensure!(status.success(), "{command:?} failed");
    let seconds = start.elapsed().as_secs_f64();
    Ok(Cost { seconds, peak_mib })
}

fn measure_page(
    granum: &Granum,
    trace: &Path,
    name: &str,
    figures: &mut Figures,
) -> anyhow::Result<()> {
    let page = trace.with_extension("html");
    let mut view = Command::new(&granum.0);
    view.args(["view", "--no-open", "-o"]).args([&page, trace]);
    let cost = watch(view.stdout(Stdio::null()))?;
    figures.add(format!("{name}_view_s"), cost.seconds);
    figures.add(
        format!("{name}_page_mb"),
        fs::metadata(&page)?.len() as f64 / 1e6,
    );
    let script = workspace().join("viewer/tests/browser/measure.js");
    let measured = output(Command::new("node").args([script, page]));
    let measured = measured.context("the page needs chromium, nodejs, and `npm ci` in viewer/")?;
    for (figure, value) in serde_json::from_str::<Vec<(String, f64)>>(&measured)? {
        figures.add(format!("{name}_{figure}"), value);
    }
    Ok(())
}

/// Has the trace tool record this many slices, from several threads, and returns its file.
fn record(parent: &Path, events: u64) -> anyhow::Result<PathBuf> {
    let run = Run::new(parent);
    let (host, _) = Host::start(vec![Box::new(Trace::new(run.clone()))], Options::default());
    let labels: Vec<String> = (1..EVENTS_A_STEP)
        .map(|i| format!("solver::phase{i}"))
        .collect();
    let step = || {
        host.push_region("step");
        for label in &labels {
            let launch = DispatchInfo {
                label,
                kind: KernelKind::For,
                device: Device::CPU,
                extents: &[1024, 1024],
                work: Work::NONE,
            };
            host.begin_dispatch(&launch).start(Shape::NONE);
        }
        host.pop_region();
    };
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| (0..events / EVENTS_A_STEP / THREADS).for_each(|_| step()));
        }
    });
    host.finish();
    run.file("trace").context("no trace was written")
}

/// Writes the profiles of a job whose kernels' calls vary fourfold.
fn write_job(folder: &Path) -> anyhow::Result<PathBuf> {
    fs::create_dir(folder)?;
    let mut random = fastrand::Rng::with_seed(1);
    for index in 0..RANKS {
        let size = Some(RANKS);
        let mut profile = Profile::new(Process::default());
        profile.process.rank = Some(Rank { index, size });
        for kernel in 1..=KERNELS_A_RANK {
            let calls = (0..CALLS_A_KERNEL).map(|_| kernel * random.u64(10_000..40_000));
            let host: Times = calls.collect();
            profile.wall_ns += host.sum_ns;
            let mut node = Node::new(format!("solver::phase{kernel}"), Kind::For);
            (node.total_ns, node.wall_ns, node.host) = (host.sum_ns, host.sum_ns, host);
            profile.nodes.push(node);
        }
        let path = folder.join(format!("profile-rank{index}.json"));
        fs::write(path, serde_json::to_vec(&profile)?)?;
    }
    Ok(folder.to_owned())
}
