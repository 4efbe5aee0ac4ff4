"""What a queue draws from, and the place in it that the user has reached."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from headrace._errors import ArgumentError


def is_pipeline(source: Any) -> bool:
    # By interface rather than by class: anything that runs like a pipeline will do.
    return hasattr(source, "run") and hasattr(source, "max_batch_size")


def pipelines_of(source: Any) -> list[Any]:
    """Itself, or those of an iterator, a loader, a data set or a queue."""
    if is_pipeline(source):
        return [source]
    held = getattr(source, "_pipes", None) or [getattr(source, "pipeline", None)]
    return list(filter(is_pipeline, held))


def check_source(source: Any) -> None:
    iterable = isinstance(source, Iterable) or hasattr(source, "__getitem__")
    if not (iterable or is_pipeline(source)) or isinstance(source, str | bytes):
        hint = " Call the function, and pass what it returns." if callable(source) else ""
        raise ArgumentError(
            f"`source` must be a pipeline or an iterable of batches, not {type(source).__name__}."
            f"{hint}"
        )


def begin_pass(source: Any) -> tuple[Callable[[], Any], bool]:
    """What draws a batch, and whether a new loop over the source goes on where one was left."""
    if is_pipeline(source):
        source.reset()
        return source.run, True
    iterator = iter(source)
    return iterator.__next__, iterator is source


class _Refused(NamedTuple):
    error: Exception  # raised only if the user asks for this checkpoint


class Bookmark:
    """Notes a source's state after each draw, and answers with that of the last batch handed on."""

    def __init__(self, take: Callable[[], Any]) -> None:
        self._take = take
        self.handed: Any = None

    def read(self) -> Any:
        try:
            return copy.deepcopy(self._take())
        except Exception as error:
            return _Refused(error)

    def hand(self, state: Any) -> None:
        self.handed = state

    def answer(self) -> Any:
        if isinstance(self.handed, _Refused):
            raise self.handed.error
        return copy.deepcopy(self.handed)

    def leave(self, level: bool) -> None:
        """The queue draws no more. It is `level` with the user if it dropped no batch."""


class _LoaderBookmark(Bookmark):
    """The loader's own `state_dict()` answers with it too."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def read(self) -> Any:
        return self._loader._own_state()

    def hand(self, state: Any) -> None:
        self.handed = self._loader._queued_state = state

    def leave(self, level: bool) -> None:
        if level:
            self._loader._queued_state = None


class _PipelineBookmark(Bookmark):
    """The pipeline asks it first, so every way to a checkpoint passes through it."""

    def __init__(self, pipe: Any) -> None:
        # No cycle may keep the pipeline's threads alive.
        self._pipe, self._scheduler = weakref.proxy(pipe), pipe._built()
        self._drawing, self._level = True, False
        self.hand(self.read())
        pipe._queued = self

    def read(self) -> Any:
        self._drawn_to = self._scheduler.mark
        return self._pipe._standing() or (self._drawn_to, None)

    def __call__(self) -> Any:
        # After the queue has left, the place holds until somebody else runs the pipeline.
        holds = self._drawing or (not self._level and self._scheduler.mark == self._drawn_to)
        return self.handed if holds else None

    def answer(self) -> Any:
        return self._pipe.checkpoint()

    def leave(self, level: bool) -> None:
        self._drawing, self._level = False, level


def bookmarks(source: Any) -> list[Bookmark]:
    """One for a source with a `state_dict()`, or else one for each of its pipelines."""
    if hasattr(source, "_queued_state"):
        return [_LoaderBookmark(source)]
    if hasattr(source, "state_dict"):
        return [Bookmark(source.state_dict)]
    return [
        _PipelineBookmark(pipe) if "_standing" in vars(pipe) else Bookmark(_checkpoint_of(pipe))
        for pipe in pipelines_of(source)
    ]


def _checkpoint_of(pipe: Any) -> Callable[[], Any]:
    return lambda: pipe.checkpoint()
