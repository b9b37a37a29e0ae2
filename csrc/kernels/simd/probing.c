#include "kernels/simd/probing.h"

#include "base/object.h"
#include "kernels/simd/vector.h"

enum { CACHED_SLOT_BITS = 15, PREFETCH_AHEAD = 16 };

// One to one, so 32-bit integers with the same hash are equal.
ALWAYS_INLINE uint32_t mix(uint32_t x) {
    x *= 0x9E3779B1U;
    return (x ^ x >> 15) * 0x2C1B3C6DU;
}

ALWAYS_INLINE uint32_t mix_wide(uint64_t x, uint32_t seed) {
    return mix(mix((uint32_t)(x >> 32) ^ seed) ^ (uint32_t)x);
}

static uint32_t hash_string(const String *string, uint32_t hash) {
    const char *bytes = string_bytes(string);
    size_t left = string_length(string);
    uint64_t word;
    for (hash += (uint32_t)left; left >= sizeof word; left -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = mix_wide(word, hash);
    }
    for (word = 0; left > 0; left--) word = word << 8 | (uint8_t)bytes[left - 1];
    return mix_wide(word, hash);
}

// `serial` tells NaNs apart, which would otherwise all crowd one slot. Adding zero turns -0.0 into 0.0.
ALWAYS_INLINE uint32_t hash_element(DType dtype, const void *elements, int64_t i, uint32_t serial, uint32_t seed) {
    if (dtype == DT_FLOAT32) {
        const union {
            float value;
            uint32_t bits;
        } x = {((const float *)elements)[i] + 0.0F};
        return mix((x.value == x.value ? x.bits : serial) ^ seed);
    }
    if (dtype == DT_FLOAT64) {
        const union {
            double value;
            uint64_t bits;
        } x = {((const double *)elements)[i] + 0.0};
        return mix_wide(x.value == x.value ? x.bits : serial, seed);
    }
    if (dtype == DT_STRING) return hash_string(((const String *const *)elements)[i], seed);
    return dtype == DT_INT32 ? mix(((const uint32_t *)elements)[i] ^ seed)
                             : mix_wide(((const uint64_t *)elements)[i], seed);
}

// Compares an element with a value that has the same hash.
ALWAYS_INLINE bool are_equal(DType dtype, const void *elements, int64_t i, const void *values, int64_t number) {
    if (dtype == DT_INT32) return true;
    if (dtype == DT_INT64) return ((const int64_t *)elements)[i] == ((const int64_t *)values)[number];
    if (dtype == DT_FLOAT32) return ((const float *)elements)[i] == ((const float *)values)[number];
    if (dtype == DT_FLOAT64) return ((const double *)elements)[i] == ((const double *)values)[number];
    const String *a = ((const String *const *)elements)[i], *b = ((const String *const *)values)[number];
    return string_length(a) == string_length(b) && memcmp(string_bytes(a), string_bytes(b), string_length(a)) == 0;
}

ALWAYS_INLINE int64_t probe_as(ValueSet *set, int32_t *numbers, const void *elements, int64_t count, Probe probe,
                               DType dtype) {
    const size_t bytes = dtype == DT_INT32 || dtype == DT_FLOAT32 ? 4 : 8;
    // An address differs from run to run, so no input is slow every time.
    const uint32_t seed = (uint32_t)((uintptr_t)set->values >> 4), first_serial = (uint32_t)((uintptr_t)numbers >> 2);
    uint32_t hashes[PROBE_BLOCK];
    for (int64_t i = 0; i < count; i++) hashes[i] = hash_element(dtype, elements, i, first_serial + (uint32_t)i, seed);

    uint64_t *slots = set->slots;
    char *values = set->values;
    const int shift = 32 - set->slot_bits;
    const uint32_t mask = UINT32_MAX >> shift;
    const int64_t held = set->count, prefetches = set->slot_bits > CACHED_SLOT_BITS ? count - PREFETCH_AHEAD : 0;
    int64_t missing = 0;
    for (int64_t i = 0; i < count; i++) {
        if (i < prefetches) __builtin_prefetch(&slots[hashes[i + PREFETCH_AHEAD] >> shift]);
        if (probe == PROBE_ADD_MISSING && numbers[i] != NOT_IN_SET) continue;
        const uint32_t hash = hashes[i];
        uint32_t at = hash >> shift;
        uint64_t slot;
        while ((slot = slots[at]) &&
               !(slot >> 32 == hash && are_equal(dtype, elements, i, values, (uint32_t)slot - 1))) {
            at = (at + 1) & mask;
        }
        if (!slot) {
            if (probe != PROBE_FIND) {
                slot = slots[at] = (uint64_t)hash << 32 | (uint64_t)(held + missing + 1);
                memcpy(values + (held + missing) * bytes, (const char *)elements + i * bytes, bytes);
            }
            missing++;
        }
        numbers[i] = (int32_t)slot - 1;
    }
    if (probe != PROBE_FIND) set->count += missing;
    return missing;
}

int64_t PER_ISA(probe_block)(ValueSet *set, int32_t *numbers, const void *elements, int64_t count, Probe probe) {
#define PROBE_AS(dtype) probe_as(set, numbers, elements, count, probe, dtype)
    if (set->dtype == DT_FLOAT32) return PROBE_AS(DT_FLOAT32);
    if (set->dtype == DT_FLOAT64) return PROBE_AS(DT_FLOAT64);
    if (set->dtype == DT_STRING) return PROBE_AS(DT_STRING);
    return dtype_size(set->dtype) == 4 ? PROBE_AS(DT_INT32) : PROBE_AS(DT_INT64);
}
