// For kernels that compute in another dtype than that of their inputs or outputs.
#pragma once

#include "core/tensor.h"
#include "kernels/reduce/workspace.h"

// The elements of `x` as `dtype`, or NULL if memory ran out. The caller releases `*copy`, which may be NULL.
static inline const void *elements_as(const Tensor *x, DType dtype, Tensor **copy) {
    *copy = NULL;
    if (x->dtype == dtype) return x->data;
    if (!(*copy = tensor_new(dtype, 1, &x->count))) return NULL;
    convert_elements(dtype, (*copy)->data, x->dtype, x->data, x->count);
    return (*copy)->data;
}

// Where to compute the elements of `out` as `dtype`, or NULL if memory ran out. `finish_output` must follow.
static inline void *output_as(Tensor *out, DType dtype, Tensor **wide) {
    *wide = NULL;
    if (out->dtype == dtype) return out->data;
    return (*wide = tensor_new(dtype, 1, &out->count)) ? (*wide)->data : NULL;
}

// Converts the results if the kernel `is_done`, and returns that.
static inline bool finish_output(Tensor *out, Tensor *wide, bool is_done) {
    if (wide && is_done) convert_elements(out->dtype, out->data, wide->dtype, wide->data, out->count);
    tensor_release(wide);
    return is_done;
}
