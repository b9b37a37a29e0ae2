#include "kernels/sparse/merge.h"

#include <string.h>

#include "base/memory.h"
#include "kernels/copy.h"

enum { CHUNK_ROWS = 4096 };

static uint8_t *steps_of(const Merge *merge, const MergeChunk *chunk) {
    return merge->steps + chunk->in[0] + chunk->in[1];
}

static void step_task(void *context, int64_t begin, int64_t end) {
    const Merge *merge = context;
    MergeChunk *chunk = &merge->chunks[begin];
    uint8_t *step = steps_of(merge, chunk);
    const int64_t *a = merge->in[0].rows, *b = merge->in[1].rows, a_end = chunk[1].in[0], b_end = chunk[1].in[1];
    int64_t i = chunk->in[0], j = chunk->in[1];
    WITH_RANK(
        merge->in[0].rank, while (i < a_end && j < b_end) {
            const bool skips_a = row_precedes(b + j * RANK, a + i * RANK, RANK);
            const bool takes_a = !skips_a, takes_b = skips_a | !row_precedes(a + i * RANK, b + j * RANK, RANK);
            *step++ = (uint8_t)(takes_a | takes_b << 1);
            i += takes_a;
            j += takes_b;
        });
    const int64_t rest = a_end - i + b_end - j;
    memset(step, i < a_end ? 1 : 2, rest);
    chunk->out = step + rest - steps_of(merge, chunk);
}

bool merge_plan(Merge *merge) {
    const int longer = merge->in[1].count > merge->in[0].count;
    const int64_t n_chunks = merge->n_chunks = ceil_div(merge->in[longer].count, CHUNK_ROWS);
    merge->bytes = (n_chunks + 1) * sizeof(MergeChunk) + merge->in[0].count + merge->in[1].count;
    MergeChunk *chunks = merge->chunks = memory_alloc(merge->bytes);
    if (!chunks) return false;
    merge->steps = (uint8_t *)(chunks + n_chunks + 1);
    chunks[0] = (MergeChunk){0};
    chunks[n_chunks] = (MergeChunk){{merge->in[0].count, merge->in[1].count}};
    for (int64_t k = 1; k < n_chunks; k++) {
        const int64_t *border = row_at(merge->in[longer], k * CHUNK_ROWS);
        for (int side = 0; side < 2; side++) {
            const int64_t end = side == longer ? k * CHUNK_ROWS : merge->in[side].count;
            chunks[k].in[side] = lower_bound(merge->in[side], chunks[k - 1].in[side], end, border, merge->in[0].rank);
        }
    }
    parallel_for(n_chunks, 1, step_task, merge);
    merge->count = 0;
    for (int64_t k = 0; k <= n_chunks; k++) {
        merge->count += chunks[k].out;
        chunks[k].out = merge->count - chunks[k].out;
    }
    return true;
}

// Sources are picked by arithmetic, since a branch on a step could not be predicted.
static inline void spread(char *out, const char *in, const uint8_t *steps, int64_t count, int side, size_t bytes) {
    const uintptr_t zero = (uintptr_t)zero_element;
    for (int64_t i = 0; i < count; i++) {
        const uintptr_t has_one = steps[i] >> side & 1;
        memcpy(out + i * bytes, (const char *)(zero + (((uintptr_t)in - zero) & -has_one)), bytes);
        in += has_one * bytes;
    }
}

static void write_task(void *context, int64_t begin, int64_t end) {
    const Merge *merge = context;
    const MergeChunk *chunk = &merge->chunks[begin];
    const uint8_t *steps = steps_of(merge, chunk);
    const int64_t count = chunk[1].out - chunk->out;
    const int64_t *a = row_at(merge->in[0], chunk->in[0]), *b = row_at(merge->in[1], chunk->in[1]);
    int64_t *rows = merge->out_rows + chunk->out * merge->in[0].rank;
    WITH_RANK(
        merge->in[0].rank, for (int64_t i = 0; i < count; i++) {
            const int64_t *sources[] = {b, a}, step = steps[i];
            memcpy(rows + i * RANK, sources[step & 1], RANK * sizeof *rows);
            a += (step & 1) * RANK;
            b += (step >> 1) * RANK;
        });
    const size_t bytes = merge->element_bytes;
    for (int side = 0; side < 2; side++) {
        char *out = merge->out_values[side] + chunk->out * bytes;
        const char *in = merge->values[side] + chunk->in[side] * bytes;
        if (bytes == 4) {
            spread(out, in, steps, count, side, 4);
        } else if (bytes == 8) {
            spread(out, in, steps, count, side, 8);
        } else {
            spread(out, in, steps, count, side, bytes);
        }
    }
}

void merge_write(Merge *merge) { parallel_for(merge->n_chunks, 1, write_task, merge); }
void merge_free(Merge *merge) { memory_free(merge->chunks, merge->bytes); }
