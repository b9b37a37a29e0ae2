"""Rewrites a function's tree, in place, so that its control flow and its calls go through AutoGraph.

    if c: A                  if (.taken := .frame.branch(0, c)): A
    else: B                  elif .taken is False: B
    while c: A               while .frame.may_repeat(1) and .frame.repeat(1, c): A
    for x in xs: A           for x in .frame.iterate(2, xs): A
    a and b                  .short_circuit(a, lambda: b, ...)
    f(x)                     .callee(f)(x)

`return`, `break` and `continue` stay as they are. One that is met while staging leaves a pending exit in the frame, so
the statements that it would skip are put under `if .frame.proceed(3)`.
"""

from __future__ import annotations

import ast
from typing import Any

from tfcompat._autograph.syntax import (
    FRAME,
    LOAD,
    RETURN,
    SITES,
    STORE,
    Position,
    Scope,
    Site,
    frame_call,
    loop_exits,
    parameters,
    position_of,
)

_TAKEN = ".taken"
_JUMPS = (ast.Return, ast.Break, ast.Continue)
_LEAVES = {ast.Constant, ast.Load, ast.Store, ast.Del, str, int, type(None)}
_LEAVES.update(*(kind.__subclasses__() for kind in (ast.operator, ast.unaryop, ast.cmpop, ast.boolop)))
# Builtins that look at their caller's variables, and so would do something else in a lambda.
_INTROSPECTIVE = frozenset(("locals", "vars", "dir", "eval", "exec"))
# What is made only of these can neither fail nor have an effect in a graph.
_HARMLESS = (ast.Name, ast.Constant, ast.Compare, ast.cmpop, ast.Load)


def _last_name(node: ast.expr) -> str | None:
    """`c` for `a.b.c` and for `a.b.c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "attr", None) or getattr(node, "id", None)


def _is_introspective(node: ast.AST) -> bool:
    return type(node) is ast.Name and node.id in _INTROSPECTIVE


def _can_defer(operands: list[ast.expr]) -> bool:
    """Whether the expressions mean the same as the bodies of lambdas."""
    return not any(
        type(node) is ast.NamedExpr or _is_introspective(node) for operand in operands for node in ast.walk(operand)
    )


def _rename(node: ast.AST, names: set[str]) -> None:
    """Gives these variables names that nothing outside `node` has."""
    if type(node) is ast.Name and node.id in names:
        node.id += "."
    elif type(node) is ast.Lambda:
        _rename(node.args, names)
        _rename(node.body, names - {each.arg for each in ast.iter_child_nodes(node.args) if type(each) is ast.arg})
    else:
        for child in ast.iter_child_nodes(node):
            _rename(child, names)


def _deferred(node: ast.expr) -> ast.Lambda:
    at = position_of(node)
    function: Any = ast.Lambda(parameters((), at), node, **at)
    function.runs_at_once = True
    return function


def _is_generator(function: ast.AST) -> bool:
    pending = list(ast.iter_child_nodes(function))
    while pending:
        node = pending.pop()
        if isinstance(node, (ast.Yield, ast.YieldFrom)):
            return True
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            pending += ast.iter_child_nodes(node)
    return False


class Rewriter:
    """Rewrites one function. A method named after a type of node returns what takes that node's place."""

    def __init__(self, scope: Scope, sites: list[Site]) -> None:
        self.scope, self.sites = scope, sites
        self.depth = 0
        self.exits: set[int] = set()  # Those met so far in the statement at hand.
        self.site_count = 0

    def function(self, node: ast.FunctionDef) -> None:
        """Rewrites the body of the function that this is for."""
        scope, at = self.scope, position_of(node)
        positional = node.args.posonlyargs or node.args.args
        scope.first_parameter = positional[0].arg if positional else None
        docstring = node.body[: ast.get_docstring(node, clean=False) is not None]
        body = node.body[len(docstring) :]
        if not isinstance(node.body[-1], ast.Return):
            body.append(ast.Return(**position_of(node.body[-1])))
        body = scope.body = self._block(body)
        if self.site_count:
            # The lambda is never called. It makes every variable a cell, and hands the cells to the frame.
            sites = self._name(SITES, at)
            names = sorted(name for name in scope.names if not name.endswith("."))  # Not those of comprehensions.
            variables = ast.Tuple([ast.Name(name, LOAD, **at) for name in names], LOAD, **at)
            frame = self._helper(".Frame", [sites, _deferred(variables)], at)
            result = ast.Return(frame_call("returned", [], at), **at)
            body = [ast.Assign([ast.Name(FRAME, STORE, **at)], frame, **at), *body, result]
        node.body = docstring + scope.declarations + body

    def _name(self, name: str, at: Position) -> ast.Name:
        self.scope.names.add(name)
        return ast.Name(name, LOAD, **at)

    def _helper(self, name: str, arguments: list[ast.expr], at: Position) -> ast.Call:
        return ast.Call(self._name(name, at), arguments, [], **at)

    def _visit(self, node: Any) -> Any:
        kind = type(node)
        if kind is ast.Name:
            self.scope.names.add(node.id)
        elif kind is list:
            node[:] = map(self._visit, node)
        elif kind not in _LEAVES:
            return _METHODS.get(kind, Rewriter._children)(self, node)
        return node

    def _children(self, node: Any) -> Any:
        for field in node._fields:
            setattr(node, field, self._visit(getattr(node, field)))
        return node

    def _unchanged(self, node: Any) -> Any:
        self.scope.names.update(each.id for each in ast.walk(node) if type(each) is ast.Name)
        return node

    # Blocks and statements.

    def _block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        result: list[ast.stmt] = []
        for index, node in enumerate(statements, 1):
            is_last = index == len(statements)
            if type(node) is ast.If and not is_last:
                # Where one branch leaves, what follows belongs to the other: one `cond` then does for two.
                for leaving, other in ((node.body, node.orelse), (node.orelse, node.body)):
                    if leaving and isinstance(leaving[-1], _JUMPS):
                        other += statements[index:]
                        return [*result, self.If(node)]
            earlier, self.exits, site_count = self.exits, set(), self.site_count
            replacement = self._visit(node)
            result += replacement if type(replacement) is list else [replacement]
            may_be_pending = self.exits and self.site_count > site_count
            self.exits |= earlier
            if may_be_pending and not is_last:
                return result + self._guarded(statements[index:])
        return result

    def _site(self, node: ast.stmt, body: list[ast.stmt], orelse: list[ast.stmt]) -> tuple[Site, ast.Constant]:
        """Rewrites the blocks as those of a new site. Returns it and its number."""
        site = Site(self.scope, self.depth, position_of(node))
        earlier, self.exits = self.exits, site.exits
        site.body, site.orelse = self._block(body), self._block(orelse)
        site.exits, self.exits = self.exits, self.exits | earlier
        self.sites.append(site)
        self.site_count += 1
        return site, ast.Constant(len(self.sites) - 1, **site.position)

    def _guarded(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        if not statements:
            return []
        site, number = self._site(statements[0], statements, [])
        guard: Any = ast.If(frame_call("proceed", [number], site.position), site.body, [], **site.position)
        guard.site, guard.is_guard = site, True
        return [guard]

    def If(self, node: Any) -> ast.stmt:
        at = position_of(node.test)
        test = self._test(node.test)
        node.site, number = self._site(node, node.body, node.orelse)
        node.test, node.body = frame_call("branch", [number, test], at), node.site.body
        if node.orelse:
            node.test = ast.NamedExpr(ast.Name(_TAKEN, STORE, **at), node.test, **at)
            is_false = ast.Compare(ast.Name(_TAKEN, LOAD, **at), [ast.Is()], [ast.Constant(False, **at)], **at)
            node.orelse = [ast.If(is_false, node.site.orelse, [], **at)]
        return node

    def _loop(self, node: Any) -> tuple[ast.Constant, list[ast.stmt]]:
        """Rewrites all of a loop but its first line. Returns its number and the statements that replace it."""
        first = node.body[0]
        call = first.value if isinstance(first, ast.Expr) and isinstance(first.value, ast.Call) else None
        options = call if call and _last_name(call) == "set_loop_options" else None
        self.depth += 1
        site, number = self._site(node, node.body, [])
        continues, breaks = loop_exits(self.depth)
        self.depth -= 1
        node.site, node.body, node.has_exits, site.options = site, site.body, bool(site.exits), options
        site.exits.discard(continues)
        self.exits -= {continues, breaks}
        node.orelse = self._guarded(node.orelse) if site.exits else self._block(node.orelse)
        if breaks not in site.exits:
            return number, [node]
        at = site.position
        return number, [node, ast.Expr(frame_call("settle", [ast.Constant(breaks, **at)], at), **at)]

    def While(self, node: Any) -> list[ast.stmt]:
        at = position_of(node.test)
        number, statements = self._loop(node)
        node.site.test = self._test(node.test)
        node.test = frame_call("repeat", [number, node.site.test], at)
        if node.has_exits:
            node.test = ast.BoolOp(ast.And(), [frame_call("may_repeat", [number], at), node.test], **at)
        return statements

    def For(self, node: Any) -> list[ast.stmt]:
        at = position_of(node.iter)
        number, statements = self._loop(node)
        node.site.target = node.target = self._visit(node.target)
        arguments = [number, self._iterable(node.iter), ast.Constant(node.has_exits, **at)]
        node.iter = frame_call("iterate", arguments, at)
        return statements

    def Try(self, node: Any) -> ast.stmt:
        earlier, self.exits, site_count = self.exits, set(), self.site_count
        node.body = self._block(node.body)
        is_guarded = self.exits and self.site_count > site_count
        node.orelse = self._guarded(node.orelse) if is_guarded else self._block(node.orelse)
        self._visit(node.handlers)
        may_be_pending = self.exits and self.site_count > site_count
        earlier, self.exits = earlier | self.exits, set()
        node.finalbody = self._block(node.finalbody)
        if may_be_pending and node.finalbody:
            at, name = position_of(node.finalbody[0]), f".pending{len(self.sites)}"
            suspend = frame_call("suspend", [ast.Constant(bool(self.exits), **at)], at)
            node.finalbody.insert(0, ast.Assign([ast.Name(name, STORE, **at)], suspend, **at))
            node.finalbody.append(ast.Expr(frame_call("resume", [ast.Name(name, LOAD, **at)], at), **at))
        self.exits |= earlier
        return node

    TryStar = Try

    def With(self, node: Any) -> Any:
        body, node.body = node.body, []
        self._children(node).body = self._block(body)
        return node

    ExceptHandler = With

    def match_case(self, node: ast.match_case) -> ast.match_case:
        self._unchanged(node.pattern)
        node.guard, node.body = node.guard and self._test(node.guard), self._block(node.body)
        return node

    def Return(self, node: ast.Return) -> ast.stmt:
        self.exits.add(RETURN)
        return self._children(node)

    def Continue(self, node: ast.stmt) -> ast.stmt:
        self.exits.add(loop_exits(self.depth)[type(node) is ast.Break])
        return node

    Break = Continue

    def Assert(self, node: ast.Assert) -> ast.stmt:
        at = position_of(node)
        where = f"Assertion failed at {self.scope.filename}, line {node.lineno}"
        node.msg = self._visit(node.msg)
        message = [_deferred(node.msg)] if node.msg else []
        node.test = self._helper(".checked", [self._test(node.test), ast.Constant(where, **at), *message], at)
        return node

    def Global(self, node: ast.Global | ast.Nonlocal) -> ast.stmt:
        self.scope.declarations.append(node)
        self.scope.names.update(node.names)
        return ast.Pass(**position_of(node))

    Nonlocal = Global

    def AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        # A staged block sees variables as nonlocal, and those cannot be annotated. Functions ignore annotations anyway.
        if node.value:
            return self._children(ast.Assign([node.target], node.value, None, **position_of(node)))
        if not node.simple:
            return self._unchanged(node)
        self.scope.declarations.append(node)
        return ast.Pass(**position_of(node))

    def FunctionDef(self, node: Any) -> ast.stmt:
        if "do_not_convert" in map(_last_name, node.decorator_list) or _is_generator(node):
            return self._unchanged(node)
        for part in (node.args, *node.decorator_list, *filter(None, [node.returns])):
            self._unchanged(part)
        inner = Scope(node.name, self.scope.filename, self.scope.flags, self.scope.class_name)
        Rewriter(inner, self.sites).function(node)
        node.scope = inner
        self.scope.names |= inner.names
        return node

    # Methods are converted when they are called.
    AsyncFunctionDef = ClassDef = _unchanged

    # Expressions.

    def Lambda(self, node: ast.Lambda) -> ast.expr:
        return self._unchanged(node) if _is_generator(node) else self._children(node)

    def Call(self, node: ast.Call, helper: str = ".callee") -> ast.expr:
        function, at = node.func, position_of(node.func)
        if type(function) is ast.Attribute and function.end_lineno not in (None, node.lineno):
            # In a chain of method calls, Python blames the line of the method's name.
            node.lineno, node.col_offset = at["end_lineno"], max(0, at["end_col_offset"] - len(function.attr))
        instance = self.scope.class_name and self.scope.first_parameter
        if instance and type(function) is ast.Name and function.id == "super" and not node.args:
            # `super()` looks at its caller's first parameter, which a staged block lacks.
            node.args = [ast.Name(name, LOAD, **at) for name in ("__class__", instance)]
        if helper == ".iterable" and _last_name(function) in ("enumerate", "zip"):
            node.args = [self._iterable(argument) for argument in node.args]
        else:
            self._visit(node.args)
        self._visit(node.keywords)
        node.func = self._helper(helper, [self._visit(function)], at)
        return node

    def _iterable(self, node: ast.expr) -> ast.expr:
        return self.Call(node, ".iterable") if type(node) is ast.Call else self._visit(node)

    def _test(self, node: ast.expr) -> ast.expr:
        """An expression of which only the truth matters, so that no operand need be asked for it twice."""
        if type(node) is ast.BoolOp or type(node) is ast.IfExp:
            return _METHODS[type(node)](self, node, is_test=True)
        return self._visit(node)

    def _operand(self, node: ast.expr, is_test: bool) -> ast.expr:
        return self._helper(".truth", [self._test(node)], position_of(node)) if is_test else self._visit(node)

    def ListComp(self, node: Any) -> ast.expr:
        # Python 3.12 and later inline comprehensions, and then confuse a variable that one of our lambdas reads with a
        # nonlocal of the same name.
        if not any(map(_is_introspective, ast.walk(node))):
            targets = (part for each in node.generators for part in ast.walk(each.target))
            names = {each.id for each in targets if type(each) is ast.Name and type(each.ctx) is ast.Store}
            first = node.generators[0]
            outside, first.iter = first.iter, None
            _rename(node, names)
            first.iter = outside
        return self._children(node)

    SetComp = DictComp = ListComp

    def comprehension(self, node: ast.comprehension) -> ast.comprehension:
        node.target, node.iter = self._visit([node.target, node.iter])
        node.ifs = [self._test(condition) for condition in node.ifs]
        return node

    def BoolOp(self, node: ast.BoolOp, is_test: bool = False) -> ast.expr:
        if not _can_defer(node.values[1:]):
            node.values = [self._operand(operand, is_test) for operand in node.values]
            return node
        at, result, is_harmless = position_of(node), None, True
        for operand in reversed(node.values):
            stays_harmless = is_harmless and all(isinstance(each, _HARMLESS) for each in ast.walk(operand))
            operand = self._operand(operand, is_test)
            if result:
                flags = [ast.Constant(flag, **at) for flag in (type(node.op) is ast.And, is_harmless)]
                operand = self._helper(".short_circuit", [operand, _deferred(result), *flags], at)
            result, is_harmless = operand, stays_harmless
        assert result
        return result

    def UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if type(node.op) is not ast.Not:
            return self._children(node)
        return self._helper(".negated", [self._test(node.operand)], position_of(node))

    def IfExp(self, node: ast.IfExp, is_test: bool = False) -> ast.expr:
        can_defer, node.test = _can_defer([node.body, node.orelse]), self._test(node.test)
        node.body, node.orelse = self._operand(node.body, is_test), self._operand(node.orelse, is_test)
        if not can_defer:
            return node
        return self._helper(
            ".conditional", [node.test, _deferred(node.body), _deferred(node.orelse)], position_of(node)
        )

    def Compare(self, node: ast.Compare) -> ast.expr:
        if len(node.ops) == 1 or not _can_defer(node.comparators[1:]):
            return self._children(node)
        at = position_of(node)
        second, *later = self._visit(node.comparators)
        comparisons: Any = tuple(type(op).__name__ for op in node.ops)
        operands = [self._visit(node.left), second, *map(_deferred, later)]
        return self._helper(".chained", [ast.Constant(comparisons, **at), *operands], at)


_METHODS = {
    getattr(ast, name): method for name, method in vars(Rewriter).items() if name[0] != "_" and hasattr(ast, name)
}
