// The inner loops of `kernels/top_k.h`. They work on keys: signed integers that order as the elements do.
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"

// Loops read and write up to this many keys or positions past those that count.
enum { KEY_PADDING = 64 };

// Each has room for a row and the padding.
typedef struct RankingScratch {
    void *keys[2];
    int32_t *positions[3];
} RankingScratch;

typedef struct KeyLoops {
    // `dtype` is the float, the signed or the unsigned dtype of the keys' size. `keys` may be `in`.
    void (*make_keys)(void *keys, const void *in, DType dtype, int64_t count);

    // The positions of the `k` largest keys, from the largest down. They are somewhere in the scratch space.
    const int32_t *(*find_largest)(const void *keys, int32_t count, int32_t k, const RankingScratch *scratch);
} KeyLoops;

typedef struct RankingLoops {
    KeyLoops narrow, wide;  // For keys of 4 and of 8 bytes.

    // How many of a row's scores are above `target`, or -1 if one of them is not finite.
    int64_t (*count_above)(const float *scores, int64_t count, float target);
} RankingLoops;

DECLARE_PER_ISA(const RankingLoops, ranking_loops);
