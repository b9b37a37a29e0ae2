#include "kernels/selection.h"

#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/pool.h"
#include "kernels/copy.h"
#include "kernels/layout.h"
#include "kernels/simd/rows.h"

enum {
    BLOCK = 1024,              // Positions resolved at a time.
    FAR_BYTES = 512 << 10,     // Rows spread over more than this miss the L2 cache.
    HUGE_ROW_BYTES = 1 << 20,  // Such rows are each copied by all threads.
    STAGE_BYTES = 4 << 10,     // Gathered in the cache at a time, on the way to a large output.
    CACHE_LINE = 64,
    SHARED_ROW_BYTES = 32,      // Scattering shorter rows costs little more than finding out whose they are,
    UNCACHED_BYTES = 16 << 20,  // unless they come from main memory.
    MAX_OWNERS = 8,
    DIRECT_PICKS = 16,  // Shorter lines are not worth a call each.
};

static Cursor cursor_at(const Selection *s, int64_t position) {
    if (position < s->picks) return (Cursor){.pick = position};
    int64_t line = position / s->picks, batch = line / s->outer;
    return (Cursor){position - line * s->picks, line - batch * s->outer, batch * s->picks, line * s->rows};
}

static bool is_far(const Selection *s, int64_t row_bytes) {
    int64_t lines = row_bytes >= CACHE_LINE ? s->batches * s->outer : 1;
    return lines * s->rows * row_bytes > FAR_BYTES;
}

int64_t row_at_position(const Selection *s, const void *indices, int64_t position) {
    Cursor cursor = cursor_at(s, position);
    int64_t row;
    FOR_CPU(row_loops)->resolve(s, indices, &cursor, &row, 1);
    return row;
}

typedef struct Check {
    Selection line;
    const void *indices;
    _Atomic int64_t first_bad;
} Check;

static void check_task(void *context, int64_t begin, int64_t end) {
    Check *job = context;
    Cursor cursor = {.pick = begin};
    int64_t rows[BLOCK];
    for (; begin < end; begin += BLOCK) {
        int64_t count = min_i64(BLOCK, end - begin);
        if (FOR_CPU(row_loops)->resolve(&job->line, job->indices, &cursor, rows, count)) continue;
        int64_t bad = begin, known = job->first_bad;
        while (rows[bad - begin] >= 0) bad++;
        while (bad < known && !atomic_compare_exchange_weak(&job->first_bad, &known, bad)) continue;
        return;
    }
}

int64_t find_bad_index(const Selection *s, const void *indices) {
    // All indices as one line, so that each is read once.
    Check job;
    job.line.batches = job.line.outer = 1;
    job.line.rows = s->rows;
    job.line.picks = s->batches * s->picks;
    job.line.index_bytes = s->index_bytes;
    job.line.depth = s->depth;
    for (int axis = 0; axis < s->depth; axis++) job.line.limits[axis] = s->limits[axis];
    job.indices = indices;
    atomic_init(&job.first_bad, INT64_MAX);
    parallel_for(job.line.picks, 16 * BLOCK, check_task, &job);
    return job.first_bad == INT64_MAX ? -1 : job.first_bad;
}

typedef struct Gather {
    const Selection *s;
    char *part;
    const char *table;
    const void *indices;
    int64_t row_bytes;
    int64_t block;
    int64_t block_step;  // If not zero, each block picks the rows of the last, this many bytes further on.
    bool streams, is_direct;
    atomic_bool saw_bad_index;
} Gather;

static void gather_one_by_one(char *part, const char *table, const int64_t *rows, int64_t count, int64_t row_bytes) {
    for (int64_t i = 0; i < count; i++, part += row_bytes) {
        if (rows[i] >= 0) {
            copy_bytes(part, table + rows[i] * row_bytes, row_bytes);
        } else {
            memset(part, 0, row_bytes);
        }
    }
}

// Copies row 0 in place of each that is out of range, and then zeroes those, so that no branch depends on which they
// are.
static void gather_with_gaps(char *part, const char *table, const int64_t *rows, int64_t count, int64_t row_bytes) {
    int64_t clamped[BLOCK], gaps[BLOCK], gap_count = 0;
    for (int64_t i = 0; i < count; i++) {
        clamped[i] = max_i64(rows[i], 0);
        gaps[gap_count] = i;
        gap_count += rows[i] < 0;
    }
    FOR_CPU(row_loops)->gather(part, table, clamped, count, row_bytes, count);
    for (int64_t i = 0; i < gap_count; i++) memset(part + gaps[i] * row_bytes, 0, row_bytes);
}

// Writes past the cache. Short rows are first collected, so that whole cache lines are written at once.
static void gather_streaming(const Gather *job, char *part, const char *table, const int64_t *rows, int64_t count) {
    _Alignas(CACHE_LINE) char stage[STAGE_BYTES];
    int64_t row_bytes = job->row_bytes, step = max_i64(STAGE_BYTES / row_bytes, 1);
    bool prefetches = is_far(job->s, row_bytes);
    for (int64_t done = 0; done < count; done += step) {
        int64_t staged = min_i64(step, count - done);
        if (step > 1) {
            FOR_CPU(row_loops)->gather(stage, table, rows + done, staged, row_bytes, prefetches ? count - done : 0);
        }
        const char *from = step > 1 ? stage : table + rows[done] * row_bytes;
        copy_rows(part + done * row_bytes, 0, from, 0, 1, staged * row_bytes, true);
    }
}

// Gathers single words in one step each, as far as their indices are in range. Returns the position that it reached.
static int64_t gather_directly(const Gather *job, int64_t begin, int64_t end) {
    const Selection *s = job->s;
    while (begin < end) {
        const Cursor at = cursor_at(s, begin);
        const int64_t count = min_i64(s->picks - at.pick, end - begin);
        const int64_t lines = s->outer == 1 && count == s->picks ? (end - begin) / count : 1;
        const WordPicks picks = {job->part + begin * job->row_bytes,
                                 job->table + at.first_row * job->row_bytes,
                                 (const char *)job->indices + (at.first_index + at.pick) * s->index_bytes,
                                 s->rows,
                                 count,
                                 s->index_bytes};
        const int64_t done = FOR_CPU(row_loops)->gather_words(&picks, lines, job->row_bytes);
        begin += done * count;
        if (done < lines) break;
    }
    return begin;
}

static void gather_task(void *context, int64_t begin, int64_t end) {
    Gather *job = context;
    const RowLoops *loops = FOR_CPU(row_loops);
    const char *table = job->table;
    if (job->is_direct && (begin = gather_directly(job, begin, end)) == end) return;
    Cursor cursor = cursor_at(job->s, begin);
    int64_t rows[BLOCK];
    bool are_valid = true;
    for (int64_t at = begin; at < end; at += job->block) {
        int64_t count = min_i64(job->block, end - at);
        if (at == begin || !job->block_step) {
            are_valid = loops->resolve(job->s, job->indices, &cursor, rows, count);
            if (!are_valid) job->saw_bad_index = true;
        } else {
            table += job->block_step;
        }
        char *part = job->part + at * job->row_bytes;
        if (!are_valid && job->row_bytes < STAGE_BYTES && job->s->rows > 0) {
            gather_with_gaps(part, table, rows, count, job->row_bytes);
        } else if (!are_valid || job->row_bytes >= HUGE_ROW_BYTES) {
            gather_one_by_one(part, table, rows, count, job->row_bytes);
        } else if (job->streams) {
            gather_streaming(job, part, table, rows, count);
        } else {
            loops->gather(part, table, rows, count, job->row_bytes, is_far(job->s, job->row_bytes) ? count : 0);
        }
    }
    finish_streaming(job->streams);
}

bool gather_rows(const Selection *s, void *part, const void *table, const void *indices, size_t element_bytes) {
    int64_t count = position_count(s), row_bytes = s->row_length * (int64_t)element_bytes, grain = count;
    Gather job = {s, part, table, indices, row_bytes, BLOCK, .streams = count * row_bytes >= MIN_STREAMED_BYTES};
    if (row_bytes == 0) return true;
    if (row_bytes < HUGE_ROW_BYTES && count * row_bytes > BLOCK) {
        // Prefetching starts anew in each chunk, so a large gather gets longer ones.
        grain = grain_for_bytes(2 * row_bytes + s->depth * s->index_bytes) * (job.streams ? 4 : 1);
    }
    if (s->batches == 1 && s->picks <= BLOCK && count > BLOCK && grain > BLOCK) {
        // All lines have the same indices, so blocks of whole lines need them resolved only once.
        int64_t lines = BLOCK / s->picks;
        job.block = lines * s->picks;
        job.block_step = lines * s->rows * row_bytes;
        grain = ceil_div(grain, job.block) * job.block;
    }
    job.is_direct = !job.block_step && is_word_size(row_bytes) && s->depth == 1 && s->index_bytes >= 4 &&
                    (s->outer == 1 || s->picks >= 4 * DIRECT_PICKS) && s->rows * row_bytes <= UNCACHED_BYTES / 2;
    parallel_for(count, even_grain(count, grain, job.block_step ? job.block : 1), gather_task, &job);
    return !job.saw_bad_index;
}

bool clear_superseded_rows(const Selection *s, void *part, const void *indices, size_t element_bytes) {
    size_t row_bytes = s->row_length * element_bytes, seen_bytes = s->batches * s->outer * s->rows / 8 + 1;
    uint8_t *seen = memory_alloc(seen_bytes);
    if (!seen) return false;
    memset(seen, 0, seen_bytes);
    int64_t rows[BLOCK];
    for (int64_t end = position_count(s); end > 0; end -= BLOCK) {
        int64_t begin = max_i64(end - BLOCK, 0);
        Cursor cursor = cursor_at(s, begin);
        FOR_CPU(row_loops)->resolve(s, indices, &cursor, rows, end - begin);
        for (int64_t position = end - 1; position >= begin; position--) {
            int64_t row = rows[position - begin];
            if (row < 0) continue;
            if (seen[row / 8] >> row % 8 & 1) memset((char *)part + position * row_bytes, 0, row_bytes);
            seen[row / 8] |= 1 << row % 8;
        }
    }
    memory_free(seen, seen_bytes);
    return true;
}

typedef struct Scatter {
    const Selection *s;
    void *table;
    const void *indices;
    const char *part;
    int64_t part_stride;
    DType dtype;
    Combine combine;
    int64_t row_bytes;
    atomic_bool saw_bad_index;
} Scatter;

static uint16_t all_sources[BLOCK];

__attribute__((constructor)) static void number_sources(void) {
    for (int i = 0; i < BLOCK; i++) all_sources[i] = (uint16_t)i;
}

// Applies those of positions [begin, end) that pick a row in [first_row, end_row).
static void scatter_range(Scatter *job, int64_t begin, int64_t end, int64_t first_row, int64_t end_row) {
    const RowLoops *loops = FOR_CPU(row_loops);
    Cursor cursor = cursor_at(job->s, begin);
    int64_t rows[BLOCK];
    uint16_t sources[BLOCK];
    for (; begin < end; begin += BLOCK) {
        int64_t count = min_i64(BLOCK, end - begin);
        const char *part = job->part + begin * job->part_stride * (int64_t)dtype_size(job->dtype);
        RowUpdates updates = {rows, all_sources, part, count, job->s->row_length, job->part_stride};
        bool are_valid = loops->resolve(job->s, job->indices, &cursor, rows, count);
        if (!are_valid) job->saw_bad_index = true;
        if (!are_valid || end_row != INT64_MAX) {
            int64_t kept = 0;
            for (int64_t i = 0; i < count; i++) {
                int64_t row = rows[i];
                rows[kept] = row;
                sources[kept] = (uint16_t)i;
                kept += (uint64_t)(row - first_row) < (uint64_t)(end_row - first_row);
            }
            updates.sources = sources;
            updates.count = kept;
        }
        loops->scatter(job->table, &updates, job->dtype, job->combine, is_far(job->s, job->row_bytes));
    }
}

// Applies a line's first positions in one step each, and returns how many.
static int64_t scatter_directly(const Scatter *job, int64_t line) {
    const Selection *s = job->s;
    const ElementUpdates updates = {
        .table = (char *)job->table + line * s->rows * job->row_bytes,
        .indices = (const char *)job->indices + (line ? line / s->outer : 0) * s->picks * s->depth * s->index_bytes,
        .part = job->part + line * s->picks * job->part_stride * (int64_t)dtype_size(job->dtype),
        .limits = {s->limits[0], s->depth > 1 ? s->limits[1] : 0, s->depth > 2 ? s->limits[2] : 0},
        .count = s->picks,
        .row_length = s->row_length,
        .depth = s->depth,
        .part_stride = job->part_stride,
        .index_bytes = s->index_bytes,
    };
    return FOR_CPU(row_loops)->scatter_elements(&updates, job->dtype, job->combine);
}

static void scatter_lines(void *context, int64_t begin, int64_t end) {
    Scatter *job = context;
    const Selection *s = job->s;
    int64_t position = begin * s->picks;
    if (s->depth > 0 && s->index_bytes >= 4 && s->picks >= DIRECT_PICKS && s->rows * job->row_bytes <= UNCACHED_BYTES) {
        for (int64_t line = begin; line < end && position == line * s->picks; line++) {
            position += scatter_directly(job, line);
        }
    }
    if (position < end * s->picks) scatter_range(job, position, end * s->picks, 0, INT64_MAX);
}

// Each owner of a range of rows reads all indices, so a row still gets its updates in order.
static void scatter_owned_rows(void *context, int64_t begin, int64_t end) {
    Scatter *job = context;
    scatter_range(job, 0, job->s->picks, begin, end);
}

static int64_t line_cost(const Selection *s, int64_t row_bytes) {
    return s->picks * (3 * row_bytes + (int64_t)s->depth * s->index_bytes);
}

static bool shares_line(const Selection *s, int64_t row_bytes) {
    return line_cost(s, row_bytes) > FAR_BYTES / 2 && s->rows > 1 && pool_size() > 1 &&
           (row_bytes >= SHARED_ROW_BYTES || s->rows * row_bytes > UNCACHED_BYTES);
}

// What one thread is about to change all over is best written by it, since the other cores' caches are far away.
void start_table(const Selection *s, void *table, const void *from, int step, size_t element_bytes) {
    const int64_t lines = s->batches * s->outer, row_bytes = s->row_length * (int64_t)element_bytes;
    const int64_t count = lines * s->rows * s->row_length, bytes = count * (int64_t)element_bytes;
    const CopyAxis all = {count, (int64_t)element_bytes, step * (int64_t)element_bytes};
    if (count == 0) return;
    if (lines == 1 && bytes <= UNCACHED_BYTES / 4 && !shares_line(s, row_bytes) &&
        s->picks * max_i64(row_bytes, CACHE_LINE) > bytes / 8) {
        FOR_CPU(block_copier)->copy(table, from, &all, 1, element_bytes, false);
    } else if (step) {
        copy_bytes(table, from, bytes);
    } else {
        fill_elements(table, from, element_bytes, count);
    }
}

bool scatter_rows(const Selection *s, void *table, const void *indices, const void *part, int64_t part_stride,
                  DType dtype, Combine combine) {
    int64_t lines = s->batches * s->outer, row_bytes = s->row_length * (int64_t)dtype_size(dtype);
    if (lines == 0 || s->picks == 0 || row_bytes == 0) return true;
    Scatter job = {s, table, indices, part, part_stride, dtype, combine, row_bytes};
    if (lines > 1) {
        parallel_for_items(lines, line_cost(s, row_bytes), scatter_lines, &job);
    } else if (shares_line(s, row_bytes)) {
        parallel_for(s->rows, ceil_div(s->rows, min_i64(pool_size(), MAX_OWNERS)), scatter_owned_rows, &job);
    } else {
        scatter_lines(&job, 0, 1);
    }
    return !job.saw_bad_index;
}
