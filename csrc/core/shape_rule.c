#include "core/shape_rule.h"

#include "kernels/cast.h"

// An input whose buffer may become the first output, or NULL.
static Tensor *reusable_input(const Call *call, DType dtype, int64_t count) {
    if (dtype_in(dtype, OBJECT_TYPES)) return NULL;
    for (unsigned offered = call->donated & call->op->overwrites; offered; offered &= offered - 1) {
        Tensor *input = call->in[__builtin_ctz(offered)];
        if (input->dtype == dtype && input->count == count && tensor_is_exclusive(input)) return input;
    }
    return NULL;
}

__attribute__((noinline)) static bool set_any_output(Call *call, int index, DType dtype, int rank,
                                                     const int64_t *dims) {
    Tensor **out = &call->out[index];
    tensor_release(*out);
    *out = NULL;
    if (call->is_symbolic) {
        *out = tensor_new_header(STORAGE_SYMBOLIC, dtype, rank, dims);
        return *out != NULL;
    }
    bool is_open = rank == UNKNOWN;  // A product of sizes that overflows could pass for UNKNOWN.
    SHORT_LOOP(i, rank) is_open |= dims[i] == UNKNOWN;
    if (is_open && call->op->kernel) return true;
    Tensor *input = call->donated && index == 0 ? reusable_input(call, dtype, dims_product(dims, 0, rank)) : NULL;
    *out = input ? tensor_view(input, rank, dims, 0) : tensor_new(dtype, rank, dims);
    return *out != NULL;
}

bool set_output(Call *call, int index, DType dtype, int rank, const int64_t *dims) {
    int64_t signs = rank;
    SHORT_LOOP(i, rank) signs |= dims[i];
    if (signs < 0 || call->is_symbolic || call->donated || call->out[index])
        return set_any_output(call, index, dtype, rank, dims);
    return (call->out[index] = tensor_new(dtype, rank, dims)) != NULL;
}

bool set_output_view(Call *call, int rank, const int64_t *dims, int64_t offset) {
    Tensor *source = call->in[0];
    call->view_offset = offset;
    if (call->is_symbolic) return set_output(call, 0, source->dtype, rank, dims);
    call->out[0] = tensor_view(source, rank, dims, offset);
    return call->out[0] != NULL;
}

bool shape_like_input(Call *call) { return set_output_like(call, 0, call->in[0]->dtype, call->in[0]); }

bool view_of_input(Call *call) { return set_output_view(call, call->in[0]->rank, call->in[0]->dims, 0); }
bool no_outputs(Call *call) { return true; }

static void mark_gaps(DType dtype, Ints *ints) {
    ints->is_complete = false;
    for (int i = 0; i < ints->count; i++) {
        if (ints->values[i] == (dtype == DT_INT32 ? INT32_MIN : UNKNOWN_VALUE + 1)) ints->values[i] = UNKNOWN_VALUE;
    }
}

bool known_ints(const Tensor *tensor, Ints *ints) {
    if (tensor->count > MAX_INTS) return false;
    if (tensor_is_symbolic(tensor) && tensor->known) tensor = tensor->known;
    const void *data = tensor->data;
    ints->count = (int)tensor->count;
    ints->is_complete = data || tensor->count == 0;
    if (!data) {
        for (int i = 0; i < ints->count; i++) ints->values[i] = UNKNOWN_VALUE;
    } else if (tensor->dtype == DT_INT32) {
        SHORT_LOOP(i, ints->count) ints->values[i] = ((const int32_t *)data)[i];
    } else if (tensor->dtype == DT_INT64) {
        SHORT_LOOP(i, ints->count) ints->values[i] = max_i64(((const int64_t *)data)[i], UNKNOWN_VALUE + 1);
    } else {
        cast_elements(DT_INT64, ints->values, tensor->dtype, data, ints->count);
        // A uint64 too large for int64 must not pass for a negative number.
        for (int i = 0; tensor->dtype == DT_UINT64 && i < ints->count; i++) {
            if (ints->values[i] < 0) ints->values[i] = INT64_MAX;
        }
    }
    if (tensor->has_gaps) mark_gaps(tensor->dtype, ints);
    return true;
}

bool read_ints(Call *call, int index, const char *what, int min_rank, int max_rank, Ints *ints) {
    const Tensor *tensor = call->in[index];
    if (!require_rank(tensor, what, min_rank, max_rank)) return false;
    if (!known_ints(tensor, ints)) {
        return fail(ERROR_INVALID_SHAPE, "%s has shape %s, but ranks are limited to %d", what, SHAPE_TEXT(tensor),
                    MAX_RANK);
    }
    call->lacks_a_value |= !ints->is_complete;
    return true;
}

bool read_int(Call *call, int index, const char *what, int64_t *value) {
    const Tensor *tensor = call->in[index];
    if (tensor->rank > 1 || (tensor->count != 1 && has_known_shape(tensor))) {
        return fail(ERROR_INVALID_SHAPE, "%s must be one integer, but has shape %s", what, SHAPE_TEXT(tensor));
    }
    Ints ints;
    known_ints(tensor, &ints);
    call->lacks_a_value |= !ints.is_complete;
    *value = ints.count == 1 ? ints.values[0] : UNKNOWN_VALUE;
    return true;
}

bool read_size(Call *call, int index, const char *what, int64_t *size) {
    if (!read_int(call, index, what, size)) return false;
    if (*size < 0 && *size != UNKNOWN_VALUE) {
        return fail(ERROR_INVALID_SHAPE, "%s must not be negative, but is %lld", what, (long long)*size);
    }
    *size = max_i64(*size, UNKNOWN);
    return true;
}

bool read_shape(Call *call, int index, Shape *shape) {
    Ints sizes;
    if (!read_ints(call, index, "shape", 0, 1, &sizes)) return false;
    if (sizes.count > MAX_RANK) {
        return fail(ERROR_INVALID_SHAPE, "rank %d is above the limit of %d", sizes.count, MAX_RANK);
    }
    shape->rank = sizes.count;
    for (int i = 0; i < sizes.count; i++) {
        if (sizes.values[i] < 0 && sizes.values[i] != UNKNOWN_VALUE) {
            return fail(ERROR_INVALID_SHAPE, "shape %s has a negative size", INTS_TEXT(sizes.count, sizes.values));
        }
        shape->dims[i] = max_i64(sizes.values[i], UNKNOWN);
    }
    return true;
}

const void *read_value(Call *call, int index) {
    const Tensor *value = known_value(call->in[index]);
    call->lacks_a_value |= !value;
    return value ? value->data : NULL;
}

bool normalize_axis(int64_t axis, int rank, const Tensor *tensor, int *normalized) {
    if (axis < -rank || axis >= rank) {
        return fail(ERROR_INVALID_SHAPE, "axis %lld is out of range for shape %s", (long long)axis, SHAPE_TEXT(tensor));
    }
    *normalized = (int)(axis < 0 ? axis + rank : axis);
    return true;
}

bool may_have_shape(const Tensor *tensor, int rank, const int64_t *dims) {
    if (rank == UNKNOWN || tensor->rank == UNKNOWN) return true;
    bool agrees = rank == tensor->rank;
    for (int i = 0; agrees && i < rank; i++)
        agrees = dims[i] == tensor->dims[i] || min_i64(dims[i], tensor->dims[i]) == UNKNOWN;
    return agrees;
}

bool is_known_to_fit(const Tensor *tensor, const Tensor *like) {
    bool fits = like->rank == UNKNOWN || like->rank == tensor->rank;
    for (int i = 0; fits && i < like->rank; i++) fits = like->dims[i] == UNKNOWN || like->dims[i] == tensor->dims[i];
    return fits;
}

bool require_rank(const Tensor *tensor, const char *what, int min_rank, int max_rank) {
    if (tensor->rank == UNKNOWN || (tensor->rank >= min_rank && tensor->rank <= max_rank)) return true;
    const bool is_low = tensor->rank < min_rank;
    const char *bound = is_low ? "at least " : "at most ";
    return fail(ERROR_INVALID_SHAPE, "%s must have rank %s%d, but has shape %s", what,
                min_rank == max_rank ? "" : bound, is_low ? min_rank : max_rank, SHAPE_TEXT(tensor));
}
