"""Pickles of our own objects, and an unpickler that can make nothing else."""

import io
import pickle

import numpy as np

import tfcompat as tf


def _objects():
    module = tf.Module(name="model")
    module.weights = [tf.Variable([[1.0, 2.0]]), tf.Variable(3, trainable=False)]
    nested = tf.ragged.constant([[[1.0], []], [[2.0, 3.0]]])
    return [
        *(tf.constant([[1, 0, 1], [0, 1, 1]], dtype) for dtype in (tf.int64, tf.bfloat16, tf.complex64)),
        tf.constant([True, False]),
        tf.constant([[b"a", b""], [b"\0", b"long" * 9]]),
        tf.zeros([0, 3]),
        tf.Variable([1.0, 2.0], shape=[None]),
        nested,
        tf.RaggedTensor.from_uniform_row_length(nested, 1),
        tf.sparse.from_dense([[0.0, 1.0], [2.0, 0.0]]),
        tf.IndexedSlices(tf.ones([2, 2]), tf.constant([0, 2]), tf.constant([3, 2])),
        tf.random.Generator.from_seed(1),
        tf.TensorShape([2, None]),
        tf.TensorSpec([None, 3], tf.int32),
        tf.type_spec_from_value(nested),
        module,
    ]


class _Noting(pickle.Unpickler):
    def find_class(self, module, name):
        found = super().find_class(module, name)
        if module.partition(".")[0] in ("tfcompat", "numpy"):
            _RECONSTRUCTORS[module, name] = found
        return found


def _deserializer(cls, name):
    """Stands in for `getattr`, by which the pickle of a spec finds its reconstructor."""
    if name != "_deserialize":
        raise pickle.UnpicklingError(f"{name} is no reconstructor")
    return cls._deserialize


class _Restricted(pickle.Unpickler):
    def find_class(self, module, name):
        return _RECONSTRUCTORS[module, name]


_RECONSTRUCTORS = {("builtins", "getattr"): _deserializer}
PICKLES = [pickle.dumps(each, protocol) for each in _objects() for protocol in (3, 5)]
for _each in PICKLES:
    _Noting(io.BytesIO(_each)).load()


def load_and_use(data, use):
    return USES[use](_Restricted(io.BytesIO(data)).load())


USES = {
    "repr": repr,
    "array": np.asarray,
    "square": lambda x: x * x,
    "sum": lambda x: tf.reduce_sum(x, -1),
    "convert": tf.convert_to_tensor,
    "index": lambda x: x[::-1, :1],
    "pad": lambda x: x.to_tensor(),
    "densify": tf.sparse.to_dense,
    "assign": lambda x: x.assign_add(x),
    "draw": lambda x: x.normal([3]),
    "trace": lambda x: tf.function(lambda y: y, autograph=False)(x),
}
