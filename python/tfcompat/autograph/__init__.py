"""Control over how `tf.function` turns Python's control flow on tensors into graph nodes."""

from tfcompat.autograph import experimental

__all__ = ["experimental"]
