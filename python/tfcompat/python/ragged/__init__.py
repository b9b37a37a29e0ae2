"""Another path to `python.ops.ragged`."""

import sys

from tfcompat.python.ops.ragged import ragged_array_ops

__all__ = ["ragged_array_ops"]

sys.modules[f"{__name__}.ragged_array_ops"] = ragged_array_ops
