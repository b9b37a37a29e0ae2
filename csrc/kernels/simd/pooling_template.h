// The body of `pooling.c`, included once for each `Scalar`, its `Vector` and the `Mask` that comparing those gives.
#define OWN(name) JOIN(Vector, name)
#define WIDTH LANES(Scalar)

ALWAYS_INLINE Vector OWN(read)(const Scalar *from, int64_t lanes) {
    return lanes == WIDTH ? OWN(load)(from) : OWN(load_first)(from, lanes);
}

ALWAYS_INLINE void OWN(write)(Scalar *to, Vector value, int64_t lanes) {
    lanes == WIDTH ? OWN(store)(to, value) : OWN(store_first)(to, value, lanes);
}

// A partial load would have to wait for the stores to the pixel before, which it overlaps.
ALWAYS_INLINE void OWN(add_to)(Scalar *to, Vector value, int64_t lanes) {
    if (lanes == WIDTH) {
        OWN(store)(to, OWN(load)(to) + value);
    } else {
        for (int lane = 0; lane < WIDTH - 1 && lane < lanes; lane++) to[lane] += value[lane];
    }
}

// Only NaN differs from itself. Asking that of integers in so many words draws a warning.
ALWAYS_INLINE Mask OWN(differs)(Vector a, Vector b) { return a != b; }

// Some channels of one window.
ALWAYS_INLINE void OWN(pool_lanes)(const Pooling kind, const int64_t *taps, const int64_t *strides, const Scalar *in,
                                   Scalar *other, Scalar *pooled, int64_t lanes) {
    const Scalar size = (Scalar)(taps[0] * taps[1] * taps[2]);
    if (kind == TAKE_MEAN) {
        // In runs of up to 256 along each line, so that a large window gathers little rounding error.
        Vector sum = {0}, line = {0};
        FOR_EACH_TAP(at, taps, strides) {
            line = (uint8_t)x == 0 ? OWN(read)(in + at, lanes) : line + OWN(read)(in + at, lanes);
            if (x == taps[2] - 1 || (uint8_t)x == UINT8_MAX) sum += line;
        }
        OWN(write)(pooled, sum / size, lanes);
        return;
    }
    if (kind == ADD_SHARES) {
        const Vector share = OWN(read)(pooled, lanes) / size;
        FOR_EACH_TAP(at, taps, strides) OWN(add_to)(other + at, share, lanes);
        return;
    }
    Vector largest = OWN(read)(in, lanes);
    Mask has_nan = {0};
    FOR_EACH_TAP(at, taps, strides) {
        const Vector value = OWN(read)(in + at, lanes);
        largest = OWN(select)(value > largest, value, largest);
        has_nan |= OWN(differs)(value, value);
    }
    largest = (Vector)((Mask)largest | has_nan);  // All ones is a NaN.
    if (kind == TAKE_MAXIMUM) {
        OWN(write)(pooled, largest, lanes);
        return;
    }
    Mask is_open = ~(Mask){0}, bits = kind == ADD_AT_MAXIMUM ? (Mask)OWN(read)(pooled, lanes) : (Mask){0};
    FOR_EACH_TAP(at, taps, strides) {
        const Vector value = OWN(read)(in + at, lanes);
        const Mask is_here = is_open & ((value == largest) | OWN(differs)(value, value));
        is_open ^= is_here;
        if (kind == ADD_AT_MAXIMUM) {
            OWN(add_to)(other + at, (Vector)(bits & is_here), lanes);
        } else {
            bits |= (Mask)OWN(read)(other + at, lanes) & is_here;
        }
    }
    if (kind == TAKE_AT_MAXIMUM) OWN(write)(pooled, (Vector)bits, lanes);
}

ALWAYS_INLINE void OWN(pool_windows)(const Pooling kind, const PoolingRun run, const int64_t *taps) {
    const Scalar *in = run.in;
    Scalar *other = run.other, *pooled = run.pooled;
    for (int64_t i = 0, start = 0; i < run.count; i++, start += run.window_stride, pooled += run.channels) {
        int64_t c = 0;
        for (; c + WIDTH <= run.channels; c += WIDTH) {
            OWN(pool_lanes)(kind, taps, run.tap_strides, in + start + c, other + start + c, pooled + c, WIDTH);
        }
        if (c == run.channels) continue;
        OWN(pool_lanes)(kind, taps, run.tap_strides, in + start + c, other + start + c, pooled + c,
                        run.channels % WIDTH);
    }
}

// The commonest windows, in the commonest dtype, get loops that are unrolled.
ALWAYS_INLINE void OWN(pool)(const Pooling kind, const PoolingRun *run) {
    const int64_t taps[] = {run->taps[0], run->taps[1], run->taps[2]};
    const bool is_common = sizeof(Scalar) == 4 && kind != TAKE_AT_MAXIMUM && taps[0] == 1 && taps[1] == taps[2];
    if (is_common && taps[1] == 2) {
        OWN(pool_windows)(kind, *run, (const int64_t[]){1, 2, 2});
    } else if (is_common && taps[1] == 3) {
        OWN(pool_windows)(kind, *run, (const int64_t[]){1, 3, 3});
    } else {
        OWN(pool_windows)(kind, *run, taps);
    }
}

#define X(kind) \
    static inline void OWN(kind)(const PoolingRun *run) { OWN(pool)(kind, run); }
X(TAKE_MAXIMUM)
X(TAKE_AT_MAXIMUM)
X(TAKE_MEAN)
X(ADD_AT_MAXIMUM)
X(ADD_SHARES)
#undef X

#undef WIDTH
#undef OWN
#undef Mask
#undef Vector
#undef Scalar
