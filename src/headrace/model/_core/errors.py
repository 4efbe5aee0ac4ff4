from __future__ import annotations

from collections.abc import Iterable

from headrace._errors import ArgumentError, Error, closest


class ModelError(Error):
    """A model, or a file that belongs to it, cannot be read, run or converted."""

    __module__ = "headrace.model"


def suggestion(name: str, known: Iterable[str]) -> str:
    return f" Did you mean {meant!r}?" if (meant := closest(name, known)) else ""


def no_such(kind: str, name: object, known: Iterable[str]) -> ArgumentError:
    return ArgumentError(f"There is no {kind} {name!r}.{suggestion(str(name), known)}")


def some(names: Iterable[object], most: int = 5) -> str:
    listed = list(names)
    rest = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(map(repr, listed[:most])) + rest


def need_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ArgumentError(f"`{name}` must be a whole number of {least} or more, not {value!r}.")
