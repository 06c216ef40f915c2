//! How far a kernel's time may move between runs of one program.
//!
//! Calls within a run are not independent: they share a clock speed, a memory layout and the
//! machine's other work. So a test on their standard error would call almost any change real.
//! Instead, a change is real if the runs of each side agree on it, or if it moves the whole
//! distribution of calls by more than that distribution is wide.

use granum_tools::format::Times;
use itertools::Itertools;

/// How far even the steadiest kernel may move between two runs.
pub(super) const FLOOR: f64 = 0.10;
/// The least change that agreeing runs can show.
const FLOOR_OF_SEVERAL: f64 = 0.03;
/// What one descheduling or a burst of page faults can add to a run of few calls, in ns.
const HICCUP_NS: f64 = 20e6;
/// How far the time of any call may move with the state of caches and sleeping workers, in ns.
const JITTER_NS: f64 = 1e3;
/// The calls that must all have moved, as percentiles.
const WITNESSES: [f64; 4] = [0.0, 10.0, 50.0, 75.0];
/// Student's t for a two-sided 99.5 % interval, by degrees of freedom from 1; the last is for more.
const STUDENT: [f64; 10] = [127.3, 14.09, 7.45, 5.60, 4.77, 4.32, 4.03, 3.83, 3.69, 3.58];

/// One kernel in one run.
#[derive(Debug, Default)]
pub(super) struct Sample {
    pub(super) calls: u64,
    pub(super) total_ns: u64,
    pub(super) times: Times,
}

/// Whether the kernel takes longer in `high` than in `low`, beyond noise.
pub(super) fn exceeds(high: &[Sample], low: &[Sample]) -> bool {
    let mut pairs = high.iter().cartesian_product(low);
    runs_agree(high, low) || pairs.all(|(high, low)| one_run_exceeds(high, low))
}

/// A t-test on the logarithms of the runs' totals.
fn runs_agree(high: &[Sample], low: &[Sample]) -> bool {
    let summary = |side: &[Sample]| {
        let logs = side.iter().map(|sample| (sample.total_ns as f64).ln_1p());
        let mean = logs.clone().sum::<f64>() / side.len() as f64;
        (mean, logs.map(|log| (log - mean).powi(2)).sum::<f64>())
    };
    let freedom = high.len() + low.len() - 2;
    let Some(student) = STUDENT[..freedom.min(STUDENT.len())].last() else {
        return false;
    };
    let ((high_mean, high_squares), (low_mean, low_squares)) = (summary(high), summary(low));
    let variance = (high_squares + low_squares) / freedom as f64;
    let error = (variance / high.len() as f64 + variance / low.len() as f64).sqrt();
    // Other work on the machine lengthens some calls and spares the quick ones, so a change
    // that spares them too needs stronger evidence.
    let quick = |side: &[Sample]| {
        let total = |sample: &Sample| sample.calls as f64 * sample.times.percentile_ns(10.0) as f64;
        side.iter().map(total).fold(f64::INFINITY, f64::min)
    };
    let doubt = if quick(high) > quick(low) * (1.0 + FLOOR_OF_SEVERAL) {
        1.0
    } else {
        3.0
    };
    high_mean - low_mean > (doubt * student * error).max(FLOOR_OF_SEVERAL.ln_1p())
}

fn one_run_exceeds(high: &Sample, low: &Sample) -> bool {
    let growth = high.total_ns as f64 / low.total_ns as f64;
    let more_calls = high.calls as f64 / low.calls as f64;
    // Counts have no noise, so more calls are real unless shorter ones make up for them.
    let has_more_calls = more_calls > 1.0 + FLOOR && growth > more_calls.sqrt();

    let calls = high.times.count.min(low.times.count) as f64;
    let width = |times: &Times| times.percentile_ns(90.0) as f64 / times.min_ns.max(1) as f64 - 1.0;
    let noise = FLOOR + width(&high.times).max(width(&low.times)).min(1.0);
    let slack_ns = JITTER_NS + HICCUP_NS / calls.powi(3);
    let has_longer_calls = WITNESSES.iter().all(|&percent| {
        let [high, low] = [high, low].map(|sample| sample.times.percentile_ns(percent) as f64);
        high > low * (1.0 + noise) + slack_ns
    });
    has_more_calls || (has_longer_calls && growth > 1.0 + FLOOR)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A run with a speed of its own, uneven calls, and one call in 50 descheduled.
    fn run(random: &mut fastrand::Rng, calls: u64, ns: f64) -> Sample {
        let speed = 0.95 + 0.1 * random.f64();
        let mut call = || {
            let stall = if random.u8(..50) == 0 {
                4e6 * random.f64()
            } else {
                0.0
            };
            (ns * speed * (1.0 + 0.15 * random.f64()) + stall) as u64
        };
        let times: Times = (0..calls).map(|_| call()).collect();
        Sample {
            calls,
            total_ns: times.sum_ns,
            times,
        }
    }

    /// In how many of 200 trials the second side is found to be slower.
    fn alarms(runs: usize, calls: [u64; 2], ns: [f64; 2]) -> usize {
        let mut random = fastrand::Rng::with_seed(7);
        let mut side = |i: usize| {
            (0..runs)
                .map(|_| run(&mut random, calls[i], ns[i]))
                .collect_vec()
        };
        (0..200).filter(|_| exceeds(&side(1), &side(0))).count()
    }

    #[test]
    fn two_runs_of_one_program_raise_no_alarm() {
        for (calls, ns) in [(1, 1e6), (3, 1e5), (20, 1e7), (500, 200.0), (500, 1e5)] {
            assert_eq!(
                alarms(1, [calls; 2], [ns; 2]),
                0,
                "{calls} calls of {ns} ns"
            );
        }
        assert!(alarms(3, [100; 2], [1e6; 2]) <= 2);
    }

    #[test]
    fn one_run_a_side_shows_longer_calls_and_more_calls() {
        assert_eq!(alarms(1, [200; 2], [1e6, 1.5e6]), 200);
        assert_eq!(alarms(1, [1; 2], [1e8, 2e8]), 200);
        assert_eq!(alarms(1, [200, 300], [1e6; 2]), 200);
    }

    #[test]
    fn several_runs_show_what_one_cannot() {
        assert_eq!(alarms(1, [100; 2], [1e7, 1.1e7]), 0);
        assert!(alarms(8, [100; 2], [1e7, 1.1e7]) >= 190);
    }
}
