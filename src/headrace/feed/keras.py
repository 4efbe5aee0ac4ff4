"""A Keras callback that logs the input for TensorBoard. It works with every Keras back end."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from headrace._errors import ArgumentError
from headrace._extras import need
from headrace._files import FilePath
from headrace.feed import _sources
from headrace.feed._infeed import InfeedQueue
from headrace.feed._logger import TensorBoardLogger

if TYPE_CHECKING:
    from keras.callbacks import Callback
else:
    Callback = need("keras", "headrace.feed.keras").callbacks.Callback

__all__ = ["TensorBoardCallback"]


class TensorBoardCallback(Callback):  # type: ignore[misc]
    """Logs what `headrace.feed.TensorBoardLogger` does, during `fit`.

    Keras draws its batches out of a callback's sight, so this listens at `source`: the pipeline,
    iterator, loader or `InfeedQueue` that the training data comes from. The other arguments are
    the logger's.
    """

    def __init__(
        self,
        log_dir: FilePath,
        source: Any,
        *,
        every: int = 50,
        max_images: int = 4,
        images_every: int = 1000,
        images: Callable[[Any], Any] | None = None,
        step: int = 0,
    ) -> None:
        super().__init__()
        self._source = source
        self._heard = [source] if isinstance(source, InfeedQueue) else _sources.pipelines_of(source)
        if not self._heard or not all(hasattr(one, "_listener") for one in self._heard):
            raise ArgumentError(
                "`source` must be a pipeline, an iterator or loader over one, or an InfeedQueue, "
                f"not {type(source).__name__}. Put any other iterable in an InfeedQueue."
            )
        self._open = partial(
            TensorBoardLogger,
            log_dir,
            every=every,
            max_images=max_images,
            images_every=images_every,
            images=images,
        )
        self._logger = self._open(step=step)

    def on_train_begin(self, logs: Any = None) -> None:
        if not self._logger._file.close.alive:  # a second `fit` goes on with the same curves
            self._logger = self._open(step=self._logger.step)
        for one in self._heard:
            # The pipelines of one iterator make a step together.
            one._listener = partial(self._logger._note, steps=int(one is self._heard[-1]))

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._logger._begin(self._source)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._logger._report()

    def on_train_end(self, logs: Any = None) -> None:
        for one in self._heard:
            one._listener = None
        self._logger.close()
