"""Finds a function's syntax tree, with its true line numbers, parsing as little of its file as it can."""

from __future__ import annotations
import __future__

import ast
import functools
import itertools
import linecache
import os
import re
import warnings
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from tfcompat._autograph.syntax import compile_again
from tfcompat.autograph import _IMPORT_TIME

_MAX_WIDENING = 16
# Seconds. It allows for coarse file times, and for the modules that were imported just before this package.
_CLOCK_MARGIN = 10


def future_flags(code: CodeType) -> int:
    return code.co_flags & __future__.annotations.compiler_flag


def _last_line(code: CodeType) -> int:
    """The last line that has instructions, here or in a nested function."""
    nested = [_last_line(constant) for constant in code.co_consts if type(constant) is CodeType]
    return max(code.co_firstlineno, *nested, *[line or 0 for _, _, line in code.co_lines()])


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def _parse(text: str) -> ast.Module:
    return compile_again(text, ast.PyCF_ONLY_AST)


def _parse_lines(lines: list[str], first: int, last: int) -> Any:
    """A node whose body is the statements in lines `first` to `last`, or None if those do not parse."""
    is_indented = first > 1 and _indentation(lines[first - 1]) > 0
    padding = "\n" * (first - 2) + "if 1:\n" if is_indented else "\n" * (first - 1)
    try:
        module = _parse(padding + "".join(lines[first - 1 : last]))
    except SyntaxError:
        return None
    return module.body[0] if is_indented else module


def _has_parameters_of(node: ast.FunctionDef | ast.Lambda, code: CodeType) -> bool:
    named = [*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs]
    return len(named) == code.co_argcount + code.co_kwonlyargcount and all(
        name.endswith(parameter.arg)  # A private name has been given a prefix.
        for parameter, name in zip(named, code.co_varnames, strict=False)
    )


def _find_def(code: CodeType, lines: list[str], last: int) -> ast.FunctionDef | None:
    # The function ends before a line that is indented no further than it, unless that is within brackets or a string.
    indentation = _indentation(lines[code.co_firstlineno - 1])
    for end in range(last, len(lines) + 1):
        following = lines[end] if end < len(lines) else "."
        if _indentation(following) > indentation or following.lstrip()[:1] in ("", "#"):
            continue
        if holder := _parse_lines(lines, code.co_firstlineno, end):
            node = holder.body[0] if holder.body else None
            if isinstance(node, ast.FunctionDef) and node.name == code.co_name and _has_parameters_of(node, code):
                return node
            break
    return None


def _spans(code: CodeType) -> list[Any]:
    """Where each instruction came from, as (line, end line, column, end column). Python 3.10 does not say."""
    return [span for span in getattr(code, "co_positions", tuple)() if span[3]]


def _compiles_to(node: ast.Lambda, code: CodeType) -> bool:
    """Whether the lambda gives this code. Only before Python 3.11 does that not depend on the rest of its file."""
    module: Any = _parse(f"lambda {', '.join(code.co_freevars)}: 0")
    module.body[0].value.body = node
    _, wrapper, *_ = _with_nested(compile_again(module, future_flags(code)))
    *_, compiled = (each for each in wrapper.co_consts if type(each) is CodeType)  # It comes after those of defaults.
    return compiled.replace(co_flags=code.co_flags) == code


def _pick_lambda(tree: ast.AST, code: CodeType) -> ast.Lambda | None:
    found = [
        node
        for node in ast.walk(tree)
        if type(node) is ast.Lambda and node.lineno == code.co_firstlineno and _has_parameters_of(node, code)
    ]
    if len(found) > 1 and (spans := _spans(code)):
        start, end = min((span[0], span[2]) for span in spans), max((span[1], span[3]) for span in spans)
        # The walk meets the innermost lambda last.
        found = [
            node
            for node in found
            if (node.body.lineno, node.body.col_offset) <= start and end <= (node.end_lineno, node.end_col_offset)
        ][-1:]
    elif len(found) > 1:
        found = [node for node in found if _compiles_to(node, code)][:1]
    return found[0] if len(found) == 1 else None


@functools.lru_cache(maxsize=8)
def _statement_lines(text: str) -> list[tuple[int, int]]:
    """The first and last line of each statement of a file, inner ones before those that hold them."""
    statements = [node for node in ast.walk(_parse(text)) if isinstance(node, ast.stmt)]
    return [
        (min(each.lineno for each in (node, *getattr(node, "decorator_list", ()))), node.end_lineno or node.lineno)
        for node in reversed(statements)
    ]


def _open_brackets(lines: list[str]) -> list[int]:
    """How many brackets are open after each one. Those in strings and comments count too, so this is a guess."""
    steps = (1 if bracket in "([{" else -1 for bracket in re.findall(r"[][(){}]", "".join(lines)))
    return list(itertools.accumulate(steps, initial=0))


def _balanced(lines: list[str], first: int, last: int) -> tuple[int, int]:
    """Widens a span by a few lines, towards one whose brackets match."""
    for _ in range(_MAX_WIDENING):
        depths = _open_brackets(lines[first - 1 : last])
        if min(depths) < 0 and first > 1:
            first -= 1
        elif depths[-1] > 0 and last < len(lines):
            last += 1
        else:
            break
    return first, last


def _find_lambda(code: CodeType, lines: list[str], last: int) -> ast.Lambda | None:
    first, last = code.co_firstlineno, max([last, *[span[1] for span in _spans(code)]])
    tree = _parse_lines(lines, *_balanced(lines, first, last))
    if tree is None:
        around = (span for span in _statement_lines("".join(lines)) if span[0] <= first and last <= span[1])
        tree = next(filter(None, (_parse_lines(lines, *span) for span in around)), None)
    return tree and _pick_lambda(tree, code)


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if type(constant) is CodeType:
            yield from _with_nested(constant)


@functools.lru_cache(maxsize=8)
def _compiled(text: str, flags: int) -> frozenset[CodeType]:
    """All the code objects of a file. A function's code depends on the rest of its file, so no less will do."""
    try:
        return frozenset(_with_nested(compile_again(text, flags)))
    except (SyntaxError, ValueError):
        return frozenset()


def _was_edited(code: CodeType, lines: list[str]) -> bool:
    """Whether the file has changed so that it no longer compiles to `code`."""
    try:
        if os.stat(code.co_filename).st_ctime < _IMPORT_TIME - _CLOCK_MARGIN:
            return False
    except (OSError, ValueError):  # The lines are those of a notebook's cell, or came from a loader.
        return False
    if any("@pytest_ar" in each.co_names for each in _with_nested(code)):  # pytest has rewritten its assertions.
        return False
    return code not in _compiled("".join(lines), future_flags(code))


def find_definition(code: CodeType, module_globals: dict[str, Any]) -> ast.FunctionDef | ast.Lambda | None:
    """A new tree of the function that `code` was compiled from, or None if its source is not to be had."""
    linecache.checkcache(code.co_filename)  # The module may have been edited and loaded again.
    lines = linecache.getlines(code.co_filename, module_globals)
    if not lines and hasattr(linecache, "_getlines_from_code"):  # Since Python 3.13, what is typed in is kept too.
        lines = linecache._getlines_from_code(code)
    if lines and _was_edited(code, lines):
        message = f"the file has changed since {code.co_name} was loaded, so AutoGraph leaves that function as it is"
        warnings.warn_explicit(message, RuntimeWarning, code.co_filename, code.co_firstlineno)
        return None
    last = _last_line(code)
    if last > len(lines):
        return None
    return (_find_lambda if code.co_name == "<lambda>" else _find_def)(code, lines, last)


def qualified_name(function: FunctionType) -> str:
    """The name that a function with source was defined under, which `functools.wraps` may since have replaced."""
    code = function.__code__
    if hasattr(code, "co_qualname") or not hasattr(function, "__wrapped__"):
        return getattr(code, "co_qualname", function.__qualname__)
    prefixes = [  # Python 3.10 does not keep it. The walk meets outer definitions first.
        f"{node.name}." if isinstance(node, ast.ClassDef) else f"{node.name}.<locals>."
        for node in ast.walk(_parse("".join(linecache.getlines(code.co_filename))))
        if isinstance(node, (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef))
        and node.lineno < code.co_firstlineno <= (node.end_lineno or 0)
    ]
    return "".join(prefixes) + code.co_name
