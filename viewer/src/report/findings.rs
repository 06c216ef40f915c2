//! Patterns in a run that cost time, each with its evidence and a next step.
//!
//! A rule fires only where the time at stake is a real part of the run. `docs/viewer.md` states
//! the thresholds.

use std::collections::HashSet;

use granum_tools::format::text::{bytes, count, duration, percent};
use granum_tools::format::{Clock, Kind, Walls};
use serde::Serialize;

use super::checks::LEAST_NS;
use super::{Report, Row, ratio, sum};

/// The least part of the wall time that is worth a finding about one kernel or rank.
const NOTABLE: f64 = 0.05;
/// The part of the wall time from which copies or fences dominate.
const DOMINANT: f64 = 0.25;
/// Calls shorter than this are kept on few threads on purpose.
const WORTH_SHARING_NS: f64 = 50_000.0;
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
    if report.checks.is_empty() {
        return Vec::new();
    }
    let run = Run::new(report);
    let mut findings = Vec::new();
    for rule in [Run::short_kernel, Run::imbalanced_workers] {
        let found = report.kernels.iter().filter_map(|row| rule(&run, row));
        findings.extend(found.take(MOST));
    }
    findings.extend(run.imbalanced_ranks());
    // These rest on what is absent, so they need every kernel to have been recorded and timed.
    let rules = [
        Run::idle_gpu,
        Run::copies,
        Run::fences,
        Run::outside_kernels,
    ];
    let is_checked = |finding: &Finding| {
        (report.checks.iter()).any(|check| check.kind == finding.kind && check.skipped.is_none())
    };
    findings.extend(
        rules
            .iter()
            .filter_map(|rule| rule(&run))
            .filter(is_checked),
    );
    findings.sort_by(|a, b| b.share.total_cmp(&a.share));
    findings
}

/// A report with what several rules use. Times are added up over all processes.
struct Run<'a> {
    report: &'a Report,
    wall_ns: u64,
    walls: &'a Walls,
    /// The labels of the kernels that ran inside another.
    nested: HashSet<&'a str>,
}

impl<'a> Run<'a> {
    fn new(report: &'a Report) -> Self {
        let (mut nested, mut kernel_depth) = (HashSet::new(), None);
        for row in &report.tree {
            kernel_depth = kernel_depth.filter(|&depth| Some(depth) < row.depth);
            if kernel_depth.is_some() {
                nested.insert(&*row.label);
            } else if row.kind != Kind::Region {
                kernel_depth = row.depth;
            }
        }
        Self {
            report,
            wall_ns: report.process_ns(),
            walls: &report.walls,
            nested,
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
        // Calls on several threads at once cost less wall time, and compiling is no dispatch.
        let kernel = &row.kernel;
        let overlap = ratio(kernel.wall_ns, kernel.host_ns).min(1.0);
        let host_ns = kernel.host_ns.saturating_sub(kernel.compile_ns);
        let at_stake = host_ns.max(row.calls.saturating_mul(dispatch_ns / 2));
        let at_stake = (at_stake as f64 * overlap) as u64;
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
        // A pool may have more threads than can run at once.
        let on_all_cores_ns = workers
            .busy_ns
            .checked_div(self.report.hardware.threads as u64);
        let even_ns = workers.mean_ns.max(on_all_cores_ns.unwrap_or(0));
        let lost_ns = workers.longest_ns.saturating_sub(even_ns);
        let share = ratio(lost_ns, self.wall_ns).min(1.0);
        // Threads that get none of a nested or a concurrent call have other work.
        let is_alone =
            !self.nested.contains(&*row.label) && ratio(row.kernel.wall_ns, row.total_ns) > 0.9;
        let is_costly = share >= NOTABLE && row.mean_ns >= WORTH_SHARING_NS;
        let [took_part, could] = [workers.shares, workers.threads].map(|n| ratio(n, workers.calls));
        let has_idle = took_part < could / IMBALANCED;
        let idle = has_idle.then(|| format!(" Of {could:.0} threads, {took_part:.1} got work."));
        (workers.imbalance() >= IMBALANCED && is_costly && is_alone).then(|| Finding {
            kind: "imbalanced_workers",
            label: Some(row.label.clone()),
            title: format!("{} is spread unevenly over its workers", row.name),
            evidence: format!(
                "The busiest worker took {:.2}× the mean; an even spread would save {}.{}",
                workers.imbalance(),
                duration(lost_ns as f64),
                idle.unwrap_or_default(),
            ),
            next_step: if has_idle {
                "Split its work into more items or smaller chunks, so that every thread gets some."
            } else {
                "Use a dynamic schedule or smaller chunks, and check that no other process shares \
                 the cores."
            },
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
        let idle_ns = self.wall_ns.saturating_sub(self.walls.device_ns);
        let share = self
            .share_above(0.5, idle_ns)
            .filter(|_| self.walls.device_ns > 0)?;
        let compiling_ns = Some(self.walls.compiling_ns).filter(|&ns| ns >= idle_ns / 4);
        let compiling = compiling_ns.map(|ns| format!(" Compiling took {}.", duration(ns as f64)));
        Some(Finding {
            kind: "idle_gpu",
            label: None,
            title: format!("The GPU is idle for {} of the run", percent(share)),
            evidence: format!(
                "Its kernels took {} of {}.{}",
                duration(self.walls.device_ns as f64),
                duration(self.wall_ns as f64),
                compiling.unwrap_or_default(),
            ),
            next_step: "Find the gaps on the timeline's GPU track: queue more work between reads, \
                        keep data on the device, or run a larger problem.",
            share,
        })
    }

    /// A copy or a fence also waits for queued kernels, and that part is not lost.
    fn beyond_device(&self, ns: u64) -> Option<f64> {
        self.share_above(DOMINANT, ns.saturating_sub(self.walls.device_ns))
    }

    fn copies(&self) -> Option<Finding> {
        let share = self.beyond_device(self.walls.copies_ns)?;
        let most = self
            .report
            .copies
            .iter()
            .max_by_key(|copies| copies.times.sum_ns)?;
        Some(Finding {
            kind: "copies",
            label: None,
            title: format!(
                "Copies take {} of the run",
                self.percent(self.walls.copies_ns)
            ),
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
        let share = self.beyond_device(self.walls.fences_ns)?;
        let own = self.report.fences.iter().filter(|fences| !fences.for_tool);
        let most = own.max_by_key(|fences| fences.times.sum_ns)?;
        Some(Finding {
            kind: "fences",
            label: None,
            title: format!(
                "Fences take {} of the run",
                self.percent(self.walls.fences_ns)
            ),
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
        // Time spent waiting for a slower rank is left to `imbalanced_ranks`.
        let ranks = self.report.ranks.as_ref();
        let as_slowest_ns = ranks.map_or(0, |ranks| {
            (ranks.kernel_time.max_ns).saturating_mul(ranks.present as u64)
        });
        let waiting_ns = as_slowest_ns.saturating_sub(self.walls.kernels_ns);
        let outside_ns = (self.wall_ns).saturating_sub(sum([self.walls.any_ns, waiting_ns]));
        let share = self.share_above(0.4, outside_ns)?;
        let region = self.report.regions.iter().max_by_key(|row| row.self_ns);
        let region = region.filter(|row| row.self_ns >= outside_ns / 4);
        let place = region.map(|row| {
            let own = duration(row.self_ns as f64);
            format!(" The region {} spent {own} outside its kernels.", row.name)
        });
        let before_ns = Some(self.walls.first_ns).filter(|&ns| ns >= outside_ns / 4);
        let before = before_ns.map(|ns| format!(" The first came after {}.", duration(ns as f64)));
        Some(Finding {
            kind: "outside_kernels",
            label: region.map(|row| row.label.clone()),
            title: format!("{} of the run is outside any kernel", percent(share)),
            evidence: format!(
                "No kernel, copy or fence accounts for {} of {}.{}{}",
                duration(outside_ns as f64),
                duration(self.wall_ns as f64),
                before.unwrap_or_default(),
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
