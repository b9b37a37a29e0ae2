#include "kernels/simd/rows.h"

#include <complex.h>

#include "kernels/cast.h"
#include "kernels/simd/moves.h"

enum {
    SHORT_LINE = 8,         // Lines with fewer picks are not worth a vector loop each.
    LONG_ROW_BYTES = 2048,  // From here on, aligned stores are worth their set-up.
    CACHE_LINE = 64,
    PREFETCHED_BYTES = 512,  // Of a row. The hardware follows the rest.
    SHORT_ROWS_AHEAD = 32,
    LONG_ROWS_AHEAD = 8,
};

ALWAYS_INLINE void start_next_line(const Selection *s, Cursor *at) {
    at->pick = 0;
    at->first_row += s->rows;
    if (++at->outer == s->outer) {
        at->outer = 0;
        at->first_index += s->picks;
    }
}

// Makes `*signs` negative if a coordinate is out of range, which needs no 64-bit vector comparison.
ALWAYS_INLINE int64_t row_in_line(const int64_t *limits, const void *indices, int64_t index, int index_bytes, int depth,
                                  int64_t *signs) {
    int64_t row = 0;
    for (int axis = 0; axis < depth; axis++) {
        int64_t coordinate = load_index(indices, index * depth + axis, index_bytes);
        *signs |= coordinate | (limits[axis] - 1 - coordinate);
        row = row * limits[axis] + coordinate;
    }
    return row;
}

ALWAYS_INLINE bool resolve_as(const Selection *s, const void *indices, Cursor *cursor, int64_t *restrict rows,
                              int64_t count, int index_bytes, int depth) {
    if (s->picks >= SHORT_LINE) {
        Cursor at = *cursor;
        int64_t signs = 0;
        for (int64_t done = 0; done < count;) {
            int64_t run = min_i64(count - done, s->picks - at.pick), first = at.first_index + at.pick;
            // A stepping pointer lets the compiler see that the loads are consecutive.
            const char *next = (const char *)indices + first * depth * index_bytes;
            for (int64_t i = 0; i < run; i++, next += depth * index_bytes) {
                rows[done + i] = at.first_row + row_in_line(s->limits, next, 0, index_bytes, depth, &signs);
            }
            done += run;
            if ((at.pick += run) == s->picks) start_next_line(s, &at);
        }
        if (signs >= 0) {
            *cursor = at;
            return true;
        }
    }
    Cursor at = *cursor;
    bool are_valid = true;
    for (int64_t i = 0; i < count; i++) {
        int64_t signs = 0;
        rows[i] = at.first_row + row_in_line(s->limits, indices, at.first_index + at.pick, index_bytes, depth, &signs);
        if (__builtin_expect(signs < 0, 0)) {
            rows[i] = -1;
            are_valid = false;
        }
        if (++at.pick == s->picks) start_next_line(s, &at);
    }
    *cursor = at;
    return are_valid;
}

#define DEFINE_RESOLVE(name, index_bytes, depth)                                                              \
    static bool name(const Selection *s, const void *indices, Cursor *cursor, int64_t *rows, int64_t count) { \
        return resolve_as(s, indices, cursor, rows, count, index_bytes, depth);                               \
    }
DEFINE_RESOLVE(resolve_int32, 4, 1)
DEFINE_RESOLVE(resolve_int32_pairs, 4, 2)
DEFINE_RESOLVE(resolve_int32_triples, 4, 3)
DEFINE_RESOLVE(resolve_int64, 8, 1)
DEFINE_RESOLVE(resolve_int64_pairs, 8, 2)
DEFINE_RESOLVE(resolve_int64_triples, 8, 3)
DEFINE_RESOLVE(resolve_any, s->index_bytes, s->depth)

static bool resolve(const Selection *s, const void *indices, Cursor *cursor, int64_t *rows, int64_t count) {
    static __typeof__(resolve_any) *const by_depth[2][4] = {
        {resolve_any, resolve_int32, resolve_int32_pairs, resolve_int32_triples},
        {resolve_any, resolve_int64, resolve_int64_pairs, resolve_int64_triples},
    };
    int variant = s->index_bytes >= 4 && s->depth <= 3 ? s->depth : 0;
    return by_depth[s->index_bytes == 8][variant](s, indices, cursor, rows, count);
}

ALWAYS_INLINE void move_piece(char *to, const char *from, size_t piece) {
    if (piece < VECTOR_BYTES) {
        memcpy(to, from, piece);
    } else {
        for (size_t i = 0; i < piece; i += VECTOR_BYTES) vu8_store((uint8_t *)to + i, vu8_load((uint8_t *)from + i));
    }
}

// Moves `bytes` >= `piece` bytes in pieces of that constant size, the last of which may overlap the one before it.
ALWAYS_INLINE void move_row(char *to, const char *from, size_t bytes, size_t piece) {
    if (piece == LONG_ROW_BYTES) {
        move_run(to, from, bytes, false);
        return;
    }
    if (piece == CACHE_LINE) {
        for (size_t i = 0; i + piece < bytes; i += piece) {
            move_piece(to + i, from + i, piece);
            __asm__("");  // Keeps the compiler from making this loop a call of `memcpy`.
        }
    } else if (!__builtin_constant_p(bytes) || bytes > piece) {
        move_piece(to, from, piece);
    }
    move_piece(to + bytes - piece, from + bytes - piece, piece);
}

// Runs `LOOP(bytes, piece)` with the constant piece that suits the row, and with constant bytes where they are equal.
#define WITH_PIECE_FOR(bytes, LOOP)     \
    if ((bytes) == 4)                   \
        LOOP(4, 4);                     \
    else if ((bytes) == 8)              \
        LOOP(8, 8);                     \
    else if ((bytes) >= LONG_ROW_BYTES) \
        LOOP(bytes, LONG_ROW_BYTES);    \
    else if ((bytes) > 64)              \
        LOOP(bytes, 64);                \
    else if ((bytes) > 32)              \
        LOOP(bytes, 32);                \
    else if ((bytes) > 16)              \
        LOOP(bytes, 16);                \
    else if ((bytes) == 16)             \
        LOOP(16, 16);                   \
    else if ((bytes) > 8)               \
        LOOP(bytes, 8);                 \
    else if ((bytes) > 4)               \
        LOOP(bytes, 4);                 \
    else if ((bytes) == 3)              \
        LOOP(bytes, 2);                 \
    else if ((bytes) == 2)              \
        LOOP(2, 2);                     \
    else                                \
        LOOP(1, 1)

ALWAYS_INLINE int64_t rows_ahead(size_t bytes) { return bytes > CACHE_LINE ? LONG_ROWS_AHEAD : SHORT_ROWS_AHEAD; }

ALWAYS_INLINE void prefetch_row(const char *row, size_t bytes) {
    __builtin_prefetch(row);
    if (bytes <= 16) return;
    if (bytes > PREFETCHED_BYTES) bytes = PREFETCHED_BYTES;
    for (size_t i = CACHE_LINE; i < bytes; i += CACHE_LINE) __builtin_prefetch(row + i);
    __builtin_prefetch(row + bytes - 1);
}

ALWAYS_INLINE void gather_as(char *part, const char *table, const int64_t *rows, size_t count, size_t prefetchable,
                             size_t bytes, size_t piece) {
    size_t i = 0, ahead = rows_ahead(bytes);
    for (size_t end = max_i64(min_i64(count, prefetchable - ahead), 0); i < end; i++) {
        prefetch_row(table + rows[i + ahead] * bytes, bytes);
        move_row(part + i * bytes, table + rows[i] * bytes, bytes, piece);
    }
    for (; piece <= 16 && i + 4 <= count; i += 4) {
        for (size_t k = 0; k < 4; k++) move_row(part + (i + k) * bytes, table + rows[i + k] * bytes, bytes, piece);
    }
    for (; i < count; i++) move_row(part + i * bytes, table + rows[i] * bytes, bytes, piece);
}

static void gather(char *part, const char *table, const int64_t *rows, int64_t count, size_t row_bytes,
                   int64_t prefetchable) {
#define GATHER(bytes, piece) gather_as(part, table, rows, count, prefetchable, bytes, piece)
    WITH_PIECE_FOR(row_bytes, GATHER);
}

ALWAYS_INLINE int64_t gather_words_as(WordPicks p, int64_t lines, size_t bytes, int index_bytes) {
    for (int64_t line = 0, at = 0; line < lines; line++, p.table = (const char *)p.table + p.limit * bytes) {
#define PICK_WORD                                                                          \
    {                                                                                      \
        const uint64_t index = load_index(p.indices, at, index_bytes);                     \
        if (__builtin_expect(index >= (uint64_t)p.limit, 0)) return line;                  \
        memcpy((char *)p.part + at * bytes, (const char *)p.table + index * bytes, bytes); \
    }
        const int64_t end = at + p.count;
        if (p.count < SHORT_LINE) {
            _Pragma("GCC unroll 1") for (; at < end; at++) PICK_WORD
        } else {
            _Pragma("GCC unroll 4") for (; at < end; at++) PICK_WORD
        }
    }
    return lines;
}

static int64_t gather_words(const WordPicks *p, int64_t lines, size_t word_bytes){
    WITH_WORD(word_bytes, return p -> index_bytes == 4 ? gather_words_as(*p, lines, sizeof(Word), 4)
                                                       : gather_words_as(*p, lines, sizeof(Word), 8))}
// Runs `STATEMENT` with `to` and `from` pointing at each pair of rows, of `bytes` bytes and `stride` apart in the part.
#define FOR_EACH_UPDATE(bytes, stride, STATEMENT)                                                   \
    do {                                                                                            \
        const RowUpdates all = *u;                                                                  \
        int64_t ahead = rows_ahead(bytes), prefetches = is_far ? all.count - ahead : 0;             \
        for (int64_t i = 0; i < all.count; i++) {                                                   \
            if (i < prefetches) prefetch_row((char *)table + all.rows[i + ahead] * (bytes), bytes); \
            void *to = (char *)table + all.rows[i] * (bytes);                                       \
            const void *from = (const char *)all.part + all.sources[i] * (stride);                  \
            STATEMENT;                                                                              \
        }                                                                                           \
    } while (0)

static void replace_rows(void *table, const RowUpdates *u, size_t element_bytes, bool is_far) {
    size_t row_bytes = u->row_length * element_bytes, stride = u->part_stride * element_bytes;
#define REPLACE(bytes, piece) FOR_EACH_UPDATE(bytes, stride, move_row(to, from, bytes, piece))
    WITH_PIECE_FOR(row_bytes, REPLACE);
}

#define PLAIN_QUOTIENT(x, y) ((x) / (y))
#define UNSIGNED_QUOTIENT(x, y) ((y) == 0 ? (x) : (x) / (y))
#define SIGNED_QUOTIENT(x, y) ((y) == -1 ? -(x) : UNSIGNED_QUOTIENT(x, y))

// A NaN on either side wins. In this form the choice becomes a maximum or minimum instruction, not a branch.
#define REAL_EXTREME(x, y, beats) (((x)beats(y) ? (x) : (y)) + ((x) != (x) ? (x) : -(__typeof__(x))0))
#define NO_EXTREME(x, y, beats) (x)

#define DEFINE_COMBINE(name, T, QUOTIENT, EXTREME)                                                                     \
    ALWAYS_INLINE void name##_row(T *restrict to, const T *restrict from, size_t length, Combine combine) {            \
        for (size_t i = 0; i < length; i++) {                                                                          \
            T x = to[i], y = from[i];                                                                                  \
            to[i] = combine == COMBINE_ADD   ? x + y                                                                   \
                    : combine == COMBINE_SUB ? x - y                                                                   \
                    : combine == COMBINE_MIN ? EXTREME(x, y, <)                                                        \
                    : combine == COMBINE_MAX ? EXTREME(x, y, >)                                                        \
                    : combine == COMBINE_MUL ? x * y                                                                   \
                                             : QUOTIENT(x, y);                                                         \
        }                                                                                                              \
    }                                                                                                                  \
    ALWAYS_INLINE void name##_rows_as(void *table, const RowUpdates *u, Combine combine, bool is_far, size_t length) { \
        size_t stride = u->part_stride * sizeof(T);                                                                    \
        FOR_EACH_UPDATE(length * sizeof(T), stride, name##_row(to, from, length, combine));                            \
    }

// One compact loop for all ways to combine.
#define DEFINE_COLD(name, T, QUOTIENT, EXTREME)                                                                     \
    DEFINE_COMBINE(name, T, QUOTIENT, EXTREME)                                                                      \
    __attribute__((cold)) static void name##_rows(void *table, const RowUpdates *u, Combine combine, bool is_far) { \
        name##_rows_as(table, u, combine, is_far, u->row_length);                                                   \
    }

// Also a loop of its own for each common way, for single elements, for short rows and for long ones.
#define HOT_CASE(name, combine)                                           \
    case combine:                                                         \
        if (u->row_length == 1)                                           \
            name##_rows_as(table, u, combine, is_far, 1);                 \
        else if (u->row_length < 8)                                       \
            name##_rows_as(table, u, combine, is_far, u->row_length & 7); \
        else                                                              \
            name##_rows_as(table, u, combine, is_far, u->row_length);     \
        break
#define DEFINE_HOT(name, T, QUOTIENT, EXTREME)                                                    \
    DEFINE_COLD(name, T, QUOTIENT, EXTREME)                                                       \
    static void name##_hot_rows(void *table, const RowUpdates *u, Combine combine, bool is_far) { \
        switch (combine) {                                                                        \
            HOT_CASE(name, COMBINE_ADD);                                                          \
            HOT_CASE(name, COMBINE_SUB);                                                          \
            HOT_CASE(name, COMBINE_MIN);                                                          \
            HOT_CASE(name, COMBINE_MAX);                                                          \
        default:                                                                                  \
            name##_rows(table, u, combine, is_far);                                               \
        }                                                                                         \
    }

#define ELEMENTS_CASE(name, wanted, wanted_depth, length)                                \
    if (combine == (wanted) && u->depth == (wanted_depth) && u->row_length == (length))  \
    return u->index_bytes == 4 ? name##_elements_as(*u, wanted, 4, wanted_depth, length) \
                               : name##_elements_as(*u, wanted, 8, wanted_depth, length)
#define EACH_LENGTH(name, combine)      \
    ELEMENTS_CASE(name, combine, 1, 1); \
    ELEMENTS_CASE(name, combine, 1, 2); \
    ELEMENTS_CASE(name, combine, 1, 3); \
    ELEMENTS_CASE(name, combine, 1, 4)
#define DEFINE_ELEMENTS(name, T)                                                                            \
    ALWAYS_INLINE int64_t name##_elements_as(ElementUpdates u, Combine combine, int index_bytes, int depth, \
                                             size_t length) {                                               \
        const T *from = u.part;                                                                             \
        _Pragma("GCC unroll 2") for (int64_t i = 0; i < u.count; i++, from += u.part_stride) {              \
            uint64_t row = 0;                                                                               \
            for (int axis = 0; axis < depth; axis++) {                                                      \
                const uint64_t index = load_index(u.indices, i * depth + axis, index_bytes);                \
                if (__builtin_expect(index >= (uint64_t)u.limits[axis], 0)) return i;                       \
                row = row * u.limits[axis] + index;                                                         \
            }                                                                                               \
            if (combine == COMBINE_UPDATE) {                                                                \
                memcpy((T *)u.table + row * length, from, length * sizeof(T));                              \
            } else {                                                                                        \
                name##_row((T *)u.table + row * length, from, length, combine);                             \
            }                                                                                               \
        }                                                                                                   \
        return u.count;                                                                                     \
    }                                                                                                       \
    static int64_t name##_elements(const ElementUpdates *u, Combine combine) {                              \
        EACH_LENGTH(name, COMBINE_ADD);                                                                     \
        EACH_LENGTH(name, COMBINE_MIN);                                                                     \
        EACH_LENGTH(name, COMBINE_MAX);                                                                     \
        ELEMENTS_CASE(name, COMBINE_ADD, 2, 1);                                                             \
        ELEMENTS_CASE(name, COMBINE_ADD, 3, 1);                                                             \
        ELEMENTS_CASE(name, COMBINE_UPDATE, 1, 1);                                                          \
        ELEMENTS_CASE(name, COMBINE_UPDATE, 2, 1);                                                          \
        ELEMENTS_CASE(name, COMBINE_UPDATE, 3, 1);                                                          \
        return 0;                                                                                           \
    }

DEFINE_HOT(float32, float, PLAIN_QUOTIENT, REAL_EXTREME)
DEFINE_HOT(float64, double, PLAIN_QUOTIENT, REAL_EXTREME)
DEFINE_HOT(int32, int32_t, SIGNED_QUOTIENT, REAL_EXTREME)
DEFINE_HOT(int64, int64_t, SIGNED_QUOTIENT, REAL_EXTREME)
DEFINE_COLD(int8, int8_t, SIGNED_QUOTIENT, REAL_EXTREME)
DEFINE_COLD(int16, int16_t, SIGNED_QUOTIENT, REAL_EXTREME)
DEFINE_COLD(uint8, uint8_t, UNSIGNED_QUOTIENT, REAL_EXTREME)
DEFINE_COLD(uint16, uint16_t, UNSIGNED_QUOTIENT, REAL_EXTREME)
DEFINE_COLD(uint32, uint32_t, UNSIGNED_QUOTIENT, REAL_EXTREME)
DEFINE_COLD(uint64, uint64_t, UNSIGNED_QUOTIENT, REAL_EXTREME)
DEFINE_COLD(complex64, float complex, PLAIN_QUOTIENT, NO_EXTREME)
DEFINE_COLD(complex128, double complex, PLAIN_QUOTIENT, NO_EXTREME)

static void combine_half_row(uint16_t *to, const uint16_t *from, int64_t length, DType dtype, Combine combine) {
    enum { BLOCK = 256 };
    float x[BLOCK], y[BLOCK];
    for (int64_t done = 0; done < length; done += BLOCK) {
        int64_t count = min_i64(BLOCK, length - done);
        cast_elements(DT_FLOAT32, x, dtype, to + done, count);
        cast_elements(DT_FLOAT32, y, dtype, from + done, count);
        float32_hot_rows(x, &(RowUpdates){&(int64_t){0}, &(uint16_t){0}, y, 1, count, 0}, combine, false);
        cast_elements(dtype, to + done, DT_FLOAT32, x, count);
    }
}

static void scatter(void *table, const RowUpdates *u, DType dtype, Combine combine, bool is_far) {
    static __typeof__(int8_rows) *const loops[DT_COUNT] = {
        [DT_FLOAT32] = float32_hot_rows, [DT_FLOAT64] = float64_hot_rows, [DT_INT32] = int32_hot_rows,
        [DT_INT64] = int64_hot_rows,     [DT_INT8] = int8_rows,           [DT_INT16] = int16_rows,
        [DT_UINT8] = uint8_rows,         [DT_UINT16] = uint16_rows,       [DT_UINT32] = uint32_rows,
        [DT_UINT64] = uint64_rows,       [DT_COMPLEX64] = complex64_rows, [DT_COMPLEX128] = complex128_rows,
    };
    if (combine == COMBINE_UPDATE) {
        replace_rows(table, u, dtype_size(dtype), is_far);
    } else if (dtype == DT_BOOL) {
        uint8_rows(table, u, COMBINE_MAX, is_far);
    } else if (dtype_in(dtype, HALF_TYPES)) {
        FOR_EACH_UPDATE(u->row_length * 2, u->part_stride * 2,
                        combine_half_row(to, from, u->row_length, dtype, combine));
    } else if (dtype_in(dtype, COMPLEX_TYPES) && (combine == COMBINE_ADD || combine == COMBINE_SUB)) {
        RowUpdates parts = *u;
        parts.row_length *= 2;
        parts.part_stride *= 2;
        loops[dtype_real_part(dtype)](table, &parts, combine, is_far);
    } else {
        loops[dtype](table, u, combine, is_far);
    }
}

DEFINE_ELEMENTS(float32, float)
DEFINE_ELEMENTS(float64, double)
DEFINE_ELEMENTS(int32, int32_t)
DEFINE_ELEMENTS(int64, int64_t)

static int64_t scatter_elements(const ElementUpdates *u, DType dtype, Combine combine) {
    static __typeof__(int32_elements) *const loops[DT_COUNT] = {
        [DT_FLOAT32] = float32_elements,
        [DT_FLOAT64] = float64_elements,
        [DT_INT32] = int32_elements,
        [DT_INT64] = int64_elements,
    };
    return loops[dtype] ? loops[dtype](u, combine) : 0;
}

const RowLoops PER_ISA(row_loops) = {resolve, gather, scatter, scatter_elements, gather_words};
