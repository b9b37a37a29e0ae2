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


@pytest.mark.parametrize("name", [name for name in _core.instruction_sets() if name != _core.active_instruction_set()])
def test_other_instruction_sets(name):
    command = [sys.executable, "-m", "pytest", "-q", __file__, "-k", "not instruction_sets"]
    subprocess.run(command, env=os.environ | {"TFCOMPAT_ISA": name}, check=True)
