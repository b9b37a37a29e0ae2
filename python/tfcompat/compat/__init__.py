"""`compat.v2` is the package itself."""

import sys

import tfcompat as v2

__all__ = ["v2"]

sys.modules[f"{__name__}.v2"] = v2
