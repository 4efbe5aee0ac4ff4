"""Makes JAX arrays of a pipeline's outputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec, Sharding

from headrace._errors import ArgumentError, DataError, ShapeError

_ALIGNMENT = 256  # XLA relies on it


class Output(NamedTuple):
    """One output of one pipeline, before its place is chosen."""

    array: Any
    on_gpu: bool = False
    device_id: int | None = None


def as_output(array: Any, on_gpu: bool, device_id: int | None) -> Output:
    """Data stays on a GPU if JAX has one, and takes its type as it is."""
    if jax.default_backend() != "gpu" or jax.dtypes.canonicalize_dtype(array.dtype) != array.dtype:
        array = np.asarray(array)
    return Output(array, on_gpu, device_id)


def to_jax(output: Output, device: jax.Device | None = None) -> jax.Array:
    """Put it on `device`, or where the pipeline asked. Only a change of device copies it."""
    array = output.array
    if isinstance(array, np.ndarray):
        _check_range(array)
    else:
        if not isinstance(array, jax.Array):
            array = jax.dlpack.from_dlpack(array.aligned(_ALIGNMENT))
        if device is None:
            return array
    if device := device or gpu_of(output):
        return jax.device_put(array, device, may_alias=True)
    # Not committed to the host, so that it can go into one call with arrays on an accelerator.
    with jax.default_device(_host()):
        return jax.device_put(array, may_alias=True)


def gpu_of(output: Output) -> jax.Device | None:
    """The GPU that the pipeline asked for, if JAX has GPUs."""
    if not output.on_gpu or jax.default_backend() != "gpu":
        return None
    gpus = {device.local_hardware_id: device for device in jax.local_devices()}
    if output.device_id is None:
        return gpus[min(gpus)]
    if output.device_id not in gpus:
        raise ArgumentError(f"device_id is {output.device_id}, but JAX has the GPUs {[*gpus]}.")
    return gpus[output.device_id]


def _host() -> jax.Device | None:
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:  # left out of JAX_PLATFORMS
        return None


def _check_range(array: np.ndarray[Any, Any]) -> None:
    """JAX would wrap such numbers around without a word."""
    narrow = jax.dtypes.canonicalize_dtype(array.dtype)
    if narrow != array.dtype and narrow.kind in "iu" and array.size:
        for value in int(array.min()), int(array.max()):
            if not np.iinfo(narrow).min <= value <= np.iinfo(narrow).max:
                raise DataError(
                    f"An output holds {value}, but JAX turns {array.dtype} into {narrow}. "
                    'Call jax.config.update("jax_enable_x64", True), or make the numbers smaller.'
                )


def check_alike(name: str, outputs: Sequence[Output]) -> None:
    shapes = [tuple(output.array.shape) for output in outputs]
    if len(set(shapes)) > 1:
        raise ShapeError(
            f"Output {name!r} cannot become one array, since its shape differs between the "
            f"pipelines: {shapes}. Resize, crop or pad to one fixed shape."
        )


def stacked(outputs: Sequence[Output], devices: Sequence[jax.Device] | None) -> jax.Array:
    """With a new first axis, as `jax.pmap` takes it."""
    gpus = [gpu_of(output) for output in outputs]
    if devices is None and None not in gpus and len(set(gpus)) == len(gpus):
        devices = gpus
    on_host = isinstance(outputs[0].array, np.ndarray)
    if devices is None and on_host:
        return to_jax(outputs[0]._replace(array=np.stack([output.array for output in outputs])))
    if devices is None:
        return jax.numpy.stack([to_jax(output, gpus[0]) for output in outputs])
    shards = [
        to_jax(Output(output.array.reshape([1, *output.array.shape])), device)
        for output, device in zip(outputs, devices, strict=True)
    ]
    sharding = NamedSharding(Mesh(np.array(devices), ("devices",)), PartitionSpec("devices"))
    shape = (len(shards), *shards[0].shape[1:])
    return jax.make_array_from_single_device_arrays(shape, sharding, shards)


class Blocks:
    """How a sharding cuts the batch axis. Several devices may hold one block, or parts of it."""

    def __init__(self, sharding: Sharding) -> None:
        if not isinstance(sharding, Sharding):
            raise ArgumentError(f"sharding must be a jax.sharding.Sharding, not {sharding!r:.80}.")
        self._sharding = sharding
        size = sharding.num_devices
        shape = (size,) * max(len(getattr(sharding, "spec", ())), 1)
        rows = sharding.shard_shape(shape)[0]
        self.count: int = size // rows  # over all processes
        self._block_of = {
            device: (index[0].start or 0) // rows
            for device, index in sharding.devices_indices_map(shape).items()
        }
        # This process's blocks in order, each with the first device that holds it.
        self.local: dict[int, jax.Device] = {}
        for device, block in sorted(self._block_of.items(), key=lambda x: (x[1], x[0].id)):
            if device.process_index == jax.process_index():
                self.local.setdefault(block, device)

    @property
    def rank(self) -> tuple[int, int]:
        """This process's rank, and their number. Processes with the same rows share a rank."""
        held: dict[int, set[int]] = {}
        for device, block in self._block_of.items():
            held.setdefault(device.process_index, set()).add(block)
        firsts = sorted({min(blocks) for blocks in held.values()})
        return firsts.index(min(self.local)), len(firsts)

    def check(self, pipelines: int, batch_size: int) -> None:
        share, odd = divmod(len(self.local), pipelines)
        if odd:
            raise ArgumentError(
                f"The sharding cuts this process's batch into {len(self.local)}, which "
                f"{pipelines} pipelines cannot share. Give one pipeline, or one for each part."
            )
        if batch_size % share:
            raise ArgumentError(
                f"The sharding cuts a batch into {share} parts, so its size must be a multiple "
                f"of that, not {batch_size}."
            )

    def join(self, name: str, outputs: Sequence[Output]) -> jax.Array:
        """One global array, of which the outputs are this process's rows."""
        self.check(len(outputs), outputs[0].array.shape[0])
        # A batch that is made on a GPU stays there, however the mesh orders its devices.
        homes = [device.local_hardware_id for device in self.local.values()]
        by_id = {output.device_id: output for output in outputs}
        if len(outputs) == len(homes) == len(by_id) and by_id.keys() == set(homes):
            outputs = [by_id[home] for home in homes]

        share = len(self.local) // len(outputs)
        total, *sample = outputs[0].array.shape
        rows = total // share
        pieces = [x.array[i * rows : (i + 1) * rows] for x in outputs for i in range(share)]
        piece_of = dict(zip(self.local, pieces, strict=True))
        shape, sharding = (rows * self.count, *sample), self._sharding
        if len(getattr(sharding, "spec", ())) > len(shape):  # labels, beside images
            sharding = sharding.update(spec=PartitionSpec(*tuple(sharding.spec)[: len(shape)]))
        try:
            sharding.shard_shape(shape)
        except ValueError:
            raise ShapeError(
                f"{name} has the shape {shape}, which {sharding.spec} cannot cut into equal parts. "
                "Shard the batch axis alone here, and the others inside your jitted function."
            ) from None
        shards = []
        for device, (_, *index) in sharding.addressable_devices_indices_map(shape).items():
            piece = piece_of[self._block_of[device]]
            if any(part != slice(None) for part in index):
                piece = piece if isinstance(piece, np.ndarray) else to_jax(Output(piece))
                piece = piece[:, *index]
            shards.append(to_jax(Output(piece), device))
        return jax.make_array_from_single_device_arrays(shape, sharding, shards)

    def own_rows(self, array: jax.Array) -> np.ndarray[Any, Any]:
        """The inverse of `join`, in host memory."""
        sharding = self._sharding
        if isinstance(sharding, NamedSharding):
            sharding = sharding.update(spec=PartitionSpec(*tuple(sharding.spec)[:1]))
        shards = {x.device: x.data for x in jax.device_put(array, sharding).addressable_shards}
        return np.concatenate([shards[device] for device in self.local.values()])
