"""Prints the API reference, made from the docstrings: `python docs/make_api.py > docs/api.md`."""

import enum
import inspect
import sys
from collections.abc import Iterable, Iterator
from types import ModuleType, SimpleNamespace
from typing import Any

import tfcompat
import tfcompat.python
from tfcompat._absent import Absent

INTRODUCTION = """# API reference

`make_api.py` makes this page from the docstrings, which `help` shows too. Parameters have TensorFlow's names and order.
Wherever a tensor is taken, so is a variable, an array, a number or nested lists. `name` names the op in a graph.
"""
NAMESPACE_TYPES = (ModuleType, SimpleNamespace)


def is_ours(value: Any) -> bool:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "tfcompat")
    return name.partition(".")[0] == "tfcompat" and not isinstance(value, Absent)


def members(space: Any) -> dict[str, Any]:
    """Its `__all__`, or else what it defines, or else what it imports."""
    if hasattr(space, "__all__"):
        return {name: getattr(space, name) for name in sorted(space.__all__)}
    public = {name: value for name, value in sorted(vars(space).items()) if name[0] != "_" and is_ours(value)}
    homes = {name: value.__module__ for name, value in public.items() if callable(value)}
    own = getattr(space, "__name__", "")
    return {name: value for name, value in public.items() if own not in homes.values() or homes.get(name, own) == own}


def namespaces() -> Iterator[tuple[str, Any]]:
    """Each once, outermost first."""
    found = [("tf", tfcompat)]
    for path, space in found:
        yield path, space
        for name, value in members(space).items():
            if isinstance(value, NAMESPACE_TYPES) and all(value is not other for _, other in found):
                found.append((f"{path}.{name}", value))


class Name(str):
    """A default that is shown by its name."""

    __repr__ = str.__str__


def text(value: Any) -> str:
    if not value.__doc__:
        raise ValueError(f"{value!r} has no docstring")
    return " ".join(value.__doc__.split())


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def parameters(function: Any) -> str:
    """The signature without `self` and annotations. No public function that is written in C takes arguments."""
    if not inspect.isfunction(getattr(function, "__func__", function)):
        return "()"

    def plain(parameter: inspect.Parameter) -> inspect.Parameter:
        default = parameter.default
        if isinstance(default, enum.Enum) or inspect.isfunction(default):
            default = Name(getattr(default, "name", None) or default.__name__)
        return parameter.replace(annotation=parameter.empty, default=default)

    given = inspect.signature(function).parameters.values()
    return str(inspect.Signature([plain(each) for each in given if each.name != "self"]))


def class_members(cls: type, described: set[type]) -> Iterator[str]:
    """Those that no base which has an entry of its own provides."""
    bases = [base for base in cls.__mro__ if is_ours(base) and (base is cls or base not in described)]
    for name in sorted({name for base in bases for name in vars(base) if name[0] != "_"}):
        member = getattr(cls, name)
        if inspect.ismethoddescriptor(member) and not member.__doc__:  # The extension has it for the package alone.
            continue
        if inspect.isroutine(member):
            yield f"  - `{name}{parameters(member)}`: {text(member)}"
        elif inspect.isdatadescriptor(member):
            yield f"  - `{name}`: {text(member)}"


def entry(paths: list[str], value: Any, classes: set[type]) -> Iterator[str]:
    aliases = f" Also {listed(paths[1:])}." if paths[1:] else ""
    if not isinstance(value, type):
        yield f"- **`{paths[0]}`**`{parameters(value)}`: {text(value)}{aliases}"
    elif issubclass(value, enum.Enum):
        yield f"- **`{paths[0]}`**: {text(value)} One of {listed(value.__members__)}.{aliases}"
    elif issubclass(value, tuple):
        yield f"- **`{paths[0]}`**`({', '.join(value._fields)})`: {text(value)}{aliases}"
    else:
        is_made_in_python = inspect.isfunction(value.__init__) and is_ours(value.__init__)
        yield f"- **`{paths[0]}`**{f'`{parameters(value.__init__)}`' * is_made_in_python}: {text(value)}{aliases}"
        yield from class_members(value, classes)


def section(path: str, space: Any, paths: dict[int, list[str]], classes: set[type]) -> Iterator[str]:
    values = {name: value for name, value in members(space).items() if not isinstance(value, NAMESPACE_TYPES)}
    if not values:
        return
    yield f"\n## {path}\n"
    if isinstance(space, ModuleType) and space is not tfcompat:
        yield text(space) + "\n"
    if space is tfcompat.raw_ops:
        yield listed(values)
        return
    own = {name: value for name, value in values.items() if callable(value) and paths[id(value)][0] == f"{path}.{name}"}
    # A family's module may explain the parameters that its functions share.
    for home in sorted({value.__module__ for value in own.values() if value.__module__.startswith("tfcompat._api.")}):
        if "\n\n" in sys.modules[home].__doc__:
            yield text(sys.modules[home]) + "\n"
    if others := [name for name in values if name not in own]:
        yield f"Constants and aliases: {listed(others)}.\n"
    for value in own.values():
        yield from entry(paths[id(value)], value, classes)


def reference() -> str:
    spaces, paths, classes = list(namespaces()), {}, set()
    for path, space in spaces:
        for name, value in members(space).items():
            paths.setdefault(id(value), []).append(f"{path}.{name}")
            classes |= {value} if isinstance(value, type) else set()
    sections = {path: "\n".join(section(path, space, paths, classes)).rstrip() for path, space in spaces}
    contents = ", ".join(f"[{path}](#{path.replace('.', '')})" for path, body in sections.items() if body)
    return "\n".join([INTRODUCTION, contents, *filter(None, sections.values())])


if __name__ == "__main__":
    print(reference())
