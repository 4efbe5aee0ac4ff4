"""The private names that subclasses of DALI's iterators build their `__next__` on."""

from __future__ import annotations

import contextlib
import functools
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn, TypeVar, cast

import numpy as np

from headrace._errors import Error
from headrace._readers.progress import Rest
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
    _auto_reset: str
    _counter: int  # the samples of this epoch so far
    # A subclass that fetches a first batch of its own keeps it here, and clears `_ever_consumed`.
    _first_batch: Any = None
    _ever_consumed = True
    _initial_checkpoints: list[bytes] | None = None  # from before that batch

    def reset(self) -> None:
        raise NotImplementedError

    def checkpoints(self) -> list[bytes]:
        raise NotImplementedError

    def _take_step(self) -> tuple[list[Sequence[Any]], list[int]]:
        """Each pipeline's outputs, and how many of their rows belong to the epoch."""
        raise NotImplementedError

    def _describe_shards(self, metas: Sequence[Mapping[str, Any]], due: Rest) -> None:
        """From each pipeline's `reader_meta`, as of the epoch that `due` is of."""
        self._size_no_pad, self._shards_num = metas[0]["epoch_size"], metas[0]["number_of_shards"]
        self._last_batch_padded = metas[0]["pad_last_batch"]
        self._is_stick_to_shard = metas[0]["stick_to_shard"]
        moved = 0 if self._is_stick_to_shard else due.epoch
        self._shards_id = np.array([x["shard_id"] + moved for x in metas]) % self._shards_num
        starts = np.arange(self._shards_num + 1) * self._size_no_pad // self._shards_num
        self._shard_sizes_per_gpu_initial = np.diff(starts)

    def _get_outputs(self) -> list[Sequence[Any]]:
        if self._initial_checkpoints is None:
            self._initial_checkpoints = []
            with contextlib.suppress(Error):  # `checkpoints()` raises it for those who ask
                self._initial_checkpoints = self.checkpoints()
        self._ever_consumed = True
        outputs, self.__rows = self._take_step()
        self._counter -= self.__step_size()  # the subclass adds it, in one way or another
        return outputs

    def _end_iteration(self) -> NoReturn:
        if self._auto_reset == "yes":
            self.reset()
        raise StopIteration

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
