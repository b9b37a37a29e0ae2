"""Which callables are converted, and what a converted one shares with the original."""

import functools
import gc
import json
import linecache
import runpy
import weakref

import numpy as np
import pytest

import tfcompat as tf
from tfcompat._autograph import converted


def _generator():
    yield abs(1)


def _without_source():
    namespace = {}
    exec("def function(x): return abs(x)", namespace)
    return namespace["function"]


@pytest.mark.parametrize(
    "function",
    [abs, dict, json.dumps, np.isclose, np.ones, tf.reduce_sum, _generator, _without_source(), functools.partial(abs)],
)
def test_left_unchanged(function):
    assert converted(function) is function


def _keep(function):
    return function


# fmt: off
@_keep
@functools.wraps(abs)
def _awkward(x, /, scale=2, *rest, sign=-1, **more):
    """A docstring."""
    text = """
not indented
"""
# A comment in the margin.
    return (sign * scale if x < 0 else
len(text)
)


_LAMBDAS = [lambda x: 1 if x < 0 else 2, lambda x: 3 if x < 0 else 4, (lambda x: lambda x: 5 if x < 0 else 6)(0),
            lambda x: 7 if x < 0 else
            8]
_NESTED = dict(a=_keep(
    _keep), b=lambda x, y=9: y if x < 0 else 10)
_BY_NAME = {
    "entry": lambda x: 11 if x < 0 else len(")"),
}
# fmt: on


@pytest.mark.parametrize("function", [_awkward, *_LAMBDAS, _NESTED["b"], _BY_NAME["entry"]])
def test_source_is_found(function):
    traced = tf.function(lambda x: function(x))
    assert [int(traced(tf.constant(x))) for x in (-1, 1)] == [function(-1), function(1)]


def test_closures_are_shared_and_code_is_cached():
    def make(count):
        def bump():
            nonlocal count
            count += abs(1)
            return bump.__name__

        return bump, lambda: count

    (first, read_first), (second, read_second) = make(0), make(10)
    assert converted(first)() == "bump"
    assert (read_first(), read_second()) == (1, 10)
    assert converted(first).__code__ is converted(second).__code__ is not first.__code__


def test_nested_definitions_keep_their_names():
    def outer():
        def inner():
            """Documented."""
            return 1 if abs(1) else 0

        class Inner:
            pass

        return inner.__qualname__, inner.__doc__, Inner.__qualname__, list(_generator())

    assert converted(outer)() == outer()


def test_the_cache_does_not_keep_code_alive():
    source, namespace = "def function(x):\n    return abs(x)\n", {}
    linecache.cache["<passing>"] = len(source), None, source.splitlines(keepends=True), "<passing>"
    exec(compile(source, "<passing>", "exec"), namespace)
    assert converted(namespace["function"]) is not namespace["function"]
    code = weakref.ref(namespace.pop("function").__code__)
    gc.collect()
    assert code() is None


def test_a_module_that_is_edited_and_loaded_again(tmp_path):
    path = tmp_path / "edited.py"
    for number in (1, 22):
        path.write_text(f"def function():\n    return abs({number})\n")
        assert converted(runpy.run_path(str(path))["function"])() == number


@pytest.mark.parametrize("edited", ["abs(x) + 2", "abs(x) - 1", "min(x) + 1", "abs(x) +"])
@pytest.mark.parametrize("form", ["def function(x):\n    return {}\n", "function = lambda x: {}\n"])
def test_a_file_that_is_edited_after_it_was_loaded(tmp_path, form, edited):
    path = tmp_path / "edited.py"
    path.write_text(form.format("abs(x) + 1"))
    function = runpy.run_path(str(path))["function"]
    path.write_text(form.format(edited))
    with pytest.warns(RuntimeWarning, match="has changed"):
        assert int(tf.function(function)(tf.constant(-5))) == 6


def test_an_edit_elsewhere_in_the_file(tmp_path):
    path = tmp_path / "edited.py"
    source = "import math\ndef function(x):\n    return math.floor(1.5) if x > 0 else 2\n"
    path.write_text(source)
    function = runpy.run_path(str(path))["function"]
    path.write_text(source + "other = 3\n")
    assert int(tf.function(function)(tf.constant(-5))) == 2


def test_to_graph_and_to_code():
    def sign(x):
        return 1 if x > 0 else -1

    assert int(tf.function(tf.autograph.to_graph(sign), autograph=False)(tf.constant(-5))) == -1
    for function in (sign, _awkward, _NESTED["b"]):
        code = tf.autograph.to_code(function)
        assert "ag__conditional" in code
        compile(code, "converted", "exec")
    with pytest.raises(ValueError, match="source"):
        tf.autograph.to_code(_without_source())
