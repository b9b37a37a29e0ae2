"""Functions of the bits of integers."""

from tfcompat._api.elementwise import bitwise_and, bitwise_or, bitwise_xor, invert
from tfcompat._api.formulas import left_shift, right_shift
