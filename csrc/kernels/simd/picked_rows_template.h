// Included once for each float type T, whose vector is V. NAME(x) is a name for that type, and VECTOR(x) one of V's.

// Adds `vectors` vectors from `column` on of each row. The last has `tail` lanes if that is not zero.
ALWAYS_INLINE void NAME(add_panel)(T *out, const Run *run, const T *weights, int64_t column, int vectors,
                                   int64_t tail) {
    V sums[PANEL_VECTORS] = {0};
    for (int64_t i = 0; i < run->length; i++) {
        const T *row = (const T *)run->rows[i] + column;
        const V weight = VECTOR(splat)(weights ? weights[i] : 1);
        for (int k = 0; k < vectors; k++)
            sums[k] += weight * (tail ? VECTOR(load_first)(row, tail) : VECTOR(load)(row + k * LANES(T)));
    }
    out += column;
    if (tail) VECTOR(store_first)(out, VECTOR(load_first)(out, tail) + sums[0], tail);
    for (int k = 0; !tail && k < vectors; k++)
        VECTOR(store)(out + k * LANES(T), VECTOR(load)(out + k * LANES(T)) + sums[k]);
}

ALWAYS_INLINE void NAME(add_run)(T *out, const Run *run, const T *weights, int64_t width) {
    int64_t column = 0;
    for (; column + PANEL_VECTORS * LANES(T) <= width; column += PANEL_VECTORS * LANES(T)) {
        NAME(add_panel)(out, run, weights, column, PANEL_VECTORS, 0);
    }
    _Pragma("GCC unroll 4") for (int vectors = PANEL_VECTORS / 2; vectors; vectors /= 2) {
        if (column + vectors * LANES(T) > width) continue;
        NAME(add_panel)(out, run, weights, column, vectors, 0);
        column += vectors * LANES(T);
    }
    if (column < width) NAME(add_panel)(out, run, weights, column, 1, width - column);
}

static bool NAME(add_runs)(const PickedRows *job, int64_t begin, int64_t end, int64_t low, int64_t high) {
    const Picks sources = job->sources, targets = job->targets;
    const T *table = job->table, *weights = job->weights;
    const int64_t width = job->width;
    Run run;
    for (int64_t i = begin; i < end;) {
        const int64_t target = pick(targets, i), first = i, last = min_i64(end, i + MAX_RUN);
        if (target < low || target >= high) return false;
        low = target;
        T *out = (T *)job->results + target * width, sum = 0;
        do {
            const uint64_t source = pick(sources, i);
            if (source >= (uint64_t)sources.limit) return false;
            if (width == 1) {
                sum += table[source] * (weights ? weights[i] : 1);
            } else {
                run.rows[i - first] = table + source * width;
                if (i + AHEAD < end) prefetch_row(table, pick(sources, i + AHEAD), width * sizeof(T));
            }
        } while (++i < last && pick(targets, i) == target);
        run.length = i - first;
        if (width == 1) {
            *out += sum;
        } else {
            NAME(add_run)(out, &run, weights ? weights + first : NULL, width);
        }
    }
    return true;
}

static bool NAME(add_each)(const PickedRows *job, int64_t begin, int64_t end, int64_t low, int64_t high) {
    const Picks sources = job->sources, targets = job->targets;
    const T *table = job->table, *weights = job->weights;
    const int64_t width = job->width;
    T *results = job->results;
    for (int64_t i = begin; i < end; i++) {
        const uint64_t source = pick(sources, i), target = pick(targets, i);
        if (source >= (uint64_t)sources.limit || target >= (uint64_t)targets.limit) return false;
        if (target - low >= (uint64_t)(high - low)) continue;
        const T weight = weights ? weights[i] : 1, *row = table + source * width;
        T *out = results + target * width;
        int64_t k = 0;
        for (; k + LANES(T) <= width; k += LANES(T))
            VECTOR(store)(out + k, VECTOR(load)(out + k) + weight * VECTOR(load)(row + k));
        for (; k < width; k++) out[k] += weight * row[k];
    }
    return true;
}

static bool NAME(dot)(const PickedRows *job, int64_t begin, int64_t end) {
    const Picks sources = job->sources, targets = job->targets;
    const int64_t width = job->width;
    for (int64_t i = begin; i < end; i++) {
        const uint64_t source = pick(sources, i), target = pick(targets, i);
        if (source >= (uint64_t)sources.limit || target >= (uint64_t)targets.limit) return false;
        const T *a = (const T *)job->table + source * width, *b = (const T *)job->results + target * width;
        T total = 0;
        int64_t k = 0;
        if (width >= LANES(T)) {
            V sums = {0};
            for (; k + LANES(T) <= width; k += LANES(T)) sums += VECTOR(load)(a + k) * VECTOR(load)(b + k);
            for (int lane = 0; lane < LANES(T); lane++) total += sums[lane];
        }
        for (; k < width; k++) total += a[k] * b[k];
        ((T *)job->weights)[i] = total;
    }
    return true;
}

#undef T
#undef V
