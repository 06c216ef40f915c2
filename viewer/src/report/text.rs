//! A report for a terminal.

use std::io::{self, Write};

use granum_tools::format::text::{Table, bytes, count, duration, percent, printable};
use granum_tools::format::{Allocations, Kernel, Kind, Times, kernel_table, keys};
use itertools::Itertools;

use super::{Layout, MemorySpace, Report, Row, ratio};

/// The most allocations that are listed for one memory space.
const ALLOCATIONS: usize = 10;
/// The deepest that the tree is indented, so that a label keeps some room.
const INDENTS: usize = 16;

impl Report {
    pub(crate) fn write_text(&self, layout: Layout, mut out: impl Write) -> io::Result<()> {
        let rows = self.rows(layout);
        let is_region = |row: &&Row| layout == Layout::Flat && row.kind == Kind::Region;
        let (regions, kernels): (Vec<_>, Vec<_>) = rows.iter().copied().partition(is_region);
        let mut blocks = vec![
            self.heading(),
            self.time_table(&kernels),
            self.time_table(&regions),
            rank_table(&rows),
            self.beside_tree_table(),
        ];
        blocks.extend(self.memory.iter().flatten().map(memory_table));
        blocks.push(self.tuning_table());
        blocks.extend(self.findings.iter().map(|finding| {
            let [title, evidence] = [&finding.title, &finding.evidence].map(|text| printable(text));
            format!(
                "finding: {title}\n  {evidence}\n  Next: {}\n",
                finding.next_step
            )
        }));
        blocks.retain(|block| !block.is_empty());
        out.write_all(blocks.join("\n").as_bytes())
    }

    fn heading(&self) -> String {
        let mut facts = vec![format!("{} wall", duration(self.wall_ns as f64))];
        if !self.program.is_empty() {
            facts.insert(0, self.program.clone());
            facts.push(format!("{} in kernels", percent(self.kernel_share)));
        }
        match (&self.ranks, self.processes.len()) {
            (Some(ranks), _) => facts.push(format!("{} ranks, added up", ranks.present)),
            (None, 0 | 1) => {}
            (None, processes) => facts.push(format!("{processes} processes, added up")),
        }
        let mut lines = vec![self.source.clone(), facts.join(", ")];
        let (cpu, threads) = (self.hardware.cpu.as_ref(), self.hardware.threads);
        lines.extend(cpu.map(|cpu| format!("CPU: {cpu}, threads: {threads}")));
        lines.extend(
            self.metadata
                .get(keys::ADAPTER)
                .map(|gpu| format!("GPU: {gpu}")),
        );
        lines.extend(self.ranks.as_ref().map(|ranks| {
            let time = ranks.kernel_time;
            let [min, mean, max] =
                [time.min_ns as f64, time.mean_ns, time.max_ns as f64].map(duration);
            let slowest = time.slowest;
            format!(
                "kernel time a rank: min {min}, mean {mean}, max {max}; slowest: rank {slowest}"
            )
        }));
        lines.extend(
            self.warnings
                .iter()
                .map(|warning| format!("warning: {warning}")),
        );
        if self.tree.is_empty() {
            lines.push("No kernel was recorded. The timer and trace tools record them.".into());
        }
        lines.iter().map(|line| printable(line) + "\n").collect()
    }

    fn time_table(&self, rows: &[&Row]) -> String {
        let named = |row: &&Row| {
            let mut kernel = row.kernel.clone();
            kernel.label = indented(row);
            kernel
        };
        let kernels: Vec<Kernel> = rows.iter().map(named).collect();
        kernel_table(&kernels, self.process_ns())
    }

    /// Fences, copies, sections and marks.
    fn beside_tree_table(&self) -> String {
        let mut table = Table::new(
            &["other", "kind"],
            &["calls", "total", "wall", "bytes", "GB/s"],
        );
        let cells = |name: &str, kind: &str, times: &Times| {
            let share = percent(ratio(times.sum_ns, self.process_ns()).min(1.0));
            let total = duration(times.sum_ns as f64);
            vec![
                name.to_owned(),
                kind.to_owned(),
                count(times.count),
                total,
                share,
            ]
        };
        for fences in &self.fences {
            let kind = if fences.for_tool {
                "tool's fence"
            } else {
                "fence"
            };
            table.row(cells(&fences.reason, kind, &fences.times));
        }
        for copies in &self.copies {
            let name = format!("{} to {}", copies.from, copies.to);
            let rate = copies.gigabytes_per_second();
            let rate = rate.map_or("queued".into(), |rate| format!("{rate:.2}"));
            let cells = cells(&name, "copy", &copies.times);
            table.row(cells.into_iter().chain([bytes(copies.bytes), rate]));
        }
        for section in &self.sections {
            table.row(cells(&section.label, "section", &section.times));
        }
        for mark in &self.marks {
            table.row([&mark.label, "mark", &count(mark.count)]);
        }
        table.to_string()
    }

    fn tuning_table(&self) -> String {
        let words = ["tuned", "context", "outcome", "default", "choice"];
        let mut table = Table::new(&words, &["trials", "gain"]);
        for tuned in self.tuning.iter().flatten() {
            let trials = count(tuned.trials.len() as u64);
            let gain = tuned
                .gain
                .map(|gain| format!("{gain:.2}×"))
                .unwrap_or_default();
            let (name, context, outcome) = (&tuned.name, &tuned.context, &tuned.outcome);
            table.row([
                name,
                context,
                outcome,
                &tuned.default,
                &tuned.choice,
                &trials,
                &gain,
            ]);
        }
        table.to_string()
    }
}

fn indented(row: &Row) -> String {
    "  ".repeat(row.depth.unwrap_or(0).min(INDENTS)) + &row.name
}

fn rank_table(rows: &[&Row]) -> String {
    let numbers = ["min", "mean", "max", "max/mean", "slowest rank"];
    let mut table = Table::new(&["total a rank"], &numbers);
    for (row, spread) in rows.iter().filter_map(|row| Some((row, row.ranks?))) {
        table.row([
            indented(row),
            duration(spread.min_ns as f64),
            duration(spread.mean_ns),
            duration(spread.max_ns as f64),
            format!("{:.2}×", spread.imbalance()),
            spread.slowest.to_string(),
        ]);
    }
    table.to_string()
}

fn memory_table(MemorySpace { rank, space }: &MemorySpace) -> String {
    let mut table = Table::new(&["held at the peak", "region"], &["count", "bytes"]);
    for Allocations {
        label,
        region,
        count: number,
        bytes: size,
    } in space.at_peak.iter().take(ALLOCATIONS)
    {
        let label = if label.is_empty() {
            "(unlabelled)"
        } else {
            label
        };
        table.row([
            label,
            &region.iter().join(" > "),
            &count(*number),
            &bytes(*size),
        ]);
    }
    if let Some(rest) = space
        .at_peak
        .get(ALLOCATIONS..)
        .filter(|rest| !rest.is_empty())
    {
        let number = super::sum(rest.iter().map(|held| held.count));
        let size = super::sum(rest.iter().map(|held| held.bytes));
        table.row(["(others)", "", &count(number), &bytes(size)]);
    }
    format!(
        "memory in {}: peak {}{}, {} held at the end\n{table}",
        printable(&space.name),
        bytes(space.peak_bytes),
        rank.map(|rank| format!(" on rank {rank}"))
            .unwrap_or_default(),
        bytes(space.live_bytes),
    )
}
