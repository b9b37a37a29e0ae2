"""Tells from bytecode whether an op's result goes straight into more arithmetic, as `x * y` does in `exp(x * y) + z`.

The answer only decides when a result is computed, so a wrong one costs no more than time.
"""

from __future__ import annotations

import dis
from bisect import bisect_right
from functools import lru_cache
from types import CodeType

from tfcompat import _core

_REACH = 128  # In instructions.
_OPERATORS = ("BINARY_", "INPLACE_", "UNARY_NEGATIVE")
_FUNCTIONS = {*map(str.lower, _core.elementwise_ops()), "add", "subtract", "multiply", "divide", "negative"}


@lru_cache(32)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]


def _effect(step: dis.Instruction) -> int:
    return dis.stack_effect(step.opcode, step.arg)


def _calls_elementwise_function(steps: list[dis.Instruction], call: int) -> bool:
    """Goes by the name that was loaded before the arguments."""
    call -= steps[call - 1].opname == "PRECALL"
    missing = steps[call].arg or 0
    for step in steps[max(call - _REACH, 0) : call][::-1]:
        if missing > 0:
            missing -= _effect(step)
        elif step.opname != "PUSH_NULL":
            return str(step.argval).replace("_", "").lower() in _FUNCTIONS
    return False


def is_intermediate(code: CodeType, position: int) -> bool:
    """Whether an operator or an elementwise function takes the result of the instruction at a byte offset."""
    steps = _instructions(code)
    first = bisect_right(steps, position, key=lambda step: step.offset)
    first += steps[first - 1].opname == "PRECALL"  # Python 3.11 makes some calls one instruction early.
    above = 0
    for at, step in enumerate(steps[first : first + _REACH], first):
        if step.opcode in dis.hasjrel or (above == 0 and step.opname in ("LOAD_METHOD", "LOAD_ATTR")):
            return False
        above += _effect(step)
        if above <= 0:
            return (
                _calls_elementwise_function(steps, at) if "CALL" in step.opname else step.opname.startswith(_OPERATORS)
            )
    return False
