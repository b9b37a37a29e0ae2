// Sorting strings.
#include <stdlib.h>
#include <string.h>

#include "core/shape_rule.h"
#include "kernels/reduce/workspace.h"

typedef struct PlacedString {
    const String *string;
    int64_t position;
} PlacedString;

static int compare_strings(const void *left, const void *right) {
    const String *a = ((const PlacedString *)left)->string, *b = ((const PlacedString *)right)->string;
    const size_t a_length = string_length(a), b_length = string_length(b);
    const int order = memcmp(string_bytes(a), string_bytes(b), a_length < b_length ? a_length : b_length);
    return order ? order : (a_length > b_length) - (a_length < b_length);
}

static bool order_shape(Call *c) {
    return require_rank(c->in[0], "strings", 1, 1) && set_vector(c, 0, DT_INT64, c->in[0]->count);
}

static bool order_kernel(Call *c) {
    const int64_t count = c->in[0]->count;
    Workspace space;
    PlacedString *placed = workspace_take(&space, count * sizeof *placed);
    if (!placed) return false;
    for (int64_t i = 0; i < count; i++) placed[i] = (PlacedString){((String **)c->in[0]->data)[i], i};
    qsort(placed, count, sizeof *placed, compare_strings);
    for (int64_t i = 0; i < count; i++) ((int64_t *)c->out[0]->data)[i] = placed[i].position;
    workspace_release(&space);
    return true;
}

// The positions of distinct strings, in the order of their bytes.
DEFINE_OP(StringOrder, .signature = "strings: string -> order", .flags = OP_INTERNAL | OP_COSTLY, .shape = order_shape,
          .kernel = order_kernel);
