"""Checks on values."""

from tfcompat._api.effects import Assert
from tfcompat._api.passing import check_numerics
