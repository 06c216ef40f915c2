//! A panic reaches the caller, and leaves the pool and the tools usable.

use std::sync::Arc;

use granum::prelude::*;

use crate::{ends, panic_of, pool};

fn fail_at(i: usize, bad: usize) -> usize {
    assert!(i != bad, "item {bad} failed");
    i
}

/// With any features, what a kernel is given can cross a thread and a `catch_unwind`.
const _: () = {
    const fn crosses<T: Send + Sync + std::panic::UnwindSafe + std::panic::RefUnwindSafe>() {}
    crosses::<granum::generic::Policy<Teams>>();
    crosses::<(View<f32, 2>, ViewRef<f32, 2>, granum::Error)>();
};

#[test]
fn from_every_pattern() {
    for threads in [1, 2, 8] {
        ends(move || {
            pool(threads).install(|| {
                for bad in [0, 5000, 9999] {
                    let (kernel, expected) = (
                        || each_index(|i| fail_at(i, bad)),
                        format!("item {bad} failed"),
                    );
                    let ignore = each_index(|i| _ = fail_at(i, bad));
                    assert_eq!(panic_of(|| parallel_for("for", 10_000, ignore)), expected);
                    assert_eq!(
                        panic_of(|| parallel_reduce("sum", 10_000, Sum, kernel())),
                        expected
                    );
                    let scan = Scan::new(kernel(), ().each_with(|_, (), _| ()));
                    assert_eq!(
                        panic_of(|| parallel_scan("scan", 10_000, Sum, scan)),
                        expected
                    );
                    assert_eq!(
                        parallel_reduce("next", 100, Sum, each_index(|i: usize| i)),
                        4950
                    );
                }
            });
        });
    }
}

#[test]
fn from_one_member_of_a_large_team() {
    for threads in [1, 2] {
        let message = ends(move || {
            let kernel = each_index(|team: Team| {
                team.members()
                    .for_each((), |member, ()| _ = fail_at(member, 200));
                unreachable!("the phase panicked");
            });
            pool(threads)
                .install(|| panic_of(|| parallel_for("team", Teams::new(1).size(256), kernel)))
        });
        assert_eq!(message, "item 200 failed");
    }
}

#[test]
fn tools_see_the_end_of_a_kernel_that_panics() {
    let events = granum::record(|| {
        panic_of(|| parallel_for("bad", 10_000, each_index(|i| _ = fail_at(i, 9000))));
        parallel_for("good", 1, each_index(|_: usize| ()));
    });
    let events = Vec::from_iter(events.iter().map(ToString::to_string));
    assert_eq!(
        events,
        [
            "begin for bad",
            "end for bad",
            "begin for good",
            "end for good"
        ]
    );
}

#[test]
fn partial_results_are_dropped() {
    struct Last;
    impl Reducer<Option<Arc<()>>> for Last {
        fn identity(&self) -> Option<Arc<()>> {
            None
        }

        fn join(&self, left: Option<Arc<()>>, right: Option<Arc<()>>) -> Option<Arc<()>> {
            right.or(left)
        }
    }
    let shared = Arc::new(());
    let kernel = each_index(|i| (fail_at(i, 9000), Some(shared.clone())).1);
    panic_of(|| parallel_reduce("owned", 10_000, Last, kernel));
    assert_eq!(Arc::strong_count(&shared), 1);
}
