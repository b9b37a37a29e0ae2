"""`tf.GradientTape`."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tfcompat import _core, nest
from tfcompat._core import Tensor, Variable, convert, ops
from tfcompat._jacobian import arranged
from tfcompat._jacobian import rows as stacked_rows
from tfcompat._ragged import RaggedTensor


class UnconnectedGradients(enum.Enum):
    """What to return for a source that the target does not depend on."""

    NONE = "none"
    ZERO = "zero"


_NONE = UnconnectedGradients.NONE


def wants_zeros(unconnected_gradients: UnconnectedGradients | str) -> bool:
    """Whether unconnected sources get zeros. ValueError for an unknown choice."""
    return UnconnectedGradients(unconnected_gradients) is UnconnectedGradients.ZERO


def with_zeros(gradients: list[Any], sources: list[Any]) -> list[Any]:
    """The gradients, with zeros in place of None."""
    return [
        ops.ZerosLike(source) if gradient is None and source is not None else gradient
        for gradient, source in zip(gradients, sources, strict=True)
    ]


class GradientTape(_core.Tape):
    """A context that records the ops on watched tensors, so that their results can be differentiated.

    Trainable variables are watched when they are used, unless `watch_accessed_variables` is False. The tape gives one
    set of gradients and then frees its record, unless it is `persistent`.
    """

    __slots__ = ("__dict__", "__weakref__", "_persistent")

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self._persistent = bool(persistent)
        if not watch_accessed_variables:
            self._ignore_variables()

    def watch(self, tensor: Any) -> None:
        """Starts to follow a tensor or a variable, or all those in a structure."""
        if type(tensor) is Tensor:
            self._watch(tensor)
            return
        for each in tensor if _core.is_operand_list(tensor) else nest.flatten(tensor, expand_composites=True):
            self._watch(each)

    def watched_variables(self) -> tuple[Any, ...]:
        """Returns the variables that the tape follows, in the order in which they were made."""
        return tuple(sorted(self._variables, key=lambda variable: variable._serial))

    @contextmanager
    def stop_recording(self) -> Iterator[None]:
        """A context within the tape's own, in which it records nothing."""
        if not self._is_recording:
            raise RuntimeError("stop_recording: the tape is not recording")
        self.__exit__()
        try:
            yield
        finally:
            self.__enter__()

    def reset(self) -> None:
        """Forgets all that was watched and recorded so far."""
        if not self._is_recording:
            raise ValueError("reset: the tape is not recording")
        self._reset()

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: UnconnectedGradients | str = _NONE,
    ) -> Any:
        """Returns the gradient of the sum of `target`, weighted by `output_gradients`, for each of `sources`."""
        gives_zeros = unconnected_gradients is not _NONE and wants_zeros(unconnected_gradients)
        targets = [target] if type(target) is Tensor else self._targets(target)
        weights = None if output_gradients is None else _weights(output_gradients, targets)
        is_flat = _core.is_operand_list(sources)
        is_leaf = not is_flat and isinstance(sources, (Tensor, Variable))
        flat = [sources] if is_leaf else sources if is_flat else flat_leaves(sources)
        gradients = self._gradient(targets, flat, weights, self._persistent)
        if gives_zeros:
            gradients = with_zeros(gradients, flat)
        if is_flat:
            return gradients if type(sources) is list else tuple(gradients)
        return gradients[0] if is_leaf else with_rows_of(sources, gradients)

    def jacobian(
        self,
        target: Tensor,
        sources: Any,
        unconnected_gradients: UnconnectedGradients | str = _NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """Returns the derivative of each element of `target`, of shape `target.shape + source.shape` for each source.

        Rows are computed together, at most `parallel_iterations` at a time, or else one by one.
        """
        gives_zeros = wants_zeros(unconnected_gradients)
        (target,) = self._targets([target])
        flat = nest.flatten(sources)
        rows = self._rows(target, flat, False, parallel_iterations, experimental_use_pfor)
        return nest.pack_sequence_as(
            sources, [arranged(*pair, target, False, gives_zeros) for pair in zip(rows, flat, strict=True)]
        )

    def batch_jacobian(
        self,
        target: Tensor,
        source: Tensor,
        unconnected_gradients: UnconnectedGradients | str = _NONE,
        parallel_iterations: int | None = None,
        experimental_use_pfor: bool = True,
    ) -> Tensor:
        """Returns the Jacobian of each `target[i]` with respect to `source[i]`, given that the rows are independent.

        As in TensorFlow, the result for an unconnected source is zeros whatever `unconnected_gradients` says.
        """
        wants_zeros(unconnected_gradients)
        (target,) = self._targets([target])
        shapes = target.shape, source.shape
        if any(shape.rank is not None and shape.rank < 2 for shape in shapes) or not shapes[0][:1].is_compatible_with(
            shapes[1][:1]
        ):
            raise ValueError(f"batch_jacobian: shapes {shapes[0]} and {shapes[1]} need rank 2 and one first size")
        (rows,) = self._rows(target, [source], True, parallel_iterations, experimental_use_pfor)
        return arranged(rows, source, target, True, gives_zeros=True)

    def _rows(
        self, target: Tensor, sources: list[Any], has_batch: bool, at_a_time: int | None, is_vectorized: bool
    ) -> list[Tensor | None]:
        def backward(weight: Tensor) -> list[Any]:
            return self._gradient([target], sources, [weight], True)

        if not self._persistent:
            self.__exit__()
        try:
            return stacked_rows(backward, target, has_batch, at_a_time, is_vectorized)
        finally:
            if not self._persistent:
                self._gradient([], [], None, False)

    def _targets(self, target: Any) -> list[Any]:
        if target is None:
            raise TypeError("gradient: the target is None, not a tensor or a structure of tensors")
        targets = nest.flatten(flat_leaves(target), expand_composites=True)
        if any(isinstance(each, Variable) for each in targets):
            targets = [self._read(each) if isinstance(each, Variable) else each for each in targets]
        return targets

    def _read(self, variable: Variable) -> Tensor:
        if self._is_recording or self._is_spent:
            return convert(variable)
        with self:
            return convert(variable)


def flat_leaves(structure: Any) -> list[Any]:
    """The leaves, with each ragged one as its flat values, which are what has a gradient."""
    return [each.flat_values if type(each) is RaggedTensor else each for each in nest.flatten(structure)]


def with_rows_of(sources: Any, gradients: list[Any]) -> Any:
    """The inverse of `flat_leaves`: the gradient of a ragged source has its rows."""
    leaves = [
        source.with_flat_values(gradient) if type(source) is RaggedTensor and gradient is not None else gradient
        for source, gradient in zip(nest.flatten(sources), gradients, strict=True)
    ]
    return nest.pack_sequence_as(sources, leaves)


def _weights(output_gradients: Any, targets: list[Any]) -> list[Tensor | None]:
    if type(output_gradients) is Tensor and len(targets) == 1:
        return [output_gradients]
    weights = output_gradients if _core.is_operand_list(output_gradients) else flat_leaves(output_gradients)
    if len(weights) != len(targets):
        raise ValueError(f"gradient: {len(targets)} targets were given {len(weights)} output gradients")
    return [
        None if weight is None else convert(weight, None, getattr(target, "dtype", None))
        for weight, target in zip(weights, targets, strict=True)
    ]
