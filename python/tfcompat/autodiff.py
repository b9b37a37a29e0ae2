"""Automatic differentiation, in reverse and in forward mode."""

from __future__ import annotations

from typing import Any

from tfcompat import _core, nest
from tfcompat._core import Tensor, Variable, convert, ops
from tfcompat._tape import GradientTape, UnconnectedGradients, wants_zeros, with_zeros

__all__ = ["ForwardAccumulator", "GradientTape"]


def _followed(primal: Any) -> Tensor:
    return primal.handle if isinstance(primal, Variable) else primal


class ForwardAccumulator(_core.Accumulator):
    """A context in which each result gets its derivative along `tangents`, the direction in which `primals` move."""

    def __init__(self, primals: Any, tangents: Any) -> None:
        nest.assert_same_structure(primals, tangents, check_types=False)
        flat = nest.flatten(primals)
        if len(set(map(id, flat))) < len(flat):
            raise ValueError("ForwardAccumulator: a primal is listed twice")
        for primal, tangent in zip(flat, nest.flatten(tangents), strict=True):
            if not isinstance(primal, (Tensor, Variable)):
                raise ValueError(f"ForwardAccumulator: {primal!r} is not a tensor or a variable")
            tangent = convert(tangent, primal.dtype)
            if tangent.shape != primal.shape:
                tangent = ops.BroadcastTo(tangent, ops.Shape(primal))
            self._set_tangent(_followed(primal), tangent)

    def jvp(self, primals: Any, unconnected_gradients: UnconnectedGradients | str = UnconnectedGradients.NONE) -> Any:
        """Returns the derivative of each tensor in a structure."""
        flat = nest.flatten(primals)
        tangents = [self._tangent(_followed(primal)) for primal in flat]
        return nest.pack_sequence_as(
            primals, with_zeros(tangents, flat) if wants_zeros(unconnected_gradients) else tangents
        )
