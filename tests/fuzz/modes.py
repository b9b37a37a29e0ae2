"""The ways to run a call, and what must hold for its results."""

import contextlib

import numpy as np

import tfcompat as tf

from .calls import evaluate, fed_arrays

# Calls that may give different results in a graph. Only an eager TensorArray learns shapes from its elements.
UNREPEATABLE = ("random", "dropout", "generator", "truncated", "multinomial", "initializer", "sample", "tensorarray")
UNREPEATABLE += ("tuple",)  # As in TensorFlow, it returns any argument as it is eagerly.


class Fault(BaseException):
    """What no call may do. It is no `Exception`, since those are how a call is rightly refused."""


class OutOfMemory(BaseException):
    """A Python loop has used up the memory that the process is allowed. That is no fault, but calls for a new one."""


@contextlib.contextmanager
def _refusable():
    try:
        yield
    except (SystemError, tf.errors.InternalError) as error:
        raise Fault(repr(error)) from error
    except Exception as error:
        if type(error) is MemoryError:
            raise OutOfMemory from None


def _tensors_of(result):
    parts = tf.nest.flatten(result, expand_composites=True)
    return [each for each in parts if isinstance(each, tf.Tensor) and each.dtype.is_numpy_compatible]


def _differentiable(tensors):
    return [each for each in tensors if each.dtype.is_floating or each.dtype.is_complex]


def _gradient_of(function):
    def gradient(*inputs):
        sources = _differentiable(inputs)
        with tf.GradientTape() as tape:
            tape.watch(sources)
            results = function(*inputs)
        gradients = tape.gradient(_differentiable(results), sources, unconnected_gradients="zero")
        gradients = [tf.convert_to_tensor(each) for each in gradients]
        for source, each in zip(sources, gradients, strict=True):
            if each.dtype != source.dtype or not each.shape.is_compatible_with(source.shape):
                raise Fault(f"a gradient of {each.dtype} {each.shape} for a source of {source.dtype} {source.shape}")
        return gradients

    return gradient


def _tangent_of(function):
    def tangent(*inputs):
        sources = _differentiable(inputs)
        with tf.autodiff.ForwardAccumulator(sources, sources) as accumulator:
            results = function(*inputs)
        return _tensors_of(accumulator.jvp(_differentiable(results)))

    return tangent


def _vectorized(function):
    return lambda *inputs: tf.vectorized_map(lambda row: function(*row), [tf.stack([each, each]) for each in inputs])


def _jacobian_of(function):
    def jacobian(*inputs):
        sources = _differentiable(inputs)
        with tf.GradientTape() as tape:
            tape.watch(sources)
            results = [tf.reshape(each, [-1])[:3] for each in _differentiable(function(*inputs))]
        return _tensors_of(tape.jacobian(results[0], sources))

    return jacobian


def _in_branch(function):
    def branched(*inputs):
        return tf.cond(tf.size(inputs[0], tf.int64) > 2, *[lambda: tuple(function(*inputs))] * 2)

    return lambda *inputs: _tensors_of(branched(*inputs))


def _in_loop(function):
    def looped(*inputs):
        first = function(*inputs)
        invariants = (tf.TensorShape([]), [tf.TensorShape(None)] * len(first))
        return tf.while_loop(lambda i, _: i < 2, lambda i, _: (i + 1, function(*inputs)), (0, first), invariants)[1]

    return looped


def _traced(rng, function, tensors):
    """The results of a graph that knows some of the shapes and values of its inputs."""
    vagueness = rng.choice((0, 0.3, 1))

    def spec(tensor):
        sizes = [None if rng.random() < vagueness else size for size in tensor.shape]
        return tf.TensorSpec(None if rng.random() < vagueness / 3 else sizes, tensor.dtype)

    fed = [position for position in range(len(tensors)) if rng.random() < 0.8]
    inferred = []

    def body(*inputs):
        given = dict(zip(fed, inputs, strict=True))
        results = function(*(given.get(position, each) for position, each in enumerate(tensors)))
        inferred[:] = [each.shape for each in results]
        return results

    inputs = [tensors[position] for position in fed]
    results = tf.function(body, input_signature=[spec(each) for each in inputs], autograph=False)(*inputs)
    for shape, result in zip(inferred, results, strict=True):
        if not shape.is_compatible_with(result.shape):
            raise Fault(f"tracing inferred shape {shape}, but the result has {result.shape}")
    return results


def _compare(eager, traced):
    for x, y in zip(eager, traced, strict=True):
        if 0 in x.shape and 0 in y.shape and x.ndim != y.ndim:
            continue  # A loop that never runs cannot learn the shape of its elements.
        if x.shape != y.shape or x.dtype != y.dtype:
            raise Fault(f"{x.dtype} {x.shape} eagerly, but {y.dtype} {y.shape} in a graph")
        # Fusion may round differently, and these inputs can magnify that without bound.
        if not _differentiable([x]) and not np.array_equal(np.asarray(x), np.asarray(y)):
            raise Fault(f"{x!r} eagerly, but {y!r} in a graph")


def _transformed(rng, function, tensors):
    """A name, and a function that is made from the given one."""
    nested = rng.choice((_in_branch, _in_loop))(function)
    choices = [("vectorized", _vectorized(function)), ("control flow", nested)]
    if _differentiable(tensors):
        gradient = _gradient_of(function)
        choices += [("gradient", gradient)] * 5
        choices += [("second gradient", _gradient_of(gradient)), ("tangent", _tangent_of(function))]
        choices += [("jacobian", _jacobian_of(function)), ("gradient of control flow", _gradient_of(nested))]
    return rng.choice(choices)


def run(rng, call, note):
    """Runs the call eagerly, and then perhaps in other ways. Each starts with `note(its name)`. True if it returned."""

    def plain(*inputs):
        return _tensors_of(evaluate(call, iter(inputs)))

    def attempt(name, action, *arguments):
        note(name)
        with _refusable():
            return action(*arguments)

    try:
        name, function, tensors = "call", plain, [tf.constant(array) for array in fed_arrays(call)]
    except (MemoryError, tf.errors.ResourceExhaustedError):
        raise OutOfMemory from None
    eager = attempt("eager call", function, *tensors)
    has_returned = eager is not None
    if tensors and rng.random() < (0.7 if has_returned else 0.05):
        name, function = _transformed(rng, function, tensors)
        eager = attempt(f"eager {name}", function, *tensors)
    if rng.random() < (0.6 if has_returned else 0.25):
        traced = attempt(f"traced {name}", _traced, rng, function, tensors)
        if eager and traced and not any(word in call.name.lower() for word in UNREPEATABLE):
            with _refusable():
                _compare(eager, traced)
    return has_returned
