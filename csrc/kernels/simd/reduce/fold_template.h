// The fold loops for one element type. The includer defines the scalar type T, its vector V, the vector Mask that
// comparisons give, and the LOWEST and HIGHEST values. Every `fold` argument is a constant after inlining.

#define L LANES(T)

// How many rows are finished together. Bytes go by the word until the last step.
#define GROUP (sizeof(T) == 8 ? WORDS / 2 : WORDS)

ALWAYS_INLINE V TYPED(fold_start)(Fold fold) {
    if (fold == FOLD_MAX || fold == FOLD_MAX_NUMBER) return TYPED(splat)(LOWEST);
    if (fold == FOLD_MIN || fold == FOLD_MIN_NUMBER) return TYPED(splat)(HIGHEST);
    return TYPED(splat)(fold == FOLD_PROD);
}

// Gives `b` if either is NaN.
ALWAYS_INLINE V TYPED(extreme)(bool is_max, V a, V b) {
#ifdef X86_SUFFIX
    return (V)(is_max ? X86(max, X86_SUFFIX)((X86_VECTOR)a, (X86_VECTOR)b)
                      : X86(min, X86_SUFFIX)((X86_VECTOR)a, (X86_VECTOR)b));
#else
    return TYPED(select)((Mask)(is_max ? a > b : a < b), a, b);
#endif
}

ALWAYS_INLINE V TYPED(fold_map)(Fold fold, V x) {
    if (fold == FOLD_SUM_ABS || fold == FOLD_MAX_ABS) return (V)((Mask)x & ~(Mask)TYPED(splat)((T)-0.0));
    if (fold == FOLD_SUM_SQUARES) return x * x;
    if (fold != FOLD_MAX_NUMBER && fold != FOLD_MIN_NUMBER) return x;
    return TYPED(extreme)(fold == FOLD_MAX_NUMBER, x, TYPED(fold_start)(fold));
}

ALWAYS_INLINE V TYPED(fold_two)(Fold fold, V a, V b) {
    fold = merging_fold(fold);
    if (fold == FOLD_SUM) return a + b;
    if (fold == FOLD_PROD) return a * b;
    V extreme = TYPED(extreme)(fold == FOLD_MAX || fold == FOLD_MAX_NUMBER, a, b);

    if (fold != FOLD_MAX && fold != FOLD_MIN) return extreme;
    V same = a;
    return (V)((Mask)extreme | (Mask)(a != same));  // A mask of all ones is a NaN.
}

ALWAYS_INLINE V TYPED(fold_load)(Fold fold, const T *in) { return TYPED(fold_map)(fold, TYPED(load)(in)); }

// Folds eight vectors as a tree, which is both more accurate and faster than a chain.
ALWAYS_INLINE V TYPED(fold_eight)(Fold fold, const T *in, int64_t step) {
    V pairs[4];
    UNROLLED for (int i = 0; i < 4; i++) {
        pairs[i] = TYPED(fold_two)(fold, TYPED(fold_load)(fold, in + 2 * i * step),
                                   TYPED(fold_load)(fold, in + (2 * i + 1) * step));
    }
    return TYPED(fold_two)(fold, TYPED(fold_two)(fold, pairs[0], pairs[1]), TYPED(fold_two)(fold, pairs[2], pairs[3]));
}

// Folds the lanes of each of GROUP vectors; result i is that of vector i. Each step halves the number of vectors.
ALWAYS_INLINE V TYPED(fold_across)(Fold fold, V *rows, int steps_done) {
    UNROLLED for (int step = steps_done + 1; step <= __builtin_ctz(GROUP); step++) {
        int half = GROUP >> step, words = WORDS >> step;
        UNROLLED for (int i = 0; i < half; i++) {
            vf32 a = (vf32)rows[i], b = (vf32)rows[i + half];
            // The two forms pair the same lanes; each is what takes the fewest instructions for its block size.
            vf32 left = words > 1 ? even_blocks(a, b, words) : alternate_blocks(a, b, 1);
            vf32 right = words > 1 ? odd_blocks(a, b, words) : swap_blocks(alternate_blocks(b, a, 1), 1);
            rows[i] = TYPED(fold_two)(fold, (V)left, (V)right);
        }
    }
    V results = rows[0];
    if (sizeof(T) == 1) {
        results = TYPED(fold_two)(fold, results, (V)((vu32)results >> 16));
        results = TYPED(fold_two)(fold, results, (V)((vu32)results >> 8));
        results = (V)low_bytes((vu8)results);
    }
    return results;
}

// Folds the whole vectors of a row into `total`, in blocks so that no chain of additions is long.
ALWAYS_INLINE V TYPED(fold_vectors)(Fold fold, V total, const T *in, int64_t length) {
    int64_t i = 0;
    while (i + 8 * L <= length) {
        V block = TYPED(fold_start)(fold);
        for (int64_t stop = min_i64(length, i + COLUMN_LENGTH * L); i + 8 * L <= stop; i += 8 * L) {
            block = TYPED(fold_two)(fold, TYPED(fold_eight)(fold, in + i, L), block);
        }
        total = TYPED(fold_two)(fold, block, total);
    }
    V rest = TYPED(fold_start)(fold);
    for (; i + L <= length; i += L) rest = TYPED(fold_two)(fold, TYPED(fold_load)(fold, in + i), rest);
    return TYPED(fold_two)(fold, rest, total);
}

ALWAYS_INLINE void TYPED(fold_rows)(Fold fold, T *out, const T *in, int64_t count, int64_t length) {
    // Each row starts with what whole vectors leave over, from a load that overlaps them or the next row.
    const V start = TYPED(fold_start)(fold);
    const int64_t odd_offset = max_i64(length - L, 0), body = (length - 1) & -(int64_t)L;
    const Mask is_odd = length < L ? TYPED(first_lanes)(length) : ~TYPED(first_lanes)(L - (length - body));
    const T *end = in + count * length;
    V rows[GROUP];
    // The shortest rows go two to a vector.
    const Mask is_in_pair = (Mask)even_blocks((vf32)is_odd, (vf32)is_odd, WORDS / 2);
    for (; 2 * length <= L && count >= GROUP && end - in >= (GROUP - 1) * length + L; count -= GROUP) {
        V pairs[GROUP / 2];
        UNROLLED for (int r = 0; r < GROUP / 2; r++) {
            vf32 pair = even_blocks((vf32)TYPED(load)(in + r * length),
                                    (vf32)TYPED(load)(in + (r + GROUP / 2) * length), WORDS / 2);
            pairs[r] = TYPED(select)(is_in_pair, TYPED(fold_map)(fold, (V)pair), start);
        }
        V results = TYPED(fold_across)(fold, pairs, 1);
        memcpy(out, &results, GROUP * sizeof(T));
        in += GROUP * length, out += GROUP;
    }
    // Short rows go through their vectors side by side.
    while (length <= 8 * L && count >= GROUP && end - in >= (GROUP - 1) * length + odd_offset + L) {
        V totals[GROUP];
        UNROLLED for (int r = 0; r < GROUP; r++) {
            totals[r] = TYPED(select)(is_odd, TYPED(fold_load)(fold, in + r * length + odd_offset), start);
        }
        for (int64_t i = 0; i < body; i += L) {
            UNROLLED for (int r = 0; r < GROUP; r++) {
                totals[r] = TYPED(fold_two)(fold, TYPED(fold_load)(fold, in + r * length + i), totals[r]);
            }
        }
        V results = TYPED(fold_across)(fold, totals, 0);
        memcpy(out, &results, GROUP * sizeof(T));
        in += GROUP * length, out += GROUP, count -= GROUP;
    }
    for (; count > 0; out += GROUP, count -= GROUP) {
        int64_t filled = min_i64(count, GROUP);
        UNROLLED for (int r = 0; r < GROUP; r++) rows[r] = start;
        for (int64_t r = 0; r < filled; r++, in += length) {
            V odd = TYPED(fold_map)(fold, (V)load_before(in + odd_offset, end, (size_t)length * sizeof(T), sizeof(T)));
            rows[r] = TYPED(fold_vectors)(fold, TYPED(select)(is_odd, odd, start), in, body);
        }
        TYPED(store_first)(out, TYPED(fold_across)(fold, rows, 0), filled);
    }
}

// Folds `vectors` vectors into `totals`, but for the elements from `length` on. A branch on the lengths of short runs
// would be mispredicted.
ALWAYS_INLINE void TYPED(fold_start_of_run)(Fold fold, V *totals, int step, bool is_first, const T *run, int64_t length,
                                            int vectors) {
    typedef __typeof__(((Mask){0})[0]) Lane;
    Mask lanes;
    UNROLLED for (int i = 0; i < L; i++) lanes[i] = (Lane)i;
    UNROLLED for (int i = 0; i < vectors; i++) {
        const Mask is_in_run = lanes + (Lane)(i * L) < (Lane)length;
        const V part = TYPED(select)(is_in_run, TYPED(load)(run + i * L), TYPED(fold_start)(fold));
        totals[i * step] = is_first && i == 0 ? part : TYPED(fold_two)(fold, totals[i * step], part);
    }
}

ALWAYS_INLINE void TYPED(fold_runs)(Fold fold, T *out, const T *in, const int64_t *splits, int64_t count) {
    const V start = TYPED(fold_start)(fold);
    const T *end = in + splits[count];
    enum { SHORT_RUN_VECTORS = 3, SHORT_RUN = SHORT_RUN_VECTORS * L };
    for (; count > 0; out += GROUP, splits += GROUP, count -= GROUP) {
        const int64_t filled = min_i64(count, GROUP);
        if (filled == GROUP && splits[count] - splits[GROUP] >= SHORT_RUN) {
            V totals[GROUP];
            int64_t excess = 0;
            UNROLLED for (int r = 0; r < GROUP; r++) excess |= SHORT_RUN - (splits[r + 1] - splits[r]);
            if (excess >= 0) {
                UNROLLED for (int r = 0; r < GROUP; r++) {
                    TYPED(fold_start_of_run)(fold, totals + r, 0, true, in + splits[r], splits[r + 1] - splits[r],
                                             SHORT_RUN_VECTORS);
                }
                const V results = TYPED(fold_across)(fold, totals, 0);
                memcpy(out, &results, GROUP * sizeof(T));
                continue;
            }
        }
        V rows[GROUP];
        UNROLLED for (int r = 0; r < GROUP; r++) rows[r] = start;
        for (int64_t r = 0; r < filled; r++) {
            const T *run = in + splits[r];
            const int64_t length = splits[r + 1] - splits[r], body = max_i64(length - 1, 0) & -(int64_t)L;
            if (length <= SHORT_RUN && end - run >= SHORT_RUN) {
                TYPED(fold_start_of_run)(fold, rows + r, 0, true, run, length, SHORT_RUN_VECTORS);
                continue;
            }
            const int64_t odd = length - body;
            const V head = (V)load_before(run, end, (size_t)odd * sizeof(T), sizeof(T));
            rows[r] = TYPED(select)(TYPED(first_lanes)(odd), head, start);
            if (body) rows[r] = TYPED(fold_vectors)(fold, rows[r], run + odd, body);
        }
        TYPED(store_first)(out, TYPED(fold_across)(fold, rows, 0), filled);
    }
}

// The first rows are folded without a branch on the run's length, and each store may spill into the next run's results.
ALWAYS_INLINE int64_t TYPED(fold_runs_of_rows)(Fold fold, T *out, const T *in, RowRuns job) {
    enum { BLIND_ROWS = 4, LONGEST = 16 };
    typedef __typeof__(((Mask){0})[0]) Lane;
    const V empty = TYPED(splat)(*(const T *)job.empty);
    const int64_t *splits = job.splits, width = job.width, spilled_rows = width < L ? L / 2 : 1;
    const int64_t last_row = splits[job.count] - spilled_rows - BLIND_ROWS;
    int64_t run = 0;
    for (; run < job.count - spilled_rows && splits[run + 1] <= last_row; run++, out += width) {
        const int64_t length = splits[run + 1] - splits[run];
        if (length > LONGEST) break;
        const Mask lengths = (Mask){0} + (Lane)length;
        for (int64_t j = 0; j < width; j += L) {
            const T *column = in + splits[run] * width + j;
            V total = TYPED(load)(column);
            UNROLLED for (int i = 1; i < BLIND_ROWS; i++) {
                const V row =
                    TYPED(select)(lengths > (Lane)i, TYPED(load)(column + i * width), TYPED(fold_start)(fold));
                total = TYPED(fold_two)(fold, row, total);
            }
            for (int64_t i = BLIND_ROWS; i < length; i++)
                total = TYPED(fold_two)(fold, TYPED(load)(column + i * width), total);
            if (fold == FOLD_SUM && job.averages) total /= (T)length;
            TYPED(store)(out + j, TYPED(select)(lengths > 0, total, empty));
        }
    }
    return run;
}

// The totals of a strip of columns stay in registers.
ALWAYS_INLINE void TYPED(fold_run_columns)(Fold fold, T *out, const T *in, RunColumns job) {
    enum { VECTORS = RUN_STRIP_BYTES / VECTOR_BYTES, STRIP = VECTORS * L };
    for (int64_t first = job.begin, longest = 1; longest > 0 && first < job.end; first += STRIP) {
        V totals[VECTORS];
        UNROLLED for (int i = 0; i < VECTORS; i++) totals[i] = TYPED(fold_start)(fold);
        longest = 0;
        for (int64_t r = 0; r < job.count; r++) {
            const int64_t at = job.splits[r] * job.width + first, left = job.splits[r + 1] * job.width - at;
            longest = max_i64(longest, left - STRIP);
            if (first && left <= 0) continue;
            const T *run = in + at;
            T last[STRIP];
            if (__builtin_expect(at + STRIP > job.elements, 0))
                run = memcpy(memset(last, 0, sizeof last), run, (size_t)left * sizeof(T));
            TYPED(fold_start_of_run)(fold, totals, 1, false, run, min_i64(left, STRIP), VECTORS);
        }
        UNROLLED for (int i = 0; i < VECTORS; i++) {
            TYPED(store)(out + first + i * L, TYPED(fold_two)(fold, totals[i], TYPED(load)(out + first + i * L)));
        }
    }
}

// Up to one vector of columns, whose totals stay in a register.
ALWAYS_INLINE void TYPED(fold_narrow_columns)(Fold fold, T *out, const T *in, Tile tile) {
    const T *end = in + tile_span(&tile), *out_end = out + tile_lanes(&tile);
    for (; out < out_end; out += tile.width) {
        V total = TYPED(fold_start)(fold), rest = total;
        int64_t left = tile.length;
        for (; left >= 8 && end - in >= 7 * tile.stride + L; left -= 8, in += 8 * tile.stride) {
            total = TYPED(fold_two)(fold, TYPED(fold_eight)(fold, in, tile.stride), total);
        }
        for (; left > 0; left--, in += tile.stride) {
            V row = (V)load_before(in, end, (size_t)tile.width * sizeof(T), sizeof(T));
            rest = TYPED(fold_two)(fold, TYPED(fold_map)(fold, row), rest);
        }
        total = TYPED(fold_two)(fold, rest, total);
        if (out_end - out >= L) {
            TYPED(store)(out, total);
        } else {
            TYPED(store_first)(out, total, tile.width);
        }
    }
}

// Streams through eight rows at a time. The last vector overlaps the one before, so its total is kept apart.
ALWAYS_INLINE void TYPED(fold_wide_columns)(Fold fold, T *out, const T *in, Tile tile) {
    const int64_t last = tile.width - L, odd_rows = ((tile.length - 1) & 7) + 1;
    for (int64_t o = 0; o < tile.outer; o++, out += tile.width) {
        V last_total = TYPED(fold_start)(fold);
        for (int64_t j = 0;; j += L) {
            const T *column = in + min_i64(j, last);
            last_total = TYPED(fold_load)(fold, column);
            for (int64_t i = 1; i < odd_rows; i++) {
                last_total = TYPED(fold_two)(fold, TYPED(fold_load)(fold, column + i * tile.stride), last_total);
            }
            if (j >= last) break;
            TYPED(store)(out + j, last_total);
        }
        in += odd_rows * tile.stride;
        for (int64_t i = odd_rows; i < tile.length; i += 8, in += 8 * tile.stride) {
            for (int64_t j = 0; j < last; j += L) {
                TYPED(store)(out + j,
                             TYPED(fold_two)(fold, TYPED(fold_eight)(fold, in + j, tile.stride), TYPED(load)(out + j)));
            }
            last_total = TYPED(fold_two)(fold, TYPED(fold_eight)(fold, in + last, tile.stride), last_total);
        }
        TYPED(store)(out + last, last_total);
    }
}

ALWAYS_INLINE void TYPED(fold)(Fold fold, T *out, const T *in, const Tile *tile) {
    if (tile->stride == 1) {
        TYPED(fold_rows)(fold, out, in, tile->outer, tile->length);
    } else if (tile->width <= L) {
        TYPED(fold_narrow_columns)(fold, out, in, *tile);
    } else {
        TYPED(fold_wide_columns)(fold, out, in, *tile);
    }
}

// Looks at 64 elements between branches, so that short rows cause no mispredictions.
ALWAYS_INLINE int32_t TYPED(find_in_row)(const T *in, const T *end, int64_t length, T target) {
    const V wanted = TYPED(splat)(target);
    int64_t first = 0;
    uint64_t bits = 0;
    for (; length - first > 64; first += 64) {
        Mask is_equal = {0};
        UNROLLED for (int i = 0; i < 64; i += L) is_equal |= (Mask)(TYPED(load)(in + first + i) == wanted);
        if (any_lane((vi8)is_equal)) break;
    }
    // The target is among these, so any matches in the next row come after it.
    for (int64_t i = 0, count = min_i64(length - first, 64); i < count; i += L) {
        V x = (V)load_before(in + first + i, end, (size_t)(length - first - i) * sizeof(T), sizeof(T));
        bits |= lane_bits((vi8)(x == wanted), sizeof(T)) << i;
    }
    return (int32_t)first + __builtin_ctzll(bits | 1ULL << 63);
}

// Goes from the last row to the first, so that the first match stays.
ALWAYS_INLINE void TYPED(find_in_columns)(int32_t *positions, const T *in, const T *targets, Tile tile, T start) {
    const T *end = in + tile_span(&tile), *targets_end = targets + tile_lanes(&tile);
    for (; targets < targets_end; targets += tile.width, positions += tile.width, in += tile.length * tile.stride) {
        for (int64_t j = 0; j < tile.width; j += L) {
            int64_t count = min_i64(tile.width - j, L);
            size_t bytes = (size_t)count * sizeof(T);
            V wanted = (V)load_before(targets + j, targets_end, bytes, sizeof(T));
            Mask found = (Mask){0} + (__typeof__(found[0]))NOT_IN_COLUMN;
            Mask row = (Mask){0} + (__typeof__(found[0]))(tile.length - 1);
            for (int64_t i = tile.length - 1; i >= 0; i--, row -= 1) {
                Mask is_equal = (Mask)((V)load_before(in + i * tile.stride + j, end, bytes, sizeof(T)) == wanted);
                found = (Mask)TYPED(select)(is_equal, (V)row, (V)found);
            }
            found &= (Mask)(wanted != start);
            if (targets_end - targets - j >= L) {
                for (int lane = 0; lane < L; lane++) positions[j + lane] = (uint8_t)found[lane];
            } else {
                for (int lane = 0; lane < count; lane++) positions[j + lane] = (uint8_t)found[lane];
            }
        }
    }
}

static void TYPED(find)(int32_t *positions, const void *in, const void *targets, const Tile *tile, Fold fold) {
    const T start = fold == FOLD_MAX_NUMBER ? LOWEST : HIGHEST;
    if (tile->stride > 1) {
        TYPED(find_in_columns)(positions, in, targets, *tile, start);
        return;
    }
    const T *row = in, *end = row + tile_span(tile);
    for (int64_t r = 0, count = tile->outer, length = tile->length; r < count; r++, row += length) {
        T target = ((const T *)targets)[r];
        positions[r] = target == start ? 0 : TYPED(find_in_row)(row, end, length, target);
    }
}

#undef L
#undef GROUP
#undef T
#undef V
#undef Mask
#undef LOWEST
#undef HIGHEST
#undef X86_SUFFIX
#undef X86_VECTOR
