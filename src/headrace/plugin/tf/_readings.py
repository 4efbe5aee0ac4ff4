"""Lets each iterator over a dataset read one pipeline from its start."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import tensorflow as tf

from headrace._engine.checkpoints import resuming
from headrace._errors import Error
from headrace.plugin.tf import _tensors
from headrace.plugin.tf._bridge import Worker

if TYPE_CHECKING:
    from headrace import Pipeline
    from headrace._tape.batch import Array
    from headrace.plugin.tf._inputs import Inputs


class Shared:
    """What all datasets over one pipeline have in common."""

    def __init__(self, pipe: Pipeline) -> None:
        self.start = pipe._built().mark
        self.worker = Worker()
        self.latest: object = None  # the reading that ran last
        self.fed = 0  # batches that it has fed and not taken


_shared: weakref.WeakKeyDictionary[Pipeline, Shared] = weakref.WeakKeyDictionary()


def shared(pipe: Pipeline) -> Shared:
    if pipe not in _shared:
        _shared[pipe] = Shared(pipe)
    return _shared[pipe]


class Reading:
    """A batch follows from its position, so readings take turns by moving the pipeline."""

    def __init__(
        self, pipe: Pipeline, specs: Sequence[tf.TensorSpec], inputs: Inputs | None
    ) -> None:
        self._pipe = pipe
        self._specs = specs
        self._inputs = inputs
        self._shared = shared(pipe)
        self._mark = self._shared.start
        self._token = object()  # stands for this one, without keeping the pipeline alive
        self._broken = False
        self._take_over()

    def _take_over(self) -> None:
        common, scheduler = self._shared, self._pipe._built()
        while common.fed:
            common.fed -= 1
            with contextlib.suppress(Exception):  # nobody asked for that batch
                self._pipe._step()
        if common.latest is not None or scheduler.mark != self._mark:
            scheduler.seek(self._mark)
        common.latest = self._token

    def _claim(self) -> None:
        scheduler = self._pipe._built()
        if self._shared.latest is self._token and scheduler.mark == self._mark:
            return
        if self._inputs or resuming.obstacle(scheduler.program):
            raise Error(
                "Something else has run this pipeline since the iterator's last batch, and its "
                "external source cannot go back. Make a pipeline for each iterator."
            )
        self._take_over()

    def feed(self, arrays: Sequence[Array]) -> None:
        assert self._inputs
        self._claim()
        if self._broken:
            raise Error("An input was refused, so the others are out of step. Iterate anew.")
        self._broken = True
        self._inputs.feed(self._pipe, arrays)
        self._broken = False
        self._shared.fed += 1
        self._pipe.schedule_run()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> list[Array]:
        self._claim()
        try:
            while not (outputs := self._step()):
                pass
        finally:
            self._mark = self._pipe._built().mark
        arrays = [_tensors.dense(x, i, _tensors.to_host, None) for i, x in enumerate(outputs)]
        return _tensors.as_declared(arrays, self._specs)

    def _step(self) -> Sequence[Any]:
        if self._inputs:
            if not self._shared.fed:
                raise StopIteration
            self._shared.fed -= 1
        return self._pipe._step()
