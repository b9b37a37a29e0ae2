"""What a recipe draws its shapes, axes and inputs with, and what it returns."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401  It teaches NumPy the name "bfloat16".
import numpy as np

ELEMENTS = {"small": 100, "medium": 10**5, "large": 10**7}
LIKE_NUMPY = "like numpy"
SHORT_SIDES = (2, 3, 3, 4, 5, 7)

Shape = tuple[int, ...]
Maker = Callable[[np.random.Generator], Any]


class Forms(NamedTuple):
    """One call in each library's fastest natural form, or None where it has none. JAX's `np` is `jax.numpy`.

    Each gives the same values in new contiguous memory, except that reshapes are views wherever a library has them.
    """

    tf: str
    numpy: str | None
    torch: str | None
    jax: str | None = LIKE_NUMPY
    has_gradient: bool = True
    interfaces: tuple[str, ...] | None = None  # By default, all.
    reads_all: bool = True  # If not, it need read no more of its first input than it writes.
    share_read: float = 1  # Of its inputs.
    is_view: bool = False
    flops: float = 0

    def expression(self, dialect: str) -> str | None:
        source = getattr(self, dialect)
        return self.numpy if source == LIKE_NUMPY else source


class Input(NamedTuple):
    """`role` is "data" or "filter" (both differentiated), "fixed", "variable", or "host" (never made a tensor)."""

    shape: Shape
    make: Maker
    role: str


class Draw:
    """One draw of a function's arguments. Values are made later, and only in the process that times the call."""

    def __init__(self, function: str, dtype: str, size: str, rng: np.random.Generator) -> None:
        self.function, self.name = function, function.rpartition(".")[2]
        self.dtype, self.size, self.rng = dtype, size, rng
        self.count = int(ELEMENTS[size] * rng.uniform(0.8, 1.25))
        self.inputs: dict[str, Input] = {}

    @property
    def is_integer(self) -> bool:
        return "int" in self.dtype

    @property
    def is_complex(self) -> bool:
        return "complex" in self.dtype

    def choice(self, options: Sequence[Any]) -> Any:
        return options[self.rng.integers(len(options))]

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return int(self.rng.integers(low, high + 1))

    def shape(self, lowest_rank: int = 1, highest_rank: int = 5, count: int = 0) -> Shape:
        """About `count` elements: even-sided, tall, wide, or with a short inner axis."""
        rank = self.choice([rank for rank in (1, 2, 2, 2, 3, 3, 4, 5) if lowest_rank <= rank <= highest_rank])
        short = {"even": (), "tall": range(1, rank), "wide": range(rank - 1), "inner": range(1, rank)[-1:]}
        is_short = short[self.choice(("even", "even", "tall", "wide", "inner"))]
        sides = {axis: self.choice(SHORT_SIDES[:3] if self.size == "small" else SHORT_SIDES) for axis in is_short}
        for axis in self.rng.permutation([axis for axis in range(rank) if axis not in sides]).tolist():
            axes_left, left = rank - len(sides), (count or self.count) / math.prod(sides.values())
            skew = self.rng.uniform(0.6, 1.6) if axes_left > 1 else 1
            side = max(2, round(left ** (1 / axes_left) * skew))
            sides[axis] = side | 1 if side > 8 else side
        return tuple(sides[axis] for axis in range(rank))

    def axis(self, shape: Shape) -> int:
        return self.between(0, len(shape) - 1)

    def axes(self, shape: Shape) -> Shape:
        """One axis more often than several, or all."""
        count = min(len(shape), self.choice((1, 1, 1, 2, 2, 5)))
        return tuple(sorted(self.rng.permutation(len(shape))[:count].tolist()))

    def broadcasting_to(self, shape: Shape) -> Shape:
        """The same shape, its last axes, its first axes, or any of its axes."""
        split = self.between(1, len(shape))
        some = tuple(self.choice((1, side)) for side in shape)
        return self.choice((shape, shape, shape[-split:], shape[:split] + (1,) * (len(shape) - split), some))

    def add(self, name: str, shape: Shape, make: Maker, role: str = "fixed") -> Shape:
        self.inputs[name] = Input(shape, make, role)
        return shape

    def data(self, name: str, shape: Shape, low: float = -1, high: float = 1, role: str = "data") -> Shape:
        """Uniform values of the draw's dtype. Integers span about a hundred times the range."""

        def make(rng: np.random.Generator) -> np.ndarray:
            if self.dtype == "bool":
                return rng.random(shape, np.float32) < (low + high) / 2 + 0.5
            if self.is_integer:
                least = max(math.ceil(low * 2), 0) if low > 0 or self.dtype[0] == "u" else max(int(low * 100), -128)
                return rng.integers(least, min(int(high * 100), 127) + 1, shape, self.dtype)
            values = np.asarray(rng.random((*shape, 2) if self.is_complex else shape, np.float32) * (high - low) + low)
            return (values.view(np.complex64)[..., 0] if self.is_complex else values).astype(self.dtype, copy=False)

        return self.add(name, shape, make, role)

    def indices(self, name: str, shape: Shape, below: int | Shape, is_sorted: bool = False) -> Shape:
        def make(rng: np.random.Generator) -> np.ndarray:
            values = rng.integers(0, below, shape)
            return np.sort(values) if is_sorted else values

        return self.add(name, shape, make)

    def mask(self, name: str, shape: Shape) -> Shape:
        share = self.choice((0.1, 0.5, 0.5, 0.9))
        return self.add(name, shape, lambda rng: np.asarray(rng.random(shape, np.float32) < share))


class Recipe(NamedTuple):
    """`dtypes` are those to draw from. By default they are the ones that the function's row of the table tests."""

    draw: Callable[[Draw], Forms]
    group: str
    dtypes: tuple[str, ...] | None


RECIPES: dict[str, Recipe] = {}


def recipe(*functions: str, group: str = "ops", dtypes: tuple[str, ...] | None = None) -> Callable[[Any], Any]:
    """Registers how to draw calls of the functions that have these names in the test table."""

    def register(draw: Callable[[Draw], Forms]) -> Callable[[Draw], Forms]:
        RECIPES.update(dict.fromkeys(functions, Recipe(draw, group, dtypes)))
        return draw

    return register


def replaced(shape: Shape, axis: int, *sides: int) -> Shape:
    """`shape` with any number of sides in place of one."""
    return (*shape[:axis], *sides, *shape[axis + 1 :])
