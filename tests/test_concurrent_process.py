"""First uses, forks, Ctrl-C and exit, while other threads are at work. Each test has a process of its own."""

import os
import textwrap
from pathlib import Path

import pytest

from processes import output_of

# `.ci/trials/threads` raises it.
EFFORT = int(os.environ.get("TFCOMPAT_TEST_EFFORT", "1"))

PRELUDE = f"""
import itertools, os, signal, sys, threading, time, traceback, warnings
import numpy as np, tfcompat as tf
sys.path.append({str(Path(__file__).parent)!r})
warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
EFFORT = {EFFORT}

def in_child(check):
    child = os.fork()
    if not child:
        signal.alarm(600)
        try:
            check()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0

def repeat_in_background(*actions):
    def repeat(action, has_run):
        while True:
            action()
            has_run.set()
    for action in actions:
        has_run = threading.Event()
        threading.Thread(target=repeat, args=(action, has_run), daemon=True).start()
        has_run.wait()

def for_ever(body, x):
    return tf.while_loop(lambda x: tf.constant(True), lambda x: [body(x)], [x])
"""


def check(source):
    assert output_of(PRELUDE + textwrap.dedent(source) + "print('done')") == "done"


@pytest.mark.parametrize("seed", range(EFFORT))
def test_threads_load_everything_at_once(seed):
    check(f"""
        from concurrent.futures import ThreadPoolExecutor
        from first_uses import FIRST_USES, use_everything
        sys.setswitchinterval(1e-5)
        firsts = [0, 1, *np.random.default_rng({seed}).integers(len(FIRST_USES), size=10)]
        list(ThreadPoolExecutor(len(firsts)).map(use_everything, firsts))
    """)


def test_a_fork_in_the_middle_of_first_uses():
    """The loading thread stops at calls and returns, spread evenly over the modules, for the other to fork."""
    check("""
        import queue
        from first_uses import FIRST_USES
        stops, forked, steps = queue.SimpleQueue(), queue.SimpleQueue(), itertools.count()

        def stop(frame, event, called):
            is_extension = event == "c_return" and called.__name__.endswith("_dynamic")
            is_module = event in ("call", "return") and frame.f_code.co_name == "<module>"
            if (is_extension or is_module) and next(steps) % max(16 // EFFORT, 1) == 0:
                stops.put(use)
                forked.get()

        def load():
            global use
            sys.setprofile(stop)
            try:
                for use in FIRST_USES:
                    use()
            finally:
                stops.put(None)

        threading.Thread(target=load, daemon=True).start()
        for interrupted in iter(stops.get, None):
            in_child(lambda: interrupted() or 1 / 0)
            forked.put(None)
        assert next(steps) > 100
    """)


def test_a_fork_in_the_middle_of_a_trace():
    check("""
        parent, is_waiting, may_go_on = os.getpid(), threading.Semaphore(0), threading.Event()

        def wait():
            if os.getpid() == parent:
                is_waiting.release()
                may_go_on.wait()

        class SlowToInspect:
            __signature__ = property(lambda self: wait())
            def __call__(self, x):
                return x + 1

        functions = [tf.function(lambda x: wait() or x + 1), tf.function(SlowToInspect())]
        for function in functions:
            threading.Thread(target=function, args=(1,)).start()
            is_waiting.acquire()
        in_child(lambda: np.testing.assert_equal([int(function(1)) for function in functions], [2, 2]))
        may_go_on.set()
    """)


def test_a_fork_while_other_threads_hold_each_lock():
    check("""
        x, v, generator = tf.eye(300), tf.Variable(tf.zeros([600, 600])), tf.random.Generator.from_seed(1)
        first = tf.random.uniform([], seed=1)

        @tf.function
        def draw():
            for _ in tf.range(1000):
                generator.normal([])
                tf.random.uniform([], seed=2)

        def check():
            draw()
            assert tf.random.uniform([], seed=1) != first
            assert tf.reduce_sum(tf.linalg.inv(x) @ x) == 300
            value = v.assign_add(tf.ones_like(v)).value()
            assert tf.reduce_min(value) == tf.reduce_max(value) > 1

        repeat_in_background(
            lambda: v.assign_add(tf.ones_like(v)), lambda: tf.linalg.inv(x @ x), lambda: tf.ones([3_000_000]), draw
        )
        for _ in range(10 * EFFORT):
            in_child(check)
    """)


@pytest.mark.parametrize("delay", range(EFFORT))
def test_a_fork_while_openblas_loads(delay):
    check(f"""
        x, multiply = tf.eye(400), tf.matmul
        multiply(x[:1, :1], x[:1, :1])
        threading.Thread(target=multiply, args=(x, x)).start()
        time.sleep({delay} / 5000)
        in_child(lambda: np.testing.assert_equal(float(tf.linalg.det(x @ x)), 1))
    """)


def test_children_draw_their_own_unseeded_numbers():
    check("""
        reader, writer = os.pipe()
        for _ in range(2):
            in_child(lambda: os.write(writer, tf.random.uniform([4]).numpy().tobytes()))
        assert len({os.read(reader, 16), os.read(reader, 16), tf.random.uniform([4]).numpy().tobytes()}) == 3
    """)


@pytest.mark.parametrize("delay", range(EFFORT))
def test_exit_while_daemon_threads_work(delay):
    check(f"""
        x, v = np.eye(300), tf.Variable(tf.zeros([600, 600]))
        sys.setswitchinterval(1e-4)

        def spin(body, is_recorded=False):
            function = tf.function(lambda: for_ever(body, tf.ones([4]))).get_concrete_function()
            def run():
                if is_recorded:
                    tf.GradientTape().__enter__()
                function()
            threading.Thread(target=run, daemon=True).start()

        repeat_in_background(
            lambda: tf.linalg.svd(tf.matmul(x, x)),  # NumPy's own product can hang the exit.
            lambda: v.assign_add(np.ones((600, 600), np.float32)),
            lambda: tf.function(lambda x: x + 1)(1),
        )
        spin(tf.sin)
        spin(lambda x: tf.reshape(tf.numpy_function(np.sin, [x], tf.float32), [4]))
        spin(tf.sin, is_recorded=True)
        time.sleep({delay} / 200)
    """)


def test_ctrl_c_stops_every_kind_of_loop():
    check("""
        passes = tf.Variable(0)
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def counted(x):
            passes.assign_add(1)
            return x

        def interrupt():
            start = time.process_time()
            while time.process_time() < start + 0.1:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)

        def passes_until_stopped(body, x):
            passes.assign(0)
            function = tf.function(lambda x: for_ever(body, x)).get_concrete_function(x)
            threading.Thread(target=interrupt).start()
            try:
                function(x)
            except KeyboardInterrupt:
                assert tf.executing_eagerly()
                return int(passes)
            raise AssertionError

        passes_until_stopped(tf.sin, tf.ones([]))
        passes_until_stopped(lambda x: for_ever(tf.sin, x)[0], tf.ones([4]))
        passes_until_stopped(lambda x: tf.signal.fft(x) * 0, tf.ones([4], tf.complex64))
        with tf.GradientTape():
            assert passes_until_stopped(counted, tf.ones([4])) > 0

        # Each pass is slow, though no size is known beforehand.
        size = tf.Variable(3_000_000)
        slow = lambda x: counted(x + tf.reduce_sum(tf.sort(tf.random.uniform([size]))))
        assert passes_until_stopped(slow, tf.ones([])) < 64
    """)
