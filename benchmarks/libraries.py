"""How each library is imported, and how arrays get into and out of it."""

import functools
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .job import AWKWARD, XLA


class Library(NamedTuple):
    """`dialect` says which of a case's expressions the library runs; `modules` are the names those use."""

    dialect: str
    modules: dict[str, Any]
    from_numpy: Callable[[np.ndarray], Any]
    to_numpy: Callable[[Any], np.ndarray] = np.asarray
    uses_xla: bool = False

    @property
    def can_trace(self) -> bool:
        return self.dialect in ("tf", "jax")

    def compiled(self, function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        if self.dialect == "jax":
            return self.modules["jax"].jit(function, **options)
        return self.modules["tf"].function(function, jit_compile=self.uses_xla, **options)


@functools.cache
def load(name: str) -> Library:
    module = importlib.import_module("tensorflow" if name == XLA else name)
    if name == "numpy":
        import scipy.special

        return Library("numpy", {"np": np, "special": scipy.special}, np.asarray)
    if name == AWKWARD:
        return Library(AWKWARD, {"ak": module}, np.asarray)
    if name == "torch":
        modules = {"torch": module, "F": module.nn.functional}
        return Library("torch", modules, module.tensor, lambda tensor: tensor.detach().numpy())
    if name == "jax":
        import jax.scipy.special

        jax.config.update("jax_enable_x64", True)  # or 64-bit cases would run in 32 bits
        return Library("jax", {"jax": jax, "np": jax.numpy, "special": jax.scipy.special}, jax.numpy.asarray)
    return Library("tf", {"tf": module}, module.constant, uses_xla=name == XLA)
