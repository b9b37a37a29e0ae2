"""How each library is imported, and how arrays get into and out of it."""

import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from .job import AWKWARD, ONE_THREAD, SUBJECT, VARIANTS, XLA


@dataclass(frozen=True, eq=False)
class Library:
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


def _torch(torch: Any) -> Library:
    """PyTorch exchanges bfloat16 with NumPy only as bits."""

    def from_numpy(array: np.ndarray) -> Any:
        is_bfloat16 = array.dtype == ml_dtypes.bfloat16
        return torch.tensor(array.view(np.int16)).view(torch.bfloat16) if is_bfloat16 else torch.tensor(array)

    def to_numpy(tensor: Any) -> np.ndarray:
        if tensor.dtype == torch.bfloat16:
            return tensor.detach().view(torch.int16).numpy().view(ml_dtypes.bfloat16)
        return tensor.detach().numpy()

    return Library("torch", {"torch": torch, "F": torch.nn.functional}, from_numpy, to_numpy)


@functools.cache
def load(name: str) -> Library:
    module = importlib.import_module("tensorflow" if name == XLA else SUBJECT if name in VARIANTS else name)
    if name == ONE_THREAD:
        module.config.threading.set_intra_op_parallelism_threads(1)
    if name == "numpy":
        import scipy.special

        return Library("numpy", {"np": np, "special": scipy.special}, np.asarray)
    if name == AWKWARD:
        return Library(AWKWARD, {"ak": module}, np.asarray)
    if name == "torch":
        return _torch(module)
    if name == "jax":
        import jax.scipy.special

        jax.config.update("jax_enable_x64", True)  # or 64-bit cases would run in 32 bits
        return Library("jax", {"jax": jax, "np": jax.numpy, "special": jax.scipy.special}, jax.numpy.asarray)
    return Library("tf", {"tf": module}, module.constant, uses_xla=name == XLA)
