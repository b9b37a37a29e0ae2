"""`random.experimental` and `nn.experimental`."""

from types import SimpleNamespace

from tfcompat._api import random, random_distributions, random_generator

random_experimental = SimpleNamespace(
    Algorithm=random_generator.Algorithm,
    Generator=random_generator.Generator,
    create_rng_state=random_generator.create_rng_state,
    get_global_generator=random_generator.get_global_generator,
    set_global_generator=random_generator.set_global_generator,
    stateless_fold_in=random.fold_in,
    stateless_shuffle=random_distributions.stateless_shuffle,
    stateless_split=random.split,
)

nn_experimental = SimpleNamespace(stateless_dropout=random.stateless_dropout)
