"""Recipes for elementwise functions, activations and casts."""

from .draw import LIKE_NUMPY, Draw, Forms, recipe

POSITIVE, UNIT, WIDE = (0.5, 2), (-0.95, 0.95), (-3, 3)


def _alike(name: str, arguments: str = "x", numpy: str = "") -> tuple[str, str, str]:
    return f"np.{numpy or name}({arguments})", f"torch.{name}({arguments})", LIKE_NUMPY


def _special(name: str, arguments: str = "x") -> tuple[str, str, str]:
    return f"special.{name}({arguments})", f"torch.special.{name}({arguments})", LIKE_NUMPY


def _activation(name: str, numpy: str, jax: str = "") -> tuple[str, str, str]:
    return numpy, f"F.{name}(x)", f"jax.nn.{jax or name + '(x)'}"


# The range of the input, and the forms in NumPy, PyTorch and JAX.
UNARY = {
    **{name: (WIDE, *_alike(name)) for name in ("negative", "abs", "square", "exp", "tanh", "sin", "cos", "tan")},
    **{name: (WIDE, *_alike(name)) for name in ("sinh", "cosh", "sign", "floor", "round", "logical_not")},
    **{f"math.{name}": (WIDE, *_alike(name)) for name in ("expm1", "ceil", "angle")},
    **{f"math.is_{name}": (WIDE, *_alike(f"is{name}")) for name in ("nan", "inf", "finite")},
    **{f"math.{name}": (POSITIVE, *_alike(name)) for name in ("log", "log1p", "reciprocal")},
    **{name: (UNIT, *_alike(name, numpy=f"arc{name[1:]}")) for name in ("asin", "acos", "atan", "asinh", "atanh")},
    **{f"math.{name}": (UNIT, *_special(name)) for name in ("erf", "erfc", "erfinv")},
    "acosh": ((1.5, 9), *_alike("acosh", numpy="arccosh")),
    "sqrt": (POSITIVE, *_alike("sqrt")),
    "math.rsqrt": (POSITIVE, "1 / np.sqrt(x)", "x.rsqrt()", "jax.lax.rsqrt(x)"),
    "math.lgamma": ((0.5, 9), *_special("gammaln")),
    "math.digamma": ((0.5, 9), *_special("digamma")),
    "math.ndtri": ((0.05, 0.95), *_special("ndtri")),
    **{f"math.bessel_{name}": (WIDE, *_special(name)) for name in ("i0", "i1", "i0e", "i1e")},
    "math.erfcinv": ((0.05, 1.95), "special.erfcinv(x)", "torch.erfinv(1 - x)", "special.erfinv(1 - x)"),
    "math.rint": (WIDE, "np.rint(x)", "x.round()", LIKE_NUMPY),
    "math.reciprocal_no_nan": (POSITIVE, "np.where(x == 0, 0, 1 / x)", "torch.where(x == 0, 0, 1 / x)", LIKE_NUMPY),
    "bitwise.invert": (WIDE, "~x", "~x", LIKE_NUMPY),
    "sigmoid": (WIDE, *_activation("sigmoid", "1 / (1 + np.exp(-x))")),
    "math.log_sigmoid": (WIDE, *_activation("logsigmoid", "-np.logaddexp(0, -x)", "log_sigmoid(x)")),
    "nn.relu": (WIDE, "np.maximum(x, 0)", "x.relu()", LIKE_NUMPY),
    "nn.relu6": ((-3, 9), *_activation("relu6", "x.clip(0, 6)")),
    "nn.elu": (WIDE, *_activation("elu", "np.where(x < 0, np.expm1(x), x)")),
    "nn.selu": (WIDE, *_activation("selu", "1.050701 * np.where(x < 0, 1.673263 * np.expm1(x), x)")),
    "nn.softplus": (WIDE, *_activation("softplus", "np.logaddexp(x, 0)")),
    "nn.softsign": (WIDE, *_activation("softsign", "x / (1 + abs(x))", "soft_sign(x)")),
    "nn.silu": (WIDE, *_activation("silu", "x / (1 + np.exp(-x))")),
    "nn.gelu": (WIDE, *_activation("gelu", "x * special.ndtr(x)", "gelu(x, False)")),
    "nn.leaky_relu": (WIDE, "np.maximum(x, 0.2 * x)", "F.leaky_relu(x, 0.2)", LIKE_NUMPY),
}
FLAT = ("sign", "floor", "round", "math.rint", "math.ceil", "math.floordiv", "operator_floordiv", "truncatemod")
OPERATORS = {
    **{"add": "+", "subtract": "-", "multiply": "*", "truediv": "/", "math.floordiv": "//", "math.floormod": "%"},
    **{"pow": "**", "equal": "==", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">"},
    **{"greater_equal": ">=", "logical_and": "&", "logical_or": "|", "math.logical_xor": "^"},
    **{"bitwise.bitwise_and": "&", "bitwise.bitwise_or": "|", "bitwise.bitwise_xor": "^"},
    **{"operator_add": "+", "operator_sub": "-", "operator_mul": "*", "operator_truediv": "/", "operator_lt": "<"},
    **{"operator_floordiv": "//", "operator_mod": "%", "operator_pow": "**", "operator_eq": "=="},
}
BINARY = {
    **{name: _alike(name, "x, y") for name in ("maximum", "minimum")},
    "atan2": _alike("atan2", "x, y", "arctan2"),
    "truncatemod": _alike("fmod", "x, y"),
    "math.squared_difference": ("np.square(x - y)", "(x - y).square_()", LIKE_NUMPY),
    "math.divide_no_nan": ("np.where(y == 0, 0, x / y)", "torch.where(y == 0, 0, x / y)", LIKE_NUMPY),
    "math.xlogy": _special("xlogy", "x, y"),
    "math.xlog1py": _special("xlog1py", "x, y"),
    "math.xdivy": ("np.where(x == 0, 0, x / y)", "torch.where(x == 0, 0, x / y)", LIKE_NUMPY),
    "math.multiply_no_nan": ("np.where(y == 0, 0, x * y)", "torch.where(y == 0, 0, x * y)", LIKE_NUMPY),
    "math.igamma": _special("gammainc", "x, y"),
    "math.igammac": _special("gammaincc", "x, y"),
    "math.nextafter": _alike("nextafter", "x, y"),
    "complex": ("x + 1j * y", "torch.complex(x, y)", "jax.lax.complex(*np.broadcast_arrays(x, y))"),
}


@recipe("nn.leaky_relu", dtypes=("float16", "float32", "float64"))  # Of integers, the libraries give different dtypes.
@recipe(*UNARY)
def _unary(d: Draw) -> Forms:
    domain, *forms = UNARY[d.function]
    d.data("x", d.shape(), *domain)
    keeps_input = d.is_integer and (d.name == "round" or (d.name == "abs" and d.dtype[0] == "u"))
    has_gradient = d.function not in (*FLAT, "math.angle")
    return Forms(f"tf.{d.function}(x)", *forms, has_gradient=has_gradient, is_view=keeps_input)


def _operands(d: Draw) -> None:
    """Positive, so that every function is defined. Either may be the one that is broadcast."""
    shapes = [shape := d.shape(), d.broadcasting_to(shape)]
    high = 0.04 if d.is_integer and "pow" in d.name else 2
    for name, each in zip("xy", shapes[:: d.choice((1, 1, -1))], strict=True):
        d.data(name, each, *((-1, 1) if d.dtype == "bool" else (0.5, high)))


@recipe(*OPERATORS)
def _operator(d: Draw) -> Forms:
    if d.dtype != "bool" and d.between(1, 5) == 1:
        d.data("x", d.shape(), *POSITIVE)
        y = "3" if d.is_integer else "1.5"
    else:
        _operands(d)
        y = "y"
    infix = f"x {OPERATORS[d.function]} {y}"
    is_infix = d.function.startswith("operator")
    call = infix if is_infix else f"tf.{d.function}(x, {y})"
    interfaces = ("eager", "gradient", "function") if is_infix else None  # An array's operators are NumPy's.
    if d.is_integer and OPERATORS[d.function] == "/":  # TensorFlow's quotients of wide integers are float64.
        quotient = "float64" if d.dtype[-2:] in ("32", "64") else "float32"
        numpy, jax = f"np.divide(x, {y}, dtype=np.{quotient})", f"x.astype(np.{quotient}) / {y}"
        return Forms(call, numpy, f"x.to(torch.{quotient}) / {y}", jax, interfaces=interfaces)
    return Forms(call, infix, infix, has_gradient=d.function not in FLAT, interfaces=interfaces)


@recipe(*BINARY)
def _binary(d: Draw) -> Forms:
    _operands(d)
    return Forms(
        f"tf.{d.function}(x, y)",
        *BINARY[d.function],
        has_gradient=d.name not in (*FLAT, "igamma", "igammac", "nextafter"),
    )


@recipe("where")
def _where(d: Draw) -> Forms:
    shape = d.shape()
    if d.between(1, 4) == 1:
        d.mask("mask", shape)
        return Forms("tf.where(mask)", "np.argwhere(mask)", "mask.nonzero()", None)
    d.mask("mask", d.broadcasting_to(shape))
    d.data("x", shape)
    d.data("y", d.choice((shape, ())))
    return Forms("tf.where(mask, x, y)", *_alike("where", "mask, x, y"))


@recipe("clip_by_value")
def _clip(d: Draw) -> Forms:
    d.data("x", d.shape())
    bounds = "10, 50" if d.is_integer else "-0.5, 0.5"
    return Forms(f"tf.clip_by_value(x, {bounds})", f"x.clip({bounds})", f"x.clamp({bounds})")


@recipe("nn.bias_add")
def _bias_add(d: Draw) -> Forms:
    d.data("bias", d.data("x", d.shape(2))[-1:])
    return Forms("tf.nn.bias_add(x, bias)", "x + bias", "x + bias")


@recipe("add_n")
def _add_n(d: Draw) -> Forms:
    d.data("z", d.data("y", d.data("x", d.shape())))
    return Forms("tf.add_n([x, y, z])", "x + y + z", "(x + y).add_(z)")


@recipe("nn.sigmoid_cross_entropy_with_logits")
def _sigmoid_loss(d: Draw) -> Forms:
    d.data("labels", d.data("x", d.shape(), *WIDE), 0, 1, role="fixed")
    torch = "F.binary_cross_entropy_with_logits(x, labels, reduction='none')"
    return Forms(f"tf.{d.function}(labels, x)", "np.logaddexp(x, 0) - x * labels", torch)


@recipe("cast")
def _cast(d: Draw) -> Forms:
    d.data("x", d.shape(), 0, 1 if d.is_integer else 100)
    targets = ("complex64", "complex128") if d.is_complex else ("float32", "float64", "float16", "int32", "int64")
    to = d.choice([dtype for dtype in targets if dtype != d.dtype])
    return Forms(f"tf.cast(x, tf.{to})", f"x.astype(np.{to})", f"x.to(torch.{to})")


@recipe("math.real", "math.imag", "math.conj", dtypes=("complex64", "complex128"))
def _part(d: Draw) -> Forms:
    d.data("x", d.shape())
    peers = (
        ("x.conj()", "x.conj_physical()") if d.name == "conj" else (f"x.{d.name}.copy()", f"x.{d.name}.contiguous()")
    )
    return Forms(f"tf.{d.function}(x)", *peers)


@recipe("bitwise.left_shift", "bitwise.right_shift")
def _shift(d: Draw) -> Forms:
    d.data("y", d.broadcasting_to(d.data("x", d.shape())), 0, 0.05)
    infix = "x << y" if "left" in d.name else "x >> y"
    return Forms(f"tf.{d.function}(x, y)", infix, infix)


@recipe("math.zeta", "math.polygamma")
def _zeta(d: Draw) -> Forms:
    d.data("x", d.shape(), 0.5, 5)
    call = f"{d.name}({d.between(2, 3)}, x)"
    numpy = f"special.{call}.astype(x.dtype, copy=False)"
    return Forms(f"tf.math.{call.replace(',', '.0,')}", numpy, f"torch.special.{call}", has_gradient=False)


@recipe("math.betainc")
def _betainc(d: Draw) -> Forms:
    d.data("x", d.data("b", d.data("a", d.shape(), 0.5, 5), 0.5, 5), 0.05, 0.95)
    return Forms("tf.math.betainc(a, b, x)", "special.betainc(a, b, x)", None, has_gradient=False)


@recipe("math.polyval", dtypes=("float32", "float64"))
def _polyval(d: Draw) -> Forms:
    d.data("x", d.shape())
    horner = "((0.5 * x + 1.5) * x + 2.5) * x + 3.5"
    return Forms("tf.math.polyval([0.5, 1.5, 2.5, 3.5], x)", horner, horner)


@recipe("nn.log_poisson_loss", "nn.weighted_cross_entropy_with_logits", dtypes=("float32", "float64"))
def _weighted_loss(d: Draw) -> Forms:
    d.data("labels", d.data("x", d.shape(), *WIDE), 0, 1, role="fixed")
    if "poisson" in d.name:
        torch = "F.poisson_nll_loss(x, labels, reduction='none')"
        return Forms(f"tf.{d.function}(labels, x)", "np.exp(x) - x * labels", torch)
    torch = "F.binary_cross_entropy_with_logits(x, labels, pos_weight=x.new_tensor(2), reduction='none')"
    return Forms(f"tf.{d.function}(labels, x, 2.0)", "(1 - labels) * x + (1 + labels) * np.logaddexp(-x, 0)", torch)
