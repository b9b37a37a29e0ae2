// A quicksort that ends in a bitonic network, for one size of key. The includer defines its type T, the vector V, the
// HIGHEST key, the MANTISSA bits of the float of that size, and NATIVE if there are instructions for min and max.

#define L LANES(T)

// Negative floats order backwards. Subtracting MANTISSA then wraps the negative NaNs round to the top.
ALWAYS_INLINE T TYPED(mirror_negative)(T bits) { return bits < 0 ? bits ^ HIGHEST : bits; }
#define FLIPPED_BITS ((dtype_in(dtype, UNSIGNED_TYPES) ? ~(T)HIGHEST : 0) ^ -(T)is_descending)

static void TYPED(encode)(void *out, const void *elements, int64_t count, DType dtype, bool is_descending) {
    T *keys = out;
    const T *in = elements, flip = FLIPPED_BITS;
    const bool is_float = dtype_in(dtype, FLOAT_TYPES);
    for (int64_t i = 0; i < count; i++) keys[i] = (is_float ? TYPED(mirror_negative)(in[i]) - MANTISSA : in[i]) ^ flip;
}

static void TYPED(decode)(void *out, int64_t count, DType dtype, bool is_descending) {
    T *keys = out;
    const T flip = FLIPPED_BITS;
    const bool is_float = dtype_in(dtype, FLOAT_TYPES);
    for (int64_t i = 0; i < count; i++) {
        keys[i] = is_float ? TYPED(mirror_negative)((keys[i] ^ flip) + MANTISSA) : keys[i] ^ flip;
    }
}

ALWAYS_INLINE void TYPED(order_pair)(V *low, V *high) {
    const V a = *low, b = *high;
#ifdef NATIVE
    *low = NATIVE(min, a, b), *high = NATIVE(max, a, b);
#else
    const V change = (a ^ b) & (a > b);
    *low = a ^ change, *high = b ^ change;
#endif
}

// Lane i of the result is lane i ^ `bits`.
#define PARTNERS(x, bits) (V) SHUFFLE_WORDS(x, x, SWAPPED_INDEX, ((bits) % L * (WORDS / L)))

// Orders each lane with its partner. Of the two, the one that has the bit `top` comes later.
#define EXCHANGE(x, bits, top)                                                  \
    if ((top) < L) {                                                            \
        V other = PARTNERS(x, bits);                                            \
        TYPED(order_pair)(&(x), &other);                                        \
        (x) = (V)alternate_blocks((vf32)(x), (vf32)other, (top) * (WORDS / L)); \
    }

// Sorts each block of `size` lanes, which must be bitonic.
ALWAYS_INLINE V TYPED(merge_lanes)(V x, int size) {
    if (size > 8) EXCHANGE(x, 8, 8)
    if (size > 4) EXCHANGE(x, 4, 4)
    if (size > 2) EXCHANGE(x, 2, 2)
    if (size > 1) EXCHANGE(x, 1, 1)
    return x;
}

ALWAYS_INLINE V TYPED(sort_lanes)(V x) {
#define MERGE_HALVES(half)              \
    EXCHANGE(x, (2 * (half) - 1), half) \
    if ((half) < L) x = TYPED(merge_lanes)(x, half)
    MERGE_HALVES(1);
    MERGE_HALVES(2);
    MERGE_HALVES(4);
    MERGE_HALVES(8);
#undef MERGE_HALVES
    return x;
}

// Every comparison puts the lower key first, so those with vectors past the end can be left out.
static void TYPED(sort_by_network)(T *keys, int count) {
    V v[NETWORK_VECTORS];
    const int whole = count / L, rest = count % L, n = whole + (rest > 0);
    for (int64_t i = 0; i < whole; i++) v[i] = TYPED(sort_lanes)(TYPED(load)(keys + i * L));
    T *last = keys + (count - rest);
    if (rest) {
        v[whole] = TYPED(sort_lanes)(
            TYPED(select)(TYPED(first_lanes)(rest), TYPED(load_first)(last, rest), TYPED(splat)(HIGHEST)));
    }
    // `(i + 1) | bit` is the next index that has the bit.
    for (int half = 1; half < n; half *= 2) {
        for (int i = half; i < n; i = (i + 1) | half) {
            V high = PARTNERS(v[i], (L - 1));
            TYPED(order_pair)(&v[i ^ (2 * half - 1)], &high);
            v[i] = PARTNERS(high, (L - 1));
        }
        for (int step = half / 2; step > 0; step /= 2) {
            for (int i = step; i < n; i = (i + 1) | step) TYPED(order_pair)(&v[i - step], &v[i]);
        }
        for (int i = 0; i < n; i++) v[i] = TYPED(merge_lanes)(v[i], L);
    }
    for (int64_t i = 0; i < whole; i++) TYPED(store)(keys + i * L, v[i]);
    if (rest) TYPED(store_first)(last, v[whole], rest);
}

// Batcher's merge exchange, with a row for each wire.
static void TYPED(sort_columns)(void *keys, int length, int64_t width) {
    const int top = length > 1 ? 1 << (31 - __builtin_clz((unsigned)length - 1)) : 0;
    for (int bit = top; bit > 0; bit /= 2) {
        for (int limit = top, wanted = 0, gap = bit; gap > 0; gap = limit - bit, limit /= 2, wanted = bit) {
            for (int row = 0; row + gap < length; row++) {
                if ((row & bit) != wanted) continue;
                T *low = (T *)keys + row * width, *high = low + gap * width;
                _Pragma("GCC unroll 2") for (int64_t j = 0; j < width; j += L) {
                    V a = TYPED(load)(low + j), b = TYPED(load)(high + j);
                    TYPED(order_pair)(&a, &b);
                    TYPED(store)(low + j, a);
                    TYPED(store)(high + j, b);
                }
            }
        }
    }
}

// Moves the keys up to `pivot` to the front, and counts them.
static int64_t TYPED(partition)(T *keys, T *spare, int64_t count, T pivot) {
    int64_t i = 0, above = 0;
#if VECTOR_BYTES > 16
    for (; i + L <= count; i += L) {
        const V x = TYPED(load)(keys + i);
        const unsigned bits = (unsigned)lane_bits((vi8)(x > pivot), 4);
        store_words(keys + i - above, (vi32)x, bits ^ ((1u << WORDS) - 1));
        store_words(spare + above, (vi32)x, bits);
        above += (unsigned)__builtin_popcount(bits) / (WORDS / L);
    }
#endif
    for (; i < count; i++) {
        const T x = keys[i - above] = spare[above] = keys[i];
        above += x > pivot;
    }
    memcpy(keys + count - above, spare, (size_t)above * sizeof(T));
    return count - above;
}

// Looking for the bounds pays only if the first keys are close enough together to be counted.
static Piece TYPED(whole_row)(const void *all_keys, int64_t count) {
    const T *keys = all_keys;
    T least = HIGHEST, most = ~HIGHEST;
    for (int64_t i = 0, end = SAMPLES; count > (int64_t)NETWORK_VECTORS * L; end = min_i64(16 * end, count)) {
        for (; i < end; i++) least = keys[i] < least ? keys[i] : least, most = keys[i] > most ? keys[i] : most;
        if ((uint64_t)most - (uint64_t)least >= COUNTED_VALUES) break;
        if (i == count) return (Piece){0, count, least, most, 0};
    }
    return (Piece){0, count, ~HIGHEST, HIGHEST, 0};
}

__attribute__((noinline)) static void TYPED(sort_by_counting)(T *keys, int64_t count, T least, T most) {
    int64_t counts[COUNTED_VALUES];
    const int64_t values = most - least + 1;
    memset(counts, 0, (size_t)values * sizeof *counts);
    for (int64_t i = 0; i < count; i++) counts[keys[i] - least]++;
    for (int64_t value = 0; value < values; keys += counts[value++]) {
        for (int64_t i = 0, end = counts[value]; i < end; i++) keys[i] = (T)(least + value);
    }
}

static Piece TYPED(split)(void *all_keys, void *spare, Piece *piece) {
    if (piece->count < SAMPLES || piece->least == piece->most) return (Piece){0};
    T *keys = (T *)all_keys + piece->first, samples[SAMPLES];
    const int64_t gap = piece->count / SAMPLES;
    for (int i = 0; i < SAMPLES; i++) samples[i] = keys[i * gap + gap / 2];
    TYPED(sort_by_network)(samples, SAMPLES);
    // A key that is very common ends up as both bounds of a piece, which is then sorted.
    const int64_t pivot = piece->depth++ < SAMPLED_DEPTH
                              ? min_i64(samples[SAMPLES / 2 - 1], piece->most - 1)
                              : piece->least + (int64_t)((uint64_t)(piece->most - piece->least) / 2);
    const int64_t low = TYPED(partition)(keys, (T *)spare + piece->first, piece->count, (T)pivot);
    const Piece high = {piece->first + low, piece->count - low, pivot + 1, piece->most, piece->depth};
    piece->count = low;
    piece->most = pivot;
    return high;
}

static void TYPED(sort)(void *keys, void *spare, Piece piece) {
    while (piece.least < piece.most) {
        if (piece.count <= (int64_t)NETWORK_VECTORS * L) {
            TYPED(sort_by_network)((T *)keys + piece.first, (int)piece.count);
            return;
        }
        if (is_countable(&piece)) {
            TYPED(sort_by_counting)((T *)keys + piece.first, piece.count, (T)piece.least, (T)piece.most);
            return;
        }
        TYPED(sort)(keys, spare, TYPED(split)(keys, spare, &piece));
    }
}

#undef L
#undef FLIPPED_BITS
#undef PARTNERS
#undef EXCHANGE
#undef T
#undef V
#undef HIGHEST
#undef MANTISSA
#undef NATIVE
