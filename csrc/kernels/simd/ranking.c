#include "kernels/simd/ranking.h"

#include "kernels/copy.h"
#include "kernels/layout.h"
#include "kernels/selection.h"
#include "kernels/simd/reduce/folds.h"
#include "kernels/simd/reduce/shuffles.h"
#include "kernels/sort.h"

enum {
    SHORT_ROW = 32,             // Rows up to this long are ranked side by side, as columns,
    COLUMNS = 64,               // this many at a time.
    COUNTED_VECTORS = 6,        // Counting is quadratic, and beyond this many vectors of keys sorting is faster.
    NARROW_POSITION_BITS = 12,  // With more, a 32-bit word holds so little of a key that ties are common.
};

// How keys and their positions go into words.
typedef struct Packing {
    uint64_t top;  // The largest key.
    int key_bits;  // Of the distances from it, the low bits that are yet to be sorted by.
    int position_bits;
} Packing;

static int bit_length(uint64_t x) { return x ? 64 - __builtin_clzll(x) : 0; }

#define T int32_t
#define U uint32_t
#define V vi32
#define DTYPE DT_INT32
#define INFINITY_BITS 0x7f800000
#include "kernels/simd/ranking_template.h"

#define T int64_t
#define U uint64_t
#define V vi64
#define DTYPE DT_INT64
#define INFINITY_BITS 0x7ff0000000000000
#include "kernels/simd/ranking_template.h"

static void in_top_k(bool *out, const float *scores, int64_t rows, int64_t classes, const void *targets,
                     int target_bytes, int64_t k) {
    enum { L = LANES(float) };
    const float *end = scores + rows * classes;
    const int64_t body = max_i64(classes - 1, 0) & -L;
    const uint64_t last_lanes = (1U << (classes - body)) - 1;
    for (int64_t row = 0; row < rows; row++, scores += classes) {
        const uint64_t target = load_index(targets, row, target_bytes);
        if (__builtin_expect(target >= (uint64_t)classes, 0)) {
            out[row] = false;
            continue;
        }
        const float own = scores[target];
        const vf32 last =
            (vf32)load_before(scores + body, end, (size_t)(classes - body) * sizeof(float), sizeof(float));
        int64_t above = __builtin_popcountll(lane_bits((vi8)(last > own), 4) & last_lanes);
        vi32 is_not_finite = (last * 0 != 0) & vf32_first_lanes(classes - body);
        for (int64_t i = 0; i < body; i += L) {
            const vf32 x = vf32_load(scores + i);
            above += __builtin_popcountll(lane_bits((vi8)(x > own), 4));
            is_not_finite |= x * 0 != 0;
        }
        out[row] = (above < k) & !any_lane((vi8)is_not_finite);
    }
}

const RankingLoops PER_ISA(ranking_loops) = {
    {vi32_make_keys, vi32_rank_rows}, {vi64_make_keys, vi64_rank_rows}, in_top_k};
