"""What TensorFlow keeps under this name."""

from tfcompat.experimental import dlpack

__all__ = ["dlpack"]
