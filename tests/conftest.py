"""Settings that must be in place before any test imports TensorFlow or defines a property."""

import os
import sys
import types

import pytest
from hypothesis import HealthCheck, settings

# oneDNN changes TensorFlow's rounding and its errors from one processor to the next.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

settings.register_profile(
    "quick", max_examples=100, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

pytest.register_assert_rewrite("table.compare")


class AbsentTensorFlow(types.ModuleType):
    """Can be imported, and skips each test at the point where it asks TensorFlow something."""

    def __getattr__(self, name):
        if name.startswith("_") and name != "__path__":  # Tools look for such names in every module.
            raise AttributeError(name)
        pytest.skip("needs TensorFlow")


def pytest_addoption(parser):
    parser.addoption("--without-tensorflow", action="store_true", help="skip what needs TensorFlow, instead of failing")


def pytest_configure(config):
    if config.getoption("without_tensorflow"):
        sys.modules["tensorflow"] = AbsentTensorFlow("tensorflow")
