"""Random numbers."""

from tfcompat._api.random import (
    fold_in,
    normal,
    set_seed,
    split,
    stateless_normal,
    stateless_truncated_normal,
    stateless_uniform,
    truncated_normal,
    uniform,
)
from tfcompat._api.random_distributions import (
    categorical,
    gamma,
    poisson,
    shuffle,
    stateless_categorical,
    stateless_gamma,
    stateless_poisson,
)
from tfcompat._api.random_generator import (
    Algorithm,
    Generator,
    create_rng_state,
    get_global_generator,
    set_global_generator,
)
from tfcompat._subspaces import random_experimental as experimental
