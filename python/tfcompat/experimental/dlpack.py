"""Exchanging arrays with other libraries through DLPack. Both directions copy, since tensors never change."""

from typing import Any

from tfcompat import _core


def to_dlpack(tf_tensor: _core.Tensor) -> Any:
    """Returns a capsule with a copy of the tensor."""
    return _core.to_dlpack(tf_tensor, False, False)


def from_dlpack(dlcapsule: Any) -> _core.Tensor:
    """Returns a copy of the array in a capsule, which is used up, or of an object that has `__dlpack__`."""
    if hasattr(dlcapsule, "__dlpack__"):
        try:
            dlcapsule = dlcapsule.__dlpack__(max_version=(1, 0))
        except TypeError:  # The producer, such as NumPy 1.26, is older than DLPack 1.
            dlcapsule = dlcapsule.__dlpack__()
    return _core.from_dlpack(dlcapsule)
