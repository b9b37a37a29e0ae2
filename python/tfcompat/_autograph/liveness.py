"""Which variables a statement assigns, and which are read after it. Only those in both sets pass through a graph node.

This runs on the rewritten tree, the first time that a function stages a statement.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable
from typing import Any

from tfcompat._autograph.syntax import NORMAL, RETURN, Scope, loop_exits

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class Names:
    """What some nodes do with variables."""

    def __init__(self, nodes: Iterable[Any] = ()) -> None:
        self.reads: set[str] = set()
        self.writes: set[str] = set()
        self.shared: set[str] = set()  # Declared nonlocal.
        self.read_later: set[str] = set()  # By the functions and generators that they make.
        self.parts: list[ast.Attribute | ast.Subscript] = []  # Assigned or deleted.
        for node in nodes:
            self._add(node)

    def _add(self, node: Any) -> None:
        kind = type(node)
        if kind is ast.Name:
            if type(node.ctx) is not ast.Store:
                self.reads.add(node.id)
            if type(node.ctx) is not ast.Load:
                self.writes.add(node.id)
        elif kind is list:
            for each in node:
                self._add(each)
        elif kind in _FUNCTIONS and not hasattr(node, "runs_at_once"):
            self._add_function(node)
        elif kind in _COMPREHENSIONS:
            self._add_comprehension(node)
        elif kind is not ast.Constant and isinstance(node, ast.AST):
            self._add_other(node)
            for field in node._fields:
                self._add(getattr(node, field, None))

    def _add_other(self, node: Any) -> None:
        if isinstance(node, (ast.Attribute, ast.Subscript)):
            if type(node.ctx) is not ast.Load:
                self.parts.append(node)
        elif type(node) is ast.AugAssign and type(node.target) is ast.Name:
            self.reads.add(node.target.id)
        elif type(node) is ast.Nonlocal:
            self.shared.update(node.names)
        elif type(node) is ast.alias:
            self.writes.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, (ast.ExceptHandler, ast.pattern)):
            self.writes.update(filter(None, (getattr(node, field, None) for field in ("name", "rest"))))

    def _add_function(self, node: Any) -> None:
        for field in node._fields:
            if field != "body":
                self._add(getattr(node, field, None))
        self.writes.update([node.name] if hasattr(node, "name") else [])
        body = node.scope.declarations + node.scope.body if hasattr(node, "scope") else node.body
        inner = Names([body])
        free = inner.reads
        if type(node) is not ast.ClassDef:
            own = inner.writes | {each.arg for each in ast.iter_child_nodes(node.args) if type(each) is ast.arg}
            free -= own - inner.shared
        self.reads |= free
        self.read_later |= free

    def _add_comprehension(self, node: Any) -> None:
        inner, own = Names(ast.iter_child_nodes(node)), Names(each.target for each in node.generators).writes
        self._add(node.generators[0].iter)
        self.reads |= inner.reads - own
        self.writes |= inner.writes - own
        self.read_later |= (inner.reads if type(node) is ast.GeneratorExp else inner.read_later) - own


class _Analysis:
    """Walks backwards. Each method takes the variables that are live after a node, and returns those live before it."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.at_exit: dict[int, set[str]] = {RETURN: set()}
        self.depth = 0
        self.is_final = True  # False while a loop's body is walked only to learn what it reads.

    def block(self, statements: list[ast.stmt], live: set[str]) -> set[str]:
        for node in reversed(statements):
            live = self._statement(node, live)
        return live

    def _simple(self, nodes: list[Any], live: set[str]) -> set[str]:
        names = Names(nodes)
        self.scope.read_any_time |= names.read_later
        return live - names.writes | names.reads

    def _statement(self, node: Any, live: set[str]) -> set[str]:
        if isinstance(node, ast.If):
            site = node.site  # type: ignore[attr-defined]
            site.live = self.at_exit | {NORMAL: live}
            otherwise = set() if hasattr(node, "is_guard") else self.block(site.orelse, live)
            return self._simple([node.test], self.block(site.body, live) | otherwise)
        if isinstance(node, (ast.For, ast.While)):
            return self._loop(node, live)
        if isinstance(node, ast.With):
            return self._simple(node.items, self.block(node.body, live))
        if isinstance(node, ast.Match):
            cases = [self._simple([each.pattern], self._case(each, live)) for each in node.cases]
            return self._simple([node.subject], live.union(*cases))
        if hasattr(node, "finalbody"):
            self.scope.read_any_time |= Names([node.handlers, node.finalbody]).reads
            live = self.block(node.finalbody, live)
            self.scope.read_any_time.update(*(self.block(handler.body, live) for handler in node.handlers))
            return self.block(node.body, self.block(node.orelse, live))
        if isinstance(node, (ast.Continue, ast.Break)):
            return self.at_exit[loop_exits(self.depth)[type(node) is ast.Break]]
        return self._simple([node], set() if isinstance(node, (ast.Return, ast.Raise)) else live)

    def _case(self, case: ast.match_case, live: set[str]) -> set[str]:
        return self._simple([case.guard], self.block(case.body, live))

    def _loop(self, node: Any, live: set[str]) -> set[str]:
        site, outer, is_final = node.site, self.at_exit, self.is_final
        continues, breaks = loop_exits(site.depth)
        self.at_exit = outer | {breaks: live}  # A pending `break` skips the `else` clause.
        when_done = self.block(node.orelse, live)
        self.depth += 1
        at_top: set[str] = set()
        for self.is_final in (False, True) if is_final else (False,):
            self.at_exit = outer | {continues: at_top, breaks: live}
            site.live_in_body = self._simple([site.target], self.block(site.body, at_top))
            at_top = self._simple([site.test], site.live_in_body | when_done)
        # A staged `while` has its test at the bottom, so it also carries what the test assigns.
        site.live = self.at_exit | {NORMAL: at_top | site.live_in_body | when_done}
        self.at_exit, self.is_final, self.depth = outer, is_final, self.depth - 1
        return self._simple([getattr(node, "iter", None)], at_top)


def analyse(scope: Scope) -> None:
    """Fills in the `live` sets of the function's sites, and `read_any_time`."""
    if not scope.is_analysed:
        _Analysis(scope).block(scope.body, set())
        scope.is_analysed = True
