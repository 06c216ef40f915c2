//! However a fixed set of labels nests, the tree levels off and each label's totals are exact.

use std::cell::Cell;
use std::sync::Mutex;

use granum::prelude::*;
use granum::tool::{Kernel, Label, Region, Span, Tool};

use crate::support::*;

const LABELS: usize = 24;

thread_local! {
    /// Whether the call that is about to begin is inside one of its own label.
    static IS_RECURSIVE: Cell<bool> = const { Cell::new(false) };
}

/// Each label's calls, and the time of those that the program itself knows to be outermost.
static EXPECTED: Mutex<[(u64, u64); LABELS]> = Mutex::new([(0, 0); LABELS]);

struct Expect;

impl Expect {
    fn add(label: Label, is_recursive: u64, span: Span) {
        let (calls, ns) = &mut EXPECTED.lock().unwrap()[label.as_str().parse::<usize>().unwrap()];
        *calls += 1;
        *ns += if is_recursive == 0 { span.nanos() } else { 0 };
    }
}

impl Tool for Expect {
    fn begin_region(&self, _: &Region) -> u64 {
        IS_RECURSIVE.get().into()
    }

    fn end_region(&self, region: &Region, id: u64, span: Span) {
        Self::add(region.label, id, span);
    }

    fn begin_kernel(&self, _: &Kernel) -> u64 {
        IS_RECURSIVE.get().into()
    }

    fn end_kernel(&self, kernel: &Kernel, id: u64, span: Span) {
        Self::add(kernel.label, id, span);
    }
}

/// Nests regions, loops and joins at random. `open` has a bit for each label around the call.
fn evaluate(seed: u64, depth: u32, open: u32) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (number, seeds) = (random.usize(..LABELS), [random.u64(..), random.u64(..)]);
    let label = number.to_string();
    let inner = |side: usize| match depth {
        0 => drop(View::<u8, 1>::new("leaf", [1])),
        _ => evaluate(seeds[side], depth - 1, open | 1 << number),
    };
    IS_RECURSIVE.set(open & 1 << number != 0);
    match number % 4 {
        0 => _ = granum::join(&*label, || inner(0), || inner(1)),
        1 => parallel_for(&*label, 1, each_index(inner)),
        _ => {
            let _region = granum::region(&label);
            inner(0);
        }
    }
}

#[test]
fn the_tree_levels_off_and_totals_are_exact_in_any_order_of_nesting() {
    let results = Results::new();
    let stderr = stderr_of(&mut results.command("timer,trace,memory", || {
        granum::init(vec![Box::new(Expect)]).unwrap();
        (0..2500).for_each(|seed| evaluate(seed, 8, 0));
        granum::finish();
        let expected = EXPECTED.lock().unwrap().to_vec();
        eprintln!("{}", serde_json::json!(expected));
    }));
    let expected: Vec<(u64, u64)> = serde_json::from_str(stderr.lines().last().unwrap()).unwrap();
    let profile = results.profile();
    let calls: u64 = expected.iter().map(|&(calls, _)| calls).sum();
    let nodes = profile.nodes.len();
    assert!(
        calls > 50_000 && nodes < 6500,
        "{calls} calls, {nodes} nodes"
    );
    let paths = results
        .trace_lines()
        .filter(|line| line.contains("granum_path"));
    assert_eq!(paths.count(), nodes);

    let mut rows = [profile.kernels(), profile.regions()].concat();
    rows.sort_by_key(|row| row.label.parse::<usize>().unwrap());
    let totals: Vec<_> = rows
        .iter()
        .map(|row| (row.calls(), row.total_ns()))
        .collect();
    assert_eq!(totals, expected);
}

#[test]
fn every_label_keeps_its_totals_in_a_nest_deeper_than_the_tree() {
    let profile = Results::of(|host| {
        let labels = (0..300).chain(0..300).map(|it| format!("level {it}"));
        let regions: Vec<_> = labels.map(|label| host.push_region(&label)).collect();
        regions.iter().for_each(|_| host.pop_region());
    })
    .profile();
    let regions = profile.regions();
    assert_eq!(regions.len(), 300);
    for region in regions {
        assert_eq!((region.calls(), region.total_ns()), (2, region.host.max_ns));
    }
}
