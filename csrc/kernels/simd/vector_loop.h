// The kinds of loop whose formulas work on whole vectors. See `kernels/elementwise/loop.h`.
#pragma once

#include "kernels/elementwise/loop.h"
#include "kernels/simd/vector_math.h"

// The function of `vector_math.h` for the type of `x`, as in `MATH(exp)(x)`.
#define MATH(name)                                                            \
    (IS_HASTY ? _Generic(x, vf32: hasty_vf32_##name, vf64: hasty_vf64_##name) \
              : _Generic(x, vf32: vf32_##name, vf64: vf64_##name))
enum { IS_HASTY = false };

#define VECTOR_OF_float vf32
#define VECTOR_OF_double vf64
#define VECTOR_UNARY(dtype, Type, name, formula) VECTOR_LOOP(name##_##dtype, 1, Type, VECTOR_OF_##Type, formula)
#define VECTOR_BINARY(dtype, Type, name, formula) VECTOR_LOOP(name##_##dtype, 2, Type, VECTOR_OF_##Type, formula)
#define VECTOR_TERNARY(dtype, Type, name, formula) VECTOR_LOOP(name##_##dtype, 3, Type, VECTOR_OF_##Type, formula)

// For formulas so long that the processor cannot see past one vector's chain of operations to the next.
#define LONG_UNARY(dtype, Type, name, formula) LONG_LOOP(name##_##dtype, 1, Type, VECTOR_OF_##Type, formula)
#define LONG_BINARY(dtype, Type, name, formula) LONG_LOOP(name##_##dtype, 2, Type, VECTOR_OF_##Type, formula)

// The table of a function with loops for FLOATS here, whose complex ones are in `complex_loops.c`.
#define DECLARE_COMPLEX(dtype, Type, name) __typeof__(*(Loop)0) PER_ISA(name##_##dtype);
#define COMPLEX_ENTRY(dtype, Type, name) [dtype] = PER_ISA(name##_##dtype),
#define TABLE_WITH_COMPLEX(name, DTYPES) \
    COMPLEXES(DECLARE_COMPLEX, name)     \
    const LoopTable PER_ISA(name##_loops) = {{DTYPES(TABLE_ENTRY, name) COMPLEXES(COMPLEX_ENTRY, name)}}
#define DEFINE_INEXACT(name, KIND, ...) LOOPS(name, FLOATS, KIND, __VA_ARGS__) TABLE_WITH_COMPLEX(name, FLOATS)

// Spare lanes hold 1, which sends no function down its slow path.
#define LOAD_LAST(V, from, count) \
    JOIN(V, select)(JOIN(V, first_lanes)(count), JOIN(V, load_first)(from, count), JOIN(V, splat)(1))

#define VECTOR_LOOP(function, arity, Type, V, formula)                                                                \
    __attribute__((noinline)) static bool function(void *out, const void *const *in, unsigned scalars,                \
                                                   int64_t count) {                                                   \
        typedef Type T;                                                                                               \
        enum { BLOCK = LANES(T) };                                                                                    \
        OPERAND(x, 0, arity, T)                                                                                       \
        OPERAND(y, 1, arity, T)                                                                                       \
        OPERAND(z, 2, arity, T)                                                                                       \
        T *next = out;                                                                                                \
        for (; count >= BLOCK; count -= BLOCK, next += BLOCK, x_next += x_step, y_next += y_step, z_next += z_step) { \
            __attribute__((unused)) V x = JOIN(V, load)(x_next), y = arity > 1 ? JOIN(V, load)(y_next) : x,           \
                                      z = arity > 2 ? JOIN(V, load)(z_next) : x;                                      \
            JOIN(V, store)(next, formula);                                                                            \
        }                                                                                                             \
        if (count > 0) {                                                                                              \
            __attribute__((unused)) V x = LOAD_LAST(V, x_next, count),                                                \
                                      y = arity > 1 ? LOAD_LAST(V, y_next, count) : x,                                \
                                      z = arity > 2 ? LOAD_LAST(V, z_next, count) : x;                                \
            JOIN(V, store_first)(next, formula, count);                                                               \
        }                                                                                                             \
        return true;                                                                                                  \
    }

// GCC interleaves independent chains only on request.
#ifdef __clang__
#define INTERLEAVING
#else
#define INTERLEAVING __attribute__((optimize("schedule-insns", "sched-pressure")))
#endif

// Takes several vectors at once through the hasty twins of the functions. At the first NaN, which may stand for a rare
// case, it leaves the rest to the ordinary loop.
#define LONG_LOOP(function, arity, Type, V, formula)                                                       \
    VECTOR_LOOP(function##_rest, arity, Type, V, formula)                                                  \
    INTERLEAVING static bool function(void *out, const void *const *in, unsigned scalars, int64_t count) { \
        typedef Type T;                                                                                    \
        enum { IS_HASTY = true, TOGETHER = VECTOR_BYTES > 16 ? 4 : 2, BLOCK = TOGETHER * LANES(T) };       \
        OPERAND(x, 0, arity, T)                                                                            \
        OPERAND(y, 1, arity, T)                                                                            \
        T *next = out;                                                                                     \
        for (; count >= BLOCK; count -= BLOCK, next += BLOCK, x_next += x_step, y_next += y_step) {        \
            V results[TOGETHER], sum;                                                                      \
            _Pragma("GCC unroll 4") for (int64_t i = 0; i < TOGETHER; i++) {                               \
                __attribute__((unused)) V x = JOIN(V, load)(x_next + i * LANES(T)),                        \
                                          y = arity > 1 ? JOIN(V, load)(y_next + i * LANES(T)) : x;        \
                results[i] = formula;                                                                      \
                OPAQUE(results[i]);                                                                        \
                sum = i ? sum + results[i] : results[i];                                                   \
            }                                                                                              \
            if (__builtin_expect(any_lane((vi8)(sum != sum)), 0)) break;                                   \
            _Pragma("GCC unroll 4") for (int64_t i = 0; i < TOGETHER; i++)                                 \
                JOIN(V, store)(next + i * LANES(T), results[i]);                                           \
        }                                                                                                  \
        return count == 0 || function##_rest(next, (const void *[]){x_next, y_next}, scalars, count);      \
    }
