"""Runs jobs in every library, and pairs tfcompat's time for each with that of the fastest peer that agrees."""

import json
import math
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from . import limits, samples
from .job import PEERS, SUBJECT, VARIANTS, Job, Outcomes
from .worker import run_in_new_process


class Comparison(NamedTuple):
    job: Job
    subject: str  # tfcompat, or a variant of it
    seconds: float
    least_seconds: float
    peer_seconds: float
    peer: str

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def share(self) -> float:
        """Of the machine's limit."""
        return self.least_seconds / self.seconds

    @property
    def is_at_limit(self) -> bool:
        return self.share >= limits.FINISHED_SHARE


def objection(job: Job, outcomes: Outcomes, library: str, subject: str = SUBJECT) -> str | None:
    """Why a library that ran a job does not count, if it does not."""
    theirs, ours = outcomes[library].get(job.key) or {}, outcomes[subject].get(job.key) or {}
    if "samples" in theirs and "samples" in ours:
        return samples.difference(theirs["samples"], ours["samples"])
    return theirs.get("error")


def _fastest_peer(job: Job, outcomes: Outcomes, subject: str = SUBJECT) -> tuple[float, str]:
    ran = (peer for peer in PEERS if outcomes.get(peer, {}).get(job.key))
    counted = (peer for peer in ran if not objection(job, outcomes, peer, subject))
    return min(((outcomes[peer][job.key]["seconds"], peer) for peer in counted), default=(math.inf, ""))


def measure(jobs: list[Job], libraries: list[str], saved_peers: Path | None) -> Outcomes:
    outcomes: Outcomes = json.loads(saved_peers.read_text()) if saved_peers and saved_peers.exists() else {}
    work = {}
    for library in libraries:
        known = outcomes.setdefault(library, {})
        work[library] = [job for job in jobs if job.suits(library) and job.key not in known]
    with tqdm(total=sum(map(len, work.values())), unit="case", disable=None, mininterval=1) as progress:
        for library, missing in work.items():
            progress.set_description(library)
            rivals = [_fastest_peer(job, outcomes)[0] if library in PEERS else math.inf for job in missing]
            for job, outcome in zip(missing, run_in_new_process(library, missing, rivals), strict=True):
                outcomes[library][job.key] = outcome
                progress.update()
            if saved_peers and library in PEERS and missing:
                saved_peers.write_text(json.dumps({peer: outcomes[peer] for peer in PEERS if peer in outcomes}))
    return outcomes


def compare(jobs: list[Job], outcomes: Outcomes) -> list[Comparison]:
    """Worst first."""
    found = []
    for subject in (name for name in (SUBJECT, *VARIANTS) if name in outcomes):
        for job in jobs:
            ours, (seconds, peer) = outcomes[subject].get(job.key) or {}, _fastest_peer(job, outcomes, subject)
            if peer and "seconds" in ours:
                found.append(Comparison(job, subject, ours["seconds"], ours.get("least_seconds", 0), seconds, peer))
    return sorted(found, key=lambda each: each.ratio)
