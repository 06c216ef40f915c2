//! The timer's totals.

use std::sync::Barrier;
use std::thread;

use granum::tool::{Device, Work};
use granum_tools::format::Kind;

use crate::support::*;

const MS: u64 = 1_000_000;

#[test]
fn totals_agree_with_the_trace_and_self_time_leaves_out_children() {
    let results = Results::of(|_| {
        let _solve = granum::region("solve");
        sleep_ms(2);
        (1..=4).for_each(|ms| kernel("step", || sleep_ms(ms)));
    });
    let (profile, events) = (results.profile(), results.events());
    let slices = select(&events, "X", "kernel");
    let mut times: Vec<_> = slices.iter().map(|slice| nanos(&slice["dur"])).collect();
    times.sort();
    let (solve, step) = (node(&profile, "solve"), node(&profile, "solve/step"));
    assert!(profile.finished && times[0] >= MS && times[3] >= 4 * MS);
    assert_eq!(
        (step.kind, step.host.count, step.open),
        (Kind::Iterator, 4, 0)
    );
    assert_eq!((step.host.min_ns, step.host.max_ns), (times[0], times[3]));
    assert_eq!(
        [step.total_ns, step.self_ns, step.wall_ns],
        [times.iter().sum::<u64>(); 3]
    );
    assert!(step.host.percentile_ns(50.0).abs_diff(times[1]) <= times[1] / 64);
    assert_eq!(solve.self_ns, solve.total_ns - step.total_ns);
}

#[test]
fn a_label_has_a_node_for_each_place_and_one_flat_row_for_each_device() {
    let profile = Results::of(|host| {
        for (region, device) in [
            ("a", Device::CPU),
            ("b", Device::CPU),
            ("b", Device::SERIAL),
        ] {
            let _region = granum::region(region);
            drop(begin(host, "axpy", device, Work::NONE));
        }
    })
    .profile();
    let mut rows: Vec<_> = profile
        .kernels()
        .iter()
        .map(|it| (it.device.clone(), it.calls()))
        .collect();
    rows.sort();
    assert_eq!(rows, [("cpu".into(), 2), ("serial".into(), 1)]);
    assert_eq!(profile.nodes.len(), 5);
}

#[test]
fn recursion_folds_into_one_row_that_counts_its_time_once() {
    fn descend(depth: u32) {
        let _region = granum::region(["even", "odd"][depth as usize % 2]);
        sleep_ms(1);
        if depth < 5 {
            descend(depth + 1);
        }
    }
    let profile = Results::of(|_| descend(0)).profile();
    let (even, odd) = (node(&profile, "even"), node(&profile, "even/odd"));
    assert_eq!(
        (profile.nodes.len(), even.host.count, odd.host.count),
        (2, 3, 3)
    );
    assert_eq!(even.total_ns, even.host.max_ns);
    assert_eq!(even.self_ns + odd.self_ns, even.total_ns);
    assert!(even.self_ns >= 3 * MS && odd.self_ns >= 3 * MS);
}

#[test]
fn calls_on_many_threads_at_once_take_no_more_than_their_parents_time() {
    let profile = Results::of(|host| {
        let _outer = granum::region("outer");
        let (here, all_inside) = (host.here(), Barrier::new(8));
        let wait = || {
            all_inside.wait();
            sleep_ms(20);
            all_inside.wait();
        };
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| here.run(|| kernel("wait", wait)));
            }
        });
    })
    .profile();
    let (outer, wait) = (node(&profile, "outer"), node(&profile, "outer/wait"));
    assert!(wait.total_ns >= 160 * MS && wait.wall_ns < wait.total_ns);
    assert!(wait.host.max_ns <= wait.wall_ns && wait.wall_ns <= outer.wall_ns);
    assert!(outer.wall_ns <= profile.wall_ns);
}

#[test]
fn rates_come_only_from_calls_that_declared_their_work() {
    let results = Results::of(|host| {
        for bytes in [4000, 0, 6000] {
            drop(begin(
                host,
                "copy",
                Device::CPU,
                Work {
                    bytes,
                    operations: 0,
                },
            ));
        }
    });
    let (profile, events) = (results.profile(), results.events());
    let slices = select(&events, "X", "kernel");
    let (copy, ns) = (
        node(&profile, "copy"),
        nanos(&slices[0]["dur"]) + nanos(&slices[2]["dur"]),
    );
    assert_eq!(
        copy.bytes.unwrap().giga_per_second(),
        Some(10_000.0 / ns as f64)
    );
    assert_eq!(copy.operations, None);
}

#[test]
fn one_costly_block_shows_as_imbalance_under_its_region() {
    let results = Results::new();
    let mut command = results.command("timer,trace", || {
        use granum::LabelledExt;
        use rayon::prelude::*;
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(4)
            .build()
            .unwrap();
        let all_started = Barrier::new(4);
        pool.install(|| {
            let _solve = granum::region("solve");
            [1000, 100, 100, 100]
                .into_par_iter()
                .with_max_len(1)
                .labelled("uneven")
                .for_each(|ms| {
                    all_started.wait();
                    sleep_ms(ms);
                });
        });
    });
    let table = stderr_of(command.env("GRANUM_WORKERS", " On "));
    let (profile, events) = (results.profile(), results.events());
    let uneven = node(&profile, "solve/uneven");
    let workers = uneven.workers.unwrap();
    assert_eq!(
        (profile.nodes.len(), workers.calls, workers.shares),
        (2, 1, 4)
    );
    assert!(workers.busy_ns >= 1300 * MS && workers.busy_ns > uneven.wall_ns);
    assert!(
        workers.imbalance() > 1.5 && table.contains("imbalance"),
        "{table}"
    );
    let shares = select(&events, "X", "share");
    assert_eq!(
        shares.iter().map(|share| nanos(&share["dur"])).sum::<u64>(),
        workers.busy_ns
    );
    let path = &select(&events, "X", "kernel")[0]["args"]["path"];
    assert!(shares.iter().all(|share| share["args"]["path"] == *path));
    assert_tracks_are_sound(&events);
}

#[test]
fn fences_sections_marks_facts_and_warnings_reach_the_profile() {
    let profile = Results::of(|host| {
        for for_tool in [false, false, true] {
            drop(host.begin_fence("read", gpu(), for_tool));
        }
        let mut section = granum::Section::new("io");
        section.start();
        section.stop();
        section.start();
        std::mem::forget(section);
        granum::mark("ready");
        granum::metadata("mesh", 64);
        host.pop_region();
    })
    .profile();
    let fences: Vec<_> = profile
        .fences
        .iter()
        .map(|it| (it.for_tool, it.times.count))
        .collect();
    assert_eq!(fences, [(false, 2), (true, 1)]);
    assert_eq!(
        (profile.sections[0].times.count, profile.sections[0].open),
        (1, 1)
    );
    assert_eq!(
        (profile.marks[0].label.as_str(), profile.marks[0].count),
        ("ready", 1)
    );
    assert_eq!(profile.metadata["mesh"], "64");
    assert!(profile.warnings[0].contains("extra pop"));
}

#[test]
fn the_summary_says_that_it_is_partial_and_a_bad_switch_is_named() {
    let results = Results::new();
    let mut command = results.command("timer", || {
        (0..100).for_each(|_| kernel("kept", || kernel("dropped", || ())));
    });
    command.envs([
        ("GRANUM_FILTER", "ke*"),
        ("GRANUM_SAMPLE", "10"),
        ("GRANUM_WORKERS", "maybe"),
    ]);
    let stderr = stderr_of(&mut command);
    for expected in [
        "10 kernel calls",
        "match ke*",
        "One call in 10",
        "GRANUM_WORKERS is \"maybe\"",
    ] {
        assert!(stderr.contains(expected), "no {expected:?} in {stderr}");
    }
    assert_eq!(
        stderr_of(
            command
                .env("GRANUM_SUMMARY", "off")
                .env("GRANUM_WORKERS", "")
        ),
        ""
    );
}

#[test]
fn wall_times_of_more_calls_than_a_lane_holds_are_those_of_the_trace() {
    let results = Results::of(|host| {
        let work = || (0..40_000).for_each(|_| drop(begin(host, "tiny", Device::CPU, Work::NONE)));
        thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(work))));
    });
    let time = |line: &str, key: &str| {
        let digits = line.split_once(key).unwrap().1.split([',', '}']).next();
        digits.unwrap().replace('.', "").parse::<u64>().unwrap()
    };
    let calls = results
        .trace_lines()
        .filter(|line| line.contains("\"cat\":\"kernel\""));
    let mut spans: Vec<_> = calls
        .map(|it| (time(&it, "\"ts\":"), time(&it, "\"dur\":")))
        .collect();
    spans.sort();
    let (mut union, mut until) = (0, 0);
    for (start, length) in spans {
        union += (start + length).saturating_sub(start.max(until));
        until = until.max(start + length);
    }
    let profile = results.profile();
    assert!(node(&profile, "tiny").wall_ns.abs_diff(union) <= union / 50);
    assert!(profile.walls.unwrap().kernels_ns.abs_diff(union) <= union / 50);
}
