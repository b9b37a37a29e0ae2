"""Makes `import tensorflow` mean this package.

Each `tensorflow` module is a mirror of one of ours: it has the same public members, under TensorFlow's module name and
version, and explains those that it lacks. Other processes find the switch through the folder `_switch_path`.
"""

from __future__ import annotations

import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

import tfcompat
from tfcompat._absent import Absent, explanation
from tfcompat.version import GIT_VERSION, VERSION

ROOT = "tensorflow"
_PATH_ENTRY = os.path.join(os.path.dirname(__file__), "_switch_path")
_NAMESPACE_TYPES = (ModuleType, SimpleNamespace)


def _is_our_module(value: Any) -> bool:
    if isinstance(value, SimpleNamespace):  # Such as `random.experimental`.
        return True
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] == "tfcompat"


def _original(name: str) -> ModuleType | None:
    """Our module for the dotted name of one of TensorFlow's."""
    module: Any = tfcompat
    for part in name.split(".")[1:]:
        if part.startswith("_"):
            return None
        try:
            module = getattr(module, part) if hasattr(module, part) else import_module(f"{module.__name__}.{part}")
        except (ModuleNotFoundError, AttributeError):  # A plain namespace has no `__name__`.
            return None
        if not _is_our_module(module):
            return None
    return module


def _fill_mirror(mirror: ModuleType, original: ModuleType) -> None:
    def look_up(name: str) -> Any:
        dotted = f"{mirror.__name__}.{name}"
        if _original(dotted):
            return import_module(dotted)
        value = Absent(name) if name.startswith("__") else getattr(original, name, Absent(name))
        if isinstance(value, Absent):
            raise AttributeError(explanation(dotted))
        return members.setdefault(name, value)

    public = {name: value for name, value in vars(original).items() if name[0] != "_" and type(value) is not Absent}
    members = vars(mirror)
    members.update({name: value for name, value in public.items() if not isinstance(value, _NAMESPACE_TYPES)})
    members.update(__doc__=original.__doc__, __file__=getattr(original, "__file__", None), __getattr__=look_up)
    members.update(__all__=list(getattr(original, "__all__", public)))
    members.update(__dir__=lambda: list({*members, *mirror.__all__}))
    if original is tfcompat:
        members.update(__version__=VERSION, __git_version__=GIT_VERSION)


class _Importer:
    """The finder and loader of the mirrors."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != ROOT:
            return None
        if original := _original(name):
            # As packages with an empty path, mirrors send every import below them here, and none to real TensorFlow.
            loader: Any = self
            origin = getattr(original, "__file__", None)
            return ModuleSpec(name, loader, origin=origin, loader_state=original, is_package=True)
        caller = sys._getframe(1).f_back
        if caller and caller.f_code.co_name == "find_spec":  # `importlib.util.find_spec` only asks.
            return None
        # Given the name, `from tensorflow import keras` would replace this error with one that explains nothing.
        raise ModuleNotFoundError(explanation(name))

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        original = module.__spec__.loader_state
        if original is tfcompat and module.__name__ != ROOT:  # `compat.v2` is the package itself.
            sys.modules[module.__name__] = sys.modules[ROOT]
        else:
            _fill_mirror(module, original)

    def find_distributions(self, context: Any = None) -> list[Any]:
        """Answers `importlib.metadata.version("tensorflow")`."""
        if getattr(context, "name", None) != ROOT:
            return []
        from importlib.metadata import Distribution

        class Described(Distribution):
            def read_text(self, filename: str) -> str | None:
                return f"Name: {ROOT}\nVersion: {VERSION}\n" if filename == "METADATA" else None

            def locate_file(self, path: Any) -> Any:
                return os.path.join(_PATH_ENTRY, path)

        return [Described()]


_IMPORTER = _Importer()


def install() -> None:
    """Makes `import tensorflow` give this package from now on, here and in the Python processes that this one starts.

    Raises RuntimeError if real TensorFlow has been imported. Calling it again does nothing.
    """
    loaded = sys.modules.get(ROOT)
    if loaded is not None and getattr(loaded, "__loader__", None) is not _IMPORTER:
        raise RuntimeError(
            "install: TensorFlow is already imported; call tfcompat.install() before anything imports it"
        )
    if _IMPORTER in sys.meta_path:
        return
    sys.modules.pop(ROOT, None)
    sys.meta_path.insert(0, _IMPORTER)

    # Libraries with several back ends pick one by the module of a value's class.
    for name, value in vars(tfcompat).items():
        if isinstance(value, type) and value.__qualname__ == name:
            value.__module__ = ROOT

    # `multiprocessing` gives its workers this `sys.path`, whose first entry stays the script's folder.
    if _PATH_ENTRY not in sys.path:
        sys.path.insert(1, _PATH_ENTRY)
    inherited = os.environ.get("PYTHONPATH", "")
    if _PATH_ENTRY not in inherited.split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, (_PATH_ENTRY, inherited)))
