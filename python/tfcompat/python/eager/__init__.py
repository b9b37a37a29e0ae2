"""Running ops, one at a time or as traced functions."""

from tfcompat.python.eager import cancellation, context, def_function, execute, function

__all__ = ["cancellation", "context", "def_function", "execute", "function"]
