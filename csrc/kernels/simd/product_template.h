// The body of `product.c`, included once for each `Scalar` and its `Vector`.
#define OWN(name) JOIN(Vector, name)
#define WIDTH LANES(Scalar)

ALWAYS_INLINE Scalar *OWN(at)(const StridedMatrix *x, int64_t matrix, int64_t row, int64_t column) {
    return (Scalar *)x->data + matrix * x->next + row * x->down + column * x->across;
}

// One tile, as a sum of outer products. With several vectors the last one ends at the last column, overlapping its
// neighbour if need be, so only a tile narrower than one vector needs partial loads and stores.
ALWAYS_INLINE void OWN(tile)(const Reading reading, const int rows, const int vectors, const Product *p,
                             const Scalar *a, const Scalar *b, Scalar *c, int64_t columns) {
    const int64_t a_down = p->a.down, a_across = p->a.across, b_down = p->b.down;
    const int64_t starts[MAX_TILE_VECTORS] = {0, vectors == 2 ? columns - WIDTH : WIDTH, columns - WIDTH};
    Vector sums[MAX_TILE_ROWS][MAX_TILE_VECTORS];
    UNROLLED for (int i = 0; i < rows; i++) { UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] = (Vector){0}; }
    const Scalar *a_rows[MAX_TILE_ROWS];
    UNROLLED for (int i = 0; i < rows && reading != STRIDED; i++) {
        a_rows[i] = a + p->a_rows[i];
        // Hides what the rows have in common, or the compiler adds that to each of them in every step.
        __asm__("" : "+r"(a_rows[i]));
    }
    const int64_t *a_steps = p->a_steps;
    int64_t steps = p->k;
    do {
        const int64_t offset = reading == STRIDED ? 0 : *a_steps++;
        Vector row[MAX_TILE_VECTORS];
        UNROLLED for (int j = 0; j < vectors; j++) {
            row[j] = vectors == 1 ? OWN(load_first)(b, columns) : OWN(load)(b + starts[j]);
        }
        UNROLLED for (int i = 0; i < rows; i++) {
            const Scalar *from = reading == STRIDED ? a + i * a_down : a_rows[i] + offset;
            const Vector factor = reading == CHANNELWISE ? OWN(load_first)(from, columns) : OWN(splat)(*from);
            UNROLLED for (int j = 0; j < vectors; j++) sums[i][j] += factor * row[j];
        }
        a += a_across;
        b += b_down;
    } while (--steps);
    const int64_t c_down = p->c.down;
    if (p->accumulates) {
        UNROLLED for (int i = 0; i < rows; i++) {
            UNROLLED for (int j = 0; j < vectors; j++) {
                const Scalar *old = c + i * c_down + starts[j];
                sums[i][j] += vectors == 1 ? OWN(load_first)(old, columns) : OWN(load)(old);
            }
        }
    }
    UNROLLED for (int i = 0; i < rows; i++) {
        UNROLLED for (int j = 0; j < vectors; j++) {
            // A whole vector may run over into the tile's later rows, which are stored after it.
            if (vectors == 1 && columns * (c_down == columns ? rows - i : 1) < WIDTH) {
                OWN(store_first)(c + i * c_down, sums[i][j], columns);
            } else {
                OWN(store)(c + i * c_down + starts[j], sums[i][j]);
            }
        }
    }
}

// Each kind of tile is a function of its own, so that its loop has all the registers.
typedef void OWN(Tile)(const Product *p, const Scalar *a, const Scalar *b, Scalar *c, int64_t columns);
// clang-format off
#define NARROW_TILES(X, R) X(R, 1, 1) X(R, 2, 1) X(R, 3, 1) X(R, 4, 1) X(R, 5, 1) X(R, 6, 1) X(R, 7, 1) X(R, 8, 1)
#define ALL_TILES(X, R) \
    NARROW_TILES(X, R) \
    X(R, 1, 2) X(R, 2, 2) X(R, 3, 2) X(R, 4, 2) X(R, 5, 2) X(R, 6, 2) \
    X(R, 1, 3) X(R, 2, 3) X(R, 3, 3) X(R, 4, 3)
// clang-format on
#define X(reading, rows, vectors)                                                                            \
    static void OWN(tile_##reading##_##rows##_##vectors)(const Product *p, const Scalar *a, const Scalar *b, \
                                                         Scalar *c, int64_t columns) {                       \
        OWN(tile)(reading, rows, vectors, p, a, b, c, columns);                                              \
    }
ALL_TILES(X, STRIDED)
ALL_TILES(X, GATHERED)
NARROW_TILES(X, CHANNELWISE)
#undef X
#define X(reading, rows, vectors) [(vectors) - 1][(rows) - 1] = OWN(tile_##reading##_##rows##_##vectors),
static OWN(Tile) *const OWN(tiles)[MAX_TILE_VECTORS][MAX_TILE_ROWS] = {ALL_TILES(X, STRIDED)};
static OWN(Tile) *const OWN(gathered_tiles)[MAX_TILE_VECTORS][MAX_TILE_ROWS] = {ALL_TILES(X, GATHERED)};
static OWN(Tile) *const OWN(channelwise_tiles)[1][MAX_TILE_ROWS] = {NARROW_TILES(X, CHANNELWISE)};
#undef X

ALWAYS_INLINE int OWN(vectors_for)(int64_t columns) { return (int)((uint64_t)(columns + WIDTH - 1) / WIDTH); }

// Covers c with tiles. Rows of b and c are contiguous.
static void OWN(multiply_block)(const Product *p, const Scalar *a, const Scalar *b, Scalar *c) {
    for (int64_t strip = 0; strip < p->m; strip += STRIP_ROWS) {
        const int64_t strip_end = min_i64(strip + STRIP_ROWS, p->m);
        for (int64_t column = 0, columns; column < p->n; column += columns) {
            columns = tile_columns(p->n - column, WIDTH, 3);
            const int vectors = OWN(vectors_for)(columns);
            for (int64_t row = strip, rows; row < strip_end; row += rows) {
                rows = tile_rows(strip_end - row, vectors);
                OWN(tiles)
                [vectors - 1][rows - 1](p, a + row *p->a.down, b + column, c + row *p->c.down + column, columns);
            }
        }
    }
}

// Runs all the rows of a gathered a past one tile's columns of b, which stay in the L1 cache.
static inline void OWN(multiply_gathered)(const Product *p) {
    _Alignas(CACHE_LINE) Scalar panel[GATHERED_DEPTH * MAX_TILE_VECTORS * WIDTH];
    const bool packs = p->m > 2 * MAX_TILE_ROWS && p->n >= WIDTH && p->b.down > MAX_TILE_VECTORS * WIDTH;
    Product block = *p;
    for (int64_t column = 0, columns; column < p->n; column += columns) {
        columns = tile_columns(p->n - column, WIDTH, 2);
        const int vectors = OWN(vectors_for)(columns);
        const Scalar *b = (const Scalar *)p->b.data + column;
        if (packs) {
            block.b.down = vectors * WIDTH;
            const int64_t last = columns - WIDTH;
            for (int64_t step = 0; step < p->k; step++) {
                const Scalar *from = b + step * p->b.down;
                Scalar *to = panel + step * vectors * WIDTH;
                OWN(store)(to, OWN(load)(from));
                if (vectors == 3) OWN(store)(to + WIDTH, OWN(load)(from + WIDTH));
                OWN(store)(to + last, OWN(load)(from + last));
            }
            b = panel;
        }
        for (int64_t row = 0, rows; row < p->m; row += rows) {
            rows = tile_rows(p->m - row, vectors);
            block.a_rows = p->a_rows + row;
            OWN(gathered_tiles)[vectors - 1][rows - 1](&block, p->a.data, b, OWN(at)(&p->c, 0, row, column), columns);
        }
    }
}

static inline void OWN(multiply_channelwise)(const Product *p) {
    const Scalar *a = p->a.data, *b = p->b.data;
    Product block = *p;
    for (int64_t row = 0, rows; row < p->m; row += rows) {
        rows = tile_rows(p->m - row, 1);
        block.a_rows = p->a_rows + row;
        for (int64_t j = 0; j < p->n; j += WIDTH) {
            OWN(channelwise_tiles)
            [0][rows - 1](&block, a + j, b + j, OWN(at)(&p->c, 0, row, j), min_i64(WIDTH, p->n - j));
        }
    }
}

ALWAYS_INLINE void OWN(stream_rows)(const int depth, const Product *p, const Scalar *a, const Scalar *b, Scalar *c) {
    const int64_t whole = p->n & -(int64_t)WIDTH, b_down = p->b.down;
    const bool accumulates = p->accumulates;
    for (int64_t i = 0; i < p->m; i++) {
        Vector factors[STREAM_DEPTH];
        UNROLLED for (int step = 0; step < depth; step++) factors[step] =
            OWN(splat)(a[i * p->a.down + step * p->a.across]);
        Scalar *row = c + i * p->c.down;
        for (int64_t j = 0; j < whole; j += WIDTH) {
            Vector sum = factors[0] * OWN(load)(b + j) + 0;
            UNROLLED for (int step = 1; step < depth; step++) sum += factors[step] * OWN(load)(b + step * b_down + j);
            OWN(store)(row + j, accumulates ? sum + OWN(load)(row + j) : sum);
        }
    }
}

// A block of few rows and at most STREAM_DEPTH deep, whose tiles would be too short-lived to pay for setting them up.
static void OWN(multiply_stream)(const Product *p, const Scalar *a, const Scalar *b, Scalar *c) {
    const int64_t whole = p->n & -(int64_t)WIDTH;
    UNROLLED for (int depth = 1; depth <= STREAM_DEPTH; depth++) {
        if (p->k == depth) OWN(stream_rows)(depth, p, a, b, c);
    }
    if (whole < p->n) OWN(tiles)[0][p->m - 1](p, a, b + whole, c + whole, p->n - whole);
}

// Copies a part of b, which starts at `from`, into contiguous rows.
static void OWN(pack)(Scalar *to, int64_t to_down, const StridedMatrix *b, const Scalar *from, int64_t rows,
                      int64_t columns) {
    if (b->across == 1) {
        for (int64_t i = 0; i < rows; i++)
            memcpy(to + i * to_down, from + i * b->down, (size_t)columns * sizeof(Scalar));
    } else if (rows * columns > MAX_PLAIN_TRANSPOSE) {
        transpose_block(to, to_down, from, b->across, columns, rows, sizeof(Scalar));
    } else {
        for (int64_t j = 0; j < columns; j++) {
            for (int64_t i = 0; i < rows; i++) to[i * to_down + j] = from[j * b->across + i];
        }
    }
}

// Moves results from contiguous rows to c, whose rows are not.
static void OWN(unpack)(const Product *p, Scalar *c, const Scalar *from, int64_t columns) {
    if (!p->accumulates && p->c.down == 1) {
        transpose_block(c, p->c.across, from, columns, p->m, columns, sizeof(Scalar));
        return;
    }
    for (int64_t j = 0; j < columns; j++) {
        for (int64_t i = 0; i < p->m; i++) {
            Scalar *to = c + i * p->c.down + j * p->c.across;
            *to = p->accumulates ? *to + from[i * columns + j] : from[i * columns + j];
        }
    }
}

// Cuts b into blocks. If the rows of c are not contiguous, they are few.
NEVER_INLINE void OWN(multiply_by_blocks)(const Product *p) {
    _Alignas(CACHE_LINE) Scalar buffer[BLOCK_DEPTH * (BLOCK_ROW_BYTES + CACHE_LINE) / sizeof(Scalar)];
    _Alignas(CACHE_LINE) Scalar results[MAX_TILE_ROWS * STREAM_ROW_BYTES / sizeof(Scalar)];
    const int64_t b_row_bytes = p->b.down * (int64_t)sizeof(Scalar);
    const bool scatters = p->c.across != 1;
    const bool streams = p->m <= MAX_TILE_ROWS && p->b.across == 1 && b_row_bytes > BLOCK_ROW_BYTES;
    // Rows that are far apart may compete for a few sets of the cache.
    const bool competes = p->m > STRIP_ROWS && b_row_bytes * min_i64(p->k, BLOCK_DEPTH) > L1_BYTES;
    // No prefetcher follows a tile down the columns of a b that comes from memory.
    const bool packs =
        p->b.across != 1 || competes ||
        (!streams && p->k > BLOCK_DEPTH && b_row_bytes * p->k > UNCACHED_BYTES && b_row_bytes > BLOCK_ROW_BYTES);
    const int64_t depth = streams ? STREAM_DEPTH : BLOCK_DEPTH;
    const int64_t width =
        (streams || (p->m <= MAX_TILE_ROWS && p->k <= STREAM_DEPTH) ? STREAM_ROW_BYTES : BLOCK_ROW_BYTES) /
        sizeof(Scalar);
    Product block = *p;
    for (int64_t matrix = 0; matrix < p->count; matrix++) {
        for (int64_t column = 0; column < p->n; column += width) {
            block.n = min_i64(width, p->n - column);
            // An odd number of cache lines spreads the rows over all sets.
            if (packs)
                block.b.down =
                    ((block.n * sizeof(Scalar) + CACHE_LINE - 1) / CACHE_LINE | 1) * CACHE_LINE / sizeof(Scalar);
            if (scatters) block.c.down = block.n;
            Scalar *c = OWN(at)(&p->c, matrix, 0, column);
            for (int64_t step = 0; step < p->k; step += depth) {
                block.k = min_i64(depth, p->k - step);
                block.accumulates = step > 0 || (p->accumulates && !scatters);
                const Scalar *b = OWN(at)(&p->b, matrix, step, column);
                if (packs) OWN(pack)(buffer, block.b.down, &p->b, b, block.k, block.n);
                const bool is_stream =
                    p->m <= MAX_TILE_ROWS / 2 && block.k <= STREAM_DEPTH && (p->m <= 2 || p->k <= STREAM_DEPTH);
                (is_stream ? OWN(multiply_stream) : OWN(multiply_block))(&block, OWN(at)(&p->a, matrix, 0, step),
                                                                         packs ? buffer : b, scatters ? results : c);
            }
            if (scatters) OWN(unpack)(p, c, results, block.n);
        }
    }
}

ALWAYS_INLINE Scalar OWN(sum_lanes)(Vector x) {
    typedef Scalar Piece __attribute__((vector_size(16)));
    union {
        Vector whole;
        Piece pieces[VECTOR_BYTES / 16];
    } split = {x};
    Piece sum = split.pieces[0];
    UNROLLED for (int i = 1; i < VECTOR_BYTES / 16; i++) sum += split.pieces[i];
    enum { LAST = 16 / sizeof(Scalar) - 1 };
    return LAST == 1 ? sum[0] + sum[1] : (sum[0] + sum[LAST - 1]) + (sum[1] + sum[LAST]);
}

// The dot products of 1 or 4 rows of a with 1 or 2 columns of b, all contiguous.
ALWAYS_INLINE void OWN(dot_tile)(const int rows, const int columns, const Product *p, const Scalar *a, const Scalar *b,
                                 Scalar *c) {
    // A single row is cut into four chains, to hide the latency of an addition as four rows do.
    enum { CHAINS = 4 };
    const int64_t k = p->k, a_down = p->a.down, b_across = p->b.across, stride = rows == 1 ? CHAINS * WIDTH : WIDTH;
    Vector sums[CHAINS][2] = {0};
    int64_t step = 0;
    for (; step + stride <= k; step += stride) {
        UNROLLED for (int i = 0; i < CHAINS; i++) {
            const int64_t at = rows == 1 ? step + i * WIDTH : step;
            Vector row = OWN(load)(a + (rows == 1 ? 0 : i * a_down) + at);
            UNROLLED for (int j = 0; j < columns; j++) sums[i][j] += row * OWN(load)(b + j * b_across + at);
        }
    }
    for (; step < k; step += WIDTH) {
        const int64_t count = min_i64(WIDTH, k - step);
        UNROLLED for (int i = 0; i < rows; i++) {
            Vector row = OWN(load_first)(a + i * a_down + step, count);
            UNROLLED for (int j = 0; j < columns; j++) sums[i][j] +=
                row * OWN(load_first)(b + j * b_across + step, count);
        }
    }
    UNROLLED for (int j = 0; j < columns; j++) {
        if (rows == 1) sums[0][j] = (sums[0][j] + sums[1][j]) + (sums[2][j] + sums[3][j]);
        UNROLLED for (int i = 0; i < rows; i++) {
            Scalar *to = c + i * p->c.down + j * p->c.across;
            const Scalar sum = OWN(sum_lanes)(sums[i][j]);
            *to = p->accumulates ? *to + sum : sum;
        }
    }
}

ALWAYS_INLINE void OWN(dot_rows)(const int rows, const Product *p, const Scalar *a, const Scalar *b, Scalar *c) {
    int64_t j = 0;
    for (; j + 2 <= p->n; j += 2) OWN(dot_tile)(rows, 2, p, a, b + j * p->b.across, c + j * p->c.across);
    if (j < p->n) OWN(dot_tile)(rows, 1, p, a, b + j * p->b.across, c + j * p->c.across);
}

// For products that `suits_dots` accepts.
NEVER_INLINE void OWN(multiply_by_dots)(const Product *p) {
    enum { DEPTH = DOT_DEPTH_BYTES / sizeof(Scalar) };
    _Alignas(CACHE_LINE) Scalar buffer[DEPTH * WIDTH / 2];
    const bool packs = p->b.down != 1;
    Product block = *p;
    for (int64_t matrix = 0; matrix < p->count; matrix++) {
        for (int64_t step = 0; step < p->k; step += DEPTH) {
            block.k = min_i64(DEPTH, p->k - step);
            block.accumulates = step > 0 || p->accumulates;
            const Scalar *a = OWN(at)(&p->a, matrix, 0, step), *b = OWN(at)(&p->b, matrix, step, 0);
            Scalar *c = OWN(at)(&p->c, matrix, 0, 0);
            if (packs) {
                transpose_block(buffer, block.k, b, p->b.down, block.k, p->n, sizeof(Scalar));
                b = buffer;
                block.b.across = block.k;
            }
            int64_t i = 0;
            for (; i + 4 <= p->m; i += 4) OWN(dot_rows)(4, &block, a + i * p->a.down, b, c + i * p->c.down);
            for (; i < p->m; i++) OWN(dot_rows)(1, &block, a + i * p->a.down, b, c + i * p->c.down);
        }
    }
}

// Handles the products whose thin side calls for another loop than tiles across c, and says whether this was one.
static bool OWN(multiply_thin)(const Product *p) {
    const Product mirror = mirrored(p);
    const bool mirror_suits_dots = suits_dots(&mirror, WIDTH);
    if (suits_dots(p, WIDTH) && !(mirror_suits_dots && p->m < p->n)) {
        OWN(multiply_by_dots)(p);
    } else if (mirror_suits_dots) {
        OWN(multiply_by_dots)(&mirror);
    } else if (is_thin(p->n, WIDTH) &&
               (p->a.down == 1 ? p->m >= WIDTH && (p->c.down == 1 || p->k >= WIDTH || p->m >= TALL)
                               : p->m >= TALL && p->k < WIDTH)) {
        OWN(multiply_by_blocks)(&mirror);
    } else {
        return false;
    }
    return true;
}

static void OWN(multiply)(const Product *p) {
    if ((p->k >= WIDTH || p->m >= WIDTH) && is_thin(min_i64(p->m, p->n), WIDTH) && OWN(multiply_thin)(p)) return;
    if (p->b.across != 1 || p->k > BLOCK_DEPTH || p->k * p->b.down > L1_BYTES / (int64_t)sizeof(Scalar)) {
        OWN(multiply_by_blocks)(p);
        return;
    }
    const Scalar *a = p->a.data, *b = p->b.data;
    Scalar *c = p->c.data;
    // A batch of matrices of one tile each needs no other loop.
    const bool is_one_tile = p->m <= MAX_TILE_ROWS && p->n <= WIDTH;
    for (int64_t i = 0; i < p->count; i++, a += p->a.next, b += p->b.next, c += p->c.next) {
        if (is_one_tile) {
            OWN(tiles)[0][p->m - 1](p, a, b, c, p->n);
        } else {
            OWN(multiply_block)(p, a, b, c);
        }
    }
}

#undef ALL_TILES
#undef NARROW_TILES
#undef WIDTH
#undef OWN
#undef Vector
#undef Scalar
