"""Prefixes for the names of variables and ops."""

from __future__ import annotations

from _thread import _local

from tfcompat._core import current_graph


class _ThreadState(_local):
    def __init__(self) -> None:
        self.prefixes = [""]


_state = _ThreadState()


class name_scope:
    """A context that adds `name` and a slash to this thread's prefix, and gives the result to `as`.

    A name that ends in a slash replaces the prefix, and an empty one clears it. In a graph, a repeated name gets a
    number.
    """

    __slots__ = ("_name",)

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise ValueError(f"name_scope: name must be a string, not {name!r}")
        self._name = name

    @property
    def name(self) -> str:
        """The name as it was given."""
        return self._name

    def __enter__(self) -> str:
        name, prefixes = self._name, _state.prefixes
        if not name or name[-1] == "/":
            prefix = name
        elif unique_scope := getattr(current_graph(), "_unique_scope", None):
            prefix = unique_scope(prefixes[-1], name) + "/"
        else:
            prefix = f"{prefixes[-1]}{name}/"
        prefixes.append(prefix)
        return prefix

    def __exit__(self, *exception: object) -> None:
        _state.prefixes.pop()

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self._name,)


def get_current_name_scope() -> str:
    """Returns this thread's prefix without its last slash."""
    return _state.prefixes[-1].rstrip("/")


def current_prefix() -> str:
    """This thread's prefix."""
    return _state.prefixes[-1]
