"""The calls that the benchmark's sweep draws give NumPy's results, on shapes that no other test chose."""

import numpy as np
import pytest
from benchmarks import libraries, samples, sweep
from benchmarks.sweep.draw import RECIPES


def test_every_op_that_is_drawn_has_a_row_in_the_table():
    drawn = {name for name, recipe in RECIPES.items() if recipe.group != "handling"}
    assert drawn <= set(sweep.table_dtypes())


# NumPy sums 16-bit floats in 16 bits.
JOBS = [job for job in sweep.jobs(["eager"], ["small", "medium"], 0) if "float16" not in job.name]


@pytest.mark.skipif(np.__version__.startswith("1."), reason="the peer's forms are written for NumPy 2")
@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.text.replace(" ", ""))
def test_a_drawn_call(job):
    timed = [sweep.prepare(job, libraries.load(name)) for name in ("tfcompat", "numpy")]
    if timed[1] is None:
        pytest.skip("NumPy has no such function")
    assert samples.difference(*([samples.take(each) for each in one.results()] for one in timed)) is None
