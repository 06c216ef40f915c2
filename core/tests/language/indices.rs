//! `usize` and `isize` where they leave 32 bits: in the usual idioms, in ranges and in atomics.

use granum::prelude::*;

use crate::both_sides::{gpu, on_both, plain_gpu, view_of};

#[kernel]
fn neighbours(i: usize, out: &mut [u32; 5], x: ViewRef<u32, 1>, step: i32) {
    let (back, moved) = (i.wrapping_sub(2), i.wrapping_add(step as usize));
    let signed = (i as isize + step as isize) as usize;
    let mut down = i;
    while down < x.len() {
        out[3] += x[down];
        down = down.wrapping_sub(1);
    }
    out[0] = if back < x.len() { x[back] } else { 0 };
    out[1] = if moved < x.len() { x[moved] } else { 0 };
    out[2] = x[signed.min(x.len() - 1)];
    out[4] = x[i & !1];
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn an_index_may_wrap_on_its_way_to_a_comparison() {
    for backend in [Backend::Serial, gpu(), plain_gpu()] {
        let (x, mut out) = (
            view_of(backend, &[1, 2, 3, 4]),
            view_of(backend, &[[0; 5]; 4]),
        );
        parallel_for("", 4, neighbours(&mut out, &x, -3)).unwrap();
        let expected = [
            [0, 0, 4, 1, 1],
            [0, 0, 4, 3, 1],
            [1, 0, 4, 6, 3],
            [2, 1, 1, 10, 3],
        ];
        assert_eq!(out.to_vec().unwrap(), expected);
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn the_greatest_u32_is_not_taken_for_the_greatest_usize() {
    #[kernel]
    fn bucket(_: usize, hash: &u32) -> (usize, u64, bool) {
        let wide = *hash as usize;
        (wide % 1000, wide as u64, wide == usize::MAX)
    }

    let found = on_both(|backend| {
        let reducer = (Sum, Sum, granum::Any);
        parallel_reduce("", 1, reducer, bucket(&view_of(backend, &[u32::MAX]))).unwrap()
    });
    assert_eq!(found, (295, u32::MAX.into(), false));
}

/// A test that a body gives the CPU's result for one argument, and an error for another.
macro_rules! stops_at {
    ($($name:ident: $good:expr, $bad:expr, |$x:ident: $ty:ty| $body:expr;)*) => {$(
        #[test]
        #[ignore = "needs mesa-vulkan-drivers"]
        fn $name() {
            #[kernel]
            fn edge(_: usize, $x: $ty) -> u64 {
                $body
            }

            let run = |backend, x: $ty| parallel_reduce("", 1.on(backend), Sum, edge(x));
            on_both(|backend| run(backend, $good).unwrap());
            let error = run(gpu(), $bad).unwrap_err();
            assert!(error.to_string().contains("32 bits"), "{error}");
        }
    )*};
}

#[kernel(helper)]
fn count_to_five(start: usize, end: usize) -> u64 {
    let mut turns = 0;
    for _ in start..end {
        turns += 1;
        if turns == 5 {
            break;
        }
    }
    turns
}

stops_at! {
    a_loop_with_no_limit: 7, 0xffff_fffc, |start: usize| count_to_five(start, usize::MAX);
    a_length: 9, usize::MAX, |end: usize| (2..end).len() as u64;
    a_step: 3, usize::MAX, |by: usize| { let mut n = 0; for _ in (0..=5_u64 << 32).step_by(by) { n += 1; if n == 3 { break } } n };
    a_loop_from_the_top: 9, usize::MAX, |end: usize| { let mut top = 0; for k in (0..end).rev() { top = k as u64; if k > 0 { break } } top };
    a_loop_from_the_bottom: -9, isize::MIN, |start: isize| { let mut n = 0; for k in start..0 { n = (k < -(1 << 30)) as u64; if k < 0 { break } } n };
    a_difference: 3, usize::MAX, |x: usize| (x - 2) as u64;
    a_signed_difference: 5, 2_000_000_000, |x: i32| (x as isize - -x as isize) as u64;
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn an_atomic_total_is_right_or_an_error() {
    #[kernel]
    fn update(_: usize, total: ViewRef<Atomic<usize>, 1>, more: usize, less: usize, bits: usize) {
        total[0].fetch_add(more);
        total[0].fetch_sub(less);
        total[0].fetch_xor(bits);
    }

    let run = |backend, turns, [more, less, bits]: [usize; 3]| {
        let mut total = view_of(backend, &[0]);
        parallel_for(
            "",
            turns,
            update(total.view_mut().atomic(), more, less, bits),
        )?;
        total.to_vec()
    };
    assert_eq!(
        on_both(|on| run(on, 4000, [1_000_000, 1, 0]).unwrap()),
        [3_999_996_000]
    );
    assert_eq!(on_both(|on| run(on, 1, [0, 1, 0]).unwrap()), [usize::MAX]);
    for (turns, arguments) in [
        (5000, [1_000_000, 0, 0]),
        (1, [0, 2, 0]),
        (1, [1, 0, usize::MAX]),
    ] {
        let error = run(gpu(), turns, arguments).unwrap_err();
        assert!(error.to_string().contains("32 bits"), "{error}");
    }
}
