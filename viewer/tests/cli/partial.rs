//! A trace that stopped early, and a tree that was folded, are shown for what they are.

use std::fs;

use granum_tools::format::{Kind, Node};
use serde_json::{Value, json};

use crate::runs::{MS, kernel, profile, with};
use crate::support::{Scratch, columns, stderr};

const WHY: &str = "the trace stopped before the run ended: it reached its limit";

/// A trace of one call of `step`, which then stopped.
fn stopped_trace() -> String {
    let header = json!({"format": "granum-trace", "version": 1});
    let events = json!([
        {"ph": "M", "name": "granum_path", "pid": 1, "args": {"id": 1, "label": "step"}},
        {"ph": "X", "cat": "kernel", "name": "step", "pid": 1, "tid": 1, "ts": 0, "dur": 5,
         "args": {"kind": "for", "device": "cpu", "path": 1}},
        {"ph": "M", "name": "granum_stopped", "pid": 1, "args": {"message": WHY}},
    ]);
    format!(r#"{{"otherData":{header},"traceEvents":{events}}}"#)
}

#[test]
fn a_stopped_trace_is_not_taken_for_the_whole_run() {
    let scratch = Scratch::new();
    scratch.write("run/trace.json", stopped_trace());
    let export = ["export", "run", "-o", "exported.json"];
    let told = stderr(&scratch.granum(&export).output().unwrap());
    assert!(told.contains("stopped before the run ended"), "{told}");
    for source in ["run", "exported.json"] {
        let report = scratch.report(source);
        let [coverage, why] = &report["warnings"].as_array().unwrap()[..] else {
            panic!("{}", report["warnings"]);
        };
        assert!(coverage.to_string().contains("only the start of the run"));
        assert_eq!((why, &report["finished"]), (&json!(WHY), &json!(false)));
    }
}

#[test]
fn the_page_says_that_its_timeline_is_shorter_than_its_tables() {
    let scratch = Scratch::new();
    scratch.write("run/trace.json", stopped_trace());
    scratch.save("run/profile.json", &profile(MS, [kernel("step", 9, 5000)]));
    scratch.stdout(&["view", "run", "--no-open", "-o", "page.html"]);
    let page = fs::read_to_string(scratch.path("page.html")).unwrap();
    assert!(page.contains(WHY) && page.contains("the timeline ends where the trace stopped"));
    assert_eq!(scratch.report("run")["kernels"][0]["calls"], 9);
}

#[test]
fn folded_calls_count_for_their_label_and_not_twice_for_the_run() {
    let scratch = Scratch::new();
    let nodes = [
        kernel("outer", 1, 4 * MS),
        Node::new("(other nestings, in kernels)", Kind::Region),
        with(kernel("inner", 3, MS), |node| node.parent = Some(1)),
    ];
    scratch.save("profile.json", &profile(10 * MS, nodes));
    let report = scratch.report("profile.json");
    let kernels = columns(&report["kernels"], &["label", "calls"]);
    assert_eq!(kernels, json!([["outer", 1], ["inner", 3]]));
    assert_eq!(report["regions"], json!([]));
    assert_eq!(report["kernel_share"], 0.4);
    assert!(report["warnings"][0].to_string().contains("too many ways"));
}

#[test]
fn a_foreign_tree_levels_off_and_each_name_keeps_its_totals() {
    const NAMES: usize = 40;
    const DEPTH: u64 = 25;
    let mut random = fastrand::Rng::with_seed(9);
    let (mut events, mut expected) = (Vec::new(), [[0; 2]; NAMES]);
    for start in (0..5000).map(|nest| nest * 2 * DEPTH) {
        let mut is_open = [false; NAMES];
        for depth in 0..DEPTH {
            let (name, ts, dur) = (
                random.usize(..NAMES),
                start + depth,
                2 * (DEPTH - depth) - 1,
            );
            events.push(format!(
                r#"{{"ph":"X","name":"{name}","pid":1,"tid":1,"ts":{ts},"dur":{dur}}}"#
            ));
            let is_recursive = std::mem::replace(&mut is_open[name], true);
            expected[name][0] += 1;
            expected[name][1] += if is_recursive { 0 } else { dur * 1000 };
        }
    }
    let scratch = Scratch::new();
    scratch.write("trace.json", format!("[{}]", events.join(",")));
    let mut report = scratch.report("trace.json");
    assert!(report["tree"].as_array().unwrap().len() < 70_000);
    let name = |row: &Value| row["label"].as_str().unwrap().parse::<usize>().unwrap();
    report["kernels"].as_array_mut().unwrap().sort_by_key(name);
    let totals = columns(&report["kernels"], &["calls", "total_ns"]);
    assert_eq!(totals, json!(expected.to_vec()));
}
