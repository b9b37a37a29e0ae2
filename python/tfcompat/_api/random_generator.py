"""`random.Generator`, which keeps its state in a variable. A draw reads and advances it in one op."""

from __future__ import annotations

import enum
import os
from functools import partial
from typing import Any

from tfcompat import _core, nest
from tfcompat._api.random import _around_mean, _require_philox, _uniform_floats
from tfcompat._api.random_distributions import _broadcast_with
from tfcompat._core import Tensor, convert, ops
from tfcompat._dtypes import as_dtype, float32, int32, int64, uint64
from tfcompat._typing import PYTHON_NUMBERS, DTypeLike, TensorLike
from tfcompat._variables import Variable


class Algorithm(enum.Enum):
    """The generators that TensorFlow names. Only Philox, which is also the automatic choice, can draw numbers."""

    PHILOX, THREEFRY, AUTO_SELECT = 1, 2, 3


def _algorithm(alg: Any) -> Algorithm:
    if isinstance(alg, str):
        found = Algorithm.__members__.get(alg.strip().upper().replace("-", "_").replace("AUTOSELECT", "AUTO_SELECT"))
        if found is None:
            raise ValueError(f"alg must be 'philox', 'threefry' or 'auto_select', not {alg!r}")
        return found
    if isinstance(alg, Algorithm):
        return alg
    if not hasattr(alg, "__index__"):
        raise TypeError(f"alg must be an Algorithm, its name or its number, not {alg!r}")
    return Algorithm(int(alg))


def _words(values: TensorLike) -> Tensor:
    """As int64. Python integers wrap, so that they may be given as unsigned."""
    wrapped = nest.map_structure(lambda x: (x + 2**63) % 2**64 - 2**63 if isinstance(x, int) else x, values)
    return ops.Cast(convert(wrapped, int64 if all(type(x) is int for x in nest.flatten(wrapped)) else None), int64)


def create_rng_state(seed: TensorLike, alg: Any) -> Tensor:
    """Returns the state for `seed`: an integer is cut into words, lowest first, and a vector is padded in front."""
    size = 2 if _algorithm(alg) is Algorithm.THREEFRY else 3
    if isinstance(seed, int):
        return _words([seed >> 64 * i for i in range(size)])
    words = ops.Reshape(_words(seed), [-1])[:size]
    return ops.Reshape(ops.ConcatV2([convert([0] * size, int64), words], 0)[-size:], [size])


def _state_of(key: TensorLike, counter: TensorLike) -> Tensor:
    key, counter = _words(key), _words(counter)
    if not (key.shape.is_compatible_with([]) and counter.shape.is_compatible_with([2])):
        raise ValueError(f"Generator: key and counter must have shapes () and (2,), not {key.shape}, {counter.shape}")
    return ops.ConcatV2([counter, key[None]], 0)


class Generator:
    """A stream of random numbers, whose state is a variable of three int64: a counter of two, and a key.

    Make one with `from_seed` or another of the class methods. It ignores the global seed.
    """

    def __init__(self, copy_from: Generator | None = None, state: TensorLike = None, alg: Any = None) -> None:
        if (state is None, alg is None) != (copy_from is not None,) * 2:
            raise AssertionError("Generator: give either copy_from, or both state and alg")
        if copy_from is not None:
            state, alg = convert(copy_from.state), copy_from.algorithm
        self._algorithm = _algorithm(alg)
        _require_philox("Generator", self._algorithm)
        if not isinstance(state, Variable):
            state = Variable(_words(state), trainable=False, name="StateVar")
        if state.dtype != int64 or not state.shape.is_compatible_with([3]):
            raise ValueError(f"Generator: a state is 3 int64, not {state.dtype.name} of shape {state.shape}")
        self._state = state

    @classmethod
    def from_state(cls, state: TensorLike, alg: Any) -> Generator:
        """Returns a generator with this state. A variable is shared, not copied."""
        return cls(state=state, alg=alg)

    @classmethod
    def from_seed(cls, seed: TensorLike, alg: Any = None) -> Generator:
        """Returns a generator whose state is `create_rng_state(seed, alg)`."""
        alg = Algorithm.PHILOX if alg is None else alg
        return cls(state=create_rng_state(seed, alg), alg=alg)

    @classmethod
    def from_non_deterministic_state(cls, alg: Any = None) -> Generator:
        """Returns a generator seeded by the operating system."""
        return cls.from_seed(int.from_bytes(os.urandom(24), "little"), alg)

    @classmethod
    def from_key_counter(cls, key: TensorLike, counter: TensorLike, alg: Any) -> Generator:
        """Returns a generator with a scalar `key` and a `counter` of two integers."""
        return cls(state=_state_of(key, counter), alg=alg)

    @property
    def state(self) -> Variable:
        """The variable that holds the state."""
        return self._state

    @property
    def algorithm(self) -> int:
        """The value of its `Algorithm`."""
        return self._algorithm.value

    @property
    def key(self) -> Tensor:
        """The part of the state that draws leave alone."""
        return convert(self._state)[-1]

    def reset(self, state: TensorLike) -> None:
        """Replaces the state."""
        self._state.assign(_words(state))

    def reset_from_seed(self, seed: TensorLike) -> None:
        """Replaces the state with that of `from_seed`."""
        self.reset(create_rng_state(seed, self._algorithm))

    def reset_from_key_counter(self, key: TensorLike, counter: TensorLike) -> None:
        """Replaces the state with that of `from_key_counter`."""
        self.reset(_state_of(key, counter))

    def skip(self, delta: TensorLike) -> Tensor:
        """Moves on as a draw of `delta` numbers would, and returns the state from before."""
        return ops.GeneratorSkip(self._state.handle, _words(delta))

    def normal(
        self,
        shape: TensorLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: DTypeLike = float32,
        name: str | None = None,
    ) -> Tensor:
        """Like `random.normal`."""
        return _around_mean(ops.GeneratorRandomStandardNormal, shape, self._state.handle, dtype, mean, stddev, name)

    def truncated_normal(
        self,
        shape: TensorLike,
        mean: TensorLike = 0.0,
        stddev: TensorLike = 1.0,
        dtype: DTypeLike = float32,
        name: str | None = None,
    ) -> Tensor:
        """Like `random.truncated_normal`."""
        return _around_mean(ops.GeneratorTruncatedNormal, shape, self._state.handle, dtype, mean, stddev, name)

    def uniform(
        self,
        shape: TensorLike,
        minval: TensorLike = 0,
        maxval: TensorLike = None,
        dtype: DTypeLike = float32,
        name: str | None = None,
    ) -> Tensor:
        """Like `random.uniform`. With both bounds None, integers cover their whole dtype."""
        handle = self._state.handle
        if dtype is float32 and type(minval) in PYTHON_NUMBERS and (maxval is None or type(maxval) in PYTHON_NUMBERS):
            return ops.GeneratorRandomUniform(shape, handle, dtype, minval, maxval, name)
        dtype = as_dtype(dtype)
        if not dtype.is_integer:
            draw = partial(ops.GeneratorRandomUniform, shape, handle, dtype)
            return _uniform_floats("uniform", draw, minval, maxval, dtype)
        if minval is None and maxval is None:
            return self.uniform_full_int(shape, dtype, name)
        if minval is None or maxval is None:
            raise ValueError(f"uniform: for {dtype.name} give both bounds or neither, not {minval!r} and {maxval!r}")
        return ops.GeneratorUniformInt(shape, handle, convert(minval, dtype), convert(maxval, dtype), name)

    def uniform_full_int(self, shape: TensorLike, dtype: DTypeLike = uint64, name: str | None = None) -> Tensor:
        """Returns integers of 32 or 64 bits that cover their whole dtype."""
        return ops.GeneratorUniformFullInt(shape, self._state.handle, dtype, name)

    def binomial(
        self,
        shape: TensorLike,
        counts: TensorLike,
        probs: TensorLike,
        dtype: DTypeLike = int32,
        name: str | None = None,
    ) -> Tensor:
        """Returns the successes among `counts` tries with chances `probs`. `shape` ends in their broadcast shape."""
        counts, probs = convert(counts), convert(probs)
        counts, probs = _broadcast_with(counts, probs), _broadcast_with(probs, counts)
        return ops.GeneratorBinomial(shape, self._state.handle, counts, probs, dtype, name)

    def make_seeds(self, count: TensorLike = 1) -> Tensor:
        """Returns seeds for the stateless functions, as the `count` columns of a matrix."""
        keys = self.uniform_full_int([count], int64)
        return ops.Pack([keys, ops.ZerosLike(keys)], 0)

    def split(self, count: int = 1) -> list[Generator]:
        """Returns `count` new generators, independent of this one and of each other."""
        keys = self.uniform_full_int([count], int64)
        return [Generator.from_key_counter(keys[i], [0, 0], self._algorithm) for i in range(count)]


_global_generator: Generator | None = None


def get_global_generator() -> Generator:
    """Returns the generator that the whole program shares. The operating system seeds it on first use."""
    global _global_generator
    if _global_generator is None:
        with _core.Untraced():
            new = Generator.from_non_deterministic_state()
        _global_generator = _global_generator or new  # Another thread may have been quicker.
    return _global_generator


def set_global_generator(generator: Generator) -> None:
    """Replaces the global generator. Functions that are already traced keep the old one."""
    global _global_generator
    _global_generator = generator
