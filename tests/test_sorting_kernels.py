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
