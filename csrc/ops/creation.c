// Ops that make a tensor from a shape and a value.
#include <string.h>

#include "core/batch.h"
#include "core/gradient.h"
#include "core/shape_rule.h"
#include "kernels/layout.h"

typedef union Element {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    float f32[2];
    double f64[2];
} Element;

static const Element ZERO = {.f64 = {0, 0}};

static const Element ONES[DT_COUNT] = {
    [DT_BOOL] = {.u8 = 1},
    [DT_INT8] = {.u8 = 1},
    [DT_UINT8] = {.u8 = 1},
    [DT_INT16] = {.u16 = 1},
    [DT_UINT16] = {.u16 = 1},
    [DT_INT32] = {.u32 = 1},
    [DT_UINT32] = {.u32 = 1},
    [DT_INT64] = {.u64 = 1},
    [DT_UINT64] = {.u64 = 1},
    [DT_FLOAT16] = {.u16 = 0x3c00},
    [DT_BFLOAT16] = {.u16 = 0x3f80},
    [DT_FLOAT32] = {.f32 = {1}},
    [DT_COMPLEX64] = {.f32 = {1, 0}},
    [DT_FLOAT64] = {.f64 = {1}},
    [DT_COMPLEX128] = {.f64 = {1, 0}},
};

static bool fill_output(Call *c, const void *element) {
    fill_elements(c->out[0]->data, element, dtype_size(c->out[0]->dtype), c->out[0]->count);
    return true;
}

static bool zeros_kernel(Call *c) { return fill_output(c, &ZERO); }
static bool ones_kernel(Call *c) { return fill_output(c, &ONES[c->out[0]->dtype]); }
static bool fill_kernel(Call *c) { return fill_output(c, c->in[1]->data); }

static bool shape_from_sizes(Call *c, DType dtype) {
    Shape shape;
    return read_shape(c, 0, &shape) && set_output(c, 0, dtype, shape.rank, shape.dims);
}

static bool fill_shape(Call *c) {
    const Tensor *value = c->in[1];
    if (value->rank > 1 || (has_known_shape(value) && value->count != 1)) {
        return fail(ERROR_INVALID_SHAPE, "the value must be a scalar, but has shape %s", SHAPE_TEXT(value));
    }
    return shape_from_sizes(c, value->dtype);
}

static void fill_gradient(Scope *s, const Backward *b) {
    Tensor *total = sum_over(s, reshape(s, b->grad[0], int_scalar(s, -1)), int_scalar(s, 0), false);
    give(s, b, 1, reshape_like(s, total, b->in[1]));
}

static bool fill_batch(Scope *s, const Batch *b) {
    Tensor *dims = b->in[0];
    if (b->is_batched[0] || dims->rank != 1 || dims->count == UNKNOWN || unbatched_rank(b, 1) != 0) return false;
    b->out[0] = CALL(s, BroadcastTo, aligned_input(s, b, 1, (int)dims->count), prepend(s, b->size, dims));
    return true;
}

DEFINE_OP(Fill, .signature = "dims: index_type=index, value: T=any -> output", .flags = OP_MOVES_DATA,
          .shape = fill_shape, .kernel = fill_kernel, .gradient = fill_gradient, .batch = fill_batch);

static bool constant_shape(Call *c) { return shape_from_sizes(c, (DType)c->attrs[0].i); }

DEFINE_OP(Zeros, .signature = "shape: index_type=index; dtype: type(any)=float32 -> output", .flags = OP_INTERNAL,
          .shape = constant_shape, .kernel = zeros_kernel);

DEFINE_OP(Ones, .signature = "shape: index_type=index; dtype: type(number|bool)=float32 -> output",
          .flags = OP_INTERNAL, .shape = constant_shape, .kernel = ones_kernel);

DEFINE_OP(ZerosLike, .signature = "x: T=any -> y", .flags = OP_SHAPE_ONLY, .shape = shape_like_input,
          .kernel = zeros_kernel, .batch = batch_over_leading_axes);

DEFINE_OP(OnesLike, .signature = "x: T=number|bool -> y", .flags = OP_SHAPE_ONLY, .shape = shape_like_input,
          .kernel = ones_kernel, .batch = batch_over_leading_axes);

static bool like_as_shape(Call *c) { return set_output_like(c, 0, (DType)c->attrs[0].i, c->in[0]); }

DEFINE_OP(ZerosLikeAs, .signature = "x: T=any; dtype: type(any) -> y", .flags = OP_SHAPE_ONLY | OP_INTERNAL,
          .shape = like_as_shape, .kernel = zeros_kernel, .batch = batch_over_leading_axes);

DEFINE_OP(OnesLikeAs, .signature = "x: T=any; dtype: type(number|bool) -> y", .flags = OP_SHAPE_ONLY | OP_INTERNAL,
          .shape = like_as_shape, .kernel = ones_kernel, .batch = batch_over_leading_axes);

static bool eye_shape(Call *c) {
    Shape shape;
    if (!read_shape(c, 0, &shape)) return false;
    if (shape.rank != UNKNOWN && shape.rank < 2) {
        return fail(ERROR_INVALID_SHAPE, "shape %s has no rows and columns", SHAPE_TEXT(&shape));
    }
    return set_output(c, 0, (DType)c->attrs[0].i, shape.rank, shape.dims);
}

static bool eye_kernel(Call *c) {
    Tensor *out = c->out[0];
    int64_t rows = dim_of(out, -2), columns = dim_of(out, -1);
    size_t bytes = dtype_size(out->dtype);
    zeros_kernel(c);
    for (int64_t matrix = 0; matrix < out->count; matrix += rows * columns) {
        for (int64_t i = 0; i < min_i64(rows, columns); i++) {
            memcpy((char *)out->data + (size_t)(matrix + i * (columns + 1)) * bytes, &ONES[out->dtype], bytes);
        }
    }
    return true;
}

DEFINE_OP(Eye, .signature = "shape: index_type=index; dtype: type(number|bool)=float32 -> output", .flags = OP_INTERNAL,
          .shape = eye_shape, .kernel = eye_kernel);
