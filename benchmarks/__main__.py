"""Times tfcompat and its peers, each in its own process, and prints speed as a ratio to the fastest peer."""

import argparse
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path

from . import report, startup
from .job import AWKWARD, INTERFACES, LIBRARIES, SIZES, SUBJECT, XLA, Job, Outcomes
from .worker import SUITES, run_in_new_process


def _some_of(choices: tuple[str, ...]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(choices):
            raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))}: choose from {', '.join(choices)}")
        return [choice for choice in choices if choice in text.split(",")]

    return parse


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--suite", choices=[*SUITES, "import"], default="ops")
    parser.add_argument("--only", metavar="REGEX", default="", help="run the cases whose name matches")
    parser.add_argument("--sizes", type=_some_of(SIZES), default=SIZES, help=f"any of {','.join(SIZES)}")
    parser.add_argument(
        "--interface",
        type=_some_of(INTERFACES),
        default=["eager"],
        help="any of eager (tensors in and out; the default), numpy (arrays in and out), gradient (under a tape), "
        "function (traced)",
    )
    parser.add_argument(
        "--libraries", type=_some_of(LIBRARIES), default=LIBRARIES, help=f"any of {','.join(LIBRARIES)}"
    )
    parser.add_argument("--seed", type=int, default=0, help="seeds the input values")
    parser.add_argument(
        "--reuse-peers", metavar="FILE", type=Path, help="take peers' times from FILE, and add those that it lacks"
    )
    return parser.parse_args()


def _measure(jobs: list[Job], libraries: list[str], saved_peers: Path | None) -> Outcomes:
    saved: Outcomes = json.loads(saved_peers.read_text()) if saved_peers and saved_peers.exists() else {}
    outcomes: Outcomes = {}
    references: dict[str, object] = {}
    for library in libraries:
        known = outcomes[library] = {} if library == SUBJECT else saved.setdefault(library, {})
        known.update({job.key: None for job in jobs if not job.suits(library)})
        if missing := [job for job in jobs if job.key not in known]:
            print(f"{library}: {len(missing)} cases", file=sys.stderr)
            known.update(run_in_new_process(library, missing, references))
            if saved_peers and library != SUBJECT:
                saved_peers.write_text(json.dumps(saved))
        references = {key: each["samples"] for key, each in known.items() if each and "samples" in each} | references
    return outcomes


def main() -> int:
    options = _parse_arguments()
    if options.suite == "import":
        startup.report([library for library in options.libraries if library not in (XLA, AWKWARD)])
        return 0
    every_job = SUITES[options.suite].jobs(options.interface, options.sizes, options.seed)
    jobs = [job for job in every_job if re.search(options.only, job.name)]
    if not jobs:
        sys.exit(f"no case matches {options.only!r}")
    outcomes = _measure(jobs, options.libraries, options.reuse_peers)
    report.print_comparisons(jobs, outcomes)
    return int(SUBJECT in report.print_failures(jobs, outcomes))


if __name__ == "__main__":
    sys.exit(main())
