// The conversions that need no dtype in between.
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"

typedef void (*CastLoop)(void *restrict out, const void *restrict in, int64_t count);

// Bool, the integers, float32 and float64 convert to each other, and the 16-bit floats to and from float32.
typedef struct CastTable {
    CastLoop from_to[DT_COUNT][DT_COUNT];
} CastTable;

DECLARE_PER_ISA(const CastTable, cast_loops);
