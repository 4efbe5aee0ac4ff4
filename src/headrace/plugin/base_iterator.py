"""The part of the framework iterators that knows no framework."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from headrace._caller import warn
from headrace._errors import ArgumentError, Error, ShapeError, without_secrets
from headrace.plugin import _checks, _count, _outputs
from headrace.plugin._count import Count
from headrace.plugin._epochs import LastBatchPolicy
from headrace.plugin._lockstep import Fetched, Lockstep
from headrace.plugin._protocol import DalisProtocol, output_map_optional
from headrace.plugin._seats import Seat, take_up

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from headrace import Pipeline
    from headrace._readers.order import DataSet

__all__ = ["LastBatchPolicy"]

_Tensor = TypeVar("_Tensor")


class _DaliBaseIterator(DalisProtocol, Generic[_Tensor]):
    """Counts epochs over pipelines that run in step. A framework supplies `_to_framework`."""

    @output_map_optional
    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        *,
        ragged: _outputs.Ragged = "error",
        pad_value: float = 0,
    ) -> None:
        # Programs written for DALI read these attributes, the private ones too. The rest are
        # mangled, so that they cannot collide with a subclass's own.
        self._pipes = _checks.pipelines(pipelines)
        self._num_gpus = len(self._pipes)
        self._reader_name = reader_name
        self._last_batch_policy = _checks.policy(last_batch_policy, fill_last_batch)
        self.output_map = _checks.names(output_map, "output_map")
        self._prepare_first_batch = prepare_first_batch
        self._last_batch_padded = last_batch_padded
        self._auto_reset = "yes" if _checks.auto_reset(auto_reset) else "no"
        self.batch_size = self._pipes[0].max_batch_size

        self.__wanted = self._wishes(ragged, pad_value)
        self.__given: list[tuple[Pipeline, NDArray[np.int64]]] = []  # the last step's positions
        self.__cautioned = False
        policy, size = self._last_batch_policy, _checks.size(size)
        self.__count = Count(
            _count.rule_for(self._pipes, reader_name, size, last_batch_padded, policy)
        )
        self._size: int = self.__count.epoch.size
        if self.__count.epoch.steps == 0:
            problem = (
                f"LastBatchPolicy.DROP leaves no batch: an epoch has {self._size} samples, and a "
                f"step takes {self.batch_size * (1 if reader_name else self._num_gpus)}. "
                "Use a smaller batch_size, or LastBatchPolicy.PARTIAL."
            )
            if prepare_first_batch:
                raise ArgumentError(problem)
            warn(problem)

        self.__lockstep = Lockstep(self._pipes)
        resumed = take_up(self.__count, self.__lockstep)
        self.__describe_epoch()
        lanes = [lane for lane in self.__lockstep.lanes if lane.scheduler]
        self.__seats = [(lane.pipe, Seat(self, self.__count, lane)) for lane in lanes]
        self.__sit()
        if prepare_first_batch:
            if not (self.__lockstep.fetch() or resumed):
                raise Error(
                    "The pipeline's source ended before its first batch. If its data comes later, "
                    "pass prepare_first_batch=False."
                )
            self.__lockstep.raise_unless_bad_data()

    def _to_framework(self, array: NDArray[Any], on_gpu: bool, device_id: int | None) -> _Tensor:
        """Wrap one output of one pipeline. Nothing overwrites `array` while it is referenced."""
        raise NotImplementedError

    def _wishes(self, ragged: _outputs.Ragged, pad_value: float) -> list[_outputs.Wanted]:
        return _outputs.wishes(self.output_map, ragged, pad_value)

    @property
    def size(self) -> int:
        """The samples in this epoch: a shard's with `reader_name`, otherwise the `size` given."""
        return self._size

    def _rows_due(self) -> list[int]:
        """For each pipeline, the rows of the last step that are not there just to fill it."""
        epoch, batch, pipes = self.__count.epoch, self.batch_size, self._pipes
        before = max(self.__count.step - 1, 0) * batch
        if epoch.steps is None:
            return [batch] * len(pipes)
        if self._reader_name:
            shards = [pipe.reader_meta(self._reader_name)["shard_id"] for pipe in pipes]
            left = [epoch.due.left[shard] - before for shard in shards]
        else:
            left = [epoch.due.left[0] - before * len(pipes) - i * batch for i in range(len(pipes))]
        return [min(max(count, 0), batch) for count in left]

    def __len__(self) -> int:
        """The batches in this epoch, or 0 where only the source knows."""
        return self.__count.epoch.length

    def __iter__(self) -> Self:
        """Go on with this epoch, or start the next if it is over."""
        if self._ever_consumed and self.__can_reset():
            self.reset()
        return self

    def __next__(self) -> list[dict[str, _Tensor]]:
        """Return the next batch of each pipeline, as a dict keyed by `output_map`.

        A batch with a bad sample raises `headrace.DataError` and counts toward the epoch; the
        next call returns the batch after it. Skipped samples count too, and a pipeline that has
        none left in a step takes no part in it.
        """
        while not (step := self.__next_step()):
            pass
        return [self.__convert(*part) for part in step]

    def _take_step(self) -> tuple[list[Sequence[Any]], list[int]]:
        while not (step := self.__next_step(every_pipeline=True)):
            pass
        return [batch.outputs for _, batch, _ in step], [rows.stop for _, _, rows in step]

    def _peek(self) -> Sequence[Any]:
        """The first pipeline's next outputs, which stay to be taken. Nothing at a source's end."""
        self.__lockstep.fetch()
        held = self.__lockstep.lanes[0].held
        if isinstance(held, Exception):
            raise held
        return held.outputs if held else ()

    def __next_step(self, every_pipeline: bool = False) -> list[tuple[Pipeline, Fetched, slice]]:
        epoch = self.__count.epoch
        if self.__count.over or not self.__fetch():
            self._end_iteration()

        if epoch.caution and not self.__cautioned:
            self.__cautioned = True
            warn(f"{type(self).__name__}: {epoch.caution}")

        self.__count.step += 1
        self._counter = self.__count.samples
        self.__given = []
        self.__sit()
        batches = self.__lockstep.take()
        keeps = epoch.last_step if self.__count.step == epoch.steps else None
        keeps = keeps or (self.batch_size,) * len(batches)
        if every_pipeline:
            keeps += (0,) * (len(batches) - len(keeps))
        step = []
        for pipe, batch, keep in zip(self._pipes, batches, keeps, strict=False):
            rows = batch.rows(0, max(keep, 0))
            if batch.outputs and (rows.stop or keep <= 0):
                step.append((pipe, batch, rows))
                if batch.read_at is not None:
                    self.__given.append((pipe, batch.read_at[rows]))
        return step

    def next(self) -> list[dict[str, _Tensor]]:
        """The same as `next(iterator)`."""
        return self.__next__()

    def reset(self) -> None:
        """Start the next epoch. Before the end of an epoch of known size, this does nothing."""
        if self.__can_reset():
            self.__lockstep.end_epoch(
                drop_step=self.__count.drops,
                counted=self.__count.epoch.steps is not None,
            )
            self.__count.begin_epoch()
            self.__describe_epoch()
        elif self.__count.step:
            warn(
                f"{type(self).__name__}.reset() is ignored after {self.__count.step} of an epoch's "
                f"{self.__count.epoch.steps} batches: iteration goes on where it stopped. "
                "To start over in mid-epoch, use the plugin's Loader."
            )

    def checkpoints(self) -> list[bytes]:
        """A checkpoint for each pipeline, as of the last batch that this iterator gave.

        An iterator over pipelines that are restored from them goes on in the same epoch. See
        `Pipeline.checkpoint` for what may change in between.
        """
        if self._initial_checkpoints and not self._ever_consumed:
            return list(self._initial_checkpoints)
        # A queue's thread may be inside this iterator, and then the queue knows the place.
        if not any(pipe._queued() for pipe, _ in self.__seats):
            self.__sit()
            for lane in self.__lockstep.lanes:
                lane.reclaim()
        return [pipe.checkpoint() for pipe in self._pipes]

    @property
    def class_names(self) -> tuple[str, ...]:
        """The name of each label, by label. Empty where the reader's data has none."""
        return _count.reader_of(self._pipes[0], self._reader_name).data.classes

    @property
    def sample_indices(self) -> list[NDArray[np.int64]]:
        """For each dict of the last step, its samples' indices in the reader's data."""
        return [indices for _, indices in self.__samples()]

    @property
    def sample_paths(self) -> list[list[str]]:
        """For each dict of the last step, its samples' files, with the record or key in each."""
        return [
            [without_secrets(data.name(at)) for at in indices.tolist()]
            for data, indices in self.__samples()
        ]

    def __samples(self) -> Iterator[tuple[DataSet, NDArray[np.int64]]]:
        for pipe, positions in self.__given:
            reader = _count.reader_of(pipe, self._reader_name)
            yield reader.data, reader.indices_at(positions)

    def __describe_epoch(self) -> None:
        self._size, self._counter = self.__count.epoch.size, self.__count.samples
        if self._reader_name:
            metas = [pipe.reader_meta(self._reader_name) for pipe in self._pipes]
            self._describe_shards(metas, self.__count.epoch.due)

    def __sit(self) -> None:
        """A pipeline's own checkpoint is that of the iterator that last used it."""
        for pipe, seat in self.__seats:
            pipe._standing = seat

    def __can_reset(self) -> bool:
        return self.__count.over or (self.__count.epoch.steps is None and self.__count.step > 0)

    def __fetch(self) -> bool:
        if self.__lockstep.fetch():
            return True
        self.__count.source_ended = True
        if self.__count.epoch.steps is not None:
            warn(
                f"{type(self).__name__}: the source ended after {self.__count.step} of the epoch's "
                f"{self.__count.epoch.steps} batches. Pass the true size, or leave size out."
            )
        return False

    def _check_output_count(self, count: int) -> None:
        if count != len(self.output_map):
            raise ArgumentError(
                f"output_map is {self.output_map}, but the pipeline has {count} outputs. "
                "Give one name for each."
            )

    def __convert(self, pipe: Pipeline, batch: Fetched, rows: slice) -> dict[str, _Tensor]:
        outputs = batch.outputs
        self._check_output_count(len(outputs))
        for name, output in zip(self.output_map, outputs, strict=True):
            counted = self.__count.epoch.steps is not None
            if counted and len(output) != batch.rows(0, self.batch_size).stop:
                raise ShapeError(
                    f"Output {name!r} has {len(output)} samples, not the batch size of "
                    f"{self.batch_size}, so the epoch cannot be counted. For batches that vary in "
                    "size, leave out size and reader_name."
                )
        converted = [
            _outputs.convert(output, wanted, self._to_framework, pipe.device_id, rows)
            for output, wanted in zip(outputs, self.__wanted, strict=True)
        ]
        return _outputs.by_name(self.__wanted, converted)
