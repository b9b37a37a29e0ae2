"""Modules at the paths of TensorFlow's private ones."""

from tfcompat.python import eager, framework, ops, ragged

__all__ = ["eager", "framework", "ops", "ragged"]
