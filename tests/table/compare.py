"""Turns results into arrays, and compares them."""

import numpy as np
import tensorflow

from .inputs import INEXACT, bfloat16, complex64, complex128, dtype_name, float16, float32, float64, string
from .row import Precision

TOLERANCE = {float16: 4e-3, bfloat16: 3e-2, float32: 1e-5, float64: 1e-12, complex64: 1e-5, complex128: 1e-12}


def as_list(result):
    return list(result) if isinstance(result, list | tuple) else [result]


def to_tensors(tf, arrays):
    return [tf.constant(array, getattr(tf, dtype_name(array.dtype))) for array in arrays]


def to_array(tf, tensor):
    """A tensor's value, having checked that its own dtype and shape describe it."""
    assert isinstance(tensor, tf.Tensor)
    array = np.asarray(tensor.numpy(), string if tensor.dtype == tf.string else None)
    assert (tensor.dtype.name, tuple(tensor.shape)) == (dtype_name(array.dtype), array.shape)
    return array


def to_arrays(tf, result):
    return [to_array(tf, tensor) for tensor in as_list(result)]


def expected_arrays(case, arrays):
    if case.group.by_numpy:
        return as_list(case.by_reference(*arrays))
    return to_arrays(tensorflow, case(tensorflow, *to_tensors(tensorflow, arrays)))


def assert_matches(got, want, precision=Precision.EXACT, slack=1, context=""):
    """Same dtype, shape and values; NaN equals NaN."""
    assert (got.dtype, got.shape) == (want.dtype, want.shape), context
    if want.dtype not in INEXACT:
        wrong = got != want
    else:
        tolerance = 0 if precision is Precision.EXACT else slack * TOLERANCE[want.dtype]
        got, want = (array.astype(complex if array.dtype.kind == "c" else float) for array in (got, want))
        scale = np.abs(want[np.isfinite(want)]).max(initial=1) if precision is Precision.SUMMED else 0
        wrong = ~np.isclose(got, want, rtol=tolerance, atol=tolerance * scale, equal_nan=True)
    if np.any(wrong):
        raise AssertionError(
            f"{context} {np.sum(wrong)} of {want.size} elements differ, first at {np.argwhere(wrong)[0].tolist()}: "
            f"got {got[wrong][:5].tolist()}, want {want[wrong][:5].tolist()}"
        )


def assert_all_match(got, want, precision=Precision.EXACT, slack=1, context=""):
    assert len(got) == len(want), context
    for position, pair in enumerate(zip(got, want, strict=True)):
        assert_matches(*pair, precision, slack, f"{context} result {position}:")
