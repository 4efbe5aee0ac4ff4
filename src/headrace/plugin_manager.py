"""Loads compiled operators: libraries built with the header `headrace/operator.h`."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

from headrace import _native, fn
from headrace._errors import ArgumentError, Error
from headrace._operators.schema import OPERATORS
from headrace._operators.users import compiled

__all__ = ["load_directory", "load_library"]

_SYMBOL = "headrace_plugin"
_NOT_OURS = f"it does not export `{_SYMBOL}`. Name its operators with HEADRACE_PLUGIN."
_loaded: set[int] = set()  # the addresses of that symbol; libraries are never unloaded


def load_library(library_path: str | os.PathLike[str], global_symbols: bool = False) -> None:
    """Make each of a library's operators `fn.<name>`. Loading it again does nothing.

    With `global_symbols`, libraries that are loaded later can use its symbols.
    """
    path = Path(library_path).absolute()
    try:
        if objection := _objection(path):
            raise Error(objection)
        _load(path, global_symbols)
    except (OSError, Error) as error:
        reason = f"{error.strerror or error}." if isinstance(error, OSError) else error
        raise Error(f"The plugin {str(path)!r} cannot be loaded: {reason}") from None


def load_directory(plugin_dir_path: str | os.PathLike[str], global_symbols: bool = False) -> None:
    """Load every `libheadrace_*.so` and `libdali_*.so` in a folder and the folders below it."""
    folder = Path(plugin_dir_path)
    if not folder.is_dir():
        raise Error(f"There is no folder of plugins at {str(folder)!r}.")
    for path in sorted([*folder.rglob("libheadrace_*.so"), *folder.rglob("libdali_*.so")]):
        load_library(path, global_symbols)


def _objection(path: Path) -> str:
    """Looks before loading, since loading runs a library's code."""
    content = path.read_bytes()
    if not content:
        return "the file is empty."
    if _SYMBOL.encode() in content:
        return ""
    if b"libdali.so" in content or b"_ZN4dali" in content:
        return (
            "it was built for NVIDIA DALI, whose C++ interface headrace does not have. "
            "Port it to headrace/operator.h, in headrace.sysconfig.get_include_dir()."
        )
    return _NOT_OURS


def _load(path: Path, global_symbols: bool) -> None:
    library = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL if global_symbols else ctypes.RTLD_LOCAL)
    try:
        version = ctypes.c_int32.in_dll(library, _SYMBOL)
    except ValueError:
        raise Error(_NOT_OURS) from None
    if version.value != _native.PLUGIN_VERSION:
        raise Error(
            f"it was built for version {version.value} of headrace/operator.h, and this headrace "
            f"has version {_native.PLUGIN_VERSION}. Build it again."
        )
    if (address := ctypes.addressof(version)) in _loaded:
        return
    operators = {}
    for fields in _native.read_plugin(address):
        operator = compiled.declare(compiled.Description(*fields))
        if operator.name in operators or hasattr(fn, operator.name):
            raise ArgumentError(f"there is an `fn.{operator.name}` already. Rename the operator.")
        operator.library = str(path)
        operators[operator.name] = operator
    OPERATORS.update(operators)
    _loaded.add(address)
