// Putting coordinates in row-major order.
#pragma once

#include "kernels/sparse/coordinates.h"

// Writes the rows to `sorted`, stably ordered by their first `columns` columns, and the position that each came from
// to `order`. Time is linear in the number of rows. False if memory ran out.
bool order_rows(Coordinates of, int64_t columns, int64_t *sorted, int64_t *order);
