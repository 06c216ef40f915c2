//! Labelled `join` and `scope`.

use std::panic::catch_unwind;

use granum::{KernelLabel, record};

use crate::support::{calls, kernel, kernels, lines};

#[test]
fn a_recursive_join_is_one_row_with_one_outermost_call() {
    fn leaves(depth: u32) -> u32 {
        if depth == 0 {
            kernel("leaf");
            return 1;
        }
        let (left, right) = granum::join("split", || leaves(depth - 1), || leaves(depth - 1));
        left + right
    }
    let events = record(|| assert_eq!(leaves(8), 256));
    assert_eq!(calls(&events), ["split 255", "split/leaf 256"]);
    let outermost = kernels(&events)
        .into_iter()
        .filter(|kernel| kernel.label == "split" && !kernel.recursive);
    assert_eq!(outermost.count(), 1);
}

#[test]
fn a_scope_lasts_until_the_tasks_of_its_tasks_have_ended() {
    let events = record(|| {
        let result = granum::scope("tasks".with_operations(9), |scope| {
            for _ in 0..10 {
                scope.spawn(|scope| scope.spawn(|_| kernel("deep")));
            }
            scope.spawn_broadcast(|_, _| kernel("each"));
            7
        });
        assert_eq!(result, 7);
    });
    let each = format!("tasks/each {}", rayon::current_num_threads());
    assert_eq!(calls(&events), ["tasks 1", "tasks/deep 10", &each]);
    let last = events.last().unwrap().ended_kernel().unwrap();
    assert_eq!((last.label.as_str(), last.work.operations), ("tasks", 9));
}

#[test]
fn a_panic_in_a_join_reaches_the_caller_after_the_end_event() {
    let events = record(|| {
        assert!(catch_unwind(|| granum::join("j", || (), || panic!("on purpose"))).is_err())
    });
    assert_eq!(lines(&events), ["begin join j", "end join j"]);
}
