//! Patterns in a run that cost time, each with its evidence and a next step.
//!
//! A rule fires only where the time at stake is a real part of the run. `docs/findings.md` states
//! the thresholds.
//!
//! | Rules about | File |
//! |---|---|
//! | How a kernel's work reaches its threads | `spread` |
//! | What limits a kernel's loop | `speed` |
//! | The whole run | `whole` |

mod speed;
mod spread;
mod whole;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;

use granum_tools::format::text::duration;
use granum_tools::format::{Kind, Walls, longest};
use itertools::Itertools;
use serde::Serialize;

use super::checks::LEAST_NS;
use super::{Report, Row, ratio};

/// The least part of the wall time that is worth a finding: in general, and with a named cause.
const NOTABLE: f64 = 0.05;
const WORTH_A_CURE: f64 = 0.02;
/// The most findings of one kind.
const MOST: usize = 5;

#[derive(Debug, Serialize)]
pub(crate) struct Finding {
    /// The rule's name, for scripts.
    pub(crate) kind: &'static str,
    /// The kernel or region that it is about.
    pub(crate) label: Option<String>,
    pub(crate) title: String,
    pub(crate) evidence: String,
    pub(crate) next_step: String,
    /// The wall time at stake, and its part of the run.
    pub(crate) seconds: f64,
    pub(crate) share: f64,
}

impl Finding {
    /// A finding with nothing said yet, about `row` or else the run.
    fn new(kind: &'static str, row: Option<&Row>, share: f64) -> Self {
        Self {
            kind,
            label: row.map(|row| row.label.clone()),
            title: String::new(),
            evidence: String::new(),
            next_step: String::new(),
            seconds: 0.0,
            share,
        }
    }
}

/// Every finding, with the most time at stake first.
pub(super) fn find(report: &Report) -> Vec<Finding> {
    let run = Run::new(report);
    let busy = run.busy_machine();
    let mut findings = Vec::from_iter(run.imbalanced_ranks());
    for row in &report.kernels {
        let spread = run.spread(row, busy.is_some());
        // Threads that do not work explain a distance from the limits well enough.
        let is_explained = spread.is_some() || busy.is_some();
        let speed = run.speed(row);
        findings.extend(speed.filter(|it| !is_explained || it.kind != "far_from_limit"));
        findings.extend(spread);
    }
    let unlabelled = run.unlabelled_code();
    let explained = unlabelled.as_ref().map_or(0.0, |finding| finding.share);
    let outside = run
        .outside_kernels()
        .filter(|it| it.share > 2.0 * explained);
    // These rest on what is absent, so they need every kernel to have been recorded and timed.
    let of_whole = [
        run.idle_gpu(),
        run.copies(),
        run.fences(),
        outside,
        unlabelled,
    ];
    let is_checked = |finding: &Finding| {
        (report.checks.iter()).any(|check| check.kind == finding.kind && check.skipped.is_none())
    };
    findings.extend(of_whole.into_iter().flatten().filter(is_checked));
    findings.extend(run.compiling().into_iter().chain(busy));
    findings.retain(|finding| report.checks.iter().any(|check| check.kind == finding.kind));
    findings.sort_by(|a, b| b.share.total_cmp(&a.share));
    let mut counts = BTreeMap::<_, usize>::new();
    findings.retain_mut(|finding| {
        finding.seconds = finding.share * report.wall_ns as f64 / 1e9;
        let count = counts.entry(finding.kind).or_default();
        *count += 1;
        *count <= MOST
    });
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
        (share >= least && ns / self.report.processes.len().max(1) as u64 >= LEAST_NS)
            .then_some(share)
    }

    /// A `part` of a kernel's time as a part of the wall time, if that is worth a cure.
    fn stake(&self, row: &Row, part: f64) -> Option<f64> {
        self.share_above(WORTH_A_CURE, (row.kernel.running_ns() as f64 * part) as u64)
    }
}

/// The few longest of `times`, each with its time.
fn hottest<K: Display>(times: &BTreeMap<K, u64>) -> String {
    let most = longest(times).next().map_or(0, |(_, ns)| ns);
    let few = longest(times).take(3).filter(|&(_, ns)| ns >= most / 8);
    few.map(|(name, ns)| format!("{name} ({})", duration(ns as f64)))
        .join(", ")
}

/// " at FILE:LINE", where a kernel is dispatched, if that is known.
fn at_site(row: &Row) -> String {
    (row.site.as_ref()).map_or_else(String::new, |site| format!(" at {site}"))
}

/// A share with no decimals, such as `40 %`.
fn rounded(share: f64) -> String {
    format!("{:.0} %", share * 100.0)
}
