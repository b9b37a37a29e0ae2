#include "kernels/simd/product.h"

#include "kernels/layout.h"
#include "kernels/simd/vector.h"

enum {
    // A tile of c stays in registers. It is 1, 2 or 3 vectors wide, and 8, 6 or 4 rows high.
    MAX_TILE_VECTORS = 3,
    MAX_TILE_ROWS = 8,
    // A strip of a and one tile's columns of b, both BLOCK_DEPTH deep, share the L1 cache; a block of b stays in L2.
    STRIP_ROWS = 24,
    BLOCK_DEPTH = 128,
    BLOCK_ROW_BYTES = 768,
    // With few rows in a, b is read only once: a few long rows at a time, which the prefetcher can follow.
    STREAM_DEPTH = 8,
    STREAM_ROW_BYTES = 4096,
    TALL = 128,  // From this many short rows on, it pays to transpose them.
    DOT_DEPTH_BYTES = 8192,
    MAX_PLAIN_TRANSPOSE = 48,
    CACHE_LINE = 64,
    L1_BYTES = 32 << 10,
    UNCACHED_BYTES = 4 << 20,
    // Two vectors' columns of b, this deep, fill half of the L1 cache.
    GATHERED_DEPTH = VECTOR_BYTES > 32 ? MAX_GATHERED_DEPTH / 2 : MAX_GATHERED_DEPTH,
};

// How a tile finds the elements of a. See `GatheringKernels`.
typedef enum Reading { STRIDED, GATHERED, CHANNELWISE } Reading;

// The width of the next tile. Four vectors go as two and two, so that a single one is never left over.
static inline int64_t tile_columns(int64_t columns_left, int lanes, int usual_vectors) {
    if (columns_left <= 3 * lanes) return columns_left;
    return (columns_left > 4 * lanes ? usual_vectors : 2) * lanes;
}

// The height of the next tile. The last two share their rows evenly, since a low tile waits for its own additions.
static inline int64_t tile_rows(int64_t rows_left, int vectors) {
    const int height = 10 - 2 * vectors;
    return rows_left >= 2 * height ? height : rows_left > height ? (rows_left + 1) / 2 : rows_left;
}

#define UNROLLED _Pragma("GCC unroll 8")
#define NEVER_INLINE static __attribute__((noinline))

static inline StridedMatrix transposed(StridedMatrix x) { return (StridedMatrix){x.data, x.across, x.down, x.next}; }

// The same product as c' = b' a'.
static inline Product mirrored(const Product *p) {
    return (Product){p->count, p->n, p->m, p->k, transposed(p->b), transposed(p->a), transposed(p->c), p->accumulates};
}

// Whether a side of c is too short to fill half a vector, so that vectors had better run along another axis.
static inline bool is_thin(int64_t side, int lanes) { return side <= (lanes < 4 ? 1 : lanes / 2); }

// Whether to run vectors along k, at the price of adding up the lanes for each element of c.
static inline bool suits_dots(const Product *p, int lanes) {
    return is_thin(p->n, lanes) && p->a.across == 1 && p->k >= lanes && p->k >= 4 * p->n &&
           (p->b.down == 1 || p->m >= 2 * MAX_TILE_ROWS);
}

#define Scalar float
#define Vector vf32
#include "kernels/simd/product_template.h"

#define Scalar double
#define Vector vf64
#include "kernels/simd/product_template.h"

#define Scalar uint32_t
#define Vector vu32
#include "kernels/simd/product_template.h"

#define Scalar uint64_t
#define Vector vu64
#include "kernels/simd/product_template.h"

const ProductKernels PER_ISA(product_kernels) = {
    vf32_multiply,
    vf64_multiply,
    vu32_multiply,
    vu64_multiply,
    {vf32_multiply_gathered, vf32_multiply_channelwise},
    {vf64_multiply_gathered, vf64_multiply_channelwise},
    {vu32_multiply_gathered, vu32_multiply_channelwise},
    GATHERED_DEPTH,
};
