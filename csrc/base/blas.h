// The package's private copy of OpenBLAS, loaded on first use. It starts no threads: callers share out the work.
#pragma once

#include "base/dtype.h"

// Routines follow Fortran's conventions: column-major matrices, every argument by address, sizes as `int`, and the
// length of each character argument at the end. Callers check their arguments, since OpenBLAS prints its complaints.
typedef void BlasGemm(const char *trans_a, const char *trans_b, const int *m, const int *n, const int *k,
                      const void *alpha, const void *a, const int *lda, const void *b, const int *ldb, const void *beta,
                      void *c, const int *ldc, size_t, size_t);
typedef void LapackGetrf(const int *m, const int *n, void *a, const int *lda, int *pivots, int *info);
typedef void LapackGetrs(const char *trans, const int *n, const int *columns, const void *a, const int *lda,
                         const int *pivots, void *b, const int *ldb, int *info, size_t);
typedef void LapackRealGesdd(const char *job, const int *m, const int *n, void *a, const int *lda, void *s, void *u,
                             const int *ldu, void *vt, const int *ldvt, void *work, const int *work_count,
                             int *int_work, int *info, size_t);
typedef void LapackComplexGesdd(const char *job, const int *m, const int *n, void *a, const int *lda, void *s, void *u,
                                const int *ldu, void *vt, const int *ldvt, void *work, const int *work_count,
                                void *real_work, int *int_work, int *info, size_t);

#define BLAS_TYPES (INEXACT_TYPES & ~HALF_TYPES)

// X(type, field, name without the precision's letter, the letters that exist)
#define BLAS_ROUTINES(X)                          \
    X(BlasGemm, gemm, "gemm", "sdcz")             \
    X(LapackGetrf, getrf, "getrf", "sdcz")        \
    X(LapackGetrs, getrs, "getrs", "sdcz")        \
    X(LapackRealGesdd, real_gesdd, "gesdd", "sd") \
    X(LapackComplexGesdd, complex_gesdd, "gesdd", "cz")

// The routines of one precision.
typedef struct Blas {
#define X(Type, field, name, letters) Type *field;
    BLAS_ROUTINES(X)
#undef X
} Blas;

// Loads the library unless that is done. False, with an error recorded, if it cannot be.
bool blas_load(void);

// Calls go between these two, on any thread, after `blas_load`. A fork waits for the threads that are between them, so
// such a thread must take no lock, allocate nothing and not enter again. `dtype` is one of BLAS_TYPES.
const Blas *blas_enter(DType dtype);
void blas_leave(void);
