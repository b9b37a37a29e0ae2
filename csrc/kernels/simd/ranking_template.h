// The ranking loops for one size of key. The includer defines its type T, the unsigned type U, the vector V, its DTYPE,
// and INFINITY_BITS, those of the float of that size.

#define L LANES(T)
#define BITS (8 * (int)sizeof(T))
#define LOWEST ((T)((U)1 << (BITS - 1)))

static void TYPED(make_keys)(void *out, const void *elements, DType dtype, int64_t count) {
    T *keys = out;
    const T *in = elements;
    if (dtype_in(dtype, FLOAT_TYPES)) {
        // Both zeros get one key, and so do all NaNs.
        for (int64_t i = 0; i < count; i++) {
            const T magnitude = in[i] & ~LOWEST;
            keys[i] = magnitude > INFINITY_BITS ? ~LOWEST : in[i] < 0 ? -magnitude : magnitude;
        }
    } else {
        const T shift = dtype_in(dtype, UNSIGNED_TYPES) ? LOWEST : 0;
        for (int64_t i = 0; i < count; i++) keys[i] = in[i] ^ shift;
    }
}

// A key's rank is the number of keys that come before it. Counting them takes no branch that depends on the keys.
static void TYPED(order_by_counting)(int32_t *order, const T *keys, int32_t count) {
    V lanes;
    for (int lane = 0; lane < L; lane++) lanes[lane] = lane;
    for (int32_t first = 0; first < count; first += L) {
        const V own = TYPED(load)(keys + first);
        const int32_t end = (int32_t)min_i64(first + L, count);
        V ranks = TYPED(splat)(first);
        for (int32_t j = 0; j < first; j++) ranks += own > keys[j];
        for (int32_t j = first; j < end; j++) ranks -= (own < keys[j]) | ((own == keys[j]) & (lanes > j - first));
        for (int32_t j = end; j < count; j++) ranks -= own < keys[j];
        for (int32_t j = first; j < end; j++) order[ranks[j - first]] = j;
    }
}

// A stable radix sort that skips the digits which all keys share.
static int32_t *TYPED(order_by_digits)(const T *keys, int32_t count, const RankingScratch *scratch) {
    int32_t starts[sizeof(T)][DIGIT_VALUES] = {{0}};
#define DIGIT(key, place) ((uint8_t)((U)((key) ^ ~LOWEST) >> 8 * (place)))
    int32_t *order = scratch->positions[0];
    for (int32_t i = 0; i < count; i++) {
        const T key = keys[i];
        order[i] = i;
        UNROLLED for (size_t place = 0; place < sizeof(T); place++) starts[place][DIGIT(key, place)]++;
    }
    for (size_t place = 0; place < sizeof(T); place++) {
        int32_t *next = starts[place];
        if (next[DIGIT(keys[0], place)] == count) continue;
        for (int32_t digit = 0, total = 0; digit < DIGIT_VALUES; digit++) {
            total += next[digit];
            next[digit] = total - next[digit];
        }
        T *moved_keys = scratch->keys[keys == scratch->keys[0]];
        int32_t *moved_order = scratch->positions[order == scratch->positions[0]];
        for (int32_t i = 0; i < count; i++) {
            const T key = keys[i];
            const int32_t to = next[DIGIT(key, place)]++;
            moved_keys[to] = key;
            moved_order[to] = order[i];
        }
        keys = moved_keys;
        order = moved_order;
    }
#undef DIGIT
    return order;
}

// The positions of all keys, from the largest down. It overwrites the scratch space but for its last positions.
static int32_t *TYPED(order)(const T *keys, int32_t count, const RankingScratch *scratch) {
    if (count > COUNTED_KEYS_PER_BYTE * VECTOR_BYTES) return TYPED(order_by_digits)(keys, count, scratch);
    TYPED(order_by_counting)(scratch->positions[0], keys, count);
    return scratch->positions[0];
}

// Copies the keys from `bound` up, with their positions. Once there are `k`, later ones that only equal it are beaten.
static int32_t TYPED(filter)(T *kept, int32_t *positions, const T *keys, int32_t count, T bound, int32_t k) {
    int32_t total = 0;
    for (int64_t first = 0; first < count; first += 64) {
        if (total >= k && bound == ~LOWEST) break;
        const V least = TYPED(splat)(bound + (total >= k));
        uint64_t below = 0;
        UNROLLED for (int i = 0; i < 64; i += L) {
            below |= lane_bits((vi8)(TYPED(load)(keys + first + i) < least), sizeof(T)) << i;
        }
        if (count - first < 64) below |= UINT64_MAX << (count - first);
        for (uint64_t bits = ~below; bits; bits &= bits - 1) {
            const int32_t position = (int32_t)first + __builtin_ctzll(bits);
            kept[total] = keys[position];
            positions[total++] = position;
        }
    }
    return total;
}

// The k-th largest among the maxima of some groups of keys is a bound that about 1.3 k keys reach. Only they are
// sorted.
static const int32_t *TYPED(find_largest)(const void *all_keys, int32_t count, int32_t k,
                                          const RankingScratch *scratch) {
    const T *keys = all_keys;
    const int64_t groups = ceil_div(2 * (int64_t)k, L) * L;
    if (count < 2 * groups || count <= 2 * L) return TYPED(order)(keys, count, scratch);
    // The maxima lie past what sorting them overwrites.
    T *kept = scratch->keys[0], *maxima = kept + groups;
    fold_loops(DTYPE)->fold[FOLD_MAX](maxima, keys, &(Tile){1, count / groups, groups, groups});
    const T bound = maxima[TYPED(order)(maxima, (int32_t)groups, scratch)[k - 1]];
    int32_t *positions = scratch->positions[2];
    int32_t *order = TYPED(order)(kept, TYPED(filter)(kept, positions, keys, count, bound, k), scratch);
    for (int32_t i = 0; i < k; i++) order[i] = positions[order[i]];
    return order;
}

// Counts ranks as `order_by_counting` does, for COLUMNS rows at once.
static void TYPED(rank_as_columns)(int32_t *positions, const T *keys, int32_t length, int32_t k) {
    _Alignas(VECTOR_BYTES) T columns[SHORT_ROW][COLUMNS], ranks[COLUMNS];
    int32_t orders[SHORT_ROW * COLUMNS], *order = k == length ? positions : orders;
    transpose_block(columns, COLUMNS, keys, length, COLUMNS, length, sizeof(T));
    for (int32_t place = 0; place < length; place++) {
        for (int j = 0; j < COLUMNS; j += 4 * L) {
            V own[4], counts[4];
            UNROLLED for (int v = 0; v < 4; v++) own[v] = TYPED(load)(columns[place] + j + v * L),
                                                 counts[v] = TYPED(splat)(place);
            for (int32_t other = 0; other < place; other++) {
                UNROLLED for (int v = 0; v < 4; v++) counts[v] += own[v] > TYPED(load)(columns[other] + j + v * L);
            }
            for (int32_t other = place + 1; other < length; other++) {
                UNROLLED for (int v = 0; v < 4; v++) counts[v] -= own[v] < TYPED(load)(columns[other] + j + v * L);
            }
            UNROLLED for (int v = 0; v < 4; v++) TYPED(store)(ranks + j + v * L, counts[v]);
        }
        UNROLLED for (int64_t j = 0; j < COLUMNS; j++) order[j * length + ranks[j]] = place;
    }
    if (k < length)
        copy_rows((char *)positions, 4 * (int64_t)k, (char *)orders, 4 * (int64_t)length, COLUMNS, 4 * (int64_t)k,
                  false);
}

static void TYPED(rank_rows)(int32_t *positions, const void *all_keys, int64_t rows, int32_t length, int32_t k,
                             const RankingScratch *scratch) {
    const T *keys = all_keys;
    for (int64_t count; rows > 0; rows -= count, keys += count * length, positions += count * k) {
        if (length <= SHORT_ROW && rows >= COLUMNS && (k > 1 || length <= L)) {
            count = COLUMNS;
            TYPED(rank_as_columns)(positions, keys, length, k);
        } else if (k == 1) {
            T maxima[COLUMNS];
            const Tile tile = {count = min_i64(rows, COLUMNS), length, 1, 1};
            fold_loops(DTYPE)->fold[FOLD_MAX](maxima, keys, &tile);
            fold_loops(DTYPE)->find(positions, keys, maxima, &tile, FOLD_MAX_NUMBER);
        } else {
            count = 1;
            memcpy(positions, TYPED(find_largest)(keys, length, k, scratch), k * sizeof *positions);
        }
    }
}

#undef L
#undef BITS
#undef LOWEST
#undef T
#undef U
#undef V
#undef DTYPE
#undef INFINITY_BITS
