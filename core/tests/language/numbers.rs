//! Operators, casts, literals and the methods of numbers.

use crate::both_sides::within;

macro_rules! integers {
    ($($ty:ident)*) => {$(mod $ty {
        agree! {
            fn arithmetic(a: $ty, b: $ty) -> [$ty; 17] {
                let (x, y) = (a >> ($ty::BITS / 2 + 1), b >> ($ty::BITS / 2 + 1));
                let d = if b == 0 || b == !0 { 7 } else { b };
                [
                    x + y, x.max(y) - x.min(y), x * y, a / d, a % d, a.div_euclid(d), a.rem_euclid(d),
                    a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a.wrapping_neg(),
                    a.saturating_add(b), a.saturating_sub(b), a.abs_diff(b) as $ty,
                    (a % 6).pow(b as u32 % 12), a.clamp(b.min(9), b.max(9)), a.midpoint(b),
                ]
            }
        }

        agree! {
            fn bits(a: $ty, b: $ty, n: u32) -> ([$ty; 9], [u32; 3], [bool; 6]) {
                let k = n % $ty::BITS;
                (
                    [a & b, a | b, a ^ b, !a, a << k, a >> k, a >> (k as i64), a.rotate_left(n), a.rotate_right(n)],
                    [a.count_ones(), a.leading_zeros(), a.trailing_zeros()],
                    [a == b, a != b, a < b, a <= b, a > b, a >= b],
                )
            }
        }

        agree! {
            fn compound_assignment(a: $ty, b: $ty) -> $ty {
                let mut x = a % 1000;
                x += 1000; x *= 3; x -= 2 & x; x /= 2; x %= 977; x <<= 3; x >>= 1; x |= b & 64; x &= !2; x ^= b;
                x
            }
        }

        agree! {
            #[allow(clippy::unnecessary_cast)]
            fn casts(a: $ty) -> (i32, u32, i64, u64, f32, f64, usize, isize) {
                (a as i32, a as u32, a as i64, a as u64, a as f32, a as f64, (a & 0xffff) as usize, (a >> ($ty::BITS - 9)) as isize)
            }
        }
    })*};
}

macro_rules! floats {
    ($($ty:ident $tolerance:literal)*) => {$(mod $ty {
        agree! {
            crate::both_sides::within(0.0),
            fn exact_maths(a: $ty, b: $ty) -> [$ty; 19] {
                [
                    a.min(b), $ty::max(a, b), a + b, a - b, a * b, a.abs(), a.floor(), a.ceil(), a.trunc(), a.round(), a.round_ties_even(),
                    a.fract(), a.signum(), (1.5 as $ty).copysign(b), a % b, a.rem_euclid(b), a.clamp(-2.0, 3.0), -a, a.midpoint(b),
                ]
            }
        }

        agree! {
            crate::both_sides::within($tolerance),
            fn rounded_maths(a: $ty, b: $ty, n: i32) -> [$ty; 8] {
                let x = a.clamp(-9.0, 9.0);
                [a / b, a.sqrt(), a.recip(), a.hypot(b), x.abs().mul_add(3.0, 0.1), x.powi(n % 6), x.to_degrees(), x.to_radians()]
            }
        }

        agree! {
            fn comparisons(a: $ty, b: $ty) -> ([bool; 16], [$ty; 2]) {
                ([
                    a == b, a != b, a < b, a <= b, a > b, a >= b, a.is_nan(), a.is_finite(), a.is_infinite(),
                    a.is_sign_negative(), a.is_sign_positive(),
                    $ty::from_bits(a.to_bits() ^ (-0.0 as $ty).to_bits()) > a,
                    a.is_normal(), a.is_subnormal(), a.next_up().is_normal(), a.next_down().is_subnormal(),
                ], [a.next_up(), a.next_down()])
            }
        }

        agree! {
            #[allow(clippy::unnecessary_cast)]
            fn casts_saturate(a: $ty) -> (i32, u32, i64, u64, f32, f64, usize) {
                (a as i32, a as u32, a as i64, a as u64, a as f32, a as f64, a.min(4e9) as usize)
            }
        }

        agree! {
            fn constants(k: usize) -> $ty {
                const ALL: [$ty; 8] =
                    [$ty::MAX, $ty::MIN_POSITIVE, $ty::EPSILON, $ty::NEG_INFINITY, $ty::NAN, -0.0, 0.1, std::$ty::consts::PI];
                ALL[k % ALL.len()]
            }
        }
    })*};
}

integers!(i32 u32 i64 u64);
floats!(f32 1e-6 f64 1e-15);

agree! {
    fn signed_and_unsigned_methods(a: i32, b: i64, c: u32, d: u64) -> ([i32; 3], [i64; 3], [u64; 3], [bool; 2]) {
        (
            [(a / 2).abs(), a.signum(), -(a / 2)],
            [(b / 2).abs(), b.signum(), -(b / 2)],
            [u64::from(a.unsigned_abs()), c.div_ceil(c % 9 + 1).into(), d.div_ceil(7)],
            [c.is_multiple_of(c % 3), d.is_multiple_of(4)],
        )
    }
}

agree! {
    fn indices(a: usize, b: usize, n: u32) -> ([usize; 8], [isize; 4]) {
        let signed = a as isize - b as isize;
        (
            [a + b, a * b, a / (b + 1), a % (b + 1), a << (n % 16), a >> (n % 64), a.saturating_sub(b), 65_535 * (65_536 - a % 2)],
            [signed * 3, signed + 9, signed >> (n % 64), signed.rem_euclid(5)],
        )
    }
}

agree! {
    fn flags(a: bool, b: bool) -> ([bool; 8], i32, f32) {
        ([!a, a & b, a | b, a ^ b, a && b, a || b, a == b, a != b], a as i32, f32::from(b))
    }
}

agree! {
    #[allow(clippy::unnecessary_cast)]
    fn literals_have_the_types_that_rustc_gives_them(a: f32) -> (f64, f64, f32, u64, u64, i32, i64, i64) {
        let third = 1.0 / 3.0;
        let single = 1.0 / 4.0;
        let (wide, least) = (1 << 40, -2_147_483_648);
        let defaulted = 0.1 + 0.2;
        (third, (defaulted > 0.3) as u32 as f64, a * single, wide, !0 as u64, least, i64::MIN, -5_000_000_000)
    }
}

agree! {
    within(1e-3),
    fn single_precision_functions(n: i32, m: i32) -> [f32; 30] {
        let (x, y) = ((n % 300) as f32 / 100.0, (m % 7) as f32 / 2.0);
        let (unit, positive) = (x / 3.0, x.abs() + 0.01);
        [
            x.sin(), x.cos(), unit.tan(), unit.asin(), unit.acos(), x.atan(), x.atan2(y), x.sinh(), x.cosh(), x.tanh(),
            (x * 100.0).tanh(), x.exp(), x.exp2(), positive.ln(), positive.log2(), positive.log10(), x.cbrt(), x.powf(y),
            positive.powf(x), x.sin_cos().0, x.sin_cos().1, x.exp_m1(), (positive - 0.9).ln_1p(), positive.log(3.0),
            x.asinh(), (positive + 1.0).acosh(), unit.atanh(), (x + 0.003).div_euclid(y + 0.125),
            (x * 1e-9).exp_m1() * 1e9, (x * 1e-9).ln_1p() * 1e9,
        ]
    }
}
