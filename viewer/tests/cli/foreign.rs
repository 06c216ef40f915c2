//! Other programs' traces.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::{Scratch, columns};

/// Events as `phase name time [duration or id]`, with times in µs, all on one thread.
pub(crate) fn trace(events: &str) -> String {
    let events = events.split(", ").map(|event| {
        let words: Vec<&str> = event.split(' ').collect();
        let number = |at: usize| words.get(at).map(|word| word.parse::<f64>().unwrap());
        let name = Some(words[1]).filter(|name| *name != "_");
        let last = if words[0] == "X" { "dur" } else { "id" };
        json!({"ph": words[0], "name": name, "ts": number(2), last: number(3), "pid": 1, "tid": 1})
    });
    events.collect::<Value>().to_string()
}

fn read(text: impl AsRef<[u8]>) -> Value {
    let scratch = Scratch::new();
    scratch.write("t", text);
    scratch.report("t")
}

fn tree(report: &Value) -> Value {
    columns(
        &report["tree"],
        &["depth", "label", "calls", "total_ns", "self_ns"],
    )
}

#[test]
fn begins_ends_and_complete_events_nest_in_any_order() {
    let mut events = ["B a 0", "B b 1", "X c 2 3", "E _ 6", "X c 7 1", "E a 10"];
    let expected = json!([
        [0, "a", 1, 10_000, 4000],
        [1, "b", 1, 5000, 2000],
        [2, "c", 1, 3000, 3000],
        [1, "c", 1, 1000, 1000]
    ]);
    for seed in 0..6 {
        let report = read(trace(&events.join(", ")));
        assert_eq!(
            (tree(&report), &report["warnings"]),
            (expected.clone(), &json!([]))
        );
        fastrand::Rng::with_seed(seed).shuffle(&mut events);
    }
}

#[test]
fn recursion_folds_and_an_empty_slice_may_end_before_it_begins() {
    let report = read(trace("X f 0 10, X g 1 8, X f 2 6, X g 3 1, E z 20, B z 20"));
    let expected = json!([
        [0, "f", 2, 10_000, 7000],
        [1, "g", 2, 8000, 3000],
        [0, "z", 1, 0, 0]
    ]);
    assert_eq!((tree(&report), &report["warnings"]), (expected, &json!([])));
}

#[test]
fn async_slices_pair_by_id_and_instants_are_counted() {
    let report = read(trace(
        "b io 0 1, b io 1 2, e io 3 1, e io 9 2, i tick 4, I tick 5, C heap 1",
    ));
    assert_eq!(
        columns(&report["kernels"], &["label", "calls", "min_ns", "max_ns"]),
        json!([["io", 2, 3000, 8000]])
    );
    assert_eq!(report["marks"], json!([{"label": "tick", "count": 2}]));
    assert_eq!([&report["warnings"], &report["findings"]], [&json!([]); 2]);
}

#[test]
fn faults_are_counted_and_the_rest_is_shown() {
    let report = read(trace(
        "X a 0 10, X b 5 10, X _ 1 1, X c 1, X c 1 -1, E d 16, E e 17, B f 18, X g 19 1",
    ));
    let warnings = json!([
        "events left out for lack of a name, time or duration: 3",
        "unbalanced end events, left out for lack of a begin: 2",
        "unbalanced begin events, taken to last until the trace ends: 1",
        "slices overlapping another without nesting in it: 1"
    ]);
    assert_eq!(report["warnings"], warnings);
    let totals = json!([["a", 10_000], ["b", 10_000], ["f", 2000], ["g", 1000]]);
    assert_eq!(columns(&report["kernels"], &["label", "total_ns"]), totals);
}

#[test]
fn every_way_of_saving_a_trace_reads_alike() {
    let plain = trace("X é 0 10, X b 1 2.5");
    let open = plain.trim_end_matches(']');
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    zipped.write_all(plain.as_bytes()).unwrap();
    let zipped = zipped.finish().unwrap();
    let forms: [Vec<u8>; 9] = [
        open[1..].replace("},{", "}\r\n{").into(),
        format!("{open},{{}}]").into(),
        format!("{{\"a\": [1], \"traceEvents\": {plain}, \"b\": 2}}").into(),
        open.into(),
        format!("{open},\r\n").into(),
        format!("\u{feff}{plain}").into(),
        format!("\u{feff}{plain}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        zipped[..zipped.len() - 4].into(),
        zipped,
    ];
    for form in forms {
        assert_eq!(read(form), read(&plain));
    }
    assert_eq!(read(&plain)["kernels"][1]["total_ns"], 2500);
}

#[test]
fn quoted_numbers_are_read_in_the_unit_that_is_named() {
    let scratch = Scratch::new();
    let event =
        json!({"name": "Z4mainEUliE0_", "ph": "X", "ts": "5", "dur": "70", "pid": "0", "tid": "0"});
    scratch.save("t", &[event]);
    assert_eq!(scratch.report("t")["kernels"][0]["total_ns"], 70_000);
    let csv = scratch.stdout(&["report", "t", "--time-unit", "ns", "--format", "csv"]);
    assert!(
        csv.contains("Z4mainEUliE0_,main::lambda#2,slice,,host,1,70,"),
        "{csv}"
    );
}

#[test]
fn a_tree_too_deep_is_flattened_and_says_so() {
    let events = (0..300).map(|depth| format!("X n{depth} {depth} {}", 1000 - 2 * depth));
    let report = read(trace(&events.collect::<Vec<_>>().join(", ")));
    assert_eq!(report["kernels"].as_array().unwrap().len(), 300);
    assert_eq!(
        report["warnings"],
        json!(["slices deeper than 256 are listed at that depth"])
    );
}

#[test]
fn a_trace_of_granums_that_lost_its_header_says_so() {
    let path = json!({"ph": "M", "name": "granum_path", "pid": 1, "args": {"id": 1, "label": "a"}});
    let report = read(json!([path, {"ph": "X", "name": "a", "ts": 0, "dur": 1}]).to_string());
    assert!(report["warnings"][0].to_string().contains("otherData"));
}

#[test]
fn a_name_inside_itself_counts_once_however_it_gets_there() {
    let report = read(trace(
        "X run 0 100, X load 1 98, X run 2 96, X other 3 94, X load 4 92",
    ));
    let totals = json!([["run", 100_000], ["load", 98_000], ["other", 94_000]]);
    assert_eq!(columns(&report["kernels"], &["label", "total_ns"]), totals);
    let report = read(trace("b io 0 1, b io 2 1, e io 5 1, e io 9 1"));
    let fields = ["calls", "total_ns", "self_ns"];
    assert_eq!(
        columns(&report["kernels"], &fields),
        json!([[2, 9000, 9000]])
    );
}

#[test]
fn an_async_id_holds_in_its_category_and_scope_and_in_all_processes_unless_it_is_local() {
    let pair = |begin: Value, end: Value| {
        let event = |ph, ts, mut fields: Value| {
            let common = json!({"name": "io", "ph": ph, "ts": ts});
            (fields.as_object_mut().unwrap()).extend(common.as_object().unwrap().clone());
            fields
        };
        let events = json!([event("b", 0, begin), event("e", 5, end)]);
        read(events.to_string())["warnings"] == json!([])
    };
    let on = |pid: u32, key: &str, id: Value| json!({"pid": pid, "cat": "net", key: id});
    let [local, global] = [json!({"local": 7}), json!({"global": "0x7"})];
    assert!(pair(on(1, "id", json!(7)), on(2, "id", json!("7"))));
    assert!(pair(on(1, "id", json!(7)), on(2, "id2", global.clone())));
    assert!(pair(
        on(1, "id2", local.clone()),
        on(1, "id2", local.clone())
    ));
    assert!(!pair(
        on(1, "id2", local.clone()),
        on(2, "id2", local.clone())
    ));
    assert!(!pair(on(1, "id2", local), on(1, "id2", global)));
    assert!(!pair(
        json!({"id": 7, "cat": "a"}),
        json!({"id": 7, "cat": "b"})
    ));
    assert!(!pair(
        json!({"id": 7, "scope": "a"}),
        json!({"id": 7, "scope": "b"})
    ));

    let edge = |ph, ts, pid| json!({"name": "io", "ph": ph, "ts": ts, "pid": pid, "id": 1});
    let both = json!([
        edge("b", 0, 1),
        edge("b", 1, 2),
        edge("e", 2, 1),
        edge("e", 9, 2)
    ]);
    let times = columns(&read(both.to_string())["kernels"], &["min_ns", "max_ns"]);
    assert_eq!(times, json!([[2000, 8000]]));
}

#[test]
fn one_name_on_the_cpu_and_on_a_gpu_is_two_rows() {
    let step = |ts, dur, pid, cat| json!({"name": "step", "ph": "X", "ts": ts, "dur": dur, "pid": pid, "cat": cat});
    let named =
        json!({"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "/device:GPU:0"}});
    for on_gpu in [
        vec![step(400, 600, 0, "gpu_user_annotation")],
        vec![step(400, 600, 0, ""), named],
    ] {
        let events = [vec![step(0, 900, 50, "user_annotation")], on_gpu].concat();
        let report = read(json!(events).to_string());
        assert_eq!(
            columns(&report["kernels"], &["name", "device", "calls", "share"]),
            json!([["step (cpu)", "cpu", 1, 0.9], ["step (gpu)", "gpu", 1, 0.6]])
        );
    }
}

#[test]
fn a_bad_event_is_mended_or_counted_and_the_rest_is_read() {
    let event = |name: &str, args: &str| {
        format!(r#"{{"name": "{name}", "ph": "X", "ts": 0, "dur": 1, "args": {{"x": {args}}}}}"#)
    };
    let events = [
        ("a", "NaN"),
        ("b", r#""C:\work\x.py""#),
        ("c", "oops"),
        ("d", "1"),
    ];
    let scratch = Scratch::new();
    let lines = events.map(|(name, args)| event(name, args)).join(",\n");
    scratch.write("t", format!("[\n{lines}]"));
    let report = scratch.report("t");
    assert_eq!(
        columns(&report["kernels"], &["label"]),
        json!([["a"], ["b"], ["d"]])
    );
    let warning = "events skipped as they are not JSON objects: 1 (the first: expected value at \
        line 4, column 59)";
    assert_eq!(report["warnings"], json!([warning]));
    let exported: Value = serde_json::from_str(&scratch.stdout(&["export", "t"])).unwrap();
    assert_eq!(exported["traceEvents"][1]["args"]["x"], r"C:\work\x.py");
}

#[test]
fn a_folder_of_traces_is_a_job_and_so_is_its_export() {
    let scratch = Scratch::new();
    for (rank, ms) in [(0, 10), (1, 30)] {
        let events = trace(&format!("X step 0 {ms}000, X wait 30000 10000"));
        scratch.write(&format!("named/profile_rank{rank}.json"), &events);
        let job = json!({"rank": rank, "world_size": 2});
        let stated = format!(r#"{{"distributedInfo": {job}, "traceEvents": {events}}}"#);
        scratch.write(&format!("stated/node_47{ms}.pt.trace.json"), stated);
    }
    scratch.stdout(&["export", "stated", "-o", "all.json"]);
    for source in ["named", "stated", "all.json"] {
        let report = scratch.report(source);
        let step = &report["kernels"][0];
        let found = json!([report["wall_ns"], step["share"], step["ranks"]["slowest"]]);
        assert_eq!(found, json!([40_000_000, 0.5, 1]), "{source}");
    }
    scratch.refusal(&["export", "stated", "-o", "stated/all.json"]);
}

#[test]
fn long_names_that_look_alike_show_where_they_differ() {
    let name = |what| {
        format!(
            "void_engine::kernels::launcher<4,engine::kernels::{what}_kernel::functor,{}>",
            "Array".repeat(12)
        )
    };
    let kinds = ["sigmoid", "softplus", "clamp"];
    let scratch = Scratch::new();
    scratch.write(
        "t",
        trace(&kinds.map(|what| format!("X {} 0 1", name(what))).join(", ")),
    );
    for args in [
        &["report", "t"][..],
        &["report", "t", "--tree"],
        &["diff", "t", "t"],
    ] {
        let text = scratch.stdout(args);
        assert!(kinds.iter().all(|what| text.contains(what)), "{text}");
    }
}

#[test]
fn a_line_that_is_cut_anywhere_loses_no_other() {
    let line =
        |ts| format!(r#"{{"name":"k","ph":"X","args":{{"a":[1,{{"b":2}}]}},"ts":{ts},"dur":1}}"#);
    let scratch = Scratch::new();
    for length in 1..line(2).len() {
        let lines = [line(0), line(2)[..length].to_owned(), line(4), line(6)];
        scratch.write("t.jsonl", lines.join("\n"));
        let report = scratch.report("t.jsonl");
        assert_eq!(report["kernels"][0]["calls"], 3, "{}", lines[1]);
    }
}
