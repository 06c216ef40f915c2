// Takes a number apart and puts it together, with no arithmetic on a subnormal one.

// The high word without the sign. It orders numbers by size, and NaN is above them all.
fn $magnitude(a: f64) -> u32 {
    return u32(bitcast<u64>(a) >> 32u) & 0x7fffffffu;
}

fn $is_zero(a: f64) -> bool {
    return (bitcast<u64>(a) & ~$SIGN) == 0lu;
}

// Whether `a` is finite and not zero.
fn $is_ordinary(a: f64) -> bool {
    return (bitcast<u64>(a) & ~$SIGN) - 1lu < $INFINITY - 1lu;
}

fn $infinity() -> f64 {
    return bitcast<f64>($INFINITY);
}

// `a`, or `-a` if `b` has a sign.
fn $times_sign(a: f64, b: f64) -> f64 {
    return bitcast<f64>(bitcast<u64>(a) ^ (bitcast<u64>(b) & $SIGN));
}

// The bits of |a| if its exponent could be negative, for an ordinary `a`.
fn $normal_bits(a: f64) -> i64 {
    let bits = bitcast<i64>(bitcast<u64>(a) & ~$SIGN);
    if $magnitude(a) < 0x00100000u {
        return bitcast<i64>(f64(bits)) - (1074li << 52u);
    }
    return bits;
}

// An ordinary |a| is its significand, in [1, 2), times 2 to this power.
fn $exponent(a: f64) -> i32 {
    return i32($normal_bits(a) >> 52u) - 1023;
}

fn $significand(a: f64) -> f64 {
    return bitcast<f64>(($normal_bits(a) & 0xfffffffffffffli) | (1023li << 52u));
}

// a 2^n, where that and `a` are normal.
fn $shifted(a: f64, n: i32) -> f64 {
    return bitcast<f64>(bitcast<u64>(a) + (u64(u32(n) << 20u) << 32u));
}

// a 2^n for a normal `a`, which may overflow or be rounded to a subnormal number.
fn $scaled(a: f64, n: i32) -> f64 {
    let old = i32($magnitude(a) >> 20u);
    if old + n > 2046 {
        return $times_sign($infinity(), a);
    }
    if old + n > 0 {
        return $shifted(a, n);
    }
    let steps = $shifted(abs(a), max(n, -60 - old) + 1074);
    return $times_sign(bitcast<f64>(bitcast<u64>(steps + 0x1p52) - (1075lu << 52u)), a);
}

// Adding this rounds a number below 2^31 to an integer, which the low word of the sum holds.
const $ROUNDER = 0x1.8p52;

// The integer nearest to a b, and its sum with the rounder.
fn $nearest(a: f64, b: f64) -> vec2<f64> {
    let sum = $hidden(fma(a, b, $ROUNDER));
    return vec2($hidden(sum - $ROUNDER), sum);
}

fn $low_word(a: f64) -> i32 {
    return i32(u32(bitcast<u64>(a)));
}
