"""Many threads share tensors, variables, generators and functions. `.ci/trials/threads` runs these under TSan."""

import gc
import itertools
import pickle
import sys
import threading
import time
import warnings
from concurrent.futures import Future

import numpy as np
import pytest

import tfcompat as tf

THREADS = 4
LARGE = 300_000  # Ops on this many elements let go of the GIL, and use the pool.
PATIENCE = 600  # Seconds. Only a hang takes that long.


@pytest.fixture(autouse=True)
def frequent_switches():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(interval)


def together(work, threads=THREADS):
    """The results of `work(i)` on that many threads, which start at once. A thread that hangs does not hold up exit."""
    barrier, results = threading.Barrier(threads), [Future() for _ in range(threads)]

    def run(i):
        barrier.wait()
        try:
            results[i].set_result(work(i))
        except BaseException as error:
            results[i].set_exception(error)

    for i in range(threads):
        threading.Thread(target=run, args=(i,), daemon=True).start()
    return [result.result(PATIENCE) for result in results]


def in_a_loop(action, passes):
    """A function that runs `action` that many times without the GIL."""

    @tf.function
    def loop():
        for _ in tf.range(passes):
            action()

    return loop


UPDATES = {
    "assign_add": lambda v: v.assign_add(tf.ones_like(v)),
    "assign_sub": lambda v: v.assign_sub(-tf.ones_like(v)),
    "scatter_add": lambda v: v.scatter_add(tf.IndexedSlices(tf.ones_like(v), tf.range(v.shape[0]))),
    "scatter_nd_add": lambda v: v.scatter_nd_add(tf.range(v.shape[0])[:, None], tf.ones_like(v)),
}


@pytest.mark.parametrize("update", UPDATES.values(), ids=UPDATES)
@pytest.mark.parametrize(("size", "passes"), [(3, 1000), (LARGE, 8)])
def test_no_update_is_lost_or_seen_half_done(update, size, passes):
    v = tf.Variable(tf.zeros([size]))
    traced = in_a_loop(lambda: update(v), passes)

    def work(i):
        if i % 2:
            return traced()
        for _ in range(passes):
            value = update(v).value()
            assert tf.reduce_min(value) == tf.reduce_max(value)

    together(work)
    assert set(v.numpy()) == {THREADS * passes}


def test_a_string_variable_is_replaced_while_others_read_it():
    v = tf.Variable([b"0"] * 50)

    def work(i):
        own = tf.fill([50], str(i))
        traced = in_a_loop(lambda: v.assign(tf.concat([own[:1], v[:0], own[1:]], 0)), 20)
        for _ in range(30):
            traced()
            assert len(set(pickle.loads(pickle.dumps(v)).numpy())) == 1

    together(work)


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_loop_sees_what_another_thread_assigns(is_recorded):
    passes, goes_on = tf.Variable(0, dtype=tf.int64), tf.Variable(True)

    @tf.function
    def spin():
        while goes_on:
            passes.assign_add(1)

    def work(i):
        if i:
            while passes == 0:
                time.sleep(0.001)
            goes_on.assign(False)
        elif is_recorded:
            with tf.GradientTape():
                spin()
        else:
            spin()

    together(work, 2)
    assert passes > 0


@pytest.mark.parametrize("source", ["generator", "seed"])
def test_threads_share_out_one_random_stream(source):
    def drawn(threads):
        tf.random.set_seed(1)
        generator = tf.random.Generator.from_seed(1)
        draw = generator.uniform if source == "generator" else lambda *args: tf.random.uniform(*args, seed=2)
        traced = tf.function(lambda: tf.map_fn(lambda _: draw([], 0, 2**62, tf.int64), tf.zeros([500], tf.int64)))
        return sorted(np.ravel(together(lambda _: [traced() for _ in range(8 // threads)], threads)))

    try:
        assert drawn(4) == drawn(1)
    finally:
        tf.random.set_seed(None)


def test_a_draw_does_not_undo_a_change_to_the_state():
    generator = tf.random.Generator.from_seed(0)
    draws = in_a_loop(lambda: generator.normal([]), 50_000)
    changes = in_a_loop(lambda: generator.state.assign_add([0, 0, 1]), 50_000)
    together(lambda i: (draws, changes)[i](), 2)
    assert generator.state.numpy().tolist() == [256 * 50_000, 0, 50_000]


def test_there_is_one_global_generator():
    for _ in range(20):
        tf.random.set_global_generator(None)
        assert len(set(together(lambda _: tf.random.get_global_generator()))) == 1


def test_ops_on_shared_tensors_give_what_one_thread_gets():
    rng = np.random.default_rng(0)
    x, ids = tf.constant(rng.random((600, 500), np.float32)), tf.constant(rng.integers(600, size=600))
    square, images = x[:150, :150] + 150 * tf.eye(150), tf.reshape(x, [3, 50, 50, 40])
    ragged, sparse = tf.RaggedTensor.from_value_rowids(x, tf.sort(ids)), tf.sparse.from_dense(tf.nn.relu(x - 0.9))
    words = tf.constant(["a", "bc"] * 300)
    ops = [
        lambda: tf.exp(x) * x[0],
        lambda: tf.reduce_sum(x, 0),
        lambda: tf.cumsum(tf.transpose(x), 1),
        lambda: tf.nn.softmax(x),
        lambda: tf.sort(x),
        lambda: tf.gather(x, ids),
        lambda: tf.gather(words, tf.tile(ids, [300])) == "a",
        lambda: tf.boolean_mask(x, x > 0.5),
        lambda: tf.math.unsorted_segment_sum(x, ids, 600),
        lambda: tf.matmul(x, x, True),
        lambda: tf.linalg.solve(square, square),
        lambda: tf.linalg.qr(square).r,
        lambda: tf.nn.conv2d(images, images[:, :3, :40, :8], 1, "SAME"),
        lambda: tf.reduce_max(ragged, 1),
        lambda: tf.sparse.sparse_dense_matmul(sparse, x, adjoint_b=True),
        lambda: tf.random.stateless_normal([LARGE], [1, 2]),
        lambda: tf.signal.rfft(x),
    ]
    results = together(lambda _: [op() for op in ops])
    for op, *got in zip(ops, *results, strict=True):
        assert {each.numpy().tobytes() for each in got} == {op().numpy().tobytes()}


def test_threads_finish_each_others_expressions():
    class Keeper:
        def __mul__(self, pending):
            return pending

    x = tf.ones([LARGE])
    for _ in range(2):
        shared = [Keeper() * (x * 2) for _ in range(8)]  # Each looks as if an operator were about to take it.
        results = together(lambda _, shared=shared: [each * 1 + (x * 2 + (x * 3 + x * 4)) for each in shared])
        assert all(tf.reduce_all(each == 11) for each in itertools.chain(*results))


def test_each_signature_is_traced_once():
    @tf.function
    def sum_of_odd(x):
        total = 0
        for each in x:
            if each % 2 == 1:
                total += each
        return total

    results = together(lambda i: {n: int(sum_of_odd(tf.range(n))) for n in np.roll(range(1, 13), i // 2).tolist()})
    assert results == [{n: (n // 2) ** 2 for n in range(1, 13)}] * THREADS
    assert sum_of_odd.experimental_get_tracing_count() == 12


def test_the_first_call_of_a_method_makes_its_variables_once():
    class Counter:
        count = None

        @tf.function
        def add(self, step):
            if self.count is None:
                self.count = tf.Variable(0)
            self.count.assign_add(step)

    counters = [Counter() for _ in range(10)]
    together(lambda i: [counter.add(i + 1) for counter in counters])
    assert [int(counter.count) for counter in counters] == [10] * 10


@pytest.mark.parametrize("options", [{"reduce_retracing": True}, {"input_signature": [tf.TensorSpec([None])]}])
def test_plans_are_replaced_while_others_run_them(options):
    function = tf.function(lambda x: tf.reduce_sum(tf.abs(x) * 2 - x), **options)

    def work(i):
        for size in np.random.default_rng(i).integers(1, 20, 40) * 10_000:
            assert function(tf.ones([size])) == size
            assert "lambda" in function.pretty_printed_concrete_signatures()

    together(work)


def test_a_plan_with_folded_constants_is_made_by_several_threads():
    for _ in range(10):
        function = tf.function(
            lambda x: tf.reduce_sum(x) + tf.abs(tf.signal.rfft(np.ones(4096, np.float32)))[0],
            input_signature=[tf.TensorSpec([None])],
        )
        function.get_concrete_function()
        results = together(lambda i, function=function: [int(function(tf.ones([LARGE + n]))) for n in range(i, i + 9)])
        assert results == [[LARGE + 4096 + n for n in range(i, i + 9)] for i in range(THREADS)]


def test_functions_that_call_each_other_are_traced_from_both_ends():
    are_tracing = threading.Barrier(2)

    def body(other, x, depth):
        if depth == 2:
            are_tracing.wait(PATIENCE)
        return other(x + 1, depth - 1) if depth else x

    first = tf.function(lambda x, depth: body(second, x, depth))
    second = tf.function(lambda x, depth: body(first, x, depth))
    assert together(lambda i: int((first, second)[i](tf.constant(i), 2)), 2) == [2, 3]


def test_a_trace_that_fails_lets_the_next_thread_try():
    attempts = itertools.count()

    @tf.function
    def fails_at_first():
        return 1 / next(attempts)

    def work(_):
        try:
            return float(fails_at_first())
        except ZeroDivisionError:
            return 0

    assert sorted(together(work)) == [0, 1, 1, 1]


def test_sources_are_parsed_while_the_collector_switches_threads(tmp_path):
    class Garbage:
        def __init__(self):
            self.cycle = self

        def __del__(self):
            time.sleep(1e-4)

    def work(i):
        path, namespace = tmp_path / f"source{i}.py", {}
        path.write_text("def f(x):\n" + "    if x > 0:\n        x = (x + 1) * 1\n" * 10 + "    return x\n")
        for _ in range(5):
            exec(compile(path.read_text(), path, "exec"), namespace)
            [Garbage() for _ in range(5)]
            assert tf.function(namespace["f"])(tf.constant(1)) == 11

    def others():
        return [each for each in warnings.filters if "tfcompat" not in str(each[3])]

    filters, thresholds = others(), gc.get_threshold()
    gc.set_threshold(200)
    try:
        together(work)
    finally:
        gc.set_threshold(*thresholds)
    assert others() == filters


@pytest.mark.parametrize("is_traced", [False, True])
def test_each_thread_differentiates_one_function_on_its_own_tape(is_traced):
    scale = tf.Variable(2.0)

    @tf.custom_gradient
    def tripled(x):
        return 3 * x, lambda dy: 3 * dy

    @tf.function
    def power(x, n):
        for _ in tf.range(n):
            x *= scale
        return tf.reduce_mean(tripled(x) + 0 * tf.stop_gradient(tf.numpy_function(np.sin, [x], tf.float32)))

    def slope(n):
        with tf.GradientTape() as tape:
            y = power(tf.ones([LARGE]), n)
        return tape.gradient(y, scale)

    results = together(lambda n: (tf.function(slope) if is_traced else slope)(tf.constant(n + 1)))
    np.testing.assert_allclose(results, [3 * n * 2 ** (n - 1) for n in range(1, THREADS + 1)], rtol=1e-5)


def test_threads_walk_one_persistent_tape():
    x = tf.fill([LARGE], 2.0)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        powers = list(itertools.accumulate([x] * THREADS, tf.multiply))
    assert together(lambda i: set(tape.gradient(powers[i], x).numpy())) == [{1}, {4}, {12}, {32}]


def test_threads_list_the_operations_of_one_graph():
    def traced():
        return tf.function(lambda x: sum([x] * 100)).get_concrete_function(tf.TensorSpec([])).graph

    shared = traced()
    names = together(lambda _: [op.name for op in shared.get_operations()])
    assert names == [[op.name for op in traced().get_operations()]] * THREADS


def test_the_pool_is_resized_while_it_works():
    x = tf.ones([LARGE * 2])

    def work(i):
        for n in range(40):
            tf.config.threading.set_intra_op_parallelism_threads(1 + (n + i) % 4)
            assert tf.reduce_sum(x + x) == LARGE * 4

    try:
        together(work)
    finally:
        tf.config.threading.set_intra_op_parallelism_threads(0)
