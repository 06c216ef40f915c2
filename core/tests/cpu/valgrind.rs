//! The worker pool under valgrind, whose helpers borrow from the stack of a loop's caller.

use std::process::Command;

#[test]
#[ignore = "needs valgrind"]
fn the_pool_is_clean() {
    let scenarios = [
        "threads::a_few_long_items_use_every_thread",
        "threads::a_busy_pool_does_not_block_the_caller",
        "threads::dispatch_while_a_thread_ends",
        "panics::from_every_pattern",
        "panics::tools_see_the_end_of_a_kernel_that_panics",
        "panics::partial_results_are_dropped",
    ];
    let output = Command::new("valgrind")
        .args(["--quiet", "--error-exitcode=99", "--fair-sched=yes"])
        .args(["--leak-check=full", "--show-leak-kinds=definite"])
        .arg("--errors-for-leak-kinds=definite")
        .arg(std::env::current_exe().unwrap())
        .arg("--exact")
        .args(scenarios)
        .envs([("RAYON_NUM_THREADS", "4"), ("RUST_BACKTRACE", "0")])
        .output()
        .unwrap();
    let said = [output.stdout, output.stderr].concat();
    let said = String::from_utf8_lossy(&said);
    let all_ran = said.contains(&format!("ok. {} passed", scenarios.len()));
    assert!(output.status.success() && all_ran, "{said}");
}
