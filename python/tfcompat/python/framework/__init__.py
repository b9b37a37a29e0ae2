"""Watching ops as they are made."""

from tfcompat.python.framework import op_callbacks

__all__ = ["op_callbacks"]
