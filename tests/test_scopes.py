"""Devices, name scopes and thread settings, against TensorFlow."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib import import_module

import pytest

import tfcompat
from agreement import assert_agrees, cases


@pytest.mark.parametrize(
    "name",
    [
        "",
        None,
        "cpu",
        "/cpu:0",
        "CPU:0",
        "/gpu:*",
        "/device:cpu:0",
        "/device:Foo",
        "/device:Foo:*",
        "/foo:0",
        "/TPU:0",
        "/job:a/replica:1/task:2/device:GPU:3",
        "/job:a/job:b",
        "/cpu:0/gpu:0",
        "/cpu:x",
        "/task:*",
        "/job",
        "/cpu:0:1",
        "/device",
        "//cpu:0/",
    ],
)
def test_parsing(name):
    def parts(tf):
        spec = tf.DeviceSpec.from_string(name)
        return spec.to_string(), spec.job, spec.replica, spec.task, spec.device_type, spec.device_index

    assert_agrees(parts)


def device_within(tf, *names):
    with ExitStack() as stack:
        for name in names:
            stack.enter_context(tf.device(name))
        return import_module(f"{tf.__name__}.python.eager.context").context().device_name


def scope_within(tf, *names):
    with ExitStack() as stack:
        return [stack.enter_context(tf.name_scope(name)) for name in names], tf.get_current_name_scope()


@cases(
    lambda tf: tf.DeviceSpec(job=1, task="2", device_type="gpu").to_string(),
    lambda tf: tf.DeviceSpec(device_index=1).to_string(),
    lambda tf: tf.DeviceSpec("a").parse_from_string("/task:1").to_string(),
    lambda tf: tf.DeviceSpec("a", task=1).make_merged_spec(tf.DeviceSpec("b", 0)).to_string(),
    lambda tf: tf.DeviceSpec("a", task=1).replace(task=None, replica=2).to_string(),
    lambda tf: tf.DeviceSpec().replace(unknown=1),
    lambda tf: (len({tf.DeviceSpec("a"), tf.DeviceSpec("a"), tf.DeviceSpec("b")}), tf.DeviceSpec("a") == "/job:a"),
    lambda tf: device_within(tf),
    lambda tf: device_within(tf, ""),
    lambda tf: device_within(tf, "/gpu:1", None),
    lambda tf: device_within(tf, "/gpu:1", "/cpu"),
    lambda tf: device_within(tf, "/job:a", "gpu"),
    lambda tf: device_within(tf, tf.DeviceSpec(device_type="CPU")),
    lambda tf: device_within(tf, "bad"),
    lambda tf: device_within(tf, 1),
    lambda tf: device_within(tf, str),
    lambda tf: tf.config.list_physical_devices("CPU"),
    lambda tf: tf.config.list_logical_devices("CPU"),
    lambda tf: tf.config.list_physical_devices("TPU"),
)
def test_devices(case):
    assert_agrees(case)


@cases(
    lambda tf: scope_within(tf),
    lambda tf: scope_within(tf, "a", "b"),
    lambda tf: scope_within(tf, "a", "b/"),
    lambda tf: scope_within(tf, "a", "", "c"),
    lambda tf: scope_within(tf, "a b"),
    lambda tf: scope_within(tf, None),
    lambda tf: tf.name_scope("a").name,
)
def test_name_scopes(case):
    assert_agrees(case)


def test_scopes_belong_to_a_thread_and_end_with_their_block():
    def state():
        return device_within(tfcompat), tfcompat.get_current_name_scope()

    with pytest.raises(KeyError), tfcompat.device("/gpu:0"), tfcompat.name_scope("a"), ThreadPoolExecutor() as pool:
        assert pool.submit(state).result() == ("", "")
        raise KeyError
    assert state() == ("", "")


def test_thread_settings():
    threading, default = tfcompat.config.threading, tfcompat._core.pool_size()
    try:
        threading.set_intra_op_parallelism_threads(3)
        threading.set_inter_op_parallelism_threads(2)
        with pytest.raises(ValueError, match="-1"):
            threading.set_intra_op_parallelism_threads(-1)
        assert threading.get_intra_op_parallelism_threads() == tfcompat._core.pool_size() == 3
        assert threading.get_inter_op_parallelism_threads() == 2
    finally:
        threading.set_intra_op_parallelism_threads(0)
        threading.set_inter_op_parallelism_threads(0)
    assert (threading.get_intra_op_parallelism_threads(), tfcompat._core.pool_size()) == (0, default)
