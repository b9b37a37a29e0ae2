"""What rewritten statements call: each method either lets Python go on as usual, or stages the statement."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import CellType, FunctionType
from typing import Any

import numpy as np

import tfcompat as tf
from tfcompat._autograph.expressions import truth
from tfcompat._autograph.liveness import Names, analyse
from tfcompat._autograph.overloads import Indexed, as_indexed
from tfcompat._autograph.staging import NOT_LEFT, Layouts, Loop, Pending, stage_branches, stage_loop
from tfcompat._autograph.state import UNDEFINED, Item, Place, as_predicate, is_staged
from tfcompat._autograph.syntax import (
    FRAME,
    LOAD,
    NORMAL,
    RETURN,
    STORE,
    Site,
    compile_function,
    frame_call,
    loop_exits,
    parameters,
)
from tfcompat.autograph.experimental import set_loop_options

_ARGUMENT = ".argument"
# A Python loop that a tensor may have ended has all its passes traced, and it may have no end of its own.
_MAX_GUARDED_PASSES = 10_000


def _block_function(site: Site, statements: list[ast.stmt]) -> list[ast.stmt]:
    """A function body for the statements. Unless they return, it tells the frame how they ended and returns that."""
    at = site.position

    def ending(code: int) -> ast.stmt:
        return ast.Return(frame_call("ended", [ast.Constant(code, **at)], at), **at)

    if site.target:
        statements = [ast.Assign([site.target], ast.Name(_ARGUMENT, LOAD, **at), **at), *statements]
    continues, breaks = loop_exits(site.depth)
    # In a loop of one pass, `continue` leads to the `else` clause and `break` past it.
    once = ast.Name(".once", STORE, **at), ast.Constant("1", **at)
    return [ast.For(*once, [*statements, ending(NORMAL)], [ending(continues)], **at), ending(breaks)]


class Frame:
    """One call of a rewritten function."""

    def __init__(self, sites: list[Site], variables: FunctionType) -> None:
        self._sites, self._variables = sites, variables
        self._pending = NOT_LEFT
        self._result: Place | None = None
        self._layouts: dict[Site, Layouts] = {}

    def branch(self, number: int, test: Any) -> bool | None:
        """The truth of an `if` statement's test, or None if the statement has been staged."""
        if not is_staged(test):
            return bool(test)
        site = self._sites[number]
        body, orelse = partial(self._run, site, "body"), partial(self._run, site, "orelse")
        places = self._places(site, [site.body, site.orelse])
        layouts = self._layouts.setdefault(site, {})
        self._pending = stage_branches(as_predicate(test), body, orelse, places, layouts, bool(site.exits))
        return None

    def proceed(self, number: int) -> bool:
        """Whether to run statements that an exit would skip. If that depends on a tensor, this stages them."""
        if self._pending.exits == NOT_LEFT.exits:
            return True
        site = self._sites[number]
        self._unless_left(site, partial(self._run, site, "body"), lambda: self._places(site, [site.body]))
        return False

    def may_repeat(self, number: int) -> bool:
        """Whether a `while` may go on to its test. If that depends on a tensor, this stages the remaining passes."""
        site = self._sites[number]
        self.settle(loop_exits(site.depth)[0])
        if self._pending.exits == NOT_LEFT.exits:
            return True
        if NORMAL in self._pending.exits:
            self._stage_while(site, self._next_test(site))
        return False

    def repeat(self, number: int, test: Any) -> bool:
        """Whether to run a pass of a `while`. If the test is a tensor, this stages the remaining passes."""
        if not is_staged(test):
            return bool(test)
        self._stage_while(self._sites[number], as_predicate(test))
        return False

    def iterate(self, number: int, iterable: Any, has_exits: bool) -> Any:
        """What a `for` has left to go over, which is nothing if this has staged it."""
        site, indexed = self._sites[number], as_indexed(iterable)
        if indexed:
            self._stage_for(site, indexed)
            return ()
        return self._watching_for_exits(site, iterable) if has_exits else iterable

    def settle(self, code: int) -> None:
        """Notes that the code has been reached which this exit leads to."""
        exits, taken = self._pending
        if code in exits:
            exits = exits - {code} | {NORMAL}
            self._pending = Pending.of(exits, len(exits) > 1 and tf.where(tf.equal(taken, code), NORMAL, taken))

    def suspend(self, has_exits: bool) -> Pending:
        """Sets pending exits aside for a `finally` clause, which runs whatever they are."""
        pending, self._pending = self._pending, NOT_LEFT
        if has_exits and pending.exits != NOT_LEFT.exits:
            raise NotImplementedError("a finally clause cannot override a return, break or continue on a tensor")
        return pending

    def resume(self, pending: Pending) -> None:
        if pending.exits != NOT_LEFT.exits:
            self._pending = pending

    def ended(self, code: int) -> Frame:
        if code != NORMAL:
            self._pending = Pending.of(frozenset([code]))
        return self

    def returned(self) -> Any:
        """The function's result, when staged statements have returned on every path."""
        return self._result_place().get()

    def _result_place(self) -> Place:
        if self._result is None:
            self._result = Place.new("the return value")
            self._result.needed_after = frozenset([RETURN])
        return self._result

    def _cells(self) -> dict[str, CellType]:
        return dict(zip(self._variables.__code__.co_freevars, self._variables.__closure__ or (), strict=True))

    def _call(self, site: Site, key: Any, make_body: Callable[[], list[ast.stmt]], argument: Any = None) -> Any:
        """Runs statements, which are compiled once for each key, on this call's variables."""
        cells, code = self._cells(), site.compiled.get(key)
        if code is None:
            scope, at = site.scope, site.position
            body = [ast.Nonlocal(list(cells), **at), *make_body()]
            if names := scope.declared(ast.Global):
                body.insert(0, ast.Global(names, **at))
            arguments = parameters((FRAME, _ARGUMENT), at)
            code = site.compiled[key] = compile_function(scope, scope.name, arguments, body, list(cells), at)
        closure = tuple(cells[name] for name in code.co_freevars)
        return FunctionType(code, self._variables.__globals__, None, None, closure)(self, argument)

    def _evaluate(self, site: Site, node: ast.expr) -> Any:
        if type(node) is ast.Constant:
            return node.value
        return self._call(site, node, lambda: [ast.Return(node, **site.position)])

    def _run(self, site: Site, part: str, item: Any = None) -> Pending:
        """Traces one of a site's blocks, for `item` if it is the body of a `for`."""
        self._pending = NOT_LEFT
        if statements := getattr(site, part):
            result = self._call(site, part, partial(_block_function, site, statements), item)
            if result is not self:
                self._result_place().set(result)
                self.ended(RETURN)
        return self._pending

    def _run_pass(self, site: Site, item: Any = None) -> Pending:
        self._run(site, "body", item)
        self.settle(loop_exits(site.depth)[0])
        return self._pending

    def _places(self, site: Site, nodes: list[Any]) -> list[Place]:
        """The variables, attributes and items that `nodes`, which are parts of the site, assign."""
        scope, cells, names = site.scope, self._cells(), Names(nodes)
        analyse(scope)
        global_names, nonlocal_names = scope.declared(ast.Global), scope.declared(ast.Nonlocal)
        places = [self._result_place()] if RETURN in site.exits else []
        for name in sorted(names.writes):
            key = scope.mangled(name)
            if name in global_names:
                places.append(Item(repr(name), self._variables.__globals__, key))
            elif key in cells:
                place = Place(repr(name), cells[key], "cell_contents")
                places.append(place)
                place.is_read_by_body = name in site.live_in_body and name in names.reads
                if name not in nonlocal_names:
                    exits = frozenset(code for code, live in site.live.items() if name in live)
                    place.is_optional = not exits and name in scope.read_any_time
                    is_kept = place.is_optional or (name in scope.read_any_time and place.get() is not UNDEFINED)
                    place.needed_after = None if is_kept else exits
        return places + list(self._parts(site, names))

    def _parts(self, site: Site, names: Names) -> Iterator[Place]:
        """The assigned attributes and items of objects that are the same ones throughout the site."""
        targets = {ast.unparse(node): node for node in names.parts}
        for label, node in targets.items():
            if _may_vary(node.value, names.writes, targets):
                continue
            has_key = isinstance(node, ast.Subscript) and not _may_vary(node.slice, names.writes, targets)
            try:
                owner = self._evaluate(site, node.value)
                key = self._evaluate(site, node.slice) if isinstance(node, ast.Subscript) and has_key else None
            except (AttributeError, LookupError, NameError):
                continue  # The site does not reach the assignment, or will fail there.
            if isinstance(node, ast.Attribute):
                yield Place(repr(label), owner, site.scope.mangled(node.attr))
            elif has_key and not is_staged(key) and not isinstance(owner, np.ndarray):
                yield Item(repr(label), owner, key)
            elif isinstance(owner, (list, dict)):  # Any of its items may be the one.
                for key in range(len(owner)) if isinstance(owner, list) else owner:
                    yield Item(repr(f"{ast.unparse(node.value)}[{key!r}]"), owner, key)

    def _unless_left(self, site: Site, run: Callable[[], Pending], find_places: Callable[[], list[Place]]) -> None:
        exits, code = self._pending
        if NORMAL in exits:
            left = Pending.of(exits - {NORMAL}, code)
            layouts = self._layouts.setdefault(site, {})
            self._pending = stage_branches(tf.equal(code, NORMAL), run, lambda: left, find_places(), layouts, True)

    def _watching_for_exits(self, site: Site, iterable: Iterable[Any]) -> Iterator[Any]:
        guarded_passes = 0
        for item in iterable:
            if self._pending.exits == NOT_LEFT.exits:
                yield item
                self.settle(loop_exits(site.depth)[0])
            elif (guarded_passes := guarded_passes + 1) > _MAX_GUARDED_PASSES:
                raise NotImplementedError("a Python loop this long cannot be ended by a tensor; loop over tf.range")
            else:
                find_places = partial(self._places, site, [site.target, site.body])
                self._unless_left(site, partial(self._run_pass, site, item), find_places)
            if NORMAL not in self._pending.exits:
                return

    def _next_test(self, site: Site) -> tf.Tensor:
        """The test of a `while`, evaluated only if the loop has not been left."""
        assert site.test
        node, pending, test = site.test, self._pending, Place.new("the condition", False)

        def evaluate() -> Pending:
            self._pending = NOT_LEFT
            test.set(as_predicate(truth(self._evaluate(site, node))))
            return NOT_LEFT

        if pending.exits == NOT_LEFT.exits or type(node) is ast.Constant:
            evaluate()
        else:
            self._unless_left(site, evaluate, lambda: [test, *self._places(site, [node])])
        self._pending = pending
        return as_predicate(test.get())

    def _stage_while(self, site: Site, test: tf.Tensor) -> None:
        def step(_: tf.Tensor) -> tuple[tf.Tensor, Pending]:
            pending = self._run_pass(site)
            return self._next_test(site), pending

        options = self._stage_loop(site, test, lambda test: test, step)
        if type(site.test) is ast.Constant and options.get("maximum_iterations") is None:
            self._pending = Pending.of(self._pending.exits - {NORMAL}, self._pending.code)

    def _stage_for(self, site: Site, indexed: Indexed) -> None:
        def step(index: tf.Tensor) -> tuple[tf.Tensor, Pending]:
            return index + 1, self._run_pass(site, indexed.item(index))

        self._stage_loop(site, tf.zeros([], indexed.count.dtype), lambda index: index < indexed.count, step)

    def _stage_loop(self, site: Site, counter: tf.Tensor, has_more: Any, step: Any) -> dict[str, Any]:
        """Returns the loop's options."""
        options = {}
        if call := site.options:
            bind = ast.Call(ast.Name(_ARGUMENT, LOAD, **site.position), call.args, call.keywords, **site.position)
            signature = inspect.signature(set_loop_options)
            options = self._call(site, "options", lambda: [ast.Return(bind, **site.position)], signature.bind).arguments
        places = self._places(site, [site.target, site.test, site.body])
        self._pending = stage_loop(Loop(counter, has_more, step, self._pending, bool(site.exits), options), places)
        return options


def _may_vary(expression: ast.expr, assigned_names: set[str], assigned_parts: dict[str, Any]) -> bool:
    return any(
        isinstance(node, (ast.Call, ast.Slice, ast.NamedExpr))
        or (type(node) is ast.Name and node.id in assigned_names)
        or (isinstance(node, (ast.Attribute, ast.Subscript)) and ast.unparse(node) in assigned_parts)
        for node in ast.walk(expression)
    )
