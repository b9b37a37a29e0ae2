"""Shims that are called without a Python frame are just what their source says, and still pass for functions."""

import ast
import copy
import inspect
import pickle
import sys
import weakref
from pathlib import Path

import pytest

import tfcompat as tf

DIRECT = [
    node
    for path in sorted(Path(tf.__file__).parent.glob("_api/*.py"))
    for node in ast.parse(path.read_text()).body
    if isinstance(node, ast.FunctionDef) and "direct" in map(ast.unparse, node.decorator_list)
]


def test_each_only_passes_on_its_parameters():
    assert len(DIRECT) > 100
    for function in DIRECT:
        _docstring, returned = function.body
        parameters = ", ".join(parameter.arg for parameter in function.args.args)
        assert ast.unparse(returned) == f"return ops.{returned.value.func.attr}({parameters})"


def test_keywords_and_defaults():
    x = [[1, 2], [3, 4]]
    assert tf.reduce_sum(keepdims=True, input_tensor=x).numpy().tolist() == [[10]]
    assert tf.reduce_sum(x, **{"".join(["ax", "is"]): 1}).numpy().tolist() == [3, 7]


@pytest.mark.parametrize(("args", "keywords"), [((), {}), ((1, 0), {"axis": 0}), ((1,), {"dim": 0}), ((1,) * 5, {})])
def test_wrong_arguments(args, keywords):
    with pytest.raises(TypeError, match="reduce_sum"):
        tf.reduce_sum(*args, **keywords)


def test_it_passes_for_a_function():
    assert inspect.isfunction(tf.add) and list(inspect.signature(tf.add).parameters) == ["x", "y", "name"]
    assert tf.add.__name__ == "add" and tf.add.__doc__ == tf.add.__wrapped__.__doc__
    assert pickle.loads(pickle.dumps(tf.add))(1, 2) == 3
    assert copy.deepcopy(tf.add) is weakref.ref(tf.add)() is tf.add is tf.math.add
    assert tf.function(tf.add)(1, 2) == 3


def test_deferred_functions_are_functions():
    modules = [module for name, module in sys.modules.items() if name.partition(".")[0] == "tfcompat"]
    stand_ins = [value for module in modules for value in vars(module).values() if type(value) is type(tf.einsum)]
    assert len(stand_ins) > 400
    assert all(inspect.isfunction(inspect.unwrap(each)) for each in stand_ins)
    assert pickle.loads(pickle.dumps(tf.einsum))("i->", [1, 2]) == 3
    assert next(iter(inspect.signature(tf.einsum).parameters)) == "equation"
