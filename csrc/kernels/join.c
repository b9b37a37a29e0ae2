// The whole is cut into blocks that fit the L1 cache, and each part that a block overlaps makes one pass over it.
#include "kernels/join.h"

#include "base/pool.h"
#include "kernels/copy.h"

enum {
    MAX_BLOCK_HEIGHT = 128,  // Of a block that is narrower than the whole.
    MIN_PASS_BYTES = 512,    // What a part should move in one pass, to be worth the call.
    MIN_VECTOR_ROWS = 16,
    STAGE_BYTES = 2 * COPY_BLOCK_BYTES,
};

typedef struct Joining {
    char *whole;
    const Part *parts;
    int count;
    bool joins, stream;
    bool has_one_word_each;  // Each part is a column of words of one size.
    int64_t rows, row_bytes;
    int64_t block_rows, block_bytes, blocks_across;
} Joining;

// The first part that ends after byte `offset` of a row.
static int part_at(const Joining *job, int64_t offset) {
    int low = 0, high = job->count - 1;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (job->parts[middle].start + job->parts[middle].bytes > offset) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return low;
}

static inline void move_rows(bool inward, char *near, int64_t near_stride, char *far, int64_t far_stride, int64_t rows,
                             int64_t bytes, bool stream) {
    if (inward) {
        copy_rows(near, near_stride, far, far_stride, rows, bytes, stream);
    } else {
        copy_rows(far, far_stride, near, near_stride, rows, bytes, stream);
    }
}

// Moves bytes [begin, end) of `rows` rows, from `row` on.
static inline void move_pieces(const Joining *job, int64_t row, int64_t rows, int64_t begin, int64_t end) {
    char *whole = job->whole + row * job->row_bytes;
    for (int i = begin == 0 ? 0 : part_at(job, begin); i < job->count && job->parts[i].start < end; i++) {
        const Part *part = &job->parts[i];
        const int64_t start = max_i64(begin, part->start), stop = min_i64(end, part->start + part->bytes);
        move_rows(job->joins, whole + start, job->row_bytes, part->data + row * part->bytes + (start - part->start),
                  part->bytes, rows, stop - start, job->stream);
    }
}

static void interleave_columns(const Joining *job, int64_t row, int64_t rows) {
    const int64_t unit = job->parts[0].bytes;
    char *columns[MAX_INTERLEAVED], *whole = job->whole + row * job->row_bytes;
    for (int i = 0; i < job->count; i++) columns[i] = job->parts[i].data + row * unit;
    if (job->joins) {
        FOR_CPU(block_copier)->interleave(whole, (const char *const *)columns, job->count, rows, unit);
    } else {
        FOR_CPU(block_copier)->deinterleave(columns, whole, job->count, rows, unit);
    }
}

// Lines the columns up as the rows of a buffer, which is the transpose of the block.
static void transpose_columns(const Joining *job, int64_t row, int64_t rows, int64_t begin, int64_t end) {
    _Alignas(64) char stage[STAGE_BYTES];
    const int64_t unit = job->parts[0].bytes, columns = (end - begin) / unit, run = rows * unit;
    const Part *parts = &job->parts[begin / unit];
    char *whole = job->whole + row * job->row_bytes + begin;
    if (!job->joins) {
        const CopyAxis axes[] = {{columns, run, unit}, {rows, unit, job->row_bytes}};
        FOR_CPU(block_copier)->copy(stage, whole, axes, 2, unit, false);
    }
    for (int64_t i = 0; i < columns; i++) {
        move_rows(job->joins, stage + i * run, run, parts[i].data + row * unit, run, 1, run, false);
    }
    if (job->joins) {
        const CopyAxis axes[] = {{rows, job->row_bytes, unit}, {columns, unit, run}};
        FOR_CPU(block_copier)->copy(whole, stage, axes, 2, unit, false);
    }
}

static inline void move_block(const Joining *job, int64_t row, int64_t rows, int64_t begin, int64_t end) {
    if (!job->has_one_word_each) {
        move_pieces(job, row, rows, begin, end);
    } else if (job->count <= MAX_INTERLEAVED) {
        interleave_columns(job, row, rows);
    } else {
        transpose_columns(job, row, rows, begin, end);
    }
}

static void move_blocks(void *context, int64_t begin, int64_t end) {
    const Joining *job = context;
    for (int64_t block = begin; block < end; block++) {
        const int64_t row = block / job->blocks_across * job->block_rows;
        const int64_t start = block % job->blocks_across * job->block_bytes;
        move_block(job, row, min_i64(job->block_rows, job->rows - row), start,
                   min_i64(start + job->block_bytes, job->row_bytes));
    }
    finish_streaming(job->stream);
}

static void move_in_blocks(Joining *job) {
    job->stream = job->rows * job->row_bytes >= MIN_STREAMED_BYTES;
    const int64_t rows_for_a_pass =
        min_i64(ceil_div((int64_t)MIN_PASS_BYTES * job->count, job->row_bytes), MAX_BLOCK_HEIGHT);
    job->block_rows = min_i64(max_i64(COPY_BLOCK_BYTES / job->row_bytes, rows_for_a_pass), job->rows);
    job->block_bytes = STAGE_BYTES / job->block_rows;
    job->block_bytes = job->block_bytes >= job->row_bytes ? job->row_bytes : job->block_bytes / 64 * 64;
    job->blocks_across = ceil_div(job->row_bytes, job->block_bytes);
    const int64_t blocks = ceil_div(job->rows, job->block_rows) * job->blocks_across;
    parallel_for_items(blocks, 2 * job->rows * job->row_bytes / blocks, move_blocks, job);
}

static inline void move_parts(void *whole, int64_t rows, const Part *parts, int count, bool joins) {
    Joining job = {whole, parts,        count,
                   joins, .rows = rows, .row_bytes = parts[count - 1].start + parts[count - 1].bytes};
    job.has_one_word_each = count > 1 && rows >= MIN_VECTOR_ROWS && is_word_size(parts[0].bytes);
    for (int i = 1; job.has_one_word_each && i < count; i++) job.has_one_word_each = parts[i].bytes == parts[0].bytes;
    if (rows * job.row_bytes <= COPY_BLOCK_BYTES) {
        move_block(&job, 0, rows, 0, job.row_bytes);
    } else {
        move_in_blocks(&job);
    }
}

void join_parts(void *whole, int64_t rows, const Part *parts, int count) {
    move_parts(whole, rows, parts, count, true);
}

void split_parts(void *whole, int64_t rows, const Part *parts, int count) {
    move_parts(whole, rows, parts, count, false);
}
