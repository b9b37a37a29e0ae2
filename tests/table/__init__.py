"""The op table: one row per function, from which the test_table_* modules make their tests.

A test's id is `family-function-dtype-arguments`, so `-k reductions-` selects a family and
`-k reductions-norm-` a function.
"""

import pytest

from . import elementwise, indexing, linalg, movement, nn, reductions, shapes

FAMILIES = (elementwise, reductions, shapes, movement, indexing, linalg, nn)


def parameters(cases_of):
    """Pytest parameters for the cases that `cases_of(row)` yields, over every row."""
    return [
        pytest.param(case, id=f"{family.__name__.rpartition('.')[2]}-{case}")
        for family in FAMILIES
        for row in family.ROWS
        for case in cases_of(row)
    ]
