"""Long work says how far it is, to a caller that shows it."""

from __future__ import annotations

from collections.abc import Callable

# Each gets what is being done, and the share of that which is finished, where that is known.
listeners: list[Callable[[str, float | None], None]] = []


def tell(work: str, share: float | None = None) -> None:
    for listener in listeners:
        listener(work, share)
