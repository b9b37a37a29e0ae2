"""Lets the usual call of a shim go straight to its op."""

from collections.abc import Callable
from typing import TypeVar

from tfcompat._core import direct

_Shim = TypeVar("_Shim")


def direct_for(op: str, *sources: str | None, first_is: tuple[type, ...] = ()) -> Callable[[_Shim], _Shim]:
    """Declares that a shim is `op` of the parameters named in `sources`, where None is an attribute's default.

    That is relied on only if the other parameters have their defaults, no required input is None, and the op's first
    argument has one of the types `first_is`, if those are given. Any other call, and any that fails, runs the shim.
    """
    return lambda shim: direct(shim, op, sources, first_is)
