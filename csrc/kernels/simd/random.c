// A batch of words is generated into a buffer that fits the L1 cache, and then turned into elements.
#include "kernels/simd/random.h"

#include "base/shape.h"
#include "kernels/cast.h"
#include "kernels/simd/reduce/shuffles.h"
#include "kernels/simd/special.h"

// Each block has a 64-bit lane in four vectors, one for each of its words. CHAINS such sets are computed at once, to
// hide the latency of multiplication. Buffers hold whole batches, so loops may run to the end of a step.
enum { ROUNDS = 10, CHAINS = 2, STEP_BLOCKS = CHAINS * LANES(uint64_t), BATCH_BLOCKS = 256 };

typedef union Words {
    _Alignas(64) uint32_t u32[4 * BATCH_BLOCKS];
    uint64_t u64[2 * BATCH_BLOCKS];
} Words;

// The full products of the lanes' low halves. Their high halves are ignored.
ALWAYS_INLINE vu64 wide_product(vu64 x, uint32_t factor) {
#if VECTOR_BYTES == 64 && defined(__AVX512F__)
    return (vu64)_mm512_mul_epu32((__m512i)x, (__m512i)vu64_splat(factor));
#elif VECTOR_BYTES == 32 && defined(__AVX2__)
    return (vu64)_mm256_mul_epu32((__m256i)x, (__m256i)vu64_splat(factor));
#elif VECTOR_BYTES == 16 && defined(__x86_64__)
    return (vu64)_mm_mul_epu32((__m128i)x, (__m128i)vu64_splat(factor));
#elif VECTOR_BYTES == 16 && defined(__aarch64__)
    return (vu64)vmull_n_u32(vmovn_u64((uint64x2_t)x), factor);
#else
    return (x & UINT32_MAX) * factor;
#endif
}

// Blocks are stored from the even lanes and then from the odd ones, so this deals them out to the lanes in that order.
#define DEALT_INDEX(i, unused) ((i) / 4 * 2 + ((i) & 2 ? WORDS / 2 : 0) + ((i) & 1))
#define SAME_INDEX(i, unused) ((i) & 1 ? 0 : (i) / 2)

// Generates `count` blocks: those at `first + offsets[i]` past the generator's position, or at `first + i` for NULL.
static void generate(Words *words, const Philox *philox, uint64_t first, const uint64_t *offsets, int64_t count) {
    vu64 keys[ROUNDS][2];
    vu32 key[2] = {vu32_splat((uint32_t)philox->key), vu32_splat((uint32_t)(philox->key >> 32))};
    for (int round = 0; round < ROUNDS; round++, key[0] += 0x9E3779B9, key[1] += 0xBB67AE85) {
        keys[round][0] = (vu64)key[0];
        keys[round][1] = (vu64)key[1];
    }
    const vu64 start = vu64_splat(philox->position + first), stream = vu64_splat(philox->stream);
    // Only a state that a user chose comes near the end of the counter's bottom half.
    const bool may_carry = philox->position >> 62 == 3;
    vu64 in_order = (vu64)(vu32){EACH_WORD(SAME_INDEX, 0)};
    for (int64_t block = 0; block < count; block += STEP_BLOCKS) {
        vu64 w[CHAINS][4];
        for (int chain = 0; chain < CHAINS; chain++, in_order += LANES(uint64_t)) {
            const vu64 offset = offsets ? vu64_load(offsets + block + chain * LANES(uint64_t)) : in_order;
            w[chain][0] = start + (vu64)SHUFFLE_WORDS(offset, offset, DEALT_INDEX, 0);
            w[chain][1] = w[chain][0] >> 32;
            w[chain][2] = may_carry ? stream + (~w[chain][0] >> 63) : stream;
            w[chain][3] = w[chain][2] >> 32;
        }
        _Pragma("GCC unroll 10") for (int round = 0; round < ROUNDS; round++) {
            for (int chain = 0; chain < CHAINS; chain++) {
                vu64 *x = w[chain];
                const vu64 a = wide_product(x[0], 0xD2511F53), b = wide_product(x[2], 0xCD9E8D57);
                x[0] = (x[1] ^ keys[round][0]) ^ (b >> 32);
                x[1] = b;
                x[2] = (x[3] ^ keys[round][1]) ^ (a >> 32);
                x[3] = a;
            }
        }
        for (int chain = 0; chain < CHAINS; chain++) {
            const vu64 *x = w[chain];
            const vf32 front = even_blocks((vf32)x[0], (vf32)x[1], 1), back = even_blocks((vf32)x[2], (vf32)x[3], 1);
            uint32_t *out = words->u32 + 4 * (block + chain * LANES(uint64_t));
            vu32_store(out, (vu32)even_blocks(front, back, 2));
            vu32_store(out + WORDS, (vu32)odd_blocks(front, back, 2));
        }
    }
}

static void one_block(uint64_t out[2], const Philox *philox) {
    Words words;
    generate(&words, philox, 0, NULL, 1);
    memcpy(out, words.u64, 2 * sizeof *out);
}

// A number in [0, 1) from the low `bits` bits of a word.
ALWAYS_INLINE float unit_float(const Words *words, int64_t i, int bits) {
    const union {
        uint32_t bits;
        float value;
    } one_to_two = {(words->u32[i] << (23 - bits) & 0x7FFFFF) | 0x3F800000};
    return one_to_two.value - 1;
}

// The first of the two words is the more significant.
ALWAYS_INLINE double unit_double(const Words *words, int64_t i, int unused) {
    const uint64_t pair = words->u64[i];
    const union {
        uint64_t bits;
        double value;
    } one_to_two = {(pair & 0xFFFFF) << 32 | pair >> 32 | 0x3FF0000000000000};
    return one_to_two.value - 1;
}

#define PICK(for_float32, for_float64) for_float32
#include "kernels/simd/random_template.h"
#undef PICK

#define PICK(for_float32, for_float64) for_float64
#include "kernels/simd/random_template.h"
#undef PICK

#include "kernels/simd/random_trials.h"

// A remainder by a reciprocal that is rounded down, so that the quotient is at most one too small.
#define DEFINE_INTEGERS(name, T, Wide)                                                                     \
    static void name##_integers(const Draw *draw, T *out, int64_t first, int64_t count) {                  \
        enum { PER_BLOCK = 16 / sizeof(T) };                                                               \
        Words words;                                                                                       \
        generate(&words, &draw->philox, (uint64_t)first / PER_BLOCK, NULL, ceil_div(count, PER_BLOCK));    \
        const T low = (T)draw->low, range = (T)draw->range, reciprocal = range ? (T)(-1) / range : 0;      \
        for (int64_t i = 0; i < count; i++) {                                                              \
            const T rest = words.name[i] - (T)((Wide)words.name[i] * reciprocal >> 8 * sizeof(T)) * range; \
            out[i] = low + (rest >= range ? rest - range : rest);                                          \
        }                                                                                                  \
    }
DEFINE_INTEGERS(u32, uint32_t, uint64_t)
DEFINE_INTEGERS(u64, uint64_t, unsigned __int128)

static float rounded_to_half(DType dtype, double value) {
    uint16_t half;
    float result = (float)value;
    cast_elements(dtype, &half, DT_FLOAT32, &result, 1);
    cast_elements(DT_FLOAT32, &result, dtype, &half, 1);
    return result;
}

// The 16-bit floats are computed in float32, from uniform numbers that they can hold exactly.
static void halves(const Draw *draw, uint16_t *out, int64_t first, int64_t count) {
    const DType dtype = draw->dtype;
    const int bits = dtype == DT_FLOAT16 ? 10 : 7;
    float wide[4 * BATCH_BLOCKS];
    if (draw->distribution == DISTRIBUTION_DROPOUT) {
        cast_elements(DT_FLOAT32, wide, dtype, (const uint16_t *)draw->in + first, count);
        float_dropout(&draw->philox, wide, wide, first, count, bits, rounded_to_half(dtype, draw->rate),
                      rounded_to_half(dtype, 1 / (1 - draw->rate)));
    } else {
        float_elements(draw, wide, first, count, bits);
    }
    cast_elements(dtype, out, DT_FLOAT32, wide, count);
}

static void draw_range(void *context, int64_t begin, int64_t end) {
    const Draw *draw = context;
    const size_t size = dtype_size(draw->dtype);
    const bool has_trials = is_drawn_by_trials(draw->distribution);
    const int64_t batch = has_trials ? BATCH_BLOCKS : size == 8 ? 2 * BATCH_BLOCKS : 4 * BATCH_BLOCKS;
    for (int64_t first = begin; first < end; first += batch) {
        const int64_t count = min_i64(batch, end - first);
        void *out = (char *)draw->out + (size_t)first * size;
        if (has_trials) {
            elements_by_trials(draw, out, first, count);
        } else if (draw->dtype == DT_FLOAT32) {
            float_elements(draw, out, first, count, 23);
        } else if (draw->dtype == DT_FLOAT64) {
            double_elements(draw, out, first, count, 52);
        } else if (size == 2) {
            halves(draw, out, first, count);
        } else if (size == 4) {
            u32_integers(draw, out, first, count);
        } else {
            u64_integers(draw, out, first, count);
        }
    }
}

const RandomLoops PER_ISA(random_loops) = {draw_range, one_block};
