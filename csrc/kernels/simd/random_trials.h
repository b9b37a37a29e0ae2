// The gamma, Poisson and binomial distributions of `random.c`, which take as many trials as each element needs. They
// are computed in float64. An element has a stretch of blocks to itself, and takes a block's second number first.

// Whole steps may be read past the last element.
enum { TRIAL_SLOTS = BATCH_BLOCKS + STEP_BLOCKS };

// The elements of a batch that are not finished.
typedef struct Pending {
    int64_t count;
    int64_t places[TRIAL_SLOTS];  // In the batch.
    uint64_t offsets[TRIAL_SLOTS];
    double values[3][TRIAL_SLOTS];
} Pending;

ALWAYS_INLINE void set_pending(Pending *pending, int64_t i, int64_t place, uint64_t offset, double a, double b,
                               double c) {
    pending->places[i] = place;
    pending->offsets[i] = offset;
    pending->values[0][i] = a;
    pending->values[1][i] = b;
    pending->values[2][i] = c;
}

// Gives the lanes past the last element ordinary values.
static void pad_pending(Pending *pending) {
    for (int i = 0; i < STEP_BLOCKS; i++) set_pending(pending, pending->count + i, 0, 0, 1, 0.5, 0);
}

// The two uniform numbers of one block for each pending element.
static void uniform_pairs(double pairs[2][TRIAL_SLOTS], const Philox *philox, uint64_t block, const Pending *pending) {
    Words words;
    generate(&words, philox, block, pending->offsets, pending->count);
    const int64_t padded = ceil_div(pending->count, LANES(double)) * LANES(double);
    for (int64_t i = 0; i < padded; i++) {
        pairs[0][i] = unit_double(&words, 2 * i + 1, 0);
        pairs[1][i] = unit_double(&words, 2 * i, 0);
    }
}

// Marsaglia and Tsang's trial, of a normal and a uniform number. The result is negative if they are rejected, and
// is UNUSED_UNIFORM if that is for the normal number alone.
enum { REJECTED = -1, UNUSED_UNIFORM = -2 };
ALWAYS_INLINE vf64 gamma_trial(vf64 shape, vf64 normal, vf64 uniform) {
    const vf64 d = vf64_select(shape < 1, shape + 2.0 / 3, shape - 1.0 / 3);
    const vf64 root = 1 + normal / vf64_sqrt(9 * d), cube = root * root * root, square = normal * normal;
    // A number stands for the outcome, since GCC 12 fails to compile for SSE2 a mask that a branch changes.
    vf64 margin = 1 - 0.0331 * square * square - uniform;
    if (any(margin <= 0)) {
        margin = vf64_at_least(margin, 0.5 * square + d * (1 - cube + vf64_log(cube)) - vf64_log(uniform));
    }
    return vf64_select(root > 0, vf64_select(margin > 0, d * cube, vf64_splat(REJECTED)), vf64_splat(UNUSED_UNIFORM));
}

// One element's numbers of both kinds, taken from its blocks in the order that they are asked for.
typedef struct Supply {
    const Philox *philox;
    uint64_t block;
    double uniforms[2], normals[2];
    int uniforms_left, normals_left;
} Supply;

static double next_uniform(Supply *supply) {
    if (supply->uniforms_left == 0) {
        Words words;
        generate(&words, supply->philox, supply->block++, NULL, 1);
        for (int i = 0; i < 2; i++) supply->uniforms[supply->uniforms_left++] = unit_double(&words, i, 0);
    }
    return supply->uniforms[--supply->uniforms_left];
}

static double next_normal(Supply *supply) {
    if (supply->normals_left == 0) {
        double normals[2 * BATCH_BLOCKS];
        double_standard_normals(normals, supply->philox, supply->block++, NULL, 1);
        for (int i = 0; i < 2; i++) supply->normals[supply->normals_left++] = normals[i];
    }
    return supply->normals[--supply->normals_left];
}

// Trials for the one element in twenty, at most, whose first has failed.
static double retried_gamma(Supply *supply, double shape) {
    for (;;) {
        const vf64 normal = vf64_splat(next_normal(supply));
        if (gamma_trial(vf64_splat(shape), normal, vf64_splat(0))[0] == UNUSED_UNIFORM) continue;
        const double value = gamma_trial(vf64_splat(shape), normal, vf64_splat(next_uniform(supply)))[0];
        if (value >= 0) return value;
    }
}

// A shape below 1 is drawn as that shape plus 1, and scaled by a power of one more uniform number.
static void gammas(double *out, const Philox *philox, Pending *pending) {
    if (pending->count == 0) return;
    double normals[2 * BATCH_BLOCKS], uniforms[2][TRIAL_SLOTS], *shapes = pending->values[0],
                                                                *values = pending->values[1];
    pad_pending(pending);
    double_standard_normals(normals, philox, 0, pending->offsets, pending->count);
    uniform_pairs(uniforms, philox, 1, pending);
    for (int64_t i = 0; i < pending->count; i += LANES(double)) {
        const vf64 shape = vf64_load(shapes + i);
        vf64 normal;
        for (int lane = 0; lane < LANES(double); lane++) normal[lane] = normals[2 * (i + lane) + 1];
        const vf64 first = gamma_trial(shape, normal, vf64_load(uniforms[0] + i));
        vf64_store(values + i, first);
        for (int64_t j = i; any(first < 0) && j < min_i64(i + LANES(double), pending->count); j++) {
            if (values[j] >= 0) continue;
            Supply supply = {philox,
                             pending->offsets[j] + 2,
                             {uniforms[1][j], uniforms[0][j]},
                             {normals[2 * j]},
                             .uniforms_left = values[j] == UNUSED_UNIFORM ? 2 : 1,
                             .normals_left = 1};
            values[j] = retried_gamma(&supply, shapes[j]);
            if (shapes[j] < 1) uniforms[1][j] = next_uniform(&supply);
        }
        if (any(shape < 1)) {
            const vf64 scale = vf64_exp(vf64_log(vf64_load(uniforms[1] + i)) / shape);
            vf64_store(values + i, vf64_load(values + i) * vf64_select(shape < 1, scale, vf64_splat(1)));
        }
    }
    for (int64_t i = 0; i < pending->count; i++) out[pending->places[i]] = values[i];
}

// A trial uses two uniform numbers, and returns the lanes that are finished. It is given an element's two parameters,
// the first of which it may change, and its result so far, which starts as zero.
typedef vi64 (*Trial)(vf64 *a, vf64 b, vf64 *result, vf64 u, vf64 v, bool is_first);

ALWAYS_INLINE void repeat_trials(double *out, const Philox *philox, Pending *pending, Trial trial) {
    double uniforms[2][TRIAL_SLOTS], *as = pending->values[0], *bs = pending->values[1], *results = pending->values[2];
    int64_t finished[TRIAL_SLOTS];
    for (uint64_t block = 0; pending->count > 0; block++) {
        const int64_t count = pending->count;
        pad_pending(pending);
        uniform_pairs(uniforms, philox, block, pending);
        for (int64_t i = 0; i < count; i += LANES(double)) {
            vf64 a = vf64_load(as + i), result = vf64_load(results + i);
            const vf64 u = vf64_load(uniforms[0] + i), v = vf64_load(uniforms[1] + i);
            vi64_store(finished + i, trial(&a, vf64_load(bs + i), &result, u, v, block == 0));
            vf64_store(as + i, a);
            vf64_store(results + i, result);
        }
        int64_t kept = 0;
        for (int64_t i = 0; i < count; i++) {
            out[pending->places[i]] = results[i];
            set_pending(pending, kept, pending->places[i], pending->offsets[i], as[i], bs[i], results[i]);
            kept += !finished[i];
        }
        pending->count = kept;
    }
}

ALWAYS_INLINE vi64 exponential_trial(vf64 *a, vf64 b, vf64 *result, vf64 u, vf64 v, bool is_first) {
    *result = -vf64_log(1 - u);
    return ~(vi64){0};
}

ALWAYS_INLINE vf64 one_where(vi64 mask) { return vf64_zero_unless(mask, vf64_splat(1)); }

// Knuth's method counts the uniform numbers whose product stays above exp(-rate). `*margin` starts as the rate.
ALWAYS_INLINE vi64 small_poisson_trial(vf64 *margin, vf64 b, vf64 *events, vf64 u, vf64 v, bool is_first) {
    const vf64 halfway = (is_first ? vf64_exp(*margin) : *margin) * u;
    *margin = halfway * v;
    *events += one_where(halfway > 1) + one_where(*margin > 1);
    return *margin <= 1;
}

// Counts the successes, between which the waits are geometric, until no tries are left.
ALWAYS_INLINE vi64 small_binomial_trial(vf64 *left, vf64 chance, vf64 *successes, vf64 u, vf64 v, bool is_first) {
    const vf64 scale = -1 / vf64_log1p(-chance), halfway = *left + vf64_floor(vf64_log(u) * scale);
    *left = halfway + vf64_floor(vf64_log(v) * scale);
    *successes += one_where(halfway >= 0) + one_where(*left >= 0);
    return *left < 0;
}

// The hat function of Hörmann's transformed rejection with squeeze, for means of 10 and more.
typedef struct Hat {
    vf64 candidate;
    vf64 slope;
    vf64 to_edge;
} Hat;

ALWAYS_INLINE Hat hat_at(vf64 u, vf64 a, vf64 b, vf64 centre) {
    const vf64 to_edge = 0.5 - vf64_magnitude(u - 0.5), ratio = a / to_edge;
    return (Hat){vf64_floor((2 * ratio + b) * (u - 0.5) + centre), ratio / to_edge + b, to_edge};
}

// A candidate passes if it is within the squeeze, or else in range and under the density: neither `room` nor `margin`
// is negative.
ALWAYS_INLINE vi64 accepts(Hat hat, vf64 v, vf64 squeeze, vf64 room, vf64 margin) {
    const vf64 within_squeeze = vf64_at_most(hat.to_edge - 0.07, squeeze - v);
    return vf64_at_least(within_squeeze, vf64_at_most(margin, room)) >= 0;
}

ALWAYS_INLINE vf64 log_factorial(vf64 n) { return vf64_lgamma_of_positive(vf64_at_least(n, vf64_splat(0)) + 1); }

ALWAYS_INLINE vi64 large_poisson_trial(vf64 *rate, vf64 unused, vf64 *events, vf64 u, vf64 v, bool is_first) {
    const vf64 b = 0.931 + 2.53 * vf64_sqrt(*rate);
    const Hat hat = hat_at(u, -0.059 + 0.02483 * b, b, *rate + 0.43);
    const vf64 k = *events = hat.candidate;
    const vf64 height = vf64_log(v * (1.1239 + 1.1328 / (b - 3.4)) / hat.slope);
    return accepts(hat, v, 0.9277 - 3.6224 / (b - 2), k, k * vf64_log(*rate) - *rate - log_factorial(k) - height);
}

ALWAYS_INLINE vi64 large_binomial_trial(vf64 *tries, vf64 chance, vf64 *successes, vf64 u, vf64 v, bool is_first) {
    const vf64 n = *tries, deviation = vf64_sqrt(n * chance * (1 - chance)), b = 1.15 + 2.53 * deviation;
    const Hat hat = hat_at(u, -0.0873 + 0.0248 * b + 0.01 * chance, b, n * chance + 0.5);
    const vf64 k = *successes = hat.candidate, mode = vf64_floor((n + 1) * chance);
    const vf64 height = vf64_log(v * (2.83 + 5.1 / b) * deviation / hat.slope);
    const vf64 limit = log_factorial(mode) + log_factorial(n - mode) - log_factorial(k) - log_factorial(n - k) +
                       (k - mode) * vf64_log(chance / (1 - chance));
    return accepts(hat, v, 0.92 - 4.2 / b, vf64_at_most(k, n - k), limit - height);
}

static double smallest_normal(DType dtype) {
    return dtype == DT_FLOAT64 ? DBL_MIN : dtype == DT_FLOAT16 ? 0x1p-14 : FLT_MIN;
}

static void elements_by_trials(const Draw *draw, void *out, int64_t first, int64_t count) {
    const Distribution distribution = draw->distribution;
    double results[BATCH_BLOCKS];
    Pending methods[2];  // Each distribution has a simple method for some parameters, and a general one.
    int64_t sizes[2] = {0}, sample = first / draw->columns, column = first % draw->columns;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t offset = (uint64_t)(column * draw->samples + sample) * BLOCKS_RESERVED;
        double a = draw->by_column[0][column], b = 1;
        if (distribution == DISTRIBUTION_BINOMIAL) {
            b = draw->by_column[1][column];
            b = b > 0.5 ? 1 - b : b;
            a = a >= 0 && a < INFINITY && b >= 0 ? floor(a) : NAN;
        }
        if (a > 0 && a < INFINITY && b > 0) {
            const bool is_general = distribution == DISTRIBUTION_GAMMA ? a != 1 : a * b >= 10;
            set_pending(&methods[is_general], is_general ? sizes[1]++ : sizes[0]++, i, offset, a, b, 0);
        } else {
            results[i] = a < 0 && distribution == DISTRIBUTION_GAMMA ? NAN : a < INFINITY ? 0 : a;
        }
        if (++column == draw->columns) column = 0, sample++;
    }
    for (int i = 0; i < 2; i++) methods[i].count = sizes[i];
    if (distribution == DISTRIBUTION_GAMMA) {
        repeat_trials(results, &draw->philox, &methods[0], exponential_trial);
        gammas(results, &draw->philox, &methods[1]);
        const double smallest = smallest_normal(draw->dtype);
        for (int64_t i = 0; i < count; i++) results[i] = results[i] < smallest ? smallest : results[i];
    } else if (distribution == DISTRIBUTION_POISSON) {
        repeat_trials(results, &draw->philox, &methods[0], small_poisson_trial);
        repeat_trials(results, &draw->philox, &methods[1], large_poisson_trial);
    } else {
        repeat_trials(results, &draw->philox, &methods[0], small_binomial_trial);
        repeat_trials(results, &draw->philox, &methods[1], large_binomial_trial);
        // Where success is the likelier, the failures were counted.
        column = first % draw->columns;
        for (int64_t i = 0; i < count; i++, column = column + 1 == draw->columns ? 0 : column + 1) {
            if (draw->by_column[1][column] > 0.5) results[i] = floor(draw->by_column[0][column]) - results[i];
        }
    }
    cast_elements(draw->dtype, out, DT_FLOAT64, results, count);
}
