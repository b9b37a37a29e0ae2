// The inner loops of `kernels/top_k.h`. They work on keys: signed integers that order as the elements do.
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"

// Loops read and write up to this many keys or positions past those that count.
enum { KEY_PADDING = 64 };

// Each has room for a row and the padding, and `words` for two. Ranking all of each row takes `words` alone.
typedef struct RankingScratch {
    uint64_t *words;
    void *keys;
    int32_t *order, *positions;
} RankingScratch;

typedef struct KeyLoops {
    // `dtype` is the float, the signed or the unsigned dtype of the keys' size. `keys` may be `in`.
    void (*make_keys)(void *keys, const void *in, DType dtype, int64_t count);

    // Writes the positions of the `k` largest keys of each row, from the largest down.
    void (*rank_rows)(int32_t *positions, const void *keys, int64_t rows, int32_t length, int32_t k,
                      const RankingScratch *scratch);
} KeyLoops;

typedef struct RankingLoops {
    KeyLoops narrow, wide;  // For keys of 4 and of 8 bytes.

    // Whether each row's scores are finite, its target is one of its places, and fewer than `k` are above that one's.
    void (*in_top_k)(bool *out, const float *scores, int64_t rows, int64_t classes, const void *targets,
                     int target_bytes, int64_t k);
} RankingLoops;

DECLARE_PER_ISA(const RankingLoops, ranking_loops);
