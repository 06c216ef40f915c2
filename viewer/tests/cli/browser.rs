//! Makes pages, and has `tests/browser/page.test.js` try them in Chromium.

use std::path::Path;

use serde_json::json;

use crate::runs::{HOSTILE, MS, kernel, on_rank, profile, record};
use crate::support::{Scratch, stderr};

fn save_pages(scratch: &Scratch) {
    record(&scratch.path("out"), &HOSTILE);
    let folder = scratch.report("out")["source"].as_str().unwrap().to_owned();
    let trial = |tile: u32, ns: u32| json!({"setting": {"tile": tile}, "figure": ns});
    let tuned = json!({
        "key": {"label": "step", "identity": "0", "pattern": "for", "device": HOSTILE[0], "threads": 2},
        "outcome": "settled", "judge": "time", "default": {"tile": 8}, "choice": {"tile": 32},
        "gain": 1.5, "candidates": 3, "overhead_ns": 0,
        "trials": [trial(8, 300), trial(16, 400), trial(32, 200), trial(32, 210)],
    });
    scratch.save(
        &format!("{folder}/trials.json"),
        &json!({"format": "granum-trials", "version": 1, "kernels": [tuned]}),
    );
    for (rank, calls) in [(0, 30), (1, 90)] {
        let run = on_rank(rank, 3, profile(100 * MS, [kernel(HOSTILE[0], calls, MS)]));
        scratch.save(&format!("job/profile-rank{rank}.json"), &run);
    }
    let long = |number| {
        (
            format!("a{number}"),
            json!(format!("{}end", "long ".repeat(60))),
        )
    };
    let many: serde_json::Map<_, _> = (0..20).map(long).collect();
    let foreign = json!([
        {"ph": "M", "name": "thread_name", "pid": 1, "tid": 1, "args": {"name": HOSTILE[0]}},
        {"ph": "X", "name": HOSTILE[0], "pid": 1, "tid": 1, "ts": 0, "dur": 100, "args": {HOSTILE[1]: HOSTILE[0]}},
        {"ph": "B", "name": "request", "pid": 1, "tid": 1, "ts": 10, "args": many},
        {"ph": "E", "pid": 1, "tid": 1, "ts": 90, "args": {"id": 1_234_567_890_123_456_789_u64, "zero": 0, "type": ""}},
        {"ph": "b", "name": "io", "cat": "net", "id": 1, "pid": 1, "ts": 10},
        {"ph": "e", "name": "io", "cat": "net", "id": 1, "pid": 1, "ts": 50},
        {"ph": "C", "name": "heap", "pid": 1, "ts": 20, "args": {"used": 7}},
        {"ph": "i", "name": "tick", "pid": 1, "ts": 30},
    ]);
    scratch.save("foreign", &foreign);
    scratch.write("empty", "[]");
    for name in ["out", "job", "foreign", "empty"] {
        scratch.stdout(&["view", name, "-o", &format!("{name}.html")]);
        scratch.save(&format!("{name}.json"), &scratch.report(name));
        scratch.write(&format!("{name}.txt"), scratch.stdout(&["report", name]));
    }
    scratch.stdout(&[
        "diff",
        "job/profile-rank0.json",
        "job/profile-rank1.json",
        "-o",
        "diff.html",
    ]);
}

#[test]
#[ignore = "needs chromium, nodejs, and `npm ci` in viewer/"]
fn the_pages_work_in_chromium() {
    let scratch = Scratch::new();
    save_pages(&scratch);
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/browser/page.test.js");
    let output = scratch.command("node").arg(script).output().unwrap();
    let log = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{log}{}", stderr(&output));
}
