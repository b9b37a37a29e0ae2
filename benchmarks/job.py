"""What the command asks of a worker process, and what comes back."""

from collections.abc import Callable
from typing import Any, NamedTuple

SUBJECT = "tfcompat"
# tfcompat again, held back. These run only eager jobs, and are never peers.
VARIANTS = ONE_THREAD, AVX2 = "one-thread", "avx2"
XLA = "xla"  # TensorFlow with `jit_compile`, which runs only traced programs.
AWKWARD = "awkward"  # It runs only the ragged suite.
# In the order they run. The likely winners are first, since a peer that is far behind is timed only briefly.
PEERS = ("torch", "numpy", "jax", XLA, "tensorflow", AWKWARD)
LIBRARIES = (SUBJECT, *VARIANTS, *PEERS)
SIZES = ("small", "medium", "large")
INTERFACES = ("eager", "numpy", "gradient", "function")


class Job(NamedTuple):
    """One case at one size, through one interface."""

    suite: str
    interface: str
    size: str
    name: str
    seed: int
    group: str = ""  # The row of the report that it counts in, if not its suite's.
    text: str = ""  # What to show in place of its name.

    @property
    def key(self) -> str:
        return "/".join(map(str, self[:5]))

    def suits(self, library: str) -> bool:
        """Whether the library runs this kind of job."""
        if library in VARIANTS:
            return self.interface == "eager" and self.group in ("ops", "products")
        if self.suite == "ragged":
            return library in ("tensorflow", AWKWARD, SUBJECT)
        return self.suite == "traced" if library == XLA else library != AWKWARD


class Timed(NamedTuple):
    """A statement for `timeit` with the names it uses, and a way to get its results as arrays."""

    statement: str
    names: dict[str, Any]
    results: Callable[[], list[Any]]
    # The work that no library can avoid, where it is known. Float64 operations count twice.
    flops: float = 0
    bytes_moved: tuple[int, int] = (0, 0)  # read, and written


# Plain JSON. One library's outcome holds "seconds" and "samples", or else "error"; it is None where the library has
# no such operation. tfcompat's also holds "least_seconds", which is the machine's limit, or zero where that is unknown.
Outcome = dict[str, Any] | None
# By library, then by job key.
Outcomes = dict[str, dict[str, Outcome]]
