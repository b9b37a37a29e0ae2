"""The functions of `nn` that TensorFlow lacks, and those that keep IndexedSlices sparse."""

import numpy as np
import pytest
import scipy.special

import tfcompat as tf
from agreement import assert_agrees, cases

RNG = np.random.default_rng(0)
LOGITS, LABELS, WEIGHTS = RNG.normal(size=(3, 4, 5)), RNG.integers(5, size=(3, 4)), RNG.random((3, 4))
LOSSES = -np.take_along_axis(scipy.special.log_softmax(LOGITS, -1), LABELS[..., None], -1)[..., 0]


@pytest.mark.parametrize("shape", [(3, 4), (2, 3, 4), (2, 0, 3, 4)])
def test_linear(shape):
    x, weights, bias = (tf.constant(RNG.normal(size=each)) for each in (shape, (4, 5), 5))
    np.testing.assert_allclose(tf.nn.linear(x, weights), x.numpy() @ weights.numpy())
    with tf.GradientTape() as tape:
        tape.watch([x, weights, bias])
        y = tf.nn.linear(x, weights, bias)
    np.testing.assert_allclose(y, x.numpy() @ weights.numpy() + bias.numpy())
    rows = x.numpy().reshape(-1, 4)
    wanted = np.broadcast_to(weights.numpy().sum(1), shape), rows.T @ np.ones((len(rows), 5)), np.full(5, len(rows))
    for got, want in zip(tape.gradient(y, [x, weights, bias]), wanted, strict=True):
        np.testing.assert_allclose(got, want)


def test_linear_takes_lists():
    assert tf.nn.linear([[1.0, 2.0]], [[1], [10]], [100]).numpy().tolist() == [[121]]


@pytest.mark.parametrize(
    ("shapes", "error"),
    [
        ([(4,), (4, 5)], "InvalidShapeError"),
        ([(2, 3, 4), (2, 4, 5)], "InvalidShapeError"),
        ([(3, 4), (3, 5)], "ShapeMismatchError"),
        ([(3, 4), (4, 5), (1,)], "ShapeMismatchError"),
    ],
)
def test_linear_refuses(shapes, error):
    with pytest.raises(getattr(tf.errors, error)):
        tf.nn.linear(*map(np.ones, shapes))


@pytest.mark.parametrize(("time", "batch", "axes"), [(True, True, (0, 1)), (True, False, 1), (False, True, 0)])
def test_sequence_loss_averages(time, batch, axes):
    np.testing.assert_allclose(tf.nn.sequence_loss(LOGITS, LABELS, None, time, batch), LOSSES.mean(axes))
    want = (LOSSES * WEIGHTS).sum(axes) / WEIGHTS.sum(axes)
    for weights in WEIGHTS, WEIGHTS.tolist():
        np.testing.assert_allclose(tf.nn.sequence_loss(LOGITS, LABELS, weights, time, batch), want, 1e-10)


def test_sequence_loss_without_averages():
    np.testing.assert_allclose(tf.nn.sequence_loss(LOGITS, LABELS, None, False, False), LOSSES)
    np.testing.assert_allclose(
        tf.nn.sequence_loss(LOGITS, LABELS, WEIGHTS > 0.5, False, False), LOSSES * (WEIGHTS > 0.5)
    )


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
def test_sequence_loss_with_no_weight_is_zero(dtype):
    loss = tf.nn.sequence_loss(LOGITS.astype(dtype), LABELS, np.zeros((3, 4)))
    assert (loss.dtype, loss.numpy()) == (dtype, 0)


def test_sequence_loss_calls_its_function_once():
    calls = []

    def loss_fn(*, logits, labels):
        calls.append((logits.shape, labels.shape))
        return logits[:, 0]

    np.testing.assert_allclose(tf.nn.sequence_loss(LOGITS, LABELS, loss_fn=loss_fn), LOGITS[..., 0].mean())
    assert calls == [((12, 5), (12,))]


def test_sequence_loss_gradients():
    logits, weights = tf.constant(LOGITS), tf.constant(WEIGHTS)
    with tf.GradientTape() as tape:
        tape.watch([logits, weights])
        loss = tf.nn.sequence_loss(logits, LABELS, weights)
    by_logits, by_weights = tape.gradient(loss, [logits, weights])
    errors = scipy.special.softmax(LOGITS, -1) - np.eye(5)[LABELS]
    np.testing.assert_allclose(by_logits, errors * WEIGHTS[..., None] / WEIGHTS.sum())
    np.testing.assert_allclose(by_weights, (LOSSES - loss.numpy()) / WEIGHTS.sum())


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ((LOGITS[0], LABELS), "InvalidShapeError"),
        ((LOGITS, LABELS.ravel()), "InvalidShapeError"),
        ((LOGITS, LABELS, WEIGHTS[0]), "InvalidShapeError"),
        ((LOGITS, LABELS.T), "ShapeMismatchError"),
        ((LOGITS, LABELS, WEIGHTS[:1]), "ShapeMismatchError"),
    ],
)
def test_sequence_loss_refuses(arguments, error):
    with pytest.raises(getattr(tf.errors, error), match="sequence_loss"):
        tf.nn.sequence_loss(*arguments)


@cases(lambda tf, x: tf.clip_by_value(x, 0, 2), lambda tf, x: tf.scalar_mul(3.0, x))
def test_indexed_slices_stay_sparse(case):
    def parts(tf):
        result = case(tf, tf.IndexedSlices(tf.constant([[-1.0], [5.0]]), tf.constant([3, 0]), tf.constant([4, 1])))
        return result.values, result.indices, result.dense_shape

    assert_agrees(parts)
