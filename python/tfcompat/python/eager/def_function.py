"""`tf.function`, and the class of what it returns."""

from tfcompat._api.functions import function
from tfcompat._function import Function

__all__ = ["Function", "function"]
