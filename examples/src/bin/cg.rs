//! Solves a Poisson problem by conjugate gradients, and checks the answer against the known one.

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use granum_examples::cg::{Solver, exact, poisson};

/// Solves a 3-D Poisson problem by conjugate gradients.
#[derive(Parser)]
struct Args {
    /// The unknowns along each side of the cube.
    #[arg(long, default_value_t = 64, value_parser = value_parser!(u16).range(1..=800))]
    size: u16,
    /// The steps between two readings of the residual.
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u16).range(1..))]
    batch: u16,
}

fn main() -> Result<()> {
    let Args { size, batch } = Args::parse();
    let (matrix, b) = poisson(size.into())?;
    let mut solver = Solver::new(matrix.rows())?;
    let steps = solver.solve(&matrix, &b, batch.into())?;

    let x = solver.x.to_vec()?;
    let squares = |f: &dyn Fn(usize) -> f64| (0..x.len()).map(|i| f(i).powi(2)).sum::<f64>();
    let error = (squares(&|i| x[i] - exact(i)) / squares(&exact)).sqrt();
    // The error is at most the relative residual times the condition number.
    let allowed = 1e-8 * (f64::from(size) + 1.0).powi(2) / 2.0;
    ensure!(
        error <= allowed,
        "the relative error is {error:.1e}, above {allowed:.1e}"
    );
    println!("cg: {size}³ unknowns in {steps} steps, within {allowed:.0e} of the solution");
    Ok(())
}
