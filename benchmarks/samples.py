"""Enough of a result to tell a wrong one, small enough to pass between processes."""

from typing import Any

import numpy as np

COUNT = 64
# Relative to the largest value. Wide enough for peers whose long float32 sums drift.
TOLERANCE, HALF_TOLERANCE = 5e-3, 5e-2


def take(array: np.ndarray) -> dict[str, Any]:
    values = array.flat[np.random.default_rng(0).integers(array.size, size=COUNT)] if array.size else array.ravel()
    parts = np.concatenate([values.real, values.imag]) if array.dtype.kind == "c" else values
    # Libraries differ in the width that they give to positions and counts.
    dtype = "integer" if array.dtype.kind in "iu" else array.dtype.name
    return {"dtype": dtype, "shape": list(array.shape), "values": parts.astype(float).tolist()}


def difference(samples: list[dict[str, Any]], others: list[dict[str, Any]]) -> str | None:
    """How two libraries' results differ, or None if they agree."""
    if len(samples) != len(others):
        return f"{len(samples)} results against {len(others)}"
    for got, want in zip(samples, others, strict=True):
        if (got["dtype"], got["shape"]) != (want["dtype"], want["shape"]):
            return f"{got['dtype']}{got['shape']} against {want['dtype']}{want['shape']}"
        tolerance = 0 if want["dtype"] == "integer" else HALF_TOLERANCE if "16" in want["dtype"] else TOLERANCE
        values = np.array(want["values"])
        allowed = tolerance * np.abs(values[np.isfinite(values)]).max(initial=0)
        if not np.allclose(got["values"], values, 0, allowed, equal_nan=True):
            return f"values differ by more than {allowed:.3g}"
    return None
