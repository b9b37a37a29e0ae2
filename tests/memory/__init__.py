"""Trials of memory: failing allocations, long runs, and input past the limits. Each needs a process of its own."""

import os
import resource
import subprocess
import sys
from pathlib import Path


def cap_memory(spare_bytes):
    """Lets the address space of this process grow by no more than this."""
    with open("/proc/self/statm") as sizes:
        used = int(sizes.read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + spare_bytes, resource.getrlimit(resource.RLIMIT_AS)[1]))


def run_trial(module, *arguments, **settings):
    """Runs a module of this package as a program, which must succeed, and returns what it printed."""
    path = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    command = [sys.executable, "-X", "faulthandler", "-m", f"memory.{module}", *arguments]
    environment = os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"} | settings
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout
