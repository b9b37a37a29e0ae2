"""Decides what to convert, and makes the converted function."""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import opcode
import os
import weakref
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

import tfcompat as tf
from tfcompat._autograph import expressions, overloads
from tfcompat._autograph.frame import Frame
from tfcompat._autograph.rewrite import Rewriter
from tfcompat._autograph.source import find_definition, future_flags, qualified_name
from tfcompat._autograph.syntax import SITES, Scope, Site, compile_function, position_of
from tfcompat._turns import turn_at

# Packages that never branch on a tensor, besides the standard library.
_LIBRARIES = frozenset(("tfcompat", "numpy", "scipy", "pandas", "sklearn", "matplotlib", "ml_dtypes", "_pytest"))
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep

_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
# Code without any of these has nothing to convert.
_CONVERTED_OPCODES = frozenset(
    number
    for name, number in opcode.opmap.items()
    if any(word in name for word in ("CALL", "JUMP", "ITER", "UNARY_NOT", "MAKE_FUNCTION"))
)


class _Conversion(NamedTuple):
    code: CodeType
    sites: CellType


# By the id of the original code, since equal code objects may come from different files. None means no change.
_conversions: dict[int, tuple[weakref.ref[CodeType], _Conversion | None]] = {}


def _is_library(function: FunctionType) -> bool:
    filename = os.path.normpath(function.__code__.co_filename)
    if filename.startswith((_STANDARD_LIBRARY, "<frozen ")) and "-packages" not in filename:
        return True
    return str(function.__globals__.get("__name__")).partition(".")[0] in _LIBRARIES


def _class_name(qualified_name: str) -> str | None:
    """The innermost class in a qualified name, where each function is followed by `<locals>`."""
    parts = qualified_name.split(".")
    classes = [part for part, following in itertools.pairwise(parts) if following != "<locals>" and part[0] != "<"]
    return classes[-1] if classes else None


def _convert(function: FunctionType) -> _Conversion | None:
    code = function.__code__
    if code.co_flags & _SUSPENDS or _is_library(function) or _CONVERTED_OPCODES.isdisjoint(code.co_code[::2]):
        return None
    if any(name.startswith(".") for name in code.co_freevars):  # It is converted, or was defined in such a function.
        return None
    rewritten = _rewrite(function)
    if rewritten is None:
        return None
    name, node, scope, sites = rewritten
    free = [*code.co_freevars, *(each for each in scope.names if each.startswith("."))]
    return _Conversion(compile_function(scope, name, node.args, node.body, free, position_of(node)), CellType(sites))


def _rewrite(function: FunctionType) -> tuple[str, ast.FunctionDef, Scope, list[Site]] | None:
    """The function's qualified name, its rewritten tree and what was learnt of it, if it has source."""
    code = function.__code__
    node = find_definition(code, function.__globals__)
    if node is None:
        return None
    at, name = position_of(node), qualified_name(function)
    if isinstance(node, ast.Lambda):
        node = ast.FunctionDef(name, node.args, [ast.Return(node.body, **position_of(node.body))], [], **at)
    # Defaults and annotations have been evaluated already.
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    for parameter in ast.iter_child_nodes(node.args):
        parameter.annotation = None  # type: ignore[attr-defined]
    scope = Scope(code.co_name, code.co_filename, future_flags(code), _class_name(name))
    sites: list[Site] = []
    Rewriter(scope, sites).function(node)
    return name, node, scope, sites


def converted_source(function: Any) -> str:
    """The rewritten text of a function or method. Raises ValueError if it has no source."""
    function = getattr(function, "__func__", function)
    with turn_at(ast):
        rewritten = _rewrite(function) if type(function) is FunctionType else None
    if rewritten is None:
        raise ValueError(f"to_code: the source of {function!r} cannot be found")
    node = rewritten[1]
    node.name, node.decorator_list = "tf__" + function.__code__.co_name.strip("<>"), []
    for name in (each for each in ast.walk(node) if isinstance(each, ast.Name)):
        name.id = name.id.replace(".", "ag__")
    return ast.unparse(node) + "\n"


def _converted_function(function: FunctionType) -> Any:
    code = function.__code__
    entry = _conversions.get(id(code))
    if entry is None:
        try:
            with turn_at(ast):  # Some releases of Python 3.11 and 3.12 fail if two threads are in `ast.parse`.
                conversion = _convert(function)
        except (SyntaxError, RecursionError):  # The file has changed, or the function nests too deeply.
            conversion = None
        forget = functools.partial(_conversions.pop, id(code))
        entry = _conversions[id(code)] = weakref.ref(code, forget), conversion
    conversion = entry[1]
    if conversion is None:
        return _with_converted_inside(function)
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    cells[SITES] = conversion.sites
    closure = tuple(cells.get(name) or _HELPERS.get(name) or CellType() for name in conversion.code.co_freevars)
    return _copy(function, conversion.code, closure)


def _copy(function: FunctionType, code: CodeType, closure: tuple[CellType, ...]) -> FunctionType:
    result = FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure)
    result.__kwdefaults__, result.__qualname__ = function.__kwdefaults__, function.__qualname__
    return result


def _with_converted_inside(function: FunctionType) -> FunctionType:
    """Sees through this package's decorators, such as `with_name_scope`. `do_not_convert` is in a public module."""
    inner = getattr(function, "__wrapped__", None)
    if inner is None or not str(function.__globals__.get("__name__")).startswith("tfcompat._"):
        return function
    cells = function.__closure__ or ()
    closure = tuple(CellType(converted(inner)) if cell.cell_contents is inner else cell for cell in cells)
    return _copy(function, function.__code__, closure)


def converted(function: Any) -> Callable[..., Any]:
    """A callable that does the same, but stages control flow on tensors, in the functions that it calls too.

    Classes, generators, library code and functions without source come back unchanged.
    """
    kind = type(function)
    if kind is FunctionType:
        return _converted_function(function)
    if kind is MethodType:
        inner = converted(function.__func__)
        return function if inner is function.__func__ else MethodType(inner, function.__self__)
    if kind is functools.partial:
        inner = converted(function.func)
        return function if inner is function.func else functools.partial(inner, *function.args, **function.keywords)
    method = next((vars(base)["__call__"] for base in kind.__mro__ if "__call__" in vars(base)), None)
    if type(method) is not FunctionType or isinstance(function, type):
        return function
    inner = _converted_function(method)
    return function if inner is method else MethodType(inner, function)


def _call_converting(mapper: Any, fn: Any, *args: Any, **kwargs: Any) -> Any:
    return mapper(converted(fn), *args, **kwargs)


# The functions that convert the one that they are given, as in TensorFlow, join the builtins' overloads.
_OVERLOADS = overloads.IN_CALLS | {
    id(mapper): functools.partial(_call_converting, mapper) for mapper in (tf.map_fn, tf.scan, tf.foldl, tf.foldr)
}


def _callee(function: Any) -> Any:
    """What to call in place of `function`. A function defined while tracing may be called after that has ended."""
    overload = _OVERLOADS.get(id(function))
    return overload or (function if tf.executing_eagerly() else converted(function))


def _iterable(function: Any) -> Any:
    """The same for a call whose result a `for` goes over."""
    overload = overloads.IN_LOOPS.get(id(function))
    return overload if overload and not tf.executing_eagerly() else _callee(function)


_HELPERS = {
    ".callee": CellType(_callee),
    ".iterable": CellType(_iterable),
    ".Frame": CellType(Frame),
    **{
        f".{name}": CellType(getattr(expressions, name))
        for name in ("truth", "negated", "conditional", "short_circuit", "chained", "checked")
    },
}
