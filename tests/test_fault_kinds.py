"""Kinds of wrong answer that numerical libraries are prone to, each tried on every function that could give it."""

import math

import ml_dtypes
import numpy as np
import pytest

import tfcompat as tf

NAN, INF = math.nan, math.inf


def each_of(functions):
    return pytest.mark.parametrize("function", functions.values(), ids=functions)


def one_segment(x):
    return np.zeros(len(x), np.int32)


def one_row(x):
    return tf.RaggedTensor.from_row_lengths(x, [len(x)])


def sparse_row(x):
    return tf.SparseTensor(np.stack([one_segment(x), np.arange(len(x))], 1).astype(np.int64), x, [1, len(x)])


def columns(x, count=3):
    return tf.stack([x] * count, 1)


def gradient(function, x):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
    return tf.convert_to_tensor(tape.gradient(y, x))


def hessian(function, x):
    return np.stack([gradient(lambda v, i=i: gradient(function, v)[i], x) for i in range(len(x))])


def numbers(result):
    return np.asarray(result).astype(np.float64).ravel()


def pulled_back(function, x):
    """The gradient for one element, which `function` repeats once for each of `x`."""
    return gradient(lambda v: function(v) * x, tf.ones([1], x.dtype))


def reducing(name):
    """The ways to reduce a whole vector by the sum, mean, product, maximum or minimum."""
    dense = getattr(tf, f"reduce_{name}")
    sorted_, unsorted = (getattr(tf.math, f"{prefix}segment_{name}") for prefix in ("", "unsorted_"))
    return {
        f"reduce_{name}": dense,
        f"reduce_{name}-columns": lambda x: dense(columns(x), 0)[0],
        f"reduce_{name}-ragged": lambda x: dense(one_row(x), 1),
        f"reduce_{name}-ragged-items": lambda x: dense(one_row(columns(x)), 1)[0, 0],
        f"reduce_{name}-across-ragged": lambda x: dense(tf.RaggedTensor.from_row_lengths(x, one_segment(x) + 1), 0),
        f"segment_{name}": lambda x: sorted_(x, one_segment(x)),
        f"segment_{name}-rows": lambda x: sorted_(columns(x), one_segment(x))[0, 0],
        f"unsorted_segment_{name}": lambda x: unsorted(x, one_segment(x), 1),
        f"unsorted_segment_{name}-rows": lambda x: unsorted(columns(x), one_segment(x), 1)[0, 0],
    }


SUMS = {
    **reducing("sum"),
    "cumsum": lambda x: tf.cumsum(x)[-1],
    "cumsum-columns": lambda x: tf.cumsum(columns(x))[-1, 0],
    "cumsum-ragged": lambda x: tf.cumsum(one_row(x), 1).flat_values[-1],
    "cumsum-ragged-items": lambda x: tf.cumsum(one_row(columns(tf.pad(x, [[1, 0]]))), 1, True, True)[0, 0, 1],
    "norm": lambda x: tf.norm(x, 1),
    "bincount": lambda x: tf.math.bincount(one_segment(x), x),
    "matvec": lambda x: tf.linalg.matvec(x[None], tf.ones_like(x)),
    "matmul": lambda x: tf.matmul(columns(x), columns(tf.ones_like(x)), transpose_a=True)[0, 0],
    "einsum": lambda x: tf.einsum("i,i", x, tf.ones_like(x)),
    "conv1d": lambda x: tf.nn.conv1d(x[None, :, None], tf.ones_like(x)[:, None, None], 1, "VALID"),
    "bincount-rows": lambda x: tf.math.bincount([one_segment(x)] * 2, tf.stack([x, x]), axis=-1)[1],
    "scatter_sub": lambda x: tf.Variable(0 * x[:2]).scatter_nd_sub(one_segment(x)[:, None] + 1, -x)[1],
    "scatter_nd-pairs": lambda x: tf.scatter_nd(np.ones([len(x), 2], int), columns(x), [2, 2, 3])[1, 1, 2],
    "scatter_nd": lambda x: tf.scatter_nd(one_segment(x)[:, None], x, [1]),
    "sparse.reduce_sum": lambda x: tf.sparse.reduce_sum(sparse_row(x), 1),
    "sparse.segment_sum": lambda x: tf.sparse.segment_sum(x, np.arange(len(x)), one_segment(x)),
    "sparse_dense_matmul": lambda x: tf.sparse.sparse_dense_matmul(sparse_row(x), tf.ones_like(x)[:, None]),
    "gradient-of-broadcast": lambda x: pulled_back(tf.identity, x),
    "gradient-of-tile": lambda x: pulled_back(lambda v: tf.tile(v, [len(x)]), x),
    "gradient-of-repeat": lambda x: pulled_back(lambda v: tf.repeat(v, len(x)), x),
    "gradient-of-gather-columns": lambda x: gradient(
        lambda v: tf.gather(v, one_segment(x) + 1, axis=1) * x, tf.ones([2, 2], x.dtype)
    )[1, 1],
    "gradient-of-gather": lambda x: pulled_back(lambda v: tf.gather(v, one_segment(x)), x),
}
MEANS = {
    **reducing("mean"),
    "moments": lambda x: tf.nn.moments(x, [0])[0],
    "avg_pool": lambda x: tf.nn.avg_pool1d(x[None, :, None], len(x), 1, "VALID"),
    "sparse.segment_mean": lambda x: tf.sparse.segment_mean(x, np.arange(len(x)), one_segment(x)),
}


@each_of(SUMS)
def test_long_sums_stay_accurate(function):
    x = tf.fill([100_000], 1.7321)
    np.testing.assert_allclose(numbers(function(x)), 100_000 * float(x[0]), 1e-5)


@each_of(MEANS)
def test_long_means_stay_accurate(function):
    np.testing.assert_allclose(numbers(function(tf.fill([100_000], 1.7321))), 1.7321, 1e-5)


@each_of(SUMS | {"add_n": lambda x: tf.add_n(tf.unstack(x)), "trace": lambda x: tf.linalg.trace(tf.linalg.diag(x))})
@pytest.mark.parametrize(("dtype", "large"), [(tf.float16, 2048), (tf.bfloat16, 256)])
def test_sums_of_16_bit_floats_round_once(function, dtype, large):
    assert numbers(function(tf.constant([large, *[1] * 6], dtype))) == large + 6


@each_of(MEANS)
def test_means_of_16_bit_floats_do_not_overflow(function):
    assert numbers(function(tf.fill([70_000], tf.constant(1000, tf.float16)))) == 1000


@each_of(reducing("mean"))
@pytest.mark.parametrize("dtype", [tf.int8, tf.uint8, tf.int16, tf.int32, tf.uint32, tf.int64, tf.uint64])
def test_means_of_integers_do_not_overflow(function, dtype):
    large = (dtype.max + 1) // 4 * 3
    assert numbers(function(tf.constant([large] * 8, dtype))) == large


def doubles(*values):
    return tf.constant(values, tf.float64)


@each_of(
    {
        "cast": lambda v: tf.cast(v, tf.float64),
        "cast-list": lambda v: tf.cast([v], tf.float64),
        "cast-complex": lambda v: tf.math.real(tf.cast(v, tf.complex128)),
        "saturate_cast": lambda v: tf.saturate_cast(v, tf.float64),
        "operator": lambda v: v * doubles(1),
        "multiply": lambda v: tf.multiply(v, doubles(1)),
        "scalar_mul": lambda v: tf.scalar_mul(v, doubles(1)),
        "add_n": lambda v: tf.add_n([[v], doubles(0)]),
        "concat": lambda v: tf.concat([[v], doubles(0)], 0)[0],
        "where": lambda v: tf.where(True, v, doubles(0)),
        "clip_by_value": lambda v: tf.clip_by_value(doubles(9), 0, v),
        "clip_by_norm": lambda v: tf.clip_by_norm(doubles(4), v),
        "clip_by_global_norm": lambda v: tf.clip_by_global_norm([doubles(4)], v)[0][0],
        "pad": lambda v: tf.pad(doubles(0), [[1, 0]], constant_values=v)[0],
        "one_hot": lambda v: tf.one_hot(0, 1, v, dtype=tf.float64),
        "range": lambda v: tf.range(v, 3, dtype=tf.float64),
        "linspace": lambda v: tf.linspace(doubles(0)[0], v, 2)[1],
        "leaky_relu": lambda v: -tf.nn.leaky_relu(doubles(-1), v),
        "polyval": lambda v: tf.math.polyval([v, 0.0], doubles(1)),
        "diag": lambda v: tf.linalg.diag(doubles(0, 0), padding_value=v)[0, 1],
        "normal": lambda v: tf.random.normal([], v, 0.0, tf.float64),
        "constant_initializer": lambda v: tf.constant_initializer(v)([1], tf.float64),
        "assign_add": lambda v: tf.Variable(doubles(0)).assign_add([v]),
        "scatter": lambda v: tf.tensor_scatter_nd_update(doubles(0), [[0]], [v]),
        "ragged.constant": lambda v: tf.ragged.constant([[v]], tf.float64).flat_values,
        "to_tensor": lambda v: one_row(doubles(0)).to_tensor(v, shape=[1, 2])[0, 1],
        "to_dense": lambda v: tf.sparse.to_dense(tf.SparseTensor([[0]], doubles(0), [2]), v)[1],
        "signature": lambda v: tf.function(lambda x: x, input_signature=[tf.TensorSpec([], tf.float64)])(v),
    }
)
def test_python_floats_keep_their_bits(function):
    assert numbers(function(math.e)) == math.e


@each_of(
    {
        "convert_to_tensor": lambda v: tf.convert_to_tensor(v, tf.int32),
        "constant": lambda v: tf.constant([[1, v]], tf.int32),
        "operator": lambda v: v + tf.constant(1),
        "comparison": lambda v: tf.constant(1) < v,
        "maximum": lambda v: tf.maximum(tf.constant(1), v),
        "concat": lambda v: tf.concat([tf.constant([1]), [v]], 0),
        "stack": lambda v: tf.stack([tf.constant(1), v]),
        "where": lambda v: tf.where(True, v, tf.constant(1)),
        "clip_by_value": lambda v: tf.clip_by_value(tf.constant(1), 0, v),
        "pad": lambda v: tf.pad(tf.constant([1]), [[1, 0]], constant_values=v),
        "one_hot": lambda v: tf.one_hot(0, 1, v, dtype=tf.int32),
        "range": lambda v: tf.range(v, v + 1, dtype=tf.int32),
        "uniform": lambda v: tf.random.uniform([], 0, v, tf.int32),
        "assign": lambda v: tf.Variable(1).assign(v),
        "ragged.constant": lambda v: tf.ragged.constant([[v]], tf.int32),
        "ragged-operator": lambda v: one_row(tf.constant([1])) * v,
        "TensorArray": lambda v: tf.TensorArray(tf.int32, 1).write(0, v),
        "signature": lambda v: tf.function(lambda x: x, input_signature=[tf.TensorSpec([], tf.int32)])(v),
    }
)
def test_python_ints_do_not_wrap(function):
    function(7)
    with pytest.raises((OverflowError, ValueError, TypeError)):
        function(2**32 + 7)


def pooled(pool, rank):
    return lambda x: pool(tf.reshape(x, [1, -1, *[1] * rank]), [len(x), *[1] * (rank - 1)], 1, "VALID")


def scattered(name):
    def into_variable(x):
        return getattr(tf.Variable(x[:1]), f"scatter_{name}")(tf.IndexedSlices(x, tf.constant(one_segment(x))))

    scatter = getattr(tf, f"tensor_scatter_nd_{name}")
    return {
        f"scatter_nd_{name}": lambda x: scatter(x[:1], one_segment(x)[:, None], x),
        f"scatter_{name}": into_variable,
    }


MAXIMA = {
    **reducing("max"),
    **scattered("max"),
    "maximum": lambda x: tf.foldl(tf.maximum, x),
    "sparse.reduce_max": lambda x: tf.sparse.reduce_max(sparse_row(x), 1),
    "sparse.maximum": lambda x: tf.reduce_max(tf.sparse.maximum(sparse_row(x), sparse_row(x[::-1])).values),
    **{f"max_pool{rank}d": pooled(tf.nn.max_pool, rank) for rank in (1, 2, 3)},
    "reduce_logsumexp": tf.reduce_logsumexp,
    "cumulative_logsumexp": lambda x: tf.math.cumulative_logsumexp(x)[-1],
    "cumulative_logsumexp-reverse": lambda x: tf.math.cumulative_logsumexp(x, reverse=True)[0],
    "sort": lambda x: tf.sort(x)[-1],
    "sort-descending": lambda x: tf.sort(x, direction="DESCENDING")[0],
    "argsort": lambda x: x[tf.argsort(x)[-1]],
    "top_k": lambda x: tf.math.top_k(x).values,
}
MINIMA = {**reducing("min"), **scattered("min"), "minimum": lambda x: tf.foldl(tf.minimum, x)}
CLAMPS = {
    "norm": lambda x: tf.norm(x, INF),
    "softmax": lambda x: tf.nn.softmax(x)[0],
    "relu": lambda x: tf.reduce_sum(tf.nn.relu(x)),
    "relu6": lambda x: tf.reduce_sum(tf.nn.relu6(x)),
    "clip_by_value": lambda x: tf.reduce_sum(tf.clip_by_value(x, 0, 1)),
    "clip_by_norm": lambda x: tf.reduce_sum(tf.clip_by_norm(x, 1)),
}
FLOATS = pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])


@each_of(MAXIMA | MINIMA | CLAMPS)
@FLOATS
def test_nan_wins_wherever_it_is(function, dtype):
    for length in (3, 37):
        for position in range(length):
            x = np.arange(length).astype(dtype)
            x[position] = NAN if position % 2 else -NAN
            assert np.isnan(numbers(function(tf.constant(x)))), (length, position)


@each_of(MAXIMA)
@FLOATS
def test_the_maximum_of_minus_infinities(function, dtype):
    assert numbers(function(tf.constant(np.full(5, -INF, dtype)))) == -INF


@each_of(MINIMA)
@FLOATS
def test_the_minimum_of_infinities(function, dtype):
    assert numbers(function(tf.constant(np.full(5, INF, dtype)))) == INF


@each_of(
    {
        **{f"norm-{order}": lambda x, order=order: tf.norm(x, order) for order in (0.5, 1, 2, 3, INF, "euclidean")},
        **{f"matrix-norm-{p}": lambda x, p=p: tf.norm(tf.reshape(x, [2, 2]), p, [0, 1]) for p in (1, 2, INF, "fro")},
        "reduce_euclidean_norm": tf.math.reduce_euclidean_norm,
        "global_norm": lambda x: tf.linalg.global_norm([x, x]),
        "reduce_std": tf.math.reduce_std,
        "reduce_std-ragged": lambda x: tf.math.reduce_std(one_row(x), 1),
        "abs": lambda x: tf.abs(tf.complex(x, x)),
        "l2_normalize": tf.math.l2_normalize,
        "clip_by_norm": lambda x: tf.clip_by_norm(x, 1),
        "clip_by_global_norm": lambda x: tf.clip_by_global_norm([x], 1)[0][0],
        "embedding_lookup": lambda x: tf.nn.embedding_lookup(x[None], [0], max_norm=1),
    }
)
def test_norms_have_a_finite_gradient_at_zero(function):
    assert np.isfinite(gradient(function, doubles(0, 0, 0, 0))).all()


@each_of(
    reducing("prod")
    | {
        "cumprod": lambda x: tf.math.cumprod(x)[-1],
        "cumprod-reverse": lambda x: tf.math.cumprod(x, reverse=True)[0],
        "cumprod-exclusive": lambda x: tf.math.cumprod(tf.concat([x, x], 0), exclusive=True)[3],
        "det": lambda x: tf.linalg.det(tf.linalg.diag(x)),
    }
)
def test_products_have_a_gradient_at_zero(function):
    np.testing.assert_allclose(gradient(function, doubles(3, 0, 5)), [0, 15, 0], atol=1e-12)
    np.testing.assert_allclose(gradient(function, doubles(0, 0, 5)), [0, 0, 0], atol=1e-12)


@each_of({name: each for name, each in MAXIMA.items() if "logsumexp" not in name and name != "scatter_max"})
def test_the_gradient_of_a_maximum_goes_to_the_largest(function):
    assert gradient(function, doubles(1, 7, 2)).numpy().tolist() == [0, 1, 0]


@each_of(
    {
        "pow": lambda x: x ** doubles(0, 1, 2),
        "pow-complex": lambda x: tf.math.real(tf.cast(x, tf.complex128) ** tf.constant([0, 1, 2], tf.complex128)),
        "pow-literals": lambda x: x**0 + x**1 + x**2,
        "polyval": lambda x: tf.math.polyval([1.0, 1.0, 1.0], x),
    }
)
def test_polynomials_have_derivatives_at_zero(function):
    assert numbers(gradient(function, doubles(0))) == 1
    assert numbers(hessian(function, doubles(0))) == 2


@each_of(
    {
        "sparse": lambda z: tf.nn.sparse_softmax_cross_entropy_with_logits(1, z),
        "dense": lambda z: tf.nn.softmax_cross_entropy_with_logits(doubles(0.25, 0.75), z),
        "log_softmax": lambda z: -tf.nn.log_softmax(z)[0],
        "reduce_logsumexp": tf.reduce_logsumexp,
        "cumulative_logsumexp": lambda z: tf.math.cumulative_logsumexp(z)[-1],
        "sigmoid": lambda z: tf.nn.sigmoid_cross_entropy_with_logits(doubles(1), z[:1] - z[1:]),
        "weighted": lambda z: tf.nn.weighted_cross_entropy_with_logits(doubles(1), z[:1] - z[1:], 1.0),
        "softplus": lambda z: tf.nn.softplus(z[0] - z[1]),
    }
)
@pytest.mark.parametrize("logit", [0, 1.5])
def test_the_hessian_of_a_cross_entropy(function, logit):
    p = 1 / (1 + math.exp(logit))
    np.testing.assert_allclose(hessian(function, doubles(logit, 0)), p * (1 - p) * np.array([[1, -1], [-1, 1]]))


@pytest.mark.parametrize("total", [0, 0.5, 3])
def test_labels_need_not_sum_to_one(total):
    got = gradient(lambda z: tf.nn.softmax_cross_entropy_with_logits(doubles(total, 0), z), doubles(0, 0))
    np.testing.assert_allclose(got, [-total / 2, total / 2])


@each_of(
    {
        "reduce_variance": tf.math.reduce_variance,
        "reduce_std": lambda x: tf.math.reduce_std(x) ** 2,
        "reduce_variance-ragged": lambda x: tf.math.reduce_variance(one_row(x), 1),
        "reduce_std-ragged": lambda x: tf.math.reduce_std(one_row(x), 1) ** 2,
        "moments": lambda x: tf.nn.moments(x, [0])[1],
        "weighted_moments": lambda x: tf.nn.weighted_moments(x, [0], tf.ones_like(x))[1],
    }
)
def test_variances_do_not_cancel(function):
    np.testing.assert_allclose(numbers(function(tf.constant([9999.0, 10001.0] * 4))), 1, 1e-6)
    for value in np.arange(1, 37, dtype=np.float32) / 37:
        assert 0 <= numbers(function(tf.fill([7], value))) < 1e-12


@each_of(
    {
        "uniform": tf.random.uniform,
        "stateless_uniform": lambda shape, *rest: tf.random.stateless_uniform(shape, [1, 2], *rest),
        "Generator": lambda *arguments: tf.random.Generator.from_seed(1).uniform(*arguments),
        "initializer": lambda shape, low, high, dtype: tf.random_uniform_initializer(low, high)(shape, dtype),
    }
)
@pytest.mark.parametrize("as_bound", [float, tf.constant], ids=["numbers", "tensors"])
@FLOATS
def test_uniform_numbers_stay_below_maxval(function, as_bound, dtype):
    low = 1 / float(ml_dtypes.finfo(dtype).eps)
    drawn = numbers(function([1000], as_bound(dtype(low)), as_bound(dtype(low + 2)), tf.as_dtype(dtype)))
    assert set(drawn) == {low, low + 1}


@each_of(
    {
        "uniform": lambda: tf.random.uniform([8]),
        "normal": lambda: tf.random.normal([8]),
        "gamma": lambda: tf.random.gamma([8], 2.0),
        "shuffle": lambda: tf.random.shuffle(tf.range(50.0)),
        "dropout": lambda: tf.nn.dropout(tf.ones([50]), 0.5),
        "categorical": lambda: tf.random.categorical(tf.zeros([1, 99]), 8),
    }
)
def test_seeded_draws_differ_between_the_parts_of_a_graph(function):
    @tf.function(autograph=False)
    def draws(flag):
        looped = tf.while_loop(lambda i, _: i < 1, lambda i, _: (i + 1, function()), (0, function()))[1]
        return function(), looped, tf.cond(flag, function, function), tf.function(function, autograph=False)()

    tf.random.set_seed(3)
    try:
        drawn = [each.numpy().tobytes() for _ in range(2) for each in draws(tf.constant(True))]
    finally:
        tf.random.set_seed(None)
    assert len(set(drawn)) == len(drawn)


@each_of(
    {
        **{name: getattr(tf, name) for name in ("constant", "convert_to_tensor", "identity", "Variable", "squeeze")},
        **{
            name: getattr(tf, name) for name in ("stop_gradient", "transpose", "reduce_sum", "round", "guarantee_const")
        },
        "reshape": lambda x: tf.reshape(x, [-1]),
        "cast": lambda x: tf.cast(x, tf.float32),
        "bitcast": lambda x: tf.bitcast(x, tf.int32),
        "check_numerics": lambda x: tf.debugging.check_numerics(x, ""),
        "real": tf.math.real,
        "conj": tf.math.conj,
        "slice": lambda x: tf.slice(x, [0], [32]),
        "split": lambda x: tf.split(x, 1)[0],
        "stack": lambda x: tf.stack([x]),
        "add_n": lambda x: tf.add_n([x]),
        "einsum": lambda x: tf.einsum("i->i", x),
        "dropout": lambda x: tf.nn.dropout(x, 0),
        "broadcast_to": lambda x: tf.broadcast_to(x, [64]),
        "function": tf.function(lambda x: x, autograph=False),
        "numpy_function": lambda x: tf.numpy_function(lambda: x, [], tf.float32),
        "assign": lambda x: tf.Variable(tf.ones([64])).assign(x),
        "TensorArray": lambda x: tf.TensorArray(tf.float32, 1).write(0, x).read(0),
        "ragged": lambda x: one_row(x).values,
        "sparse": lambda x: sparse_row(x).values,
        "dlpack": lambda x: tf.experimental.dlpack.from_dlpack(x.__dlpack__()),
    }
)
def test_tensors_do_not_change_with_their_source(function):
    for offset in (0, 16):
        raw = np.zeros(512, np.uint8)
        source = raw[-raw.ctypes.data % 64 + offset :][:256].view(np.float32)
        tensor = function(source)
        source[:] = 7
        assert not tensor.numpy().any()


@pytest.mark.parametrize("wrap", [lambda v: v, lambda v: [v], lambda v: {"a": (v,)}], ids=["bare", "list", "nested"])
def test_equal_values_of_different_types_get_their_own_traces(wrap):
    function = tf.function(lambda v: tf.constant(repr(v)), autograph=False)
    for value in (1, 1.0, True, 1 + 0j, 0.0, -0.0, 0, False, "a", b"a"):
        assert function(wrap(value)).numpy().decode() == repr(wrap(value))


@each_of(
    {
        "cond": lambda flag, w: tf.cond(flag, lambda: w * w, lambda: 5 * w),
        "switch_case": lambda flag, w: tf.switch_case(tf.cast(flag, tf.int32), [lambda: 5 * w, lambda: w * w]),
        "while_loop": lambda flag, w: tf.while_loop(lambda go, _: go, lambda go, y: (~go, y * w), (flag, w + 0))[1],
        "map_fn": lambda flag, w: tf.map_fn(lambda each: each * w, w[None]),
    }
)
def test_control_flow_can_be_differentiated_twice(function):
    w = tf.Variable(3.0)

    @tf.function(autograph=False)
    def twice(flag):
        with tf.GradientTape(persistent=True) as tape:
            y = function(flag, w)
        return tape.gradient(y, w), tape.gradient(y, w)

    assert numbers(twice(tf.constant(True))).tolist() == [6, 6]


def test_a_traced_dense_shape_does_not_wrap():
    @tf.function(input_signature=[tf.TensorSpec([None, 0])])
    def dense_shape(table):
        with tf.GradientTape() as tape:
            tape.watch(table)
            rows = tf.gather(table, [0])
        return tape.gradient(rows, table).dense_shape

    np.testing.assert_array_equal(dense_shape(tf.zeros([5, 0])), [5, 0])
    with pytest.raises(tf.errors.InvalidArgumentError, match=str(2**40)):
        dense_shape(tf.zeros([2**40, 0]))
