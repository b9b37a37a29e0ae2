"""Finds the dotted TensorFlow names in syntax trees, through imports, aliases and scopes.

Order within a scope is ignored: a variable that is bound to a TensorFlow name anywhere in it stands for that name.
"""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Iterator
from typing import Any

import tfcompat
from tfcompat._switch import ROOT

# For each variable, the TensorFlow name that it stands for, or None.
_Bindings = ChainMap[str, str | None]

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_SCOPES = (*_FUNCTIONS, ast.ClassDef, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_IMPORTERS = ("import_module", "importorskip", "__import__")


def _if_tensorflow(name: Any) -> str | None:
    is_name = isinstance(name, str) and all(part.isidentifier() for part in name.split("."))
    return name if is_name and name.partition(".")[0] == ROOT else None


def _dotted(node: ast.AST, bindings: _Bindings) -> str | None:
    """The TensorFlow name that an expression spells."""
    parts: list[str] = []
    while True:
        match node:
            case ast.Attribute(node, part) | ast.Call(ast.Name("getattr"), [node, ast.Constant(str(part))]):
                parts.insert(0, part)
                continue
            case ast.Name(variable):
                start = bindings.get(variable)
            case ast.Call(ast.Name(called) | ast.Attribute(_, called), [ast.Constant(start), *_]) if (
                called in _IMPORTERS
            ):
                pass
            case _:
                return None
        return _if_tensorflow(start) and _if_tensorflow(".".join([str(start), *parts]))


def _imported(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> str | None:
    if isinstance(node, ast.Import):
        return _if_tensorflow(alias.name)
    name = None if node.level else _if_tensorflow(f"{node.module}.{alias.name}".removesuffix(".*"))
    return name or (ROOT if alias.name == "tf" else None)  # Projects pass it on from a module of their own.


def _own_nodes(scope: ast.AST) -> list[ast.AST]:
    """The nodes of a scope in source order, with those that open inner scopes but not their contents."""
    nodes, pending = [], list(ast.iter_child_nodes(scope))[::-1]
    while pending:
        nodes.append(node := pending.pop())
        if not isinstance(node, _SCOPES):
            pending += list(ast.iter_child_nodes(node))[::-1]
    return nodes


def _bind(nodes: list[ast.AST], bindings: _Bindings) -> None:
    shared = {name for node in nodes if isinstance(node, (ast.Global, ast.Nonlocal)) for name in node.names}

    def bind(variable: str, name: str | None) -> None:
        table = bindings.maps[-2 if variable in shared else 0]  # The last map holds the defaults.
        table[variable] = name or table.get(variable, bindings.get(variable) if variable in shared else None)

    for node in nodes:
        match node:
            case ast.Import() | ast.ImportFrom():
                for alias in node.names:
                    name, top = _imported(node, alias), alias.name.partition(".")[0]
                    if alias.name == "*" and name == ROOT:
                        bindings.maps[-1].update({each: f"{ROOT}.{each}" for each in vars(tfcompat) if each[0] != "_"})
                    is_package = isinstance(node, ast.Import) and not alias.asname
                    bind(alias.asname or top, _if_tensorflow(top) if is_package else name)
            case ast.Assign([*targets], value):
                for target in targets:
                    if isinstance(target, ast.Name):
                        bind(target.id, _dotted(value, bindings))
            case (
                ast.Name(variable, ast.Store()) | ast.arg(variable) | ast.FunctionDef(variable) | ast.ClassDef(variable)
            ):
                bind(variable, None)


def _uses(nodes: list[ast.AST], bindings: _Bindings) -> Iterator[tuple[int, str]]:
    within: set[ast.AST] = set()  # The beginnings of longer names.
    for node in nodes:
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            yield from ((alias.lineno, name) for alias in node.names if (name := _imported(node, alias)))
        elif isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)):
            continue
        elif isinstance(node, ast.expr) and (name := _dotted(node, bindings)):
            if node not in within:
                yield node.lineno, name
            within.update(ast.iter_child_nodes(node))


def used_names(trees: dict[str, ast.Module]) -> Iterator[tuple[str, int, str]]:
    """The label, line and name of each use in trees that share their global variables, as a notebook's cells do."""
    # A `tf` that nothing binds has come from `import *` or from another notebook.
    top: _Bindings = ChainMap({}, {"tf": ROOT})
    for label, tree in trees.items():
        scopes: list[tuple[list[ast.AST], _Bindings]] = [(_own_nodes(tree), top)]
        is_class = [False]
        for position, (nodes, bindings) in enumerate(scopes):  # It grows on the way.
            _bind(nodes, bindings)
            visible = bindings.parents if is_class[position] else bindings
            for inner in (node for node in nodes if isinstance(node, _SCOPES)):
                scopes.append((_own_nodes(inner), visible.new_child()))
                is_class.append(isinstance(inner, ast.ClassDef))
        found = {use for scope in scopes for use in _uses(*scope)}
        yield from ((label, line, name) for line, name in sorted(found))
