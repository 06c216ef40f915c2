//! Each planted cause is named, and its healthy twin gets no finding.
//!
//! The programs must be optimised and have the machine to themselves, so `scripts/test-release`
//! runs this, and it is one test.

use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

const PLANTED: &str = env!("CARGO_BIN_EXE_planted");

/// A cause, its forms, the finding that names it, and words that the finding must have.
const CASES: [(&str, &str, &str, &str); 9] = [
    (
        "memory",
        "closure kernel rayon",
        "memory_bound",
        "move fewer bytes",
    ),
    (
        "call",
        "closure kernel rayon",
        "scalar_loop",
        "a call, to exp",
    ),
    (
        "branch",
        "closure kernel rayon",
        "scalar_loop",
        "depends on a float",
    ),
    ("lock", "closure rayon", "waiting_workers", "lock_contended"),
    (
        "few-items",
        "closure kernel rayon",
        "idle_workers",
        "only 1 item",
    ),
    (
        "unlabelled",
        "closure kernel rayon",
        "unlabelled_code",
        "shuffle_table",
    ),
    (
        "stride",
        "closure kernel rayon",
        "far_from_limit",
        "strided",
    ),
    (
        "short-rows",
        "closure kernel",
        "far_from_limit",
        "extent is only 2",
    ),
    (
        "narrow-tile",
        "closure kernel",
        "far_from_limit",
        "`tile` is only 1",
    ),
];

/// The kind and the text of each finding of one run.
fn findings(folder: &Path, backend: &str, arguments: &str) -> Vec<(String, String)> {
    let mut planted = Command::new(PLANTED);
    planted
        .args(arguments.split_whitespace())
        .current_dir(folder);
    planted.envs([
        ("GRANUM_TOOLS", "timer,hotspots"),
        ("GRANUM_CACHE", "cache"),
    ]);
    let ran = planted.env("GRANUM_BACKEND", backend).output().unwrap();
    assert!(ran.status.success(), "{ran:?}");
    let mut granum = Command::new(Path::new(PLANTED).with_file_name("granum"));
    let report = granum
        .args(["report", "--format", "json"])
        .current_dir(folder);
    let report: Value = serde_json::from_slice(&report.output().unwrap().stdout).unwrap();
    let all = report["findings"].as_array().unwrap().iter();
    all.map(|it| (it["kind"].as_str().unwrap().to_owned(), it.to_string()))
        .collect()
}

/// The host of a virtual machine may disturb a run, so each has three tries.
fn check(folder: &Path, backend: &str, arguments: &str, expected: Option<(&str, &str)>) {
    let mut tries = Vec::new();
    let is_right = (0..3).any(|_| {
        tries.push(findings(folder, backend, arguments));
        let found = &tries[tries.len() - 1];
        match expected {
            Some((kind, words)) => found.iter().any(|it| it.0 == kind && it.1.contains(words)),
            // A short run on a GPU leaves that idle while it opens.
            None if backend == "gpu" => found.iter().all(|it| it.0 != "compiling"),
            None => found.is_empty(),
        }
    });
    assert!(is_right, "planted {arguments}: {tries:#?}");
}

#[test]
fn every_cause_is_named_and_no_twin_is_blamed() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    for (cause, forms, kind, words) in CASES {
        for form in forms.split(' ') {
            check(
                folder,
                "cpu",
                &format!("{cause} {form}"),
                Some((kind, words)),
            );
            // These have the twin of the case before.
            if !["branch", "unlabelled", "narrow-tile"].contains(&cause) {
                check(folder, "cpu", &format!("{cause} {form} --healthy"), None);
            }
        }
    }
    check(
        folder,
        "gpu",
        "recompiling kernel",
        Some(("compiling", "scratch memory")),
    );
    check(folder, "gpu", "recompiling kernel --healthy", None);

    // Each of these spins until its input closes, which it does in a panic too.
    let spinner = |_| {
        let mut shell = Command::new("sh");
        shell.args(["-c", "while :; do :; done & read _; kill $!"]);
        shell.stdin(Stdio::piped()).spawn().unwrap()
    };
    let spinners = Vec::from_iter((0..rayon::current_num_threads()).map(spinner));
    check(
        folder,
        "cpu",
        "call kernel --healthy",
        Some(("busy_machine", "not trust")),
    );
    for mut spinner in spinners {
        spinner.wait().unwrap();
    }
}
