// Counting the elements that are not zero, false or empty.
#include "base/pool.h"
#include "kernels/mask.h"
#include "ops/elementwise/engine.h"

typedef struct Count {
    Step is_nonzero;
    const Tensor *input;
    _Atomic int64_t total;
} Count;

static void count_range(void *context, int64_t begin, int64_t end) {
    enum { BLOCK = 8192 };
    static const _Alignas(MAX_ELEMENT_BYTES) char zero[MAX_ELEMENT_BYTES];
    Count *count = context;
    _Alignas(64) uint8_t mask[BLOCK];
    int64_t total = 0;
    for (; begin < end; begin += BLOCK) {
        const int64_t size = min_i64(BLOCK, end - begin);
        const void *elements = (const char *)count->input->data + begin * dtype_size(count->input->dtype);
        const bool is_mask = count->input->dtype == DT_BOOL;
        if (!is_mask) step_run(&count->is_nonzero, mask, (const void *[]){elements, zero}, 2, size);
        CountedMask counted;
        count_mask(&counted, is_mask ? elements : mask, size);
        total += counted.true_count;
    }
    count->total += total;
}

static bool count_nonzero_shape(Call *c) { return set_output(c, 0, DT_INT64, 0, NULL); }

static bool count_nonzero_kernel(Call *c) {
    const DType dtype = c->in[0]->dtype;
    Count count = {.input = c->in[0]};
    elementwise_step(&count.is_nonzero, OP(NotEqual), NULL, (DType[]){dtype, dtype}, 2);
    parallel_for_items(c->in[0]->count, (int64_t)dtype_size(dtype), count_range, &count);
    *(int64_t *)c->out[0]->data = count.total;
    return true;
}

DEFINE_OP(CountNonzero, .signature = "input: T=number|bool|string -> count", .flags = OP_INTERNAL,
          .shape = count_nonzero_shape, .kernel = count_nonzero_kernel);
