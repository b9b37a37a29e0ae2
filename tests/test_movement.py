"""The copy kernels pick a loop by strides, sizes and element width, so these compare many mixes of them with NumPy."""

import numpy as np
import pytest

import tfcompat as tf
from helpers import assert_same

each_width = pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32, np.int64, np.complex128])
ROUNDS = 150


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def random_shape(rng, min_rank=1, limit=60_000):
    """Mixes sizes below a vector, around one, above a block, and ones that alias in the cache."""
    shape = []
    for _ in range(rng.integers(min_rank, 5)):
        size = int(rng.choice([*rng.integers(1, 6, 3), *rng.integers(1, [20, 70, 400, 9000]), 128, 512]))
        shape.append(size if size * np.prod(shape) <= limit else int(rng.integers(1, 3)))
    return [int(size) for size in rng.permutation(shape)]


def random_array(rng, shape, dtype):
    return rng.integers(0, 30_000, shape).astype(dtype)


def random_index(rng, shape):
    def one(size):
        start = int(rng.integers(size))
        step = int(rng.choice([1, -1, 2, 3, 4, 7, -2]))
        options = [slice(None), slice(None), slice(None, None, step), slice(start, None, step), slice(start + 1), start]
        return options[rng.integers(len(options))]

    return tuple(one(size) for size in shape)


@each_width
def test_transpose(rng, dtype):
    for _ in range(ROUNDS):
        x = random_array(rng, random_shape(rng, 2), dtype)
        perm = rng.permutation(x.ndim)
        assert_same(tf.transpose(x, perm), x.transpose(perm))


@each_width
def test_strided_slice(rng, dtype):
    for _ in range(ROUNDS):
        x = random_array(rng, random_shape(rng), dtype)
        index = random_index(rng, x.shape)
        assert_same(tf.constant(x)[index], x[index])


@each_width
def test_tile(rng, dtype):
    for _ in range(ROUNDS):
        x = random_array(rng, random_shape(rng, limit=3000), dtype)
        multiples = rng.choice([1, 1, 2, 3], x.ndim)
        multiples[rng.integers(x.ndim)] = rng.choice([1, 5, 13, 90] if x.size < 500 else [1, 5])
        assert_same(tf.tile(x, multiples), np.tile(x, multiples))


@each_width
def test_split_and_concat(rng, dtype):
    for _ in range(ROUNDS):
        x = random_array(rng, random_shape(rng), dtype)
        axis = int(rng.integers(x.ndim))
        cuts = np.sort(rng.integers(0, x.shape[axis] + 1, rng.choice([1, 2, 5, 40])))
        parts = tf.split(x, np.diff([0, *cuts, x.shape[axis]]), axis)
        for part, expected in zip(parts, np.split(x, cuts, axis), strict=True):
            assert_same(part, expected)
        assert_same(tf.concat(parts, axis), x)


@each_width
def test_unstack_and_stack(rng, dtype):
    for _ in range(ROUNDS):
        x = random_array(rng, random_shape(rng), dtype)
        axis = int(rng.integers(x.ndim))
        parts = tf.unstack(x, axis=axis)
        assert_same(np.stack([np.asarray(part) for part in parts], axis), x)
        assert_same(tf.stack(parts, axis), x)


@each_width
@pytest.mark.parametrize("mode", ["constant", "reflect", "symmetric"])
def test_pad(rng, dtype, mode):
    fill = {"constant_values": 9} if mode == "constant" else {}
    for _ in range(ROUNDS):
        x = random_array(rng, random_shape(rng, limit=20_000), dtype)
        paddings = [rng.integers(0, min(size, rng.choice([1, 3, size])), 2) for size in x.shape]
        assert_same(tf.pad(x, np.array(paddings), mode, **fill), np.pad(x, paddings, mode, **fill))


@each_width
def test_reverse_sequence(rng, dtype):
    for _ in range(ROUNDS):
        x = random_array(rng, random_shape(rng, 2), dtype)
        batch_axis, seq_axis = map(int, rng.permutation(x.ndim)[:2])
        lengths = rng.integers(0, x.shape[seq_axis] + 1, x.shape[batch_axis])
        steps = np.arange(x.shape[seq_axis])
        sources = np.where(steps < lengths[:, None], lengths[:, None] - 1 - steps, steps)
        moved = np.moveaxis(x, (batch_axis, seq_axis), (0, 1))[np.arange(len(lengths))[:, None], sources]
        expected = np.moveaxis(moved, (0, 1), (batch_axis, seq_axis))
        assert_same(tf.reverse_sequence(x, lengths, seq_axis, batch_axis), expected)


@each_width
def test_space_to_batch_and_back(rng, dtype):
    for _ in range(ROUNDS):
        x = random_array(rng, random_shape(rng, 2, limit=5000), dtype)
        block = rng.integers(1, 5, rng.integers(1, x.ndim))
        base = rng.integers(0, 6, (len(block), 2)) * rng.integers(2)
        paddings, _ = tf.required_space_to_batch_paddings(x.shape[1 : len(block) + 1], block, base)
        padded = np.pad(x, [(0, 0), *paddings.numpy(), *[(0, 0)] * (x.ndim - 1 - len(block))])
        parts = [padded[(slice(None), *map(slice, at, [None] * len(at), block))] for at in np.ndindex(*block)]
        batched = tf.space_to_batch(x, block, paddings)
        assert_same(batched, np.concatenate(parts))
        assert_same(tf.batch_to_space(batched, block, paddings), x)


@each_width
def test_slice_update(rng, dtype):
    for _ in range(ROUNDS):
        x = random_array(rng, random_shape(rng), dtype)
        begin, strides = rng.integers(0, x.shape), rng.choice([1, 1, -1, 2, -3], x.ndim)
        index = tuple(map(slice, begin, [None] * x.ndim, strides))
        value = random_array(rng, [rng.choice([1, size, size]) for size in x[index].shape], dtype)
        original, expected = tf.constant(x), x.copy()
        expected[index] = value
        updated = tf.raw_ops.TensorStridedSliceUpdate(
            input=original, begin=begin, end=begin, strides=strides, value=value, end_mask=15
        )
        assert_same(updated, expected)
        assert_same(original, x)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.complex128])
def test_gradients_of_overlapping_slices_add_up(rng, dtype):
    for _ in range(ROUNDS):
        x = tf.zeros(random_shape(rng), dtype)
        expected = np.zeros(x.shape, dtype)
        indices = [random_index(rng, x.shape) for _ in range(3)]
        with tf.GradientTape() as tape:
            tape.watch(x)
            parts = [x[index] for index in indices]
        weights = [rng.integers(0, 100, part.shape).astype(dtype) for part in parts]
        for index, weight in zip(indices, weights, strict=True):
            expected[index] += weight
        assert_same(tape.gradient(parts, x, [tf.constant(weight) for weight in weights]), expected)


@pytest.mark.parametrize(
    ("move", "reference"),
    [
        (tf.transpose, np.transpose),
        (lambda x: x[::-1, 1:], lambda x: x[::-1, 1:]),
        (lambda x: tf.broadcast_to(x[:, :1], x.shape), lambda x: np.broadcast_to(x[:, :1], x.shape)),
        (lambda x: tf.concat([x, x[:, :3]], 1), lambda x: np.concatenate([x, x[:, :3]], 1)),
        (lambda x: tf.pad(x, [[1, 2], [3, 70]]), lambda x: np.pad(x, [[1, 2], [3, 70]])),
    ],
    ids=["transpose", "slice", "broadcast_to", "concat", "pad"],
)
def test_outputs_that_bypass_the_cache(move, reference):
    x = np.arange(2999 * 3001, dtype=np.int32).reshape(2999, 3001)
    assert_same(move(tf.constant(x)), reference(x))


@pytest.mark.parametrize(
    "move",
    [
        lambda x: tf.transpose(x, [2, 0, 1]),
        tf.transpose,
        tf.linalg.matrix_transpose,
        lambda x: tf.concat([x, x[:, :1], tf.ones_like(x)], -2),
        lambda x: tf.stack([x, -x], 1),
        lambda x: tf.unstack(x, axis=-1)[1],
        lambda x: tf.split(x, 2, 2)[0],
        lambda x: tf.split(x, [1, -1], 1)[1],
        lambda x: tf.tile(x, [2, 1, 2]),
        lambda x: tf.broadcast_to(x[:, :1], [2, 2, 3, 4]),
        lambda x: tf.pad(x, [[1, 0], [0, 0], [2, 1]]),
        lambda x: tf.pad(x, [[1, 0], [0, 2], [2, 1]], "REFLECT"),
        lambda x: tf.pad(x, [[1, 0], [0, 0], [2, 1]], constant_values=x[0, 1, 2]),
        lambda x: tf.slice(x, [1, 0, 1], [1, -1, 2]),
        lambda x: x[None, ..., ::-2, 1] + x[0, :2, 0],
        lambda x: tf.reverse(x, [0, -1]),
        lambda x: tf.reverse_sequence(x, [3, 2], 2, 0),
        lambda x: tf.space_to_batch(x, [2], [[1, 0]]),
        lambda x: tf.batch_to_space(x, [2], [[1, 0]]),
        lambda x: tf.raw_ops.TensorStridedSliceUpdate(input=x, begin=[1], end=[2], strides=[1], value=x[0, 1]),
    ],
)
def test_jacobians(move):
    """Each function is affine, so a column of its Jacobian is the change that one unit of input makes."""
    x = tf.zeros([2, 3, 4])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = move(x)
    units = np.eye(24, dtype=np.float32).reshape(24, 2, 3, 4)
    columns = np.stack([np.asarray(move(tf.constant(unit)) - y) for unit in units], -1)
    assert_same(tape.jacobian(y, x), columns.reshape(*y.shape, 2, 3, 4))


@each_width
@pytest.mark.parametrize("shape", [(9001, 3, 3), (700, 5, 9), (3, 200, 200)])
def test_diagonals_of_large_batches(rng, dtype, shape):
    x = random_array(rng, shape, dtype)
    main, size = x.diagonal(0, 1, 2), shape[1]
    is_main = np.eye(*shape[1:], dtype=bool)
    assert_same(tf.linalg.diag_part(x, k=(0, 1))[:, 1], main)
    assert_same(tf.linalg.diag(main), np.where(is_main, x, dtype(0))[:, :, :size])
    assert_same(tf.linalg.set_diag(x, np.zeros_like(main)), np.where(is_main, dtype(0), x))
