"""The main process's side: runs the pipeline for the batches that arrive."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, MutableMapping
from types import ModuleType
from typing import Any, Self

from headrace._engine.pipeline import Pipeline
from headrace._errors import ArgumentError, ClusterError, Error
from headrace.plugin import _outputs
from headrace.plugin.pytorch._tensors import to_torch
from headrace.plugin.pytorch.experimental.proxy._refs import (
    DALIOutputBatchRef,
    DALIOutputSampleRef,
    Proxy,
    Request,
)


class DALIServer:
    """Runs `pipeline` for a data set that calls `proxy` on its samples.

    The pipeline's inputs are its named external sources that have no `source`. Batches run in the
    order in which the main process gets them, so results repeat whatever `deterministic` says.
    """

    __module__ = "headrace.plugin.pytorch.experimental.proxy"

    def __init__(self, pipeline: Pipeline, deterministic: bool = False) -> None:
        if not isinstance(pipeline, Pipeline):
            raise ArgumentError(f"DALIServer takes a pipeline, not {type(pipeline).__name__}.")
        if pipeline.on_error != "raise":
            raise ArgumentError(
                f"on_error={pipeline.on_error!r} would part the proxy's outputs from the rest of "
                "their samples, such as the labels. Leave it out, or use a reader and a Loader."
            )
        self._pipe = pipeline
        fed = [feeder for feeder in pipeline._built().feeders if feeder.spec.source is None]
        self._feeders = {feeder.node.name: feeder for feeder in fed if feeder.node.name}
        if not fed or len(self._feeders) < len(fed):
            raise ArgumentError(
                "The proxy feeds a pipeline through its inputs, so there must be one at least, and "
                'each needs a name: fn.external_source(name="images").'
            )
        self._proxy = Proxy(list(self._feeders), pipeline.num_outputs)
        self._running: deque[Request] = deque()
        self._lock = threading.RLock()

    @property
    def proxy(self) -> Callable[..., Any]:
        """Call it with a sample for each input. It returns a stand-in for each output."""
        return self._proxy

    def produce_data(self, obj: Any) -> Any:
        """Return a collated batch with tensors in place of this server's stand-ins.

        They may be anywhere in lists, tuples, dicts and objects' attributes. What can be changed
        is changed in place.
        """
        with self._lock:
            self._start(obj)
            return _replaced(obj, self._tensor, {})

    def start_thread(self) -> None:
        """Not needed: the pipeline's own threads do the work."""

    def stop_thread(self) -> None:
        """Not needed: those threads end with the pipeline."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def _start(self, obj: Any) -> None:
        """Set the pipeline to work on a batch, without waiting for it."""
        with self._lock:
            _replaced(obj, self._feed, {})
            if self._running:
                self._pipe.schedule_run()

    def _feed(self, ref: DALIOutputBatchRef) -> DALIOutputBatchRef:
        request = ref._request
        if request.server != self._proxy.server or not request.inputs:
            return ref
        inputs, request.inputs = request.inputs, {}
        step = self._pipe._built().mark.step
        fed = []
        try:
            for name, samples in inputs.items():
                if len(samples) > self._pipe.max_batch_size:
                    raise ArgumentError(
                        f"The batch has {len(samples)} samples, but the pipeline's batch_size is "
                        f"{self._pipe.max_batch_size}. Give it the DataLoader's."
                    )
                self._feeders[name].feed(samples, None)
                fed.append(self._feeders[name])
        except Error as error:
            for feeder in fed:  # or the inputs would be out of step from now on
                feeder.take_back()
            request.result = error
        else:
            request.step = max(step, self._running[-1].step + 1) if self._running else step
            self._running.append(request)
        return ref

    def _tensor(self, ref: DALIOutputBatchRef) -> Any:
        request = ref._request
        if request.server != self._proxy.server:
            return ref
        while request.result is None:
            self._collect()
        if isinstance(request.result, Exception):
            raise request.result
        output, wanted = request.result[ref.output_idx], _outputs.Wanted(ref.output_idx)
        return _outputs.convert(output, wanted, to_torch, self._pipe.device_id)

    def _collect(self) -> None:
        request = self._running[0]
        try:
            if self._pipe._built().mark.step != request.step:
                raise Error("This batch is lost: something other than its server ran the pipeline.")
            request.result = self._pipe.run()
        except StopIteration:
            request.result = Error("An external source of the server's pipeline has ended.")
        except ClusterError:
            raise
        except Exception as error:
            request.result = error
        self._running.popleft()


def _replaced(obj: Any, change: Callable[[DALIOutputBatchRef], Any], seen: dict[int, Any]) -> Any:
    if isinstance(obj, DALIOutputSampleRef):
        raise ArgumentError(
            "A result of the proxy was not collated. Give the DataLoader a batch_size, and let a "
            "collate_fn of your own pass those results to torch.utils.data.default_collate."
        )
    if id(obj) in seen:
        return seen[id(obj)][1]
    seen[id(obj)] = obj, obj  # which keeps its id from being reused
    if isinstance(obj, DALIOutputBatchRef):
        seen[id(obj)] = obj, change(obj)
    elif isinstance(obj, tuple):
        items = [_replaced(item, change, seen) for item in obj]
        if any(new is not old for new, old in zip(items, obj, strict=True)):
            seen[id(obj)] = obj, getattr(type(obj), "_make", type(obj))(items)
    elif not isinstance(obj, type | ModuleType):
        holder = obj if isinstance(obj, list | MutableMapping) else getattr(obj, "__dict__", {})
        for key, old in list(enumerate(holder) if isinstance(holder, list) else holder.items()):
            if (new := _replaced(old, change, seen)) is not old:
                holder[key] = new
    return seen[id(obj)][1]
