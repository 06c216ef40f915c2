//! Memory follows what a run has to remember, and not how long it runs.

use std::{env, thread};

use peak_alloc::PeakAlloc;

use crate::support::*;

#[global_allocator]
pub(crate) static HEAP: PeakAlloc = PeakAlloc;

/// Calls `step` as often as `COUNT` says, finishes the tools, and prints the most bytes held.
fn repeat(step: impl Fn(u64)) {
    (0..env::var("COUNT").unwrap().parse().unwrap()).for_each(step);
    granum::finish();
    eprintln!("{}", HEAP.peak_usage());
}

/// The most bytes held by a program that makes `count` calls, all of which must be recorded.
fn peak_bytes(count: u64, program: impl FnOnce()) -> u64 {
    let results = Results::new();
    let mut command = results.command("timer,trace,memory", program);
    let stderr = stderr_of(command.env("COUNT", count.to_string()));
    assert_eq!(
        results
            .profile()
            .nodes
            .iter()
            .map(|node| node.host.count)
            .sum::<u64>(),
        count
    );
    let slices = results
        .trace_lines()
        .filter(|line| line.starts_with(r#"{"ph":"X""#));
    assert_eq!(slices.count() as u64, count);
    stderr.lines().last().unwrap().parse().unwrap()
}

/// `GRANUM_TEST_CALLS=10000000` makes this a long run.
#[test]
fn many_tiny_calls_need_no_more_than_the_buffers() {
    // Kept as bare records of 32 bytes, even the quick run's calls would pass the limit.
    let calls = size("GRANUM_TEST_CALLS", 300_000);
    let peak = peak_bytes(calls, || repeat(|_| kernel("tiny", || ())));
    println!("{calls} calls held at most {peak} bytes");
    assert!(peak < 6 << 20);
}

/// `GRANUM_TEST_LABELS=1000000` makes this a long run.
#[test]
fn each_label_takes_a_bounded_amount() {
    let labels = size("GRANUM_TEST_LABELS", 20_000);
    let peak = peak_bytes(labels, || {
        repeat(|label| kernel(&format!("label {label}"), || ()))
    });
    println!("{labels} labels held at most {peak} bytes");
    assert!(peak < (4 << 20) + labels * 3000);
}

#[test]
fn threads_that_come_and_go_leave_nothing_behind() {
    let [few, many] = [200, 3000].map(|threads| {
        peak_bytes(threads, || {
            repeat(|_| thread::spawn(|| kernel("brief", || ())).join().unwrap())
        })
    });
    // A lane kept for each thread would take more than this, while fuller buffers take less.
    assert!(many < few + (2 << 20), "{few} and {many} bytes");
}
