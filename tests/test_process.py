"""What a process gets: a light import, any instruction set, any number of threads, and safe forks."""

import pytest

from processes import output_of, run
from tfcompat import _core


def test_import_is_silent_and_starts_nothing():
    source = """
        import os, sys, numpy
        threads = len(os.listdir("/proc/self/task"))
        import tfcompat.compat.v2 as v2, tfcompat
        assert v2 is tfcompat and tfcompat.compat.v2 is tfcompat
        assert len(os.listdir("/proc/self/task")) == threads
        assert not {"ml_dtypes", "tensorflow", "tfcompat._autograph", "tfcompat._api.einsum"} & set(sys.modules)
        assert "libtfcompat_blas" not in open("/proc/self/maps").read()
    """
    assert output_of(source) == ""


@pytest.mark.parametrize("name", _core.instruction_sets())
def test_an_instruction_set_can_be_forced(name):
    assert output_of("from tfcompat import _core; print(_core.active_instruction_set())", TFCOMPAT_ISA=name) == name


def test_an_unknown_instruction_set_is_refused():
    assert "ImportError: TFCOMPAT_ISA" in run("import tfcompat", TFCOMPAT_ISA="mmx").stderr


def test_the_pool_follows_affinity():
    source = """
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        from tfcompat import _core
        print(_core.pool_size())
    """
    assert output_of(source) == "1"


def test_results_do_not_depend_on_the_number_of_threads():
    source = """
        import hashlib, numpy as np, tfcompat as tf
        x = np.random.default_rng(0).standard_normal((1201, 777), np.float32)
        fused = tf.function(lambda x: tf.reduce_sum(tf.tanh(x) * x, 0))
        digests = set()
        for threads in (1, 2, 5):
            tf.config.threading.set_intra_op_parallelism_threads(threads)
            results = [tf.reduce_sum(x), tf.reduce_sum(x, 0), tf.cumsum(x, 1), tf.matmul(x, x, True), fused(x)]
            digests.add(hashlib.md5(b"".join(each.numpy().tobytes() for each in results)).digest())
        print(len(digests))
    """
    assert output_of(source) == "1"


def test_a_fork_while_another_thread_computes():
    source = """
        import os, threading, warnings, tfcompat as tf
        warnings.simplefilter("ignore", DeprecationWarning)
        x, v, is_done = tf.ones([600, 600]), tf.Variable(tf.zeros([600, 600])), False
        def compute():
            while not is_done:
                v.assign_add(x @ x)
        thread = threading.Thread(target=compute)
        thread.start()
        for _ in range(20):
            child = os.fork()
            if not child:
                v.assign(x @ x)
                os._exit(int(tf.reduce_mean(v) != 600))
            assert os.waitpid(child, 0)[1] == 0
        is_done = True
        thread.join()
    """
    assert output_of(source) == ""
