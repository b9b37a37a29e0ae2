#include "kernels/accumulate.h"

#include "base/pool.h"
#include "kernels/cast.h"
#include "kernels/layout.h"

enum { PIECE_BYTES = 4096 };

typedef struct Accumulation {
    const Copy *copy;
    DType dtype;
    Layout out, in;
} Accumulation;

// Adds at most PIECE_BYTES.
static void add_piece(DType dtype, void *restrict total, const void *restrict term, int64_t bytes) {
    if (dtype_in(dtype, HALF_TYPES)) {
        float wide_total[PIECE_BYTES / 2], wide_term[PIECE_BYTES / 2];
        cast_elements(DT_FLOAT32, wide_total, dtype, total, bytes / 2);
        cast_elements(DT_FLOAT32, wide_term, dtype, term, bytes / 2);
        for (int64_t i = 0; i < bytes / 2; i++) wide_total[i] += wide_term[i];
        cast_elements(dtype, total, DT_FLOAT32, wide_total, bytes / 2);
    } else if (dtype_real_part(dtype) == DT_FLOAT32) {
        for (int64_t i = 0; i < bytes / 4; i++) ((float *)total)[i] += ((const float *)term)[i];
    } else {
        for (int64_t i = 0; i < bytes / 8; i++) ((double *)total)[i] += ((const double *)term)[i];
    }
}

static void accumulate_range(void *context, int64_t begin, int64_t end) {
    const Accumulation *job = context;
    const Copy *copy = job->copy;
    const int64_t element_bytes = copy->element_bytes, piece = PIECE_BYTES >> __builtin_ctzll(element_bytes);
    _Alignas(64) char total_buffer[PIECE_BYTES], term_buffer[PIECE_BYTES];
    const bool gathers_total = !layout_is_contiguous(&job->out), gathers_term = !layout_is_contiguous(&job->in);
    for (; begin < end; begin += piece) {
        const int64_t stop = min_i64(begin + piece, end);
        char *total = gathers_total ? total_buffer : copy->out + begin * element_bytes;
        const char *term = gathers_term ? term_buffer : copy->in + begin * element_bytes;
        if (gathers_total) layout_read_range(total_buffer, copy->out, &job->out, element_bytes, begin, stop);
        if (gathers_term) layout_read_range(term_buffer, copy->in, &job->in, element_bytes, begin, stop);
        add_piece(job->dtype, total, term, (stop - begin) * element_bytes);
        if (gathers_total) layout_write_range(copy->out, &job->out, total_buffer, element_bytes, begin, stop);
    }
}

void accumulate(const Copy *copy, DType dtype) {
    Accumulation job;
    job.copy = copy;
    job.dtype = dtype;
    job.out.rank = job.in.rank = 0;
    const int shift = __builtin_ctzll(copy->element_bytes);
    for (int i = 0; i < copy->rank; i++) {
        layout_append(&job.out, copy->axes[i].size, copy->axes[i].out_stride >> shift);
        layout_append(&job.in, copy->axes[i].size, copy->axes[i].in_stride >> shift);
    }
    parallel_for_items(copy->count, 3 * copy->element_bytes, accumulate_range, &job);
}
