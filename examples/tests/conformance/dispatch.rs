//! Every index is visited once, and mistakes are refused by name.

use std::ops::Range;

use granum::prelude::*;

use crate::{Outcome, assert_same, filled, schedules};

on_every_backend! {
    ranges,
    twenty_million,
    two_dimensions,
    higher_ranks,
    reversed_bounds_are_empty,
    a_shape_mismatch_names_the_label_and_both_shapes,
}

#[kernel]
fn visit(i: usize, cell: &mut u32) {
    *cell += 1 + i as u32;
}

#[kernel]
fn visit_box<const R: usize>(index: [usize; R], visits: ViewRef<Atomic<u32>, R>) {
    visits[index].fetch_add(1);
}

#[kernel]
fn weigh<const R: usize>(index: [usize; R]) -> u32 {
    let mut weight = 1_u32;
    for axis in 0..R {
        weight = weight.wrapping_mul(31).wrapping_add(index[axis] as u32);
    }
    weight
}

fn check_range(
    backend: Backend,
    range: Range<usize>,
    policy: impl IntoPolicy<Space = granum::generic::Interval>,
) -> Outcome {
    let mut cells = View::new_on(backend, "cells", [range.end + 2])?;
    parallel_for("visit", policy, visit(&mut cells))?;
    let mut expected = vec![0; range.start];
    expected.extend(range.start as u32 + 1..range.end as u32 + 1);
    expected.extend([0, 0]);
    assert_same(&cells.to_vec()?, &expected);
    Ok(())
}

fn ranges(backend: Backend) -> Outcome {
    for range in [0..0, 0..1, 0..131_071, 1009..7919] {
        for policy in schedules(backend, range.clone()) {
            check_range(backend, range.clone(), policy)?;
        }
    }
    Ok(())
}

fn twenty_million(backend: Backend) -> Outcome {
    check_range(backend, 0..20_000_000, 20_000_000.on(backend))
}

fn check_box<const R: usize>(
    backend: Backend,
    start: [usize; R],
    end: [usize; R],
    tile: [usize; R],
) -> Outcome
where
    granum::generic::Rank<R>: granum::generic::Multidimensional,
{
    let shape = end.map(|end| end + 1);
    let inside =
        |index: [usize; R]| (0..R).all(|axis| (start[axis]..end[axis]).contains(&index[axis]));
    let expected = View::from_fn_on(Backend::Serial, "once", shape, |index| {
        u32::from(inside(index))
    })?
    .to_vec()?;
    let weight = |index: [usize; R]| {
        if inside(index) {
            index.iter().fold(1_u32, |weight, &i| {
                weight.wrapping_mul(31).wrapping_add(i as u32)
            })
        } else {
            0
        }
    };
    let weights = View::from_fn_on(Backend::Serial, "weights", shape, weight)?.to_vec()?;
    let total = weights.into_iter().fold(0, u32::wrapping_add);

    let range = MdRange::new(start, end).tile(tile);
    let mut visits = [filled(backend, shape, 0)?, filled(backend, shape, 0)?];
    let (by_rows, by_columns) = (
        range.on(backend),
        range.column_major().on(backend).dynamic(),
    );
    parallel_for("rows", by_rows, visit_box(visits[0].view_mut().atomic()))?;
    parallel_for(
        "columns",
        by_columns,
        visit_box(visits[1].view_mut().atomic()),
    )?;
    assert_same(&visits[0].to_vec()?, &expected);
    assert_same(&visits[1].to_vec()?, &expected);
    assert_eq!(parallel_reduce("rows", by_rows, Sum, weigh())?, total);
    assert_eq!(parallel_reduce("columns", by_columns, Sum, weigh())?, total);
    Ok(())
}

fn two_dimensions(backend: Backend) -> Outcome {
    check_box(backend, [0, 0], [2, 131_072], [0, 0])?;
    check_box(backend, [0, 0], [131_072, 2], [0, 0])?;
    check_box(backend, [3, 5], [101, 211], [0, 0])?;
    check_box(backend, [3, 5], [101, 211], [7, 3])?;
    check_box(backend, [3, 5], [101, 211], [2, 0])
}

fn higher_ranks(backend: Backend) -> Outcome {
    check_box(backend, [1, 0, 2], [13, 17, 71], [0; 3])?;
    check_box(backend, [1, 0, 2, 0], [5, 7, 11, 3], [2, 3, 4, 2])?;
    check_box(backend, [0, 1, 0, 1, 0], [3, 5, 2, 7, 5], [0, 2, 0, 3, 0])?;
    check_box(backend, [1, 0, 1, 0, 1, 0], [3, 3, 5, 2, 4, 7], [0; 6])
}

fn reversed_bounds_are_empty(backend: Backend) -> Outcome {
    let mut cells = filled(backend, [3], 0)?;
    let reversed = Range { start: 900, end: 5 };
    parallel_for("reversed", reversed.on(backend), visit(&mut cells))?;
    assert_eq!(cells.to_vec()?, [0; 3]);
    check_box(backend, [0, 9], [4, 2], [0, 0])
}

#[kernel]
fn clear(_index: [usize; 2], cell: &mut u32) {
    *cell = 0;
}

fn a_shape_mismatch_names_the_label_and_both_shapes(backend: Backend) -> Outcome {
    let mut cells = filled(backend, [3, 4], 99)?;
    let error = parallel_for("clear", [3, 5].on(backend), clear(&mut cells)).unwrap_err();
    assert_eq!(error.label(), Some("clear"));
    let text = error.to_string();
    assert!(
        ["\"output\"", "[3, 4]", "[3, 5]"]
            .iter()
            .all(|part| text.contains(part)),
        "{text}"
    );
    assert_eq!(cells.to_vec()?, [99; 12]);
    Ok(())
}
