"""Shapes, axes and indices drawn at random, against NumPy."""

import hypothesis.extra.numpy as arrays
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfcompat as tf
from table.compare import assert_matches, to_array
from table.inputs import ALL, Random, float32, float64, int32, int64


def shapes(min_dims=0, min_side=0):
    """Many short axes, or a few that cross vector widths."""
    return st.one_of(
        arrays.array_shapes(min_dims=min_dims, max_dims=7, min_side=min_side, max_side=3),
        arrays.array_shapes(min_dims=min_dims, max_dims=3, min_side=min_side, max_side=37),
    )


def whole_numbers(shape, dtype, seed=0):
    """Small integers, whose sums and products are exact in any order."""
    return Random(shape).array(int32, np.random.default_rng(seed)).astype(dtype)


def any_array(shape, dtype, seed=0):
    return Random(tuple(shape)).array(dtype, np.random.default_rng(seed))


def axes_of(shape):
    return st.integers(-len(shape), len(shape) - 1)


def assert_equals(tensor, want, dtype):
    assert_matches(to_array(tf, tensor), np.asarray(want, dtype))


any_dtype = st.sampled_from(ALL)
exact_dtype = st.sampled_from((int32, int64, float32, float64))


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "maximum", "less"])
@given(arrays.mutually_broadcastable_shapes(num_shapes=2, max_dims=8, min_side=0, max_side=4), exact_dtype)
def test_broadcasting(name, drawn, dtype):
    x, y = (whole_numbers(shape, dtype, seed) for seed, shape in enumerate(drawn.input_shapes))
    want = getattr(np, name)(x, y)
    assert_equals(getattr(tf, name)(x, y), want, want.dtype)


@given(arrays.mutually_broadcastable_shapes(num_shapes=3, max_dims=7, min_side=0, max_side=4), any_dtype)
def test_where(drawn, dtype):
    condition = any_array(drawn.input_shapes[0], np.dtype(bool))
    x, y = (any_array(shape, dtype, seed) for seed, shape in enumerate(drawn.input_shapes[1:]))
    assert_equals(tf.where(condition, x, y), np.where(condition, x, y), dtype)


@pytest.mark.parametrize("name", ["sum", "max", "min"])
@given(shapes(min_side=1), exact_dtype, st.booleans(), st.data())
def test_reductions(name, shape, dtype, keepdims, data):
    x, axes = whole_numbers(shape, dtype), data.draw(arrays.valid_tuple_axes(len(shape)))
    got = getattr(tf, f"reduce_{name}")(x, list(axes), keepdims)
    assert_equals(got, getattr(np, name)(x, axes, keepdims=keepdims), dtype)


@pytest.mark.parametrize("name", ["argmax", "argmin"])
@given(shapes(min_dims=1, min_side=1), exact_dtype, st.data())
def test_first_extreme_position(name, shape, dtype, data):
    x, axis = whole_numbers(shape, dtype), data.draw(axes_of(shape))
    assert_equals(getattr(tf, name)(x, axis), getattr(np, name)(x, axis), int64)


@given(shapes(min_dims=1), any_dtype, st.data())
def test_transpose(shape, dtype, data):
    x, perm = any_array(shape, dtype), data.draw(st.permutations(range(len(shape))))
    assert_equals(tf.transpose(x, perm), x.transpose(perm), dtype)


@given(shapes(), any_dtype, st.data())
def test_slicing(shape, dtype, data):
    x, index = any_array(shape, dtype), data.draw(arrays.basic_indices(shape, allow_newaxis=True))
    assert_equals(tf.constant(x, tf.as_dtype(dtype))[index], x[index], dtype)


@given(shapes(min_dims=1, min_side=1), arrays.array_shapes(min_dims=0, max_dims=2, min_side=0), any_dtype, st.data())
def test_gather(shape, index_shape, dtype, data):
    x, axis = any_array(shape, dtype), data.draw(axes_of(shape))
    indices = np.random.default_rng(0).integers(shape[axis], size=index_shape)
    assert_equals(tf.gather(x, indices, axis=axis), x.take(indices, axis), dtype)


@pytest.mark.parametrize("mode", ["constant", "reflect", "symmetric"])
@given(shapes(min_dims=1, min_side=1), exact_dtype, st.data())
def test_pad(mode, shape, dtype, data):
    x = any_array(shape, dtype)
    paddings = [[data.draw(st.integers(0, min(side - (mode == "reflect"), 5))) for _ in range(2)] for side in shape]
    assert_equals(tf.pad(x, paddings, mode), np.pad(x, paddings, mode), dtype)


@given(shapes(min_dims=1), st.lists(st.integers(0, 19), min_size=1, max_size=4), any_dtype, st.data())
def test_concat(shape, lengths, dtype, data):
    axis = data.draw(axes_of(shape))
    parts = []
    for seed, length in enumerate(lengths):
        part_shape = list(shape)
        part_shape[axis] = length
        parts.append(any_array(part_shape, dtype, seed))
    assert_equals(tf.concat(parts, axis), np.concatenate(parts, axis), dtype)
