"""A pipeline that is named on the command line: a serialized one, or FILE.py:FUNCTION."""

from __future__ import annotations

import contextlib
import inspect
import os
import runpy
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from headrace import Pipeline, alias
from headrace._errors import NO_BATCH_SIZE, ArgumentError, Error, nearest, users_traceback
from headrace._graph.stored.values import FORMAT
from headrace.cli._arguments import UsageError, named_value
from headrace.cli._place import head_of


def is_named(text: str) -> bool:
    """Whether `text` names a pipeline. Nothing is run."""
    return bool(_function_of(text)) or (
        os.path.isfile(text) and FORMAT.encode() in head_of(text)[:100]
    )


def _function_of(text: str) -> tuple[str, str] | None:
    path, _, name = (text, "", "") if text.endswith(".py") else text.rpartition(":")
    return (path, name) if path.endswith(".py") and "://" not in text else None


def load(text: str, arguments: list[str], batch_size: int) -> Pipeline | None:
    """None if `text` names no pipeline. `batch_size` is for one that has none."""
    if function := _function_of(text):
        given = dict(map(named_value, arguments))
        with _program(*function) as maker:
            return _made_by(maker, given, batch_size)
    return Pipeline.deserialize(filename=text) if not arguments and is_named(text) else None


def require(text: str, arguments: list[str], batch_size: int) -> Pipeline:
    pipe = load(text, arguments, batch_size)
    if pipe is None:
        raise UsageError(f"{text!r} is neither FILE.py:FUNCTION nor a serialized pipeline.")
    return pipe


@contextlib.contextmanager
def _program(path: str, name: str) -> Iterator[Any]:
    """What the file calls `name`, or with no name what it marks. Errors within are the file's."""
    if not os.path.isfile(path):
        raise UsageError(f"{path!r} does not exist.")
    alias.install()
    if (folder := os.path.dirname(os.path.abspath(path))) not in sys.path[:1]:
        sys.path.insert(0, folder)
    unnamed = UsageError(f"name the function that makes the pipeline: {path}:FUNCTION")
    if not name and b"autoserialize" not in Path(path).read_bytes():
        raise unnamed
    try:
        names = runpy.run_path(path, run_name="headrace_preview")
        if name and name not in names:
            raise UsageError(f"{path} has no {name!r}.{nearest(name, names)}")
        marked = [
            x for x in names.values() if inspect.isfunction(x) and hasattr(x, "_is_autoserialize")
        ]
        if not name and len(set(marked)) != 1:
            raise unnamed
        yield names[name] if name else marked[0]
    except (UsageError, Error):
        raise
    except (Exception, SystemExit) as error:
        hint = "\nGive its arguments with --arg NAME=VALUE." * ("required" in str(error))
        told = users_traceback(error).rstrip() or f"{type(error).__name__}: {error}"
        raise Error(f"{path}:{name} failed.\n{told}{hint}") from None


def named_model(path: str, name: str) -> Any:
    with _program(path, name) as found:
        return found() if inspect.isfunction(found) or inspect.isclass(found) else found


def _made_by(maker: Any, arguments: dict[str, Any], batch_size: int) -> Pipeline:
    """`maker` is a pipeline, gives one, or gives the outputs of one."""
    if isinstance(maker, Pipeline):
        return maker
    with Pipeline(batch_size, seed=1) as plain:
        try:
            made = maker(**arguments)
        except ArgumentError as error:
            if error.args != (NO_BATCH_SIZE,):
                raise
            made = maker(**arguments, batch_size=batch_size)
    if isinstance(made, Pipeline):
        return made
    plain.set_outputs(made)
    return plain
