"""Random numbers."""

from tfcompat._api.random import (
    normal,
    set_seed,
    stateless_normal,
    stateless_truncated_normal,
    stateless_uniform,
    truncated_normal,
    uniform,
)
