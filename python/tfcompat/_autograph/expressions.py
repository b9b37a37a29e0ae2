"""What rewritten expressions and `assert` call. An operand that Python might skip comes as a lambda."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import Any

import tfcompat as tf
from tfcompat._autograph.staging import NOT_LEFT, Pending, stage_branches
from tfcompat._autograph.state import Place, as_predicate, is_staged

Operand = Callable[[], Any]

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Is": operator.is_,
    "IsNot": operator.is_not,
    "In": lambda item, container: item in container,
    "NotIn": lambda item, container: item not in container,
}


def _caller_cells() -> tuple[str, ...]:
    """The own variables of the function that the expression at hand was written in."""
    frame: Any = sys._getframe()
    while frame.f_globals is globals() or (frame.f_back and frame.f_back.f_code is _evaluated.__code__):
        frame = frame.f_back
    return frame.f_code.co_cellvars


def _evaluated(operand: Operand) -> Any:
    try:
        return operand()
    except NameError as error:
        # A variable is free in the lambda where it was local, which changes the class of the error.
        inner = error.__traceback__ and error.__traceback__.tb_next
        if inner and not inner.tb_next and error.name in _caller_cells():
            raise UnboundLocalError(f"the variable {error.name!r} has no value").with_traceback(inner) from None
        raise


def truth(value: Any) -> Any:
    """A Python value's truth. A tensor's is the tensor."""
    return value if is_staged(value) else bool(value)


def negated(value: Any) -> Any:
    return tf.logical_not(value) if is_staged(value) else not value


def conditional(test: Any, if_true: Operand, if_false: Operand) -> Any:
    if not is_staged(test):
        return _evaluated(if_true if test else if_false)
    result = Place.new("the expression")

    def evaluate(operand: Operand) -> Pending:
        result.set(_evaluated(operand))
        return NOT_LEFT

    stage_branches(as_predicate(test), lambda: evaluate(if_true), lambda: evaluate(if_false), [result], {}, False)
    return result.get()


def short_circuit(left: Any, right: Operand, is_and: bool, is_harmless: bool) -> Any:
    """`left and right()` or `left or right()`. A harmless operand need not be skipped, which saves a `cond`."""
    if not is_staged(left):
        return _evaluated(right) if bool(left) is is_and else left
    if is_harmless:
        value = _evaluated(right)
        if is_staged(value) and value.dtype == tf.bool and value.shape.rank == 0:
            return as_predicate(left) & value if is_and else as_predicate(left) | value
        return short_circuit(left, lambda: value, is_and, False)
    return conditional(left, right, lambda: left) if is_and else conditional(left, lambda: left, right)


def chained(comparisons: tuple[str, ...], left: Any, right: Any, *later: Operand) -> Any:
    """`left < right < later[0]() ...`, with the comparisons given by the names of their nodes."""
    result = _COMPARISONS[comparisons[0]](left, right)
    if not later:
        return result
    return short_circuit(result, lambda: chained(comparisons[1:], right, _evaluated(later[0]), *later[1:]), True, False)


def checked(test: Any, where: str, message: Operand = tuple) -> Any:
    """The value for `assert` to test. A tensor is checked in the graph instead."""
    if not is_staged(test):
        return test
    data = [each if is_staged(each) else str(each) for each in tf.nest.flatten(message())]
    tf.Assert(as_predicate(test), [where, *data])
    return True
