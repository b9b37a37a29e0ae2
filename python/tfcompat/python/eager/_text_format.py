"""A reader for protobuf's text format, into plain objects."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, ClassVar

_TOKEN = re.compile(r"""\#[^\n]*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\w.+-]+|\S""")
_ESCAPE = re.compile(rb"\\([0-7]{1,3}|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_SIMPLE_ESCAPES = dict(zip(b"abfnrtv\\'\"?", b"\a\b\f\n\r\t\v\\'\"?", strict=True))
_CLOSERS = {"{": "}", "<": ">"}


class Message:
    """An object whose attributes are the fields that its class lists."""

    # For each field, what reads it and its default. The reader is a Message class, `bytes`, `str`, or a function of one
    # token. A repeated field's default is `list`, and a message's is its class.
    FIELDS: ClassVar[dict[str, tuple[Callable[..., Any], Any]]]

    def __init__(self) -> None:
        for name, (_, default) in self.FIELDS.items():
            setattr(self, name, default() if callable(default) else default)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items() if value)
        return f"{type(self).__name__}({fields})"


def integer(bits: int, signed: bool = True) -> Callable[[str], int]:
    """Returns a reader of decimal, octal and hexadecimal integers that fit in `bits`."""
    lowest = -(1 << (bits - 1)) if signed else 0

    def _read(token: str) -> int:
        value = int(token, 8 if re.fullmatch(r"-?0\d+", token) else 0)
        if not 0 <= value - lowest < 1 << bits:
            raise ValueError(f"{token} is out of range for its field")
        return value

    return _read


def real(token: str) -> float:
    """Reads a floating-point number, which may end in "f"."""
    return float(re.sub(r"(?<=[\d.])[fF]$", "", token))


def boolean(token: str) -> bool:
    """Reads a truth value."""
    if token not in ("true", "True", "t", "1", "false", "False", "f", "0"):
        raise ValueError(f"{token!r} is not true or false")
    return token[0] in "tT1"


def _unescape(match: re.Match[bytes]) -> bytes:
    code = match[1]
    if code[0] in _SIMPLE_ESCAPES:
        return bytes([_SIMPLE_ESCAPES[code[0]]])
    if code[0] in b"uU":
        return chr(int(code[1:], 16)).encode()
    return bytes([int(code[1:], 16) if code[0] in b"x" else int(code, 8)])


class _Parser:
    def __init__(self, text: str) -> None:
        # Reversed, so that the next token is the last; the empty one marks the end.
        self._tokens = ["", *(token for token in reversed(_TOKEN.findall(text)) if token[0] != "#")]

    def _take(self) -> str:
        if not self._tokens[-1]:
            raise ValueError("the text ends too early")
        return self._tokens.pop()

    def _accept(self, token: str) -> bool:
        found = self._tokens[-1] == token
        if found:
            self._tokens.pop()
        return found

    def _expect(self, token: str) -> None:
        if not self._accept(token):
            raise ValueError(f"expected {token!r}, but found {self._take()!r}")

    def _at_string(self) -> bool:
        return len(self._tokens[-1]) > 1 and self._tokens[-1][0] in "'\""

    def _value(self, reader: Any) -> Any:
        if reader is str:
            return self._value(bytes).decode()
        if reader is bytes:
            if not self._at_string():
                raise ValueError(f"expected a quoted string, but found {self._take()!r}")
            pieces = []
            while self._at_string():
                pieces.append(_ESCAPE.sub(_unescape, self._take()[1:-1].encode()))
            return b"".join(pieces)
        token = self._take()
        if not isinstance(reader, type):
            return reader(token)
        if token not in _CLOSERS:
            raise ValueError(f"expected '{{', but found {token!r}")
        return self.message(reader, _CLOSERS[token])

    def _repeated(self, reader: Any) -> list[Any]:
        if not self._accept("["):
            return [self._value(reader)]
        values: list[Any] = []
        while not self._accept("]"):
            if values:
                self._expect(",")
            values.append(self._value(reader))
        return values

    def message(self, cls: type[Message], closer: str) -> Any:
        """Reads fields up to and including `closer`."""
        message = cls()
        while not self._accept(closer):
            name = self._take()
            if name not in cls.FIELDS:
                raise ValueError(f"{cls.__name__} has no field {name!r}")
            reader, default = cls.FIELDS[name]
            if isinstance(reader, type) and issubclass(reader, Message):
                self._accept(":")
            else:
                self._expect(":")
            if default is list:
                getattr(message, name).extend(self._repeated(reader))
            else:
                setattr(message, name, self._value(reader))
            if not self._accept(","):
                self._accept(";")
        return message


def parse_message(cls: type[Message], text: str) -> Any:
    """Returns the message that `text` describes. Raises ValueError if it is malformed."""
    return _Parser(text).message(cls, "")
