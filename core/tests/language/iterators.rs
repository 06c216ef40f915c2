//! Closures, iterator chains, and the methods of arrays.

use std::{array, cmp, mem};

use granum::prelude::*;

use crate::both_sides::{on_both, samples, view_of};

#[kernel(helper)]
fn twice(change: impl Fn(u32) -> u32, start: u32) -> u32 {
    change(change(start))
}

#[kernel(helper)]
fn odd_ones(limit: u32) -> impl Iterator<Item = u32> {
    (0..limit).filter(|k| k % 2 == 1)
}

#[kernel(helper)]
fn widened(byte: u8) -> u32 {
    byte.into()
}

agree! {
    fn closures_capture_as_rust_does(a: u8, b: u8) -> [u32; 6] {
        let (mut a, b) = (u32::from(a), u32::from(b));
        let copied = move |x: u32| x + a;
        a += 1;
        let mut calls = 0;
        let mut counted = |x| {
            calls += 1;
            if x > b {
                return x - b;
            }
            x + calls
        };
        let (first, second) = (counted(a), counted(3));
        let b = b + 1;
        let nested = |x| twice(|y| y * 2 + x + b, a);
        [copied(1), first, second, calls, nested(5), odd_ones(b % 9).sum()]
    }
}

agree! {
    fn adaptors_over_what_has_a_length(a: [u8; 7], b: [u8; 5], n: usize) -> [u32; 9] {
        let weigh = |total: u32, x: u32| total.wrapping_mul(31).wrapping_add(x);
        let (skip, take) = (n % 9, n / 9 % 9);
        [
            a.iter().zip(&b).map(|(&a, b)| u32::from(a) * u32::from(*b)).sum(),
            a.into_iter().skip(skip).take(take).rev().map(widened).fold(1, weigh),
            a.iter().enumerate().rev().skip(skip).map(|(k, &a)| k as u32 + a as u32).fold(1, weigh),
            a.iter().copied().step_by(skip + 1).zip(3_u32..).map(|(a, k)| widened(a) * k).fold(1, weigh),
            (2..=take as u32).rev().zip(b.iter().rev().skip(1)).map(|(k, &b)| k * widened(b)).fold(1, weigh),
            (1..skip as u32).product(),
            a.windows(take + 1).map(|run| widened(run[0] ^ run[take]) + run.len() as u32).fold(1, weigh),
            a[skip.min(7)..].iter().chain(&b[..=take.min(4)]).rev().cloned().map(widened).fold(1, weigh),
            (a.iter().skip(skip).len() + (skip..take).len()) as u32,
        ]
    }
}

agree! {
    fn adaptors_that_drop_items(a: [u8; 7], b: [u8; 5], n: usize) -> [u32; 9] {
        let weigh = |total: u32, x: u32| total.wrapping_mul(31).wrapping_add(x);
        let large = |x: &u32| *x > 9;
        let (a, b, n) = (a.map(widened), b.map(u32::from), n % 5);
        let mut calls = 0;
        let counted = a.iter().map(|x| { calls += 1; x + calls }).skip(n).step_by(2).fold(1, weigh);
        [
            counted,
            a.into_iter().filter(large).enumerate().map(|(k, x)| k as u32 ^ x).skip(n).fold(1, weigh),
            a.into_iter().filter(large).rev().take(n).chain(b).fold(1, weigh),
            a.into_iter().filter(large).zip(b).map(|(a, b)| a * b).fold(1, weigh),
            b.into_iter().zip(a.into_iter().filter(large)).map(|(b, a)| a + 2 * b).fold(1, weigh),
            a.iter().filter_map(|x| x.checked_sub(5)).step_by(2).fold(1, weigh),
            a.into_iter().skip_while(large).take_while(|x| *x < 200).fold(1, weigh),
            (0..n).flat_map(|i| (i..3).map(move |j| a[i] * b[j])).rev().take(4).fold(1, weigh),
            // The index past the last would be out of range.
            (0..).map(|k| a[k]).filter(|_| true).take(7).count() as u32,
        ]
    }
}

agree! {
    fn consumers_give_what_rust_gives(a: [i8; 6], x: [f32; 4], n: usize) -> ([Option<i8>; 8], [Option<usize>; 4], [bool; 3], [f32; 2]) {
        let some = || a.iter().take(n % 8);
        let items = [
            some().min().copied(), some().copied().max(), some().take_while(|a| **a != 1).last().cloned(), some().nth(2).copied(),
            some().find(|&&a| a < 0).copied(), some().find_map(|a| a.checked_neg().filter(|a| *a > 3)),
            some().copied().reduce(i8::wrapping_sub), some().rev().map(|a| a / 2).next(),
        ];
        let places = [
            some().position(|&a| a == 1),
            some().enumerate().max_by_key(|&(_, a)| a / 16).map(|(k, _)| k),
            some().enumerate().map(|(k, a)| (a / 16, k)).min().map(|least| least.1),
            x.iter().enumerate().min_by(|a, b| a.1.total_cmp(b.1)).map(|(k, _)| k),
        ];
        let tests = [some().any(|&a| a > 9), some().all(|a| (-5..=50).contains(a)), a.contains(&2)];
        (items, places, tests, [x.iter().fold(f32::NAN, |most, &x| most.max(x.abs())), x.iter().take(n % 2).sum()])
    }
}

agree! {
    fn a_for_goes_over_any_chain(a: [u8; 6], n: usize) -> ([u8; 6], u32) {
        let (mut a, mut total) = (a, 0);
        'all: for (k, x) in a.iter_mut().filter(|x| **x > 1).enumerate() {
            for step in (0..k).chain(7..9).flat_map(|step| [step, n % 4]) {
                match step {
                    1 => continue,
                    8 if *x > 99 => break,
                    3 if k == 3 => break 'all,
                    _ => total += step as u32,
                }
            }
            *x -= 1;
        }
        a.iter_mut().zip(0..).for_each(|(x, k)| *x ^= k);
        (a, total)
    }
}

agree! {
    fn arrays_are_made_and_changed(a: [u16; 4], n: usize) -> ([[u16; 2]; 3], [u16; 20], [u16; 4], [Option<u16>; 3], [u16; 2]) {
        let (mut a, mut turn) = (a, 0);
        let grid = array::from_fn(|i| array::from_fn(|j| a[i + j] / 2));
        let mut long: [u16; 20] = array::from_fn(|k| { turn += 2; a[k % 4] ^ turn });
        long[n % 20..][..1].fill(7);
        a.swap(n % 4, 1);
        let [first, .., last] = &mut a;
        mem::swap(first, last);
        let old = mem::replace(&mut long[3], cmp::max(*first, 5));
        (grid, long.map(|x| x / 3), a, [a.get(n % 6).copied(), a.first().copied(), a.last().copied()], [old, cmp::min(old, turn)])
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn rows_are_iterated() {
    #[kernel]
    fn spread(_: usize, mut out: RowMut<u32>, row: Row<u16>, weights: ViewRef<u32, 1>) -> u32 {
        let least = *row.iter().min().unwrap();
        for ((out, x), weight) in out.iter_mut().zip(row.iter().rev()).zip(weights) {
            *out = u32::from(x - least) * weight;
        }
        out.view().slice(0, 1..).iter().filter(|&&x| x > 0).count() as u32
    }

    let numbers = samples::<u16>(50);
    let (count, out) = on_both(|backend| {
        let (mut out, rows) = (view_of(backend, &[0; 50]), view_of(backend, &numbers));
        let weights = view_of(backend, &[1, 2, 3, 4, 5]);
        let kernel = spread(out.view_mut().chunks(5), rows.view().chunks(5), &weights);
        (
            parallel_reduce("", 10, Sum, kernel).unwrap(),
            out.to_vec().unwrap(),
        )
    });
    let least = numbers[..5].iter().min().unwrap();
    assert_eq!(out[1], u32::from(numbers[3] - least) * 2);
    assert_eq!(
        count as usize,
        (0..50).filter(|k| k % 5 > 0 && out[*k] > 0).count()
    );
}
