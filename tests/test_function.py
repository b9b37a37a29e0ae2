"""`tf.function` and concrete functions."""

import collections
import copy
import dataclasses
import enum
import functools
import gc
import inspect
import multiprocessing
import pickle
import sys
import threading
import time
import weakref

import numpy as np
import pytest

import tfcompat as tf
from agreement import assert_agrees, cases
from tfcompat.python.eager.cancellation import CancellationManager

Pair = collections.namedtuple("Pair", "left right")
Color = enum.Enum("Color", "RED BLUE")


@dataclasses.dataclass(frozen=True)
class Frozen:
    size: int


@dataclasses.dataclass
class Unhashable:
    size: int


class Thing:
    pass


def scale(x, factor=2.0, *, shift=None):
    return x * factor if shift is None else x * factor + shift


def twice(function, *args, **kwargs):
    """The results of a first call, and of one that the cache answers."""
    return function(*args, **kwargs), function(*args, **kwargs)


def traces(tf, *arguments, **options):
    """What the function saw in each trace. A spec goes to `get_concrete_function`."""
    seen = []

    @tf.function(**options)
    def note(value):
        seen.append([getattr(leaf, "shape", type(leaf).__name__) for leaf in tf.nest.flatten(value)])

    for argument in arguments * 2:
        (note.get_concrete_function if isinstance(argument, tf.TensorSpec) else note)(argument)
    return seen


@cases(
    lambda tf: traces(tf, tf.ones(2), tf.zeros(2), np.ones(2, "f"), tf.ones(3), np.ones(2), np.float32(1), tf.ones(())),
    lambda tf: traces(tf, 1, 2, "a", b"a", None, 2**70, 2**70 + 1, 1.5, float("nan"), 1j, tf.float32, tf.int32),
    lambda tf: traces(tf, [1], (1,), [[1]], [1, 1], {"a": 1}, {"b": 1}, Pair(1, 1), (1, 1), [], (), {}),
    lambda tf: traces(tf, {"a": tf.ones(1), "b": 2}, {"b": 2, "a": tf.zeros(1)}, {"a": 2, "b": tf.ones(1)}),
    lambda tf: traces(tf, Thing(), Thing(), Color.RED, Color.BLUE, Frozen(1), Frozen(1), Frozen(2), len, scale),
    lambda tf: traces(tf, "x" * 40000, "x" * 39999 + "y", "\ud800", "ab", "ab\0"),
    lambda tf: traces(tf, tf.TensorSpec([None]), tf.ones(1), tf.TensorSpec([2]), tf.ones([1, 1])),
    lambda tf: traces(tf, *map(tf.ones, ([1], [2], [3], [1, 1], [])), tf.constant(1), 1, 2, reduce_retracing=True),
    lambda tf: traces(tf, tf.Variable([1.0]), tf.Variable([2.0]), tf.Variable([1]), tf.Variable([1.0], False)),
    lambda tf: traces(tf, {1, 2}),
    lambda tf: traces(tf, Unhashable(1)),
)
def test_retraces_when_tensorflow_does(case):
    assert_agrees(case)


def test_tells_equal_python_values_apart():
    show = tf.function(lambda value: repr(value))
    values = [1, 1.0, True, 0.0, -0.0, 0, False, (1,), (True,), {1: 0}, {1.0: 0}, range(2), range(10**12), 0j, -0j] * 2
    assert [show(value).numpy().decode() for value in values] == list(map(repr, values))


def slices(tf):
    return tf.IndexedSlices(tf.constant([[1.0, 2.0]]), tf.constant([1]), tf.constant([3, 2]))


@cases(
    lambda tf: twice(tf.function(scale), tf.range(3.0)),
    lambda tf: twice(tf.function(scale), factor=np.float32(3), x=np.arange(6, dtype="f")[::2], shift=1),
    lambda tf: twice(tf.function(lambda *a, **k: (a, k)), 1, [tf.ones(1), None], a={"a": 2.0, "b": np.ones(1)}, z="s"),
    lambda tf: twice(tf.function(lambda x: Pair(x, [Pair(None, -x)])), tf.ones(1)),
    lambda tf: twice(tf.function(lambda p: collections.OrderedDict(b=p.left, a=p.right)), Pair(tf.ones(1), 2)),
    lambda tf: twice(tf.function(lambda: (tf.Variable, 1)[1:])),
    lambda tf: twice(tf.function(lambda x: x[::-1]), np.array([b"a", b"bc"], object)),
    lambda tf: twice(tf.function(lambda x: tf.convert_to_tensor(x) + 1), slices(tf)),
    lambda tf: tf.function(lambda x: -x)(slices(tf)).values,
    lambda tf: twice(tf.function(functools.partial(scale, factor=4.0)), tf.ones(1)),
    lambda tf: twice(tf.function(tf.add, jit_compile=True), tf.ones(1), 2.0),
    lambda tf: twice(tf.function(tf.function(scale)), tf.ones(1)),
    lambda tf: twice(tf.function(lambda self: self + 1), tf.ones(1)),
    lambda tf: twice(tf.function(lambda rows: sum(rows)), [tf.constant(i) for i in range(1100)]),
    lambda tf: tf.function(lambda: object())(),
    lambda tf: tf.function(lambda x: x.append(1))([1]),
    lambda tf: tf.function(lambda x: x["a"].update(b=2))({"a": {"b": 1}}),
    lambda tf: tf.function(scale)(),
    lambda tf: tf.function(scale)(1.0, size=2),
    lambda tf: tf.function(scale)(tf.TensorSpec([])),
    lambda tf: tf.function(3),
    lambda tf: tf.function(lambda x: bool(x), autograph=False)(tf.ones(())),
    lambda tf: tf.function(lambda x: x.numpy())(tf.ones(())),
    lambda tf: tf.function(lambda: [tf.executing_eagerly(), tf.inside_function()])(),
    lambda tf: (tf.function(scale).__name__, str(inspect.signature(tf.function(scale))), tf.inside_function()),
)
def test_calls(case):
    assert_agrees(case)


def test_a_repeated_tensor_is_not_mistaken_for_one_argument():
    subtract = tf.function(lambda x, y: x - y)
    one, two = tf.constant(1), tf.constant(2)
    assert [int(subtract(*pair)) for pair in ((one, one), (one, two), (two, one))] == [0, -1, 1]
    assert [int(subtract(y=one, x=two)), int(subtract(y=two, x=one)), int(subtract(x=one, y=two))] == [1, -1, -1]


def test_defaults_that_change_are_read_again():
    array, items = np.zeros(1), [1]
    function = tf.function(lambda a=array, b=items: a + len(b))
    assert function().numpy() == 1
    array += 1
    items.append(1)
    assert function().numpy() == 3


def test_results_do_not_share_memory_with_arrays():
    array, function = np.ones(1000), tf.function(lambda x: (x, tf.reshape(x, [10, -1])))
    results = twice(function, array)
    array[:] = 0
    assert all(result.numpy().all() for result in tf.nest.flatten(results))


def signed(tf, *shapes):
    return tf.function(scale, input_signature=[tf.TensorSpec(shape) for shape in shapes])


@cases(
    lambda tf: [*map(signed(tf, [None]), ([1, 2], [1, 2], [3, 4], np.ones(3), np.ones(3), tf.Variable([2.0])))],
    lambda tf: twice(signed(tf, None), [tf.ones(()), 2.0]),
    lambda tf: twice(signed(tf, None), x=tf.ones([1, 1]), factor=2.0),
    lambda tf: twice(signed(tf, [1], []), tf.ones(1)),
    lambda tf: twice(signed(tf, [1], []), tf.ones(1), 5),
    lambda tf: signed(tf, [None])(tf.ones(1, tf.int32)),
    lambda tf: signed(tf, [None])(1.0),
    lambda tf: signed(tf, [2])(tf.ones(3)),
    lambda tf: signed(tf, [None])(None),
    lambda tf: signed(tf, [None])(tf.ones(1), 3.0),
    lambda tf: signed(tf, [None])(),
    lambda tf: signed(tf)(1.0),
    lambda tf: signed(tf, [None]).get_concrete_function(tf.TensorSpec([3])).inputs[0].shape,
    lambda tf: signed(tf, [None]).get_concrete_function(tf.TensorSpec([3, 3])),
    lambda tf: tf.function(scale, input_signature=tf.TensorSpec([])),
    lambda tf: tf.function(scale, input_signature=[3]),
    lambda tf: twice(tf.function(lambda d: d["a"] - d["b"], [dict.fromkeys("ab", tf.TensorSpec([]))]), dict(b=1, a=3)),
    lambda tf: tf.function(lambda d: d["a"], [{"a": tf.TensorSpec([])}])({"b": 1}),
    lambda tf: tf.function(lambda x: x.values, [tf.type_spec_from_value(slices(tf))])(slices(tf)),
    lambda tf: tf.function(lambda x: signed(tf, [None])(x).shape.rank)(tf.ones(2)),
)
def test_input_signatures(case):
    assert_agrees(case)


def concrete(tf, *args, **kwargs):
    return tf.function(scale).get_concrete_function(tf.TensorSpec([None]), *args, **kwargs)


@cases(
    lambda tf: twice(concrete(tf), tf.ones(2)),
    lambda tf: twice(concrete(tf, 3.0), x=np.ones(1), factor=3.0, shift=None),
    lambda tf: twice(concrete(tf, 3.0), x=tf.ones(1)),
    lambda tf: twice(concrete(tf, tf.TensorSpec([], name="k")), tf.ones(1), k=tf.constant(4.0)),
    lambda tf: concrete(tf, 3.0)(tf.ones(1), 4.0),
    lambda tf: concrete(tf)(),
    lambda tf: twice(tf.function(sum).get_concrete_function([tf.ones(1)] * 2), tf.ones(1), tf.zeros(1)),
    lambda tf: twice(tf.function(lambda v: v + 1).get_concrete_function(tf.Variable(1)), tf.Variable(5)),
    lambda tf: repr(concrete(tf, shift=tf.ones(1)).structured_input_signature),
    lambda tf: (concrete(tf).output_shapes, concrete(tf).output_dtypes, concrete(tf).graph.name),
)
def test_concrete_functions(case):
    assert_agrees(case)


def test_a_concrete_function_checks_shapes_however_it_is_called():
    with pytest.raises(TypeError, match=r"shape \(\)"):
        concrete(tf)(tf.ones(()))


def updates(decorate):
    total, other = tf.Variable(1.0), tf.Variable(10.0)

    @decorate
    def step(a, b):
        before = a.read_value()
        a.assign_add(1.0)
        total.assign(total * b)
        return before, b + 0, total + 0

    return [step(*pair) for pair in ((total, other), (other, total), (other, other), (total, other), (other, total))]


def test_a_variable_can_be_both_an_argument_and_a_capture():
    assert np.array_equal(updates(tf.function), updates(lambda function: function))


def gradients_inside(tf):
    @tf.function
    def gradients(a, b):
        with tf.GradientTape() as tape:
            y = a * b * b
        return tape.gradient(y, [a, b])

    v, w = tf.Variable(2.0), tf.Variable(3.0)
    return [gradients(*pair) for pair in ((v, w), (w, v), (v, v), (w, w), (v, w))]


def gradients_around(tf):
    v, w, c = tf.Variable(2.0), tf.Variable(3.0), tf.constant(5.0)
    inner = tf.function(lambda a, x: a * x * w * c)
    function, results = tf.function(lambda a, x: inner(a, x) * x), []
    for _ in range(2):
        x = tf.constant(7.0)
        with tf.GradientTape() as outer:
            outer.watch(x)
            with tf.GradientTape() as tape:
                tape.watch([x, c])
                y = function(v, x)
            first = tape.gradient(y, [v, w, x, c])
        results += [first, outer.gradient(first[2], x), len(tape.watched_variables())]
    return results


def variable_in_control_flow(tf):
    @tf.function
    def count(v, n):
        for _ in tf.range(n):
            if v < 3:
                v.assign_add(1)
        return v

    return count(tf.Variable(0), tf.constant(2)), count(tf.Variable(2), tf.constant(5))


def lazily(tf, initial, call=lambda function, x: function(x), **options):
    made = []

    @tf.function(**options)
    def function(x):
        if not made:
            made.append(tf.Variable(initial(x)))
        return made[0].assign_add(x) + 0

    results = call(function, tf.constant([1.0, 2.0])), function(tf.ones(2))
    return results, made[0].numpy().tolist(), function.experimental_get_tracing_count()


def late_variable(tf):
    function = tf.function(lambda x: tf.Variable(1.0) if x else 0.0)
    return function(False), function(True)


def in_init_scope(tf):
    seen = []

    @tf.function
    def function():
        with tf.init_scope():
            seen.append((tf.executing_eagerly(), tf.ones(1) + 1))
        return seen[0][1] * 2

    return twice(function), seen


def recursion(tf):
    @tf.function
    def power(x, n):
        return x if n == 1 else x * power(x, n - 1)

    return twice(power, tf.constant(2.0), 5), power.experimental_get_tracing_count()


def closure_over_outer_trace(tf):
    @tf.function
    def outer(x):
        return tf.function(lambda y: x * y)(x + 1)

    return outer(tf.ones(1)), outer(tf.ones(2))


def leaked(tf):
    kept = []
    tf.function(lambda x: kept.append(x + 1))(tf.ones(1))
    return kept[0] + 1


def narrowed(tf):
    @tf.function(input_signature=[tf.TensorSpec(None)])
    def function(x):
        y = x * 2
        with tf.GradientTape() as tape:
            tape.watch(y)
            tf.cond(x[0, 0] > 0, lambda: y.set_shape([None, 2]) or 1, lambda: 2)
            y.set_shape([1, None])
            z = y * y
        return z.shape.as_list(), tape.gradient(z, y)

    return function(tf.ones([1, 2]))


def eagerly(tf):
    seen = []
    function = tf.function(lambda x: seen.append(tf.executing_eagerly()))
    function(1)
    tf.config.run_functions_eagerly(True)
    try:
        function(1)
        seen.append(tf.config.functions_run_eagerly())
    finally:
        tf.config.run_functions_eagerly(False)
    function(1)
    return seen


def methods(tf):
    class Counter(tf.Module):
        count = None

        @tf.function
        def add(self, step=1):
            if self.count is None:
                self.count = tf.Variable(0)
            return self.count.assign_add(step) + 0

        @tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
        def times(self, x):
            return self.count * x

    a, b = Counter(), Counter()
    results = [a.add(), a.add(), b.add(step=5), a.add(), a.times(2), b.times(2), Counter.add(b)]
    return results, a.times.get_concrete_function()(tf.constant(3)), len(a.add.get_concrete_function().variables)


@cases(
    gradients_inside,
    gradients_around,
    variable_in_control_flow,
    lambda tf: lazily(tf, lambda x: [5.0, 5.0]),
    lambda tf: lazily(tf, lambda x: lambda: tf.ones(2) * 3),
    lambda tf: lazily(tf, lambda x: x),
    lambda tf: lazily(tf, lambda x: x * 10, input_signature=[tf.TensorSpec([2])]),
    lambda tf: lazily(tf, lambda x: x * 10, lambda f, x: tf.function(lambda y: f(y + 1))(x))[:2],
    lambda tf: lazily(tf, tf.zeros_like, lambda f, x: f.get_concrete_function(tf.TensorSpec([2]))(x)),
    lambda tf: tf.function(lambda: tf.Variable(1.0))(),
    late_variable,
    in_init_scope,
    recursion,
    closure_over_outer_trace,
    leaked,
    narrowed,
    eagerly,
    methods,
)
def test_programs(case):
    assert_agrees(case)


def test_an_initial_value_that_needs_an_absent_argument_is_refused():
    with pytest.raises(ValueError, match="initial value"):
        lazily(tf, lambda x: x * 2, lambda f, x: f.get_concrete_function(tf.TensorSpec([2])))


def test_a_trace_that_reads_an_enclosing_one_is_not_reused():
    cell = []
    inner = tf.function(lambda: cell[-1] * 2)
    outer = tf.function(lambda x: cell.append(x) or inner())
    assert [outer(tf.ones(size)).numpy().tolist() for size in (1, 2)] == [[2], [2, 2]]


def test_a_variable_subclass_keeps_its_behaviour():
    class Doubled(tf.Variable):
        def doubled(self):
            return self * 2

    function, variables = tf.function(lambda v: v.doubled()), [Doubled(1), Doubled(2)]
    assert [int(function(variable)) for variable in variables * 2] == [2, 4, 2, 4]


def test_a_failed_trace_leaves_nothing_behind():
    function = tf.function(lambda x, fails: x + (tf.ones(3) if fails else 1))
    with pytest.raises(ValueError), tf.name_scope("outer"):
        function(tf.ones(2), True)
    assert tf.executing_eagerly() and tf.get_current_name_scope() == ""
    assert function(tf.ones(2), False).numpy().tolist() == [2, 2]


class Model:
    def __init__(self):
        self.weight = tf.Variable(2.0)

    @tf.function
    def apply(self, x):
        return self.weight * x


@tf.function
def module_level(x):
    return x + 1


def test_instances_and_arguments_are_not_kept_alive():
    function = tf.function(lambda model, v: model.weight * v)
    model, variable = Model(), tf.Variable(1.0)
    lasting = tf.function(lambda v: v * 2)
    twice(model.apply, 1.0), twice(function, model, variable), twice(lasting, variable)
    references = [weakref.ref(each) for each in (model, model.weight, variable)]
    gc.disable()
    try:
        del model, variable
        assert [reference() for reference in references] == [None] * 3
    finally:
        gc.enable()


def test_an_object_at_the_address_of_a_dead_one_gets_its_own_trace():
    function = tf.function(lambda thing: thing.value)
    for value in range(20):
        thing = Thing()
        thing.value = value
        assert [*map(int, twice(function, thing))] == [value] * 2
        del thing


def test_a_method_holds_its_instance():
    method = Model().apply
    assert float(method(3.0)) == 6 and list(inspect.signature(method).parameters) == ["x"]
    assert float(Model().apply.get_concrete_function(4.0)()) == 8


def test_pickling_and_copying():
    assert pickle.loads(pickle.dumps(module_level)) is module_level
    assert pickle.loads(pickle.dumps(Model.apply)) is Model.apply
    assert float(pickle.loads(pickle.dumps(tf.function(scale)))(2.0)) == 4
    model = Model()
    model.apply(1.0)
    duplicate = copy.deepcopy(model)
    duplicate.weight.assign(5.0)
    assert (float(duplicate.apply(1.0)), float(pickle.loads(pickle.dumps(model.apply))(1.0))) == (5, 2)


def python_calls_during(function, *args, **kwargs):
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        function(*args, **kwargs)
    finally:
        sys.setprofile(None)
    return calls


def test_a_cached_call_runs_no_python():
    x, variable, model = tf.ones(2), tf.Variable([1.0, 2.0]), Model()
    everything = tf.function(lambda *args, mode=Color.RED, **kwargs: {"b": [args[0], None], "a": Pair(args[1], 1)})
    arguments = (x, variable, np.ones(2), np.float32(1), 1, 1.0, "s", b"s", None, [x, (x,)], Pair(x, 1), model, tf.int8)
    calls = [
        lambda: everything(*arguments, named={"k": x}),
        lambda: model.apply(x),
        functools.partial(signed(tf, [None], []), np.ones(3), 4),
        functools.partial(concrete(tf), x=x),
    ]
    for call in calls:
        assert len(python_calls_during(call)) > 1
        assert set(python_calls_during(call)) <= {"<lambda>"}


def test_threads_share_one_trace():
    counter, results = tf.Variable(0), []

    @tf.function
    def function(x):
        time.sleep(0.01)
        counter.assign_add(1)
        return x * 2

    def work(value):
        results.append(all(int(function(tf.constant(value))) == 2 * value for _ in range(500)))

    threads = [threading.Thread(target=work, args=(value,)) for value in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (results, int(counter), function.experimental_get_tracing_count()) == ([True] * 4, 2000, 1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_child_can_trace_what_its_parent_was_tracing_at_the_fork():
    has_begun, may_end = threading.Event(), threading.Event()

    @tf.function(autograph=False)
    def function(waits):
        if waits:
            has_begun.set()
            may_end.wait()
        return 3

    thread = threading.Thread(target=function, args=(True,))
    thread.start()
    has_begun.wait()
    child = multiprocessing.get_context("fork").Process(target=lambda: sys.exit(int(function(False))), daemon=True)
    child.start()
    may_end.set()
    thread.join()
    child.join(20)
    assert child.exitcode == 3


def test_a_cancellation_manager_stops_a_running_function():
    endless = tf.function(lambda x: tf.while_loop(lambda x: x > 0, lambda x: [x * 1.0], [x]))
    manager = CancellationManager()
    cancelable = manager.get_cancelable_function(endless.get_concrete_function(tf.TensorSpec([])))
    assert float(cancelable(tf.constant(-1.0))[0]) == -1
    threading.Timer(0.05, manager.start_cancel).start()
    with pytest.raises(tf.errors.CancelledError):
        cancelable(tf.constant(1.0))
    assert float(endless(tf.constant(0.0))[0]) == 0


def test_listings():
    bias = tf.Variable([1.0, 2.0], name="bias")

    @tf.function
    def layer(x):
        _unused = tf.exp(x)
        return tf.reduce_sum(x * 2.0 + bias, 1, keepdims=True)

    trace = layer.get_concrete_function(tf.TensorSpec([None, 2]))
    assert trace.listing().splitlines() == [
        "layer(x: float32[?, 2]):",
        "    %0: float32[?, 2] = Exp(x)",
        "    %1: float32[?, 2] = Mul(x, 2.0)",
        "    %2: float32[2] = ReadVariableOp(<bias:0>, dtype=float32, shape=(2,))",
        "    %3: float32[?, 2] = AddV2(%1, %2)",
        "    %4: float32[?, 1] = Sum(%3, 1, keep_dims=True)",
        "    %5: float32[?, 1] = Identity(%4)",
        "    return %5",
    ]
    optimized = trace.listing(optimized=True)
    assert "Exp" not in optimized and "Mul(" in optimized
    assert trace.listing() in str(trace) and optimized in str(trace)


def test_a_profile_has_a_step_for_each_line_of_the_listing():
    @tf.function
    def repeated(x):
        for _ in tf.range(1000):
            x = tf.tanh(x @ x) if x[0, 0] > 0 else x
        return tf.transpose(x)

    trace = repeated.get_concrete_function(tf.TensorSpec([8, 8]))
    profile = trace.profile(np.ones([8, 8]))
    lines = [line[4:] for line in trace.listing(optimized=True).splitlines()[1:-1] if line[4] != " "]
    assert [step.node for step in profile] == lines
    assert "While(" in max(profile, key=lambda step: step.seconds).node and "While(" in str(profile)
    assert "Tanh(" in trace.listing()


@pytest.mark.parametrize("is_called_under_the_tape", [False, True])
def test_results_are_tensors_of_their_own(is_called_under_the_tape):
    function, x = tf.function(lambda x: (tf.stop_gradient(x), x + 0.0, x + 0.0)), tf.constant(3.0)
    for _ in range(2):
        results = None if is_called_under_the_tape else function(x)
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(x)
            stopped, first, second = results or function(x)
            tape.watch(first)
            y, z = stopped * x, second * 2
        assert (float(tape.gradient(y, x)), tape.gradient(z, first)) == (3, None)
