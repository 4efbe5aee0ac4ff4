"""The private names that direct subclasses of DALI's base iterator build their `__next__` on."""

from __future__ import annotations

import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from headrace._errors import Error
from headrace._tape.batch import Array

_Init = TypeVar("_Init", bound=Callable[..., None])


def output_map_optional(init: _Init) -> _Init:
    """DALI's base class has no `output_map`, so its direct subclasses pass `size` second."""

    @functools.wraps(init)
    def either(self: Any, *args: Any, **kwargs: Any) -> None:
        if "output_map" in kwargs or (args[1:] and not isinstance(args[1], numbers.Real)):
            init(self, *args, **kwargs)
            return
        names = getattr(self, "output_map", None)
        pipelines, *rest = args or [kwargs.pop("pipelines", [])]
        init(self, pipelines, (), *rest, **kwargs)
        self.output_map = names or []

    return cast("_Init", either)


class DalisProtocol:
    batch_size: int
    _num_gpus: int
    _reader_name: str | None
    _counter: int  # the samples of this epoch so far
    _ever_consumed = True  # a subclass that holds a first batch of its own clears it

    def _take_step(self) -> tuple[list[Sequence[Any]], list[int]]:
        """Each pipeline's outputs, and how many of their rows belong to the epoch."""
        raise NotImplementedError

    def _get_outputs(self) -> list[Sequence[Any]]:
        self._ever_consumed = True
        outputs, self.__rows = self._take_step()
        self._counter -= self.__step_size()  # the subclass adds it, in one way or another
        return outputs

    def _schedule_runs(self, release_outputs: bool = True) -> None:
        """Not needed: pipelines prefetch by themselves."""

    def _advance_and_check_drop_last(
        self, dry_run: bool = False, end_iteration: bool = True
    ) -> bool:
        """False, since `_get_outputs` never gives a batch that is to be dropped."""
        if not dry_run:
            self._counter += self.__step_size()
        return False

    def _remove_padded(self) -> tuple[Array, Array]:
        rows = np.array(self.__rows)
        return rows < self.batch_size, rows

    def _report_no_data_in_pipeline(self) -> None:
        raise Error("The pipeline has no batch for this epoch.")

    def __step_size(self) -> int:
        return self.batch_size * (1 if self._reader_name else self._num_gpus)
