#include "base/cpu.h"

#include <string.h>

#include "base/status.h"

Isa active_isa = ISA_BASELINE;

const char *isa_name(Isa isa) { return (const char *[]){"baseline", "avx2", "avx512"}[isa]; }

bool isa_is_supported(Isa isa) {
#ifdef __x86_64__
    // Every CPU with these also has F16C and BMI1, which the builds use too.
    const bool has_avx2 =
        __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    if (isa == ISA_AVX2) return has_avx2;
    if (isa == ISA_AVX512) {
        return has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    }
#endif
    return isa == ISA_BASELINE;
}

bool isa_select(const char *name) {
    for (int isa = ISA_COUNT - 1; isa >= 0; isa--) {
        if (isa_is_supported((Isa)isa) && (!name || !*name || strcmp(name, isa_name((Isa)isa)) == 0)) {
            active_isa = (Isa)isa;
            return true;
        }
    }
    return fail(ERROR_VALUE, "'%s' is not one of baseline, avx2 and avx512, or this CPU lacks it", name);
}
