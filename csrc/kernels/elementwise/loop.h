// Making the loops of a function from its formula. For example,
//
//     DEFINE_LOOPS(add, FLOATS_AND_UNSIGNED, BINARY, x + y);
//
// defines a loop for each of those dtypes, and their table: `add_loops` for each instruction set in `kernels/simd/`,
// and `add_loops_plain` elsewhere. The formula sees its operands as `x`, `y` and `z`, and their type as `T`. It clears
// `is_defined` for operands that have no result. A bool or signed dtype without a loop uses the unsigned one.
#pragma once

#include "kernels/elementwise/step.h"

#ifndef ISA_SUFFIX
#define ISA_SUFFIX plain
#define VECTOR_BYTES 16
#endif

typedef float _Complex complex64;
typedef double _Complex complex128;

// Lists of dtypes, each with its C type.
#define FLOATS(X, ...) X(DT_FLOAT32, float, __VA_ARGS__) X(DT_FLOAT64, double, __VA_ARGS__)
#define COMPLEXES(X, ...) X(DT_COMPLEX64, complex64, __VA_ARGS__) X(DT_COMPLEX128, complex128, __VA_ARGS__)
#define HALVES(X, ...) X(DT_FLOAT16, uint16_t, __VA_ARGS__) X(DT_BFLOAT16, uint16_t, __VA_ARGS__)  // As their bits.
#define BYTES(X, ...) X(DT_UINT8, uint8_t, __VA_ARGS__)
#define UNSIGNED(X, ...)  \
    BYTES(X, __VA_ARGS__) \
    X(DT_UINT16, uint16_t, __VA_ARGS__) X(DT_UINT32, uint32_t, __VA_ARGS__) X(DT_UINT64, uint64_t, __VA_ARGS__)
#define SIGNED(X, ...)              \
    X(DT_INT8, int8_t, __VA_ARGS__) \
    X(DT_INT16, int16_t, __VA_ARGS__) X(DT_INT32, int32_t, __VA_ARGS__) X(DT_INT64, int64_t, __VA_ARGS__)
#define INTEGERS(X, ...) SIGNED(X, __VA_ARGS__) UNSIGNED(X, __VA_ARGS__)
#define FLOATS_AND_UNSIGNED(X, ...) FLOATS(X, __VA_ARGS__) UNSIGNED(X, __VA_ARGS__)
#define FLOATS_AND_SIGNED(X, ...) FLOATS(X, __VA_ARGS__) SIGNED(X, __VA_ARGS__)
#define INEXACTS(X, ...) FLOATS(X, __VA_ARGS__) COMPLEXES(X, __VA_ARGS__)
#define REALS(X, ...) FLOATS(X, __VA_ARGS__) INTEGERS(X, __VA_ARGS__)

// Where dtypes need different formulas, use LOOPS for each list and then one LOOP_TABLE.
#define LOOPS(name, DTYPES, KIND, ...) DTYPES(KIND, name, (__VA_ARGS__))
#define TABLE_ENTRY(dtype, Type, name) [dtype] = name##_##dtype,
#define LOOP_TABLE(name, DTYPES) const LoopTable PER_ISA(name##_loops) = {{DTYPES(TABLE_ENTRY, name)}}
#define DEFINE_LOOPS(name, DTYPES, KIND, ...) LOOPS(name, DTYPES, KIND, __VA_ARGS__) LOOP_TABLE(name, DTYPES)

// The kinds of loop.
#define UNARY(dtype, Type, name, formula) LOOP(name##_##dtype, 1, Type, Type, Type, formula)
#define BINARY(dtype, Type, name, formula) LOOP(name##_##dtype, 2, Type, Type, Type, formula)
#define TERNARY(dtype, Type, name, formula) LOOP(name##_##dtype, 3, Type, Type, Type, formula)
#define COMPARISON(dtype, Type, name, formula) LOOP(name##_##dtype, 2, uint8_t, Type, Type, formula)
#define CHOICE(dtype, Type, name, formula) LOOP(name##_##dtype, 3, Type, uint8_t, Type, formula)

// No iteration reads what an earlier one wrote, even in place. Unrolling waits until the loop has been vectorised.
#ifdef __clang__
#define INDEPENDENT
#define INDEPENDENT_UNROLLED
#else
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#define INDEPENDENT_UNROLLED _Pragma("GCC ivdep") _Pragma("GCC unroll 4")
#endif

// A pointer to operand `index` and its step from block to block. A scalar is repeated to fill one block and then never
// stepped, so a single loop serves every mix of scalars and arrays. Operands past the last stand for the first.
#define OPERAND(name, index, arity, Type)                           \
    _Alignas(VECTOR_BYTES) Type name##_repeated[BLOCK];             \
    const Type *name##_next = in[index < arity ? index : 0];        \
    int64_t name##_step = index < arity ? BLOCK : 0;                \
    if (index < arity && scalars >> index & 1) {                    \
        Type value = *name##_next;                                  \
        for (int i = 0; i < BLOCK; i++) name##_repeated[i] = value; \
        name##_next = name##_repeated;                              \
        name##_step = 0;                                            \
    }

#define LOOP_BODY(Out, First, formula)                                                                    \
    {                                                                                                     \
        First x = x_next[i];                                                                              \
        __attribute__((unused)) T y = arity > 1 ? y_next[i] : (T){0}, z = arity > 2 ? z_next[i] : (T){0}; \
        (void)x;                                                                                          \
        next[i] = (Out)formula;                                                                           \
    }

// A block is four vectors, or one whole vector of bools if that is more. One element, such as a loop's counter, is
// spared the set-up.
#define LOOP(function, operand_count, Out, First, Type, formula)                                                      \
    __attribute__((noinline)) static bool function##_many(void *out, const void *const *in, unsigned scalars,         \
                                                          int64_t count) {                                            \
        typedef Type T;                                                                                               \
        enum { arity = operand_count, HAS_BOOLS = sizeof(Out) == 1 || sizeof(First) == 1 };                           \
        enum { BLOCK = HAS_BOOLS && sizeof(T) > 4 ? VECTOR_BYTES : 4 * VECTOR_BYTES / sizeof(T) };                    \
        OPERAND(x, 0, arity, First)                                                                                   \
        OPERAND(y, 1, arity, T)                                                                                       \
        OPERAND(z, 2, arity, T)                                                                                       \
        Out *next = out;                                                                                              \
        int is_defined = 1;                                                                                           \
        for (; count >= BLOCK; count -= BLOCK, next += BLOCK, x_next += x_step, y_next += y_step, z_next += z_step) { \
            INDEPENDENT_UNROLLED for (int i = 0; i < BLOCK; i++) LOOP_BODY(Out, First, formula)                       \
        }                                                                                                             \
        INDEPENDENT for (int64_t i = 0; i < count; i++) LOOP_BODY(Out, First, formula) return is_defined;             \
    }                                                                                                                 \
    static bool function(void *out, const void *const *in, unsigned scalars, int64_t count) {                         \
        if (count != 1) return function##_many(out, in, scalars, count);                                              \
        typedef Type T;                                                                                               \
        enum { arity = operand_count, i = 0 };                                                                        \
        const First *x_next = in[0];                                                                                  \
        const T *y_next = in[arity > 1], *z_next = in[arity - 1];                                                     \
        Out *next = out;                                                                                              \
        int is_defined = 1;                                                                                           \
        LOOP_BODY(Out, First, formula) return is_defined;                                                             \
    }
