//! A report for a terminal.

use std::io::{self, Write};

use granum_tools::format::tables::{Other, kernel_table, other_table, tuning_table, view_table};
use granum_tools::format::text::{Table, bytes, duration, percent, printable};
use granum_tools::format::{Kernel, Kind, keys};
use itertools::Itertools;

use super::{Layout, RankMemory, Report, Row};

/// The deepest that the tree is indented, so that a label keeps some room.
const INDENTS: usize = 16;

impl Report {
    pub(crate) fn write_text(&self, layout: Layout, mut out: impl Write) -> io::Result<()> {
        let rows = self.rows(layout);
        let is_region = |row: &&Row| layout == Layout::Flat && row.kind == Kind::Region;
        let (regions, kernels): (Vec<_>, Vec<_>) = rows.iter().copied().partition(is_region);
        let others = Other::all(&self.fences, &self.copies, &self.sections, &self.marks);
        let mut blocks = vec![
            self.heading(),
            self.time_table(&kernels),
            self.time_table(&regions),
            rank_table(&rows),
            other_table(&others, self.process_ns()),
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

    fn tuning_table(&self) -> String {
        let all = self.tuning.iter().flatten();
        tuning_table(&all.map(|row| (&*row.name, &row.tuned)).collect_vec())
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

fn memory_table(RankMemory { rank, space }: &RankMemory) -> String {
    let rank = rank.map(|rank| format!(" on rank {rank}"));
    format!(
        "{} memory peaked at {}{}, with {} held at the end\n{}",
        printable(&space.name),
        bytes(space.peak_bytes),
        rank.unwrap_or_default(),
        bytes(space.live_bytes),
        view_table(&space.at_peak),
    )
}
