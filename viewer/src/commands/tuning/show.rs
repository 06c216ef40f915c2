//! The table of entries, with what a run made of each.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use granum_tools::format::text::{Table, printable};
use granum_tools::format::tuning::{Entry, Key, Outcome, Tuned};
use itertools::Itertools;

/// What the tuner was asked in one run, by all its processes.
#[derive(Debug)]
pub(super) struct Run {
    pub(super) path: PathBuf,
    pub(super) kernels: Vec<Tuned>,
}

/// Writes a table for each device and number of threads.
pub(super) fn write(
    out: &mut dyn Write,
    path: &Path,
    entries: &[&Entry],
    run: Option<&Run>,
) -> io::Result<()> {
    let shown = |path: &Path| printable(&path.to_string_lossy()).into_owned();
    writeln!(out, "tuning file: {}", shown(path))?;
    if let Some(run) = run {
        writeln!(out, "run: {}", shown(&run.path))?;
    }
    if entries.is_empty() {
        writeln!(out, "no entries")?;
    }
    let labels = run.map(|run| {
        run.kernels
            .iter()
            .into_group_map_by(|kernel| &kernel.key.label)
    });
    let names = entries.iter().flat_map(|entry| entry.choice.0.keys());
    let names = names.unique().join(" ");
    let entries = entries.iter().sorted_by_key(|entry| entry.key.place());
    for (place, entries) in &entries.chunk_by(|entry| entry.key.place()) {
        let words = [
            "kernel",
            "pattern",
            "size",
            "status",
            "choice",
            "gain",
            "in the run",
        ];
        let mut table = Table::new(&words, &[]);
        for entry in entries {
            let key = &entry.key;
            let is_default = entry.default.as_ref() == Some(&entry.choice);
            table.row([
                key.label.clone(),
                key.pattern.clone(),
                key.scale(),
                entry.status.to_string(),
                format!(
                    "{}{}",
                    entry.choice,
                    if is_default { " (default)" } else { "" }
                ),
                entry
                    .gain
                    .map(|gain| format!("{gain:.2}×"))
                    .unwrap_or_default(),
                labels
                    .as_ref()
                    .map(|labels| fate(key, labels))
                    .unwrap_or_default(),
            ]);
        }
        write!(out, "\n{}\n{table}", printable(&place))?;
    }
    if !names.is_empty() {
        writeln!(
            out,
            "\nnames for `granum tuning pin`: {}",
            printable(&names)
        )?;
    }
    Ok(())
}

/// Whether a run with these kernels used the entry with `key`, and why not.
fn fate(key: &Key, labels: &HashMap<&String, Vec<&Tuned>>) -> String {
    let namesakes = labels.get(&key.label).into_iter().flatten();
    let nearest = namesakes.min_by_key(|kernel| differences(key, &kernel.key).len());
    let why = match nearest {
        None if labels.is_empty() => "the tune tool was off, or had nothing to choose".to_owned(),
        None => "no such kernel asked for a choice".to_owned(),
        Some(kernel) if kernel.key != *key => differences(key, &kernel.key).join("; "),
        Some(kernel) => match kernel.outcome {
            Outcome::Illegal => "the choice is not legal there".to_owned(),
            Outcome::Frozen => "it was not in the frozen file".to_owned(),
            Outcome::Settled | Outcome::Searching => return "tuned".to_owned(),
            _ => return "used".to_owned(),
        },
    };
    format!("not used: {why}")
}

/// How the key of a kernel that ran differs from that of an entry.
fn differences(saved: &Key, ran: &Key) -> Vec<String> {
    let identity = if saved.pattern == Key::CONTEXT {
        "its variables changed"
    } else {
        "its source changed"
    };
    let all = [
        (
            saved.device != ran.device,
            format!("it ran on {}", ran.device),
        ),
        (
            saved.threads != ran.threads && saved.device == ran.device,
            format!("it ran with {} threads", ran.threads),
        ),
        (saved.identity != ran.identity, identity.to_owned()),
        (
            (&saved.pattern, &saved.policy) != (&ran.pattern, &ran.policy),
            format!("it ran as {} {}", ran.pattern, ran.policy),
        ),
        (
            saved.scale() != ran.scale(),
            format!("it ran at {}", ran.scale()),
        ),
    ];
    all.into_iter()
        .filter_map(|(differs, how)| differs.then_some(how))
        .collect()
}
