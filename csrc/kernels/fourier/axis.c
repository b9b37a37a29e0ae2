#include "kernels/fourier/axis.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/layout.h"
#include "kernels/reduce/workspace.h"

enum {
    LONG_SIGNAL = 4096,      // Longer ones do not stay in the cache,
    LONG_LONE_SIGNAL = 256,  // and one by itself would leave lanes empty.
    ELEMENT_COST = 96,       // In streamed bytes.
};

// The angle is brought to within an eighth of a turn in whole numbers, where nothing is rounded.
static Phasor root_of_unity(int64_t k, int64_t length) {
    const int64_t quarters = (8 * k + length) / (2 * length);
    const double angle = -M_PI_2 * (double)(4 * k - quarters * length) / (double)length;
    Phasor root = {cos(angle), sin(angle)};
    for (int64_t i = 0; i < quarters % 4; i++) root = (Phasor){root.imag, -root.real};
    return root;
}

// Each is a coarse root plus its product with a small step, so that the step's error is small beside the result.
void fill_roots(Phasor *roots, int64_t count, int64_t length) {
    enum { MAX_STEPS = 256 };
    const int64_t steps = min_i64(min_i64((int64_t)sqrt((double)count), length / 16 + 1), MAX_STEPS);
    Phasor less_one[MAX_STEPS];
    less_one[0] = (Phasor){0};
    for (int64_t i = 1; i < steps; i++) {
        const Phasor half = root_of_unity(i, 2 * length);
        less_one[i] = (Phasor){-2 * half.imag * half.imag, 2 * half.real * half.imag};
    }
    for (int64_t first = 0; first < count; first += steps) {
        const Phasor a = root_of_unity(first, length);
        for (int64_t i = 0; i < min_i64(steps, count - first); i++) {
            const Phasor b = less_one[i];
            roots[first + i] =
                (Phasor){a.real + (a.real * b.real - a.imag * b.imag), a.imag + (a.real * b.imag + a.imag * b.real)};
        }
    }
}

static bool has_small_factors(int64_t length, int64_t largest) {
    for (int64_t factor = 2; factor <= largest && length > 1; factor++) {
        while (length % factor == 0) length /= factor;
    }
    return length == 1;
}

static bool take_factors(AxisPlan *plan, int64_t count, int part_count) {
    if (part_count) {
        if (!(plan->parts = memory_alloc(part_count * sizeof *plan))) return false;
        memset(plan->parts, 0, (plan->part_count = part_count) * sizeof *plan);
    }
    return (plan->factors = memory_alloc((plan->factor_count = count) * sizeof(Phasor)));
}

static bool plan_butterflies(AxisPlan *plan, int64_t length) {
    plan->length = length;
    if (!take_factors(plan, length, 0)) return false;
    fill_roots(plan->factors, length, length);
    return true;
}

static bool plan_matrix(AxisPlan *plan, int64_t rows) {
    const int64_t columns = plan->length / rows;
    if (!take_factors(plan, plan->length, 2)) return false;
    Phasor *roots = memory_alloc(plan->length * sizeof *roots);
    if (!roots) return false;
    fill_roots(roots, plan->length, plan->length);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++)
            plan->factors[row * columns + column] = roots[row * column];
    }
    memory_free(roots, plan->length * sizeof *roots);
    return plan_butterflies(&plan->parts[0], rows) && plan_butterflies(&plan->parts[1], columns);
}

// Recursive: a convolution's part may be a matrix, whose parts have none.
static bool plan_convolution(AxisPlan *plan, int64_t signals) {
    const int64_t length = plan->length, unit = max_i64(1LL << (63 - __builtin_clzll(length)) >> 3, 1);
    int64_t padded = ceil_div(2 * length - 1, unit) * unit;
    while (!has_small_factors(padded, 5)) padded += unit;
    if (!take_factors(plan, length + padded, 1) || !plan_axis(plan->parts, padded, signals)) return false;
    Phasor *chirp = plan->factors, *filter = chirp + length;
    memset(filter, 0, padded * sizeof *filter);
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), k++) {
        chirp[k] = root_of_unity(square, 2 * length);
        filter[k] = filter[k ? padded - k : 0] = (Phasor){chirp[k].real, -chirp[k].imag};
    }
    const Spectrum spectrum = {filter, DT_COMPLEX128};
    return transform_axis(plan->parts, spectrum, spectrum, 1, 1, false, 1 / (double)padded);
}

// Recursive: see `plan_convolution`.
bool plan_axis(AxisPlan *plan, int64_t length, int64_t signals) {
    *plan = (AxisPlan){length};
    if (!has_small_factors(length, MAX_RADIX)) return plan_convolution(plan, signals);
    if (length > (signals == 1 ? LONG_LONE_SIGNAL : LONG_SIGNAL)) {
        int64_t rows = (int64_t)sqrt((double)length);
        while (length % rows) rows--;
        if (rows >= 4) return plan_matrix(plan, rows);
    }
    return plan_butterflies(plan, length);
}

// Recursive: see `plan_convolution`.
void release_axis(AxisPlan *plan) {
    for (int i = 0; i < plan->part_count; i++) release_axis(&plan->parts[i]);
    memory_free(plan->parts, plan->part_count * sizeof *plan);
    memory_free(plan->factors, plan->factor_count * sizeof(Phasor));
}

typedef struct Shared {
    Butterflies job;
    atomic_bool has_failed;
} Shared;

static void butterflies_task(void *context, int64_t begin, int64_t end) {
    Shared *shared = context;
    const size_t bytes = (MAX_SIGNALS + 1) * sizeof(Phasor) * shared->job.length;
    void *room = memory_alloc(bytes);
    if (room) {
        FOR_CPU(fourier_loops)->transform(&shared->job, begin, end, room);
    } else {
        shared->has_failed = true;
    }
    memory_free(room, bytes);
}

static bool run_butterflies(const Butterflies *job) {
    Shared shared = {*job};
    const int64_t count = job->sizes[0] * job->sizes[1] * job->sizes[2];
    const int64_t grain = ceil_div(grain_for_bytes(ELEMENT_COST * job->length / 4), MAX_SIGNALS) * MAX_SIGNALS;
    parallel_for(count, even_grain(count, grain, MAX_SIGNALS), butterflies_task, &shared);
    return !shared.has_failed;
}

typedef struct Modulation {
    Phasor *data;
    const Phasor *factors;
    int64_t count, slab, inner;  // The first `count` of each `slab` positions have a factor.
    bool conjugates;
} Modulation;

static void modulation_task(void *context, int64_t begin, int64_t end) {
    const Modulation *job = context;
    for (int64_t count; begin < end; begin += count) {
        const int64_t first = begin % job->count;
        count = min_i64(job->count - first, end - begin);
        FOR_CPU(fourier_loops)
            ->modulate(job->data + (begin / job->count * job->slab + first) * job->inner, job->factors + first, count,
                       job->inner, job->conjugates);
    }
}

static void modulate(int64_t outer, Modulation job) {
    parallel_for_items(outer * job.count, 48 * job.inner, modulation_task, &job);
}

// Recursive: see `plan_convolution`.
static bool transform_matrix(const AxisPlan *plan, Spectrum out, Spectrum in, Phasor *spare, int64_t outer,
                             int64_t inner, bool goes_back, double scale) {
    const int64_t rows = plan->parts[0].length, columns = plan->parts[1].length;
    const Spectrum middle = {spare, DT_COMPLEX128};
    if (!transform_axis(&plan->parts[0], middle, in, outer, columns * inner, goes_back, 1)) return false;
    modulate(outer, (Modulation){spare, plan->factors, plan->length, plan->length, inner, goes_back});
    // The result is the transposed matrix.
    const int64_t slab = plan->length * inner;
    Butterflies job = {{out.data, out.dtype, rows * inner, {slab, inner, 1}},
                       {spare, DT_COMPLEX128, inner, {slab, columns * inner, 1}},
                       columns,
                       {outer, rows, inner},
                       plan->parts[1].factors,
                       goes_back,
                       scale};
    return run_butterflies(&job);
}

// Recursive: see `plan_convolution`.
static bool convolve(const AxisPlan *plan, Spectrum out, Spectrum in, Phasor *spare, int64_t outer, int64_t inner,
                     bool goes_back, double scale) {
    const int64_t length = plan->length, padded = plan->parts->length, slab = length * inner;
    const Modulation by_chirp = {spare, plan->factors, length, padded, inner, goes_back};
    const Spectrum middle = {spare, DT_COMPLEX128};
    for (int64_t o = 0; o < outer; o++) {
        Phasor *own = spare + o * padded * inner;
        convert_elements(DT_COMPLEX128, own, in.dtype, element_at(in.data, o * slab, dtype_size(in.dtype)), slab);
        fill_elements(own + slab, &(double){0}, sizeof(double), 2 * (padded * inner - slab));
    }
    modulate(outer, by_chirp);
    if (!transform_axis(plan->parts, middle, middle, outer, inner, goes_back, 1)) return false;
    modulate(outer, (Modulation){spare, plan->factors + length, padded, padded, inner, goes_back});
    if (!transform_axis(plan->parts, middle, middle, outer, inner, !goes_back, scale)) return false;
    modulate(outer, by_chirp);
    for (int64_t o = 0; o < outer; o++) {
        convert_elements(out.dtype, element_at(out.data, o * slab, dtype_size(out.dtype)), DT_COMPLEX128,
                         spare + o * padded * inner, slab);
    }
    return true;
}

// Recursive: see `plan_convolution`.
bool transform_axis(const AxisPlan *plan, Spectrum out, Spectrum in, int64_t outer, int64_t inner, bool goes_back,
                    double scale) {
    const int64_t slab = plan->length * inner;
    if (plan->part_count == 0) {
        return run_butterflies(&(Butterflies){{out.data, out.dtype, inner, {0, slab, 1}},
                                              {in.data, in.dtype, inner, {0, slab, 1}},
                                              plan->length,
                                              {1, outer, inner},
                                              plan->factors,
                                              goes_back,
                                              scale});
    }
    const bool is_matrix = plan->part_count == 2;
    const size_t bytes = outer * (is_matrix ? slab : plan->parts->length * inner) * sizeof(Phasor);
    Phasor *spare = memory_alloc(bytes);
    const bool is_done =
        spare && (is_matrix ? transform_matrix : convolve)(plan, out, in, spare, outer, inner, goes_back, scale);
    memory_free(spare, bytes);
    return is_done;
}
