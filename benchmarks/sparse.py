"""The sparse suite: each case in TensorFlow's API, and with SciPy's arrays in whichever format is fastest for it.

SciPy runs under the name of NumPy. Its formats are built before the timing starts, and results may stay in any.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from .job import Job, Timed
from .libraries import Library

# The side of a square matrix and its number of entries.
SIZES = {"small": (23, 100), "medium": (3001, 100_000), "large": (100_003, 3_000_000)}
MAX_DENSE_SIDE = 5000

CASES: dict[str, tuple[str, str | None]] = {
    "matmul vector": ("tf.sparse.sparse_dense_matmul(a, vector)", "a @ vector"),
    "matmul": ("tf.sparse.sparse_dense_matmul(a, table)", "a @ table"),
    "matmul adjoint": ("tf.sparse.sparse_dense_matmul(a, table, adjoint_a=True)", "a.T @ table"),
    "to_dense": ("tf.sparse.to_dense(a)", "a.toarray()"),
    "from_dense": ("tf.sparse.from_dense(dense)", "sp.coo_array(dense)"),
    "reorder": ("tf.sparse.reorder(shuffled)", "shuffled.tocsr()"),
    "transpose": ("tf.sparse.transpose(a)", "a.T.tocsr()"),
    "reshape": ("tf.sparse.reshape(a, [1, -1])", "coo.reshape(1, -1)"),
    "add": ("tf.sparse.add(a, b)", "a + b"),
    "maximum": ("tf.sparse.maximum(a, b)", "a.maximum(b)"),
    "multiply column": ("a * vector", "coo.multiply(vector)"),
    "reduce_sum rows": ("tf.sparse.reduce_sum(a, 1)", "a.sum(1)"),
    "reduce_sum columns": ("tf.sparse.reduce_sum(a, 0)", "a.sum(0)"),
    "reduce_max": ("tf.sparse.reduce_max(a, 1)", "a.max(1).toarray().ravel()"),
    "softmax": ("tf.sparse.softmax(a)", None),
    "slice": ("tf.sparse.slice(a, [3, 5], [half, half])", "a[3 : 3 + half, 5 : 5 + half]"),
    "split": ("tf.sparse.split(a, 2, 1)[1]", "[a[:, : half + 1], a[:, half + 1 :]][1]"),
    "concat rows": ("tf.sparse.concat(0, [a, b])", "sp.vstack([a, b])"),
    "concat columns": ("tf.sparse.concat(1, [a, b])", "sp.hstack([a, b])"),
    "retain": ("tf.sparse.retain(a, mask)", None),
    "fill_empty_rows": ("tf.sparse.fill_empty_rows(thin, 1.0)[0]", None),
    "bincount": ("tf.sparse.bincount(ids, axis=-1)", None),
    "segment_mean": ("tf.sparse.segment_mean(table, columns, rows)", None),
    "embedding_lookup_sparse": ("tf.nn.embedding_lookup_sparse(table, ids, a)", None),
    "safe_embedding_lookup_sparse": ("tf.nn.safe_embedding_lookup_sparse(table, ids)", None),
    "sets intersection": ("tf.sets.intersection(ids, other_ids)", None),
    "edit_distance": ("tf.edit_distance(ids, other_ids)", None),
}


def jobs(interfaces: list[str], sizes: list[str], seed: int) -> Iterator[Job]:
    for size in sizes:
        fits = SIZES[size][0] <= MAX_DENSE_SIDE
        yield from (Job("sparse", "eager", size, name, seed) for name in CASES if fits or not name.endswith("_dense"))


@functools.lru_cache(1)
def _arrays(size: str, seed: int) -> tuple[dict[str, np.ndarray], dict[str, tuple[np.ndarray, np.ndarray]]]:
    """The dense inputs, and the coordinates and values of the sparse ones."""
    (side, count), rng = SIZES[size], np.random.default_rng(seed)
    a, b = (np.stack(np.divmod(np.sort(rng.choice(side**2, count, replace=False)), side), 1) for _ in range(2))
    values, order = rng.random(count, np.float32) + np.float32(0.5), rng.permutation(count)
    is_thin = a[:, 0] % 8 != 1
    dense = {
        "table": rng.random((side, 64), np.float32),
        "vector": rng.random((side, 1), np.float32),
        "mask": rng.random(count) < 0.5,
        "rows": a[:, 0].copy(),
        "columns": a[:, 1].copy(),
    }
    if side <= MAX_DENSE_SIDE:
        dense["dense"] = np.zeros((side, side), np.float32)
        dense["dense"][tuple(a.T)] = values
    return dense, {
        "a": (a, values),
        "b": (b, values[order]),
        "coo": (a, values),
        "shuffled": (a[order], values),
        "thin": (a[is_thin], values[is_thin]),
        "ids": (a, a[order, 1]),
        "other_ids": (b, np.where(dense["mask"], a[order, 1], b[order, 1])),
    }


def _scipy_array(name: str, indices: np.ndarray, values: np.ndarray, side: int) -> Any:
    import scipy.sparse

    coo = scipy.sparse.coo_array((values, tuple(indices.T.astype(np.int32, order="C"))), (side, side))
    return coo if name in ("coo", "shuffled") else coo.tocsr()


def _as_arrays(result: Any) -> list[np.ndarray]:
    if hasattr(result, "tocoo"):
        coo = result.tocoo()
        return [np.stack([coo.row, coo.col], 1).astype(np.int64), coo.data]
    return [np.asarray(each) for each in ([result.indices, result.values] if hasattr(result, "indices") else [result])]


def prepare(job: Job, library: Library) -> Timed | None:
    """None where the library has no form of this job."""
    expression = dict(zip(("tf", "numpy"), CASES[job.name], strict=True)).get(library.dialect)
    if expression is None:
        return None
    used, side = compile(expression, job.name, "eval").co_names, SIZES[job.size][0]
    dense, sparse = _arrays(job.size, job.seed)
    names = {**library.modules, "half": side // 2}
    names |= {name: library.from_numpy(dense[name]) for name in used if name in dense}
    if library.dialect == "tf":
        names |= {name: names["tf"].SparseTensor(*sparse[name], (side, side)) for name in used if name in sparse}
    else:
        import scipy.sparse

        names |= {name: _scipy_array(name, *sparse[name], side) for name in used if name in sparse}
        names["sp"] = scipy.sparse
    return Timed(expression, names, lambda: _as_arrays(eval(expression, dict(names))))
