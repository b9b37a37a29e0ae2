"""The devices that there are, and the settings for threads."""

from __future__ import annotations

from typing import NamedTuple

from tfcompat.config import threading

__all__ = ["LogicalDevice", "PhysicalDevice", "list_logical_devices", "list_physical_devices", "threading"]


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
