"""Input past the limits, and very deep input. Each case has a process of its own, with caps on memory and CPU time."""

import argparse
import contextlib
import functools
import os
import re
import resource
import sys
import threading
import traceback

import numpy as np

import tfcompat as tf
from tfcompat import _core

from . import cap_memory

SPARE_MEMORY = 1 << 30
CPU_SECONDS = 30  # Against hangs and exponential work. No case takes more than about one.
HUGE, ABOVE_THE_CAP, MAX_NESTING = 1 << 40, 1 << 30, 256
TOO_LARGE = (tf.errors.ResourceExhaustedError, tf.errors.InvalidArgumentError, MemoryError, ValueError)
TOO_DEEP = (RecursionError, ValueError, TypeError)

CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def _traced(function):
    return tf.function(function, autograph=False)


def _refused(classes, function, *arguments):
    try:
        function(*arguments)
    except classes:
        return
    raise AssertionError("it was not refused")


# Size.

ALLOCATING = {
    "zeros": lambda n: tf.zeros([n]),
    "fill_strings": lambda n: tf.fill([n], "a"),
    "constant_with_shape": lambda n: tf.constant(1.0, shape=[n]),
    "constant_of_range": lambda n: tf.constant(range(n)),
    "constant_of_view": lambda n: tf.constant(np.broadcast_to(np.float32(1), [n])),
    "constant_of_shared_lists": lambda n: tf.constant([[[1.0] * 1024] * 1024] * (n >> 20)),
    "range": lambda n: tf.range(n, dtype=tf.int64),
    "linspace": lambda n: tf.linspace(0.0, 1.0, n),
    "eye": lambda n: tf.eye(n >> 10),
    "tile": lambda n: tf.tile([1.0], [n]),
    "repeat": lambda n: tf.repeat([1.0], n),
    "pad": lambda n: tf.pad([1.0], [[0, n]]),
    "broadcast_to": lambda n: tf.broadcast_to(1.0, [n]),
    "outer_sum": lambda n: tf.ones([n >> 20, 1]) + tf.ones([1 << 20]),
    "matmul": lambda n: tf.ones([n >> 20, 0]) @ tf.ones([0, 1 << 20]),
    "sum_of_nothing": lambda n: tf.reduce_sum(tf.ones([n, 0]), 1),
    "one_hot": lambda n: tf.one_hot([0], n),
    "sequence_mask": lambda n: tf.sequence_mask([1] * 4, n),
    "bincount": lambda n: tf.math.bincount([1], minlength=n),
    "segment_sum": lambda n: tf.math.unsorted_segment_sum([1.0], [0], n),
    "scatter_nd": lambda n: tf.scatter_nd(tf.constant([[0]], tf.int64), [1.0], [n]),
    "diag": lambda n: tf.linalg.diag([1.0], num_rows=n >> 10, num_cols=n >> 10),
    "normal": lambda n: tf.random.normal([n]),
    "categorical": lambda n: tf.random.categorical([[0.0]], n),
    "rfft": lambda n: tf.signal.rfft([1.0], [n]),
    "window": lambda n: tf.signal.hann_window(n),
    "unstack": lambda n: tf.unstack(tf.zeros([n, 0])),
    "split": lambda n: tf.split(tf.zeros([0]), n),
    "partition": lambda n: tf.dynamic_partition([1.0], [0], n),
    "tensor_array": lambda n: tf.TensorArray(tf.float32, n, element_shape=[]).stack(),
    "tensor_array_write": lambda n: tf.TensorArray(tf.float32, 0, dynamic_size=True).write(n, 1.0).stack(),
    "ragged_range": lambda n: tf.ragged.range(tf.constant([n], tf.int64)),
    "ragged_rows": lambda n: tf.RaggedTensor.from_value_rowids([1.0], [0], n),
    "ragged_to_tensor": lambda n: tf.ragged.constant([[1.0]]).to_tensor(shape=[1, n]),
    "sparse_to_dense": lambda n: tf.sparse.to_dense(tf.SparseTensor([[0]], [1.0], [n])),
    "sparse_eye": lambda n: tf.sparse.eye(n),
}


def _refused_size(allocate):
    for size in (HUGE, ABOVE_THE_CAP):
        _refused(TOO_LARGE, allocate, size)
        _refused(TOO_LARGE, _traced(functools.partial(allocate, size)))


CASES |= {f"size_of_{name}": functools.partial(_refused_size, each) for name, each in ALLOCATING.items()}


@case
def memory_that_runs_out_bit_by_bit():
    def hoard(held):
        while True:
            held.append(tf.zeros([1 << 20]))

    cap_memory(100 << 20)
    _refused(TOO_LARGE, hoard, [])
    assert tf.reduce_sum(tf.ones([1 << 23], tf.int32)) == 1 << 23


@case
def memory_for_long_repeats():
    cap_memory(100 << 20)
    assert tf.repeat(np.uint8([1, 2]), [1 << 24, 1])[-2:].numpy().tolist() == [1, 2]


@case
def memory_for_a_scan_of_bytes():
    cap_memory(100 << 20)
    assert tf.cumsum(tf.ones([1 << 24], tf.uint8))[-2:].numpy().tolist() == [255, 0]


LIBRARY_CALLS = {
    "product": lambda x: x @ x,
    "complex_product": lambda x: tf.complex(x, x) @ tf.complex(x, x),
    "inverse": tf.linalg.inv,
    "eigenvalues": tf.linalg.eigvalsh,
    "batch": lambda x: tf.linalg.cholesky(tf.stack([x[:200, :200]] * 4)),
}


def _survived_tight_caps(call):
    """Threads and OpenBLAS map memory of their own."""
    x = tf.constant(np.eye(400))
    for spare_mib in range(0, 512, 8):
        cap_memory(spare_mib << 20)
        with contextlib.suppress(tf.errors.ResourceExhaustedError, MemoryError):
            call(x)
            return
    raise AssertionError("it never had enough")


CASES |= {f"memory_for_{name}": functools.partial(_survived_tight_caps, each) for name, each in LIBRARY_CALLS.items()}


# Rank.

RANK_32 = [1] * 32
RAISING_RANK = {
    "zeros": lambda x: tf.zeros([1] * 33),
    "long_shape": lambda x: tf.reshape(x, [1] * 100_000),
    "array": lambda x: tf.constant(np.ones([1] * 33)),
    "list": lambda x: tf.convert_to_tensor([x]),
    "expand_dims": lambda x: tf.expand_dims(x, 0),
    "new_axis": lambda x: x[None],
    "stack": lambda x: tf.stack([x, x]),
    "one_hot": lambda x: tf.one_hot(tf.cast(x, tf.int32), 2),
    "gather": lambda x: tf.gather(x, tf.cast(x, tf.int32)),
    "tensordot": lambda x: tf.tensordot(x, x, 0),
    "diag": tf.linalg.diag,
    "bitcast": lambda x: tf.bitcast(x, tf.uint8),
    "tensor_array": lambda x: tf.TensorArray(x.dtype, 1).write(0, x).stack(),
    "vectorized_map": lambda x: tf.vectorized_map(lambda _: x, tf.ones([2])),
}


def _refused_rank(function):
    x = tf.zeros(RANK_32)
    for each in (function, _traced(function), tf.function(function, [tf.TensorSpec(None)], autograph=False)):
        _refused((ValueError, tf.errors.InvalidArgumentError), each, x)


CASES |= {f"rank_of_{name}": functools.partial(_refused_rank, each) for name, each in RAISING_RANK.items()}


# Structures that contain themselves, or are very deep.


def _containing_itself(*others, copies=1):
    items = [*others]
    items += [items] * copies
    return items


def _dict_containing_itself():
    mapping = {"x": 1.0}
    mapping["self"] = mapping
    return mapping


def _nested(wrap, value, depth=20_000):
    return functools.reduce(lambda inner, _: wrap(inner), range(depth), value)


class _Convertible:
    def __tf_tensor__(self, dtype=None, name=None):
        return tf.constant(1.0)


class _Endless:
    def __len__(self):
        return 1

    def __getitem__(self, index):
        return [_Endless()][index]


STRUCTURES = {
    "own_item": _containing_itself,
    "own_items": lambda: _containing_itself(copies=1000),
    "number_and_itself": lambda: _containing_itself(1.0, copies=2),
    "empty_and_itself": lambda: _containing_itself([], copies=2),
    "tensor_and_itself": lambda: _containing_itself(tf.constant(1.0), copies=2),
    "convertible_and_itself": lambda: _containing_itself(_Convertible(), copies=2),
    "own_value": _dict_containing_itself,
    "deep_lists": lambda: _nested(lambda inner: [inner], 1.0),
    "deep_pairs": lambda: _nested(lambda inner: (inner, inner), tf.constant(1.0)),
    "deep_dicts": lambda: _nested(lambda inner: {"a": inner}, 1.0),
    "endless": _Endless,
}


def _tape_gradient(sources):
    with tf.GradientTape() as tape:
        tape.watch(sources)
    return tape.gradient(sources, sources)


def _module_variables(structure):
    module = tf.Module()
    module.attribute = structure
    return module.variables


CONSUMERS = {
    "constant": tf.constant,
    "add": lambda each: tf.ones([]) + each,
    "stack": tf.stack,
    "concat": lambda each: tf.concat(each, 0),
    "shape": tf.zeros,
    "TensorShape": tf.TensorShape,
    "axis": lambda each: tf.reduce_sum([1.0], each),
    "attribute": lambda each: tf.squeeze([1.0], each),
    "dtype": lambda each: tf.cast(1.0, each),
    "index": lambda each: tf.ones([2])[each],
    "Variable": tf.Variable,
    "ragged_constant": tf.ragged.constant,
    "ragged_stack": tf.ragged.stack,
    "flatten": tf.nest.flatten,
    "map_structure": lambda each: tf.nest.map_structure(id, each, each),
    "argument": lambda each: _traced(lambda _: 0)(each),
    "default": lambda each: _traced(lambda _=each: 0)(),
    "result": lambda each: _traced(lambda: each)(),
    "signature": lambda each: tf.function(id, each),
    "loop_variables": lambda each: _traced(lambda: tf.while_loop(lambda _: False, lambda x: [x], [each]))(),
    "sources": _tape_gradient,
    "map_fn": lambda each: tf.map_fn(tf.sin, each),
    "module": _module_variables,
}


def _survived_structure(make, consume):
    """Most are refused. Some are leaves to their consumer."""
    structure = make()
    with contextlib.suppress(*TOO_DEEP, tf.errors.InvalidArgumentError):
        consume(structure)
    assert tf.executing_eagerly()


for _consumer, _consume in CONSUMERS.items():
    for _structure, _make in STRUCTURES.items():
        CASES[f"structure_{_structure}_in_{_consumer}"] = functools.partial(_survived_structure, _make, _consume)


@case
def lists_as_deep_as_the_rank():
    for leaf in (1.0, tf.constant(1.0)):
        assert tf.convert_to_tensor(_nested(lambda inner: [inner], leaf, 32)).shape == RANK_32
        _refused(ValueError, tf.convert_to_tensor, _nested(lambda inner: [inner], leaf, 33))


# Long chains, which must work.

LONG = 20_000


def _chain(x):
    return _nested(tf.negative, x, LONG)


def _gradient(function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tape.gradient(y, x)


@case
def long_tape():
    x = tf.constant(2.0)
    assert _gradient(_chain, x) == 1
    with tf.GradientTape() as dropped, tf.autodiff.ForwardAccumulator(x, x) as accumulator:
        dropped.watch(x)
        assert accumulator.jvp(_chain(x)) == 2


@case
def long_graph():
    function, x = _traced(_chain), tf.ones([10_000])
    assert function(x)[0] == 1
    assert _gradient(function, x)[0] == 1


@case
def long_loop_gradient():
    one = tf.Variable(1.0)

    def loop(x):
        return tf.while_loop(lambda i, x: i < LONG, lambda i, x: (i + 1, x * one), (0, x))[1]

    assert _traced(lambda x: _gradient(loop, x))(tf.constant(2.0)) == 1


@case
def long_chain_of_callbacks():
    double = tf.custom_gradient(lambda x: (x + 0, lambda up: up + 0 * x))
    assert _gradient(lambda x: _nested(double, x, LONG // 10), tf.constant(2.0)) == 1


@case
def long_chain_of_objects():
    assert _nested(lambda inner: tf.Variable(inner).handle, tf.constant(1.0), LONG).dtype == tf.resource
    assert _nested(lambda inner: _core.ops.ListOf([inner]), tf.constant(1.0), 10 * LONG).dtype == tf.variant


@case
def long_chain_of_writes():
    array = tf.TensorArray(tf.int32, 0, dynamic_size=True)
    for index in range(LONG):
        array = array.write(index, index)
    assert array.stack()[-1] == LONG - 1


# Nesting, which works as far as the stack allows.


@contextlib.contextmanager
def _unless_the_stack_is_small():
    try:
        yield
    except RecursionError:
        if threading.current_thread() is threading.main_thread():
            raise
    assert tf.executing_eagerly()


def _in_a_branch(inner):
    return lambda x: tf.cond(x > 0, lambda: inner(x), lambda: -x)


def _in_a_loop(inner):
    return lambda x: tf.while_loop(lambda i, x: i < 1, lambda i, x: (i + 1, inner(x)), (0, x))[1]


def _nested_traces(wrap, depth):
    """Each level is traced by itself, so that Python does not recurse."""
    trace = lambda function: _traced(function).get_concrete_function(tf.TensorSpec([]))  # noqa: E731
    return _nested(lambda inner: trace(wrap(inner)), trace(tf.square), depth)


def _nested_control(wrap):
    x = tf.constant(3.0)
    with _unless_the_stack_is_small():
        deepest = _nested_traces(wrap, MAX_NESTING)
        _refused(RecursionError, _traced(wrap(deepest)), x)
        assert deepest(x) == 9
        assert _gradient(deepest, x) == 6
    with _unless_the_stack_is_small():
        deep = _nested_traces(wrap, 40)
        assert _traced(lambda x: _gradient(deep, x))(x) == 6
        assert tf.vectorized_map(deep, x[None]) == 9
    _refused(RecursionError, _traced(_nested(wrap, tf.square)), x)
    assert tf.executing_eagerly()


CASES["nested_branches"] = functools.partial(_nested_control, _in_a_branch)
CASES["nested_loops"] = functools.partial(_nested_control, _in_a_loop)


@case
def nested_loops_that_change_shape():
    def in_a_growing_loop(inner):
        def body(x):
            return [tf.concat([inner(tf.ones([1]) * x[0])[:1], x], 0)]

        return lambda x: tf.while_loop(lambda x: tf.size(x) < 2, body, [x], [tf.TensorShape([None])])[0]

    with _unless_the_stack_is_small():
        assert _traced(_nested(in_a_growing_loop, tf.square, 40))(tf.constant([3.0]))[0] == 9


@case
def nested_recorders():
    x = tf.constant(3.0)
    with _unless_the_stack_is_small(), contextlib.ExitStack() as stack:
        tapes = [stack.enter_context(tf.GradientTape()) for _ in range(LONG)]
        tapes[0].watch(x)
        assert tapes[0].gradient(x * x, x) == 6


def _refused_recursion(function):
    for offset in range(12):  # The limit is met in each frame of the cycle in turn.
        _refused((RecursionError, tf.errors.UnknownError), _nested(lambda f: lambda: f(), function, offset))
        assert tf.executing_eagerly() and not tf.get_current_name_scope()


@case
def function_that_calls_itself():
    def start():
        function = _traced(lambda x: function(x + 1))
        function(tf.constant(1.0))

    _refused_recursion(start)


@case
def converted_function_that_calls_itself():
    def countdown(x):
        return countdown(x - 1) if x > 0 else x

    _refused_recursion(lambda: tf.function(countdown)(tf.constant(1.0)))


@case
def callback_that_calls_its_graph():
    function = _traced(lambda x: tf.py_function(function, [x], x.dtype))
    _refused_recursion(lambda: function(tf.constant(1.0)))


@case
def gradient_that_takes_itself():
    function = tf.custom_gradient(lambda x: (x + 0, lambda up: _gradient(function, x)))
    _refused_recursion(lambda: _gradient(function, tf.constant(1.0)))


@case
def value_that_converts_itself():
    class Circular:
        def __tf_tensor__(self, dtype=None, name=None):
            return tf.convert_to_tensor([self])

    _refused_recursion(lambda: tf.constant(Circular()))


@case
def kernels_with_large_frames():
    array = np.random.default_rng(0).standard_normal((300, 300), np.float32)
    calls = [
        (lambda x: x @ x, array @ array),
        (lambda x: tf.math.reduce_variance(x, 0), array.var(0)),
        (lambda x: tf.argmax(tf.cast(x, tf.float16), 0), array.astype(np.float16).argmax(0)),
        (lambda x: tf.linalg.svd(x, compute_uv=False), np.linalg.norm(array, 2)),
        (lambda x: tf.reduce_sum(tf.tanh(x) * x, 0), (np.tanh(array) * array).sum(0)),
    ]
    for function, want in calls:
        for each in (function, _traced(function)):
            got = each(tf.constant(array.T.copy().T)).numpy()
            np.testing.assert_allclose(got if want.ndim else got[0], want, 1e-3, 1e-3)


@case
def kernels_of_a_large_expression():
    x = tf.ones([1 << 21])
    assert tf.reduce_min(_nested(lambda y: (y * x + x) / (x + x * y), x, 20)) == 1


def _run_here(function, stack_kib):
    """Runs a case, and tells whether it passed."""
    passed = []

    def run():
        try:
            function()
            passed.append(True)
        except Exception:
            print(traceback.format_exc(-3)[-600:], flush=True)

    cap_memory(SPARE_MEMORY)
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    tf.config.threading.set_intra_op_parallelism_threads(2)  # Each thread's stack counts against the cap.
    if stack_kib:
        threading.stack_size(stack_kib << 10)
        thread = threading.Thread(target=run)
        thread.start()
        thread.join()
    else:
        run()
    return bool(passed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression for the cases' names")
    parser.add_argument("--stack", type=int, default=0, help="run in a thread with a stack of so many KiB")
    given = parser.parse_args()
    names, faults = [name for name in CASES if re.match(given.pattern, name)], 0
    for name in dir(tf):  # Once, so that no case has to load them.
        getattr(getattr(tf, name, None), "__doc__", None)
    _traced(tf.sin)(1.0)
    for name in names:
        child = os.fork()
        if not child:
            os._exit(not _run_here(CASES[name], given.stack))
        if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            faults += 1
            print(f"FAULT in {name}: exit status {status}", flush=True)
    print(f"{len(names)} cases, {faults} faults")
    sys.exit(faults > 0 or not names)


if __name__ == "__main__":
    main()
