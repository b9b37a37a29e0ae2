"""Derivatives of every call of the op table, against TensorFlow and against finite differences.

Derivatives are probed along random directions, which tests a whole Jacobian with one product. Second
derivatives are taken with respect to the output gradients too, so a linear op's gradient rule is
itself differentiated.
"""

import numpy as np
import pytest
import tensorflow

import tfcompat as tf
from table import parameters
from table.compare import as_list, assert_all_match, to_array, to_arrays, to_tensors
from table.inputs import INEXACT, Random
from table.row import Derivatives, Precision

STEP = 1e-6
DIFFERENCES_TOLERANCE = 1e-6
# A derivative takes several roundings more than its function.
FIRST_SLACK, SECOND_SLACK = 20, 400


def cases(compared_with):
    return pytest.mark.parametrize("case", parameters(lambda row: row.derivative_cases(compared_with)))


def random_like(arrays, seed):
    rng = np.random.default_rng(seed)
    return [Random(array.shape, -1, 1).array(array.dtype, rng) for array in arrays]


class Probe:
    """A case as a function of its differentiated inputs, with a point, directions and output weights."""

    def __init__(self, library, case):
        self.library, self.case, self.arrays = library, case, case.arrays()
        self.point = [self.arrays[position] for position in case.differentiated]
        self.directions = random_like(self.point, seed=1)
        self.weights = random_like(self.values(self.point), seed=2)

    def outputs(self, sources):
        tensors = to_tensors(self.library, self.arrays)
        for position, source in zip(self.case.differentiated, sources, strict=True):
            tensors[position] = source
        return as_list(self.case(self.library, *tensors))

    def values(self, point):
        values = to_arrays(self.library, self.outputs(to_tensors(self.library, point)))
        assert all(value.dtype in INEXACT for value in values), "a row with no derivative must say so"
        return values

    def gradients(self, sources, weights):
        with self.library.GradientTape() as tape:
            tape.watch(sources)
            outputs = self.outputs(sources)
        return tape.gradient(outputs, sources, output_gradients=weights)

    def dense(self, gradients, like):
        """Arrays, with zeros where a gradient is None."""
        return [
            np.zeros_like(array) if each is None else to_array(self.library, self.library.convert_to_tensor(each))
            for each, array in zip(gradients, like, strict=True)
        ]

    def first(self, point, weights):
        return self.gradients(to_tensors(self.library, point), to_tensors(self.library, weights))

    def second(self):
        """The gradient of <first gradients, directions> with respect to the point and the weights."""
        library = self.library
        sources, weights, directions = (to_tensors(library, a) for a in (self.point, self.weights, self.directions))
        with library.GradientTape() as tape:
            tape.watch(sources + weights)
            firsts = [
                library.zeros_like(source) if gradient is None else library.convert_to_tensor(gradient)
                for gradient, source in zip(self.gradients(sources, weights), sources, strict=True)
            ]
        seconds = tape.gradient(firsts, sources + weights, output_gradients=directions)
        return self.dense(seconds, self.point + self.weights)


def central_differences(function, point, directions):
    def at(step):
        return function([np.asarray(x + step * direction) for x, direction in zip(point, directions, strict=True)])

    return [np.asarray((ahead - behind) / (2 * STEP)) for ahead, behind in zip(at(STEP), at(-STEP), strict=True)]


def assert_transposes(gradients, directions, changes, weights):
    """<J^T w, v> = <w, J v>, in the real inner product under which complex gradients are conjugated."""
    assert [(each.dtype, each.shape) for each in gradients] == [(each.dtype, each.shape) for each in directions]
    got = sum(np.vdot(*pair).real for pair in zip(gradients, directions, strict=True))
    want = sum(np.vdot(*pair).real for pair in zip(changes, weights, strict=True))
    magnitude = 1 + sum(np.abs(change).sum() for change in changes)
    assert got == pytest.approx(want, abs=DIFFERENCES_TOLERANCE * magnitude)


@cases(Derivatives.FIRST_TENSORFLOW)
def test_first_against_tensorflow(case):
    def first(library):
        probe = Probe(library, case)
        gradients = probe.first(probe.point, probe.weights)
        kinds = [(each is None, isinstance(each, library.IndexedSlices)) for each in gradients]
        return probe.dense(gradients, probe.point), kinds

    (got, got_kinds), (want, want_kinds) = first(tf), first(tensorflow)
    assert_all_match(got, want, Precision.SUMMED, FIRST_SLACK)
    assert got_kinds == want_kinds, "(is None, is IndexedSlices) for each input"


@cases(Derivatives.SECOND_TENSORFLOW)
def test_second_against_tensorflow(case):
    assert_all_match(Probe(tf, case).second(), Probe(tensorflow, case).second(), Precision.SUMMED, SECOND_SLACK)


@cases(Derivatives.FIRST_DIFFERENCES)
def test_first_against_differences(case):
    probe = Probe(tf, case)
    gradients = probe.dense(probe.first(probe.point, probe.weights), probe.point)
    changes = central_differences(probe.values, probe.point, probe.directions)
    assert_transposes(gradients, probe.directions, changes, probe.weights)


@cases(Derivatives.SECOND_DIFFERENCES)
def test_second_against_differences(case):
    probe = Probe(tf, case)
    count, both = len(probe.point), probe.point + probe.weights
    directions = random_like(both, seed=3)
    changes = central_differences(lambda x: probe.dense(probe.first(x[:count], x[count:]), x[:count]), both, directions)
    assert_transposes(probe.second(), directions, changes, probe.directions)


@cases(Derivatives.FIRST_DIFFERENCES)
def test_forward_mode_against_differences(case):
    probe = Probe(tf, case)
    sources = to_tensors(tf, probe.point)
    with tf.autodiff.ForwardAccumulator(sources, to_tensors(tf, probe.directions)) as accumulator:
        outputs = probe.outputs(sources)
    tangents = probe.dense([accumulator.jvp(output) for output in outputs], probe.weights)
    changes = central_differences(probe.values, probe.point, probe.directions)
    assert_all_match(tangents, changes, Precision.SUMMED, slack=1e6)
