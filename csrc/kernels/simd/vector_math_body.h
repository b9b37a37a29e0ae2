// The functions of `vector_math.h`, which includes this once for each float type. Polynomials are minimax fits of the
// function's relative error, with coefficients from the constant term up.

#define T PICK(float, double)
#define V PICK(vf32, vf64)
#define Mask PICK(vi32, vi64)
#define Bits PICK(vu32, vu64)
#define F(name) PICK(vf32_##name, vf64_##name)
#define SPLAT(value) F(splat)((T)(value))
#define BITS_OF(value) ((Bits)SPLAT(value))
#define ANY(mask) __builtin_expect(any_lane((vi8)(mask)), 0)
#define LIST(...) __VA_ARGS__
#define POLYNOMIAL(x, coefficients) \
    F(polynomial)(x, (const T[]){LIST coefficients}, (int)(sizeof((const T[]){LIST coefficients}) / sizeof(T)))
#define MANTISSA_BITS PICK(23, 52)
#define EXPONENT_BIAS PICK(127, 1023)
#define SMALLEST_NORMAL PICK(FLT_MIN, DBL_MIN)
// From this on every number is whole.
#define WHOLE PICK(0x1p23f, 0x1p52)
// Adding this rounds to a whole number, and leaves it in the low bits.
#define ROUNDER PICK(0x1.8p23f, 0x1.8p52)
// The first part is short, so that its product with any exponent is exact.
#define LN2_HIGH PICK(0x1.62e4p-1f, 0x1.62e42fefa4p-1)
#define LN2_LOW PICK(0x1.7f7d1cp-20f, -0x1.8432a1b0e2634p-43)
// Within this, exp is a normal number.
#define EXP_NORMAL_LIMIT PICK(87.0f, 708.0)
// Beyond this, exp is zero or infinite.
#define EXP_LIMIT PICK(104.0f, 746.0)

#if VECTOR_BYTES == 64 && defined(__AVX512F__)
#define X86(name) PICK(_mm512_##name##_ps, _mm512_##name##_pd)
#elif VECTOR_BYTES == 32 && defined(__AVX__)
#define X86(name) PICK(_mm256_##name##_ps, _mm256_##name##_pd)
#elif VECTOR_BYTES == 16 && defined(__x86_64__)
#define X86(name) PICK(_mm_##name##_ps, _mm_##name##_pd)
#endif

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

ALWAYS_INLINE V F(floor)(V x) {
#if VECTOR_BYTES > 16 && defined(X86)
    return X86(floor)(x);
#else
    V size = F(magnitude)(x);
    V nearest = F(times_sign_of)(size + WHOLE - WHOLE, x);
    return F(select)(size < WHOLE, nearest - F(zero_unless)(nearest > x, SPLAT(1)), x);
#endif
}

// The remainder with the sign of y. It is exact but for the last step, which adds y to a remainder of the other sign.
ALWAYS_INLINE V F(floor_mod)(V x, V y) {
    V size = F(magnitude)(x), divisor = F(magnitude)(y), quotient = F(floor)(size / divisor);
    V rest = F(fma)(-quotient, divisor, size);
    rest = F(times_sign_of)(rest + F(zero_unless)(rest < 0, divisor), x);
    Mask is_exact = (quotient < (HAS_FMA ? WHOLE : 0)) & (divisor < (T)INFINITY);
    if (ANY(~is_exact)) {
        for (int i = 0; i < LANES(T); i++) rest[i] = PICK(fmodf, fmod)(x[i], y[i]);
    }
    return F(select)((rest != 0) & ((rest < 0) ^ (y < 0)), rest + y, rest);
}

// Even and odd terms are summed apart, which halves the chain of dependent operations.
ALWAYS_INLINE V F(polynomial)(V x, const T *coefficients, int count) {
    V square = x * x, sums[2] = {{0}, {0}};
    _Pragma("GCC unroll 16") for (int i = count - 1; i >= 0; i--) {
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
#ifdef __aarch64__
    __asm__("" : "+w"(product));
#else
    __asm__("" : "+v"(product));
#endif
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

// exp(x + correction) for a tiny correction. Adding -0.0 changes nothing, so that correction costs nothing.
ALWAYS_INLINE V F(corrected_exp)(V x, V correction) {
    Bits n;
    if (!ANY(F(magnitude)(x) > EXP_NORMAL_LIMIT)) {
        V fraction = F(exp_parts)(x, correction, &n), scale = F(power_of_two)(n);
        return (fraction + 1) * scale;
    }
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
    V small = F(exp)(-F(magnitude)(x));
    return F(select)(x < 0, small, SPLAT(1)) / (small + 1);
}

// Within 3 ULP. It is e / (e + 2) for e = exp(2x) - 1.
ALWAYS_INLINE V F(tanh)(V x) {
    V size = F(at_most)(F(magnitude)(x), SPLAT(20));
    Bits n;
    V fraction = F(exp_parts)(size + size, SPLAT(-0.0), &n), scale = F(power_of_two)(n);
    V e = F(fma)(fraction, scale, scale - 1);
    return F(times_sign_of)(e / (e + 2), x);
}

ALWAYS_INLINE Mask F(is_positive_normal)(V x) { return (x >= SMALLEST_NORMAL) & (x < (T)INFINITY); }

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
    if (!ANY(~F(is_positive_normal)(x))) {
        f = F(log_parts)(x, &k);
        return F(log_of_parts)(f, k);
    }
    f = F(log_parts_of_any)(x, &k);
    return F(with_special_logs)(x, F(log_of_parts)(f, k));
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
    bool is_plain = !ANY(~F(is_positive_normal)(x) | ~(F(magnitude)(y) < (T)INFINITY));
    V size = F(magnitude)(x), k, low, error;
    V f = is_plain ? F(log_parts)(x, &k) : F(log_parts_of_any)(size, &k);
    V logarithm = F(precise_log_of_parts)(f, k, &low);
    if (!is_plain) logarithm = F(with_special_logs)(size, logarithm);
    V exponent = F(exact_product)(y, logarithm, &error);
    V correction = F(zero_unless)(F(magnitude)(exponent) < EXP_LIMIT, F(fma)(y, low, error));
    V result = F(corrected_exp)(exponent, correction);
    if (is_plain) return result;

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

// Subtracts the nearest zero of the function, n pi or (n - 1/2) pi, with pi in pieces whose products lose nothing.
// The C library reduces the rare arguments that are too large for that.
ALWAYS_INLINE V F(sin_or_cos)(V x, bool is_cos) {
#if HAS_FMA
    const T limit = PICK(0x1p17f, 0x1p30);
    const T pi[] = {PICK(0x1.921fb6p+1f, 0x1.921fb54442d18p+1), PICK(-0x1.777a5cp-24f, 0x1.1a62633145c07p-53),
                    PICK(-0x1.ee59dap-49f, -0x1.f1976b7ed8fbcp-109)};
#else
    const T limit = PICK(0x1p13f, 0x1p23);
    const T pi[] = {PICK(0x1.92p+1f, 0x1.921fb548p+1), PICK(0x1.fb4p-11f, -0x1.de973dc8p-30),
                    PICK(0x1.444p-23f, -0x1.9d9cceb8p-61), PICK(0x1.68cp-38f, -0x1.1fc8f8cbb5bf7p-92),
                    PICK(0x1.1a6264p-53f, 0)};
#endif
    V size = F(magnitude)(x), r = size;
    V rounded =
        is_cos ? F(fma)(size, SPLAT(M_1_PI), SPLAT(0.5)) + ROUNDER : F(fma)(size, SPLAT(M_1_PI), SPLAT(ROUNDER));
    V turns = rounded - ROUNDER - (T)(is_cos ? 0.5 : 0);
    _Pragma("GCC unroll 8") for (size_t i = 0; i < sizeof pi / sizeof(T); i++) r = F(fma)(turns, SPLAT(-pi[i]), r);
    V z = r * r;
    V rest = POLYNOMIAL(
        z, PICK((-0.16666658f, 0.00833303f, -0.00019806842f, 2.5994661e-06f),
                (-0.16666666666666666, 0.008333333333333207, -0.00019841269841212484, 2.755731921157144e-06,
                 -2.5052106904684785e-08, 1.6058941018766417e-10, -7.643019862343312e-13, 2.7214251416504455e-15)));
    V result = (V)((Bits)F(fma)(r * z, rest, r) ^ (Bits)rounded << PICK(31, 63));
    if (!is_cos) result = F(times_sign_of)(result, x);
    if (ANY(size > limit)) return F(redo_lanes)(size > limit, result, x, is_cos ? cos : sin);
    return result;
}

// Both within 3 ULP.
ALWAYS_INLINE V F(sin)(V x) { return F(sin_or_cos)(x, false); }
ALWAYS_INLINE V F(cos)(V x) { return F(sin_or_cos)(x, true); }

#undef T
#undef V
#undef Mask
#undef Bits
#undef F
#undef SPLAT
#undef BITS_OF
#undef ANY
#undef LIST
#undef POLYNOMIAL
#undef MANTISSA_BITS
#undef EXPONENT_BIAS
#undef SMALLEST_NORMAL
#undef WHOLE
#undef ROUNDER
#undef LN2_HIGH
#undef LN2_LOW
#undef EXP_NORMAL_LIMIT
#undef EXP_LIMIT
#undef X86
