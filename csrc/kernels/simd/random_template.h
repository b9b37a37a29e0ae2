// The floating-point distributions of `random.c`, which includes this once for each float type. Each function writes
// `count` elements, at most a batch, the first of which is element `first` of the whole draw.

#define T PICK(float, double)
#define F(name) PICK(float_##name, double_##name)
#define V(name) PICK(vf32_##name, vf64_##name)
#define UNIT PICK(unit_float, unit_double)
#define PER_BLOCK PICK(4, 2)

static void F(uniform)(const Draw *draw, T *out, int64_t first, int64_t count, int bits) {
    Words words;
    generate(&words, &draw->philox, (uint64_t)first / PER_BLOCK, NULL, ceil_div(count, PER_BLOCK));
    const T low = (T)draw->parameters[0], high = (T)draw->parameters[1], range = high - low;
    if (low == 0 && high == 1) {
        for (int64_t i = 0; i < count; i++) out[i] = UNIT(&words, i, bits);
        return;
    }
    const T limit = range > 0 && range < (T)INFINITY ? PICK(nextafterf, nextafter)(high, low) : (T)INFINITY;
    for (int64_t i = 0; i < count; i++) {
        // TensorFlow rounds the product. Adding zero does that whether or not the compiler fuses the two steps.
        const T value = (UNIT(&words, i, bits) * range + 0) + low;
        out[i] = value > limit ? limit : value;
    }
}

static void F(dropout)(const Philox *philox, T *out, const T *in, int64_t first, int64_t count, int bits, T rate,
                       T scale) {
    Words words;
    generate(&words, philox, (uint64_t)first / PER_BLOCK, NULL, ceil_div(count, PER_BLOCK));
    for (int64_t i = 0; i < count; i++) {
        const T scaled = in[i] * scale;
        out[i] = UNIT(&words, i, bits) >= rate ? scaled : 0;
    }
}

// Standard normal numbers by the Box-Muller transform, for the blocks that `generate` takes.
static void F(standard_normals)(T out[BATCH_BLOCKS * PER_BLOCK], const Philox *philox, uint64_t first,
                                const uint64_t *offsets, int64_t blocks) {
    enum { MAX_PAIRS = BATCH_BLOCKS * PER_BLOCK / 2 };
    Words words;
    generate(&words, philox, first, offsets, blocks);
    _Alignas(64) T radii[MAX_PAIRS], sines[MAX_PAIRS], cosines[MAX_PAIRS];
    const int64_t pairs = ceil_div(blocks * PER_BLOCK / 2, LANES(T)) * LANES(T);
    for (int64_t i = 0; i < pairs; i++) {
        radii[i] = UNIT(&words, 2 * i, PICK(23, 52));
        sines[i] = (T)(2 * M_PI * UNIT(&words, 2 * i + 1, PICK(23, 52)));
    }
    for (int64_t i = 0; i < pairs; i += LANES(T)) {
        V(store)(radii + i, -2 * V(log)(V(at_least)(V(load)(radii + i), V(splat)((T)1e-7))));
        V(store)(cosines + i, V(cos)(V(load)(sines + i)));
        V(store)(sines + i, V(sin)(V(load)(sines + i)));
    }
    for (int64_t i = 0; i < pairs; i++) {
        const T radius = PICK(sqrtf, sqrt)(radii[i]);
        out[2 * i] = radius * sines[i];
        out[2 * i + 1] = radius * cosines[i];
    }
}

// Each group of PER_BLOCK elements has a stretch of blocks to itself, and takes the first numbers there that are in
// range. Most groups are done after one block, and each further pass handles those that are not.
static void F(truncated_normals)(T out[BATCH_BLOCKS * PER_BLOCK], const Philox *philox, int64_t first, int64_t groups) {
    enum { STRETCH = PER_BLOCK * BLOCKS_RESERVED / 4 };
    uint64_t offsets[BATCH_BLOCKS + STEP_BLOCKS];
    uint16_t next[BATCH_BLOCKS];  // For each unfinished group, the index in `out` of its first missing element.
    for (int64_t i = 0; i < groups + STEP_BLOCKS; i++) offsets[i] = (uint64_t)i * STRETCH;
    uint64_t block = (uint64_t)first / PER_BLOCK * STRETCH;
    F(standard_normals)(out, philox, block, offsets, groups);
    int64_t unfinished = 0;
    for (int64_t group = 0; group < groups; group++) {
        int64_t end = group * PER_BLOCK;
        for (int i = 0; i < PER_BLOCK; i++) {
            const T value = out[end] = out[group * PER_BLOCK + i];
            end += PICK(fabsf, fabs)(value) < 2;
        }
        next[unfinished] = (uint16_t)end;
        unfinished += end < (group + 1) * PER_BLOCK;
    }
    while (unfinished > 0) {
        T candidates[BATCH_BLOCKS * PER_BLOCK];
        const int64_t count = unfinished;
        for (int64_t i = 0; i < count; i++) offsets[i] = (uint64_t)next[i] / PER_BLOCK * STRETCH;
        F(standard_normals)(candidates, philox, ++block, offsets, count);
        unfinished = 0;
        for (int64_t group = 0; group < count; group++) {
            int end = next[group];
            const int full = (end / PER_BLOCK + 1) * PER_BLOCK;
            for (int i = 0; i < PER_BLOCK && end < full; i++) {
                const T value = out[end] = candidates[group * PER_BLOCK + i];
                end += PICK(fabsf, fabs)(value) < 2;
            }
            next[unfinished] = (uint16_t)end;
            unfinished += end < full;
        }
    }
}

static void F(normal)(const Draw *draw, T *out, int64_t first, int64_t count) {
    _Alignas(64) T standard[BATCH_BLOCKS * PER_BLOCK];
    if (draw->distribution == DISTRIBUTION_NORMAL) {
        F(standard_normals)(standard, &draw->philox, (uint64_t)first / PER_BLOCK, NULL, ceil_div(count, PER_BLOCK));
    } else {
        F(truncated_normals)(standard, &draw->philox, first, ceil_div(count, PER_BLOCK));
    }
    const T mean = (T)draw->parameters[0], deviation = (T)draw->parameters[1];
    for (int64_t i = 0; i < count; i++) out[i] = (standard[i] * deviation + 0) + mean;
}

// A uniform number has `bits` random bits.
static void F(elements)(const Draw *draw, T *out, int64_t first, int64_t count, int bits) {
    if (draw->distribution == DISTRIBUTION_UNIFORM) {
        F(uniform)(draw, out, first, count, bits);
    } else if (draw->distribution == DISTRIBUTION_DROPOUT) {
        const T *in = (const T *)draw->in + first;
        F(dropout)(&draw->philox, out, in, first, count, bits, (T)draw->rate, (T)(1 / (1 - draw->rate)));
    } else {
        F(normal)(draw, out, first, count);
    }
}

#undef T
#undef F
#undef V
#undef UNIT
#undef PER_BLOCK
