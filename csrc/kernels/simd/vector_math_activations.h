// Smooth activations and their slopes. See `vector_math_types.h`.

ALWAYS_INLINE V F(positive_part)(V x) { return F(at_least)(x, SPLAT(0)); }

// log(1 + exp(-|x|)): how far softplus lies above relu.
ALWAYS_INLINE V F(softplus_excess)(V x) {
    V small = F(exp)(-F(magnitude)(x));
    Mask is_large = small > (T)(M_SQRT2 - 1);
    return F(log_of_parts)(F(select)(is_large, F(fma)(small, SPLAT(0.5), SPLAT(-0.5)), small),
                           F(zero_unless)(is_large, SPLAT(1)));
}

// Within 3 ULP.
ALWAYS_INLINE V F(softplus)(V x) { return F(positive_part)(x) + F(softplus_excess)(x); }

// (1 - label) softplus(x) + weight label softplus(-x), a sum in which nothing cancels.
ALWAYS_INLINE V F(logistic_loss)(V x, V label, V weight) {
    V on_false = 1 - label, on_true = weight * label;
    return F(fma)(on_false + on_true, F(softplus_excess)(x), F(select)(x < 0, -on_true, on_false) * x);
}

// Within 3 ULP, and 4 when scaled.
ALWAYS_INLINE V F(elu)(V x, T scale_above, T scale_below) {
    return F(select)(x < 0, F(expm1_short_of_overflow)(F(at_most)(x, SPLAT(0))) * scale_below, x * scale_above);
}

// The derivative of x sigmoid(u), given u and x times its derivative.
ALWAYS_INLINE V F(gate_slope)(V u, V growth) {
    V small = F(exp)(-F(magnitude)(u)), large = 1 / (small + 1);
    return F(fma)(small * large, growth, F(select)(u < 0, small, SPLAT(1))) * large;
}

// The approximate gelu is x (1 + tanh(u / 2)) / 2 = x sigmoid(u), for the u that this gives with `cubic` 1. With 3 it
// gives x times the derivative of u. It stops growing once the sigmoid is 0 or 1.
ALWAYS_INLINE V F(gelu_gate)(V x, int cubic) {
    x = F(at_least)(F(at_most)(x, SPLAT(30)), SPLAT(-30));
    return x * F(fma)(x * x, SPLAT(cubic * GELU_CUBIC), SPLAT(GELU_LINEAR));
}

// Within 10 ULP while the normal distribution function is a normal number.
ALWAYS_INLINE V F(gelu)(V x) {
    V density;
    return x * F(normal_cdf)(x, &density);
}

ALWAYS_INLINE V F(gelu_slope)(V x) {
    V density, cdf = F(normal_cdf)(x, &density);
    return F(fma)(x, density, cdf);
}
