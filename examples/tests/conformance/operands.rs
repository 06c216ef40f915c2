//! Every way in which an iteration owns data, and every way of splitting and copying a view.

use granum::prelude::*;
use granum::{Distinct, Offsets};
use granum_examples::data::Generator;

use crate::{Outcome, assert_same, filled, upload};

on_every_backend! {
    rows_along_any_axis,
    chunks_of_several_outputs_in_a_reduction,
    segments,
    scatter,
    bad_positions_are_refused,
    halo_updates,
    red_black_sweeps,
    strided_copies,
    atomics_return_the_old_value,
    atomic_floats,
}

/// 0, 1, 2 and so on, in row-major order.
fn counting<const R: usize>(backend: Backend, shape: [usize; R]) -> granum::Result<View<u32, R>> {
    let place = |index: [usize; R]| (0..R).fold(0, |place, axis| place * shape[axis] + index[axis]);
    View::from_fn_on(backend, "counting", shape, |index| place(index) as u32)
}

#[kernel]
fn accumulate(_index: [usize; 2], mut row: RowMut<u32>) {
    for k in 1..row.len() {
        let before = row[k - 1];
        row[k] += before;
    }
}

fn rows_along_any_axis(backend: Backend) -> Outcome {
    for (axis, others, stride) in [(0, [5, 7], 35), (1, [3, 7], 7), (2, [3, 5], 1)] {
        let shape = [3, 5, 7];
        let mut cube = counting(backend, shape)?;
        parallel_for(
            "rows",
            others.on(backend),
            accumulate(cube.view_mut().rows(axis)),
        )?;
        let sum = |i: usize| {
            (0..=i / stride % shape[axis])
                .map(|back| (i - back * stride) as u32)
                .sum()
        };
        assert_same(&cube.to_vec()?, &Vec::from_iter((0..105).map(sum)));
    }
    Ok(())
}

#[kernel]
fn number(i: usize, mut line: RowMut<u32>, sum: &mut u32, source: Row<u32>) -> usize {
    *sum = 0;
    for k in 0..line.len() {
        line[k] = i as u32;
        *sum += source[k];
    }
    line.len()
}

fn chunks_of_several_outputs_in_a_reduction(backend: Backend) -> Outcome {
    let (mut out, mut sums, source) = (
        filled(backend, [10], 99)?,
        filled(backend, [3], 99)?,
        counting(backend, [10])?,
    );
    let kernel = number(out.view_mut().chunks(4), &mut sums, source.view().chunks(4));
    assert_eq!(parallel_reduce("chunks", 3.on(backend), Sum, kernel)?, 10);
    assert_eq!(out.to_vec()?, [0, 0, 0, 0, 1, 1, 1, 1, 2, 2]);
    assert_eq!(sums.to_vec()?, [6, 22, 17]);
    Ok(())
}

fn segments(backend: Backend) -> Outcome {
    let (mut out, mut sums, source) = (
        filled(backend, [8], 99)?,
        filled(backend, [4], 99)?,
        counting(backend, [8])?,
    );
    let list = upload(backend, &[1_u32, 3, 3, 4, 7])?;
    let offsets = Offsets::new(&list)?;
    let kernel = number(
        out.view_mut().segments(offsets),
        &mut sums,
        source.view().segments(offsets),
    );
    assert_eq!(parallel_reduce("segments", 4.on(backend), Sum, kernel)?, 6);
    assert_eq!(out.to_vec()?, [99, 0, 0, 2, 3, 3, 3, 99]);
    assert_eq!(sums.to_vec()?, [3, 0, 3, 15]);
    Ok(())
}

#[kernel]
fn assign(_i: usize, to: &mut u32, from: &u32) {
    *to = *from;
}

fn scatter(backend: Backend) -> Outcome {
    let mut places = Vec::from_iter(0..5000_usize);
    fastrand::Rng::with_seed(1).shuffle(&mut places);
    places.truncate(4000);
    let (mut out, source, list) = (
        filled(backend, [5000], u32::MAX)?,
        counting(backend, [4000])?,
        upload(backend, &places)?,
    );
    let scattered = out.view_mut().scatter(Distinct::new(&list)?);
    parallel_for("scatter", 4000.on(backend), assign(scattered, &source))?;
    let mut expected = vec![u32::MAX; 5000];
    (0..).zip(places).for_each(|(i, place)| expected[place] = i);
    assert_same(&out.to_vec()?, &expected);
    Ok(())
}

fn bad_positions_are_refused(backend: Backend) -> Outcome {
    let list = upload(backend, &[0_u32, 5, 2, 5])?;
    let says =
        |error: granum::Error, words: &str| assert!(error.to_string().contains(words), "{error}");
    says(Offsets::new(&list).unwrap_err(), "offset 2 is less");
    says(
        Distinct::new(&list).unwrap_err(),
        "index 5 comes again at position 3",
    );
    says(
        Distinct::new(&[usize::MAX, 0, usize::MAX]).unwrap_err(),
        "comes again at position 2",
    );

    let (mut short, source) = (filled(backend, [5], 99)?, counting(backend, [3])?);
    let scattered = short
        .view_mut()
        .scatter(Distinct::new(list.view().slice(0, ..3))?);
    says(
        parallel_for("scatter", 3.on(backend), assign(scattered, &source)).unwrap_err(),
        "has 5 elements",
    );
    Ok(())
}

fn halo_updates(backend: Backend) -> Outcome {
    let mut line = counting(backend, [9])?;
    let (low, rest) = line.view_mut().split_at(0, 2);
    let (inside, high) = rest.split_at(0, 5);
    parallel_for(
        "periodic",
        2.on(backend),
        assign(low, inside.view().slice(0, 3..)),
    )?;
    parallel_for(
        "mirrored",
        2.on(backend),
        assign(high, inside.view().reversed(0)),
    )?;
    assert_eq!(line.to_vec()?, [5, 6, 2, 3, 4, 5, 6, 6, 5]);
    Ok(())
}

#[kernel]
fn relax(i: usize, black: &mut u32, red: ViewRef<u32, 1>) {
    *black += 10 * red[i] + 100 * red[i + 1];
}

fn red_black_sweeps(backend: Backend) -> Outcome {
    let mut line = counting(backend, [7])?;
    let (red, black) = line.view_mut().split_even_odd(0);
    parallel_for("black", 3.on(backend), relax(black, red.read_only()))?;
    assert_eq!(line.to_vec()?, [0, 201, 2, 423, 4, 645, 6]);
    Ok(())
}

fn strided_copies(backend: Backend) -> Outcome {
    let matrix = counting(backend, [3, 4])?;
    let corner = matrix.view().step_by(1, 2).reversed(0).transposed();
    assert_eq!(corner.to_vec()?, [8, 4, 0, 10, 6, 2]);
    for space in [backend, Backend::Cpu] {
        let mut to = filled(space, [2, 5], 99)?;
        deep_copy(to.view_mut().slice(1, 1..4), corner)?;
        assert_eq!(to.to_vec()?, [99, 8, 4, 0, 99, 99, 10, 6, 2, 99]);
        assert_eq!(to.mirror()?[[1, 1]], 10);
    }

    let mut line = counting(backend, [6])?;
    deep_copy(
        line.view_mut().step_by(0, 2),
        [7, 8, 9].into_view().reversed(0),
    )?;
    let (front, back) = line.view_mut().split_at(0, 3);
    deep_copy(back, &front)?;
    assert_eq!(line.to_vec()?, [9, 1, 8, 9, 1, 8]);

    let text = deep_copy(&mut filled(backend, [4, 3], 0)?, &matrix)
        .unwrap_err()
        .to_string();
    assert!(
        ["output", "counting", "[3, 4]", "[4, 3]"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
    Ok(())
}

#[kernel]
fn update(
    i: usize,
    ticket: &mut i32,
    x: &i32,
    cells: ViewRef<Atomic<i32>, 1>,
    own: ViewRef<Atomic<i32>, 1>,
) {
    *ticket = cells[0].fetch_add(1);
    cells[1].fetch_sub(*x);
    cells[2].fetch_min(*x);
    cells[3].fetch_max(*x);
    cells[4].fetch_and(*x | 3);
    cells[5].fetch_or(*x & 12);
    cells[6].fetch_xor(*x);
    own[i].store(own[i].load() + 1);
    let old = own[i].swap(*x);
    own[i].compare_exchange(*x + 1, -1);
    own[i].compare_exchange(*x, old + *x);
}

fn atomics_return_the_old_value(backend: Backend) -> Outcome {
    let values = Generator::new(7).integers(3000, -1000..1000);
    let (x, mut tickets, mut own) = (
        upload(backend, &values)?,
        filled(backend, [3000], -1)?,
        filled(backend, [3000], 5)?,
    );
    let mut cells = upload(backend, &[0, 0, 0, 0, -1, 0, 0])?;
    let kernel = update(
        &mut tickets,
        &x,
        cells.view_mut().atomic(),
        own.view_mut().atomic(),
    );
    parallel_for("atomics", 3000.on(backend), kernel)?;

    let fold = |first, f: fn(i32, i32) -> i32| values.iter().copied().fold(first, f);
    let expected = [
        3000,
        fold(0, |a, x| a - x),
        fold(0, i32::min),
        fold(0, i32::max),
        fold(-1, |a, x| a & (x | 3)),
        fold(0, |a, x| a | (x & 12)),
        fold(0, |a, x| a ^ x),
    ];
    assert_eq!(cells.to_vec()?, expected);
    assert_same(
        &own.to_vec()?,
        &Vec::from_iter(values.iter().map(|x| 6 + x)),
    );
    let mut tickets = tickets.to_vec()?;
    tickets.sort();
    assert_same(&tickets, &Vec::from_iter(0..3000));
    Ok(())
}

#[kernel]
fn update_floats(i: usize, cells: ViewRef<Atomic<f32>, 1>) {
    cells[0].fetch_add(0.5);
    cells[1].fetch_min(-(i as f32));
    cells[2].fetch_max(i as f32);
}

fn atomic_floats(backend: Backend) -> Outcome {
    let mut cells = filled(backend, [3], 1.0)?;
    parallel_for(
        "atomics",
        2000.on(backend),
        update_floats(cells.view_mut().atomic()),
    )?;
    assert_eq!(cells.to_vec()?, [1001.0, -1999.0, 1999.0]);
    Ok(())
}
