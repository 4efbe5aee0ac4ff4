"""What differs between the versions of PyAV."""

from __future__ import annotations

from typing import Any


def open_file(av: Any, file: Any, **options: Any) -> Any:
    """Before version 19, a title that is not UTF-8 is an error unless it is told otherwise."""
    if int(av.__version__.partition(".")[0]) < 19:
        options["metadata_errors"] = "replace"
    return av.open(file, "r", **options)
