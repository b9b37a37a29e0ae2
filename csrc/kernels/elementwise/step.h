// The loops of elementwise functions, and running one on elements of any dtype.
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"

enum { MAX_OPERANDS = 3 };

// Computes `count` > 0 contiguous elements. If bit i of `scalars` is set, `in[i]` is one element that stands for all.
// `out` may be one of the other inputs, if their elements have the same size. False if the function is not defined for
// some element, in which case `out` holds anything.
typedef bool (*Loop)(void *out, const void *const *in, unsigned scalars, int64_t count);

// A function's loop for each dtype that has one. See `loop.h`.
typedef struct LoopTable {
    Loop of[DT_COUNT];
} LoopTable;

// A function together with the dtypes that it is applied to. It may be copied, and used by many threads at once.
typedef struct Step {
    Loop loop;  // NULL if the step only converts its operand.
    uint8_t n_in;
    uint8_t in_dtypes[MAX_OPERANDS], out_dtype;

    // If `converts`, operands become `loop_in_dtype` before the loop, and its results are of `loop_out_dtype`.
    bool converts;
    uint8_t loop_in_dtype, loop_out_dtype;

    uint16_t cost;  // The time that an element takes, as the number of bytes that could be streamed instead.
} Step;

bool step_run_converting(const Step *step, void *out, const void *const *in, unsigned scalars, int64_t count);

// Runs a step on the calling thread, under the terms of a Loop. Only a loop's own operands may be `out`: a step that
// has no loop does not run in place.
static inline bool step_run(const Step *step, void *out, const void *const *in, unsigned scalars, int64_t count) {
    return step->converts ? step_run_converting(step, out, in, scalars, count) : step->loop(out, in, scalars, count);
}
