//! Runs a shock tube, and checks it against the exact solution and against conservation.

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use granum::region;
use granum_examples::hydro::{Axis, Solver, Tube};

/// Solves the 2-D compressible Euler equations.
#[derive(Parser)]
struct Args {
    /// The cells along each side.
    #[arg(long, default_value_t = 512, value_parser = value_parser!(u16).range(16..))]
    size: u16,
    /// The time steps.
    #[arg(long, default_value_t = 200, value_parser = value_parser!(u32).range(1..))]
    steps: u32,
    /// The axis that the tube lies along.
    #[arg(long, value_enum, default_value_t = Axis::X)]
    axis: Axis,
}

fn main() -> Result<()> {
    let Args { size, steps, axis } = Args::parse();
    let setup = region("setup");
    let mut solver = Solver::new(Tube::along(axis), size.into())?;
    let before = solver.totals()?;
    drop(setup);

    let mut is_compared = false;
    for done in 1..=steps {
        solver.step()?;
        // Reading the time waits for a GPU. So many steps take under 0.02.
        let is_due = !is_compared && done % u32::from(size / 16) == 0;
        if !is_compared && done == steps || is_due && solver.time()? >= Tube::UNDISTURBED {
            compare(&solver, size, done)?;
            is_compared = true;
        }
    }

    let _region = region("check");
    // The walls push on the gas, so only the momentum across the tube is conserved.
    let [mass, _, across, energy] = (solver.totals()? - before).turned(axis).0;
    let (drift, tolerance) = (
        [mass, across, energy].map(f64::abs).iter().sum::<f64>(),
        1e-12,
    );
    ensure!(
        drift <= tolerance,
        "mass, momentum and energy drifted by {drift:.1e}, above {tolerance:.0e}"
    );
    println!(
        "hydro: {size} × {size} cells, {steps} steps, to time {:.4}",
        solver.time()?
    );
    println!("hydro: mass, momentum and energy are conserved to {drift:.1e}");
    Ok(())
}

/// A right solver smears the shock over a few cells, and the contact over a number that grows as
/// the cube root of the steps. Each cell of that adds a part of the jump to the error.
fn compare(solver: &Solver, size: u16, steps: u32) -> Result<()> {
    let _region = region("check");
    let error: f64 = solver.errors()?.0.iter().sum();
    let tolerance = (2.75 + 0.15 * f64::from(steps).cbrt()) / f64::from(size);
    ensure!(
        error <= tolerance,
        "the gas is {error:.1e} from the exact solution, above {tolerance:.1e}"
    );
    println!(
        "hydro: {error:.1e} from the exact solution at time {:.4} (at most {tolerance:.1e} is right)",
        solver.time()?
    );
    Ok(())
}
