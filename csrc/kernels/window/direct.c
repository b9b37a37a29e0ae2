// A correlation is the product of a matrix of windows, with a row for each pixel and a column for each tap and
// channel, with the filter. That matrix is never built: once the images are padded, an element's address is the sum of
// an offset for its row and one for its column. The filter's gradient takes the same matrix transposed.
#include <string.h>

#include "base/pool.h"
#include "kernels/cast.h"
#include "kernels/gemm.h"
#include "kernels/reduce/workspace.h"
#include "kernels/simd/product.h"
#include "kernels/window/correlation.h"

enum {
    // These rows of the windows stay in the L2 cache while all the columns of the filter pass.
    BLOCK_ROWS = 192,
    // With fewer channels than this, vectors run across neighbouring pixels where they can.
    FEW_CHANNELS = 32,
    // A whole number of vectors, whatever their width.
    MAX_LANES = 16,
    THIN_CHANNELS = 4,
    // Steps this far apart fall into few sets of the L2 cache, which hold only so many of them.
    FAR_STEP_BYTES = 2048,
    MAX_FAR_STEPS = 96,
};

// An axis of the images as the product reads them: tap t of output o is at o * per_output + t * per_tap.
typedef struct StagedAxis {
    int64_t size, per_output, per_tap;
    bool is_unfolded;  // Each window has taps of its own, since most of a padded axis would never be read.
} StagedAxis;

typedef struct Staging {
    const Window *window;
    StagedAxis axes[SPATIAL_AXES];
    int64_t pixel_bytes;
    const char *in;
    char *out;
} Staging;

static int64_t span_of(const WindowAxis *a) { return (a->out - 1) * a->stride + (a->taps - 1) * a->dilation + 1; }

static StagedAxis staged_axis(const WindowAxis *a) {
    if (span_of(a) <= a->out * a->taps) return (StagedAxis){span_of(a), a->stride, a->dilation, false};
    return (StagedAxis){a->out * a->taps, a->taps, 1, true};
}

// The position in the input that a staged one holds, or a negative number for padding.
static int64_t source_of(const Staging *s, int axis, int64_t position) {
    const WindowAxis *a = &s->window->axes[axis];
    if (s->axes[axis].is_unfolded) position = position / a->taps * a->stride + position % a->taps * a->dilation;
    return position - a->before < a->in ? position - a->before : -1;
}

static void stage_line(const Staging *s, char *out, const char *in) {
    const WindowAxis *a = &s->window->axes[2];
    const int64_t size = s->axes[2].size, bytes = s->pixel_bytes;
    if (s->axes[2].is_unfolded) {
        for (int64_t i = 0; i < size; i++, out += bytes) {
            const int64_t source = source_of(s, 2, i);
            source < 0 ? memset(out, 0, (size_t)bytes) : memcpy(out, in + source * bytes, (size_t)bytes);
        }
        return;
    }
    const int64_t begin = min_i64(max_i64(a->before, 0), size), end = max_i64(min_i64(a->before + a->in, size), begin);
    memset(out, 0, (size_t)(begin * bytes));
    if (begin < end) memcpy(out + begin * bytes, in + (begin - a->before) * bytes, (size_t)((end - begin) * bytes));
    memset(out + end * bytes, 0, (size_t)((size - end) * bytes));
}

static void stage_lines(void *context, int64_t begin, int64_t end) {
    const Staging *s = context;
    const WindowAxis *axes = s->window->axes;
    const int64_t depth = s->axes[0].size, height = s->axes[1].size, line_bytes = s->axes[2].size * s->pixel_bytes;
    for (int64_t line = begin; line < end;) {
        const int64_t plane = line / height, z = source_of(s, 0, plane % depth), image = plane / depth;
        for (; line < min_i64(end, (plane + 1) * height); line++) {
            const int64_t y = source_of(s, 1, line - plane * height);
            if (z < 0 || y < 0) {
                memset(s->out + line * line_bytes, 0, (size_t)line_bytes);
            } else {
                const int64_t pixel = ((image * axes[0].in + z) * axes[1].in + y) * axes[2].in;
                stage_line(s, s->out + line * line_bytes, s->in + pixel * s->pixel_bytes);
            }
        }
    }
}

// Chooses the axes, and returns the bytes that a padded copy takes: zero if no window reaches the padding.
static size_t plan_staging(Staging *s) {
    bool is_padded = false;
    double bytes = (double)s->window->batch * (double)s->pixel_bytes;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const WindowAxis *a = &s->window->axes[i];
        is_padded |= a->before != 0 || span_of(a) > a->in;
        s->axes[i] = staged_axis(a);
        bytes *= (double)s->axes[i].size;
    }
    if (is_padded) return bytes < 0x1p53 ? (size_t)bytes : (size_t)1 << 53;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        const WindowAxis *a = &s->window->axes[i];
        s->axes[i] = (StagedAxis){a->in, a->stride, a->dilation, false};
    }
    return 0;
}

// A product whose a is gathered. Its columns come in groups of `group_width`.
typedef struct Gathering {
    const void *a, *b;
    const Layout *rows, *steps;
    int64_t b_stride, group_width;
    int64_t group_stride;  // From one group's a to the next.
    bool is_channelwise;   // Each column has its own a, and each group starts again at the first column of b.
} Gathering;

// Lists the offsets of `count` elements of a view, from element `first` on.
static void list_offsets(const Layout *layout, int64_t first, int64_t count, int64_t *offsets) {
    const int last = layout->rank - 1;
    if (last < 0) {
        offsets[0] = 0;
        return;
    }
    int64_t at[SPATIAL_AXES + 1], offset = 0;
    for (int i = last; i >= 0; first /= layout->axes[i--].size) {
        at[i] = first % layout->axes[i].size;
        offset += at[i] * layout->axes[i].stride;
    }
    const int64_t stride = layout->axes[last].stride;
    for (int64_t *end = offsets + count; offsets < end;) {
        const int64_t run = min_i64(end - offsets, layout->axes[last].size - at[last]);
        for (int64_t j = 0; j < run; j++, offset += stride) *offsets++ = offset;
        at[last] += run;
        for (int i = last; i > 0 && at[i] == layout->axes[i].size; i--) {
            offset += layout->axes[i - 1].stride - at[i] * layout->axes[i].stride;
            at[i] = 0;
            at[i - 1]++;
        }
    }
}

// Runs a block's rows and steps over the part's columns, a group at a time.
static void multiply_groups(const Gathering *g, const Gemm *part, ProductKernel *kernel, Product *block, int64_t row,
                            int64_t first_column, int64_t step) {
    const size_t size = dtype_size(part->dtype);
    int64_t group = first_column / g->group_width, within = first_column % g->group_width;
    for (int64_t j = 0; j < part->n; j += block->n, group++, within = 0) {
        block->n = min_i64(g->group_width - within, part->n - j);
        block->a.data = element_at(g->a, g->is_channelwise ? first_column + j : group * g->group_stride, size);
        block->b.data = element_at(g->b, step * g->b_stride + (g->is_channelwise ? within : first_column + j), size);
        block->c.data = element_at(part->c, row * part->c_stride + j, size);
        kernel(block);
    }
}

static void multiply_part(const void *context, const Gemm *part, int64_t row, int64_t column, int64_t step) {
    const Gathering *g = context;
    const ProductKernels *all = FOR_CPU(product_kernels);
    const GatheringKernels *kernels = part->dtype == DT_FLOAT32   ? &all->gathering_f32
                                      : part->dtype == DT_FLOAT64 ? &all->gathering_f64
                                                                  : &all->gathering_u32;
    int64_t rows[BLOCK_ROWS], steps[MAX_GATHERED_DEPTH];
    Product block = {1, .b.down = g->b_stride, .c = {NULL, part->c_stride, 1}, .a_rows = rows, .a_steps = steps};
    const int64_t step_stride = g->steps->rank ? g->steps->axes[g->steps->rank - 1].stride : 0;
    const bool steps_are_far = step_stride * (int64_t)dtype_size(part->dtype) >= FAR_STEP_BYTES;
    const int64_t depth = ceil_div(part->k, ceil_div(part->k, steps_are_far ? MAX_FAR_STEPS : all->gathered_depth));
    const int64_t height = ceil_div(part->m, 24 * ceil_div(part->m, BLOCK_ROWS)) * 24;  // Whole tiles of any shape.
    for (int64_t i = 0; i < part->m; i += height) {
        block.m = min_i64(height, part->m - i);
        list_offsets(g->rows, row + i, block.m, rows);
        for (int64_t s = 0; s < part->k; s += depth) {
            block.k = min_i64(depth, part->k - s);
            block.accumulates = s > 0 || part->accumulates;
            if (i == 0 || depth < part->k) list_offsets(g->steps, step + s, block.k, steps);
            multiply_groups(g, part, g->is_channelwise ? kernels->channelwise : kernels->dense, &block, i, column,
                            step + s);
        }
    }
}

// Takes each line of the output as one row, all of whose elements are channels, and repeats the filter to match.
static bool multiply_by_lines(Gathering *g, Gemm *product, int64_t line_pixels) {
    const size_t size = dtype_size(product->dtype);
    const int64_t channels = product->n, copies = min_i64(line_pixels, MAX_LANES * ceil_div(4, channels));
    Workspace space;
    void *repeated = workspace_take(&space, (size_t)(product->k * copies * channels) * size);
    if (!repeated) return false;
    Layout repeats;
    repeats.rank = 0;
    layout_append(&repeats, product->k, channels);
    layout_append(&repeats, copies, 0);
    layout_append(&repeats, channels, 1);
    layout_read(repeated, g->b, &repeats, size);
    g->b = repeated;
    g->b_stride = g->group_width = copies * channels;
    product->m /= line_pixels;
    product->n = product->c_stride = line_pixels * channels;
    const bool ok = gemm_in_parts(product, multiply_part, g);
    workspace_release(&space);
    return ok;
}

// Views of staged images with `pixel_pitch` elements to a pixel: the windows' first pixels along the batch and `axes`
// spatial axes, and the taps of one window. Each tap also lies `tap_pitch` further into its pixel than the one before.
static void view_windows(const Window *w, const StagedAxis *staged, int64_t pixel_pitch, int64_t tap_pitch, int axes,
                         Layout *pixels, Layout *taps) {
    int64_t pitches[SPATIAL_AXES], shifts[SPATIAL_AXES];
    for (int i = SPATIAL_AXES - 1; i >= 0; pixel_pitch *= staged[i].size, tap_pitch *= w->axes[i--].taps) {
        pitches[i] = pixel_pitch;
        shifts[i] = tap_pitch;
    }
    pixels->rank = taps->rank = 0;
    layout_append(pixels, w->batch, pixel_pitch);
    for (int i = 0; i < SPATIAL_AXES; i++) {
        if (i < axes) layout_append(pixels, w->axes[i].out, staged[i].per_output * pitches[i]);
        layout_append(taps, w->axes[i].taps, staged[i].per_tap * pitches[i] + shifts[i]);
    }
}

static int64_t staged_pixels(const StagedAxis *staged) { return staged[0].size * staged[1].size * staged[2].size; }

static bool suits_tap_sums(const Correlation *c, const StagedAxis *staged) {
    const Window *w = c->window;
    return !c->finds_filter && w->groups == 1 && w->out_channels <= THIN_CHANNELS &&
           w->in_channels >= 4 * w->out_channels + 4 && tap_count(w) * w->out_channels <= 4 * w->in_channels &&
           staged_pixels(staged) <= 2 * out_pixels(w);
}

// For output channels that are too few to fill a vector, as in the gradient of a first layer. Multiplies each pixel
// with all the taps side by side, and then adds up each window's terms.
static bool multiply_then_sum_taps(const Correlation *c, const void *images, const StagedAxis *staged) {
    const Window *w = c->window;
    const size_t size = dtype_size(c->dtype);
    const int64_t depth = w->in_channels, columns = w->out_channels, width = tap_count(w) * columns;
    const int64_t rows = w->batch * staged_pixels(staged);
    Workspace space;
    void *filter = workspace_take(&space, (size_t)((depth + rows) * width) * size);
    if (!filter) return false;
    void *terms = element_at(filter, depth * width, size);
    Layout side_by_side, pixels, taps;
    side_by_side.rank = 0;
    layout_append(&side_by_side, depth, columns);
    layout_append(&side_by_side, tap_count(w), depth * columns);
    layout_append(&side_by_side, columns, 1);
    layout_read(filter, c->filter, &side_by_side, size);
    uint64_t ones[THIN_CHANNELS];
    cast_elements(c->dtype, ones, DT_BOOL, (bool[THIN_CHANNELS]){true, true, true, true}, THIN_CHANNELS);
    view_windows(w, staged, width, columns, SPATIAL_AXES, &pixels, &taps);
    const bool ok =
        gemm_parallel(&(Gemm){c->dtype, false, rows, width, depth, {images, depth}, {filter, width}, terms, width}) &&
        gemm_in_parts(&(Gemm){c->dtype, false, w->batch * out_pixels(w), columns, tap_count(w), .c = c->out, columns},
                      multiply_part, &(Gathering){terms, ones, &pixels, &taps, 0, columns, .is_channelwise = true});
    workspace_release(&space);
    return ok;
}

static bool multiply_windows(const Correlation *c, const void *images, const StagedAxis *staged) {
    const Window *w = c->window;
    const int64_t depth = w->in_channels / w->groups, columns = w->out_channels;
    const int64_t windows = w->batch * out_pixels(w), weights = tap_count(w) * depth;
    Gemm product =
        c->finds_filter
            ? (Gemm){c->dtype,          c->accumulates, weights, columns, windows, {images, depth, TRANSPOSED},
                     {c->out, columns}, c->filter,      columns}
            : (Gemm){c->dtype, false,  windows, columns, weights, {images, depth}, {c->filter, columns},
                     c->out,   columns};
    const bool is_channelwise = depth == 1 && columns == w->groups;
    const bool images_are_the_matrix = w->groups == 1 && tap_count(w) == 1 && staged_pixels(staged) == out_pixels(w);
    if (images_are_the_matrix && !is_channelwise) return gemm_parallel(&product);
    if (suits_tap_sums(c, staged)) return multiply_then_sum_taps(c, images, staged);

    const bool goes_by_lines =
        is_channelwise && !c->finds_filter && columns < FEW_CHANNELS && staged[2].per_output == 1;
    Layout pixels, taps;
    view_windows(w, staged, w->in_channels, 0, SPATIAL_AXES - goes_by_lines, &pixels, &taps);
    layout_append(&taps, depth, 1);
    Gathering g = {images,
                   product.b.data,
                   c->finds_filter ? &taps : &pixels,
                   c->finds_filter ? &pixels : &taps,
                   columns,
                   is_channelwise ? columns : columns / w->groups,
                   depth,
                   is_channelwise};
    return goes_by_lines ? multiply_by_lines(&g, &product, w->axes[2].out) : gemm_in_parts(&product, multiply_part, &g);
}

bool correlate_directly(const Correlation *c) {
    Staging s = {c->window, .pixel_bytes = c->window->in_channels * (int64_t)dtype_size(c->dtype), c->in};
    const size_t bytes = plan_staging(&s);
    if (bytes == 0) return multiply_windows(c, c->in, s.axes);
    Workspace space;
    if (!(s.out = workspace_take(&space, bytes))) return false;
    parallel_for_items(c->window->batch * s.axes[0].size * s.axes[1].size, 2 * s.axes[2].size * s.pixel_bytes,
                       stage_lines, &s);
    const bool ok = multiply_windows(c, s.out, s.axes);
    workspace_release(&space);
    return ok;
}
