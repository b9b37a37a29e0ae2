#include "kernels/layout.h"
#include "kernels/reduce/workspace.h"
#include "kernels/window/window.h"

enum { SLAB_BYTES = 4 << 20 };

static int64_t image_elements(const Window *w, Side side) {
    return side == INPUT_SIDE ? in_pixels(w) * w->in_channels : out_pixels(w) * w->out_channels;
}

// Copies a slab from its stored form to its working form, or back. With both a cast and a transpose to do, it passes
// through `spare`.
static void convert_slab(const Window *slab, const Images *images, Side side, bool is_back, void *out, const void *in,
                         void *spare) {
    const DType from = is_back ? images->working : images->stored, to = is_back ? images->stored : images->working;
    const int64_t elements = image_elements(slab, side);
    if (from != to) {
        void *cast = slab->channels_first ? spare : out;
        convert_elements(to, cast, from, in, slab->batch * elements);
        in = cast;
    }
    if (!slab->channels_first) return;
    const int64_t channels = side == INPUT_SIDE ? slab->in_channels : slab->out_channels;
    const int64_t columns = is_back ? channels : elements / channels;
    Layout transposed;
    transposed.rank = 0;
    layout_append(&transposed, slab->batch, elements);
    layout_append(&transposed, columns, 1);
    layout_append(&transposed, elements / columns, columns);
    layout_read(out, in, &transposed, dtype_size(to));
}

bool for_each_slab(const Window *w, const Images *images, int64_t min_images, SlabTask *task, void *context) {
    const size_t size = dtype_size(images->working);
    const bool casts = images->stored != images->working, converts = casts || w->channels_first;
    int64_t elements = 0;
    for (int i = 0; i < images->count; i++) elements += image_elements(w, images->list[i].side);
    const int64_t slabs = ceil_div(w->batch, max_i64(min_images, SLAB_BYTES / (elements * (int64_t)size)));
    Window slab = *w;
    slab.batch = ceil_div(w->batch, slabs);

    const size_t slab_bytes = (size_t)(slab.batch * elements) * size;
    Workspace space;
    char *buffer = workspace_take(&space, slab_bytes * (size_t)(casts + w->channels_first));
    bool ok = buffer != NULL;
    for (int64_t first = 0; ok && first < w->batch; first += slab.batch) {
        slab.batch = min_i64(slab.batch, w->batch - first);
        void *working[3], *stored = NULL;
        char *next = buffer, *spare = casts && w->channels_first ? buffer + slab_bytes : NULL;
        const int last = images->count - 1;
        for (int i = 0; i <= last; i++) {
            const Side side = images->list[i].side;
            stored = element_at(images->list[i].data, first * image_elements(w, side), dtype_size(images->stored));
            working[i] = converts ? next : stored;
            if (!converts) continue;
            if (i < last || !images->last_is_written) convert_slab(&slab, images, side, false, next, stored, spare);
            next = element_at(next, slab.batch * image_elements(w, side), size);
        }
        ok = task(context, &slab, working);
        if (ok && converts && images->last_is_written) {
            convert_slab(&slab, images, images->list[last].side, true, stored, working[last], spare);
        }
    }
    workspace_release(&space);
    return ok;
}
