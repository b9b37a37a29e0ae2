"""Device names. They are parsed and tracked, and all work runs on the CPU whatever they say."""

from __future__ import annotations

from _thread import _local
from typing import Any

from tfcompat.errors import InvalidDeviceError

_FIELDS = ("job", "replica", "task", "device_type", "device_index")

# The types that a name may give without "device:" before them.
_BARE_TYPES = ("CPU", "GPU", "TPU", "CUSTOM", "EPU")


def _optional_int(value: Any) -> int | None:
    return None if value is None else int(value)


def _parse(name: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for part in filter(None, name.split("/")):
        key, *rest = part.split(":")
        if key in ("job", "replica", "task") and len(rest) == 1:
            fields[key] = rest[0]
            continue
        if key == "device" and len(rest) == 2:
            device_type, index = rest
        elif key.upper() in _BARE_TYPES and len(rest) <= 1:
            device_type, index = key.upper(), rest[0] if rest else "*"
        else:
            raise ValueError(f"{part!r} is not a job, replica, task or device")
        if "device_type" in fields:
            raise ValueError("it names two devices")
        fields.update(device_type=device_type, device_index=None if index == "*" else index)
    return fields


class DeviceSpec:
    """The parts of a name such as "/job:worker/replica:0/task:1/device:GPU:0", any of which may be None."""

    __slots__ = ("_device_index", "_device_type", "_job", "_replica", "_task")

    def __init__(
        self,
        job: str | None = None,
        replica: int | None = None,
        task: int | None = None,
        device_type: str | None = None,
        device_index: int | None = None,
    ) -> None:
        self._job = None if job is None else str(job)
        self._replica = _optional_int(replica)
        self._task = _optional_int(task)
        self._device_type = str(device_type).upper() if device_type in ("cpu", "gpu") else device_type
        self._device_index = _optional_int(device_index)

    @property
    def job(self) -> str | None:
        """The name of the job."""
        return self._job

    @property
    def replica(self) -> int | None:
        """The number of the job's replica."""
        return self._replica

    @property
    def task(self) -> int | None:
        """The number of the task."""
        return self._task

    @property
    def device_type(self) -> str | None:
        """The kind of device, such as "CPU"."""
        return self._device_type

    @property
    def device_index(self) -> int | None:
        """The number of the device among those of its kind."""
        return self._device_index

    @classmethod
    def from_string(cls, spec: str | None) -> DeviceSpec:
        """Parses a device name. Raises `errors.InvalidDeviceError` if it is malformed."""
        try:
            return cls(**_parse(spec or ""))
        except ValueError as error:
            raise InvalidDeviceError(None, None, f"{spec!r} is not a device name: {error}") from None

    def parse_from_string(self, spec: str | None) -> DeviceSpec:
        """The same as `from_string`; this spec does not change."""
        return self.from_string(spec)

    def to_string(self) -> str:
        """The canonical name, without the parts that are None."""
        name = "".join(f"/{key}:{value}" for key, value in self._fields().items() if key in _FIELDS[:3])
        if self._device_type is None:
            return name
        return f"{name}/device:{self._device_type}:{'*' if self._device_index is None else self._device_index}"

    def replace(self, **kwargs: Any) -> DeviceSpec:
        """A copy with the given parts changed."""
        return type(self)(**(self._fields() | kwargs))

    def make_merged_spec(self, dev: DeviceSpec) -> DeviceSpec:
        """A copy in which the parts that `dev` has replace this one's."""
        return self.replace(**dev._fields())

    def _fields(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _FIELDS if getattr(self, key) is not None}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeviceSpec) and self.to_string() == other.to_string()

    def __hash__(self) -> int:
        return hash(self.to_string())

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._job, self._replica, self._task, self._device_type, self._device_index)

    def __repr__(self) -> str:
        return f"<DeviceSpec({', '.join(f'{key}={getattr(self, key)}' for key in _FIELDS)})>"


_HOST = DeviceSpec("localhost", 0, 0, "CPU", 0)


class _ThreadState(_local):
    def __init__(self) -> None:
        self.stack: list[DeviceSpec | None] = [None]


_state = _ThreadState()


def current_device_name() -> str:
    """The full name that this thread's `device` blocks select, or "" outside them."""
    spec = _state.stack[-1]
    return "" if spec is None else spec.to_string()


class _DeviceScope:
    __slots__ = ("_spec",)

    def __init__(self, spec: DeviceSpec | None) -> None:
        self._spec = spec

    def __enter__(self) -> None:
        stack = _state.stack
        stack.append(None if self._spec is None else (stack[-1] or _HOST).make_merged_spec(self._spec))

    def __exit__(self, *exception: object) -> None:
        _state.stack.pop()


def device(device_name: str | DeviceSpec | None) -> _DeviceScope:
    """Returns a context that selects a device, filling in parts from the enclosing one. None selects no device.

    Any well-formed name is accepted, and the work runs on the CPU.
    """
    if isinstance(device_name, str):
        return _DeviceScope(DeviceSpec.from_string(device_name))
    if device_name is None or isinstance(device_name, DeviceSpec):
        return _DeviceScope(device_name)
    error = RuntimeError if callable(device_name) else ValueError
    raise error(f"device: device_name must be a string, a DeviceSpec or None, not {device_name!r}")
