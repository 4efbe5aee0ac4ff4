"""What a back end reports about work that it could not do."""

from __future__ import annotations

from typing import NamedTuple

from headrace._errors import Error
from headrace._tape.batch import Batch


class Failure(NamedTuple):
    batch: Batch  # that could not be computed
    row: int
    fault: str  # as in native/core/status.h
    detail: str


class Failed(Exception):
    """Carries a batch's failures to the engine, which words them for the user."""

    def __init__(self, failures: list[Failure]) -> None:
        self.failures = failures


def no_threads(which: str, error: Exception) -> Error:
    return Error(
        f"The system refused to start {which} ({getattr(error, 'strerror', None) or error}). Lower "
        "`num_threads`, close pipelines that are not in use, or raise the limit on threads or "
        "memory: `ulimit -u`, `ulimit -v`, or the container's `pids.max`."
    )
