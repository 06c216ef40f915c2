//! Both directions under valgrind.

use std::process::Command;

use crate::loaded::use_everything;
use crate::support::{Ran, Sandbox, as_child, count, rust_library};

fn check(sandbox: &Sandbox, command: &Command) {
    let mut valgrind = sandbox.command("valgrind");
    valgrind.args(["--quiet", "--error-exitcode=99", "--leak-check=full"]);
    valgrind.args([
        "--show-leak-kinds=definite",
        "--errors-for-leak-kinds=definite",
    ]);
    valgrind.arg(command.get_program()).args(command.get_args());
    valgrind.envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    Ran::of(&mut valgrind).ok();
}

#[test]
#[ignore = "needs valgrind"]
fn our_library_is_clean() {
    let sandbox = Sandbox::new();
    sandbox.probe("probe", &[]);
    let scenarios = ["everything", "careless", "labels", "exit-handler"];
    for scenario in scenarios {
        let mut runtime = sandbox.runtime(rust_library("granum_tools"), scenario);
        check(
            &sandbox,
            runtime.env("GRANUM_TOOLS", "timer,trace,memory,./probe.so"),
        );
    }
    assert_eq!(count(&sandbox.log("probe"), "finalize"), scenarios.len());
}

#[test]
#[ignore = "needs valgrind"]
fn the_adapter_is_clean() {
    as_child(use_everything);
    let sandbox = Sandbox::new();
    sandbox.probe("probe", &[]);
    let mut child = sandbox.child(&format!("./probe.so,{}", rust_library("slowest")));
    check(&sandbox, child.env("KOKKOS_TOOLS_ARGS", "one two"));
    assert_eq!(count(&sandbox.log("probe"), "finalize"), 1);
}
