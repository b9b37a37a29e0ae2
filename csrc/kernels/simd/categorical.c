#include "kernels/simd/categorical.h"

#include "base/shape.h"
#include "kernels/simd/vector_math.h"

ALWAYS_INLINE vi64 is_finite(vf64 x) { return vf64_magnitude(x) < INFINITY; }

static double largest_finite(const double *row, int64_t count) {
    vf64 best = vf64_splat(-DBL_MAX);
    int64_t i = 0;
    for (; i + LANES(double) <= count; i += LANES(double)) {
        const vf64 x = vf64_load(row + i);
        best = vf64_at_least(best, vf64_select(is_finite(x), x, vf64_splat(-DBL_MAX)));
    }
    const vf64 rest = vf64_load_first(row + i, count - i);
    best = vf64_at_least(best, vf64_select(is_finite(rest) & vf64_first_lanes(count - i), rest, best));
    double largest = best[0];
    for (int lane = 1; lane < LANES(double); lane++) largest = best[lane] > largest ? best[lane] : largest;
    return largest;
}

// Weights too small to change a sum are dropped, since denormal numbers are slow.
ALWAYS_INLINE vf64 weight(vf64 shifted) {
    const vi64 counts = (shifted > -700) & (shifted <= 0);
    return vf64_zero_unless(counts, vf64_exp(vf64_zero_unless(counts, shifted)));
}

static void cumulate(double *logits, int64_t rows, int64_t classes) {
    double *const end = logits + rows * classes, *next = logits;
    for (double *row = logits; row < end; row += classes) {
        const double largest = largest_finite(row, classes);
        for (int64_t i = 0; i < classes; i++) row[i] -= largest;
    }
    for (; end - next >= LANES(double); next += LANES(double)) vf64_store(next, weight(vf64_load(next)));
    vf64_store_first(next, weight(vf64_load_first(next, end - next)), end - next);
    for (double *row = logits; row < end; row += classes) {
        double total = 0;
        int64_t i = 0;
        // Groups of four are summed apart, so that each waits for one addition only.
        for (; i + 4 <= classes; i += 4) {
            double part = row[i];
            row[i] = total + part;
            for (int j = 1; j < 4; j++) row[i + j] = total + (part += row[i + j]);
            total += part;
        }
        for (; i < classes; i++) row[i] = total += row[i];
    }
}

const CategoricalLoops PER_ISA(categorical_loops) = {cumulate};
