"""Random ops for the ops suite. Each library draws other numbers, so only shapes and dtypes can be compared.

The expressions name `rng`, a `numpy.random.Generator`, and `key`, a JAX key.
"""

from collections.abc import Iterator

from .op_cases import Case


def _draw(name: str, tf: str, numpy: str, torch: str, jax: str) -> Case:
    expressions = (each.format("(rows, columns)") for each in (tf, numpy, torch, jax))
    return Case(f"random {name}", *expressions, has_gradient=False)


def cases() -> Iterator[Case]:
    yield _draw(
        "uniform",
        "tf.random.uniform({})",
        "rng.random({}, np.float32)",
        "torch.rand({})",
        "jax.random.uniform(key, {})",
    )
    yield _draw(
        "integers",
        "tf.random.uniform({}, 0, 1000, tf.int32)",
        "rng.integers(0, 1000, {}, np.int32)",
        "torch.randint(0, 1000, {}, dtype=torch.int32)",
        "jax.random.randint(key, {}, 0, 1000, np.int32)",
    )
    yield _draw(
        "normal",
        "tf.random.normal({})",
        "rng.standard_normal({}, np.float32)",
        "torch.randn({})",
        "jax.random.normal(key, {})",
    )
    yield Case(
        "dropout",
        "tf.nn.dropout(x, 0.25)",
        "np.where(rng.random(x.shape, np.float32) >= 0.25, x * (4 / 3), 0)",
        "F.dropout(x, 0.25)",
        "np.where(jax.random.bernoulli(key, 0.75, x.shape), x * (4 / 3), 0)",
    )
