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

// Sorts words that hold, above a key's position, as many leading bits of its distance from the top as fit. Words that
// tie are sorted again by the bits that follow. At first the words hold nothing, and `count` keys are in their order.
// Recursive: at most four deep.
#define DEFINE_PACKED_SORT(name, Word, WORD_DTYPE)                                                                    \
    static void TYPED(name)(Word * words, Word * spare, int32_t count, Packing packing, const T *keys,                \
                            bool is_first) {                                                                          \
        const int low = packing.position_bits, room = 8 * (int)sizeof(Word) - low;                                    \
        const int shift = (int)max_i64(packing.key_bits - room, 0);                                                   \
        const Word positions = ((Word)1 << low) - 1, sign = ~(~(Word)0 >> 1);                                         \
        const U top = (U)packing.top;                                                                                 \
        for (int32_t i = 0; i < count; i++) {                                                                         \
            const Word position = is_first ? (Word)i : words[i] & positions;                                          \
            words[i] = ((Word)((top - (U)keys[is_first ? i : (int32_t)position]) >> shift) << low | position) ^ sign; \
        }                                                                                                             \
        int32_t sorted = 1;                                                                                           \
        while (sorted < count && (words[sorted - 1] ^ sign) < (words[sorted] ^ sign)) sorted++;                       \
        if (sorted < count) sort_keys(words, spare, WORD_DTYPE, count);                                               \
        packing.key_bits = shift;                                                                                     \
        for (int32_t first = 0, end; shift && first < count - 1; first = end) {                                       \
            for (end = first + 1; end < count && (words[end] ^ words[first]) <= positions;) end++;                    \
            if (end - first > 1) TYPED(name)(words + first, spare, end - first, packing, keys, false);                \
        }                                                                                                             \
    }
DEFINE_PACKED_SORT(sort_narrow_words, uint32_t, DT_INT32)
DEFINE_PACKED_SORT(sort_wide_words, uint64_t, DT_INT64)
#undef DEFINE_PACKED_SORT

// The positions of all keys, from the largest down. It overwrites the scratch space's words.
static void TYPED(order)(int32_t *order, const T *keys, int32_t count, const RankingScratch *scratch) {
    if (count <= COUNTED_VECTORS * L) {
        TYPED(order_by_counting)(order, keys, count);
        return;
    }
    T least, most;
    fold_loops(DTYPE)->fold[FOLD_MIN](&least, keys, &(Tile){1, count, 1, 1});
    fold_loops(DTYPE)->fold[FOLD_MAX](&most, keys, &(Tile){1, count, 1, 1});
    const Packing packing = {(uint64_t)most, bit_length((U)most - (U)least), bit_length((uint64_t)count - 1)};
    const uint32_t positions = (1U << packing.position_bits) - 1;
    if (packing.position_bits <= NARROW_POSITION_BITS || packing.key_bits + packing.position_bits <= 32) {
        uint32_t *words = (uint32_t *)order;
        TYPED(sort_narrow_words)(words, (uint32_t *)scratch->words, count, packing, keys, true);
        for (int32_t i = 0; i < count; i++) words[i] &= positions;
    } else {
        uint64_t *words = scratch->words;
        TYPED(sort_wide_words)(words, words + count, count, packing, keys, true);
        for (int32_t i = 0; i < count; i++) order[i] = (int32_t)(words[i] & positions);
    }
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
static void TYPED(find_largest)(int32_t *winners, const T *keys, int32_t count, int32_t k,
                                const RankingScratch *scratch) {
    const int64_t groups = ceil_div(2 * (int64_t)k, L) * L;
    int32_t *order = k == count ? winners : scratch->order;
    if (count < 2 * groups || count <= 2 * L) {
        TYPED(order)(order, keys, count, scratch);
        if (k < count) memcpy(winners, order, k * sizeof *winners);
        return;
    }
    T *kept = scratch->keys;
    fold_loops(DTYPE)->fold[FOLD_MAX](kept, keys, &(Tile){1, count / groups, groups, groups});
    TYPED(order)(order, kept, (int32_t)groups, scratch);
    const T bound = kept[order[k - 1]];
    TYPED(order)(order, kept, TYPED(filter)(kept, scratch->positions, keys, count, bound, k), scratch);
    for (int32_t i = 0; i < k; i++) winners[i] = scratch->positions[order[i]];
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
            TYPED(find_largest)(positions, keys, length, k, scratch);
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
