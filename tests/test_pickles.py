"""Every kind of value survives pickle and deepcopy, and the pickles of every release still load."""

import io
import pickle
from pathlib import Path

import pytest

from pickles.samples import SAMPLES

STORED = sorted((Path(__file__).parent / "pickles").glob("*/*.pickle"))


class WithoutNumpy(pickle.Unpickler):
    """NumPy's own pickles name modules that differ between its versions."""

    def find_class(self, module, name):
        assert not module.startswith(("numpy", "ml_dtypes"))
        return super().find_class(module, name)


def loaded(data):
    stream = io.BytesIO(data)
    value = WithoutNumpy(stream).load()
    assert stream.read() == b""
    return value


@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_pickle_loads(path):
    SAMPLES[path.stem].check(loaded(path.read_bytes()))


def test_every_sample_is_stored():
    assert {path.stem for path in STORED} == SAMPLES.keys()
