"""What the command asks of a worker process, and what comes back."""

from collections.abc import Callable
from typing import Any, NamedTuple

SUBJECT = "tfcompat"
XLA = "xla"  # TensorFlow with `jit_compile`, which runs only the jobs that are traced.
AWKWARD = "awkward"  # It runs only the ragged suite.
# In the order they run: the first to give a result is the reference for the rest.
LIBRARIES = ("numpy", "tensorflow", XLA, "torch", "jax", AWKWARD, SUBJECT)
SIZES = ("small", "medium", "large")
INTERFACES = ("eager", "numpy", "gradient", "function")
TRACED_INTERFACES = ("function", "first")  # The second is the first call of a new function.


class Job(NamedTuple):
    """One case at one size, through one interface."""

    suite: str
    interface: str
    size: str
    name: str
    seed: int

    @property
    def key(self) -> str:
        return "/".join(map(str, self))

    def suits(self, library: str) -> bool:
        """Whether the library is a peer for this kind of job."""
        if self.suite == "ragged":
            return library in ("tensorflow", AWKWARD, SUBJECT)
        return self.interface in TRACED_INTERFACES if library == XLA else library != AWKWARD


class Timed(NamedTuple):
    """A statement for `timeit` with the names it uses, and a way to get its results as arrays."""

    statement: str
    names: dict[str, Any]
    results: Callable[[], list[Any]]
    # The work that no library can avoid, where it is known. Float64 operations count twice.
    flops: float = 0
    bytes_moved: tuple[int, int] = (0, 0)  # read, and written


# Plain JSON. One library's outcome holds "seconds" and "samples", or else "error"; it is None
# where the library has no such operation.
Outcome = dict[str, Any] | None
# By library, then by job key.
Outcomes = dict[str, dict[str, Outcome]]
