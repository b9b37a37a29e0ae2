// The scan loops for the scalar type T and its vector V.

#define L LANES(T)
#define LANE_WORDS ((int)sizeof(T) / 4)
#define REVERSED_INDEX(i, unused) ((i) ^ (WORDS - LANE_WORDS))
#define LAST_LANE_INDEX(i, unused) (WORDS - LANE_WORDS + (i) % LANE_WORDS)
#define EVEN_BLOCK_END_INDEX(i, words) \
    ((((i) & ~(2 * (words) - 1)) + (words) - LANE_WORDS + (i) % LANE_WORDS) & (WORDS - 1))

ALWAYS_INLINE V TYPED(in_order)(V x, int step) { return step > 0 ? x : (V)SHUFFLE_WORDS(x, x, REVERSED_INDEX, 0); }

// Each step adds the last sum of a block to all of the next block (Sklansky's scheme), which keeps sums in order.
ALWAYS_INLINE V TYPED(running_sums)(V x) {
    UNROLLED for (int step = 0; step < __builtin_ctz(L); step++) {
        int words = LANE_WORDS << step;
        x += (V)alternate_blocks((vf32){0}, SHUFFLE_BLOCKS(x, x, EVEN_BLOCK_END_INDEX, words), words);
    }
    return x;
}

ALWAYS_INLINE T TYPED(sum_along)(T *out, bool writes, const T *terms, int64_t count, int step, T offset) {
    enum { RUN = 1024 };  // Each run is summed from zero, which keeps chains of additions short.
    T total = 0;
    int64_t i = 0;
    while (i + L <= count) {
        V carry = {0};
        for (const int64_t end = min_i64(i + RUN, count); i + L <= end; i += L) {
            int64_t at = step > 0 ? i : 1 - L - i;
            V sums = TYPED(running_sums)(TYPED(in_order)(TYPED(load)(terms + at), step));
            if (writes) TYPED(store)(out + at, TYPED(in_order)(offset + (total + (carry + sums)), step));
            carry += (V)SHUFFLE_WORDS(sums, sums, LAST_LANE_INDEX, 0);
        }
        total += carry[0];
    }
    for (; i < count; i++) {
        total += terms[i * step];
        if (writes) out[i * step] = offset + total;
    }
    return offset + total;
}

static void TYPED(sum_row)(void *out, const void *terms, int64_t count, int64_t step, void *offset) {
    T *sum = offset;
    if (out) {
        *sum = step > 0 ? TYPED(sum_along)(out, true, terms, count, 1, *sum)
                        : TYPED(sum_along)(out, true, terms, count, -1, *sum);
    } else {
        *sum = step > 0 ? TYPED(sum_along)(NULL, false, terms, count, 1, *sum)
                        : TYPED(sum_along)(NULL, false, terms, count, -1, *sum);
    }
}

// Products are always taken in order, since a later part may overflow by itself where the whole does not.
ALWAYS_INLINE void TYPED(scan_rows)(bool is_product, ScanBlock b) {
    for (int64_t at = 0; at < b.outer * b.slab; at += b.slab) {
        T *out = (T *)b.out + at;
        const T *terms = (const T *)b.terms + at;
        T total = *out = b.first ? ((const T *)b.first)[at] : is_product;
        if (!is_product && b.steps >= 2 * L && (b.step == 1 || b.step == -1)) {
            TYPED(sum_row)(out + b.step, terms, b.steps, b.step, &(T){total});
            continue;
        }
        for (int64_t i = 0; i < b.steps; i++, terms += b.step) {
            out += b.step;
            *out = total = is_product ? total * *terms : total + *terms;
        }
    }
}

// Takes `count` columns through some rows with their totals in a register.
ALWAYS_INLINE void TYPED(scan_strip)(bool is_product, const ScanBlock *b, int64_t at, int64_t begin, int64_t end,
                                     int64_t count) {
#define LOAD(from) (count == L ? TYPED(load)(from) : TYPED(load_first)(from, count))
#define STORE(to, value) (count == L ? TYPED(store)(to, value) : TYPED(store_first)(to, value, count))
    T *out = (T *)b->out + at + begin * b->step;
    const T *terms = (const T *)b->terms + at + begin * b->step;
    V total = begin ? LOAD(out) : b->first ? LOAD((const T *)b->first + at) : TYPED(splat)(is_product);
    if (!begin) STORE(out, total);
    for (int64_t i = begin; i < end; i++, terms += b->step) {
        out += b->step;
        total = is_product ? total * LOAD(terms) : total + LOAD(terms);
        STORE(out, total);
    }
#undef LOAD
#undef STORE
}

ALWAYS_INLINE void TYPED(scan_columns)(bool is_product, ScanBlock b) {
    enum { FEW_COLUMNS = 5 };
    // Wide rows are streams of their own, of which the prefetcher follows only a few.
    const int64_t band = b.width <= 64 ? 64 : 4;
    for (int64_t at = 0; at < b.outer * b.slab; at += b.slab) {
        for (int64_t begin = 0; begin == 0 || begin < b.steps; begin += band) {
            int64_t end = min_i64(begin + band, b.steps), j = 0;
            for (; j + L <= b.width; j += L) TYPED(scan_strip)(is_product, &b, at + j, begin, end, L);
            // With a constant count, the lanes are stored straight from the register.
            UNROLLED for (int rest = 1; rest < L && rest < FEW_COLUMNS; rest++) {
                if (b.width - j == rest) TYPED(scan_strip)(is_product, &b, at + j, begin, end, rest);
            }
            if (b.width - j >= FEW_COLUMNS) TYPED(scan_strip)(is_product, &b, at + j, begin, end, b.width - j);
        }
    }
}

static void TYPED(running_sum)(const ScanBlock *block) {
    block->width == 1 ? TYPED(scan_rows)(false, *block) : TYPED(scan_columns)(false, *block);
}

static void TYPED(running_product)(const ScanBlock *block) {
    block->width == 1 ? TYPED(scan_rows)(true, *block) : TYPED(scan_columns)(true, *block);
}

#undef L
#undef LANE_WORDS
#undef REVERSED_INDEX
#undef LAST_LANE_INDEX
#undef EVEN_BLOCK_END_INDEX
#undef T
#undef V
