"""The assertions pass and fail as TensorFlow's do, eagerly and traced."""

import numpy as np
import pytest
import tensorflow

import tfcompat as tf

NAN = float("nan")
PAIRS = [
    ([1.0, 2.0], [1.0, 2.0]),
    ([1.0, 2.0], 2.0),
    ([3.0], [[1.0], [2.0]]),
    (1.0, 3.0),
    (NAN, NAN),
    ([], 1.0),
    (1.0, 1.000001),
]
BINARY = ["equal", "none_equal", "less", "less_equal", "greater", "greater_equal", "near"]
UNARY = ["positive", "non_negative", "negative", "non_positive"]
VALUES = [1.0, [1.0], [0.0, 1.0], [[-1.0, 0.0]], [[-1.0], [-2.0]], [NAN]]
PATTERNS = [(), (1,), (2,), ("N",), ("N", "N"), "*N", (..., 2), (None, "2"), "..", None, (1, ...), 3]

CALLS = {
    **{
        f"{name}{pair}": (lambda d, x, y, name=name: getattr(d, f"assert_{name}")(x, y), pair)
        for name in BINARY
        for pair in PAIRS
    },
    **{
        f"{name}({x})": (lambda d, x, name=name: getattr(d, f"assert_{name}")(x), (x,))
        for name in UNARY
        for x in VALUES
    },
    **{f"all_finite({x})": (lambda d, x: d.assert_all_finite(x, "bad"), (x,)) for x in VALUES},
    **{f"rank({x})": (lambda d, x: d.assert_rank(x, 1), (x,)) for x in VALUES},
    **{f"rank_at_least({x})": (lambda d, x, rank: d.assert_rank_at_least(x, rank), (x, 1)) for x in VALUES},
    **{f"rank_in({x})": (lambda d, x: d.assert_rank_in(x, [0, 2]), (x,)) for x in VALUES},
    **{f"shapes({x}, {p})": (lambda d, x, p=p: d.assert_shapes([(x, p)]), (x,)) for x in VALUES[:5] for p in PATTERNS},
    **{f"shapes{pair}": (lambda d, x, y: d.assert_shapes([(x, "*N"), (y, "*N")]), pair) for pair in PAIRS},
}


def raised_by(function, *arguments):
    try:
        function(*arguments)
    except Exception as error:
        return error
    return None


def assert_same_outcome(got, want):
    assert (got is None) == (want is None), (got, want)
    assert type(want).__name__ in [cls.__name__ for cls in type(got).__mro__]


@pytest.mark.parametrize("name", CALLS)
def test_values_and_shapes(name):
    call, values = CALLS[name]
    want = raised_by(call, tensorflow.debugging, *map(tensorflow.constant, values))
    tensors = [tf.constant(each) for each in values]
    assert_same_outcome(raised_by(call, tf.debugging, *tensors), want)
    for shape_of in (lambda x: x.shape, lambda x: [None] * x.ndim, lambda x: None):
        specs = [tf.TensorSpec(shape_of(each), each.dtype) for each in tensors]
        traced = tf.function(lambda *inputs: [call(tf.debugging, *inputs), None][1], specs, autograph=False)
        assert isinstance(
            raised_by(traced, *tensors), (ValueError, tf.errors.InvalidArgumentError) if want else type(None)
        )


@pytest.mark.parametrize(
    "call",
    [
        lambda t, d: d.assert_scalar(1),
        lambda t, d: d.assert_scalar([1]),
        lambda t, d: d.assert_integer([1]),
        lambda t, d: d.assert_integer(1.0),
        lambda t, d: d.assert_type(t.constant(1), t.int32),
        lambda t, d: d.assert_type(t.Variable(1.0), "int32"),
        lambda t, d: d.assert_rank([1], [1]),
        lambda t, d: d.assert_rank([1], 1.0),
        lambda t, d: d.assert_near(1, 1),
        lambda t, d: d.assert_near(1.0, 1.5, atol=0.6),
        lambda t, d: d.assert_near(1j, 1.5j, rtol=0.1),
        lambda t, d: d.assert_equal(["a"], "a"),
        lambda t, d: d.assert_equal([1, 2], [1, 2, 3]),
        lambda t, d: d.assert_same_float_dtype([None, t.constant(1.0)], t.float32),
        lambda t, d: d.assert_same_float_dtype([t.constant(1.0)], t.float64),
        lambda t, d: d.assert_same_float_dtype([t.constant(1)]),
        lambda t, d: d.assert_proper_iterable([1]),
        lambda t, d: d.assert_proper_iterable("a"),
        lambda t, d: d.assert_proper_iterable(np.ones(1)),
        lambda t, d: d.assert_proper_iterable(1),
        lambda t, d: t.function(lambda: d.assert_equal(1, 2), autograph=False).get_concrete_function(),
        lambda t, d: t.broadcast_static_shape(t.TensorShape([2, None]), t.TensorShape([3, 1])),
    ],
)
def test_other_checks(call):
    assert_same_outcome(raised_by(call, tf, tf.debugging), raised_by(call, tensorflow, tensorflow.debugging))


def test_a_message_shows_the_elements_at_fault():
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"too big.*assert_less.*\[71 93\].*\[50 50\]"):
        tf.assert_less([1, 2, 3, 4, 71, 5, 93], 50, "too big")


def test_is_numeric_tensor():
    values = tf.constant(1j), tf.constant(True), tf.constant("a"), 1, tf.Variable(1)
    assert [tf.debugging.is_numeric_tensor(each) for each in values] == [True, False, False, False, False]
