// The loops that are compiled once: for complex numbers, strings and integer division.
#include <string.h>
#include <tgmath.h>

#include "base/object.h"
#include "kernels/elementwise/loop.h"
#include "kernels/elementwise/slopes.h"

#define STRINGS(X, ...) X(DT_STRING, Bytes, __VA_ARGS__)
#define COMPLEX128S(X, ...) X(DT_COMPLEX128, complex128, __VA_ARGS__)
#define COMPLEXES_AND_STRINGS(X, ...) COMPLEXES(X, __VA_ARGS__) STRINGS(X, __VA_ARGS__)
#define INTEGERS_AND_COMPLEXES(X, ...) INTEGERS(X, __VA_ARGS__) COMPLEXES(X, __VA_ARGS__)

#define PART(Type) __typeof__(__real__(Type){0})
#define MAKE(real, imag) __builtin_complex((PART(T))(real), (PART(T))(imag))
#define TO_PART(dtype, Type, name, formula) LOOP(name##_##dtype, 1, PART(Type), Type, Type, formula)
#define FROM_PARTS(dtype, Type, name, formula) LOOP(name##_##dtype, 2, __typeof__(MAKE_FROM(Type)), Type, Type, formula)
#define MAKE_FROM(Type) __builtin_complex((Type)0, (Type)0)

// C's `*` looks for infinities to rescue, which keeps it from being vectorised.
#define TIMES(a, b) MAKE(creal(a) * creal(b) - cimag(a) * cimag(b), creal(a) * cimag(b) + cimag(a) * creal(b))
#define NORM(a) ((double)creal(a) * creal(a) + (double)cimag(a) * cimag(a))

// Whether squares and products of numbers with this norm are far from overflow and underflow.
static inline bool is_moderate(double norm) { return norm > 0x1p-500 && norm < 0x1p500; }

static inline double magnitude(complex128 x) { return is_moderate(NORM(x)) ? sqrt(NORM(x)) : cabs(x); }

static inline complex128 quotient(complex128 x, complex128 y) {
    typedef complex128 T;
    return is_moderate(NORM(y)) && is_moderate(NORM(x)) ? TIMES(x, conj(y)) / NORM(y) : x / y;
}

static complex128 power(complex128 x, complex128 y) {
    if (y == 0) return 1;
    return x == 0 && creal(y) > 0 ? 0 : y == 2 ? x * x : cpow(x, y);
}

static complex128 sigmoid(complex128 x) {
    complex128 small = cexp(creal(x) < 0 ? x : -x);
    return quotient(creal(x) < 0 ? small : 1, 1 + small);
}

static complex128 complex_log1p(complex128 x) {
    if (!(NORM(x) < 0.25)) return clog(1 + x);
    return __builtin_complex(log1p(creal(x) * (creal(x) + 2) + cimag(x) * cimag(x)) / 2, atan2(cimag(x), 1 + creal(x)));
}

static complex128 complex_expm1(complex128 x) {
    return fabs(creal(x)) < 1 ? 2 * cexp(x / 2) * csinh(x / 2) : cexp(x) - 1;
}

DEFINE_LOOPS(subtract, COMPLEXES, BINARY, x - y);
DEFINE_LOOPS(multiply, COMPLEX128S, BINARY, TIMES(x, y));
DEFINE_LOOPS(negative, COMPLEXES, UNARY, -x);
DEFINE_LOOPS(square, COMPLEXES, UNARY, TIMES(x, x));
DEFINE_LOOPS(squared_difference, COMPLEXES, BINARY, NORM(x - y));
DEFINE_LOOPS(multiply_no_nan, COMPLEXES, BINARY, y == 0 ? 0 : TIMES(x, y));
DEFINE_LOOPS(divide_no_nan, COMPLEXES, BINARY, y == 0 ? 0 : quotient(x, y));
DEFINE_LOOPS(reciprocal, COMPLEXES, UNARY, quotient(1, x));
DEFINE_LOOPS(abs, COMPLEX128S, TO_PART, magnitude(x));
DEFINE_LOOPS(sign, COMPLEXES, UNARY, x == 0 ? 0 : x / magnitude(x));
DEFINE_LOOPS(sqrt, COMPLEXES, UNARY, sqrt(x));
DEFINE_LOOPS(rsqrt, COMPLEXES, UNARY, quotient(1, sqrt(x)));
DEFINE_LOOPS(exp, COMPLEXES, UNARY, exp(x));
DEFINE_LOOPS(log, COMPLEXES, UNARY, log(x));
DEFINE_LOOPS(tanh, COMPLEXES, UNARY, tanh(x));
DEFINE_LOOPS(sigmoid, COMPLEXES, UNARY, sigmoid(x));
DEFINE_LOOPS(sin, COMPLEXES, UNARY, sin(x));
DEFINE_LOOPS(cos, COMPLEXES, UNARY, cos(x));
DEFINE_LOOPS(tan, COMPLEXES, UNARY, tan(x));
DEFINE_LOOPS(asin, COMPLEXES, UNARY, asin(x));
DEFINE_LOOPS(acos, COMPLEXES, UNARY, acos(x));
DEFINE_LOOPS(atan, COMPLEXES, UNARY, atan(x));
DEFINE_LOOPS(sinh, COMPLEXES, UNARY, sinh(x));
DEFINE_LOOPS(cosh, COMPLEXES, UNARY, cosh(x));
DEFINE_LOOPS(asinh, COMPLEXES, UNARY, asinh(x));
DEFINE_LOOPS(acosh, COMPLEXES, UNARY, acosh(x));
DEFINE_LOOPS(atanh, COMPLEXES, UNARY, atanh(x));
DEFINE_LOOPS(log1p, COMPLEXES, UNARY, complex_log1p(x));
DEFINE_LOOPS(expm1, COMPLEXES, UNARY, complex_expm1(x));
DEFINE_LOOPS(poisson_loss, COMPLEXES, BINARY, exp(x) - x * y);
DEFINE_LOOPS(multiply_add, COMPLEXES, TERNARY, TIMES(x, y) + z);
DEFINE_LOOPS(xlogy, COMPLEXES, BINARY, x == 0 ? 0 : x * log(y));
DEFINE_LOOPS(xlog1py, COMPLEXES, BINARY, x == 0 ? 0 : x * complex_log1p(y));
DEFINE_LOOPS(xdivy, COMPLEXES, BINARY, x == 0 ? 0 : quotient(x, y));
DEFINE_LOOPS(conj, COMPLEXES, UNARY, conj(x));
DEFINE_LOOPS(real, COMPLEXES, TO_PART, creal(x));
DEFINE_LOOPS(complex_from, FLOATS, FROM_PARTS, __builtin_complex(x, y));

DEFINE_LOOPS(square_grad, COMPLEXES, BINARY, conj(x + x) * y);
DEFINE_LOOPS(tanh_grad, COMPLEXES, BINARY, conj(1 - x * x) * y);
DEFINE_LOOPS(sigmoid_grad, COMPLEXES, BINARY, conj((1 - x) * x) * y);
DEFINE_LOOPS(sqrt_grad, COMPLEXES, BINARY, y == 0 ? 0 : quotient(y, conj(x + x)));
DEFINE_LOOPS(rsqrt_grad, COMPLEXES, BINARY, y == 0 ? 0 : -0.5f * conj(x * x * x) * y);
DEFINE_LOOPS(reciprocal_grad, COMPLEXES, BINARY, y == 0 ? 0 : -conj(x * x) * y);

#define DEFINE_SLOPE(name, formula) DEFINE_LOOPS(name, COMPLEXES, BINARY, x = conj(x), formula);
SLOPES(DEFINE_SLOPE)

#define ALL_PARTED(X, ...) COMPLEXES(X, __VA_ARGS__) FLOATS_AND_UNSIGNED(X, __VA_ARGS__)
LOOPS(imag, COMPLEXES, TO_PART, cimag(x))
LOOPS(imag, FLOATS_AND_UNSIGNED, UNARY, 0)
LOOP_TABLE(imag, ALL_PARTED);

// Dividing by 0, or the lowest integer by -1, would trap. So these divide by 1 instead.
#define IS_MINUS_ONE(y) ((T) - 1 < 1 && (y) == (T) - 1)
#define SAFE(y) ((y) == 0 || IS_MINUS_ONE(y) ? 1 : (y))
#define QUOTIENT (IS_MINUS_ONE(y) ? (T) - x : x / SAFE(y))
#define REMAINDER (x % SAFE(y))
#define ROUNDED_UP ((REMAINDER != 0) & ((REMAINDER > 0) != (y > 0)))

LOOPS(divide, INTEGERS, BINARY, is_defined &= y != 0, QUOTIENT)
LOOPS(divide, COMPLEXES, BINARY, quotient(x, y))
LOOP_TABLE(divide, INTEGERS_AND_COMPLEXES);

DEFINE_LOOPS(truncate_mod, INTEGERS, BINARY, is_defined &= y != 0, REMAINDER);
DEFINE_LOOPS(floor_divide, INTEGERS, BINARY, is_defined &= y != 0, QUOTIENT - ROUNDED_UP);
DEFINE_LOOPS(floor_mod, INTEGERS, BINARY, is_defined &= y != 0, REMAINDER + ROUNDED_UP * y);

DEFINE_LOOPS(pow, COMPLEXES, BINARY, power(x, y));

typedef String *Bytes;

// NULL, with `*is_defined` cleared, if there is no memory.
static String *concatenate(const String *x, const String *y, int *is_defined) {
    String *result = NULL;
    size_t x_length = string_length(x), y_length = string_length(y);
    if (!string_new(&result, NULL, x_length + y_length)) *is_defined = 0;
    if (!result) return NULL;
    memcpy(result->bytes, string_bytes(x), x_length);
    memcpy(result->bytes + x_length, string_bytes(y), y_length);
    return result;
}

static bool same_bytes(const String *x, const String *y) {
    return string_length(x) == string_length(y) && memcmp(string_bytes(x), string_bytes(y), string_length(x)) == 0;
}

LOOPS(add, COMPLEXES, BINARY, x + y)
LOOPS(add, STRINGS, BINARY, concatenate(x, y, &is_defined))
LOOP_TABLE(add, COMPLEXES_AND_STRINGS);

LOOPS(equal, COMPLEXES, COMPARISON, x == y)
LOOPS(equal, STRINGS, COMPARISON, same_bytes(x, y))
LOOP_TABLE(equal, COMPLEXES_AND_STRINGS);

LOOPS(not_equal, COMPLEXES, COMPARISON, x != y)
LOOPS(not_equal, STRINGS, COMPARISON, !same_bytes(x, y))
LOOP_TABLE(not_equal, COMPLEXES_AND_STRINGS);

DEFINE_LOOPS(select, COMPLEX128S, CHOICE, x ? y : z);
DEFINE_LOOPS(relu_grad, INTEGERS, BINARY, y > 0 ? x : 0);
DEFINE_LOOPS(relu6_grad, INTEGERS, BINARY, y > 0 && y < 6 ? x : 0);

// Keeps the leading bits of the mantissa, so that a later conversion has nothing to round.
static double chopped(double x, int kept_bits) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    if (x == x) bits &= UINT64_MAX << (52 - kept_bits);
    memcpy(&x, &bits, sizeof x);
    return x;
}

#define DEFINE_CHOPPING(name, bits)                                                       \
    LOOPS(name, FLOATS, UNARY, chopped(x, bits))                                          \
    LOOPS(name, COMPLEXES, UNARY, MAKE(chopped(creal(x), bits), chopped(cimag(x), bits))) \
    LOOP_TABLE(name, INEXACTS)
DEFINE_CHOPPING(chop_to_float32, 23);
DEFINE_CHOPPING(chop_to_float16, 10);
DEFINE_CHOPPING(chop_to_bfloat16, 7);
