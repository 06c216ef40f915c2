//! `granum`: runs a program under Granum's tools, and reports, compares, views and exports the
//! results.

mod commands;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// Runs a program under Granum's tools, and reports, compares, views and exports the results.
#[derive(Debug, Parser)]
#[command(name = "granum", version)]
enum Command {
    Run(commands::run::Args),
}

/// The exit status for bad input, as clap's is for bad arguments. A failed `diff` has 1.
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Run(args) => args.execute(),
    };
    outcome.unwrap_or_else(|error| {
        if reader_has_left(&error) {
            return ExitCode::SUCCESS;
        }
        eprintln!("granum: {error:#}");
        ExitCode::from(TROUBLE)
    })
}

/// Whether standard output was a pipe to something like `head`, which has seen enough.
fn reader_has_left(error: &anyhow::Error) -> bool {
    let io = error.downcast_ref::<io::Error>();
    io.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
