"""Sorting and ranking, at the lengths and values where the kernels change their ways."""

import numpy as np
import pytest

import tfcompat as tf


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_sorting_every_short_length(dtype):
    rng = np.random.default_rng(0)
    for length in range(1_100):
        x = rng.integers(-length, length + 1, length).astype(dtype)
        np.testing.assert_array_equal(tf.sort(x), np.sort(x))


def test_sorting_keeps_every_bit_pattern():
    bits = np.random.default_rng(0).integers(2**32, size=50_000, dtype=np.uint32)
    np.testing.assert_array_equal(np.sort(tf.sort(bits.view(np.float32)).numpy().view(np.uint32)), np.sort(bits))


def test_unique_finds_values_that_appear_late():
    x = np.zeros(400_000, np.int64)
    x[[70_000, 70_001, 399_999]] = 5, 5, 6
    x[200_000:260_000] = np.arange(60_000) << 32
    y, idx, counts = (each.numpy() for each in tf.unique_with_counts(x))
    _, first, want_counts = np.unique(x, return_index=True, return_counts=True)
    np.testing.assert_array_equal(y, x[np.sort(first)])
    np.testing.assert_array_equal(y[idx], x)
    np.testing.assert_array_equal(counts, want_counts[np.argsort(first)])


@pytest.mark.parametrize("k", [1, 40, 900])
@pytest.mark.parametrize("dtype", [np.int32, np.uint64])
def test_top_k_of_ordered_and_extreme_rows(k, dtype):
    ramp, limits = np.arange(70_000, dtype=dtype), np.iinfo(dtype)
    x = np.stack([ramp, ramp[::-1], ramp % 16, np.full_like(ramp, limits.max), np.full_like(ramp, limits.min)])
    np.testing.assert_array_equal(tf.math.top_k(x, k).indices, np.argsort(~x, kind="stable")[:, :k])


@pytest.mark.parametrize("length", [20, 60, 700, 4097, 30_000])
@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint64])
def test_argsort_of_keys_that_differ_at_any_bits(dtype, length):
    rng, width = np.random.default_rng(0), 8 * np.dtype(dtype).itemsize
    for bits in ([], [0, 1, 2], [width - 1], [0, 1, width - 1], [0, 9, 18, width // 2, width - 2], range(width)):
        mask = np.uint64(sum(1 << bit for bit in bits))
        x = (rng.integers(2**64, size=(2, length), dtype=np.uint64) & mask).astype(dtype)
        np.testing.assert_array_equal(tf.argsort(x), np.argsort(x, kind="stable"))
        np.testing.assert_array_equal(tf.argsort(x, direction="DESCENDING"), np.argsort(~x, kind="stable"))


@pytest.mark.parametrize("span", [3, 5, 1024, 1025, 5000])
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_sorting_few_values_at_the_ends_of_the_range(dtype, span):
    limits = np.iinfo(dtype)
    offsets = np.random.default_rng(0).integers(span, size=(5, 20_000)).astype(dtype)
    with_outlier = np.append(offsets, dtype(limits.min))
    for x in (limits.min + offsets, limits.max - offsets, offsets[0] - dtype(2), with_outlier):
        np.testing.assert_array_equal(tf.sort(x), np.sort(x))
