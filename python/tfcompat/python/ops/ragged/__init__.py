"""Functions on ragged tensors."""

from tfcompat.python.ops.ragged import ragged_array_ops

__all__ = ["ragged_array_ops"]
