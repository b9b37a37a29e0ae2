"""The kernels that write whole blocks, against Python's lists, on every instruction set."""

import os
import subprocess
import sys

import numpy as np
import pytest

import tfcompat as tf
from tfcompat import _core


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32", "int64", "complex128", "object"])
@pytest.mark.parametrize(("count", "longest", "inner"), [(7, 3, ()), (60, 70, ()), (40, 9, (3,)), (4000, 20, ())])
def test_rows_move_as_lists_do(dtype, count, longest, inner):
    rng = np.random.default_rng(count)
    lengths = rng.integers(longest + 1, size=count)
    values = rng.integers(1, 100, (lengths.sum(), *inner))
    values = values.astype("S").astype(object) if dtype == "object" else values.astype(dtype)
    x = tf.RaggedTensor.from_row_lengths(values, lengths)
    rows, picks, fill = x.to_list(), rng.integers(count, size=count), values.flat[0]
    assert tf.gather(x, picks).to_list() == [rows[pick] for pick in picks]
    assert tf.tile(x, [2, 3, *[1] * len(inner)]).to_list() == [row * 3 for row in rows] * 2
    assert tf.concat([x, x[::-1]], 1).to_list() == [a + b for a, b in zip(rows, rows[::-1], strict=True)]
    for key in (np.s_[1:], np.s_[-5:-1], np.s_[::-1], np.s_[-2:1:-3], np.s_[:: 2**70], np.s_[-(2**70) :: 2]):
        assert x[:, key].to_list() == [row[key] for row in rows]
    padded, item = x.to_tensor(fill), np.full(inner, fill, dtype).tolist()
    assert padded.numpy().tolist() == [row + [item] * (lengths.max() - len(row)) for row in rows]
    assert tf.RaggedTensor.from_tensor(padded, lengths).to_list() == rows
    firsts = [row[:1] * len(row) for row in rows]
    assert tf.broadcast_to(padded[:, :1], tf.shape(x)).to_list() == firsts


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
def test_ranges(dtype):
    rng = np.random.default_rng(0)
    bounds = *rng.integers(-60, 60, (2, 5000)), rng.choice([-3, -1, 1, 2], 5000)
    got = tf.ragged.range(*(each.astype(dtype) for each in bounds))
    assert got.to_list() == [list(range(*each)) for each in zip(*bounds, strict=True)]


def _random_rows(count, longest, inner=(), dtype="float64", splits_dtype="int64"):
    rng = np.random.default_rng(count)
    lengths = rng.integers(longest + 1, size=count).astype(splits_dtype)
    values = (3 * rng.standard_normal((lengths.sum(), *inner))).astype(dtype)
    return tf.RaggedTensor.from_row_lengths(values, lengths), np.split(values, lengths.cumsum()[:-1])


SHAPES = [(5, 2, ()), (300, 40, ()), (9000, 20, ()), (200, 9, (3,)), (6, 30000, ())]


@pytest.mark.parametrize("dtype", ["int32", "int64", "float32", "float64"])
@pytest.mark.parametrize("shape", SHAPES)
def test_reductions_along_and_across_rows(shape, dtype):
    x, rows = _random_rows(*shape, dtype)
    limits = np.iinfo(dtype) if "int" in dtype else np.finfo(dtype)
    for reduce, ufunc, empty in [
        (tf.reduce_sum, np.add, 0),
        (tf.reduce_max, np.maximum, limits.min),
        (tf.reduce_min, np.minimum, limits.max),
    ]:
        along = [ufunc.reduce(row, initial=empty) for row in rows]
        np.testing.assert_allclose(reduce(x, 1), along, atol=1e-3)
        across = np.full((max(map(len, rows)), *shape[2]), empty, dtype)
        for row in rows:
            ufunc(across[: len(row)], row, out=across[: len(row)])
        np.testing.assert_allclose(reduce(x, 0), across, atol=5e-3)
    means = [row.mean(0) if len(row) else np.full(shape[2], np.nan) for row in rows]
    np.testing.assert_allclose(tf.reduce_mean(x, 1), means, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_softmax_of_rows(shape):
    x, rows = _random_rows(*shape)
    wanted = np.concatenate([row - np.log(np.exp(row).sum(0)) for row in rows if len(row)])
    np.testing.assert_allclose(tf.nn.log_softmax(x, 1).values, wanted, atol=1e-12)
    np.testing.assert_allclose(tf.nn.softmax(x + 800, 1).values, np.exp(wanted), rtol=1e-10)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: tf.nn.softmax(x).values,
        lambda x: tf.nn.log_softmax(x).values,
        *[lambda x, f=f: f(x, 0) for f in (tf.reduce_sum, tf.reduce_prod, tf.reduce_max, tf.reduce_min)],
    ],
)
def test_gradients_of_softmax_and_columns(function):
    x, _ = _random_rows(4, 3, splits_dtype="int32")
    computed, numerical = tf.test.compute_gradient(lambda v: function(x.with_values(v)), [x.values], 1e-6)
    np.testing.assert_allclose(computed, numerical, atol=1e-6)


@pytest.mark.parametrize("splits_dtype", ["int32", "int64"])
@pytest.mark.parametrize(("count", "longest"), [(3, 1), (40_000, 1), (40_000, 9), (50, 300)])
def test_partitions_of_many_rows(count, longest, splits_dtype):
    x, rows = _random_rows(count, longest, splits_dtype=splits_dtype)
    lengths = np.array(list(map(len, rows)), splits_dtype)
    np.testing.assert_array_equal(x.row_splits, np.append(0, lengths.cumsum()))
    ids = np.arange(count, dtype=splits_dtype).repeat(lengths)
    np.testing.assert_array_equal(x.value_rowids(), ids)
    np.testing.assert_array_equal(tf.RaggedTensor.from_value_rowids(x.values, ids, count).row_splits, x.row_splits)
    np.testing.assert_array_equal(tf.concat([x, x[1:]], 0).row_lengths(), np.append(lengths, lengths[1:]))
    assert tf.ragged.boolean_mask(x, x > 0).to_list() == [row[row > 0].tolist() for row in rows]


@pytest.mark.parametrize("at", [0, 16_384, 39_998])
def test_one_bad_entry_among_many_rows_is_found(at):
    values, ones = np.zeros(40_000), np.ones(40_000, np.int64)
    bad = ones.copy()
    bad[at : at + 2] = -1, 3
    with pytest.raises(ValueError, match=f"row {at} would run backwards"):
        tf.RaggedTensor.from_row_lengths(values, bad)
    with pytest.raises(ValueError, match=f"row {at} would run backwards"):
        tf.RaggedTensor.from_row_splits(values, np.append(0, bad.cumsum()))
    with pytest.raises(ValueError, match=f"at position {at} "):
        tf.RaggedTensor.from_value_rowids(values, bad * np.arange(1, 40_001))
    with pytest.raises(ValueError, match="would run backwards"):
        tf.RaggedTensor.from_row_lengths(values, ones << 62)
    with pytest.raises(tf.errors.InvalidArgumentError, match="row -1 is not in"):
        tf.gather(tf.RaggedTensor.from_row_lengths(values, ones), bad)
    with pytest.raises(ValueError, match="from 0 to 5 by 0"):
        tf.ragged.range(0, 5, bad + 1)


@pytest.mark.parametrize("name", [name for name in _core.instruction_sets() if name != _core.active_instruction_set()])
def test_other_instruction_sets(name):
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "not instruction_sets"]
    subprocess.run(command, env=os.environ | {"TFCOMPAT_ISA": name}, check=True)
