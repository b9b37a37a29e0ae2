"""The base of values that are made of several tensors."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any


class CompositeTensor(ABC):
    """A value that `nest` takes apart and puts together again when asked to expand composites."""

    __slots__ = ()

    @abstractmethod
    def _components(self) -> Any:
        """The tensors that it is made of, in any structure."""

    @abstractmethod
    def _with_components(self, components: Any) -> CompositeTensor:
        """A value like this one, made of `components`, which have the structure of `_components()`."""

    @property
    def _type_spec(self) -> Any:
        """The TypeSpec that it fits. Only a composite that has one can be an argument of a traced function."""
        raise TypeError(f"{type(self).__name__} has no TypeSpec")
