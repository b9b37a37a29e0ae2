"""`python -m tfcompat`, `install` and `--check`, each in a process of its own."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

import tfcompat


@pytest.fixture
def python(tmp_path):
    """Writes files into a folder, and runs Python there."""

    def run(*arguments, files=()):
        for name, content in dict(files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        environment = os.environ | {"PYTHONPATH": os.path.dirname(tfcompat.__path__[0])}
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)

    return run


def output(process):
    assert process.returncode == 0, process.stderr
    return process.stdout.splitlines()


@pytest.mark.parametrize("target", [["app/main.py"], ["-m", "app.main"]])
def test_a_program_gets_its_arguments_and_exit_status(python, target):
    main = f"""
        import sys
        from {"app.library" if "-m" in target else "library"} import tf
        print(__name__, sys.argv[1:], tf.add(1, 2).numpy(), tf.add.__module__.partition(".")[0])
        sys.exit(7)
    """
    files = {"app/main.py": main, "app/library.py": "import tensorflow as tf"}
    process = python("-m", "tfcompat", *target, "--check", "-m", "--", "x", files=files)
    assert (process.returncode, process.stdout) == (7, "__main__ ['--check', '-m', '--', 'x'] 3 tfcompat\n")


@pytest.mark.parametrize("arguments", [[], ["absent.py"], ["-m", "absent"], ["--check"], ["--check", "absent.py"]])
def test_bad_command_lines(python, arguments):
    process = python("-m", "tfcompat", *arguments)
    assert process.returncode == 2 and "Traceback" not in process.stderr


def test_workers_are_switched(python):
    main = """
        import multiprocessing

        def work(x):
            import tensorflow as tf
            return tf.add.__module__.partition(".")[0], type(x).__module__, int(tf.square(x))

        if __name__ == "__main__":
            import tensorflow as tf
            for method in ("fork", "spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(*pool.apply(work, [tf.Variable(3)]))
    """
    assert output(python("-m", "tfcompat", "main.py", files={"main.py": main})) == ["tfcompat tensorflow 9"] * 3


def test_clients_recognise_the_switch(python):
    main = """
        import importlib.metadata, importlib.util, sys, tfcompat
        assert "tensorflow" not in sys.modules and tfcompat.Tensor.__module__ == "tfcompat"
        tfcompat.install()
        assert importlib.util.find_spec("tensorflow") and not importlib.util.find_spec("tensorflow.keras")
        import tensorflow as tf, tensorflow.compat.v2 as v2, tensorflow.experimental.dlpack
        from tensorflow.math import log
        from tensorflow.random.experimental import stateless_shuffle
        from tensorflow.python.eager import context
        from tensorflow import *
        tfcompat.install()
        assert tf is v2 is tf.compat.v2
        assert tf.__version__ == tf.version.VERSION == importlib.metadata.version("tensorflow")
        assert tf.__version__.startswith("2.") and tfcompat.__version__ != tf.__version__
        assert log is v2.math.log is math.log is tfcompat.math.log and tf.raw_ops.AddV2 and tf.test.TestCase
        assert type(tf.constant(1)).__module__ == type(tf.Variable(1)).__module__ == "tensorflow"
        assert "nn" in dir(tf) and "keras" not in dir(tf) and not hasattr(tf, "keras") and not hasattr(tf.compat, "v1")
        for source in (
            "tf.keras", "tf.nn.ctc_loss", "tf.compat.v1", "import tensorflow.data", "from tensorflow import keras",
            "from tensorflow.keras.layers import Dense", "from tensorflow.nn import ctc_loss",
        ):
            try:
                exec(source)
            except (AttributeError, ImportError) as error:
                __builtins__.print(isinstance(error, ImportError), "migration.md" in str(error))
    """
    assert output(python("main.py", files={"main.py": main})) == ["False True"] * 3 + ["True True"] * 4


def test_opt_einsum_picks_its_tensorflow_back_end(python):
    main = """
        import numpy as np, opt_einsum, tensorflow as tf
        arrays = [np.random.default_rng(0).random(shape) for shape in ((2, 3, 4), (3, 4, 5), (5, 6, 2))]
        for equation in ("abc,bcd,dea", "abc,bcd,dea->ae"):
            expected = np.einsum(equation, *arrays)
            result = opt_einsum.contract(equation, *map(tf.constant, arrays))
            expression = opt_einsum.contract_expression(equation, *(each.shape for each in arrays))
            converted = expression(*arrays, backend="tensorflow")
            print(isinstance(result, tf.Tensor), np.allclose(result, expected), np.allclose(converted, expected))
    """
    assert output(python("-m", "tfcompat", "main.py", files={"main.py": main})) == ["True True True"] * 2


def test_install_refuses_beside_real_tensorflow():
    import tensorflow

    with pytest.raises(RuntimeError, match="already imported"):
        tfcompat.install()
    assert sys.modules["tensorflow"] is tensorflow


def test_absent_namespaces_explain_themselves_without_the_switch():
    assert not tfcompat.keras
    for namespace in (tfcompat.keras, tfcompat.data, tfcompat.compat.v1):
        with pytest.raises(AttributeError, match=r"does not provide tf\..*\.name.*migration"):
            namespace.name  # noqa: B018


def test_check_follows_imports_aliases_and_scopes(python):
    main = """\
        import tensorflow as tf, tensorflow.compat.v2 as v2
        from tensorflow import keras as k, nn
        raise SystemExit("never run: tf.io")  # tf.lite
        k.layers.Dense(tf.constant(1).anything, tf.float32.name, tf.Variable.assign)
        nn.relu(nn.ctc_loss)
        def shadowed(tf, nn):
            return tf.idf, [v2.absent for v2 in nn]
        def later():
            return alias.absent, getattr(v2, "data"), getattr(tf, "optional", None)
        alias = tf.math
        tf.patched = 1
    """
    process = python("-m", "tfcompat", "--check", "main.py", files={"main.py": main})
    assert process.returncode == 1
    found = [
        "2: tf.keras",
        "4: tf.keras.layers.Dense",
        "5: tf.nn.ctc_loss",
        "9: tf.compat.v2.data",
        "9: tf.math.absent",
    ]
    assert process.stdout.splitlines() == [f"main.py:{each}" for each in found]


def test_check_reads_folders_and_notebooks(python):
    cells = [
        ("markdown", "tf.lite"),
        ("code", ["!pip install \\\n", "  it\n", "%matplotlib inline\n", "import tensorflow as flow\n"]),
        ("code", "%%bash\necho $("),
        ("code", "%%time\nif 1:\n    names = !ls\n    %timeit -n 3 flow.io\nflow.add?\nx = (1\n% flow.data)"),
    ]
    notebook = json.dumps({"cells": [{"cell_type": kind, "source": source} for kind, source in cells]})
    files = {
        "a/book.ipynb": notebook.encode("utf-8-sig"),
        "a/b/old.py": "# coding: latin-1\r\nimport tensorflow  # é\r\ntensorflow.train\r\n".encode("latin-1"),
        "a/.ipynb_checkpoints/book.ipynb": notebook,
        "a/env/pyvenv.cfg": "",
        "a/env/other.py": "import tensorflow.lite",
    }
    process = python("-m", "tfcompat", "--check", "a", files=files)
    found = ["a/book.ipynb:cell 4:4: tf.io", "a/book.ipynb:cell 4:7: tf.data", "a/b/old.py:3: tf.train"]
    assert (process.returncode, process.stdout.splitlines()) == (1, found)


def test_check_passes_only_what_it_has_read(python):
    files = {"good.py": "import tensorflow as tf\ntf.nn.relu", "bad.py": "\nprint 'tf'", "bad.ipynb": "[1]"}
    assert output(python("-m", "tfcompat", "--check", "good.py", files=files)) == []
    process = python("-m", "tfcompat", "--check", ".")
    assert process.returncode == 2 and "bad.py:2:" in process.stderr and "bad.ipynb: it is not" in process.stderr
