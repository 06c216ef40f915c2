//! Splits the calls of one label into sizes, such as the levels of a multigrid solver.
//!
//! A size is a stretch of the calls, in the order of their times, that a jump sets apart in every
//! run. Calls that other work on the machine has lengthened also follow a jump, but their number
//! differs from run to run.

use std::ops::Range;

use granum_tools::format::Times;

/// The least ratio of the times on the two sides of a jump.
const JUMP: f64 = 1.5;
/// How far a jump may lie from where it does in the first run: in percent of all calls, and as a
/// part of the calls above it.
const MOST_SHIFT: f64 = 3.0;
const SHIFT_OF_REST: f64 = 0.25;
/// The fewest calls of a size.
const FEWEST: f64 = 5.0;

/// The percentiles between which each size lies, longest first.
pub(super) fn sizes(runs: &[&Times]) -> Vec<Range<f64>> {
    let fewest_calls = runs.iter().map(|times| times.count).min().unwrap_or(0);
    let call = 100.0 / fewest_calls as f64;
    let (mut sizes, mut top, mut seen) = (Vec::new(), 100.0, 0_u64);
    let buckets: Vec<_> = runs.iter().take(1).flat_map(|run| run.buckets()).collect();
    let edges = buckets.windows(2).map(|pair| {
        seen = seen.saturating_add(pair[0].1);
        let gap = *pair[1].0.start() as f64 / (*pair[0].0.end()).max(1) as f64;
        (100.0 * seen as f64 / runs[0].count as f64, gap)
    });
    let edges: Vec<(f64, f64)> = edges.collect();
    let shift = |edge: f64| MOST_SHIFT.min(SHIFT_OF_REST * (100.0 - edge)).max(call);
    for &(edge, gap) in edges.iter().rev() {
        let least = (FEWEST * call * 0.99).max(2.0 * shift(edge));
        let near = |&&(other, _): &&(f64, f64)| (other - edge).abs() <= shift(edge);
        let jumps = |times: &&Times| {
            let [below, above] = [-1.0, 1.0].map(|side| edge + side * shift(edge));
            times.percentile_ns(above) as f64 >= JUMP * times.percentile_ns(below) as f64
        };
        if edge.min(top - edge) >= least
            && edges.iter().filter(near).all(|&(_, other)| other <= gap)
            && runs.iter().all(jumps)
        {
            sizes.push(edge..top);
            top = edge;
        }
    }
    sizes.push(0.0..top);
    sizes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(sizes: &[(u64, u64)]) -> Times {
        let calls = |&(count, ns): &(u64, u64)| (0..count).map(move |at| ns + ns * (at % 9) / 50);
        sizes.iter().flat_map(calls).collect()
    }

    #[test]
    fn a_jump_counts_only_where_every_run_has_it() {
        let levels = |top_ns| run(&[(160, 1000), (30, 8000), (10, top_ns)]);
        let found = sizes(&[&levels(64_000), &levels(900_000)]);
        assert_eq!(found, [95.0..100.0, 80.0..95.0, 0.0..80.0]);
        let disturbed = |calls| run(&[(200 - calls, 1000), (calls, 3_000_000)]);
        assert_eq!(sizes(&[&disturbed(20), &disturbed(50)]), vec![0.0..100.0]);
    }
}
