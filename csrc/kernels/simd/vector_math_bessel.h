// The modified Bessel functions of the first kind, of order 0 or 1. See `vector_math_types.h`.

// From here on, the terms of the asymptotic series fall below the precision before they grow again.
static const T F(bessel_border) = PICK(9, 19);

// The terms are all positive, so their order does not matter to the error.
ALWAYS_INLINE V F(bessel_power_series)(V size, int order) {
    enum { TERMS = PICK(17, 34) };
    T coefficients[TERMS];
    double term = 1;
    _Pragma("GCC unroll 40") for (int k = 1; k <= TERMS; k++) {
        coefficients[k - 1] = (T)term;
        term /= k * (k + order);
    }
    V sum = F(polynomial)(size * size / 4, coefficients, TERMS);
    return order ? sum * size / 2 : sum;
}

// The function times exp(-size).
ALWAYS_INLINE V F(bessel_asymptotic_series)(V size, int order) {
    V inverse = 1 / size, sum = SPLAT(1);
    _Pragma("GCC unroll 40") for (int k = PICK(11, 24); k > 0; k--) {
        sum = F(fma)(sum, inverse * (T)(((2 * k - 1) * (2 * k - 1) - 4 * order) / (8.0 * k)), SPLAT(1));
    }
    return sum * (T)(M_2_SQRTPI * M_SQRT1_2 / 2) / F(sqrt)(size);
}

// Within 16 ULP. If `is_scaled`, the result is multiplied by exp(-|x|).
ALWAYS_INLINE V F(bessel_i)(V x, int order, bool is_scaled) {
    const V size = F(magnitude)(x), near = F(at_most)(size, SPLAT(F(bessel_border)));
    V result = F(bessel_power_series)(near, order);
    if (is_scaled) result *= F(exp)(-near);
    if (any_lane((vi8)(size > near))) {
        V far = F(bessel_asymptotic_series)(size, order);
        if (!is_scaled) {
            // exp(size) overflows before the result does.
            V root = F(exp)(size / 2);
            far = F(select)(size == (T)INFINITY, size, far * root * root);
        }
        result = F(select)(size > near, far, result);
    }
    return order ? F(times_sign_of)(result, x) : result;
}
