"""Rewrites the measured part of docs/performance.md, and the README's chart."""

import importlib.metadata
import re
import statistics
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from . import limits
from .job import AVX2, INTERFACES, ONE_THREAD, SUBJECT, Job
from .measure import Comparison
from .report import summarize
from .worker import default_environment

DOCS = Path(__file__).parents[1] / "docs"
SUITES = "sweep", "programs", "traced", "ragged"
WORST_SHOWN = 12
PEER_PACKAGES = {
    "TensorFlow": "tensorflow-cpu",
    "PyTorch": "torch",
    "JAX": "jax",
    "NumPy": "numpy",
    "Awkward": "awkward",
}


class Work(NamedTuple):
    """A row of the table, with its targets for the geometric mean and the worst case."""

    title: str
    includes: Callable[[Job], bool]
    targets: tuple[float, float] | None


def _ops(size: str) -> Callable[[Job], bool]:
    return lambda job: (job.group, job.size) == ("ops", size)


SWEPT = (
    Work("Ops on about 100 elements", _ops("small"), (5, 1.5)),
    Work("Ops on about 10⁵ elements", _ops("medium"), (3, 1)),
    Work("Ops on about 10⁷ elements", _ops("large"), (2, 0.9)),
    Work("Matrix products, convolutions", lambda job: job.group == "products", (1.2, 0.85)),
    Work("Factorisations, FFT", lambda job: job.group == "solvers", None),
    Work("Conversion, rows, variable updates", lambda job: job.group == "handling", None),
)
PROGRAMS = (
    Work("Eager programs", lambda job: job.suite == "programs", (3, 1.2)),
    Work("Traced programs", lambda job: job.suite == "traced" and job.interface == "function", (2, 0.5)),
    Work("Tracing and the first call", lambda job: job.interface == "first", None),
    Work("Ragged ops", lambda job: job.suite == "ragged", (50, 5)),
)


def _members(
    comparisons: list[Comparison], work: Work, interface: str = "", subject: str = SUBJECT
) -> list[Comparison]:
    """By default, through the interface that the row's targets are for."""
    interface = interface or ("eager" if work in SWEPT else "")
    ours = (each for each in comparisons if each.subject == subject and work.includes(each.job))
    return [each for each in ours if interface in ("", each.job.interface)]


def _times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.1f}x" if ratio >= 4 else f"{ratio:.2f}x"


def _cell(members: list[Comparison]) -> str:
    summary = summarize(members) if members else None
    return f"{_times(summary.mean)} ({_times(summary.worst.ratio)})" if summary else ""


def _table(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _main_table(comparisons: list[Comparison]) -> str:
    rows = []
    for work in (*SWEPT, *PROGRAMS):
        members = _members(comparisons, work)
        target = "{}x ({}x)".format(*work.targets) if work.targets else ""
        rest = [each for each in members if not each.is_at_limit]
        shares = [each.share for each in members if each.share]
        share = f"{statistics.median(shares):.0%}" if 2 * len(shares) > len(members) else ""
        at_limit = f"{len(members) - len(rest)} of {len(members)}"
        others = _times(summarize(rest).mean) if 0 < len(rest) < len(members) else ""
        rows.append([work.title, _cell(members), target, share, at_limit, others])
    return _table(["Work", "Measured", "Target", "Median share of the limit", "At the limit", "Mean of the rest"], rows)


def _interface_table(comparisons: list[Comparison]) -> str:
    ways = [(interface, SUBJECT) for interface in INTERFACES[1:]] + [("eager", AVX2), ("eager", ONE_THREAD)]
    rows = [[work.title, *(_cell(_members(comparisons, work, *way)) for way in ways)] for work in SWEPT[:-1]]
    return _table(["Work", "NumPy in and out", "Under a tape", "In `tf.function`", "AVX2 alone", "One thread"], rows)


def _worst_table(comparisons: list[Comparison]) -> str:
    missed = (
        each
        for work in (*SWEPT, *PROGRAMS)
        for each in _members(comparisons, work)
        if work.targets and each.ratio < work.targets[1] and not each.is_at_limit
    )
    rows = [
        [
            f"`{each.job.text or each.job.name}`".replace("|", r"\|"),
            each.job.group or each.job.suite,
            each.job.size,
            _times(each.ratio),
            each.peer,
            f"{each.share:.0%}" if each.share else "",
        ]
        for each in sorted(missed, key=lambda each: each.ratio)
    ]
    table = _table(["Case", "Kind", "Size", "Ratio", "Fastest peer", "Share of the limit"], rows[:WORST_SHOWN])
    return f"{len(rows)} cases of the first table miss their row's worst-case target. The slowest are:\n\n{table}"


def _machine(seed: int) -> str:
    processor = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    versions = ", ".join(f"{name} {importlib.metadata.version(package)}" for name, package in PEER_PACKAGES.items())
    sharing = subprocess.check_output([sys.executable, "-m", f"{__package__}.sharing"], env=default_environment())
    text = f"Seed {seed}, on {limits.THREADS} cores of an {processor}, against {versions}. {limits.description()}"
    return "\n\n".join(textwrap.fill(each, 120) for each in (text, sharing.decode()))


def _draw_chart(comparisons: list[Comparison], path: Path) -> None:
    import matplotlib
    import matplotlib.figure
    import numpy as np

    works = [work for work in (*SWEPT, *PROGRAMS) if work.targets]
    figure = matplotlib.figure.Figure((8, 3.8), layout="constrained")
    axes, jitter = figure.subplots(), np.random.default_rng(0)
    for row, work in enumerate(works):
        members = _members(comparisons, work)
        heights, mean = row + jitter.uniform(-0.22, 0.22, len(members)), summarize(members).mean
        axes.scatter([each.ratio for each in members], heights, 9, "#4c78a8", alpha=0.45, linewidths=0)
        axes.vlines(mean, row - 0.32, row + 0.32, "#c2410c", linewidth=2.5)
        axes.text(
            1.01, row, _times(mean), color="#c2410c", weight="bold", va="center", transform=axes.get_yaxis_transform()
        )
    axes.axvline(1, color="0.3", linewidth=1)
    axes.set(
        xscale="log", xlabel="Speed as a multiple of the fastest peer. A dot is a case, and a bar the geometric mean."
    )
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(works)), [work.title for work in works])
    axes.invert_yaxis()
    axes.spines[["top", "right", "left"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": SUBJECT}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def publish(comparisons: list[Comparison], seed: int) -> None:
    """Replaces what stands between each pair of `<!-- name -->` and `<!-- end -->` lines."""
    parts = {
        "results": _main_table(comparisons),
        "interfaces": _interface_table(comparisons),
        "machine": _machine(seed),
        "worst": _worst_table(comparisons),
    }
    page = DOCS / "performance.md"
    pattern = r"(?s)<!-- (\w+) -->.*?<!-- end -->"
    page.write_text(re.sub(pattern, lambda old: f"<!-- {old[1]} -->\n{parts[old[1]]}\n<!-- end -->", page.read_text()))
    _draw_chart(comparisons, DOCS / "speed.svg")
