"""How many threads ops use. The settings may change at any time, and 0 leaves the choice to the library."""

from __future__ import annotations

from operator import index

from tfcompat._core import set_pool_size

_intra_op_threads = 0
_inter_op_threads = 0


def _thread_count(num_threads: int) -> int:
    count = index(num_threads)
    if count < 0:
        raise ValueError(f"num_threads cannot be negative, but is {count}")
    return count


def get_intra_op_parallelism_threads() -> int:
    """Returns the number of threads that was set for one op to use, or 0."""
    return _intra_op_threads


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """Sets the number of threads that one op may use. With 0 it follows the CPU affinity and cgroup limits."""
    global _intra_op_threads
    count = _thread_count(num_threads)
    set_pool_size(count)
    _intra_op_threads = count


def get_inter_op_parallelism_threads() -> int:
    """Returns the limit that was set on the number of ops that run at once, or 0."""
    return _inter_op_threads


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """Limits the number of ops that run at once. A call runs its ops one by one, which is within any limit."""
    global _inter_op_threads
    _inter_op_threads = _thread_count(num_threads)
