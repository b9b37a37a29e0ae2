"""Tells from bytecode whether an op's result goes straight into more arithmetic, as `x * y` does in `x * y + z`.

The answer only decides when a result is computed, so a wrong one costs no more than time.
"""

from __future__ import annotations

import opcode
from types import CodeType

_LOOKAHEAD = 512  # In bytes.
_CONSUMERS = ("BINARY_", "INPLACE_", "UNARY_NEGATIVE", "CALL", "PRECALL")
_JUMPS = frozenset(opcode.hasjrel + opcode.hasjabs)


def is_intermediate(code: CodeType, position: int) -> bool:
    """Whether an operator or a call takes the result of the instruction at a byte offset off the stack."""
    data = code.co_code[position : position + _LOOKAHEAD]
    steps = [step for step in zip(data[::2], data[1::2], strict=True) if opcode.opname[step[0]] != "CACHE"]
    # Python 3.11 makes some calls one instruction early.
    steps = steps[2:] if steps and opcode.opname[steps[0][0]] == "PRECALL" else steps[1:]
    above = 0
    for operation, argument in steps:
        name = opcode.opname[operation]
        if operation in _JUMPS or (above == 0 and name in ("LOAD_METHOD", "LOAD_ATTR")):
            return False
        above += opcode.stack_effect(operation, argument if operation >= opcode.HAVE_ARGUMENT else None)
        if above <= 0 and name != "EXTENDED_ARG":
            return name.startswith(_CONSUMERS)
    return False
