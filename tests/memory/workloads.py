"""What the trials run: the calls of the op table in several modes, and the programs of `programs.py`.

A workload builds fresh state, and returns a call without arguments and the variables that this updates.
"""

import argparse
import functools
import re
import zlib

import tfcompat as tf
from table import FAMILIES
from table.inputs import dtype_name
from table.row import Derivatives, one_dtype_each
from tfcompat import _core

from .programs import PROGRAMS


def _gradients(case, *tensors):
    sources = [tensors[position] for position in case.differentiated]
    with tf.GradientTape() as tape:
        tape.watch(sources)
        results = case(tf, *tensors)
    return tape.gradient(results, sources)


def _tangents(case, *tensors):
    sources = [tensors[position] for position in case.differentiated]
    with tf.autodiff.ForwardAccumulator(sources, sources) as accumulator:
        results = case(tf, *tensors)
    return accumulator.jvp(results)


def _values(case, *tensors):
    return case(tf, *tensors)


def _eagerly(function, tensors):
    return lambda: function(*tensors)


def _on_arrays(function, tensors):
    arrays = [tensors[0], *(each.numpy() for each in tensors[1:])]
    return lambda: function(*arrays)


def _traced(function, tensors, knows_sizes=True):
    """On a bare graph, which takes a tenth of the time. The programs cover what `tf.function` adds."""
    traces = []

    def call():
        if not traces:
            with _core.Graph() as graph:
                inputs = [graph.add_input(x.dtype, x._dims if knows_sizes else (None,) * x.ndim) for x in tensors]
                results = tf.nest.flatten(function(*inputs), expand_composites=True)
                graph.set_outputs([each if each is None else tf.convert_to_tensor(each) for each in results])
            traces.append(graph)
        return traces[0].run(tensors)

    return call


def _vectorized(function, tensors):
    return lambda: tf.vectorized_map(lambda row: function(*row), [tf.stack([each, each]) for each in tensors])


def _small(row):
    return one_dtype_each(row.value_cases())


def _with_inputs(row):
    return (case for case in _small(row) if case.arguments.inputs)


def _differentiable(row):
    return one_dtype_each(row.derivative_cases(Derivatives.FIRST_DIFFERENCES))


def _bad(row):
    return one_dtype_each(row.error_cases())


# For each mode: its cases of a row, what it computes, and how.
MODES = {
    "eager": (lambda row: row.value_cases(), _values, _eagerly),
    "arrays": (_with_inputs, _values, _on_arrays),
    "bad": (_bad, _values, _eagerly),
    "gradient": (_differentiable, _gradients, _eagerly),
    "forward": (_differentiable, _tangents, _eagerly),
    "traced": (_small, _values, _traced),
    "traced_bad": (_bad, _values, _traced),
    "traced_gradient": (_differentiable, _gradients, _traced),
    "sizeless_gradient": (_differentiable, _gradients, functools.partial(_traced, knows_sizes=False)),
    "vectorized": (_with_inputs, _values, _vectorized),
}


def _of_case(case, compute, prepare_call):
    arrays = functools.cache(case.arrays)

    def workload():
        tensors = [tf.constant(array, dtype_name(array.dtype)) for array in arrays()]
        return prepare_call(functools.partial(compute, case), tensors), []

    workload.draws = case.draws
    return workload


def _named_workloads(share):
    yield from ((f"program-{program.__name__}", program) for program in PROGRAMS)
    for mode, (cases_of, compute, prepare_call) in MODES.items():
        for case in (case for family in FAMILIES for row in family.ROWS for case in cases_of(row)):
            name = f"{mode}-{case}"
            if zlib.crc32(name.encode()) % share == 0:
                yield name, _of_case(case, compute, prepare_call)


def run_each(trial, description, **options):
    """The main function of a trial, which takes a workload and the integer `options`, and returns its count of runs."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the workloads' names")
    parser.add_argument("--share", type=int, default=1, help="run one in so many of the table's calls")
    parser.add_argument("--verbose", action="store_true", help="print each name first")
    for option, default in options.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    given = parser.parse_args()
    workloads = runs = faults = 0
    for name, workload in _named_workloads(given.share):
        if not re.match(given.pattern, name):
            continue
        if given.verbose:
            print(name, flush=True)
        workloads += 1
        try:
            runs += trial(workload, **{option: getattr(given, option) for option in options})
        except AssertionError as fault:
            faults += 1
            print(f"FAULT in {name}: {fault}", flush=True)
    print(f"{workloads} workloads, {runs} runs, {faults} faults")
    raise SystemExit(faults > 0 or not runs)
