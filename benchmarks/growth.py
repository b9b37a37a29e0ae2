"""Prints by what factor time and peak memory grow with each tenfold step in a job's size.

Every job here is linear, so a factor near 10 is right, and less where costs are fixed. Time can grow by more when a
job outgrows a cache. A quadratic cost shows as 100.
"""

import argparse
import functools
import gc
import itertools
import multiprocessing
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tfcompat as tf

Work = Callable[[], Any]

STEPS = (1, 10, 100)
TOO_FAST = 35
NOTICEABLE_BYTES = 2 << 20  # Less than this counts as this much.


class Case(NamedTuple):
    """`prepare` takes a size, and returns the work that is measured."""

    prepare: Callable[[int], Work]
    smallest: int
    needs_no_memory: bool = False


def _on_vector(function: Callable[[Any], Any]) -> Case:
    def prepare(size: int) -> Work:
        return functools.partial(function, tf.random.stateless_uniform([size], [1, 2]))

    return Case(prepare, 40_000)


def _gradient(function: Callable[..., Any], x: Any, *rest: Any) -> Any:
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.reduce_sum(function(x, *rest))
    return tape.gradient(y, x)


def _ragged(x: Any) -> Any:
    """Half of the values are in one row, and the rest in short ones."""
    half = x.shape[0] // 2
    return tf.RaggedTensor.from_row_lengths(x, np.append(half, np.full(half // 4, 4)))


# Programs of about `size` ops.


def _chain(x: Any, size: int) -> Any:
    for _ in range(size // 2):
        x = tf.sin(x) + x
    return x


def _fan(x: Any, size: int) -> Any:
    return tf.add_n([x * float(index) for index in range(size)])


def _slices(x: Any, size: int) -> Any:
    rows = tf.tile(x[None], [size, 1])
    return tf.stack([rows[index] for index in range(size)])


def _gathers(x: Any, size: int) -> Any:
    rows = tf.tile(x[None], [size, 1])
    return tf.concat([tf.gather(rows, [index]) for index in range(size)], 0)


def _branches(x: Any, size: int) -> Any:
    for _ in range(size // 20):
        x = tf.cond(x[0] > 0, functools.partial(tf.cumsum, x), functools.partial(tf.sin, x))
    return x


def _variables(size: int) -> Work:
    variables = [tf.Variable(1.0) for _ in range(size // 4)]

    def step() -> None:
        with tf.GradientTape() as tape:
            loss = tf.add_n([each * each for each in variables])
        for each, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
            each.assign_sub(gradient)

    return lambda: (step(), tf.function(step)())


def _stages(program: Callable[[Any, int], Any], x: Any) -> dict[str, Callable[[int], Work]]:
    def function(size: int) -> Any:
        return tf.function(lambda x: program(x, size), autograph=False)

    def planned(size: int) -> Work:
        return functools.partial(function(size).get_concrete_function(x), x)

    def run(size: int) -> Work:
        (work := planned(size))()
        return work

    return {
        "tape": lambda size: lambda: _gradient(program, x, size),
        "trace": lambda size: lambda: function(size).get_concrete_function(x),
        "passes and plan": planned,
        "run": run,
        "traced gradient": lambda size: lambda: tf.function(lambda x: _gradient(program, x, size), autograph=False)(x),
    }


# Loops of `size` passes.


def _counting(x: Any, size: Any) -> Any:
    return tf.while_loop(lambda i, _: i < size, lambda i, x: (i + 1, tf.sin(x)), (0, x))[1]


def _writing(x: Any, size: Any) -> Any:
    def step(index: Any, x: Any, array: Any) -> Any:
        return index + 1, tf.sin(x), array.write(index, x)

    array = tf.TensorArray(x.dtype, 0, dynamic_size=True)
    return tf.while_loop(lambda index, *_: index < size, step, (0, x, array))[2].stack()


def _reading_back(x: Any, size: Any) -> Any:
    def step(index: Any, array: Any) -> Any:
        return index + 1, array.write(index, tf.sin(array.read(index - 1)))

    array = tf.TensorArray(x.dtype, size, clear_after_read=False).write(0, x)
    return tf.while_loop(lambda index, _: index < size, step, (1, array))[1].stack()


def _indexing(x: Any, size: Any) -> Any:
    rows = tf.tile(x[None], [size, 1])
    return tf.while_loop(lambda i, _: i < size, lambda i, total: (i + 1, total + rows[i] * x), (0, x))[1]


def _scanning(x: Any, size: Any) -> Any:
    return tf.scan(lambda state, row: tf.sin(state + row), tf.tile(x[None], [size, 1]), x)


def _branching(x: Any, size: Any) -> Any:
    rows = tf.tile(x[None], [size, 1])

    def step(i: Any, total: Any) -> Any:
        return i + 1, tf.cond(i % 2 == 0, lambda: total + rows[i], lambda: tf.sin(total))

    return tf.while_loop(lambda i, _: i < size, step, (0, x))[1]


def _scattering(x: Any, size: Any) -> Any:
    def step(i: Any, rows: Any) -> Any:
        return i + 1, tf.tensor_scatter_nd_update(rows, [[i]], [x])

    return tf.while_loop(lambda i, _: i < size, step, (0, tf.zeros([size, x.shape[0]])))[1]


def _loop_forms(loop: Callable[[Any, Any], Any], x: Any) -> dict[str, Callable[[int], Work]]:
    def traced(function: Callable[..., Any]) -> Callable[..., Any]:
        return tf.function(function, autograph=False).get_concrete_function(x, tf.TensorSpec([], tf.int32))

    return {
        "traced": lambda size: functools.partial(traced(loop), x, size),
        "traced gradient": lambda size: functools.partial(traced(lambda x, n: _gradient(loop, x, n)), x, size),
        "traced, under a tape": lambda size: functools.partial(_gradient, traced(loop), x, size),
        "eager gradient": lambda size: functools.partial(_gradient, loop, x, size),
    }


def cases() -> dict[str, Case]:
    x = tf.linspace(0.0, 1.0, 8)
    found = {
        "input: expression": _on_vector(lambda v: tf.tanh(v * v + 1.0) * v),
        "input: gradient": _on_vector(lambda v: _gradient(_chain, v, 8)),
        "input: traced": _on_vector(tf.function(lambda v: _gradient(_chain, v, 8))),
        "input: cumsum and softmax": _on_vector(lambda v: tf.nn.softmax(tf.cumsum(v))),
        "input: sort": _on_vector(tf.sort),
        "input: unique": _on_vector(tf.unique),
        "input: vectorized_map": _on_vector(lambda v: tf.vectorized_map(lambda row: _gradient(_chain, row, 4), v)),
        "input: ragged reductions": _on_vector(lambda v: [tf.reduce_sum(_ragged(v), axis) for axis in (0, 1)]),
        "input: ragged gradient": _on_vector(lambda v: _gradient(lambda v: tf.nn.softmax(_ragged(v)[:, 1:]), v)),
    }
    programs = {"chain": _chain, "fan": _fan, "slices": _slices, "gathers": _gathers, "branches": _branches}
    for name, program in programs.items():
        found |= {f"ops: {name}, {stage}": Case(prepare, 200) for stage, prepare in _stages(program, x).items()}
    found["ops: fused chain, traced gradient"] = Case(_stages(_chain, tf.zeros([10_000]))["traced gradient"], 20)
    found["ops: variables"] = Case(_variables, 200)
    loops = {"counting": _counting, "writing": _writing, "reading back": _reading_back, "indexing": _indexing}
    for name, loop in (loops | {"scanning": _scanning, "branching": _branching, "scattering": _scattering}).items():
        for form, prepare in _loop_forms(loop, x).items():
            # An eager tensor that is scattered into has to be copied.
            if (name, form) != ("scattering", "eager gradient"):
                found[f"passes: {name}, {form}"] = Case(prepare, 200, (name, form) == ("counting", "traced"))
    return found


def _status_bytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) << 10


def _seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _measure(name: str, step: int) -> tuple[float, int]:
    """The time, and how far the work raises the resident memory."""
    case = cases()[name]
    case.prepare(case.smallest)()  # so that what loads on first use is not counted
    work = case.prepare(case.smallest * step)
    gc.freeze()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _status_bytes("VmRSS")
    seconds = _seconds(work)
    peak = _status_bytes("VmHWM") - before
    # The first run also pays for fresh pages.
    return min(seconds, _seconds(case.prepare(case.smallest * step))), peak


def _factors(values: list[float]) -> list[float]:
    return [after / before for before, after in itertools.pairwise(values)]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    parser.add_argument("--only", metavar="REGEX", default="", help="run the cases whose name matches")
    only = parser.parse_args().only
    print(f"{'case':<44}{'largest':>10}{'time':>11}{'factors':>14}{'memory':>13}{'factors':>14}")
    n_failed = 0
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        for name, case in cases().items():
            if not re.search(only, name):
                continue
            seconds, peaks = zip(*(pool.apply(_measure, (name, step)) for step in STEPS), strict=True)
            times, memories = _factors(list(seconds)), _factors([max(peak, NOTICEABLE_BYTES) for peak in peaks])
            has_failed = times[-1] > TOO_FAST or memories[-1] > (2 if case.needs_no_memory else TOO_FAST)
            n_failed += has_failed
            print(
                f"{name:<44}{case.smallest * STEPS[-1]:>10,}{seconds[-1] * 1e3:>8.1f} ms",
                *(f"{factor:5.1f}x" for factor in times),
                f"{peaks[-1] / 2**20:8.1f} MiB",
                *(f"{factor:5.1f}x" for factor in memories),
                *["too fast"] * has_failed,
            )
    return int(n_failed > 0)


if __name__ == "__main__":
    sys.exit(main())
