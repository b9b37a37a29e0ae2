"""Running ops one at a time."""

from tfcompat.python.eager import cancellation, context, execute

__all__ = ["cancellation", "context", "execute"]
