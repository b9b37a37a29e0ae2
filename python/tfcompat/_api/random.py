"""Random numbers and dropout. With Python numbers for its parameters, a draw is a single op."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

from tfcompat import _random_seeds
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import DType, as_dtype, bfloat16, float16, float32, float64, int32, int64, uint32, uint64
from tfcompat._ragged import RaggedTensor
from tfcompat._random_seeds import attributes as _seed_attributes
from tfcompat._typing import PYTHON_NUMBERS, DTypeLike, TensorLike
from tfcompat.errors import InvalidDataTypeError, UnimplementedError

_NUMBERS_OR_NONE = PYTHON_NUMBERS | {type(None)}

# For each float dtype, the largest number below 1 and the smallest above 0.
_NEIGHBOURS = {
    float16: (1 - 2**-11, 2**-24),
    bfloat16: (1 - 2**-8, 2**-133),
    float32: (1 - 2**-24, 2**-149),
    float64: (1 - 2**-53, 2**-1074),
}


def set_seed(seed: int | None) -> None:
    """Sets the global seed, so that the random ops that follow repeat from run to run. None removes it."""
    _random_seeds.set_global_seed(seed)


def _unsupported(function: str, dtype: DType) -> InvalidDataTypeError:
    return InvalidDataTypeError(None, None, f"{function}: cannot draw numbers of dtype {dtype.name}")


def _uniform_floats(
    function: str, draw: Callable[[Any, Any], Tensor], minval: TensorLike, maxval: TensorLike, dtype: DType
) -> Tensor:
    """Uniform numbers for any bounds, from `draw(minval, maxval)`, which takes Python numbers."""
    if not dtype.is_floating:
        raise _unsupported(function, dtype)
    if maxval is None:
        maxval = 1
    # The 16-bit floats are rounded after each step, as in TensorFlow, which the op does not do.
    if (
        type(minval) in PYTHON_NUMBERS
        and type(maxval) in PYTHON_NUMBERS
        and (dtype.size > 2 or (minval, maxval) == (0, 1))
    ):
        return draw(minval, maxval)
    low, high = convert(minval, dtype), convert(maxval, dtype)
    span = high - low
    below_one, tiny = _NEIGHBOURS[dtype]
    below_high = ops.Minimum(ops.Minimum(high * below_one, high / below_one), high - tiny)
    limit = ops.SelectV2((span > 0) & (span < math.inf), below_high, math.inf)
    return ops.Minimum(draw(0, 1) * span + low, limit)


def uniform(
    shape: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike = None,
    dtype: DTypeLike = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns numbers spread evenly from `minval` up to but without `maxval`.

    For floats `maxval` defaults to 1, and the bounds broadcast with `shape`. For int32 and int64 both are scalars.
    """
    if (dtype is float32 or dtype is float64) and type(minval) in PYTHON_NUMBERS and type(maxval) in _NUMBERS_OR_NONE:
        if seed is None and not _random_seeds.may_be_seeded:
            return ops.ScaledRandomUniform(shape, dtype, minval, maxval, 0, 0, 0, name)
        return ops.ScaledRandomUniform(shape, dtype, minval, maxval, *_seed_attributes(seed), name)
    dtype = as_dtype(dtype)
    if dtype is int32 or dtype is int64:
        if maxval is None:
            raise ValueError(f"uniform: maxval must be given for dtype {dtype.name}")
        low, high = convert(minval, dtype), convert(maxval, dtype)
        return ops.RandomUniformIntFromStream(shape, low, high, *_seed_attributes(seed), name)
    return _uniform_floats(
        "uniform",
        lambda low, high: ops.ScaledRandomUniform(shape, dtype, low, high, *_seed_attributes(seed), name),
        minval,
        maxval,
        dtype,
    )


def _rescaled(standard: Tensor, mean: TensorLike, stddev: TensorLike) -> Tensor:
    return standard * convert(stddev, standard.dtype) + convert(mean, standard.dtype)


def _around_mean(
    op: Callable[..., Tensor],
    shape: TensorLike,
    source: TensorLike,
    dtype: DTypeLike,
    mean: TensorLike,
    stddev: TensorLike,
    name: str | None,
) -> Tensor:
    """A draw from a seed or a generator's state, by an op that takes only Python numbers for `mean` and `stddev`."""
    if type(mean) in PYTHON_NUMBERS and type(stddev) in PYTHON_NUMBERS:
        return op(shape, source, dtype, mean, stddev, name)
    return _rescaled(op(shape, source, dtype, 0, 1, name), mean, stddev)


def normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Returns normally distributed numbers. `mean` and `stddev` broadcast with `shape`."""
    if type(mean) not in PYTHON_NUMBERS or type(stddev) not in PYTHON_NUMBERS:
        return _rescaled(normal(shape, 0, 1, dtype, seed, name), mean, stddev)
    if seed is None and not _random_seeds.may_be_seeded:
        return ops.ScaledRandomStandardNormal(shape, dtype, mean, stddev, 0, 0, 0, name)
    return ops.ScaledRandomStandardNormal(shape, dtype, mean, stddev, *_seed_attributes(seed), name)


def truncated_normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Like `normal`, but draws again wherever a number is two or more standard deviations from the mean."""
    if type(mean) not in PYTHON_NUMBERS or type(stddev) not in PYTHON_NUMBERS:
        return _rescaled(truncated_normal(shape, 0, 1, dtype, seed, name), mean, stddev)
    return ops.ScaledTruncatedNormal(shape, dtype, mean, stddev, *_seed_attributes(seed), name)


def _require_philox(function: str, alg: Any) -> None:
    """Algorithms go by name, by TensorFlow's number, or by an enum member whose value is that number."""
    alg = getattr(alg, "value", alg)
    if alg in ("threefry", 2):
        raise UnimplementedError(None, None, f"{function}: the only algorithm is philox, not threefry")
    if alg not in ("auto_select", "philox", None, 1, 3):
        raise ValueError(f"{function}: alg must be 'philox' or 'auto_select', not {alg!r}")


def stateless_uniform(
    shape: TensorLike,
    seed: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike = None,
    dtype: DTypeLike = float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """Like `uniform`, but a pure function of `seed`, which is two integers.

    With both bounds None, integers of 32 or 64 bits, signed or not, cover their whole dtype.
    """
    if alg != "auto_select":
        _require_philox("stateless_uniform", alg)
    if dtype is float32 and type(minval) in PYTHON_NUMBERS and type(maxval) in _NUMBERS_OR_NONE:
        return ops.ScaledStatelessRandomUniform(shape, seed, dtype, minval, maxval, name)
    dtype = as_dtype(dtype)
    if dtype not in (int32, int64, uint32, uint64):
        draw = partial(ops.ScaledStatelessRandomUniform, shape, seed, dtype)
        return _uniform_floats("stateless_uniform", draw, minval, maxval, dtype)
    if minval is None and maxval is None:
        return ops.StatelessRandomUniformFullInt(shape, seed, dtype, name)
    if minval is None or maxval is None or dtype.is_unsigned:
        allowed = "both be None" if dtype.is_unsigned else "both be None or both be given"
        raise ValueError(
            f"stateless_uniform: for {dtype.name} the bounds must {allowed}, not {minval!r} and {maxval!r}"
        )
    return ops.StatelessRandomUniformInt(shape, seed, convert(minval, dtype), convert(maxval, dtype), name)


def stateless_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """Like `normal`, but a pure function of `seed`, which is two integers."""
    if alg == "auto_select" and type(mean) in PYTHON_NUMBERS and type(stddev) in PYTHON_NUMBERS:
        return ops.ScaledStatelessRandomNormal(shape, seed, dtype, mean, stddev, name)
    _require_philox("stateless_normal", alg)
    return _around_mean(ops.ScaledStatelessRandomNormal, shape, seed, dtype, mean, stddev, name)


def stateless_truncated_normal(
    shape: TensorLike,
    seed: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: DTypeLike = float32,
    name: str | None = None,
    alg: Any = "auto_select",
) -> Tensor:
    """Like `truncated_normal`, but a pure function of `seed`, which is two integers."""
    if alg == "auto_select" and type(mean) in PYTHON_NUMBERS and type(stddev) in PYTHON_NUMBERS:
        return ops.ScaledStatelessTruncatedNormal(shape, seed, dtype, mean, stddev, name)
    _require_philox("stateless_truncated_normal", alg)
    return _around_mean(ops.ScaledStatelessTruncatedNormal, shape, seed, dtype, mean, stddev, name)


def _mask_shape(x: Tensor, noise_shape: TensorLike) -> TensorLike:
    if noise_shape is None:
        return ops.Shape(x, int64)
    if isinstance(noise_shape, Tensor) or not any(size is None for size in noise_shape):
        return noise_shape
    if x.ndim not in (None, len(noise_shape)):
        raise ValueError(
            f"dropout: noise_shape {noise_shape} holds None, so it needs the rank of x, of shape {x.shape}"
        )
    sizes = ops.Shape(x, int32)
    return [sizes[axis] if size is None else size for axis, size in enumerate(noise_shape)]


def _dropout(
    function: str,
    x: TensorLike,
    rate: TensorLike,
    noise_shape: TensorLike,
    generator: Callable[[Tensor], Tensor],
    draw: Callable[..., Tensor],
    name: str | None,
) -> Any:
    """Dropout by the fused op with `generator(x)` where that can be, and otherwise by `draw(shape, dtype=dtype)`."""
    if type(x) is RaggedTensor:
        if noise_shape is not None:
            raise ValueError(f"{function}: a ragged input cannot have a noise_shape")
        return x.with_flat_values(_dropout(function, x.flat_values, rate, None, generator, draw, name))
    x = convert(x)
    dtype = x.dtype
    if not dtype.is_floating:
        raise ValueError(f"{function}: x must be of a floating-point dtype, not {dtype.name}")
    if type(rate) is float or isinstance(rate, Real):
        rate = float(rate)
        if not 0.0 <= rate < 1.0:
            raise ValueError(f"{function}: rate must be at least 0 and below 1, not {rate}")
        if not rate:
            return x
        if noise_shape is None:
            return ops.Dropout(x, generator(x), rate, name)
        scaled = x * (1 / (1 - rate))
    else:
        if dtype != getattr(rate, "dtype", None) or convert(rate).ndim:
            raise ValueError(
                f"{function}: rate must be a number or a scalar tensor of dtype {dtype.name}, not {rate!r}"
            )
        rate = ops.EnsureShape(rate, [], None)  # Tracing may not know its rank.
        scaled = x / (1 - rate)
    return ops.SelectV2(draw(_mask_shape(x, noise_shape), dtype=dtype) >= rate, scaled, 0, name)


def _dropout_generator(x: Tensor, seed: int | None) -> Tensor:
    return ops.DropoutGenerator(x, *_seed_attributes(seed))


def dropout(
    x: TensorLike, rate: TensorLike, noise_shape: TensorLike = None, seed: int | None = None, name: str | None = None
) -> Tensor:
    """Sets each element to zero with probability `rate`, and divides the rest by `1 - rate`.

    The choices are made in `noise_shape`, if given, and broadcast. None there stands for that size of `x`.
    """
    if type(x) is Tensor and x.dtype is float32 and type(rate) is float and 0.0 < rate < 1.0 and noise_shape is None:
        if seed is None and not _random_seeds.may_be_seeded:
            return ops.Dropout(x, ops.DropoutGenerator(x, 0, 0, 0), rate, name)
        return ops.Dropout(x, _dropout_generator(x, seed), rate, name)
    if isinstance(rate, Real) and not rate:
        _seed_attributes(seed)  # Later draws must not depend on the rate.
    generator, draw = partial(_dropout_generator, seed=seed), partial(uniform, seed=seed)
    return _dropout("dropout", x, rate, noise_shape, generator, draw, name)


def stateless_dropout(
    x: TensorLike,
    rate: TensorLike,
    seed: TensorLike,
    rng_alg: Any = None,
    noise_shape: TensorLike = None,
    name: str | None = None,
) -> Tensor:
    """Like `dropout`, but a pure function of `seed`, which is two integers."""
    _require_philox("stateless_dropout", rng_alg)
    draw = partial(stateless_uniform, seed=seed)
    return _dropout(
        "stateless_dropout", x, rate, noise_shape, lambda x: ops.StatelessDropoutGenerator(x, seed), draw, name
    )


def split(seed: TensorLike, num: TensorLike = 2, alg: Any = "auto_select") -> Tensor:
    """Returns `num` new seeds, as the rows of a matrix, that are a pure function of `seed`."""
    if alg != "auto_select":
        _require_philox("split", alg)
    seed = convert(seed)
    return ops.StatelessRandomUniformFullInt([num, 2], seed, seed.dtype)


def fold_in(seed: TensorLike, data: TensorLike, alg: Any = "auto_select") -> Tensor:
    """Returns a new seed that is a pure function of `seed` and the integer `data`, and has the dtype of `data`."""
    if alg != "auto_select":
        _require_philox("fold_in", alg)
    data = convert(data)
    return ops.Pack([ops.StatelessRandomUniformFullInt((), seed, data.dtype), data], 0)
