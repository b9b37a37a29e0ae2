// Choosing among the builds of `kernels/simd/`, one for each instruction set.
#pragma once

#include <stdbool.h>

typedef enum Isa { ISA_BASELINE, ISA_AVX2, ISA_AVX512, ISA_COUNT } Isa;

extern Isa active_isa;

const char *isa_name(Isa isa);
bool isa_is_supported(Isa isa);

// Picks the named instruction set, or the widest that the CPU has for NULL or "".
bool isa_select(const char *name);

// A file in `kernels/simd/` defines `PER_ISA(name)`, a function or a table of functions. Its header declares that
// with `DECLARE_PER_ISA(Type, name)`, where Type is a function or struct typedef, and callers use `FOR_CPU(name)`,
// a pointer to the active build.
#define JOIN_TOKENS(a, b) a##_##b
#define JOIN(a, b) JOIN_TOKENS(a, b)
#define PER_ISA(name) JOIN(name, ISA_SUFFIX)
#ifdef __x86_64__
#define DECLARE_PER_ISA(Type, name) extern Type name##_baseline, name##_avx2, name##_avx512
#define FOR_CPU(name) \
    (active_isa == ISA_AVX2 ? &name##_avx2 : active_isa == ISA_AVX512 ? &name##_avx512 : &name##_baseline)
#else
#define DECLARE_PER_ISA(Type, name) extern Type name##_baseline
#define FOR_CPU(name) (&name##_baseline)
#endif
