"""Graphs, and watching ops as they are made."""

from tfcompat.python.framework import func_graph, op_callbacks

__all__ = ["func_graph", "op_callbacks"]
