//! How often `granum diff --fail-above 10` is right, on runs beside a process that spins.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, hint, thread};

use anyhow::{bail, ensure};
use granum::prelude::*;

use crate::command::{build_granum, output};
use crate::measure::Figures;

const RUNS_A_SIDE: usize = 3;
const STEPS: usize = 300;
const ITEMS: usize = 20_000;
/// The dependent operations in an item: as they were, and with 1.3 times the work.
const ROUNDS: [u32; 2] = [40, 52];

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// The comparisons of each sort.
    #[arg(long, default_value_t = 40)]
    trials: usize,
    /// Keep the runs in this folder.
    #[arg(long)]
    keep: Option<PathBuf>,
    /// Be the program that is timed, with this many rounds.
    #[arg(long, hide = true)]
    rounds: Option<u32>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<Figures> {
    if let Some(rounds) = args.rounds {
        return solve(rounds).map(|()| Figures::default());
    }
    let (granum, temporary) = (build_granum()?, tempfile::tempdir()?);
    let folder = args.keep.as_deref().unwrap_or(temporary.path());
    // This process is the one that spins.
    thread::spawn(|| {
        loop {
            hint::black_box(());
        }
    });
    let (mut caught, mut false_alarms) = (0, 0);
    for trial in 0..args.trials {
        let mut sides = [const { Vec::new() }; 3];
        for turn in 0..RUNS_A_SIDE {
            for (side, rounds) in [ROUNDS[0], ROUNDS[0], ROUNDS[1]].into_iter().enumerate() {
                let run = folder.join(format!("{trial}-{side}-{turn}"));
                record(&run, rounds)?;
                sides[side].push(run);
            }
        }
        false_alarms += u32::from(fails(&granum, &sides[0], &sides[1])?);
        caught += u32::from(fails(&granum, &sides[0], &sides[2])?);
    }
    let mut figures = Figures::default();
    figures.add("trials", args.trials as f64);
    figures.add("caught", caught.into());
    figures.add("false_alarms", false_alarms.into());
    Ok(figures)
}

/// Steps of two kernels in a region. Each item converges on the golden ratio.
fn solve(rounds: u32) -> anyhow::Result<()> {
    let mut x = vec![1.0_f64; ITEMS];
    for _ in 0..STEPS {
        let _step = region("step");
        let relax = |_, x: &mut f64| *x = (0..rounds).fold(*x, |x, _| 1.0 + 1.0 / x);
        parallel_for("relax", ITEMS, (&mut x).each(relax));
        let residual = |_, x: &f64| (x * x - x - 1.0).abs();
        let worst = parallel_reduce("residual", ITEMS, Max, x.each(residual));
        ensure!(worst < 1e-12, "the residual is {worst}");
    }
    Ok(())
}

fn record(run: &Path, rounds: u32) -> anyhow::Result<()> {
    let mut program = Command::new(env::current_exe()?);
    program.args(["gate", "--rounds", &rounds.to_string()]);
    program.envs([("GRANUM_TOOLS", "timer"), ("GRANUM_SUMMARY", "off")]);
    output(program.env("GRANUM_RUN", run)).map(drop)
}

fn fails(granum: &Path, before: &[PathBuf], after: &[PathBuf]) -> anyhow::Result<bool> {
    let mut diff = Command::new(granum);
    diff.args(["diff", "--fail-above", "10"]).args(before);
    diff.arg("--vs").args(after);
    let status = diff.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    match status.code() {
        Some(code @ (0 | 1)) => Ok(code == 1),
        _ => bail!("{diff:?} ended with {status}"),
    }
}
