//! Compares two sets of runs, kernel by kernel.

mod noise;

use std::io::{self, Write};

use granum_tools::format::text::{Table, count, duration, printable};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use crate::names::Names;
use crate::report::{Report, sum};
use noise::Sample;

/// The part of all kernel time below which a change is too small to report as real.
const TRIFLING: f64 = 0.01;

#[derive(Debug, Serialize)]
pub(crate) struct Diff {
    format: &'static str,
    version: u32,
    before: Side,
    after: Side,
    warnings: Vec<String>,
    /// Real changes first, and the largest of them first.
    kernels: Vec<Change>,
}

/// Some runs of one version of a program. Times are means over the runs.
#[derive(Debug, Serialize)]
struct Side {
    sources: Vec<String>,
    wall_ns: f64,
    kernel_ns: f64,
}

#[derive(Debug, Serialize)]
struct Change {
    label: String,
    name: String,
    before: Option<Totals>,
    after: Option<Totals>,
    /// The growth of the total time: 0.1 is 10 % slower.
    change: Option<f64>,
    verdict: Verdict,
}

/// A kernel's means over the runs of a side that have it, and its total in each.
#[derive(Debug, Serialize)]
struct Totals {
    calls: f64,
    total_ns: f64,
    runs_ns: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Slower,
    Faster,
    Added,
    Removed,
    /// Far apart, but so are the runs or the calls of one side.
    Unclear,
    /// Far apart, but too small a part of the run to matter.
    Minor,
    Same,
}

impl Diff {
    pub(crate) fn new(before: &[Report], after: &[Report]) -> Self {
        let mut samples = IndexMap::<&str, [Vec<Sample>; 2]>::new();
        for (side, reports) in [before, after].into_iter().enumerate() {
            for (label, sample) in reports.iter().flat_map(samples_of) {
                samples.entry(label).or_default()[side].push(sample);
            }
        }
        let sides = [before, after].map(Side::new);
        let trifling_ns = TRIFLING * sides[0].kernel_ns.min(sides[1].kernel_ns);
        let names = Names::new(samples.keys().copied());
        let change = |(label, samples): (&&str, _)| {
            Change::new(label, names.of(label), samples, trifling_ns)
        };
        let mut kernels = samples.iter().map(change).collect_vec();
        kernels.sort_by_key(|row| {
            (
                row.verdict > Verdict::Removed,
                -row.growth_ns().abs() as i64,
            )
        });

        let all = || before.iter().chain(after);
        let own = all().flat_map(|run| {
            run.warnings
                .iter()
                .map(|text| format!("{}: {text}", run.source))
        });
        let mut warnings = own.collect_vec();
        if !all()
            .map(|run| (&run.hardware, run.processes.len()))
            .all_equal()
        {
            warnings.push("the runs differ in their hardware or their number of processes".into());
        }
        let [before, after] = sides;
        Self {
            format: "granum-diff",
            version: 1,
            before,
            after,
            warnings,
            kernels,
        }
    }

    /// Why the runs after are too slow, if any kernel grew by more than the fraction `limit`.
    ///
    /// New kernels count by how much they add to all kernel time, less those that are gone.
    pub(crate) fn failure(&self, limit: f64) -> Option<String> {
        let with = |verdict| {
            self.kernels
                .iter()
                .filter(move |row| row.verdict == verdict)
        };
        let slower = with(Verdict::Slower).filter(|row| row.change > Some(limit));
        let mut causes = slower
            .map(|row| format!("{} ({})", row.name, signed(row.change)))
            .collect_vec();
        let turnover = with(Verdict::Added).chain(with(Verdict::Removed));
        let added = turnover.map(Change::growth_ns).sum::<f64>() / self.before.kernel_ns;
        if added > limit.max(TRIFLING) {
            causes.push(format!(
                "new kernels ({} of kernel time)",
                signed(Some(added))
            ));
        }
        let limit = limit * 100.0;
        (!causes.is_empty())
            .then(|| format!("slower by more than {limit:.1} %: {}", causes.join(", ")))
    }

    pub(crate) fn write_text(&self, mut out: impl Write) -> io::Result<()> {
        for (name, side) in [("before", &self.before), ("after", &self.after)] {
            let (wall, kernels) = (duration(side.wall_ns), duration(side.kernel_ns));
            let sources = side
                .sources
                .iter()
                .map(|source| printable(source))
                .join(", ");
            writeln!(out, "{name}: {sources} ({wall} wall, {kernels} in kernels)")?;
        }
        for warning in &self.warnings {
            writeln!(out, "warning: {}", printable(warning))?;
        }
        let mut table = Table::new(
            &["kernel", "verdict"],
            &["calls", "before", "after", "change"],
        );
        for row in &self.kernels {
            let sides = [&row.before, &row.after];
            let calls = sides
                .into_iter()
                .flatten()
                .map(|side| count(side.calls.round() as u64));
            let [before, after] =
                sides.map(|side| side.iter().map(|side| duration(side.total_ns)).collect());
            let verdict = format!("{:?}", row.verdict).to_lowercase();
            let calls = calls.dedup().join(" → ");
            table.row([
                row.name.clone(),
                verdict,
                calls,
                before,
                after,
                signed(row.change),
            ]);
        }
        write!(out, "\n{table}")?;
        if self
            .kernels
            .iter()
            .any(|row| row.verdict == Verdict::Unclear)
        {
            writeln!(
                out,
                "\n`unclear` is within this kernel's noise. More runs a side (--vs) can tell."
            )?;
        }
        Ok(())
    }
}

/// A run's kernels by label alone, so that one kernel can be compared across back ends.
fn samples_of(report: &Report) -> IndexMap<&str, Sample> {
    let mut samples = IndexMap::<&str, Sample>::new();
    for row in report.kernels.iter().filter(|row| row.calls > 0) {
        let sample = samples.entry(&row.label).or_default();
        sample.calls = sum([sample.calls, row.calls]);
        sample.total_ns = sum([sample.total_ns, row.total_ns]);
        sample.times.merge(row.kernel.times());
    }
    samples
}

impl Side {
    fn new(reports: &[Report]) -> Self {
        let kernel_ns = |run: &Report| sum(run.processes.iter().map(|process| process.kernel_ns));
        Self {
            sources: reports.iter().map(|run| run.source.clone()).collect(),
            wall_ns: mean(reports.iter().map(|run| run.wall_ns)),
            kernel_ns: mean(reports.iter().map(kernel_ns)),
        }
    }
}

impl Change {
    fn new(label: &str, name: &str, [before, after]: &[Vec<Sample>; 2], trifling_ns: f64) -> Self {
        let totals = |side: &[Sample]| {
            (!side.is_empty()).then(|| Totals {
                calls: mean(side.iter().map(|sample| sample.calls)),
                total_ns: mean(side.iter().map(|sample| sample.total_ns)),
                runs_ns: side.iter().map(|sample| sample.total_ns).collect(),
            })
        };
        let mut row = Self {
            label: label.to_owned(),
            name: name.to_owned(),
            before: totals(before),
            after: totals(after),
            change: None,
            verdict: Verdict::Same,
        };
        let growth_ns = row.growth_ns();
        let base = row.before.as_ref().filter(|_| row.after.is_some());
        row.change = base.map(|base| growth_ns / base.total_ns.max(1.0));
        row.verdict = match (&row.before, &row.after) {
            (None, _) => Verdict::Added,
            (_, None) => Verdict::Removed,
            _ if growth_ns > trifling_ns && noise::exceeds(after, before) => Verdict::Slower,
            _ if -growth_ns > trifling_ns && noise::exceeds(before, after) => Verdict::Faster,
            _ if row.change.map(f64::abs) <= Some(noise::FLOOR) => Verdict::Same,
            _ if growth_ns.abs() <= trifling_ns => Verdict::Minor,
            _ => Verdict::Unclear,
        };

        row
    }

    fn growth_ns(&self) -> f64 {
        let total = |side: &Option<Totals>| side.as_ref().map_or(0.0, |side| side.total_ns);
        total(&self.after) - total(&self.before)
    }
}

fn mean(values: impl ExactSizeIterator<Item = u64>) -> f64 {
    let count = values.len() as f64;
    sum(values) as f64 / count
}

fn signed(fraction: Option<f64>) -> String {
    fraction
        .map(|fraction| format!("{:+.1} %", fraction * 100.0))
        .unwrap_or_default()
}
