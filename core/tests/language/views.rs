//! Every kind of parameter.

use granum::prelude::*;
use granum::{Distinct, Number, Offsets};

use crate::both_sides::{gpu, on_both, samples, view_of};

fn grid(backend: Backend, shape: [usize; 2]) -> View<u32, 2> {
    View::from_fn_on(backend, "grid", shape, |[i, j]| (100 * i + j) as u32).unwrap()
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn whole_views_follow_their_strides() {
    #[kernel(helper)]
    fn across(u: ViewRef<u32, 2>, [i, j]: [usize; 2]) -> u32 {
        let [rows, columns] = u.extents();
        u[[(i + 1) % rows, (j + 2) % columns]]
    }

    #[kernel]
    fn gather(at: [usize; 2], out: &mut u32, u: ViewRef<u32, 2>, scale: ViewRef<u32, 0>) {
        *out = across(u, at) * scale[[]] + u.len() as u32 + u.slice(1, 1..3)[[at[0], 1]];
    }

    let out = on_both(|backend| {
        let (u, mut out) = (grid(backend, [9, 7]), grid(backend, [7, 4]));
        let scale = View::from_fn_on(backend, "scale", [], |[]| 3).unwrap();
        let twisted = u
            .view()
            .slice(0, 1..9)
            .step_by(0, 2)
            .reversed(1)
            .transposed();
        parallel_for(
            "gather",
            [7, 4].on(backend),
            gather(&mut out, twisted, &scale),
        )
        .unwrap();
        out.to_vec().unwrap()
    });
    assert_eq!(out[0], 505 * 3 + 28 + 506);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn for_goes_over_a_row() {
    #[kernel]
    fn digits(_: usize, mut out: RowMut<u32>, column: Row<u32>) {
        let mut number = 0;
        for &x in column {
            if x % 100 == 1 && x < 200 {
                break;
            }
            number = 1000 * number + x;
        }
        for x in &mut out {
            *x += number;
        }
    }

    let out = on_both(|backend| {
        let (u, mut out) = (grid(backend, [3, 2]), grid(backend, [2, 2]));
        let kernel = digits(out.view_mut().rows(1), u.view().reversed(0).rows(0));
        parallel_for("digits", 2.on(backend), kernel).unwrap();
        out.to_vec().unwrap()
    });
    assert_eq!(out, [200_100_000, 200_100_001, 301, 302]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
#[should_panic = "view \"values\" is in a GPU's memory"]
fn the_cpu_cannot_iterate_over_a_gpus_memory() {
    _ = view_of(gpu(), &[1, 2]).view().iter();
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn rows_chunks_and_segments_are_lines() {
    #[kernel(helper)]
    fn stamp(line: &mut RowMut<u32>, value: u32) {
        for k in 0..line.len() {
            line[k] += value * k as u32;
        }
    }

    #[kernel]
    fn lines(
        i: usize,
        mut column: RowMut<u32>,
        mut chunk: RowMut<u32>,
        mut segment: RowMut<u32>,
        row: Row<u32>,
    ) {
        stamp(&mut column, row[i]);
        stamp(&mut chunk, segment.len() as u32);
        if !segment.is_empty() {
            segment[0] = chunk.len() as u32;
        }
    }

    let [_, _, segments] = on_both(|backend| {
        let (mut columns, rows) = (grid(backend, [3, 4]), grid(backend, [4, 5]));
        let (mut chunks, mut segments) = (view_of(backend, &[1; 14]), view_of(backend, &[0; 6]));
        let starts = view_of(backend, &[0_usize, 2, 2, 5, 6]);
        let kernel = lines(
            columns.view_mut().rows(0),
            chunks.view_mut().reversed(0).chunks(4),
            segments.view_mut().segments(Offsets::new(&starts).unwrap()),
            rows.view().rows(1),
        );
        parallel_for("lines", 4.on(backend), kernel).unwrap();
        [columns.to_vec(), chunks.to_vec(), segments.to_vec()].map(Result::unwrap)
    });
    assert_eq!(segments, [4, 0, 4, 0, 0, 2]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn parts_of_one_buffer_are_read_written_and_updated_at_once() {
    #[kernel]
    fn spread(_: usize, to: &mut f32, from: &f32, total: ViewRef<Atomic<f32>, 1>) {
        *to += *from;
        total[0].fetch_add(*from);
    }

    let out = on_both(|backend| {
        let mut all = view_of(backend, &[0.5, 1.0, 2.0, 3.0, 10.0, 20.0, 30.0]);
        let order = view_of(backend, &[2_u32, 0, 1]);
        let (total, rest) = all.view_mut().split_at(0, 1);
        let (from, to) = rest.split_at(0, 3);
        let kernel = spread(
            to.scatter(Distinct::new(&order).unwrap()),
            from.read_only(),
            total.atomic(),
        );
        parallel_for("spread", 3.on(backend), kernel).unwrap();
        all.to_vec().unwrap()
    });
    assert_eq!(out, [6.5, 1.0, 2.0, 3.0, 12.0, 23.0, 31.0]);
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn values_of_mixed_sizes_are_passed_intact() {
    type Mixed = (bool, f64, [i32; 3], (), u64, usize);

    #[kernel]
    fn echo(
        i: usize,
        out: &mut (f32, Mixed, i64),
        first: f32,
        (flag, wide, mut list, (), big, index): Mixed,
        last: i64,
    ) {
        list[i] = 0;
        *out = (first, (flag, wide, list, (), big, index), last);
    }

    let out = on_both(|backend| {
        let mut out = View::new_on(backend, "out", [2]).unwrap();
        let kernel = echo(
            &mut out,
            1.5,
            (true, 0.1, [-1, 2, -3], (), u64::MAX - 1, usize::MAX),
            -7,
        );
        parallel_for("echo", 2.on(backend), kernel).unwrap();
        out.to_vec().unwrap()
    });
    assert_eq!(
        out[1],
        (
            1.5,
            (true, 0.1, [-1, 0, -3], (), u64::MAX - 1, usize::MAX),
            -7
        )
    );
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_reducer_takes_its_fields_along() {
    #[derive(Clone, Copy, Value)]
    struct Modulo(u64);

    #[kernel]
    impl Reducer<u64> for Modulo {
        fn identity(&self) -> u64 {
            0
        }

        fn join(&self, left: u64, right: u64) -> u64 {
            (left + right) % self.0
        }

        fn finish(&self, total: u64) -> u64 {
            if total == 0 {
                return self.0;
            }
            total
        }
    }

    #[kernel]
    fn thrice(_: usize, x: &u32, scale: u32) -> (u32, [u64; 2]) {
        (*x / scale, [*x as u64; 2])
    }

    let values = samples::<u32>(5000);
    let sum: u64 = values.iter().copied().map(u64::from).sum();
    let total = on_both(|backend| {
        let (reducer, values) = ((Max, [Modulo(97), Modulo(1)]), view_of(backend, &values));
        parallel_reduce("thrice", 5000.on(backend), reducer, thrice(&values, 2)).unwrap()
    });
    assert_eq!(total, (u32::MAX / 2, [sum % 97, 1]));
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn a_generic_kernel_folds_and_another_takes_its_total() {
    #[kernel]
    fn bin<T: Number, const N: usize>(i: usize, x: &T, #[fold] bins: &mut [T; N]) {
        bins[i % N] = bins[i % N] + *x;
    }

    #[kernel]
    fn difference(_: usize, #[result] [even, odd]: [i64; 2], out: &mut i64) {
        *out = odd - even;
    }

    let out = on_both(|backend| {
        let (x, mut out) = (
            view_of(backend, &Vec::from_iter(0..1000_i64)),
            view_of(backend, &[99]),
        );
        parallel_reduce(
            "bin",
            1000.on(backend),
            [Sum; 2],
            bin(&x).then(difference(&mut out)),
        )
        .unwrap();
        out.to_vec().unwrap()
    });
    assert_eq!(out, [500]);
}
