// The shape rule, plan, kernel and batching rule that all elementwise ops share.
#pragma once

#include "core/batch.h"
#include "core/gradient.h"
#include "core/shape_rule.h"
#include "kernels/elementwise/map.h"

// How the output's dtype follows from that of the last input.
typedef enum Result {
    RESULT_SAME,
    RESULT_BOOL,
    RESULT_REAL_PART,
    RESULT_COMPLEX,
    RESULT_QUOTIENT,  // Integers are converted to floats first.
    RESULT_CAST,      // The first attribute is the dtype, and the second says whether to truncate.
} Result;

// A function of elements: the `family` of each op that computes it.
typedef struct Elementwise {
    const LoopTable *simd[ISA_COUNT], *plain;
    Result result;
    uint8_t cost;           // The arithmetic for a float32, as the number of bytes that could be streamed instead.
    DTypeSet identity_for;  // The dtypes that the function leaves as they are.
    const char *undefined;  // The message for when a loop meets an element that has no result.
} Elementwise;

// The step of an OP_ELEMENTWISE op, for inputs whose dtypes its signature allows.
void elementwise_step(Step *step, const OpDef *op, const Attr *attrs, const DType *dtypes, int n_in);

// Records why a step of `op` was false, and is false itself.
bool elementwise_fail(const OpDef *op, const Step *step);

// The function's loop for a dtype that needs no conversion.
Loop elementwise_loop(const Elementwise *function, DType dtype);

bool elementwise_shape(Call *c);
void elementwise_plan(Call *c);
bool elementwise_kernel(Call *c);
bool elementwise_batch(Scope *s, const Batch *b);

// The plan, with input `index` seen as a vector that lies along the first of `rank` axes.
void elementwise_plan_with_column(Call *c, int index, int rank);

// Checks that inputs `first` and `second` have the same shape, and gives what either knows of it.
bool common_shape(const Call *c, int first, int second, Shape *shape);

// For an op that asks more of its inputs' shapes than that they broadcast: its first `count` inputs are given the batch
// axis even if they had none.
bool elementwise_batch_expanding(Scope *s, const Batch *b, int count);

#ifdef __x86_64__
#define SIMD_TABLES(name) .simd = {&name##_loops_baseline, &name##_loops_avx2, &name##_loops_avx512}
#else
#define SIMD_TABLES(name) .simd = {&name##_loops_baseline}
#endif
#define PLAIN_TABLES(name) .plain = &name##_loops_plain
#define BOTH_TABLES(name) SIMD_TABLES(name), PLAIN_TABLES(name)

// Defines `name_function` from the loops of that name. `WHERE` is SIMD, PLAIN or BOTH, for the tables that there are.
#define DEFINE_FUNCTION(name, WHERE, ...)           \
    DECLARE_PER_ISA(const LoopTable, name##_loops); \
    extern const LoopTable name##_loops_plain;      \
    static const Elementwise name##_function = {WHERE##_TABLES(name), __VA_ARGS__}

// Defines an op that applies `name_function`. The arguments after the signature are more fields of its OpDef.
#define DEFINE_ELEMENTWISE(Name, name, op_signature, ...) \
    DEFINE_ELEMENTWISE_WITH(Name, name, 0, op_signature, __VA_ARGS__)
#define DEFINE_ELEMENTWISE_WITH(Name, name, more_flags, op_signature, ...)                      \
    DEFINE_STRICT_ELEMENTWISE(Name, name, more_flags, op_signature, .shape = elementwise_shape, \
                              .batch = elementwise_batch, __VA_ARGS__)

// The same with a shape rule and a batching rule of its own, for an op that asks more of its inputs' shapes.
#define DEFINE_STRICT_ELEMENTWISE(Name, name, more_flags, op_signature, ...)                                       \
    DEFINE_OP(Name, .signature = op_signature, .flags = OP_ELEMENTWISE | (more_flags), .family = &name##_function, \
              .plan = elementwise_plan, .kernel = elementwise_kernel, .overwrites = 7, __VA_ARGS__)

#define NEEDS_FIRST(count) (NEEDS_IN(count) - 1)

// In a gradient rule: gives an input its gradient, summed over what was broadcast. It is evaluated only if wanted.
#define GIVE(input, gradient)                                                        \
    do {                                                                             \
        if (wants(b, input)) give(s, b, input, sum_like(s, gradient, b->in[input])); \
    } while (0)

static inline Tensor *scaled(Scope *s, double factor, Tensor *x) {
    return x ? mul(s, x, scalar_like(s, factor, x)) : NULL;
}

static inline Tensor *one_minus(Scope *s, Tensor *x) { return sub(s, scalar_like(s, 1, x), x); }
