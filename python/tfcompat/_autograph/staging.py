"""Traces Python code that assigns to places as a `cond` or a `while_loop`.

A value may exist on only one path, such as what an early `return` gives. The other path then carries zeros in its
stead. Where that is found out too late, the statement is traced again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import tfcompat as tf
from tfcompat._autograph.state import UNDEFINED, Place, Snapshot, shape_of
from tfcompat._autograph.syntax import NORMAL


class Pending(NamedTuple):
    """The ways in which the code traced so far may have been left, and the one taken: a tensor if there are several."""

    exits: frozenset[int]
    code: Any

    @staticmethod
    def of(exits: frozenset[int], code: Any = None) -> Pending:
        return Pending(exits, code if len(exits) > 1 else min(exits, default=NORMAL))


NOT_LEFT = Pending.of(frozenset([NORMAL]))

# What earlier traces of a statement found in the places that lacked a value, by label.
Layouts = dict[str, Snapshot]


class _TraceAgain(Exception):
    """Abandons a trace that has added to the layouts."""


class _Branches:
    """One attempt at a `cond`. The branch that is traced first decides what the node's outputs are."""

    def __init__(self, places: Sequence[Place], layouts: Layouts, may_exit: bool, is_last_try: bool) -> None:
        self.places, self.layouts, self.may_exit, self.is_last_try = places, layouts, may_exit, is_last_try
        self.before = [place.get() for place in places]
        self.exits: frozenset[int] = frozenset()
        self.first_name = ""
        self.outputs: list[Snapshot] = []  # For each place.
        self.sources: list[list[Snapshot]] = [[] for _ in places]  # Its values in the branches that need it.

    def restore(self) -> None:
        for place, value in zip(self.places, self.before, strict=True):
            place.set(value)

    def trace(self, branch: Callable[[], Pending], name: str) -> list[Any]:
        self.restore()
        pending = branch()
        self.exits |= pending.exits
        outputs = self._second(pending, name) if self.first_name else self._first(pending)
        self.first_name = self.first_name or name
        return [*outputs, tf.convert_to_tensor(pending.code)] if self.may_exit else outputs

    def _first(self, pending: Pending) -> list[Any]:
        outputs = []
        for place, sources in zip(self.places, self.sources, strict=True):
            is_needed = place.is_needed(pending.exits)
            layout = None if is_needed else self.layouts.get(place.label)
            snapshot = layout or Snapshot(place.get())
            outputs += layout.zeros() if layout else snapshot.carried
            self.outputs.append(snapshot)
            sources += [snapshot] * is_needed
        return outputs

    def _second(self, pending: Pending, name: str) -> list[Any]:
        outputs, lacks_layout = [], False
        for place, first, sources in zip(self.places, self.outputs, self.sources, strict=True):
            second = Snapshot(place.get()) if place.is_needed(pending.exits) else None
            if second and sources and (error := first.conflict(second, place.label, self.first_name, name)):
                if not place.is_optional:
                    raise error
                sources.clear()
                second = None
            elif second and not sources and not first.has_layout_of(second) and not self.is_last_try:
                self.layouts[place.label], lacks_layout = second, True
            outputs += second.carried if second else first.zeros()
            sources += filter(None, [second])
        if lacks_layout:
            raise _TraceAgain
        return outputs

    def assign(self, results: Sequence[Any]) -> Pending:
        remaining = iter(results)
        for place, output, sources, before in zip(self.places, self.outputs, self.sources, self.before, strict=True):
            carried = iter([next(remaining) for _ in output.carried])
            if len(sources) == 2:
                place.set(sources[0].rebuilt(carried, sources[1]))
            elif sources:
                place.set(before if sources[0].value is before else sources[0].rebuilt(carried))
            else:
                place.set(UNDEFINED)
        return Pending.of(self.exits, next(remaining, None))


def stage_branches(
    predicate: tf.Tensor,
    if_true: Callable[[], Pending],
    if_false: Callable[[], Pending],
    places: Sequence[Place],
    layouts: Layouts,
    may_exit: bool,
) -> Pending:
    """Traces both functions, and leaves in each place what the one that is chosen puts there."""

    def attempt(is_last_try: bool) -> Pending:
        branches = _Branches(places, layouts, may_exit, is_last_try)
        try:
            results = tf.cond(
                predicate,
                lambda: branches.trace(if_true, "where the condition holds"),
                lambda: branches.trace(if_false, "where the condition fails"),
            )
        except BaseException:
            branches.restore()
            raise
        return branches.assign(results)

    try:
        return attempt(is_last_try=False)
    except _TraceAgain:
        pass
    return attempt(is_last_try=True)


class Loop(NamedTuple):
    """A loop apart from the places that it assigns. It is driven by a counter: an index, or the value of its test."""

    counter: tf.Tensor
    has_more: Callable[[tf.Tensor], tf.Tensor]
    step: Callable[[tf.Tensor], tuple[tf.Tensor, Pending]]
    pending: Pending  # At its start.
    may_exit: bool
    options: dict[str, Any]


def _shapes_by_id(declared: Iterable[tuple[Any, Any]]) -> Iterator[tuple[int, tf.TensorShape]]:
    """Takes apart pairs of a value and its shape, or of a structure of values and a like one of shapes."""
    for value, shape in declared:
        if isinstance(value, Mapping):
            yield from _shapes_by_id((value[key], shape[key]) for key in value)
        elif isinstance(value, (list, tuple)):
            yield from _shapes_by_id(zip(value, shape, strict=True))
        else:
            yield id(value), tf.TensorShape(shape)


class _Passes:
    """One attempt at a `while_loop`. Its variables are the counter, the exit code if any, and the places' leaves."""

    def __init__(self, loop: Loop, places: Sequence[Place], layouts: Layouts) -> None:
        self.loop, self.places, self.layouts = loop, places, layouts
        self.before = [place.get() for place in places]
        self.exits = loop.pending.exits
        self.variables = [loop.counter, *[tf.convert_to_tensor(loop.pending.code)] * loop.may_exit]
        self.invariants = [tf.TensorShape([])] * len(self.variables)
        self.starts: list[Snapshot] = []
        declared = dict(_shapes_by_id(loop.options.get("shape_invariants", ())))
        for place, value in zip(places, self.before, strict=True):
            layout = layouts.get(place.label)
            start = layout or Snapshot(value if place.needed_after != frozenset() else UNDEFINED)
            self.starts.append(start)
            self.variables += layout.zeros() if layout else start.carried
            self.invariants += start.shapes(declared)

    def condition(self, counter: tf.Tensor, *rest: Any) -> tf.Tensor:
        has_more = self.loop.has_more(counter)
        return has_more & tf.equal(rest[0], NORMAL) if self.loop.may_exit else has_more

    def assign(self, variables: Sequence[Any]) -> None:
        remaining = iter(variables[1 + self.loop.may_exit :])
        for place, start in zip(self.places, self.starts, strict=True):
            place.set(start.rebuilt(remaining))

    def body(self, *variables: Any) -> list[Any]:
        self.assign(variables)
        counter, pending = self.loop.step(variables[0])
        self.exits |= pending.exits
        results, known = [counter, *[tf.convert_to_tensor(pending.code)] * self.loop.may_exit], len(self.layouts)
        for place, start in zip(self.places, self.starts, strict=True):
            span = slice(len(results), len(results) + len(start.carried))
            end = self._end_of(place, start, self.invariants[span]) if place.is_needed(pending.exits) else None
            results += end.carried if end else variables[span]
        if len(self.layouts) > known:
            raise _TraceAgain
        return results

    def _end_of(self, place: Place, start: Snapshot, invariants: list[tf.TensorShape]) -> Snapshot | None:
        """The value that a pass leaves in a place, or None if that is not carried."""
        if start.value is UNDEFINED and place.is_optional:
            return None
        end = Snapshot(place.get())
        is_unset = start.value is UNDEFINED or (start.value is None and not place.is_read_by_body)
        if is_unset and end.value is not start.value and place.label not in self.layouts:
            self.layouts[place.label] = end
            return None
        if error := start.conflict(end, place.label, "before the loop", "after a pass"):
            raise error
        for carried, invariant in zip(end.carried, invariants, strict=True):
            if not shape_of(carried).is_subtype_of(invariant):
                raise ValueError(
                    f"{place.label} has shape {invariant} before the loop, but {shape_of(carried)} after a pass; "
                    "declare shape_invariants with tf.autograph.experimental.set_loop_options to allow that"
                )
        return end


def stage_loop(loop: Loop, places: Sequence[Place]) -> Pending:
    """Traces a loop, and leaves in each place what its last pass puts there."""
    layouts: Layouts = {}
    while True:
        passes = _Passes(loop, places, layouts)
        options: dict[str, Any] = loop.options | {"shape_invariants": passes.invariants}
        try:
            results = tf.while_loop(passes.condition, passes.body, passes.variables, **options)
            break
        except BaseException as error:
            for place, value in zip(places, passes.before, strict=True):
                place.set(value)
            if not isinstance(error, _TraceAgain):
                raise
    if unset := [place.label for place in places if place.label in layouts and place.is_needed(NOT_LEFT.exits)]:
        has_run = passes.condition(*passes.variables) | tf.not_equal(loop.pending.code, NORMAL)
        tf.Assert(has_run, [f"a loop must run at least once to set {', '.join(unset)}"])
    passes.assign(results)
    return Pending.of(passes.exits, results[1] if loop.may_exit else None)
