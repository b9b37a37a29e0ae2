"""Runs a Python program with `import tensorflow` meaning tfcompat, or lists what it needs that tfcompat lacks."""

from __future__ import annotations

import argparse
import importlib.util
import os
import runpy
import sys
from pathlib import Path

from tfcompat._switch import install

_USAGE = """%(prog)s SCRIPT [ARGUMENT ...]
       %(prog)s -m MODULE [ARGUMENT ...]
       %(prog)s --check PATH [PATH ...]"""


def _run_script(script: str) -> None:
    if not getattr(sys.flags, "safe_path", sys.flags.isolated):
        sys.path[0] = os.path.dirname(os.path.realpath(script))
    # With an absolute path, AutoGraph still finds the source after a change of directory.
    runpy.run_path(os.path.abspath(script), run_name="__main__")


def main() -> int:
    parser = argparse.ArgumentParser("python -m tfcompat", _USAGE, __doc__, allow_abbrev=False)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("-m", action="store_true", dest="is_module", help="run a module, as python -m does")
    mode.add_argument(
        "--check",
        action="store_true",
        help="read scripts, notebooks and folders without running them; "
        "exit with 0 if no name is lacking, 1 if some are, and 2 if a file cannot be read",
    )
    parser.add_argument("target", metavar="SCRIPT, MODULE or PATH")
    # What follows the target is the program's, whatever it looks like.
    words = sys.argv[1:]
    end = next((index + 1 for index, word in enumerate(words) if not word.startswith("-")), len(words))
    options = parser.parse_args(words[:end])
    sys.argv = [options.target, *words[end:]]

    install()
    if options.check:
        from tfcompat._check import check

        return check(map(Path, sys.argv))
    if options.is_module:
        package = options.target.partition(".")[0]
        if not package or importlib.util.find_spec(package) is None:
            parser.error(f"no module is named {options.target}")
        runpy.run_module(options.target, run_name="__main__", alter_sys=True)
    elif os.path.exists(options.target):
        _run_script(options.target)
    else:
        parser.error(f"there is no file {options.target}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
