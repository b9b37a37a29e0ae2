// The part of `vector_math_types.h` that it needs twice.

// PICK chooses between what float32 needs and what float64 does.
#define PICK(for_float32, for_float64) for_float32
#include MATH_BODY
#undef PICK

#define PICK(for_float32, for_float64) for_float64
#include MATH_BODY
#undef PICK

#undef MATH_NAME
#undef MEETS
#undef UNLESS
