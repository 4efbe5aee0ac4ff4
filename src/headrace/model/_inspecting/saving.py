"""Tensors as `.npy` files."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from headrace._files import FilePath, replacing
from headrace.model._core import types
from headrace.model._core.tensors import Array
from headrace.model._running.differences import leaves


def portable(array: Array) -> Array:
    """In a type that NumPy alone can load, without pickle."""
    dtype = types.dtype_name(array.dtype)
    if dtype == "string":
        return array.astype(str)
    if types.is_exotic(dtype):
        return array.astype(np.float32 if types.is_float(dtype) else np.int8)
    return array


class Saver:
    """A file is named after its tensor, in plain characters. Later ones of that name count up."""

    def __init__(self, folder: FilePath) -> None:
        self._folder, self._taken = Path(folder), Counter[str]()
        self._folder.mkdir(parents=True, exist_ok=True)

    def save(self, name: str, value: Any) -> list[str]:
        stem, paths = re.sub(r"[^A-Za-z0-9_.]+", "_", name).strip("._")[-120:] or "tensor", []
        for array in leaves(value):
            count = self._taken[stem.lower()]  # some file systems ignore case
            self._taken[stem.lower()] += 1
            paths.append(self._folder / f"{stem}{f'-{count}' * bool(count)}.npy")
            with replacing(paths[-1]) as file:
                np.save(file, portable(array), allow_pickle=False)
        return list(map(str, paths))
