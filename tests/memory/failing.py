"""Fails each allocation of each workload in turn."""

import gc
import itertools

import numpy as np

import tfcompat as tf
from tfcompat import _core

from . import allocations
from .workloads import run_each

OUT_OF_MEMORY = (tf.errors.ResourceExhaustedError, MemoryError)
SWEEPS = 3  # A failure may add to a bounded cache of plans, but a leak shows in every sweep.


def _arrays(structure):
    return [np.array(leaf) for leaf in tf.nest.flatten(structure, expand_composites=True) if leaf is not None]


def _is_close(got, want):
    """A failure may make a call take another route, which may round differently."""
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return False
    if got.dtype.kind != "f" and got.dtype.kind != "c":
        return got.tobytes() == want.tobytes() or np.array_equal(got, want)
    return got.tobytes() == want.tobytes() or np.allclose(got, want, 1e-4, 1e-4, equal_nan=True)


def _are_same(got, want):
    if isinstance(got, list) and isinstance(want, list):
        return len(got) == len(want) and all(map(_is_close, got, want))
    # A check that could not be folded while tracing is left to the run, which has a class of its own.
    are_errors = isinstance(got, str) and isinstance(want, str)
    return are_errors and got.partition(":")[0] in (want.partition(":")[0], "InvalidArgumentError")


def _outcome(call, number=2**62, and_later_ones=False):
    """The results as arrays, or the text of an error, or None for want of memory; and whether the failure came."""
    try:
        with allocations.failing(number, and_later_ones) as came:
            results = call()
    except OUT_OF_MEMORY:
        return None, bool(came)
    except Exception as error:
        return f"{type(error).__name__}: {error}", bool(came)
    return _arrays(results), bool(came)


def _fail_one(workload, number, and_later_ones, want, wanted_state):
    call, variables = workload()
    before = _arrays(variables)
    got, came = _outcome(call, number, and_later_ones)
    assert _core.executing_eagerly(), f"allocation {number} left a trace open"
    if got is None:
        state = _arrays(variables)
        if not _are_same(state, before):
            assert getattr(workload, "takes_steps", False), f"allocation {number} changed a variable"
            for value, *allowed in zip(state, before, wanted_state, strict=True):
                assert any(_is_close(value, each) for each in allowed), f"allocation {number} tore an update"
            return came
        got, _ = _outcome(call)  # Whatever the call keeps, such as traces and plans, must still be sound.
    is_right = isinstance(got, type(want)) if getattr(workload, "draws", False) else _are_same(got, want)
    assert is_right, f"allocation {number} led to {got!r:.300}, not {want!r:.300}"
    assert _are_same(_arrays(variables), wanted_state), f"allocation {number} spoilt a variable"
    return came


def _clean_run(workload):
    call, variables = workload()
    return _outcome(call)[0], _arrays(variables)


def fail_each(workload, lasting):
    want, wanted_state = _clean_run(workload)
    gc.freeze()
    runs = 0
    for _ in range(SWEEPS):
        before = allocations.live()[0]
        numbers = itertools.count(1)
        runs += next(each for each in numbers if not _fail_one(workload, each, bool(lasting), want, wanted_state))
        leaked = allocations.live()[0] - before
        if leaked <= 0:
            return runs
    raise AssertionError(f"{leaked} blocks leaked")


if __name__ == "__main__":
    run_each(fail_each, f"{__doc__} With --lasting 1, all later ones fail too.", lasting=0)
