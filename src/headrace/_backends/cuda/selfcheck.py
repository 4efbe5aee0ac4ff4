"""Compares a GPU's results with the CPU's on a tiny batch, before it is trusted."""

from __future__ import annotations

import base64
from contextlib import closing

import numpy as np

from headrace import _native
from headrace._backends.cpu.backend import Backend
from headrace._backends.cuda.backend import GpuBackend
from headrace._backends.cuda.compiler import Unusable
from headrace._backends.cuda.device import Device
from headrace._backends.failures import Failed
from headrace._enums import DALIImageType, DALIInterpType
from headrace._errors import Error
from headrace._tape import fusion, primitives
from headrace._tape.batch import Array, from_data

# 27x43 pixels of ramps, squares and noise. Stored, so that the check needs no encoder.
_JPEG = base64.b64decode(
    "/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDABcQERQRDhcUEhQaGBcbIjklIh8fIkYyNSk5UkhXVVFIUE5bZoNvW2F8Yk5Q"
    "cptzfIeLkpSSWG2grJ+OqoOPko3/2wBDARgaGiIeIkMlJUONXlBejY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2NjY2N"
    "jY2NjY2NjY2NjY2NjY2NjY2NjY3/wAARCAAbACsDASIAAhEBAxEB/8QAGAABAQEBAQAAAAAAAAAAAAAAAwQCAQX/xAAj"
    "EAABAwQCAgMBAAAAAAAAAAABAAIRAxIhQRMiBDEyM2FR/8QAGAEBAAMBAAAAAAAAAAAAAAAAAwIEBQb/xAAfEQABAwQD"
    "AQAAAAAAAAAAAAABAAIDERJBUSExMoH/2gAMAwEAAhEDEQA/APCZ4xEEgQE4ph4tAyVQ2k8kXAxvCYUWgSwZ1BTCQAGz"
    "gZr38RRyqVlDj7GM4SijyfERCqZSJw/1+peGPrCIyCyg86ytCOVS06Qp4Iz+LR8cvNwiCrWUQcviVo0nA9B11hE6QWgO"
    "84GfqvslQNbdAA9pW0LO3uFQGtDSQ0AhdZl7QchQkc4OAk5cejpcbFIcIm0+TqBG0raPFqZTkANBAhLQAdN2Y/qFz3CS"
    "0+9rQjkNKoW0OTMxpb47OtsxtOQGuFuMaSsY0tkgEog8l5a3h2TtX2yGi//Z"
)


class _Check:
    label = "the self-check"


def _results(backend: Backend) -> list[Array]:
    """Decode; then crop, resize, flip and normalise; and resize in floats."""
    backend.index = None  # the process's is for users' files
    data, positions = [np.frombuffer(_JPEG, np.uint8)] * 2, _native.count_from(0, 2)
    encoded = from_data(data, positions)
    headers = backend.image_headers(encoded, data)
    images = primitives.decode(encoded, headers, DALIImageType.RGB, 1, (27, 43, 3))
    linear = int(DALIInterpType.INTERP_LINEAR)
    maps = [primitives.AxisMap(np.array([0.0, 3.5]), 25.0, size, linear) for size in (11, 32)]
    small = primitives.view(primitives.resample(images, 0, maps), flip={1: True}, order=(2, 0, 1))
    outputs = [
        images,
        primitives.normalise(small, 0, (120, 110, 100), (0.02, 0.03, 0.04), 0, np.dtype("f2")),
        primitives.resample(images, 0, maps, dtype=np.dtype("f4")),
    ]
    for batch in fusion.trace(outputs):
        batch.origin, batch.device = _Check, "gpu"
    outputs = backend.move(outputs, ["cpu"] * len(outputs))
    tape = fusion.trace(outputs)
    plan = fusion.fuse(tape, outputs, frozenset(fusion.RULES), backend.on_gpu(tape))
    computation = backend.compute(positions, tape, outputs, plan)
    seen = backend.runtime.events
    while not computation.task.done:
        backend.runtime.wait(seen, 0.1)
        seen = backend.runtime.events
    computation.finish()
    return [np.asarray(batch.data) for batch in outputs]


def _refuse(reason: str) -> None:
    raise Unusable(reason)


def check(device: Device) -> None:
    """Raises Unusable."""
    with closing(Backend(1, [])) as cpu, closing(GpuBackend(1, [], device, _refuse)) as gpu:
        device.gpu.set_limit(device.gpu.total_memory)  # a user's limit is no fault of the GPU's
        try:
            pairs = list(zip(_results(cpu), _results(gpu), strict=True))
        except Failed as failed:
            raise Unusable(f"its self-check failed ({failed.failures[0].detail})") from None
        except Error as error:
            raise Unusable(f"its self-check failed ({error})") from None
    for what, (expected, got) in zip(("decoding", "resizing", "float"), pairs, strict=True):
        if not np.array_equal(expected, got):
            raise Unusable(f"in its self-check, the {what} results differ from the CPU's")
