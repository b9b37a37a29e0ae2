"""python.eager.execute with its context, cancellation and op callbacks, against TensorFlow."""

from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import numpy as np
import pytest
import tensorflow

import tfcompat
from agreement import assert_agrees, cases
from tfcompat.python.eager import _tensor_proto, cancellation, execute
from tfcompat.python.framework import op_callbacks


def module(tf, name="eager.execute"):
    return import_module(f"{tf.__name__}.python.{name}")


def ctx(tf):
    return module(tf, "eager.context").context()


def run(tf, op_name, values, attrs=None, num_outputs=1):
    return module(tf).quick_execute(op_name, num_outputs, [tf.constant(value) for value in values], attrs, ctx(tf))


def gradient(tf, record):
    inputs, attrs = [tf.constant([[1.0, 2.0]]), tf.constant(1)], ("keep_dims", True, "T", 1, "Tidx", 3)
    with tf.GradientTape() as tape:
        tape.watch(inputs[0])
        outputs = module(tf).quick_execute("Prod", 1, inputs, attrs, ctx(tf))
        record(module(tf), inputs, attrs, outputs)
    return tape.gradient(outputs[0], inputs[0])


def matching(tf, values, allowed=(), default=None):
    return module(tf).args_to_matching_eager(values, ctx(tf), list(allowed), default)


def mixed(tf, *lists):
    return module(tf).args_to_mixed_eager_tensors(lists, ctx(tf))


def reported(tf, action):
    """What a callback hears of `action`."""
    calls = []

    def callback(op_type, inputs, attrs, outputs, op_name=None, graph=None):
        calls.append(
            (op_type, inputs, sorted(dict(zip(attrs[::2], attrs[1::2], strict=True)).items()), outputs, op_name)
        )

    x, axis = tf.constant([[1.0]]), tf.constant(0)
    callbacks = module(tf, "framework.op_callbacks")
    callbacks.add_op_callback(callback)
    callbacks.add_op_callback(callback)
    try:
        action(x, axis)
    finally:
        callbacks.remove_op_callback(callback)
    action(x, axis)
    return calls


@cases(
    lambda tf: run(tf, "AddV2", [1.0, 2.0], ("T", 3), num_outputs=5),
    lambda tf: run(tf, b"Sum", [[1, 2], 0], (b"keep_dims", True)),
    lambda tf: run(tf, "Cast", [1.5], ("SrcT", 1, "DstT", 3)),
    lambda tf: run(tf, "Cast", [1.5], ("DstT", tf.int64)),
    lambda tf: run(tf, "Squeeze", [[[1]]], ("squeeze_dims", [0])),
    lambda tf: run(tf, "ConcatV2", [[1], [2], 0], ("N", 2, "T", 3, "Tidx", 3)),
    lambda tf: run(tf, "MirrorPad", [[1, 2], [[1, 0]]], ("mode", b"REFLECT")),
    lambda tf: run(tf, "Unpack", [[1, 2]], ("num", 2), num_outputs=2),
    lambda tf: run(tf, "Softmax", [[[0.0, 0.0]]], ("T", 1)),
    lambda tf: run(tf, "Bucketize", [[0.5, 3.0]], ("T", 1, "boundaries", [1.0, 2.0])),
    lambda tf: run(tf, "NoOp", [], num_outputs=0),
    lambda tf: run(tf, "Unpack", [[1, 2]], ("num", 2)),
    lambda tf: run(tf, "NoSuchOp", []),
    lambda tf: run(tf, 1, []),
    lambda tf: run(tf, "AddV2", [1]),
    lambda tf: run(tf, "Sum", [[1]]),
    lambda tf: run(tf, "AddV2", [1, 2.0]),
    lambda tf: run(tf, "AddV2", [1, 2], ("T",)),
    lambda tf: run(tf, "AddV2", [1, 2], ("unknown", 1)),
    lambda tf: run(tf, "Cast", [1]),
    lambda tf: run(tf, "Sum", [[1], 0], ("keep_dims", "a")),
    lambda tf: module(tf).quick_execute("Neg", 1, (tf.constant(1),), None, ctx(tf)),
    lambda tf: module(tf).quick_execute("Neg", 1, [1], None, ctx(tf)),
    lambda tf: module(tf).quick_execute("Neg", 1, [tf.Variable(1)], None, ctx(tf)),
    lambda tf: gradient(tf, lambda *_: None),
    lambda tf: gradient(tf, lambda execute, *call: execute.record_gradient("Prod", *call)),
    lambda tf: (ctx(tf).device_name, ctx(tf).executing_eagerly(), ctx(tf).op_callbacks),
)
def test_quick_execute(case):
    assert_agrees(case)


@cases(
    lambda tf: matching(tf, [tf.constant(1), tf.constant(1.0)]),
    lambda tf: matching(tf, [1, tf.constant(1.0)]),
    lambda tf: matching(tf, [1, tf.constant(1.0), tf.constant(1)]),
    lambda tf: matching(tf, [1, 2.5]),
    lambda tf: matching(tf, [1], [tf.float32]),
    lambda tf: matching(tf, [1, 2], [], tf.float32),
    lambda tf: matching(tf, [1], [tf.int32], tf.float32),
    lambda tf: matching(tf, [1], [tf.float32], tf.float32),
    lambda tf: matching(tf, [1.5], [], tf.int32),
    lambda tf: matching(tf, [tf.Variable(1.0), 1]),
    lambda tf: matching(tf, [], [], tf.int32),
    lambda tf: matching(tf, []),
    lambda tf: module(tf).convert_to_mixed_eager_tensors([1, "a", np.ones(1)], ctx(tf)),
    lambda tf: mixed(tf, [1, 2], [tf.constant(1.0), 3]),
    lambda tf: mixed(tf, [], []),
    lambda tf: mixed(tf, [1]),
    lambda tf: mixed(tf, [1], [1, 2]),
)
def test_input_conversion(case):
    assert_agrees(case)


@cases(
    lambda tf: reported(tf, lambda x, axis: x + x),
    lambda tf: reported(tf, lambda x, axis: tf.reduce_sum(x, axis, name="total")),
    lambda tf: reported(tf, lambda x, axis: tf.concat([x, x], axis)),
    lambda tf: reported(tf, lambda x, axis: module(tf).quick_execute("Neg", 1, [x], ("T", 1), ctx(tf))),
    lambda tf: reported(tf, lambda x, axis: module(tf).execute("Neg", 1, [x], ("T", 1), ctx(tf), "minus")),
    lambda tf: module(tf).execute is module(tf).quick_execute,
    lambda tf: module(tf, "framework.op_callbacks").add_op_callback(1),
    lambda tf: module(tf, "framework.op_callbacks").remove_op_callback(print),
)
def test_op_callbacks(case):
    assert_agrees(case)


@pytest.mark.parametrize("checker", ["make_bool", "make_str", "make_float", "make_int", "make_type", "make_shape"])
def test_attribute_checkers(checker):
    values = [
        True,
        3,
        -1,
        2.9,
        float("inf"),
        1j,
        "é",
        "int32",
        b"1",
        None,
        [2, None],
        [1.5],
        np.bool_(1),
        np.float32(2),
    ]
    for value in values:
        # TensorFlow takes a NumPy scalar for a dtype's number, and keeps True as a size.
        if (checker == "make_type" and isinstance(value, np.generic)) or (checker == "make_shape" and value is True):
            continue
        assert_agrees(lambda tf, value=value: getattr(module(tf), checker)(value, "size"))
    with pytest.raises(TypeError, match="size"):
        getattr(execute, checker)(object(), "size")


@pytest.mark.parametrize(
    "text",
    [
        "dtype: DT_FLOAT tensor_shape { dim { size: 3 } } float_val: 0.1 float_val: -inf",
        "dtype: 2, tensor_shape: <dim: [{size: 1 name: 'a'}, {size: 2}]>; double_val: [1e-3, 2f] # comment",
        "dtype: DT_INT8 tensor_shape { dim { size: 3 } } int_val: [0x10, 010, -1]",
        "dtype: DT_UINT64 uint64_val: 18446744073709551615",
        "dtype: DT_INT64 tensor_shape { dim { size: 2 } }",
        "dtype: DT_BOOL tensor_shape { dim { size: 2 } } bool_val: [t, False]",
        "dtype: DT_HALF half_val: 15360",
        "dtype: DT_BFLOAT16 half_val: 16256",
        "dtype: DT_COMPLEX64 scomplex_val: [1, 2]",
        r"dtype: DT_INT16 tensor_shape { dim { size: 2 } } tensor_content: '\001\000\xff\xff'",
        r"""dtype: DT_STRING tensor_shape { dim { size: 2 } } string_val: "#\n\"" 'é\u00e9'""",
    ],
)
def test_make_tensor(text):
    ours, theirs = execute.make_tensor(text, "value"), module(tensorflow).make_tensor(text, "value")
    assert (ours.dtype, ours.float_val, ours.string_val) == (theirs.dtype, theirs.float_val, theirs.string_val)
    for proto in (ours, theirs):
        assert execute.make_tensor(proto, "value") is proto
        tensor = _tensor_proto.to_tensor(proto)
        assert tensor.dtype.as_datatype_enum == theirs.dtype
        np.testing.assert_array_equal(np.asarray(tensor), tensorflow.make_ndarray(theirs), strict=True)


@pytest.mark.parametrize(
    "text",
    [
        "dtype",
        "dtype 1",
        "dtype: DT_NONE",
        "size: 1",
        "int_val: 1.5",
        "int_val: 3000000000",
        "int_val: [1 2]",
        "bool_val: 2",
        "tensor_shape {",
        "tensor_shape { >",
        "tensor_shape: 1",
        "string_val: a",
        "string_val: 'a",
        r"string_val: '\777'",
    ],
)
def test_make_tensor_refuses_bad_text(text):
    with pytest.raises(ValueError, match="'value'"):
        execute.make_tensor(text, "value")


def test_tensorflow_1_forms():
    def record(execute, inputs, attrs, outputs):
        execute.record_gradient(
            unused_op_name="Prod", unused_inputs=inputs, unused_attrs=attrs, unused_results=outputs, unused_name="n"
        )

    assert gradient(tfcompat, record).numpy().tolist() == [[2, 1]]
    assert execute.args_to_matching_eager([1], ctx(tfcompat), tfcompat.float64)[0] == 2


def test_name_appears_in_errors():
    with pytest.raises(tfcompat.errors.InvalidArgumentError, match="my_sum"):
        execute.quick_execute("AddV2", 1, [], None, ctx(tfcompat), "my_sum")


def test_cancellation():
    manager = cancellation.CancellationManager()
    call = "Neg", 1, [tfcompat.constant(1)], None, ctx(tfcompat), manager
    function = manager.get_cancelable_function(abs)
    assert (manager.is_cancelled, function(-1), int(execute.execute_with_cancellation(*call)[0])) == (False, 1, -1)
    manager.start_cancel()
    assert manager.is_cancelled
    with pytest.raises(tfcompat.errors.CancelledError):
        function(-1)
    with pytest.raises(tfcompat.errors.CancelledError):
        execute.execute_with_cancellation(*call)


def test_callbacks_run_in_order_and_hear_neither_their_own_ops_nor_other_threads():
    heard, x = [], tfcompat.constant(1)
    op_callbacks.add_op_callback(lambda op_type, *_: heard.append((op_type, int(x + x))))
    op_callbacks.add_op_callback(lambda op_type, *_: heard.append(op_type))
    try:
        with ThreadPoolExecutor() as pool:
            pool.submit(tfcompat.abs, x).result()
        tfcompat.square(x)
        execute.execute("Neg", 1, [x], None, ctx(tfcompat))
    finally:
        op_callbacks.clear_op_callbacks()
    tfcompat.square(x)
    assert heard == [("Square", 2), "Square", ("Neg", 2), "Neg"]


def test_too_many_inputs_are_refused():  # TensorFlow crashes on them.
    with pytest.raises(tfcompat.errors.InvalidArgumentError):
        run(tfcompat, "AddV2", [1, 2, 3])
