// The functions of `vector_math.h`: rounding, exponentials, logarithms, sine and cosine. See `vector_math_types.h`.

// a * b + c, rounded once if HAS_FMA.
ALWAYS_INLINE V F(fma)(V a, V b, V c) {
#if HAS_FMA && defined(X86)
    return X86(fmadd)(a, b, c);
#elif defined(__aarch64__)
    typedef PICK(float32x4_t, float64x2_t) Neon;
    return (V)PICK(vfmaq_f32, vfmaq_f64)((Neon)c, (Neon)a, (Neon)b);
#else
    return a * b + c;
#endif
}

// Both keep NaN in `x`.
#ifdef X86
ALWAYS_INLINE V F(at_most)(V x, V limit) { return X86(min)(limit, x); }
ALWAYS_INLINE V F(at_least)(V x, V limit) { return X86(max)(limit, x); }
#else
ALWAYS_INLINE V F(at_most)(V x, V limit) { return F(select)(limit < x, limit, x); }
ALWAYS_INLINE V F(at_least)(V x, V limit) { return F(select)(limit > x, limit, x); }
#endif

ALWAYS_INLINE V F(magnitude)(V x) { return (V)((Bits)x & ~BITS_OF(-0.0)); }
ALWAYS_INLINE V F(times_sign_of)(V x, V sign) { return (V)((Bits)x ^ ((Bits)sign & BITS_OF(-0.0))); }
ALWAYS_INLINE V F(zero_unless)(Mask keep, V x) { return (V)(keep & (Mask)x); }

ALWAYS_INLINE V F(with_sign_of)(V x, V sign) { return F(times_sign_of)(F(magnitude)(x), sign); }

ALWAYS_INLINE V F(sqrt)(V x) {
#ifdef X86
    return X86(sqrt)(x);
#else
    for (int i = 0; i < LANES(T); i++) x[i] = PICK(sqrtf, sqrt)(x[i]);
    return x;
#endif
}

// Ties go to the even number.
ALWAYS_INLINE V F(nearest)(V x) {
#if VECTOR_BYTES == 64 && defined(X86)
    return X86(roundscale)(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#elif VECTOR_BYTES == 32 && defined(X86)
    return X86(round)(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
#else
    V size = F(magnitude)(x);
    return F(select)(size < WHOLE, F(times_sign_of)(size + WHOLE - WHOLE, x), x);
#endif
}

ALWAYS_INLINE V F(floor)(V x) {
#if VECTOR_BYTES > 16 && defined(X86)
    return X86(floor)(x);
#else
    V nearest = F(nearest)(x);
    return nearest - F(zero_unless)(nearest > x, SPLAT(1));
#endif
}

ALWAYS_INLINE V F(truncate)(V x) { return F(times_sign_of)(F(floor)(F(magnitude)(x)), x); }

// The exact remainder with the sign of x.
ALWAYS_INLINE V F(truncate_mod)(V x, V y) {
    V size = F(magnitude)(x), divisor = F(magnitude)(y), quotient = F(floor)(size / divisor);
    V rest = F(fma)(-quotient, divisor, size);
    rest = F(times_sign_of)(rest + F(zero_unless)(rest < 0, divisor), x);
    Mask is_exact = (quotient < (HAS_FMA ? WHOLE : 0)) & (divisor < (T)INFINITY);
    if (ANY(~is_exact)) {
        for (int i = 0; i < LANES(T); i++) rest[i] = PICK(fmodf, fmod)(x[i], y[i]);
    }
    return rest;
}

// The remainder with the sign of y. It is exact but for the last step, which adds y to a remainder of the other sign.
ALWAYS_INLINE V F(floor_mod)(V x, V y) {
    V rest = F(truncate_mod)(x, y);
    return F(select)(F(times_sign_of)(rest, y) < 0, rest + y, rest);
}

// Even and odd terms are summed apart, which halves the chain of dependent operations.
ALWAYS_INLINE V F(polynomial)(V x, const T *coefficients, int count) {
    V square = x * x, sums[2] = {{0}, {0}};
    _Pragma("GCC unroll 40") for (int i = count - 1; i >= 0; i--) {
        V term = SPLAT(coefficients[i]);
        sums[i & 1] = i >= count - 2 ? term : F(fma)(sums[i & 1], square, term);
    }
    return F(fma)(sums[1], x, sums[0]);
}

// The rounded product. `*error` gets what the rounding lost.
ALWAYS_INLINE V F(exact_product)(V a, V b, V *error) {
    V product = a * b;
#if HAS_FMA
    // The compiler must not fuse the product into a later sum, which would count the error twice.
    OPAQUE(product);
    *error = F(fma)(a, b, -product);
#else
    const Bits upper_half = ~(Bits){0} << PICK(12, 27);
    V a_high = (V)((Bits)a & upper_half), a_low = a - a_high, b_high = (V)((Bits)b & upper_half), b_low = b - b_high;
    *error = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
#endif
    return product;
}

// The rounded sum, where `large` is zero or the larger in magnitude. `*error` gets what the rounding lost.
ALWAYS_INLINE V F(exact_sum)(V large, V small, V *error) {
    V sum = large + small;
    *error = large - sum + small;
    return sum;
}

// Writes exp(x + correction) as 2^n (1 + result), with n in the low bits of `*n`.
ALWAYS_INLINE V F(exp_parts)(V x, V correction, Bits *n) {
    V rounded = F(fma)(x, SPLAT(M_LOG2E), SPLAT(ROUNDER)), whole = rounded - ROUNDER;
    V r = F(fma)(whole, SPLAT(-LN2_LOW), F(fma)(whole, SPLAT(-LN2_HIGH), x) + correction);
    *n = (Bits)rounded;
    V rest = POLYNOMIAL(r, PICK((0.49999997f, 0.16666546f, 0.041667435f, 0.008366272f, 0.0013870696f),
                                (0.5000000000000006, 0.1666666666666664, 0.041666666666575716, 0.008333333333364655,
                                 0.0013888888931630336, 0.00019841269761980618, 2.480150528785046e-05,
                                 2.755737575642266e-06, 2.7626024794328226e-07, 2.5062352770238676e-08)));
    return F(fma)(rest, r * r, r);
}

ALWAYS_INLINE V F(power_of_two)(Bits n) { return (V)((n << MANTISSA_BITS) + BITS_OF(1)); }

// exp(x + correction) for a tiny correction, and x within EXP_NORMAL_LIMIT. Adding -0.0 changes nothing, so that
// correction costs nothing.
ALWAYS_INLINE V F(moderate_exp)(V x, V correction) {
    Bits n;
    V fraction = F(exp_parts)(x, correction, &n), scale = F(power_of_two)(n);
    // Both round once. An unfused multiply-add would round twice where its product is a denormal.
    return HAS_FMA ? F(fma)(fraction, scale, scale) : (fraction + 1) * scale;
}

// The same for any x.
ALWAYS_INLINE V F(corrected_exp)(V x, V correction) {
    Mask is_extreme = F(magnitude)(x) > EXP_NORMAL_LIMIT;
    if (!MEETS(is_extreme)) return UNLESS(is_extreme, F(moderate_exp)(x, correction));
    Bits n;
    // 2^n may not be a normal number, so it is applied in halves. Lanes that must be zero are kept from underflowing,
    // which is slow on some CPUs, and common in a masked softmax.
    Mask is_not_zero = ~(x < -EXP_LIMIT);
    V fraction = F(exp_parts)(F(zero_unless)(is_not_zero, F(at_most)(x, SPLAT(EXP_LIMIT))), correction, &n);
    Bits half = n >> 1;
    return (fraction + 1) * F(power_of_two)(half) * F(zero_unless)(is_not_zero, F(power_of_two)(n - half));
}

// Within 1.5 ULP.
ALWAYS_INLINE V F(exp)(V x) { return F(corrected_exp)(x, SPLAT(-0.0)); }

// Within 3 ULP.
ALWAYS_INLINE V F(sigmoid)(V x) {
    Mask is_extreme = F(magnitude)(x) > EXP_NORMAL_LIMIT;
    if (!MEETS(is_extreme)) return UNLESS(is_extreme, 1 / (F(moderate_exp)(-x, SPLAT(-0.0)) + 1));
    V exponential = F(exp)(F(select)(is_extreme, -F(magnitude)(x), -x));
    return F(select)(is_extreme & (x < 0), exponential, 1 / (exponential + 1));
}

// exp(x) - 1 for x within EXP_NORMAL_LIMIT.
ALWAYS_INLINE V F(moderate_expm1)(V x) {
    Bits n;
    V fraction = F(exp_parts)(x, SPLAT(-0.0), &n), scale = F(power_of_two)(n);
    return F(fma)(fraction, scale, scale - 1);
}

// exp(x) - 1 for x up to EXP_NORMAL_LIMIT.
ALWAYS_INLINE V F(expm1_short_of_overflow)(V x) { return F(moderate_expm1)(F(at_least)(x, SPLAT(-40))); }

// Within 3 ULP.
ALWAYS_INLINE V F(expm1)(V x) {
    V result = F(with_sign_of)(F(expm1_short_of_overflow)(x), x);
    Mask is_large = x > EXP_NORMAL_LIMIT;
    return MEETS(is_large) ? F(select)(is_large, F(exp)(x), result) : UNLESS(is_large, result);
}

// Within 3 ULP. It is e / (e + 2) for e = exp(2x) - 1.
ALWAYS_INLINE V F(tanh)(V x) {
    V size = F(at_most)(F(magnitude)(x), SPLAT(20)), e = F(moderate_expm1)(size + size);
    return F(times_sign_of)(e / (e + 2), x);
}

// As integers, the positive normal numbers are those that are at least twice the smallest once it has been added.
ALWAYS_INLINE Mask F(is_not_positive_normal)(V x) {
    return (Mask)((Bits)x + BITS_OF(SMALLEST_NORMAL)) < (Mask)(2 * BITS_OF(SMALLEST_NORMAL));
}

// Writes a positive normal x as 2^k (1 + result), with 1 + result from sqrt(1/2) to sqrt(2).
ALWAYS_INLINE V F(log_parts)(V x, V *k) {
    Bits shifted = (Bits)x + (BITS_OF(1) - BITS_OF(M_SQRT1_2));
    *k = (V)(shifted >> MANTISSA_BITS | BITS_OF(WHOLE)) - (WHOLE + EXPONENT_BIAS);
    return (V)((shifted & (BITS_OF(SMALLEST_NORMAL) - 1)) + BITS_OF(M_SQRT1_2)) - 1;
}

// The same for denormals too.
ALWAYS_INLINE V F(log_parts_of_any)(V x, V *k) {
    Mask is_tiny = x < SMALLEST_NORMAL;
    V f = F(log_parts)(x * F(select)(is_tiny, SPLAT(WHOLE), SPLAT(1)), k);
    *k -= F(zero_unless)(is_tiny, SPLAT(MANTISSA_BITS));
    return f;
}

// Corrects a computed logarithm where x is zero, negative, infinite or NaN.
ALWAYS_INLINE V F(with_special_logs)(V x, V logarithm) {
    V special = F(select)(x == 0, SPLAT(-INFINITY), F(select)(x < 0, SPLAT(NAN), x));
    return F(select)((x > 0) & (x < (T)INFINITY), logarithm, special);
}

// log(1 + f) is 2 atanh(s) for s = f / (2 + f), and the first term of that series, 2s, is f - sf.
ALWAYS_INLINE V F(log_of_parts)(V f, V k) {
    V s = f / (f + 2), z = s * s;
    V rest = POLYNOMIAL(z, PICK((0.66666776f, 0.39977568f, 0.2987146f),
                                (0.6666666666666735, 0.399999999994098, 0.28571428743513516, 0.22222198452795783,
                                 0.18183570846819802, 0.1531387688188877, 0.14797755691734837)));
    return F(fma)(k, SPLAT(LN2_HIGH), f + F(fma)(s, F(fma)(z, rest, -f), k * LN2_LOW));
}

// Within 1.5 ULP.
ALWAYS_INLINE V F(log)(V x) {
    V k, f;
    if (!MEETS(F(is_not_positive_normal)(x))) {
        f = F(log_parts)(x, &k);
        return UNLESS(F(is_not_positive_normal)(x), F(log_of_parts)(f, k));
    }
    f = F(log_parts_of_any)(x, &k);
    return F(with_special_logs)(x, F(log_of_parts)(f, k));
}

// Within 2 ULP. What rounding took from 1 + x is put back, at the scale of the mantissa.
ALWAYS_INLINE V F(log1p)(V x) {
    V sum = x + 1, k, f = F(log_parts)(sum, &k);
    V scale = F(at_least)((V)((Bits)(f + 1) - (Bits)sum + BITS_OF(1)), SPLAT(0));
    V result = F(with_sign_of)(F(log_of_parts)(F(fma)(x - (sum - 1), scale, f), k), x);
    Mask is_special = F(is_not_positive_normal)(sum);
    return MEETS(is_special) ? F(with_special_logs)(sum, result) : UNLESS(is_special, result);
}

// The logarithm as result + `*low`, with a dozen more bits than the type has. The series is that of `log_of_parts`.
ALWAYS_INLINE V F(precise_log_of_parts)(V f, V k, V *low) {
    V inverse = 1 / (f + 2), unused, sf_low, z_low, cube_low, third_low, series_low, sum_low;
    V s = F(exact_product)(f, inverse, &unused), sf = F(exact_product)(s, f, &sf_low);
    V s_low = (f - (s + s) - sf - sf_low) * inverse;
    V z = F(exact_product)(s, s, &z_low), cube = F(exact_product)(z, s, &cube_low);
    V third = F(exact_product)(cube, SPLAT(2.0 / 3), &third_low);
    V rest = POLYNOMIAL(z, PICK((0.40000153f, 0.28547087f, 0.23419763f),
                                (0.4000000000000227, 0.28571428570091356, 0.2222222252143808, 0.1818178423045065,
                                 0.15386763807658135, 0.13256662928572877, 0.1319780102424683)));
    V small = F(fma)(cube, F(fma)(z, rest, SPLAT(PICK(-0x1.555556p-26, 0x1.5555555555555p-55))), third_low);
    small = F(fma)(F(fma)(z_low, s, cube_low), SPLAT(2.0 / 3), small);
    small = F(fma)(s_low + s_low, z + 1, F(fma)(k, SPLAT(LN2_LOW), small));
    V sum = F(exact_sum)(k * LN2_HIGH, F(exact_sum)(s + s, third, &series_low), &sum_low);
    return F(exact_sum)(sum, sum_low + series_low + small, low);
}

// Within 2 ULP, with the special cases of C's `pow`.
ALWAYS_INLINE V F(pow)(V x, V y) {
    Mask is_special = F(is_not_positive_normal)(x) | ~(F(magnitude)(y) < (T)INFINITY);
    bool is_plain = !MEETS(is_special);
    V size = F(magnitude)(x), k, low, error;
    V f = is_plain ? F(log_parts)(x, &k) : F(log_parts_of_any)(size, &k);
    V logarithm = F(precise_log_of_parts)(f, k, &low);
    if (!is_plain) logarithm = F(with_special_logs)(size, logarithm);
    V exponent = F(exact_product)(y, logarithm, &error);
    V correction = F(zero_unless)(F(magnitude)(exponent) < EXP_LIMIT, F(fma)(y, low, error));
    V result = F(corrected_exp)(exponent, correction);
    if (is_plain) return UNLESS(is_special, result);

    result = F(select)((y == 0) | (size == 1), SPLAT(1), result);
    Mask is_whole = F(floor)(y) == y, is_odd = is_whole & (F(floor)(y / 2) * 2 != y);
    result = F(times_sign_of)(result, F(zero_unless)(is_odd, x));
    return F(select)((x < 0) & (x > (T)-INFINITY) & ~is_whole, SPLAT(NAN), result);
}

__attribute__((noinline, cold, unused)) static V F(redo_lanes)(Mask lanes, V result, V x, double (*function)(double)) {
    for (int i = 0; i < LANES(T); i++) {
        if (lanes[i]) result[i] = (T)function(x[i]);
    }
    return result;
}

// Up to this size, `minus_turns` loses nothing. The C library reduces the rare angles that are larger.
static const T F(largest_angle) = HAS_FMA ? PICK(0x1p17f, 0x1p30) : PICK(0x1p13f, 0x1p23);

// x - turns * pi for a multiple of 1/2, with pi in pieces whose products are exact.
ALWAYS_INLINE V F(minus_turns)(V x, V turns) {
#if HAS_FMA
    const T pi[] = {PICK(0x1.921fb6p+1f, 0x1.921fb54442d18p+1), PICK(-0x1.777a5cp-24f, 0x1.1a62633145c07p-53),
                    PICK(-0x1.ee59dap-49f, -0x1.f1976b7ed8fbcp-109)};
#else
    const T pi[] = {PICK(0x1.92p+1f, 0x1.921fb548p+1), PICK(0x1.fb4p-11f, -0x1.de973dc8p-30),
                    PICK(0x1.444p-23f, -0x1.9d9cceb8p-61), PICK(0x1.68cp-38f, -0x1.1fc8f8cbb5bf7p-92),
                    PICK(0x1.1a6264p-53f, 0)};
#endif
    _Pragma("GCC unroll 8") for (size_t i = 0; i < sizeof pi / sizeof(T); i++) x = F(fma)(turns, SPLAT(-pi[i]), x);
    return x;
}

// factor * sin(angle) / angle, for an angle within pi / 2.
ALWAYS_INLINE V F(times_sinc)(V factor, V angle) {
    V z = angle * angle;
    V rest = POLYNOMIAL(
        z, PICK((-0.16666658f, 0.00833303f, -0.00019806842f, 2.5994661e-06f),
                (-0.16666666666666666, 0.008333333333333207, -0.00019841269841212484, 2.755731921157144e-06,
                 -2.5052106904684785e-08, 1.6058941018766417e-10, -7.643019862343312e-13, 2.7214251416504455e-15)));
    return F(fma)(factor * z, rest, factor);
}

// Subtracts the nearest zero of the function, n pi or (n - 1/2) pi.
ALWAYS_INLINE V F(sin_or_cos)(V x, bool is_cos) {
    V size = F(magnitude)(x);
    V rounded =
        is_cos ? F(fma)(size, SPLAT(M_1_PI), SPLAT(0.5)) + ROUNDER : F(fma)(size, SPLAT(M_1_PI), SPLAT(ROUNDER));
    V r = F(minus_turns)(size, rounded - ROUNDER - (T)(is_cos ? 0.5 : 0));
    V result = (V)((Bits)F(times_sinc)(r, r) ^ (Bits)rounded << PICK(31, 63));
    if (!is_cos) result = F(times_sign_of)(result, x);
    Mask is_large = size > F(largest_angle);
    return MEETS(is_large) ? F(redo_lanes)(is_large, result, x, is_cos ? cos : sin) : UNLESS(is_large, result);
}

// Both within 3 ULP.
ALWAYS_INLINE V F(sin)(V x) { return F(sin_or_cos)(x, false); }
ALWAYS_INLINE V F(cos)(V x) { return F(sin_or_cos)(x, true); }

// factor * tan(angle) / angle is result / `*denominator`, for an angle within pi / 4. This is a Pade approximant.
ALWAYS_INLINE V F(tan_fraction)(V factor, V angle, V *denominator) {
    V z = angle * angle;
    V below = POLYNOMIAL(z, PICK((-4.0f / 9, 1.0f / 63), (-8.0 / 17, 7.0 / 255, -4.0 / 9945, 1.0 / 765765)));
    V above = POLYNOMIAL(z, PICK((-1.0f / 9, 1.0f / 945), (-7.0 / 51, 1.0 / 255, -2.0 / 69615, 1.0 / 34459425)));
    *denominator = F(fma)(z, below, SPLAT(1));
    return F(fma)(factor * z, above, factor);
}

// Within 4 ULP. After an odd number of quarter turns it is minus the reciprocal.
ALWAYS_INLINE V F(tan)(V x) {
    V size = F(magnitude)(x), rounded = F(fma)(size, SPLAT(M_2_PI), SPLAT(ROUNDER));
    V r = F(minus_turns)(size, (rounded - ROUNDER) / 2), below, above = F(tan_fraction)(r, r, &below);
    Mask is_odd = (Mask)((Bits)rounded << PICK(31, 63)) < 0;
    Mask is_large = size > F(largest_angle);
    V result = F(times_sign_of)(F(select)(is_odd, -below, above) / F(select)(is_odd, above, below), x);
    return MEETS(is_large) ? F(redo_lanes)(is_large, result, x, tan) : UNLESS(is_large, result);
}
