"""Calls as trees that can be damaged, shown and run on any tensors."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(eq=False)
class Fed:
    """An array that is passed as a tensor: an input of the graph, and a source of gradients."""

    array: np.ndarray

    def __repr__(self):
        array = self.array
        return f"{array.dtype}{list(array.shape)}{array.ravel().tolist() if 0 < array.size <= 24 else ''}"


@dataclass(eq=False)
class Call:
    """Its arguments may hold, at any depth, `Fed` arrays and other calls."""

    name: str
    function: object
    positional: list
    keywords: dict = field(default_factory=dict)

    def __repr__(self):
        parts = [*map(repr, self.positional), *(f"{name}={value!r}" for name, value in self.keywords.items())]
        return f"{self.name}({', '.join(parts)})"


def children(node):
    if isinstance(node, Call):
        return [*node.positional, *node.keywords.values()]
    if isinstance(node, slice):
        return [node.start, node.stop, node.step]
    return list(node) if type(node) in (list, tuple) else []


def with_children(node, items):
    if isinstance(node, Call):
        count = len(node.positional)
        return Call(node.name, node.function, items[:count], dict(zip(node.keywords, items[count:], strict=True)))
    return slice(*items) if isinstance(node, slice) else type(node)(items)


def map_fed(node, function):
    """A copy of the tree with `function(fed)` in the place of each `Fed`."""
    if isinstance(node, Fed):
        return function(node)
    items = children(node)
    return with_children(node, [map_fed(item, function) for item in items]) if items else node


def fed_arrays(node):
    return [node.array] if isinstance(node, Fed) else [array for item in children(node) for array in fed_arrays(item)]


def evaluate(node, tensors):
    """Runs the tree, taking the value of each `Fed` from the iterator `tensors`."""
    if isinstance(node, Fed):
        return next(tensors)
    if items := children(node):
        node = with_children(node, [evaluate(item, tensors) for item in items])
    return node.function(*node.positional, **node.keywords) if isinstance(node, Call) else node
