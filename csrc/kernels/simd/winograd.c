#include "kernels/simd/winograd.h"

#include "kernels/simd/vector.h"

#define UNROLLED _Pragma("GCC unroll 4")

// Along one axis, plane i is the sum of weights[i][j] times cell j. The way back has the same weights.
typedef struct Basis {
    int cells;
    float weights[4][4];
} Basis;

static const Basis input_basis = {4, {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}};
static const Basis filter_basis = {3, {{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}}};
static const Basis output_basis = {2, {{1, 0}, {1, 1}, {1, -1}, {0, -1}}};

// Element `i` of a transformed line. All but the additions fold away.
ALWAYS_INLINE vf32 combine(const Basis *basis, const bool is_back, int i, const vf32 *line) {
    vf32 sum = vf32_splat(-0.0F);
    const int length = is_back ? 4 : basis->cells;
    UNROLLED for (int j = 0; j < length; j++) {
        const float weight = is_back ? basis->weights[j][i] : basis->weights[i][j];
        if (weight != 0) sum += weight * line[j];
    }
    return sum;
}

ALWAYS_INLINE bool transform(const Basis *basis, const bool is_back, const bool accumulates, float *planes,
                             int64_t pitch, float *const *cells, int64_t count) {
    const int from = is_back ? 4 : basis->cells, to = is_back ? basis->cells : 4;
    vi32 is_not_finite = {0};
    for (int64_t done = 0; done < count; done += LANES(float)) {
        // The last vector overlaps the one before it.
        const int64_t at = done + LANES(float) <= count ? done : count - LANES(float);
        vf32 columns[4][4];
        UNROLLED for (int i = 0; i < from; i++) {
            vf32 row[4];
            UNROLLED for (int j = 0; j < from; j++) {
                const float *source = is_back ? planes + (4 * i + j) * pitch : cells[from * i + j];
                row[j] = is_back || source ? vf32_load(source + at) : (vf32){0};
            }
            UNROLLED for (int j = 0; j < to; j++) columns[j][i] = combine(basis, is_back, j, row);
        }
        UNROLLED for (int j = 0; j < to; j++) {
            UNROLLED for (int i = 0; i < to; i++) {
                float *target = is_back ? cells[to * i + j] : planes + (4 * i + j) * pitch;
                if (is_back && !target) continue;
                vf32 value = combine(basis, is_back, i, columns[j]);
                if (accumulates) {
                    value = vf32_load(target + at) + vf32_select(vf32_first_lanes(done - at), (vf32){0}, value);
                }
                if (is_back) is_not_finite |= value * 0 != 0;
                vf32_store(target + at, value);
            }
        }
    }
    return !any_lane((vi8)is_not_finite);
}

#define TRANSFORMS(X)                          \
    X(FROM_INPUT, input_basis, false, false)   \
    X(FROM_FILTER, filter_basis, false, false) \
    X(FROM_OUTPUT, output_basis, false, false) \
    X(TO_OUTPUT, output_basis, true, false)    \
    X(TO_FILTER, filter_basis, true, false)    \
    X(ONTO_FILTER, filter_basis, true, true)

#define X(kind, basis, is_back, accumulates)                                                         \
    static bool transform_##kind(float *planes, int64_t pitch, float *const *cells, int64_t count) { \
        return transform(&(basis), is_back, accumulates, planes, pitch, cells, count);               \
    }
TRANSFORMS(X)
#undef X

#define X(kind, ...) [kind] = transform_##kind,
const WinogradTransforms PER_ISA(winograd_transforms) = {{TRANSFORMS(X)}};
