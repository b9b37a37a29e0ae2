"""The one device, and the settings that concern it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

_is_cpu_visible = True
_is_placement_soft = True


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


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """Returns the hardware of the given type, or of any, that `set_visible_devices` has not hidden."""
    return list_physical_devices(device_type) if _is_cpu_visible else []


def set_visible_devices(devices: PhysicalDevice | Sequence[PhysicalDevice], device_type: str | None = None) -> None:
    """Hides the other hardware of the given type, or of any. Work runs on the CPU even if that is hidden."""
    global _is_cpu_visible
    listed = [devices] if isinstance(devices, PhysicalDevice) else list(devices)
    for device in listed:
        if device not in list_physical_devices(device_type):
            raise ValueError(f"set_visible_devices: {device!r} is not among {list_physical_devices(device_type)}")
    if list_physical_devices(device_type):
        _is_cpu_visible = bool(listed)


def get_soft_device_placement() -> bool:
    """Returns the setting of `set_soft_device_placement`, which is True at first."""
    return _is_placement_soft


def set_soft_device_placement(enabled: bool) -> None:
    """Records whether work may move from a device that cannot do it. It runs on the CPU in either case."""
    global _is_placement_soft
    _is_placement_soft = bool(enabled)
