"""Times one library's jobs, in a process that imports no other library under test."""

import json
import os
import subprocess
import sys
import timeit
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import applications, libraries, limits, networks, programs, ragged, random_cases, samples, sparse, sweep, traced
from .job import AVX2, SUBJECT, Job, Outcome, Timed

_PROGRAMS = {"programs": programs, "traced": traced, "networks": networks, "applications": applications}
SUITES: dict[str, Any] = {"sweep": sweep, "random": random_cases, "ragged": ragged, "sparse": sparse, **_PROGRAMS}
# Seconds spent on one job, in about `ROUNDS` rounds of which the best counts.
OP_BUDGETS = {"small": 0.008, "medium": 0.02, "large": 0.06}
PROGRAM_BUDGETS = {"small": 0.1, "medium": 0.2, "large": 0.4}
ROUNDS = 6
FAR_BEHIND = 3  # times the best peer so far


def best_seconds(timed: Timed, budget: float, rival: float = float("inf")) -> float:
    # Bound as locals, so that the loop pays for no global look-ups.
    setup = "; ".join(f"{name} = _names['{name}']" for name in timed.names)
    timer = timeit.Timer(timed.statement, setup, globals={"_names": timed.names})
    calls, rounds, spent, best = 1, 0, 0.0, float("inf")
    while spent < budget or (rounds < 3 and spent < 3 * budget):
        seconds = timer.timeit(calls)
        rounds, spent, best = rounds + 1, spent + seconds, min(best, seconds / calls)
        if best > FAR_BEHIND * rival and spent > budget / 3:
            break
        calls = max(1, int(budget / ROUNDS / max(best, 1e-8)))
    return best


def measure(job: Job, name: str, rival: float) -> Outcome:
    try:
        timed = SUITES[job.suite].prepare(job, libraries.load(name))
        if timed is None:
            return None
        outcome: dict[str, Any] = {"samples": [samples.take(np.asarray(result)) for result in timed.results()]}
        budgets = PROGRAM_BUDGETS if job.suite in _PROGRAMS else OP_BUDGETS
        outcome["seconds"] = best_seconds(timed, budgets[job.size], rival)
        if name == SUBJECT:
            is_bound = job.size != "small"  # A small case costs its call, not its work.
            outcome["least_seconds"] = limits.least_seconds(timed.flops, timed.bytes_moved) if is_bound else 0
        return outcome
    except Exception as error:  # reported with the results, so that one case does not cost the run
        return {"error": f"{type(error).__name__}: {error}"}


def run_in_new_process(library: str, jobs: list[Job], rivals: list[float]) -> Iterator[Outcome]:
    """Each job's outcome in turn. If the library kills its process, the rest run in another."""
    work = list(zip(jobs, rivals, strict=True))
    environment = default_environment() | ({"TFCOMPAT_ISA": AVX2} if library == AVX2 else {})
    while work:
        reader, writer = os.pipe()
        command = [sys.executable, "-m", __name__, library, str(writer)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, pass_fds=[writer]) as process:
            os.close(writer)
            process.stdin.write(json.dumps(work).encode())
            process.stdin.close()
            with open(reader) as lines:
                for line in lines:
                    del work[0]
                    yield json.loads(line)
        if process.returncode > 0:
            sys.exit(f"{library} could not be run")
        if work:
            del work[0]
            yield {"error": f"killed by signal {-process.returncode}"}


def default_environment() -> dict[str, str]:
    """Without the settings that would pick OpenBLAS's kernels for it."""
    kept = {name: value for name, value in os.environ.items() if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    return {**kept, "TF_CPP_MIN_LOG_LEVEL": "3"}


def main(library: str, descriptor: int) -> None:
    work = json.load(sys.stdin)
    libraries.load(library)
    warnings.simplefilter("ignore")
    with open(descriptor, "w") as outcomes:
        for fields, rival in work:
            print(json.dumps(measure(Job(*fields), library, rival)), file=outcomes, flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
