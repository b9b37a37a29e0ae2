// The error function and its complement. See `vector_math_types.h`.

// Beyond this, erfc is zero.
static const T F(erfc_limit) = PICK(10.2f, 27.4);

// exp(-factor x^2) for a power of two, without the error that rounding the square would bring. x must be finite.
ALWAYS_INLINE V F(gaussian)(V x, T factor) {
    V error, square = F(exact_product)(x, x * -factor, &error);
    return F(corrected_exp)(square, error);
}

// erfc(size) exp(size^2), from 0 to `erfc_limit`.
ALWAYS_INLINE V F(scaled_erfc)(V size) {
    return POLYNOMIAL(size, PICK((1.0f, 1.2392614f, 0.73248297f, 0.22963257f, 0.0328813f),
                                 (1.0000000000000002, 2.4614353739611268, 2.991592831750085, 2.328821515434886,
                                  1.276229401653338, 0.5128119351595162, 0.15300060533307505, 0.03356188198280732,
                                  0.0052112521430280065, 0.0005227069104131587, 2.6234471706391263e-05))) /
           POLYNOMIAL(size, PICK((1.0f, 2.367641f, 2.4040704f, 1.3270068f, 0.40703908f, 0.058279905f),
                                 (1.0, 3.589814541056671, 6.042264773613533, 6.309225445087103, 4.553611141809814,
                                  2.3930907411715983, 0.9382156960148755, 0.2757816143759063, 0.05995012390235716,
                                  0.0092599536241481, 0.0009264738762567556, 4.649939040246487e-05)));
}

// Within 8 ULP.
ALWAYS_INLINE V F(erfc)(V x) {
    V size = F(at_most)(F(magnitude)(x), SPLAT(F(erfc_limit))), tail = F(gaussian)(size, 1) * F(scaled_erfc)(size);
    return F(select)(x < 0, 2 - tail, tail);
}

// Within 7 ULP. One fraction covers float32, but it would have to be too long for float64.
ALWAYS_INLINE V F(erf)(V x) {
    V size = F(at_most)(F(magnitude)(x), SPLAT(PICK(3.92f, 6))), z = size * size;
#if PICK(1, 0)
    V result =
        size * (POLYNOMIAL(z, (1.1283791f, 0.19039007f, 0.052745104f, 0.0037645714f, 0.000284799f, 2.0493842e-06f)) /
                POLYNOMIAL(z, (1.0f, 0.50206155f, 0.11410103f, 0.014967102f, 0.0011621742f, 3.808014e-05f)));
    result = F(at_most)(result, SPLAT(1));
#else
    V result = F(fma)(
        size,
        POLYNOMIAL(z, (0.12837916709551256, -0.3761263890318355, 0.11283791670945363, -0.026866170643290485,
                       0.005223977607517424, -0.0008548325993253431, 0.00012055295402666437, -1.4924745844708934e-05,
                       1.6447528060317688e-06, -1.6209227876050689e-07, 1.372309855678988e-08, -7.801252157657261e-10)),
        size);
    if (any_lane((vi8)(size > 1)))
        result = F(select)(size > 1, F(fma)(F(exp)(-z), -F(scaled_erfc)(size), SPLAT(1)), result);
#endif
    return F(times_sign_of)(result, x);
}

// The standard normal distribution function. `*density` gets its derivative.
ALWAYS_INLINE V F(normal_cdf)(V x, V *density) {
    V size = F(at_most)(F(magnitude)(x), SPLAT(F(erfc_limit) * M_SQRT2)), bell = F(gaussian)(size, 0.5f);
    V tail = bell * F(scaled_erfc)(size * (T)M_SQRT1_2) / 2;
    *density = bell * (T)(M_2_SQRTPI * M_SQRT1_2 / 2);
    return F(select)(x < 0, tail, 1 - tail);
}
