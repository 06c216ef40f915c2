//! The events and the tuning requests of the three patterns.

use std::panic::catch_unwind;

use granum::prelude::*;
use granum::tool::record::Recorder;
use granum::tool::{Device, Offer, Shape, ShapeKind};
use granum::{Reducer, record, with_tools};

use crate::support::{Pick, calls, kernels, lines, pool};

const BACKENDS: [(Backend, Device); 2] = [
    (Backend::Serial, Device::SERIAL),
    (Backend::Cpu, Device::CPU),
];

fn each_pattern(len: usize, backend: Backend) {
    parallel_for("f", len.on(backend), each_index(drop));
    assert_eq!(
        parallel_reduce("r", len.on(backend), Sum, each_index(|_| 1)),
        len
    );
    let scan = Scan::new(each_index(|_| 1), ().each_with(|_, (), _| ()));
    assert_eq!(parallel_scan("s", len.on(backend), Sum, scan), len);
}

/// A legal shape that is not the default.
fn other(offer: &Offer<'_>) -> Shape {
    offer
        .legal()
        .into_iter()
        .rfind(|shape| *shape != offer.default)
        .unwrap_or(offer.default)
}

#[test]
fn each_makes_a_pair_of_events_even_when_empty_and_a_result_is_waited_for() {
    for (backend, device) in BACKENDS {
        for len in [0, 1000] {
            let events = record(|| each_pattern(len, backend));
            let expected = [
                "begin for f",
                "end for f",
                "begin reduce r",
                "end reduce r",
                "begin fence granum::parallel_reduce: result",
                "end fence granum::parallel_reduce: result",
                "begin scan s",
                "end scan s",
                "begin fence granum::parallel_scan: total",
                "end fence granum::parallel_scan: total",
            ];
            assert_eq!(lines(&events), expected);
            assert!(
                kernels(&events)
                    .iter()
                    .all(|kernel| kernel.device == device && *kernel.extents == [len])
            );
        }
    }
}

#[test]
fn the_order_is_begin_request_kernel_end_report() {
    let tuner = Pick::new(other);
    let body = |index| {
        if index == [0, 0] {
            tuner.note("kernel")
        }
    };
    let work = || parallel_for("k", MdRange::new([0, 0], [64, 64]), each_index(body));
    with_tools(vec![Box::new(tuner.clone())], work).unwrap();
    assert_eq!(tuner.log(), ["begin", "choose k", "kernel", "end", "timed"]);
}

#[test]
fn a_kernel_that_panics_ends_untimed_and_the_next_one_runs() {
    for (backend, _) in BACKENDS {
        let (tuner, recorder) = (Pick::new(other), Recorder::new());
        let policy = MdRange::new([0, 0], [64, 64]).on(backend);
        let work = || {
            let bad = || {
                parallel_for(
                    "bad",
                    policy,
                    each_index(|index| assert_ne!(index, [63, 63])),
                )
            };
            assert!(catch_unwind(bad).is_err());
            parallel_for("next", policy, each_index(drop));
        };
        with_tools(
            vec![Box::new(tuner.clone()), Box::new(recorder.clone())],
            work,
        )
        .unwrap();
        assert_eq!(tuner.log()[..4], ["begin", "choose bad", "end", "untimed"]);
        assert_eq!(calls(&recorder.take()), ["bad 1", "next 1"]);
    }
}

#[test]
fn a_closure_with_no_label_is_known_to_tools_and_tuners_by_its_call_site() {
    let (tuner, recorder) = (Pick::new(other), Recorder::new());
    let policy = MdRange::new([0, 0], [64, 64]);
    let (work, line) = (|| parallel_for("", policy, each_index(drop)), line!());
    with_tools(
        vec![Box::new(tuner.clone()), Box::new(recorder.clone())],
        work,
    )
    .unwrap();
    let label = kernels(&recorder.take())[0].label;
    assert!(
        label.as_str().starts_with(&format!("{}:{line}:", file!())),
        "{label}"
    );
    assert_eq!(tuner.log()[1], format!("choose {label}"));
}

#[test]
fn what_the_user_fixed_is_never_offered_or_changed() {
    let (tuner, recorder) = (Pick::new(other), Recorder::new());
    let work = || {
        parallel_for("chunk", 100_000.chunk(16), each_index(drop));
        parallel_for(
            "tile",
            MdRange::new([0, 0], [64, 64]).tile([4, 8]),
            each_index(drop),
        );
        parallel_for(
            "team",
            Teams::new(8).size(2).vector_length(4),
            ().each_team(|_, ()| ()),
        );
        parallel_for(
            "lanes",
            Teams::new(8).size(2),
            ().each_team(|team, ()| assert_eq!(team.size(), 2)),
        );
    };
    pool(2)
        .install(|| {
            with_tools(
                vec![Box::new(tuner.clone()), Box::new(recorder.clone())],
                work,
            )
        })
        .unwrap();
    let offers: Vec<_> = tuner
        .log()
        .into_iter()
        .filter(|line| line.starts_with("choose"))
        .collect();
    assert_eq!(offers, ["choose lanes"]);
    let shapes: Vec<_> = kernels(&recorder.take())
        .iter()
        .map(|kernel| kernel.shape)
        .collect();
    assert_eq!(
        shapes[..3],
        [Shape::chunk(16), Shape::tile(&[4, 8]), Shape::team(2, 4)]
    );
}

#[test]
fn every_automatic_policy_is_tuned_with_any_reducer_and_stays_automatic() {
    struct Custom;
    impl Reducer<usize> for Custom {
        fn identity(&self) -> usize {
            0
        }
        fn join(&self, left: usize, right: usize) -> usize {
            left + right
        }
    }
    let (flat, plane, cube) = (
        100_000,
        MdRange::new([0; 2], [64; 2]),
        MdRange::new([0; 3], [32; 3]),
    );
    let teams = Teams::new(8);
    let work = || {
        macro_rules! patterns {
            ($policy:expr, $count:expr, $kernel:ident) => {
                parallel_for("k", $policy, ().$kernel(|_, ()| ()));
                assert_eq!(
                    parallel_reduce("k", $policy, Sum, ().$kernel(|_, ()| 1)),
                    $count
                );
                assert_eq!(
                    parallel_reduce("k", $policy, Custom, ().$kernel(|_, ()| 1)),
                    $count
                );
            };
        }
        patterns!(flat, flat, each);
        patterns!(plane, 64 * 64, each);
        patterns!(cube, 32 * 32 * 32, each);
        patterns!(teams, 8, each_team);
    };
    let shapes = |pick| {
        let recorder = Recorder::new();
        with_tools(
            vec![Box::new(Pick::new(pick)), Box::new(recorder.clone())],
            work,
        )
        .unwrap();
        kernels(&recorder.take())
            .iter()
            .map(|kernel| kernel.shape)
            .collect::<Vec<_>>()
    };
    let pool = pool(2);
    let [before, tuned, after] = pool.install(|| {
        [
            shapes(|offer| offer.default),
            shapes(other),
            shapes(|offer| offer.default),
        ]
    });
    let kinds = [
        ShapeKind::Chunk,
        ShapeKind::Tile,
        ShapeKind::Tile,
        ShapeKind::Team,
    ];
    assert_eq!(
        tuned.iter().map(Shape::kind).collect::<Vec<_>>(),
        kinds.map(|kind| [kind; 3]).concat()
    );
    assert!(
        tuned
            .iter()
            .zip(&before)
            .all(|(tuned, before)| tuned != before),
        "{tuned:?}"
    );
    assert_eq!(after, before);
}

#[test]
fn what_a_kernel_does_on_any_thread_is_inside_it() {
    let events = pool(4).install(|| {
        record(|| {
            let _region = region("r");
            let inner = |_| {
                std::thread::sleep(std::time::Duration::from_micros(200));
                parallel_for("inner", 1, each_index(drop));
            };
            parallel_for("outer", 100, each_index(inner));
        })
    });
    assert_eq!(calls(&events), ["r/outer 1", "r/outer/inner 100"]);
}

#[cfg(feature = "macros")]
#[test]
fn a_function_with_no_label_is_known_to_tools_and_tuners_by_its_name() {
    #[granum::kernel]
    fn fill(_i: usize, out: &mut u32) {
        *out = 1;
    }
    let (tuner, recorder) = (Pick::new(other), Recorder::new());
    let mut ones = vec![0_u32; 100_000];
    let work = || parallel_for("", ones.len().on(Backend::Cpu), fill(&mut ones)).unwrap();
    pool(2)
        .install(|| {
            with_tools(
                vec![Box::new(tuner.clone()), Box::new(recorder.clone())],
                work,
            )
        })
        .unwrap();
    let label = kernels(&recorder.take())[0].label;
    assert!(label.as_str().ends_with("fill"), "{label}");
    assert_eq!(tuner.log()[1], format!("choose {label}"));
}
