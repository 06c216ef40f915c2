//! Transposes a matrix many times, and checks every element. Its speed depends on the tile, which
//! is left to the tuner.

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use granum::prelude::*;
use granum_examples::kernels::transpose;

/// Transposes a square matrix.
#[derive(Parser)]
struct Args {
    /// The rows of the matrix.
    #[arg(long, default_value_t = 4096)]
    size: u16,
    /// How often to transpose it.
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    steps: u32,
}

#[kernel]
fn is_wrong([i, j]: [usize; 2], transposed: &u32, n: usize) -> u32 {
    u32::from(*transposed != (j * n + i) as u32)
}

fn main() -> Result<()> {
    let Args { size, steps } = Args::parse();
    let n = usize::from(size);
    let matrix = View::from_fn("matrix", [n, n], |[i, j]| (i * n + j) as u32)?;
    let mut transposed = View::new("transposed", [n, n])?;
    for _ in 0..steps {
        let label = "transpose".with_bytes(8 * n * n);
        parallel_for(label, [n, n], transpose(&mut transposed, &matrix))?;
    }
    let wrong = parallel_reduce("transpose::check", [n, n], Sum, is_wrong(&transposed, n))?;
    ensure!(wrong == 0, "{wrong} elements are wrong");
    println!("transpose: {n} × {n}, {steps} times, every element right");
    Ok(())
}
