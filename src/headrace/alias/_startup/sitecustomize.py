"""Python imports this as it starts. It installs the alias, then the module that it hides."""

import importlib
import os
import sys


def _start() -> None:
    importlib.import_module("_headrace_alias").install()
    ours = sys.modules.pop(__name__)
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


if __name__ == "sitecustomize":
    _start()
