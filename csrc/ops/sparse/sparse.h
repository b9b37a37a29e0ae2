// What the sparse ops share. Most work on coordinates alone, and leave the values to gathers and segment ops.
#pragma once

#include "core/shape_rule.h"
#include "kernels/sparse/coordinates.h"

// Indices of lower rank than 2 are single coordinates.
static inline Coordinates coordinates_of(const Tensor *indices) {
    return (Coordinates){indices->data, indices->rank ? indices->dims[0] : 1,
                         indices->rank == 2 ? indices->dims[1] : 1};
}

static inline bool set_indices(Call *c, int index, int64_t count, int64_t rank) {
    return set_output(c, index, DT_INT64, 2, (int64_t[]){count, rank});
}

// Checks that `indices` is a matrix and that `vector` has an element for each of its rows (axis 0) or columns (axis 1).
bool require_along(const Tensor *indices, int axis, const Tensor *vector, const char *what);

// Checks that the coordinates are within `shape`, which has no negative size. See `find_outside` for the rest.
bool check_bounds(Coordinates of, const int64_t *shape, const int64_t *strides, int64_t *offsets);

// Checks that the coordinates are in row-major order, and that none is repeated.
bool check_order(Coordinates of);
