//! Sums, differences and products are computed in the order of the source, whatever a driver
//! could cancel, factor or regroup.

use std::fmt::Debug;
use std::marker::PhantomData;

use fastrand::Rng;
use granum::__private::Expr;
use granum::{Backend, Number};

use super::{Body, Draw, leak, name, on_gpu};
use crate::both_sides::{gpu, plain_gpu};

const STATEMENTS: usize = 60;
/// Three inputs, two constants, and then the results of the steps.
const NAMES: [&str; 11] = ["a", "b", "c", "k", "l", "p", "q", "r", "s", "t", "u"];
const CONSTANTS: [f32; 2] = [0.1, 4097.0];

/// An operator, and the numbers of the names that it applies to.
type Step = (&'static str, usize, usize);

/// Each step uses the one before it, and draws its other operand from few, so that they repeat.
fn programs(seed: u64) -> Vec<Vec<Step>> {
    let mut rng = Rng::with_seed(seed);
    let mut step = |at: usize| {
        let operator = rng.choice(["+", "+", "-", "-", "*"]).unwrap();
        let (latest, other) = (if at > 5 { at - 1 } else { 0 }, rng.usize(..at.max(6) - 1));
        if rng.bool() {
            (operator, latest, other)
        } else {
            (operator, other, latest)
        }
    };
    (0..STATEMENTS)
        .map(|k| (5..7 + k % 5).map(&mut step).collect())
        .collect()
}

struct Floats<T>(PhantomData<T>);

impl<T: Number + From<f32>> Draw for Floats<T> {
    type Input = [T; 3];
    type Output = T;

    fn body(seed: u64) -> Body {
        let mut body = Body::default();
        for program in programs(seed) {
            let input = &Expr::Deref(&Expr::Local("input"));
            let mut values = Vec::from_iter(
                (0..3_usize).map(|k| Expr::Index(input, body.standard(), leak(body.constant(k)))),
            );
            values.extend(CONSTANTS.map(|constant| body.constant(T::from(constant))));
            values.extend(program.iter().map(|&(operator, left, right)| {
                Expr::Apply(
                    operator,
                    body.standard(),
                    leak([left, right].map(|k| Expr::Local(NAMES[k]))),
                )
            }));
            let last = leak(Expr::Local(NAMES[values.len() - 1]));
            let lets = values
                .into_iter()
                .zip(NAMES)
                .map(|(value, text)| Expr::Let(name(text), leak(value)));
            let assignment = Expr::Assign(&Expr::Deref(&Expr::Local("output")), last);
            body.add(Expr::Block(Vec::from_iter(lets).leak(), leak(assignment)));
        }
        body
    }
}

fn check<T: Number + From<f32> + Into<f64> + Debug, const SEED: u64>(gpu: Backend) {
    let mut rng = Rng::with_seed(SEED);
    let mut number = || T::from((rng.f32() - 0.5) * 2_f32.powi(rng.i32(-6..10))) / T::from(3.0);
    for (statement, program) in programs(SEED).into_iter().enumerate() {
        let inputs = [(); 8].map(|()| [(); 3].map(|()| number()));
        for (input, found) in inputs
            .iter()
            .zip(on_gpu::<Floats<T>, SEED>(gpu, statement, &inputs))
        {
            let mut values = Vec::from_iter(input.iter().copied().chain(CONSTANTS.map(T::from)));
            for &(operator, left, right) in &program {
                let (left, right) = (values[left], values[right]);
                values.push(match operator {
                    "+" => left + right,
                    "-" => left - right,
                    _ => left * right,
                });
            }
            let is_usual =
                |&value: &T| value == T::ZERO || (1e-30..1e30).contains(&value.into().abs());
            let is_right = found.as_ref().ok() == values.last() || !values.iter().all(is_usual);
            assert!(is_right, "{program:?}\nGPU {found:?}\nRust {values:?}");
        }
    }
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn in_single_precision() {
    check::<f32, 1>(gpu());
    check::<f32, 2>(gpu());
    check::<f32, 3>(gpu());
}

#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn in_double_precision() {
    check::<f64, 4>(gpu());
    check::<f64, 5>(gpu());
    check::<f64, 6>(gpu());
    check::<f64, 7>(plain_gpu());
    check::<f64, 8>(plain_gpu());
}
