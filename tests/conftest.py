"""Settings that must be in place before any test imports TensorFlow or defines a property."""

import os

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
