"""Checks that the resident size of a process stays flat with the buffer caches on, under sizes that never repeat."""

import argparse
import contextlib
import gc
import resource
import threading
import time

import numpy as np

import tfcompat as tf

from .programs import PROGRAMS

ALLOWED_GROWTH_MIB = 24  # The cache keeps 8 while idle, and the function up to 1024 entries and 8 plans.


def _resident_mib():
    gc.collect()
    with open("/proc/self/statm") as sizes:
        return int(sizes.read().split()[1]) * resource.getpagesize() >> 20


def _settled_mib(wanted):
    """Gives the cache a minute to empty."""
    for _ in range(60):
        if _resident_mib() <= wanted:
            break
        time.sleep(1)
    return _resident_mib()


@tf.function(input_signature=[tf.TensorSpec([None])])
def _of_any_size(x):
    return tf.reduce_sum(tf.tanh(x) * x)


def _in_any_size(size):
    assert _of_any_size(tf.zeros([size])) == 0


def _run_round(rng):
    for workload in PROGRAMS:
        with contextlib.suppress(Exception):
            workload()[0]()
    for size in np.exp(rng.uniform(0, 15, 40)).astype(int):
        _in_any_size(size)
        thread = threading.Thread(target=_in_any_size, args=(size // 2,))
        thread.start()
        thread.join()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    rounds, rng = parser.parse_args().rounds, np.random.default_rng(0)
    _run_round(rng)
    time.sleep(4)
    before = _resident_mib()
    for _ in range(rounds):
        _run_round(rng)
    after = _settled_mib(before + ALLOWED_GROWTH_MIB)
    print(f"{rounds} rounds, from {before} MiB to {after} MiB")
    raise SystemExit(after > before + ALLOWED_GROWTH_MIB)


if __name__ == "__main__":
    main()
