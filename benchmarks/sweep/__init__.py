"""The sweep: seeded draws of the test table's functions, with their shapes, axes, broadcasts and dtypes."""

import functools
import importlib
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..job import Job, Timed
from ..libraries import Library
from . import algebra, elementwise, handling, images, movement, reductions  # noqa: F401  They register the recipes.
from .draw import RECIPES, Draw, Forms
from .interfaces import Call

# How often users have each dtype, roughly. A function's draws are from those of them that it takes.
DTYPE_WEIGHTS = {
    **{"float32": 12, "float64": 5, "int32": 4, "int64": 2, "bool": 1, "uint8": 1, "float16": 1},
    **{"bfloat16": 0.5, "complex64": 1, "complex128": 0.3, "int8": 0.3, "int16": 0.3},
}
# The share of the recipes that a run draws. Products have few recipes and many kinds of shape.
SHARES = {"small": 1, "medium": 1, "large": 0.4}
DRAWS_PER_RECIPE = {"products": 4}


@functools.cache
def table_dtypes() -> dict[str, set[str]]:
    """The dtypes in which each row of the test table is checked."""
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    dtypes: dict[str, set[str]] = {}
    for family in importlib.import_module("table").FAMILIES:
        if family.__name__ not in ("table.ragged", "table.sparse"):
            for row in family.ROWS:
                dtypes.setdefault(row.name, set()).update(case.dtype.name for case in row.value_cases())
    return dtypes


def _rng(*keys: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(keys).encode()))


def _draw(name: str, size: str, seed: int) -> tuple[Draw, Forms]:
    function, dtype, _ = name.split("|")
    draw = Draw(function, dtype, size, _rng(name, size, seed))
    return draw, RECIPES[function].draw(draw)


def _names(size: str, seed: int) -> Iterator[str]:
    for function, recipe in RECIPES.items():
        dtypes = [name for name in DTYPE_WEIGHTS if name in (recipe.dtypes or table_dtypes()[function])]
        weights = np.array([DTYPE_WEIGHTS[name] for name in dtypes])
        for number in range(DRAWS_PER_RECIPE.get(recipe.group, 1)):
            rng = _rng(function, number, size, seed)
            if rng.random() < SHARES[size]:
                yield f"{function}|{rng.choice(dtypes, p=weights / weights.sum())}|{number}"


def jobs(interfaces: list[str], sizes: list[str], seed: int) -> Iterator[Job]:
    for size in sizes:
        for name in _names(size, seed):
            draw, forms = _draw(name, size, seed)
            shapes = " ".join("x".join(map(str, each.shape)) or "scalar" for each in draw.inputs.values())
            text, group = f"{forms.tf.removeprefix('tf.')} {draw.dtype} {shapes}", RECIPES[draw.function].group
            wanted = (each for each in interfaces if each in (forms.interfaces or interfaces))
            yield from (Job("sweep", interface, size, name, seed, group, text) for interface in wanted)


@functools.lru_cache(1)  # A call's interfaces are timed in a row.
def _call(name: str, size: str, seed: int, library: Library) -> Call | None:
    draw, forms = _draw(name, size, seed)
    expression = forms.expression(library.dialect)
    return None if expression is None else Call(draw, forms, expression, library)


def prepare(job: Job, library: Library) -> Timed | None:
    """None where the library has no form of this job."""
    call = _call(job.name, job.size, job.seed, library)
    return getattr(call, job.interface)() if call else None
