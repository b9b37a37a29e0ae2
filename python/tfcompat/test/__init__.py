"""Tools for testing programs."""

from __future__ import annotations

from typing import Any

from tfcompat.test._gradients import compute_gradient

__all__ = [
    "TestCase",
    "compute_gradient",
    "gpu_device_name",
    "is_built_with_cuda",
    "is_built_with_gpu_support",
    "is_built_with_rocm",
    "is_built_with_xla",
    "is_gpu_available",
    "main",
]


def __getattr__(name: str) -> Any:
    if name != "TestCase":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from tfcompat.test._case import TestCase  # unittest takes longer to import than this whole package.

    return TestCase


def main(argv: list[str] | None = None) -> None:
    """Runs the tests of the main module with `unittest`, and exits."""
    import unittest

    unittest.main(argv=argv)


def gpu_device_name() -> str:
    """Returns "", as there is no GPU."""
    return ""


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: tuple[int, int] | None = None) -> bool:
    """Returns False."""
    return False


def is_built_with_gpu_support() -> bool:
    """Returns False."""
    return False


is_built_with_cuda = is_built_with_rocm = is_built_with_xla = is_built_with_gpu_support
