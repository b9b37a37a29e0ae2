"""The devices that there are, and the settings for threads and functions."""

from __future__ import annotations

from typing import NamedTuple

from tfcompat import _core
from tfcompat.config import threading

__all__ = [
    "LogicalDevice",
    "PhysicalDevice",
    "functions_run_eagerly",
    "list_logical_devices",
    "list_physical_devices",
    "run_functions_eagerly",
    "threading",
]


class PhysicalDevice(NamedTuple):
    """A piece of hardware."""

    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    """A device whose name can be given to `device`."""

    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """Returns the hardware of the given type, or of any. There is one CPU and nothing else."""
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """Returns the devices of the given type, or of any. There is one CPU and nothing else."""
    return [LogicalDevice("/device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def run_functions_eagerly(run_eagerly: bool) -> None:
    """Sets whether every `tf.function`, in every thread, just calls its Python function. That helps with debugging."""
    _core.run_functions_eagerly(bool(run_eagerly))


def functions_run_eagerly() -> bool:
    """Returns the setting of `run_functions_eagerly`."""
    return _core.functions_run_eagerly()
