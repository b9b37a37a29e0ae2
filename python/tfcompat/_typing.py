"""Names for what the public functions accept."""

from typing import Any, TypeAlias

# Anything that `convert_to_tensor` takes: a tensor, a variable, an array, a scalar or nested lists of them.
TensorLike: TypeAlias = Any

# Anything that `as_dtype` takes.
DTypeLike: TypeAlias = Any

# Anything that `TensorShape` takes.
ShapeLike: TypeAlias = Any

# The types of arguments that can be passed to an op as attributes.
PYTHON_NUMBERS = frozenset((int, float))
