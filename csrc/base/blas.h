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
typedef void BlasTrsm(const char *side, const char *part, const char *trans, const char *diagonal, const int *m,
                      const int *n, const void *alpha, const void *a, const int *lda, void *b, const int *ldb, size_t,
                      size_t, size_t, size_t);
typedef void BlasTrsv(const char *part, const char *trans, const char *diagonal, const int *n, const void *a,
                      const int *lda, void *x, const int *step, size_t, size_t, size_t);
typedef void LapackLaswp(const int *n, void *a, const int *lda, const int *first, const int *last, const int *pivots,
                         const int *step);
typedef void LapackPotrf(const char *part, const int *n, void *a, const int *lda, int *info, size_t);
typedef void LapackGttrf(const int *n, void *below, void *diagonal, void *above, void *fill, int *pivots, int *info);
typedef void LapackGttrs(const char *trans, const int *n, const int *columns, const void *below, const void *diagonal,
                         const void *above, const void *fill, const int *pivots, void *b, const int *ldb, int *info,
                         size_t);
typedef void LapackGeqr2(const int *m, const int *n, void *a, const int *lda, void *tau, void *work, int *info);
typedef void LapackOrg2r(const int *m, const int *n, const int *k, void *a, const int *lda, const void *tau, void *work,
                         int *info);
typedef void LapackGeqrt3(const int *m, const int *n, void *a, const int *lda, void *t, const int *ldt, int *info);
typedef void LapackLarfb(const char *side, const char *trans, const char *direction, const char *storage, const int *m,
                         const int *n, const int *k, const void *v, const int *ldv, const void *t, const int *ldt,
                         void *c, const int *ldc, void *work, const int *ldwork, size_t, size_t, size_t, size_t);
typedef void LapackSyevd(const char *job, const char *part, const int *n, void *a, const int *lda, void *values,
                         void *work, const int *work_count, int *int_work, const int *int_count, int *info, size_t,
                         size_t);
typedef void LapackHeevd(const char *job, const char *part, const int *n, void *a, const int *lda, void *values,
                         void *work, const int *work_count, void *real_work, const int *real_count, int *int_work,
                         const int *int_count, int *info, size_t, size_t);
typedef void LapackRealGeev(const char *left_job, const char *right_job, const int *n, void *a, const int *lda,
                            void *real_parts, void *imaginary_parts, void *left, const int *ldleft, void *right,
                            const int *ldright, void *work, const int *work_count, int *info, size_t, size_t);
typedef void LapackComplexGeev(const char *left_job, const char *right_job, const int *n, void *a, const int *lda,
                               void *values, void *left, const int *ldleft, void *right, const int *ldright, void *work,
                               const int *work_count, void *real_work, int *info, size_t, size_t);
typedef void LapackComplexGees(const char *job, const char *sort, const void *select, const int *n, void *a,
                               const int *lda, int *selected, void *values, void *vectors, const int *ldvectors,
                               void *work, const int *work_count, void *real_work, int *flags, int *info, size_t,
                               size_t);

#define BLAS_TYPES (INEXACT_TYPES & ~HALF_TYPES)

// X(type, field, name without the precision's letter, the letters that exist)
#define BLAS_ROUTINES(X)                             \
    X(BlasGemm, gemm, "gemm", "sdcz")                \
    X(LapackGetrf, getrf, "getrf", "sdcz")           \
    X(LapackGetrs, getrs, "getrs", "sdcz")           \
    X(BlasTrsm, trsm, "trsm", "sdcz")                \
    X(BlasTrsv, trsv, "trsv", "sd")                  \
    X(LapackLaswp, laswp, "laswp", "sdcz")           \
    X(LapackPotrf, potrf, "potrf", "sdcz")           \
    X(LapackGttrf, gttrf, "gttrf", "sdcz")           \
    X(LapackGttrs, gttrs, "gttrs", "sdcz")           \
    X(LapackGeqr2, geqr2, "geqr2", "sdcz")           \
    X(LapackOrg2r, org2r, "org2r", "sd")             \
    X(LapackOrg2r, ung2r, "ung2r", "cz")             \
    X(LapackGeqrt3, geqrt3, "geqrt3", "sdcz")        \
    X(LapackLarfb, larfb, "larfb", "sdcz")           \
    X(LapackSyevd, syevd, "syevd", "sd")             \
    X(LapackHeevd, heevd, "heevd", "cz")             \
    X(LapackRealGeev, real_geev, "geev", "sd")       \
    X(LapackComplexGeev, complex_geev, "geev", "cz") \
    X(LapackComplexGees, gees, "gees", "z")          \
    X(LapackRealGesdd, real_gesdd, "gesdd", "sd")    \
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
