#include "kernels/simd/reduce/scans.h"

#include "base/shape.h"
#include "kernels/simd/reduce/shuffles.h"

#define T float
#define V vf32
#include "kernels/simd/reduce/scan_template.h"

#define T double
#define V vf64
#include "kernels/simd/reduce/scan_template.h"

#define T int32_t
#define V vi32
#include "kernels/simd/reduce/scan_template.h"

#define T int64_t
#define V vi64
#include "kernels/simd/reduce/scan_template.h"

// Long columns keep their totals in float64, since they are added one row after another.
static void float32_running_sum(const ScanBlock *block) {
    enum { LONG_COLUMN = 2048, STRIP = 1024 };
    const ScanBlock b = *block;
    if (b.steps < LONG_COLUMN || b.step == 1 || b.step == -1) {
        vf32_running_sum(block);
        return;
    }
    double totals[STRIP];
    for (int64_t slab = 0; slab < b.outer * b.slab; slab += b.slab) {
        for (int64_t start = slab; start < slab + b.width; start += STRIP) {
            const int64_t width = min_i64(STRIP, slab + b.width - start);
            const float *terms = (const float *)b.terms + start;
            float *out = (float *)b.out + start;
            for (int64_t j = 0; j < width; j++) totals[j] = out[j] = b.first ? ((const float *)b.first)[start + j] : 0;
            for (int64_t i = 0; i < b.steps; i++, terms += b.step) {
                out += b.step;
                for (int64_t j = 0; j < width; j++) out[j] = (float)(totals[j] += terms[j]);
            }
        }
    }
}

#define LOOPS(V) {V##_running_sum, V##_running_product, V##_sum_row}

ScanTable PER_ISA(scan_table) = {[DT_FLOAT32] = {float32_running_sum, vf32_running_product, vf32_sum_row},
                                 [DT_FLOAT64] = LOOPS(vf64),
                                 [DT_INT32] = LOOPS(vi32),
                                 [DT_INT64] = LOOPS(vi64)};
