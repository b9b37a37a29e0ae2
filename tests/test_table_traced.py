"""Every call of the op table gives its eager result when traced, however little is known of the shapes."""

import re
import zlib

import numpy as np
import pytest
import tensorflow

import tfcompat as tf
from table import parameters
from table.compare import as_list, assert_all_match, to_arrays, to_tensors
from table.inputs import Random, dtype_name
from table.row import Derivatives, Precision, one_dtype_each

KNOWLEDGE = {
    "known shapes": lambda shape: shape,
    "unknown sizes": lambda shape: [None] * len(shape),
    "unknown ranks": lambda shape: None,
}
# What TensorFlow raises while tracing, where a function has to know a shape.
REFUSALS = (ValueError, TypeError, NotImplementedError)
TENSORFLOW_SAMPLE = 8  # One call in so many.
GRADIENT_SLACK = 20


# The cases that are checked only with known shapes, as patterns for their names.
READS_STATIC_SHAPES = r"linalg\.svd-.*True"  # The row's own function does.
VAGUER_THAN_TENSORFLOW = "|".join(
    (
        r"nn\.\w*conv",  # An input of unknown rank may have several batch axes.
        r"operator_(eq|ne)-",  # Shapes that do not broadcast compare as a scalar.
        r"random\.\w+-.*scalar",  # A bound of unknown rank may broadcast the result.
    )
)


def levels(case, *exceptions):
    return ["known shapes"] if re.match("|".join((READS_STATIC_SHAPES, *exceptions)), str(case)) else KNOWLEDGE


def value_cases(row):
    return one_dtype_each(row.value_cases())


def traced(library, function, arrays, knowledge):
    specs = [library.TensorSpec(KNOWLEDGE[knowledge](each.shape), dtype_name(each.dtype)) for each in arrays]
    return library.function(function, autograph=False).get_concrete_function(*specs)


def traced_unless_tensorflow_refuses(function, arrays, knowledge):
    """`function` takes the library and then tensors."""
    try:
        return traced(tf, lambda *tensors: function(tf, *tensors), arrays, knowledge)
    except REFUSALS:
        if knowledge == "known shapes":
            raise
        try:
            traced(tensorflow, lambda *tensors: function(tensorflow, *tensors), arrays, knowledge)
        except Exception:
            return None
        raise


def assert_same_when_traced(case, function, arrays, precision, slack=1):
    tensors = to_tensors(tf, arrays)
    want = to_arrays(tf, function(tf, *tensors))
    for knowledge in levels(case):
        if concrete := traced_unless_tensorflow_refuses(function, arrays, knowledge):
            for _ in range(1 if case.draws else 2):  # The second run reuses the plans and buffers of the first.
                assert_all_match(to_arrays(tf, concrete(*tensors)), want, precision, slack, knowledge)
            for result, array in zip(as_list(concrete.structured_outputs), want, strict=True):
                assert result.shape.is_compatible_with(array.shape), knowledge
    assert_all_match(to_arrays(tf, tensors), arrays, context="input changed:")


@pytest.mark.parametrize("case", parameters(value_cases))
def test_values(case):
    assert_same_when_traced(case, case, case.arrays(), case.row.precision)


def sampled_cases(row):
    cases = [case for case in value_cases(row) if not case.group.by_numpy]
    return cases[:1] + [case for case in cases[1:] if zlib.crc32(str(case).encode()) % TENSORFLOW_SAMPLE == 0]


@pytest.mark.parametrize("case", parameters(sampled_cases))
def test_static_shapes_are_as_exact_as_tensorflows(case):
    def shapes(library, knowledge):
        concrete = traced(library, lambda *tensors: case(library, *tensors), case.arrays(), knowledge)
        return [
            tf.TensorShape(each.shape.as_list() if each.shape else None)
            for each in as_list(concrete.structured_outputs)
        ]

    actual = [each.shape for each in as_list(case(tf, *to_tensors(tf, case.arrays())))]
    for knowledge in levels(case, VAGUER_THAN_TENSORFLOW):
        try:
            theirs = shapes(tensorflow, knowledge)
        except Exception:
            continue
        for ours, expected, true in zip(shapes(tf, knowledge), theirs, actual, strict=True):
            assert ours.is_subtype_of(expected) or not true.is_subtype_of(expected), f"{knowledge}: {ours}, {expected}"


def derivative_cases(row):
    return one_dtype_each(row.derivative_cases(Derivatives.FIRST_DIFFERENCES))


@pytest.mark.parametrize("case", parameters(derivative_cases))
def test_first_and_second_derivatives(case):
    arrays = case.arrays()
    rng = np.random.default_rng(0)
    outputs = to_arrays(tf, case(tf, *to_tensors(tf, arrays)))
    weights = [Random(each.shape, -1, 1).array(each.dtype, rng) for each in outputs]

    def derivatives(library, *tensors):
        inputs, given = tensors[: len(arrays)], list(tensors[len(arrays) :])
        sources = [inputs[position] for position in case.differentiated]

        def dense_gradients(tape, targets, weights):
            return list(map(library.convert_to_tensor, tape.gradient(targets, sources, weights, "zero")))

        with library.GradientTape() as outer:
            outer.watch(sources)
            with library.GradientTape() as inner:
                inner.watch(sources)
                results = as_list(case(library, *inputs))
            firsts = dense_gradients(inner, results, given)
        has_second = Derivatives.SECOND_DIFFERENCES in case.derivatives
        return firsts + (dense_gradients(outer, firsts, firsts) if has_second else [])

    assert_same_when_traced(case, derivatives, arrays + weights, Precision.SUMMED, GRADIENT_SLACK)


def cases_with_room_for_a_batch(row):
    for case in value_cases(row):
        if case.arguments.inputs and not case.draws and "rank3" not in str(case) and str(case).count(",1") < 20:
            yield case


@pytest.mark.parametrize("case", parameters(cases_with_room_for_a_batch))
def test_vectorized_map_matches_a_loop(case):
    arrays = case.arrays()
    tensors = to_tensors(tf, arrays)
    everything = list(range(len(arrays)))
    for mapped in {tuple(everything), *((position,) for position in case.differentiated[:3])}:
        # Other values in the second row, where any values are allowed.
        other = [np.flip(each) if position in case.differentiated else each for position, each in enumerate(arrays)]
        rows = [[each[position] for position in mapped] for each in (tensors, to_tensors(tf, other), tensors)]

        def call(row, mapped=mapped):
            given = dict(zip(mapped, row, strict=True))
            return as_list(case(tf, *(given.get(position, tensors[position]) for position in everything)))

        try:
            want = [np.stack(each) for each in zip(*(to_arrays(tf, call(row)) for row in rows), strict=True)]
        except (ValueError, tf.errors.InvalidArgumentError):  # Shapes or validity depend on the order of the values.
            rows = [rows[0]] * 3
            want = [np.stack([each] * 3) for each in to_arrays(tf, call(rows[0]))]
        got = tf.vectorized_map(call, [tf.stack(column) for column in zip(*rows, strict=True)])
        assert_all_match(to_arrays(tf, got), want, case.row.precision, context=f"over inputs {mapped}:")


@pytest.mark.parametrize("case", parameters(lambda row: one_dtype_each(row.error_cases())))
def test_bad_arguments(case):
    arrays = case.arrays()
    tensors = to_tensors(tf, arrays)
    with pytest.raises(Exception) as eager:
        case(tf, *tensors)
    for knowledge in levels(case):
        # What a trace cannot see is found by the run.
        allowed = (eager.type, tf.errors.InvalidArgumentError, *(REFUSALS if knowledge != "known shapes" else ()))
        with pytest.raises(allowed):
            traced(tf, lambda *tensors: case(tf, *tensors), arrays, knowledge)(*tensors)
