#include "kernels/elementwise/add_many.h"

#include "base/pool.h"
#include "base/shape.h"
#include "kernels/cast.h"

enum { BLOCK = 1024 };

typedef struct Sum {
    Loop add;
    DType dtype;
    char *out;
    const void *terms;
    TermData data_of;
    int n_terms;
} Sum;

static void add_range(void *context, int64_t begin, int64_t end) {
    const Sum *sum = context;
    const bool widens = dtype_in(sum->dtype, HALF_TYPES);
    _Alignas(64) float widened[2][BLOCK];
    for (; begin < end; begin += BLOCK) {
        int64_t count = min_i64(BLOCK, end - begin);
        size_t offset = begin * dtype_size(sum->dtype);
        void *total = widens ? (void *)widened[0] : sum->out + offset;
        const void *pair[2];
        for (int i = 0; i < sum->n_terms; i++) {
            const void *term = (const char *)sum->data_of(sum->terms, i) + offset;
            if (widens) cast_elements(DT_FLOAT32, widened[i > 0], sum->dtype, term, count);
            pair[i > 0] = widens ? widened[i > 0] : term;
            if (i == 0) continue;
            sum->add(total, pair, 0, count);
            pair[0] = total;
        }
        if (widens) cast_elements(sum->dtype, sum->out + offset, DT_FLOAT32, total, count);
    }
}

void add_many(Loop add, DType dtype, void *out, const void *terms, TermData data_of, int n_terms, int64_t count) {
    Sum sum = {add, dtype, out, terms, data_of, n_terms};
    int64_t grain = even_grain(count, grain_for_bytes(((int64_t)n_terms + 1) * (int64_t)dtype_size(dtype)), 64);
    parallel_for(count, ceil_div(grain, BLOCK) * BLOCK, add_range, &sum);
}
