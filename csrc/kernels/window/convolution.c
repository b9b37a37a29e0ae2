#include "kernels/window/convolution.h"

#include "kernels/copy.h"
#include "kernels/layout.h"
#include "kernels/reduce/workspace.h"
#include "kernels/window/correlation.h"

typedef struct Convolution {
    DType dtype;
    Operand wanted;
    void *filter;
    bool has_begun;  // A slab has been done.
    bool may_use_winograd, is_finite;
} Convolution;

static bool correlate(Convolution *job, const Correlation *c) {
    return job->may_use_winograd && suits_winograd(c) ? correlate_by_winograd(c, &job->is_finite)
                                                      : correlate_directly(c);
}

// The inputs along an axis that lie a stride apart are all met by the same taps. They form a phase, whose gradient is a
// correlation of the output's gradient with those taps in reverse.
typedef struct Phase {
    WindowAxis axis;
    int64_t first_input, last_tap, tap_step;
} Phase;

// The number of taps after which they meet the same phases again.
static int64_t tap_period(const WindowAxis *a) {
    int64_t divisor = a->stride;
    for (int64_t other = a->dilation; other != 0;) {
        const int64_t rest = divisor % other;
        divisor = other;
        other = rest;
    }
    return a->stride / divisor;
}

static Phase phase_from_tap(const WindowAxis *a, int64_t first_tap) {
    const int64_t step = tap_period(a), taps = ceil_div(a->taps - first_tap, step);
    const int64_t last_tap = first_tap + (taps - 1) * step, reach = last_tap * a->dilation - a->before;
    const int64_t first_input = (reach % a->stride + a->stride) % a->stride;
    const int64_t inputs = ceil_div(a->in - first_input, a->stride), before = (reach - first_input) / a->stride;
    return (Phase){{a->out, inputs, taps, 1, step * a->dilation / a->stride, before}, first_input, last_tap, step};
}

// Copies the phases' taps in reverse, with the input and output channels of each group exchanged.
static void reverse_filter(const Window *w, const Phase *phases, void *out, const void *filter, size_t size) {
    const int64_t depth = w->in_channels / w->groups, width = w->out_channels / w->groups;
    int64_t pitches[SPATIAL_AXES], pitch = depth * w->out_channels, start = 0;
    for (int i = SPATIAL_AXES - 1; i >= 0; pitch *= w->axes[i--].taps) {
        pitches[i] = pitch;
        start += phases[i].last_tap * pitch;
    }
    Layout view;
    view.rank = 0;
    for (int i = 0; i < SPATIAL_AXES; i++) layout_append(&view, phases[i].axis.taps, -phases[i].tap_step * pitches[i]);
    layout_append(&view, width, 1);
    layout_append(&view, w->groups, width);
    layout_append(&view, depth, w->out_channels);
    layout_read(out, element_at(filter, start, size), &view, size);
}

static void interleave_phase(const Window *w, const Phase *phases, void *images, const void *part, size_t size) {
    int64_t pitches[SPATIAL_AXES], pitch = w->in_channels, start = 0;
    for (int i = SPATIAL_AXES - 1; i >= 0; pitch *= w->axes[i--].in) {
        pitches[i] = pitch;
        start += phases[i].first_input * pitch;
    }
    Layout view;
    view.rank = 0;
    layout_append(&view, w->batch, pitch);
    for (int i = 0; i < SPATIAL_AXES; i++) layout_append(&view, phases[i].axis.out, w->axes[i].stride * pitches[i]);
    layout_append(&view, w->in_channels, 1);
    layout_write(element_at(images, start, size), &view, part, size);
}

static bool find_phase(Convolution *job, const Window *w, const Phase *phases, const void *out, void *in) {
    const Window mirror = {w->batch,  w->out_channels, w->in_channels,
                           w->groups, false,           {phases[0].axis, phases[1].axis, phases[2].axis}};
    if (out_pixels(&mirror) == 0) return true;
    const size_t size = dtype_size(job->dtype);
    const bool is_whole = out_pixels(&mirror) == in_pixels(w);
    const int64_t weights = tap_count(&mirror) * (w->in_channels / w->groups) * w->out_channels;
    const int64_t part_elements = is_whole ? 0 : w->batch * out_pixels(&mirror) * w->in_channels;
    Workspace space;
    void *filter = workspace_take(&space, (size_t)(weights + part_elements) * size);
    if (!filter) return false;
    void *part = is_whole ? in : element_at(filter, weights, size);
    reverse_filter(w, phases, filter, job->filter, size);
    const bool ok = correlate(job, &(Correlation){job->dtype, &mirror, out, filter, part});
    if (ok && !is_whole) interleave_phase(w, phases, in, part, size);
    workspace_release(&space);
    return ok;
}

static bool find_input(Convolution *job, const Window *w, const void *out, void *in) {
    int64_t counts[SPATIAL_AXES], count = 1;
    bool skips_inputs = false;
    for (int i = 0; i < SPATIAL_AXES; i++) {
        count *= counts[i] = min_i64(tap_period(&w->axes[i]), w->axes[i].taps);
        skips_inputs |= counts[i] < w->axes[i].stride;
    }
    if (skips_inputs) fill_elements(in, zero_element, dtype_size(job->dtype), w->batch * in_pixels(w) * w->in_channels);
    for (int64_t index = 0; index < count; index++) {
        Phase phases[SPATIAL_AXES];
        int64_t rest = index;
        for (int i = 0; i < SPATIAL_AXES; rest /= counts[i++])
            phases[i] = phase_from_tap(&w->axes[i], rest % counts[i]);
        if (!find_phase(job, w, phases, out, in)) return false;
    }
    return true;
}

static bool convolve_slab(void *context, const Window *slab, void *const *images) {
    Convolution *job = context;
    if (job->wanted == CONVOLUTION_INPUT) return find_input(job, slab, images[0], images[1]);
    const Correlation c = {job->dtype,    slab, images[0], job->filter, images[1], job->wanted == CONVOLUTION_FILTER,
                           job->has_begun};
    job->has_begun = true;
    return correlate(job, &c);
}

bool convolve(const Window *w, DType dtype, void *const operands[OPERAND_COUNT], Operand wanted) {
    const int64_t weights = tap_count(w) * (w->in_channels / w->groups) * w->out_channels;
    const int64_t counts[] = {w->batch * in_pixels(w) * w->in_channels, weights,
                              w->batch * out_pixels(w) * w->out_channels};
    if (!counts[0] || !counts[1] || !counts[2]) {
        fill_elements(operands[wanted], zero_element, dtype_size(dtype), counts[wanted]);
        return true;
    }
    const DType working = dtype_widened(dtype);
    const bool widens = working != dtype, finds_filter = wanted == CONVOLUTION_FILTER;
    Workspace space;
    void *filter = workspace_take(&space, widens ? (size_t)weights * dtype_size(working) : 0);
    if (!filter) return false;
    if (!widens) filter = operands[CONVOLUTION_FILTER];
    if (widens && !finds_filter) convert_elements(working, filter, dtype, operands[CONVOLUTION_FILTER], weights);

    const ImageBatch in = {operands[CONVOLUTION_INPUT], INPUT_SIDE}, out = {operands[CONVOLUTION_OUTPUT], OUTPUT_SIDE};
    const bool finds_input = wanted == CONVOLUTION_INPUT;
    const Images images = {2, !finds_filter, dtype, working, {finds_input ? out : in, finds_input ? in : out}};
    Convolution job = {working, wanted, filter, .may_use_winograd = true, .is_finite = true};
    bool ok = for_each_slab(w, &images, 1, convolve_slab, &job);
    if (ok && !job.is_finite) ok = for_each_slab(w, &images, 1, convolve_slab, &(Convolution){working, wanted, filter});

    if (ok && widens && finds_filter) convert_elements(dtype, operands[CONVOLUTION_FILTER], working, filter, weights);
    workspace_release(&space);
    return ok;
}
