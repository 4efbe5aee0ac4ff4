"""`DALIGenericIterator`, and the decorator that makes one with its pipelines."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from headrace import _machine
from headrace._caller import warn
from headrace._engine.decorator import pipeline_def
from headrace._errors import ArgumentError
from headrace.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator
from headrace.plugin.jax._arrays import Blocks, Output, as_output, check_alike, stacked, to_jax

if TYPE_CHECKING:
    from jax.sharding import Sharding

    from headrace import Pipeline
    from headrace.plugin._outputs import Ragged

__all__ = ["DALIGenericIterator", "data_iterator"]


class DALIGenericIterator(_DaliBaseIterator[Any]):
    """Yields one dict of JAX arrays a step, an epoch at a time.

    Arrays share the pipeline's output buffers, which are never overwritten while in use. Outputs
    that the pipeline places on the GPU arrive on the GPU `device_id`, if JAX has GPUs. The batches
    of several pipelines are stacked along a new first axis, for `jax.pmap`, unless `sharding` is
    given.

    Args:
        pipelines: One pipeline, or several with the same batch size.
        output_map: A distinct name for each output, in order.
        size: The samples in an epoch, summed over the pipelines. With -1 and no `reader_name`,
            an epoch lasts until an external source ends, and there can be only one pipeline.
        reader_name: The `name` of the reader whose shard makes an epoch. It takes the place of
            `size` and `last_batch_padded`.
        auto_reset: True or "yes" starts the next epoch as soon as one ends. With False, "no" or
            None, `reset()` or a new `for` loop does.
        last_batch_padded: Whether the source pads its last batch.
        last_batch_policy: What to do when an epoch does not fill its last batch. `PARTIAL` works
            with one pipeline on one device; elsewhere use `FILL` and `is_nonpadding`.
        prepare_first_batch: Whether to compute the first batch now.
        sharding: Makes each output one global array. The pipelines give this process's rows: one
            pipeline all of them, or one for each part of the batch axis.
        devices: A device for each pipeline, to hold its row of the stacked array.
        ragged: For outputs whose samples differ in shape: "error", "list" or "pad", or a dict of
            those by name. "pad" adds the key `NAME_shape` with each sample's own lengths.
        pad_value: What "pad" fills with.
    """

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        auto_reset: bool | str | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
        sharding: Sharding | None = None,
        *,
        devices: Sequence[jax.Device] | None = None,
        ragged: Ragged = "error",
        pad_value: float = 0,
    ) -> None:
        _check_placement(sharding, devices)
        self.__blocks = None if sharding is None else Blocks(sharding)
        self.__devices = None if devices is None else list(devices)
        super().__init__(
            pipelines,
            output_map,
            size=size,
            reader_name=reader_name,
            auto_reset=auto_reset,
            last_batch_padded=last_batch_padded,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
            ragged=ragged,
            pad_value=pad_value,
        )
        self.__joins = len(self._pipes) > 1 or sharding is not None or devices is not None
        if self.__joins:
            self.__check_even(ragged)
        if self.__blocks:
            self.__blocks.check(len(self._pipes), self.batch_size)
        if devices is not None and len(devices) != len(self._pipes):
            raise ArgumentError(
                f"There are {len(self._pipes)} pipelines and {len(devices)} devices. "
                "Give one device for each pipeline."
            )
        self.__rows: list[int] = []  # of each pipeline's last batch

    def __check_even(self, ragged: Ragged) -> None:
        problem = None
        if self._last_batch_policy is LastBatchPolicy.PARTIAL:
            problem = "LastBatchPolicy.PARTIAL. Use FILL, and is_nonpadding to mask the last batch"
        elif any(getattr(pipe, "on_error", None) == "skip" for pipe in self._pipes):
            problem = 'on_error="skip". Use on_error="replace"'
        elif "list" in ([ragged] if isinstance(ragged, str) else ragged.values()):
            problem = 'ragged="list". Pad the samples to one shape'
        if problem:
            raise ArgumentError(f"Shards must be equal in shape, which rules out {problem}.")

    def _to_framework(self, array: Any, on_gpu: bool, device_id: int | None) -> Output:
        return as_output(array, on_gpu, device_id)

    def __next__(self) -> dict[str, jax.Array]:  # type: ignore[override]
        """Return the next batch, as a dict keyed by `output_map`."""
        step = super().__next__()
        firsts = [batch[self.output_map[0]] for batch in step]
        self.__rows = [len(x) if isinstance(x, list) else x.array.shape[0] for x in firsts]
        return {name: self.__join(name, [batch[name] for batch in step]) for name in step[0]}

    def __join(self, name: str, outputs: list[Any]) -> Any:
        if not self.__joins:
            (only,) = outputs
            return [to_jax(sample) for sample in only] if isinstance(only, list) else to_jax(only)
        check_alike(name, outputs)
        if self.__blocks:
            return self.__blocks.join(f"Output {name!r}", outputs)
        return stacked(outputs, self.__devices)

    @property
    def is_nonpadding(self) -> jax.Array:
        """For each sample of the last batch, False if it is only there to fill the batch.

        It has one axis, over all pipelines, and the iterator's `sharding`.
        """
        rows = self.__rows or [self.batch_size] * len(self._pipes)
        masks = [
            Output(np.arange(count) < due, False, pipe.device_id)
            for count, due, pipe in zip(rows, self._rows_due(), self._pipes, strict=True)
        ]
        if self.__blocks:
            return self.__blocks.join("The mask", masks)
        return to_jax(Output(np.concatenate([mask.array for mask in masks])))


def _check_placement(sharding: Any, devices: Any) -> None:
    if devices is None:
        return
    if sharding is not None:
        raise ArgumentError("Give either sharding or devices, not both.")
    local = jax.local_devices()
    listed = isinstance(devices, Sequence) and all(isinstance(x, jax.Device) for x in devices)
    if not (listed and 0 < len(set(devices)) == len(devices)):
        raise ArgumentError(f"devices must list distinct JAX devices, not {devices!r:.80}.")
    if len(local) != jax.device_count():
        raise ArgumentError("devices works within one process. With several, give sharding.")


def data_iterator(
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
    *,
    ragged: Ragged = "error",
    pad_value: float = 0,
) -> Any:
    """Turn a function that builds a graph into a maker of `DALIGenericIterator`s.

    The maker takes the function's own arguments, `Pipeline`'s, and `checkpoints`, which is what an
    iterator's `checkpoints()` gave. Its `wrap` is called with each pipeline, and returns the one to
    use, such as a `RayPipeline` over it.

    With `sharding` or `devices` it makes a pipeline for each part of the batch in this process,
    and passes `shard_id` and `num_shards` to the function. `batch_size` is then that of the
    global batch, and by default the pipelines share the cores.
    """
    return _decorator(DALIGenericIterator, **locals())


def _decorator(
    kind: type[DALIGenericIterator], /, pipeline_fn: Callable[..., Any] | None, **options: Any
) -> Any:
    sharding, devices = options["sharding"], options["devices"]
    _check_placement(sharding, devices)

    def decorate(define: Callable[..., Any]) -> Callable[..., DALIGenericIterator]:
        make = pipeline_def(define)

        @functools.wraps(define)
        def iterator(
            *args: Any,
            checkpoints: Sequence[bytes] | None = None,
            wrap: Callable[[Pipeline], Pipeline] = lambda pipe: pipe,
            **kwargs: Any,
        ) -> DALIGenericIterator:
            settings = _for_each_pipeline(sharding, devices, kwargs)
            if checkpoints:
                # With another number of shards, every pipeline needs all of them.
                same = len(checkpoints) == len(settings)
                for index, own in enumerate(settings):
                    own["checkpoint"] = checkpoints[index] if same else checkpoints
            return kind([wrap(make(*args, **own)) for own in settings], **options)

        return iterator

    return decorate if pipeline_fn is None else decorate(pipeline_fn)


def _for_each_pipeline(
    sharding: Sharding | None, devices: Sequence[jax.Device] | None, given: dict[str, Any]
) -> list[dict[str, Any]]:
    if sharding is not None:
        blocks = Blocks(sharding)
        shards, local = blocks.count, blocks.local
    elif devices is not None:
        shards, local = len(devices), dict(enumerate(devices))
    else:
        return [dict(given)]

    for name in given.keys() & {"shard_id", "num_shards", "device_id"}:
        raise ArgumentError(f"{name} follows from the sharding or the devices. Leave it out.")
    total = given.get("batch_size")
    if total is None or total < shards:
        raise ArgumentError(
            f"batch_size must be the size of the global batch, at least {shards}, not {total}."
        )
    if total % shards:
        warn(
            f"batch_size is {total}, which {shards} shards cannot share equally, so a batch has "
            f"{total - total % shards} samples."
        )
    return [
        {"num_threads": max(_machine.usable_cores() // len(local), 1)}
        | given
        | {
            "batch_size": total // shards,
            "shard_id": shard,
            "num_shards": shards,
            "device_id": device.local_hardware_id if device.platform == "gpu" else None,
        }
        for shard, device in local.items()
    ]
