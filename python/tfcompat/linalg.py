"""Linear algebra."""

from tfcompat._api.creation import eye
from tfcompat._api.linalg import matmul, solve, svd
from tfcompat._api.movement import matrix_transpose
from tfcompat._api.reductions import norm
