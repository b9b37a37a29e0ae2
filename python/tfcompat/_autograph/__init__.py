"""AutoGraph: Python's control flow on tensors, as graph nodes.

A function is compiled again with its statements in place (`rewrite`), so that on Python values it runs as it always
did. Each `if` and loop first shows its condition to the call's `Frame`. Only if that is a tensor are the statement's
blocks compiled as functions of their own, over the same variables, and *staged*: traced by `cond` or `while_loop`.
"""

from tfcompat._autograph.conversion import converted, converted_source

__all__ = ["converted", "converted_source"]
