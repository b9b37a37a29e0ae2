#include "kernels/reduce/workspace.h"

#include "base/pool.h"
#include "kernels/cast.h"

typedef struct Conversion {
    DType to, from;
    void *out;
    const void *in;
} Conversion;

static void convert_range(void *context, int64_t begin, int64_t end) {
    const Conversion *job = context;
    cast_elements(job->to, element_at(job->out, begin, dtype_size(job->to)), job->from,
                  element_at(job->in, begin, dtype_size(job->from)), end - begin);
}

void convert_elements(DType to, void *out, DType from, const void *in, int64_t count) {
    parallel_for_items(count, (int64_t)(dtype_size(to) + dtype_size(from)), convert_range,
                       &(Conversion){to, from, out, in});
}
