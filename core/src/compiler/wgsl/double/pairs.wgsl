// Numbers of about 104 bits. A pair stands for `x + y`, where `y` is what rounding `x` lost.

// a + b exactly, if `a` is a multiple of the last place of `b`, as it is when it is the larger.
fn $ordered_sum(a: f64, b: f64) -> vec2<f64> {
    let small = $hidden(b);
    let sum = $hidden(a + small);
    return vec2(sum, $hidden(small - $hidden(sum - a)));
}

// a + b exactly.
fn $exact_sum(a: f64, b: f64) -> vec2<f64> {
    let is_first = $magnitude(a) >= $magnitude(b);
    return $ordered_sum($hidden(select(b, a, is_first)), select(a, b, is_first));
}

// Two numbers of 26 bits whose sum is `a`, so that products of them are exact.
fn $halves(a: f64) -> vec2<f64> {
    let high = bitcast<f64>((bitcast<u64>(a) + 0x4000000lu) & ~0x7fffffflu);
    return vec2(high, $hidden(a - high));
}

// a b exactly, by Dekker's method.
fn $unfused_product(a: f64, b: f64) -> vec2<f64> {
    let product = $hidden(a * b);
    let p = $halves(a);
    let q = $halves(b);
    var lost = $hidden(p.x * q.x - product);
    lost = $hidden(p.x * q.y + lost);
    lost = $hidden(p.y * q.x + lost);
    return vec2(product, $hidden(p.y * q.y + lost));
}

// a b exactly, where `fma` rounds once.
fn $fused_product(a: f64, b: f64) -> vec2<f64> {
    let product = $hidden(a * b);
    return vec2(product, $hidden(fma(a, b, -product)));
}

fn $pair_sum(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
    let sum = $exact_sum(a.x, b.x);
    return $ordered_sum(sum.x, sum.y + (a.y + b.y));
}

fn $pair_product(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
    let product = $exact_product(a.x, b.x);
    return $ordered_sum(product.x, fma(a.x, b.y, fma(a.y, b.x, product.y)));
}

fn $pair_quotient(a: vec2<f64>, b: vec2<f64>) -> vec2<f64> {
    let inverse = $hidden(1.0 / b.x);
    let first = $hidden(a.x * inverse);
    let back = $exact_product(first, b.x);
    let rest = $hidden(a.x - back.x) - back.y + fma(-first, b.y, a.y);
    return $ordered_sum(first, rest * inverse);
}
