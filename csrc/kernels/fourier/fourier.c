// A block of whole signals goes through all of its axes while it is in the cache. A real signal of even length is
// transformed as half as many complex numbers.
#include "kernels/fourier/fourier.h"

#include <stdatomic.h>
#include <string.h>

#include "base/status.h"
#include "kernels/fourier/axis.h"
#include "kernels/reduce/workspace.h"

enum { BLOCK_ELEMENTS = 4096, LARGE_SIGNAL = 1 << 15 };

typedef struct Job {
    Fourier f;
    AxisPlan axes[MAX_FOURIER_RANK];
    int64_t rows;                 // Along the last axis, in one signal.
    int64_t length, frequencies;  // Of the last axis.
    bool is_real, is_paired;
    Phasor *roots;  // The first half of those of a paired axis.
    double scale;
    atomic_bool has_failed;
} Job;

// Transforms the axes before the last, of which there is at least one. All but the last step work in `spare`.
static bool transform_leading(const Job *job, Spectrum out, Spectrum in, Spectrum spare, int64_t signals) {
    int64_t inner = job->frequencies, outer = signals * job->rows;
    for (int axis = job->f.rank - 2; axis >= 0; inner *= job->f.lengths[axis--], in = spare) {
        outer /= job->f.lengths[axis];
        if (!transform_axis(&job->axes[axis], axis ? spare : out, in, outer, inner, job->f.goes_back, 1)) return false;
    }
    return true;
}

typedef struct Rows {
    const Job *job;
    Phasor *spectra, *packed;  // The second is the complex side of the last axis's transform.
} Rows;

static void unpack_task(void *context, int64_t begin, int64_t end) {
    const Rows *rows = context;
    const Job *job = rows->job;
    const int64_t half = job->length / 2, packed_length = job->axes[job->f.rank - 1].length;
    for (; begin < end; begin++) {
        Phasor *spectrum = rows->spectra + begin * job->frequencies;
        const Phasor *packed = rows->packed + begin * packed_length;
        const double unweighted = 1 / job->f.paired_weight;
        if (job->is_paired) {
            FOR_CPU(fourier_loops)->untangle(spectrum, packed, half, job->roots, false);
            spectrum[half] = (Phasor){(packed->real - packed->imag) * unweighted};
        } else {
            memcpy(spectrum, packed, job->frequencies * sizeof *packed);
        }
        *spectrum = (Phasor){(packed->real + (job->is_paired ? packed->imag : 0)) * unweighted};
    }
}

// The imaginary parts of the frequencies that have no partner are ignored.
static void pack_task(void *context, int64_t begin, int64_t end) {
    const Rows *rows = context;
    const Job *job = rows->job;
    const int64_t half = job->length / 2, packed_length = job->axes[job->f.rank - 1].length;
    for (; begin < end; begin++) {
        const Phasor *spectrum = rows->spectra + begin * job->frequencies;
        Phasor *packed = rows->packed + begin * packed_length;
        const double first = spectrum->real / job->f.paired_weight, last = spectrum[half].real / job->f.paired_weight;
        *packed = job->is_paired ? (Phasor){first + last, first - last} : (Phasor){first};
        if (job->is_paired) FOR_CPU(fourier_loops)->untangle(packed, spectrum, half, job->roots, true);
        for (int64_t k = 1; !job->is_paired && k <= half; k++) {
            packed[k] = spectrum[k];
            packed[packed_length - k] = (Phasor){spectrum[k].real, -spectrum[k].imag};
        }
    }
}

static Spectrum as_pairs(Spectrum real) {
    return (Spectrum){real.data, real.dtype == DT_FLOAT32 ? DT_COMPLEX64 : DT_COMPLEX128};
}

static bool transform_block(const Job *job, Spectrum out, Spectrum in, int64_t signals, Phasor *room) {
    const Fourier *f = &job->f;
    const AxisPlan *last = &job->axes[f->rank - 1];
    const int64_t count = signals * job->rows;
    const Spectrum spectra = {room, DT_COMPLEX128};
    if (!job->is_real) {
        return transform_axis(last, f->rank > 1 ? spectra : out, in, count, 1, f->goes_back, job->scale) &&
               transform_leading(job, out, spectra, spectra, signals);
    }
    Rows rows = {job, room, room + count * job->frequencies};
    const Spectrum packed = {rows.packed, DT_COMPLEX128};
    if (f->goes_back) {
        if (f->rank == 1) convert_elements(DT_COMPLEX128, room, in.dtype, in.data, count * job->frequencies);
        if (!transform_leading(job, spectra, in, spectra, signals)) return false;
        parallel_for_items(count, 32 * job->length, pack_task, &rows);
        if (!transform_axis(last, job->is_paired ? as_pairs(out) : packed, packed, count, 1, true, job->scale))
            return false;
        if (!job->is_paired) convert_elements(out.dtype, out.data, DT_COMPLEX128, rows.packed, count * job->length);
        return true;
    }
    if (!job->is_paired) convert_elements(DT_COMPLEX128, rows.packed, in.dtype, in.data, count * job->length);
    if (!transform_axis(last, packed, job->is_paired ? as_pairs(in) : packed, count, 1, false, job->scale))
        return false;
    parallel_for_items(count, 32 * job->length, unpack_task, &rows);
    if (f->rank == 1) convert_elements(out.dtype, out.data, DT_COMPLEX128, room, count * job->frequencies);
    return transform_leading(job, out, spectra, spectra, signals);
}

static Spectrum signal_at(const Job *job, const void *data, DType dtype, int64_t index) {
    const int64_t row = dtype_in(dtype, COMPLEX_TYPES) ? job->frequencies : job->length;
    return (Spectrum){element_at(data, index * job->rows * row, dtype_size(dtype)), dtype};
}

static void block_task(void *context, int64_t begin, int64_t end) {
    Job *job = context;
    const Fourier *f = &job->f;
    const int64_t row = job->is_real ? job->frequencies + job->axes[f->rank - 1].length : (f->rank > 1) * job->length;
    Workspace space;
    Phasor *room = workspace_take(&space, (end - begin) * job->rows * row * sizeof *room);
    if (!room || !transform_block(job, signal_at(job, f->out, f->out_dtype, begin),
                                  signal_at(job, f->in, f->in_dtype, begin), end - begin, room)) {
        job->has_failed = true;
    }
    workspace_release(&space);
}

bool run_fourier(const Fourier *f) {
    Job job = {*f, .rows = dims_product(f->lengths, 0, f->rank - 1), .length = f->lengths[f->rank - 1]};
    job.is_real = f->in_dtype != f->out_dtype;
    job.is_paired = job.is_real && job.length % 2 == 0;
    job.frequencies = job.is_real ? job.length / 2 + 1 : job.length;
    const int64_t elements = job.rows * job.length, root_count = job.is_paired ? job.length / 2 : 0;
    job.scale = (job.is_real ? f->paired_weight : 1) / (f->is_scaled ? (double)elements : 1);
    const int64_t group = f->rank == 1 && elements < LARGE_SIGNAL / 2 ? MAX_SIGNALS : 1;
    const int64_t block = min_i64(ceil_div(BLOCK_ELEMENTS, elements * group) * group, f->count);
    bool is_done = (job.roots = memory_alloc(root_count * sizeof(Phasor)));
    if (is_done) fill_roots(job.roots, root_count, job.length);
    for (int axis = 0; is_done && axis < f->rank; axis++) {
        const int64_t length = f->lengths[axis] >> (job.is_paired && axis == f->rank - 1);
        is_done = plan_axis(&job.axes[axis], length, block * elements / f->lengths[axis]);
    }
    if (is_done && elements >= LARGE_SIGNAL && f->count < 4 * (int64_t)pool_size()) {
        for (int64_t i = 0; i < f->count; i++) block_task(&job, i, i + 1);
    } else if (is_done) {
        parallel_for(f->count, even_grain(f->count, block, group), block_task, &job);
    }
    for (int axis = 0; axis < f->rank; axis++) release_axis(&job.axes[axis]);
    memory_free(job.roots, root_count * sizeof(Phasor));
    return (is_done && !job.has_failed) ||
           fail(ERROR_RESOURCE_EXHAUSTED, "no memory is left to transform signals of %lld elements",
                (long long)elements);
}
