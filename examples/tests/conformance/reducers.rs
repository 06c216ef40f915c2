//! The built-in reducers, and reducers of a user's structs.

use granum::prelude::*;
use granum::{
    All, Any, BitAnd, BitOr, Extremes, Located, MaxLoc, MinLoc, MinMax, Product, Reducer,
};
use granum_examples::data::Generator;

use crate::{Outcome, assert_same, filled, upload};

on_every_backend! {
    arithmetic_and_logic,
    ties_go_to_the_lowest_index,
    infinities_and_nan,
    an_empty_league_gives_the_identity,
    structs_of_equal_fields,
    structs_of_mixed_fields,
    an_operator_that_does_not_commute,
}

#[kernel]
fn element<T: Value>(_i: usize, x: &T) -> T {
    *x
}

#[kernel]
fn six_ways(_i: usize, x: &i32) -> (i32, i32, i32, i32, i32, i32) {
    (*x, *x | 1, *x, *x, *x | 0x50, *x & 0x0f0f)
}

#[kernel]
fn above(_i: usize, x: &i32, low: i32, high: i32) -> (bool, bool) {
    (*x > low, *x > high)
}

#[kernel]
fn extremes<T: Value>(index: usize, x: &T) -> (Extremes<T>, Located<T>, Located<T>) {
    let located = Located { value: *x, index };
    (Extremes { min: *x, max: *x }, located, located)
}

fn arithmetic_and_logic(backend: Backend) -> Outcome {
    let values = Generator::new(1).integers(5003, -30_000..30_000);
    let (x, policy) = (upload(backend, &values)?, values.len().on(backend));
    let fold = |first, f: fn(i32, i32) -> i32| values.iter().copied().fold(first, f);
    let (least, most) = (fold(i32::MAX, i32::min), fold(i32::MIN, i32::max));
    let expected = (
        values.iter().sum(),
        fold(1, |product, x| product.wrapping_mul(x | 1)),
        least,
        most,
        fold(-1, |bits, x| bits & (x | 0x50)),
        fold(0, |bits, x| bits | (x & 0x0f0f)),
    );
    let reducers = (Sum, Product, Min, Max, BitAnd, BitOr);
    assert_eq!(
        parallel_reduce("six", policy, reducers, six_ways(&x))?,
        expected
    );
    let logic = |low, high| parallel_reduce("logic", policy, (All, Any), above(&x, low, high));
    assert_eq!(logic(least - 1, most - 1)?, (true, true));
    assert_eq!(logic(least, most)?, (false, false));
    Ok(())
}

/// The extremes of `values`, and the indices of the least and the greatest.
fn locate<T: granum::Number>(
    backend: Backend,
    values: &[T],
) -> granum::Result<([T; 2], [usize; 2])> {
    let (x, policy) = (upload(backend, values)?, values.len().on(backend));
    let (both, least, most) =
        parallel_reduce("locate", policy, (MinMax, MinLoc, MaxLoc), extremes(&x))?;
    assert!(
        both.min == least.value && both.min == parallel_reduce("min", policy, Min, element(&x))?
    );
    assert!(
        both.max == most.value && both.max == parallel_reduce("max", policy, Max, element(&x))?
    );
    Ok(([both.min, both.max], [least.index, most.index]))
}

fn ties_go_to_the_lowest_index(backend: Backend) -> Outcome {
    let values = Generator::new(2).integers(70_001, 0..300);
    let first = |wanted| values.iter().position(|&value| value == wanted).unwrap();
    assert_eq!(
        locate(backend, &values)?,
        ([0, 299], [first(0), first(299)])
    );
    Ok(())
}

fn infinities_and_nan(backend: Backend) -> Outcome {
    let (infinity, nan) = (f32::INFINITY, f32::NAN);
    assert_eq!(locate(backend, &[infinity; 999])?, ([infinity; 2], [0, 0]));
    assert_eq!(
        locate(backend, &[-infinity; 999])?,
        ([-infinity; 2], [0, 0])
    );
    assert_eq!(
        locate(backend, &[nan; 999])?,
        ([infinity, -infinity], [usize::MAX; 2])
    );
    let mut mixed = [nan; 9999];
    (mixed[1], mixed[4000], mixed[9997]) = (2.0, 3.0, 1.0);
    assert_eq!(locate(backend, &mixed)?, ([1.0, 3.0], [9997, 4000]));
    Ok(())
}

#[kernel]
fn ones(_team: Team) -> (f32, f32, i32) {
    (1.0, 1.0, 1)
}

fn an_empty_league_gives_the_identity(backend: Backend) -> Outcome {
    let totals = parallel_reduce(
        "none",
        Teams::new(0).on(backend),
        (Min, Sum, Product),
        ones(),
    )?;
    assert_eq!(totals, (f32::INFINITY, 0.0, 1));
    Ok(())
}

/// A pair that adds field by field, and is ordered by `x` and then `y`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Value)]
struct Pair<X, Y> {
    x: X,
    y: Y,
}

#[derive(Clone, Copy)]
struct AddPairs;

#[kernel]
impl<X: granum::Number, Y: granum::Number> Reducer<Pair<X, Y>> for AddPairs {
    const COMMUTES: bool = true;

    fn identity(&self) -> Pair<X, Y> {
        Pair {
            x: X::ZERO,
            y: Y::ZERO,
        }
    }

    fn join(&self, left: Pair<X, Y>, right: Pair<X, Y>) -> Pair<X, Y> {
        Pair {
            x: left.x + right.x,
            y: left.y + right.y,
        }
    }
}

#[derive(Clone, Copy, Value)]
struct Extreme {
    greatest: bool,
}

#[kernel]
impl<X: granum::Number, Y: granum::Number> Reducer<Pair<X, Y>> for Extreme {
    fn identity(&self) -> Pair<X, Y> {
        if self.greatest {
            Pair {
                x: X::LEAST,
                y: Y::LEAST,
            }
        } else {
            Pair {
                x: X::GREATEST,
                y: Y::GREATEST,
            }
        }
    }

    fn join(&self, left: Pair<X, Y>, right: Pair<X, Y>) -> Pair<X, Y> {
        let rises = left.x < right.x || (left.x == right.x && left.y < right.y);
        if rises == self.greatest { right } else { left }
    }
}

/// Checks a reduction and a scan of `values` against a loop that combines them with `join`.
fn agrees<V>(
    backend: Backend,
    values: &[V],
    reducer: impl Reducer<V> + Copy,
    join: impl Fn(V, V) -> V,
) -> Outcome
where
    V: Value + PartialEq + std::fmt::Debug,
{
    let mut expected = values.to_vec();
    (1..values.len()).for_each(|i| expected[i] = join(expected[i - 1], values[i]));
    let (x, policy) = (upload(backend, values)?, values.len().on(backend));
    let mut y = filled(backend, [values.len()], values[0])?;
    let total = parallel_scan("scan", policy, reducer, Scan::inclusive(&mut y, &x))?;
    assert_same(&y.to_vec()?, &expected);
    assert_eq!(Some(&total), expected.last());
    assert_eq!(
        parallel_reduce("reduce", policy, reducer, element(&x))?,
        total
    );
    Ok(())
}

fn pairs<X, Y>(backend: Backend, pair: impl Fn((i32, i32)) -> Pair<X, Y>) -> Outcome
where
    X: granum::Number + std::fmt::Debug,
    Y: granum::Number + std::fmt::Debug,
{
    let values = Vec::from_iter(Generator::new(3).pairs(9001, -40..40).into_iter().map(pair));
    let add = |a: Pair<X, Y>, b: Pair<X, Y>| Pair {
        x: a.x + b.x,
        y: a.y + b.y,
    };
    agrees(backend, &values, AddPairs, add)?;
    agrees(backend, &values, Extreme { greatest: true }, |a, b| {
        if b > a { b } else { a }
    })?;
    agrees(backend, &values, Extreme { greatest: false }, |a, b| {
        if b < a { b } else { a }
    })
}

fn structs_of_equal_fields(backend: Backend) -> Outcome {
    pairs(backend, |(x, y)| Pair { x, y })
}

fn structs_of_mixed_fields(backend: Backend) -> Outcome {
    pairs(backend, |(x, y)| Pair { x, y: f64::from(y) })
}

#[derive(Clone, Copy)]
struct Multiply;

#[kernel(helper)]
fn term(a: u32, b: u32, c: u32, d: u32) -> u32 {
    a.wrapping_mul(b).wrapping_add(c.wrapping_mul(d))
}

#[kernel]
impl Reducer<[u32; 4]> for Multiply {
    fn identity(&self) -> [u32; 4] {
        [1, 0, 0, 1]
    }

    fn join(&self, l: [u32; 4], r: [u32; 4]) -> [u32; 4] {
        [
            term(l[0], r[0], l[1], r[2]),
            term(l[0], r[1], l[1], r[3]),
            term(l[2], r[0], l[3], r[2]),
            term(l[2], r[1], l[3], r[3]),
        ]
    }
}

fn an_operator_that_does_not_commute(backend: Backend) -> Outcome {
    // Shears have determinant 1, so their product never collapses to zero.
    let shear = |rng: &mut fastrand::Rng| {
        if rng.bool() {
            [1, rng.u32(1..9), 0, 1]
        } else {
            [1, 0, rng.u32(1..9), 1]
        }
    };
    let values = Generator::new(4).values(65_537, shear);
    agrees(backend, &values, Multiply, |left, right| {
        Multiply.join(left, right)
    })
}
