"""The settings that programs commonly make when they start."""

from __future__ import annotations

from tfcompat.config._devices import (
    PhysicalDevice,
    get_visible_devices,
    list_logical_devices,
    list_physical_devices,
    set_visible_devices,
)

__all__ = [
    "enable_op_determinism",
    "get_visible_devices",
    "list_logical_devices",
    "list_physical_devices",
    "set_memory_growth",
    "set_visible_devices",
]


def enable_op_determinism() -> None:
    """Does nothing, since every op is deterministic already."""


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """Raises ValueError, since only a GPU has this setting. A loop over the GPUs never gets here."""
    raise ValueError(f"set_memory_growth: {device!r} is not a GPU")
