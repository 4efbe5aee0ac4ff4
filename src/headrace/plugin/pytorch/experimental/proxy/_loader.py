"""The DataLoader that keeps a server's pipeline busy."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any, Self

from torch.utils import data

from headrace._errors import ArgumentError, ClusterError
from headrace.plugin.pytorch.experimental.proxy._server import DALIServer


class DataLoader(data.DataLoader):  # type: ignore[misc]
    """PyTorch's DataLoader, after one more argument. Its batches hold the pipeline's outputs.

    The pipeline works on the next batches while you use one.
    """

    __module__ = "headrace.plugin.pytorch.experimental.proxy"

    def __init__(self, dali_server: DALIServer, *args: Any, **kwargs: Any) -> None:
        if not isinstance(dali_server, DALIServer):
            raise ArgumentError(
                f"The first argument is the DALIServer, not {type(dali_server).__name__}."
            )
        super().__init__(*args, **kwargs)
        self.dali_server = dali_server

    def __iter__(self) -> Iterator[Any]:
        return _Batches(self.dali_server, super().__iter__())


class _Batches:
    def __init__(self, server: DALIServer, collated: Any) -> None:
        self._server = server
        self._collated = collated
        self._ahead = server._pipe._depth
        self._started: deque[tuple[Any, Exception | None]] = deque()
        self._ended = False

    def __len__(self) -> int:
        return len(self._collated)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        while len(self._started) < self._ahead and not self._ended:
            try:
                batch = next(self._collated)
                self._server._start(batch)
            except StopIteration:
                self._ended = True
            except Exception as error:  # it waits for its batch's turn
                self._started.append((None, error))
            else:
                self._started.append((batch, None))
        if not self._started:
            raise StopIteration
        batch, failure = self._started.popleft()
        if failure:
            raise failure
        try:
            return self._server.produce_data(batch)
        except ClusterError:  # the batch is still to come
            self._started.appendleft((batch, None))
            raise
