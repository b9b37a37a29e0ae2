#include "kernels/top_k.h"

#include <stdatomic.h>

#include "base/pool.h"
#include "base/shape.h"
#include "base/status.h"
#include "kernels/cast.h"
#include "kernels/reduce/workspace.h"
#include "kernels/simd/ranking.h"

enum {
    PIECE_LENGTH = 16 << 10,  // A longer row is cut into pieces, whose winners then meet,
    PIECE_LENGTH_PER_K = 32,  // if that leaves few enough of them.
    KEY_BLOCK = 2048,         // Short rows are made into this many keys at a time.
};

typedef struct Round {
    const TopK *job;
    const int32_t *labels;  // The index of each element, if that is not its position in its row.
    int64_t pieces;         // Of each row.
    atomic_bool has_failed;
} Round;

static void make_keys(const KeyLoops *loops, void *keys, const void *in, DType dtype, int64_t count) {
    if (dtype_size(dtype) < 4) {
        const DType wide = dtype_for_arithmetic(dtype);
        cast_elements(wide, keys, dtype, in, count);
        loops->make_keys(keys, keys, wide, count);
    } else {
        loops->make_keys(keys, in, dtype, count);
    }
}

#define EACH(name, count) _Pragma("GCC unroll 1") for (int64_t name = 0; name < (count); name++)
#define WRITE_WINNER(T, out, value)                                          \
    {                                                                        \
        const int64_t i = row * k + place, first = start + row * job.length; \
        ((T *)(out))[at + i] = (T)(value);                                   \
    }

// The longer loop is the inner one.
#define FOR_EACH_WINNER(...)                                     \
    if (rows > k) {                                              \
        EACH(place, k) EACH(row, rows) WRITE_WINNER(__VA_ARGS__) \
    } else {                                                     \
        EACH(row, rows) EACH(place, k) WRITE_WINNER(__VA_ARGS__) \
    }                                                            \
    break

// Writes `rows` results from number `item` on. The first's positions count from element `start`, which has index
// `offset`.
static void write_winners(const Round *round, int64_t item, int64_t rows, const int32_t *positions, int64_t start,
                          int64_t offset) {
    const TopK job = *round->job;
    const int32_t *labels = round->labels;
    const int64_t k = job.k, at = item * k;
#define COPY_VALUES(T) FOR_EACH_WINNER(T, job.values, ((const T *)job.in)[first + positions[i]])
    switch (dtype_size(job.dtype)) {
    case 1:
        COPY_VALUES(uint8_t);
    case 2:
        COPY_VALUES(uint16_t);
    case 4:
        COPY_VALUES(uint32_t);
    default:
        COPY_VALUES(uint64_t);
    }
#define COPY_INDICES(T) FOR_EACH_WINNER(T, job.indices, labels ? labels[first + positions[i]] : offset + positions[i])
    switch (job.index_bytes) {
    case 2:
        COPY_INDICES(int16_t);
    case 4:
        COPY_INDICES(int32_t);
    default:
        COPY_INDICES(int64_t);
    }
}

static void round_task(void *context, int64_t begin, int64_t end) {
    Round *round = context;
    const TopK *job = round->job;
    const size_t element_bytes = dtype_size(job->dtype), key_bytes = element_bytes == 8 ? 8 : 4;
    const KeyLoops *loops = key_bytes == 8 ? &FOR_CPU(ranking_loops)->wide : &FOR_CPU(ranking_loops)->narrow;
    const int64_t pieces = round->pieces, longest = ceil_div(job->length, pieces), room = longest + KEY_PADDING;
    const int64_t fitting = max_i64(KEY_BLOCK / longest, 1), rows_in_block = fitting > 64 ? fitting & -64 : fitting;
    const int64_t together = pieces == 1 ? min_i64(rows_in_block, end - begin) : 1;
    Workspace space;
    const int64_t key_count = together * longest + KEY_PADDING;
    uint64_t *words = workspace_take(
        &space, 2 * room * sizeof *words + (key_count + room) * key_bytes + (2 * room + together * job->k) * 4);
    if (!words) {
        round->has_failed = true;
        return;
    }
    char *keys = (char *)(words + 2 * room), *kept = keys + key_count * key_bytes;
    int32_t *order = (int32_t *)(kept + room * key_bytes), *winners = order + 2 * room;
    const RankingScratch scratch = {words, kept, order, order + room};
    for (int64_t item = begin; item < end;) {
        const int64_t row = item / pieces, piece = item % pieces, offset = piece * job->length / pieces;
        const int64_t length = (piece + 1) * job->length / pieces - offset, count = min_i64(together, end - item);
        const int64_t first = row * job->length + offset;
        make_keys(loops, keys, element_at(job->in, first, element_bytes), job->dtype, count * length);
        loops->rank_rows(winners, keys, count, (int32_t)length, (int32_t)job->k, &scratch);
        write_winners(round, item, count, winners, first, offset);
        item += count;
    }
    workspace_release(&space);
}

static bool run_round(const TopK *job, const int32_t *labels, int64_t pieces) {
    Round round = {job, labels, pieces};
    const int64_t grain = grain_for_bytes(12 * job->length / pieces + 50 * job->k);
    parallel_for(job->rows * pieces, even_grain(job->rows * pieces, grain, grain > 32 ? 64 : 1), round_task, &round);
    return !round.has_failed ||
           fail(ERROR_RESOURCE_EXHAUSTED, "out of memory for rows of %lld", (long long)job->length);
}

bool top_k(const TopK *job) {
    // Each piece's winners are sorted, so a piece is also long enough for that to be a small share of its cost.
    const int64_t shortest = max_i64(PIECE_LENGTH, PIECE_LENGTH_PER_K * job->k);
    const int64_t pieces =
        min_i64(job->length / shortest, max_i64(job->length / (16 * PIECE_LENGTH_PER_K * job->k), 2));
    if (pieces < 2) return run_round(job, NULL, 1);
    const int64_t winners = job->rows * pieces * job->k;
    Workspace space;
    char *values = workspace_take(&space, winners * (sizeof(int64_t) + sizeof(int32_t)));
    if (!values) return false;
    TopK heats = *job, final = *job;
    final.in = heats.values = values;
    heats.indices = values + winners * sizeof(int64_t);
    heats.index_bytes = sizeof(int32_t);
    final.length = pieces * job->k;
    const bool is_done = run_round(&heats, NULL, pieces) && run_round(&final, heats.indices, 1);
    workspace_release(&space);
    return is_done;
}
