"""Short forms of the trials in `memory/`. `.ci/trials/memory` runs them in full."""

import pytest

from memory import run_trial

TABLE = "(?!program)"
LIGHT_PROGRAMS = "program-(assign_add|scatter_add|slice|training|fused$|(loop|branches|custom_gradient)_gradient_of)"


@pytest.mark.parametrize("arguments", [(f"{TABLE}|{LIGHT_PROGRAMS}", "--share=150"), ("program-ra", "--lasting=1")])
def test_each_allocation_may_fail(arguments):
    assert run_trial("failing", *arguments, TFCOMPAT_NO_CACHES="1").endswith(" 0 faults\n")


def test_memory_and_reference_counts_stay_flat():
    assert run_trial("flat", "--share=150", "--repeats=6", TFCOMPAT_NO_CACHES="1").endswith(" 0 faults\n")


def test_input_past_the_limits_is_refused():
    cases = "size|rank|memory|lists|nested_loops|structure_(own_items|convertible_and_itself)"
    assert run_trial("limits", cases).endswith(" 0 faults\n")


def test_a_small_stack_does_not_overflow():
    cases = "kernels|long_(graph|chain_of_objects)|nested_(branches|recorders)|.*_that_(calls|takes|converts)"
    assert run_trial("limits", cases, "--stack=128").endswith(" 0 faults\n")
