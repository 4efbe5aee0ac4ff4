"""`headrace design` is the Designer's, which is a distribution of its own."""

from __future__ import annotations

from importlib import metadata
from typing import Any

from headrace._errors import Error


def __getattr__(name: str) -> Any:
    for entry in metadata.entry_points(group="headrace.commands", name="design"):
        return getattr(entry.load(), name)
    raise Error(
        "the Designer is not installed. In headrace's folder, run: "
        "pip install '.[model]' ./designer"
    )
