"""Warnings about a data set."""

from __future__ import annotations

import sys
import warnings


def warn(message: str) -> None:
    """Warn at the line that called into the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "headrace":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)
