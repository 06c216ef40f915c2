//! Sorts agree with the standard library's stable sort.

use std::cmp::Ordering;
use std::fmt::Debug;

use fastrand::Rng;
use granum::prelude::*;
use granum::{ErrorKind, SortKey, Sorter};
use granum_examples::data::Generator;

use crate::{Outcome, assert_same, pool, upload};

on_every_backend! {
    lengths,
    ordered_constant_and_skewed_keys,
    integers_of_each_type,
    floats_are_in_total_order,
    values_of_any_type_keep_their_order,
    parts_of_one_view,
    a_length_mismatch_names_the_label_and_both_lengths,
}

/// Runs `sort` on one thread if the back end is serial. A sort has no policy that could say so.
fn on<T: Send>(backend: Backend, sort: impl FnOnce() -> T + Send) -> T {
    match backend {
        Backend::Serial => pool(1).install(sort),
        _ => sort(),
    }
}

/// Sorts `keys` alone, and compares them by `order`, which must tell different bits apart.
#[track_caller]
fn check<K: SortKey + Debug>(
    backend: Backend,
    mut keys: Vec<K>,
    order: fn(&K, &K) -> Ordering,
) -> Outcome {
    let mut view = upload(backend, &keys)?;
    on(backend, || sort("sort", &mut view))?;
    keys.sort_by(order);
    let found = view.to_vec()?;
    let wrong = (0..keys.len()).find(|&i| order(&found[i], &keys[i]).is_ne());
    assert_eq!(
        wrong
            .map(|i| (i, found[i], keys[i]))
            .map(|at| format!("{at:?}")),
        None
    );
    Ok(())
}

/// Sorts `keys` with `value(i)` beside the one at `i`.
fn check_pairs<K: SortKey + Ord + Debug, V: Value + PartialEq + Debug>(
    (backend, sorter): (Backend, &mut Sorter),
    keys: &[K],
    value: fn(usize) -> V,
) -> Outcome {
    let values = Vec::from_iter((0..keys.len()).map(value));
    let (mut key_view, mut value_view) = (upload(backend, keys)?, upload(backend, &values)?);
    on(backend, || {
        sorter.sort_by_key("pairs", &mut key_view, &mut value_view)
    })?;
    let mut expected = Vec::from_iter(keys.iter().copied().zip(values));
    expected.sort_by_key(|&(key, _)| key);
    let found = key_view.to_vec()?.into_iter().zip(value_view.to_vec()?);
    assert_same(&Vec::from_iter(found), &expected);
    Ok(())
}

fn draw<T: Copy>(len: usize, next: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    Generator::new(len as u64).values(len, next)
}

fn lengths(backend: Backend) -> Outcome {
    let mut sorter = Sorter::new();
    for len in [0, 1, 2, 49, 257, 4096, 4097, 511, 17_003] {
        let keys = draw(len, |random| random.u32(..));
        check_pairs((backend, &mut sorter), &keys, |i| i as u32)?;
        check(backend, keys, Ord::cmp)?;
    }
    Ok(())
}

fn ordered_constant_and_skewed_keys(backend: Backend) -> Outcome {
    const LEN: u32 = 20_000;
    let mut random = Rng::with_seed(3);
    let shapes: [&mut dyn FnMut(u32) -> u32; 6] = [
        &mut |i| i / 3,
        &mut |i| (LEN - i) / 3,
        &mut |_| u32::MAX,
        // Each block of the CPU's is in order, and the whole is not.
        &mut |i| i % 8192,
        // One bucket has nearly all the keys, and is in order.
        &mut |i| if i % 1000 == 0 { u32::MAX - i } else { 7 },
        &mut |_| random.u32(..) >> random.u32(..32).max(random.u32(..32)),
    ];
    let mut sorter = Sorter::new();
    for shape in shapes {
        let keys = Vec::from_iter((0..LEN).map(shape));
        check_pairs((backend, &mut sorter), &keys, |i| i as u32)?;
    }
    Ok(())
}

fn integers_of_each_type(backend: Backend) -> Outcome {
    // Every magnitude, so that many keys agree in their high bits.
    let mut bits = draw(3000, |random| random.i64(..) >> random.u32(..64));
    bits.extend([i64::MIN, i64::MAX, i32::MIN.into(), i32::MAX.into(), -1, 0]);
    let bits = || bits.iter().copied();
    check(backend, bits().collect(), Ord::cmp)?;
    check(backend, bits().map(|bits| bits as u64).collect(), Ord::cmp)?;
    check(backend, bits().map(|bits| bits as i32).collect(), Ord::cmp)?;
    let small = || bits().map(|bits| bits as i16);
    let indices = small()
        .map(|bits| bits as u16 as usize)
        .chain([usize::MAX, 0]);
    check(backend, indices.collect(), Ord::cmp)?;
    let offsets = small().map(isize::from).chain([isize::MAX, isize::MIN]);
    check(backend, offsets.collect(), Ord::cmp)
}

fn floats_are_in_total_order(backend: Backend) -> Outcome {
    let unusual = [0.0, f32::INFINITY, f32::NAN, f32::MAX, f32::from_bits(1)];
    let unusual = unusual.into_iter().flat_map(|float| [float, -float]);
    let mut singles = draw(3000, |random| f32::from_bits(random.u32(..)));
    singles.extend(unusual.clone());
    check(backend, singles, f32::total_cmp)?;
    let mut doubles = draw(3000, |random| f64::from_bits(random.u64(..)));
    doubles.extend(unusual.map(f64::from));
    check(backend, doubles, f64::total_cmp)
}

fn values_of_any_type_keep_their_order(backend: Backend) -> Outcome {
    let mut sorter = Sorter::new();
    // On the CPU these pairs are too large for one pass in cache.
    let keys = draw(17_000, |random| random.u64(..40) << 28);
    let mixed = |i: usize| (i.is_multiple_of(3), i as u8, [i as f64; 3], i);
    check_pairs((backend, &mut sorter), &keys, mixed)?;
    check_pairs((backend, &mut sorter), &keys[..999], |_| ())
}

fn parts_of_one_view(backend: Backend) -> Outcome {
    let mut numbers = draw(3003, |random| random.u32(..500));
    let mut view = upload(backend, &numbers)?;
    let (keys, values) = view.view_mut().slice(0, 2..3002).split_even_odd(0);
    on(backend, || {
        sort_by_key("descending", keys.reversed(0), values.reversed(0))
    })?;
    let (pairs, _) = numbers[2..3002].as_chunks_mut::<2>();
    pairs.sort_by_key(|&[key, _]| std::cmp::Reverse(key));
    assert_same(&view.to_vec()?, &numbers);

    on(backend, || {
        sort("middle", view.view_mut().slice(0, 1001..2000))
    })?;
    numbers[1001..2000].sort_unstable();
    assert_same(&view.to_vec()?, &numbers);
    Ok(())
}

fn a_length_mismatch_names_the_label_and_both_lengths(backend: Backend) -> Outcome {
    let (mut keys, mut values) = (upload(backend, &[2, 1, 0])?, upload(backend, &[0.5; 4])?);
    let error = sort_by_key("uneven", &mut keys, &mut values).unwrap_err();
    assert_eq!(
        (error.kind(), error.label()),
        (ErrorKind::Mismatch, Some("uneven"))
    );
    let text = error.to_string();
    assert!(
        text.contains("3 keys") && text.contains("4 values"),
        "{text}"
    );
    assert_eq!(keys.to_vec()?, [2, 1, 0]);
    Ok(())
}
