//! A fill reaches every element of its part and no other, at any rank and for any value.

use std::fmt::Debug;

use granum::prelude::*;

use crate::{Outcome, assert_same, filled};

on_every_backend! {
    whole_views_of_any_rank,
    parts_leave_the_rest,
    values_of_any_type,
}

fn check<T: Value + PartialEq + Debug, const R: usize>(
    backend: Backend,
    shape: [usize; R],
    value: T,
) -> Outcome {
    let mut view = View::new_on(backend, "view", shape)?;
    fill("fill", &mut view, value)?;
    assert_same(&view.to_vec()?, &vec![value; shape.iter().product()]);
    Ok(())
}

fn whole_views_of_any_rank(backend: Backend) -> Outcome {
    for len in [0, 1, 1023, 40_001] {
        check(backend, [len], -7)?;
    }
    check(backend, [], 2.5_f32)?;
    check(backend, [3, 0, 2], 1)?;
    check(backend, [2, 3, 1, 2, 3, 2, 1, 5], 9_u32)
}

fn parts_leave_the_rest(backend: Backend) -> Outcome {
    let mut view = filled(backend, [7, 30, 11], (1_u32, 2_u32))?;
    let part = view.view_mut().slice(0, 1..6).step_by(1, 4).slice(2, 3..);
    fill("part", part.reversed(1).permuted([2, 0, 1]), (3, 4))?;
    fill("plane", view.view_mut().slice(0, 6..).transposed(), (5, 6))?;
    fill("none", view.view_mut().slice(1, 30..), (7, 8))?;
    let at = |place: usize| match [place / 330, place / 11 % 30 % 4, place % 11] {
        [1..6, 0, 3..11] => (3, 4),
        [6, ..] => (5, 6),
        _ => (1, 2),
    };
    assert_same(&view.to_vec()?, &Vec::from_iter((0..7 * 330).map(at)));
    Ok(())
}

fn values_of_any_type(backend: Backend) -> Outcome {
    check(
        backend,
        [300],
        (true, -3_i16, 0.1_f64, u128::MAX, usize::MAX),
    )?;
    check(backend, [5], ())?;
    check::<[u32; 5000], 1>(backend, [3], std::array::from_fn(|i| i as u32))
}
