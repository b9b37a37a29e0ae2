#include "kernels/simd/picked_rows.h"

#include "base/shape.h"
#include "kernels/simd/vector.h"

// A run is summed in registers and then added to its target, which also keeps rounding errors small.
enum { MAX_RUN = 128, PANEL_VECTORS = 8, AHEAD = 8 };

// The source rows of consecutive entries that share a target.
typedef struct Run {
    int64_t length;
    const void *rows[MAX_RUN];
} Run;

ALWAYS_INLINE int64_t pick(Picks picks, int64_t entry) { return picks.at[entry * picks.stride]; }

// The row may be out of range, since a prefetch cannot fault.
ALWAYS_INLINE void prefetch_row(const void *table, uint64_t row, uint64_t row_bytes) {
    __builtin_prefetch((const void *)((uintptr_t)table + row * row_bytes));
}

#define NAME(name) JOIN(name, T)
#define VECTOR(name) JOIN(V, name)

#define T float
#define V vf32
#include "kernels/simd/picked_rows_template.h"

#define T double
#define V vf64
#include "kernels/simd/picked_rows_template.h"

PickedRowLoopsByWidth PER_ISA(picked_row_loops) = {{add_runs_float, add_each_float, dot_float},
                                                   {add_runs_double, add_each_double, dot_double}};
