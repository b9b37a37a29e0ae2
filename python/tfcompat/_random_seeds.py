"""How the global seed and an op's own seed become the attributes `seed`, `seed2` and `stream` of a random op."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from tfcompat._core import executing_eagerly, ops

_MODULUS = 2**31 - 1
_DEFAULT_GLOBAL_SEED = 87654321

# The streams of `csrc/ops/random.c`.
_SHARED_STREAM, _PASSING_STREAM = 0, -1
_node_streams = itertools.count(1)

_UNSEEDED = (0, 0, _SHARED_STREAM)


def _reduced(seed: Any) -> int:
    if isinstance(seed, (str, bytes)):
        raise TypeError(f"a random seed must be an integer, not {seed!r}")
    return int(seed) % _MODULUS


class Seeds:
    """A global seed, and the seeds that it hands to ops that have none."""

    def __init__(self, seed: Any) -> None:
        import random  # Most programs that import this module never set a seed.

        self.seed = _reduced(seed)
        # These are the values of `randint(0, 2**31 - 1)`, for a fifth of its cost.
        words = map(random.Random(int(seed)).getrandbits, itertools.repeat(32))
        self.eager: Iterator[int] = filter(_MODULUS.__ge__, words)
        self.traced: Iterator[int] = itertools.count()


current: Seeds | None = None


def set_global_seed(seed: Any) -> None:
    """Sets or, for None, removes the global seed, and rewinds every stream."""
    global current
    current = None if seed is None else Seeds(seed)
    if executing_eagerly():
        ops.RewindRandomStreams()


def attributes(seed: Any) -> tuple[int, int, int]:
    """The attributes for one call of a random op whose own seed is `seed`, or None."""
    seeds = current
    if seed is not None:
        first, second = seeds.seed if seeds else _DEFAULT_GLOBAL_SEED, _reduced(seed)
        stream = _SHARED_STREAM if executing_eagerly() else next(_node_streams)
    elif seeds is None:
        return _UNSEEDED
    elif executing_eagerly():
        first, second, stream = seeds.seed, next(seeds.eager) % _MODULUS, _PASSING_STREAM
    else:
        first, second, stream = seeds.seed, next(seeds.traced), next(_node_streams)
    return first, second if first or second else _MODULUS, stream  # Two zeros would mean no seed.
