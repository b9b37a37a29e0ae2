"""Trials of memory: failing allocations, long runs, and input past the limits. Each needs a process of its own."""

import os
import subprocess
import sys
from pathlib import Path


def run_trial(module, *arguments, **settings):
    """Runs a module of this package as a program, which must succeed, and returns what it printed."""
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    command = [sys.executable, "-X", "faulthandler", "-m", f"memory.{module}", *arguments]
    environment = os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"} | settings
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout
