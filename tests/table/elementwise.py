"""Arithmetic, comparisons, logic, elementary functions and casts, as functions and as operators."""

import functools
import operator

import numpy as np
import scipy.special

from .inputs import (
    ALL,
    ALTERNATING,
    EACH_WIDTH,
    FLOATS,
    HALVES,
    INDICES,
    INEXACT,
    INF,
    INTEGERS,
    LARGE_SHAPES,
    NAN,
    NUMBERS,
    RANK_32,
    REALS,
    SIGNED,
    TAIL_LENGTHS,
    UNSIGNED,
    WIDE_FLOATS,
    Given,
    boolean,
    complex64,
    complex128,
    data,
    float32,
    float64,
    int8,
    int32,
    int64,
    mask,
    special,
    string,
    uint8,
)
from .row import Derivatives, Precision, Row, args, check, refuse

positive = functools.partial(data, low=0.5, high=4)
within_one = functools.partial(data, low=-0.9, high=0.9)
_CORNERS = np.array([NAN, INF, -INF, 0.0, -0.0, 1.0, -1.0, 2.0, -2.5, 0.5])
CORNER_PAIRS = args(Given(np.repeat(_CORNERS, len(_CORNERS))), Given(np.tile(_CORNERS, len(_CORNERS))))
BROADCASTS = (
    ((), ()),
    ((3, 19), ()),
    ((), (3, 19)),
    ((5, 19), (19,)),
    ((5, 1), (5, 19)),
    ((4, 1, 3), (5, 1)),
    ((2, 3, 4), (1, 1, 1, 1)),
    ((0, 3), (1, 3)),
    ((2, 1), (0,)),
)


def _among(dtypes, allowed):
    return tuple(dtype for dtype in dtypes if dtype in allowed)


def unary(name, reference, dtypes, *groups, domain=data, refused=(), specials=FLOATS, **options):
    """The row of a function of one tensor. In the dtypes of `specials` it is given NaN and infinities."""
    main = (float32,) if float32 in dtypes else dtypes[:1]
    return Row(
        name,
        check(args(domain(3, 23)), dtypes=dtypes),
        check(args(domain()), args(domain(0, 3)), dtypes=main),
        check(args(domain(*RANK_32)), dtypes=main, by_numpy=True),
        check(*(args(domain(length)) for length in TAIL_LENGTHS), dtypes=main, derivatives=Derivatives.NONE),
        check(args(domain(*LARGE_SHAPES[0])), dtypes=_among(dtypes, (*main, float64))),
        check(args(special(131)), dtypes=_among(dtypes, specials), by_numpy=True, derivatives=Derivatives.NONE),
        refuse(args(data(3)), dtypes=refused),
        *groups,
        reference=reference,
        **options,
    )


def elementary(name, reference, *groups, span, domain=data):
    """The row of a transcendental function, which is also swept over `span` and given denormals."""
    return unary(
        name,
        reference,
        INEXACT,
        check(args(Given(span)), dtypes=WIDE_FLOATS, by_numpy=True, derivatives=Derivatives.NONE),
        check(args(Given([1e-40, -1e-40])), by_numpy=True, derivatives=Derivatives.NONE),
        *groups,
        domain=domain,
        refused=(int32, boolean, string),
        precision=Precision.ROUNDED,
    )


def binary(name, reference, dtypes, *groups, left=data, right=data, refused=(), **options):
    """The row of a broadcasting function."""
    main = (float32,) if float32 in dtypes else dtypes[:1]
    forms = args(left(3, 23), right(3, 23)), args(left(3, 23), right()), args(left(3, 1), right(23))
    large = [args(left(*shape), right(*other)) for shape in LARGE_SHAPES[:2] for other in (shape[1:], (shape[0], 1))]
    return Row(
        name,
        check(*forms, dtypes=dtypes),
        check(*(args(left(*a), right(*b)) for a, b in BROADCASTS), dtypes=main),
        check(*(args(left(n), right(n)) for n in TAIL_LENGTHS), dtypes=main, derivatives=Derivatives.NONE),
        check(args(left(135_001), right(135_001)), *large, dtypes=main),
        check(
            args(left(*ALTERNATING[0]), right(*ALTERNATING[1])),
            args(left(*RANK_32), right(2, 1)),
            dtypes=main,
            by_numpy=True,
        ),
        check(CORNER_PAIRS, dtypes=_among(dtypes, FLOATS), by_numpy=True, derivatives=Derivatives.NONE),
        refuse(args(data(2, 3), data(2)), args(data(0), data(2)), args(data(3), data(3, dtype=float64)), dtypes=main),
        refuse(args(data(3), data(3)), dtypes=refused),
        *groups,
        reference=reference,
        **options,
    )


def infix(function, op_name, dtypes, *groups, operand=data, **options):
    """The row of a binary operator: on two tensors, and with a Python or NumPy value on either side."""
    if float32 in dtypes:
        others = (2, 0.7, [1, 2, 3], np.array([0.5, 1.5, 2.5]), np.float64(1.1))
        mixed_dtypes = WIDE_FLOATS
    else:
        others, mixed_dtypes = (True, [True, False, True], np.array([True, False, False])), (boolean,)
    return Row(
        f"operator_{function.__name__.strip('_')}",
        check(args(operand(4, 1), operand(4, 19)), dtypes=dtypes),
        check(*(args(operand(2, 3), other) for other in others), dtypes=mixed_dtypes),
        check(*(args(other, operand(2, 3)) for other in others), dtypes=mixed_dtypes),
        check(args(operand(5), 3), args(3, operand(5)), dtypes=_among(dtypes, INDICES)),
        *groups,
        function=lambda tf, x, y: function(x, y),
        is_method=True,
        known_as=(op_name,),
        **options,
    )


def prefix(function, dtypes, **options):
    return Row(
        f"operator_{function.__name__}",
        check(args(data(3, 23)), args(data()), dtypes=dtypes),
        function=lambda tf, x: function(x),
        is_method=True,
        **options,
    )


def _floor_divide(x, y):
    return np.floor(x / y) if x.dtype.kind == "f" else x // y


def _logical(name, reference):
    return binary(name, reference, (boolean,), refused=(float32,))


def _ordering(name, reference):
    return binary(name, reference, REALS, refused=(complex64,), derivatives=Derivatives.NONE)


def _extremum(name, reference):
    ties = check(args(Given([1, 2, 3]), Given([1, 0, 3])), derivatives=Derivatives.TENSORFLOW)
    return binary(name, reference, REALS, ties, check(args(0.5, data(5)), args(data(5), 0)), refused=(complex64,))


def _with_complex_by_differences(name, reference, dtypes, *groups, **options):
    """For functions whose complex gradient in TensorFlow disagrees with finite differences."""
    on_complex = check(args(data(3, 23), data(23)), dtypes=(complex64, complex128), derivatives=Derivatives.DIFFERENCES)
    return binary(name, reference, dtypes, on_complex, *groups, refused=(boolean,), **options)


def _casts():
    # Non-negative, since a negative float has no defined unsigned value.
    source = data(37, low=0, high=100)
    for target in (boolean, *NUMBERS):
        derivatives = Derivatives.BOTH if target in (float64, complex128) else Derivatives.NONE
        yield check(args(source, target), dtypes=(boolean, *NUMBERS), derivatives=derivatives)


MISMATCHES = refuse(args(data(2, 3), data(2)), args(data(3), data(3, dtype=float64)))
UNBROADCASTABLE_IS_UNEQUAL = check(args(data(2, 3), data(2)))
INT_MIN = -(2**31)
INTEGER_DIVISION = (
    check(args(Given([7, -7, 7, -7, 0]), Given([2, 2, -2, -2, -3])), dtypes=SIGNED),
    check(args(Given([INT_MIN] * 2), Given([-1, 1])), dtypes=(int32,), by_numpy=True),
    refuse(args(Given([1, 2]), Given([1, 0])), dtypes=(int32, int64, uint8), raises="InvalidArgumentError"),
)
REMAINDERS = (
    check(args(Given([7, -7, 7, -7, 0]), Given([2, 2, -2, -2, -3])), dtypes=SIGNED, by_numpy=True),
    check(args(Given([INT_MIN] * 2), Given([-1, 1])), dtypes=(int32,), by_numpy=True),
    refuse(args(Given([1, 2]), Given([1, 0])), dtypes=INDICES, raises="InvalidArgumentError"),
)
EVERY_SIZE = np.geomspace(1e-30, 1e30, 301) * (-1) ** np.arange(301)
HALFWAY = check(
    args(Given([-2.5, -1.5, -0.5, 0.49999997, 0.5, 1.5, 2.5, 2**23 - 0.5, 2**23 + 1, 2**52 + 1, -1e30])),
    dtypes=WIDE_FLOATS,
    derivatives=Derivatives.NONE,
)
TINY_COMPLEX = check(
    args(Given([1e-20 + 2e-20j, -1e-9j])), dtypes=(complex64, complex128), by_numpy=True, derivatives=Derivatives.NONE
)
WRAPS = check(args(Given([127, -128, 100]), Given([127, -128, -100])), dtypes=(int8,))
POWER_DTYPES = INEXACT + SIGNED
# TensorFlow flushes denormals to zero.
DENORMAL_RESULT = check(args(Given([2.0**-70]), Given([2.0**-70])), by_numpy=True, derivatives=Derivatives.NONE)

ROWS = [
    binary("add", np.add, (*NUMBERS, string), WRAPS, refused=(boolean,), precision=Precision.ROUNDED),
    binary(
        "subtract",
        np.subtract,
        NUMBERS,
        WRAPS,
        check(args(1.0, data(3)), args(data(3), 1)),
        refused=(boolean, string),
        precision=Precision.ROUNDED,
    ),
    binary(
        "multiply", np.multiply, NUMBERS, WRAPS, DENORMAL_RESULT, refused=(boolean, string), precision=Precision.ROUNDED
    ),
    *(
        binary(
            name,
            np.divide,
            NUMBERS,
            check(args(Given([1, 0, -1]), Given([0, 0, 0])), dtypes=INDICES),
            right=positive,
            known_as=("div",),
            precision=Precision.ROUNDED,
        )
        for name in ("divide", "truediv")
    ),
    binary(
        "math.floordiv",
        _floor_divide,
        INTEGERS + WIDE_FLOATS,
        *INTEGER_DIVISION,
        right=positive,
        known_as=("floordiv", "floor_div"),
    ),
    binary(
        "math.floormod",
        np.mod,
        REALS,
        *INTEGER_DIVISION,
        check(args(data(37), data(37, low=-3, high=-1))),
        right=positive,
        known_as=("mod",),
        precision=Precision.SUMMED,
    ),
    binary(
        "pow",
        np.power,
        POWER_DTYPES,
        check(args(data(37), Given(3)), args(Given([0, 0, 5]), Given([0, 2, 0])), dtypes=SIGNED),
        check(*(args(positive(37), exponent) for exponent in (0, 1, 2, 3, -1, 0.5, -0.5)), dtypes=WIDE_FLOATS),
        check(args(data(37), 2), args(data(37), 3)),
        check(args(Given([0, 0, 0, 0]), [0.0, 1.0, 2.0, 3.0]), derivatives=Derivatives.DIFFERENCES),
        check(args([0.0, -2.0], Given([2, 2])), derivatives=Derivatives.FIRST_TENSORFLOW),
        refuse(args(Given([2]), Given([-1])), dtypes=INDICES),
        left=positive,
        right=functools.partial(data, low=0, high=3),
        precision=Precision.ROUNDED,
    ),
    _extremum("maximum", np.maximum),
    _extremum("minimum", np.minimum),
    binary("equal", np.equal, ALL, derivatives=Derivatives.NONE),
    binary("not_equal", np.not_equal, ALL, derivatives=Derivatives.NONE),
    _ordering("less", np.less),
    _ordering("less_equal", np.less_equal),
    _ordering("greater", np.greater),
    _ordering("greater_equal", np.greater_equal),
    _logical("logical_and", np.logical_and),
    _logical("logical_or", np.logical_or),
    unary("logical_not", np.logical_not, (boolean,), refused=(float32,)),
    unary("negative", np.negative, SIGNED + INEXACT, refused=(boolean, string)),
    unary(
        "abs",
        np.abs,
        SIGNED + INEXACT,
        check(args(Given([INT_MIN])), dtypes=(int32,)),
        check(args(Given([0, 1])), dtypes=(float32, complex64), derivatives=Derivatives.FIRST_TENSORFLOW),
        check(
            args(Given([3e30 + 4e30j, 3e-30 + 4e-30j, complex(NAN, -INF), complex(NAN, 1)])),
            dtypes=(complex64,),
            by_numpy=True,
            derivatives=Derivatives.NONE,
        ),
        refused=(boolean, string),
        precision=Precision.ROUNDED,
    ),
    unary("square", np.square, NUMBERS, refused=(boolean, string), precision=Precision.ROUNDED),
    elementary("exp", np.exp, span=np.linspace(-87, 100, 301)),
    elementary("math.log", np.log, span=np.geomspace(1e-44, 1e38, 301), domain=positive),
    elementary(
        "sqrt",
        np.sqrt,
        check(args(Given([0, 4])), derivatives=Derivatives.FIRST_TENSORFLOW),
        span=np.geomspace(1e-44, 1e38, 301),
        domain=positive,
    ),
    elementary("tanh", np.tanh, span=EVERY_SIZE),
    elementary("sigmoid", scipy.special.expit, span=np.linspace(-80, 120, 301)),
    elementary("sin", np.sin, span=np.geomspace(1e-10, 1e30, 301) * (-1) ** np.arange(301)),
    elementary("cos", np.cos, span=np.geomspace(1e-10, 1e30, 301) * (-1) ** np.arange(301)),
    elementary("tan", np.tan, span=EVERY_SIZE, domain=within_one),
    elementary("asin", np.arcsin, span=np.linspace(-1.1, 1.1, 301), domain=within_one),
    elementary("acos", np.arccos, span=np.linspace(-1.1, 1.1, 301), domain=within_one),
    elementary("atan", np.arctan, span=EVERY_SIZE, domain=within_one),
    elementary("sinh", np.sinh, span=np.linspace(-95, 95, 301)),
    elementary("cosh", np.cosh, span=np.linspace(-95, 95, 301)),
    elementary("asinh", np.arcsinh, span=EVERY_SIZE),
    elementary(
        "acosh",
        np.arccosh,
        check(args(data(37)), dtypes=(complex128,)),
        span=EVERY_SIZE,
        domain=functools.partial(data, low=1.1, high=9),
    ),
    elementary("atanh", np.arctanh, span=np.linspace(-1.1, 1.1, 301), domain=within_one),
    elementary("math.expm1", np.expm1, TINY_COMPLEX, span=EVERY_SIZE),
    elementary("math.log1p", scipy.special.log1p, TINY_COMPLEX, span=EVERY_SIZE, domain=within_one),
    binary("atan2", np.arctan2, FLOATS, refused=(int32, complex64), precision=Precision.ROUNDED),
    unary(
        "math.angle",
        np.angle,
        INEXACT,
        check(
            args(data(*LARGE_SHAPES[0])),
            args(data()),
            args(Given([1, 1j, -1j, -1 + 1j])),
            dtypes=(complex64, complex128),
        ),
        check(args(special(131)), derivatives=Derivatives.NONE),
        refused=(int32, boolean),
        specials=(),
        precision=Precision.ROUNDED,
    ),
    unary("math.ceil", np.ceil, FLOATS, HALFWAY, refused=(int32, complex64)),
    unary("round", np.rint, REALS, HALFWAY, refused=(boolean, complex64)),
    unary("math.rint", np.rint, WIDE_FLOATS, HALFWAY, refused=(int32, complex64)),
    binary(
        "truncatediv",
        lambda x, y: np.trunc(x / y) if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y,
        INTEGERS + WIDE_FLOATS,
        *INTEGER_DIVISION,
        right=positive,
        refused=(boolean,),
    ),
    # TensorFlow has no gradient for these remainders.
    binary(
        "truncatemod", np.fmod, INDICES + WIDE_FLOATS, *REMAINDERS, right=positive, derivatives=Derivatives.DIFFERENCES
    ),
    Row(
        "raw_ops.Mod",
        check(
            args(x=data(3, 23), y=positive(23)),
            args(x=data(5), y=data(5, low=-4, high=-1)),
            dtypes=INDICES + WIDE_FLOATS,
        ),
        refuse(args(x=Given([1]), y=Given([0])), dtypes=INDICES),
        derivatives=Derivatives.DIFFERENCES,
    ),
    Row(
        "raw_ops.Div",
        check(args(x=data(3, 23), y=positive(23)), dtypes=NUMBERS),
        refuse(args(x=Given([1]), y=Given([0])), dtypes=INDICES),
        precision=Precision.ROUNDED,
    ),
    Row(
        "raw_ops.ApproximateEqual",
        check(
            *(args(x=data(*shape), y=data(*shape), tolerance=1) for shape in ((), (0, 2), (3, 23), LARGE_SHAPES[0])),
            args(x=Given([1, 1, INF, NAN]), y=Given([1.000001, 1.0001, INF, NAN])),
            args(x=Given([1, 1]), y=Given([1.5, 1.75]), tolerance=0.5),
            dtypes=WIDE_FLOATS,
        ),
        refuse(args(x=data(3), y=data()), args(x=data(2, 3), y=data(3))),
        derivatives=Derivatives.NONE,
    ),
    Row(
        "raw_ops.Select",
        check(
            *(args(condition=mask(*shape), x=data(5, 19), y=data(5, 19)) for shape in ((), (5,), (5, 19))),
            dtypes=(*EACH_WIDTH, string),
        ),
        check(
            *(
                args(condition=mask(*shape[:1]), x=data(*shape), y=data(*shape))
                for shape in ((), (7,), (0, 2), (3, 3, 3), *LARGE_SHAPES)
            )
        ),
        refuse(
            *(args(condition=mask(*shape), x=data(2, 3), y=data(2, 3)) for shape in ((3,), (1,), (2, 1))),
            args(condition=mask(2), x=data(), y=data()),
            args(condition=mask(), x=data(2), y=data()),
        ),
    ),
    Row(
        "clip_by_value",
        check(
            args(data(3, 23), 0, 1),
            args(data(3, 23), data(23), data(3, 1)),
            dtypes=REALS,
            derivatives=Derivatives.TENSORFLOW,
        ),
        check(
            *(
                args(data(*shape), data(low=-1, high=0), data(low=0.1, high=1))
                for shape in ((), (0, 2), (131,), LARGE_SHAPES[0])
            )
        ),
        check(args(Given([0, 1, 2, 3, 4]), Given(1), Given(3)), derivatives=Derivatives.TENSORFLOW),
        check(
            args(special(131), special(131), special(131)),
            dtypes=WIDE_FLOATS,
            by_numpy=True,
            derivatives=Derivatives.NONE,
        ),
        refuse(args(data(2), data(2, 1), 3), args(data(1), 0, data(2)), args(data(2), data(3), 3)),
        refuse(args(data(2), 0.5, 3), dtypes=(int32,)),
        refuse(args(data(2), data(), data()), dtypes=(boolean, complex64)),
        reference=lambda t, low, high: np.maximum(np.minimum(t, high), low),
    ),
    elementary("math.rsqrt", lambda x: 1 / np.sqrt(x), span=np.geomspace(1e-44, 1e38, 301), domain=positive),
    unary("math.reciprocal", np.reciprocal, INEXACT, domain=positive, refused=(boolean,), precision=Precision.ROUNDED),
    unary(
        "sign",
        np.sign,
        SIGNED + INEXACT,
        check(args(Given([0, 0])), dtypes=(complex64,), derivatives=Derivatives.NONE),
        refused=(uint8,),
        precision=Precision.ROUNDED,
    ),
    unary(
        "floor",
        np.floor,
        FLOATS,
        check(args(Given([-0.5, 2**23 - 0.5, 2**52 + 1, -1e30])), dtypes=WIDE_FLOATS, derivatives=Derivatives.NONE),
        refused=(int32,),
    ),
    unary("nn.relu", lambda x: np.maximum(x, 0), SIGNED + FLOATS + (uint8,), refused=(complex64,)),
    unary("math.is_nan", np.isnan, FLOATS, refused=(int32,), derivatives=Derivatives.NONE),
    unary("math.is_inf", np.isinf, FLOATS, refused=(int32,), derivatives=Derivatives.NONE),
    unary("math.is_finite", np.isfinite, FLOATS, refused=(int32,), derivatives=Derivatives.NONE),
    unary("math.conj", np.conj, NUMBERS, refused=(boolean, string)),
    unary("math.real", np.real, NUMBERS, refused=(string,)),
    unary("math.imag", np.imag, NUMBERS),
    unary("bitwise.invert", np.invert, INTEGERS, refused=(float32, boolean)),
    *(
        binary(f"bitwise.{name}", getattr(np, name), INTEGERS, refused=(float32, boolean))
        for name in ("bitwise_and", "bitwise_or", "bitwise_xor")
    ),
    _logical("math.logical_xor", np.logical_xor),
    binary("realdiv", np.divide, INEXACT, right=positive, precision=Precision.ROUNDED),
    _with_complex_by_differences(
        "math.squared_difference", lambda x, y: np.abs(x - y) ** 2, FLOATS + INDICES, precision=Precision.SUMMED
    ),
    _with_complex_by_differences(
        "math.multiply_no_nan", lambda x, y: np.where(y == 0, 0, x * y), FLOATS, precision=Precision.ROUNDED
    ),
    _with_complex_by_differences(
        "math.divide_no_nan",
        lambda x, y: np.where(y == 0, 0, x / y),
        FLOATS + INDICES,
        check(args(Given([1, 2]), Given([0, 4])), derivatives=Derivatives.TENSORFLOW),
        right=positive,
        precision=Precision.ROUNDED,
    ),
    Row(
        "complex",
        check(*(args(data(*a), data(*b)) for a, b in BROADCASTS), dtypes=WIDE_FLOATS),
        check(CORNER_PAIRS, derivatives=Derivatives.NONE),
        refuse(args(data(3), data(3)), dtypes=(int32, complex64)),
        MISMATCHES,
    ),
    Row(
        "add_n",
        check(args([data(3, 23), data(3, 23), data(3, 23)]), dtypes=SIGNED + INEXACT),
        check(*(args([data(*shape) for _ in range(n)]) for shape in ((), (0, 2), (2051,)) for n in (1, 2, 9))),
        check(args([data(135_001) for _ in range(3)])),
        check(args([Given([2048]), *(Given([1]) for _ in range(6))]), dtypes=HALVES, by_numpy=True),
        refuse(args([]), args([data(3), data(1)]), args([data(3), data(3, dtype=float64)])),
        reference=sum,
        precision=Precision.SUMMED,
    ),
    Row(
        "nn.bias_add",
        check(args(data(3, 23), data(23)), dtypes=SIGNED + INEXACT),
        check(
            *(
                args(data(*shape), data(3), form)
                for shape in ((5, 3), (2, 3, 3), (0, 3), (2, 3, 70, 3))
                for form in ("NHWC", "NCHW")
            )
        ),
        refuse(
            args(data(3), data(3)),
            args(data(2, 3), data(1)),
            args(data(2, 3), data(1, 3)),
            args(data(2, 3), data(3), "CN"),
        ),
        precision=Precision.ROUNDED,
    ),
    Row(
        "scalar_mul",
        check(args(data(), data(3, 23)), args(3, data(5)), dtypes=NUMBERS),
        check(args(2.5, data()), args(2.5, data(0, 2)), args(-1, data(*RANK_32)), args(0.3, data(*LARGE_SHAPES[0]))),
        check(args(0.0, special(131)), derivatives=Derivatives.NONE),
        refuse(args(data(2), data(2)), args([1.0], data(2))),
        precision=Precision.ROUNDED,
    ),
    Row(
        "cast",
        *_casts(),
        check(args(data(37), float32), derivatives=Derivatives.FIRST_TENSORFLOW),
        check(*(args(data(37), target) for target in (*SIGNED, boolean)), dtypes=FLOATS, derivatives=Derivatives.NONE),
        check(*(args(data(37), target) for target in UNSIGNED), dtypes=SIGNED),
        check(
            *(args(special(131), target) for target in (boolean, *FLOATS)), dtypes=FLOATS, derivatives=Derivatives.NONE
        ),
        check(
            *(args(Given([7e4, 1e-6, 1 + 2**-8, 1 + 2**-11, 1 + 3 * 2**-11]), target) for target in HALVES),
            derivatives=Derivatives.NONE,
        ),
        check(args(Given([2**53 + 1, -(2**40)]), int32), args(Given([2**53 + 1]), float64), dtypes=(int64,)),
        check(*(args(data(*shape), float64) for shape in ((), (0, 2), RANK_32, LARGE_SHAPES[0]))),
        check(args(data(*LARGE_SHAPES[0]), float32), dtypes=(uint8, int32, float64), derivatives=Derivatives.NONE),
        check(args([1, 2], float32), args(1.5, int32), args(True, int64)),
        check(args(0.1, float64), dtypes=(float64,), by_numpy=True),
        refuse(args(data(3), float32), dtypes=(string,)),
        refuse(args(data(3), string)),
        reference=np.asarray,
    ),
    infix(operator.add, "AddV2", (*NUMBERS, string), MISMATCHES, precision=Precision.ROUNDED),
    infix(operator.sub, "Sub", NUMBERS, MISMATCHES, precision=Precision.ROUNDED),
    infix(operator.mul, "Mul", NUMBERS, MISMATCHES, precision=Precision.ROUNDED),
    infix(operator.truediv, "TrueDiv", NUMBERS, MISMATCHES, operand=positive, precision=Precision.ROUNDED),
    infix(operator.floordiv, "FloorDiv", INTEGERS + WIDE_FLOATS, MISMATCHES, operand=positive),
    infix(operator.mod, "FloorMod", REALS, MISMATCHES, operand=positive, precision=Precision.SUMMED),
    infix(operator.pow, "Pow", POWER_DTYPES, MISMATCHES, operand=positive, precision=Precision.ROUNDED),
    infix(operator.lt, "Less", REALS, MISMATCHES, derivatives=Derivatives.NONE),
    infix(operator.le, "LessEqual", REALS, MISMATCHES, derivatives=Derivatives.NONE),
    infix(operator.gt, "Greater", REALS, MISMATCHES, derivatives=Derivatives.NONE),
    infix(operator.ge, "GreaterEqual", REALS, MISMATCHES, derivatives=Derivatives.NONE),
    infix(operator.eq, "Equal", ALL, UNBROADCASTABLE_IS_UNEQUAL, derivatives=Derivatives.NONE),
    infix(operator.ne, "NotEqual", ALL, UNBROADCASTABLE_IS_UNEQUAL, derivatives=Derivatives.NONE),
    infix(operator.and_, "BitwiseAnd", (boolean, *INTEGERS), refuse(args(data(3), data(3)))),
    infix(operator.or_, "BitwiseOr", (boolean, *INTEGERS), refuse(args(data(3), data(3)))),
    infix(operator.xor, "BitwiseXor", (boolean, *INTEGERS), refuse(args(data(3), data(3)))),
    prefix(operator.neg, SIGNED + INEXACT),
    prefix(operator.abs, SIGNED + INEXACT, precision=Precision.ROUNDED),
    prefix(operator.invert, (boolean, *INTEGERS)),
]
