// What is left of each function near zero, once the first terms of its series are taken out.
//
// Each polynomial interpolates the formula in its comment at the Chebyshev nodes of the interval.
// The coefficients are those of mpmath's `chebyfit` at 60 digits, rounded to the nearest `f64`.
// Throughout, z is x^2.

// (exp(x) - 1 - x) / x^2, for x in [-0.347, 0.347]. The fit is of what follows the constant term.
// Each of the five highest coefficients in turn is rounded to 21 bits, and the lower ones are
// fitted anew. A constant that short fits within an instruction on NVIDIA's GPUs.
fn $exp_tail(x: f64) -> f64 {
    var p = fma(2.0911308240556536e-09lf, x, 2.509565888431098e-08lf);
    p = fma(p, x, 2.755728019110393e-07lf);
    p = fma(p, x, 2.755727109615691e-06lf);
    p = fma(p, x, 2.48015858232975e-05lf);
    p = fma(p, x, 0.0001984126986765195lf);
    p = fma(p, x, 0.001388888889113985lf);
    p = fma(p, x, 0.008333333333328034lf);
    p = fma(p, x, 0.04166666666665988lf);
    p = fma(p, x, 0.16666666666666666lf);
    return fma(p, x, 0.5lf);
}

// (sinh(x) - x) / x^3, for z in [0, 1].
fn $sinh_tail(z: f64) -> f64 {
    var p = fma(7.746178593018827e-13lf, z, 1.6057679623801638e-10lf);
    p = fma(p, z, 2.5052117695907823e-08lf);
    p = fma(p, z, 2.7557319191381816e-06lf);
    p = fma(p, z, 0.00019841269841324198lf);
    p = fma(p, z, 0.008333333333333299lf);
    return fma(p, z, 0.16666666666666666lf);
}

// (tanh(x) - x) / x^3, for z in [0, 0.31].
fn $tanh_tail(z: f64) -> f64 {
    var p = fma(-2.0289800612514075e-05lf, z, 8.465718640250347e-05lf);
    p = fma(p, z, -0.00023435314845645768lf);
    p = fma(p, z, 0.0005888400422537283lf);
    p = fma(p, z, -0.001455642111220305lf);
    p = fma(p, z, 0.0035921078811045905lf);
    p = fma(p, z, -0.00886323420601293lf);
    p = fma(p, z, 0.02186948848524601lf);
    p = fma(p, z, -0.05396825396724726lf);
    p = fma(p, z, 0.13333333333332556lf);
    return fma(p, z, -0.3333333333333333lf);
}

// (2 atanh(x) - 2 x) / x^3, for z in [0, 0.0295].
fn $ln_tail(z: f64) -> f64 {
    var p = fma(0.14619343453512615lf, z, 0.15331487235865734lf);
    p = fma(p, z, 0.18182896183483085lf);
    p = fma(p, z, 0.2222221103781659lf);
    p = fma(p, z, 0.28571428626570206lf);
    p = fma(p, z, 0.3999999999989819lf);
    return fma(p, z, 0.666666666666667lf);
}

// (2 atanh(x) - 2 x - 2 x^3 / 3) / x^5, for z in [0, 0.0295].
fn $precise_ln_tail(z: f64) -> f64 {
    var p = fma(0.11725771221811145lf, z, 0.11705988156500907lf);
    p = fma(p, z, 0.13334813971292003lf);
    p = fma(p, z, 0.15384594791762352lf);
    p = fma(p, z, 0.1818181833699257lf);
    p = fma(p, z, 0.2222222222164882lf);
    p = fma(p, z, 0.2857142857142938lf);
    return fma(p, z, 0.4lf);
}

// (sin(x) - x) / x^3, for z in [0, 0.617].
fn $sin_tail(z: f64) -> f64 {
    var p = fma(-7.586682497157786e-13lf, z, 1.6058531370931902e-10lf);
    p = fma(p, z, -2.505210623088241e-08lf);
    p = fma(p, z, 2.755731921933466e-06lf);
    p = fma(p, z, -0.0001984126984126506lf);
    p = fma(p, z, 0.008333333333333331lf);
    return fma(p, z, -0.16666666666666666lf);
}

// (cos(x) - 1 + x^2 / 2) / x^4, for z in [0, 0.617].
fn $cos_tail(z: f64) -> f64 {
    var p = fma(-1.1382611119025631e-11lf, z, 2.087614597263508e-09lf);
    p = fma(p, z, -2.755731727031051e-07lf);
    p = fma(p, z, 2.480158729876295e-05lf);
    p = fma(p, z, -0.0013888888888887395lf);
    return fma(p, z, 0.041666666666666664lf);
}

// (atan(x) - x) / x^3, for z in [0, 0.25].
fn $atan_tail(z: f64) -> f64 {
    var p = fma(-0.009215792047089858lf, z, 0.025006503566489507lf);
    p = fma(p, z, -0.03806653672057366lf);
    p = fma(p, z, 0.04628024868570153lf);
    p = fma(p, z, -0.05240099507994713lf);
    p = fma(p, z, 0.05879578429582425lf);
    p = fma(p, z, -0.06666435677235948lf);
    p = fma(p, z, 0.07692294712540285lf);
    p = fma(p, z, -0.09090908620322523lf);
    p = fma(p, z, 0.11111111100917376lf);
    p = fma(p, z, -0.14285714285599188lf);
    p = fma(p, z, 0.19999999999999488lf);
    return fma(p, z, -0.3333333333333333lf);
}
