// The spread loops for the scalar type T and its vector V. Every `spread` argument is a constant after inlining.

#define L LANES(T)

ALWAYS_INLINE V TYPED(spread_one)(Spread spread, V x, V value, T power) {
    switch (spread) {
    case SPREAD_SUBTRACT:
        return x - value;
    case SPREAD_MULTIPLY:
        return x * value;
    case SPREAD_DIVIDE:
        return x / value;
    case SPREAD_RECIPROCAL:
        return 1 / x;
    case SPREAD_SHIFTED_EXP:
        return TYPED(exp)(x - value);
    case SPREAD_LOG_PLUS:
        return TYPED(log)(x) + value;
    default:
        return TYPED(exp)(power * TYPED(log)(TYPED(magnitude)(x) / value));
    }
}

// `values` has one for all the elements of a row, and otherwise one for each. There are at least L elements. The last
// vector overlaps the one before, and is computed first in case this works in place.
ALWAYS_INLINE void TYPED(spread_run)(Spread spread, T *out, const T *in, const T *values, bool is_row, int64_t count,
                                     T power) {
    const V shared = TYPED(splat)(*values);
    const int64_t last = count - L;
    V last_result =
        TYPED(spread_one)(spread, TYPED(load)(in + last), is_row ? shared : TYPED(load)(values + last), power);
    _Pragma("GCC unroll 2") for (int64_t i = 0; i < last; i += L) {
        V value = is_row ? shared : TYPED(load)(values + i);
        TYPED(store)(out + i, TYPED(spread_one)(spread, TYPED(load)(in + i), value, power));
    }
    TYPED(store)(out + last, last_result);
}

ALWAYS_INLINE void TYPED(spread_runs)(Spread spread, T *out, int64_t out_stride, const T *in, const T *values,
                                      Tile tile, T power) {
    if (tile.stride == 1 && tile.length >= L) {
        for (int64_t r = 0; r < tile.outer; r++, in += tile.length, out += tile.length) {
            TYPED(spread_run)(spread, out, in, values + r, true, tile.length, power);
        }
        return;
    }
    for (int64_t o = 0; o < tile.outer; o++, values += tile.width) {
        for (int64_t i = 0; i < tile.length; i++, in += tile.stride, out += out_stride) {
            if (tile.width >= L) {
                TYPED(spread_run)(spread, out, in, values, false, tile.width, power);
                continue;
            }
            // Zeros in the unused lanes would send the logarithm down its slow path.
            V x = TYPED(select)(TYPED(first_lanes)(tile.width), TYPED(load_first)(in, tile.width), TYPED(splat)(1));
            TYPED(store_first)(out, TYPED(spread_one)(spread, x, TYPED(load_first)(values, tile.width), power),
                               tile.width);
        }
    }
}

// Short runs would leave vectors part empty. This repeats their values in a buffer, where each store may spill into
// the next run, so that `loop` gets many runs as one.
static void TYPED(spread_short_runs)(SpreadLoop loop, T *out, const T *in, const T *values, const Tile *shape,
                                     double power) {
    enum { BATCH = 1024 };
    _Alignas(64) T repeated[BATCH + (SHORT_RUN + 1) * L];
    const Tile tile = *shape;
    const T *end = values + tile_lanes(&tile);
    for (int64_t row = 0, held = 0; values < end;) {
        int64_t count = 0;
        if (held && (tile.length - row) * tile.width > held) {
            // The last batch lay within these same columns, so its values serve again.
            count = held;
            row += held / tile.width;
        } else if (tile.width > 1) {
            const T *first = values;
            for (; count < BATCH && values < end; count += tile.width) {
                for (int64_t j = 0; j < tile.width; j += L) {
                    TYPED(store)(repeated + count + j,
                                 (V)load_before(values + j, end, (size_t)(tile.width - j) * sizeof(T), sizeof(T)));
                }
                if (++row == tile.length) row = 0, values += tile.width;
            }
            held = values == first ? count : 0;
        } else if (tile.length <= L) {
            for (; count < BATCH && values < end; count += tile.length)
                TYPED(store)(repeated + count, TYPED(splat)(*values++));
        } else {
            for (; count < BATCH && values < end; count += tile.length, values++) {
                for (int64_t i = 0; i < tile.length; i += L) TYPED(store)(repeated + count + i, TYPED(splat)(*values));
            }
        }
        Tile flat = flat_tile(count);
        loop(out, count, in, repeated, &flat, power);
        in += count, out += count;
    }
}

ALWAYS_INLINE bool TYPED(has_short_runs)(Spread spread, const Tile *tile, int64_t out_stride) {
    const int64_t run = tile->stride == 1 ? tile->length : tile->width;
    const bool is_costly = spread >= SPREAD_SHIFTED_EXP,
               is_dense = tile->stride == tile->width && out_stride == tile->width;
    return is_dense && tile->outer * tile->length > 1 &&
           (run < L || (is_costly && run < SHORT_RUN * L && run % L != 0));
}

#define DEFINE_LOOP(SPREAD)                                                                                        \
    static void TYPED(SPREAD)(void *out, int64_t out_stride, const void *in, const void *values, const Tile *tile, \
                              double power) {                                                                      \
        if (TYPED(has_short_runs)(SPREAD, tile, out_stride)) {                                                     \
            TYPED(spread_short_runs)(TYPED(SPREAD), out, in, values, tile, power);                                 \
        } else {                                                                                                   \
            TYPED(spread_runs)(SPREAD, out, out_stride, in, values, *tile, (T)power);                              \
        }                                                                                                          \
    }
EACH_SPREAD(DEFINE_LOOP)

#undef DEFINE_LOOP
#undef L
#undef T
#undef V
