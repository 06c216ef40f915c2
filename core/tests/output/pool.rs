//! Only work that needs rayon's global pool starts it, whichever tools are on.

use granum::prelude::*;
use granum::tuning::{Context, Variable};
use granum::{MdRange, deep_copy};
use rayon::ThreadPoolBuilder;

use crate::support::*;

/// Runs `program` with no tool, with each built-in one, and with all of them.
fn under_every_tool(program: impl FnOnce() + Copy) {
    let all = granum_tools::NAMES.join(",");
    for tools in granum_tools::NAMES.iter().copied().chain(["", &all]) {
        stderr_of(
            Results::new()
                .command(tools, program)
                .env("GRANUM_WORKERS", "on"),
        );
    }
}

fn build_global() -> bool {
    ThreadPoolBuilder::new()
        .num_threads(3)
        .build_global()
        .is_ok()
}

#[test]
fn work_for_one_thread_leaves_the_global_pool_to_the_program() {
    under_every_tool(|| {
        let _region = granum::region("set-up");
        let buffer = Variable::integers("buffer", 1..=8, 2);
        Context::new("read input").fastest(&buffer, |_| ());

        let mut zeros = View::<usize, 2>::new("zeros", [100, 100]).unwrap();
        let sums = View::from_fn("sums", [100, 100], |[i, j]| i + j).unwrap();
        deep_copy(&mut zeros, &sums).unwrap();
        assert_eq!(zeros.to_vec().unwrap()[9999], 198);

        let one = || each_index(|_: usize| 1);
        parallel_for("none", 0, each_index(|_: usize| ()));
        parallel_for("no tiles", [0, 9], each_index(|_: [usize; 2]| ()));
        assert_eq!(parallel_reduce("one", 1, Sum, one()), 1);
        assert_eq!(parallel_reduce("a chunk", 50.chunk(64), Sum, one()), 50);
        assert_eq!(
            parallel_reduce("serial", 50.on(Backend::Serial), Sum, one()),
            50
        );
        let tile = MdRange::new([0, 0], [4, 4]).tile([4, 8]);
        parallel_for("a tile", tile, each_index(|_: [usize; 2]| ()));
        parallel_for("alone", Teams::new(1).size(1), each_index(|_: Team| ()));
        granum::fence().unwrap();

        assert!(build_global());
    });
}

#[test]
fn a_loop_that_may_spread_starts_the_pool_whatever_a_tuner_chooses() {
    under_every_tool(|| {
        parallel_for("two", 2, each_index(|_: usize| ()));
        assert!(!build_global());
    });
}

#[test]
fn a_context_is_keyed_by_the_pool_that_the_program_has_used() {
    let results = Results::new();
    let mut command = results.command("tune", || {
        let buffer = Variable::integers("buffer", 1..=8, 2);
        Context::new("before").fastest(&buffer, |_| ());
        assert!(build_global());
        granum::join("use", || (), || ());
        Context::new("after").fastest(&buffer, |_| ());
    });
    let run = results.path().join("run");
    stderr_of(
        command
            .env("RAYON_NUM_THREADS", "5")
            .env("GRANUM_RUN", &run),
    );
    let trials = std::fs::read_to_string(run.join("trials.json")).unwrap();
    let trials = granum_tools::format::tuning::Trials::from_json(&trials).unwrap();
    let keys = trials.kernels.iter().map(|tuned| &tuned.key);
    let mut keys: Vec<_> = keys.map(|key| (key.label.as_str(), key.threads)).collect();
    keys.sort();
    assert_eq!(keys, [("after", 3), ("before", 5)]);
}
