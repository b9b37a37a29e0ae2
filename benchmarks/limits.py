"""How fast this machine could do a case's unavoidable work, measured by the bare loops of `limits.c`."""

import ctypes
import functools
import os
import subprocess
import tempfile
import time
from pathlib import Path

THREADS = min(256, len(os.sched_getaffinity(0)))
FINISHED_SHARE = 0.85
CACHED_BYTES = 4 << 20  # Below this, writing past the cache never wins.
POOL_SPIN_SECONDS = 0.001


@functools.cache
def _loops() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        source, built = Path(__file__).with_suffix(".c"), Path(folder, "limits.so")
        flags = "-O3", "-march=native", "-D_GNU_SOURCE", "-shared", "-fPIC", "-pthread"
        subprocess.run(["cc", *flags, source, "-o", built], check=True)
        loops = ctypes.CDLL(str(built))
    loops.stream_seconds.argtypes = ctypes.c_int64, ctypes.c_int64, ctypes.c_int, ctypes.c_int
    loops.stream_seconds.restype = loops.peak_flops.restype = ctypes.c_double
    return loops


@functools.cache
def peak_flops() -> float:
    """In float32, on every core."""
    return _loops().peak_flops(THREADS)


def stream_seconds(read: int, written: int) -> float:
    """The best of the ways to move so many bytes: in the cache on one core or all, or else also past the cache."""
    time.sleep(POOL_SPIN_SECONDS)
    ways = [(THREADS, False), (1, False) if read + written < CACHED_BYTES else (THREADS, True)]
    return min(_loops().stream_seconds(read, written, threads, bypasses) for threads, bypasses in ways)


def least_seconds(flops: float, bytes_moved: tuple[int, int]) -> float:
    return max(flops / peak_flops() if flops else 0, stream_seconds(*bytes_moved) if any(bytes_moved) else 0)


def description() -> str:
    size = 400 << 20
    read, write, copy = (size / stream_seconds(*parts) / 1e9 for parts in ((size, 0), (0, size), (size // 2,) * 2))
    return (
        f"Memory reads at {read:.0f} GB/s, writes at {write:.0f} GB/s and copies at {copy:.0f} GB/s (both ways "
        f"counted). Arithmetic peaks at {peak_flops() / 1e9:.0f} GFLOPS in float32."
    )
