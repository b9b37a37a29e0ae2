"""Repeats each workload, and checks that memory and reference counts stay flat."""

import contextlib
import gc
import sys

import tfcompat as tf

from . import allocations
from .workloads import run_each

# What the extension hands out references to. One too few would be as bad as one too many.
SHARED = (None, True, False, (), NotImplemented, tf.Tensor, tf.TensorShape, tf.Variable, tf.GradientTape, tf.Graph)
SHARED += (tf.float32, tf.float64, tf.int32, tf.int64, tf.bool, tf.string, tf.errors.InvalidShapeError)
ROUNDS = 4 if sys.version_info >= (3, 11) else 12  # Python 3.10 takes longer to stop allocating for itself.


def _measures():
    blocks, size = allocations.live()
    sys._clear_type_cache()
    counts = {f"references to {each}": sys.getrefcount(each) for each in SHARED}
    return {"blocks": blocks, "KiB": size >> 10, "Python's blocks": sys.getallocatedblocks(), **counts}


def _attempt(call):
    with contextlib.suppress(Exception):
        call()


def _check_flat(step, repeats, what):
    """Caches may fill for a while, but a leak shows in every round, at least once for each two steps."""
    step()
    before = _measures()
    for rounds in range(1, ROUNDS + 1):
        for _ in range(repeats):
            step()
        after = _measures()
        changes = {name: after[name] - count for name, count in before.items()}
        drift = {name: change for name, change in changes.items() if abs(change) >= repeats / 2}
        if not drift:
            return rounds * repeats
        before = after
    raise AssertionError(f"{repeats} {what} changed {drift}")


def repeat(workload, repeats):
    gc.collect()
    gc.freeze()
    runs = _check_flat(lambda: _attempt(workload()[0]), repeats, "runs from scratch")
    call, _ = workload()
    return runs + _check_flat(lambda: _attempt(call), repeats, "calls")


if __name__ == "__main__":
    run_each(repeat, __doc__, repeats=30)
