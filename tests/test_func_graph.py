"""`python.framework.func_graph`, graphs, operations and symbolic tensors."""

import collections
import gc
import importlib
import weakref

import numpy as np
import pytest

import tfcompat as tf
from agreement import assert_agrees, cases
from tfcompat.python.framework import func_graph


def module(tf, name="func_graph"):
    return importlib.import_module(f"{tf.__name__}.python.framework.{name}")


def traced(tf, function, *args, **options):
    return module(tf).func_graph_from_py_func("traced", function, args, {}, **options)


def names(items):
    return [item.name for item in items]


def operations(graph):
    return [(op.name, op.type, names(op.inputs), names(op.outputs)) for op in graph.get_operations()]


def arithmetic(tf):
    def function(x, y):
        with tf.name_scope("part"):
            z = tf.add(x * 2 - y, x, name="sum")
        with tf.name_scope("part"):
            z = tf.add(z / y, z) + z + z
        return {"b": tf.exp(z @ z), "a": None}

    graph = traced(tf, function, tf.ones([2, 2]), tf.TensorSpec([None], name="named"))
    described = graph.output_types, graph.output_shapes, graph.structured_outputs["a"], graph.captures
    return operations(graph), names(graph.inputs), names(graph.outputs), described, graph.name, graph.building_function


def captures(tf):
    small, large, v, frozen = tf.ones(128), tf.ones(129), tf.Variable(1.0), tf.Variable(1.0, trainable=False)
    graph = traced(tf, lambda x: (x + large + 1.0, x * small, x * large, x * v * frozen), tf.ones(()))
    outers = [large, small, v.handle, frozen.handle]
    return (
        [(outer is given, inner.op.type) for (outer, inner), given in zip(graph.captures, outers, strict=True)],
        [a is b for a, b in zip(graph.inputs[1:], graph.internal_captures, strict=True)],
        [graph.capture(large) is graph.internal_captures[0], graph.external_captures[1] is small],
        [len(graph.variables), len(graph.trainable_variables), graph.trainable_variables[0] is v],
    )


def variable_argument(tf):
    seen = []
    graph = traced(tf, lambda v: seen.append(isinstance(v, tf.Variable)) or v + 1, tf.Variable([1]), arg_names=["v"])
    return seen, repr(graph.inputs), graph.captures, len(graph.variables), repr(graph.structured_input_signature)


def by_value(tf):
    v = tf.Variable(3.0)
    graph = traced(tf, lambda: v * 2.0, capture_by_value=True)
    with graph.as_default():
        inner = module(tf).FuncGraph("inner")
    types = [op.type for op in graph.get_operations()]
    return "ReadVariableOp" in types, inner.capture_by_value, inner.outer_graph is graph


def by_hand(tf):
    graph, x = module(tf).FuncGraph("by_hand"), tf.ones(2)
    fresh = graph.structured_outputs, graph.structured_input_signature, len(graph.inputs), graph.outputs, graph.seed
    with graph.as_default(), graph.as_default():
        y = tf.cast(x, tf.int32, name="y")
        z, is_eager = y + y, tf.executing_eagerly()
    found = graph.get_tensor_by_name("y:0") is y, graph.get_operation_by_name("y") is y.op, z.op.inputs[0] is y
    details = y.op.get_attr("DstT"), z.op.get_attr("T"), z.graph is graph, y.value_index, names(y.consumers())
    return repr(fresh), is_eager, found, details, repr(z), str(z), repr(z.op), tf.is_symbolic_tensor(z)


def collections_of(tf):
    outer = module(tf).FuncGraph("outer")
    outer.add_to_collection("own", 1)
    with outer.as_default():
        inner = module(tf).FuncGraph("inner")
    inner.add_to_collection("own", 2)
    inner.add_to_collection("variables", 3)
    return [graph.get_collection(key) for graph in (outer, inner) for key in ("own", "variables")]


def finalized(tf):
    graph = traced(tf, tf.negative, tf.ones(1))
    graph.finalize()
    with graph.as_default():
        tf.exp(graph.inputs[0])


def devices(tf):
    graph, answers = module(tf).FuncGraph("g"), []
    for device in ("/cpu:0", lambda op: "/cpu:0"):
        with graph.device(device):
            answers.append(module(tf).device_stack_has_callable(graph._device_function_stack))
    return answers


def dismantled(tf):
    x = tf.ones(200)
    graph = traced(tf, lambda: x + 1)
    return module(tf).dismantle_func_graph(graph), graph.captures


def replaced_by_callback(tf):
    callbacks, seen = module(tf, "op_callbacks"), []

    def negate(op_type, inputs, attrs, outputs, op_name=None, graph=None):
        if op_type == "Exp":
            seen.append((op_name, graph.name, len(inputs)))
            return [-outputs[0]]

    callbacks.add_op_callback(negate)
    try:
        function = tf.function(lambda x: tf.exp(x, name="e")).get_concrete_function(tf.TensorSpec([]))
    finally:
        callbacks.clear_op_callbacks()
    return seen, function(tf.zeros(()))


def signature(tf, structure, *arg_names):
    converted = module(tf).convert_structure_to_signature(structure, *arg_names)
    unknown = module(tf).UnknownArgument
    return repr(tf.nest.map_structure(lambda leaf: "?" if isinstance(leaf, unknown) else leaf, converted))


def slices(tf):
    return tf.IndexedSlices(tf.ones([1, 2]), tf.constant([1]), tf.constant([3, 2]))


def repacked_array(tf):
    array = tf.TensorArray(tf.float32, 1).write(0, 2.0)
    flat = module(tf).flatten([array, None])
    return flat[0].dtype.name, module(tf).pack_sequence_as([array, None], flat)[0].read(0)


Pair = collections.namedtuple("Pair", "left right")


@cases(
    arithmetic,
    captures,
    variable_argument,
    by_value,
    by_hand,
    collections_of,
    finalized,
    devices,
    dismantled,
    replaced_by_callback,
    lambda tf: names(traced(tf, lambda *a: 1, [tf.ones(1), np.ones(1)], 2, slices(tf), arg_names="abc").inputs)[:2],
    lambda tf: repr(traced(tf, lambda *a: 1, [tf.ones(1)], 2, arg_names=["a", "b"]).structured_input_signature),
    lambda tf: repr(traced(tf, lambda x: x, signature=[tf.TensorSpec([None], name="s")]).structured_input_signature),
    lambda tf: operations(traced(tf, tf.exp, tf.ones(1), add_control_dependencies=False)),
    lambda tf: len(traced(tf, tf.exp, tf.ones(1), create_placeholders=False).captures),
    lambda tf: [type(each).__name__ for each in traced(tf, lambda x: [x], slices(tf)).structured_outputs],
    lambda tf: [op.type for op in traced(tf, lambda x: [tf.print(x), x][1], tf.ones(1)).control_outputs],
    lambda tf: traced(tf, lambda: object()),
    lambda tf: traced(tf, tf.no_op),
    lambda tf: traced(tf, tf.no_op, op_return_value=tf.constant(1)).output_types,
    lambda tf: traced(tf, tf.no_op, op_return_value=1),
    lambda tf: traced(tf, lambda x: x.pop(), [1]),
    lambda tf: traced(tf, bool, tf.ones(())),
    lambda tf: traced(tf, lambda x: tf.exp(x, name="a b"), tf.ones(())),
    lambda tf: traced(tf, lambda: tf.name_scope("_a").__enter__()),
    lambda tf: traced(tf, lambda x: x.set_shape([3]), tf.ones(2)),
    lambda tf: traced(tf, lambda: 1).get_operation_by_name("absent"),
    lambda tf: traced(tf, lambda: 1).get_tensor_by_name("Identity:1"),
    lambda tf: traced(tf, lambda: 1).get_tensor_by_name("Identity"),
    lambda tf: traced(tf, lambda: 1).outputs[0].op.get_attr("absent"),
    lambda tf: [hasattr(tf.ones(1), name) for name in ("name", "op", "graph")],
    lambda tf: signature(tf, [tf.ones(1), {"A": tf.ones(()), "b": Pair(tf.ones(1), 1.5)}, b"x", np.ones(1), tf.int8]),
    lambda tf: signature(tf, ({"a": [tf.ones(1)]}, slices(tf), tf.Variable(1), "s", None), list("vwxyz")),
    lambda tf: signature(tf, tf.ones(1)),
    lambda tf: signature(tf, [1], ["a", "b"]),
    lambda tf: module(tf).flatten({"b": slices(tf), "a": [None, 1]}),
    lambda tf: module(tf).pack_sequence_as([slices(tf)], [tf.ones([1, 1]), tf.constant([0]), tf.range(2)])[0].values,
    lambda tf: module(tf).pack_sequence_as([1, 2], [1]),
    lambda tf: tf.function(lambda: repacked_array(tf))(),
    lambda tf: module(tf).ALLOWLIST_COLLECTIONS,
)
def test_agrees_with_tensorflow(case):
    assert_agrees(case)


def test_keyword_arguments_follow_the_others_in_key_order():
    kwargs = {"z": tf.ones(1), "b": tf.Variable(1), "n": 3}
    graph = func_graph.func_graph_from_py_func("f", lambda x, z, b, n: z * n, [tf.ones(2)], kwargs)
    assert names(graph.inputs) == ["Placeholder:0", "b:0", "z:0"]
    assert graph.structured_input_signature[1]["n"] == 3


def test_autograph_is_optional():
    def absolute(x):
        return x if x > 0 else -x

    graph = traced(tf, absolute, tf.ones(()), autograph=True)
    assert float(func_graph.function.ConcreteFunction(graph)(tf.constant(-2.0))) == 2
    assert func_graph.def_function.function is tf.function


def test_overriding_shapes():
    def shapes(overrides, **options):
        graph = traced(tf, lambda *a: 1, [tf.ones(2), 1], tf.ones(3), override_flat_arg_shapes=overrides, **options)
        return [each.shape for each in graph.inputs]

    assert shapes([None, None, tf.TensorShape([None])]) == [[2], [None]]
    for overrides in ([None], [None, tf.TensorShape([]), None]):
        with pytest.raises(RuntimeError):
            shapes(overrides)
    with pytest.raises(ValueError):
        shapes([None] * 3, signature=[])


def test_check_mutation():
    x = tf.ones(1)
    assert func_graph.check_mutation([x, {"a": x}], [x, {"a": x}]) is None
    for other, error in (([tf.ones(1)], ValueError), ([x, x], ValueError), ((x,), TypeError)):
        with pytest.raises(error):
            func_graph.check_mutation([x], other)


def test_maybe_captured():
    small, large = tf.ones(1), tf.ones(200)
    with func_graph.FuncGraph("outer").as_default() as outer:
        made = outer.capture(large) + 1
        with func_graph.FuncGraph("inner").as_default() as inner:
            assert func_graph.maybe_captured(inner.capture(outer.capture(large))) is large
            assert func_graph.maybe_captured(inner.capture(made)) is made
            for unchanged in (inner.capture(small), made, small, 3):
                assert func_graph.maybe_captured(unchanged) is unchanged


def test_a_dismantled_graph_is_freed_at_once_and_cannot_be_called():
    function = tf.function(lambda: tf.ones(2) + 1)
    function()
    func_graph.dismantle_func_graph(function.get_concrete_function().graph)
    with pytest.raises(tf.errors.FailedPreconditionError):
        function()
    graph = traced(tf, tf.exp, tf.ones(1))
    assert len(graph.get_operations()) == 3
    func_graph.dismantle_func_graph(graph)
    assert graph.get_operations() == []
    reference = weakref.ref(graph)
    gc.disable()
    try:
        del graph
        assert reference() is None
    finally:
        gc.enable()


def test_tensors_of_unrelated_graphs_do_not_mix():
    x = traced(tf, tf.exp, tf.ones(1)).outputs[0]
    with tf.Graph().as_default(), pytest.raises(tf.errors.GraphMismatchError):
        tf.exp(x)
