from __future__ import annotations

import dataclasses
from typing import Literal

from headrace.model._core.reports import Report


@dataclasses.dataclass(frozen=True)
class Problem(Report):
    """`code` names its kind. `node` is a label and `graph` a place, both as `Model` takes them."""

    severity: Literal["error", "warning"]
    code: str
    message: str
    remedy: str
    node: str | None = None
    value: str | None = None
    graph: str = ""


@dataclasses.dataclass(frozen=True)
class Check(Report):
    errors: list[Problem]
    warnings: list[Problem]

    @property
    def ok(self) -> bool:
        return not self.errors
