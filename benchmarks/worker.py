"""Checks and times one library's jobs, in a process that imports no other library under test."""

import json
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from typing import Any

import numpy as np

from . import applications, libraries, networks, ops, programs, ragged, random_cases, sparse, traced
from .job import Job, Outcome, Timed

_PROGRAMS = {"programs": programs, "traced": traced, "networks": networks, "applications": applications}
SUITES: dict[str, Any] = {suite.name: suite for suite in ops.SUITES}
SUITES |= {"random": random_cases, "ragged": ragged, "sparse": sparse, **_PROGRAMS}
# Seconds spent on one job, in about `ROUNDS` rounds of which the best counts.
OP_BUDGETS = {"small": 0.015, "medium": 0.025, "large": 0.08}
PROGRAM_BUDGETS = {"small": 0.1, "medium": 0.2, "large": 0.4}
ROUNDS = 6
SAMPLES = 256
# Wide enough for float16, and for peers whose long float32 sums drift.
TOLERANCE = 5e-3


def sample(array: np.ndarray) -> dict[str, Any]:
    """Enough of a result to tell a wrong one, small enough to pass between processes."""
    values = array.flat[np.random.default_rng(0).integers(array.size, size=SAMPLES)]
    parts = np.concatenate([values.real, values.imag]) if array.dtype.kind == "c" else values
    return {"type": f"{array.dtype}{list(array.shape)}", "values": parts.astype(float).tolist()}


def check(samples: list[dict[str, Any]], reference: list[dict[str, Any]]) -> None:
    for got, want in zip(samples, reference, strict=True):
        if got["type"] != want["type"]:
            raise ValueError(f"result is {got['type']}, not {want['type']}")
        error = np.abs(np.subtract(got["values"], want["values"])).max()
        allowed = 0 if want["type"].startswith(("int", "uint")) else TOLERANCE * np.abs(want["values"]).max()
        if not error <= allowed:
            raise ValueError(f"result is off by {error:.3g}")


def best_seconds(timed: Timed, budget: float) -> float:
    # Bound as locals, so that the loop pays for no global look-ups.
    setup = "; ".join(f"{name} = _names['{name}']" for name in timed.names)
    timer = timeit.Timer(timed.statement, setup, globals={"_names": timed.names})
    calls, rounds, spent, best = 1, 0, 0.0, float("inf")
    while spent < budget or (rounds < 3 and spent < 3 * budget):
        seconds = timer.timeit(calls)
        rounds, spent, best = rounds + 1, spent + seconds, min(best, seconds / calls)
        calls = max(1, int(budget / ROUNDS / max(best, 1e-8)))
    return best


def measure(job: Job, library: libraries.Library, reference: list[dict[str, Any]] | None) -> Outcome:
    try:
        timed = SUITES[job.suite].prepare(job, library)
        if timed is None:
            return None
        samples = [sample(np.asarray(result)) for result in timed.results()]
        if reference is not None:
            check(samples, reference)
        budgets = PROGRAM_BUDGETS if job.suite in _PROGRAMS else OP_BUDGETS
        return {"seconds": best_seconds(timed, budgets[job.size]), "samples": samples}
    except Exception as error:  # reported with the results, so that one case does not cost the run
        return {"error": f"{type(error).__name__}: {error}"}


def run_in_new_process(library: str, jobs: list[Job], references: dict[str, Any]) -> dict[str, Outcome]:
    """Outcomes by job key. A job with no entry in `references` is not checked."""
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder, "exchange.json")
        exchange.write_text(json.dumps([(job, references.get(job.key)) for job in jobs]))
        subprocess.run([sys.executable, "-m", __name__, library, exchange], env=default_environment(), check=True)
        return json.loads(exchange.read_text())


def default_environment() -> dict[str, str]:
    """Without the settings that would pick OpenBLAS's kernels for it."""
    kept = {name: value for name, value in os.environ.items() if name not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")}
    return {**kept, "TF_CPP_MIN_LOG_LEVEL": "3"}


def main(library_name: str, exchange: Path) -> None:
    library = libraries.load(library_name)
    work = [(Job(*fields), reference) for fields, reference in json.loads(exchange.read_text())]
    exchange.write_text(json.dumps({job.key: measure(job, library, reference) for job, reference in work}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
