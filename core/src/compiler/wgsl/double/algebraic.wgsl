// Roots, remainders and the fused product. Each works on significands, so no step can overflow.

fn $cbrt(a: f64) -> f64 {
    if !$is_ordinary(a) {
        return a;
    }
    let exponent = u32($exponent(a) + 1200);
    let cube = $shifted($significand(a), i32(exponent % 3u));
    // Two of Newton's steps from a root in single precision. The second has an exact residual.
    var root = f64(pow(f32(cube), 1.0 / 3.0));
    root = $hidden(root - fma(root * root, root, -cube) / (3.0 * root * root));
    let square = $exact_product(root, root);
    let found = $pair_product(square, vec2(root, 0.0));
    root -= $hidden($hidden(found.x - cube) + found.y) / (3.0 * square.x);
    return $times_sign($shifted(root, i32(exponent / 3u) - 400), a);
}

fn $hypot(a: f64, b: f64) -> f64 {
    let first = bitcast<u64>(a) & ~$SIGN;
    let second = bitcast<u64>(b) & ~$SIGN;
    let long = bitcast<f64>(max(first, second));
    let short = bitcast<f64>(min(first, second));
    if !$is_ordinary(long) || $is_zero(short) {
        return select(long, short, min(first, second) == $INFINITY);
    }
    let x = $significand(long);
    let y = $shifted($significand(short), max($exponent(short) - $exponent(long), -60));
    return $scaled(sqrt(fma(x, x, y * y)), $exponent(long));
}

// Long division of the significands as integers, with as many bits at a time as 64 have to spare.
fn $remainder(a: f64, b: f64) -> f64 {
    if $is_finite(a) == 0u || $is_nan(b) != 0u || $is_zero(b) {
        return $NAN;
    }
    if (bitcast<u64>(a) & ~$SIGN) < (bitcast<u64>(b) & ~$SIGN) {
        return a;
    }
    let divisor = bitcast<u64>($significand(b)) - (1022lu << 52u);
    var rest = bitcast<u64>($significand(a)) - (1022lu << 52u);
    for (var places = $exponent(a) - $exponent(b); places >= 0; places -= 11) {
        rest = (rest << u32(min(places, 11))) % divisor;
    }
    return $times_sign(select($scaled(f64(rest), $exponent(b) - 52), 0.0lf, rest == 0lu), a);
}

// a b + c with the product unrounded, where `fma` would round it.
fn $unfused_mul_add(a: f64, b: f64, c: f64) -> f64 {
    if !$is_ordinary(a) || !$is_ordinary(b) {
        return $hidden(a * b) + c;
    }
    if $is_zero(c) {
        return a * b;
    }
    let exponent = $exponent(a) + $exponent(b);
    let above = $exponent(c) - exponent;
    if !$is_ordinary(c) || above > 60 {
        return c;
    }
    let product = $exact_product($times_sign($significand(a), a), $times_sign($significand(b), b));
    let addend = $times_sign($shifted($significand(c), max(above, -200)), c);
    let sum = $pair_sum(product, vec2(addend, 0.0)).x;
    return select($scaled(sum, exponent), 0.0lf, $is_zero(sum));
}
