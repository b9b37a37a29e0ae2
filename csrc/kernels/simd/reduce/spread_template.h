// The spread loops for the scalar type T and its vector V. Every `spread` argument is a constant after inlining.

#define L LANES(T)

ALWAYS_INLINE V TYPED(spread_one)(Spread spread, V x, V value, T power) {
    switch (spread) {
    case SPREAD_SUBTRACT:
        return x - value;
    case SPREAD_MULTIPLY:
        return x * value;
    case SPREAD_NORMALIZE:
        return x * (1 / value);
    case SPREAD_SHIFTED_EXP:
        return TYPED(exp)(x - value);
    case SPREAD_LOG_PLUS:
        return TYPED(log)(x) + value;
    default:
        return TYPED(exp)(power * TYPED(log)(TYPED(magnitude)(x) / value));
    }
}

// `values` has one for all the elements of a row, and one for each otherwise. The last vector overlaps the one before
// and is computed first, in case this works in place.
ALWAYS_INLINE void TYPED(spread_run)(Spread spread, T *out, const T *in, const T *values, bool is_row, int64_t count,
                                     T power) {
    const V first = TYPED(splat)(*values);
    const int64_t last = count - L;
    V last_result =
        TYPED(spread_one)(spread, TYPED(load)(in + last), is_row ? first : TYPED(load)(values + last), power);
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < last; i += L) {
        TYPED(store)(out + i,
                     TYPED(spread_one)(spread, TYPED(load)(in + i), is_row ? first : TYPED(load)(values + i), power));
    }
    TYPED(store)(out + last, last_result);
}

// Runs shorter than a vector. Where it is harmless, each store spills into the next run.
ALWAYS_INLINE void TYPED(spread_short_runs)(Spread spread, T *out, int64_t out_stride, const T *in, const T *values,
                                            Tile tile, T power) {
    const bool is_row = tile.stride == 1 && out_stride == 1;
    const int64_t count = is_row ? tile.length : tile.width, runs = is_row ? 1 : tile.length;
    const int64_t in_step = is_row ? count : tile.stride, out_step = is_row ? count : out_stride;
    const T *end = in + tile_span(&tile), *values_end = values + tile_lanes(&tile);
    const T *spill_end = out != in && out_step == count ? out + tile_lanes(&tile) * tile.length : out;
    for (; values < values_end; values += tile.width) {
        V value =
            is_row ? TYPED(splat)(*values) : (V)load_before(values, values_end, (size_t)count * sizeof(T), sizeof(T));
        for (int64_t i = 0; i < runs; i++, in += in_step, out += out_step) {
            V result =
                TYPED(spread_one)(spread, (V)load_before(in, end, (size_t)count * sizeof(T), sizeof(T)), value, power);
            if (spill_end - out >= L) {
                TYPED(store)(out, result);
            } else {
                TYPED(store_first)(out, result, count);
            }
        }
    }
}

ALWAYS_INLINE void TYPED(spread)(Spread spread, T *out, int64_t out_stride, const T *in, const T *values, Tile tile,
                                 T power) {
    const bool is_row = tile.stride == 1 && out_stride == 1;
    if ((is_row ? tile.length : tile.width) < L) {
        TYPED(spread_short_runs)(spread, out, out_stride, in, values, tile, power);
    } else if (is_row) {
        for (int64_t r = 0; r < tile.outer; r++, in += tile.length, out += tile.length) {
            TYPED(spread_run)(spread, out, in, values + r, true, tile.length, power);
        }
    } else {
        for (int64_t o = 0; o < tile.outer; o++, values += tile.width) {
            for (int64_t i = 0; i < tile.length; i++, in += tile.stride, out += out_stride) {
                TYPED(spread_run)(spread, out, in, values, false, tile.width, power);
            }
        }
    }
}

#define DEFINE_LOOP(SPREAD)                                                                                        \
    static void TYPED(SPREAD)(void *out, int64_t out_stride, const void *in, const void *values, const Tile *tile, \
                              double power) {                                                                      \
        TYPED(spread)(SPREAD, out, out_stride, in, values, *tile, (T)power);                                       \
    }
EACH_SPREAD(DEFINE_LOOP)

// Short runs would waste much of each costly vector, so they are shifted first and then taken as one run.
static void TYPED(shifted_exp)(void *out, int64_t out_stride, const void *in, const void *values, const Tile *tile,
                               double power) {
    int64_t run = tile->stride == 1 ? tile->length : tile->width;
    if (run >= 8 * L || run % L == 0 || out_stride != tile->width) {
        TYPED(SPREAD_SHIFTED_EXP)(out, out_stride, in, values, tile, power);
        return;
    }
    TYPED(SPREAD_SUBTRACT)(out, out_stride, in, values, tile, power);
    TYPED(SPREAD_SHIFTED_EXP)(out, 1, out, &(T){0}, &(Tile){1, tile_lanes(tile) * tile->length, 1, 1}, power);
}

#undef DEFINE_LOOP
#undef L
#undef T
#undef V
