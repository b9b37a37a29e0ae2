"""Lets a forked child import the modules that another thread of its parent was in the middle of.

Much of this package, and of what it uses, loads on first use. Python leaves such a module half made in the child, and
locked by a thread that the child lacks, so the child would wait for ever.
"""

import importlib
import os
import sys
from _thread import get_ident
from importlib.machinery import ExtensionFileLoader

_LOADED_ON_DEMAND = sys.stdlib_module_names | {"tfcompat", "tensorflow", "numpy", "ml_dtypes"}


def _undo_lost_imports() -> None:
    locks = vars(importlib)["_bootstrap"]._module_locks  # There is no public way to them.
    for name, reference in list(locks.items()):
        lock = reference()
        if name.partition(".")[0] not in _LOADED_ON_DEMAND or (lock and lock.owner == get_ident()):
            continue
        locks.pop(name, None)
        spec = getattr(sys.modules.get(name), "__spec__", None)
        if not spec or not getattr(spec, "_initializing", False):
            continue
        if isinstance(spec.loader, ExtensionFileLoader):  # It may refuse to load twice. This runs it at most once.
            spec.loader.exec_module(sys.modules[name])
            spec._initializing = False
        else:
            del sys.modules[name]


os.register_at_fork(after_in_child=_undo_lost_imports)
