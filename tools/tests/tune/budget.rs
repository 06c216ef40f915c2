//! What a search may cost.

use std::collections::HashSet;

use granum_tools::format::tuning::Outcome;

use crate::support::{Folder, Kernel, SECOND, bowl, deliver};

#[test]
fn a_search_that_finds_nothing_costs_under_a_twentieth_of_a_thousand_dispatches() {
    let folder = Folder::new();
    let kernel = Kernel::new("step", &[512, 512]);
    let nanos = |shape| {
        if shape == kernel.default_shape() {
            SECOND
        } else {
            5.0 * SECOND
        }
    };
    let shapes = folder.start().repeat(1000, &kernel, nanos);
    let total: f64 = shapes.into_iter().map(nanos).sum();
    assert!((1010.0..1050.0).contains(&(total / SECOND)), "{total}");
}

#[test]
fn a_kernel_of_five_microseconds_is_left_alone_until_it_can_pay() {
    let folder = Folder::new();
    let program = folder.start();
    let kernel = Kernel::new("tiny", &[32, 32]);
    let mut timed = 0;
    for _ in 0..1000 {
        let (shape, late) = program.launch(&kernel);
        assert_eq!(shape, kernel.default_shape());
        timed += usize::from(late.is_some());
        deliver(late, 5000.0, 0.0);
    }
    assert_eq!(timed, 3);
    // The tuner pays for its thinking by the real clock, so a busy machine delays the first trial.
    let mut shapes = (0..500).flat_map(|_| program.repeat(20_000, &kernel, |_| 5000.0));
    assert!(shapes.any(|shape| shape != kernel.default_shape()));
}

#[test]
fn a_tiny_kernel_whose_first_dispatches_are_slow_is_left_alone_too() {
    let folder = Folder::new();
    let program = folder.start();
    let kernel = Kernel::new("tiny", &[32, 32]);
    let mut shapes = program.repeat(10, &kernel, |_| 60_000.0);
    shapes.extend(program.repeat(900, &kernel, |_| 5000.0));
    assert_eq!(shapes, [kernel.default_shape(); 910]);
}

/// Runs `count` dispatches, of which each with a new shape compiles for `compile` seconds.
/// Returns the number of shapes.
fn compiling(folder: &Folder, count: usize, compile: f64) -> (usize, crate::support::Ended) {
    let program = folder.start();
    let kernel = Kernel::new("step", &[512, 512]);
    let mut compiled = HashSet::new();
    for _ in 0..count {
        let (shape, late) = program.launch(&kernel);
        let is_new = compiled.insert(shape);
        deliver(
            late,
            bowl(&[4, 8])(shape),
            compile * SECOND * f64::from(is_new),
        );
    }
    (compiled.len(), program.finish())
}

#[test]
fn compiling_is_a_cost_of_the_search_and_not_of_the_shape() {
    let (shapes, ended) = compiling(&Folder::new(), 600, 1.0);
    let [tuned] = ended.kernels.try_into().unwrap();
    assert_eq!(tuned.choice.to_string(), "tile 4x8");
    assert_eq!(tuned.overhead_ns / SECOND as u64, shapes as u64 - 1);
    assert!(
        tuned
            .trials
            .iter()
            .all(|trial| trial.figure <= 2.2 * SECOND)
    );
}

#[test]
fn a_kernel_far_shorter_than_its_compile_is_not_searched() {
    let (shapes, ended) = compiling(&Folder::new(), 1000, 100.0);
    assert_eq!((shapes, ended.kernels[0].outcome), (1, Outcome::Waiting));
}
