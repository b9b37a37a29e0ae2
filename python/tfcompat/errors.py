"""The exceptions that ops raise, and their status codes.

TensorFlow raises one class for a mistake when running eagerly and another while tracing. The subclasses of
`InvalidArgumentError` derive from both, so either `except` clause works in either mode.
"""

from __future__ import annotations

import builtins
import sys
from types import FrameType
from typing import Any

OK = 0
CANCELLED = 1
UNKNOWN = 2
INVALID_ARGUMENT = 3
DEADLINE_EXCEEDED = 4
NOT_FOUND = 5
ALREADY_EXISTS = 6
PERMISSION_DENIED = 7
RESOURCE_EXHAUSTED = 8
FAILED_PRECONDITION = 9
ABORTED = 10
OUT_OF_RANGE = 11
UNIMPLEMENTED = 12
INTERNAL = 13
UNAVAILABLE = 14
DATA_LOSS = 15
UNAUTHENTICATED = 16


class OpError(Exception):
    """The base of the errors that ops raise. The first of `args`, if any, is a dict of payloads."""

    def __init__(self, node_def: Any, op: Any, message: str, error_code: int, *args: Any) -> None:
        super().__init__(message)
        self._node_def = node_def
        self._op = op
        self._message = message
        self._error_code = error_code
        self._payloads = args[0] if args else {}

    @property
    def message(self) -> str:
        """What went wrong."""
        return self._message

    @property
    def op(self) -> Any:
        """The operation that failed, or None."""
        return self._op

    @property
    def node_def(self) -> Any:
        """The definition of the operation that failed, or None."""
        return self._node_def

    @property
    def error_code(self) -> int:
        """One of this module's status codes."""
        return self._error_code

    @property
    def experimental_payloads(self) -> dict[Any, Any]:
        """Further details, by key."""
        return self._payloads

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses differ in their constructors, so unpickling goes around them.
        return _restore, (type(self), self.args), self.__dict__


def _restore(cls: type[OpError], args: tuple[Any, ...]) -> OpError:
    return cls.__new__(cls, *args)


class _FixedCodeError(OpError):
    """An error whose class decides its status code."""

    _code: int

    def __init__(self, node_def: Any, op: Any, message: str, *args: Any) -> None:
        super().__init__(node_def, op, message, self._code, *args)


class CancelledError(_FixedCodeError):
    """The work was cancelled."""

    _code = CANCELLED


class UnknownError(_FixedCodeError):
    """A failure that fits no other class."""

    _code = UNKNOWN


class InvalidArgumentError(_FixedCodeError):
    """An op cannot accept one of its arguments."""

    _code = INVALID_ARGUMENT


class DeadlineExceededError(_FixedCodeError):
    """The time allowed ran out."""

    _code = DEADLINE_EXCEEDED


class NotFoundError(_FixedCodeError):
    """An op, a kernel for a dtype, or a file does not exist."""

    _code = NOT_FOUND


class AlreadyExistsError(_FixedCodeError):
    """What was to be created is already there."""

    _code = ALREADY_EXISTS


class PermissionDeniedError(_FixedCodeError):
    """The caller is not allowed to do this."""

    _code = PERMISSION_DENIED


class ResourceExhaustedError(_FixedCodeError):
    """Memory or another resource ran out."""

    _code = RESOURCE_EXHAUSTED


class FailedPreconditionError(_FixedCodeError):
    """Something is not in the state that the op requires."""

    _code = FAILED_PRECONDITION


class AbortedError(_FixedCodeError):
    """The work was abandoned part way."""

    _code = ABORTED


class OutOfRangeError(_FixedCodeError):
    """A read went past the end of its input."""

    _code = OUT_OF_RANGE


class UnimplementedError(_FixedCodeError):
    """The arguments are valid, but the op does not support them."""

    _code = UNIMPLEMENTED


class InternalError(_FixedCodeError):
    """One of the library's own assumptions failed."""

    _code = INTERNAL


class UnavailableError(_FixedCodeError):
    """Something that the op needs cannot be reached for now."""

    _code = UNAVAILABLE


class DataLossError(_FixedCodeError):
    """Stored data is truncated or corrupt."""

    _code = DATA_LOSS


class UnauthenticatedError(_FixedCodeError):
    """The caller's identity was not established."""

    _code = UNAUTHENTICATED


class CheckpointNotFoundError(NotFoundError, ValueError):
    """A prefix or folder holds no checkpoint."""


class GraphMismatchError(InvalidArgumentError, ValueError, TypeError):
    """A symbolic tensor was used outside its graph."""


class IllegalNameError(InvalidArgumentError, ValueError):
    """An op or scope name has a character that graphs do not allow."""


class InvalidDataTypeError(InvalidArgumentError, TypeError, ValueError):
    """A dtype is unknown, not allowed here, or differs from one that it must match."""


class InvalidDeviceError(InvalidArgumentError, ValueError):
    """A device name does not parse."""


class InvalidIndexerError(InvalidArgumentError, ValueError, IndexError):
    """A subscript does not fit the tensor."""


class InvalidShapeError(InvalidArgumentError, ValueError):
    """A shape is unusable by itself, such as one of the wrong rank."""


class OpBuilderUsedError(InvalidArgumentError, RuntimeError):
    """An op was added to a finalized graph."""


class ShapeMismatchError(InvalidArgumentError, ValueError):
    """Two shapes that must agree do not."""


class OperatorNotAllowedInGraphError(TypeError):
    """Python asked for the value of a symbolic tensor, as `if` does."""


def _called_function(frame: FrameType | None) -> str | None:
    """The outermost public function among the package's frames that end at `frame`."""
    name = None
    while frame is not None and str(frame.f_globals.get("__name__")).partition(".")[0] == "tfcompat":
        if not frame.f_code.co_name.startswith(("_", "<")):
            name = frame.f_code.co_name
        frame = frame.f_back
    return name


def _from_status(class_name: str, op_name: str | None, message: str) -> BaseException:
    """Builds an exception of this module or a builtin one, naming the function that the user called."""
    function = _called_function(sys._getframe().f_back) or op_name
    if function:
        message = f"{function}: {message}"
    if op_name and op_name != function:
        message = f"{message} [op {op_name}]"
    cls = globals().get(class_name) or getattr(builtins, class_name)
    return cls(None, None, message) if issubclass(cls, OpError) else cls(message)
