"""What a compiler needs to build operators with `headrace/operator.h`."""

from __future__ import annotations

from pathlib import Path

__all__ = [
    "get_compile_flags",
    "get_include_dir",
    "get_include_flags",
    "get_lib_dir",
    "get_link_flags",
]


def get_include_dir() -> str:
    """The folder that holds `headrace/operator.h`."""
    return str(Path(__file__).with_name("include"))


def get_lib_dir() -> str:
    """The package's folder. A plugin needs no library from it."""
    return str(Path(__file__).parent)


def get_include_flags() -> list[str]:
    return [f"-I{get_include_dir()}"]


def get_compile_flags() -> list[str]:
    return [*get_include_flags(), "-fPIC"]


def get_link_flags() -> list[str]:
    """None are needed, since a plugin does not link to headrace."""
    return []
