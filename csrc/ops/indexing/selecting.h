// What gathers and scatters share: the shape of the part that indices pick, its plan, and running it.
#pragma once

#include "core/shape_rule.h"
#include "kernels/selection.h"

// Which axes of a table the indices address. They are consecutive, and come after the batch axes.
typedef struct IndexedAxes {
    int batch_dims, first, depth;
    bool has_coordinates;  // The last axis of the indices lists `depth` coordinates.
} IndexedAxes;

// The plan of every op here. Shape rules set the first two fields, and `plan_selection` the last.
typedef struct IndexingPlan {
    IndexedAxes axes;
    bool ignores_bad_indices;
    Selection selection;
} IndexingPlan;

// These check the indices against the table, set the plan's axes, and give the shape of the picked part.
// Indices along one axis, which may be UNKNOWN_VALUE:
bool part_along_axis(Call *c, const Tensor *table, const Tensor *indices, int64_t axis, int64_t batch_dims,
                     Shape *part);

// Coordinates in the last axis of the indices, with the `bad_indices_policy` attribute:
bool part_at_coordinates(Call *c, const Tensor *table, const Tensor *indices, const char *policy, int64_t batch_dims,
                         Shape *part);

void plan_selection(Call *c, const Tensor *table, const Tensor *indices);

// The plan of ops whose first inputs are the table and the indices.
void plan_table_and_indices(Call *c);

// Records an error that shows the first index out of range, and is false.
bool refuse_bad_index(const IndexingPlan *plan, const Tensor *table, const Tensor *indices);

// Whether a `bad_indices_policy` says to pass over indices that are out of range.
bool policy_ignores(const char *policy);

// Checks that `updates` has the shape of the part.
bool require_part_shape(const Tensor *updates, Shape *part, const Tensor *table, const Tensor *indices);

// Gives the output the elements of input 0, unless it has its very buffer.
void start_from_first_input(Call *c);

// The batching rule of GatherV2, and of GatherAdd, which has the updates as a fourth input.
bool batch_along_axis(Scope *s, const Batch *b);
