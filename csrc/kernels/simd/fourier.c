// The fast Fourier transform by decimation in frequency. It works in place and depth first, so most passes stay in the
// L1 cache. The results come out in a mixed-up order, which storing them undoes.
#include "kernels/simd/fourier.h"

#include "base/shape.h"
#include "kernels/simd/reduce/shuffles.h"

enum { L = LANES(double), CACHED_POINTS = (16 << 10) / (2 * VECTOR_BYTES) };

typedef struct Point {
    vf64 real, imag;
} Point;

// Part by part, since a whole struct may be moved in pieces that are smaller than a vector.
ALWAYS_INLINE Point get(const Point *from) { return (Point){from->real, from->imag}; }
ALWAYS_INLINE void put(Point *to, Point z) { to->real = z.real, to->imag = z.imag; }

ALWAYS_INLINE Point sum(Point a, Point b) { return (Point){a.real + b.real, a.imag + b.imag}; }
ALWAYS_INLINE Point difference(Point a, Point b) { return (Point){a.real - b.real, a.imag - b.imag}; }
ALWAYS_INLINE Point over_i(Point z) { return (Point){z.imag, -z.real}; }
ALWAYS_INLINE Point plus_times(Point a, Point b, double c) { return (Point){a.real + b.real * c, a.imag + b.imag * c}; }

ALWAYS_INLINE Point turned(Point z, Phasor w) {
    return (Point){z.real * w.real - z.imag * w.imag, z.real * w.imag + z.imag * w.real};
}

// Transforms `radix` points that are `gap` apart, and turns result k by `turns[k]`. `own` are the radix's own roots.
ALWAYS_INLINE void butterfly(int radix, Point *at, int64_t gap, const Phasor *own, const Phasor *turns,
                             bool is_turned) {
#define EMIT(k, z) put(at + (k) * gap, is_turned ? turned(z, turns[k]) : (z))
    const Point first = get(at);
    if (radix == 2) {
        const Point second = get(at + gap);
        put(at, sum(first, second));
        EMIT(1, difference(first, second));
    } else if (radix == 4) {
        const Point b = get(at + gap), c = get(at + 2 * gap), d = get(at + 3 * gap);
        const Point evens = sum(first, c), odds = sum(b, d), across = difference(first, c),
                    turn = over_i(difference(b, d));
        put(at, sum(evens, odds));
        EMIT(1, sum(across, turn));
        EMIT(2, difference(evens, odds));
        EMIT(3, difference(across, turn));
    } else {
        // Results k and radix - k share their cosines, and their sines differ only in sign.
        Point sums[MAX_RADIX / 2], differences[MAX_RADIX / 2], total = first;
        _Pragma("GCC unroll 2") for (int j = 1; 2 * j < radix; j++) {
            const Point a = get(at + j * gap), b = get(at + (radix - j) * gap);
            put(&sums[j - 1], sum(a, b));
            put(&differences[j - 1], difference(a, b));
            total = sum(total, sum(a, b));
        }
        put(at, total);
        _Pragma("GCC unroll 2") for (int k = 1; 2 * k < radix; k++) {
            Point even = first, odd = {0};
            int power = 0;
            _Pragma("GCC unroll 2") for (int j = 1; 2 * j < radix; j++) {
                power += power + k < radix ? k : k - radix;
                even = plus_times(even, get(&sums[j - 1]), own[power].real);
                odd = plus_times(odd, get(&differences[j - 1]), own[power].imag);
            }
            EMIT(k, difference(even, over_i(odd)));
            EMIT(radix - k, sum(even, over_i(odd)));
        }
    }
#undef EMIT
}

typedef struct Pass {
    Point *points, *end;
    int64_t size;  // Of each of the transforms that lie between those.
    const Phasor *roots;
    int64_t root_step;  // From one root of `size` to the next.
} Pass;

// Splits each transform into `radix` shorter ones.
ALWAYS_INLINE void split_by(int radix, Pass p) {
    const int64_t gap = p.size / radix;
    Phasor own[MAX_RADIX], turns[MAX_RADIX];
    for (int k = 0; k < radix; k++) own[k] = p.roots[k * gap * p.root_step];
    for (Point *at = p.points; at < p.end; at += p.size) butterfly(radix, at, gap, own, turns, false);
    for (int64_t j = 1; j < gap; j++) {
        for (int k = 1; k < radix; k++) turns[k] = p.roots[k * j * p.root_step];
        for (Point *at = p.points + j; at < p.end; at += p.size) butterfly(radix, at, gap, own, turns, true);
    }
}

static int radix_for(int64_t size) {
    int radix = size % 4 == 0 ? 4 : size % 2 == 0 ? 2 : 3;
    while (size % radix) radix += 2;
    return radix;
}

// Recursive: once for each factor of the length.
static void run_passes(Pass p) {
    while (p.size > 1) {
        const int radix = radix_for(p.size);
        if (radix == 4) {
            split_by(4, p);
        } else if (radix == 2) {
            split_by(2, p);
        } else if (radix == 3) {
            split_by(3, p);
        } else if (radix == 5) {
            split_by(5, p);
        } else {
            split_by(radix, p);
        }
        p.size /= radix;
        p.root_step *= radix;
        if (p.size * radix <= CACHED_POINTS) continue;
        for (Point *part = p.points; part < p.end; part += p.size)
            run_passes((Pass){part, part + p.size, p.size, p.roots, p.root_step});
        return;
    }
}

// Where the passes leave each frequency: its digits, in their radices, are reversed.
static void find_places(int32_t *places, int64_t length) {
    places[0] = 0;
    for (int64_t known = 1, size = length, radix; size > 1; known *= radix) {
        size /= radix = radix_for(size);
        for (int64_t digit = 1; digit < radix; digit++) {
            for (int64_t k = 0; k < known; k++) places[digit * known + k] = (int32_t)(places[k] + digit * size);
        }
    }
}

typedef double WidePair __attribute__((vector_size(16), aligned(8)));
typedef float NarrowPair __attribute__((vector_size(8), aligned(4)));

// GCC would convert a pair one number at a time.
#ifdef __x86_64__
ALWAYS_INLINE WidePair widened(const NarrowPair *z) {
    return _mm_cvtps_pd((__m128)_mm_loadl_epi64((const __m128i *)z));
}
ALWAYS_INLINE void narrow_to(NarrowPair *out, WidePair z) {
    _mm_storel_epi64((__m128i *)out, (__m128i)_mm_cvtpd_ps(z));
}
#else
ALWAYS_INLINE WidePair widened(const NarrowPair *z) { return __builtin_convertvector(*z, WidePair); }
ALWAYS_INLINE void narrow_to(NarrowPair *out, WidePair z) { *out = __builtin_convertvector(z, NarrowPair); }
#endif

static void find_signals(char **starts, const Signals *view, const int64_t *sizes, int64_t first, int64_t end) {
    for (int lane = 0; lane < L; lane++) {
        int64_t rest = min_i64(first + lane, end - 1), offset = 0;
        for (int axis = SIGNAL_AXES - 1; axis >= 0; rest /= sizes[axis--])
            offset += rest % sizes[axis] * view->strides[axis];
        starts[lane] = (char *)view->data + offset * (int64_t)dtype_size(view->dtype);
    }
}

// Moves between signals and points whose two vectors hold whole complex numbers. Spare lanes repeat the last signal.
ALWAYS_INLINE void move_signals(Point *all, const int32_t *places, char *const *starts, int64_t step, int64_t length,
                                bool is_wide, bool reads) {
    char *own[L];
    UNROLLED for (int lane = 0; lane < L; lane++) own[lane] = starts[lane];
    for (int64_t i = 0, at = 0; i < length; i++, at += step) {
        WidePair *points = (WidePair *)(all + (reads ? i : places[i]));
        UNROLLED for (int lane = 0; lane < L; lane++) {
            WidePair *wide = (WidePair *)own[lane] + at;
            NarrowPair *narrow = (NarrowPair *)own[lane] + at;
            if (reads) {
                points[lane] = is_wide ? *wide : widened(narrow);
            } else if (is_wide) {
                *wide = points[lane];
            } else {
                narrow_to(narrow, points[lane]);
            }
        }
    }
}

ALWAYS_INLINE void exchange(Point *points, const int32_t *places, const Butterflies *job, int64_t first, int64_t end,
                            bool reads) {
    const Signals *view = reads ? &job->in : &job->out;
    char *starts[L];
    find_signals(starts, view, job->sizes, first, end);
    if (view->dtype == DT_COMPLEX128) {
        move_signals(points, places, starts, view->step, job->length, true, reads);
    } else {
        move_signals(points, places, starts, view->step, job->length, false, reads);
    }
}

// Parts the real from the imaginary parts, or joins them again.
ALWAYS_INLINE Point shuffled(vf64 a, vf64 b) {
    return (Point){(vf64)even_blocks((vf32)a, (vf32)b, 2), (vf64)odd_blocks((vf32)a, (vf32)b, 2)};
}

// The transform of the conjugate is the conjugate of the transform backwards.
static void transform(const Butterflies *job, int64_t begin, int64_t end, void *room) {
    const int64_t length = job->length;
    const double sign = job->goes_back ? -1 : 1, scale = job->scale;
    Point *points = room;
    int32_t *places = (int32_t *)(points + length);
    find_places(places, length);
    for (; begin < end; begin += L) {
        exchange(points, places, job, begin, end, true);
        for (int64_t i = 0; i < length; i++) {
            const Point z = shuffled(points[i].real, points[i].imag);
            put(points + i, (Point){z.real, z.imag * sign});
        }
        run_passes((Pass){points, points + length, length, job->roots, 1});
        for (int64_t i = 0; i < length; i++)
            put(points + i, shuffled(points[i].real * scale, points[i].imag * (sign * scale)));
        exchange(points, places, job, begin, end, false);
    }
}

static void untangle(Phasor *restrict out, const Phasor *restrict in, int64_t half, const Phasor *restrict roots,
                     bool goes_back) {
    const double sign = goes_back ? -1 : 1, gain = goes_back ? 1 : 0.5;
    for (int64_t k = 1; k < half; k++) {
        const double a = in[k].real, b = in[k].imag, c = in[half - k].real, d = in[half - k].imag;
        const double cosine = sign * roots[k].real, sine = roots[k].imag;
        out[k].real = gain * (a + c + cosine * (b + d) + sine * (a - c));
        out[k].imag = gain * (b - d - cosine * (a - c) + sine * (b + d));
    }
}

static void modulate(Phasor *restrict data, const Phasor *restrict factors, int64_t count, int64_t inner,
                     bool conjugates) {
    const double sign = conjugates ? -1 : 1;
#define MODULATE(z, w)                                                                                     \
    (z) = (Phasor) {                                                                                       \
        (z).real *(w).real - (z).imag *(sign * (w).imag), (z).real *(sign * (w).imag) + (z).imag *(w).real \
    }
    for (int64_t i = 0; inner == 1 && i < count; i++) MODULATE(data[i], factors[i]);
    for (int64_t i = 0; inner > 1 && i < count; i++) {
        for (int64_t j = i * inner; j < (i + 1) * inner; j++) MODULATE(data[j], factors[i]);
    }
}

const FourierLoops PER_ISA(fourier_loops) = {transform, untangle, modulate};
