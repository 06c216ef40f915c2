//! Our library and Rust tools, called from C.

use crate::support::{Ran, Sandbox, assert_calls, count, rust_library};

fn play(scenario: &str, tools: &str) -> (Sandbox, Ran) {
    let sandbox = Sandbox::new();
    sandbox.probe("probe", &[]);
    let mut runtime = sandbox.runtime(rust_library("granum_tools"), scenario);
    let ran = Ran::of(runtime.env("GRANUM_TOOLS", tools)).ok();
    (sandbox, ran)
}

#[test]
fn every_call_passes_through_our_library_to_a_c_tool() {
    let (sandbox, ran) = play("everything", "./probe.so");
    let expected = [
        "init 0 20240906 0",
        "settings 1 1",
        "actions 1",
        "help",
        "argument one",
        "argument two",
        "metadata colour=green",
        "create io",
        "start 702",
        "push solve",
        "allocate Cuda:x 80",
        "begin copy Cuda:x <- Host:y 80",
        "begin fence copy @2000001",
        "end fence",
        "end copy",
        "begin fence Kokkos::Tools::invoke_kokkosp_callback: Kokkos Profile Tool Fence @2000001",
        "end fence",
        "begin for fill @2000001",
        "end for",
        "begin reduce sum @1000001",
        "end reduce",
        "begin scan offsets @1",
        "end scan",
        "mark fence",
        "begin fence Tool Requested Fence @1000001",
        "end fence",
        "free Cuda:x 80",
        "pop",
        "stop 702",
        "destroy 702",
        "finalize",
    ];
    assert_eq!(sandbox.log("probe"), expected);
    // Twice for the Cuda kernel, once for the probe's own call and once for the pop.
    assert_eq!(ran.stdout, "fenced\n".repeat(4));
    assert_eq!(ran.said("granum:").len(), 1, "only the help");
    assert!(sandbox.results("").is_empty());
}

#[test]
fn the_default_tools_are_the_timer_and_the_trace() {
    let (sandbox, _) = play("everything", "");
    let profile = sandbox.profile();
    let tree = [
        ("solve", 1),
        ("solve/fill", 1),
        ("solve/sum", 1),
        ("solve/offsets", 1),
    ];
    assert_calls(&profile, &tree);
    assert_eq!(sandbox.slices("sum"), 1);
    assert_eq!(profile.metadata["colour"], "green");
    assert_eq!(profile.metadata["granum.fences"], "on");
    assert_eq!(
        (&*profile.copies[0].to, profile.copies[0].bytes),
        ("Cuda", 80)
    );
    assert_eq!(
        (&*profile.sections[0].label, &*profile.marks[0].label),
        ("io", "fence")
    );
    let own = profile.fences.iter().filter(|fences| !fences.for_tool);
    assert_eq!(
        own.map(|fences| &*fences.reason).collect::<Vec<_>>(),
        ["copy"]
    );
}

#[test]
fn arguments_from_the_variable_come_without_a_program_name() {
    let sandbox = Sandbox::new();
    sandbox.probe("probe", &[]);
    let mut runtime = sandbox.runtime(rust_library("granum_tools"), "everything");
    runtime.env("GRANUM_TOOLS", "./probe.so");
    Ran::of(runtime.env("KOKKOS_TOOLS_ARGS", "program one two")).ok();
    assert_eq!(count(&sandbox.log("probe"), "argument"), 3);
}

#[test]
fn events_and_the_finish_may_come_from_an_exit_handler() {
    let (sandbox, _) = play("exit-handler", "timer,trace,memory,./probe.so");
    assert_calls(&sandbox.profile(), &[("round", 200), ("round/step", 200)]);
    assert_eq!(sandbox.slices("step"), 200);
    let log = sandbox.log("probe");
    assert_eq!([count(&log, "end for"), count(&log, "finalize")], [200, 1]);
}

#[test]
fn a_program_that_never_finalises_loses_nothing() {
    let (sandbox, _) = play("unfinished", "timer,trace,./probe.so");
    // As in Kokkos. The static objects of a C++ tool would be gone by then.
    assert_eq!(count(&sandbox.log("probe"), "finalize"), 0);
    assert_calls(&sandbox.profile(), &[("round", 100), ("round/step", 100)]);
    assert_eq!(sandbox.slices("step"), 100);
}

#[test]
fn threads_may_call_at_once() {
    let (sandbox, _) = play("threads", "timer,./probe.so");
    assert_calls(&sandbox.profile(), &[("round", 800), ("round/step", 800)]);
    assert_eq!(count(&sandbox.log("probe"), "end for"), 800);
}

#[test]
fn a_forked_child_leaves_the_results_alone() {
    let (sandbox, _) = play("forks", "timer,trace");
    assert_calls(&sandbox.profile(), &[("round", 100), ("round/step", 100)]);
    assert_eq!(sandbox.slices("step"), 100);
}

#[test]
fn unbalanced_calls_are_balanced() {
    let (sandbox, ran) = play("careless", "timer,memory,./probe.so");
    let tree = [
        ("throwing", 1),
        ("throwing/throws", 1),
        ("step", 1),
        ("round", 100),
        ("round/step", 100),
        ("never popped", 1),
    ];
    assert_calls(&sandbox.profile(), &tree);
    assert_eq!(count(&sandbox.log("probe"), "finalize"), 1);
    assert_eq!(ran.said("was still open").len(), 1);
}

#[test]
fn any_bytes_stay_text() {
    let (sandbox, ran) = play("labels", "timer,trace,memory,log,./probe.so");
    let labels = [
        "caf\u{fffd} \u{fffd}",
        "=\"a\"\n\x1b[31m</script>🌾",
        "(unlabelled)",
    ];
    assert_calls(&sandbox.profile(), &labels.map(|label| (label, 1)));
    assert_eq!(labels.map(|label| sandbox.slices(label)), [1; 3]);
    assert!(!ran.stderr.contains('\x1b'));
    let allocation = format!("allocate Cuda-{}:\u{fffd} 8", "s".repeat(58));
    assert_eq!(count(&sandbox.log("probe"), &allocation), 1);
}

#[test]
fn each_bad_entry_gets_one_message_and_the_rest_run() {
    let ours = rust_library("granum_tools");
    let (sandbox, ran) = play("unfinished", &format!("tiemr,./missing.so,timer,{ours}"));
    assert!(matches!(ran.said("tiemr")[..], [message] if message.contains("trace")));
    assert_eq!(ran.said("missing.so").len(), 1);
    assert_calls(&sandbox.profile(), &[("round", 100), ("round/step", 100)]);
}

#[test]
fn a_panic_does_not_cross_into_c() {
    let sandbox = Sandbox::new();
    let ran = Ran::of(&mut sandbox.runtime(rust_library("awkward"), "everything")).ok();
    assert_eq!(
        ran.said("awkward: reduce"),
        ["awkward: reduce sum [] none, 0 bytes on OpenMP"]
    );
    assert_eq!(ran.said("the program goes on without it").len(), 1);
}
