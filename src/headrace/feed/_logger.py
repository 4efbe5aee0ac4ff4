"""`TensorBoardLogger`."""

from __future__ import annotations

import threading
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from headrace._engine import settings
from headrace._engine.faults import printable
from headrace._errors import ArgumentError, DataError
from headrace._files import FilePath
from headrace.feed import _nests, _pictures, _sources
from headrace.feed._events import EventFile
from headrace.feed._frameworks import framework_of, shape_of, to_host
from headrace.feed._infeed import InfeedQueue

_MOST_NAMED = 100  # bad samples in one entry of the text


def samples_in(batch: Any) -> int:
    """The length of its first array; for an iterator's list of dicts, the sum of theirs."""
    if type(batch) is list and batch and all(type(part) is dict for part in batch):
        return sum(map(samples_in, batch))
    for part in (
        batch.values() if isinstance(batch, Mapping) else batch if type(batch) is tuple else ()
    ):
        if type(part) is list:  # of samples that differ in shape
            return len(part)
        if framework_of(part):
            break
    for leaf in _nests.named(batch).values():
        if hasattr(leaf, "is_dense_tensor"):
            return len(leaf)
        if framework_of(leaf) and (shape := shape_of(leaf)):
            return int(shape[0])
    return 1


def depth_of(source: Any) -> int | None:
    """The batches that a queue, or else the slowest of the source's pipelines, has ready."""
    if isinstance(source, InfeedQueue):
        return source.depth
    schedulers = [getattr(pipe, "_scheduler", None) for pipe in _sources.pipelines_of(source)]
    return min((one.ready for one in schedulers if hasattr(one, "ready")), default=None)  # type: ignore[union-attr]


class TensorBoardLogger:
    """Logs how input reaches a loop: `for batch in logger.watch(loader)`.

    The tags are `input/samples_per_second`, `input/wait_ms` (for a batch), `input/wait_fraction`
    (of the loop's time), `input/queue_depth`, `input/bad_samples` with their names in
    `input/bad_sample_list`, and `input/images/N`.

    Args:
        log_dir: A local folder. With several ranks, give each its own.
        every: The batches that one point sums up.
        max_images: How many of a batch's images to show, or 0.
        images_every: The batches from one showing to the next.
        images: A function that picks the images from a batch. By default, they are the first array
            that has the shape of HWC or CHW images.
        step: The batches before the first, for a run that is resumed.
    """

    __module__ = "headrace.feed"

    def __init__(
        self,
        log_dir: FilePath,
        *,
        every: int = 50,
        max_images: int = 4,
        images_every: int = 1000,
        images: Callable[[Any], Any] | None = None,
        step: int = 0,
    ) -> None:
        self._every = settings.whole("every", every, 1, 2**53)
        self._max_images = settings.whole("max_images", max_images, 0, 1024)
        self._images_every = settings.whole("images_every", images_every, 1, 2**53)
        if images is not None and not callable(images):
            raise ArgumentError(f"`images` must be a function of a batch, not {images!r}.")
        self._pick = images
        self._step = self._images_due = settings.whole("step", step, 0, 2**53)
        self._file = EventFile(log_dir)
        self._pipes: list[Any] = []
        self._bad: set[str] = set()
        self._unlisted: list[str] = []
        self._lock = threading.RLock()  # Keras draws batches on other threads
        self._failed = False
        self._restart()

    @property
    def step(self) -> int:
        """The batches so far."""
        return self._step

    def watch(self, source: Any) -> Any:
        """Wrap a pipeline, a queue or any iterable. Each loop over the result is logged."""
        _sources.check_source(source)
        return _Watched(self, source)

    def scalars(self, values: Mapping[str, Any]) -> None:
        """Log numbers of your own, such as the loss, at this step."""
        numbers = {}
        for tag, value in values.items():
            array = to_host(value)
            if array.size != 1 or array.dtype.kind in "OSUc":
                raise ArgumentError(f"{tag!r} must be one number, not {value!r:.60}.")
            numbers[str(tag)] = float(array.item())
        self._write(self._file.scalars, numbers)

    def close(self) -> None:
        """Log the batches since the last point, and close the file."""
        if self._file.close.alive:
            self._report()
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _restart(self) -> None:
        self._since = self._last = time.perf_counter()
        self._batches = self._samples = 0
        self._waited = 0.0
        self._depths: list[int] = []

    def _begin(self, source: Any) -> None:
        """A loop starts. The time since the last one is neither work nor waiting."""
        with self._lock:
            self._report()
            self._pipes = _sources.pipelines_of(source)

    def _note(self, batch: Any, waited: float, depth: int | None, steps: int = 1) -> None:
        with self._lock:
            self._last = time.perf_counter()
            self._samples += samples_in(batch)
            self._waited += waited
            self._batches += steps
            self._step += steps
            if depth is not None:
                self._depths.append(depth)
            if self._max_images and self._step > self._images_due:
                self._images_due = self._step - 1 + self._images_every
                chosen = self._pick(batch) if self._pick else batch
                if images := _pictures.images_in(chosen, self._max_images):
                    self._write(self._file.images, "input/images", images)
            if self._batches >= self._every:
                self._report()

    def _note_bad(self, source: str, reason: str, place: int) -> None:
        name = printable(source) or f"the sample at {place}"
        if name not in self._bad:
            self._bad.add(name)
            self._unlisted.append(f"    {name}: {' '.join(printable(reason).split())}")

    def _report(self) -> None:
        with self._lock:
            for pipe in self._pipes:
                for sample in getattr(pipe, "bad_samples", ()):
                    self._note_bad(sample.source, sample.reason, sample.position)
            values: dict[str, float] = {}
            if self._batches:
                seconds = max(self._last - self._since, self._waited, 1e-9)
                values["input/samples_per_second"] = self._samples / seconds
                values["input/wait_ms"] = 1000 * self._waited / self._batches
                values["input/wait_fraction"] = self._waited / seconds
            if self._depths:
                values["input/queue_depth"] = sum(self._depths) / len(self._depths)
            if values or self._unlisted:
                self._write(self._file.scalars, values | {"input/bad_samples": len(self._bad)})
            if lines := self._unlisted:
                more = [f"    and {len(lines) - _MOST_NAMED:,} more"] * (len(lines) > _MOST_NAMED)
                text = "\n".join(lines[:_MOST_NAMED] + more)
                self._write(self._file.text, "input/bad_sample_list", text)
                self._unlisted = []
            self._restart()

    def _write(self, write: Callable[..., None], *what: Any) -> None:
        with self._lock:
            try:
                if not self._failed:
                    write(self._step, *what)
            except OSError as error:  # a full disk is no reason to lose a training run
                self._failed = True
                warnings.warn(f"The TensorBoard log ends here: {error}", stacklevel=1)


class _Watched:
    def __init__(self, logger: TensorBoardLogger, source: Any) -> None:
        self._logger, self._source = logger, source

    def __len__(self) -> int:
        return len(self._source)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        self._logger._begin(self._source)
        return _Loop(self._logger, self._source)


class _Loop:
    """No generator, since the loop may go on after a bad batch."""

    def __init__(self, logger: TensorBoardLogger, source: Any) -> None:
        self._logger, self._source = logger, source
        self._next, _ = _sources.begin_pass(source)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        depth, start = depth_of(self._source), time.perf_counter()
        try:
            batch = self._next()
        except StopIteration:
            self._logger._report()
            raise
        except DataError as error:
            self._logger._note_bad(error.source, error.reason, self._logger.step)
            raise
        self._logger._note(batch, time.perf_counter() - start, depth)
        return batch
