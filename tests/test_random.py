"""How random streams advance, rewind and fork, which single calls of the op table cannot show."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow

import tfcompat as tf
from agreement import assert_agrees
from processes import output_of
from tfcompat import _core


@pytest.fixture(autouse=True)
def no_global_seed():
    for library in (tf, tensorflow):
        library.random.set_seed(None)
    yield
    for library in (tf, tensorflow):
        library.random.set_seed(None)


@pytest.mark.parametrize("op_seed", [None, 0, 2, -7, 2**41])
@pytest.mark.parametrize("global_seed", [None, 0, 1, -5, 2**31 - 1, 2**70])
def test_sequences_of_calls(global_seed, op_seed):
    if global_seed is None and op_seed is None:
        op_seed = np.int64(9)

    def draws(tf):
        results = []
        for _ in range(2):
            tf.random.set_seed(global_seed)
            for count in (3, 0, 1, 5):
                results.append(tf.random.uniform([count], seed=op_seed))
                results.append(tf.random.normal([count], seed=op_seed) > 0)
                results.append(tf.random.truncated_normal([count], seed=op_seed) > 0)
                results.append(tf.random.uniform([count], dtype=tf.float64, seed=op_seed))
                results.append(tf.random.uniform([count], 0, 99, tf.int32, seed=op_seed))
                results.append(tf.nn.dropout(tf.ones([8]), count / 8, seed=op_seed))
        return results

    assert_agrees(draws)


@pytest.mark.parametrize("name", ["RandomUniform", "RandomStandardNormal", "TruncatedNormal"])
def test_raw_ops(name):
    ours, theirs = (getattr(library.raw_ops, name) for library in (tf, tensorflow))
    for _ in range(2):
        arguments = {"shape": [9], "dtype": "float64", "seed": -3, "seed2": 2**40}
        np.testing.assert_allclose(ours(**arguments), theirs(**arguments), atol=1e-14)


@pytest.mark.parametrize("as_tensor", [False, True])
@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
@pytest.mark.parametrize("sign", [1, -1])
def test_uniform_stays_below_maxval(dtype, as_tensor, sign):
    ends = tf.constant([sign * 1024.0, 2048.0], dtype).numpy()
    bounds = [ends[0], np.nextafter(np.nextafter(ends[0], ends[1]), ends[1])]
    arguments = [tf.constant(each) if as_tensor else float(each) for each in bounds]
    got = tf.random.stateless_uniform([999], [1, 2], *arguments, dtype).numpy()
    want = tensorflow.random.stateless_uniform([999], [1, 2], *map(float, bounds), dtype).numpy()
    assert want.max() == bounds[1]
    np.testing.assert_array_equal(got, np.minimum(want, np.nextafter(bounds[1], bounds[0])))


def test_unseeded_calls_differ():
    assert len({tf.random.uniform([4]).numpy().tobytes() for _ in range(100)}) == 100


def test_threads_never_draw_the_same_part_of_a_stream():
    def draw(_):
        return tf.random.uniform([20_000], seed=1).numpy()[:4].tobytes()

    with ThreadPoolExecutor(4) as pool:
        together = sorted(pool.map(draw, range(64)))
    tf.random.set_seed(None)
    assert together == sorted(map(draw, range(64)))


def _run(program, **environment):
    return output_of(f"import os, zlib, tfcompat as tf\n{program}", **environment).split()


@pytest.mark.parametrize("seed", [None, 3])
def test_a_forked_child_draws_other_numbers_unless_seeded(seed):
    child, parent = _run(
        f"tf.random.set_seed({seed}); tf.random.uniform([1])\n"
        "if os.fork(): os.wait()\n"
        "print(tf.random.uniform([4]).numpy().tobytes().hex())"
    )
    assert (child == parent) == (seed is not None)


def test_instruction_sets_and_threads_change_nothing():
    program = (
        "for threads in (1, 3):\n"
        "    tf._core.set_pool_size(threads)\n"
        "    for dtype in (tf.float32, tf.float64, tf.int32, tf.int64):\n"
        "        print(zlib.crc32(tf.random.stateless_uniform([50_001], [1, 2], -3, 8, dtype).numpy()))\n"
        "    print(zlib.crc32((tf.random.stateless_truncated_normal([50_001], [1, 2]) > 0.5).numpy()))"
    )
    first, *others = (_run(program, TFCOMPAT_ISA=isa) for isa in _core.instruction_sets())
    assert first[:5] == first[5:]
    assert all(other == first for other in others)


@pytest.mark.parametrize("op_seed", [None, 2])
@pytest.mark.parametrize("seed_inside", [None, 5])
def test_traced_sequences(op_seed, seed_inside):
    def draws(tf):
        def both():
            if seed_inside:
                tf.random.set_seed(seed_inside)
            dropped = tf.nn.dropout(tf.ones([16]), 0.5, seed=op_seed)
            return tf.random.uniform([3], seed=op_seed), tf.random.uniform([3], seed=op_seed), dropped

        tf.random.set_seed(1)
        first, second = tf.function(both), tf.function(lambda: both())
        results = [first(), first(), second(), tf.random.uniform([2], seed=op_seed)]
        tf.random.set_seed(7)
        return results, first()

    assert_agrees(draws)


@pytest.mark.parametrize("seed", [None, 3])
def test_no_draw_in_a_graph_repeats(seed):
    tf.random.set_seed(seed)

    @tf.function
    def draws():
        inner = tf.map_fn(lambda _: tf.random.uniform([2]), tf.zeros([3]))
        return tf.concat([[tf.random.uniform([2]), tf.random.uniform([2])], inner], 0)

    assert len(np.unique([draws(), draws()])) == 20


def test_the_gradient_of_traced_dropout_has_its_mask():
    @tf.function
    def both(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.nn.dropout(x, 0.5)
        return y, tape.gradient(y, x)

    y, gradient = both(tf.ones([99]))
    assert 0 < np.count_nonzero(y) < 99
    np.testing.assert_array_equal(y, gradient)
