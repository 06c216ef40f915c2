//! `granum tuning`.

use granum_tools::format::tuning::{Entry, Status, TuningFile};
use serde_json::{Value, json};

use crate::support::Scratch;

const FILE: &str = "granum-out/tuning.json";

fn key(label: &str) -> Value {
    json!({"label": label, "identity": "01", "pattern": "for", "policy": "md_range",
           "size": [512, 512], "device": "cpu", "threads": 8})
}

fn with(mut object: Value, field: &str, value: impl Into<Value>) -> Value {
    object[field] = value.into();
    object
}

fn entry(key: Value, side: u32) -> Value {
    json!({"key": key, "status": "settled", "choice": {"tile_0": side, "tile_1": 8},
           "default": {"tile_0": 2, "tile_1": 8}, "gain": 1.5, "updated": "2026-01-31T09:30:00Z"})
}

fn write(scratch: &Scratch, name: &str, entries: &[Value]) {
    let file = json!({"format": "granum-tuning", "version": 1, "entries": entries});
    scratch.write(name, file.to_string());
}

fn write_run(scratch: &Scratch, kernels: &[(Value, &str)]) {
    let kernel = |(key, outcome): &(Value, &str)| {
        let tile = json!({"tile_0": 2, "tile_1": 8});
        json!({"key": key, "outcome": outcome, "judge": "time", "default": tile, "choice": tile,
               "gain": null, "candidates": 0, "overhead_ns": 0, "trials": []})
    };
    let trials = json!({"format": "granum-trials", "version": 1,
                        "kernels": kernels.iter().map(kernel).collect::<Vec<_>>()});
    scratch.write("granum-out/one/trials.json", trials.to_string());
}

fn entries(scratch: &Scratch) -> Vec<Entry> {
    let file = TuningFile::read(&scratch.path(FILE)).unwrap().unwrap();
    file.entries().cloned().collect()
}

fn choices(scratch: &Scratch) -> Vec<String> {
    let line = |entry: &Entry| format!("{} {} {}", entry.key.label, entry.status, entry.choice);
    entries(scratch).iter().map(line).collect()
}

#[test]
fn says_why_the_newest_run_did_not_use_an_entry() {
    let scratch = Scratch::new();
    let cases = [
        (key("a"), "saved", "  used"),
        (
            with(key("b"), "identity", "02"),
            "settled",
            "not used: its source changed",
        ),
        (
            with(key("c"), "threads", 4),
            "settled",
            "not used: it ran with 4 threads",
        ),
        (
            with(key("d"), "device", "H100"),
            "settled",
            "not used: it ran on H100",
        ),
        (
            with(key("e"), "size", [64, 64]),
            "settled",
            "not used: it ran at 64x64",
        ),
        (
            key("f"),
            "illegal",
            "not used: the choice is not legal there",
        ),
        (
            key("other"),
            "settled",
            "not used: no such kernel asked for a choice",
        ),
    ];
    let labels = ["a", "b", "c", "d", "e", "f", "g\n\u{1b}[2J"];
    write(&scratch, FILE, &labels.map(|label| entry(key(label), 32)));
    write_run(
        &scratch,
        &cases.clone().map(|(key, outcome, _)| (key, outcome)),
    );
    let shown = scratch.stdout(&["tuning"]);
    let rows: Vec<_> = shown
        .lines()
        .filter(|line| line.contains("tile 32"))
        .collect();
    assert_eq!(rows.len(), cases.len(), "{shown}");
    for (row, (.., fate)) in rows.iter().zip(cases) {
        assert!(row.ends_with(fate) && row.contains("1.50×"), "{row}");
    }
    assert!(!shown.contains('\u{1b}'));
    assert_eq!(
        scratch
            .stdout(&["tuning", "show", "c"])
            .matches("tile_0")
            .count(),
        1
    );
}

#[test]
fn merges_by_firmness_and_then_by_age() {
    let scratch = Scratch::new();
    let newer = |entry| with(entry, "updated", "2026-02-01T00:00:00Z");
    let pinned = with(entry(key("a"), 4), "status", "pinned");
    write(
        &scratch,
        FILE,
        &[pinned, entry(key("b"), 4), newer(entry(key("c"), 4))],
    );
    let theirs = [
        newer(entry(key("a"), 16)),
        newer(entry(key("b"), 16)),
        entry(key("c"), 16),
        entry(key("d"), 16),
    ];
    write(&scratch, "theirs.json", &theirs);
    scratch.stdout(&["tuning", "merge", "theirs.json"]);
    let expected = [
        "a pinned tile 4",
        "b settled tile 16",
        "c settled tile 4",
        "d settled tile 16",
    ];
    assert_eq!(
        choices(&scratch),
        expected.map(|start| format!("{start}x8"))
    );
}

#[test]
fn pins_and_forgets_what_is_selected() {
    let scratch = Scratch::new();
    let small = with(key("a"), "size", [64, 64]);
    write(
        &scratch,
        FILE,
        &[entry(small, 4), entry(key("a"), 4), entry(key("b"), 4)],
    );
    scratch.stdout(&["tuning", "pin", "a", "tile_1=128", "--size", "500x510"]);
    scratch.stdout(&["tuning", "pin", "b"]);
    let expected = [
        "a settled tile 4x8",
        "a pinned tile 4x128",
        "b pinned tile 4x8",
    ];
    assert_eq!(choices(&scratch), expected);
    let gains: Vec<_> = entries(&scratch).iter().map(|entry| entry.gain).collect();
    assert_eq!(gains, [Some(1.5), None, Some(1.5)]);

    scratch.stdout(&["tuning", "forget", "a"]);
    assert_eq!(choices(&scratch), expected[2..]);
    scratch.stdout(&["tuning", "forget", "--all"]);
    assert_eq!(entries(&scratch), []);
}

#[test]
fn pins_a_kernel_that_was_too_brief_to_get_an_entry() {
    let scratch = Scratch::new();
    write_run(&scratch, &[(key("tiny"), "waiting")]);
    scratch.stdout(&["tuning", "pin", "tiny", "tile_0=16"]);
    assert_eq!(entries(&scratch)[0].status, Status::Pinned);
    assert_eq!(choices(&scratch), ["tiny pinned tile 16x8"]);
}

#[test]
fn a_mistake_is_named_and_changes_nothing() {
    let scratch = Scratch::new();
    assert!(scratch.refusal(&["tuning"]).contains("does not exist"));
    write(&scratch, FILE, &[entry(key("a"), 4)]);
    write(&scratch, "good.json", &[entry(key("b"), 4)]);
    scratch.write("cut.json", "{\"format\": \"granum-tuning\",\n");
    let before = entries(&scratch);
    let cases: [(&[&str], _); 8] = [
        (&["pin", "z"], "no entry"),
        (&["pin", "a", "tile=4"], "it has tile_0, tile_1"),
        (&["pin", "a", "tile_0=big"], "must be a number"),
        (&["pin", "a", "32"], "NAME=VALUE"),
        (&["forget"], "LABEL"),
        (&["forget", "a", "--threads", "3"], "no entry"),
        (&["merge", "good.json", "cut.json"], "line 2"),
        (&["--file", "cut.json", "forget", "--all"], "line 2"),
    ];
    for (args, cause) in cases {
        let said = scratch.refusal(&[&["tuning"], args].concat());
        assert!(said.contains(cause), "{said}");
        assert_eq!(entries(&scratch), before);
    }
}

#[test]
fn report_sends_a_tuning_file_to_this_command() {
    let scratch = Scratch::new();
    write(&scratch, FILE, &[]);
    assert!(scratch.refusal(&["report", FILE]).contains("granum tuning"));
}
