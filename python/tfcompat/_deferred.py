"""Puts off loading most functions until their first use, which halves the time that importing the package takes.

A module-level `__getattr__` could do that too, but would stop the interpreter from specialising every `tf.name`.
Instead, while the package loads, these modules are stand-ins, from which any import gives a function that loads the
real one. So they must export nothing but functions.
"""

import sys
from types import ModuleType
from typing import Any

from tfcompat._core import deferred

_API = """
    activations arranging assertions clipping control_flow convolution counting creation custom_gradients diagonals
    edit_distance effects einsum elementwise embeddings formulas identities indexing layers linalg logs losses mapping
    matrix_functions movement normalization passing pooling_positions precision products protos python_functions random
    random_distributions ranking reductions registered_conversions reshaping segments shape_assertions softmax sorting
    special static_values statistics variable_creators
"""
_SIGNAL = "cosine fourier frames windows"
MODULES = [f"tfcompat._api.{name}" for name in _API.split()] + [f"tfcompat._signal.{name}" for name in _SIGNAL.split()]
MODULES += ["tfcompat._jacobian", "tfcompat._op_schemas", "tfcompat.test._gradients"]


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).setdefault(name, deferred(self.__name__, name))


def remove_stand_ins() -> None:
    """Lets the real modules be imported."""
    for name in MODULES:
        if type(sys.modules.get(name)) is _StandIn:
            del sys.modules[name]


sys.modules.update({name: _StandIn(name) for name in MODULES})
