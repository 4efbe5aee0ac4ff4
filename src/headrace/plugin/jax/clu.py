"""An iterator that can look one batch ahead, as those of CLU (Common Loop Utils) do."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Self

from headrace._errors import Error, ShapeError
from headrace._extras import need
from headrace.plugin.base_iterator import LastBatchPolicy
from headrace.plugin.jax.iterator import DALIGenericIterator, _decorator

if TYPE_CHECKING:
    import jax
    from jax.sharding import Sharding

__all__ = ["DALIGenericPeekableIterator", "peekable_data_iterator"]


class DALIGenericPeekableIterator(DALIGenericIterator):
    """A `DALIGenericIterator` with `peek`. Its outputs must keep their shapes and types."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.__lock = threading.RLock()
        self.__pool = ThreadPoolExecutor(1, "headrace-peek")  # its thread starts when first used
        self.__peeked: dict[str, jax.Array] | Exception | None = None
        self.__before_peek: list[bytes] | Error = []
        self.__kinds: dict[str, tuple[Any, tuple[int, ...]]] = {}

    def __iter__(self) -> Self:
        with self.__lock:
            if isinstance(self.__peeked, StopIteration):
                self.__peeked = None
            return self if self.__peeked is not None else super().__iter__()

    def __next__(self) -> dict[str, jax.Array]:  # type: ignore[override]
        with self.__lock:
            if self.__peeked is None:
                return self.__checked()
            try:
                return self.peek()
            finally:
                self.__peeked = None

    def __checked(self) -> dict[str, jax.Array]:
        batch = super().__next__()
        for name, array in batch.items():
            dtype, shape = self.__kinds.setdefault(name, (array.dtype, array.shape))
            if (dtype, shape) != (array.dtype, array.shape):
                raise ShapeError(
                    f"Output {name!r} was {dtype} {shape}, and is now {array.dtype} {array.shape}. "
                    "Keep it fixed, or use DALIGenericIterator."
                )
        return batch

    def peek(self) -> dict[str, jax.Array]:
        """Return what `next` will return, or raise what it will raise."""
        with self.__lock:
            if self.__peeked is None:
                try:
                    self.__before_peek = super().checkpoints()
                except Error as refusal:
                    self.__before_peek = refusal
                try:
                    self.__peeked = self.__checked()
                except Exception as error:
                    self.__peeked = error
            if isinstance(self.__peeked, Exception):
                raise self.__peeked
            return self.__peeked

    def peek_async(self) -> Future[dict[str, jax.Array]]:
        """Start `peek` on another thread. Wait for the result before you call `next`."""
        return self.__pool.submit(self.peek)

    def reset(self) -> None:
        """Start the next epoch, unless a batch of this one has been peeked at and not taken."""
        with self.__lock:
            if isinstance(self.__peeked, StopIteration):
                self.__peeked = None
            if self.__peeked is None:
                super().reset()

    def checkpoints(self) -> list[bytes]:
        """As of the last batch that `next` gave: one that was only peeked at comes again."""
        with self.__lock:
            if self.__peeked is None:
                return super().checkpoints()
            if isinstance(self.__before_peek, Error):
                raise self.__before_peek
            return self.__before_peek

    @property
    def element_spec(self) -> dict[str, Any]:
        """A `clu.data.ArraySpec` for each output."""
        spec = need("clu.data", "element_spec").ArraySpec
        if not self.__kinds:
            self.peek()
        return {name: spec(dtype, shape) for name, (dtype, shape) in self.__kinds.items()}


def peekable_data_iterator(
    pipeline_fn: Callable[..., Any] | None = None,
    output_map: Sequence[str] = (),
    size: int = -1,
    reader_name: str | None = None,
    auto_reset: bool | str | None = False,
    last_batch_padded: bool = False,
    last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
    prepare_first_batch: bool = True,
    sharding: Sharding | None = None,
    devices: Sequence[jax.Device] | None = None,
) -> Any:
    """Like `data_iterator`, for a `DALIGenericPeekableIterator`."""
    return _decorator(DALIGenericPeekableIterator, **locals())
