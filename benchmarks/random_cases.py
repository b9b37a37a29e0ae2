"""The random suite. Each library draws other numbers, so only shapes and dtypes are compared.

The expressions name `rng`, a `numpy.random.Generator`; `key`, a JAX key; and `generator`, TensorFlow's.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .job import Job, Timed
from .libraries import Library

MATRICES = {"small": (9, 11), "medium": (317, 315), "large": (3163, 3161)}
DIALECTS = "tf", "numpy", "torch", "jax"
# An expression for each dialect, or None where the library has no such function.
CASES: dict[str, tuple[str | None, ...]] = {
    "uniform": (
        "tf.random.uniform(shape)",
        "rng.random(shape, np.float32)",
        "torch.rand(shape)",
        "jax.random.uniform(key, shape, np.float32)",
    ),
    "integers": (
        "tf.random.uniform(shape, 0, 1000, tf.int32)",
        "rng.integers(0, 1000, shape, np.int32)",
        "torch.randint(0, 1000, shape, dtype=torch.int32)",
        "jax.random.randint(key, shape, 0, 1000, np.int32)",
    ),
    "normal": (
        "tf.random.normal(shape)",
        "rng.standard_normal(shape, np.float32)",
        "torch.randn(shape)",
        "jax.random.normal(key, shape, np.float32)",
    ),
    "normal from a generator": (
        "generator.normal(shape)",
        "rng.standard_normal(shape, np.float32)",
        "torch.randn(shape)",
        "jax.random.normal(key, shape, np.float32)",
    ),
    "truncated normal": (
        "tf.random.truncated_normal(shape)",
        None,
        "torch.nn.init.trunc_normal_(torch.empty(shape))",
        "jax.random.truncated_normal(key, -2, 2, shape, np.float32)",
    ),
    "dropout": (
        "tf.nn.dropout(x, 0.25)",
        "np.where(rng.random(shape, np.float32) >= 0.25, x * (4 / 3), 0)",
        "F.dropout(x, 0.25)",
        "np.where(jax.random.uniform(key, shape, np.float32) >= 0.25, x * (4 / 3), 0)",
    ),
    "shuffle rows": (
        "tf.random.shuffle(x)",
        "rng.permutation(x)",
        "x[torch.randperm(shape[0])]",
        "jax.random.permutation(key, x)",
    ),
    "shuffle a vector": (
        "tf.random.shuffle(flat)",
        "rng.permutation(flat)",
        "flat[torch.randperm(len(flat))]",
        "jax.random.permutation(key, flat)",
    ),
    "categorical, one a row": (
        "tf.random.categorical(x, 1)",
        "(x + rng.gumbel(size=shape)).argmax(1, keepdims=True)",
        "torch.multinomial(x.softmax(1), 1, True)",
        "jax.random.categorical(key, x)[:, None]",
    ),
    "categorical, many a row": (
        "tf.random.categorical(x, shape[1])",
        None,
        "torch.multinomial(x.softmax(1), shape[1], True)",
        None,
    ),
    "gamma": (
        "tf.random.gamma([], positive)",
        "rng.standard_gamma(positive, dtype=np.float32)",
        "torch._standard_gamma(positive)",
        "jax.random.gamma(key, positive, dtype=np.float32)",
    ),
    "poisson, low rates": (
        "tf.random.poisson([], positive)",
        "rng.poisson(positive).astype(np.float32)",
        "torch.poisson(positive)",
        "jax.random.poisson(key, positive).astype(np.float32)",
    ),
    "poisson, high rates": (
        "tf.random.poisson([], large)",
        "rng.poisson(large).astype(np.float32)",
        "torch.poisson(large)",
        "jax.random.poisson(key, large).astype(np.float32)",
    ),
}


def jobs(interfaces: list[str], sizes: list[str], seed: int) -> Iterator[Job]:
    """Cases run on tensors, whatever `interfaces` holds."""
    return (Job("random", "eager", size, name, seed) for size in sizes for name in CASES)


def prepare(job: Job, library: Library) -> Timed | None:
    expression = CASES[job.name][DIALECTS.index(library.dialect)]
    if expression is None:
        return None
    rng, shape = np.random.default_rng(job.seed), MATRICES[job.size]
    unit = rng.random(shape, np.float32)
    arrays = {"x": 2 * unit - 1, "flat": unit.ravel(), "positive": 5 * unit + 0.5, "large": 500 * unit + 20}
    names: dict[str, Any] = {name: library.from_numpy(array) for name, array in arrays.items() if name in expression}
    names |= {"rng": rng, "shape": shape, **library.modules}
    if library.dialect == "tf":
        names["generator"] = names["tf"].random.Generator.from_seed(job.seed)
    if library.dialect == "jax":
        names["key"] = names["jax"].random.key(job.seed)
        expression = f"({expression}).block_until_ready()"
    # Zeros stand for the samples, which leaves their shape and dtype to be compared.
    return Timed(expression, names, lambda: [np.zeros_like(library.to_numpy(eval(expression, dict(names))))])
