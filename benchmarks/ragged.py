"""The ragged suite: rows of 0 to 20 float32 values, beside TensorFlow and Awkward Array.

Awkward can put off a gather or a slice by pointing into the old values, so those results are packed like the others.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .job import Job, Timed
from .libraries import Library

ROWS = {"small": 10, "large": 100_000}
LONGEST = 20

# The expression for `tf`, and that for Awkward if it has one.
CASES = {
    "from_row_lengths": ("tf.RaggedTensor.from_row_lengths(values, lengths)", "ak.unflatten(values, lengths)"),
    "from_row_splits": ("tf.RaggedTensor.from_row_splits(values, splits)", None),
    "from_value_rowids": ("tf.RaggedTensor.from_value_rowids(values, ids)", None),
    "from_tensor": ("tf.RaggedTensor.from_tensor(padded, lengths)", None),
    "constant": ("tf.ragged.constant(lists)", "ak.values_astype(ak.Array(lists), 'float32')"),
    "to_tensor": ("x.to_tensor()", "ak.to_numpy(ak.fill_none(ak.pad_none(x, width, clip=True), zero))"),
    "row_lengths": ("x.row_lengths()", "ak.num(x)"),
    "value_rowids": ("x.value_rowids()", None),
    "range": ("tf.ragged.range(lengths)", "ak.local_index(x)"),
    "tile": ("tf.tile(x, [2, 2])", "ak.concatenate([ak.concatenate([x, x], 1)] * 2)"),
    "concat rows": ("tf.concat([x, x], 0)", "ak.concatenate([x, x])"),
    "concat within rows": ("tf.concat([x, x], 1)", "ak.concatenate([x, x], 1)"),
    "gather": ("tf.gather(x, picks)", "ak.to_packed(x[picks])"),
    "slice rows": ("x[1:-1]", "ak.to_packed(x[1:-1])"),
    "slice within rows": ("x[:, 1:5]", "ak.to_packed(x[:, 1:5])"),
    "reverse": ("tf.reverse(x, [1])", "ak.to_packed(x[:, ::-1])"),
    "boolean_mask": ("tf.ragged.boolean_mask(x, mask)", "ak.to_packed(x[mask])"),
    "reduce_sum": ("tf.reduce_sum(x, 1)", "ak.sum(x, 1)"),
    "reduce_sum of columns": ("tf.reduce_sum(x, 0)", "ak.sum(x, 0)"),
    "reduce_max": ("tf.reduce_max(filled, 1)", "ak.max(filled, 1, mask_identity=False)"),
    "reduce_mean": ("tf.reduce_mean(filled, 1)", "ak.values_astype(ak.mean(filled, axis=1), 'float32')"),
    "softmax": ("tf.nn.softmax(x)", "ak.values_astype(ak.softmax(x, -1), 'float32')"),
    "cumsum": ("tf.cumsum(x, 1)", None),
    "add column": ("x + column", "x + column[:, 0]"),
    "add": ("x + x", "x + x"),
}

# For the cases that only stream memory: how many times they read, and write, all the values and all the splits.
STREAMED = {
    "add": ((1, 0), (1, 0)),
    "concat rows": ((1, 1), (2, 2)),
    "range": ((0, 1), (2, 1)),  # An int64 counts as two values.
    "from_row_lengths": ((0, 1), (0, 1)),
}


def jobs(interfaces: list[str], sizes: list[str], seed: int) -> Iterator[Job]:
    """Always eager, whatever `interfaces` holds."""
    return (Job("ragged", "eager", size, name, seed) for size in sizes if size in ROWS for name in CASES)


def _inputs(job: Job, library: Library) -> dict[str, Any]:
    rng, count = np.random.default_rng(job.seed), ROWS[job.size]
    lengths = rng.integers(LONGEST + 1, size=count)
    splits = np.concatenate([[0], lengths.cumsum()])
    values = rng.standard_normal(splits[-1], np.float32)
    arrays = {
        "values": values,
        "lengths": lengths,
        "splits": splits,
        "ids": np.arange(count).repeat(lengths),
        "picks": rng.integers(count, size=count),
        "padded": rng.standard_normal((count, LONGEST), np.float32),
        "column": rng.standard_normal((count, 1), np.float32),
    }
    modules = library.modules
    build = modules["ak"].unflatten if "ak" in modules else modules["tf"].RaggedTensor.from_row_lengths
    return {name: library.from_numpy(array) for name, array in arrays.items()} | {
        "x": build(values, lengths),
        "mask": build(values > 0, lengths),
        "filled": build(values, lengths[lengths > 0]),
        "lists": [row.tolist() for row in np.split(values, splits[1:-1])] if job.name == "constant" else None,
        "width": int(lengths.max()),
        "zero": np.float32(0),
    }


def _as_arrays(result: Any, library: Library) -> list[np.ndarray]:
    if hasattr(result, "row_splits"):
        return [np.asarray(result.values), np.asarray(result.row_lengths())]
    if (ak := library.modules.get("ak")) and isinstance(result, ak.Array) and result.ndim > 1:
        return [np.asarray(ak.flatten(result)), np.asarray(ak.num(result))]
    return [np.asarray(result)]


def prepare(job: Job, library: Library) -> Timed | None:
    """None where the library has no form of this job. Awkward's dialect is "awkward", with the module as `ak`."""
    expression = dict(zip(("tf", "awkward"), CASES[job.name], strict=True)).get(library.dialect)
    if expression is None:
        return None
    names = library.modules | _inputs(job, library)
    sizes = [library.to_numpy(names[part]).nbytes for part in ("values", "splits")]
    read, written = (int(np.dot(times, sizes)) for times in STREAMED.get(job.name, [(0, 0)] * 2))
    return Timed(
        expression, names, lambda: _as_arrays(eval(expression, dict(names)), library), bytes_moved=(read, written)
    )
