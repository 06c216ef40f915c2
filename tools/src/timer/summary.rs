//! What the timer prints at exit.

use crate::format::text::{self, Table};
use crate::format::{Clock, Kernel, Profile, kernel_table, keys};

/// The most rows in each table. `granum report` has the rest.
const ROW_LIMIT: usize = 20;

pub(super) fn summary(profile: &Profile) -> String {
    let kernels = profile.kernels();
    let blocks = [
        headline(profile, &kernels),
        longest(&kernels, profile.wall_ns),
        longest(&profile.regions(), profile.wall_ns),
        waits(profile),
        notes(profile, &kernels),
    ];
    let filled = blocks.into_iter().filter(|block| !block.is_empty());
    filled.map(|block| block + "\n").collect()
}

fn headline(profile: &Profile, kernels: &[Kernel]) -> String {
    let process = &profile.process;
    let rank = process.rank.map(|rank| format!(", rank {}", rank.index));
    let adapter = profile
        .metadata
        .get(keys::ADAPTER)
        .map(|name| format!(", on {name}"));
    let calls = kernels.iter().map(Kernel::calls).sum();
    let line = format!(
        "granum: {}{}: {} kernel {} in {}{}",
        process.program,
        rank.unwrap_or_default(),
        text::count(calls),
        if calls == 1 { "call" } else { "calls" },
        text::duration(profile.wall_ns as f64),
        adapter.unwrap_or_default(),
    );
    format!("{}\n", text::printable(&line))
}

fn longest(rows: &[Kernel], wall_ns: u64) -> String {
    let (shown, rest) = rows.split_at(rows.len().min(ROW_LIMIT));
    let mut table = kernel_table(shown, wall_ns);
    if !rest.is_empty() {
        let more = text::count(rest.len() as u64);
        table += &format!("and {more} more: `granum report` has them all\n");
    }
    table
}

/// The program's own fences, and its sections.
fn waits(profile: &Profile) -> String {
    let fences = profile.fences.iter().filter(|fences| !fences.for_tool);
    let fences = fences.map(|fences| (&fences.reason, "fence", &fences.times));
    let sections = profile.sections.iter();
    let sections = sections.map(|section| (&section.label, "section", &section.times));
    let mut rows: Vec<_> = fences.chain(sections).collect();
    rows.sort_by_key(|(_, _, times)| std::cmp::Reverse(times.sum_ns));
    let mut table = Table::new(&["other", "kind"], &["calls", "total", "mean"]);
    for (label, kind, times) in rows.into_iter().take(ROW_LIMIT) {
        let [total, mean] = [times.sum_ns as f64, times.mean_ns()].map(text::duration);
        table.row([label, kind, &text::count(times.count), &total, &mean]);
    }
    table.to_string()
}

/// What the reader must know to read the table rightly.
fn notes(profile: &Profile, kernels: &[Kernel]) -> String {
    let mut notes = Vec::new();
    if let Some(filter) = profile.metadata.get(keys::FILTER) {
        notes.push(format!("Only kernels that match {filter} were recorded."));
    }
    if let Some(rate) = profile.metadata.get(keys::SAMPLE) {
        notes.push(format!("One call in {rate} of each kernel was recorded."));
    }
    if profile
        .metadata
        .get(keys::FENCES)
        .is_some_and(|fences| fences == "off")
    {
        notes.push("Fences were off, so a GPU kernel's time is that of its launch.".to_owned());
    }
    if kernels.iter().any(|kernel| kernel.clock() == Clock::Launch) {
        notes.push("Where the clock is `launch`, only queueing the kernel was timed.".to_owned());
    }
    let devices = || {
        kernels
            .iter()
            .filter_map(|kernel| kernel.on_device.as_ref())
    };
    let untimed: [(u64, &str); 3] = [
        (
            devices().map(|device| device.untimed).sum(),
            "the device has no timestamp queries",
        ),
        (
            devices().map(|device| device.bad).sum(),
            "their timestamps were zero or reversed",
        ),
        (
            devices().map(|device| device.missing).sum(),
            "it was never read back; fence before exit",
        ),
    ];
    for (calls, why) in untimed.into_iter().filter(|&(calls, _)| calls > 0) {
        notes.push(format!(
            "{} of the calls had no device time: {why}.",
            text::count(calls)
        ));
    }
    notes
        .iter()
        .map(|note| format!("{}\n", text::printable(note)))
        .collect()
}
