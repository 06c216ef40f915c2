//! How far a time may move between runs of one program, and so what growth is real.
//!
//! Calls within a run are not independent: they share a clock speed, a memory layout and the
//! machine's other work. So a test on their standard error would call almost any change real.
//! Other work only ever lengthens calls, though, and it spares some. So a side is judged by its
//! quick calls in its quickest runs, and by its totals only where the runs agree on them.

use std::ops::Range;

use granum_tools::format::Times;
use itertools::Itertools;

use super::sizes::sizes;

/// How far even the steadiest kernel may move between two runs.
pub(super) const FLOOR: f64 = 0.10;
/// The least change that agreeing runs can show.
const FLOOR_OF_SEVERAL: f64 = 0.03;
/// How far the time of a single call may move between two runs.
const FLOOR_OF_ONE_CALL: f64 = 0.5;
/// What one descheduling or a burst of page faults can add to a run of few calls, in ns.
const HICCUP_NS: f64 = 20e6;
/// What a turn of another process adds to a call, in ns.
const TIME_SLICE_NS: f64 = 4e6;
/// How far the time of any call may move with the state of caches and sleeping workers, in ns.
const JITTER_NS: f64 = 1e3;
/// The percentile by which the calls of a size are measured.
const QUICK: f64 = 10.0;
/// The percentiles that must bear a change out. The first four suffice if the runs agree.
const WITNESSES: [f64; 6] = [0.0, 2.0, QUICK, 25.0, 50.0, 75.0];
/// The fewest calls among which some are likely to be undisturbed.
const MANY_CALLS: f64 = 9.5;
/// Student's t for a two-sided 99.5 % interval, by degrees of freedom from 1; the last is for more.
const STUDENT: [f64; 10] = [127.3, 14.09, 7.45, 5.60, 4.77, 4.32, 4.03, 3.83, 3.69, 3.58];
/// The most runs a side that are ever advised.
const MOST_RUNS: usize = 100;

/// One kernel, region or wall time in one run.
#[derive(Debug, Default)]
pub(super) struct Sample {
    pub(super) calls: u64,
    pub(super) total_ns: u64,
    pub(super) times: Times,
}

/// By what fraction `high` takes longer than `low`, in all or a call, if that is beyond noise.
pub(super) fn growth(high: &[Sample], low: &[Sample]) -> Option<f64> {
    let found = [
        longer_calls(high, low),
        more_calls(high, low),
        longer_totals(high, low),
    ];
    found.into_iter().flatten().reduce(f64::max)
}

/// By what fraction the quick calls of `after` take longer, whether or not that is noise.
pub(super) fn call_change(before: &[Sample], after: &[Sample]) -> f64 {
    let sizes = Size::all(after, before);
    let time = |side| sizes.iter().map(|size| size.quick_ns(side)).sum::<f64>();
    time(after) / time(before).max(1e-9) - 1.0
}

/// About how many runs a side would tell whether a `change` of the total is real.
pub(super) fn runs_needed(before: &[Sample], after: &[Sample], change: f64) -> Option<usize> {
    let spread = variance(before, after).map_or(FLOOR / 2.0, f64::sqrt);
    let tells = |&runs: &usize| {
        let error = spread * (2.0 / runs as f64).sqrt();
        student(2 * runs - 2).is_some_and(|t| change.ln_1p().abs() > t * error)
    };
    ((before.len().min(after.len()) + 1).max(3)..=MOST_RUNS).find(tells)
}

/// The calls of one size: the percentiles between which they lie.
struct Size(Range<f64>);

impl Size {
    fn all(high: &[Sample], low: &[Sample]) -> Vec<Self> {
        let runs = low.iter().chain(high).map(|sample| &sample.times);
        sizes(&runs.collect_vec()).into_iter().map(Self).collect()
    }

    fn part(&self) -> f64 {
        (self.0.end - self.0.start) / 100.0
    }

    fn calls(&self, sample: &Sample) -> f64 {
        self.part() * sample.times.count as f64
    }

    /// A percentile of this size's calls in one run.
    fn percentile_ns(&self, sample: &Sample, percent: f64) -> f64 {
        // The jump below a size lies a little differently in each run.
        let percent = percent.max(if self.0.start > 0.0 { 25.0 } else { 0.0 });
        let percent = self.0.start + self.part() * percent;
        sample.times.percentile_ns(percent) as f64
    }

    /// That percentile in each run of a side, lowest first.
    fn percentiles_ns(&self, side: &[Sample], percent: f64) -> Vec<f64> {
        let all = side.iter().map(|run| self.percentile_ns(run, percent));
        all.sorted_by(f64::total_cmp).collect()
    }

    /// What this size adds to the time of a mean call, when nothing disturbs it.
    fn quick_ns(&self, side: &[Sample]) -> f64 {
        self.part() * self.percentiles_ns(side, QUICK)[0]
    }

    fn exceeds(&self, high: &[Sample], low: &[Sample]) -> bool {
        let mut pairs = high.iter().cartesian_product(low);
        self.quickest_runs_differ(high, low) || pairs.all(|(a, b)| self.one_run_exceeds(a, b))
    }

    /// Compares the lowest that each percentile is in any run of a side.
    fn quickest_runs_differ(&self, high: &[Sample], low: &[Sample]) -> bool {
        let runs = high.len().min(low.len());
        if runs < 2
            || high
                .iter()
                .chain(low)
                .any(|run| self.calls(run) < MANY_CALLS)
        {
            return false;
        }
        let moved = |percent: f64, least: f64| {
            let [high, low] = [high, low].map(|side| self.percentiles_ns(side, percent)[0]);
            high > low * (1.0 + least) + JITTER_NS / 4.0
        };
        let floor = FLOOR * (3.0 / runs as f64).max(1.0);
        let gap = |side| {
            let quick = self.percentiles_ns(side, QUICK);
            quick[1] / quick[0].max(1.0) - 1.0
        };
        let runs_agree = moved(QUICK, floor.max(2.0 * gap(high).max(gap(low))));
        let all_moved = |percents: &[f64], least| percents.iter().all(|&it| moved(it, least));
        // One lucky run is no change.
        let middle = |side: &[Sample]| self.percentiles_ns(side, QUICK)[(side.len() - 1) / 2];
        middle(high) > middle(low)
            && (all_moved(&WITNESSES, floor)
                || runs_agree && all_moved(&WITNESSES[..4], floor / 2.0))
    }

    /// Whether all these calls moved by more than they are spread.
    fn one_run_exceeds(&self, high: &Sample, low: &Sample) -> bool {
        let calls = self.calls(high).min(self.calls(low));
        let width = |run| self.percentile_ns(run, 85.0) / self.percentile_ns(run, 0.0).max(1.0);
        let width = (width(high).max(width(low)) - 1.0).min(1.0);
        let noise = (FLOOR + width).max(FLOOR_OF_ONE_CALL / calls.sqrt());
        // A size above the lowest may be no more than the calls that were disturbed.
        let disturbance_ns = if self.0.start > 0.0 {
            TIME_SLICE_NS
        } else {
            0.0
        };
        let slack_ns = JITTER_NS + HICCUP_NS / calls.powi(3) + disturbance_ns;
        WITNESSES.iter().all(|&percent| {
            let [high, low] = [high, low].map(|run| self.percentile_ns(run, percent));
            high > low * (1.0 + noise) + slack_ns
        })
    }
}

/// The growth of the time of a call, from the sizes that really moved either way.
fn longer_calls(high: &[Sample], low: &[Sample]) -> Option<f64> {
    // Fewer and larger calls that take less time in all are no loss.
    let [fewest, quickest] = [calls, total].map(|figure| least_growth(low, high, figure));
    if fewest > FLOOR && quickest > FLOOR {
        return None;
    }
    let sizes = Size::all(high, low);
    let moved = (sizes.iter()).filter(|size| size.exceeds(high, low) || size.exceeds(low, high));
    let added_ns: f64 = moved.map(|it| it.quick_ns(high) - it.quick_ns(low)).sum();
    let base_ns: f64 = sizes.iter().map(|size| size.quick_ns(low)).sum();
    Some(added_ns / base_ns.max(1e-9)).filter(|&growth| growth > FLOOR_OF_SEVERAL)
}

/// Counts have no noise, so more calls are real unless shorter ones make up for them.
fn more_calls(high: &[Sample], low: &[Sample]) -> Option<f64> {
    let more = least_growth(high, low, calls);
    let growth = (1.0 + more) * (1.0 + call_change(low, high)) - 1.0;
    let follows = 1.0 + growth > (1.0 + more).sqrt() && mean_log(high) > mean_log(low);
    (more > FLOOR && follows).then(|| growth.min(more))
}

/// A t-test on the logarithms of the runs' totals.
fn longer_totals(high: &[Sample], low: &[Sample]) -> Option<f64> {
    let variance = variance(high, low)?;
    let error = (variance / high.len() as f64 + variance / low.len() as f64).sqrt();
    // Other work on the machine lengthens some calls and spares the quick ones, so a change
    // that spares them too needs stronger evidence.
    let quick = (1.0 + least_growth(high, low, calls)) * (1.0 + call_change(low, high));
    let doubt = if quick > 1.0 + FLOOR_OF_SEVERAL {
        1.0
    } else {
        3.0
    };
    let least = doubt * student(high.len() + low.len() - 2)? * error;
    let change = mean_log(high) - mean_log(low);
    // Among few calls none may be undisturbed, so only what every pair of runs shows counts.
    let has_many = (high.iter().chain(low)).all(|run| run.calls as f64 >= MANY_CALLS);
    let shown = if has_many || high.len().min(low.len()) > 3 {
        change.exp_m1()
    } else {
        least_growth(high, low, total)
    };
    (change > least && shown > FLOOR_OF_SEVERAL).then_some(shown)
}

fn calls(sample: &Sample) -> u64 {
    sample.calls
}

fn total(sample: &Sample) -> u64 {
    sample.total_ns
}

/// The fraction by which a figure in any run of `high` exceeds that in any run of `low`.
fn least_growth(high: &[Sample], low: &[Sample], figure: fn(&Sample) -> u64) -> f64 {
    let [high, low] = [high.iter().map(figure).min(), low.iter().map(figure).max()];
    high.unwrap_or(0) as f64 / low.unwrap_or(0).max(1) as f64 - 1.0
}

fn log(sample: &Sample) -> f64 {
    (sample.total_ns as f64).ln_1p()
}

fn mean_log(side: &[Sample]) -> f64 {
    side.iter().map(log).sum::<f64>() / side.len() as f64
}

/// The variance of the logarithm of a run's total within a side, if a side has several runs.
fn variance(one: &[Sample], other: &[Sample]) -> Option<f64> {
    let squares = |side: &[Sample]| {
        let mean = mean_log(side);
        (side.iter().map(|run| (log(run) - mean).powi(2))).sum::<f64>()
    };
    let freedom = one.len() + other.len() - 2;
    (freedom > 0).then(|| (squares(one) + squares(other)) / freedom as f64)
}

fn student(freedom: usize) -> Option<f64> {
    STUDENT[..freedom.min(STUDENT.len())].last().copied()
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
        (0..200)
            .filter(|_| growth(&side(1), &side(0)).is_some())
            .count()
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
        assert!(alarms(1, [1; 2], [1e8, 2e8]) >= 195);
        assert_eq!(alarms(1, [200, 300], [1e6; 2]), 200);
    }

    #[test]
    fn several_runs_show_what_one_cannot() {
        assert_eq!(alarms(1, [100; 2], [1e7, 1.1e7]), 0);
        assert!(alarms(8, [100; 2], [1e7, 1.1e7]) >= 190);
    }

    /// A run beside other work, which takes a turn of 3 ms in a part of the calls that is its own.
    fn busy_run(random: &mut fastrand::Rng, sizes_ns: &[f64]) -> Sample {
        let (speed, disturbed) = (0.97 + 0.06 * random.f64(), random.f64());
        let mut call = |&ns: &f64| {
            let is_hit = random.f64() < disturbed * (ns / 3e6).min(0.6);
            (ns * speed * (1.0 + 0.1 * random.f64()) + if is_hit { 3e6 } else { 0.0 }) as u64
        };
        let times: Times = sizes_ns.iter().cycle().take(300).map(&mut call).collect();
        Sample {
            calls: times.count,
            total_ns: times.sum_ns,
            times,
        }
    }

    /// In how many of 200 trials, of three runs a side, a gate at 10 % fails.
    fn busy_alarms(before: &[f64], after: &[f64]) -> usize {
        let mut random = fastrand::Rng::with_seed(8);
        let mut side = |sizes| [(); 3].map(|()| busy_run(&mut random, sizes));
        let fails = |_: &_| growth(&side(after), &side(before)) > Some(0.1);
        (0..200).filter(fails).count()
    }

    #[test]
    fn a_busy_machine_hides_no_loss_and_raises_few_alarms() {
        for ns in [2e4, 3e5, 2e6] {
            assert!(busy_alarms(&[ns], &[ns]) <= 2, "{ns}");
            assert!(busy_alarms(&[ns], &[1.3 * ns]) >= 195, "{ns}");
        }
    }

    #[test]
    fn a_loss_in_one_size_counts_by_its_part_of_the_time() {
        let levels = [2e4, 8e4, 32e4];
        assert!(busy_alarms(&levels, &levels) <= 2);
        assert!(busy_alarms(&levels, &[2e4, 8e4, 48e4]) >= 170);
        assert!(busy_alarms(&levels, &[3e4, 8e4, 32e4]) <= 2);
    }

    #[test]
    fn a_smaller_change_needs_more_runs() {
        let mut random = fastrand::Rng::with_seed(9);
        let side = [(); 2].map(|()| run(&mut random, 50, 1e6));
        let needed = [0.5, 0.05, 0.0].map(|change| runs_needed(&side, &side, change));
        assert!(needed[0] == Some(3) && needed[1] > Some(3) && needed[2].is_none());
    }
}
