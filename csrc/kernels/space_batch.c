// A range along a spatial axis is at most a partial block, whole blocks and another partial one. Each combination of
// such spans, one for each axis, is a single strided copy.
#include "kernels/space_batch.h"

#include "kernels/copy.h"

// Positions [position, position + positions) within each of the blocks [block, block + blocks).
typedef struct Span {
    int64_t block, blocks, position, positions;
} Span;

typedef struct BlockMove {
    char *out;
    const char *in;
    const SpaceBlocks *shape;
    int64_t element_bytes;
    bool to_batch;
    int64_t space_batch_stride, space_strides[MAX_RANK];
    int64_t batch_stride, block_strides[MAX_RANK], position_strides[MAX_RANK];
    Span spans[MAX_RANK];
} BlockMove;

static void move_spans(const BlockMove *job, bool is_margin) {
    const SpaceBlocks *shape = job->shape;
    const Span *spans = job->spans;
    int64_t in_space = 0, in_batch = 0;
    for (int i = 0; i < shape->rank; i++) {
        const BlockedAxis *axis = &shape->axes[i];
        in_space += (spans[i].block * axis->block + spans[i].position - axis->before) * job->space_strides[i];
        in_batch += spans[i].block * job->block_strides[i] + spans[i].position * job->position_strides[i];
    }
    const int64_t bytes = job->element_bytes;
    Copy copy;
    if (job->to_batch) {
        const int64_t moves = !is_margin;
        copy_start(&copy, job->out + in_batch * bytes, is_margin ? zero_element : job->in + in_space * bytes, bytes);
        for (int i = 0; i < shape->rank; i++) {
            copy_append(&copy, spans[i].positions, job->position_strides[i], moves * job->space_strides[i]);
        }
        copy_append(&copy, shape->batch, job->batch_stride, moves * job->space_batch_stride);
        for (int i = 0; i < shape->rank; i++) {
            const int64_t stride = job->space_strides[i] * shape->axes[i].block;
            copy_append(&copy, spans[i].blocks, job->block_strides[i], moves * stride);
        }
        copy_append(&copy, shape->depth, 1, moves);
    } else {
        copy_start(&copy, job->out + in_space * bytes, job->in + in_batch * bytes, bytes);
        copy_append(&copy, shape->batch, job->space_batch_stride, job->batch_stride);
        for (int i = 0; i < shape->rank; i++) {
            copy_append(&copy, spans[i].blocks, job->space_strides[i] * shape->axes[i].block, job->block_strides[i]);
            copy_append(&copy, spans[i].positions, job->space_strides[i], job->position_strides[i]);
        }
        copy_append(&copy, shape->depth, 1, 1);
    }
    copy_run(&copy);
}

static void move_from_axis(BlockMove *job, int axis, bool is_margin);

// Moves positions [begin, end) of an axis, margins included in the count.
static void move_range(BlockMove *job, int axis, int64_t begin, int64_t end, bool is_margin) {
    const int64_t block = job->shape->axes[axis].block;
    while (begin < end) {
        Span span = {.block = begin / block, .blocks = 1, .position = begin % block};
        span.positions = min_i64(block - span.position, end - begin);
        if (span.positions == block) span.blocks = (end - begin) / block;
        job->spans[axis] = span;
        move_from_axis(job, axis + 1, is_margin);
        begin += span.blocks * span.positions;
    }
}

static void move_from_axis(BlockMove *job, int index, bool is_margin) {
    if (index == job->shape->rank) {
        move_spans(job, is_margin);
        return;
    }
    const BlockedAxis *axis = &job->shape->axes[index];
    const int64_t padded = axis->blocks * axis->block, end = axis->before + axis->size;
    if (is_margin) {
        move_range(job, index, 0, padded, true);
        return;
    }
    move_range(job, index, axis->before, end, false);
    if (job->to_batch) {
        move_range(job, index, 0, axis->before, true);
        move_range(job, index, end, padded, true);
    }
}

void move_space_blocks(void *out, const void *in, const SpaceBlocks *blocks, size_t element_bytes, bool to_batch) {
    BlockMove job;
    job.out = out;
    job.in = in;
    job.shape = blocks;
    job.element_bytes = (int64_t)element_bytes;
    job.to_batch = to_batch;
    job.space_batch_stride = job.batch_stride = blocks->depth;
    for (int i = blocks->rank - 1; i >= 0; i--) {
        job.space_strides[i] = job.space_batch_stride;
        job.block_strides[i] = job.batch_stride;
        job.space_batch_stride *= blocks->axes[i].size;
        job.batch_stride *= blocks->axes[i].blocks;
    }
    int64_t stride = job.batch_stride * blocks->batch;
    for (int i = blocks->rank - 1; i >= 0; stride *= blocks->axes[i--].block) job.position_strides[i] = stride;
    move_from_axis(&job, 0, false);
}
