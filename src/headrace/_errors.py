"""The errors that users catch."""

from __future__ import annotations

import traceback


class Error(RuntimeError):
    """The base of every error that headrace raises."""

    __module__ = "headrace"


class ArgumentError(Error, TypeError, ValueError):
    """A call that can never work: an unknown name, a wrong type, or a value out of range."""

    __module__ = "headrace"


class DataError(Error):
    """A file or a sample cannot be used.

    `source` is the file, where there is one, and `reason` the cause alone.
    """

    __module__ = "headrace"

    def __init__(self, message: str, source: str = "", reason: str = "") -> None:
        super().__init__(message)
        self.source = source
        self.reason = reason or message


class ShapeError(DataError):
    """A sample's shape does not suit an operator or its batch."""

    __module__ = "headrace"


def users_traceback(error: BaseException) -> str:
    """As Python prints it, from the first frame that is not ours. Empty if there is none."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("headrace."):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)) if frames else ""
