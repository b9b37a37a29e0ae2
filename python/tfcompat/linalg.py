"""Linear algebra."""

from tfcompat._api.clipping import global_norm
from tfcompat._api.creation import eye
from tfcompat._api.diagonals import band_part, diag, diag_part, set_diag, tensor_diag, tensor_diag_part, trace
from tfcompat._api.layers import l2_normalize
from tfcompat._api.linalg import matmul, solve, svd
from tfcompat._api.movement import matrix_transpose
from tfcompat._api.products import cross, tensordot
from tfcompat._api.reductions import norm
