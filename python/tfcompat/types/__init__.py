"""Types for annotations and `isinstance`."""

from tfcompat.types import experimental

__all__ = ["experimental"]
