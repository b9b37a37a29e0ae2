// Broadcasting two shapes that are given as vectors.
#include "core/shape_rule.h"
#include "kernels/cast.h"

static bool broadcast_args_shape(Call *c) {
    const int64_t first = c->in[0]->count, second = c->in[1]->count;
    const int64_t length = first == UNKNOWN || second == UNKNOWN ? UNKNOWN : max_i64(first, second);
    return require_rank(c->in[0], "s0", 1, 1) && require_rank(c->in[1], "s1", 1, 1) &&
           set_output(c, 0, c->in[0]->dtype, 1, &length);
}

static bool broadcast_args_kernel(Call *c) {
    Ints first, second;
    if (!read_ints(c, 0, "s0", 1, 1, &first) || !read_ints(c, 1, "s1", 1, 1, &second)) return false;
    Ints longer = first.count < second.count ? second : first;
    const Ints *shorter = first.count < second.count ? &first : &second;
    for (int i = 0; i < shorter->count; i++) {
        int64_t *size = &longer.values[longer.count - shorter->count + i];
        if (*size == 1) *size = shorter->values[i];
        if (shorter->values[i] != 1 && shorter->values[i] != *size) {
            return fail(ERROR_SHAPE_MISMATCH, "shapes %s and %s do not broadcast", INTS_TEXT(first.count, first.values),
                        INTS_TEXT(second.count, second.values));
        }
    }
    cast_elements(c->out[0]->dtype, c->out[0]->data, DT_INT64, longer.values, longer.count);
    return true;
}

DEFINE_OP(BroadcastArgs, .signature = "s0: T=index, s1: T -> r0", .shape = broadcast_args_shape,
          .kernel = broadcast_args_kernel);
