//! Figures that Kokkos's events make easy to get wrong.

use granum::prelude::*;
use serde_json::Value;

use crate::support::{Ran, Sandbox, as_child, assert_calls, program, rust_library};

#[test]
fn late_loads_other_threads_queued_copies_and_scratch_give_true_figures() {
    let sandbox = Sandbox::new();
    sandbox.cc(&[&program("figures.c"), "-o", "figures", "-pthread", "-ldl"]);
    let mut command = sandbox.command(sandbox.path("figures"));
    command.arg(rust_library("granum_tools"));
    Ran::of(command.env("GRANUM_TOOLS", "timer,trace,memory")).ok();
    let profile = sandbox.profile();
    assert!(profile.walls.as_ref().unwrap().first_ns >= 300_000_000);
    assert_eq!(profile.warnings, [""; 0]);
    assert_calls(
        &profile,
        &[("step", 1), ("step/moved", 3), ("step/after", 3)],
    );

    let trace: Value = serde_json::from_str(&sandbox.results("trace")[0]).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let first = |name: &str| events.iter().find(|it| it["name"] == name).unwrap();
    let time = |name: &str, key: &str| first(name)[key].as_f64().unwrap();
    for (name, next) in [("copy Host to Host", "moved"), ("moved", "after")] {
        assert!(time(name, "ts") + time(name, "dur") <= time(next, "ts"));
        assert_eq!(first(name)["tid"], first("step")["tid"]);
    }

    let rates = profile.copies.iter();
    let rates = rates.map(|it| (it.bytes, it.gigabytes_per_second().is_some()));
    assert_eq!(
        rates.collect::<Vec<_>>(),
        [(64, true), (1 << 30, false), (1, true)]
    );
    let spaces = profile.memory.unwrap().spaces.into_iter();
    let held = spaces.map(|space| (space.peak_bytes, space.live_bytes));
    assert_eq!(held.collect::<Vec<_>>(), [(1000, 0), (1024, 24)]);
}

#[test]
fn built_in_tools_behind_a_tool_that_chains_count_once_and_say_if_they_saw_only_a_part() {
    as_child(|| (0..10).for_each(|_| parallel_for("k", 1, each_index(|_: usize| ()))));
    for (tools, calls) in [("timer", 10), ("", 5)] {
        let sandbox = Sandbox::new();
        sandbox.c_library("chain", &[&program("chain.c"), "-ldl"]);
        let list = format!("./chain.so;{}", rust_library("granum_tools"));
        Ran::of(sandbox.child(tools).env("KOKKOS_TOOLS_LIBS", list)).ok();
        let profile = sandbox.profile();
        assert_calls(&profile, &[("k", calls)]);
        assert_eq!(profile.metadata.contains_key("granum.chained"), calls == 5);
    }
}
