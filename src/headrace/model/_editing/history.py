"""Undo and redo."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from headrace._errors import ArgumentError
from headrace.model._core import types
from headrace.model._core.document import Change, Document
from headrace.model._core.graph import Graph
from headrace.model._core.inference import Inference
from headrace.model._core.types import Type
from headrace.model._editing.script import Call


class Step(NamedTuple):
    calls: list[Call]
    changes: list[Change]
    ids: tuple[int, int]  # the last id given out, before and after


class History:
    def __init__(self, document: Document, inference: Inference) -> None:
        self._document, self._inference = document, inference
        self.done: list[Step] = []
        self.undone: list[Step] = []
        self._calls: list[Call] = []

    @contextlib.contextmanager
    def step(self) -> Iterator[None]:
        """All or nothing. Steps within a step are part of it."""
        document = self._document
        outermost = document.journal is None
        if document.journal is None:
            document.journal, self._calls = [], []
        changes, first_id = document.journal, document.last_id
        changed, called = len(changes), len(self._calls)
        try:
            yield
        except BaseException:
            document.journal = None
            self._take_back(changes[changed:], first_id)
            del changes[changed:], self._calls[called:]
            raise
        finally:
            document.journal = None if outermost else changes
        if outermost and self._calls:
            self.done.append(Step(self._calls, changes, (first_id, document.last_id)))
            self.undone.clear()

    @contextlib.contextmanager
    def edit(self, call: Call) -> Iterator[None]:
        self._inference.refresh()
        self._document.forget_names()
        with self.step():
            self._inference.restate = self._restate
            try:
                yield
                self._inference.refresh()
            finally:
                self._inference.restate = None
            self._calls.append(call)

    def _restate(self, graph: Graph, name: str, old: Type | None, new: Type) -> None:
        """Keep a declared type true. Sizes that the edit did not touch keep their names."""
        declared = graph._declared_type(name)
        if old is None or declared is None:
            if not types.conflicts(new, declared):
                new = types.merged(declared, new) or new
        elif old.shape and new.shape and declared.shape:
            shapes = old.shape, new.shape, declared.shape
            if len(set(map(len, shapes))) == 1:
                sizes = (z if x == y else y for x, y, z in zip(*shapes, strict=True))
                new = new._replace(shape=tuple(sizes))
        elif old.shape is None and new.shape is None and new.kind == declared.kind:
            new = new._replace(shape=declared.shape)
        if new != declared:
            self._document.declare(graph, name, new)

    def _need_rest(self) -> None:
        if self._document.journal is not None:
            raise ArgumentError("Undo and redo cannot be part of a transaction.")

    def undo(self) -> bool:
        self._need_rest()
        if not self.done:
            return False
        step = self.done.pop()
        self._take_back(step.changes, step.ids[0])
        self.undone.append(step)
        return True

    def redo(self) -> bool:
        self._need_rest()
        if not self.undone:
            return False
        step = self.undone.pop()
        for change in step.changes:
            self._document.apply(change.kind, change.graph, change.key, change.new)
        self._document.last_id = step.ids[1]
        self.done.append(step)
        return True

    def _take_back(self, changes: list[Change], last_id: int) -> None:
        for change in reversed(changes):
            self._document.apply(change.kind, change.graph, change.key, change.old, -1)
        self._document.last_id = last_id
