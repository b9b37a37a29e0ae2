"""Ragged tensors go to and come from pyarrow, Polars and Awkward Array."""

import gc

import numpy as np
import pytest

import tfcompat as tf

pa, pl, ak = map(pytest.importorskip, ("pyarrow", "polars", "awkward"))
from_arrow = tf.RaggedTensor.from_arrow

LISTS = {
    "numbers": [[1.5, 2.0], [], [3.0], [4.0, 5.0, 6.0]],
    "nested": [[[1], [2, 3]], [], [[], [4]], [[5, 6]]],
    "bools": [[True] * 7, [], [False, True, True], [False, True]],
    "bytes": [[b"a", b""], [], [b"longer than twelve bytes"], [b"\0"]],
    "all empty": [[], [], [], []],
}
every_list = pytest.mark.parametrize("rows", LISTS.values(), ids=LISTS)


@every_list
@pytest.mark.parametrize("splits_dtype", [tf.int32, tf.int64])
def test_export(rows, splits_dtype):
    x = tf.ragged.constant(rows, row_splits_dtype=splits_dtype)
    array, series, tail = pa.array(x), pl.Series(x), pa.array(x[2:])
    del x
    gc.collect()
    array.validate(full=True)
    assert array.to_pylist() == series.to_list() == ak.from_arrow(array).to_list() == rows
    assert tail.to_pylist() == rows[2:]


@every_list
@pytest.mark.parametrize("library", [pa.array, pl.Series, ak.Array])
@pytest.mark.parametrize("part", [slice(None), slice(2, 4), slice(1, 3), slice(4, 4)], ids=str)
def test_import(rows, library, part):
    assert from_arrow(library(rows)[part]).to_list() == rows[part]


@every_list
def test_chunks(rows):
    array = pa.array(rows)
    assert from_arrow(pa.chunked_array([array[3:], array[:0], array[:2]])).to_list() == rows[3:] + rows[:2]
    assert from_arrow(pl.concat([pl.Series(rows)] * 2, rechunk=False)).to_list() == rows * 2
    assert from_arrow(pa.chunked_array([], array.type)).shape[0] == 0


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint64", "float16", "float32", "float64"])
def test_dtypes_and_fixed_sizes_survive(dtype):
    inner = tf.RaggedTensor.from_row_lengths(np.arange(12, dtype=dtype).reshape(6, 2), [1, 0, 3, 2])
    x = tf.RaggedTensor.from_uniform_row_length(inner, 2)
    array = pa.array(x)
    back = from_arrow(pa.chunked_array([array[:1], array[1:]]), tf.int32)
    assert (back.dtype, back.row_splits.dtype) == (x.dtype, tf.int32)
    assert (back.shape.as_list(), back.to_list()) == ([2, 2, None, 2], x.to_list())


def test_text_becomes_utf8():
    assert from_arrow(pa.array([["é"]])).to_list() == from_arrow(pl.Series([["é"]])).to_list() == [["é".encode()]]


@pytest.mark.parametrize("library", [pa.array, pl.Series, ak.Array])
@pytest.mark.parametrize(("rows", "place"), [([[1], None], "1 along axis 0"), ([[1], [2, None]], "2 along axis 1")])
def test_nulls_are_named(library, rows, place):
    with pytest.raises(ValueError, match=f"entry {place} is null"):
        from_arrow(library(rows))
    assert from_arrow(library(rows)[:1]).to_list() == [[1]]


@pytest.mark.parametrize(
    "value",
    [[[1]], pa.array([1]), pa.array([[{"a": 1}]]), pa.array([["a"]], pa.list_(pa.dictionary(pa.int8(), pa.string())))],
)
def test_other_types_are_refused(value):
    with pytest.raises(TypeError, match="from_arrow"):
        from_arrow(value)


def test_complex_numbers_are_refused():
    with pytest.raises(TypeError, match="complex128"):
        pa.array(tf.ragged.constant([[1j]]))
