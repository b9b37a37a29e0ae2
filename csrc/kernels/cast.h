// Conversion between bool and number dtypes, by the rules of `tf.cast`.
#pragma once

#include "base/dtype.h"

// Converts `count` elements on the calling thread. The buffers do not overlap.
void cast_elements(DType to, void *out, DType from, const void *in, int64_t count);
