"""Runs seeds in a child process, and starts another after each crash or hang."""

import argparse
import ctypes
import faulthandler
import gc
import mmap
import os
import random
import resource
import signal
import sys
import traceback
import warnings

from . import modes
from .sources import Sources

SPARE_MEMORY = 256 << 20


class Progress(ctypes.Structure):
    """What the parent can still read when the child is dead."""

    _fields_ = (
        *((name, ctypes.c_int64) for name in ("seed", "calls", "returned", "faults")),
        ("mode", ctypes.c_char * 40),
    )


def limit_memory():
    """Makes large allocations fail, where they would take long to fill. ASan has options of its own for that."""
    if "max_allocation_size_mb" not in os.environ.get("ASAN_OPTIONS", ""):
        with open("/proc/self/statm") as file:
            limit = int(file.read().split()[0]) * mmap.PAGESIZE + SPARE_MEMORY
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def report(sources, progress, what):
    progress.faults += 1
    call = repr(sources.call(progress.seed))[:1500]
    print(f"FAULT at seed {progress.seed}, {progress.mode.decode()}: {what[:400]}\n    {call}", flush=True)


def work(sources, progress, options):
    def note(mode):
        progress.mode = mode.encode()
        progress.calls += 1
        signal.setitimer(signal.ITIMER_PROF, options.patience)  # CPU time, so that a busy machine causes no alarm.

    faulthandler.register(signal.SIGPROF, chain=True)
    limit_memory()
    while progress.calls < options.calls:
        call = sources.call(progress.seed)
        try:
            if options.only in call.name:
                progress.returned += modes.run(random.Random(f"modes {progress.seed}"), call, note)
        except modes.Fault as fault:
            report(sources, progress, str(fault))
        except modes.OutOfMemory:
            progress.seed += 1
            return
        progress.seed += 1


def supervise(sources, progress, options):
    while progress.calls < options.calls:
        if (child := os.fork()) == 0:
            try:
                work(sources, progress, options)
                os._exit(0)
            except BaseException:
                traceback.print_exc()
                os._exit(2)
        if code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
            report(sources, progress, "a hang" if code == -signal.SIGPROF else f"exit code {code}")
            progress.seed += 1


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--calls", type=int, default=1, help="how many to make; 1 replays a seed, without a child")
    parser.add_argument("--only", default="", help="skips the calls that lack this in their name")
    parser.add_argument("--patience", type=float, default=120, help="the seconds of CPU time that make a hang")
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    sources, progress = Sources(), Progress.from_buffer(mmap.mmap(-1, ctypes.sizeof(Progress)))
    assert "tensorflow" not in sys.modules
    gc.freeze()
    progress.seed = options.seed
    (work if options.calls == 1 else supervise)(sources, progress, options)
    seeds = progress.seed - options.seed
    print(f"{progress.calls} calls from {seeds} seeds, of which {progress.returned} returned: {progress.faults} faults")
    return progress.faults > 0


sys.exit(main())
