//! The methods of `f64` over their whole range, against Rust's own on the CPU.
//!
//! `--nocapture` shows each method's worst error.

use std::f64::consts::{E, FRAC_1_SQRT_2, FRAC_PI_2, LN_2};

use fastrand::Rng;
use granum::prelude::*;

use crate::both_sides::{gpu, view_of};

/// The draws of each kind of argument.
const DRAWS: usize = 4000;

/// The operands `a`, `b`, `c` and `n`.
type Input = (f64, f64, f64, i32);

/// Numbers at which a result is special, or a routine changes its way. Their neighbours and their
/// negatives are tried too.
#[rustfmt::skip]
const EDGES: &[f64] = &[
    0.0, f64::MIN_POSITIVE, 1e-310, 1e-160, f64::EPSILON / 4.0, f64::EPSILON / 2.0, LN_2 / 2.0, 0.5,
    0.5546875, FRAC_1_SQRT_2, 1.0, 1.5, FRAC_PI_2, 2.0, 2.5, E, 3.0, 10.0, 32.0, 64.0, 704.0,
    // Where the exponentials become subnormal, overflow and vanish.
    708.3964185322641, 709.782712893384, 710.4758600739439, 745.1332191019411, 1024.0, 1074.0, 1075.0,
    2048.0, 1048576.0, 4503599627370496.0, 9007199254740992.0, 1.8446744073709552e19, 1e22, 1e160,
    f64::MAX / 2.0, f64::MAX, f64::INFINITY, f64::NAN,
];

/// A number of either sign, between two powers of 2.
fn between(rng: &mut Rng, least: i32, most: i32) -> f64 {
    let digits = f64::from_bits(1.0_f64.to_bits() | rng.u64(..) >> 12);
    let size = digits * f64::from(rng.i32(least..most)).exp2();
    if rng.bool() { size } else { -size }
}

fn inputs() -> Vec<Input> {
    let kinds: [fn(&mut Rng) -> f64; 8] = [
        |rng| f64::from_bits(rng.u64(..)),
        |rng| between(rng, -3, 3),
        |rng| between(rng, -60, 70),
        |rng| between(rng, -1074, -1015),
        |rng| between(rng, 0, 11),
        |rng| (1.0 + between(rng, -54, -1)).copysign(rng.f64() - 0.5),
        |rng| between(rng, 0, 40).round() * FRAC_PI_2,
        |rng| between(rng, 0, 8).round() / 2.0,
    ];
    let edges = EDGES.iter().flat_map(|&a| [a.next_down(), a, a.next_up()]);
    let edges = Vec::from_iter(edges.flat_map(|a| [a, -a]));
    let mut pairs = Vec::from_iter(
        edges
            .iter()
            .flat_map(|&a| edges.iter().map(move |&b| (a, b))),
    );
    let rng = &mut Rng::with_seed(64);
    for kind in kinds.repeat(DRAWS) {
        let a = kind(rng);
        pairs.push((a, rng.choice(kinds).unwrap()(rng)));
        // A number of the same size, and an exponent that brings the power anywhere in the range.
        pairs.push((a, a * between(rng, -2, 2)));
        pairs.push((a, (rng.f64() * 1480.0 - 760.0) / a.abs().ln()));
    }
    let complete = |(a, b): (f64, f64)| {
        let c = match rng.u32(..4) {
            0 => -a * b,
            1 => a * b * between(rng, -110, 70),
            2 => rng.choice(kinds).unwrap()(rng),
            _ => *rng.choice(&edges).unwrap(),
        };
        (a, b, c, rng.i32(..) >> rng.u32(..32))
    };
    pairs.into_iter().map(complete).collect()
}

/// The units in the last place between two numbers. NaN, an infinity and a sign must match.
fn distance(found: f64, expected: f64) -> u64 {
    if found.is_nan() && expected.is_nan() {
        0
    } else if found.is_finite() && expected.is_finite() || found == expected {
        found.to_bits().abs_diff(expected.to_bits())
    } else {
        u64::MAX
    }
}

/// Checks each column of what the GPU `found` against `on_cpu`, to its limit.
fn check<const N: usize>(
    limits: [(&str, u64); N],
    inputs: &[Input],
    found: &[[f64; N]],
    on_cpu: fn(Input) -> [f64; N],
) {
    let mut worst = [(0, 0); N];
    for (row, (&input, found)) in inputs.iter().zip(found).enumerate() {
        for (k, expected) in on_cpu(input).into_iter().enumerate() {
            worst[k] = worst[k].max((distance(found[k], expected), row));
        }
    }
    let mut failures = String::new();
    for (k, ((method, limit), (units, row))) in limits.into_iter().zip(worst).enumerate() {
        println!("{method}: {units}");
        if units > limit {
            let (input, found, expected) = (inputs[row], found[row][k], on_cpu(inputs[row])[k]);
            failures += &format!("{method} of {input:?} is {found:?}, not {expected:?}\n");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

/// A test of one kernel, in which each expression may be off by so many units in the last place.
macro_rules! within_units {
    (#[$kind:meta] fn $name:ident($operands:pat) { $($limit:literal: [$($value:expr),* $(,)?])* }) => {
        #[test]
        #[ignore = "needs mesa-vulkan-drivers"]
        fn $name() {
            const N: usize = [$($(stringify!($value)),*),*].len();

            #[$kind]
            fn function($operands: Input) -> [f64; N] {
                [$($($value),*),*]
            }

            #[kernel]
            fn apply(_: usize, output: &mut [f64; N], input: &Input) {
                *output = function(*input);
            }

            let inputs = inputs();
            let mut outputs = View::new_on(gpu(), "outputs", [inputs.len()]).unwrap();
            parallel_for("", inputs.len(), apply(&mut outputs, &view_of(gpu(), &inputs))).unwrap();
            let limits = [$($((stringify!($value), $limit)),*),*];
            check(limits, &inputs, &outputs.to_vec().unwrap(), function);
        }
    };
}

within_units! {
    #[kernel(helper)]
    fn arithmetic_is_exact((a, b, c, n)) {
        0: [
            a / b, a % b, a.recip(), a.sqrt(), a.rem_euclid(b), a.div_euclid(b), a.powi(n), a.midpoint(b),
            a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(), a.fract(), a.abs(),
            a.signum(), a.copysign(b), a.next_up(), a.next_down(), a.to_degrees(), a.to_radians(),
            -a * b, a / -b, -a * -b, (-a).abs(), a.clamp(-1e-310, 3.0), a.min(b).abs(), a.max(b).abs(),
        ]
        1: [a.mul_add(b, c)]
    }
}

within_units! {
    #[kernel(helper)]
    fn functions_are_within_four_units((a, b, _, n)) {
        4: [
            a.exp(), a.exp2(), a.exp_m1(), a.powf(b), a.cbrt(), a.hypot(b),
            a.ln(), a.log(b), a.log2(), a.log10(), a.ln_1p(),
            a.sin(), a.cos(), a.tan(), a.asin(), a.acos(), a.atan(), a.atan2(b),
            a.sinh(), a.cosh(), a.tanh(), a.asinh(), a.acosh(), a.atanh(),
        ]
        // A result that is a whole number is found exactly.
        0: [f64::from(n % 99).powf(f64::from(n & 7)), 10.0_f64.powi(n & 15).log10()]
    }
}

within_units! {
    #[kernel(helper, fast_math)]
    fn fast_maths_does_not_reach_into_a_function((a, b, _, _)) {
        4: [(a * b).exp(), (a + 1.0).ln(), (a * b).ln_1p(), (a * b).sin_cos().0, a.sin_cos().1]
    }
}

/// No `f64` is nearer to a multiple of pi / 2. The cosine is from mpmath at 2,000 bits, since that
/// of glibc 2.36 is off by 8 units.
#[test]
#[ignore = "needs mesa-vulkan-drivers"]
fn the_hardest_angle_keeps_its_digits() {
    #[kernel]
    fn cosine(_: usize, angle: &mut f64) {
        *angle = angle.cos();
    }

    let mut angle = view_of(gpu(), &[6381956970095103.0 * 2_f64.powi(797)]);
    parallel_for("", 1, cosine(&mut angle)).unwrap();
    assert!(distance(angle.to_vec().unwrap()[0], -4.687165924254628e-19) <= 1);
}
