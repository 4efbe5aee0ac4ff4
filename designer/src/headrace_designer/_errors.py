from __future__ import annotations

from typing import Any

from headrace import Error

Data = dict[str, Any]


class Conflict(Error):
    """The page must ask the user, or catch up. `facts` go to it with the message."""

    def __init__(self, message: str, **facts: Any) -> None:
        super().__init__(message)
        self.facts = facts
