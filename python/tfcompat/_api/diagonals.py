"""Functions that read and write diagonals.

`k` is one diagonal (0 is the main one, and those above it are positive) or the lowest and the highest of several, which
are packed as rows from the highest down. `align` tells at which end of their rows short superdiagonals and short
subdiagonals stand.
"""

from __future__ import annotations

from tfcompat._core import Tensor, direct, ops
from tfcompat._typing import TensorLike


def _padding_for(x: TensorLike, value: TensorLike) -> TensorLike:
    """A number may pad bools."""
    return bool(value) if type(value) is int and getattr(getattr(x, "dtype", None), "name", "") == "bool" else value


def diag(
    diagonal: TensorLike,
    name: str | None = "diag",
    k: TensorLike = 0,
    num_rows: TensorLike = -1,
    num_cols: TensorLike = -1,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """Returns matrices with the given diagonals and `padding_value` elsewhere.

    A size of -1 is as small as the diagonals allow, and if both are -1 the matrices are square.
    """
    return ops.MatrixDiagV3(diagonal, k, num_rows, num_cols, _padding_for(diagonal, padding_value), align, name)


def diag_part(
    input: TensorLike,
    name: str | None = "diag_part",
    k: TensorLike = 0,
    padding_value: TensorLike = 0,
    align: str = "RIGHT_LEFT",
) -> Tensor:
    """Returns diagonals of each matrix, with `padding_value` beside the short ones."""
    return ops.MatrixDiagPartV3(input, k, _padding_for(input, padding_value), align, name)


def set_diag(
    input: TensorLike, diagonal: TensorLike, name: str | None = "set_diag", k: TensorLike = 0, align: str = "RIGHT_LEFT"
) -> Tensor:
    """Returns the matrices with some diagonals replaced. `diagonal` is packed as `diag_part` would give it."""
    return ops.MatrixSetDiagV3(input, diagonal, k, align, name)


@direct
def tensor_diag(diagonal: TensorLike, name: str | None = None) -> Tensor:
    """Returns a tensor of twice the rank that holds `diagonal[i, ...]` at `[i, ..., i, ...]` and zeros elsewhere."""
    return ops.Diag(diagonal, name)


@direct
def tensor_diag_part(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the elements at `[i, ..., i, ...]` of a tensor whose shape has two equal halves."""
    return ops.DiagPart(input, name)


@direct
def band_part(input: TensorLike, num_lower: TensorLike, num_upper: TensorLike, name: str | None = None) -> Tensor:
    """Keeps the main diagonal and so many below and above it, or all for a negative number, and zeroes the rest."""
    return ops.MatrixBandPart(input, num_lower, num_upper, name)


def trace(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the sum of each matrix's main diagonal."""
    return ops.Sum(ops.MatrixDiagPartV3(x, 0, 0, None, name), -1, False, name)
