"""Linear algebra."""

from tfcompat._api.clipping import global_norm
from tfcompat._api.creation import eye
from tfcompat._api.diagonals import band_part, diag, diag_part, set_diag, tensor_diag, tensor_diag_part, trace
from tfcompat._api.einsum import einsum
from tfcompat._api.layers import l2_normalize
from tfcompat._api.linalg import (
    adjoint,
    cholesky,
    cholesky_solve,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    inv,
    logdet,
    lu,
    matmul,
    matvec,
    qr,
    slogdet,
    solve,
    svd,
    triangular_solve,
)
from tfcompat._api.linalg import matrix_square_root as sqrtm
from tfcompat._api.matrix_functions import (
    expm,
    lstsq,
    lu_matrix_inverse,
    lu_reconstruct,
    lu_solve,
    matrix_rank,
    normalize,
    pinv,
    tridiagonal_matmul,
    tridiagonal_solve,
)
from tfcompat._api.movement import matrix_transpose
from tfcompat._api.products import cross, tensordot
from tfcompat._api.reductions import norm
