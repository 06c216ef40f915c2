//! Measures Granum beside its peers. `docs/performance.md` has the method and the figures.

mod command;
mod contender;
mod contest;
mod cpu;
mod dropin;
mod gate;
mod gpu;
mod hooks;
mod hydro;
mod measure;
mod peer;
mod policies;
mod tune;
mod viewer;

use clap::{Parser, Subcommand};

use measure::Figures;

/// Measures Granum beside its peers, in the same run.
#[derive(Debug, Parser)]
struct Args {
    #[command(subcommand)]
    suite: Suite,
    /// Print one flat JSON object of named numbers.
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, Subcommand)]
enum Suite {
    /// The CPU back end beside rayon, OpenMP and Kokkos.
    Cpu(contest::Args),
    /// Seventeen team and flat kernels beside OpenMP and Kokkos.
    Policies(policies::Args),
    /// A whole solver beside OpenMP and CUDA.
    Hydro(hydro::Args),
    /// What `.labelled` adds to a rayon loop.
    Dropin,
    /// How fast `granum` reads a large trace and many ranks, and how fast its page draws.
    Viewer,
    /// How often `granum diff --fail-above` is right on a busy machine.
    Gate(gate::Args),
    /// The GPU back end beside CUDA and CUB.
    Gpu(gpu::Args),
    /// What tools add to each dispatch.
    Hooks(hooks::Args),
    /// How good the tuner's choices are, and what they cost.
    Tune(tune::Args),
}

impl Suite {
    fn run(self) -> anyhow::Result<Figures> {
        match self {
            Self::Cpu(args) => cpu::run(args),
            Self::Policies(args) => policies::run(args),
            Self::Hydro(args) => hydro::run(args),
            Self::Dropin => dropin::run(),
            Self::Viewer => viewer::run(),
            Self::Gate(args) => gate::run(args),
            Self::Gpu(args) => gpu::run(args),
            Self::Hooks(args) => hooks::run(args),
            Self::Tune(args) => tune::run(args),
        }
    }
}

fn main() -> anyhow::Result<()> {
    let args = Args::parse();
    let figures = args.suite.run()?;
    if args.json {
        println!("{:#}", figures.to_json());
    } else {
        print!("{}", figures.to_text());
    }
    Ok(())
}
