"""How the global seed and an op's own seed become the attributes `seed`, `seed2` and `stream` of a random op."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Iterator
from typing import Any

from tfcompat._core import current_graph, executing_eagerly, ops

_MODULUS = 2**31 - 1
_DEFAULT_GLOBAL_SEED = 87654321

# The streams of `csrc/ops/random/generator.h`.
_SHARED_STREAM, _PASSING_STREAM = 0, -1
_node_streams = itertools.count(1)

_UNSEEDED = (0, 0, _SHARED_STREAM)


def _reduced(seed: Any) -> int:
    if isinstance(seed, (str, bytes)):
        raise TypeError(f"a random seed must be an integer, not {seed!r}")
    return int(seed) % _MODULUS


class Seeds:
    """A global seed, and the seeds that it hands to eager ops that have none."""

    def __init__(self, seed: Any) -> None:
        import random  # Most programs that import this module never set a seed.

        self.seed = _reduced(seed)
        # These are the values of `randint(0, 2**31 - 1)`, for a fifth of its cost.
        words = map(random.Random(int(seed)).getrandbits, itertools.repeat(32))
        self.eager: Iterator[int] = filter(_MODULUS.__ge__, words)


current: Seeds | None = None
# Whether an op without a seed of its own may get one. If not, callers can skip `attributes`.
may_be_seeded = False

_traced_seeds: weakref.WeakKeyDictionary[Any, Iterator[int]] = weakref.WeakKeyDictionary()
_seeds_outside_functions = itertools.count(2**30)


def _outermost_function() -> Any:
    """The graph whose seeds the ops being traced share, so that those of a loop's body do not repeat the others."""
    graph: Any = current_graph()
    if not getattr(graph, "building_function", False):
        return None
    while graph.outer_graph.building_function:
        graph = graph.outer_graph
    return graph


def set_global_seed(seed: Any) -> None:
    """Sets or, for None, removes the global seed, and rewinds every stream. In a trace it sets only that trace's."""
    global current, may_be_seeded
    if executing_eagerly():
        current = None if seed is None else Seeds(seed)
        may_be_seeded = seed is not None
        ops.RewindRandomStreams()
    elif (graph := _outermost_function()) is not None:
        graph.seed, may_be_seeded = None if seed is None else _reduced(seed), True


def attributes(seed: Any) -> tuple[int, int, int]:
    """The attributes for one call of a random op whose own seed is `seed`, or None."""
    first, op_seeds = (current.seed, current.eager) if current else (None, _seeds_outside_functions)
    if executing_eagerly():
        stream = _PASSING_STREAM if seed is None else _SHARED_STREAM
    else:
        stream, op_seeds = next(_node_streams), _seeds_outside_functions
        if (graph := _outermost_function()) is not None:
            first = None if graph.seed is None else _reduced(graph.seed)
            op_seeds = _traced_seeds.setdefault(graph, itertools.count())
    if first is None:
        if seed is None:
            return _UNSEEDED
        first = _DEFAULT_GLOBAL_SEED
    second = next(op_seeds) % _MODULUS if seed is None else _reduced(seed)
    return first, second if first or second else _MODULUS, stream  # Two zeros would mean no seed.
