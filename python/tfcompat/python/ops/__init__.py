"""Functions at the paths of TensorFlow's private op modules."""

from tfcompat.python.ops import ragged

__all__ = ["ragged"]
