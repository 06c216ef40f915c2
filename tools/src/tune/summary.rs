//! What the tuner says at exit.

use std::fmt::Write;
use std::path::Path;

use crate::format::text::{self, Table};
use crate::format::tuning::{Outcome, Tuned};

/// The most rows.
const ROWS: usize = 20;

/// What was chosen for each kernel and what that gained, the greatest gain first.
pub(super) fn summary(kernels: &[Tuned], file: Option<&Path>) -> String {
    if kernels.is_empty() {
        return "\ngranum tune: nothing asked for a choice; docs/tuning.md says what does\n"
            .to_owned();
    }
    let mut kernels: Vec<&Tuned> = kernels.iter().collect();
    kernels.sort_by(|a, b| b.gain.unwrap_or(0.0).total_cmp(&a.gain.unwrap_or(0.0)));
    let words = ["kernel", "size", "state", "default", "choice"];
    let mut table = Table::new(&words, &["gain", "trials"]);
    for kernel in kernels.iter().take(ROWS) {
        let is_default = kernel.choice == kernel.default;
        let trials = match kernel.outcome {
            Outcome::Searching | Outcome::Settled => text::count(kernel.trials.len() as u64),
            _ => String::new(),
        };
        table.row([
            kernel.key.label.clone(),
            kernel.key.scale(),
            kernel.outcome.to_string(),
            kernel.default.to_string(),
            if is_default {
                "the default".to_owned()
            } else {
                kernel.choice.to_string()
            },
            kernel
                .gain
                .map(|gain| format!("{gain:.2}×"))
                .unwrap_or_default(),
            trials,
        ]);
    }
    let mut summary = format!("\ngranum tune\n{table}");
    if kernels.len() > ROWS {
        let more = text::count((kernels.len() - ROWS) as u64);
        _ = writeln!(summary, "and {more} more");
    }
    if let Some(file) = file {
        _ = writeln!(
            summary,
            "saved in {}",
            text::printable(&file.to_string_lossy())
        );
    }
    summary
}
