"""The errors that users catch, and the wording that they share."""

from __future__ import annotations

import difflib
import itertools
import re
import traceback
from collections.abc import Iterable

CLOSED = "This pipeline is closed. Make a new one."
NO_BATCH_SIZE = "A pipeline needs a `batch_size`."
TRY_CHECK = "`headrace model check` may say more."
_LOGIN = re.compile(r"(?<=://)[^/?\s]*@")
_QUERY = re.compile(r"""(?i)(https?://[^\s?][^\n?]*?)\?\S+?(?=[.,:;)'"]*(?:\s|\Z))""")


def without_secrets(text: str) -> str:
    """Take the user, the password and the query out of each URL in `text`."""
    return _QUERY.sub(r"\1", _LOGIN.sub("", text)) if "://" in text else text


def closest(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that was probably meant."""
    # Matching is slow, and a file can have very many names, or very long ones.
    close = difflib.get_close_matches(name[:200], list(itertools.islice(names, 5000)), n=1)
    return close[0] if close else None


def nearest(name: str, names: Iterable[str]) -> str:
    """A sentence that suggests the name that was probably meant, or nothing."""
    return f" Did you mean `{meant}`?" if (meant := closest(name, names)) else ""


class Error(RuntimeError):
    """The base of every error that headrace raises."""

    __module__ = "headrace"

    def __init__(self, *args: object) -> None:
        super().__init__(*(without_secrets(x) if isinstance(x, str) else x for x in args))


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
        self.source = without_secrets(source)
        self.reason = without_secrets(reason or message)


class ShapeError(DataError):
    """A sample's shape does not suit an operator or its batch."""

    __module__ = "headrace"


class ClusterError(Error):
    """The cluster gives no batches. Unlike other errors, this costs none, and counts as no step."""

    __module__ = "headrace.cluster"


def users_traceback(error: BaseException) -> str:
    """As Python prints it, from the first frame that is not ours. Empty if there is none."""
    frames, ours = error.__traceback__, ("headrace.", "contextlib")
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(ours):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)) if frames else ""
