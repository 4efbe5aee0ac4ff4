"""Argument types that several commands share."""

from __future__ import annotations

import argparse
import ast
import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from headrace._errors import without_secrets
from headrace._readers import urls


class UsageError(Exception):
    """A wrong call that only shows once a command has started. The exit status is 2."""

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))


def folder(text: str) -> Path:
    if not os.path.isdir(text):
        problem = "is not a folder" if os.path.exists(text) else "does not exist"
        raise argparse.ArgumentTypeError(f"{text!r} {problem}")
    return Path(text)


def existing(text: str) -> Path:
    if not os.path.exists(text):
        raise argparse.ArgumentTypeError(f"{text!r} does not exist")
    return Path(text)


def or_url(local: Callable[[str], Path]) -> Callable[[str], Path | str]:
    """The type `local`, but a URL passes as it is."""

    def convert(text: str) -> Path | str:
        return text if urls.is_url(text := urls.plain(text)) else local(text)

    return convert


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def seconds(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 < value <= 86_400:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a time in seconds, above 0 and up to a day"
        )
    return value


def named_value(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise UsageError(f"--arg takes NAME=VALUE, not {text!r}.")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


def named_files(words: list[str], flag: str) -> Iterator[tuple[str, str]]:
    """Each `[NAME=]FILE` as its name, which may be empty, and its path."""
    names = set()
    for word in words:
        name, _, path = ("", "", word) if os.path.exists(word) else word.partition("=")
        if not os.path.exists(path):
            raise UsageError(f"{path or word!r} does not exist.")
        names.add(name)
        yield name, path
    if "" in names and len(names) > 1:
        raise UsageError(f"name the input in every {flag}, or in none.")


def check_picture(sheet: Path) -> None:
    if sheet.suffix.lower() != ".png" or sheet.is_dir():
        raise UsageError(f"--output must name a .png file, not {str(sheet)!r}.")
    if not sheet.parent.is_dir() or not os.access(sheet.parent, os.W_OK):
        raise UsageError(
            f"cannot save {str(sheet)!r}: its folder is missing or read-only. "
            "Choose another place with --output."
        )
