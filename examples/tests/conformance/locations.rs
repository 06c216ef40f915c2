//! `MinLoc` and `MaxLoc` over several dimensions.

use granum::prelude::*;
use granum::{Located, MaxLoc, MinLoc};
use granum_examples::data::Generator;

use crate::{Outcome, upload};

on_every_backend! {
    ties_go_to_the_first_in_row_major_order,
    nan_is_ignored_and_none_has_no_index,
}

type Found<const R: usize> = Located<f32, [usize; R]>;

#[kernel]
fn locate<const R: usize>(index: [usize; R], x: ViewRef<f32, R>) -> (Found<R>, Found<R>) {
    let value = x[index];
    (Located { value, index }, Located { value, index })
}

fn ties_go_to_the_first_in_row_major_order(backend: Backend) -> Outcome {
    let shape = [9, 37, 21];
    let values = Generator::new(5).values(9 * 37 * 21, |random| f32::from(random.u8(..200)));
    let x = upload(backend, &values)?;
    let first = |value| {
        let place = values.iter().position(|&other| other == value).unwrap();
        let index = [place / (37 * 21), place / 21 % 37, place % 21];
        Located { value, index }
    };
    let range = MdRange::new([0; 3], shape);
    let (both, kernel) = ((MinLoc, MaxLoc), || locate(x.view().reshape(shape)));
    let columns = range.tile([4, 3, 5]).column_major();
    let found = [
        parallel_reduce("rows", range.on(backend), both, kernel())?,
        parallel_reduce("columns", columns.on(backend), both, kernel())?,
    ];
    assert_eq!(found, [(first(0.0), first(199.0)); 2]);
    Ok(())
}

fn nan_is_ignored_and_none_has_no_index(backend: Backend) -> Outcome {
    let x = upload(
        backend,
        &[f32::NAN, f32::NAN, f32::INFINITY, 3.0, f32::NAN, 3.0],
    )?;
    let indices = |end| {
        let (policy, kernel) = (
            MdRange::new([0; 2], end).tile([2, 2]),
            locate(x.view().reshape([2, 3])),
        );
        let found = parallel_reduce("locate", policy.on(backend), (MinLoc, MaxLoc), kernel);
        found.map(|(least, most)| [least.index, most.index])
    };
    assert_eq!(indices([2, 3])?, [[1, 0], [0, 2]]);
    assert_eq!(indices([1, 3])?, [[0, 2]; 2]);
    assert_eq!(indices([1, 2])?, [[usize::MAX; 2]; 2]);
    assert_eq!(indices([0, 3])?, [[usize::MAX; 2]; 2]);
    Ok(())
}
