// A block is copied as planes of two of its axes, by the loop that suits their strides.
#include "kernels/simd/copy_block.h"

#include "base/shape.h"
#include "kernels/simd/moves.h"
#include "kernels/simd/transpose_tiles.h"

#if VECTOR_BYTES > 16
#include "kernels/simd/shuffle_rows.h"
#endif

enum {
    MIN_LOOP = 8,  // A shorter loop is better off outside a longer one.
    MIN_VECTOR_LOOP = 16,
};

typedef struct Plane {
    CopyAxis outer, inner;
    size_t unit;
    bool stream;
    const struct Shuffle *shuffle;
} Plane;

typedef void PlaneLoop(char *out, const char *in, const Plane *plane);

// Runs the statement with the constant `WAYS` equal to `ways`, from 2 to MAX_INTERLEAVED.
#define WITH_WAYS(ways, ...)  \
    if ((ways) == 2) {        \
        enum { WAYS = 2 };    \
        __VA_ARGS__;          \
    } else if ((ways) == 3) { \
        enum { WAYS = 3 };    \
        __VA_ARGS__;          \
    } else {                  \
        enum { WAYS = 4 };    \
        __VA_ARGS__;          \
    }

#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// Runs the statement with `to` and `from` at each position of `axis`.
#define ALONG(axis, out, in, ...)                                                                               \
    {                                                                                                           \
        char *to = out;                                                                                         \
        const char *from = in;                                                                                  \
        for (int64_t left = (axis).size; left > 0; left--, to += (axis).out_stride, from += (axis).in_stride) { \
            __VA_ARGS__;                                                                                        \
        }                                                                                                       \
    }

// Any strides and any unit.
static void move_units(char *out, const char *in, const Plane *plane) {
    const CopyAxis outer = plane->outer, inner = plane->inner;
    const size_t unit = plane->unit;
    const bool stream = plane->stream;
#define EACH_UNIT(unroll, ...)                                                                       \
    for (int64_t row = outer.size; row > 0; row--, out += outer.out_stride, in += outer.in_stride) { \
        char *to = out;                                                                              \
        const char *from = in;                                                                       \
        _Pragma(unroll) for (int64_t left = inner.size; left > 0; left--) {                          \
            __VA_ARGS__;                                                                             \
            to += inner.out_stride;                                                                  \
            from += inner.in_stride;                                                                 \
        }                                                                                            \
    }
#define EXACTLY(bytes)                                             \
    if (unit == (bytes)) {                                         \
        EACH_UNIT("GCC unroll 4", memcpy(to, from, bytes)) return; \
    }
#define UP_TO_TWICE(piece)                                          \
    if ((piece) <= VECTOR_BYTES && unit <= 2 * (piece)) {           \
        EACH_UNIT("GCC unroll 2", move_ends(to, from, unit, piece)) \
        return;                                                     \
    }
    EXACTLY(4)
    EXACTLY(8)
    EXACTLY(1)
    EXACTLY(2)
    EXACTLY(16)
    UP_TO_TWICE(2)
    UP_TO_TWICE(4)
    UP_TO_TWICE(8)
    UP_TO_TWICE(16)
    UP_TO_TWICE(32)
    EACH_UNIT("GCC unroll 1", move_run(to, from, unit, stream))
}

ALWAYS_INLINE vu8 splat_word(const char *from, size_t unit) {
    uint64_t word = 0;
    WITH_WORD(unit, word = *(const Word *)from)
    if (unit == 1) return vu8_splat((uint8_t)word);
    if (unit == 2) return (vu8)vu16_splat((uint16_t)word);
    return unit == 4 ? (vu8)vu32_splat((uint32_t)word) : (vu8)vu64_splat(word);
}

ALWAYS_INLINE void repeat_words_of(char *out, const char *in, const Plane *plane, size_t unit) {
    CopyAxis outer = plane->outer;
    const int64_t bytes = plane->inner.size * (int64_t)unit;
    if (outer.out_stride == bytes && bytes <= 4 * VECTOR_BYTES) {
        // Whole vectors run on into the next rows, which are written after them.
        const int64_t last_rows = min_i64((VECTOR_BYTES - 1) / (int)bytes + 1, outer.size);
        outer.size -= last_rows;
        if (bytes <= VECTOR_BYTES) {
            ALONG(outer, out, in, store_vector(to, splat_word(from, unit)))
        } else {
            ALONG(outer, out, in, const vu8 words = splat_word(from, unit);
                  for (int at = 0; at < 4 * VECTOR_BYTES && at < bytes; at += VECTOR_BYTES)
                      store_vector(to + at, words))
        }
        out += outer.size * bytes;
        in += outer.size * outer.in_stride;
        outer.size = last_rows;
    }
    if (bytes >= VECTOR_BYTES) {
        const bool stream = plane->stream && bytes >= MIN_STREAMED_RUN;
        ALONG(outer, out, in, write_run(to, NULL, splat_word(from, unit), unit, 0, bytes, stream))
    } else {
        ALONG(outer, out, in, for (int64_t at = 0; at < bytes; at += unit) memcpy(to + at, from, unit))
    }
}

// Each output row is one word over and over.
static void repeat_words(char *out, const char *in, const Plane *plane) {
    WITH_WORD(plane->unit, repeat_words_of(out, in, plane, sizeof(Word)))
}

// Each output row is one unit, shorter than a vector, over and over for at least two vectors.
static void repeat_units(char *out, const char *in, const Plane *plane) {
    const size_t unit = plane->unit, bytes = (size_t)plane->inner.size * unit;
    const size_t step = VECTOR_BYTES - VECTOR_BYTES % (unsigned)unit;
    ALONG(plane->outer, out, in, {
        size_t at = 0;
        for (; at < VECTOR_BYTES; at += unit) move_short(to + at, from, unit);
        const vu8 pattern = load_vector(to);
        for (; at + VECTOR_BYTES <= bytes; at += step) store_vector(to + at, pattern);
        move_short(to + at, to, bytes - at);
    })
}

// Output rows are contiguous, and take every second, third or fourth word of the input, or run through it backwards.
static void pick_words(char *out, const char *in, const Plane *plane) {
    const CopyAxis outer = plane->outer;
    const int64_t count = plane->inner.size, step = plane->inner.in_stride >> __builtin_ctzll(plane->unit);
#define PICK(step)        \
    ALONG(outer, out, in, \
          INDEPENDENT for (int64_t i = 0; i < count; i++)((Word *)to)[i] = ((const Word *)from)[i * (step)])
    WITH_WORD(plane->unit, if (step == -1) PICK(-1) else WITH_WAYS(step, PICK(WAYS)))
}

static void interleave(char *packed, const char *const *parts, int ways, int64_t count, size_t unit) {
    WITH_WORD(unit, WITH_WAYS(ways, {
                  const Word *from[WAYS];
                  for (int way = 0; way < WAYS; way++) from[way] = (const Word *)parts[way];
                  INDEPENDENT for (int64_t i = 0; i < count; i++) {
                      for (int way = 0; way < WAYS; way++) ((Word *)packed)[i * WAYS + way] = from[way][i];
                  }
              }))
}

static void deinterleave(char *const *parts, const char *packed, int ways, int64_t count, size_t unit) {
    WITH_WORD(unit, WITH_WAYS(ways, {
                  Word *to[WAYS];
                  for (int way = 0; way < WAYS; way++) to[way] = (Word *)parts[way];
                  INDEPENDENT for (int64_t i = 0; i < count; i++) {
                      for (int way = 0; way < WAYS; way++) to[way][i] = ((const Word *)packed)[i * WAYS + way];
                  }
              }))
}

// In the transposing loops the input is contiguous along the outer axis, and the output along the inner one.
static void transpose_few_rows(char *out, const char *in, const Plane *plane) {
    const char *rows[MAX_INTERLEAVED];
    for (int i = 0; i < plane->inner.size; i++) rows[i] = in + i * plane->inner.in_stride;
    interleave(out, rows, (int)plane->inner.size, plane->outer.size, plane->unit);
}

static void transpose_few_columns(char *out, const char *in, const Plane *plane) {
    char *columns[MAX_INTERLEAVED];
    for (int i = 0; i < plane->outer.size; i++) columns[i] = out + i * plane->outer.out_stride;
    deinterleave(columns, in, (int)plane->outer.size, plane->inner.size, plane->unit);
}

ALWAYS_INLINE void transpose_words_of(char *out, const char *in, Plane plane, size_t unit) {
    const int side = (int)(TILE_BYTES / unit);
    const int64_t rows = plane.inner.size, columns = plane.outer.size;
    const int64_t out_stride = plane.outer.out_stride, in_stride = plane.inner.in_stride;
    int64_t done = 0;
    if (rows < side) {
        // Each store runs on into the next output rows, which are written after it.
        for (; (columns - done - side) * out_stride >= TILE_BYTES; done += side) {
            transpose_tile(out + done * out_stride, out_stride, in + done * unit, in_stride, (int)rows, side, 1, unit);
        }
        plane.outer.size -= done;
        move_units(out + done * out_stride, in + done * unit, &plane);
    } else if (columns < side) {
        // Each load runs on into the next input rows.
        for (; (rows - done - STACKED_TILES * side) * in_stride >= TILE_BYTES; done += STACKED_TILES * side) {
            transpose_tile(out + done * unit, out_stride, in + done * in_stride, in_stride, side, (int)columns,
                           STACKED_TILES, unit);
        }
        plane.inner.size -= done;
        move_units(out + done * unit, in + done * in_stride, &plane);
    } else if (STACKED_TILES == 2 && rows >= 2 * side) {
        transpose_tiles(out, out_stride, in, in_stride, rows, columns, STACKED_TILES, unit);
    } else {
        transpose_tiles(out, out_stride, in, in_stride, rows, columns, 1, unit);
    }
}

static void transpose_words(char *out, const char *in, const Plane *plane) {
    WITH_WORD(plane->unit, transpose_words_of(out, in, *plane, sizeof(Word)))
}

// The loop for a plane that is a transposition, or NULL if none would gain.
static PlaneLoop *transposing_loop(const CopyAxis *outer, const CopyAxis *inner, int64_t unit) {
    const int64_t rows = inner->size, columns = outer->size;
    const bool has_packed_output = outer->out_stride == rows * unit && columns >= MIN_VECTOR_LOOP;
    if (has_packed_output && can_interleave(rows, unit)) return transpose_few_rows;
    if (inner->in_stride == 0) return NULL;
    if (inner->in_stride == columns * unit && rows >= MIN_VECTOR_LOOP && can_interleave(columns, unit)) {
        return transpose_few_columns;
    }
    if (rows * unit < TILE_BYTES) return has_packed_output ? transpose_words : NULL;
    return columns * unit >= TILE_BYTES || (inner->in_stride > 0 && rows > 4 * TILE_BYTES) ? transpose_words : NULL;
}

// The loop for contiguous output rows along `inner`, or NULL if none would gain.
static PlaneLoop *row_loop(const CopyAxis *inner, int64_t unit) {
    const int64_t stride = inner->in_stride;
    if (!is_word_size(unit)) {
        bool repeats = stride == 0 && unit < VECTOR_BYTES && inner->size * unit >= 8 * VECTOR_BYTES;
        return repeats ? repeat_units : NULL;
    }
    if (stride == 0) return repeat_words;
    bool is_near = stride == -unit || stride == 2 * unit || stride == 3 * unit || stride == 4 * unit;
    return is_near && inner->size >= MIN_VECTOR_LOOP ? pick_words : NULL;
}

// Of the axes but `taken`, the innermost if it is long enough, else the longest. -1 if there is none.
static int best_loop_axis(const CopyAxis *axes, int rank, int taken) {
    int best = -1;
    for (int i = rank - 1; i >= 0 && (best < 0 || axes[best].size < MIN_LOOP); i--) {
        if (i != taken && (best < 0 || axes[i].size > axes[best].size)) best = i;
    }
    return best;
}

static void for_each_plane(char *out, const char *in, const CopyAxis *axes, int rank, PlaneLoop *loop,
                           const Plane *plane) {
    if (rank == 0) {
        loop(out, in, plane);
    } else if (rank == 1) {
        ALONG(axes[0], out, in, loop(to, from, plane))
    } else {
        ALONG(axes[0], out, in, for_each_plane(to, from, axes + 1, rank - 1, loop, plane))
    }
}

#if VECTOR_BYTES > 16
static void shuffle_plane(char *out, const char *in, const Plane *plane) {
    shuffle_rows(out, in, plane->outer, plane->shuffle);
}

// False if shuffles do not suit the block.
static bool copy_by_shuffles(char *out, const char *in, const CopyAxis *axes, int rank, int64_t unit) {
    Shuffle shuffle;
    const int axis = plan_shuffle(&shuffle, axes, rank, unit);
    if (axis < 0) return false;
    for_each_plane(out, in, axes, axis, shuffle_plane, &(Plane){.outer = axes[axis], .shuffle = &shuffle});
    return true;
}
#endif

static void copy_block(char *out, const char *in, const CopyAxis *axes, int rank, size_t element_bytes, bool stream) {
    int64_t unit = (int64_t)element_bytes;
    for (; rank > 0; unit *= axes[--rank].size) {
        const CopyAxis *last = &axes[rank - 1];
        if (last->size > 1 && (last->out_stride != unit || last->in_stride != unit)) break;
    }
    if (rank == 0) {
        move_run(out, in, unit, stream);
        return;
    }
    int inner = rank - 1, outer = -1;
    PlaneLoop *loop = NULL;
    if (axes[inner].out_stride == unit) {
        for (int i = inner - 1; i >= 0 && !loop && is_word_size(unit); i--) {
            if (axes[i].in_stride == unit && (loop = transposing_loop(&axes[i], &axes[inner], unit))) outer = i;
        }
        if (!loop) loop = row_loop(&axes[inner], unit);
#if VECTOR_BYTES > 16
        if (!loop && copy_by_shuffles(out, in, axes, rank, unit)) return;
#endif
    }
    if (!loop) {
        loop = move_units;
        if (unit < LINE_BYTES) inner = best_loop_axis(axes, rank, -1);
    }
    if (outer < 0) outer = best_loop_axis(axes, rank, inner);
    const Plane plane = {outer < 0 ? (CopyAxis){.size = 1} : axes[outer], axes[inner], unit, stream};
    if (rank <= 2) {
        loop(out, in, &plane);
        return;
    }
    CopyAxis others[MAX_COPY_RANK];
    for (int i = 0, count = 0; i < rank; i++) {
        if (i != inner && i != outer) others[count++] = axes[i];
    }
    for_each_plane(out, in, others, rank - 2, loop, &plane);
}

const BlockCopier PER_ISA(block_copier) = {copy_block, interleave, deinterleave};
