"""Sparse tensors as values, and what the op table cannot compare with TensorFlow."""

import copy
import pickle

import numpy as np
import pytest

import tfcompat as tf
from helpers import gradient
from tfcompat import _core

HUGE = 2**62


def example(values=(1.0, -2.0, 3.0)):
    return tf.SparseTensor([[0, 0], [0, 2], [2, 1]], values, [3, 4])


def parts(sparse):
    return [each.numpy().tolist() for each in (sparse.indices, sparse.values, sparse.dense_shape)]


def dense(sparse):
    return tf.sparse.to_dense(sparse).numpy()


@pytest.mark.parametrize(
    "arguments",
    [([[0, 0]], [1, 2], [3, 4]), ([[0, 0]], [1], [3]), ([0], [1], [3]), ([[0]], 1, [3]), ([[0]], [1], [-3])],
)
def test_parts_must_agree(arguments):
    with pytest.raises(ValueError, match="SparseTensor"):
        tf.SparseTensor(*arguments)


def test_it_is_not_dense():
    for function in (tf.convert_to_tensor, tf.reduce_sum, tf.exp):
        with pytest.raises(ValueError, match="to_dense"):
            function(example())


def test_copies_and_pickles():
    for duplicate in (copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))):
        assert parts(duplicate(example(["a", "", "c"]))) == parts(example(["a", "", "c"]))
        assert duplicate(tf.SparseTensorSpec([None, 3], tf.int8)) == tf.SparseTensorSpec([None, 3], tf.int8)


def test_specs():
    assert tf.type_spec_from_value(example()) == tf.SparseTensorSpec([3, 4], tf.float32)
    assert tf.SparseTensorSpec([None, 4]).is_compatible_with(example())
    assert not tf.SparseTensorSpec([None, 5]).is_compatible_with(example())


def test_one_trace_serves_any_number_of_entries():
    traces = []

    @tf.function
    def double(x):
        traces.append(x.shape)
        return x * 2.0

    for x in (example(), tf.sparse.eye(3, 4), tf.sparse.retain(example(), [True, False, False]), tf.sparse.eye(2)):
        np.testing.assert_array_equal(dense(double(x)), 2 * dense(x))
    assert traces == [(3, 4), (2, 2)]


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: x, [None, 4]),
        (tf.sparse.to_dense, [None, 4]),
        (tf.sparse.transpose, [4, None]),
        (tf.sparse.softmax, [None, 4]),
        (lambda x: tf.sparse.add(x, x), [None, 4]),
        (lambda x: tf.sparse.reshape(x, [-1, 2]), [None, 2]),
        (lambda x: tf.sparse.expand_dims(x, 1), [None, 1, 4]),
        (lambda x: tf.sparse.reduce_sum(x, 0), [4]),
        (lambda x: tf.sparse.reduce_max(x, 0, True, True), [1, 4]),
        (lambda x: tf.sparse.concat(0, [x, x]), [None, 4]),
        (lambda x: tf.sparse.concat(1, [x, x]), [None, 8]),
        (lambda x: tf.sparse.split(x, 2, 0)[1], [None, 4]),
        (lambda x: tf.sparse.split(x, 3, 1)[0], [None, 2]),
        (lambda x: tf.sparse.sparse_dense_matmul(x, tf.ones([4, 2])), [None, 2]),
        (lambda x: tf.sparse.sparse_dense_matmul(x, tf.ones([3, 2]), True), [4, 2]),
        (lambda x: tf.nn.safe_embedding_lookup_sparse(tf.ones([5, 2]), tf.cast(x, tf.int32)), [None, 2]),
    ],
)
def test_tracing_keeps_known_sizes(function, shape):
    def noting(x):
        result = function(x)
        shapes.append(result.shape)
        return result

    shapes = []
    want = tf.nest.flatten(function(example()), expand_composites=True)
    for spec in ([None, 4], None):
        got = tf.function(noting, input_signature=[tf.SparseTensorSpec(spec)])(example())
        for pair in zip(tf.nest.flatten(got, expand_composites=True), want, strict=True):
            np.testing.assert_array_equal(*pair)
    assert shapes[0].as_list() == shape


def test_loop_variables_and_branches():
    @tf.function
    def total(values, steps):
        def step(i, x):
            return i + 1, tf.cond(i % 2 == 0, lambda: tf.sparse.add(x, tf.sparse.eye(3, 4)), lambda: x * 2.0)

        return tf.sparse.reduce_sum(tf.while_loop(lambda i, _: i < steps, step, (0, example(values)))[1])

    assert total(tf.constant([1.0, -2.0, 3.0]), tf.constant(3)).numpy() == 13
    assert gradient(lambda values: total(values, tf.constant(4)), [1.0, 2.0, 3.0]).numpy().tolist() == [4, 4, 4]


def test_a_loop_variable_may_change_shape_within_its_invariant():
    @tf.function
    def stacked(x, steps):
        invariants = [tf.TensorShape([]), tf.SparseTensorSpec([None, 4])]
        return tf.while_loop(
            lambda i, _: i < steps, lambda i, y: (i + 1, tf.sparse.concat(0, [y, x])), (0, x), invariants
        )[1]

    np.testing.assert_array_equal(dense(stacked(example(), tf.constant(2))), np.tile(dense(example()), (3, 1)))


@pytest.mark.parametrize("count", [2, 37, 40_000])
@pytest.mark.parametrize("limits", [(3,), (HUGE, HUGE), (2, HUGE, 1, 900, HUGE), (5, 2**30, 2**30)])
def test_reorder_is_a_stable_sort_of_any_coordinates(count, limits):
    rng = np.random.default_rng(count)
    indices = rng.integers(np.negative(limits), limits, (count, len(limits)))[rng.integers(count, size=count)]
    order = np.lexsort(indices.T[::-1])
    assert parts(tf.sparse.reorder(tf.SparseTensor(indices, np.arange(count), limits)))[:2] == [
        indices[order].tolist(),
        order.tolist(),
    ]


def test_the_dense_size_costs_nothing():
    x = tf.SparseTensor([[1, HUGE - 1], [HUGE - 1, 0], [HUGE - 1, 7]], [1.0, 2.0, 2.0], [HUGE, HUGE])
    assert parts(tf.sparse.add(x, tf.sparse.transpose(x)))[1] == [2, 1, 2, 2, 1, 2]
    assert parts(tf.sparse.reduce_sum(x, 1, output_is_sparse=True)) == [[[1], [HUGE - 1]], [1, 4], [HUGE]]
    assert parts(tf.sparse.softmax(x))[1] == [1, 0.5, 0.5]
    assert parts(tf.sparse.slice(x, [2, 1], [HUGE, HUGE])) == [[[HUGE - 3, 6]], [2], [HUGE - 2, HUGE - 1]]
    assert parts(tf.sparse.split(x, 2, 0)[1])[0] == [[HUGE // 2 - 1, 0], [HUGE // 2 - 1, 7]]
    assert tf.sparse.reduce_max(x).numpy() == 2
    sets = tf.SparseTensor([[2**40 - 1, 0]], [5], [2**40, HUGE])
    assert parts(tf.sets.union(sets, sets)) == [[[2**40 - 1, 0]], [5], [2**40, 1]]
    for overflowing in (tf.size, tf.shape, tf.sparse.to_dense, lambda x: tf.sparse.concat(0, [x] * 4)):
        with pytest.raises((tf.errors.InvalidArgumentError, tf.errors.ResourceExhaustedError)):
            overflowing(x)


def test_entries_may_be_in_any_order():
    ordered, shuffled = example(), tf.SparseTensor([[2, 1], [0, 2], [0, 0]], [3.0, -2.0, 1.0], [3, 4])
    for function in (tf.sparse.add, tf.sparse.maximum):
        assert parts(function(shuffled, tf.sparse.eye(3, 4))) == parts(function(ordered, tf.sparse.eye(3, 4)))
    assert parts(tf.sparse.softmax(shuffled))[1][::-1] == parts(tf.sparse.softmax(ordered))[1]
    assert tf.edit_distance(shuffled, ordered).numpy().tolist() == [0, 0, 0]
    weighted = gradient(lambda v: tf.sparse.add(shuffled.with_values(v), ordered).values * [1, 2, 3], shuffled.values)
    assert weighted.numpy().tolist() == [3, 2, 1]


def test_repeated_entries_pair_off_across_chunks():
    a, b = (tf.SparseTensor(np.arange(n)[:, None] // (n // 2), np.ones(n, int), [2]) for n in (20_000, 6000))
    assert parts(tf.sparse.add(a, b))[1] == ([2] * 3000 + [1] * 7000) * 2


def test_a_sum_that_is_nan_is_kept():
    assert np.isnan(tf.sparse.add(example([np.nan] * 3), example(), 0.5).values.numpy()).tolist() == [True] * 3


@pytest.mark.parametrize("adjoint_a", [False, True])
@pytest.mark.parametrize("adjoint_b", [False, True])
def test_complex_dense_times_sparse(adjoint_a, adjoint_b):
    a, b = np.random.default_rng(0).normal(size=(2, 3, 3, 2)) @ [1, 1j]
    got = tf.sparse.sparse_dense_matmul(a, tf.sparse.from_dense(b), adjoint_a, adjoint_b)
    np.testing.assert_allclose(got, (a.conj().T if adjoint_a else a) @ (b.conj().T if adjoint_b else b))


@pytest.mark.parametrize("bad", [-1, 300, np.iinfo(np.int64).min, np.iinfo(np.int64).max])
@pytest.mark.parametrize("position", [0, 20_000, -1])
@pytest.mark.parametrize("axis", [0, 1])
def test_one_bad_coordinate_among_many_is_refused(bad, position, axis):
    indices = np.argwhere(np.ones((300, 300)))[::2].copy()
    indices[position, axis] = bad
    x, table = tf.SparseTensor(indices, np.ones(len(indices), np.float32), [300, 300]), tf.ones([300, 20])
    for function in (
        lambda: tf.sparse.to_dense(x, validate_indices=False),
        lambda: tf.sparse.sparse_dense_matmul(x, table),
        lambda: tf.sparse.sparse_dense_matmul(x, table, adjoint_a=True),
        lambda: tf.sparse.segment_sum(table, *indices.T[::-1], 300),
        lambda: tf.sparse.add(x, x),
        lambda: tf.sparse.reduce_max(x, 0),
        lambda: tf.sparse.split(x, 3, 1),
        lambda: tf.edit_distance(x, x),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError):
            function()


def test_results_do_not_depend_on_threads():
    rng = np.random.default_rng(0)
    x = tf.SparseTensor(rng.integers(500, size=(60_000, 2)), rng.random(60_000, np.float32), [500, 500])
    table, threads, results = rng.random((500, 37), np.float32), _core.pool_size(), []
    try:
        for count in (1, 3):
            _core.set_pool_size(count)
            results.append(
                [tf.sparse.sparse_dense_matmul(y, table).numpy().tobytes() for y in (x, tf.sparse.reorder(x))]
            )
    finally:
        _core.set_pool_size(threads)
    assert results[0] == results[1]


def test_the_gradient_of_a_lookup_has_each_used_row_once():
    table = tf.Variable(tf.ones([9, 2]))
    with tf.GradientTape() as tape:
        bags = tf.nn.embedding_lookup_sparse(table, example([7, 3, 7]), None)
    rows = tape.gradient(bags, table)
    assert (rows.indices.numpy().tolist(), rows.values.numpy().tolist()) == ([7, 3], [[1.5, 1.5], [0.5, 0.5]])


def test_ragged_ids():
    table, ids = tf.reshape(tf.range(8.0), [4, 2]), tf.ragged.constant([[1, 3], [], [2], []])
    assert tf.nn.embedding_lookup(table, ids).to_list() == [[[2, 3], [6, 7]], [], [[4, 5]], []]
    weighted = tf.nn.embedding_lookup_sparse(table, ids, ids.with_values([1.0, 2.0, 3.0]), "sum")
    assert weighted.numpy().tolist() == [[14, 17], [0, 0], [12, 15]]
    assert tf.nn.safe_embedding_lookup_sparse(table, ids, default_id=0).numpy().tolist() == [[4, 5], [0, 1]] * 2
    assert parts(tf.sparse.bincount(ids, axis=-1)) == [[[0, 1], [0, 3], [2, 2]], [1, 1, 1], [4, 4]]


def test_indexed_slices_stay_sparse():
    slices = tf.IndexedSlices(
        tf.constant([[1.5], [2.5], [3.5]]), tf.constant([4, 1, 4]), tf.constant([2**50, 1], tf.int64)
    )
    assert tf.cast(slices, tf.int32).values.numpy().tolist() == [[1], [2], [3]]
    assert tf.stop_gradient(slices).indices.numpy().tolist() == [4, 1, 4]
    assert tf.shape(slices, tf.int64).numpy().tolist() == [2**50, 1]
    assert (tf.size(slices, tf.int64).numpy(), tf.rank(slices).numpy()) == (2**50, 2)
    masked = tf.sparse.mask(slices, [1, 9])
    assert (masked.indices.numpy().tolist(), masked.values.numpy().tolist()) == ([4, 4], [[1.5], [3.5]])


def test_expand_dims_takes_a_sparse_tensor():
    np.testing.assert_array_equal(dense(tf.expand_dims(example(), 1)), dense(example())[:, None])


@pytest.mark.parametrize("wrap", [lambda f: f, tf.function(input_signature=[tf.SparseTensorSpec([None, None])])])
def test_mapping_over_rows(wrap):
    assert parts(wrap(lambda x: tf.map_fn(lambda row: row * 2.0, x))(example())) == parts(example() * 2.0)
    assert wrap(lambda x: tf.map_fn(tf.sparse.reduce_sum, x, tf.float32))(example()).numpy().tolist() == [-1, 0, 3]
    stacked = tf.map_fn(tf.sparse.eye, tf.constant([1, 2]), tf.SparseTensorSpec())
    assert dense(stacked).tolist() == [[[1, 0], [0, 0]], [[1, 0], [0, 1]]]
