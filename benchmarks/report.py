"""Prints each job's speed relative to its fastest peer, worst first, and a summary."""

import collections
import statistics
from typing import NamedTuple

from .job import PEERS, SUBJECT, Job, Outcomes
from .measure import Comparison, objection


class Summary(NamedTuple):
    cases: int
    mean: float
    worst: Comparison  # of those that are not at the machine's limit, if there are any
    at_limit: int
    ceiling: float  # The mean if each case with a known limit ran at it.


def summarize(comparisons: list[Comparison]) -> Summary:
    unfinished = [each for each in comparisons if not each.is_at_limit]
    best_ratios = (each.ratio / min(each.share or 1, 1) for each in comparisons)
    return Summary(
        len(comparisons),
        statistics.geometric_mean(each.ratio for each in comparisons),
        min(unfinished or comparisons, key=lambda each: each.ratio),
        len(comparisons) - len(unfinished),
        statistics.geometric_mean(best_ratios),
    )


def _duration(seconds: float) -> str:
    scale, unit = (1e9, "ns") if seconds < 1e-6 else (1e6, "us") if seconds < 1e-3 else (1e3, "ms")
    return f"{seconds * scale:6.1f} {unit}"


def print_comparisons(comparisons: list[Comparison]) -> None:
    print(f"{'ratio':>8}{'limit':>6}{SUBJECT:>10}  {'fastest peer':<21}{'interface':<10}{'size':<7}case")
    groups = collections.defaultdict(list)
    for each in comparisons:
        job, share = each.job, f"{each.share:.0%}" if each.share else ""
        groups[job.group or job.suite, job.interface if each.subject == SUBJECT else each.subject, job.size].append(
            each
        )
        if each.subject == SUBJECT:
            times = f"{_duration(each.seconds)}  {_duration(each.peer_seconds)} {each.peer:<11}"
            print(f"{each.ratio:7.2f}x{share:>6} {times}{job.interface:<10}{job.size:<7}{job.text or job.name}")
    print(f"\n{'':<32}{'cases':>5}{'at limit':>9}{'mean':>9}{'ceiling':>9}{'worst':>9}")
    for group, members in sorted(groups.items()):
        cases, mean, worst, at_limit, ceiling = summarize(members)
        figures = f"{cases:>5}{at_limit:>9}{mean:>8.2f}x{ceiling:>8.2f}x{worst.ratio:>8.2f}x"
        print(f"{' '.join(group):<32}{figures}  {worst.job.text or worst.job.name}")


def print_failures(jobs: list[Job], outcomes: Outcomes, shows_peers: bool) -> int:
    """Returns the number of jobs that tfcompat failed, or on which no peer agreed with it."""
    failures = 0
    for job in jobs:
        objections = {name: objection(job, outcomes, name) for name in outcomes if outcomes[name].get(job.key)}
        peers = [objections[peer] for peer in PEERS if "samples" in (outcomes.get(peer, {}).get(job.key) or {})]
        has_failed = bool(objections.get(SUBJECT) or (peers and all(peers)))
        failures += has_failed
        for library, text in objections.items():
            if text and (has_failed or shows_peers):
                case = f"{job.text or job.name} ({job.interface}, {job.size})"
                print(f"{'FAILED' if has_failed else 'not counted'}: {library}, {case}: {text[:150]!r}")
    return failures
