"""`InfeedQueue`."""

from __future__ import annotations

import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from headrace._engine import settings
from headrace._errors import ArgumentError, Error
from headrace._files import FilePath, write_whole
from headrace._operators.arguments import Kind
from headrace.feed import _sources
from headrace.feed._prefetch import CLOSED, Drawn, Prefetcher
from headrace.feed._transfers import Inward


class _Pass:
    """One loop over the source. Its thread refers to no queue, so that one can be collected."""

    def __init__(self, source: Any, inward: Inward, depth: int, hurry: bool) -> None:
        self._next, self.goes_on = _sources.begin_pass(source)
        self._inward = inward
        self.marks = _sources.bookmarks(source)
        for mark in self.marks:
            mark.hand(mark.read())
        self.begun = self.ended = False
        self.prefetcher = Prefetcher(self._draw, inward.enter_thread, depth, hurry)

    def _draw(self) -> Drawn:
        try:
            return Drawn(self._inward.start(self._next()), None, self._place())
        except StopIteration:
            return Drawn(None, None, self._place())
        except Exception as error:
            return Drawn(None, error, self._place())
        except BaseException as error:  # an interrupt is no batch, so checkpoints stay before it
            return Drawn(None, error, ())

    def _place(self) -> list[Any]:
        return [mark.read() for mark in self.marks]

    def take(self) -> Drawn:
        drawn = self.prefetcher.take()
        self.begun = True
        for mark, state in zip(self.marks, drawn.place, strict=False):
            mark.hand(state)
        if drawn.is_end:
            self.ended = True
            self.stop()
        return drawn

    def stop(self) -> None:
        self.prefetcher.stop()
        for mark in self.marks:
            mark.leave(level=self.ended)


class _Batches:
    def __init__(self, queue: InfeedQueue) -> None:
        self._queue = queue

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._queue)


class InfeedQueue:
    """Keeps batches ready on a device. Loop over it as you would over `source`.

    A batch keeps its nest of dicts, lists, tuples and dataclasses. Its arrays and a pipeline's
    outputs become the framework's tensors, a list of them where samples differ in shape. What is
    on the device already is not copied. An error of the source is raised in its batch's turn.

    Drawing begins with the first `iter()` or `next()`, and never runs on into the next epoch.

    Args:
        source: A pipeline, one of the iterators or loaders, or any iterable. It must not overwrite
            a batch that it has given.
        device: The framework's own device or its name, or a JAX sharding. None moves nothing.
        framework: "numpy", "torch", "tensorflow", "jax" or "mxnet". By default the one that
            `device` belongs to, where a name such as "cuda:0" is PyTorch's. With neither, arrays
            stay what they are, and a pipeline's outputs in host memory become NumPy's.
        prefetch_depth: The batches to keep ready.
        optimise_latency: For small, frequent batches. Their arrays reach a GPU in one copy for
            each type, and a loop that outruns a quick source draws from it itself instead of
            waking a thread.
    """

    __module__ = "headrace.feed"

    def __init__(
        self,
        source: Any,
        device: Any = None,
        *,
        framework: str | None = None,
        prefetch_depth: int = 3,
        optimise_latency: bool = False,
    ) -> None:
        _sources.check_source(source)
        self._source = source
        self._pipes = _sources.pipelines_of(source)
        self._depth = settings.whole("prefetch_depth", prefetch_depth, 1, 1024)
        self._hurry: bool = Kind(bool).constant("optimise_latency", optimise_latency)
        self._inward = Inward(framework, device, self._hurry)
        self._pass: _Pass | None = None
        self._stop_pass: Callable[[], object] = lambda: None
        self._new_loop = self._closed = False
        # A logger's. It hears of each batch, the seconds waited for it, and the depth before.
        self._listener: Callable[[Any, float, int], None] | None = None

    @property
    def depth(self) -> int:
        """The batches that are ready now."""
        ready = list(self._pass.prefetcher.ready) if self._pass else []
        return sum(drawn.finish is not None for drawn in ready)

    def __len__(self) -> int:
        return len(self._source)

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Any]:
        """After a `break`, a pipeline or an iterator goes on, and anything else starts anew."""
        under_way = self._pass
        if under_way and under_way.begun and (under_way.ended or not under_way.goes_on):
            self._end_pass()
        self._new_loop = self._running().begun
        return _Batches(self)

    def __next__(self) -> Any:
        running = self._running()
        if running.ended:
            raise StopIteration
        depth, start = (self.depth, time.perf_counter()) if self._listener else (0, 0.0)
        drawn = running.take()
        new_loop, self._new_loop = self._new_loop, False
        if drawn.finish:
            batch = drawn.finish()
            if self._listener:
                self._listener(batch, time.perf_counter() - start, depth)
            return batch
        if drawn.error:
            try:
                raise drawn.error
            finally:
                del drawn  # the traceback holds this frame
        if new_loop:  # the last loop was left right after its last batch
            return next(iter(self))
        raise StopIteration

    def _running(self) -> _Pass:
        if self._closed:
            raise Error(CLOSED)
        if self._pass is None:
            self._pass = _Pass(self._source, self._inward, self._depth, self._hurry)
            self._stop_pass = weakref.finalize(self, self._pass.stop)
            if self._closed:  # by another thread, which found no pass to stop
                self._stop_pass()
        return self._pass

    def _end_pass(self) -> None:
        """Afterwards no thread is inside the source."""
        if self._pass:
            self._stop_pass()
            self._pass.prefetcher.join(None)
            self._pass = None

    def checkpoints(self) -> list[bytes]:
        """For each pipeline of the source, a checkpoint as of the last batch that you received."""
        if hasattr(self._source, "state_dict"):
            raise ArgumentError("This queue's source keeps its place in state_dict(). Call that.")
        if not self._pipes:
            raise ArgumentError(
                f"A {type(self._source).__name__} has no checkpoint. Give the queue a pipeline, an "
                "iterator over pipelines, or a source with state_dict()."
            )
        if self._pass and not self._pass.ended:
            return [mark.answer() for mark in self._pass.marks]
        return [pipe.checkpoint() for pipe in self._pipes]

    def checkpoint(self, filename: FilePath | None = None) -> bytes:
        """Like `checkpoints()`, for one pipeline. It also writes to `filename`, if given."""
        data, *others = self.checkpoints()
        if others:
            raise ArgumentError("This queue's source has several pipelines. Call checkpoints().")
        if filename is not None:
            write_whole(filename, data)
        return data

    def state_dict(self) -> dict[str, Any]:
        """The source's `state_dict()`, as of the last batch that you received."""
        own, running = self._method("state_dict"), self._pass
        state: dict[str, Any] = (
            running.marks[0].answer() if running and not running.ended else own()
        )
        return state

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Drop the batches that are ready, and pass this on to the source."""
        load = self._method("load_state_dict")
        self._end_pass()
        load(state_dict)

    def set_epoch(self, epoch: int) -> None:
        """Drop the batches that are ready, and pass this on to the source."""
        set_epoch = self._method("set_epoch")
        self._end_pass()
        set_epoch(epoch)

    def _method(self, name: str) -> Any:
        if not hasattr(self._source, name):
            hint = " Pipelines resume from checkpoint()." if self._pipes and "state" in name else ""
            raise ArgumentError(
                f"This queue's source, a {type(self._source).__name__}, has no {name}().{hint}"
            )
        return getattr(self._source, name)

    def close(self) -> None:
        """Stop drawing, as deletion does. Checkpoints can still be taken; the source stays open."""
        self._closed = True
        if running := self._pass:
            self._stop_pass()
            running.prefetcher.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
