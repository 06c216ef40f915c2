//! The WGSL for each method of a number, and for the operators that WGSL's own do not match.
//!
//! In a routine, `$T` is the number's type, `$U`, `$I` and `$F` the unsigned and signed integers and
//! the float of its width, `$BITS` that width, `$MIN`, `$MAX`, `$SIGN`, `$INFINITY` and `$LEAST_NORMAL` bit patterns, and `$name`
//! another routine. `$sum`, `$difference`, `$product`, `$quotient` and `$remainder` are the
//! operators. Tests for NaN go by the bits, since a driver may assume that there is none. A `bool`
//! is `0u` or `1u`. The longer routines of `f64` are in [`double`](super::double).

use Gives::{Exactly, Float, Same, Two, Unsigned};

use crate::compiler::Refusal;
use crate::data::Scalar;

/// The type of a routine's result.
#[derive(Clone, Copy, Debug)]
pub(super) enum Gives {
    Same,
    /// A vector of two of the same type.
    Two,
    Unsigned,
    Float,
    Exactly(Scalar),
}

/// A method's name, its parameters, its result, and an expression or statements that `return`.
pub(super) type Routine = (&'static str, &'static str, Gives, &'static str);

/// The routine for a method of a type, and a number that tells it from that type's others.
pub(super) fn find(
    name: &'static str,
    scalar: Scalar,
    has_i64: bool,
) -> Result<(usize, Routine), Refusal> {
    let tables: &[&[Routine]] = match scalar {
        Scalar::F32 => &[FLOAT, SINGLE],
        Scalar::F64 => &[DOUBLE, FLOAT],
        Scalar::Isize if has_i64 => &[ISIZE_PRODUCT, ISIZE, SIGNED, INTEGER],
        Scalar::Usize if has_i64 => &[USIZE_PRODUCT, USIZE, UNSIGNED, INTEGER],
        Scalar::Isize => &[ISIZE, SIGNED, INTEGER],
        Scalar::Usize => &[USIZE, UNSIGNED, INTEGER],
        Scalar::I8 | Scalar::I16 => &[SMALL, NARROW, SIGNED, INTEGER],
        Scalar::U8 | Scalar::U16 => &[SMALL, NARROW, UNSIGNED, INTEGER],
        Scalar::I32 => &[NARROW, SIGNED, INTEGER],
        Scalar::I64 => &[WIDE, SIGNED, INTEGER],
        Scalar::U32 if has_i64 => &[HIGH_PRODUCT, NARROW, UNSIGNED, INTEGER],
        Scalar::U64 => &[WIDE, UNSIGNED, INTEGER],
        _ => &[NARROW, UNSIGNED, INTEGER],
    };
    let mut routines = tables.concat().into_iter().enumerate();
    let found = routines.find(|(_, routine)| routine.0 == name);
    found.ok_or(Refusal::Method(name, "a number of this type"))
}

const A: &str = "a: $T";
const AB: &str = "a: $T, b: $T";
const ABC: &str = "a: $T, b: $T, c: $T";
const AN: &str = "a: $T, n: u32";
const BOOL: Gives = Exactly(Scalar::Bool);
const COUNT: Gives = Exactly(Scalar::U32);

#[rustfmt::skip]
const FLOAT: &[Routine] = &[
    // The same number, from no operation that the driver can see. `floats` says why.
    ("hidden", A, Same, "bitcast<$T>($to_bits(a) | $U(params.zero))"),
    ("abs", A, Same, "abs(a)"),
    ("ceil", A, Same, "ceil(a)"),
    ("floor", A, Same, "floor(a)"),
    ("trunc", A, Same, "trunc(a)"),
    ("fract", A, Same, "a - $trunc(a)"),
    ("round", A, Same, "select($trunc(a), $trunc(a) + sign(a), abs($fract(a)) >= 0.5)"),
    ("round_ties_even", A, Same, "round(a)"),
    ("sqrt", A, Same, "sqrt(a)"),
    ("recip", A, Same, "1.0 / a"),
    ("mul_add", ABC, Same, "fma(a, b, c)"),
    ("to_degrees", A, Same, "a * 57.29577951308232"),
    ("to_radians", A, Same, "a * 0.017453292519943295"),
    ("to_bits", A, Unsigned, "bitcast<$U>(a)"),
    // A number that is in the order of `total_cmp`.
    ("total_order", A, Unsigned, "select($to_bits(a) | $SIGN, ~$to_bits(a), $to_bits(a) >= $SIGN)"),
    ("is_nan", A, BOOL, "u32(($to_bits(a) & ~$SIGN) > $INFINITY)"),
    ("is_infinite", A, BOOL, "u32(($to_bits(a) & ~$SIGN) == $INFINITY)"),
    ("is_finite", A, BOOL, "u32($INFINITY > ($to_bits(a) & ~$SIGN))"),
    ("is_normal", A, BOOL, "$is_finite(a) & u32(($to_bits(a) & ~$SIGN) >= $LEAST_NORMAL)"),
    ("is_subnormal", A, BOOL, "u32($LEAST_NORMAL - 1 > ($to_bits(a) & ~$SIGN) - 1)"),
    ("is_sign_negative", A, BOOL, "u32($to_bits(a) >= $SIGN)"),
    ("is_sign_positive", A, BOOL, "u32($SIGN > $to_bits(a))"),
    ("copysign", AB, Same, "bitcast<$T>(($to_bits(a) & ~$SIGN) | ($to_bits(b) & $SIGN))"),
    ("signum", A, Same, "select($copysign(1.0, a), a, $is_nan(a) != 0u)"),
    ("min", AB, Same, "select(a, b, ($is_nan(b) == 0u) & ((a > b) | ($is_nan(a) != 0u)))"),
    ("max", AB, Same, "select(a, b, ($is_nan(b) == 0u) & ((b > a) | ($is_nan(a) != 0u)))"),
    ("clamp", ABC, Same, "k_Assertion = k_Assertion | !(b <= c);
        return select(select(select(a, b, b > a), c, a > c), a, $is_nan(a) != 0u);"),
    ("powi", "a: $T, n: i32", Same, "var power = $T(1); var base = a;
        for (var rest = u32(abs(n)); rest != 0u; rest >>= 1u) {
            if (rest & 1u) != 0u { power *= base; }
            base *= base;
        }
        return select(power, 1.0 / power, n < 0);"),
    ("rem_euclid", AB, Same,
        "let rest = $remainder(a, b); return select(rest, rest + abs(b), rest < 0.0);"),
    ("div_euclid", AB, Same, "let whole = $trunc(a / b);
        return select(whole, whole - $signum(b), $remainder(a, b) < 0.0);"),
    ("midpoint", AB, Same, "let longest = max($to_bits(a) & ~$SIGN, $to_bits(b) & ~$SIGN);
        let may_overflow = longest >= $INFINITY - $LEAST_NORMAL;
        return select($hidden(a + b) * 0.5, $hidden(a * 0.5) + $hidden(b * 0.5), may_overflow);"),
    ("next_up", A, Same, "let bits = select($to_bits(a), $U(0), $to_bits(a) == $SIGN);
        let next = bitcast<$T>(select(bits + 1, bits - 1, bits > $SIGN));
        return select(next, a, $is_nan(a) != 0u || bits == $INFINITY);"),
    ("next_down", A, Same,
        "bitcast<$T>($to_bits($next_up(bitcast<$T>($to_bits(a) ^ $SIGN))) ^ $SIGN)"),
    // These three are the formulas of Rust's library. They lose the digits that it loses, in
    // `acosh` near 1 and `atanh` near -1, and overflow where it does.
    ("asinh", A, Same, "let size = abs(a); let inverse = $hidden(1.0 / size);
        let gain = $hidden(size / ($hypot(1.0, inverse) + inverse));
        return $copysign($ln_1p($hidden(size + gain)), a);"),
    ("acosh", A, Same, "let root = $hidden(sqrt(a - 1.0)) * $hidden(sqrt(a + 1.0));
        return select($ln($hidden(a + $hidden(root))), $NAN, a < 1.0);"),
    ("atanh", A, Same, "0.5 * $ln_1p($hidden($hidden(2.0 * a) / $hidden(1.0 - a)))"),
];

/// Mesa's own `trunc` and `round` leave some large doubles as they are.
#[rustfmt::skip]
const DOUBLE: &[Routine] = &[
    ("trunc", A, Same, "select(floor(a), ceil(a), a < 0.0)"),
    ("round_ties_even", A, Same, "select($round(a), 2.0 * $round(a * 0.5), abs($fract(a)) == 0.5)"),
];

/// Most of these are the driver's, which Vulkan has for 32 bits only.
#[rustfmt::skip]
const SINGLE: &[Routine] = &[
    ("sin", A, Same, "sin(a)"),
    ("cos", A, Same, "cos(a)"),
    ("sin_cos", A, Two, "vec2(sin(a), cos(a))"),
    ("tan", A, Same, "tan(a)"),
    ("asin", A, Same, "asin(a)"),
    ("acos", A, Same, "acos(a)"),
    ("atan", A, Same, "atan(a)"),
    ("atan2", AB, Same,
        "select(atan2(a, b), $copysign(3.14159265 * $T($is_sign_negative(b)), a), a == 0.0)"),
    ("sinh", A, Same, "sinh(a)"),
    ("cosh", A, Same, "cosh(a)"),
    ("tanh", A, Same, "select(tanh(a), sign(a), abs(a) > 10.0)"),
    ("exp", A, Same, "exp(a)"),
    ("exp2", A, Same, "exp2(a)"),
    // Near zero, `exp(a) - 1` and `log(1 + a)` have no digits left, so these sum Taylor's series.
    ("exp_m1", A, Same, "var sum = 1.0;
        for (var k = 9; k > 1; k--) { sum = 1.0 + sum * a * (1.0 / $T(k)); }
        return select(exp(a) - 1.0, a * sum, abs(a) < 0.5);"),
    ("ln_1p", A, Same, "let ratio = 2.0 / (2.0 + a); let s = 0.5 * a * ratio; var sum = 0.0;
        for (var k = 15; k > 0; k -= 2) { sum = 1.0 / $T(k) + sum * s * s; }
        return select(log(1.0 + a), a * ratio * sum, a > -0.5 && a < 1.0);"),
    ("ln", A, Same, "log(a)"),
    ("log", AB, Same, "log2(a) / log2(b)"),
    ("log2", A, Same, "log2(a)"),
    ("log10", A, Same, "log2(a) * 0.30102999566"),
    ("cbrt", A, Same, "$copysign($powf(abs(a), 1.0 / 3.0), a)"),
    ("hypot", AB, Same, "let long = max(abs(a), abs(b)); let ratio = min(abs(a), abs(b)) / long;
        if ($is_infinite(a) | $is_infinite(b)) != 0u { return bitcast<$T>($INFINITY); }
        if ($is_nan(a) | $is_nan(b)) != 0u { return $NAN; }
        return select(long * sqrt(1.0 + ratio * ratio), long, long == 0.0);"),
    // Long division is exact. WGSL's `%` rounds the quotient, and a large one loses every digit.
    ("%", AB, Same, "if $is_finite(a) == 0u || $is_nan(b) != 0u || b == 0.0 { return $NAN; }
        var rest = abs(a); var part = abs(b); var doublings = 0;
        for (; doublings < 2100 && rest - part >= part; doublings++) { part *= 2.0; }
        for (; doublings >= 0; doublings--) { if rest >= part { rest -= part; } part *= 0.5; }
        return $copysign(rest, a);"),
    // WGSL's `pow` is unspecified for a base that is not positive.
    ("powf", AB, Same, "if b == 0.0 || a == 1.0 { return 1.0; }
        if ($is_nan(a) | $is_nan(b)) != 0u || (a < 0.0 && b != trunc(b)) { return $NAN; }
        let size = select(pow(abs(a), b), select(bitcast<$T>($INFINITY), 0.0, b > 0.0), a == 0.0);
        return select(size, $copysign(size, a), fract(b * 0.5) == 0.5);"),
];

/// `Number` gives integers `is_nan`.
#[rustfmt::skip]
const INTEGER: &[Routine] = &[
    ("<<", AN, Same, "a << (n % $BITS)"),
    (">>", AN, Same, "a >> (n % $BITS)"),
    ("min", AB, Same, "min(a, b)"),
    ("max", AB, Same, "max(a, b)"),
    ("clamp", ABC, Same, "k_Assertion = k_Assertion | (b > c); return min(max(a, b), c);"),
    ("is_nan", A, BOOL, "0u"),
    ("abs_diff", AB, Unsigned, "$U(max(a, b) - min(a, b))"),
    ("wrapping_add", AB, Same, "a + b"),
    ("wrapping_sub", AB, Same, "a - b"),
    ("wrapping_mul", AB, Same, "a * b"),
    ("wrapping_neg", A, Same, "$T(0) - a"),
    ("pow", AN, Same, "var power = $T(1); var base = a;
        for (var rest = n; rest != 0u; rest >>= 1u) {
            if (rest & 1u) != 0u { power = $product(power, base); }
            if rest > 1u { base = $product(base, base); }
        }
        return power;"),
    ("*", AB, Same, "a * b"),
    ("is_negative", A, BOOL, "u32(0 > a)"),
    ("is_positive", A, BOOL, "u32(a > 0)"),
    ("count_zeros", A, COUNT, "$BITS - $count_ones(a)"),
    ("ilog2", A, COUNT, "k_Assertion = k_Assertion | (a <= 0); return $BITS - 1u - $leading_zeros(a);"),
    ("swap_bytes", A, Same, "var swapped = $U(0);
        for (var shift = 0u; shift < $BITS; shift += 8u) { swapped = (swapped << 8u) | (($U(a) >> shift) & 0xff); }
        return $T(swapped);"),
    ("saturating_mul", AB, Same, "select(a * b, select($MAX, ~$MAX, 0 > (a ^ b)), $overflows_mul(a, b) != 0u)"),
    ("overflows_shift", AN, BOOL, "u32(n >= $BITS)"),
    ("overflows_pow", AN, BOOL, "var power = $T(1); var base = a; var any = 0u;
        for (var rest = n; rest != 0u; rest >>= 1u) {
            if (rest & 1u) != 0u { any |= $overflows_mul(power, base); power *= base; }
            if rest > 1u { any |= $overflows_mul(base, base); base *= base; }
        }
        return any;"),
];

#[rustfmt::skip]
const SIGNED: &[Routine] = &[
    ("/", AB, Same,
        "k_Division = k_Division | (b == 0) | ((a == $MIN) & (b == -1)); return a / b;"),
    // Vulkan leaves `%` undefined for negative operands.
    ("%", AB, Same, "a - $quotient(a, b) * b"),
    ("rem_euclid", AB, Same,
        "let rest = $remainder(a, b); return select(rest, rest + abs(b), rest < 0);"),
    ("div_euclid", AB, Same, "$quotient(a, b) - select($T(0), $signum(b), $remainder(a, b) < 0)"),
    ("abs", A, Same, "abs(a)"),
    ("overflows_add", AB, BOOL, "u32(0 > ((a ^ (a + b)) & ~(a ^ b)))"),
    ("overflows_sub", AB, BOOL, "u32(0 > ((a ^ (a - b)) & (a ^ b)))"),
    ("overflows_mul", AB, BOOL, "let most = $U($MAX) + $U(0 > (a ^ b));
        return u32((b != 0) & ($U(abs(a)) > most / max($U(abs(b)), 1)));"),
    ("overflows_div", AB, BOOL, "u32((b == 0) | ((a == $MIN) & (b == -1)))"),
    ("overflows_neg", A, BOOL, "u32(a == $MIN)"),
    ("unsigned_abs", A, Unsigned, "$U(abs(a))"),
    ("signum", A, Same, "$T(a > 0) - $T(0 > a)"),
    ("saturating_add", AB, Same,
        "select(a + b, select(~$MIN, $MIN, 0 > a), 0 > ((a ^ (a + b)) & ~(a ^ b)))"),
    ("saturating_sub", AB, Same,
        "select(a - b, select(~$MIN, $MIN, 0 > a), 0 > ((a ^ (a - b)) & (a ^ b)))"),
];

#[rustfmt::skip]
const UNSIGNED: &[Routine] = &[
    ("/", AB, Same, "k_Division = k_Division | (b == 0); return a / b;"),
    ("%", AB, Same, "k_Division = k_Division | (b == 0); return a % b;"),
    ("rem_euclid", AB, Same, "$remainder(a, b)"),
    ("div_euclid", AB, Same, "$quotient(a, b)"),
    ("div_ceil", AB, Same, "$quotient(a, b) + $T(a % b != 0)"),
    ("is_multiple_of", AB, BOOL, "u32(select(a % b, a, b == 0) == 0)"),
    ("saturating_add", AB, Same, "a + min(b, ~a)"),
    ("saturating_sub", AB, Same, "a - min(a, b)"),
    ("overflows_add", AB, BOOL, "u32(b > ~a)"),
    // This is the borrow out of the top bit. Given `b > a`, NVIDIA's driver can lose the upper half
    // of a 64-bit `a - b` beside it.
    ("overflows_sub", AB, BOOL, "u32(((~a & b) | (~(a ^ b) & (a - b))) >> ($BITS - 1u))"),
    ("overflows_mul", AB, BOOL, "u32((b != 0) & (a > $MAX / max(b, 1)))"),
    ("overflows_div", AB, BOOL, "u32(b == 0)"),
    ("overflows_neg", A, BOOL, "u32(a != 0)"),
    ("overflows_add_signed", "a: $T, b: $I", BOOL, "u32(select($T(b) > $MAX - a, $T(abs(b)) > a, 0 > b))"),
    ("is_power_of_two", A, BOOL, "u32((a != 0) & ((a & (a - 1)) == 0))"),
    ("next_power_of_two", A, Same, "if a <= 1 { return 1; } return $sum($MAX >> $leading_zeros(a - 1), 1);"),
    ("next_multiple_of", AB, Same, "let rest = $remainder(a, b); return $sum(a, select(b - rest, 0, rest == 0));"),
    ("+", AB, Same, "a + b"),
    // The upper half of `a * b + c`, by long multiplication in halves.
    ("high_product", ABC, Same, "let half = $BITS / 2u; let mask = $MAX >> half;
        let low = (a & mask) * (b & mask) + (c & mask);
        let middle = (a >> half) * (b & mask) + (low >> half) + (c >> half);
        let other = (a & mask) * (b >> half) + (middle & mask);
        return (a >> half) * (b >> half) + (middle >> half) + (other >> half);"),
    ("from_bits", A, Float, "bitcast<$F>(a)"),
];

/// An integer of 8 or 16 bits is held in a word, where no sum or product of two overflows. The
/// printer cuts each result back to its width.
#[rustfmt::skip]
const SMALL: &[Routine] = &[
    ("bits", A, COUNT, "extractBits(u32(a), 0u, $BITS)"),
    ("count_ones", A, COUNT, "countOneBits($bits(a))"),
    ("leading_zeros", A, COUNT, "countLeadingZeros($bits(a)) + $BITS - 32u"),
    ("trailing_zeros", A, COUNT, "min(countTrailingZeros(u32(a)), $BITS)"),
    ("reverse_bits", A, Same, "$T(reverseBits(u32(a)) >> (32u - $BITS))"),
    ("rotate_left", AN, Same, "$T(($bits(a) << (n % $BITS)) | ($bits(a) >> ((0u - n) % $BITS)))"),
    ("saturating_add", AB, Same, "$saturated(i32(a) + i32(b))"),
    ("saturating_sub", AB, Same, "$saturated(i32(a) - i32(b))"),
    ("saturating_mul", AB, Same, "$saturated(select(i32(a * b), i32($MAX), a * b > $MAX))"),
    ("saturated", "a: i32", Same, "$T(clamp(a, i32($MAX) + 1 - (1i << $BITS), i32($MAX)))"),
    ("overflows_add", AB, BOOL, "u32(extractBits(a + b, 0u, $BITS) != a + b)"),
    ("overflows_sub", AB, BOOL, "u32(extractBits(a - b, 0u, $BITS) != a - b)"),
    ("overflows_mul", AB, BOOL, "u32(extractBits(a * b, 0u, $BITS) != a * b)"),
];

/// What depends on the width, and so is not offered for `usize` and `isize`.
#[rustfmt::skip]
const NARROW: &[Routine] = &[
    ("count_ones", A, COUNT, "countOneBits(u32(a))"),
    ("leading_zeros", A, COUNT, "countLeadingZeros(u32(a))"),
    ("trailing_zeros", A, COUNT, "countTrailingZeros(u32(a))"),
    ("reverse_bits", A, Same, "reverseBits(a)"),
    MIDPOINT,
    ROTATE_LEFT,
    ROTATE_RIGHT,
];

#[rustfmt::skip]
const WIDE: &[Routine] = &[
    ("count_ones", A, COUNT, "countOneBits(u32(a)) + countOneBits(u32(a >> 32u))"),
    ("leading_zeros", A, COUNT, "let high = u32(a >> 32u);
        return countLeadingZeros(high) + select(0u, countLeadingZeros(u32(a)), high == 0u);"),
    ("trailing_zeros", A, COUNT, "let high = u32(a >> 32u);
        return countTrailingZeros(u32(a)) + select(0u, countTrailingZeros(high), u32(a) == 0u);"),
    ("reverse_bits", A, Same, "$T((u64(reverseBits(u32(a))) << 32u) | u64(reverseBits(u32(a >> 32u))))"),
    MIDPOINT,
    ROTATE_LEFT,
    ROTATE_RIGHT,
];

/// The mean, rounded towards zero.
const MIDPOINT: Routine = (
    "midpoint",
    AB,
    Same,
    "let below = (a & b) + ((a ^ b) >> 1u); return below + ($T(0 > below) & (a ^ b));",
);
const ROTATE_LEFT: Routine = (
    "rotate_left",
    AN,
    Same,
    "$T(($U(a) << (n % $BITS)) | ($U(a) >> ((0u - n) % $BITS)))",
);
const ROTATE_RIGHT: Routine = ("rotate_right", AN, Same, "$rotate_left(a, 0u - n)");

/// See [`indices`](super::indices). A sum that reaches the greatest word does not fit, since that
/// stands for `usize::MAX`. A product that wrapped is far from the product of the floats. As on the
/// host, a shift counts modulo 64.
#[rustfmt::skip]
const USIZE: &[Routine] = &[
    ("+", AB, Same, "k_Narrowing = k_Narrowing | (b >= ~a); return a + b;"),
    ("-", AB, Same, "k_Narrowing = k_Narrowing | (a - b >= ~b); return a - b;"),
    ("*", AB, Same,
        "k_Narrowing = k_Narrowing | (f32(a) * f32(b) - f32(a * b) > 2e9) | (a * b == ~0u);
        return a * b;"),
    ("|", AB, Same,
        "k_Narrowing = k_Narrowing | (((a | b) == ~0u) & (max(a, b) != ~0u)); return a | b;"),
    ("^", AB, Same, "k_Narrowing = k_Narrowing | (max(max(a, b), a ^ b) == ~0u); return a ^ b;"),
    ("/", AB, Same,
        "k_Narrowing = k_Narrowing | (a == ~0u); k_Division = k_Division | (b == 0); return a / b;"),
    ("%", AB, Same,
        "k_Narrowing = k_Narrowing | (a == ~0u); k_Division = k_Division | (b == 0); return a % b;"),
    INDEX_LEFT,
    (">>", AN, Same,
        "k_Narrowing = k_Narrowing | (a == ~0u); return select(a >> (n % 32u), 0u, n % 64u >= 32u);"),
    // Only `usize::MAX` makes the host overflow. Any other result that is too large is a fault.
    ("overflows_add", AB, BOOL, "u32((max(a, b) == ~0u) & (min(a, b) > 0u))"),
    ("overflows_mul", AB, BOOL, "u32((max(a, b) == ~0u) & (min(a, b) > 1u))"),
    ("overflows_add_signed", "a: $T, b: $I", BOOL, "u32(select((a == ~0u) & (b > 0), $T(abs(b)) > a, 0 > b))"),
    ("saturating_mul", AB, Same, "if (max(a, b) == ~0u) & (min(a, b) > 0u) { return ~0u; } return $product(a, b);"),
    ("leading_zeros", A, COUNT, "countLeadingZeros(a)"),
    ("wrapping_add", AB, Same, "$sum(a, b)"),
    ("wrapping_mul", AB, Same, "$product(a, b)"),
    ("saturating_add", AB, Same, "if max(a, b) == ~0u { return ~0u; } return $sum(a, b);"),
    ("saturating_sub", AB, Same,
        "k_Narrowing = k_Narrowing | ((a == ~0u) & (b != ~0u)); return a - min(a, b);"),
];

/// The printer also checks that no operand and no result stands for an extreme.
#[rustfmt::skip]
const ISIZE: &[Routine] = &[
    ("+", AB, Same, "k_Narrowing = k_Narrowing | (0 > ((a ^ (a + b)) & ~(a ^ b))); return a + b;"),
    ("-", AB, Same, "k_Narrowing = k_Narrowing | (0 > ((a ^ (a - b)) & (a ^ b))); return a - b;"),
    ("*", AB, Same,
        "k_Narrowing = k_Narrowing | (abs(f32(a) * f32(b) - f32(a * b)) > 2e9); return a * b;"),
    INDEX_LEFT,
    (">>", AN, Same, "a >> min(n % 64u, 31u)"),
    // What overflows on the host has an extreme for an operand, which is a fault.
    ("overflows_add", AB, BOOL, "0u"),
    ("overflows_sub", AB, BOOL, "0u"),
    ("overflows_mul", AB, BOOL, "0u"),
    ("saturating_mul", AB, Same, "$product(a, b)"),
    ("leading_zeros", A, COUNT, "countLeadingZeros(u32(a))"),
    MIDPOINT,
    ("wrapping_add", AB, Same, "$sum(a, b)"),
    ("wrapping_sub", AB, Same, "$difference(a, b)"),
    ("wrapping_mul", AB, Same, "$product(a, b)"),
];

/// With 64-bit integers, a wide product tests for overflow more cheaply than a float product.
#[rustfmt::skip]
const USIZE_PRODUCT: &[Routine] = &[
    ("*", AB, Same, "let product = u64(a) * u64(b);
        k_Narrowing = k_Narrowing | (product >= 0xfffffffflu); return u32(product);"),
];

#[rustfmt::skip]
const ISIZE_PRODUCT: &[Routine] = &[
    ("*", AB, Same, "let product = i64(a) * i64(b);
        k_Narrowing = k_Narrowing | (product != i64(i32(product))); return i32(product);"),
];

#[rustfmt::skip]
const HIGH_PRODUCT: &[Routine] = &[
    ("high_product", ABC, Same, "u32((u64(a) * u64(b) + u64(c)) >> 32u)"),
];

const INDEX_LEFT: Routine = (
    "<<",
    AN,
    Same,
    "let moved = a << (n % 32u);
        k_Narrowing = k_Narrowing | ((moved >> (n % 32u)) != a) | ((n % 64u >= 32u) & (a != 0));
        return moved;",
);
