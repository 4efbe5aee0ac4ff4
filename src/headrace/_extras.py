"""Libraries that are extras, imported when they are first needed."""

from __future__ import annotations

import importlib
import importlib.util
from typing import Any

from headrace._errors import Error


class MissingExtra(ModuleNotFoundError):
    """Its message has the command that installs what is missing."""


def need(module: str, purpose: str, package: str = "") -> Any:
    """Import `module`, or say that `purpose` needs `package`, which by default has its name."""
    package = package or module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ImportError as error:
        absent = isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(
            f"{error.name}."
        )
        problem = "" if absent else f", which does not load ({error})"
        raise Error(f"{purpose} needs {package}{problem}. Run: pip install {package}") from None


def need_framework(module: str, plugin: str) -> None:
    """For a plugin's own import, which programs guard with `except ImportError`."""
    if importlib.util.find_spec(module) is None:
        message = f"{plugin} needs {module}. Install it with: pip install {module}"
        raise MissingExtra(message, name=module)


def need_extra(extra: str, package: str, *modules: str) -> None:
    """For a package of ours that cannot be imported without `modules`."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            message = f"{package} needs {module}. Run: pip install 'headrace[{extra}]'"
            raise MissingExtra(message, name=module)
