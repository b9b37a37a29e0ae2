"""Whether the thread pool is a good neighbour: its speed while every core is busy, and its use of the CPU when idle."""

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .limits import THREADS

SIDES = (201, 317, 1001, 3001)
SECONDS, TURNS = 0.1, 12


def _mean_seconds(call: Callable[[], Any]) -> float:
    """Not the best time, since waiting for a core is what is being measured."""
    start, calls = time.perf_counter(), 0
    while (spent := time.perf_counter() - start) < SECONDS:
        call()
        calls += 1
    return spent / calls


def _slowdown(tf: Any, call: Callable[[], Any]) -> float:
    totals = {1: 0.0, THREADS: 0.0}
    for threads in [*totals] * TURNS:
        tf.config.threading.set_intra_op_parallelism_threads(threads)
        totals[threads] += _mean_seconds(call)
    return totals[THREADS] / totals[1]


def description() -> str:
    import tfcompat as tf

    functions = lambda x: x + x, tf.tanh, lambda x: tf.reduce_sum(x, 0), lambda x: x[:200] @ x
    matrices = [tf.constant(np.random.default_rng(0).random((side, side), np.float32)) for side in SIDES]
    with contextlib.ExitStack() as stack:
        for _ in range(THREADS):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        slowdowns = [_slowdown(tf, lambda f=f, x=x: f(x)) for x in matrices for f in functions]
    time.sleep(0.1)
    before = time.process_time()
    time.sleep(2)
    idle = (time.process_time() - before) / 2
    return (
        f"While other processes keep every core busy, the pool takes {statistics.geometric_mean(slowdowns):.2f} times "
        f"as long as one thread, and at worst {max(slowdowns):.2f} times, over {len(slowdowns)} cases. An idle process "
        f"uses {idle:.2%} of a core."
    )


if __name__ == "__main__":
    print(description())
