"""Finds the newest version of a model on disk."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import NamedTuple

from headrace._errors import ArgumentError


class OnDisk(NamedTuple):
    path: Path
    number: int | None  # a lone file has none
    stamps: tuple[tuple[int, int, int], ...]


def name_of(model: Path) -> str:
    return model.resolve().name if model.is_dir() else model.stem


def newest(model: Path) -> OnDisk:
    """`model` is a file, or a folder that has `N/model.onnx` for each version."""
    path, number = model, None
    if model.is_dir():
        versions = {
            int(x.parent.name): x for x in model.glob("*/model.onnx") if x.parent.name.isdecimal()
        }
        if not versions:
            hint = " A SavedModel is for TensorFlow Serving." * any(model.glob("*/saved_model.pb"))
            raise ArgumentError(f"{str(model)!r} has no version, such as 1/model.onnx.{hint}")
        path = versions[number := max(versions)]
    stamps = []
    for file in (path, path.with_name(f"{path.name}.data")):
        with contextlib.suppress(OSError):
            status = file.stat()
            stamps.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return OnDisk(path, number, tuple(stamps))
