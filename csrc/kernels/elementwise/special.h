// What the special functions of several arguments share. They work in float64, one element at a time.
#pragma once

#include <math.h>

// The C library's `lgamma` writes a global variable.
static inline double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

double digamma(double x);

// A sum may stop at terms of this relative size. It leaves a float32 result a few bits to spare.
#define TOLERANCE_OF(Type) (sizeof(Type) == sizeof(float) ? 0x1p-30 : 0x1p-53)
