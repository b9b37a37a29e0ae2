"""Every kind of value survives pickle and deepcopy, and the pickles of every release still load."""

import copy
import io
import pickle
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest

import tfcompat as tf
from pickles.samples import SAMPLES, assert_tensor
from processes import output_of

FOLDER = Path(__file__).parent / "pickles"
STORED = sorted(FOLDER.glob("*/*.pickle"))


class WithoutNumpy(pickle.Unpickler):
    """NumPy's own pickles name modules that differ between its versions."""

    def find_class(self, module, name):
        assert not module.startswith(("numpy", "ml_dtypes"))
        return super().find_class(module, name)


def loaded(data):
    stream = io.BytesIO(data)
    value = WithoutNumpy(stream).load()
    assert stream.read() == b""
    return value


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_pickle_loads(path):
    SAMPLES[path.stem].check(loaded(path.read_bytes()))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/under_switch.pickles")), ids=lambda path: path.parent.name)
def test_pickles_stored_under_the_switch_load_there(path):
    source = f"""
        import pickle, sys, tfcompat
        tfcompat.install()
        sys.path.append({str(FOLDER.parent)!r})
        from pickles.samples import SAMPLES
        with open({str(path)!r}, "rb") as file:
            print(len([SAMPLES[name].check(value) for name, value in pickle.load(file).items()]))
    """
    assert int(output_of(source)) >= 13


def test_every_sample_is_stored():
    assert {path.stem for path in STORED} == SAMPLES.keys()


COPIERS = {
    f"protocol{protocol}": lambda value, protocol=protocol: loaded(pickle.dumps(value, protocol))
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1)
} | {"deepcopy": copy.deepcopy}
every_copier = pytest.mark.parametrize("copied", COPIERS.values(), ids=COPIERS)


@every_copier
@pytest.mark.parametrize("name", SAMPLES)
def test_a_copy_is_whole_and_independent(name, copied):
    original = SAMPLES[name].make()
    SAMPLES[name].check(copied(original))
    SAMPLES[name].check(original)  # A check changes variables, so it would fail on any that the copy shared.


@every_copier
def test_results_of_every_origin_are_copied(copied):
    row = copied(tf.Variable([[1, 2]])[0])
    assert_tensor(row, [1, 2], "int32")
    assert not hasattr(row, "assign")
    assert_tensor(copied(tf.raw_ops.TopKV2(input=[3, 4], k=1)).indices, [1], "int32")
    array = tf.function(lambda: tf.TensorArray(tf.int32, 2).write(1, [5]))()
    assert_tensor(copied(array).stack(), [[0], [5]], "int32")
    blank = tf.function(lambda: tf.TensorArray(tf.int32, 2))()
    assert_tensor(copied(blank).write(0, 7).stack(), [7, 0], "int32")


class Slotted(tf.Variable):
    __slots__ = ("__private", "public", "unset")


class Locked(tf.Variable):
    def __getstate__(self):
        return vars(self) | {"lock": None}


@every_copier
def test_a_subclass_of_variable_keeps_its_own_state(copied):
    slotted, locked = Slotted(1), Locked(2)
    slotted._Slotted__private, slotted.public, slotted.other, locked.lock = 3, 4, 5, threading.Lock()
    slotted, locked = copied([slotted, locked])
    assert (int(slotted), slotted._Slotted__private, slotted.public, slotted.other) == (1, 3, 4, 5)
    assert (int(locked), locked.lock, hasattr(slotted, "unset")) == (2, None, False)


def test_what_has_no_value_is_refused():
    symbolic = tf.function(tf.abs).get_concrete_function(tf.TensorSpec([]))
    for value in (tf.Variable(1).handle, tf.GradientTape(), symbolic, symbolic.graph, symbolic.outputs[0]):
        with pytest.raises((TypeError, NotImplementedError)):
            pickle.dumps(value)


def test_functions_of_a_script_reach_a_process_that_runs_another(tmp_path):
    script = """
        import copy, pickle, sys, cloudpickle, tfcompat as tf

        @tf.function
        def power(x, n=3, *, scale=1):
            return x * power(x, n - 1) if n else scale

        class Model(tf.Module):
            def __init__(self):
                self.__weight = tf.Variable(2)

            @tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
            def __call__(self, x):
                return power(x) * self.__weight

        for function in (power, Model.__call__):
            assert copy.deepcopy(function) is function
            assert all(pickle.loads(pickle.dumps(function, protocol)) is function for protocol in range(6))
        sys.stdout.buffer.write(cloudpickle.dumps((Model(), power)))
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    data = subprocess.run([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE, check=True).stdout
    model, power = pickle.loads(data)
    assert [int(model(3)), int(model(-3)), int(power(tf.constant(2)))] == [54, -54, 8]
