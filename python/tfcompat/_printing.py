"""`tf.print`, and its way of writing tensors."""

from __future__ import annotations

import pprint
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tfcompat import _core, nest
from tfcompat._core import Tensor, convert, ops
from tfcompat._indexed_slices import IndexedSlices
from tfcompat._py_function import add_node
from tfcompat._ragged.tensor import RaggedTensor, operand
from tfcompat._sparse import SparseTensor
from tfcompat._structure import map_leaves

# Marks a tensor's place in the text. It is as wide as in TensorFlow, so long lists break at the same places.
_MARK = "\0\1\0\1"

_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), 127)} | {
    ord(c): "\\" + e for c, e in zip("\n\r\t\"'\\", "nrt\"'\\", strict=True)
}


class _Text(str):
    """Text that prints without quotes inside a structure."""

    __repr__ = str.__str__


def _float_text(value: Any) -> str:
    """The shorter of two precisions that gives the number back."""
    cls, short, long = (np.float64, 15, 17) if isinstance(value, np.float64) else (np.float32, 6, 9)
    text = f"{float(value):.{short}g}"
    return text if cls(text) == cls(value) else f"{float(value):.{long}g}"


def _element_text(value: Any) -> str:
    if isinstance(value, bytes):
        return f'"{value.decode(errors="backslashreplace").translate(_ESCAPES)}"'
    if isinstance(value, np.complexfloating):
        return f"({_float_text(value.real)},{_float_text(value.imag)})"
    return str(int(value)) if isinstance(value, (np.integer, np.bool_)) else _float_text(value)


def _ends(items: Any, edge: int) -> Any:
    """`edge` items from each end with None between them, or all if they are few or `edge` is negative."""
    return [*items[:edge], None, *items[len(items) - edge :]] if 0 <= 2 * edge < len(items) else items


def _ragged_text(value: Any, edge: int) -> str:
    if isinstance(value, list):
        return f"[{', '.join('...' if each is None else _ragged_text(each, edge) for each in _ends(value, edge))}]"
    if isinstance(value, bytes):
        return repr(value.decode(errors="backslashreplace"))
    return f"{value:f}" if isinstance(value, float) else str(value).lower()


def _array_text(value: Any, edge: int, depth: int = 1) -> str:
    if not isinstance(value, np.ndarray):
        return _element_text(value)
    ends = _ends(value, edge)
    separator = "\n" * (value.ndim - 1) + " " * (depth if value.ndim > 1 else 1)
    return f"[{separator.join('...' if each is None else _array_text(each, edge, depth + 1) for each in ends)}]"


def _tensor_text(tensor: Tensor | RaggedTensor, edge: int) -> str:
    if isinstance(tensor, RaggedTensor):
        return _ragged_text(tensor.to_list(), edge)
    if tensor.dtype.name in ("resource", "variant"):
        return f"<{tensor.dtype.name}>"
    return _array_text(np.asarray(tensor)[()], edge)


def _writer(stream: Any) -> Callable[[str], Any]:
    if isinstance(stream, str) and stream.startswith("file://"):

        def append(text: str) -> None:
            with open(stream.removeprefix("file://"), "a", encoding="utf-8") as file:
                file.write(text)

        return append
    # The standard streams are looked up for each line, as they may have been redirected since the trace.
    name = "stderr" if stream is None else next((n for n in ("stdout", "stderr") if stream in (n, getattr(sys, n))), "")
    if not name and not hasattr(stream, "write"):
        raise ValueError(f"print: output_stream must be an open file or 'file://path', not {stream!r}")
    return lambda text: print(text, end="", file=getattr(sys, name) if name else stream, flush=True)


def print_values(
    inputs: Sequence[Any],
    output_stream: Any = None,
    summarize: int | None = None,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
    **unknown: Any,
) -> None:
    """Turns the Python values into text now, and the tensors when the op runs."""
    if unknown:
        raise ValueError(f"print: unknown keyword arguments {list(unknown)}")
    write, edge = _writer(output_stream), 3 if summarize is None else summarize
    tensors: list[Any] = []

    def marked(value: Any) -> Any:
        if isinstance(value, (Tensor, _core.Variable, RaggedTensor)):
            tensors.append(operand(value))
            return _Text(_MARK)
        if isinstance(value, SparseTensor):
            return _Text("'SparseTensor(indices={}, values={}, shape={})'".format(*map(marked, value._components())))
        if isinstance(value, IndexedSlices) and value.dense_shape is not None:
            return marked(convert(value))
        parts = nest.flatten(value, expand_composites=True)
        if len(parts) == 1 and parts[0] is value:
            return value
        return _Text(f"{type(value).__name__}({', '.join(map(marked, parts))})")

    texts = [each if isinstance(each, str) else pprint.pformat(map_leaves(marked, each)) for each in inputs]
    pieces = sep.join(texts).split(_MARK, len(tensors))
    is_alone = len(inputs) == 1 and pieces == ["", ""]

    def run(parts: list[Tensor]) -> list[Tensor]:
        values = nest.pack_sequence_as(tensors, parts, expand_composites=True)
        if is_alone and values[0].dtype.name == "string" and values[0].shape.rank == 0:
            write(values[0].numpy().decode(errors="backslashreplace") + end)
        else:
            shown = [_tensor_text(each, edge) for each in values]
            write("".join(piece + text for piece, text in zip(pieces, [*shown, end], strict=True)))
        return []

    add_node(ops.PrintV2, run, nest.flatten(tensors, expand_composites=True), [], name)
