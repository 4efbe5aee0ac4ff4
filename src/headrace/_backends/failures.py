"""What a back end reports about samples that it could not compute."""

from __future__ import annotations

from typing import NamedTuple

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
