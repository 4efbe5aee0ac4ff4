"""What a branch may assign to, so that the next branch can start from the same state."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, MutableMapping
from types import CellType
from typing import Any

UNSET: Any = object()


class Attribute:
    def __init__(self, owner: Any, key: Any, text: str) -> None:
        self.owner = owner
        self.key = key
        self.text = text  # as the user wrote it

    def __hash__(self) -> int:
        return hash((id(self.owner), self.key))

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and other.owner is self.owner and other.key == self.key

    def get(self) -> Any:
        return getattr(self.owner, self.key, UNSET)

    def set(self, value: Any) -> None:
        if value is UNSET:
            delattr(self.owner, self.key)
        else:
            setattr(self.owner, self.key, value)


class Item(Attribute):
    def get(self) -> Any:
        if isinstance(self.owner, MutableMapping):  # indexing may add a default
            return self.owner.get(self.key, UNSET)
        return self.owner[self.key] if self.key < len(self.owner) else UNSET

    def set(self, value: Any) -> None:
        if value is UNSET:
            del self.owner[self.key]
        else:
            self.owner[self.key] = value


class Variable(Attribute):
    def __init__(self, cell: CellType, name: str) -> None:
        super().__init__(cell, "cell_contents", name)

    def get(self) -> Any:
        with contextlib.suppress(ValueError):
            return self.owner.cell_contents
        return UNSET


Place = Attribute


def variables_of(mention: Callable[[], object]) -> list[Place]:
    """The variables that a function such as `lambda: (x, y)` reads."""
    code = mention.__code__
    cells = map(Variable, mention.__closure__ or (), code.co_freevars)
    return [*cells, *(Item(mention.__globals__, name, name) for name in code.co_names)]


class WatchedItems:
    """Stands in for `owner` in `owner[key] = value`, and reports the place before it changes."""

    def __init__(self, owner: Any, text: str, report: Callable[[Place], None]) -> None:
        self._owner = owner
        self._text = text
        self._report = report

    def __getitem__(self, key: Any) -> Any:
        return self._owner[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        owner = self._owner
        if isinstance(owner, list) and hasattr(key, "__index__"):
            key = range(len(owner))[key]
        if isinstance(owner, MutableMapping) or (isinstance(owner, list) and type(key) is int):
            self._report(Item(owner, key, f"{self._text}[{key!r}]"))
        owner[key] = value

    def __delitem__(self, key: Any) -> None:
        if isinstance(self._owner, MutableMapping):
            self._report(Item(self._owner, key, f"{self._text}[{key!r}]"))
        del self._owner[key]
