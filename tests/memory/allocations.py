"""Builds and loads `allocations.c`. The process must have been started with TFCOMPAT_NO_CACHES=1."""

import contextlib
import ctypes
import gc
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import tfcompat as tf
from tfcompat import _core


def _load():
    source = Path(__file__).with_suffix(".c")
    with tempfile.TemporaryDirectory() as folder:
        target = f"{folder}/allocations.so"
        environment = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", target], env=environment, check=True)
        library = ctypes.PyDLL(target)
    assert library.watch_library(_core.__file__.encode()), "the extension's imports could not be replaced"
    return library


_library = _load()
_blocks, _bytes, _requests, _first, _last = (
    ctypes.c_long.in_dll(_library, name)
    for name in ("live_blocks", "live_bytes", "requests", "first_failure", "last_failure")
)


def live():
    """The blocks and the bytes that the extension holds, once all garbage has gone."""
    while gc.collect():
        pass
    return _blocks.value, _bytes.value


@contextlib.contextmanager
def failing(number, and_later_ones=False):
    """Fails the block's allocation of this number, from 1. Yields a list that says afterwards whether it came."""
    came = []
    _requests.value, _first.value, _last.value = 0, number, sys.maxsize if and_later_ones else number
    try:
        yield came
    finally:
        _last.value = 0
        came += [True] * (_requests.value >= number)


def _check_counting():
    before = live()[0]
    tensor = tf.constant(1.0)
    assert live()[0] == before + 1, "an allocation was not seen"
    del tensor
    assert live()[0] == before, "the caches are on"


_check_counting()
