"""Control over how variables are made."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from tfcompat._variables import creators


@contextlib.contextmanager
def variable_creator_scope(variable_creator: Callable[..., Any]) -> Iterator[None]:
    """A context in which this thread's `Variable(...)` returns `variable_creator(next_creator, **arguments)`.

    `next_creator(**arguments)` calls the creator of the enclosing scope, or else makes the variable.
    """
    outer = creators.active
    creators.active = (*outer, variable_creator)
    try:
        yield
    finally:
        creators.active = outer
