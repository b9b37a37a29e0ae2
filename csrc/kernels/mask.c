#include "kernels/mask.h"

#include "base/pool.h"
#include "kernels/simd/compact.h"

enum { MIN_CHUNK_LENGTH = 16 << 10, COUNTED_CHUNKS = 8 };

uint8_t set_bit_positions[256][8];

__attribute__((constructor)) static void list_set_bits(void) {
    for (unsigned byte = 0; byte < 256; byte++) {
        uint8_t *next = set_bit_positions[byte];
        for (unsigned bits = byte; bits; bits &= bits - 1) *next++ = (uint8_t)__builtin_ctz(bits);
    }
}

static int64_t chunk_count(const CountedMask *m) {
    return m->length <= MIN_CHUNK_LENGTH ? 1 : ceil_div(m->length, m->chunk_length);
}

static int64_t length_of_chunk(const CountedMask *m, int64_t chunk) {
    return min_i64(m->chunk_length, m->length - chunk * m->chunk_length);
}

static void count_task(void *context, int64_t begin, int64_t end) {
    CountedMask *m = context;
    for (int64_t chunk = begin; chunk < end; chunk++) {
        const uint8_t *mask = m->mask + chunk * m->chunk_length;
        m->starts[chunk + 1] = FOR_CPU(compact_loops)->count(mask, length_of_chunk(m, chunk));
    }
}

void count_mask(CountedMask *m, const uint8_t *mask, int64_t length) {
    m->mask = mask;
    m->length = length;
    m->chunk_length = max_i64(even_grain(length, MIN_CHUNK_LENGTH, 64), ceil_div(length, MAX_MASK_CHUNKS));
    int64_t chunks = chunk_count(m);
    parallel_for(chunks, COUNTED_CHUNKS, count_task, m);
    m->starts[0] = 0;
    for (int64_t chunk = 0; chunk < chunks; chunk++) m->starts[chunk + 1] += m->starts[chunk];
    m->true_count = m->starts[chunks];
}

typedef struct Compaction {
    const CountedMask *m;
    char *out;
    const char *in;
    size_t item_bytes;
} Compaction;

static void compact_task(void *context, int64_t chunk, int64_t end) {
    const Compaction *job = context;
    const CountedMask *m = job->m;
    int64_t first = chunk * m->chunk_length, start = m->starts[chunk];
    FOR_CPU(compact_loops)
        ->items(job->out + start * job->item_bytes, m->starts[chunk + 1] - start, m->mask + first,
                length_of_chunk(m, chunk), job->in + first * job->item_bytes, job->item_bytes);
}

void compact_items(const CountedMask *m, void *out, const void *in, size_t item_bytes) {
    parallel_for(chunk_count(m), 1, compact_task, &(Compaction){m, out, in, item_bytes});
}

typedef struct Coordinates {
    const CountedMask *m;
    int64_t *out;
    int rank;
    const int64_t *dims;
} Coordinates;

// Turns each row of `columns` values at `in` into one with a value more, by splitting its first into a quotient and a
// remainder. `out` lies `count` values before `in`, so that nothing is overwritten before it is read.
static inline void split_first_column(int64_t *out, int64_t count, int columns, uint64_t size, bool is_narrow) {
    const int64_t *in = out + count;
    // For 32-bit operands, multiplying by the rounded-up reciprocal gives the exact quotient.
    bool multiplies = is_narrow && size > 1;
    uint64_t reciprocal = multiplies ? UINT64_MAX / size + 1 : 0;
    for (int64_t i = 0; i < count; i++, in += columns, out += columns + 1) {
        uint64_t value = in[0];
        uint64_t quotient = multiplies ? (uint64_t)((__uint128_t)value * reciprocal >> 64) : value / size;
        out[0] = (int64_t)quotient;
        out[1] = (int64_t)(value - quotient * size);
        for (int column = 1; column < columns; column++) out[column + 1] = in[column];
    }
}

static void coordinates_task(void *context, int64_t chunk, int64_t end) {
    const Coordinates *job = context;
    const CountedMask *m = job->m;
    int64_t first = chunk * m->chunk_length, count = m->starts[chunk + 1] - m->starts[chunk];
    int64_t *out = job->out + m->starts[chunk + 1] * job->rank - count;
    FOR_CPU(compact_loops)->positions(out, count, m->mask + first, length_of_chunk(m, chunk), first);
    bool is_narrow = m->length <= UINT32_MAX;
    for (int columns = 1; columns < job->rank; columns++) {
        out -= count;
        uint64_t size = job->dims[job->rank - columns];
        // Constant counts let the compiler drop the inner loop.
        if (columns == 1) {
            split_first_column(out, count, 1, size, is_narrow);
        } else if (columns == 2) {
            split_first_column(out, count, 2, size, is_narrow);
        } else {
            split_first_column(out, count, columns, size, is_narrow);
        }
    }
}

void true_coordinates(const CountedMask *m, int64_t *out, int rank, const int64_t *dims) {
    if (rank == 0 || m->true_count == 0) return;
    parallel_for(chunk_count(m), 1, coordinates_task, &(Coordinates){m, out, rank, dims});
}
