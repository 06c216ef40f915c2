// Logarithms.
//
// A number is 2^k (1 + f), with 1 + f within a factor of sqrt(2) of 1. Its logarithm is
// k ln 2 + 2 atanh(s), where s = f / (2 + f).

// The f and the k of an ordinary |a|.
fn $ln_reduced(a: f64) -> vec2<f64> {
    let bits = $normal_bits(a);
    let k = (i32(bits >> 32u) - 0x3fe6a09e) >> 20u;
    return vec2($hidden($shifted(bitcast<f64>(bits), -k) - 1.0), f64(k));
}

// Whether `a` is finite and above zero.
fn $has_ln(a: f64) -> bool {
    return bitcast<u64>(a) - 1lu < $INFINITY - 1lu;
}

// The logarithm, to any base, of every other `a`.
fn $ln_beyond(a: f64) -> f64 {
    let above = select($NAN, a, bitcast<u64>(a) == $INFINITY);
    return select(above, bitcast<f64>($INFINITY | $SIGN), $is_zero(a));
}

// ln(a) + small. As 2 s is f - s f, the rounding of `s` touches only the smaller terms.
fn $ln_plus(a: f64, small: f64) -> f64 {
    if !$has_ln(a) {
        return $ln_beyond(a);
    }
    let parts = $ln_reduced(a);
    let f = parts.x;
    let s = f / (2.0 + f);
    let z = s * s;
    let tail = fma(s, fma(z, $ln_tail(z), -f), fma(parts.y, $LN_2_PARTS.y, small));
    return fma(parts.y, $LN_2_PARTS.x, $hidden(f + $hidden(tail)));
}

fn $ln(a: f64) -> f64 {
    return $ln_plus(a, 0.0);
}

fn $ln_1p(a: f64) -> f64 {
    let sum = $exact_sum(1.0, a);
    return select($ln_plus(sum.x, sum.y / sum.x), a, $magnitude(a) < $TINY);
}

// The logarithm of an ordinary |a| to about 64 bits, which a power with a large result needs.
fn $pair_ln(a: f64) -> vec2<f64> {
    let parts = $ln_reduced(a);
    let s = $pair_quotient(vec2(parts.x, 0.0), $ordered_sum(2.0, parts.x));
    let z = $pair_product(s, s);
    let rest = fma(z.x, $precise_ln_tail(z.x), 3.700743415417188e-17);
    let third = $ordered_sum(0.6666666666666666, rest);
    let series = $pair_sum(2.0 * s, $pair_product($pair_product(s, z), third));
    return $pair_sum($ordered_sum(parts.y * $LN_2_PARTS.x, parts.y * $LN_2_PARTS.y), series);
}

// ln(a) times a pair, rounded once, so that a power of the base gives its exponent exactly.
fn $ln_times(a: f64, factor: vec2<f64>) -> f64 {
    if !$has_ln(a) {
        return $ln_beyond(a);
    }
    return $pair_product($pair_ln(a), factor).x;
}

fn $log2(a: f64) -> f64 {
    return $ln_times(a, vec2<f64>(1.4426950408889634, 2.0355273740931033e-17));
}

fn $log10(a: f64) -> f64 {
    return $ln_times(a, vec2<f64>(0.4342944819032518, 1.098319650216765e-17));
}

fn $log(a: f64, base: f64) -> f64 {
    return $ln_times(a, vec2<f64>(1.0, 0.0)) / $ln_times(base, vec2<f64>(1.0, 0.0));
}
