"""Factorisations, and the functions that are made of them."""

import numpy as np
import scipy.linalg

from .inputs import COMPLEX, INF, NAN, WIDE_FLOATS, Given, complex128, data, float16, float64, int32
from .row import Derivatives, Precision, Row, args, check, refuse

DTYPES = WIDE_FLOATS + COMPLEX
NONE, DIFFERENCES, FIRST = Derivatives.NONE, Derivatives.DIFFERENCES, Derivatives.NO_SECOND_TENSORFLOW
SINGULAR, NOT_SQUARE = Given([[1, 2], [3, 6]]), (args(data(2, 3)), args(data(3)))
# In vector lanes and on LAPACK; then batches for the pool, and sides that take several panels.
SMALL, LARGE = ((1, 1), (3, 3), (2, 5, 2, 2), (10, 10)), ((1501, 3, 3), (9, 16, 16), (3, 45, 45), (211, 211))
EMPTY = ((0, 0), (0, 3, 3), (2, 0, 0))


def _dominant(tf, a):
    return a + tf.eye(tf.shape(a)[-1], dtype=a.dtype) * tf.cast(3 * tf.shape(a)[-1], a.dtype)


def _definite(tf, a):
    return _dominant(tf, (a + tf.linalg.adjoint(a)) / 2)


def _on(prepare, name):
    return lambda tf, a, *rest, **keywords: getattr(tf.linalg, name)(prepare(tf, a), *rest, **keywords)


def _squares(label, function, *groups, derivatives=FIRST, large=LARGE):
    return Row(
        label,
        check(args(data(3, 3)), dtypes=DTYPES, derivatives=derivatives & DIFFERENCES),
        check(*(args(data(*shape)) for shape in SMALL), dtypes=(float64,)),
        check(*(args(data(*shape)) for shape in large), dtypes=(float64, complex128), derivatives=NONE),
        check(*(args(data(*shape)) for shape in EMPTY), args(data(9, 7, 7)), args(data(20, 20)), derivatives=NONE),
        *groups,
        function=function,
        precision=Precision.SUMMED,
        derivatives=derivatives,
    )


def _special(name, *matrices, refused=()):
    return Row(
        f"linalg.{name}",
        check(*map(args, matrices), derivatives=NONE),
        refuse(*NOT_SQUARE, *map(args, refused)),
        refuse(args(data(2, 2)), dtypes=(int32,)),
        precision=Precision.SUMMED,
        known_as=(name, "matrix_square_root") if name == "sqrtm" else None,
    )


def _eigh_invariants(tf, a):
    values, vectors = tf.linalg.eigh(a)
    weighted = vectors * tf.sin(values)[..., None, :]
    return [values, tf.matmul(weighted, vectors, adjoint_b=True)]


def _eig_invariants(tf, a):
    values, vectors = tf.linalg.eig(a / 4)
    weighted = vectors * tf.exp(values)[..., None, :]
    return [tf.matmul(weighted, vectors, adjoint_b=True), tf.reduce_sum(tf.exp(tf.linalg.eigvals(a / 4)), -1)]


def _from_lu(name):
    def function(tf, a, *rest):
        return getattr(tf.linalg, name)(*tf.linalg.lu(tf.reverse(_dominant(tf, a), [-1])), *rest)

    return function


def _tridiagonal_solve(tf, diagonals, rhs, **keywords):
    return tf.linalg.tridiagonal_solve(diagonals + tf.constant([[0], [9], [0]], diagonals.dtype), rhs, **keywords)


def _cholesky_or_nan(a):
    return np.stack([np.linalg.cholesky(each) if each[0, 0] > 0 else np.tril(each * NAN) for each in a])


WITH_NAN, WITH_INF = Given([[1, 2], [NAN, 4]]), Given([[INF, 1], [1, 4]])
QR_SHAPES = ((1, 1), (4, 4), (5, 2, 3), (2, 5, 3), (11, 9), (9, 12))
LARGE_QR_SHAPES = ((1001, 4, 3), (150, 70), (70, 150), (2, 41, 45), (30, 20), (0, 3), (0, 2, 2))
SYSTEMS = (((3, 3), (3, 2)), ((2, 1, 3, 3), (5, 3, 1)), ((10, 10), (10, 1)), ((2, 10, 10), (10, 3)))

ROWS = [
    _squares(
        "inv_dominant",
        _on(_dominant, "inv"),
        check(args(data(2, 3, 3), adjoint=True), args(data(9, 9), adjoint=True), dtypes=(float64, complex128)),
        check(args(data(3, 3)), dtypes=(float16,), derivatives=NONE),
    ),
    _squares("det_any", _on(_dominant, "det"), large=LARGE[:3]),
    _squares("slogdet_any", _on(lambda tf, a: tf.reverse(_dominant(tf, a), [-1]), "slogdet")),
    _squares("logdet_definite", _on(_definite, "logdet"), large=()),
    _squares("cholesky_definite", _on(_definite, "cholesky")),
    _squares("lu_any", _on(lambda tf, a: tf.reverse(_dominant(tf, a), [-2]), "lu"), derivatives=NONE),
    _squares("eigh_invariants", _eigh_invariants, large=((1501, 3, 3), (9, 12, 12), (2, 45, 45))),
    _squares("eigvalsh_any", lambda tf, a: tf.linalg.eigvalsh(a)),
    _squares("eig_invariants", _eig_invariants, derivatives=DIFFERENCES, large=((301, 3, 3), (30, 30))),
    _squares("sqrtm_dominant", _on(_dominant, "sqrtm"), large=((301, 3, 3), (45, 45))),
    _squares("expm_any", lambda tf, a: tf.linalg.expm(a), large=((301, 3, 3), (45, 45))),
    Row(
        "lu_reconstruct",
        check(args(data(2, 5, 5)), args(data(211, 211)), dtypes=(float64, complex128), by_numpy=True),
        function=lambda tf, a: tf.linalg.lu_reconstruct(*tf.linalg.lu(a)),
        reference=np.asarray,
        precision=Precision.SUMMED,
        derivatives=NONE,
    ),
    _squares("lu_matrix_inverse", _from_lu("lu_matrix_inverse"), derivatives=NONE, large=()),
    _special(
        "inv", WITH_NAN, WITH_INF, refused=[SINGULAR, Given(np.ones((9, 9))), Given([np.eye(2), np.ones((2, 2))])]
    ),
    _special("det", SINGULAR, WITH_NAN, WITH_INF, Given(np.ones((9, 9))), Given(np.diag([NAN] + [1] * 9))),
    _special("slogdet", SINGULAR, WITH_NAN, WITH_INF, Given(np.eye(20) * 1e30), Given(np.ones((9, 9)))),
    _special("cholesky", WITH_NAN, WITH_INF, Given([[4, NAN], [1, 4]])),
    _special("lu", WITH_INF, refused=[Given([[1, 2], [2, 4]])]),
    _special(
        "eigvalsh",
        WITH_INF,
        Given([[4, NAN], [1, 4]]),
        Given(np.zeros((3, 3))),
        refused=[WITH_NAN, Given(np.full((9, 9), NAN))],
    ),
    _special("sqrtm", WITH_NAN, WITH_INF, Given([[-1, 0], [0, 1]]), Given([[0, -1], [1, 0]])),
    Row(
        "linalg.eigvals",
        check(args(Given([[0, -1], [1, 0]])), derivatives=NONE),
        refuse(args(WITH_NAN), args(WITH_INF), *NOT_SQUARE),
        precision=Precision.SUMMED,
    ),
    Row(
        "linalg.expm",
        check(args(Given([[[0, 90], [-90, 0]], [[0, 0], [0, 0]]])), dtypes=(float64,), by_numpy=True, derivatives=NONE),
        check(args(WITH_NAN), derivatives=NONE),
        reference=scipy.linalg.expm,
        precision=Precision.SUMMED,
    ),
    Row(
        "det_singular",
        check(args(SINGULAR), args(Given(np.zeros((2, 2)))), args(Given(np.diag([0] + [1] * 9))), dtypes=WIDE_FLOATS),
        function=lambda tf, a: tf.linalg.det(a),
        derivatives=Derivatives.FIRST_DIFFERENCES,
        precision=Precision.SUMMED,
    ),
    Row(
        "cholesky_indefinite",
        check(*(args(Given([np.eye(n), -np.eye(n)])) for n in (2, 20)), by_numpy=True),
        function=lambda tf, a: tf.linalg.cholesky(a),
        reference=_cholesky_or_nan,
        derivatives=NONE,
    ),
    Row(
        "linalg.qr",
        check(*(args(data(*shape)) for shape in QR_SHAPES), dtypes=(float64,), derivatives=FIRST),
        check(args(data(4, 3)), args(data(2, 3, 4)), dtypes=DTYPES, derivatives=DIFFERENCES),
        check(
            *(args(data(*shape), full) for shape in LARGE_QR_SHAPES for full in (False, True)),
            dtypes=(float64, complex128),
            derivatives=NONE,
        ),
        check(args(data(5, 2), True), args(Given(np.zeros((3, 2)))), derivatives=NONE),
        refuse(args(data(3))),
        precision=Precision.SUMMED,
    ),
    Row(
        "triangular_solve_dominant",
        check(
            *(
                args(data(*a), data(*b), lower, adjoint)
                for a, b in SYSTEMS
                for lower, adjoint in ((True, False), (False, True))
            ),
            dtypes=(float64, complex128),
        ),
        check(args(data(3, 3), data(3, 2), False), args(data(9, 9), data(9, 1), True, True), dtypes=DTYPES),
        check(
            args(data(130, 130), data(130, 211)),
            args(data(3, 3), data(1501, 3, 2)),
            args(data(0, 0), data(0, 2)),
            derivatives=NONE,
        ),
        function=_on(_dominant, "triangular_solve"),
        precision=Precision.SUMMED,
    ),
    Row(
        "linalg.triangular_solve",
        check(args(Given(np.zeros((2, 2))), Given([[1], [2]])), derivatives=NONE),
        refuse(args(data(2, 3), data(2, 1)), args(data(2, 2), data(3, 1)), args(data(2, 2, 2), data(3, 2, 1))),
    ),
    Row(
        "solve_by_panels",
        check(args(data(211, 211), data(211, 130)), dtypes=(float64,)),
        function=_on(lambda tf, a: tf.reverse(_dominant(tf, a), [-1]), "solve"),
        precision=Precision.SUMMED,
        derivatives=NONE,
    ),
    Row(
        "cholesky_solve_dominant",
        check(*(args(data(*a), data(*b)) for a, b in SYSTEMS[:2])),
        function=_on(_dominant, "cholesky_solve"),
        precision=Precision.SUMMED,
    ),
    Row(
        "lu_solve",
        check(*(args(data(*a), data(*b)) for a, b in SYSTEMS)),
        function=_from_lu("lu_solve"),
        precision=Precision.SUMMED,
        derivatives=NONE,
    ),
    Row(
        "linalg.lstsq",
        check(
            args(data(7, 3), data(7, 2)),
            args(data(2, 2, 5), data(2, 2, 1)),
            args(data(5, 3), data(5, 1), 0.5),
            args(data(2, 4), data(2, 1), 0.5),
            dtypes=(float64,),
            derivatives=FIRST,
        ),
        check(
            args(data(7, 3), data(7, 2), fast=False),
            args(Given([[1, 2], [2, 4]]), data(2, 1), fast=False),
            dtypes=DTYPES,
            derivatives=NONE,
        ),
        precision=Precision.SUMMED,
    ),
    Row(
        "linalg.pinv",
        check(args(data(5, 3)), args(data(2, 2, 4)), dtypes=WIDE_FLOATS, derivatives=DIFFERENCES),
        check(args(SINGULAR), args(WITH_NAN), args(data(2, 4, 4), [0.3, 0.6]), args(data(0, 0)), derivatives=NONE),
        precision=Precision.SUMMED,
    ),
    Row(
        "linalg.matrix_rank",
        check(args(SINGULAR), args(WITH_NAN), args(data(2, 5, 3)), args(data(6, 6), 2.0), args(data(0, 0))),
        derivatives=NONE,
    ),
    Row(
        "linalg.matvec",
        check(
            args(data(2, 3), data(4, 3)),
            args(data(4, 3, 2), data(3), adjoint_a=True),
            args(data(3, 2), data(3), True),
            dtypes=(float64, complex128),
        ),
        precision=Precision.SUMMED,
    ),
    Row("linalg.adjoint", check(args(data(2, 3, 4)), dtypes=DTYPES)),
    Row(
        "linalg.normalize",
        check(args(data(3, 4)), args(data(3, 4), 1, 0), args(data(2, 3, 4), axis=(1, 2))),
        precision=Precision.SUMMED,
    ),
    Row(
        "tridiagonal_solve_dominant",
        check(
            args(data(3, 5), data(5)),
            args(data(2, 3, 4), data(2, 4, 2)),
            args(data(3, 4), data(2, 4), transpose_rhs=True, conjugate_rhs=True),
            dtypes=(float64, complex128),
        ),
        check(
            args(data(3, 1), data(1)), args(data(301, 3, 50), data(301, 50), partial_pivoting=False), derivatives=NONE
        ),
        function=_tridiagonal_solve,
        precision=Precision.SUMMED,
        derivatives=DIFFERENCES,
    ),
    Row(
        "linalg.tridiagonal_solve",
        check(
            args(data(4, 4), data(4), "matrix"),
            args([data(3), data(4), data(3)], data(4, 2), "sequence"),
            args(Given(np.zeros((3, 3))), data(3)),
            dtypes=(float64,),
        ),
        precision=Precision.SUMMED,
        derivatives=NONE,
    ),
    Row(
        "linalg.tridiagonal_matmul",
        check(
            args(data(2, 3, 4), data(2, 4, 2)),
            args(data(4, 4), data(4, 1), "matrix"),
            args([data(4)] * 3, data(4, 2), "sequence"),
        ),
        precision=Precision.SUMMED,
        derivatives=FIRST,
    ),
]
