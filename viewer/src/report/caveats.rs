//! What a reader must know before trusting a report's figures.

use granum_tools::format::{Clock, keys};
use granum_tools_api::Path;
use itertools::Itertools;

use super::{ProcessTotals, Report};

pub(super) fn caveats(report: &Report) -> Vec<String> {
    let mut caveats = Vec::new();
    if let Some(ranks) = report
        .ranks
        .as_ref()
        .filter(|ranks| !ranks.missing.is_empty())
    {
        let (gaps, expected) = (listed(ranks.missing.iter().map(span)), ranks.expected);
        caveats.push(format!(
            "missing rank {gaps}: the job had {expected}, and the figures leave these out"
        ));
    }
    if let Some(which) = on_ranks(report, |process| process.is_stopped) {
        caveats.push(format!(
            "the figures cover only the start of the run{which}, up to where its trace stopped; \
             the timer tool totals a whole run"
        ));
    }
    if let Some(which) = on_ranks(report, |process| !process.finished && !process.is_stopped) {
        caveats.push(format!(
            "the run was cut short or is still going{which}: its last second may be missing"
        ));
        let open = report
            .tree
            .iter()
            .filter(|row| row.open > 0)
            .map(|row| &row.name);
        caveats.extend(
            Some(listed(open))
                .filter(|open| !open.is_empty())
                .map(|open| format!("still open: {open}")),
        );
    }
    if let Some(filter) = report.metadata.get(keys::FILTER) {
        caveats.push(format!("only kernels that match `{filter}` were recorded"));
    }
    if let Some(rate) = report.metadata.get(keys::SAMPLE) {
        caveats.push(format!(
            "only one call in {rate} was recorded, so counts and totals are partial"
        ));
    }
    if report.has_folded_calls {
        caveats.push(format!(
            "the labels nest in too many ways to keep apart, so the tree lists some calls under \
             `{}`; each label's totals are exact",
            Path::FOLDED
        ));
    }
    let untimed = report
        .kernels
        .iter()
        .filter(|row| row.clock == Clock::Launch);
    let untimed = listed(untimed.map(|row| &row.name));
    if !untimed.is_empty() {
        caveats.push(format!(
            "the device gave no times, so only the launch is timed, for {untimed}"
        ));
    }
    caveats
}

/// " on rank ..." for the processes that are `such`, if any is. Empty outside an MPI job.
fn on_ranks(report: &Report, such: fn(&ProcessTotals) -> bool) -> Option<String> {
    let mut processes = report.processes.iter().filter(|it| such(it)).peekable();
    processes.peek()?;
    let ranks = listed(processes.filter_map(|process| process.rank));
    Some(if ranks.is_empty() {
        ranks
    } else {
        format!(" on rank {ranks}")
    })
}

fn span(&[first, last]: &[u64; 2]) -> String {
    if first == last {
        first.to_string()
    } else {
        format!("{first} to {last}")
    }
}

/// The first few of `items`, and how many more there are.
fn listed(mut items: impl Iterator<Item = impl std::fmt::Display>) -> String {
    let first = items.by_ref().take(8).join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
