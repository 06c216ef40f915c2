//! Times that come late, from a device.

use granum::tool::{NoTime, Time, Work};
use granum_tools::format::Clock;
use granum_tools::format::tables::kernel_table;

use crate::support::*;

fn at(start: Time, ns: u64) -> Time {
    Time::from_nanos(start.nanos() + ns)
}

#[test]
fn calls_without_a_good_time_are_counted_and_stay_out_of_the_totals() {
    let results = Results::of(|host| {
        let work = Work {
            bytes: 3000,
            operations: 0,
        };
        let queue = || begin(host, "scan", gpu(), work).on_device().unwrap();
        let [first, second, bad, untimed, lost, pending] = [(); 6].map(|()| queue());
        let now = Time::now();
        first.deliver(now, at(now, 1000), 0);
        second.deliver(at(now, 1000), at(now, 3000), 5_000_000);
        bad.missing(NoTime::Bad);
        untimed.missing(NoTime::Unsupported);
        drop(lost);
        std::mem::forget(pending);
    });
    let [scan] = results.profile().kernels().try_into().unwrap();
    let device = scan.on_device.as_ref().unwrap();
    assert_eq!(
        (scan.calls(), scan.clock(), scan.total_ns()),
        (6, Clock::Device, 3000)
    );
    assert_eq!(
        [
            device.times.count,
            device.bad,
            device.untimed,
            device.missing
        ],
        [2, 1, 1, 2]
    );
    assert_eq!(scan.bytes.unwrap().giga_per_second(), Some(2.0));
    assert!(kernel_table(&[scan], 1).contains(" device "));
    let events = results.events();
    assert_eq!(
        ["launch", "device"].map(|cat| select(&events, "X", cat).len()),
        [6, 2]
    );
}

#[test]
fn with_no_timestamps_the_table_says_that_it_timed_the_launch() {
    let results = Results::of(|host| {
        let work = Work {
            bytes: 3000,
            operations: 0,
        };
        begin(host, "scan", gpu(), work)
            .on_device()
            .unwrap()
            .missing(NoTime::Unsupported);
    });
    let [scan] = results.profile().kernels().try_into().unwrap();
    assert_eq!((scan.clock(), scan.bytes), (Clock::Launch, None));
    assert!(kernel_table(&[scan], 1).contains(" launch "));
}

#[test]
fn an_arrow_leads_from_each_launch_to_its_run_and_runs_never_overlap_on_a_track() {
    let results = Results::of(|host| {
        let lates = ["early", "a", "b"].map(|it| begin(host, it, gpu(), Work::NONE).on_device());
        let now = Time::now();
        let starts = [Time::from_nanos(0), at(now, 1000), at(now, 1500)];
        for (late, start) in lates.into_iter().zip(starts) {
            late.unwrap().deliver(start, at(start, 1000), 0);
        }
    });
    let events = results.events();
    assert_tracks_are_sound(&events);
    let [launches, runs, tails, heads] = [
        ("X", "launch"),
        ("X", "device"),
        ("s", "launch"),
        ("f", "launch"),
    ]
    .map(|(ph, cat)| select(&events, ph, cat));
    for call in 0..3 {
        assert_eq!(tails[call]["id"], heads[call]["id"]);
        for key in ["tid", "ts"] {
            assert_eq!(
                (&tails[call][key], &heads[call][key]),
                (&launches[call][key], &runs[call][key])
            );
        }
        assert!(nanos(&runs[call]["ts"]) > nanos(&launches[call]["ts"]));
        assert_eq!(nanos(&runs[call]["dur"]), 1000);
    }
    let names = facts(&events, "thread_name");
    assert!(
        names
            .iter()
            .any(|args| args["name"] == "GPU 0: Test GPU (2)")
    );
}
