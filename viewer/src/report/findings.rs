//! Patterns in a run that cost time, each with its evidence and a next step.
//!
//! A rule fires only where the time at stake is a real part of the run. `docs/viewer.md` states
//! the thresholds.

use granum_tools::format::text::{bytes, count, duration, percent};
use granum_tools::format::{Clock, Kind, keys};
use serde::Serialize;

use super::{Report, Row, ratio, sum};

/// The least part of the wall time that is worth a finding about one kernel or rank.
const NOTABLE: f64 = 0.05;
/// The part of the wall time from which copies or fences dominate.
const DOMINANT: f64 = 0.25;
/// The least time that is worth a finding about a whole process: shorter runs are mostly start-up.
const LEAST_NS: u64 = 20_000_000;
/// The ratio of the slowest to the mean from which workers or ranks are imbalanced.
const IMBALANCED: f64 = 1.25;
/// The most findings that one rule makes.
const MOST: usize = 3;

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    /// The rule's name, for scripts.
    pub(crate) kind: &'static str,
    /// The kernel or region that it is about.
    pub(crate) label: Option<String>,
    pub(crate) title: String,
    pub(crate) evidence: String,
    pub(crate) next_step: &'static str,
    /// The part of the wall time at stake.
    pub(crate) share: f64,
}

/// Every finding, with the most time at stake first.
pub(super) fn find(report: &Report) -> Vec<Finding> {
    // Another program's trace does not say which slices are kernels.
    if report.kernels.iter().all(|row| row.kind == Kind::Slice) {
        return Vec::new();
    }
    let run = Run::new(report);
    let mut findings = Vec::new();
    for rule in [Run::short_kernel, Run::imbalanced_workers] {
        let found = report.kernels.iter().filter_map(|row| rule(&run, row));
        findings.extend(found.take(MOST));
    }
    findings.extend([run.imbalanced_ranks(), run.copies()].into_iter().flatten());
    // These rest on what is absent, so they need every kernel to have been recorded and timed.
    let is_partial = [keys::FILTER, keys::SAMPLE].map(|key| report.metadata.contains_key(key));
    let is_untimed = |row: &Row| row.untimed > row.calls / 10;
    if !is_partial.contains(&true) && !report.kernels.iter().any(is_untimed) {
        let rules = [run.idle_gpu(), run.fences(), run.outside_kernels()];
        findings.extend(rules.into_iter().flatten());
    }
    findings.sort_by(|a, b| b.share.total_cmp(&a.share));
    findings
}

/// A report with the sums, over all processes, that several rules use.
struct Run<'a> {
    report: &'a Report,
    wall_ns: u64,
    device_ns: u64,
    copy_ns: u64,
    fence_ns: u64,
}

impl<'a> Run<'a> {
    fn new(report: &'a Report) -> Self {
        let on_device = report
            .kernels
            .iter()
            .filter(|row| row.clock == Clock::Device);
        let own_fences = report.fences.iter().filter(|fences| !fences.for_tool);
        Self {
            report,
            wall_ns: report.process_ns(),
            device_ns: sum(on_device.map(|row| row.total_ns)),
            copy_ns: sum(report.copies.iter().map(|copies| copies.times.sum_ns)),
            fence_ns: sum(own_fences.map(|fences| fences.times.sum_ns)),
        }
    }

    /// `ns` as a part of the wall time, if it is at least `least` and is not negligible.
    fn share_above(&self, least: f64, ns: u64) -> Option<f64> {
        let share = ratio(ns, self.wall_ns).min(1.0);
        (share >= least && ns / self.report.processes.len() as u64 >= LEAST_NS).then_some(share)
    }

    fn short_kernel(&self, row: &Row) -> Option<Finding> {
        // About what it takes to start and join threads, or to queue work on a GPU.
        let dispatch_ns = if row.clock == Clock::Host {
            2_000
        } else {
            10_000
        };
        let at_stake = row
            .kernel
            .host_ns
            .max(row.calls.saturating_mul(dispatch_ns / 2));
        let share = ratio(at_stake, self.wall_ns).min(1.0);
        let is_short = row.clock != Clock::Launch && row.p90_ns < dispatch_ns;
        (is_short && row.calls >= 1000 && share >= NOTABLE).then(|| Finding {
            kind: "short_kernel",
            label: Some(row.label.clone()),
            title: format!("{} is too short to be worth a dispatch", row.name),
            evidence: format!(
                "It ran {} times, and nine calls in ten took {} or less.",
                count(row.calls),
                duration(row.p90_ns as f64),
            ),
            next_step: "Fuse it with a neighbouring kernel, give each call more items, or make it \
                        a plain loop.",
            share,
        })
    }

    fn imbalanced_workers(&self, row: &Row) -> Option<Finding> {
        let workers = row.kernel.workers?;
        let lost_ns = workers.longest_ns.saturating_sub(workers.mean_ns);
        let share = ratio(lost_ns, self.wall_ns).min(1.0);
        (workers.imbalance() >= IMBALANCED && share >= NOTABLE).then(|| Finding {
            kind: "imbalanced_workers",
            label: Some(row.label.clone()),
            title: format!("{} is spread unevenly over its workers", row.name),
            evidence: format!(
                "The busiest worker took {:.2}× the mean; an even spread would save {}.",
                workers.imbalance(),
                duration(lost_ns as f64),
            ),
            next_step: "Use a dynamic schedule or smaller chunks, and check that no other process \
                        shares the cores.",
            share,
        })
    }

    fn imbalanced_ranks(&self) -> Option<Finding> {
        let spread = self.report.ranks.as_ref()?.kernel_time;
        let excess = |max_ns: u64, mean_ns: f64| max_ns.saturating_sub(mean_ns as u64);
        let share = ratio(excess(spread.max_ns, spread.mean_ns), self.report.wall_ns);
        let rows = self.report.kernels.iter();
        let rows = rows.filter_map(|row| Some((row, row.ranks?)));
        let on_slowest = rows.filter(|(_, ranks)| ranks.slowest == spread.slowest);
        let worst = on_slowest.max_by_key(|(_, ranks)| excess(ranks.max_ns, ranks.mean_ns));
        let mostly = worst.map(|(row, _)| format!(", mostly in {}", row.name));
        (spread.imbalance() >= IMBALANCED && share >= NOTABLE).then(|| Finding {
            kind: "imbalanced_ranks",
            label: worst.map(|(row, _)| row.label.clone()),
            title: format!("Rank {} is slower than the others", spread.slowest),
            evidence: format!(
                "It spent {} in kernels against a mean of {}{}.",
                duration(spread.max_ns as f64),
                duration(spread.mean_ns),
                mostly.unwrap_or_default(),
            ),
            next_step: "Give that rank less of the domain, or check what else runs on its cores.",
            share,
        })
    }

    fn idle_gpu(&self) -> Option<Finding> {
        let idle_ns = self.wall_ns.saturating_sub(self.device_ns);
        let share = self
            .share_above(0.5, idle_ns)
            .filter(|_| self.device_ns > 0)?;
        Some(Finding {
            kind: "idle_gpu",
            label: None,
            title: format!("The GPU is idle for {} of the run", percent(share)),
            evidence: format!(
                "Its kernels took {} of {}.",
                duration(self.device_ns as f64),
                duration(self.wall_ns as f64),
            ),
            next_step: "Find the gaps on the timeline's GPU track: queue more work between reads, \
                        keep data on the device, or run a larger problem.",
            share,
        })
    }

    /// A copy or a fence also waits for queued kernels, and that part is not lost.
    fn beyond_device(&self, ns: u64) -> Option<f64> {
        self.share_above(DOMINANT, ns.saturating_sub(self.device_ns))
    }

    fn copies(&self) -> Option<Finding> {
        let share = self.beyond_device(self.copy_ns)?;
        let most = self
            .report
            .copies
            .iter()
            .max_by_key(|copies| copies.times.sum_ns)?;
        Some(Finding {
            kind: "copies",
            label: None,
            title: format!("Copies take {} of the run", self.percent(self.copy_ns)),
            evidence: format!(
                "Those from {} to {} moved {} in {} (calls: {}).",
                most.from,
                most.to,
                bytes(most.bytes),
                duration(most.times.sum_ns as f64),
                count(most.times.count),
            ),
            next_step: "Keep the data where its kernels run, copy only what changed, or swap views \
                        instead of copying them.",
            share,
        })
    }

    fn fences(&self) -> Option<Finding> {
        let share = self.beyond_device(self.fence_ns)?;
        let own = self.report.fences.iter().filter(|fences| !fences.for_tool);
        let most = own.max_by_key(|fences| fences.times.sum_ns)?;
        Some(Finding {
            kind: "fences",
            label: None,
            title: format!("Fences take {} of the run", self.percent(self.fence_ns)),
            evidence: format!(
                "Waits for \"{}\" took {} (calls: {}), far more than any queued kernels ran.",
                most.reason,
                duration(most.times.sum_ns as f64),
                count(most.times.count),
            ),
            next_step: "Fence and read results less often, and keep scalars on the device.",
            share,
        })
    }

    fn outside_kernels(&self) -> Option<Finding> {
        let kernel_ns = sum(self
            .report
            .processes
            .iter()
            .map(|process| process.kernel_ns));
        let tool_fences = self.report.fences.iter().filter(|fences| fences.for_tool);
        let tool_ns = sum(tool_fences.map(|fences| fences.times.sum_ns));
        // Time spent waiting for a slower rank is left to `imbalanced_ranks`.
        let ranks = self.report.ranks.as_ref();
        let slowest_ns = ranks.map(|ranks| {
            ranks
                .kernel_time
                .max_ns
                .saturating_mul(ranks.present as u64)
        });
        let kernel_ns = kernel_ns.max(slowest_ns.unwrap_or(0));
        let known_ns = sum([kernel_ns, self.copy_ns, self.fence_ns, tool_ns]);
        let outside_ns = self.wall_ns.saturating_sub(known_ns);
        let share = self.share_above(0.4, outside_ns)?;
        let region = self.report.regions.iter().max_by_key(|row| row.self_ns);
        let region = region.filter(|row| row.self_ns >= outside_ns / 4);
        let place = region.map(|row| {
            let own = duration(row.self_ns as f64);
            format!(" The region {} spent {own} outside its kernels.", row.name)
        });
        Some(Finding {
            kind: "outside_kernels",
            label: region.map(|row| row.label.clone()),
            title: format!("{} of the run is outside any kernel", percent(share)),
            evidence: format!(
                "No kernel, copy or fence accounts for {} of {}.{}",
                duration(outside_ns as f64),
                duration(self.wall_ns as f64),
                place.unwrap_or_default(),
            ),
            next_step: if region.is_some() {
                "Label or parallelise the loops in that region, or overlap its waiting with kernels."
            } else {
                "Wrap set-up, I/O and communication in regions, to see where that time goes."
            },
            share,
        })
    }

    fn percent(&self, ns: u64) -> String {
        percent(ratio(ns, self.wall_ns).min(1.0))
    }
}
