use std::fs;

use granum_tools::format::{Kind, Node};
use serde_json::{Value, json};

use crate::runs::{HOSTILE, MS, kernel, profile, record, with};
use crate::support::{Scratch, columns};

fn solver() -> [Node; 4] {
    let under = |parent, node| with(node, |node| node.parent = Some(parent));
    let region = with(kernel("solve", 1, 90 * MS), |node| {
        node.kind = Kind::Region;
        node.self_ns = 10 * MS;
    });
    [
        kernel("norm", 1, 5 * MS),
        region,
        under(1, kernel("norm", 10, MS)),
        under(1, kernel("step", 10, 7 * MS)),
    ]
}

#[test]
fn lists_kernels_flat_and_as_a_tree_in_each_format() {
    let scratch = Scratch::new();
    scratch.save("granum-out/a/profile.json", &profile(100 * MS, solver()));
    let report = scratch.report("granum-out");
    assert_eq!(
        columns(
            &report["kernels"],
            &["label", "kind", "calls", "total_ns", "share"]
        ),
        json!([
            ["step", "for", 10, 70 * MS, 0.7],
            ["norm", "for", 11, 15 * MS, 0.15]
        ])
    );
    assert_eq!(
        columns(&report["tree"], &["depth", "label", "calls"]),
        json!([
            [0, "solve", 1],
            [1, "step", 10],
            [1, "norm", 10],
            [0, "norm", 1]
        ])
    );
    assert_eq!(report["kernel_share"], 0.85);

    let text = scratch.stdout(&["report", "--tree"]);
    let step = text
        .lines()
        .find(|line| line.starts_with("  step "))
        .unwrap();
    assert!(
        step.contains(" 70.0 ms ") && step.contains(" 70.0 % "),
        "{text}"
    );
    let csv = scratch.stdout(&["report", "--format", "csv"]);
    assert!(csv.starts_with("label,name,kind,device,clock,calls,total_ns,"));
    assert!(
        csv.contains("\nstep,step,for,cpu,host,10,70000000,"),
        "{csv}"
    );
}

#[test]
fn a_folder_of_runs_gives_the_one_that_began_last_and_names_it() {
    let scratch = Scratch::new();
    for (name, origin) in [("b", 30), ("c", 20), ("a", 10)] {
        let mut run = profile(MS, [kernel(name, 1, 1)]);
        run.process.origin_unix_ns = origin;
        scratch.save(&format!("out/{name}/profile.json"), &run);
    }
    scratch.write("out/tuning.json", "{}");
    let text = scratch.stdout(&["report", "out"]);
    let named = std::path::Path::new("out").join("b");
    assert_eq!(text.lines().next(), named.to_str());
    assert!(!text.contains("warning"));
    fs::create_dir(scratch.path("out/blank")).unwrap();
    assert!(
        scratch
            .stdout(&["report", "out"])
            .contains("blank, recorded nothing")
    );
    assert_eq!(scratch.report("out/c")["kernels"][0]["label"], "c");
    assert_eq!(
        scratch.report("out/a/profile.json")["kernels"][0]["label"],
        "a"
    );
}

#[test]
fn a_trace_alone_gives_the_figures_of_its_profile() {
    let scratch = Scratch::new();
    record(&scratch.path("out"), &[]);
    let profiled = scratch.report("out");
    let traced = scratch.report(&format!(
        "{}/trace.json",
        profiled["source"].as_str().unwrap()
    ));
    assert_eq!(
        columns(&traced["kernels"], &["label", "kind", "clock", "calls"]),
        json!([
            ["step", "for", "host", 20],
            ["norm", "reduce", "host", 20],
            ["queued", "scan", "device", 20]
        ])
    );
    assert_eq!(traced["kernels"][2]["total_ns"], 20 * 5000);
    let fields = [
        "depth", "label", "calls", "total_ns", "self_ns", "p50_ns", "gb_per_s",
    ];
    for table in ["kernels", "regions", "tree"] {
        assert_eq!(
            columns(&traced[table], &fields),
            columns(&profiled[table], &fields)
        );
    }
    for key in [
        "fences", "copies", "marks", "program", "finished", "warnings",
    ] {
        assert_eq!(traced[key], profiled[key], "{key}");
    }
    assert_eq!(
        columns(&traced["sections"], &["label"]),
        json!([["stepping"]])
    );
    let text = scratch.stdout(&["report", "out"]);
    let unlabelled = text
        .lines()
        .find(|line| line.starts_with("(unlabelled)"))
        .unwrap();
    assert!(
        unlabelled.contains(" set-up ") && unlabelled.ends_with("3.00 MB"),
        "{text}"
    );
}

#[test]
fn the_stored_trace_and_the_stored_profile_give_the_same_calls() {
    for sample in ["trace-v1.json", "profile-v1.json"] {
        let path = format!(
            "{}/../core/tests/output/samples/{sample}",
            env!("CARGO_MANIFEST_DIR")
        );
        let report = Scratch::new().report(&path);
        assert_eq!(
            columns(&report["kernels"], &["label", "clock", "calls"]),
            json!([
                ["main", "host", 1],
                ["fill", "host", 1],
                ["step", "device", 1]
            ])
        );
        assert_eq!(
            columns(&report["regions"], &["label", "calls"]),
            json!([["solve", 2]])
        );
        assert_eq!(report["finished"], true);
    }
}

#[test]
fn a_killed_run_is_read_as_far_as_it_got_and_export_repairs_it() {
    let scratch = Scratch::new();
    record(&scratch.path("out"), &[]);
    let folder = scratch.report("out")["source"].as_str().unwrap().to_owned();
    let trace = fs::read_to_string(scratch.path(&folder).join("trace.json")).unwrap();
    let (sixth_step, _) = trace.match_indices(r#""name":"step""#).nth(5).unwrap();
    scratch.write("killed/trace.json", &trace[..sixth_step]);

    let report = scratch.report("killed");
    assert_eq!(report["kernels"][0]["calls"], 5);
    assert_eq!(report["finished"], false);
    assert!(
        scratch
            .stdout(&["report", "killed"])
            .contains("warning: the run was cut short")
    );
    let solve = &report["tree"][0];
    assert!(
        solve["label"] == "solve" && solve["total_ns"].as_u64() >= Some(10 * MS),
        "{solve}"
    );

    scratch.stdout(&["export", "killed", "-o", "repaired.json"]);
    let repaired = fs::read_to_string(scratch.path("repaired.json")).unwrap();
    serde_json::from_str::<Value>(&repaired).unwrap();
    assert_eq!(
        scratch.report("repaired.json")["kernels"],
        report["kernels"]
    );
}

#[test]
fn an_unfinished_profile_names_what_is_open() {
    let scratch = Scratch::new();
    let mut run = profile(MS, [with(kernel("stuck", 3, 10), |node| node.open = 1)]);
    run.finished = false;
    scratch.save("profile.json", &run);
    assert!(
        scratch
            .stdout(&["report", "profile.json"])
            .contains("still open: stuck")
    );
}

#[test]
fn labels_stay_text_everywhere() {
    let scratch = Scratch::new();
    let mut run = profile(MS, HOSTILE.map(|label| kernel(label, 1000, 100)));
    run.warnings = HOSTILE.map(str::to_owned).into();
    scratch.save("run/profile.json", &run);
    assert_eq!(
        columns(&scratch.report("run")["kernels"], &["label"]),
        json!(HOSTILE.map(|label| [label]))
    );
    let commands: [&[&str]; 4] = [
        &["report", "run"],
        &["report", "run", "--format", "csv"],
        &["diff", "run", "run"],
        &["export", "run", "--format", "folded"],
    ];
    let [text, csv, diff, folded] = commands.map(|args| scratch.stdout(args));
    for output in [&text, &csv, &diff, &folded] {
        assert!(
            output.contains(r"two\nlines") && !output.contains(['\0', '\u{1b}']),
            "{output}"
        );
    }
    let rows: Vec<_> = csv::Reader::from_reader(csv.as_bytes())
        .into_records()
        .collect();
    assert_eq!(&rows[2].as_ref().unwrap()[0], "'=SUM(A1), \"quoted\"");
    assert!(folded.ends_with("🌾, __proto__ 100000\n"));
    scratch.stdout(&["view", "run"]);
    let page = fs::read_to_string(scratch.path("run/view.html")).unwrap();
    assert_eq!(
        (
            page.matches("</script").count(),
            page.matches("<!--").count()
        ),
        (2, 0)
    );
}

#[test]
fn what_is_not_a_run_is_refused_with_the_cause() {
    let scratch = Scratch::new();
    assert!(
        scratch
            .refusal(&["report"])
            .contains("granum-out does not exist")
    );
    scratch.write("empty/notes.txt", "\n\n  hello");
    assert!(
        scratch
            .refusal(&["report", "empty"])
            .contains("holds no profile or trace")
    );
    let message = scratch.refusal(&["view", "empty/notes.txt"]);
    assert!(message.contains("not a Chrome trace") && message.contains("line 3, column 3"));
    scratch.save(
        "new.json",
        &json!({"format": "granum-profile", "version": 99}),
    );
    assert!(
        scratch
            .refusal(&["report", "new.json"])
            .contains("format version 99")
    );
}

#[test]
fn declared_bytes_stay_exact_when_every_call_has_arguments_of_its_own() {
    let scratch = Scratch::new();
    let calls = 20_000_u64;
    let call = |i: u64| {
        let args = json!({"kind": "for", "bytes": 2000 * i, "extents": [i, i, i, i], "shape": "tile 64x64"});
        json!({"ph": "X", "cat": "kernel", "name": "grow", "ts": i, "dur": 1, "args": args})
    };
    let events: Value = (1..=calls).map(call).collect();
    let header = json!({"format": "granum-trace", "version": 1});
    scratch.save("t", &json!({"otherData": header, "traceEvents": events}));
    let rows = columns(
        &scratch.report("t")["kernels"],
        &["kind", "calls", "gb_per_s"],
    );
    assert_eq!(rows, json!([["for", calls, (calls + 1) as f64]]));
}
