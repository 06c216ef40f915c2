//! Integers of 8 and 16 bits: their arithmetic, and views in which they share words.

use std::fmt::Debug;

use granum::prelude::*;

use crate::both_sides::{Sample, gpu, on_both, samples, view_of};

macro_rules! arithmetic {
    ($($name:ident: $ty:ident)*) => {$(
        agree! {
            fn $name(a: $ty, b: $ty, n: u32, x: f32, wide: i64) -> ([$ty; 18], [u32; 4], [bool; 2], (i64, u32, f32)) {
                let divisor = if b == 0 || b == !0 { 3 } else { b };
                let same = [
                    a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(), !a,
                    a / divisor, a % divisor, a.rem_euclid(divisor), a << (n % $ty::BITS), a >> (n % $ty::BITS),
                    a.saturating_add(b), a.saturating_sub(b), a.rotate_left(n), a.rotate_right(n), a.midpoint(b),
                    x as $ty, wide as $ty, n as usize as u8 as $ty,
                ];
                let counts = [a.count_ones(), a.leading_zeros(), a.trailing_zeros(), a.abs_diff(b).into()];
                (same, counts, [a < b, a == b], (a.into(), a as u32, a.into()))
            }
        }
    )*};
}

arithmetic!(bytes: u8 signed_bytes: i8 shorts: u16 signed_shorts: i16);

#[derive(Clone, Copy, Debug, PartialEq, Value)]
struct Mixed {
    first: i8,
    wide: u64,
    pair: [i16; 2],
    last: u8,
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn views_take_the_bytes_that_they_take_on_the_host() {
    fn bytes<T: Value>() -> u64 {
        let view = View::<T, 1>::new_on(gpu(), "", [100]).unwrap();
        view.wgpu_buffer().unwrap().size()
    }

    let sizes = [
        bytes::<u8>(),
        bytes::<i16>(),
        bytes::<[u8; 3]>(),
        bytes::<(u16, u8, u8)>(),
    ];
    assert_eq!(sizes, [100, 200, 300, 400]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn neighbours_write_their_own_bytes() {
    #[kernel]
    fn change(i: usize, byte: &mut u8, pixel: &mut [u8; 3], quad: &mut [i8; 4], mixed: &mut Mixed) {
        *byte = byte.wrapping_add(i as u8);
        pixel[i % 3] ^= *byte;
        pixel.swap(0, 2);
        quad[i % 4] = mixed.first;
        mixed.pair[i % 2] = quad[1].into();
        if i.is_multiple_of(5) {
            *mixed = Mixed {
                wide: !mixed.wide,
                last: pixel[1],
                ..*mixed
            };
        }
    }

    const LEN: usize = 20_003;
    let mixed = samples::<[i64; 2]>(LEN).into_iter().map(|[a, b]| Mixed {
        first: a as i8,
        wide: b as u64,
        pair: [b as i16, -5],
        last: 9,
    });
    let mixed = Vec::from_iter(mixed);
    on_both(|backend| {
        let (mut bytes, mut pixels) = (
            view_of(backend, &samples(LEN)),
            view_of(backend, &samples(LEN)),
        );
        let (mut quads, mut mixed) = (view_of(backend, &samples(LEN)), view_of(backend, &mixed));
        let kernel = change(
            bytes.view_mut().reversed(0),
            &mut pixels,
            &mut quads,
            &mut mixed,
        );
        parallel_for("", 1..LEN - 1, kernel).unwrap();
        (
            bytes.to_vec().unwrap(),
            pixels.to_vec().unwrap(),
            quads.to_vec().unwrap(),
            mixed.to_vec().unwrap(),
        )
    });
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn the_members_of_a_team_share_an_element_and_scratch() {
    #[kernel]
    fn reverse(team: Team, word: &mut [u8; 8], mut copy: Scratch<u8>, shift: i8) -> i8 {
        team.threads(8)
            .for_each(&mut copy, |k, copy| *copy = word[7 - k]);
        team.threads(8).reduce(Sum, word, |k, byte| {
            *byte = copy[k];
            (*byte as i8).wrapping_add(shift)
        })
    }

    let words = samples::<[u8; 8]>(40);
    let (total, reversed) = on_both(|backend| {
        let mut view = view_of(backend, &words);
        let total = parallel_reduce(
            "",
            Teams::new(40),
            Sum,
            reverse(&mut view, Scratch::per_team(8), -3),
        );
        (total.unwrap(), view.to_vec().unwrap())
    });
    assert_eq!(
        total,
        words
            .as_flattened()
            .iter()
            .map(|&byte| i32::from(byte) - 3)
            .sum::<i32>() as i8
    );
    assert!(
        reversed
            .iter()
            .zip(&words)
            .all(|(a, b)| a.iter().eq(b.iter().rev()))
    );
}

/// Copies, fills and sorts parts that start and end inside a word.
fn moves_parts<T: Sample + Debug + PartialEq>() {
    let (values, keys) = (samples::<T>(203), samples::<u32>(203));
    on_both(|backend| {
        let (mut a, mut b) = (
            view_of(backend, &values),
            View::new_on(backend, "", [203]).unwrap(),
        );
        deep_copy(b.view_mut().slice(0, 1..8), &values[..7]).unwrap();
        deep_copy(b.view_mut().slice(0, 9..30).step_by(0, 3), &values[7..14]).unwrap();
        deep_copy(b.view_mut().slice(0, 33..134), a.view().slice(0, 2..103)).unwrap();
        fill("", b.view_mut().slice(0, 135..202).step_by(0, 2), values[5]).unwrap();
        let mut keys = view_of(backend, &keys);
        sort_by_key(
            "",
            keys.view_mut().slice(0, 1..202),
            a.view_mut().slice(0, 1..202),
        )
        .unwrap();
        [
            a.to_vec(),
            b.to_vec(),
            b.view().slice(0, 3..10).to_vec(),
            a.view().reversed(0).to_vec(),
        ]
        .map(Result::unwrap)
    });
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn parts_of_words_are_copied_filled_and_sorted() {
    moves_parts::<u8>();
    moves_parts::<i16>();
    moves_parts::<[u8; 3]>();
    moves_parts::<[u16; 3]>();
}
