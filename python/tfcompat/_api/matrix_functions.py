"""Linear algebra that is composed of products and factorisations."""

from __future__ import annotations

import math
from typing import Any

from tfcompat import errors
from tfcompat._api.control_flow import cond, while_loop
from tfcompat._api.diagonals import band_part, diag_part, set_diag
from tfcompat._api.elementwise import conj
from tfcompat._api.linalg import cholesky, cholesky_solve, matmul, solve, triangular_solve
from tfcompat._api.reductions import norm
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import int32
from tfcompat._sizes import larger, size_along
from tfcompat._typing import TensorLike


def _cast(x: TensorLike, like: Tensor) -> Tensor:
    return ops.Cast(convert(x, None, like.dtype), like.dtype, False, None)


def _plus_identity(matrix: Tensor, multiple: TensorLike) -> Tensor:
    return set_diag(matrix, diag_part(matrix) + multiple)


def _is_double(x: Tensor) -> bool:
    return x.dtype.real_dtype.size == 8


def _rounding_error(matrix: Tensor, sides: Any) -> Tensor:
    """The dtype's epsilon times `sides(rows, columns)`."""
    count = sides(size_along(matrix, -2), size_along(matrix, -1))
    return ops.Cast(count, matrix.dtype.real_dtype, False, None) * 2.0 ** (-52 if _is_double(matrix) else -23)


def _real_values(values: Tensor) -> Tensor:
    return ops.Cast(values, values.dtype.real_dtype, False, None)


def _pseudoinverse_factors(a: Tensor, cutoff: Tensor) -> tuple[Tensor, Tensor]:
    """Returns `left, u`, whose product `left @ adjoint(u)` is the pseudoinverse."""
    values, u, v = ops.Svd(a, True, False, None)
    values = _real_values(values)
    kept = ops.SelectV2(values > cutoff[..., None] * values[..., :1], values, math.inf, None)
    return v * _cast(1 / kept, v)[..., None, :], u


def pinv(a: TensorLike, rcond: TensorLike = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """Returns the pseudoinverse, taking singular values up to `rcond` times the largest as zero.

    The default is `10 * max(rows, columns) * epsilon`. Arguments are always validated.
    """
    a = convert(a)
    cutoff = 10 * _rounding_error(a, larger) if rcond is None else convert(rcond, a.dtype.real_dtype)
    return matmul(*_pseudoinverse_factors(a, cutoff), adjoint_b=True, name=name)


def matrix_rank(a: TensorLike, tol: TensorLike = None, validate_args: bool = False, name: str | None = None) -> Tensor:
    """Counts the singular values above `tol`, which by default is the largest times `max(rows, columns) * epsilon`."""
    a = convert(a)
    values = _real_values(ops.Svd(a, False, False, None)[0])
    if tol is None:
        tol = _rounding_error(a, larger) * values[..., :1]
    return ops.Sum(ops.Cast(values > tol, int32, False, None), -1, False, name)


def lstsq(
    matrix: TensorLike, rhs: TensorLike, l2_regularizer: TensorLike = 0.0, fast: bool = True, name: str | None = None
) -> Tensor:
    """Returns the shortest `x` that minimises `norm(matrix @ x - rhs) ** 2 + l2_regularizer * norm(x) ** 2`.

    `fast` solves the normal equations, which squares the condition number and needs full rank or a regulariser.
    Otherwise any rank will do, and the regulariser is not used.
    """
    matrix = convert(matrix, None, rhs.dtype if isinstance(rhs, Tensor) else None)
    rhs = convert(rhs, None, matrix.dtype)
    if not fast:
        left, u = _pseudoinverse_factors(matrix, _rounding_error(matrix, lambda m, n: m + n - larger(m, n)))
        return matmul(left, matmul(u, rhs, adjoint_a=True), name=name)

    def factor(is_tall: bool) -> Tensor:
        gram = matmul(matrix, matrix, adjoint_a=is_tall, adjoint_b=not is_tall)
        is_plain = type(l2_regularizer) in (int, float) and l2_regularizer == 0
        return cholesky(gram if is_plain else _plus_identity(gram, _cast(l2_regularizer, gram)))

    def tall() -> Tensor:
        return cholesky_solve(factor(True), matmul(matrix, rhs, adjoint_a=True))

    def wide() -> Tensor:
        return matmul(matrix, cholesky_solve(factor(False), rhs), adjoint_a=True)

    is_tall = size_along(matrix, -2) >= size_along(matrix, -1)
    return cond(is_tall, tall, wide) if isinstance(is_tall, Tensor) else tall() if is_tall else wide()


def _unit_lower(lower_upper: Tensor) -> Tensor:
    return _plus_identity(lower_upper - band_part(lower_upper, 0, -1), 1)


def _permutation_matrix(perm: TensorLike, like: Tensor) -> Tensor:
    perm = ops.Cast(perm, int32, False, None)
    return _cast(ops.Equal(perm[..., None], ops.Range(0, size_along(like, -1), 1, None), None, None), like)


def lu_reconstruct(
    lower_upper: TensorLike, perm: TensorLike, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """Returns the matrix that `lu` gave these results for."""
    lower_upper = convert(lower_upper)
    product = matmul(_unit_lower(lower_upper), band_part(lower_upper, 0, -1))
    return matmul(_permutation_matrix(perm, lower_upper), product, transpose_a=True, name=name)


def _substitute(lower_upper: Tensor, permuted_rhs: Tensor, name: str | None) -> Tensor:
    return triangular_solve(lower_upper, triangular_solve(_unit_lower(lower_upper), permuted_rhs), False, name=name)


def lu_solve(
    lower_upper: TensorLike, perm: TensorLike, rhs: TensorLike, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """Like `solve`, given the results of `lu` for the matrix. Batches broadcast."""
    lower_upper, perm = convert(lower_upper), convert(perm)
    rhs = convert(rhs, None, lower_upper.dtype)
    side = size_along(lower_upper, -1)
    if perm.ndim == 1 and type(side) is int and perm._dims[0] == size_along(rhs, -2) == side:
        return _substitute(lower_upper, ops.GatherV2(rhs, perm, -2, 0, None), name)
    return _substitute(lower_upper, matmul(_permutation_matrix(perm, lower_upper), rhs), name)


def lu_matrix_inverse(
    lower_upper: TensorLike, perm: TensorLike, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """Like `inv`, given the results of `lu` for the matrix."""
    lower_upper = convert(lower_upper)
    return _substitute(lower_upper, _permutation_matrix(perm, lower_upper), name)


def _pade_exponential(a: Tensor, degree: int) -> Tensor:
    """The rational approximation of an odd degree."""
    terms = [math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)]
    power = square = matmul(a, a)
    even, odd = square * terms[2], square * terms[3]
    for k in range(4, degree, 2):
        power = matmul(power, square)
        even, odd = even + power * terms[k], odd + power * terms[k + 1]
    even, odd = _plus_identity(even, 1), matmul(a, odd) + a * terms[1]
    return solve(even - odd, even + odd)


def expm(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the matrix exponential, by scaling and squaring. A matrix that is not finite gives NaN."""
    a = convert(input)
    if not (a.dtype.is_floating or a.dtype.is_complex):
        raise ValueError(f"expm: the matrix cannot have dtype {a.dtype.name}")
    # Up to these 1-norms the approximations are as good as the dtype (Higham, 2005).
    degree, reach = (13, 5.371920351148152) if _is_double(a) else (7, 3.925724783138660)
    size = ops.Max(ops.Sum(abs(ops.StopGradient(a, None)), -2, True, None), -1, True, None)
    halvings = ops.Ceil(ops.Log(ops.Maximum(size / reach, 1, None), None) / math.log(2), None)
    halvings = ops.SelectV2(ops.IsFinite(halvings, None), halvings, 0, None)
    most = ops.Max(halvings, None, False, None)

    def square(done: Tensor, x: Tensor) -> tuple[Tensor, Tensor]:
        return done + 1, ops.SelectV2(done < halvings, matmul(x, x), x, name)

    start = _pade_exponential(a * _cast(0.5**halvings, a), degree)
    return while_loop(lambda done, _: done < most, square, (_cast(0, most), start))[1]


def normalize(
    tensor: TensorLike, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Returns the tensor divided by its `norm`, and that norm with the reduced axes kept."""
    tensor = convert(tensor)
    norms = norm(tensor, ord, axis, True, name)
    return tensor / norms, norms


def _three_diagonals(diagonals: Any, diagonals_format: str, like: TensorLike) -> Tensor:
    """The compact format, in which the upper diagonal ends with an unused element and the lower starts with one."""
    hint = like.dtype if isinstance(like, Tensor) else None
    if diagonals_format == "compact":
        compact = convert(diagonals, None, hint)
        if type(count := size_along(compact, -2)) is int and count != 3:
            raise ValueError(f"expected 3 diagonals, but got shape {compact.shape}")
        return compact
    if diagonals_format == "matrix":
        matrix = convert(diagonals, None, hint)
        if not matrix.shape[-2:-1].is_compatible_with(matrix.shape[-1:]):
            raise ValueError(f"the matrix must be square, but has shape {matrix.shape}")
        if matrix.shape[-1:].num_elements() != 1:
            return diag_part(matrix, k=(-1, 1), align="LEFT_RIGHT")
        diagonals = [matrix[..., 0]] * 3
    elif diagonals_format != "sequence":
        raise ValueError(f"diagonals_format must be 'compact', 'sequence' or 'matrix', not {diagonals_format!r}")
    if not isinstance(diagonals, (list, tuple)) or len(diagonals) != 3:
        raise ValueError("the 'sequence' format takes a list or tuple of 3 diagonals")
    above, main, below = (convert(each, None, hint) for each in diagonals)
    side, zero = size_along(main, -1), ops.ZerosLike(main[..., :1], None)
    # The outer diagonals may come without their unused elements.
    above = ops.ConcatV2([above, zero[..., : side - size_along(above, -1)]], -1, None)
    below = ops.ConcatV2([zero[..., : side - size_along(below, -1)], below], -1, None)
    return ops.Pack([above, main, below], -2, None)


def tridiagonal_matmul(
    diagonals: Any, rhs: TensorLike, diagonals_format: str = "compact", name: str | None = None
) -> Tensor:
    """Multiplies a tridiagonal matrix by `rhs`.

    `diagonals` is the "matrix" itself, or its diagonals from the highest down: a "sequence", or stacked as "compact".
    The last element of the upper diagonal and the first of the lower are not used.
    """
    compact = _three_diagonals(diagonals, diagonals_format, rhs)
    rhs = convert(rhs, None, compact.dtype)
    if not compact.shape[-1:].is_compatible_with(rhs.shape[-2:-1]):
        raise errors.ShapeMismatchError(None, None, f"tridiagonal_matmul: {compact.shape} does not fit {rhs.shape}")
    zeros = ops.ZerosLike(rhs[..., :1, :], None)
    above = ops.ConcatV2([compact[..., 0, :-1, None] * rhs[..., 1:, :], zeros], -2, None)
    below = ops.ConcatV2([zeros, compact[..., 2, 1:, None] * rhs[..., :-1, :]], -2, None)
    return ops.AddN([above, compact[..., 1, :, None] * rhs, below], name)


def tridiagonal_solve(
    diagonals: Any,
    rhs: TensorLike,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
    perturb_singular: bool = False,
) -> Tensor:
    """Solves tridiagonal systems, given as for `tridiagonal_matmul`, for a vector or a matrix each.

    It always pivots. A singular system gives NaN, or with `perturb_singular` the solution of one next to it.
    """
    if perturb_singular and not partial_pivoting:
        raise ValueError("tridiagonal_solve: perturb_singular needs partial_pivoting")
    compact = _three_diagonals(diagonals, diagonals_format, rhs)
    rhs = convert(rhs, None, compact.dtype)
    if conjugate_rhs:
        rhs = conj(rhs)
    if compact.ndim is not None and rhs.ndim == compact.ndim - 1:
        return ops.TridiagonalSystem(compact, rhs[..., None], perturb_singular, False, name)[..., 0]
    if transpose_rhs:
        rhs = ops.MatrixTranspose(rhs, None)
    elif compact.ndim is None or rhs.ndim is None:
        shape, missing_axes = ops.Shape(rhs, int32, None), ops.Rank(compact, None) - ops.Rank(rhs, None)
        columns = ops.Reshape(rhs, ops.ConcatV2([shape, convert([1])[:missing_axes]], 0, None), None)
        return ops.Reshape(ops.TridiagonalSystem(compact, columns, perturb_singular, False, name), shape, None)
    return ops.TridiagonalSystem(compact, rhs, perturb_singular, False, name)
