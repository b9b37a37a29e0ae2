"""The inputs and right results of the table's calls, which can be carried to a Python that TensorFlow has no build for.

`python tests/answers.py` records them in the folder that TABLE_ANSWERS names, and the tests read them from there.
"""

import functools
import os
import pickle
from pathlib import Path

from table import FAMILIES, parameters
from table.compare import expected_arrays
from table.row import Row

FOLDER = os.environ.get("TABLE_ANSWERS")


@functools.cache
def _numbers():
    """Names would not do, since long ones are cut short."""
    cases = (case for family in FAMILIES for row in family.ROWS for case in row.value_cases())
    return {case: number for number, case in enumerate(cases)}


def _path(case):
    return Path(FOLDER, f"{_numbers()[case]}.pickle")


def _computed(case):
    arrays = case.arrays()
    return arrays, expected_arrays(case, arrays)


def inputs_and_answers(case):
    return pickle.loads(_path(case).read_bytes()) if FOLDER else _computed(case)


if __name__ == "__main__":
    Path(FOLDER).mkdir()
    for parameter in parameters(Row.value_cases):
        (case,) = parameter.values
        _path(case).write_bytes(pickle.dumps(_computed(case)))
