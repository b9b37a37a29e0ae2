"""The arrays and constants that the expressions of the ops suite name."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

# Odd sides, so that no library is spared its vector tails: about 100, 1e5 and 1e7 elements.
MATRICES = {"small": (9, 11), "medium": (317, 315), "large": (3163, 3161)}
CUBES = {"small": (3, 5, 7), "medium": (45, 47, 49), "large": (213, 215, 217)}
IMAGE_SIDES = {"small": 2, "medium": 90, "large": 914}
PRODUCT_SIDES = {"small": 9, "medium": 317, "large": 1201}


def constants(size: str) -> dict[str, Any]:
    rows, columns = MATRICES[size]
    side = IMAGE_SIDES[size]
    return {"rows": rows, "columns": columns, "count": rows * columns, "side": side, "half": side // 2}


def _makers(size: str, rng: np.random.Generator) -> dict[str, Callable[[], np.ndarray]]:
    matrix = rows, columns = MATRICES[size]
    count, side, product = rows * columns, IMAGE_SIDES[size], PRODUCT_SIDES[size]
    thin = (count // 3, 3)

    def floats(*shape: int, low: float = -1, high: float = 1, dtype: type = np.float32) -> Callable[[], np.ndarray]:
        return lambda: (rng.random(shape, np.float32) * (high - low) + low).astype(dtype, copy=False)

    def integers(*shape: int, low: int = 0, high: int, dtype: type = np.int64) -> Callable[[], np.ndarray]:
        return lambda: rng.integers(low, high, shape, dtype)

    def booleans(*shape: int, share: float = 0.5) -> Callable[[], np.ndarray]:
        return lambda: rng.random(shape, np.float32) < share

    def distributions() -> np.ndarray:
        weights = rng.random(matrix, np.float32)
        return weights / weights.sum(1, keepdims=True)

    def definite(*shape: int, dtype: type) -> np.ndarray:
        square = floats(*shape, dtype=dtype)()
        return square + square.swapaxes(-1, -2) + 2 * shape[-1] * np.eye(shape[-1], dtype=dtype)

    return {
        "x": floats(*matrix),
        "y": floats(*matrix),
        "positive": floats(*matrix, low=0.5, high=2),
        "near_one": floats(*matrix, low=0.9999, high=1.0001),
        "x16": floats(*matrix, dtype=np.float16),
        "x64": floats(*matrix, dtype=np.float64),
        "positive64": floats(*matrix, low=0.5, high=2, dtype=np.float64),
        "xc": lambda: floats(rows, 2 * columns)().view(np.complex64),
        "xi": integers(*matrix, low=-1000, high=1000, dtype=np.int32),
        "yi": integers(*matrix, low=1, high=1000, dtype=np.int32),
        "x8": integers(*matrix, high=256, dtype=np.uint8),
        "row": floats(columns),
        "column": floats(rows, 1),
        "flat": floats(count),
        "thin": floats(*thin),
        "triple": floats(3),
        "cube": floats(*CUBES[size]),
        "spaced": floats(rows, 1, columns),
        "images": floats(4, side, side, 3),
        "mask": booleans(*matrix),
        "other_mask": booleans(*matrix),
        # No early answer, so every library reads the whole input.
        "all_true": booleans(*matrix, share=2),
        "all_false": booleans(*matrix, share=0),
        "row_mask": booleans(rows),
        "column_mask": booleans(columns),
        "thin_mask": booleans(thin[0]),
        "row_ids": integers(rows, high=rows),
        "column_ids": integers(columns, high=columns),
        "flat_ids": integers(count, high=count),
        "thin_ids": integers(thin[0], high=thin[0]),
        "batch_ids": integers(*matrix, high=columns),
        "pairs": integers(count // 2, 2, high=min(matrix)),
        "labels": integers(rows, high=columns),
        "lengths": integers(rows, high=columns + 1),
        "targets": distributions,
        "a": floats(product, product),
        "b": floats(product, product),
        "a64": floats(product, product, dtype=np.float64),
        "stacked": floats(max(count // 64, 2), 8, 8),
        "definite": lambda: definite(product, product, dtype=np.float64),
        "definite_stack": lambda: definite(max(count // 64, 2), 8, 8, dtype=np.float32),
        "mixing": floats(3, 3),
    }


NAMES = frozenset(_makers("small", np.random.default_rng()))


def make(name: str, size: str, seed: int) -> np.ndarray:
    """The same array in every process, whichever other inputs were made before it."""
    return _makers(size, np.random.default_rng([seed, zlib.crc32(name.encode())]))[name]()
