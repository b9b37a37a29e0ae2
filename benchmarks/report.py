"""Prints each job's speed relative to its fastest peer, worst first, and a summary per size."""

import statistics
from typing import NamedTuple

from .job import SUBJECT, Job, Outcomes


class Comparison(NamedTuple):
    job: Job
    seconds: float
    peer_seconds: float
    peer: str

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


def _duration(seconds: float) -> str:
    scale, unit = (1e9, "ns") if seconds < 1e-6 else (1e6, "us") if seconds < 1e-3 else (1e3, "ms")
    return f"{seconds * scale:7.1f} {unit}"


def _compare(job: Job, outcomes: Outcomes) -> Comparison | None:
    seconds = {library: (by_key[job.key] or {}).get("seconds") for library, by_key in outcomes.items()}
    ours = seconds.pop(SUBJECT, None)
    peers = [(time, library) for library, time in seconds.items() if time]
    return Comparison(job, ours, *min(peers)) if ours and peers else None


def _group(job: Job) -> str:
    """Matrix products are OpenBLAS's work, so they are summed up apart."""
    return f"{job.interface} {job.size}" + " matmul" * (job.suite == "ops" and job.name.startswith("matmul"))


def print_comparisons(jobs: list[Job], outcomes: Outcomes) -> None:
    comparisons = sorted(filter(None, (_compare(job, outcomes) for job in jobs)), key=lambda each: each.ratio)
    print(f"{'ratio':>8}  {'case':<38}{'interface':<10}{'size':<7}{SUBJECT:>10}  fastest peer")
    for each in comparisons:
        job, times = each.job, f"{_duration(each.seconds)}  {_duration(each.peer_seconds)} {each.peer}"
        print(f"{each.ratio:7.2f}x  {job.name:<38}{job.interface:<10}{job.size:<7}{times}")
    print(f"\n{'':<24}{'cases':>5}{'geometric mean':>16}{'worst':>9}")
    for group in sorted(dict.fromkeys(map(_group, jobs)), key=lambda name: name.endswith("matmul")):
        if members := [each for each in comparisons if _group(each.job) == group]:
            mean, worst = statistics.geometric_mean(each.ratio for each in members), members[0]
            print(f"{group:<24}{len(members):>5}{mean:>15.2f}x{worst.ratio:>8.2f}x  {worst.job.name}")


def print_failures(jobs: list[Job], outcomes: Outcomes) -> set[str]:
    """Returns the libraries that failed a job."""
    failed = set()
    for library, by_key in outcomes.items():
        for job in jobs:
            if error := (by_key[job.key] or {}).get("error"):
                print(f"not timed: {library}, {job.name} ({job.interface}, {job.size}): {error[:200]}")
                failed.add(library)
    return failed
