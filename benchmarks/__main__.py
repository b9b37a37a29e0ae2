"""Times tfcompat and its peers, each in its own process, and prints speed as a ratio to the fastest peer."""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path

from . import measure, publish, report, startup
from .job import AWKWARD, INTERFACES, LIBRARIES, PEERS, SIZES, SUBJECT, XLA
from .worker import SUITES


def _some_of(choices: tuple[str, ...]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(choices):
            raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))}: choose from {', '.join(choices)}")
        return [choice for choice in choices if choice in text.split(",")]

    return parse


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--suite", choices=[*SUITES, "import"], default="sweep")
    parser.add_argument(
        "--publish", action="store_true", help="run all that docs/performance.md and the chart show, and redraw both"
    )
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
        "--libraries", type=_some_of(LIBRARIES), default=(SUBJECT, *PEERS), help=f"any of {','.join(LIBRARIES)}"
    )
    parser.add_argument("--seed", type=int, default=0, help="seeds the draws and the input values")
    parser.add_argument("--verbose", action="store_true", help="say why a peer was not counted")
    parser.add_argument(
        "--reuse-peers", metavar="FILE", type=Path, help="take peers' times from FILE, and add those that it lacks"
    )
    return parser.parse_args()


def main() -> int:
    options = _parse_arguments()
    if options.suite == "import":
        startup.report([library for library in options.libraries if library not in (XLA, AWKWARD)])
        return 0
    if options.publish:
        options.interface, options.sizes, options.libraries, options.only = INTERFACES, SIZES, LIBRARIES, ""
    suites = publish.SUITES if options.publish else [options.suite]
    every_job = (job for name in suites for job in SUITES[name].jobs(options.interface, options.sizes, options.seed))
    jobs = [job for job in every_job if re.search(options.only, f"{job.group} {job.text or job.name}")]
    if not jobs:
        sys.exit(f"no case matches {options.only!r}")
    outcomes = measure.measure(jobs, list(dict.fromkeys([SUBJECT, *options.libraries])), options.reuse_peers)
    comparisons = measure.compare(jobs, outcomes)
    report.print_comparisons(comparisons)
    if report.print_failures(jobs, outcomes, options.verbose):
        return 1
    if options.publish:
        publish.publish(comparisons, options.seed)
    return 0


if __name__ == "__main__":
    sys.exit(main())
