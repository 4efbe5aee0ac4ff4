"""The user's line that led here, for labels and warnings."""

from __future__ import annotations

import os
import re
import sys
import warnings
from types import FrameType

_OURS = re.compile(r"headrace\.(?!cli\.)")


def _users_frame() -> tuple[FrameType, int]:
    """With its `stacklevel`, as seen from our caller."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and _OURS.match(frame.f_globals.get("__name__", "")):
        frame, level = frame.f_back, level + 1
    return frame, level


def call_site() -> str:
    """The user's `file:line`."""
    frame, _ = _users_frame()
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's line, however many of our frames lie between."""
    warnings.warn(message, category, stacklevel=_users_frame()[1])
