// Picks the kernel for a product, and shares large products and batches out over the pool.
#include "kernels/gemm.h"

#include <limits.h>
#include <string.h>

#include "base/blas.h"
#include "base/memory.h"
#include "base/pool.h"
#include "kernels/cast.h"
#include "kernels/simd/product.h"

enum {
    // OpenBLAS copies its operands first, which pays once a product has this many multiplications for each element of
    // its three matrices. For square matrices that is a third of the side.
    BLAS_MIN_INTENSITY = 64,
    // Complex products have only a plain loop of their own, used up to this many multiplications.
    COMPLEX_LOOP_MAX_WORK = 128,
    // A complex b of up to this many elements may become a real one of four times as many.
    MAX_EXPANDED = 2048,
    // What `cost_of` gives for about 8 microseconds of work.
    CHUNK_COST = 450000,
    // A product in t parts is cut again only while a side is longer than t times this, since parts repeat the copying.
    PART_SIDE = 64,
    // Cutting along k costs a second pass, so it counts as this many times shorter than it is.
    DEPTH_DISCOUNT = 8,
    MAX_PARTS = 256,
    // With fewer matrices than this, a batch of large products is shared out by parts of matrices.
    MIN_MATRICES_TO_SHARE = 8,
};

// Time, in float32 multiplications at full speed.
static double cost_of(DType dtype, double m, double n, double k) {
    double weight = (double)dtype_size(dtype) / 4 * (dtype_in(dtype, FLOAT_TYPES) ? 1 : 2);
    return weight * (m * n * k + 6 * (m * k + k * n + m * n)) + 400;
}

static bool suits_blas(const Gemm *g) {
    if (dtype_in(g->dtype, COMPLEX_TYPES)) return (double)g->m * (double)g->n * (double)g->k > COMPLEX_LOOP_MAX_WORK;
    if (g->m <= BLAS_MIN_INTENSITY || !dtype_in(g->dtype, FLOAT_TYPES)) return false;
    double m = (double)g->m, n = (double)g->n, k = (double)g->k;
    return m * n * k > BLAS_MIN_INTENSITY * (m * k + k * n + m * n);
}

static bool fits_blas(const Gemm *g) {
    return (g->m | g->n | g->k | g->a.stride | g->b.stride | g->c_stride) <= INT_MAX;
}

static void multiply_with_blas(const Gemm *g, const void *a, const void *b, void *c) {
    static const float floats[] = {1, 0, 0};
    static const double doubles[] = {1, 0, 0};
    const bool is_single = dtype_real_part(g->dtype) == DT_FLOAT32;
    const void *one = is_single ? (const void *)floats : doubles;
    const void *zero = is_single ? (const void *)(floats + 1) : doubles + 1;
    const int m = (int)g->m, n = (int)g->n, k = (int)g->k;
    const int a_stride = (int)g->a.stride, b_stride = (int)g->b.stride, c_stride = (int)g->c_stride;
    // Column-major code sees every matrix transposed, so it computes c' = b' a'.
    const char *letters = "NTC";
    const Blas *blas = blas_enter(g->dtype);
    blas->gemm(letters + g->b.orientation, letters + g->a.orientation, &n, &m, &k, one, b, &b_stride, a, &a_stride,
               g->accumulates ? one : zero, c, &c_stride, 1, 1);
    blas_leave();
}

#define DEFINE_COMPLEX_LOOP(name, Real)                                                                   \
    static void name(const Product *p, Real a_sign, Real b_sign, const Real *a, const Real *b, Real *c) { \
        for (int64_t i = 0; i < p->m; i++) {                                                              \
            for (int64_t j = 0; j < p->n; j++) {                                                          \
                Real *out = c + 2 * (i * p->c.down + j);                                                  \
                double real = p->accumulates ? out[0] : 0, imaginary = p->accumulates ? out[1] : 0;       \
                for (int64_t step = 0; step < p->k; step++) {                                             \
                    const Real *x = a + 2 * (i * p->a.down + step * p->a.across);                         \
                    const Real *y = b + 2 * (step * p->b.down + j * p->b.across);                         \
                    real += x[0] * y[0] - a_sign * b_sign * x[1] * y[1];                                  \
                    imaginary += b_sign * x[0] * y[1] + a_sign * x[1] * y[0];                             \
                }                                                                                         \
                out[0] = (Real)real;                                                                      \
                out[1] = (Real)imaginary;                                                                 \
            }                                                                                             \
        }                                                                                                 \
    }
DEFINE_COMPLEX_LOOP(multiply_complex64, float)
DEFINE_COMPLEX_LOOP(multiply_complex128, double)

static void *advanced(const void *data, int64_t elements, DType dtype) {
    return (char *)data + elements * (int64_t)dtype_size(dtype);
}

static inline StridedMatrix strided(const GemmOperand *x, int64_t rows, int64_t columns, int64_t next) {
    bool is_stored = x->orientation == AS_STORED;
    // An axis of size 1 counts as contiguous, which leaves the kernel more choice.
    return (StridedMatrix){(void *)x->data, is_stored && rows > 1 ? x->stride : 1,
                           !is_stored && columns > 1 ? x->stride : 1, next};
}

// With a's rows read as real numbers, each element x + iy of b stands for the matrix [[x, y], [-y, x]].
#define EXPAND_COMPLEX(Real, out, from, p, sign)                                                  \
    for (int64_t step = 0; step < (p)->k; step++) {                                               \
        for (int64_t j = 0; j < (p)->n; j++) {                                                    \
            const Real *z = (const Real *)(from) + 2 * (step * (p)->b.down + j * (p)->b.across);  \
            Real *upper = (Real *)(out) + 4 * step * (p)->n + 2 * j, *lower = upper + 2 * (p)->n; \
            upper[0] = lower[1] = z[0];                                                           \
            lower[0] = -(upper[1] = (sign) * z[1]);                                               \
        }                                                                                         \
    }

static bool suits_real_kernel(const Gemm *g) {
    return g->a.orientation == AS_STORED && g->m > 2 && g->k * g->n <= MAX_EXPANDED &&
           (g->k * g->n <= MAX_EXPANDED / 4 || g->n <= 4);
}

static void multiply_as_real(const Gemm *g, const Product *p, const void *a, const void *b, void *c) {
    _Alignas(64) double expanded[4 * MAX_EXPANDED];
    const float sign = g->b.orientation == ADJOINT ? -1 : 1;
    const bool is_single = g->dtype == DT_COMPLEX64;
    if (is_single) {
        EXPAND_COMPLEX(float, expanded, b, p, sign)
    } else {
        EXPAND_COMPLEX(double, expanded, b, p, sign)
    }
    const Product real = {1,
                          p->m,
                          2 * p->n,
                          2 * p->k,
                          {(void *)a, 2 * p->a.down, 1},
                          {expanded, 2 * p->n, 1},
                          {c, 2 * p->c.down, 1},
                          p->accumulates};
    (is_single ? FOR_CPU(product_kernels)->f32 : FOR_CPU(product_kernels)->f64)(&real);
}

// `count` products on this thread. From one to the next, a and b move on by the given numbers of elements.
static void multiply_run(const Gemm *g, int64_t count, int64_t a_next, int64_t b_next) {
    const DType dtype = g->dtype;
    if (g->m == 0 || g->n == 0) return;
    if (g->k == 0) {
        for (int64_t row = 0; !g->accumulates && row < count * g->m; row++) {
            memset(advanced(g->c, row * g->c_stride, dtype), 0, (size_t)g->n * dtype_size(dtype));
        }
        return;
    }
    const Product p = {count,
                       g->m,
                       g->n,
                       g->k,
                       strided(&g->a, g->m, g->k, a_next),
                       strided(&g->b, g->k, g->n, b_next),
                       {g->c, g->c_stride, 1, g->m * g->c_stride},
                       g->accumulates};
    const bool uses_blas = suits_blas(g) && fits_blas(g);
    if (!uses_blas && !dtype_in(dtype, COMPLEX_TYPES)) {
        const ProductKernels *kernels = FOR_CPU(product_kernels);
        (dtype == DT_FLOAT32      ? kernels->f32
         : dtype == DT_FLOAT64    ? kernels->f64
         : dtype_size(dtype) == 4 ? kernels->u32
                                  : kernels->u64)(&p);
        return;
    }
    const float a_sign = g->a.orientation == ADJOINT ? -1 : 1, b_sign = g->b.orientation == ADJOINT ? -1 : 1;
    for (int64_t i = 0; i < count; i++) {
        const void *a = advanced(p.a.data, i * a_next, dtype), *b = advanced(p.b.data, i * b_next, dtype);
        void *c = advanced(g->c, i * p.c.next, dtype);
        if (dtype_in(dtype, COMPLEX_TYPES) && suits_real_kernel(g)) {
            multiply_as_real(g, &p, a, b, c);
        } else if (uses_blas) {
            multiply_with_blas(g, a, b, c);
        } else if (dtype == DT_COMPLEX64) {
            multiply_complex64(&p, a_sign, b_sign, a, b, c);
        } else {
            multiply_complex128(&p, a_sign, b_sign, a, b, c);
        }
    }
}

bool gemm_prepare(const Gemm *g) { return !suits_blas(g) || blas_load(); }

void gemm(const Gemm *g) { multiply_run(g, 1, 0, 0); }

// A product cut along its three axes. Each layer, a range of k, writes a whole c of its own.
typedef struct Parts {
    Gemm whole;
    int64_t m, n, k;
    int64_t down, across, layers;
    PartTask *task;
    const void *context;
} Parts;

static const void *operand_at(const GemmOperand *x, DType dtype, int64_t row, int64_t column) {
    return advanced(x->data, x->orientation == AS_STORED ? row * x->stride + column : column * x->stride + row, dtype);
}

static void multiply_part(const void *whole, const Gemm *part, int64_t row, int64_t column, int64_t step) {
    const Gemm *g = whole;
    Gemm located = *part;
    located.a.data = operand_at(&g->a, g->dtype, row, step);
    located.b.data = operand_at(&g->b, g->dtype, step, column);
    gemm(&located);
}

static void multiply_parts(void *context, int64_t begin, int64_t end) {
    const Parts *parts = context;
    const Gemm *g = &parts->whole;
    for (int64_t i = begin; i < end; i++) {
        const int64_t layer = i / (parts->down * parts->across), step = layer * parts->k;
        const int64_t row = i / parts->across % parts->down * parts->m, column = i % parts->across * parts->n;
        Gemm part = *g;
        part.m = min_i64(parts->m, g->m - row);
        part.n = min_i64(parts->n, g->n - column);
        part.k = min_i64(parts->k, g->k - step);
        part.c = advanced(g->c, (layer * g->m + row) * g->c_stride + column, g->dtype);
        parts->task(parts->context, &part, row, column, step);
    }
}

// About half, in whole tiles and cache lines.
static int64_t halved(int64_t size) { return ceil_div(size, 32) * 16; }

static Parts cut_into_parts(const Gemm *g) {
    int64_t m = g->m, n = g->n, k = g->k;
    for (int count = 1; count < MAX_PARTS; count *= 2) {
        const int64_t longest = max_i64(max_i64(m, n), k / DEPTH_DISCOUNT);
        if (longest <= (int64_t)PART_SIDE * count || cost_of(g->dtype, (double)m, (double)n, (double)k) <= CHUNK_COST)
            break;
        int64_t *side = m == longest ? &m : n == longest ? &n : &k;
        *side = halved(*side);
    }
    return (Parts){*g, m, n, k, ceil_div(g->m, m), ceil_div(g->n, n), ceil_div(g->k, k)};
}

// Adds up the layers, each a contiguous m by n matrix, as the product of a row of ones with them.
static void sum_layers(const Gemm *g, const void *layers, int64_t count) {
    const DType real = dtype_real_part(g->dtype);
    const int64_t rows = g->c_stride == g->n ? 1 : g->m;
    const int64_t layer = g->m * g->n * (real == g->dtype ? 1 : 2), n = layer / rows;
    bool trues[MAX_PARTS];
    uint64_t ones[MAX_PARTS];
    memset(trues, true, sizeof trues);
    cast_elements(real, ones, DT_BOOL, trues, count);
    for (int64_t row = 0; row < rows; row++) {
        gemm(&(Gemm){real,
                     g->accumulates,
                     1,
                     n,
                     count,
                     {ones, count},
                     {advanced(layers, row * n, real), layer},
                     advanced(g->c, row * g->c_stride, g->dtype),
                     n});
    }
}

bool gemm_in_parts(const Gemm *g, PartTask *task, const void *context) {
    Parts parts = cut_into_parts(g);
    parts.task = task;
    parts.context = context;
    size_t layers_bytes = (size_t)(parts.layers * g->m * g->n) * dtype_size(g->dtype);
    if (parts.layers > 1) {
        parts.whole.accumulates = false;
        parts.whole.c_stride = g->n;
        parts.whole.c = memory_alloc(layers_bytes);
        if (!parts.whole.c) return false;
    }
    parallel_for(parts.layers * parts.down * parts.across, 1, multiply_parts, &parts);
    if (parts.layers > 1) {
        sum_layers(g, parts.whole.c, parts.layers);
        memory_free(parts.whole.c, layers_bytes);
    }
    return true;
}

static double cost_of_product(const Gemm *g) { return cost_of(g->dtype, (double)g->m, (double)g->n, (double)g->k); }

bool gemm_parallel(const Gemm *g) {
    if (!gemm_prepare(g)) return false;
    if ((g->m | g->n | g->k) >= PART_SIDE && g->m && g->n && g->k && cost_of_product(g) > CHUNK_COST)
        return gemm_in_parts(g, multiply_part, g);
    gemm(g);
    return true;
}

typedef struct Products {
    const Gemm *first;
    const Layout *a_matrices, *b_matrices;
} Products;

// Points an operand at its matrix for product `index`. Returns the elements from there to the next product's matrix,
// and lowers `*run` to the number of products for which that step holds.
static int64_t seek_matrix(GemmOperand *x, DType dtype, int64_t rows, int64_t columns, const Layout *matrices,
                           int64_t index, int64_t *run) {
    if (matrices->rank == 0) return 0;
    const int last = matrices->rank - 1;
    const int64_t elements = x->stride * (x->orientation == AS_STORED ? rows : columns);
    int64_t matrix = 0;
    for (int i = last; i >= 0; i--) {
        const int64_t size = matrices->axes[i].size, position = index < size ? index : index % size;
        if (i == last) *run = min_i64(*run, size - position);
        matrix += position * matrices->axes[i].stride;
        index = index < size ? 0 : index / size;
    }
    x->data = advanced(x->data, matrix * elements, dtype);
    return matrices->axes[last].stride * elements;
}

// Product `index`, and how it goes on: see `seek_matrix`.
static Gemm product_at(const Products *products, int64_t index, int64_t *run, int64_t *a_next, int64_t *b_next) {
    Gemm g = *products->first;
    *a_next = seek_matrix(&g.a, g.dtype, g.m, g.k, products->a_matrices, index, run);
    *b_next = seek_matrix(&g.b, g.dtype, g.k, g.n, products->b_matrices, index, run);
    g.c = advanced(g.c, index * g.m * g.c_stride, g.dtype);
    return g;
}

static void multiply_products(void *context, int64_t begin, int64_t end) {
    while (begin < end) {
        int64_t run = end - begin, a_next, b_next;
        const Gemm g = product_at(context, begin, &run, &a_next, &b_next);
        multiply_run(&g, run, a_next, b_next);
        begin += run;
    }
}

bool gemm_batch(const Gemm *g, int64_t count, const Layout *a_matrices, const Layout *b_matrices) {
    Products products = {g, a_matrices, b_matrices};
    const double cost = cost_of_product(g);
    if (count >= MIN_MATRICES_TO_SHARE || cost <= 4 * CHUNK_COST) {
        if (!gemm_prepare(g)) return false;
        parallel_for(count, even_grain(count, (int64_t)(CHUNK_COST / cost) + 1, 1), multiply_products, &products);
        return true;
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t run = 1, a_next, b_next;
        const Gemm one = product_at(&products, i, &run, &a_next, &b_next);
        if (!gemm_parallel(&one)) return false;
    }
    return true;
}
