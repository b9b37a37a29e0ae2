// Factorisations of small real matrices, one in each lane of a vector, where LAPACK spends most of its time setting up.
#pragma once

#include "base/cpu.h"
#include "kernels/factorize.h"

enum { MAX_LANE_SIDE = 16, MIN_FULL_LANES = 4 };

// What stands in for a zero pivot when all of them are zero.
#define SMALLEST_NUDGE 1e-30

static inline bool suits_lanes(const MatrixJob *job) {
    const int64_t side = max_i64(max_i64(job->m, job->n), job->columns);
    return dtype_in(job->dtype, FLOAT_TYPES) && side <= (job->count < MIN_FULL_LANES ? 8 : MAX_LANE_SIDE);
}

// Each does the job of the kernel of the like name in `kernels/`.
typedef struct SmallMatrices {
    LaneTask *eliminate, *solve_triangular, *cholesky, *qr, *eigh;
} SmallMatrices;

DECLARE_PER_ISA(const SmallMatrices, small_matrices);
