// The loops that combine each element x of a tile with a value v that belongs to its lane. A flat tile makes them
// elementwise.
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"
#include "kernels/reduce/lanes.h"

typedef enum Spread {
    SPREAD_SUBTRACT,     // x - v
    SPREAD_MULTIPLY,     // x * v
    SPREAD_DIVIDE,       // x / v
    SPREAD_RECIPROCAL,   // 1 / x
    SPREAD_SHIFTED_EXP,  // exp(x - v); this and the rest are costly
    SPREAD_LOG_PLUS,     // log(x) + v
    SPREAD_RATIO_POWER,  // (|x| / v) ^ power
    SPREAD_COUNT
} Spread;

// Rows of `out` are `out_stride` apart. It may be `in`, or the `values` of a flat tile.
typedef void (*SpreadLoop)(void *out, int64_t out_stride, const void *in, const void *values, const Tile *tile,
                           double power);

// float32, then float64.
typedef const SpreadLoop SpreadTable[2][SPREAD_COUNT];
DECLARE_PER_ISA(SpreadTable, spread_table);

static inline SpreadLoop spread_loop(Spread spread, DType dtype) {
    return (*FOR_CPU(spread_table))[dtype == DT_FLOAT64][spread];
}
