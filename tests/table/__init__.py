"""The op table: one row per function, from which the test_table_* modules make their tests.

A test's id is `family-function-dtype-arguments`, so `-k reductions-` selects a family and
`-k reductions-norm-` a function. TABLE_SAMPLE=20 keeps one call in twenty, the same ones each time.
"""

import importlib
import os
import pkgutil
import zlib

import pytest

# `compare` imports TensorFlow, which readers of the rows alone do without.
_NAMES = [module.name for module in pkgutil.iter_modules(__path__) if module.name != "compare"]
_MODULES = [importlib.import_module(f".{name}", __name__) for name in _NAMES]
FAMILIES = [module for module in _MODULES if hasattr(module, "ROWS")]
SAMPLE = int(os.environ.get("TABLE_SAMPLE", 1))


def _is_sampled(case):
    """Goes by the call's place in its row, since the text of its arguments depends on NumPy's version."""
    place = case.row.groups.index(case.group), case.group.calls.index(case.arguments)
    return zlib.crc32(f"{case.row.name}{place}{case.dtype}".encode()) % SAMPLE == 0


def parameters(cases_of):
    """Pytest parameters for the cases that `cases_of(row)` yields, over every row."""
    return [
        pytest.param(case, id=f"{family.__name__.rpartition('.')[2]}-{case}")
        for family in FAMILIES
        for row in family.ROWS
        for case in cases_of(row)
        if SAMPLE == 1 or _is_sampled(case)
    ]
