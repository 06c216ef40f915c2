// Exponentials, powers and hyperbolic functions.
//
// With k the integer nearest to a / ln 2, exp(a) is 2^k exp(r), where r = a - k ln 2 is small.

// Products of the first part, which has 21 bits, with any exponent are exact.
const $LN_2_PARTS = vec2<f64>(0.6931471824645996, -1.904654299957768e-09);

// The r of exp(a) as an exact part and a small one, and then k plus the rounder.
fn $exp_reduced(a: f64) -> vec3<f64> {
    // 21 bits of 1 / ln 2 keep r within the range of the polynomial.
    let k = $nearest(a, 1.4426946640014648);
    return vec3($hidden(fma(k.x, -$LN_2_PARTS.x, a)), k.x * -$LN_2_PARTS.y, k.y);
}

fn $exp_near_zero(r: f64) -> f64 {
    return fma(fma($exp_tail(r), r, 1.0), r, 1.0);
}

// exp(a) for an `a` that is NaN, or so far from zero that the result is zero or infinite.
fn $exp_beyond(a: f64) -> f64 {
    return select(select($infinity(), 0.0lf, $is_sign_negative(a) != 0u), a, $is_nan(a) != 0u);
}

// The magnitude of 2048, from which every exponential is out of range.
const $BEYOND = 0x40a00000u;

// exp(a) 2^n, for an `n` of 0 or -1.
fn $exp_scaled(a: f64, n: i32) -> f64 {
    let r = $exp_reduced(a);
    let power = $exp_near_zero(r.x + r.y);
    // Below 704, the result is normal.
    if $magnitude(a) < 0x40860000u {
        return $shifted(power, $low_word(r.z) + n);
    }
    return select($scaled(power, $low_word(r.z) + n), $exp_beyond(a), $magnitude(a) >= $BEYOND);
}

fn $exp(a: f64) -> f64 {
    return $exp_scaled(a, 0);
}

fn $exp2(a: f64) -> f64 {
    if $magnitude(a) >= $BEYOND {
        return $exp_beyond(a);
    }
    let k = $nearest(a, 1.0);
    return $scaled($exp_near_zero($hidden(a - k.x) * 0.6931471805599453), $low_word(k.y));
}

// The magnitude of 2^-54. Below it, a function that starts as a + O(a^2) rounds to `a`.
const $TINY = 0x3c900000u;

fn $exp_m1(a: f64) -> f64 {
    // From 64, one of the two terms is all that counts.
    if $magnitude(a) >= 0x40500000u {
        return $exp(a) - 1.0;
    }
    let parts = $exp_reduced(a);
    let r = parts.x + parts.y;
    let scale = $shifted(1.0, $low_word(parts.z));
    let head = $hidden(fma(scale, parts.x, $hidden(scale - 1.0)));
    let tail = $hidden(fma(r * r, $exp_tail(r), parts.y));
    return select(fma(scale, tail, head), a, $magnitude(a) < $TINY);
}

// The exponential of a pair. It errs so little before it rounds that an exact power is found.
fn $pair_exp(a: vec2<f64>) -> f64 {
    if $magnitude(a.x) >= $BEYOND {
        return $exp_beyond(a.x);
    }
    let parts = $exp_reduced(a.x);
    let r = $exact_sum(parts.x, parts.y + a.y);
    let head = $ordered_sum(1.0, r.x);
    let tail = $hidden(fma(r.x * r.x, $exp_tail(r.x), fma(r.y, head.x, head.y)));
    return $scaled(head.x + tail, $low_word(parts.z));
}

fn $powf(a: f64, b: f64) -> f64 {
    if $is_zero(b) || bitcast<u64>(a) == 1023lu << 52u {
        return 1.0;
    }
    // The place of the last bit of `b` that is set. Infinity counts as even.
    let digits = bitcast<u64>($significand(b)) - (1022lu << 52u);
    let last = $exponent(b) - 52 + $exponent(f64(digits & (0lu - digits)));
    let is_negative = $is_sign_negative(a) != 0u;
    if ($is_nan(a) | $is_nan(b)) != 0u || (is_negative && $is_ordinary(a) && last < 0) {
        return $NAN;
    }
    var size = select($infinity(), 0.0lf, $is_zero(a) != ($is_sign_negative(b) != 0u));
    if $is_ordinary(a) {
        // From 2^64, the power of any number but 1 is out of range.
        let limited = select(b, $times_sign(0x1p64, b), $magnitude(b) >= 0x43f00000u);
        size = $pair_exp($pair_product($pair_ln(a), vec2(limited, 0.0)));
    }
    return select(size, $times_sign(size, a), last == 0);
}

// exp(|a|) / 2 + sign exp(-|a|) / 2. From 32, the second term is lost in rounding.
fn $hyperbolic(a: f64, sign: f64) -> f64 {
    let half = $exp_scaled(abs(a), -1);
    return select(half, half + 0.25 * sign / half, $magnitude(a) < 0x40400000u);
}

// a + a^3 tail, which is `a` itself if that is tiny.
fn $odd_series(a: f64, tail: f64) -> f64 {
    return select(fma(a, $hidden(a * a * tail), a), a, $magnitude(a) < $TINY);
}

fn $sinh(a: f64) -> f64 {
    if $magnitude(a) < 0x3ff00000u {
        return $odd_series(a, $sinh_tail(a * a));
    }
    return $times_sign($hyperbolic(a, -1.0), a);
}

fn $cosh(a: f64) -> f64 {
    return $hyperbolic(a, 1.0);
}

fn $tanh(a: f64) -> f64 {
    // The series serves below 0.555, and from 32 the result is 1.
    if $magnitude(a) < 0x3fe1c000u {
        return $odd_series(a, $tanh_tail(a * a));
    }
    if $magnitude(a) >= 0x40400000u {
        return $signum(a);
    }
    return $times_sign(1.0 - 2.0 / ($exp(2.0 * abs(a)) + 1.0), a);
}
