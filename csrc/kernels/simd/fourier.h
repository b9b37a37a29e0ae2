// The inner loops of `kernels/fourier/`. They compute in float64, with a signal in each lane of a vector.
#pragma once

#include "base/cpu.h"
#include "base/dtype.h"

enum {
    MAX_RADIX = 127,  // The largest prime factor of a length. A pass costs as many steps as its radix.
    MAX_SIGNALS = 8,  // No vector has more lanes.
    SIGNAL_AXES = 3,
};

typedef struct Phasor {
    double real, imag;
} Phasor;

// Element i of signal (a, b, c) is complex number i * step + a * strides[0] + b * strides[1] + c * strides[2].
typedef struct Signals {
    void *data;
    DType dtype;
    int64_t step, strides[SIGNAL_AXES];
} Signals;

// `out` gets `scale` times the transform of `in`. They are the same or apart.
typedef struct Butterflies {
    Signals out, in;
    int64_t length, sizes[SIGNAL_AXES];
    const Phasor *roots;  // exp(-2 pi i k / length)
    bool goes_back;
    double scale;
} Butterflies;

typedef struct FourierLoops {
    // Transforms signals [begin, end). `room` is aligned, and holds (MAX_SIGNALS + 1) * length phasors.
    void (*transform)(const Butterflies *job, int64_t begin, int64_t end, void *room);

    // Turns the transform of a real signal's pairs, `half` of them, into the signal's own, or the other way round. It
    // writes elements 1 to half - 1. `roots` are those of the signal's length.
    void (*untangle)(Phasor *out, const Phasor *in, int64_t half, const Phasor *roots, bool goes_back);

    // Multiplies each of `count` runs of `inner` elements by its own factor, or by the conjugate of that.
    void (*modulate)(Phasor *data, const Phasor *factors, int64_t count, int64_t inner, bool conjugates);
} FourierLoops;

DECLARE_PER_ISA(const FourierLoops, fourier_loops);
