"""The bundled OpenBLAS beside threads, forks and other copies of itself. Each test needs a fresh process."""

import importlib.util
import textwrap

import pytest

from processes import output_of

PRELUDE = """
import ctypes, os, pathlib, signal, threading
import numpy as np
import tfcompat as tf

LIBRARY = pathlib.Path(tf.__file__).parent / "_openblas" / "libtfcompat_blas.so"
x = np.random.default_rng(0).normal(size=(300, 300))

def work():
    assert np.allclose(tf.matmul(x, tf.linalg.solve(x, x)), x)
    assert np.isclose((tf.linalg.svd(x[:40], compute_uv=False).numpy() ** 2).sum(), (x[:40] ** 2).sum())

def keep_solving(matrices):
    def solve():
        while True:
            tf.linalg.solve(matrices, matrices)

    for _ in range(2):
        threading.Thread(target=solve, daemon=True).start()
"""


def run(code, before="", **environment):
    return output_of(before + PRELUDE + textwrap.dedent(code), PYTHONWARNINGS="ignore", **environment)


def test_loads_on_first_use_and_starts_no_threads():
    run(
        """
        tf.config.threading.set_intra_op_parallelism_threads(1)
        is_loaded = lambda: LIBRARY.name in pathlib.Path("/proc/self/maps").read_text()
        state = lambda: (len(os.listdir("/proc/self/task")), os.sched_getaffinity(0))
        tf.matmul(x[:24, :48], x[:48, :48])
        assert not is_loaded()
        before = state()
        work()
        assert is_loaded() and state() == before
        """,
        OPENBLAS_NUM_THREADS="4",
    )


def test_results_do_not_depend_on_the_number_of_threads():
    code = """
        import hashlib
        tf.config.threading.set_intra_op_parallelism_threads(int(os.environ["THREADS"]))
        tall, batch = x.reshape(-1, 3), x.reshape(-1, 3, 3)
        for y in x @ tf.constant(x), tf.matmul(tall, tall, True), tf.matmul(batch, batch), *tf.linalg.svd(batch):
            print(hashlib.sha256(y.numpy()).hexdigest())
    """
    assert run(code, THREADS="1") == run(code, THREADS="3")


def test_more_callers_than_openblas_has_buffers():
    run("""
        from concurrent.futures import ThreadPoolExecutor
        start = threading.Barrier(150)
        with ThreadPoolExecutor(150) as pool:
            list(pool.map(lambda _: (start.wait(), work()), range(150)))
    """)


def test_fork_while_other_threads_load_and_compute():
    run("""
        keep_solving(np.tile(np.eye(12), (500, 1, 1)))
        for _ in range(20):
            if os.fork() == 0:
                signal.alarm(30)
                work()
                os._exit(0)
            assert os.wait()[1] == 0
    """)


def test_exit_while_a_thread_computes():
    run("""
        work()
        keep_solving(np.eye(1500))
        work()
    """)


@pytest.mark.parametrize("ours_first", [True, False])
def test_keeps_apart_from_numpy_and_scipy(ours_first):
    run(f"""
        if {ours_first}:
            work()
        import scipy.linalg, threadpoolctl
        theirs = threadpoolctl.threadpool_info()
        work()
        assert theirs == threadpoolctl.threadpool_info()
        assert not any("_openblas/" in library["filepath"] for library in theirs)
        threadpoolctl.threadpool_limits(2)
        assert ctypes.CDLL(LIBRARY).scipy_openblas_get_num_threads() == 1
        assert not hasattr(ctypes.CDLL(None), "scipy_dgemm_")
        assert np.allclose(scipy.linalg.solve(x, x), np.eye(300))
        try:
            ctypes.CDLL("libscipy_openblas.so", os.RTLD_NOLOAD)
        except OSError:
            pass
        else:
            raise AssertionError("the bundled library answers to the wheel's SONAME")
    """)


@pytest.mark.skipif(not importlib.util.find_spec("scipy_openblas32"), reason="needs the wheel that the build uses")
def test_calls_nothing_in_a_copy_that_was_loaded_globally(tmp_path):
    run("work()", before="import scipy_openblas32", LD_DEBUG="bindings", LD_DEBUG_OUTPUT=str(tmp_path / "log"))
    lines = [line for log in tmp_path.iterdir() for line in log.read_text().splitlines()]
    targets = [line.partition(" to ")[2] for line in lines if "libtfcompat_blas" in line.partition(" to ")[0]]
    assert targets
    assert not any("libscipy_openblas" in target for target in targets)
