//! Multiplies two matrices in three ways, and checks each product.

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum, value_parser};
use granum::prelude::*;
use granum_examples::matmul::{Method, factors, is_product, multiply};

/// Times a naive, a tiled and a blocked matrix product.
#[derive(Parser)]
struct Args {
    /// The rows and the columns of each matrix.
    #[arg(long, default_value_t = 1024, value_parser = value_parser!(u16).range(1..))]
    size: u16,
    /// The products by each method, after one that is checked.
    #[arg(long, default_value_t = 3, value_parser = value_parser!(u32).range(1..))]
    repeats: u32,
}

fn main() -> Result<()> {
    let Args { size, repeats } = Args::parse();
    let side = usize::from(size);
    let ([a, b], mut c) = (factors(side)?, View::new("c", [side; 2])?);
    for &method in Method::value_variants() {
        fill("matmul::clear", &mut c, f32::NAN)?;
        multiply(method, &mut c, &a, &b)?;
        ensure!(is_product(&c)?, "the {method:?} product is wrong");
        let start = Instant::now();
        (0..repeats).try_for_each(|_| multiply(method, &mut c, &a, &b))?;
        granum::fence()?;
        let seconds = start.elapsed().as_secs_f64() / f64::from(repeats);
        let rate = 2.0 * f64::from(size).powi(3) / seconds / 1e9;
        println!(
            "matmul: {method:?}, {:.2} ms, {rate:.1} Gflop/s",
            seconds * 1e3
        );
    }
    println!("matmul: all three products of {side} × {side} are exact");
    Ok(())
}
