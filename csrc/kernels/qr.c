#include "kernels/qr.h"

#include <string.h>

#include "kernels/simd/small_matrices.h"

// With fewer reflections than this, they are applied one by one.
enum { MIN_BLOCKED_STEPS = 40 };

// `panels.extra` holds the triangle that joins each panel's reflections.
typedef struct Reflections {
    Panels panels;
    char *q, *work;
} Reflections;

static int block_width(int64_t steps) { return steps < 400 ? 32 : 64; }

// Applies the panel that starts at `panel` to a stripe of `matrix`.
static void reflect(const Reflections *r, const Blas *blas, bool adjoint, int panel, char *matrix, int first,
                    int width) {
    const Panels *p = &r->panels;
    const DType dtype = p->dtype;
    const int count = (int)min_i64(p->width, p->steps - panel);
    blas->larfb("L",
                !adjoint                         ? "N"
                : dtype_in(dtype, COMPLEX_TYPES) ? "C"
                                                 : "T",
                "F", "C", &(int){p->m - panel}, &width, &count, panel_element(p, panel, panel), &p->m,
                address_of(dtype, p->extra, (int64_t)panel * p->width), &p->width,
                address_of(dtype, matrix, (int64_t)first * p->m + panel), &p->m,
                address_of(dtype, r->work, (int64_t)first * p->width), &width, 1, 1, 1, 1);
}

static void factorize_panel(void *context, const Blas *blas, int first, int width) {
    const Panels *p = context;
    const int count = (int)min_i64(width, p->steps - first);
    blas->geqrt3(&(int){p->m - first}, &count, panel_element(p, first, first), &p->m,
                 address_of(p->dtype, p->extra, (int64_t)first * p->width), &p->width, &(int){0});
    if (count < width) reflect(context, blas, true, first, p->a, first + count, width - count);
}

static void update_stripe(void *context, const Blas *blas, int first, int width) {
    const Panels *p = context;
    reflect(context, blas, true, p->first, p->a, first, width);
}

// Later panels leave these columns of the identity as they are.
static void form_q_stripe(void *context, const Blas *blas, int first, int width) {
    const Reflections *r = context;
    const Panels *p = &r->panels;
    memset(address_of(p->dtype, r->q, (int64_t)first * p->m), 0, (size_t)width * (size_t)p->m * dtype_size(p->dtype));
    for (int64_t j = first; j < first + width; j++) set_element(p->dtype, r->q, j * p->m + j, 1);
    for (int panel = (int)min_i64(first, p->steps - 1) / p->width * p->width; panel >= 0; panel -= p->width)
        reflect(r, blas, false, panel, r->q, first, width);
}

static bool factorize_one(const void *context, const Blas *blas, int64_t index, char *a) {
    const MatrixJob *job = context;
    const DType dtype = job->dtype;
    const size_t size = dtype_size(dtype);
    const int m = (int)job->m, n = (int)job->n, columns = (int)job->columns, steps = (int)min_i64(m, n),
              width = block_width(steps);
    char *q = address_of(dtype, a, job->m * n), *triangles = address_of(dtype, q, job->m * columns);
    char *work = address_of(dtype, triangles, (int64_t)steps * width),
         *r = address_of(dtype, job->factor, index * columns * n);
    transpose_matrix(dtype, a, address_of(dtype, job->a, index * m * n), m, n);
    if (steps < MIN_BLOCKED_STEPS) {
        blas->geqr2(&m, &n, a, &m, triangles, work, &(int){0});
        memcpy(q, a, (size_t)m * (size_t)steps * size);
        (blas->org2r ? blas->org2r : blas->ung2r)(&m, &columns, &steps, q, &m, triangles, work, &(int){0});
    } else {
        Reflections reflections = {{dtype, m, n, steps, width, factorize_panel, update_stripe, a, triangles}, q, work};
        factorize_by_panels(&reflections.panels, blas);
        for_each_stripe(blas, dtype, 0, columns, width, form_q_stripe, &reflections);
    }
    transpose_matrix(dtype, address_of(dtype, job->vectors, index * m * columns), q, columns, m);
    transpose_block(r, n, a, m, n, steps, size);
    for (int64_t i = 0; i < columns; i++) memset(address_of(dtype, r, i * n), 0, (size_t)min_i64(i, n) * size);
    return true;
}

bool factorize_qr(const MatrixJob *job) {
    const int64_t steps = min_i64(job->m, job->n), both = job->n + job->columns;
    if (steps == 0) {
        fill_with_identities(job->dtype, job->vectors, job->count, job->m);
        return true;
    }
    const double work = 2 * (double)job->m * (double)steps * (double)both;
    if (suits_lanes(job)) return run_in_lanes(job, FOR_CPU(small_matrices)->qr, work, NULL);
    return run_on_lapack(job, factorize_one, work, both * job->m + (both + steps) * block_width(steps), NULL);
}
