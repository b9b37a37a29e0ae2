// One-sided Jacobi in float64, with one matrix in each lane: pairs of columns are rotated until all are orthogonal.
// Their lengths are then the singular values, their directions one basis, and the product of the rotations the other.
#include "kernels/simd/small_svd.h"

#include <math.h>

#include "base/shape.h"
#include "kernels/simd/vector.h"

enum { WIDTH = LANES(double), MAX_SWEEPS = 20 };

// A column is noise if its squared length is below this, in a matrix whose largest element is about 1.
static const double NEGLIGIBLE = 1e-26;

// Column j of the matrix, which is transposed if it is wide, followed by column j of the product of the rotations.
typedef vf64 Column[SMALL_SVD_MAX_LENGTH + SMALL_SVD_MAX_VALUES];

ALWAYS_INLINE vf64 root(vf64 x) {
    for (int lane = 0; lane < WIDTH; lane++) x[lane] = sqrt(x[lane]);
    return x;
}

ALWAYS_INLINE vf64 dot(const vf64 *x, const vf64 *y, int length) {
    vf64 sum = {0};
    for (int i = 0; i < length; i++) sum += x[i] * y[i];
    return sum;
}

// Makes the first `length` elements of two columns orthogonal. Returns the lanes in which they were not.
ALWAYS_INLINE vi64 rotate(vf64 *x, vf64 *y, int length, int rotated_length, double tolerance) {
    vf64 xx = {0}, yy = {0}, xy = {0};
    for (int i = 0; i < length; i++) {
        xx += x[i] * x[i];
        yy += y[i] * y[i];
        xy += x[i] * y[i];
    }
    const vi64 is_skew = (xy * xy > tolerance * tolerance * xx * yy) & (xx > NEGLIGIBLE) & (yy > NEGLIGIBLE);
    if (!any_lane((vi8)is_skew)) return is_skew;
    const vf64 gap = yy - xx, radius = root(gap * gap + 4 * xy * xy);
    const vf64 tangent = vf64_select(is_skew, 2 * xy / (gap + vf64_select(gap < 0, -radius, radius)), (vf64){0});
    const vf64 cosine = 1 / root(1 + tangent * tangent), sine = cosine * tangent;
    for (int i = 0; i < rotated_length; i++) {
        const vf64 old_x = x[i];
        x[i] = cosine * old_x - sine * y[i];
        y[i] = sine * old_x + cosine * y[i];
    }
    return is_skew;
}

// Returns the lanes that did not converge.
static vi64 orthogonalize(Column *columns, int count, int length, int rotated_length, double tolerance) {
    vi64 is_moving = {0};
    for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
        is_moving = (vi64){0};
        // Pairs with the same sum share no column, so the processor overlaps their rotations.
        for (int sum = 1; sum <= 2 * count - 3; sum++) {
            for (int i = sum < count ? 0 : sum - count + 1; i < sum - i; i++) {
                is_moving |= rotate(columns[i], columns[sum - i], length, rotated_length, tolerance);
            }
        }
        if (!any_lane((vi8)is_moving)) break;
    }
    return is_moving;
}

// Scales each matrix by a power of two so that no square overflows or vanishes, and returns what undoes that.
static vf64 normalize(Column *columns, int count, int length) {
    vf64 scale = {0};
    for (int j = 0; j < count; j++) {
        for (int i = 0; i < length; i++) {
            const vf64 power = (vf64)((vi64)columns[j][i] & (vi64)vf64_splat(INFINITY));
            scale = vf64_select(power > scale, power, scale);
        }
    }
    const vf64 factor = 1 / scale;
    for (int j = 0; j < count; j++) {
        for (int i = 0; i < length; i++) columns[j][i] *= factor;
    }
    return scale;
}

ALWAYS_INLINE void put(bool is_single, void *data, int64_t index, double value) {
    if (is_single) {
        ((float *)data)[index] = (float)value;
    } else {
        ((double *)data)[index] = value;
    }
}

ALWAYS_INLINE bool decompose_lanes(const bool is_single, const Svd *svd, int64_t first, int lanes) {
    const bool is_wide = svd->m < svd->n;
    const int count = (int)min_i64(svd->m, svd->n), length = (int)max_i64(svd->m, svd->n);
    Column columns[SMALL_SVD_MAX_VALUES];
    for (int j = 0; j < count; j++) {
        for (int i = 0; i < length; i++) {
            vf64 element = {0};
            for (int lane = 0; lane < WIDTH; lane++) {
                // Spare lanes repeat the last matrix.
                int64_t at =
                    (first + min_i64(lane, lanes - 1)) * count * length + (is_wide ? j * length + i : i * count + j);
                element[lane] = is_single ? ((const float *)svd->a)[at] : ((const double *)svd->a)[at];
            }
            columns[j][i] = element;
        }
        for (int i = 0; svd->has_vectors && i < count; i++) columns[j][length + i] = vf64_splat(i == j);
    }
    const vf64 scale = normalize(columns, count, length);
    vi64 is_done =
        ~orthogonalize(columns, count, length, svd->has_vectors ? length + count : length, is_single ? 1e-8 : 1e-15);
    vf64 norms[SMALL_SVD_MAX_VALUES];
    for (int j = 0; j < count; j++) {
        const vf64 square = dot(columns[j], columns[j], length);
        is_done &= square > 2 * NEGLIGIBLE;
        norms[j] = root(square);
    }
    void *directions = is_wide ? svd->v : svd->u, *rotations = is_wide ? svd->u : svd->v;
    for (int j = 0; j < count; j++) {
        vi64 place = {0};
        for (int other = 0; other < count; other++)
            place -= other < j ? norms[other] >= norms[j] : norms[other] > norms[j];
        const vf64 value = norms[j] * scale, inverse = 1 / norms[j];
        for (int lane = 0; lane < lanes; lane++) {
            const int64_t matrix = first + lane;
            put(is_single, svd->s, matrix * count + (is_done[lane] ? place[lane] : 0),
                is_done[lane] ? value[lane] : -1);
            if (!svd->has_vectors) continue;
            for (int i = 0; i < length; i++) {
                put(is_single, directions, (matrix * length + i) * count + place[lane],
                    columns[j][i][lane] * inverse[lane]);
            }
            for (int i = 0; i < count; i++) {
                put(is_single, rotations, (matrix * count + i) * count + place[lane], columns[j][length + i][lane]);
            }
        }
    }
    return !any_lane((vi8)~is_done);
}

bool PER_ISA(small_svd)(const Svd *svd, int64_t begin, int64_t end) {
    bool is_done = true;
    for (int64_t first = begin; first < end; first += WIDTH) {
        const int lanes = (int)min_i64(WIDTH, end - first);
        is_done &= svd->dtype == DT_FLOAT32 ? decompose_lanes(true, svd, first, lanes)
                                            : decompose_lanes(false, svd, first, lanes);
    }
    return is_done;
}
