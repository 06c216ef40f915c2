//! A rayon program that uses `tracing`, with its kernels among its own spans in one Chrome trace.
//!
//! ```sh
//! GRANUM_TOOLS=tracing cargo run --release -p granum-examples --bin spans -- spans.json
//! ```

use std::path::PathBuf;

use anyhow::ensure;
use clap::Parser;
use granum::LabelledExt;
use rayon::prelude::*;

/// Counts primes, and writes its `tracing` spans as a Chrome trace.
#[derive(Debug, Parser)]
struct Args {
    /// Where to write the trace.
    #[arg(default_value = "spans.json")]
    trace: PathBuf,
}

/// Bounds, and the number of primes below each.
const KNOWN: [(u32, usize); 3] = [(10_000, 1_229), (100_000, 9_592), (1_000_000, 78_498)];

fn is_prime(n: u32) -> bool {
    (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let _guard = granum::tracing::chrome(&args.trace)?;
    for (bound, expected) in KNOWN {
        let _span = tracing::info_span!("count", bound).entered();
        let primes = (2..bound)
            .into_par_iter()
            .labelled("primes")
            .filter(|&n| is_prime(n))
            .count();
        ensure!(
            primes == expected,
            "found {primes} primes below {bound}, not {expected}"
        );
        println!("{primes} primes below {bound}");
    }
    println!("open {} at https://ui.perfetto.dev", args.trace.display());
    Ok(())
}
