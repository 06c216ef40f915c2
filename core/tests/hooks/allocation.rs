//! A dispatch allocates nothing, with or without tools.

use granum::prelude::*;
use granum::tool::Tool;
use rayon::prelude::*;

use crate::support::child;

/// How often `work` allocates on this thread, once it has run before.
fn allocations(work: impl Fn()) -> u64 {
    work();
    allocation_counter::measure(work).count_total
}

fn dispatch(label: &str) {
    let _region = region(label);
    parallel_for(label, 1.on(Backend::Serial), each_index(drop));
}

#[test]
fn with_no_tool() {
    let exited = child(&[], || {
        let work = || {
            for label in ["k", ""] {
                dispatch(label);
                (0..1).into_par_iter().labelled(label).for_each(drop);
                granum::metadata(label, 1);
            }
        };
        assert_eq!(allocations(work), 0);
    });
    assert_eq!(exited.lines(), [""; 0]);
}

#[test]
fn with_a_tool_once_the_labels_are_known() {
    struct Idle;
    impl Tool for Idle {}
    let work = || ["a", "b"].into_iter().for_each(dispatch);
    assert_eq!(
        granum::with_tools(vec![Box::new(Idle)], || allocations(work)).unwrap(),
        0
    );
}
