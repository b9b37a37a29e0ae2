// Functions of complex numbers, from the real ones in float64. The inverse functions follow Kahan, "Branch cuts for
// complex elementary functions". Arguments near the ends of the range, and results that are not finite, are left to
// the plain loops.
#include "base/shape.h"
#include "kernels/simd/vector_loop.h"

#define MATH_BODY "kernels/simd/vector_math_angles.h"
#include "kernels/simd/vector_math_types.h"

typedef struct Complex {
    vf64 real, imag;
} Complex;

// One copy of each real function serves all.
#define SHARED(name) \
    __attribute__((noinline)) static vf64 real_##name(vf64 x) { return vf64_##name(x); }
#define EACH_SHARED(X) X(exp) X(expm1) X(log) X(log1p) X(sin) X(cos) X(tan) X(sinh) X(cosh) X(asinh)
EACH_SHARED(SHARED)

__attribute__((noinline)) static vf64 real_atan2(vf64 y, vf64 x) { return vf64_atan2(y, x); }

ALWAYS_INLINE vf64 norm(Complex z) { return z.real * z.real + z.imag * z.imag; }
ALWAYS_INLINE Complex times_i(Complex z) { return (Complex){-z.imag, z.real}; }
ALWAYS_INLINE Complex over_i(Complex z) { return (Complex){z.imag, -z.real}; }
ALWAYS_INLINE Complex negated(Complex z) { return (Complex){-z.real, -z.imag}; }
ALWAYS_INLINE Complex plus(Complex z, double real) { return (Complex){z.real + real, z.imag}; }

ALWAYS_INLINE Complex either(vi64 is_first, Complex a, Complex b) {
    return (Complex){vf64_select(is_first, a.real, b.real), vf64_select(is_first, a.imag, b.imag)};
}

ALWAYS_INLINE vf64 rounded(vf64 x) {
    OPAQUE(x);
    return x;
}

// The products are rounded apart, so that those which are equal cancel exactly.
ALWAYS_INLINE Complex times_conjugate(Complex a, Complex b) {
    return (Complex){rounded(a.real * b.real) + rounded(a.imag * b.imag),
                     rounded(a.imag * b.real) - rounded(a.real * b.imag)};
}

ALWAYS_INLINE Complex times(Complex a, Complex b) { return times_conjugate(a, (Complex){b.real, -b.imag}); }

ALWAYS_INLINE Complex complex_divide(Complex a, Complex b) {
    const Complex product = times_conjugate(a, b);
    const vf64 divisor = times_conjugate(b, b).real;
    return (Complex){product.real / divisor, product.imag / divisor};
}

ALWAYS_INLINE Complex complex_reciprocal(Complex z) { return complex_divide((Complex){vf64_splat(1)}, z); }

ALWAYS_INLINE Complex complex_sqrt(Complex z) {
    const vf64 large = vf64_sqrt((vf64_magnitude(z.real) + vf64_sqrt(norm(z))) / 2), small = z.imag / (large + large);
    return either(z.real < 0, (Complex){vf64_magnitude(small), vf64_times_sign_of(large, z.imag)},
                  (Complex){large, small});
}

ALWAYS_INLINE Complex complex_sign(Complex z) {
    const vf64 size = vf64_sqrt(norm(z));
    return (Complex){z.real / size, z.imag / size};
}

ALWAYS_INLINE Complex complex_rsqrt(Complex z) { return complex_reciprocal(complex_sqrt(z)); }

ALWAYS_INLINE Complex complex_exp(Complex z) {
    const vf64 size = real_exp(z.real);
    return (Complex){size * real_cos(z.imag), size * real_sin(z.imag)};
}

ALWAYS_INLINE Complex complex_expm1(Complex z) {
    const vf64 half_sine = real_sin(z.imag / 2);
    return (Complex){real_expm1(z.real) * real_cos(z.imag) - 2 * half_sine * half_sine,
                     real_exp(z.real) * real_sin(z.imag)};
}

// Near the unit circle, what rounding took from the norm is most of the answer.
ALWAYS_INLINE Complex complex_log(Complex z) {
    const vi64 is_steep = vf64_magnitude(z.imag) > vf64_magnitude(z.real);
    const vf64 large = vf64_select(is_steep, z.imag, z.real), small = vf64_select(is_steep, z.real, z.imag);
    vf64 errors[3];
    const vf64 sum = vf64_exact_sum(vf64_exact_product(large, large, &errors[0]),
                                    vf64_exact_product(small, small, &errors[1]), &errors[2]);
    return (Complex){(real_log(sum) + (errors[0] + errors[1] + errors[2]) / sum) / 2, real_atan2(z.imag, z.real)};
}

ALWAYS_INLINE Complex complex_log1p(Complex z) {
    Complex result = complex_log(plus(z, 1));
    result.real = vf64_select(norm(z) < 0.25, real_log1p(z.real * (z.real + 2) + z.imag * z.imag) / 2, result.real);
    return result;
}

ALWAYS_INLINE Complex complex_pow(Complex x, Complex y) {
    const vi64 is_square = (y.real == 2) & (y.imag == 0);
    if (!any_lane((vi8)~is_square)) return times(x, x);
    return either(is_square, times(x, x), complex_exp(times(y, complex_log(x))));
}

// A zero is not moderate, so the plain loops see to what sets these apart.
#define complex_xdivy complex_divide
#define complex_divide_no_nan complex_divide
ALWAYS_INLINE Complex complex_xlogy(Complex x, Complex y) { return times(x, complex_log(y)); }
ALWAYS_INLINE Complex complex_xlog1py(Complex x, Complex y) { return times(x, complex_log1p(y)); }

ALWAYS_INLINE Complex complex_sigmoid(Complex z) {
    const Complex small = complex_exp(either(z.real < 0, z, negated(z)));
    return complex_divide(either(z.real < 0, small, (Complex){vf64_splat(1)}), plus(small, 1));
}

ALWAYS_INLINE Complex complex_sinh(Complex z) {
    return (Complex){real_sinh(z.real) * real_cos(z.imag), real_cosh(z.real) * real_sin(z.imag)};
}

ALWAYS_INLINE Complex complex_cosh(Complex z) {
    return (Complex){real_cosh(z.real) * real_cos(z.imag), real_sinh(z.real) * real_sin(z.imag)};
}

ALWAYS_INLINE Complex complex_tanh(Complex z) {
    const vf64 tangent = real_tan(z.imag), secant_squared = 1 + tangent * tangent, sine = real_sinh(z.real);
    const vf64 divisor = 1 + secant_squared * sine * sine;
    return (Complex){secant_squared * vf64_sqrt(1 + sine * sine) * sine / divisor, tangent / divisor};
}

ALWAYS_INLINE Complex complex_sin(Complex z) { return over_i(complex_sinh(times_i(z))); }
ALWAYS_INLINE Complex complex_cos(Complex z) { return complex_cosh(times_i(z)); }
ALWAYS_INLINE Complex complex_tan(Complex z) { return over_i(complex_tanh(times_i(z))); }

ALWAYS_INLINE Complex complex_asin(Complex z) {
    const Complex below = complex_sqrt(plus(negated(z), 1)), above = complex_sqrt(plus(z, 1));
    return (Complex){real_atan2(z.real, times(below, above).real), real_asinh(times_conjugate(above, below).imag)};
}

ALWAYS_INLINE Complex complex_acos(Complex z) {
    const Complex below = complex_sqrt(plus(negated(z), 1)), above = complex_sqrt(plus(z, 1));
    return (Complex){2 * real_atan2(below.real, above.real), real_asinh(times_conjugate(below, above).imag)};
}

ALWAYS_INLINE Complex complex_acosh(Complex z) {
    const Complex below = complex_sqrt(plus(z, -1)), above = complex_sqrt(plus(z, 1));
    return (Complex){real_asinh(times_conjugate(above, below).real), 2 * real_atan2(below.imag, above.real)};
}

ALWAYS_INLINE Complex complex_atanh(Complex z) {
    const vf64 size = vf64_magnitude(z.real), gap = 1 - size, square = z.imag * z.imag;
    return (Complex){vf64_times_sign_of(real_log1p(4 * size / (gap * gap + square)) / 4, z.real),
                     real_atan2(2 * z.imag, gap * (1 + size) - square) / 2};
}

ALWAYS_INLINE Complex complex_asinh(Complex z) { return over_i(complex_asin(times_i(z))); }
ALWAYS_INLINE Complex complex_atan(Complex z) { return over_i(complex_atanh(times_i(z))); }

enum { BLOCK = 128, L = LANES(double) };

typedef struct Parts {
    _Alignas(VECTOR_BYTES) double real[BLOCK], imag[BLOCK];
} Parts;

static void take_apart(Parts *restrict parts, const void *restrict in, DType dtype, bool is_scalar, int64_t count) {
    const int64_t given = is_scalar ? 1 : count;
    WITH_FLOAT_TYPE(
        dtype_real_part(dtype), for (int64_t i = 0; i < given; i++) {
            parts->real[i] = ((const T *)in)[2 * i];
            parts->imag[i] = ((const T *)in)[2 * i + 1];
        })
    for (int64_t i = given; i < ((count + L - 1) & -L); i++)
        parts->real[i] = *parts->real, parts->imag[i] = *parts->imag;
}

static void put_together(void *restrict out, const Parts *restrict parts, DType dtype, int64_t count) {
    WITH_FLOAT_TYPE(
        dtype_real_part(dtype), for (int64_t i = 0; i < count; i++) {
            ((T *)out)[2 * i] = (T)parts->real[i];
            ((T *)out)[2 * i + 1] = (T)parts->imag[i];
        })
}

ALWAYS_INLINE vi64 is_moderate(Complex z) { return (norm(z) > 0x1p-400) & (norm(z) < 0x1p400); }

ALWAYS_INLINE Complex load_parts(const Parts *parts, int64_t i) {
    return (Complex){vf64_load(parts->real + i), vf64_load(parts->imag + i)};
}

typedef struct Function {
    int arity;
    void (*apply)(Parts *results, const Parts *operands, int64_t count);
    const LoopTable *plain;
} Function;

static bool map_complex(const Function *function, DType dtype, char *out, const void *const *in, unsigned scalars,
                        int64_t count) {
    const int arity = function->arity;
    const int64_t bytes = (int64_t)dtype_size(dtype);
    for (int64_t done = 0; done < count; done += BLOCK) {
        const int64_t size = min_i64(BLOCK, count - done);
        Parts operands[2], results;
        const char *from[2] = {0};
        for (int k = 0; k < arity; k++) {
            from[k] = (const char *)in[k] + (scalars >> k & 1 ? 0 : done * bytes);
            take_apart(&operands[k], from[k], dtype, scalars >> k & 1, size);
        }
        function->apply(&results, operands, size);
        for (int64_t i = 0; i < size; i += L) {
            const vi64 is_hard =
                ~(is_moderate(load_parts(operands, i)) & is_moderate(load_parts(&operands[arity - 1], i)) &
                  (norm(load_parts(&results, i)) < INFINITY));
            for (int64_t at = i; any_lane((vi8)is_hard) && at < min_i64(i + L, size); at++) {
                if (!is_hard[at - i]) continue;
                const void *elements[2];
                for (int k = 0; k < arity; k++) elements[k] = from[k] + (scalars >> k & 1 ? 0 : at * bytes);
                WITH_FLOAT_TYPE(dtype_real_part(dtype), T result[2]; function->plain->of[dtype](result, elements, 0, 1);
                                results.real[at] = result[0]; results.imag[at] = result[1])
            }
        }
        put_together(out + done * bytes, &results, dtype, size);
    }
    return true;
}

#define COMPLEX_LOOP(dtype, Type, name, arity)                                                                     \
    bool PER_ISA(name##_##dtype)(void *out, const void *const *in, unsigned scalars, int64_t count) {              \
        extern const LoopTable name##_loops_plain;                                                                 \
        return map_complex(&(Function){arity, apply_##name, &name##_loops_plain}, dtype, out, in, scalars, count); \
    }

#define DEFINE_COMPLEX(name, arity, ...)                                             \
    static void apply_##name(Parts *results, const Parts *operands, int64_t count) { \
        for (int64_t i = 0; i < count; i += L) {                                     \
            const Complex z = complex_##name(__VA_ARGS__);                           \
            vf64_store(results->real + i, z.real);                                   \
            vf64_store(results->imag + i, z.imag);                                   \
        }                                                                            \
    }                                                                                \
    COMPLEXES(COMPLEX_LOOP, name, arity)

#define DEFINE_UNARY(name) DEFINE_COMPLEX(name, 1, load_parts(operands, i))
#define DEFINE_BINARY(name) DEFINE_COMPLEX(name, 2, load_parts(operands, i), load_parts(operands + 1, i))
// clang-format off
DEFINE_UNARY(sign) DEFINE_UNARY(reciprocal) DEFINE_UNARY(sqrt) DEFINE_UNARY(rsqrt) DEFINE_UNARY(sigmoid)
DEFINE_UNARY(exp) DEFINE_UNARY(expm1) DEFINE_UNARY(log) DEFINE_UNARY(log1p)
DEFINE_UNARY(sin) DEFINE_UNARY(cos) DEFINE_UNARY(tan) DEFINE_UNARY(sinh) DEFINE_UNARY(cosh) DEFINE_UNARY(tanh)
DEFINE_UNARY(asin) DEFINE_UNARY(acos) DEFINE_UNARY(atan) DEFINE_UNARY(asinh) DEFINE_UNARY(acosh) DEFINE_UNARY(atanh)
DEFINE_BINARY(divide) DEFINE_BINARY(pow) DEFINE_BINARY(xdivy) DEFINE_BINARY(divide_no_nan)
DEFINE_BINARY(xlogy) DEFINE_BINARY(xlog1py)
    // clang-format on
