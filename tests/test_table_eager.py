"""Every call of the op table gives the right values, dtypes and shapes, and leaves its inputs alone."""

import numpy as np
import pytest

import tfcompat as tf
from answers import inputs_and_answers
from table import parameters
from table.compare import assert_all_match, to_arrays, to_tensors
from table.inputs import bfloat16, string
from table.row import Row


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def strided(array):
    """Backwards along the first axis, and every other element along the last."""
    if array.ndim == 0:
        return array.copy()
    view = np.empty((*array.shape[:-1], 2 * array.shape[-1]), array.dtype)[..., ::2][::-1]
    view[...] = array
    return view


def fortran(array):
    return array.copy(order="F")


def byte_swapped(array):
    return array.copy() if array.dtype in (string, bfloat16) else array.astype(array.dtype.newbyteorder())


def unaligned(array):
    if array.dtype == string:
        return array.copy()
    view = np.empty(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    view[...] = array
    return view


LAYOUTS = (np.copy, strided, read_only, fortran, byte_swapped, unaligned)


@pytest.mark.parametrize("case", parameters(Row.value_cases))
def test_tensors(case):
    arrays, want = inputs_and_answers(case)
    tensors = to_tensors(tf, arrays)
    assert_all_match(to_arrays(tf, case(tf, *tensors)), want, case.row.precision)
    assert_all_match(to_arrays(tf, tensors), arrays, context="input changed:")


@pytest.mark.parametrize("case", parameters(lambda row: (each for each in row.value_cases() if each.arguments.inputs)))
def test_numpy_arrays(case):
    arrays, want = inputs_and_answers(case)
    for layout in LAYOUTS[:2] if case.is_large else LAYOUTS:
        sources = [layout(array) for array in arrays]
        first = tf.convert_to_tensor(sources[0]) if case.row.is_method else sources[0]
        result = case(tf, first, *sources[1:])
        for source, array in zip(sources, arrays, strict=True):
            assert source.astype(array.dtype).tobytes() == array.tobytes(), f"{layout.__name__} input changed"
            if source.flags.writeable:  # a result that shared this memory would now be wrong
                source[...] = b"overwritten" if source.dtype == string else 1
        assert_all_match(to_arrays(tf, result), want, case.row.precision, context=layout.__name__)
