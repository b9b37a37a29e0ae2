"""Checks on values."""

from tfcompat._api.passing import check_numerics
