"""Tensors of more than 2^31 elements. Set TFCOMPAT_TEST_HUGE=1 to run these, which takes up to 10 GiB.

The input repeats a short pattern, so what each result must be follows from NumPy's answer for one period.
"""

import os
import resource

import numpy as np
import pytest

import tfcompat as tf
from memory import cap_memory

pytestmark = pytest.mark.skipif(not os.environ.get("TFCOMPAT_TEST_HUGE"), reason="TFCOMPAT_TEST_HUGE is not set")

WIDTH = 251  # A prime, so that an offset which wraps at a power of two lands on another value.
ROWS = 8_556_000
SIZE = ROWS * WIDTH
FAR = SIZE - 1000
ROW = np.random.default_rng(0).permutation(WIDTH).astype(np.uint8)
assert FAR > 2**31 and ROWS % 1000 == 0


@pytest.fixture(scope="module", autouse=True)
def within_ten_gib():
    """An op whose scratch memory is several times its result fails here."""
    before = resource.getrlimit(resource.RLIMIT_AS)
    cap_memory(10 << 30)
    yield
    resource.setrlimit(resource.RLIMIT_AS, before)


@pytest.fixture(scope="module")
def x():
    return tf.tile(ROW, [ROWS])


@pytest.fixture(scope="module")
def matrix(x):
    return tf.reshape(x, [ROWS, WIDTH])


def index(*values):
    return tf.constant(values, tf.int64)


def assert_repeats(got, period, count=SIZE):
    """Checks every one of the `count` elements."""
    got, period = np.asarray(got).reshape(-1), np.asarray(period).reshape(-1)
    assert (got.size, got.dtype) == (count, period.dtype)
    block = np.tile(period, -(-(1 << 18) // period.size))
    for start in range(0, count, block.size):
        part = got[start : start + block.size]
        assert np.array_equal(part, block[: part.size]), f"wrong from element {start}"


def assert_rows_are_constant(got, values):
    for row, value in zip(np.asarray(got), values, strict=True):
        assert_repeats(row, value, ROWS)


def test_the_input(x):
    assert_repeats(x, ROW)
    assert tf.size(x, tf.int64) == len(x) == tf.shape(x, tf.int64)[0] == SIZE


@pytest.mark.parametrize("function", [tf.size, tf.shape, lambda x: tf.argmax(x, output_type=tf.int32)])
def test_a_size_that_does_not_fit_int32_is_refused(x, function):
    with pytest.raises(tf.errors.InvalidArgumentError):
        function(x)


ROW_BY_ROW = {
    "add": (lambda m: m + m, ROW + ROW),
    "scalar": (lambda m: m * 3, ROW * 3),
    "compare": (lambda m: m > 100, ROW > 100),
    "invert": (lambda m: ~m, ~ROW),
    "clip": (lambda m: tf.clip_by_value(m, 9, 99), ROW.clip(9, 99)),
    "add_n": (lambda m: tf.add_n([m, m, m]), ROW * 3),
    "broadcast_row": (lambda m: m - ROW[::-1], ROW - ROW[::-1]),
    "broadcast_column": (lambda m: m - m[:, 5:6], ROW - ROW[5]),
    "broadcast_both": (lambda m: m[:, :1] + m[:1], ROW + ROW[0]),
    "broadcast_to": (lambda m: tf.broadcast_to(ROW, m.shape), ROW),
    "cast": (lambda m: tf.cast(m, tf.int16), ROW.astype(np.int16)),
    "cast_to_bool": (lambda m: tf.cast(m, tf.bool), ROW != 0),
    "select": (lambda m: tf.where(m > 100, m, 7), np.where(ROW > 100, ROW, np.uint8(7))),
    "ones_like": (tf.ones_like, np.uint8(1)),
    "cumsum": (lambda m: tf.cumsum(m, 1), ROW.cumsum(dtype=np.uint8)),
    "reverse": (lambda m: m[::-1, ::-1], ROW[::-1]),
    "reverse_rows": (lambda m: tf.reverse(m, [0]), ROW),
    "roll": (lambda m: tf.roll(m, [3, 5], [0, 1]), np.roll(ROW, 5)),
    "gather_columns": (lambda m: tf.gather(m, ROW.astype(np.int32), axis=1), ROW[ROW]),
    "gather_rows": (lambda m: tf.gather(m, tf.range(ROWS)[::-1]), ROW),
    "concat": (lambda m: tf.concat([m[:, 9:], m[:, :9]], 1), np.roll(ROW, -9)),
    "pad": (lambda m: tf.pad(m[:, 3:], [[0, 0], [1, 2]]), np.pad(ROW[3:], [1, 2])),
    "mirror_pad": (lambda m: tf.pad(m[:, 3:], [[0, 0], [1, 2]], "REFLECT"), np.pad(ROW[3:], [1, 2], "reflect")),
    "tile": (lambda m: tf.tile(m[:, :1], [1, WIDTH]), ROW[0]),
    "repeat": (lambda m: tf.repeat(m[:1], [ROWS], 0), ROW),
    "one_hot": (lambda m: tf.one_hot(m[:, 0], WIDTH, dtype=tf.uint8), np.eye(WIDTH, dtype=np.uint8)[ROW[0]]),
    "sequence_mask": (lambda m: tf.sequence_mask(tf.fill([ROWS], 7), WIDTH), np.arange(WIDTH) < 7),
    "mask_rows": (lambda m: tf.boolean_mask(m, m[:, 0] == ROW[0]), ROW),
    "fused": (tf.function(lambda m: (m + m) * m - 1), (ROW + ROW) * ROW - 1),
    "from_numpy": (lambda m: tf.constant(np.asarray(m)[::-1, ::-1]), ROW[::-1]),
    "to_numpy": (lambda m: m.numpy(), ROW),
    "ragged": (lambda m: tf.RaggedTensor.from_tensor(m, tf.fill([ROWS], WIDTH)).to_tensor(), ROW),
}


@pytest.mark.parametrize("name", ROW_BY_ROW)
def test_row_by_row(matrix, name):
    function, want = ROW_BY_ROW[name]
    assert_repeats(function(matrix), want)


ALONG_ONE_AXIS = {
    "reverse": (lambda x: x[::-1], ROW[::-1]),
    "roll": (lambda x: tf.roll(x, index(FAR), [0]), np.roll(ROW, FAR % WIDTH)),
    "concat": (lambda x: tf.concat([x[FAR:], x[:FAR]], 0), np.roll(ROW, -FAR % WIDTH)),
    "split": (lambda x: tf.concat(tf.split(x, index(FAR, -1)), 0), ROW),
    "stack": (lambda x: tf.stack([x[: SIZE // 2], x[SIZE // 2 :]], 1), ROW.repeat(2)),
    "repeat": (lambda x: tf.repeat(x[: SIZE // 2], 2), ROW.repeat(2)),
    "fill": (lambda x: tf.fill([SIZE], np.uint8(3)), np.uint8(3)),
    "cumsum": (tf.cumsum, np.tile(ROW, 256).cumsum(dtype=np.uint8)),
    "cumsum_of_columns": (
        lambda x: tf.cumsum(tf.reshape(x, [ROWS, WIDTH]), exclusive=True),
        np.outer(np.arange(256, dtype=np.uint8), ROW),
    ),
    "mask": (lambda x: tf.boolean_mask(x, x < 255), ROW),
}


@pytest.mark.parametrize("name", ALONG_ONE_AXIS)
def test_along_one_axis(x, name):
    function, want = ALONG_ONE_AXIS[name]
    assert_repeats(function(x), want)


def test_transpose(matrix):
    assert_rows_are_constant(tf.transpose(matrix), ROW)
    assert_repeats(tf.transpose(tf.reshape(matrix, [1000, -1, WIDTH]), [1, 0, 2]), ROW)


def test_reductions(x, matrix):
    assert tf.reduce_sum(x) == int(ROW.sum()) * ROWS % 256
    assert tf.reduce_mean(x) == 125
    assert tf.math.count_nonzero(x) == SIZE - ROWS
    assert_repeats(tf.reduce_sum(matrix, 1), ROW.sum(dtype=np.uint8), ROWS)
    assert_repeats(tf.reduce_sum(matrix, 0), ROW * np.uint8(ROWS % 256), WIDTH)
    assert_repeats(tf.argmax(matrix, 1), ROW.argmax(), ROWS)
    assert_repeats(tf.math.unsorted_segment_max(matrix, tf.range(ROWS) % 3, 3), ROW, 3 * WIDTH)


def test_a_sum_of_floats():
    halves = tf.ones([SIZE], tf.bfloat16)
    assert float(tf.reduce_sum(halves)) == 2.0**31
    assert float(tf.reduce_mean(halves)) == 1


def test_one_far_element_is_found(x):
    marked = tf.tensor_scatter_nd_update(x, index([FAR]), [255])
    assert tf.reduce_max(marked) == marked[FAR] == 255
    assert tf.argmax(marked) == FAR
    assert tf.argmax(tf.reshape(marked, [ROWS, WIDTH]), 0)[FAR % WIDTH] == FAR // WIDTH
    is_marked = marked == 255
    assert tf.reduce_any(is_marked)
    assert tf.where(is_marked).numpy().tolist() == [[FAR]]
    assert tf.where(tf.reshape(is_marked, [ROWS, WIDTH])).numpy().tolist() == [list(divmod(FAR, WIDTH))]
    assert marked[is_marked].numpy().tolist() == [255]


def test_far_reads(x, matrix):
    far, want = index(FAR, FAR + 1, FAR + 2), ROW[np.arange(FAR, FAR + 3) % WIDTH].tolist()
    rows = tf.RaggedTensor.from_row_splits(x, index(0, FAR, FAR + 3, SIZE))
    coordinates = tf.cast(tf.stack([far // WIDTH, far % WIDTH], 1), tf.int32)
    reads = x[FAR : FAR + 3], tf.slice(x, far[:1], index(3)), tf.gather(x, far), tf.gather_nd(matrix, coordinates)
    for got in (*reads, rows[1], tf.gather(rows, [1]).values):
        assert got.numpy().tolist() == want
    assert_repeats(x[7::WIDTH], ROW[7], ROWS)
    assert_repeats(tf.gather(matrix, tf.fill([ROWS], 7), batch_dims=1), ROW[7], ROWS)
    assert x[::FAR].numpy().tolist() == [ROW[0], want[0]]


@pytest.mark.parametrize(
    "write",
    [
        lambda: tf.scatter_nd(index([FAR]), np.uint8([9]), index(SIZE)),
        lambda: tf.pad(np.uint8([9]), index([FAR, SIZE - FAR - 1])),
        lambda: tf.sparse.to_dense(tf.SparseTensor([divmod(FAR, WIDTH)], np.uint8([9]), [ROWS, WIDTH])),
        lambda: tf.math.unsorted_segment_sum(np.uint8([9]), index(FAR), SIZE),
        lambda: tf.Variable(tf.zeros([SIZE], tf.uint8))[FAR].assign(9),
        lambda: tf.Variable(tf.zeros([SIZE], tf.uint8)).scatter_add(tf.IndexedSlices(np.uint8([9]), index(FAR))),
    ],
)
def test_far_writes(write):
    got = np.asarray(write()).reshape(-1)
    assert (got.size, got[FAR], np.count_nonzero(got)) == (SIZE, 9, 1)


def test_long_repeats_and_a_search():
    steps = tf.repeat(np.uint8([1, 2]), index(FAR, SIZE - FAR))
    assert tf.searchsorted(steps, np.uint8([2, 3]), out_type=tf.int64).numpy().tolist() == [FAR, SIZE]


@pytest.mark.parametrize("function", [tf.math.top_k, tf.unique])
def test_the_stated_limits(x, function):
    with pytest.raises(tf.errors.InvalidArgumentError):
        function(x)
