"""`python -m tfcompat --check`: the TensorFlow names that programs use and this package lacks."""

from __future__ import annotations

import functools
import pkgutil
import sys
from collections.abc import Iterable
from pathlib import Path

from tfcompat._check.files import UnreadableError, read_cells, source_files
from tfcompat._check.names import used_names
from tfcompat._switch import ROOT


@functools.cache
def _is_provided(name: str) -> bool:
    """The switch must be on, so that the answer is the one that the program would get."""
    try:
        pkgutil.resolve_name(f"{ROOT}:{name.partition('.')[2]}")
    except AttributeError:
        return False
    return True


def check(paths: Iterable[Path]) -> int:
    """Prints each use of a name that is lacking, and returns the exit status."""
    lacking, files, unread = set(), 0, 0
    for path in dict.fromkeys(file for each in paths for file in source_files(each)):
        try:
            cells = read_cells(path)
        except OSError as error:
            cells = {"": UnreadableError(str(error.strerror))}
        files += 1
        trees = {label: cell for label, cell in cells.items() if not isinstance(cell, UnreadableError)}
        for label in (label for label in cells if label not in trees):
            print(f"{path}:{label}{cells[label]} (not checked)", file=sys.stderr)
        unread += len(trees) < len(cells)
        for label, line, name in used_names(trees):
            if not _is_provided(name):
                lacking.add(name)
                print(f"{path}:{label}{line}: tf{name.removeprefix(ROOT)}")
    summary = f"files: {files}, not fully read: {unread}, names that tfcompat lacks: {len(lacking)}"
    print(summary + " (see docs/migration.md in its manual)" * bool(lacking), file=sys.stderr)
    return 2 if unread else int(bool(lacking))
