"""What is known of a rewritten function and its statements, and how a piece of it is compiled."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterable, Sequence
from types import CodeType
from typing import Any

# Names that the rewriting adds begin or end with a dot, so that no name of the user's can clash with them.
FRAME, SITES = ".frame", ".sites"

# How a block can end. A loop's `continue` and `break` have the codes that `loop_exits` gives.
NORMAL, RETURN = 0, 1

LOAD, STORE = ast.Load(), ast.Store()

_RECOMPILED = "<tfcompat recompiled>"

Position = dict[str, Any]


def loop_exits(depth: int) -> tuple[int, int]:
    """The codes of `continue` and `break` in a loop that is `depth` deep, counting from 1."""
    return 2 * depth, 2 * depth + 1


class Scope:
    """One function, which may be nested in the one that is being converted."""

    def __init__(self, name: str, filename: str, flags: int, class_name: str | None) -> None:
        self.name, self.filename, self.flags = name, filename, flags
        self.class_name = class_name  # Of the innermost class around it, which private names are prefixed with.
        self.first_parameter: str | None = None
        self.body: list[ast.stmt] = []
        self.declarations: list[ast.stmt] = []  # They hold for the whole function, so they are moved to its top.
        self.names: set[str] = set()  # All that it mentions, nested functions included.
        self.read_any_time: set[str] = set()  # By nested functions and exception handlers. See `liveness`.
        self.is_analysed = False

    def declared(self, kind: type[ast.Global | ast.Nonlocal]) -> list[str]:
        return [name for node in self.declarations if isinstance(node, kind) for name in node.names]

    def mangled(self, name: str) -> str:
        prefix = (self.class_name or "").lstrip("_")
        return f"_{prefix}{name}" if prefix and name.startswith("__") and not name.endswith("__") else name


class Site:
    """A statement that may be staged: an `if`, a loop, or the statements after one that may have left their block."""

    def __init__(self, scope: Scope, depth: int, position: Position) -> None:
        self.scope, self.position = scope, position
        self.depth = depth  # How many loops its blocks are in.
        self.body: list[ast.stmt] = []
        self.orelse: list[ast.stmt] = []  # Of an `if`.
        self.test: ast.expr | None = None  # Of a `while`.
        self.target: ast.expr | None = None  # Of a `for`.
        self.options: ast.Call | None = None  # A loop's call of `set_loop_options`.
        self.exits: set[int] = set()  # The ways out of its blocks, but for NORMAL and a loop's own `continue`.
        self.live: dict[int, set[str]] = {}  # For each way out, the variables that are read later.
        self.live_in_body: set[str] = set()
        self.compiled: dict[Any, CodeType] = {}


def position_of(node: Any) -> Position:
    return {
        "lineno": node.lineno,
        "col_offset": node.col_offset,
        "end_lineno": node.end_lineno,
        "end_col_offset": node.end_col_offset,
    }


def parameters(names: Iterable[str], at: Position) -> ast.arguments:
    return ast.arguments([], [ast.arg(name, **at) for name in names], None, [], [], None, [])


def frame_call(method: str, arguments: list[ast.expr], at: Position) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(FRAME, LOAD, **at), method, LOAD, **at), arguments, [], **at)


def compile_again(source: str | ast.Module, flags: int) -> Any:
    """Compiles what Python has compiled before, without repeating its warnings."""
    warnings.filterwarnings("ignore", module=_RECOMPILED)  # `catch_warnings` would silence other threads too.
    return compile(source, _RECOMPILED, "exec", flags, dont_inherit=True)


def _in_file(code: CodeType, filename: str) -> CodeType:
    constants = tuple(_in_file(each, filename) if type(each) is CodeType else each for each in code.co_consts)
    return code.replace(co_filename=filename, co_consts=constants)


def _inner_code(code: CodeType) -> CodeType:
    return next(constant for constant in code.co_consts if type(constant) is CodeType)


def compile_function(
    scope: Scope, name: str, arguments: ast.arguments, body: list[ast.stmt], free: Sequence[str], at: Position
) -> CodeType:
    """The code of a function with the qualified name `name`, for which the names in `free` are cells."""
    rest: Any = {"decorator_list": [], "type_params": [], **at}
    # Being global keeps the wrappers, which never run, out of the qualified name.
    function = [ast.Global([name], **at), ast.FunctionDef(name, arguments, body, **rest)]
    if name in free:
        del function[0]
    wrapper: ast.stmt = ast.FunctionDef("wrapper", parameters(free, at), function, **rest)
    if scope.class_name:
        wrapper = ast.ClassDef(scope.class_name, [], [], [wrapper], **rest)
    code = _inner_code(_in_file(compile_again(ast.Module([wrapper], []), scope.flags), scope.filename))
    return _inner_code(_inner_code(code) if scope.class_name else code).replace(co_name=scope.name)
