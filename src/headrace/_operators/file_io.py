"""Files whose paths are data."""

from __future__ import annotations

import os

import numpy as np

from headrace._errors import ArgumentError, DataError
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._readers.storage import Files
from headrace._tape.batch import Batch


@operator("io.file.read", devices=("cpu",), unfoldable=True)
def read(
    ctx: Context, filepaths: Batch, /, *, dont_use_mmap: bool = False, use_o_direct: bool = False
) -> Batch:
    """Read the file that each sample names, and give its bytes.

    A sample is a path or an fsspec URL as 1-D uint8, such as `np.frombuffer(path.encode(),
    np.uint8)`. Zeros at its end are padding. Relative paths start from the working folder.

    `dont_use_mmap` and `use_o_direct` are hints that change nothing here: files are always copied.
    """
    if filepaths.dtype != np.uint8 or filepaths.ndim != 1:
        raise ArgumentError(
            f"the input is {filepaths.ndim}-D {filepaths.dtype}. Pass each path as a 1-D uint8 "
            "array, such as np.frombuffer(path.encode(), np.uint8)."
        )
    paths = [os.fsdecode(sample.tobytes().rstrip(b"\0")) for sample in ctx.demand(filepaths)]
    ctx.reject(
        np.array([not path or "\0" in path for path in paths], bool),
        lambda row: f"{paths[row]!r:.80} is not a path. Pass a file's name, encoded as UTF-8.",
        DataError,
    )
    return ctx.read(Files.of(paths), np.arange(len(paths), dtype=np.int64))
