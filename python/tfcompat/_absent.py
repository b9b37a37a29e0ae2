"""What a program is told when it asks for a part of TensorFlow that is not here."""

from __future__ import annotations

from typing import NoReturn

import tfcompat

# One that comes to be provided must leave this list, or its placeholder would hide it.
NAMESPACES = (
    *("audio", "data", "distribute", "dtensor", "estimator", "feature_column", "graph_util", "image", "initializers"),
    *("io", "keras", "lite", "lookup", "losses", "metrics", "mlir", "optimizers", "profiler", "quantization", "queue"),
    *("saved_model", "strings", "summary", "sysconfig", "tpu", "train", "xla"),
)


def explanation(name: str) -> str:
    """The message for a dotted name that is not provided."""
    return (
        f"tfcompat does not provide {name}. docs/migration.md in its manual says which parts of TensorFlow it has, "
        "and `python -m tfcompat --check PATH` lists what a program needs beyond them"
    )


class Absent:
    """Stands in the place of a namespace, to explain why nothing can be had from it. It is false."""

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(name if name.startswith("_") else explanation(f"tf.{self._name}.{name}"))

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"<{explanation(f'tf.{self._name}')}>"


# A `__getattr__` in the package would stop CPython from specialising `tf.add`, which slows every small op by a fifth.
# Being set from here, the placeholders stay hidden from type checkers.
vars(tfcompat).update({name: Absent(name) for name in NAMESPACES})
