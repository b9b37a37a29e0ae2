"""Finds scripts and notebooks, and parses them."""

from __future__ import annotations

import ast
import json
import os
import re
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path

_SUFFIXES = (".py", ".pyw", ".ipynb")

# IPython's additions to the language. A few magics, with any options, are followed by Python.
_RUNS_PYTHON = r"(?:time|timeit|prun|capture|debug)\b"
_PYTHON_MAGIC = re.compile(rf"(?<!%)%{_RUNS_PYTHON}(?:\s+-[nrpsl]\s*\w+|\s+-\w+)*\s*(?=\S)")
_OTHER_MAGIC = re.compile(r"\s*(?:[%!?]|[\w\s,.]+=\s*[%!]|(?:pip|conda|cd|ls|cat|mkdir|rm|cp|mv)\s)|.*\?\s*$")
_FOREIGN_CELL = re.compile(rf"\s*%%(?!{_RUNS_PYTHON}|python|(?:write)?file\b.*\.py\s)")


class UnreadableError(Exception):
    """Why a file or a cell cannot be parsed, and at which line, or 0."""

    def __init__(self, reason: str, line: int = 0) -> None:
        super().__init__(f"{line}: {reason}" if line else f" {reason}")
        self.line = line


def source_files(path: Path) -> Iterator[Path]:
    """A file itself, or the scripts and notebooks under a folder, apart from hidden folders and environments."""
    if not path.is_dir():
        yield path
        return
    closed: list[OSError] = []
    for folder, folders, names in os.walk(path, onerror=closed.append):
        folders[:] = sorted(name for name in folders if name[0] != "." and not _is_environment(Path(folder, name)))
        yield from (Path(folder, name) for name in sorted(names) if name[0] != "." and name.lower().endswith(_SUFFIXES))
    yield from (Path(error.filename) for error in closed)  # Reading them fails, and is reported.


def _is_environment(folder: Path) -> bool:
    return any(os.path.exists(folder / marker) for marker in ("pyvenv.cfg", "conda-meta"))


def _parse(source: str | bytes) -> ast.Module | UnreadableError:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source)
    except SyntaxError as error:
        return UnreadableError(error.msg, error.lineno or 0)
    except (ValueError, RecursionError, MemoryError) as error:
        return UnreadableError(str(error))


def _parse_cell(source: str) -> ast.Module | UnreadableError:
    """Rewrites only the lines that Python rejects, since `% 2` may continue an expression."""
    lines = [] if _FOREIGN_CELL.match(source) else textwrap.dedent(source).split("\n")
    while isinstance(result := _parse("\n".join(lines)), UnreadableError) and 0 < result.line <= len(lines):
        index = result.line - 1
        line = lines[index]
        if _PYTHON_MAGIC.search(line):
            lines[index] = _PYTHON_MAGIC.sub("", line)
        elif _OTHER_MAGIC.match(line):
            end = next((at for at in range(index, len(lines)) if not lines[at].rstrip().endswith("\\")), index)
            lines[index : end + 1] = [line[: len(line) - len(line.lstrip())] + "pass", *[""] * (end - index)]
        else:
            break
    return result


def read_cells(path: Path) -> dict[str, ast.Module | UnreadableError]:
    """The tree of each part of a file, by the label that goes before its line numbers. A script is one part."""
    data = path.read_bytes()
    if path.suffix.lower() != ".ipynb":
        return {"": _parse(data)}
    try:
        cells = enumerate(json.loads(data)["cells"], 1)
        sources = {number: "".join(cell["source"]) for number, cell in cells if cell["cell_type"] == "code"}
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        return {"": UnreadableError(f"it is not a notebook of format 4: {error!r}")}
    return {f"cell {number}:": _parse_cell(source) for number, source in sources.items()}
