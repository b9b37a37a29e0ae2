"""AutoGraph on what each release of Python parses or compiles in its own way."""

import os
import subprocess
import sys
import textwrap
import warnings

import pytest

import tfcompat as tf
from test_autograph_programs import load
from tfcompat._autograph import converted

# By name and the minor version of Python that they need.
PROGRAMS = {
    ("private name under wraps", 10): """
        import functools
        class A:
            __k = 5
            def make(self):
                @functools.wraps(abs)
                def f(x):
                    if x < 0:
                        return self.__k
                    return 1
                return f
        function = A().make()
    """,
    ("wrapper of a method", 10): """
        import functools
        class A:
            def m(self): pass
        __k = 5
        @functools.wraps(A.m)
        def function(x):
            if x < 0:
                return __k
            return 1
    """,
    ("comprehension that shadows a local", 10): """
        def function(x):
            i = 7
            if x < 0:
                y = sum([i * x if i > 1 else x for i in range(3)]) + i
                fs = [lambda: j for j in range(2)]
            else:
                y = sum({k: x for k in range(3) if (z := k) or 1}.values()) + z
            return y + i
    """,
    ("comprehension that shadows a global", 10): """
        g = 3
        def function(x):
            a = [g for g in range(2)]
            if x < 0:
                x = x + g + sum([g and 1 for g in range(4)])
            return x + g + len(a)
    """,
    ("comprehension that shadows a free variable", 10): """
        def outer(g):
            def function(x):
                a = [g and g + 1 for g in range(3)]
                if x < 0:
                    x = x + g + sum([1 and g for g in range(4)])
                return x + g + sum(a)
            return function
        function = outer(10)
    """,
    ("code that the compiler warns of", 10): r"""
        def function(x):
            for i in range(2):
                try:
                    if x < 0:
                        x = x * len("\d")
                finally:
                    continue
            return x
    """,
    ("comprehension whose variable is shadowed", 10): """
        def function(x):
            i = [1, 2]
            if x < 0:
                x = x + sum([(lambda i, k=i: i and i * k)(i=3) + sum([i and i for i in range(i)]) for i in i])
            return x + sum([eval("i") for i in i])
    """,
    ("lambdas on one line", 10): """
        def make(k):
            return [lambda x: k if x < 0 else 2, lambda x, f=lambda x: 9: x < 0 and f(x) < k, lambda x: not x < k]
        function = lambda x: sum([10**i * tf.cast(f(x), "int32") for i, f in enumerate(make(5))])
    """,
    ("exception group", 11): """
        def function(x):
            try:
                raise ExceptionGroup("", [ValueError()])
            except* ValueError:
                if x < 0:
                    x = x * 5
            return x
    """,
    ("generic function", 12): """
        def function[T: int, *Ts, **P](x: T) -> T:
            type Alias[U] = list[U] | T
            def inner[V](y: V) -> V:
                return -y if y < 0 else y + len(V.__name__)
            if x < 0:
                class C[W]: k = 2
                type Other = int
                x = inner(x) * C.k + len(T.__name__) + len(Other.__name__)
            return inner(x) + len(Alias.__name__)
    """,
    ("generic class", 12): """
        class B:
            def f(self): return 2
        class A[T](B):
            __k = 4
            def f[U](self, x: U):
                if x < 0:
                    x = x * self.__k + super().f()
                return x
        function = A().f
    """,
    ("nested f-string", 12): """
        def function(x):
            n = 2
            if x < 0:
                x = x * len(f"{'a' if n else "bb":>{abs(n)
            }} {n=}")
            return x
    """,
    ("deferred annotations", 14): """
        def function(x: Missing) -> Missing:
            y: Missing
            def inner(a: Missing = 2) -> Missing:
                return a if x < 0 else 1
            if x < 0:
                z: Missing = 3
                class C:
                    k: Missing = 2
                def g(a: Missing): return a
                x = g(x) * z * C.k
            try:
                pass
            except ValueError, TypeError:
                pass
            return x + inner()
    """,
    ("template string", 14): """
        def function(x):
            t = t"{x if x < 0 else 2 * x!r:>{abs(3)}} {abs(-2)}"
            if x < 0:
                t2 = t"{x}"
                x = t2.values[0] * 3
            return t.values[0] + x
    """,
    ("unpacking in a comprehension", 15): """
        def function(x):
            rows = [[x, x if x < 0 else 2], [1]]
            if x < 0:
                x = sum([*row for row in rows]) + sum({**d for d in [{1: x}]}.values())
            return x
    """,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name, minor_version", PROGRAMS)
def test_program(name, minor_version):
    if sys.version_info < (3, minor_version):
        pytest.skip(f"needs Python 3.{minor_version}")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        function = load(textwrap.dedent(PROGRAMS[name, minor_version]), {"tf": tf})["function"]
    traced = tf.function(lambda x: function(x))
    for x in (-2, 2):
        assert int(traced(tf.constant(x))) == converted(function)(x) == function(x)


def test_frozen_modules_are_left_alone():
    assert converted(os.makedirs) is os.makedirs


@pytest.mark.skipif(sys.version_info < (3, 14), reason="Python does not keep the source")
def test_a_function_from_the_command_line():
    code = "import tfcompat as tf; print(int(tf.function(lambda x: 1 if x < 0 else 2)(tf.constant(1))))"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"2\n"
