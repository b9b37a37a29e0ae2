// Running a step over whole arrays that broadcast against each other.
#pragma once

#include "base/shape.h"
#include "kernels/elementwise/step.h"

enum { SMALL_BLOCK = 256 };  // Elements that are enough to hide the cost of calling a loop.

// The shape of a contiguous array.
typedef struct Extent {
    int rank;
    const int64_t *dims;
    int64_t count;
} Extent;

typedef enum MapWalk {
    WALK_FLAT,    // Each operand is a scalar or as large as the output.
    WALK_ROWS,    // The step runs on each innermost row.
    WALK_BLOCKS,  // Rows are short, so operands are expanded into blocks of many rows.
} MapWalk;

typedef struct Map {
    Step step;
    MapWalk walk;
    int64_t count, grain;
    unsigned scalars;  // Operands that are one element throughout a run of the step.

    // For WALK_BLOCKS: the operands to expand, and those of them that are the same in every block.
    unsigned expanded, periodic;
    int64_t block;

    // Unless the walk is flat: the output's axes, merged where all operands allow it, innermost first.
    int rank;
    struct {
        int64_t size, strides[MAX_OPERANDS];
    } axes[MAX_RANK];
} Map;

// Completes a map whose step is set. The output is not empty.
void map_plan(Map *map, const Extent *out, const Extent *in);

bool map_run_in_chunks(const Map *map, void *out, const void *const *in);

// Runs over the pool. `out` may be an operand of its own shape. False if the step is not defined for some element.
static inline bool map_run(const Map *map, void *out, const void *const *in) {
    const bool is_one_call = map->walk == WALK_FLAT && map->count <= map->grain;
    return is_one_call ? step_run(&map->step, out, in, map->scalars, map->count) : map_run_in_chunks(map, out, in);
}
