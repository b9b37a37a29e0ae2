"""Workloads for what the op table leaves out: variables, tapes, control flow, lists, callbacks and composites."""

import collections
import copy
import pickle

import numpy as np

import tfcompat as tf

PROGRAMS = []
Pair = collections.namedtuple("Pair", "first second")


def program(workload):
    PROGRAMS.append(workload)
    return workload


def _add(name, workload, takes_steps=False):
    workload.__name__, workload.takes_steps = name, takes_steps
    PROGRAMS.append(workload)


def _matrix(rows=3, columns=2):
    return tf.constant(np.linspace(0.1, 1, rows * columns, dtype=np.float32).reshape(rows, columns))


def _gradient_of(function):
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tf.convert_to_tensor(tape.gradient(y, x, unconnected_gradients="zero"))

    return gradient


def _traced(function):
    return tf.function(lambda *given: function(*given), autograph=False)


def _add_call(name, wrap, function, shape=()):
    def workload():
        wrapped, x = wrap(function), _matrix(*shape)
        return lambda: wrapped(x), []

    _add(name, workload)


def eager_and_traced(function):
    """Adds a function of a small matrix, as it is and traced."""
    _add_call(function.__name__, lambda f: f, function)
    _add_call(f"{function.__name__}_traced", _traced, function)
    return function


def differentiated(function):
    """Also adds its gradient, taken in each way."""
    eager_and_traced(function)
    _add_call(f"{function.__name__}_gradient", _gradient_of, function)
    _add_call(f"{function.__name__}_gradient_of_trace", lambda f: _gradient_of(_traced(f)), function)
    _add_call(f"{function.__name__}_traced_gradient", lambda f: _traced(_gradient_of(f)), function)
    return function


def eager(function):
    _add_call(function.__name__, lambda f: f, function)
    return function


# Variables. An update happens whole or not at all, whether or not the value is shared with a reader.


def _rows():
    return tf.IndexedSlices(tf.constant([[2.0, 3], [4, 5], [6, 7]]), tf.constant([2, 0, 1]))


UPDATES = {
    "assign": lambda v: v.assign(np.ones((3, 2), np.float32)),
    "assign_add": lambda v: v.assign_add(v * v),
    "assign_sub": lambda v: v.assign_sub([[1, 2]] * 3),
    "scatter_update": lambda v: v.scatter_update(_rows()),
    "scatter_add": lambda v: v.scatter_add(_rows()),
    "scatter_div": lambda v: v.scatter_div(_rows()),
    "scatter_max": lambda v: v.scatter_max(_rows()),
    "scatter_nd_add": lambda v: v.scatter_nd_add([[0, 1], [2, 0]], [5.0, 6.0]),
    "scatter_nd_update": lambda v: v.scatter_nd_update([[1]], [[5.0, 6.0]]),
    "batch_scatter_update": lambda v: v.batch_scatter_update(tf.IndexedSlices([[7.0]] * 3, [[1], [0], [1]])),
    "slice_assign": lambda v: v[::2, 1].assign([8.0, 9.0]),
    "bad_scatter": lambda v: v.scatter_nd_add([[0, 1], [3, 0]], [5.0, 6.0]),
}


def _add_update(name, update, is_shared, is_traced):
    def workload():
        value = _matrix()
        variable = tf.Variable(value if is_shared else value + 0)

        def call(shared=value):
            update(variable)

        return tf.function(call, autograph=False) if is_traced else call, [variable]

    _add(name + "_shared" * is_shared + "_traced" * is_traced, workload, takes_steps=is_traced)


for _name, _update in UPDATES.items():
    for _is_shared, _is_traced in ((False, False), (True, False), (False, True)):
        _add_update(_name, _update, _is_shared, _is_traced)


@program
def strings_in_a_variable():
    variable = tf.Variable(["a", "bc", "def"])
    return lambda: variable.scatter_nd_update([[2], [0]], ["x", "yz"]) is None, [variable]


def _add_training_step(name, wrap):
    def workload():
        table, weights = tf.Variable(_matrix(5, 3)), tf.Variable(_matrix())

        def step(ids):
            with tf.GradientTape() as tape:
                logits = (tf.gather(table, ids) + tf.gather(table, ids[::-1])) @ weights
                loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits([0, 1, 1], logits))
            of_table, of_weights = tape.gradient(loss, [table, weights])
            table.scatter_sub(of_table)
            weights.assign_sub(0.1 * of_weights)
            return loss

        wrapped = wrap(step)
        return lambda: wrapped(np.array([4, 0, 2])), [table, weights]

    _add(name, workload, takes_steps=True)


_add_training_step("training_step", lambda step: step)
_add_training_step("training_step_traced", _traced)


@eager
def variable_made_while_tracing(x):
    class Model(tf.Module):
        scale = None

        @tf.function(autograph=False)
        def __call__(self, x):
            if self.scale is None:
                self.scale = tf.Variable(x * 2)
            return self.scale * x

    return Model()(x)


@eager
def variable_as_an_argument(x):
    function, variable = _traced(lambda v: v.assign_add(x) * v), tf.Variable(x)
    return function(variable), function(variable)


@eager
def generator(x):
    source = tf.random.Generator.from_seed(1)
    return source.normal([3]), _traced(lambda: source.uniform([2]))(), source.split(2)[1].normal([])


# Tapes.


@differentiated
def parts(x):
    return tf.concat([tf.gather(x, [2, 0]) * x[1], x[1:] * x[:-1], tf.gather(x, [1])], 0)


@differentiated
def many_ops(x):
    return tf.add_n([tf.sin(x * index) for index in range(18)])


@eager_and_traced
def jacobians(x):
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = tf.cumsum(tf.tanh(x), 1)
    return tape.jacobian(y, x), tape.batch_jacobian(y, x), tape.gradient(y, [x, x])


@eager_and_traced
def forward_over_reverse(x):
    with tf.autodiff.ForwardAccumulator(x, x) as accumulator:
        gradient = _gradient_of(lambda x: tf.reduce_sum(tf.exp(x) * x) ** 2)(x)
    return accumulator.jvp(gradient)


_add_call("graph_gradients", _traced, lambda x: tf.hessians(tf.reduce_sum(x**3), x) + tf.gradients(x * x, x))


def _large(x):
    return tf.reduce_sum(tf.nn.softmax(tf.tanh(x) * x + 1.0) * tf.exp(x), 0)


_add_call("fused", _traced, _large, (1001, 40))
_add_call("large_expression", lambda f: f, lambda x: tf.tanh(x * x + 1.0) * x - x / 2, (33000, 32))
_add_call("fused_backward_pass", _gradient_of, lambda x: tf.tanh(x) * x + x * x, (8200, 32))


# Control flow and lists.


@differentiated
def branches(x):
    chosen = tf.cond(x[0, 0] > 0, lambda: tf.sin(x) @ tf.transpose(x) @ x, lambda: x)
    return tf.switch_case(tf.cast(x[0, 0], tf.int32), [lambda: chosen * x, lambda: -x, lambda: x])


@differentiated
def loop(x):
    return tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.tanh(y) * x), (0, x))[1]


@differentiated
def growing_loop_with_a_branch(x):
    def body(y):
        return (tf.concat([y, tf.cond(y[-1, 0] > 0.5, lambda: y[-1:] * x[0], lambda: y[:1])], 0),)

    return tf.while_loop(lambda y: tf.shape(y)[0] < 5, body, (x,), (tf.TensorShape([None, 2]),))[0]


@differentiated
def tensor_array(x):
    array = tf.TensorArray(tf.float32, 0, dynamic_size=True, clear_after_read=False).unstack(x)
    array = array.write(3, array.read(0) * array.read(2)).scatter([5, 4], x[1:])
    return tf.concat([array.concat(), tf.reshape(array.gather([3, 1]), [-1]), array.stack()[2]], 0)


@differentiated
def scan(x):
    return tf.scan(tf.multiply, x)


@eager_and_traced
def mapped(x):
    return tf.map_fn(tf.sin, x), tf.foldl(tf.add, x), tf.vectorized_map(loop, x), tf.vectorized_map(tf.sort, x)


@eager
def variable_in_a_loop(x):
    variable = tf.Variable(x)
    function = _traced(lambda y: tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, y * variable), (0, y))[1])
    with tf.GradientTape() as tape:
        y = function(x)
    return tape.gradient(y, variable)


def _with_python_control_flow(x):
    for row in x:
        if row[0] > 0.7:
            break
        x += row
    return x


_add_call("autograph", tf.function, _with_python_control_flow)


@eager
def failing_loop(x):
    body = lambda i, y: (i + 1, y + tf.gather(x, i))  # noqa: E731
    return _traced(_gradient_of(lambda x: tf.while_loop(lambda i, y: i < 9, body, (0, x))[1]))(x)


# Traces.


@eager
def retracing(x):
    function = tf.function(lambda given: {"sum": Pair(given["x"] + 1, [given["x"], None])}, reduce_retracing=True)
    return [function({"x": part, "name": "a"}) for part in (x, x, x[1:], x[2:], x[2:], x[2:].numpy())]


@eager
def nested_traces(x):
    inner = _traced(tf.sin)
    concrete = _traced(lambda y: inner(y) + inner(x)).get_concrete_function(tf.TensorSpec(None))
    return concrete(x), [len(operation.inputs) for operation in concrete.graph.get_operations()]


class _Doubler:
    @tf.function(autograph=False)
    def scaled(self, x):
        return x * 2


@program
def retracing_for_objects_that_die():
    function, x = _traced(lambda x, model: model.scaled(x)), _matrix()
    return lambda: function(x, _Doubler()), []


@program
def trace_that_fails_every_time():
    function, x = _traced(lambda x: tf.cond(x[0, 0] > 0, lambda: x @ x, lambda: x)), _matrix()
    return lambda: function(x), []


@program
def gradient_that_fails_every_time():
    function, x = _traced(tf.custom_gradient(lambda x: (x * x, lambda up: up + tf.ones([7])))), _matrix()
    return lambda: _gradient_of(function)(x), []


@program
def persistent_tape():
    x = _matrix()
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = _traced(loop)(custom_gradient(x))
    return lambda: (tape.gradient(y, x), tape.jacobian(y, x)), []


@program
def gradients_of_one_trace():
    inner, x = _traced(lambda x: branches(loop(x))), _matrix()
    return lambda: _traced(_gradient_of(inner))(x), []


# Callbacks.


@differentiated
def custom_gradient(x):
    return tf.custom_gradient(lambda x: (x * x, lambda up: up * x * 2))(x)


@differentiated
def recomputed(x):
    return tf.recompute_grad(tf.sin)(x)


@differentiated
def python_function(x):
    return tf.py_function(lambda y: y * y, [x], tf.float32)


@eager_and_traced
def numpy_function(x):
    return tf.numpy_function(np.sin, [x], tf.float32)


@eager_and_traced
def raising_callback(x):
    return tf.py_function(lambda y: 1 / 0, [x], tf.float32)


@eager
def tape_in_its_own_callback(x):
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = tf.custom_gradient(lambda x: (x * x, lambda up: (tape, y, up)[2]))(x)
    return tape.gradient(y, x)


@eager
def function_in_its_own_callbacks(x):
    def body(x):
        y = tf.custom_gradient(lambda x: (x * x, lambda up: (function, up)[1]))(x)
        return tf.cond(x[0, 0] > 0, lambda: tf.py_function(lambda z: (function, y, z * z)[2], [y], y.dtype), lambda: y)

    function = _traced(body)
    return function(x)


@eager
def tape_in_a_traced_callback(x):
    def inner(y):
        return tf.custom_gradient(lambda z: (z * z, lambda up: (tape, up)[1]))(y)

    with tf.GradientTape() as tape:
        tape.watch(x)
        return _traced(lambda x: tf.py_function(inner, [x], x.dtype))(x)


@eager
def variable_and_tensor_in_cycles(x):
    variable, tensor = tf.Variable(x), x + 1
    variable.function, tensor.itself = _traced(lambda: variable * tensor), tensor
    with tf.GradientTape() as variable.tape, tf.autodiff.ForwardAccumulator(variable, x) as tensor.accumulator:
        return variable.function()


# Composites, and other forms of a tensor.


@differentiated
def ragged(x):
    rows = tf.RaggedTensor.from_value_rowids(x, [0, 0, 2])
    joined = tf.concat([rows * rows, tf.gather(rows, [2, 1, 0])], 1)
    return tf.reduce_sum(joined[:, :2], 1) + tf.reduce_max(tf.tile(joined, [1, 2, 1]).to_tensor(), 1)


@differentiated
def sparse(x):
    matrix = tf.SparseTensor([[0, 1], [1, 2], [2, 0]], x[:, 0], [3, 3])
    total = tf.sparse.add(matrix, tf.sparse.transpose(matrix))
    return tf.sparse.sparse_dense_matmul(total, x) + tf.sparse.to_dense(tf.sparse.softmax(total))[:, :2]


@eager
def composites_as_arguments(x):
    rows = tf.ragged.constant([[["a"], []], [["bc", "d"]]])
    return _traced(lambda a, b: (a[:, :1], b))(rows, tf.sparse.from_dense(x)), rows.to_list(), rows.to_sparse()


@eager
def conversions(x):
    lists = [[1, 2.5], [np.float32(3), 2**40]], [[x, x.numpy()]], [["a", b"b"]], np.array(["é", "f"]), x.shape
    arrays = x.numpy().T, x.numpy().astype(">f4"), np.array([2, 0], np.uint8).view(bool)
    return [tf.convert_to_tensor(each) for each in (*lists, *arrays)], memoryview(x).tolist(), repr(x), list(x)


@eager
def exchanges(x):
    back = tf.experimental.dlpack.from_dlpack(tf.experimental.dlpack.to_dlpack(x))
    rows = tf.RaggedTensor.from_row_lengths(x[:, 0], [1, 2])
    unread = rows.__arrow_c_array__(), x.__dlpack__()
    return back, np.from_dlpack(x), len(unread), pickle.loads(pickle.dumps([rows, tf.Variable(x)])), copy.deepcopy(x)
