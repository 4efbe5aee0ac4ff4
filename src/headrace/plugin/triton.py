"""Marks the pipeline of a file that is to be exported."""

from __future__ import annotations

from typing import TypeVar

from headrace._errors import ArgumentError

__all__ = ["autoserialize"]

_F = TypeVar("_F")


def autoserialize(dali_pipeline: _F) -> _F:
    """Put it above one `@pipeline_def` in a file. `headrace export FILE.py` then takes that one."""
    if not getattr(dali_pipeline, "_is_pipeline_def", False):
        raise ArgumentError("@autoserialize goes above a @pipeline_def.")
    dali_pipeline._is_autoserialize = True  # type: ignore[attr-defined]
    return dali_pipeline
