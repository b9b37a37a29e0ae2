#include "kernels/sort.h"

#include <stdatomic.h>
#include <string.h>

#include "base/pool.h"
#include "base/shape.h"
#include "base/status.h"
#include "kernels/layout.h"
#include "kernels/reduce/workspace.h"
#include "kernels/simd/ranking.h"
#include "kernels/simd/sorting.h"

enum {
    SHARED_LENGTH = 8192,  // From this length on, threads may share a row,
    MAX_PIECES = 256,      // which is split into at most this many pieces.
    ELEMENT_COST = 32,     // In streamed bytes.
    SHORT_ROW = 96,        // Rows up to this long are sorted side by side, as columns.
    COLUMNS_BYTES = 24 << 10,
};

typedef struct Sorting {
    Sort job;
    const SortLoops *loops;
    size_t bytes;
    atomic_bool has_failed;
    // For a shared row.
    void *spare;
    Piece *pieces;
    int64_t piece_count;
} Sorting;

static void encode_task(void *context, int64_t begin, int64_t end) {
    const Sorting *s = context;
    s->loops->encode(element_at(s->job.out, begin, s->bytes), element_at(s->job.in, begin, s->bytes), end - begin,
                     s->job.dtype, s->job.is_descending);
}

static void decode(const Sorting *s, int64_t first, int64_t count) {
    s->loops->decode(element_at(s->job.out, first, s->bytes), count, s->job.dtype, s->job.is_descending);
}

// Returns how many of the rows it has sorted.
static int64_t sort_as_columns(const Sorting *s, char *keys, int64_t rows) {
    _Alignas(64) char columns[COLUMNS_BYTES];
    const int64_t length = s->job.length, row_bytes = length * (int64_t)s->bytes;
    const int64_t most = min_i64(COLUMNS_BYTES / row_bytes, 256), total = rows & -SORTED_COLUMNS;
    for (int64_t done = 0, width; done < total; done += width, keys += width * row_bytes) {
        width = min_i64(most, total - done) & -SORTED_COLUMNS;
        transpose_block(columns, width, keys, length, width, length, s->bytes);
        s->loops->sort_columns(columns, (int)length, width);
        transpose_block(keys, length, columns, width, length, width, s->bytes);
    }
    return total;
}

static void rows_task(void *context, int64_t begin, int64_t end) {
    Sorting *s = context;
    const int64_t length = s->job.length;
    Workspace space;
    void *spare = workspace_take(&space, length * s->bytes);
    if (!spare) {
        s->has_failed = true;
        return;
    }
    encode_task(s, begin * length, end * length);
    int64_t row = begin;
    if (length <= SHORT_ROW) row += sort_as_columns(s, element_at(s->job.out, begin * length, s->bytes), end - begin);
    for (; row < end; row++) {
        void *keys = element_at(s->job.out, row * length, s->bytes);
        s->loops->sort(keys, spare, s->loops->whole_row(keys, length));
    }
    decode(s, begin * length, (end - begin) * length);
    workspace_release(&space);
}

static void split_task(void *context, int64_t index, int64_t end) {
    const Sorting *s = context;
    s->pieces[s->piece_count + index] = s->loops->split(s->job.out, s->spare, &s->pieces[index]);
}

static void piece_task(void *context, int64_t index, int64_t end) {
    const Sorting *s = context;
    s->loops->sort(s->job.out, s->spare, s->pieces[index]);
    decode(s, s->pieces[index].first, s->pieces[index].count);
}

// Sorts and decodes one row of keys. A row of few values is counted, which takes less than splitting it would.
static void sort_shared_row(Sorting *s) {
    Piece pieces[MAX_PIECES];
    pieces[0] = s->loops->whole_row(s->job.out, s->job.length);
    s->pieces = pieces;
    const int64_t wanted =
        is_countable(&pieces[0]) ? 1 : min_i64(min_i64(16 * (int64_t)pool_size(), MAX_PIECES), s->job.length / 2048);
    for (s->piece_count = 1; s->piece_count < wanted; s->piece_count *= 2) {
        parallel_for(s->piece_count, 1, split_task, s);
    }
    parallel_for(s->piece_count, 1, piece_task, s);
    s->pieces = NULL;
}

void sort_keys(void *keys, void *spare, DType dtype, int64_t count) {
    const SortLoops *loops = &(*FOR_CPU(sort_table))[dtype == DT_INT64];
    if (count < SHARED_LENGTH) {
        loops->sort(keys, spare, loops->whole_row(keys, count));
    } else {
        sort_shared_row(&(Sorting){{keys, keys, dtype, false, 1, count}, loops, dtype_size(dtype), .spare = spare});
    }
}

static bool shares_rows(const Sort *job) {
    return job->length >= SHARED_LENGTH && job->rows < 2 * (int64_t)pool_size();
}

// Rows that threads are to share go one after another.
static bool for_each_row(Sorting *s, RangeTask task) {
    const int64_t grain = grain_for_bytes(ELEMENT_COST * (s->job.length + 1));
    if (shares_rows(&s->job)) {
        for (int64_t row = 0; row < s->job.rows; row++) task(s, row, row + 1);
    } else {
        parallel_for(s->job.rows, even_grain(s->job.rows, grain, s->job.length <= SHORT_ROW ? 4 * SORTED_COLUMNS : 1),
                     task, s);
    }
    return !s->has_failed || fail(ERROR_RESOURCE_EXHAUSTED, "out of memory for rows of %lld", (long long)s->job.length);
}

bool sort_rows(const Sort *job) {
    const size_t bytes = dtype_size(job->dtype), row_bytes = job->length * bytes;
    Sorting s = {*job, &(*FOR_CPU(sort_table))[bytes == 8], bytes};
    if (!shares_rows(job)) return for_each_row(&s, rows_task);
    if (!(s.spare = memory_alloc(row_bytes))) return false;
    for (int64_t row = 0; row < job->rows; row++) {
        s.job.in = element_at(job->in, row, row_bytes);
        s.job.out = element_at(job->out, row, row_bytes);
        parallel_for_items(job->length, 2 * (int64_t)bytes, encode_task, &s);
        sort_shared_row(&s);
    }
    memory_free(s.spare, row_bytes);
    return true;
}

static void order_task(void *context, int64_t begin, int64_t end) {
    Sorting *s = context;
    const KeyLoops *loops = s->bytes == 8 ? &FOR_CPU(ranking_loops)->wide : &FOR_CPU(ranking_loops)->narrow;
    const int64_t length = s->job.length, room = length + KEY_PADDING, count = (end - begin) * length;
    Workspace space;
    uint64_t *words = workspace_take(&space, 2 * room * sizeof *words + (count + KEY_PADDING) * s->bytes);
    if (!words) {
        s->has_failed = true;
        return;
    }
    uint32_t *keys = (uint32_t *)(words + 2 * room);
    loops->make_keys(keys, element_at(s->job.in, begin * length, s->bytes), s->job.dtype, count);
    // The ranking loops put the largest key first.
    for (size_t i = 0, flipped = s->job.is_descending ? 0 : count * s->bytes / 4; i < flipped; i++) keys[i] = ~keys[i];
    loops->rank_rows((int32_t *)s->job.out + begin * length, keys, end - begin, (int32_t)length, (int32_t)length,
                     &(RankingScratch){words});
    workspace_release(&space);
}

bool argsort_rows(const Sort *job) { return for_each_row(&(Sorting){*job, NULL, dtype_size(job->dtype)}, order_task); }
