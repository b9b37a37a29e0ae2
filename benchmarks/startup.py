"""What importing each library costs in time and resident memory, once NumPy is loaded."""

import subprocess
import sys

from .worker import default_environment

REPEATS = 3
PROBE = """
import os, time

def resident():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

{already_loaded}
memory, start = resident(), time.perf_counter()
import {library}
print(time.perf_counter() - start, resident() - memory)
"""


def import_cost(library: str) -> tuple[float, float]:
    """Seconds and bytes, in the fastest of a few new processes."""
    source = PROBE.format(library=library, already_loaded="" if library == "numpy" else "import numpy")
    command = [sys.executable, "-c", source]
    outputs = (subprocess.check_output(command, env=default_environment()).split() for _ in range(REPEATS))
    return min((float(seconds), float(memory)) for seconds, memory in outputs)


def report(libraries: list[str]) -> None:
    costs = {library: import_cost(library) for library in dict.fromkeys(["numpy", *libraries])}
    print(f"{'import':<12}{'time':>11}{'of NumPy':>10}{'memory':>13}")
    for library, (seconds, memory) in costs.items():
        print(f"{library:<12}{seconds * 1e3:>8.1f} ms{seconds / costs['numpy'][0]:>9.2f}x{memory / 2**20:>9.1f} MiB")
