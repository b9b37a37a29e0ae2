"""The class of one trace of a function."""

from tfcompat._concrete_function import ConcreteFunction

__all__ = ["ConcreteFunction"]
