// The textbook algorithms in float64, with selections in place of branches. A matrix is a row-major array of vectors.
#include "kernels/simd/small_matrices.h"

#include <float.h>
#include <math.h>

#include "kernels/simd/vector.h"

enum { WIDTH = LANES(double), MAX_AREA = MAX_LANE_SIDE * MAX_LANE_SIDE, MAX_SWEEPS = 30 };

// The matrices of a job that share vectors.
typedef struct Group {
    bool is_single;
    int lanes;
    int64_t first;
} Group;

ALWAYS_INLINE vf64 root(vf64 x) {
    for (int lane = 0; lane < WIDTH; lane++) x[lane] = sqrt(x[lane]);
    return x;
}

ALWAYS_INLINE vf64 magnitude(vf64 x) { return (vf64)((vi64)x & INT64_MAX); }

// Keeps a product from being fused with a subtraction, so that proportional rows cancel to an exact zero.
ALWAYS_INLINE vf64 rounded(vf64 x) {
    OPAQUE(x);
    return x;
}

// Spare lanes repeat the first matrix.
static void load(Group g, vf64 *matrix, const void *data, const Layout *matrices, int area) {
    for (int lane = 0; lane < g.lanes; lane++) {
        const int64_t start = matrix_position(matrices, g.first + lane) * area;
        const float *singles = (const float *)data + start;
        const double *doubles = (const double *)data + (g.is_single ? 0 : start);
        double *to = (double *)matrix + lane;
        if (lane == 0) {
            for (int i = 0; i < area; i++) matrix[i] = vf64_splat(g.is_single ? singles[i] : doubles[i]);
        } else if (g.is_single) {
            for (int64_t i = 0; i < area; i++) to[i * WIDTH] = singles[i];
        } else {
            for (int64_t i = 0; i < area; i++) to[i * WIDTH] = doubles[i];
        }
    }
}

static void store(Group g, void *data, const vf64 *matrix, int area) {
    for (int lane = 0; lane < g.lanes; lane++) {
        const int64_t start = (g.first + lane) * area;
        const double *from = (const double *)matrix + lane;
        for (int64_t i = 0; g.is_single && i < area; i++) ((float *)data)[start + i] = (float)from[i * WIDTH];
        for (int64_t i = 0; !g.is_single && i < area; i++) ((double *)data)[start + i] = from[i * WIDTH];
    }
}

ALWAYS_INLINE void swap_where(vi64 mask, vf64 *x, vf64 *y, int count, int64_t stride) {
    for (int i = 0; i < count; i++) {
        const vf64 old_x = x[i * stride];
        x[i * stride] = vf64_select(mask, y[i * stride], old_x);
        y[i * stride] = vf64_select(mask, old_x, y[i * stride]);
    }
}

static void transpose(vf64 *a, int64_t n) {
    for (int i = 1; i < n; i++) {
        for (int j = 0; j < i; j++) swap_where(~(vi64){0}, a + i * n + j, a + j * n + i, 1, 1);
    }
}

static void set_identity(vf64 *a, int rows, int columns) {
    for (int i = 0; i < rows * columns; i++) a[i] = (vf64){0};
    for (int i = 0; i < columns; i++) a[i * columns + i] = vf64_splat(1);
}

// Scales by a power of two so that no square overflows or vanishes, and returns what undoes that.
static vf64 normalize(vf64 *a, int area) {
    vf64 scale = vf64_splat(DBL_MIN);
    for (int i = 0; i < area; i++) {
        const vf64 power = (vf64)((vi64)a[i] & (vi64)vf64_splat(INFINITY));
        scale = vf64_select((power > scale) & (power < INFINITY), power, scale);
    }
    const vf64 factor = 1 / scale;
    for (int i = 0; i < area; i++) a[i] *= factor;
    return scale;
}

static void substitute(const vf64 *a, vf64 *x, int n, int columns, bool is_lower) {
    for (int step = 0; step < n; step++) {
        const int i = is_lower ? step : n - 1 - step, begin = is_lower ? 0 : i + 1, end = is_lower ? i : n;
        for (int j = 0; j < columns; j++) {
            vf64 rest = x[i * columns + j];
            for (int k = begin; k < end; k++) rest -= a[i * n + k] * x[k * columns + j];
            x[i * columns + j] = rest / a[i * n + i];
        }
    }
}

static void nudge_zeros(Group g, vf64 *a, int n) {
    vf64 largest = {0};
    for (int i = 0; i < n; i++)
        largest = vf64_select(magnitude(a[i * n + i]) > largest, magnitude(a[i * n + i]), largest);
    const vf64 nudge =
        vf64_select(largest == 0, vf64_splat(SMALLEST_NUDGE), largest * DBL_EPSILON * (g.is_single ? 1 << 20 : 1));
    for (int i = 0; i < n; i++) a[i * n + i] = vf64_select(a[i * n + i] == 0, nudge, a[i * n + i]);
}

static void store_determinants(const MatrixJob *job, Group g, const vf64 *a, int n, vf64 sign) {
    vf64 product = sign, logarithm = {0};
    for (int i = 0; i < n; i++) {
        const vf64 pivot = a[i * n + i];
        product *= pivot;
        sign = vf64_select(pivot > 0, sign, vf64_select(pivot < 0, -sign, sign * pivot));
    }
    for (int lane = 0; lane < g.lanes; lane++) {
        if (!isnormal(product[lane])) {
            for (int i = 0; i < n; i++) logarithm[lane] += log(fabs(a[i * n + i][lane]));
            product[lane] = sign[lane] * exp(logarithm[lane]);
        } else if (job->log_magnitude) {
            logarithm[lane] = log(fabs(product[lane]));
        }
    }
    store(g, job->determinant, job->log_magnitude ? &sign : &product, 1);
    if (job->log_magnitude) store(g, job->log_magnitude, &logarithm, 1);
}

// This and the others that take a job return the lanes that have no result.
static vi64 eliminate(const MatrixJob *job, Group g) {
    const int n = (int)job->n, columns = (int)job->columns;
    vf64 a[MAX_AREA], x[MAX_AREA], sign = vf64_splat(1);
    vi64 is_singular = {0};
    load(g, a, job->a, NULL, n * n);
    if (job->adjoint) transpose(a, n);
    if (job->b) {
        load(g, x, job->b, NULL, n * columns);
    } else {
        set_identity(x, n, columns);
    }
    for (int64_t k = 0; k < n; k++) {
        vf64 *top = a + k * n;
        for (int64_t i = k + 1; i < n; i++) {
            const vi64 is_larger = magnitude(a[i * n + k]) > magnitude(top[k]);
            swap_where(is_larger, top + k, a + i * n + k, n - (int)k, 1);
            swap_where(is_larger, x + k * columns, x + i * columns, columns, 1);
            sign = vf64_select(is_larger, -sign, sign);
        }
        is_singular |= top[k] == 0;
        const vf64 pivot = vf64_select(top[k] == 0, vf64_splat(1), top[k]);
        for (int64_t i = k + 1; i < n; i++) {
            const vf64 multiple = a[i * n + k] / pivot;
            for (int64_t j = k + 1; j < n; j++) a[i * n + j] -= rounded(multiple * top[j]);
            for (int j = 0; j < columns; j++) x[i * columns + j] -= multiple * x[k * columns + j];
        }
    }
    if (job->nudges) nudge_zeros(g, a, n);
    if (job->determinant) store_determinants(job, g, a, n, sign);
    if (!job->solution) return (vi64){0};
    substitute(a, x, n, columns, false);
    store(g, job->solution, x, n * columns);
    return job->nudges ? (vi64){0} : is_singular;
}

static vi64 solve_triangular(const MatrixJob *job, Group g) {
    const int n = (int)job->n, columns = (int)job->columns;
    vf64 a[MAX_AREA], x[MAX_AREA];
    load(g, a, job->a, job->a_matrices, n * n);
    load(g, x, job->b, job->b_matrices, n * columns);
    if (job->adjoint) transpose(a, n);
    substitute(a, x, n, columns, job->is_lower != job->adjoint);
    store(g, job->solution, x, n * columns);
    return (vi64){0};
}

static vi64 cholesky(const MatrixJob *job, Group g) {
    const int n = (int)job->n;
    vf64 a[MAX_AREA];
    vi64 is_indefinite = {0};
    load(g, a, job->a, NULL, n * n);
    for (int j = 0; j < n; j++) {
        for (int i = j; i < n; i++) {
            vf64 rest = a[i * n + j];
            for (int k = 0; k < j; k++) rest -= a[i * n + k] * a[j * n + k];
            if (i == j) is_indefinite |= rest <= 0;
            a[j * n + i] = (vf64){0};
            a[i * n + j] = i == j ? root(rest) : rest / a[j * n + j];
        }
    }
    for (int i = 0; any_lane((vi8)is_indefinite) && i < n; i++) {
        for (int j = 0; j <= i; j++) a[i * n + j] = vf64_select(is_indefinite, vf64_splat(NAN), a[i * n + j]);
    }
    store(g, job->factor, a, n * n);
    return (vi64){0};
}

// Applies reflection k, whose vector is 1 followed by what lies below the diagonal of `a`, to a column.
ALWAYS_INLINE void reflect(const vf64 *a, int m, int n, int k, vf64 tau, vf64 *column, int64_t stride) {
    vf64 overlap = column[k * stride];
    for (int i = k + 1; i < m; i++) overlap += a[i * n + k] * column[i * stride];
    overlap *= tau;
    column[k * stride] -= overlap;
    for (int i = k + 1; i < m; i++) column[i * stride] -= overlap * a[i * n + k];
}

static vi64 qr(const MatrixJob *job, Group g) {
    const int m = (int)job->m, n = (int)job->n, columns = (int)job->columns, steps = (int)min_i64(m - 1, n);
    vf64 a[MAX_AREA], q[MAX_AREA], taus[MAX_LANE_SIDE];
    load(g, a, job->a, NULL, m * n);
    const vf64 scale = normalize(a, m * n);
    for (int k = 0; k < steps; k++) {
        vf64 tail = {0};
        for (int i = k + 1; i < m; i++) tail += a[i * n + k] * a[i * n + k];
        const vi64 is_done = tail <= DBL_MIN;
        const vf64 head = a[k * n + k], length = root(head * head + tail),
                   beta = vf64_select(head >= 0, -length, length);
        const vf64 factor = vf64_select(is_done, (vf64){0}, 1 / (head - beta));
        taus[k] = vf64_select(is_done, (vf64){0}, (beta - head) / beta);
        a[k * n + k] = vf64_select(is_done, head, beta);
        for (int i = k + 1; i < m; i++) a[i * n + k] *= factor;
        for (int j = k + 1; j < n; j++) reflect(a, m, n, k, taus[k], a + j, n);
    }
    set_identity(q, m, columns);
    for (int k = steps - 1; k >= 0; k--) {
        for (int j = k; j < columns; j++) reflect(a, m, n, k, taus[k], q + j, columns);
    }
    for (int i = 0; i < columns; i++) {
        for (int j = 0; j < n; j++) a[i * n + j] = j < i ? (vf64){0} : a[i * n + j] * scale;
    }
    store(g, job->vectors, q, m * columns);
    store(g, job->factor, a, columns * n);
    return (vi64){0};
}

ALWAYS_INLINE void rotate(vf64 *x, vf64 *y, vf64 cosine, vf64 sine) {
    const vf64 old_x = *x;
    *x = cosine * old_x - sine * *y;
    *y = sine * old_x + cosine * *y;
}

// Jacobi's rotation that clears element (q, p) of a lower triangle. Returns the lanes in which it was not clear.
ALWAYS_INLINE vi64 clear_element(vf64 *a, vf64 *vectors, int n, int p, int q, double tolerance) {
    const vf64 off = a[q * n + p], gap = a[q * n + q] - a[p * n + p];
    const vi64 is_set = off * off > tolerance * tolerance * magnitude(a[p * n + p] * a[q * n + q]) + 1e-60;
    if (!any_lane((vi8)is_set)) return is_set;
    const vf64 radius = root(gap * gap + 4 * off * off);
    const vf64 tangent = vf64_select(is_set, 2 * off / (gap + vf64_select(gap < 0, -radius, radius)), (vf64){0});
    const vf64 cosine = 1 / root(1 + tangent * tangent), sine = cosine * tangent;
    a[p * n + p] -= tangent * off;
    a[q * n + q] += tangent * off;
    a[q * n + p] = vf64_select(is_set, (vf64){0}, off);
    for (int i = 0; i < p; i++) rotate(&a[p * n + i], &a[q * n + i], cosine, sine);
    for (int i = p + 1; i < q; i++) rotate(&a[i * n + p], &a[q * n + i], cosine, sine);
    for (int i = q + 1; i < n; i++) rotate(&a[i * n + p], &a[i * n + q], cosine, sine);
    for (int i = 0; vectors && i < n; i++) rotate(&vectors[i * n + p], &vectors[i * n + q], cosine, sine);
    return is_set;
}

static vi64 eigh(const MatrixJob *job, Group g) {
    const int n = (int)job->n;
    vf64 a[MAX_AREA], basis[MAX_AREA], values[MAX_LANE_SIDE], *vectors = job->vectors ? basis : NULL;
    vi64 has_nan = {0}, is_finite = ~has_nan, is_moving = is_finite;
    load(g, a, job->a, NULL, n * n);
    for (int i = 0; i < n; i++) {
        for (int j = i + 1; j < n; j++) a[i * n + j] = (vf64){0};
        for (int j = 0; j <= i; j++) {
            has_nan |= ~(magnitude(a[i * n + j]) >= 0);
            is_finite &= magnitude(a[i * n + j]) < INFINITY;
        }
    }
    for (int i = 0; i < n * n; i++) a[i] = vf64_select(is_finite, a[i], (vf64){0});
    const vf64 scale = vf64_select(is_finite, normalize(a, n * n), vf64_splat(NAN));
    if (vectors) set_identity(vectors, n, n);
    for (int sweep = 0; sweep < MAX_SWEEPS && any_lane((vi8)is_moving); sweep++) {
        is_moving = (vi64){0};
        // Pairs with the same sum share no row, so the processor overlaps their rotations.
        for (int sum = 1; sum <= 2 * n - 3; sum++) {
            for (int p = sum < n ? 0 : sum - n + 1; p < sum - p; p++)
                is_moving |= clear_element(a, vectors, n, p, sum - p, g.is_single ? 1e-9 : 1e-16);
        }
    }
    for (int i = 0; i < n; i++) {
        values[i] = a[i * n + i] * scale;
        for (int j = i; j > 0; j--) {
            const vi64 is_less = values[j] < values[j - 1];
            swap_where(is_less, values + j, values + j - 1, 1, 1);
            if (vectors) swap_where(is_less, vectors + j, vectors + j - 1, n, n);
        }
    }
    store(g, job->values, values, n);
    if (vectors) store(g, job->vectors, vectors, n * n);
    return has_nan | is_moving;
}

#define DEFINE_LANE_TASK(name)                                                                   \
    static int64_t name##_groups(const MatrixJob *job, int64_t begin, int64_t end) {             \
        for (int64_t first = begin; first < end; first += WIDTH) {                               \
            const Group g = {job->dtype == DT_FLOAT32, (int)min_i64(WIDTH, end - first), first}; \
            const vi64 has_failed = name(job, g);                                                \
            for (int lane = 0; any_lane((vi8)has_failed) && lane < g.lanes; lane++) {            \
                if (has_failed[lane]) return first + lane;                                       \
            }                                                                                    \
        }                                                                                        \
        return end;                                                                              \
    }

DEFINE_LANE_TASK(eliminate)
DEFINE_LANE_TASK(solve_triangular)
DEFINE_LANE_TASK(cholesky)
DEFINE_LANE_TASK(qr)
DEFINE_LANE_TASK(eigh)

const SmallMatrices PER_ISA(small_matrices) = {eliminate_groups, solve_triangular_groups, cholesky_groups, qr_groups,
                                               eigh_groups};
