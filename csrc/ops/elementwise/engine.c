#include "ops/elementwise/engine.h"

#include "core/schema.h"

// Scalar code takes about this many times as long as vector code.
enum { PLAIN_SLOWDOWN = 32 };

static inline DType result_dtype(const Elementwise *function, const Attr *attrs, DType dtype) {
    switch (function->result) {
    case RESULT_SAME:
        return dtype;
    case RESULT_BOOL:
        return DT_BOOL;
    case RESULT_REAL_PART:
        return dtype_real_part(dtype);
    case RESULT_COMPLEX:
        return dtype == DT_FLOAT32 ? DT_COMPLEX64 : DT_COMPLEX128;
    case RESULT_QUOTIENT:
        if (!dtype_in(dtype, INTEGER_TYPES)) return dtype;
        return dtype_size(dtype) <= 2 ? DT_FLOAT32 : DT_FLOAT64;
    case RESULT_CAST:
        break;
    }
    return (DType)attrs[0].i;
}

static inline bool is_identity(const Elementwise *function, DType from, DType to) {
    return from == to && dtype_in(from, function->identity_for);
}

static inline Loop simd_loop(const Elementwise *function, DType dtype) {
    const LoopTable *table = function->simd[active_isa];
    return table ? table->of[dtype] : NULL;
}

static inline Loop exact_loop(const Elementwise *function, DType dtype) {
    Loop loop = simd_loop(function, dtype);
    return loop || !function->plain ? loop : function->plain->of[dtype];
}

Loop elementwise_loop(const Elementwise *function, DType dtype) {
    static const uint8_t unsigned_of_size[MAX_ELEMENT_BYTES + 1] = {
        [1] = DT_UINT8, [2] = DT_UINT16, [4] = DT_UINT32, [8] = DT_UINT64};
    Loop loop = exact_loop(function, dtype);
    return loop ? loop : exact_loop(function, unsigned_of_size[dtype_size(dtype)]);
}

// The loop that drops the bits which a cast would round, or NULL if it would round none.
static Loop chopping_loop(DType from, DType to) {
    extern const LoopTable chop_to_float32_loops_plain, chop_to_float16_loops_plain, chop_to_bfloat16_loops_plain;
    if (dtype_real_part(to) == DT_FLOAT32) return chop_to_float32_loops_plain.of[from];
    if (to == DT_FLOAT16) return chop_to_float16_loops_plain.of[from];
    return to == DT_BFLOAT16 ? chop_to_bfloat16_loops_plain.of[from] : NULL;
}

static inline void make_step(Step *step, const OpDef *op, const Attr *attrs, const DType *dtypes, int n_in) {
    const Elementwise *function = op->family;
    const DType in = dtypes[n_in - 1], out = result_dtype(function, attrs, in);
    size_t bytes = dtype_size(out);
    for (int i = 0; i < n_in; i++) {
        step->in_dtypes[i] = dtypes[i];
        bytes += dtype_size(dtypes[i]);
    }
    step->n_in = (uint8_t)n_in;
    step->out_dtype = out;

    const bool takes_bits = op->flags & OP_MOVES_DATA || (dtype_in(in, HALF_TYPES) && simd_loop(function, in));
    DType loop_in = takes_bits ? in : dtype_widened(function->result == RESULT_QUOTIENT ? out : in);
    step->loop_in_dtype = loop_in;
    if (function->result == RESULT_CAST || is_identity(function, in, out)) {
        step->loop = function->result == RESULT_CAST && attrs[1].i ? chopping_loop(loop_in, out) : NULL;
        step->loop_out_dtype = loop_in;
        step->converts = true;
        step->cost = (uint16_t)(2 * bytes);
        return;
    }
    step->loop = elementwise_loop(function, loop_in);
    step->loop_out_dtype = dtype_widened(out);
    step->converts = loop_in != in;
    size_t work = function->cost * dtype_size(loop_in) / sizeof(float);
    if (function->plain && step->loop == function->plain->of[loop_in]) work = (function->cost + 1u) * PLAIN_SLOWDOWN;
    if (dtype_in(loop_in, COMPLEX_TYPES)) work *= 2;
    step->cost = (uint16_t)((step->converts ? 3 * bytes : bytes) + work);
}

void elementwise_step(Step *step, const OpDef *op, const Attr *attrs, const DType *dtypes, int n_in) {
    make_step(step, op, attrs, dtypes, n_in);
}

bool elementwise_fail(const OpDef *op, const Step *step) {
    if (step->out_dtype == DT_STRING) return fail(ERROR_RESOURCE_EXHAUSTED, "there is no memory for the strings");
    return fail(ERROR_INVALID_ARGUMENT, "%s", ((const Elementwise *)op->family)->undefined);
}

__attribute__((noinline)) static bool set_broadcast_output(Call *c, DType dtype) {
    Shape shape;
    shape_copy(&shape, c->in[0]);
    for (int i = 1; i < c->n_in; i++) {
        if (broadcast_shape(&shape, c->in[i]->rank, c->in[i]->dims)) continue;
        if (c->n_in == 2) {
            return fail(ERROR_SHAPE_MISMATCH, "shapes %s and %s do not broadcast", SHAPE_TEXT(c->in[0]),
                        SHAPE_TEXT(c->in[1]));
        }
        return fail(ERROR_SHAPE_MISMATCH, "shapes %s, %s and %s do not broadcast", SHAPE_TEXT(c->in[0]),
                    SHAPE_TEXT(c->in[1]), SHAPE_TEXT(c->in[2]));
    }
    return set_output(c, 0, dtype, shape.rank, shape.dims);
}

bool elementwise_shape(Call *c) {
    const Tensor *largest = c->in[0];
    const DType in = c->in[c->n_in - 1]->dtype, out = result_dtype(c->op->family, c->attrs, in);
    if (is_identity(c->op->family, in, out)) return set_output_view(c, largest->rank, largest->dims, 0);
    for (int i = 1; i < c->n_in; i++) {
        if (largest->rank == 0) {
            largest = c->in[i];
        } else if (c->in[i]->rank != 0 && !same_shape(largest, c->in[i])) {
            return set_broadcast_output(c, out);
        }
    }
    return set_output_like(c, 0, out, largest);
}

bool common_shape(const Call *c, int first, int second, Shape *shape) {
    const Tensor *x = c->in[first], *y = c->in[second];
    shape_copy(shape, x);
    return merge_shape(shape, y->rank, y->dims) ||
           fail(ERROR_SHAPE_MISMATCH, "`%s` has shape %s and `%s` has shape %s, but they must be the same",
                c->op->schema->inputs[first].name, SHAPE_TEXT(x), c->op->schema->inputs[second].name, SHAPE_TEXT(y));
}

static inline Extent extent_of(const Tensor *tensor) { return (Extent){tensor->rank, tensor->dims, tensor->count}; }

static inline void plan_reshaping(Call *c, int index, int rank, const int64_t *dims) {
    Map *map = PLAN(c, Map);
    DType dtypes[MAX_OPERANDS] = {0};
    Extent in[MAX_OPERANDS], out = extent_of(c->out[0]);
    const int n_in = c->n_in;
    if (n_in < 1 || n_in > MAX_OPERANDS) __builtin_unreachable();
    for (int i = 0; i < n_in; i++) {
        dtypes[i] = c->in[i]->dtype;
        in[i] = extent_of(c->in[i]);
    }
    in[index].rank = rank;
    in[index].dims = dims;
    make_step(&map->step, c->op, c->attrs, dtypes, n_in);
    map_plan(map, &out, in);
}

// A small op whose operands need no conversion or broadcast is one call of its loop, and has no use for the rest of a
// map.
static inline bool plan_one_call(Call *c) {
    const Elementwise *function = c->op->family;
    const int64_t count = c->out[0]->count;
    const DType dtype = c->in[c->n_in - 1]->dtype;
    if (count > SMALL_BLOCK || function->result > RESULT_COMPLEX ||
        dtype_in(dtype, HALF_TYPES | function->identity_for))
        return false;
    unsigned scalars = 0;
    for (int i = 0; i < c->n_in; i++) {
        if (c->in[i]->count == count) continue;
        if (c->in[i]->count != 1) return false;
        scalars |= 1u << i;
    }
    Map *map = PLAN(c, Map);
    map->step = (Step){simd_loop(function, dtype), .out_dtype = c->out[0]->dtype};
    if (!map->step.loop) map->step.loop = elementwise_loop(function, dtype);
    map->walk = WALK_FLAT;
    map->count = map->grain = count;
    map->scalars = scalars;
    return true;
}

__attribute__((noinline)) static void plan_whole_map(Call *c) { plan_reshaping(c, 0, c->in[0]->rank, c->in[0]->dims); }

void elementwise_plan(Call *c) {
    if (!plan_one_call(c)) plan_whole_map(c);
}

void elementwise_plan_with_column(Call *c, int index, int rank) {
    int64_t dims[MAX_RANK];
    dims[0] = c->in[index]->count;
    for (int i = 1; i < rank; i++) dims[i] = 1;
    plan_reshaping(c, index, rank, dims);
}

bool elementwise_kernel(Call *c) {
    const Map *map = PLAN(c, Map);
    const void *in[MAX_OPERANDS] = {c->in[0]->data, c->in[c->n_in > 1]->data, c->in[c->n_in - 1]->data};
    return map_run(map, c->out[0]->data, in) || elementwise_fail(c->op, &map->step);
}

bool elementwise_batch(Scope *s, const Batch *b) {
    return b->n_in == 1 ? batch_over_leading_axes(s, b) : elementwise_batch_expanding(s, b, 0);
}

bool elementwise_batch_expanding(Scope *s, const Batch *b, int count) {
    int rank = 0;
    for (int i = 0; i < b->n_in; i++) {
        if (unbatched_rank(b, i) == UNKNOWN) return false;
        rank = (int)max_i64(rank, unbatched_rank(b, i));
    }
    Tensor *in[MAX_OPERANDS];
    for (int i = 0; i < b->n_in; i++) in[i] = i < count ? batched_input(s, b, i) : aligned_input(s, b, i, rank);
    b->out[0] = scope_call(s, b->op, b->attrs, in, b->n_in);
    return true;
}
