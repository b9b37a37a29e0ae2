"""Values of every kind that pickles. `make` gives some, and `check` compares a copy with values written out here.

Stored pickles name the classes and functions here, and hold what `make` gave. So add samples, but change none.
"""

import functools

import ml_dtypes
import numpy as np

import tfcompat as tf

SAMPLES = {}


def sample(cls):
    SAMPLES[cls.__name__.lower()] = cls()
    return cls


def assert_tensor(tensor, values, dtype):
    assert (type(tensor), tensor.dtype.name, np.asarray(tensor).tolist()) == (tf.Tensor, dtype, values)


def extremes(dtype):
    if dtype == "string":
        return np.array([b"", b"a", b"\0", b"end\0", "é".encode(), b"\xff" * 300], object)
    if dtype == "bool":
        return np.array([True, False, False, True, True, False])
    if "int" in dtype:
        return np.array([0, 1, 2, 100, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    if "complex" in dtype:
        return np.array([0, 1 + 2j, -0.1j, complex(np.inf, -0.0), complex(1, np.nan), 1e-40], dtype)
    dtype = ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype
    return np.array([-0.0, 0.1, np.nan, -np.inf, ml_dtypes.finfo(dtype).smallest_subnormal, 3e4], dtype)


DTYPES = ["bool", "string", "bfloat16", "float16", "float32", "float64", "complex64", "complex128"]
DTYPES += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
ARRAYS = {
    (dtype, shape): extremes(dtype)[-2 if not shape else 0 :][: int(np.prod(shape))].reshape(shape)
    for dtype in DTYPES
    for shape in [(), (6,), (3, 1, 2), (2, 0, 3)]
}


def assert_bits(tensor, dtype, want):
    got = np.asarray(tensor)
    assert (tensor.dtype.name, got.dtype, got.shape) == (dtype, want.dtype, want.shape)
    assert got.tolist() == want.tolist() if dtype == "string" else got.tobytes() == want.tobytes()


@sample
class Tensors:
    def make(self):
        noted = tf.constant([[1, 2], [3, 4], [5, 6]])[1:]
        noted.note = "kept"
        return {key: tf.constant(array, key[0]) for key, array in ARRAYS.items()}, noted, noted.ref()

    def check(self, value):
        tensors, noted, reference = value
        assert tensors.keys() == ARRAYS.keys()
        for key, tensor in tensors.items():
            assert type(tensor) is tf.Tensor
            assert_bits(tensor, key[0], ARRAYS[key])
        assert_tensor(noted, [[3, 4], [5, 6]], "int32")
        assert noted.note == "kept" and reference.deref() is noted


@sample
class Ragged:
    def make(self):
        nested = tf.ragged.constant([[[1.5], []], [], [[2.0, 3.0]]], row_splits_dtype=tf.int32)
        return (
            {dtype: tf.RaggedTensor.from_row_lengths(tf.constant(extremes(dtype)), [2, 0, 4]) for dtype in DTYPES},
            nested,
            tf.RaggedTensor.from_uniform_row_length(tf.ragged.constant([[1], [], [2, 3], [4]]), 2),
            tf.RaggedTensor.from_row_splits([[1, 2], [3, 4]], [0, 0, 2]),
            tf.shape(nested),
        )

    def check(self, value):
        by_dtype, nested, uniform, of_pairs, shape = value
        assert list(by_dtype) == DTYPES
        for dtype, ragged in by_dtype.items():
            assert_bits(ragged.values, dtype, extremes(dtype))
            assert_tensor(ragged.row_lengths(), [2, 0, 4], "int64")
        assert (nested.to_list(), nested.row_splits.dtype) == ([[[1.5], []], [], [[2.0, 3.0]]], tf.int32)
        assert (uniform.to_list(), uniform.shape.as_list()) == ([[[1], []], [[2, 3], [4]]], [2, 2, None])
        assert (of_pairs.to_list(), of_pairs.shape.as_list()) == ([[], [[1, 2], [3, 4]]], [2, None, 2])
        assert tf.ones(shape).to_list() == [[[1], []], [], [[1, 1]]]


@sample
class Sparse:
    INDICES = [[2, 1], [0, 0], [0, 3], [1, 1], [1, 2], [2, 2**40]]  # noqa: RUF012

    def make(self):
        by_dtype = {dtype: tf.SparseTensor(self.INDICES, extremes(dtype), [3, 2**41]) for dtype in DTYPES}
        return by_dtype, tf.sparse.from_dense(tf.zeros([2, 1]))

    def check(self, value):
        by_dtype, empty = value
        assert list(by_dtype) == DTYPES
        for dtype, sparse in by_dtype.items():
            assert_bits(sparse.values, dtype, extremes(dtype))
            assert_tensor(sparse.indices, self.INDICES, "int64")
            assert sparse.shape == [3, 2**41]
        assert_tensor(tf.sparse.to_dense(empty), [[0], [0]], "float32")


@sample
class Slices:
    def make(self):
        values, indices = tf.constant([[1.0, 2.0], [3.0, 4.0]]), tf.constant([2, 2])
        return tf.IndexedSlices(values, indices, tf.constant([3, 2])), tf.IndexedSlices(values, indices)

    def check(self, value):
        whole, shapeless = value
        assert_tensor(tf.convert_to_tensor(whole), [[0, 0], [0, 0], [4, 6]], "float32")
        assert_tensor(shapeless.indices, [2, 2], "int32")
        assert shapeless.values is whole.values and shapeless.dense_shape is None


@sample
class Arrays:
    def make(self):
        eager = tf.TensorArray(tf.int64, 3, dynamic_size=True).write(0, [1, 2]).write(1, [3, 4])
        eager.read(0)
        return eager

    def check(self, array):
        assert (int(array.size()), array.element_shape) == (3, [2])
        array = array.write(0, [7, 8]).write(3, [5, 6])
        assert_tensor(array.stack(), [[7, 8], [3, 4], [0, 0], [5, 6]], "int64")


class Scaled(tf.Variable):
    def __init__(self, value, scale):
        super().__init__(value, name="scaled")
        self.scale = scale


def at_most_one(x):
    return tf.minimum(x, 1)


@sample
class Variables:
    def make(self):
        with tf.name_scope("outer"):
            configured = tf.Variable(
                [1.0],
                False,
                name="configured",
                constraint=at_most_one,
                synchronization=tf.VariableSynchronization.ON_READ,
                aggregation=tf.VariableAggregation.MEAN,
                shape=[None],
            )
        configured.assign([2.0, 3.0])
        by_key = {key: tf.Variable(array, dtype=key[0]) for key, array in ARRAYS.items()}
        return by_key, configured, tf.Variable(1, shape=tf.TensorShape(None)), Scaled(2.0, 5)

    def check(self, value):
        by_key, configured, shapeless, scaled = value
        assert by_key.keys() == ARRAYS.keys()
        for key, variable in by_key.items():
            assert (type(variable), variable.trainable, variable.name) == (tf.Variable, True, "Variable:0")
            assert_bits(variable, key[0], ARRAYS[key])
        assert (configured.name, configured.trainable) == ("outer/configured:0", False)
        assert (configured.constraint, configured.shape.as_list()) == (at_most_one, [None])
        assert (configured.synchronization.name, configured.aggregation.name) == ("ON_READ", "MEAN")
        assert_tensor(configured.assign_add([1, 1]).value(), [3, 4], "float32")
        assert int(shapeless) == 1 and shapeless.assign([[2]]).numpy().tolist() == [[2]]
        assert (type(scaled), scaled.scale, scaled.name, float(scaled)) == (Scaled, 5, "scaled:0", 2)


class Layer(tf.Module):
    def __init__(self, weights, name):
        super().__init__(name)
        self.weights, self.activation = weights, tf.nn.relu
        with self.name_scope:
            self.bias = tf.Variable([1.0, -9.0], name="bias")

    @tf.Module.with_name_scope
    def __call__(self, x):
        self.scope_of_call = tf.get_current_name_scope()
        return self.activation(x @ self.weights + self.bias)


class Network(tf.Module):
    def __init__(self):
        super().__init__()
        shared = tf.Variable([[1.0, 2.0], [3.0, 4.0]], name="shared")
        with self.name_scope:
            self.layers = {"first": Layer(shared, "a"), "rest": [Layer(shared, "b")]}
        self.layers["first"].parent = self
        self.calls = tf.Variable(0, trainable=False, name="calls")
        self.first_only = tf.function(self.layers["first"], input_signature=[tf.TensorSpec([None, 2])])

    @tf.function
    def __call__(self, x):
        self.calls.assign_add(1)
        return self.layers["rest"][0](self.layers["first"](x))


@sample
class Modules:
    def make(self):
        network = Network()
        network(tf.ones([1, 2]))
        return network, tf.Module("bare")

    def check(self, value):
        network, bare = value
        first, second = network.layers["first"], network.layers["rest"][0]
        assert (type(bare), bare.name, bare.variables) == (tf.Module, "bare", ())
        assert first.parent is network and first.weights is second.weights
        names = [variable.name for variable in network.variables]
        assert names == ["calls:0", "network/a/bias:0", "shared:0", "network/b/bias:0"]
        with tf.GradientTape() as tape:
            result = network(tf.ones([1, 2]))
        assert_tensor(result, [[6, 1]], "float32")
        assert_tensor(tape.gradient(result, first.weights), [[8, 5], [3, 0]], "float32")
        assert (int(network.calls), second.scope_of_call) == (2, "network/b")
        first.bias.assign([0, 0])
        assert_tensor(network.first_only([[1, 1]]), [[4, 6]], "float32")


@sample
class Generators:
    def make(self):
        generator = tf.random.Generator.from_seed(7)
        generator.normal([3])
        return generator, tf.random.Generator.from_state(generator.state, "philox")

    def check(self, value):
        generator, sharing = value
        assert generator.state is sharing.state and generator.algorithm == 1
        assert_tensor(generator.state.value(), [775, 0, 0], "int64")
        assert_tensor(generator.uniform([4], 0, 1000, tf.int32), [194, 103, 283, 214], "int32")


@tf.function
def doubled(x):
    return 2 * x


@sample
class Functions:
    def make(self):
        signed = tf.function(at_most_one, input_signature=[tf.TensorSpec([None], tf.int64)])
        return doubled, signed, Network().__call__, tf.function(functools.partial(tf.add, 3))

    def check(self, value):
        by_name, signed, method, partial = value
        assert by_name is doubled
        assert_tensor(signed([0, 5]), [0, 1], "int64")
        assert_tensor(method(tf.ones([1, 2])), [[6, 1]], "float32")
        assert_tensor(partial(tf.constant(1)), 4, "int32")


@sample
class Descriptions:
    def make(self):
        return [
            *map(tf.as_dtype, [*DTYPES, "resource", "variant", "qint8", "quint8", "qint16", "quint16", "qint32"]),
            *map(tf.TensorShape, [None, [], [2, None, 0]]),
            tf.TensorShape([5]).dims[0],
            tf.TensorSpec([None, 3], tf.bfloat16, "x"),
            tf.RaggedTensorSpec([2, None, 3], tf.string, 1, tf.int32),
            tf.SparseTensorSpec([4, None], tf.bool),
            tf.IndexedSlicesSpec([9, 2], tf.float64, tf.int32, tf.int64, [3]),
            tf.TensorArraySpec([2], tf.int8, True, False),
            tf.type_spec_from_value(tf.Variable([1.0], False)),
            tf.DeviceSpec("worker", 1, 2, "CPU", 0),
            *tf.config.list_physical_devices(),
            *tf.config.list_logical_devices(),
            *tf.UnconnectedGradients,
            *tf.VariableSynchronization,
            *tf.VariableAggregation,
            *tf.random.Algorithm,
        ]

    def check(self, value):
        for got, want in zip(value, self.make(), strict=True):
            assert (type(got), repr(got)) == (type(want), repr(want)) and got == want


@sample
class Initializers:
    def make(self):
        plain = tf.zeros_initializer(), tf.ones_initializer(), tf.constant_initializer([4, 5])
        return plain, tf.random_uniform_initializer(1, 2, 3), tf.random_normal_initializer(4, 5, 6)

    def check(self, value):
        plain, uniform, normal = value
        assert [each([2]).numpy().tolist() for each in plain] == [[0, 0], [1, 1], [4, 5]]
        assert uniform.get_config() == {"minval": 1, "maxval": 2, "seed": 3}
        assert normal.get_config() == {"mean": 4, "stddev": 5, "seed": 6}


@sample
class Results:
    def make(self):
        x, matrix = tf.constant([3, 5, 3]), tf.constant([[1.0]])
        return [
            tf.math.top_k(x),
            tf.unique(x),
            tf.unique_with_counts(x),
            tf.linalg.qr(matrix),
            tf.linalg.lu(matrix),
            tf.linalg.slogdet(matrix),
            tf.nn.max_pool_with_argmax(matrix[None, None], 1, 1, "VALID"),
        ]

    def check(self, value):
        assert [{name: part.numpy().tolist() for name, part in each._asdict().items()} for each in value] == [
            {"values": [5], "indices": [1]},
            {"y": [3, 5], "idx": [0, 1, 0]},
            {"y": [3, 5], "idx": [0, 1, 0], "count": [2, 1]},
            {"q": [[1]], "r": [[1]]},
            {"lu": [[1]], "p": [0]},
            {"sign": 1, "log_abs_determinant": 0},
            {"output": [[[[1]]]], "argmax": [[[[0]]]]},
        ]


@sample
class Errors:
    def make(self):
        try:
            tf.gather([1], 7)
        except tf.errors.InvalidArgumentError as raised:
            return raised, tf.errors.OpError(None, None, "text", tf.errors.ABORTED, {"key": b"value"})

    def check(self, value):
        raised, made = value
        assert isinstance(raised, tf.errors.InvalidArgumentError) and "7" in raised.message
        assert (made.message, made.error_code, made.experimental_payloads) == ("text", 10, {"key": b"value"})


@sample
class Names:
    """A module may hold any public function or class. Those are stored by where they are defined."""

    NAMESPACES = "bitwise config debugging dtypes errors linalg math nest nn ragged random sets signal sparse"

    def make(self):
        found = {"raw_ops.AddV2": tf.raw_ops.AddV2}
        for prefix, namespace in [("", tf), *((f"{name}.", getattr(tf, name)) for name in self.NAMESPACES.split())]:
            for name, member in sorted(vars(namespace).items()):
                is_ours = callable(member) and member and member.__module__.startswith("tfcompat")
                if is_ours and not name.startswith("_"):
                    found[prefix + name] = member
        return found

    def check(self, value):
        assert len(value) >= 596
        for path, got in value.items():
            want = functools.reduce(getattr, path.split("."), tf)
            assert got is want or got.__code__ is want.__code__, path
