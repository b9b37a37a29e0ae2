"""What `import tensorflow` finds in a child of a switched process. It switches the child too, and gives way."""

import importlib
import sys

from tfcompat._switch import ROOT, install

if __name__ == ROOT:
    del sys.modules[ROOT]
    install()
    importlib.import_module(ROOT)
