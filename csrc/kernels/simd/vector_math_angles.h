// The inverse trigonometric functions, and the hyperbolic ones with their inverses. See `vector_math_types.h`.

// asin(size) up to 1/2, and beyond that (pi / 2 - asin(size)) / 2.
ALWAYS_INLINE V F(reduced_asin)(V size, Mask is_large) {
    V z = F(select)(is_large, F(fma)(size, SPLAT(-0.5), SPLAT(0.5)), size * size);
    V sine = F(select)(is_large, F(sqrt)(z), size);
    return F(fma)(
        sine * z,
        POLYNOMIAL(z, PICK((0.16666736f, 0.074957944f, 0.045419086f, 0.024396695f, 0.04184089f),
                           (0.16666666666666316, 0.07500000000161691, 0.04464285695169857, 0.03038195468318781,
                            0.02237185329257488, 0.01735840599156192, 0.013896961623881968, 0.012098219574356093,
                            0.006813140664567706, 0.01879900860686185, -0.015149287631788416, 0.03121697710742227))),
        sine);
}

// Within 3 ULP.
ALWAYS_INLINE V F(asin)(V x) {
    Mask is_large = F(magnitude)(x) > (T)0.5;
    V angle = F(reduced_asin)(F(magnitude)(x), is_large);
    return F(times_sign_of)(F(select)(is_large, F(fma)(angle, SPLAT(-2), SPLAT(M_PI_2)), angle), x);
}

// Within 2 ULP.
ALWAYS_INLINE V F(acos)(V x) {
    Mask is_large = F(magnitude)(x) > (T)0.5;
    V angle = F(times_sign_of)(F(reduced_asin)(F(magnitude)(x), is_large), x);
    return F(select)(is_large, F(fma)(angle, SPLAT(2), F(zero_unless)(x < 0, SPLAT(M_PI))), (T)M_PI_2 - angle);
}

// atan(ratio) for a ratio from 0 to 1, or its complement where the slope is steep.
ALWAYS_INLINE V F(first_quadrant_angle)(V ratio, Mask is_steep) {
    V z = ratio * ratio;
    V angle = F(fma)(
        ratio * z,
        POLYNOMIAL(
            z, PICK((-0.33333245f, 0.19995825f, -0.14227265f, 0.10728232f, -0.07681923f, 0.044712808f, -0.017274486f,
                     0.0031436284f),
                    (-0.33333333333333304, 0.1999999999998708, -0.14285714284477208, 0.11111111059386351,
                     -0.09090907877326955, 0.07692289545048939, -0.06666479942838713, 0.058809622090495534,
                     -0.05255388237092891, 0.04728483688936606, -0.04234907350066998, 0.03695483237905032,
                     -0.030389552902288536, 0.022570345655088562, -0.014442712862719852, 0.007574526336107963,
                     -0.0030768305996061976, 0.0008982456723368908, -0.00016648991308873822, 1.4644859843270499e-05))),
        ratio);
    return F(select)(is_steep, (T)M_PI_2 - angle, angle);
}

// Within 4 ULP.
ALWAYS_INLINE V F(atan)(V x) {
    V size = F(magnitude)(x);
    return F(times_sign_of)(F(first_quadrant_angle)(F(at_most)(size, 1 / size), size > 1), x);
}

// Within 4 ULP, with the special cases of C's `atan2`.
ALWAYS_INLINE V F(atan2)(V y, V x) {
    V rise = F(magnitude)(y), run = F(magnitude)(x);
    Mask is_steep = rise > run;
    V ratio = F(select)(is_steep, run, rise) / F(select)(is_steep, rise, run);
    if (MEETS(ratio != ratio)) ratio = F(select)(rise == run, F(zero_unless)(run != 0, SPLAT(1)), ratio);
    V angle = F(first_quadrant_angle)(ratio, is_steep);
    return F(times_sign_of)(F(select)((Mask)x < 0, (T)M_PI - angle, angle), y);
}

// Corrects sinh or cosh where exp(size) overflows before they do.
ALWAYS_INLINE V F(with_large_hyperbolics)(V size, V result) {
    if (!MEETS(size > EXP_NORMAL_LIMIT)) return UNLESS(size > EXP_NORMAL_LIMIT, result);
    V root = F(exp)(size / 2);
    return F(select)(size > EXP_NORMAL_LIMIT, root / 2 * root, result);
}

// Within 4 ULP.
ALWAYS_INLINE V F(sinh)(V x) {
    V size = F(magnitude)(x), e = F(moderate_expm1)(size);
    return F(times_sign_of)(F(with_large_hyperbolics)(size, (e + e / (e + 1)) / 2), x);
}

// Within 4 ULP.
ALWAYS_INLINE V F(cosh)(V x) {
    V size = F(magnitude)(x), e = F(moderate_expm1)(size) + 1;
    return F(with_large_hyperbolics)(size, F(fma)(e, SPLAT(0.5), (T)0.5 / e));
}

// log(1 + excess), which is log(2 size) where the square of `size` would overflow.
ALWAYS_INLINE V F(hyperbolic_angle)(V size, V excess) {
    V result = F(log1p)(excess);
    Mask is_large = size > (T)0x1p60;
    return MEETS(is_large) ? F(select)(is_large, F(log)(size) + (T)M_LN2, result) : UNLESS(is_large, result);
}

// Within 3 ULP.
ALWAYS_INLINE V F(asinh)(V x) {
    V size = F(magnitude)(x), square = x * x;
    return F(times_sign_of)(F(hyperbolic_angle)(size, size + square / (F(sqrt)(square + 1) + 1)), x);
}

// Within 3 ULP. The magnitude makes the root NaN for every x below 1.
ALWAYS_INLINE V F(acosh)(V x) {
    V above_one = x - 1;
    return F(hyperbolic_angle)(x, above_one + F(sqrt)(F(fma)(above_one, F(magnitude)(x), above_one)));
}

// Within 3 ULP.
ALWAYS_INLINE V F(atanh)(V x) {
    V size = F(magnitude)(x);
    return F(times_sign_of)(F(log1p)((size + size) / (1 - size)) / 2, x);
}
