"""Named containers of variables."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from tfcompat import _name_scope
from tfcompat._structure import KINDS, LEAF, children
from tfcompat._variables import Variable


def _snake_case(name: str) -> str:
    """Splits before a capital that follows a small letter or digit, or that starts a word after an acronym."""
    letters = []
    for before, letter, after in zip(" " + name, name, name[1:] + " ", strict=False):
        if letter.isupper() and (before.islower() or before.isdigit() or (before != " " and after.islower())):
            letters.append("_")
        letters.append(letter.lower())
    return "".join(letters)


class Module:
    """A base class that finds the variables and modules held in its attributes, at any depth of nesting."""

    def __init__(self, name: str | None = None) -> None:
        if name is None:
            name = _snake_case(type(self).__name__)
        elif not (str.isidentifier(name) and name.isascii()):
            raise ValueError(f"Module: name must be an ASCII Python identifier, not {name!r}")
        self._name = name
        with _name_scope.name_scope(name) as prefix:
            self._name_scope = _name_scope.name_scope(prefix)

    @property
    def name(self) -> str:
        """The name that was given, or else the class's name in snake case."""
        return self._name

    @property
    def name_scope(self) -> _name_scope.name_scope:
        """The scope of this module's name, within the scope where it was made."""
        return self._name_scope

    @property
    def variables(self) -> tuple[Variable, ...]:
        """Its own variables in the order of their attributes' names, then those of each submodule in turn."""
        return tuple(_members(self, Variable))

    @property
    def trainable_variables(self) -> tuple[Variable, ...]:
        """Those of `variables` that are trainable."""
        return tuple(variable for variable in _members(self, Variable) if variable.trainable)

    @property
    def non_trainable_variables(self) -> tuple[Variable, ...]:
        """Those of `variables` that are not trainable."""
        return tuple(variable for variable in _members(self, Variable) if not variable.trainable)

    @property
    def submodules(self) -> tuple[Module, ...]:
        """The modules that it holds, and those that they hold."""
        return tuple(_members(self, Module))

    @classmethod
    def with_name_scope(cls, method: Callable[..., Any]) -> Callable[..., Any]:
        """Decorates a method so that it runs in the module's `name_scope`."""

        @wraps(method)
        def _scoped(self: Module, *args: Any, **kwargs: Any) -> Any:
            with self.name_scope:
                return method(self, *args, **kwargs)

        return _scoped


def _members(root: Module, wanted: type) -> list[Any]:
    """The instances of `wanted` that a module reaches, each once."""
    found = []
    seen = {id(root): root}  # Holding the values keeps their ids from being reused.
    modules = [root]
    while modules:
        attributes = vars(modules.pop())
        pending = [attributes[key] for key in sorted(attributes, reverse=True)]
        submodules = []
        while pending:
            value = pending.pop()
            if id(value) in seen:
                continue
            seen[id(value)] = value
            if isinstance(value, wanted):
                found.append(value)
            if isinstance(value, Module):
                submodules.append(value)
            elif (kind := KINDS[type(value)]) != LEAF:
                pending += reversed(list(children(value, kind)))
        modules += reversed(submodules)
    return found
