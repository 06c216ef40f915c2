//! Regions, sections, marks and metadata, used well and badly.

use std::panic::catch_unwind;
use std::{mem, thread};

use granum::tool::record::{Event, Recorder};
use granum::{LabelledExt, Section, record, region};
use granum_host::{Host, Options};
use rayon::prelude::*;

use crate::support::{calls, kernel, lines};

/// The events without the warnings, and the one warning.
fn one_warning(events: &[Event]) -> (Vec<String>, String) {
    let (mut warnings, rest): (Vec<_>, _) = lines(events)
        .into_iter()
        .partition(|line| line.starts_with("warning"));
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    (rest, warnings.remove(0))
}

#[test]
fn regions_are_the_parents_of_their_kernels() {
    let events = record(|| {
        let outer = region("outer");
        kernel("a");
        {
            let _inner = region(String::from("inner"));
            kernel("a");
        }
        drop(outer);
        kernel("a");
    });
    assert_eq!(calls(&events), ["a 1", "outer/a 1", "outer/inner/a 1"]);
}

#[test]
fn guards_dropped_out_of_order_stay_balanced() {
    let events = record(|| {
        let (outer, inner) = (region("outer"), region("inner"));
        drop(outer);
        let (next, last) = (region("next"), region("last"));
        drop(inner);
        kernel("k");
        drop((last, next));
    });
    let (rest, warning) = one_warning(&events);
    assert!(
        warning.contains(r#""outer" ended before "inner""#),
        "{warning}"
    );
    assert_eq!(rest[2..4], ["end region inner", "end region outer"]);
    assert_eq!(calls(&events), ["next/last/k 1"]);
}

#[test]
fn a_region_left_open_in_a_kernel_ends_there() {
    let events = record(|| {
        granum::join("leaky", || mem::forget(region("lost")), || ());
        kernel("next");
    });
    let (rest, warning) = one_warning(&events);
    assert!(warning.contains(r#""lost""#), "{warning}");
    assert_eq!(
        rest[1..4],
        ["begin region lost", "end region lost", "end join leaky"]
    );
    assert_eq!(calls(&events), ["leaky 1", "next 1"]);
}

fn host() -> (&'static Host, Recorder) {
    let recorder = Recorder::new();
    (
        Host::start(vec![Box::new(recorder.clone())], Options::default()).0,
        recorder,
    )
}

#[test]
fn a_pop_too_many_gets_one_warning_that_names_the_last_region() {
    let (host, recorder) = host();
    host.push_region("only");
    for _ in 0..3 {
        host.pop_region();
    }
    host.push_region("next");
    host.pop_region();
    let (rest, warning) = one_warning(&recorder.take());
    assert!(warning.contains(r#""only""#), "{warning}");
    assert_eq!(
        rest,
        [
            "begin region only",
            "end region only",
            "begin region next",
            "end region next"
        ]
    );
}

#[test]
fn the_finish_ends_a_region_that_a_dead_thread_left_open() {
    let (host, recorder) = host();
    thread::spawn(|| host.push_region("lost")).join().unwrap();
    host.finish();
    let (rest, warning) = one_warning(&recorder.take());
    assert!(warning.contains(r#""lost" was still open"#), "{warning}");
    assert_eq!(rest, ["begin region lost", "end region lost"]);
}

#[test]
fn regions_past_the_limit_are_refused_once_and_the_rest_stay_balanced() {
    let (host, recorder) = host();
    (0..70_000).for_each(|_| _ = host.push_region("deep"));
    (0..70_000).for_each(|_| host.pop_region());
    let (rest, warning) = one_warning(&recorder.take());
    assert!(warning.contains("65536 regions are open"), "{warning}");
    assert_eq!(rest.len(), 2 * 65_536);
}

#[test]
fn a_caught_panic_leaves_events_balanced() {
    let events = record(|| {
        let panicked = catch_unwind(|| {
            let _region = region("doomed");
            (0..1).into_par_iter().labelled("bad").for_each(|_| {
                let _region = region("inside");
                panic!("on purpose");
            });
        });
        assert!(panicked.is_err());
        kernel("next");
    });
    assert_eq!(
        lines(&events)[3..6],
        ["end region inside", "end iterator bad", "end region doomed"]
    );
    assert_eq!(calls(&events), ["doomed/bad 1", "next 1"]);
}

#[test]
fn sections_overlap_restart_and_move_between_threads() {
    let events = record(|| {
        let (mut a, mut b) = (Section::new("a"), Section::new("b"));
        a.stop();
        a.start();
        a.start();
        b.start();
        a.stop();
        a.start();
        thread::spawn(move || drop(b)).join().unwrap();
    });
    let expected = "create a, create b, start a, start b, stop a, start a, stop b, destroy b, stop a, destroy a";
    assert_eq!(lines(&events).join(", ").replace(" section", ""), expected);
}

#[test]
fn marks_and_metadata_arrive() {
    let events = record(|| {
        granum::mark("here");
        granum::metadata("size", 42);
    });
    assert_eq!(lines(&events), ["mark here", "metadata size = 42"]);
}
