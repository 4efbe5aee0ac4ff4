"""Gets any batch of any epoch from a pipeline. Those that are asked for in turn are prefetched."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from headrace import _native
from headrace._engine.checkpoints import resuming
from headrace._engine.clock import Mark
from headrace._errors import ArgumentError, Error, ShapeError
from headrace._readers.order import Ordering, Reader
from headrace._readers.progress import Progress
from headrace.plugin._lockstep import Fetched
from headrace.plugin._place import Order
from headrace.plugin._plan import Plan, Setting

if TYPE_CHECKING:
    from headrace import Pipeline

# Random draws follow the position, so ranks and open-ended epochs each get positions of their own.
_RANK_BITS = 40
_EPOCH_BITS = 30


class Course(NamedTuple):
    """One rank's way through an epoch."""

    epoch: int
    rank: int
    order: Order
    plan: Plan | None  # None where a source decides
    first: int  # the number of its first batch, counted over all epochs

    def leads_to(self, other: Course) -> bool:
        """Whether readers that were set on this course come to `other` by going on."""
        if not (self.plan and other.plan) or other.plan.earlier or other.epoch <= self.epoch:
            return False
        return (self[1:3], self.plan.setting) == (other[1:3], other.plan.setting)


class Driver:
    def __init__(self, pipe: Pipeline, reader_name: str | None, shuffle: bool | None) -> None:
        self._pipe = pipe
        self._shuffle = shuffle
        scheduler = pipe._built()
        self._sources = scheduler.feeders
        for source in self._sources:
            if source.spec.source is None:
                raise ArgumentError(
                    f"{source.node.label}: a Loader cannot feed it. Give it a `source`."
                )
        self._replays = bool(resuming.obstacle(scheduler.program))
        self.readers = scheduler.ordered_readers()
        self.leader = _leader(pipe, reader_name)
        self._course: Course | None = None
        self._mark: Mark | None = None  # the pipeline's, unless something else has run it

    def default_order(self, ranks: int) -> Order:
        """Pipelines' seeds may differ between ranks, so only a single rank can follow its own."""
        if not self.leader:
            return Order(0, 0)
        at, _, seed, _ = self.leader.as_declared
        if seed is None and ranks == 1:
            seed = self._pipe.seed if at.key is None else at.key
        return Order((seed or 0) % 2**63, at.window)

    def descriptions(self) -> list[dict[str, Any]]:
        """What must stay the same for a saved place to hold."""
        ours = "stick_to_shard", "pad_last_batch", "random_shuffle", "shuffle_after_epoch"
        return [
            {name: value for name, value in reader.description.items() if not name.startswith(ours)}
            | {"shuffle": self._shuffles(reader)}
            for reader in self.readers
        ]

    def fetch(self, course: Course, index: int) -> Fetched:
        """The course's batch of that index. Raises its error, or StopIteration at an open end."""
        scheduler, number = self._pipe._built(), course.first + index
        if not self._is_near(course, number):
            self._seek(course, 0 if self._replays else index)
        try:
            while scheduler.mark.step < number:
                self._pass_over()
            start, outputs = scheduler.mark, self._pipe._step()
        except StopIteration:
            if not course.plan:
                raise
            raise Error(
                f"An external source ended at batch {index}, before the reader's epoch. Let it go "
                'on for ever, as with cycle="quiet".'
            ) from None
        finally:
            self._mark = scheduler.mark
        size = scheduler.mark.position - start.position
        if course.plan and size != course.plan.setting.batch:
            self._mark = None
            raise ShapeError(
                f"An external source gave {size} samples, not the batch size of "
                f"{course.plan.setting.batch}, so the reader's epoch cannot be counted."
            )
        return Fetched(outputs, scheduler.kept, scheduler.read_at)

    def any_outputs(self, course: Course) -> Sequence[Any]:
        """For their types and shapes. This rank's own samples may all be bad, or be none."""
        assert course.plan
        plan = Plan(course.plan.size, Setting(1, course.plan.setting.batch, False))
        everything, index = Course(0, 0, course.order, plan, 0), 0
        while not (outputs := self.fetch(everything, index).outputs):
            index += 1  # the limit on bad samples ends this
        return outputs

    def _is_near(self, course: Course, number: int) -> bool:
        """Whether that batch is the next, or comes after one that is all padding."""
        if self._course is None or self._pipe._built().mark is not self._mark:
            return False
        on_course = self._course == course or (self._course.leads_to(course) and not self._sources)
        return on_course and 0 <= number - self._mark.step <= 1

    def _pass_over(self) -> None:
        scheduler = self._pipe._built()
        before = scheduler.mark
        try:
            self._pipe._step()
        except Exception:
            # A batch's error goes with it, since nobody asked for its samples.
            if scheduler.mark is before:
                raise

    def _seek(self, course: Course, index: int) -> None:
        batch, number = self._pipe.max_batch_size, course.first + index
        offset = number * batch if course.plan else (course.epoch << _EPOCH_BITS) + index * batch
        cursors = tuple(source.cursor_at(course.epoch, index) for source in self._sources)
        orders = [self._ordering(reader, course, index) for reader in self.readers]
        self._course = None
        self._pipe._built().seek(
            Mark((course.rank << _RANK_BITS) + offset, number, cursors), orders
        )
        self._course = course

    def _ordering(self, reader: Reader, course: Course, index: int) -> Ordering:
        assert course.plan
        own, (ranks, batch, _) = reader.as_declared.progress, course.plan.setting
        if own.size == course.plan.size:
            window = own.window and (course.order.window or own.window)
            at = course.plan.progress(course.rank, course.epoch, window, index)
        else:  # it goes round at its own pace
            shards, count = min(ranks, own.size), (course.first + index) * batch
            shard = course.rank % shards
            at = Progress(
                own.size, True, False, shards, shard, None, batch, own.window, count=count
            )
        # Readers that were shuffled alike stay so, as for images and their masks.
        kinds = [(x.as_declared.progress.key, x.as_declared.seed) for x in self.readers]
        seed = _native.derive_key(course.order.seed, kinds.index(kinds[self.readers.index(reader)]))
        return Ordering(at, self._shuffles(reader), seed, imposed=True)

    def _shuffles(self, reader: Reader) -> bool:
        if self._shuffle is None:
            return reader.shuffles
        return self._shuffle or "sample_weights" in reader.description


def _leader(pipe: Pipeline, name: str | None) -> Reader | None:
    """The reader whose samples make an epoch."""
    readers = pipe._built().readers()
    if name is not None:
        pipe.reader_meta(name)  # says what is wrong with the name
        return readers[name]
    sizes = {label: reader.meta["epoch_size"] for label, reader in readers.items()}
    if len(set(sizes.values())) > 1:
        raise ArgumentError(
            f"The readers differ in length: {sizes}. Give a `name` to the one whose samples make "
            "an epoch, and pass that as `reader_name`."
        )
    return next(iter(readers.values()), None)
