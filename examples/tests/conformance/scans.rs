//! Scans: plain, general and by key, and compaction.

use granum::prelude::*;
use granum::{Prefix, compact};
use granum_examples::data::Generator;

use crate::{Outcome, assert_same, filled, is_cpu, schedules, upload};

on_every_backend! {
    around_every_block_size,
    twenty_million,
    a_range_that_starts_late,
    by_key,
    by_key_with_a_comparison,
    the_accumulator_has_the_outputs_type,
    the_general_form,
    compaction_keeps_order,
}

/// The exclusive and inclusive sums of `values`, which start at `initial` wherever `restarts`.
fn sums(values: &[i32], initial: i32, restarts: impl Fn(usize) -> bool) -> (Vec<i32>, Vec<i32>) {
    let mut sum = initial;
    let step = |(i, value)| {
        let before = if i > 0 && restarts(i) { initial } else { sum };
        sum = before + value;
        (before, sum)
    };
    values.iter().enumerate().map(step).unzip()
}

fn around_every_block_size(backend: Backend) -> Outcome {
    // Every block size of every back end is a power of two, or that for each of three threads.
    let blocks = (1..=17).map(|bits| 1 << bits).chain([3 << 17]);
    for n in blocks.flat_map(|n| [n - 1, n, n + 1]).chain([0]) {
        let values = Generator::new(n as u64).integers(n, -9..10);
        let (before, after) = (sums(&values, 7, |_| false).0, sums(&values, 0, |_| false).1);
        let (policy, total) = (schedules(backend, n)[n % 4], values.iter().sum::<i32>());
        let (mut x, mut y) = (upload(backend, &values)?, filled(backend, [n], 99)?);

        assert_eq!(
            parallel_scan("in", policy, Sum, Scan::inclusive(&mut y, &x))?,
            total
        );
        assert_same(&y.to_vec()?, &after);
        let scan = Scan::exclusive(&mut y, &x).starting_at(7);
        assert_eq!(parallel_scan("ex", policy, Sum, scan)?, total + 7);
        assert_same(&y.to_vec()?, &before);

        deep_copy(&mut y, &x)?;
        parallel_scan("in place", policy, Sum, Scan::inclusive_in_place(&mut x))?;
        assert_same(&x.to_vec()?, &after);
        let mut stored = filled(backend, [], 99)?;
        let scan = Scan::exclusive_in_place(&mut y)
            .starting_at(7)
            .then(store(&mut stored));
        parallel_scan("ex in place", policy, Sum, scan)?;
        assert_same(&y.to_vec()?, &before);
        assert_eq!(stored.get()?, total + 7);
    }
    Ok(())
}

fn twenty_million(backend: Backend) -> Outcome {
    let mut values = Generator::new(1).flags(20_000_000, 0.3);
    let (mut x, policy) = (upload(backend, &values)?, values.len().on(backend));
    let total = parallel_scan("long", policy, Sum, Scan::inclusive_in_place(&mut x))?;
    let mut sum = 0;
    for value in &mut values {
        sum += *value;
        *value = sum;
    }
    assert_eq!(total, sum);
    assert_same(&x.to_vec()?, &values);
    Ok(())
}

fn a_range_that_starts_late(backend: Backend) -> Outcome {
    let (mut x, keys) = (
        upload(backend, &[1, 2, 3, 4, 5, 6])?,
        upload(backend, &[0, 1, 2, 2, 3, 3])?,
    );
    let scan = Scan::inclusive_in_place(&mut x).by_key(&keys);
    assert_eq!(parallel_scan("late", (2..5).on(backend), Sum, scan)?, 5);
    assert_eq!(x.to_vec()?, [1, 2, 3, 7, 5, 6]);
    Ok(())
}

fn by_key(backend: Backend) -> Outcome {
    for (n, longest) in [(0, 1), (1, 1), (1000, 1), (65_537, 10), (200_001, 30_000)] {
        let mut generator = Generator::new(n as u64);
        let (values, keys) = (generator.integers(n, -9..10), generator.keys(n, longest));
        let changes = |i: usize| keys[i] != keys[i - 1];
        let (x, by, mut y) = (
            upload(backend, &values)?,
            upload(backend, &keys)?,
            filled(backend, [n], 99)?,
        );
        parallel_scan(
            "in",
            n.on(backend),
            Sum,
            Scan::inclusive(&mut y, &x).by_key(&by),
        )?;
        assert_same(&y.to_vec()?, &sums(&values, 0, changes).1);
        let scan = Scan::exclusive(&mut y, &x).starting_at(7).by_key(&by);
        parallel_scan("ex", n.on(backend), Sum, scan)?;
        assert_same(&y.to_vec()?, &sums(&values, 7, changes).0);
    }
    Ok(())
}

#[kernel]
fn new_decade(i: usize, keys: ViewRef<u32, 1>) -> bool {
    keys[i] / 10 != keys[i - 1] / 10
}

fn by_key_with_a_comparison(backend: Backend) -> Outcome {
    let (n, mut generator) = (30_011, Generator::new(5));
    let (values, keys) = (generator.integers(n, -9..10), generator.keys(n, 40));
    let (before, after) = sums(&values, -3, |i| keys[i] / 10 != keys[i - 1] / 10);
    let (x, by, mut y) = (
        upload(backend, &values)?,
        upload(backend, &keys)?,
        filled(backend, [n], 99)?,
    );
    let scan = Scan::inclusive(&mut y, &x)
        .starting_at(-3)
        .restart_where(new_decade(&by));
    assert_eq!(parallel_scan("in", n.on(backend), Sum, scan)?, after[n - 1]);
    assert_same(&y.to_vec()?, &after);
    let scan = Scan::exclusive(&mut y, &x)
        .starting_at(-3)
        .restart_where(new_decade(&by));
    parallel_scan("ex", n.on(backend), Sum, scan)?;
    assert_same(&y.to_vec()?, &before);
    Ok(())
}

fn the_accumulator_has_the_outputs_type(backend: Backend) -> Outcome {
    let n = 3000;
    let (x, mut y) = (
        filled(backend, [n], i32::MAX)?,
        filled(backend, [n], 99_i64)?,
    );
    parallel_scan(
        "i32 into i64",
        n.on(backend),
        Sum,
        Scan::inclusive(&mut y, &x),
    )?;
    assert_same(
        &y.to_vec()?,
        &Vec::from_iter((1..=3000).map(|i| i * i64::from(i32::MAX))),
    );
    if is_cpu(backend) {
        let (x, mut y) = (vec![i16::MAX; n], vec![99_i32; n]);
        parallel_scan(
            "i16 into i32",
            n.on(backend),
            Sum,
            Scan::inclusive(&mut y, &x),
        )?;
        assert_same(
            &y,
            &Vec::from_iter((1..=3000).map(|i| i * i32::from(i16::MAX))),
        );
    }
    Ok(())
}

#[kernel]
fn odd(i: usize) -> u32 {
    2 * i as u32 + 1
}

#[kernel]
fn add_both(_i: usize, both: &mut [u32; 2], #[result] prefix: Prefix<u32>) {
    // Adding shows that this runs once.
    both[0] += prefix.before;
    both[1] += prefix.after;
}

fn the_general_form(backend: Backend) -> Outcome {
    let mut both = filled(backend, [40_000], [0; 2])?;
    let total = parallel_scan(
        "squares",
        40_000.on(backend),
        Sum,
        Scan::new(odd(), add_both(&mut both)),
    )?;
    assert_eq!(total, 40_000 * 40_000);
    assert_same(
        &both.to_vec()?,
        &Vec::from_iter((0..40_000).map(|i| [i * i, (i + 1) * (i + 1)])),
    );
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
struct Item {
    wanted: u32,
    weight: f32,
}

#[kernel]
fn is_wanted(_i: usize, item: &Item) -> bool {
    item.wanted == 1
}

fn compaction_keeps_order(backend: Backend) -> Outcome {
    for (n, p) in [(0, 0.5), (1000, 0.0), (1000, 1.0), (65_537, 0.3)] {
        let flags = Generator::new(6).flags(n, p).into_iter().enumerate();
        let items = Vec::from_iter(flags.map(|(i, wanted)| Item {
            wanted,
            weight: i as f32,
        }));
        let kept = Vec::from_iter(items.iter().copied().filter(|item| item.wanted == 1));
        let (x, stale) = (
            upload(backend, &items)?,
            Item {
                wanted: 99,
                weight: 99.0,
            },
        );
        for room in [kept.len() + 2, kept.len() / 2] {
            let mut out = filled(backend, [room], stale)?;
            assert_eq!(
                compact("keep", n.on(backend), is_wanted(&x), &mut out, &x)?,
                kept.len()
            );
            let mut expected = kept.clone();
            expected.resize(room, stale);
            assert_same(&out.to_vec()?, &expected);
        }
    }
    Ok(())
}
