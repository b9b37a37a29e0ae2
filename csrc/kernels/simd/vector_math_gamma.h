// The logarithm of the gamma function, and its derivative. See `vector_math_types.h`.

// lgamma(1 + t) for t from 0 to 7, with both of its zeros as factors.
ALWAYS_INLINE V F(small_lgamma1p)(V t) {
    return t * (t - 1) *
           (POLYNOMIAL(t, PICK((0.5772157f, 0.6892058f, 0.20986426f, 0.014536948f, 5.4370936e-05f),
                               (0.5772156649015329, 1.787609769638241, 2.1807969276381423, 1.3392187460544545,
                                0.4403806861985408, 0.0766606588868508, 0.0065932170988844355, 0.00024122471027399035,
                                2.6705994606899355e-06, 1.7238364839525272e-09))) /
            POLYNOMIAL(t, PICK((1.0f, 1.6189027f, 0.7821724f, 0.12094952f, 0.00430536f),
                               (1.0, 3.5218398629351144, 5.005232677407609, 3.6979087518327396, 1.5290677826672021,
                                0.3563439009743209, 0.045064106981894766, 0.002833489366124692, 7.458547812114026e-05,
                                5.513361726731166e-07))));
}

// lgamma(x) - (x - 1/2) log(x) + x - log(2 pi) / 2, from 7 on.
ALWAYS_INLINE V F(stirling_rest)(V x) {
    V inverse = 1 / x;
    return inverse *
           POLYNOMIAL(inverse * inverse, PICK((0.08333329f, -0.0027618199f),
                                              (0.08333333333333316, -0.002777777777184291, 0.0007936504474989175,
                                               -0.000595164098359879, 0.0008345360998263529, -0.0015845300892847072)));
}

// With `first` 1/2 this is log(x) - digamma(x), and with 0 minus the derivative of `stirling_rest`.
ALWAYS_INLINE V F(digamma_rest)(V x, T first) {
    V inverse = 1 / x;
    return inverse * F(fma)(POLYNOMIAL(inverse * inverse,
                                       PICK((0.083333135f, -0.008254009f),
                                            (0.08333333333333127, -0.008333333325931148, 0.00396824964143033,
                                             -0.0041657390721338275, 0.007484915085303228, -0.016864063902736))),
                            inverse, SPLAT(first));
}

// From 8 on this is Stirling's series.
ALWAYS_INLINE V F(lgamma_of_positive)(V x) {
    V logarithm = F(log)(x);
    V result = F(small_lgamma1p)(x - F(zero_unless)(x >= 1, SPLAT(1))) + F(zero_unless)(x < 1, -logarithm);
    if (!any_lane((vi8)(x > 8))) return result;
    V rest = F(stirling_rest)(x) + (T)0.41893853320467274;
    return F(select)(x > 8, F(fma)(x - (T)0.5, logarithm - 1, rest), result);
}

// Within 8 ULP for x > 0, and 16 below. There it is -log|sin(pi x) / pi| - lgamma(1 - x), and the C library takes over
// where those terms cancel.
ALWAYS_INLINE V F(lgamma)(V x) {
    Mask is_negative = x < 0;
    V direct = F(lgamma_of_positive)(F(select)(is_negative, 1 - x, x));
    if (!any_lane((vi8)is_negative)) return direct;
    V fraction = F(magnitude)(x - F(nearest)(x));
    V result = -F(log)(F(select)(is_negative, F(times_sinc)(fraction, fraction * (T)M_PI), SPLAT(1))) - direct;
    result = F(select)(is_negative, F(select)(fraction > 0, result, SPLAT(INFINITY)), direct);
    Mask cancels = is_negative & (F(magnitude)(result) < direct / 2);
    return ANY(cancels) ? F(redo_lanes)(cancels, result, x, log_gamma) : result;
}

// Up to 8, the pole and the zero are factors. From there on this is the asymptotic series.
ALWAYS_INLINE V F(digamma_of_positive)(V x) {
    V from_zero = x - PICK(1.4616321f, 1.4616321449683622) - PICK(1.243815e-08f, 9.549995429965697e-17);
    V result = from_zero *
               POLYNOMIAL(x, PICK((0.6841667f, 1.9150823f, 1.2055568f, 0.1977032f, 0.0056998795f),
                                  (0.6841666717870696, 2.494768007343214, 2.972862430115475, 1.6409856356750012,
                                   0.47183894032717927, 0.0728135068580441, 0.005864648380695673,
                                   0.00022516641174256783, 3.3804414039326e-06, 1.208553706155392e-08))) /
               (x * POLYNOMIAL(x, PICK((1.0f, 1.5377703f, 0.60422134f, 0.06255452f, 0.0010460749f),
                                       (1.0, 2.385050777082907, 2.118708679812709, 0.9238974562948702,
                                        0.21587381010017492, 0.027391997319654787, 0.0018135743946814122,
                                        5.6495082180945006e-05, 6.645412148178817e-07, 1.6757211273129722e-09))));
    if (!any_lane((vi8)(x > 8))) return result;
    return F(select)(x > 8, F(log)(x) - F(digamma_rest)(x, 0.5f), result);
}

// Within 10 ULP for x > 0. Below, it is digamma(1 - x) - pi cot(pi x), within 16 ULP of the larger term.
ALWAYS_INLINE V F(digamma)(V x) {
    Mask is_negative = x < 0;
    V direct = F(digamma_of_positive)(F(select)(is_negative, 1 - x, F(magnitude)(x)));
    if (!any_lane((vi8)is_negative)) return direct;
    V fraction = x - F(nearest)(x), size = F(magnitude)(fraction), r = F(at_most)(size, (T)0.5 - size);
    V below, above = F(tan_fraction)(r, r * (T)M_PI, &below);
    Mask is_far = size > (T)0.25;
    V cotangent = F(select)(is_far, above * (T)(M_PI * M_PI), below) / F(select)(is_far, below, above);
    V reflected = F(select)(size > 0, direct - F(times_sign_of)(cotangent, fraction), SPLAT(NAN));
    return F(select)(is_negative, reflected, direct);
}
