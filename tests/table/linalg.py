"""Matrix products, the singular value decomposition and linear systems."""

import itertools

import numpy as np

from .inputs import (
    COMPLEX,
    HALVES,
    INDICES,
    INF,
    NAN,
    RANK_32,
    TAIL_LENGTHS,
    WIDE_FLOATS,
    Given,
    boolean,
    data,
    float32,
    float64,
    int8,
    int32,
    string,
)
from .row import Derivatives, Precision, Row, args, check, refuse

BLAS_DTYPES = WIDE_FLOATS + COMPLEX


def _flipped_products(flag, batch=(), sizes=(3, 4, 5)):
    """A product with each combination of `flag`_a and `flag`_b."""
    rows, inner, columns = sizes
    for flip_a, flip_b in itertools.product((False, True), repeat=2):
        a = data(*batch, *((inner, rows) if flip_a else (rows, inner)))
        b = data(*batch, *((columns, inner) if flip_b else (inner, columns)))
        yield args(a, b, **{f"{flag}_a": flip_a, f"{flag}_b": flip_b})


def _svd_invariants(tf, x, full_matrices=False, compute_uv=True):
    """What a decomposition determines, whatever the phases of its singular vectors."""
    if not compute_uv:
        return tf.linalg.svd(x, full_matrices, compute_uv)
    s, u, v = tf.linalg.svd(x, full_matrices=full_matrices)
    rank = tf.shape(s)[-1] if s.shape[-1] is None else s.shape[-1]
    thin_u, thin_v = u[..., :rank], v[..., :rank]
    product = tf.matmul(thin_u * tf.cast(s, u.dtype)[..., None, :], thin_v, adjoint_b=True)
    grams = [tf.matmul(basis, basis, adjoint_a=True) for basis in (u, v)]
    return [s, product, tf.square(tf.abs(thin_u)), tf.square(tf.abs(thin_v)), *grams]


def _solve_dominant(tf, matrix, rhs, **keywords):
    """Solves a system that a heavy diagonal keeps far from singular."""
    return tf.linalg.solve(tf.convert_to_tensor(matrix) + 12 * np.eye(matrix.shape[-1]), rhs, **keywords)


def _complement_projector(tf, x):
    """What the columns that only `full_matrices` adds determine."""
    s, u, v = tf.linalg.svd(x, full_matrices=True)
    rest = (u if x.shape[-2] > x.shape[-1] else v)[..., s.shape[-1] :]
    return tf.matmul(rest, rest, adjoint_b=True)


BAD_PRODUCTS = (
    args(data(2, 3), data(2, 3)),
    args(data(3), data(3, 2)),
    args(data(2, 3), data(3)),
    args(data(2, 3, 4), data(3, 4, 5)),
    args(data(2, 3), data(3, 2, dtype=float64)),
)
SVD_SHAPES = ((4, 4), (5, 3), (3, 5), (2, 3, 4, 3), (1, 1), (4, 1))

ROWS = [
    Row(
        "matmul",
        check(args(data(5, 7), data(7, 3)), args(data(2, 5, 7), data(2, 7, 3)), dtypes=HALVES + BLAS_DTYPES + INDICES),
        check(
            *(
                call
                for flag in ("transpose", "adjoint")
                for batch in ((), (2,))
                for call in _flipped_products(flag, batch)
            ),
            args(data(4, 3), data(5, 4), transpose_a=True, adjoint_b=True),
            args(data(4, 3), data(5, 4), adjoint_a=True, transpose_b=True),
            dtypes=(float32, COMPLEX[0], int32),
        ),
        check(
            args(data(2, 3, 4), data(4, 5)),
            args(data(3, 4), data(2, 4, 5)),
            args(data(2, 1, 3, 4), data(3, 4, 2)),
            args(data(1, 7), data(7, 1)),
            args(data(7, 1), data(1, 7)),
            args(data(0, 3), data(3, 2)),
            args(data(2, 0), data(0, 3)),
            args(data(0, 2, 3), data(3, 2)),
            args(data(2, 2), [[1, 2], [3, 4]]),
        ),
        check(args(data(3, 4), data(4, 2), a_is_sparse=True, b_is_sparse=True), derivatives=Derivatives.NONE),
        check(args(data(3, 4), data(4, 2), output_type=int32), dtypes=(int8,)),
        check(
            *(args(data(n, 19), data(19, n)) for n in TAIL_LENGTHS),
            *(args(data(5, n), data(6, n), transpose_b=True) for n in TAIL_LENGTHS),
            *_flipped_products("transpose", sizes=(24, 48, 37)),
            dtypes=WIDE_FLOATS,
            derivatives=Derivatives.NONE,
        ),
        check(
            *_flipped_products("adjoint", sizes=(211, 157, 173)),
            args(data(45_007, 3), data(3, 3)),
            args(data(3, 21_001), data(21_001, 3)),
            args(data(331, 409), data(409, 1)),
            args(data(1, 331), data(331, 409)),
            args(data(1501, 9, 8), data(1501, 8, 7)),
            dtypes=(*WIDE_FLOATS, COMPLEX[0]),
        ),
        check(
            args(Given([[0, 1], [INF, 1], [NAN, 1]]), Given([[INF, 0], [1, 1]])),
            by_numpy=True,
            derivatives=Derivatives.NONE,
        ),
        check(
            args(data(*RANK_32), data(3, 2)),
            args(data(2, 1, 2, 1, 2, 1, 2, 3), data(2, 1, 2, 1, 2, 3, 2)),
            by_numpy=True,
        ),
        refuse(*BAD_PRODUCTS, args(data(2, 2), data(2, 2), transpose_a=True, adjoint_a=True)),
        refuse(args(data(2, 2), data(2, 2)), dtypes=(boolean, string)),
        reference=np.matmul,
        precision=Precision.SUMMED,
    ),
    Row(
        "operator_matmul",
        check(args(data(5, 7), data(7, 3)), args(data(2, 5, 7), data(7, 3)), dtypes=BLAS_DTYPES + INDICES),
        check(args(np.arange(6.0).reshape(2, 3), data(3, 2)), args(data(3, 2), np.eye(2)), args([[1, 2]], data(2, 2))),
        refuse(*BAD_PRODUCTS),
        function=lambda tf, a, b: a @ b,
        precision=Precision.SUMMED,
        is_method=True,
        known_as=("matmul", "MatMul"),
    ),
    Row(
        "linalg.svd",
        check(
            *(args(data(*shape), compute_uv=False) for shape in SVD_SHAPES),
            dtypes=BLAS_DTYPES,
            derivatives=Derivatives.NO_SECOND_TENSORFLOW,
        ),
        check(*(args(data(*shape)) for shape in SVD_SHAPES), dtypes=BLAS_DTYPES, derivatives=Derivatives.DIFFERENCES),
        check(*(args(data(*shape)) for shape in SVD_SHAPES), dtypes=(float64,), derivatives=Derivatives.TENSORFLOW),
        check(args(data(4, 4), True), args(data(4, 3), True), args(data(3, 4), True), dtypes=(float64,)),
        check(
            *(args(data(*shape), full_matrices=True) for shape in SVD_SHAPES),
            dtypes=BLAS_DTYPES,
            derivatives=Derivatives.NONE,
        ),
        check(args(data(0, 3, 2)), args(data(0, 3), compute_uv=False), derivatives=Derivatives.NONE),
        check(args(data(67, 45)), args(data(2001, 4, 3)), dtypes=(float64,), derivatives=Derivatives.NONE),
        check(
            args(Given([[1, 2], [2, 4]]), compute_uv=False),
            args(Given(np.zeros((3, 2))), compute_uv=False),
            derivatives=Derivatives.NONE,
        ),
        refuse(args(data(3)), args(data())),
        refuse(args(data(2, 2)), dtypes=(int32,)),
        function=_svd_invariants,
        precision=Precision.SUMMED,
    ),
    Row(
        "svd_complement",
        check(args(data(5, 2)), args(data(2, 2, 4)), dtypes=(float64, COMPLEX[1])),
        function=_complement_projector,
        precision=Precision.SUMMED,
        derivatives=Derivatives.DIFFERENCES,
    ),
    Row(
        "solve_dominant",
        check(
            args(data(4, 4), data(4, 2)),
            args(data(2, 3, 3), data(2, 3, 1)),
            args(data(2, 3, 3), data(2, 3, 4), adjoint=True),
            dtypes=BLAS_DTYPES,
        ),
        check(args(data(23, 23), data(23, 70)), args(data(1501, 3, 3), data(1501, 3, 2)), derivatives=Derivatives.NONE),
        function=_solve_dominant,
        precision=Precision.SUMMED,
    ),
    Row(
        "linalg.solve",
        check(
            args(Given([[0, 2], [1, 0]]), data(2, 3)),
            args(data(0, 0), data(0, 2)),
            args(data(2, 2), data(2, 0)),
            args(data(0, 2, 2), data(0, 2, 1)),
            derivatives=Derivatives.NONE,
        ),
        refuse(
            args(Given([[1, 2], [2, 4]]), data(2, 1)),
            args(data(2, 3), data(2, 1)),
            args(data(2, 2), data(3, 1)),
            args(data(2, 2), data(2)),
            args(data(2, 2), data(3, 2, 1)),
            args(data(1, 2, 2), data(3, 2, 1)),
        ),
        refuse(args(data(2, 2), data(2, 1)), dtypes=(int32,)),
        precision=Precision.SUMMED,
    ),
]
