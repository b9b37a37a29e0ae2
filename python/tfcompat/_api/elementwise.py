"""Functions that work element by element, broadcasting their arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from tfcompat._composite import CompositeTensor
from tfcompat._core import Tensor, convert, direct, ops
from tfcompat._direct import direct_for
from tfcompat._indexed_slices import IndexedSlices
from tfcompat._typing import DTypeLike, TensorLike


@direct
def add(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x + y`. Strings are concatenated."""
    return ops.AddV2(x, y, name)


@direct
def subtract(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x - y`."""
    return ops.Sub(x, y, name)


@direct
def multiply(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x * y`."""
    return ops.Mul(x, y, name)


@direct
def divide(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x / y`. Integers of up to 16 bits give float32, and wider ones float64."""
    return ops.TrueDiv(x, y, name)


@direct
def truediv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """The same as `divide`."""
    return ops.TrueDiv(x, y, name)


@direct
def realdiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x / y` in the dtype of the arguments. Integer quotients round toward zero."""
    return ops.RealDiv(x, y, name)


@direct
def floordiv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x / y` rounded down."""
    return ops.FloorDiv(x, y, name)


@direct
def floormod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns the remainder of `floordiv`, which has the sign of `y`."""
    return ops.FloorMod(x, y, name)


@direct
def truncatediv(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x / y` rounded toward zero."""
    return ops.TruncateDiv(x, y, name)


@direct
def truncatemod(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns the remainder of `truncatediv`, which has the sign of `x`."""
    return ops.TruncateMod(x, y, name)


@direct
def pow(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x` to the power `y`. An integer exponent must not be negative."""
    return ops.Pow(x, y, name)


@direct
def negative(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `-x`."""
    return ops.Neg(x, name)


@direct
def abs(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the magnitude of each element, which is real for a complex one."""
    return ops.Abs(x, name)


@direct
def sign(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns -1, 0, 1 or NaN for each real element, and `x / abs(x)` or 0 for a complex one."""
    return ops.Sign(x, name)


@direct
def square(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x * x`."""
    return ops.Square(x, name)


@direct
def sqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the square root of each element."""
    return ops.Sqrt(x, name)


@direct
def rsqrt(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 / sqrt(x)`."""
    return ops.Rsqrt(x, name)


@direct
def reciprocal(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 / x`."""
    return ops.Reciprocal(x, name)


@direct
def exp(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns e to the power of each element."""
    return ops.Exp(x, name)


@direct
def log(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the natural logarithm of each element."""
    return ops.Log(x, name)


@direct
def expm1(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `exp(x) - 1`, accurate even near 0."""
    return ops.Expm1(x, name)


@direct
def log1p(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `log(1 + x)`, accurate even near 0."""
    return ops.Log1p(x, name)


@direct
def sinh(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the hyperbolic sine of each element."""
    return ops.Sinh(x, name)


@direct
def cosh(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the hyperbolic cosine of each element."""
    return ops.Cosh(x, name)


@direct
def tanh(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the hyperbolic tangent of each element."""
    return ops.Tanh(x, name)


@direct
def asinh(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the inverse hyperbolic sine of each element."""
    return ops.Asinh(x, name)


@direct
def acosh(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the inverse hyperbolic cosine of each element."""
    return ops.Acosh(x, name)


@direct
def atanh(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the inverse hyperbolic tangent of each element."""
    return ops.Atanh(x, name)


@direct
def sigmoid(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 / (1 + exp(-x))`."""
    return ops.Sigmoid(x, name)


@direct
def sin(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the sine of each element, an angle in radians."""
    return ops.Sin(x, name)


@direct
def cos(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the cosine of each element, an angle in radians."""
    return ops.Cos(x, name)


@direct
def tan(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the tangent of each element, an angle in radians."""
    return ops.Tan(x, name)


@direct
def asin(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the inverse sine of each element, in radians."""
    return ops.Asin(x, name)


@direct
def acos(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the inverse cosine of each element, in radians."""
    return ops.Acos(x, name)


@direct
def atan(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the inverse tangent of each element, in radians."""
    return ops.Atan(x, name)


@direct
def atan2(y: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the angle of the point `(x, y)`, from -pi to pi."""
    return ops.Atan2(y, x, name)


@direct
def floor(x: TensorLike, name: str | None = None) -> Tensor:
    """Rounds each element down to a whole number."""
    return ops.Floor(x, name)


@direct
def ceil(x: TensorLike, name: str | None = None) -> Tensor:
    """Rounds each element up to a whole number."""
    return ops.Ceil(x, name)


@direct
def round(x: TensorLike, name: str | None = None) -> Tensor:
    """Rounds each element to the nearest whole number, and ties to the even one. Integers are unchanged."""
    return ops.Round(x, name)


@direct
def rint(x: TensorLike, name: str | None = None) -> Tensor:
    """The same as `round`, for floats only."""
    return ops.Rint(x, name)


@direct
def maximum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns the larger of each pair, or NaN if either is NaN."""
    return ops.Maximum(x, y, name)


@direct
def minimum(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns the smaller of each pair, or NaN if either is NaN."""
    return ops.Minimum(x, y, name)


@direct_for("ClipByValue", "t", "clip_value_min", "clip_value_max", "name", first_is=(Tensor,))
def clip_by_value(
    t: TensorLike, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> Any:
    """Returns `maximum(minimum(t, clip_value_max), clip_value_min)`. The bounds broadcast to the shape of `t`."""
    if type(t) is IndexedSlices:
        return IndexedSlices(ops.ClipByValue(t.values, clip_value_min, clip_value_max, name), t.indices, t.dense_shape)
    return ops.ClipByValue(t, clip_value_min, clip_value_max, name)


@direct
def squared_difference(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `conj(x - y) * (x - y)`."""
    return ops.SquaredDifference(x, y, name)


@direct
def divide_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x / y`, but 0 wherever `y` is 0."""
    return ops.DivNoNan(x, y, name)


@direct
def multiply_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x * y`, but 0 wherever `y` is 0, even if `x` is infinite or NaN."""
    return ops.MulNoNan(x, y, name)


@direct_for("Equal", "x", "y", None, "name")
def equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x == y` for each pair."""
    return ops.Equal(x, y, True, name)


@direct_for("NotEqual", "x", "y", None, "name")
def not_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x != y` for each pair."""
    return ops.NotEqual(x, y, True, name)


@direct
def less(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x < y` for each pair."""
    return ops.Less(x, y, name)


@direct
def less_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x <= y` for each pair."""
    return ops.LessEqual(x, y, name)


@direct
def greater(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x > y` for each pair."""
    return ops.Greater(x, y, name)


@direct
def greater_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns `x >= y` for each pair."""
    return ops.GreaterEqual(x, y, name)


@direct
def logical_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns whether both of each pair are true."""
    return ops.LogicalAnd(x, y, name)


@direct
def logical_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns whether either of each pair is true."""
    return ops.LogicalOr(x, y, name)


@direct
def logical_not(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns whether each element is false."""
    return ops.LogicalNot(x, name)


@direct
def logical_xor(x: TensorLike, y: TensorLike, name: str | None = "LogicalXor") -> Tensor:
    """Returns whether exactly one of each pair is true."""
    return ops.LogicalXor(x, y, name)


@direct
def bitwise_and(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns the bits that are set in both integers."""
    return ops.BitwiseAnd(x, y, name)


@direct
def bitwise_or(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns the bits that are set in either integer."""
    return ops.BitwiseOr(x, y, name)


@direct
def bitwise_xor(x: TensorLike, y: TensorLike, name: str | None = None) -> Tensor:
    """Returns the bits that are set in exactly one of the integers."""
    return ops.BitwiseXor(x, y, name)


@direct
def invert(x: TensorLike, name: str | None = None) -> Tensor:
    """Flips every bit of each integer."""
    return ops.Invert(x, name)


@direct
def is_nan(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns whether each element is NaN."""
    return ops.IsNan(x, name)


@direct
def is_inf(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns whether each element is infinite."""
    return ops.IsInf(x, name)


@direct
def is_finite(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns whether each element is neither infinite nor NaN."""
    return ops.IsFinite(x, name)


@direct
def conj(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the complex conjugate. Real numbers are unchanged."""
    return ops.Conj(x, name)


@direct
def real(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the real part of each element."""
    return ops.Real(input, name)


@direct
def imag(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the imaginary part of each element, which is 0 for a real one."""
    return ops.Imag(input, name)


@direct
def angle(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the angle of each element in the complex plane: for a real one, pi if it is negative and else 0."""
    return ops.Angle(input, name)


@direct
def complex(real: TensorLike, imag: TensorLike, name: str | None = None) -> Tensor:
    """Makes complex numbers from float32 or float64 parts."""
    return ops.Complex(real, imag, name)


def convert_without_rounding(value: TensorLike) -> Any:
    """Converts Python floats to float64, where they would otherwise be rounded to float32."""
    if isinstance(value, CompositeTensor):
        return value
    if isinstance(value, float):
        return convert(value, "float64")
    tensor = convert(value)
    if isinstance(value, (list, tuple)) and tensor.dtype == "float32":
        return convert(value, None, "float64")
    return tensor


@direct_for("Cast", "x", "dtype", None, "name", first_is=(Tensor, np.ndarray))
def cast(x: TensorLike, dtype: DTypeLike, name: str | None = None) -> Tensor:
    """Converts to `dtype`. Floats round toward zero to become integers, and imaginary parts are dropped."""
    return ops.Cast(x if type(x) is Tensor else convert_without_rounding(x), dtype, False, name)


def add_n(inputs: Iterable[TensorLike], name: str | None = None) -> Tensor:
    """Returns the sum of one or more tensors of the same shape and dtype."""
    terms = inputs if type(inputs) is list else list(inputs)
    if not terms:
        raise ValueError("add_n: inputs must hold at least one tensor")
    return ops.AddN(terms, name)


@direct_for("ScalarMul", "x", "scalar", "name", first_is=(Tensor,))
def scalar_mul(scalar: TensorLike, x: TensorLike, name: str | None = None) -> Any:
    """Returns `scalar * x`, where `scalar` must have rank 0. IndexedSlices stay sparse."""
    if type(x) is IndexedSlices:
        return IndexedSlices(ops.ScalarMul(x.values, scalar, name), x.indices, x.dense_shape)
    return ops.ScalarMul(x, scalar, name)


@direct
def relu(features: TensorLike, name: str | None = None) -> Tensor:
    """Replaces negative elements with 0."""
    return ops.Relu(features, name)


@direct_for("BiasAdd", "value", "bias", None, "name")
def bias_add(value: TensorLike, bias: TensorLike, data_format: str | None = None, name: str | None = None) -> Tensor:
    """Adds the vector `bias` along the last axis (format "N...C", the default) or along axis 1 ("NC...")."""
    if data_format is None:
        return ops.BiasAdd(value, bias, None, name)
    if data_format.startswith("NC"):
        return ops.BiasAdd(value, bias, "NCHW", name)
    if data_format.startswith("N") and data_format.endswith("C"):
        return ops.BiasAdd(value, bias, "NHWC", name)
    raise ValueError(f"bias_add: data_format must look like 'N...C' or 'NC...', not {data_format!r}")
