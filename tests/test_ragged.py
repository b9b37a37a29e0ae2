"""Ragged tensors agree with TensorFlow's: eagerly, traced, traced with unknown sizes, and in their gradients."""

import builtins
import copy
import pickle

import numpy as np
import pytest
import tensorflow

import tfcompat


def inputs(tf):
    constant, ragged = tf.ragged.constant, tf.RaggedTensor
    return {
        "r": constant([[1.0, 2.0], [], [3.0, -4.0, 5.0]]),
        "i": constant([[1, 0], [], [2, 2, 0]]),
        "s": constant([["a", "bc"], [], [""]]),
        "q": constant([[[1.0], [2.0, 3.0]], [], [[4.0, 5.0, 6.0], [], [7.0]]]),
        "w": constant([[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0]]], ragged_rank=1),
        "u": ragged.from_uniform_row_length(constant([[1.0], [2.0, 3.0], [], [4.0]]), 2),
        "n": constant([[1.0, 2.0], [3.0]], row_splits_dtype=tf.int32),
        "d": tf.constant([[1.0, 0.0], [0.0, 0.0], [2.0, 3.0]]),
        "column": tf.constant([[10.0], [20.0], [30.0]]),
        "v": tf.constant([1.0, 2.0, 3.0, 4.0]),
        "k": tf.constant([2, 0, 2]),
        "one": tf.constant(1),
    }


def lines(text):
    return [each.strip() for line in text.strip().splitlines() for each in line.split(";")]


AGREEING = lines("""
    R.from_row_splits(v, [0, 1, 1, 4]); R.from_row_lengths(v, k); R.from_row_starts(v, [0, 3])
    R.from_row_limits(v, [1, 4])
    R.from_value_rowids(v, [0, 0, 2, 2]); R.from_value_rowids(v, [0, 0, 2, 2], 5); R.from_row_lengths(r, [1, 2])
    R.from_uniform_row_length(v, 2); R.from_uniform_row_length(n, one); R.from_uniform_row_length(v[:0], 0, 3)
    R.from_nested_row_splits(v, [[0, 2], [0, 1, 4]]); R.from_nested_row_lengths(v, [[0, 2], [1, 3]])
    R.from_nested_value_rowids(v, [[0, 0], [0, 1, 1, 1]], [2, 2]); R.from_sparse(r.to_sparse())
    R.from_tensor(d); R.from_tensor(d, padding=0); R.from_tensor(d, [5, -1, 1]); R.from_tensor(d[None], ragged_rank=2)
    R.from_tensor(d[None], ([3], [1, 2, 0])); R.from_tensor(d[None], padding=[2.0, 3.0])
    R.from_tensor(d[None], k, ragged_rank=2)
    r.to_tensor(9); s.to_tensor("x"); q.to_tensor(); u.to_tensor(); w.to_tensor([8.0, 9.0])
    q.to_tensor(shape=[4, 1, 5])
    r.to_tensor(shape=[2, None]); r.to_tensor(shape=tf.stack([one, -one])); q.to_tensor(shape=[1, None, None])
    q.bounding_shape(); w.bounding_shape([1, 2]); n.bounding_shape(1); q.to_sparse().indices; w.to_sparse().indices
    q.nested_row_lengths(); q.nested_value_rowids(); q.row_lengths(2); w.row_lengths(2); r.row_lengths(0); n.nrows()
    n.value_rowids(); r.row_starts(); r.row_limits(); u.uniform_row_length; q.with_row_splits_dtype(tf.int32)
    q.merge_dims(0, 1); q.merge_dims(1, 2); w.merge_dims(1, 2); w.merge_dims(0, -1); r.with_values(r.values * 2)
    r[0]; r[-1, 1]; r[one]; r[1:]; r[2:1]; r[one:]; r[::-1, ::-1]; r[:, one:]; r[:, -2:9:2]; r[:, 5:0:-1]; s[:, :1]
    q[2]; q[1:, :, -1:]; q[:, ::2]; q[0, :, :1]; u[:, 0]; u[:, 1:]; u[0]; w[..., 0]; r[None]; r[:, None]; r[..., None]
    r + 1; 2 - r; r * r; r / column; column - r; -r; abs(r); r ** 2; r // 2; r % 2; i / 2; r < 2; 2 >= r; r == r; r != 2
    (r > 0) & (r < 3); ~(r > 0); (r > 0) ^ True; r + [[1], [2], [3]]; q * column[:, None]; w + v[:2]
    r + d[:2, :1, None]
    w + w[:, :, :1]; w * tf.reduce_sum(w, 1, keepdims=True); u + d[:2, :, None]; r[:, None] + d[:, :, None]
    r[:1] + column
    r[..., None] * v; n + n; r + R.from_row_lengths(r.values, r.row_lengths()); q + q[:, :, :]; s + "!"
    tf.exp(r); tf.cast(q, tf.int32); tf.maximum(r, column); tf.nn.relu(w); tf.nn.leaky_relu(i); tf.nn.silu(r, 2.0)
    tf.clip_by_value(r, 0, 2); tf.zeros_like(q); tf.ones_like(r, tf.int32); tf.add_n([r, r, r]); tf.scalar_mul(2.0, r)
    tf.bitcast(r, tf.int32); tf.identity(q); tf.nn.sigmoid_cross_entropy_with_logits(r, r); tf.math.is_nan(r)
    tf.where(r > 1); tf.where(q > 2); tf.where(r > 1, r, 0.0); tf.where(column > 15, r, -r)
    tf.reduce_sum(q); tf.reduce_sum(q, 0); tf.reduce_sum(q, 1); tf.reduce_sum(q, -1); tf.reduce_sum(q, [0, 1])
    tf.reduce_sum(q, [0, 2]); tf.reduce_sum(q, [1, 2]); tf.reduce_sum(q, 1, True); tf.reduce_sum(q, 2, True)
    tf.reduce_sum(r, None, True); tf.reduce_sum(w, [0, 2], True); tf.reduce_sum(u, 1); tf.reduce_sum(u, 2)
    tf.reduce_sum(n, 0)
    tf.reduce_mean(i, 1); tf.reduce_mean(q, 0); tf.reduce_mean(q, [0, 2]); tf.reduce_mean(w, 2); tf.reduce_prod(q, 1)
    tf.reduce_max(q, 1); tf.reduce_min(w, [1, 2]); tf.reduce_any(r > 2, 1); tf.reduce_all(r > 0, 1)
    tf.reduce_all(q > 1, 0)
    tf.math.reduce_variance(i, 1); tf.math.reduce_variance(q, 0); tf.math.reduce_std(r[::2], 1)
    tf.nn.softmax(r); tf.nn.softmax(w); tf.cumsum(r); tf.cumsum(q, 1); tf.cumsum(q, 2, True)
    tf.cumsum(w, 2, reverse=True)
    tf.math.unsorted_segment_sum(r, k, 4); tf.math.unsorted_segment_max(q, k - 1, 2)
    tf.math.unsorted_segment_mean(r, k, 3)
    tf.math.unsorted_segment_sqrt_n(r, k, 3); tf.math.unsorted_segment_prod(r, i, 4)
    tf.math.unsorted_segment_min(r, i, 3)
    tf.math.bincount(i); tf.math.bincount(i, axis=-1); tf.math.bincount(i, r, maxlength=2, axis=-1)
    tf.concat([r, d], 0); tf.concat([r, column, r], 1); tf.concat([q, q], 0); tf.concat([q, q[::-1]], 1)
    tf.concat([q, q], -1)
    tf.concat([w, w], 2); tf.concat([n, n], 0); tf.concat([u, u], 1); tf.stack([r, r[1:]]); tf.stack([r, d], 1)
    tf.stack([r, r], 2); tf.stack([q, q], 1); tf.stack([q, q], 2); wide(tf.ragged.stack([v, v[1:]]))
    tf.ragged.stack([v, v], 1)
    tf.ragged.stack([d, column]); tf.ragged.stack([d, d], 1)
    tf.tile(r, [2, 2]); tf.tile(r, [1, 0]); tf.tile(r, [0, 2]); tf.tile(q, k + 1); tf.tile(w, [2, 1, 2])
    tf.tile(u, [1, 2, 2])
    tf.expand_dims(r, 0); tf.expand_dims(q, 2); tf.expand_dims(r, -1); tf.squeeze(r[None], [0])
    tf.squeeze(r[:, None], 1)
    tf.reverse(q, [0, 2]); tf.reverse(u, [1]); tf.split(r, 3); tf.split(r, [1, 2]); tf.split(u, 2, 1); tf.split(w, 2, 2)
    tf.size(q); tf.size(w, tf.int64); tf.rank(q); tf.one_hot(i, 3); tf.one_hot(i[..., None], 2, 5, 1, axis=2)
    tf.gather(r, k); tf.gather(q, one); tf.gather(q, k); tf.gather(r, [[0], [2]]); tf.gather(r, i); tf.gather(d, i)
    tf.gather(r[::2], [1, 0], axis=1); tf.gather(w, one, axis=2); tf.gather(r, i, batch_dims=1)
    tf.gather(d, i % 2, axis=1)
    tf.gather(d, i % 2, batch_dims=1); tf.gather(r[::2], [[1], [2]], batch_dims=1)
    tf.gather(w, [[1], [0]], axis=2, batch_dims=1)
    tf.gather_nd(r, [[0, 1], [2, 0]]); tf.gather_nd(q, [[2, 0]]); tf.gather_nd(w, [[0, 1, 1]])
    tf.gather_nd(d, i[..., None])
    tf.ragged.boolean_mask(r, r > 1); tf.ragged.boolean_mask(q, k > 0); tf.ragged.boolean_mask(d, d > 0)
    tf.ragged.boolean_mask(q, q > 2); tf.ragged.boolean_mask(q, q.row_lengths(2) > 1); tf.ragged.boolean_mask(d, k > 0)
    tf.ragged.range(k); tf.ragged.range([1, 5], [3.5, 0], [1, -2])
    tf.ragged.range(one, 70, k + 1, row_splits_dtype=tf.int32)
    tf.ragged.row_splits_to_segment_ids(r.row_splits); tf.ragged.segment_ids_to_row_splits(k)
    tf.ragged.segment_ids_to_row_splits(k, 5)
    tf.ragged.stack_dynamic_partitions(r, k, 4); tf.ragged.stack_dynamic_partitions(r, i, 3)
    wide(tf.ragged.stack_dynamic_partitions(v, one, 3))
    tf.ragged.map_flat_values(tf.multiply, q, y=q); tf.ragged.map_flat_values(tf.add_n, [r, r])
    tf.nn.embedding_lookup(d, i)
    tf.matmul(w, tf.stack([d[:2], d[1:]])); tf.matmul(w, w, transpose_b=True); tf.matmul(n[:1], d[1:])
    tf.shape(q)[0]; tf.shape(w)[2]; tf.shape(u)[1]; tf.shape(w).inner_shape; wide(tf.zeros(tf.shape(q)[:2]))
    tf.fill(tf.shape(w, tf.int64), 7)
    tf.dynamic_partition(r, k, 3); tf.math.reciprocal_no_nan(r); tf.math.log_sigmoid(r)
    tf.reshape(r, [-1]); tf.reshape(r.values, tf.shape(i, tf.int64)); tf.broadcast_to(column, tf.shape(r, tf.int64))
""")

PYTHON_VALUES = lines("""
    repr(r); str(s); repr(w); repr(q); repr(r[:0]); repr(r[1:2]); repr(tf.ragged.range([2000, 3])); q.to_list()
    s.to_list()
    repr(r.numpy()); repr(q.numpy()); repr(n[:1].numpy()); list(r); r == i[:2, :0].to_tensor(); r == r[:, 1:]; r != None
    repr(tf.shape(q)); repr(tf.shape(u)); repr(tf.shape(w)[:2]); repr(tf.shape(w)[:1]); tf.shape(w).static_lengths()
    repr(tf.type_spec_from_value(u)); repr(tf.RaggedTensorSpec([3, None], tf.int32))
    tf.RaggedTensorSpec([None, None]).is_compatible_with(r)
    c([]); c(3); c([1, 2]); c([[], []]); c([[], []], ragged_rank=2); c([[[1]], []], ragged_rank=1); c([[1], [2.5]])
    c([(), (True,)])
    c([[1, 2]], ragged_rank=0); c([[[1, 2]]], inner_shape=(2,)); c([[]], ragged_rank=1, inner_shape=(2,))
    c([[], [[]], [[1]]])
    c([np.array([1.0]), np.array([2.0, 3.0])]); c([[1]], tf.float64); c(np.ones((2, 2), np.float32)); c([[2**40], []])
    R.from_row_lengths(v, np.array([4], np.int32)); R.from_row_lengths(v, np.array([4])); R.from_row_lengths(n, [2])
""")

REFUSED = lines("""
    R.from_row_splits(v, [0, 3]); R.from_row_splits(v, [1, 4]); R.from_row_splits(v, [0, 3, 2, 4])
    R.from_row_splits(v, [])
    R.from_row_splits(v, [0.0, 4]); R.from_row_splits(1, [0, 1]); R.from_row_lengths(v, [5, -1])
    R.from_row_lengths(r, k)
    R.from_value_rowids(v, [1, 0, 1, 1]); R.from_value_rowids(v, [0, 0, 0, 3], 2); R.from_value_rowids(v, [0])
    R([1], [2])
    R.from_row_starts(v, [1]); R.from_row_limits(v, [5]); R.from_uniform_row_length(v, 3); r.with_values(v)
    R.from_tensor(v); R.from_tensor(d, k, 0); R.from_tensor(d, [1]); r.to_tensor(shape=[2]); r.to_tensor([1, 2])
    q.merge_dims(2, 1)
    R.from_sparse(tf.SparseTensor([[0, 1]], [1], [1, 2])); R.from_sparse(d)
    c([[1], 2]); c([1, [2]]); c([["ab"], "c"]); c([[[1], [2, 3]]], ragged_rank=1); c([[1]], ragged_rank=2)
    c([[1]], ragged_rank=-1)
    r[3]; r[:, 0]; r[0, 2]; r[:, ::0]; r[1.0]; r[k]; len(r); bool(r); hash(r); tf.convert_to_tensor(r)
    r + r[:, 1:]; r + v; r + r[:2]; r + i; n + n.with_row_splits_dtype(tf.int64); r + d
    tf.reduce_sum(r, 2); tf.reduce_sum(r, [1, 1]); tf.concat([r, q], 0); tf.concat([r, r[:2]], 1)
    tf.concat([q, q[::-1]], 2)
    tf.gather(r, [3]); tf.gather(r, [-1]); tf.gather(r, [9], axis=1); tf.ragged.boolean_mask(r, r[:, 1:] > 0)
    tf.ragged.stack([])
    tf.tile(r, [1.0, 1]); tf.tile(r, [[1, 1]]); tf.tile(r, [1, -1]); tf.tile(r, [1, 1, 1]); tf.expand_dims(r, 3)
    tf.expand_dims(r, one)
    tf.one_hot(i, 3, axis=1); tf.one_hot(i, 3, axis=-2); tf.squeeze(r); tf.squeeze(r, 1); tf.split(r, 2); tf.shape(r)[1]
    tf.shape(q)[1:]
    tf.ragged.range([1], 3, 0); tf.ragged.range([[1]]); tf.ragged.range([1, 2], k)
    tf.ragged.stack_dynamic_partitions(r, k, 2)
    tf.ragged.map_flat_values(tf.add, r, r[::-1]); tf.ragged.map_flat_values(lambda x: x[:1], r); tf.RaggedTensorSpec()
    tf.RaggedTensorSpec([3, None], ragged_rank=2); tf.math.unsorted_segment_sum(r, [0], 2)
""")


def as_function(tf, expression):
    """The expression as a function of the inputs that it names, and those."""
    code = compile(expression, "<case>", "eval")
    used = {name: value for name, value in inputs(tf).items() if name in code.co_names}
    names = {"tf": tf, "np": np, "R": tf.RaggedTensor, "c": tf.ragged.constant}
    names["wide"] = lambda x: x.with_row_splits_dtype(tf.int64)  # Where TensorFlow's splits happen to be int32.
    return lambda *values: eval(code, names | dict(zip(used, values, strict=True))), list(used.values())


def evaluate(tf, expression):
    function, values = as_function(tf, expression)
    return function(*values)


def assert_same(got, want, with_shapes=True):
    if isinstance(want, tensorflow.RaggedTensor):
        assert type(got) is tfcompat.RaggedTensor
        assert not with_shapes or got.shape.as_list() == want.shape.as_list()
        assert_same([got.values, got.row_splits], [want.values, want.row_splits], with_shapes)
    elif isinstance(want, tensorflow.Tensor):
        assert type(got) is tfcompat.Tensor
        assert (got.dtype.name, tuple(got.shape)) == (want.dtype.name, tuple(want.shape))
        if want.dtype.is_floating:
            np.testing.assert_allclose(got.numpy(), want.numpy(), rtol=1e-5, atol=1e-6)
        else:
            np.testing.assert_array_equal(got.numpy(), want.numpy())
    elif isinstance(want, list | tuple):
        for pair in zip(got, want, strict=True):
            assert_same(*pair, with_shapes)
    else:
        assert got == want


def loose_spec(value):
    """Only ranks and uniform axes stay known."""
    if isinstance(value, tfcompat.Tensor):
        return tfcompat.TensorSpec([None] * value.ndim, value.dtype)
    depth, dims = value.ragged_rank, value.shape.as_list()
    dims = [size if 0 < axis <= depth else None for axis, size in enumerate(dims)]
    return tfcompat.RaggedTensorSpec(dims, value.dtype, depth, value.row_splits.dtype)


@pytest.mark.parametrize("expression", AGREEING)
def test_results(expression):
    want = evaluate(tensorflow, expression)
    function, values = as_function(tfcompat, expression)
    assert_same(function(*values), want)
    assert_same(tfcompat.function(function, autograph=False)(*values), want, False)
    loose = tfcompat.function(function, input_signature=list(map(loose_spec, values)), autograph=False)
    assert_same(loose(*values), want, False)


def flat(tf, value):
    return value.flat_values if isinstance(value, tf.RaggedTensor) else value


def weighted_sum(function, values, sources):
    """A scalar that depends on every finite result, with the inputs' flat values replaced."""
    tf = tfcompat
    rebuilt = [
        x.with_flat_values(new) if isinstance(x, tf.RaggedTensor) else new
        for x, new in zip(values, sources, strict=True)
    ]
    parts = [flat(tf, each) for each in tf.nest.flatten(function(*rebuilt))]
    parts = [tf.cast(tf.reshape(each, [-1]), tf.float64) for each in parts if each.dtype.is_floating]
    parts = [tf.where(abs(each) < 1e30, each, 0) for each in parts]
    return sum(tf.reduce_sum(each * tf.sin(tf.range(1, tf.size(each) + 1, dtype=tf.float64))) for each in parts)


KINKED = (">", "//", "%", "padding", "clip", "bincount", "range")


@pytest.mark.parametrize("expression", [each for each in AGREEING if not any(word in each for word in KINKED)])
def test_gradients_match_differences(expression):
    tf = tfcompat
    function, values = as_function(tf, expression)
    sources, rng = [flat(tf, each) for each in values], np.random.default_rng(0)
    steps = [rng.uniform(-1, 1, each.shape).astype("f") * 0.01 if each.dtype.is_floating else None for each in sources]

    def change(*values):
        with tf.GradientTape() as tape:
            sources = [flat(tf, each) for each in values]
            tape.watch([each for each in sources if each.dtype.is_floating])
            total = tf.convert_to_tensor(weighted_sum(function, values, sources))
        pairs = [(source, step) for source, step in zip(sources, steps, strict=True) if step is not None]
        gradients = tape.gradient(total, [source for source, _ in pairs], unconnected_gradients="zero")
        return sum(
            tf.reduce_sum(gradient * tf.constant(step)) for gradient, (_, step) in zip(gradients, pairs, strict=True)
        )

    def moved(sign):
        return weighted_sum(
            function, values, [x if d is None else x + sign * d for x, d in zip(sources, steps, strict=True)]
        )

    want = pytest.approx(float(moved(1) - moved(-1)) / 2, rel=1e-2, abs=1e-4)
    assert float(change(*values)) == want
    assert float(tf.function(change, input_signature=list(map(loose_spec, values)), autograph=False)(*values)) == want


@pytest.mark.parametrize("expression", PYTHON_VALUES)
def test_python_values(expression):
    assert_same(evaluate(tfcompat, expression), evaluate(tensorflow, expression))


@pytest.mark.parametrize("expression", REFUSED)
def test_errors(expression):
    with pytest.raises(Exception) as caught:
        evaluate(tensorflow, expression)
    name = caught.type.__name__
    with pytest.raises(getattr(tfcompat.errors, name, None) or getattr(builtins, name)):
        evaluate(tfcompat, expression)


@pytest.mark.parametrize(
    ("expression", "want"),
    [
        ("tf.argmax(r, 1)", [1, -1, 2]),
        ("tf.argmin(r)", [0, 2, 2]),
        ("tf.argmax(q, 1, tf.int32)", [[1, 1], [], [2, 0, 0]]),
        ("tf.argmin(w, 1)", [[0, 0], [0, 0]]),
        ("tf.argmax(w, -1)", [[1, 1], [1]]),
        ("tf.argmax(c([[np.nan, 1, 1], [np.nan]]), 1)", [1, 0]),
        ("tf.argmax(r > 1, 1)", [1, -1, 0]),
        ("tf.boolean_mask(r, r > 1)", [2, 3, 5]),
        ("tf.boolean_mask(r, k > 0)", [[1, 2], [3, -4, 5]]),
        ("tf.boolean_mask(q, q.row_lengths(2) > 1)", [[2, 3], [4, 5, 6]]),
        ("tf.boolean_mask(u, [False, True], 1)", [[[2, 3]], [[4]]]),
        ("tf.boolean_mask(w, [False, True], 2)", [[[2], [4]], [[6]]]),
        (
            "tf.reduce_logsumexp(c([[1000.0, 1000.0], [], [-np.inf], [np.inf, 0]]), 1)",
            [1000.69318, -np.inf, -np.inf, np.inf],
        ),
        ("tf.reduce_logsumexp(q, [0, 2])", [np.log(np.exp([1, 4, 5, 6]).sum()), np.logaddexp(2, 3), 7]),
        ("tf.nn.log_softmax(n)", [[-1.3132617, -0.3132617], [0]]),
        ("tf.reduce_max(c([[-np.inf]]), 1)", [-np.inf]),
        ("tf.matmul(w, d[1:])", [[[4, 6], [8, 12]], [[12, 18]]]),
        ("tf.matmul(w, w, transpose_a=True)[1]", [[25, 30], [30, 36]]),
        ("tf.matmul(w, w, transpose_a=True).flat_values", [[10, 14], [14, 20], [25, 30], [30, 36]]),
        ("w.to_tensor(-1, shape=[1, 3, 3])", [[[1, 2, -1], [3, 4, -1], [-1, -1, -1]]]),
        ("np.ones((3, 1), np.float32) + r", [[2, 3], [], [4, -3, 6]]),
        ("tf.split(r, [1, -1])[1]", [[], [3, -4, 5]]),
        ("tf.tile(r[1:2], [1, 2**62])", [[]]),
    ],
)
def test_beyond_tensorflow(expression, want):
    function, values = as_function(tfcompat, expression)
    loose = tfcompat.function(function, input_signature=list(map(loose_spec, values)), autograph=False)
    for got in (function(*values), loose(*values)):
        rows = got.to_list() if isinstance(got, tfcompat.RaggedTensor) else got.numpy().tolist()
        tfcompat.nest.map_structure(lambda *pair: np.testing.assert_allclose(*pair, rtol=1e-6), rows, want)


@pytest.mark.parametrize("splits", [[0, 9, 5], [0, -1, 5], [-(2**63), 0, 5], [0, 2**63 - 1, 5], [0, 2, 6]])
@pytest.mark.parametrize(
    "expression",
    lines("""
        x.to_tensor(); x[:, 1:]; x[::-1]; tf.tile(x, [1, 2]); tf.concat([x, x], 1); tf.reduce_sum(x, 1); tf.cumsum(x, 1)
        x + [[1.0], [2.0]]; x.__arrow_c_array__()
        tf.RaggedTensor.from_row_splits(x.values, x.row_splits, validate=False)
    """),
)
def test_malformed_splits_raise(expression, splits):
    tf = tfcompat
    model = tf.ragged.constant([[1.0, 2.0], [3.0, 4.0, 5.0]])
    x = tf.nest.pack_sequence_as(model, [model.values, tf.constant(splits, tf.int64)], expand_composites=True)
    with pytest.raises(tf.errors.InvalidArgumentError):
        eval(expression, {"tf": tf, "x": x})


@pytest.mark.parametrize(
    "expression",
    lines("""
        tf.gather(r, [1], axis=1); tf.gather_nd(r, [[1, 0]]); tf.math.unsorted_segment_sum(r, k, 2)
        tf.gather(r, i[:2], batch_dims=1)
    """),
)
def test_an_index_never_reaches_into_another_row(expression):
    with pytest.raises(tfcompat.errors.InvalidArgumentError):
        evaluate(tfcompat, expression)


def test_traced_checks_run_even_if_only_values_are_used():
    tf = tfcompat
    specs = [tf.TensorSpec([None]), tf.TensorSpec([None], tf.int64)]
    double = tf.function(lambda *parts: (tf.RaggedTensor.from_row_splits(*parts) * 2).values, input_signature=specs)
    with pytest.raises(tf.errors.InvalidArgumentError, match="hold 3 values, but there are 2"):
        double([1.0, 2.0], [0, 3])


def test_int32_splits_do_not_overflow():
    x = tfcompat.ragged.constant([[1, 2]], row_splits_dtype=tfcompat.int32)
    with pytest.raises(ValueError, match="int32 row splits"):
        tfcompat.tile(x, [1, 2**30])


def test_cost_does_not_follow_the_padded_size():
    tf, count = tfcompat, 300_000
    x = tf.RaggedTensor.from_row_lengths(tf.ones([2 * count]), [count] + [1] * count)
    assert float(tf.cumsum(x, 0)[-1, 0]) == float(tf.reduce_sum(x, 0)[0]) == count + 1
    assert x.to_tensor(shape=[None, 2]).shape == (count + 1, 2)


def loop(tf):
    def grow(x):
        def step(count, x):
            return count + 1, tf.concat([x, x * 2], 1)

        return tf.cond(x.nrows() > 1, lambda: tf.while_loop(lambda count, _: count < 2, step, (0, x))[1], lambda: x)

    x = inputs(tf)["r"]
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.function(grow)(x)
    return y, tf.convert_to_tensor(tape.gradient(y.values, x.values))


def test_loop_variables():
    assert_same(loop(tfcompat), loop(tensorflow))


def test_one_trace_serves_any_row_lengths():
    total = tfcompat.function(lambda x: tfcompat.reduce_sum(x, 1))
    assert total(tfcompat.ragged.constant([[1], [2, 3]])).numpy().tolist() == [1, 5]
    assert total(tfcompat.ragged.constant([[], [2, 3, 4, 5]])).numpy().tolist() == [0, 14]
    assert total.experimental_get_tracing_count() == 1


@pytest.mark.parametrize("name", ["s", "q", "u", "n"])
def test_pickle_and_copy(name):
    x, want = inputs(tfcompat)[name], inputs(tensorflow)[name]
    assert_same([pickle.loads(pickle.dumps(x)), copy.deepcopy(x)], [want, want])
    spec = tfcompat.type_spec_from_value(x)
    assert pickle.loads(pickle.dumps(spec)) == spec


def test_ragged_array_ops():
    from tfcompat.python.ragged.ragged_array_ops import ragged_one_hot

    from tfcompat.python.ops.ragged import ragged_array_ops

    x = tfcompat.ragged.constant([[1, 2], [], [3]])
    assert ragged_array_ops.tile(x, [2, 2]).to_list() == [[1, 2, 1, 2], [], [3, 3]] * 2
    assert [ragged_array_ops.expand_dims(x, axis).ragged_rank for axis in range(3)] == [2, 2, 1]
    assert (ragged_array_ops.size(x), ragged_array_ops.rank(x)) == (3, 2)
    assert ragged_one_hot(x, 3).to_list() == [[[0, 1, 0], [0, 0, 1]], [], [[0, 0, 0]]]
    with pytest.raises(ValueError, match="not rectangular"):
        ragged_array_ops.size([[1], [2, 3]])
    with pytest.raises(tfcompat.errors.InvalidArgumentError):
        ragged_array_ops.tile(x, [2])
