#include "kernels/sparse/coordinates.h"

#include <stdatomic.h>
#include <stddef.h>

enum { NOT_FOUND = -1 };

// Keeps the lowest position, whichever thread finds it. As unsigned, NOT_FOUND is above them all.
static void report(_Atomic uint64_t *lowest, uint64_t position) {
    uint64_t seen = *lowest;
    while (position < seen && !atomic_compare_exchange_weak(lowest, &seen, position)) continue;
}

typedef struct DescentSearch {
    Coordinates of;
    int64_t columns;
    bool is_strict;
    _Atomic uint64_t found;
} DescentSearch;

static void descent_task(void *context, int64_t begin, int64_t end) {
    DescentSearch *job = context;
    const Coordinates of = job->of;
    const bool is_strict = job->is_strict;
    if (job->found < (uint64_t)begin) return;
    WITH_RANK(
        job->columns, for (int64_t i = max_i64(begin, 1); i < end; i++) {
            const int64_t *row = row_at(of, i), *previous = row - of.rank;
            if (is_strict ? row_precedes(previous, row, RANK) : !row_precedes(row, previous, RANK)) continue;
            report(&job->found, i);
            return;
        });
}

int64_t find_descent(Coordinates of, int64_t first, int64_t columns, bool is_strict) {
    DescentSearch job = {{of.rows + first, of.count, of.rank}, columns, is_strict, NOT_FOUND};
    parallel_for_items(of.count, 8 * of.rank, descent_task, &job);
    return (int64_t)job.found;
}

typedef struct OutsideSearch {
    Coordinates of;
    const int64_t *shape, *strides;
    int64_t *offsets;
    _Atomic uint64_t found;
} OutsideSearch;

static void outside_task(void *context, int64_t begin, int64_t end) {
    OutsideSearch *job = context;
    const int64_t *restrict rows = job->of.rows, *restrict shape = job->shape;
    const int64_t *restrict strides = job->offsets ? job->strides : shape;
    int64_t *restrict offsets = job->offsets;
    WITH_RANK(
        job->of.rank, for (int64_t i = begin; i < end; i++) {
            int64_t offset = 0;
            for (int64_t axis = 0; axis < RANK; axis++) {
                const int64_t coordinate = rows[i * RANK + axis];
                offset += coordinate * strides[axis];
                if ((uint64_t)coordinate < (uint64_t)shape[axis]) continue;
                report(&job->found, i);
                return;
            }
            if (offsets) offsets[i] = offset;
        });
}

int64_t find_outside(Coordinates of, const int64_t *shape, const int64_t *strides, int64_t *offsets) {
    OutsideSearch job = {of, shape, strides, offsets, NOT_FOUND};
    parallel_for(of.count, grain_for_rows(of.rank), outside_task, &job);
    return (int64_t)job.found;
}

typedef struct Unravelling {
    int64_t *rows;
    const int64_t *offsets, *shape;
    int rank;
} Unravelling;

static void unravel_task(void *context, int64_t begin, int64_t end) {
    const Unravelling job = *(Unravelling *)context;
    WITH_RANK(
        job.rank, for (int64_t i = begin; i < end; i++) {
            uint64_t rest = job.offsets[i];
            for (int64_t axis = RANK - 1; axis > 0; axis--) {
                // Many CPUs divide 32-bit numbers several times faster.
                const uint64_t size = job.shape[axis];
                const uint64_t quotient = (rest | size) >> 32 ? rest / size : (uint32_t)rest / (uint32_t)size;
                job.rows[i * RANK + axis] = (int64_t)(rest - quotient * size);
                rest = quotient;
            }
            job.rows[i * RANK] = (int64_t)rest;
        });
}

void unravel_offsets(int64_t *rows, const int64_t *offsets, int64_t count, int rank, const int64_t *shape) {
    if (rank) parallel_for(count, grain_for_rows(rank), unravel_task, &(Unravelling){rows, offsets, shape, rank});
}
