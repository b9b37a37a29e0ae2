// Cuts a large copy into blocks that use whole cache lines on both sides, and shares them out.
#include "kernels/copy.h"

#include <stdlib.h>

#include "base/pool.h"

enum {
    RUN_BYTES = 512,  // How much a block reads and writes in a row, where the axes allow.
    MAX_RUN_ELEMENTS = 256,
    EXTENT_MULTIPLE = 32,   // Of the rows of any tile.
    ALIASING_STRIDE = 512,  // Rows that lie a multiple of this apart compete for a few sets of the L1 cache.
    STAGE_BYTES = 160 << 10,
};

const char zero_element[MAX_ELEMENT_BYTES] = {0};

typedef struct Blocks {
    const Copy *copy;
    bool stream;
    int64_t extents[MAX_COPY_RANK], counts[MAX_COPY_RANK];
    bool is_staged;  // Blocks are put together in a buffer, and then written row by row.
    int64_t stage_strides[MAX_COPY_RANK];
} Blocks;

// Makes the blocks at least `wanted` long on an axis, as far as it goes. True if they then span it.
static bool widen(Blocks *blocks, int axis, int64_t wanted) {
    const int64_t size = blocks->copy->axes[axis].size;
    if (wanted >= EXTENT_MULTIPLE) wanted = ceil_div(wanted, EXTENT_MULTIPLE) * EXTENT_MULTIPLE;
    if (wanted + wanted / 4 >= size) wanted = size;
    blocks->extents[axis] = max_i64(blocks->extents[axis], wanted);
    return blocks->extents[axis] == size;
}

static int64_t block_bytes(const Blocks *blocks) {
    return dims_product(blocks->extents, 0, blocks->copy->rank) * blocks->copy->element_bytes;
}

// The axis, of those that the blocks do not span, along which the input moves least. -1 if there is none.
static int nearest_input_axis(const Blocks *blocks) {
    const CopyAxis *axes = blocks->copy->axes;
    int best = -1;
    for (int i = 0; i < blocks->copy->rank; i++) {
        if (axes[i].in_stride == 0 || blocks->extents[i] == axes[i].size) continue;
        if (best < 0 || llabs(axes[i].in_stride) < llabs(axes[best].in_stride)) best = i;
    }
    return best;
}

static void choose_extents(Blocks *blocks) {
    const Copy *copy = blocks->copy;
    const int64_t run_bytes = min_i64(RUN_BYTES, MAX_RUN_ELEMENTS * copy->element_bytes);
    for (int i = 0; i < copy->rank; i++) blocks->extents[i] = 1;
    int axis = copy->rank - 1;
    while (axis >= 0 && widen(blocks, axis, ceil_div(run_bytes, block_bytes(blocks)))) axis--;
    for (int near; (near = nearest_input_axis(blocks)) >= 0;) {
        if (!widen(blocks, near, ceil_div(run_bytes, llabs(copy->axes[near].in_stride)))) break;
    }
    for (; axis >= 0; axis--) {
        if (!widen(blocks, axis, COPY_BLOCK_BYTES * blocks->extents[axis] / block_bytes(blocks))) break;
    }
}

// A transposition writes a little to each of many rows, which is slow if they alias or are not in the cache.
static void choose_staging(Blocks *blocks) {
    const Copy *copy = blocks->copy;
    bool would_gain = false;
    int64_t stride = copy->element_bytes;
    for (int i = copy->rank - 1; i >= 0; i--) {
        const CopyAxis *axis = &copy->axes[i];
        if (blocks->extents[i] > MAX_INTERLEAVED && axis->out_stride >= RUN_BYTES && axis->in_stride != 0 &&
            llabs(axis->in_stride) < LINE_BYTES) {
            would_gain |= blocks->stream || axis->out_stride % ALIASING_STRIDE == 0;
            if (stride % (2 * LINE_BYTES) == 0) stride += LINE_BYTES;
        }
        blocks->stage_strides[i] = stride;
        stride *= blocks->extents[i];
    }
    blocks->is_staged = would_gain && stride <= STAGE_BYTES;
}

static __attribute__((noinline)) void copy_through_stage(const Blocks *blocks, char *out, const char *in,
                                                         const CopyAxis *axes) {
    _Alignas(LINE_BYTES) char stage[STAGE_BYTES];
    CopyAxis inward[MAX_COPY_RANK], outward[MAX_COPY_RANK];
    const Copy *copy = blocks->copy;
    for (int i = 0; i < copy->rank; i++) {
        inward[i] = outward[i] = axes[i];
        inward[i].out_stride = outward[i].in_stride = blocks->stage_strides[i];
    }
    FOR_CPU(block_copier)->copy(stage, in, inward, copy->rank, (size_t)copy->element_bytes, false);
    FOR_CPU(block_copier)->copy(out, stage, outward, copy->rank, (size_t)copy->element_bytes, blocks->stream);
}

static void copy_blocks(void *context, int64_t begin, int64_t end) {
    const Blocks *blocks = context;
    const Copy *copy = blocks->copy;
    for (int64_t block = begin; block < end; block++) {
        CopyAxis axes[MAX_COPY_RANK];
        char *out = copy->out;
        const char *in = copy->in;
        int64_t rest = block;
        for (int i = copy->rank - 1; i >= 0; i--) {
            axes[i] = copy->axes[i];
            if (blocks->counts[i] == 1) continue;
            const int64_t start = rest % blocks->counts[i] * blocks->extents[i];
            rest /= blocks->counts[i];
            axes[i].size = min_i64(blocks->extents[i], axes[i].size - start);
            out += start * axes[i].out_stride;
            in += start * axes[i].in_stride;
        }
        if (blocks->is_staged) {
            copy_through_stage(blocks, out, in, axes);
        } else {
            FOR_CPU(block_copier)->copy(out, in, axes, copy->rank, (size_t)copy->element_bytes, blocks->stream);
        }
    }
    finish_streaming(blocks->stream);
}

static __attribute__((noinline)) void copy_in_blocks(const Copy *copy) {
    Blocks blocks;
    blocks.copy = copy;
    blocks.stream = copy->count * copy->element_bytes >= MIN_STREAMED_BYTES;
    choose_extents(&blocks);
    choose_staging(&blocks);
    for (int i = 0; i < copy->rank; i++) blocks.counts[i] = ceil_div(copy->axes[i].size, blocks.extents[i]);
    parallel_for_items(dims_product(blocks.counts, 0, copy->rank), 2 * block_bytes(&blocks), copy_blocks, &blocks);
}

void copy_run(const Copy *copy) {
    if (copy->count * copy->element_bytes > COPY_BLOCK_BYTES) {
        copy_in_blocks(copy);
    } else if (copy->count > 0) {
        FOR_CPU(block_copier)->copy(copy->out, copy->in, copy->axes, copy->rank, (size_t)copy->element_bytes, false);
    }
}
