//! What tools add to `cg` at 64³.

use std::fs;

use anyhow::{Context, ensure};
use granum::tool::Tool;
use granum_examples::cg::{Solver, poisson};
use granum_tools::format::Profile;
use granum_tools::{Memory, Run, Timer, Trace};

use crate::measure::{Figures, median, seconds};

const SIDE: usize = 64;
const ROUNDS: usize = 15;

/// The median milliseconds of a solve, under the tools of this process.
pub(super) fn repeatedly() -> anyhow::Result<Figures> {
    let (matrix, b) = poisson(SIDE)?;
    let mut solver = Solver::new(matrix.rows())?;
    let steps = solver.solve(&matrix, &b, 1)?;
    let solve = |_| {
        let mut solved = Ok(0);
        let taken = seconds(|| solved = solver.solve(&matrix, &b, 1));
        ensure!(solved? == steps, "the solve does not repeat");
        Ok(taken * 1e3)
    };
    let mut figures = Figures::default();
    figures.add("ms", median((0..5).map(solve).collect::<Result<_, _>>()?));
    Ok(figures)
}

/// The milliseconds of a solve with no tool, and the percentage that the tools add.
///
/// A watched solve includes starting the tools and writing their files.
pub(super) fn with_and_without_tools() -> anyhow::Result<(f64, f64)> {
    let (matrix, b) = poisson(SIDE)?;
    let solve = || Solver::new(matrix.rows())?.solve(&matrix, &b, 1);
    let steps = solve()?;
    let plain = || {
        let mut solved = Ok(0);
        let taken = seconds(|| solved = solve());
        ensure!(solved? == steps, "the solve does not repeat");
        Ok(taken)
    };
    let watched = || {
        let folder = tempfile::tempdir()?;
        let run = Run::new(folder.path());
        let mut solved = Ok(Ok(0));
        let taken = seconds(|| {
            let tools: Vec<Box<dyn Tool>> = vec![
                Box::new(Timer::new(run.clone())),
                Box::new(Trace::new(run.clone())),
                Box::new(Memory::new(run.clone())),
            ];
            solved = granum::with_tools(tools, solve);
        });
        ensure!(solved?? == steps, "the tools changed the solve");
        let file = run.file("profile").context("no profile was written")?;
        let kernels = Profile::from_json(&fs::read_to_string(file)?)?.kernels();
        let product = kernels.iter().find(|kernel| kernel.label == "cg::product");
        let timed = product.map_or(0, |kernel| kernel.calls());
        ensure!(
            timed == steps as u64,
            "the timer saw {timed} of {steps} steps"
        );
        Ok(taken)
    };
    let (mut times, mut ratios) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        // Each form runs both first and second, and is compared with its neighbours in time.
        let [a, b, c, d] = [plain()?, watched()?, watched()?, plain()?];
        times.push((a + d) / 2.0);
        ratios.push((b + c) / (a + d));
    }
    Ok((median(times) * 1e3, (median(ratios) - 1.0) * 100.0))
}
