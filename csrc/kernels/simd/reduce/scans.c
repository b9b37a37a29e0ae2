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

#define LOOPS(V) {V##_running_sum, V##_running_product, V##_sum_row}

ScanTable PER_ISA(scan_table) = {
    [DT_FLOAT32] = LOOPS(vf32), [DT_FLOAT64] = LOOPS(vf64), [DT_INT32] = LOOPS(vi32), [DT_INT64] = LOOPS(vi64)};
