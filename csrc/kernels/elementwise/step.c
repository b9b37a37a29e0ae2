#include "kernels/elementwise/step.h"

#include "base/shape.h"
#include "kernels/cast.h"

enum { BLOCK_BYTES = 4096 };

static void convert_only(const Step *step, char *out, const void *in, bool is_scalar, int64_t count) {
    if (!is_scalar) {
        cast_elements(step->out_dtype, out, step->in_dtypes[0], in, count);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        cast_elements(step->out_dtype, out + i * dtype_size(step->out_dtype), step->in_dtypes[0], in, 1);
    }
}

bool step_run_converting(const Step *step, void *out, const void *const *in, unsigned scalars, int64_t count) {
    if (!step->loop) {
        convert_only(step, out, in[0], scalars, count);
        return true;
    }
    _Alignas(64) char operands[MAX_OPERANDS][BLOCK_BYTES], results[BLOCK_BYTES];
    const int64_t block = BLOCK_BYTES >> __builtin_ctzl(dtype_size(step->loop_in_dtype));
    for (int64_t done = 0; done < count; done += block) {
        int64_t size = min_i64(block, count - done);
        const void *converted[MAX_OPERANDS];
        for (int i = 0; i < step->n_in; i++) {
            bool is_scalar = scalars >> i & 1;
            const char *from = (const char *)in[i] + (is_scalar ? 0 : done * dtype_size(step->in_dtypes[i]));
            cast_elements(step->loop_in_dtype, operands[i], step->in_dtypes[i], from, is_scalar ? 1 : size);
            converted[i] = operands[i];
        }
        char *to = (char *)out + done * dtype_size(step->out_dtype);
        bool is_final = step->loop_out_dtype == step->out_dtype;
        if (!step->loop(is_final ? (void *)to : results, converted, scalars, size)) return false;
        if (!is_final) cast_elements(step->out_dtype, to, step->loop_out_dtype, results, size);
    }
    return true;
}
