//! What the tuner says at exit.

use std::path::Path;

use granum_tools_api::Runtime;

use crate::format::names::Names;
use crate::format::tables::{first_rows, tuning_table};
use crate::format::text;
use crate::format::tuning::Tuned;

/// What was chosen for each kernel and what that gained, the greatest gain first.
pub(super) fn summary(kernels: &[Tuned], file: Option<&Path>, runtime: Runtime) -> String {
    if kernels.is_empty() {
        let why = match runtime {
            Runtime::Kokkos => {
                "the program's own variables need a Kokkos built with Kokkos_ENABLE_TUNING, and \
                 open tiles and teams also need KOKKOS_TUNE_INTERNALS=1 and, once Kokkos is \
                 mended as Granum's docs/tuning.md says, GRANUM_KOKKOS_MENDED=on"
            }
            _ => "no kernel left its chunk, tile or team open",
        };
        return format!("granum: nothing was tuned: {why}\n");
    }
    let gain = |tuned: &Tuned| tuned.gain.unwrap_or(0.0);
    let names = Names::new(kernels.iter().map(|tuned| &*tuned.key.label));
    let mut rows: Vec<_> = kernels
        .iter()
        .map(|tuned| (names.of(&tuned.key.label), tuned))
        .collect();
    rows.sort_by(|a, b| gain(b.1).total_cmp(&gain(a.1)));
    let saved = file.map(|file| {
        let file = file.to_string_lossy();
        format!("\ngranum: tuning in {}\n", text::printable(&file))
    });
    format!(
        "\n{}{}",
        first_rows(&rows, tuning_table),
        saved.unwrap_or_default()
    )
}
