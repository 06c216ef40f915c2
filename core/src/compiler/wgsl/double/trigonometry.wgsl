// Circular functions and their inverses.
//
// An angle is reduced to a number of quarter turns and a rest of at most pi / 4. The rest is a
// pair, and the third component holds the quarter turns in its low word.

const $HALF_PI = vec2<f64>(1.5707963267948966, 6.123233995736766e-17);

// The first three have 33 bits, so that their products with an integer below 2^20 are exact.
const $HALF_PI_PARTS = vec4<f64>(
    1.5707963267341256,
    6.077100506303966e-11,
    2.0222662487111665e-21,
    8.4784276603689e-32,
);

// The high word of a b.
fn $high_product(a: u64, b: u64) -> u64 {
    let low = 0xfffffffflu;
    let inner = (a >> 32u) * (b & low) + (((a & low) * (b & low)) >> 32u);
    let outer = (a & low) * (b >> 32u) + (inner & low);
    return (a >> 32u) * (b >> 32u) + (inner >> 32u) + (outer >> 32u);
}

// The 64 bits that start `skip` bits into `high`.
fn $window(high: u64, low: u64, skip: u32) -> u64 {
    return (high << skip) | (low >> 1u >> (63u - skip));
}

// Payne and Hanek's reduction, for a finite `a` of at least 2^20. The significand is multiplied by
// 192 bits of 2 / pi: earlier ones add whole turns, and later ones add too little to count.
fn $large_angle_reduced(a: f64) -> vec3<f64> {
    // The integer part of 2^1216 2 / pi, from mpmath.
    var table = array<u64, 20>(
        0x0000000000000000lu, 0xa2f9836e4e441529lu, 0xfc2757d1f534ddc0lu, 0xdb6295993c439041lu,
        0xfe5163abdebbc561lu, 0xb7246e3a424dd2e0lu, 0x06492eea09d1921clu, 0xfe1deb1cb129a73elu,
        0xe88235f52ebb4484lu, 0xe99c7026b45f7e41lu, 0x3991d639835339f4lu, 0x9c845f8bbdf9283blu,
        0x1ff897ffde05980flu, 0xef2f118b5a0a6d1flu, 0x6d367ecf27cb09b7lu, 0x4f463f669e5fea2dlu,
        0x7527bac7ebe5f17blu, 0x3d0739f78a5292ealu, 0x6bfb5fb11f8d5d08lu, 0x56033046fc7b6bablu,
    );
    let start = ($magnitude(a) >> 20u) - 1013u;
    let at = start / 64u;
    let words = vec4(table[at], table[at + 1u], table[at + 2u], table[at + 3u]);
    let first = $window(words.x, words.y, start % 64u);
    let second = $window(words.y, words.z, start % 64u);
    let third = $window(words.z, words.w, start % 64u);
    let digits = (bitcast<u64>(a) & 0xffffffffffffflu) | (1lu << 52u);
    let low = digits * second + $high_product(digits, third);
    let high = digits * first + $high_product(digits, second) + u64(low < digits * second);
    // Two bits count quarter turns. The other 126, read with a sign, convert exactly in thirds.
    let top = f64(bitcast<i64>(high << 2u) >> 22u) * 0x1p-42;
    let middle = f64($window(high, low, 44u) >> 22u) * 0x1p-84;
    let bottom = f64(low & 0x3fffffffffflu) * 0x1p-126;
    let fraction = $pair_sum($ordered_sum(top, middle), vec2(bottom, 0.0));
    let quarters = (1023lu << 52u) | ((high + (1lu << 61u)) >> 62u);
    return vec3($pair_product(fraction, $HALF_PI), bitcast<f64>(quarters));
}

// Reduces an `a` that has no sign. The rest is NaN if `a` is not finite.
fn $angle_reduced(a: f64) -> vec3<f64> {
    if $magnitude(a) >= 0x41300000u {
        return select($large_angle_reduced(a), vec3($NAN), $is_finite(a) == 0u);
    }
    let k = $nearest(a, 0.6366197723675814);
    let first = $ordered_sum($hidden(fma(k.x, -$HALF_PI_PARTS.x, a)), k.x * -$HALF_PI_PARTS.y);
    let second = $ordered_sum(first.x, fma(k.x, -$HALF_PI_PARTS.z, first.y));
    return vec3(second.x, fma(k.x, -$HALF_PI_PARTS.w, second.y), k.y);
}

// The sine of a reduced angle's rest, less its first term, and the cosine, less 1.
fn $sin_cos_tails(r: vec3<f64>) -> vec2<f64> {
    let z = r.x * r.x;
    let sine = fma(z, fma(r.x, $sin_tail(z), -0.5 * r.y), r.y);
    let cosine = fma(z, fma(z, $cos_tail(z), -0.5), -r.x * r.y);
    return vec2($hidden(sine), $hidden(cosine));
}

fn $sin_cos(a: f64) -> vec2<f64> {
    let r = $angle_reduced(abs(a));
    let near = vec2(r.x, 1.0) + $sin_cos_tails(r);
    let quarters = u64(u32($low_word(r.z)));
    let turned = select(near, near.yx, (quarters & 1lu) != 0lu);
    let sine = $times_sign(turned.x, bitcast<f64>(bitcast<u64>(a) ^ (quarters << 62u)));
    let cosine = $times_sign(turned.y, bitcast<f64>((quarters + 1lu) << 62u));
    return vec2(select(sine, a, $magnitude(a) < $TINY), cosine);
}

fn $sin(a: f64) -> f64 {
    return $sin_cos(a).x;
}

fn $cos(a: f64) -> f64 {
    return $sin_cos(a).y;
}

fn $tan(a: f64) -> f64 {
    let r = $angle_reduced(abs(a));
    let tails = $sin_cos_tails(r);
    let sine = $ordered_sum(r.x, tails.x);
    let cosine = $ordered_sum(1.0, tails.y);
    let is_odd = ($low_word(r.z) & 1) != 0;
    let ratio = $pair_quotient(select(sine, -cosine, is_odd), select(cosine, sine, is_odd));
    return select($times_sign(ratio.x, a), a, $magnitude(a) < $TINY);
}

// The angle of the point (x, y), or of (-x, y) if it `is_left`. Neither has a sign or is huge.
// The angle is a number of eighth turns, plus or minus the arctangent of at most a half.
fn $angle(y: f64, x: f64, is_left: bool) -> f64 {
    let is_steep = y > x;
    let short = select(y, x, is_steep);
    let long = select(x, y, is_steep);
    let is_diagonal = short + short > long;
    let t = select(short, short - long, is_diagonal) / select(long, short + long, is_diagonal);
    let z = t * t;
    let rest = fma(t, $hidden(z * $atan_tail(z)), t);
    var quarters = select(select(0.0lf, 1.0lf, is_steep), 0.5lf, is_diagonal);
    quarters = select(quarters, 2.0 - quarters, is_left);
    let small = fma(quarters, $HALF_PI.y, $hidden(select(rest, -rest, is_steep != is_left)));
    return fma(quarters, $HALF_PI.x, $hidden(small));
}

fn $atan(a: f64) -> f64 {
    // From 2^64, the result is pi / 2.
    let limited = select(abs(a), 0x1p64, $magnitude(a) >= 0x43f00000u);
    let angle = $times_sign($angle(limited, 1.0, false), a);
    return select(angle, a, $magnitude(a) < $TINY || $is_nan(a) != 0u);
}

fn $atan2(y: f64, x: f64) -> f64 {
    if ($is_nan(y) | $is_nan(x)) != 0u {
        return $NAN;
    }
    // A zero or an infinity is further from every other number than any ratio can show.
    var above = $exponent(y) - $exponent(x);
    above += 4096 * (i32($is_infinite(y)) - i32($is_infinite(x)));
    above += 4096 * (i32($is_zero(x)) - 2 * i32($is_zero(y)));
    let is_left = $is_sign_negative(x) != 0u;
    if above < -64 && !is_left {
        return $times_sign($scaled($significand(y) / $significand(x), above), y);
    }
    let height = $shifted($significand(y), clamp(above, -64, 64));
    return $times_sign($angle(height, $significand(x), is_left), y);
}

// sqrt(1 - a^2), for an `a` of at most 1.
fn $other_leg(a: f64) -> f64 {
    let square = $exact_product(a, a);
    return $hidden(sqrt($hidden(1.0 - square.x) - square.y));
}

// Whether `a` is NaN, or further from zero than 1.
fn $is_past_one(a: f64) -> bool {
    return (bitcast<u64>(a) & ~$SIGN) > 1023lu << 52u;
}

fn $asin(a: f64) -> f64 {
    let angle = $times_sign($angle(abs(a), $other_leg(a), false), a);
    return select(select(angle, a, $magnitude(a) < $TINY), $NAN, $is_past_one(a));
}

fn $acos(a: f64) -> f64 {
    let angle = $angle($other_leg(a), abs(a), $is_sign_negative(a) != 0u);
    return select(angle, $NAN, $is_past_one(a));
}
