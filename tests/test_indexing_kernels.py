"""The paths that gathers, scatters, masks and ranges choose by size, compared with NumPy."""

import numpy as np
import pytest

import tfcompat as tf
from tfcompat import _core

ROW_BYTES = [*range(1, 36), 63, 64, 65, 127, 128, 129, 2047, 2048, 2049]
COMBINE = {
    "ADD": np.add,
    "SUB": np.subtract,
    "MUL": np.multiply,
    "DIV": np.divide,
    "MIN": np.minimum,
    "MAX": np.maximum,
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(params=[1, 3])
def threads(request):
    before = _core.pool_size()
    _core.set_pool_size(request.param)
    yield
    _core.set_pool_size(before)


def assert_same(result, expected):
    np.testing.assert_array_equal(np.asarray(result), expected, strict=True)


def random_bytes(rng, *shape):
    return rng.integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize("row_bytes", ROW_BYTES)
def test_rows_of_every_size_are_gathered_and_replaced(rng, row_bytes):
    for rows in (11, 600_000 // row_bytes):
        table, indices = random_bytes(rng, rows, row_bytes), rng.integers(0, rows, 103)
        assert_same(tf.gather(table, indices), table[indices])
        updates, expected = random_bytes(rng, 103, row_bytes), table.copy()
        for index, update in zip(indices, updates, strict=True):
            expected[index] = update
        assert_same(tf.tensor_scatter_nd_update(table, indices[:, None], updates), expected)


@pytest.mark.parametrize("picks", [1, 3, 7, 8, 100, 1023, 1024, 1025, 5000])
@pytest.mark.parametrize("batches", [1, 3])
def test_lines_cross_blocks_and_chunks(rng, threads, picks, batches):
    table = rng.integers(-99, 99, (batches, 40_000 // picks, 5)).astype(np.float32)  # Exact in any order.
    indices = rng.integers(0, 5, (batches, picks), np.int32)
    expected = np.stack([table[batch][:, indices[batch]] for batch in range(batches)])
    assert_same(tf.gather(table, indices, axis=2, batch_dims=1), expected)
    total = table.copy()
    for batch in range(batches):
        np.add.at(total[batch], (slice(None), indices[batch]), expected[batch])
    assert_same(_core.ops.GatherAdd(table, indices, 2, expected, 1, None), total)


@pytest.mark.parametrize("row_length", [1, 3, 100, 1000, 300_000])
def test_gathers_larger_than_the_cache(rng, row_length):
    table = rng.standard_normal((9, row_length), np.float32)
    indices = rng.integers(0, 9, 6_500_003 // row_length, np.int32)
    assert_same(tf.gather(table, indices), table[indices])


def test_ranges_and_one_hots_larger_than_the_cache(rng):
    assert_same(tf.range(6_500_003), np.arange(6_500_003, dtype=np.int32))
    indices = rng.integers(-1, 8, 1_000_003)
    assert_same(tf.one_hot(indices, 7), (indices[:, None] == np.arange(7)).astype(np.float32))


def test_float32_range_does_not_stall_past_its_exact_integers():
    assert_same(tf.range(2.0**24 + 4096), np.arange(2**24 + 4096).astype(np.float32))


@pytest.mark.parametrize("depth", range(1, 6))
@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.int64])
def test_each_coordinate_is_checked(rng, depth, dtype):
    table = rng.standard_normal((3,) * 5)
    indices = rng.integers(0, 3, (40_000, depth), dtype)
    assert_same(tf.gather_nd(table, indices), table[tuple(indices.T)])
    for axis in range(depth):
        for value in (3, -1, np.iinfo(dtype).min, np.iinfo(dtype).max):
            bad = indices[:2000].copy()
            bad[[1500, 1999], axis] = value
            with pytest.raises(tf.errors.InvalidArgumentError, match=r"indices\[1500\]"):
                tf.gather_nd(table, bad)


@pytest.mark.parametrize("name", COMBINE)
@pytest.mark.parametrize("row_length", [1, 3, 37])
def test_scatters_apply_repeated_indices_in_order(rng, threads, name, row_length):
    table = rng.standard_normal((501, row_length), np.float32)
    indices = rng.integers(0, 501, 5000)
    for updates in (rng.uniform(0.5, 2, (5000, row_length)).astype(np.float32), np.float32(1.25)):
        expected = table.copy()
        COMBINE[name].at(expected, indices, updates)
        assert_same(_core.ops.ScatterRows(table, indices, updates, name, None), expected)


def test_integer_scatter_division_truncates_and_never_traps():
    table = np.int32([-7, -(2**31)])
    assert_same(_core.ops.ScatterRows(table, [0, 1], [2, -1], "DIV", None), np.int32([-3, -(2**31)]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="zero"):
        _core.ops.ScatterRows(table, [0, 1], [2, 0], "DIV", None)


@pytest.mark.parametrize("density", [0, 0.001, 0.02, 0.5, 0.99, 1])
def test_masks_of_every_density(rng, threads, density):
    for length in (*range(1, 70), 16_384, 16_385, 150_001):
        mask = rng.random(length) < density
        assert_same(tf.where(mask), np.argwhere(mask))
        for row_bytes in (1, 2, 3, 4, 8):
            table = random_bytes(rng, length, row_bytes)
            assert_same(tf.boolean_mask(table, mask), table[mask])


@pytest.mark.parametrize("shape", [(50_001, 1), (1, 50_001), (16_667, 3), (37, 1, 41, 43), (3,) * 10])
def test_where_splits_positions_into_coordinates(rng, shape):
    mask = rng.random(shape) < 0.5
    assert_same(tf.where(mask), np.argwhere(mask))


def test_sizes_that_do_not_fit_int32_are_refused():
    empty = tf.zeros([0, 2**31])
    assert_same(tf.shape(empty, tf.int64), np.int64([0, 2**31]))
    with pytest.raises(tf.errors.InvalidArgumentError, match="int32"):
        tf.shape(empty)


def test_eye_of_bools_and_of_tensor_sizes():
    expected = np.broadcast_to(np.eye(2, 3, dtype=bool), (4, 2, 3))
    assert_same(tf.eye(tf.constant(2), 3, tf.constant([4]), tf.bool), expected)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float16, np.float32, np.float64, np.complex128])
@pytest.mark.parametrize(("grid", "picks"), [((3,), 40_000), ((5, 7), 40_000), ((50, 2, 3), 900), ((300, 300), 50)])
def test_sums_into_tables_both_small_and_large_for_their_updates(rng, threads, dtype, grid, picks):
    table, updates = (rng.integers(-1, 2, (*size, 2)).astype(dtype) for size in (grid, [picks]))
    indices = rng.integers(grid, size=(picks, len(grid)))
    totals = np.zeros_like(table)
    np.add.at(totals, tuple(indices.T), updates)
    assert_same(tf.tensor_scatter_nd_add(table, indices, updates), table + totals)
    assert_same(tf.tensor_scatter_nd_sub(table, indices, updates), table - totals)
