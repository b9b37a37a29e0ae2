"""Objects that are called with a shape and a dtype, and return the first value of a variable."""

from __future__ import annotations

from typing import Any

from tfcompat._api import random
from tfcompat._api.conversion import constant
from tfcompat._api.creation import ones, zeros
from tfcompat._core import Tensor
from tfcompat._dtypes import as_dtype, float32
from tfcompat._typing import DTypeLike, TensorLike
from tfcompat._variables import Variable


class _Initializer:
    def get_config(self) -> dict[str, Any]:
        """Returns the arguments that `from_config` needs."""
        return {}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Any:
        """Returns an initializer like the one that gave `config`."""
        return cls(**{key: value for key, value in config.items() if key != "dtype"})

    def _shape_to_fill(self, shape: TensorLike, options: dict[str, Any]) -> TensorLike:
        if unknown := options.keys() - {"partition_shape", "partition_offset"}:
            raise TypeError(f"{type(self).__name__}: unknown keyword arguments {sorted(unknown)}")
        return options.get("partition_shape", shape)

    def _require(self, is_supported: bool, dtype: DTypeLike) -> None:
        if not is_supported:
            raise ValueError(f"{type(self).__name__}: dtype {as_dtype(dtype).name} is not supported")


class zeros_initializer(_Initializer):
    """Makes zeros."""

    def __call__(self, shape: TensorLike, dtype: DTypeLike = float32, **kwargs: Any) -> Tensor:
        self._require(as_dtype(dtype).is_numeric or as_dtype(dtype).is_bool, dtype)
        return zeros(self._shape_to_fill(shape, kwargs), dtype)


class ones_initializer(_Initializer):
    """Makes ones."""

    def __call__(self, shape: TensorLike, dtype: DTypeLike = float32, **kwargs: Any) -> Tensor:
        self._require(as_dtype(dtype).is_numeric or as_dtype(dtype).is_bool, dtype)
        return ones(self._shape_to_fill(shape, kwargs), dtype)


class constant_initializer(_Initializer):
    """Makes `constant(value, dtype, shape)`, from a number, a list or an array."""

    def __init__(self, value: Any = 0, support_partition: bool = False) -> None:
        if value is None or isinstance(value, (Tensor, Variable, dict)):
            raise TypeError(f"constant_initializer: value must be a number, a list or an array, not {value!r}")
        self.value, self.support_partition = value, support_partition

    def __call__(self, shape: TensorLike, dtype: DTypeLike = None, **kwargs: Any) -> Tensor:
        self._shape_to_fill(shape, kwargs)
        if kwargs and not self.support_partition:
            raise ValueError(f"constant_initializer: {sorted(kwargs)} can be given only with support_partition")
        return constant(self.value, dtype, shape)

    def get_config(self) -> dict[str, Any]:
        """Returns the arguments that `from_config` needs."""
        return {"value": self.value}


class random_uniform_initializer(_Initializer):
    """Makes uniform numbers. With a seed, every call gives the same ones."""

    def __init__(self, minval: TensorLike = -0.05, maxval: TensorLike = 0.05, seed: int | None = None) -> None:
        self.minval, self.maxval, self.seed = minval, maxval, seed

    def __call__(self, shape: TensorLike, dtype: DTypeLike = float32, **kwargs: Any) -> Tensor:
        self._require(as_dtype(dtype).is_floating or as_dtype(dtype).is_integer, dtype)
        shape = self._shape_to_fill(shape, kwargs)
        if self.seed is None:
            return random.uniform(shape, self.minval, self.maxval, dtype)
        return random.stateless_uniform(shape, [self.seed, 0], self.minval, self.maxval, dtype)

    def get_config(self) -> dict[str, Any]:
        """Returns the arguments that `from_config` needs."""
        return {"minval": self.minval, "maxval": self.maxval, "seed": self.seed}


class random_normal_initializer(_Initializer):
    """Makes normally distributed numbers. With a seed, every call gives the same ones."""

    def __init__(self, mean: TensorLike = 0.0, stddev: TensorLike = 0.05, seed: int | None = None) -> None:
        self.mean, self.stddev, self.seed = mean, stddev, seed

    def __call__(self, shape: TensorLike, dtype: DTypeLike = float32, **kwargs: Any) -> Tensor:
        self._require(as_dtype(dtype).is_floating, dtype)
        shape = self._shape_to_fill(shape, kwargs)
        if self.seed is None:
            return random.normal(shape, self.mean, self.stddev, dtype)
        return random.stateless_normal(shape, [self.seed, 0], self.mean, self.stddev, dtype)

    def get_config(self) -> dict[str, Any]:
        """Returns the arguments that `from_config` needs."""
        return {"mean": self.mean, "stddev": self.stddev, "seed": self.seed}
