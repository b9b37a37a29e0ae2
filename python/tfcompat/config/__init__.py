"""The devices that there are, and the settings for threads and functions."""

from __future__ import annotations

from tfcompat import _core
from tfcompat.config import experimental, threading
from tfcompat.config._devices import (
    LogicalDevice,
    PhysicalDevice,
    get_soft_device_placement,
    get_visible_devices,
    list_logical_devices,
    list_physical_devices,
    set_soft_device_placement,
    set_visible_devices,
)

__all__ = [
    "LogicalDevice",
    "PhysicalDevice",
    "experimental",
    "functions_run_eagerly",
    "get_soft_device_placement",
    "get_visible_devices",
    "list_logical_devices",
    "list_physical_devices",
    "run_functions_eagerly",
    "set_soft_device_placement",
    "set_visible_devices",
    "threading",
]


def run_functions_eagerly(run_eagerly: bool) -> None:
    """Sets whether every `tf.function`, in every thread, just calls its Python function. That helps with debugging."""
    _core.run_functions_eagerly(bool(run_eagerly))


def functions_run_eagerly() -> bool:
    """Returns the setting of `run_functions_eagerly`."""
    return _core.functions_run_eagerly()
