"""Modules at the paths of TensorFlow's private ones."""

from tfcompat.python import eager, framework

__all__ = ["eager", "framework"]
