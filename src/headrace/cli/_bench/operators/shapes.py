"""Reshaping, joining, slicing, padding, reordering and unpacking."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any

import numpy as np


def _npy(generator: Any) -> Any:
    file = io.BytesIO()
    np.save(file, generator.random((80, generator.integers(300, 900)), np.float32))
    return np.frombuffer(file.getvalue(), np.uint8)


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    fn, types = dali.fn, dali.types

    def clips() -> Any:
        return x.feed(lambda g: g.integers(0, 256, (8, 112, 112, 3), np.uint8), "FHWC")

    def boxes() -> Any:
        return x.feed(lambda g: g.random((g.integers(1, 40), 4), np.float32))

    def sounds() -> Any:
        return x.feed(lambda g: g.random((80, g.integers(300, 900)), np.float32))

    def planes() -> Any:
        return x.feed(lambda g: g.integers(0, 256, (224, 224), np.uint8), "HW")

    def computed() -> Any:
        # These operators are free, so they are timed with a step that makes their input.
        return fn.copy(x.crops())

    def numbers() -> list[Any]:
        return [fn.random.uniform() for _ in range(3)]

    return {
        "reshape": lambda: fn.reshape(computed(), shape=[-1, 3]),
        "reinterpret": lambda: fn.reinterpret(computed(), dtype=types.INT32, shape=[-1]),
        "expand_dims": lambda: fn.expand_dims(computed(), axes=0, new_axis_names="F"),
        "squeeze": lambda: fn.squeeze(fn.expand_dims(computed(), axes=0), axes=0),
        "per_frame": lambda: fn.per_frame(computed(), replace=True),
        "copy": lambda: fn.copy(x.photos()),
        "transpose": lambda: fn.transpose(x.crops(), perm=[2, 0, 1]),
        "transpose/matrix": lambda: fn.transpose(sounds()),
        "cat": lambda: fn.cat(x.crops(), x.crops(), axis=1),
        "cat/channels": lambda: fn.cat(x.crops(), x.crops(), axis=2),
        "cat/boxes": lambda: fn.cat(boxes(), boxes()),
        "stack": lambda: fn.stack(x.crops(), x.crops()),
        "stack/channels": lambda: fn.stack(planes(), planes(), planes(), axis=2),
        "stack/numbers": lambda: fn.stack(*numbers()),
        "slice": lambda: fn.slice(x.photos(), rel_start=[0.1, 0.2], rel_shape=[0.7, 0.6]),
        "slice/boxes": lambda: fn.slice(boxes(), start=0, shape=2, axes=1),
        "pad": lambda: fn.pad(x.photos(), axes=[0, 1], align=32),
        "pad/spectrograms": lambda: fn.pad(sounds()),
        "pad/boxes": lambda: fn.pad(boxes(), fill_value=-1),
        "element_extract": lambda: fn.element_extract(clips(), element_map=[0, 7]),
        "sequence_rearrange": lambda: fn.sequence_rearrange(clips(), new_order=[7, 5, 3, 1]),
        "permute_batch": lambda: fn.permute_batch(x.crops(), indices=fn.batch_permutation()),
        "batch_permutation": fn.batch_permutation,
        "random_crop_generator": lambda: fn.random_crop_generator(
            x.feed(lambda g: g.integers(200, 600, 2))
        ),
        "experimental.tensor_resize": lambda: fn.experimental.tensor_resize(
            # DALI 1.53 resizes only the first sample, and passes the others through its filter.
            x.crops(),
            sizes=[160, 160],
            axes=[0, 1],
        ),
        "decoders.numpy": lambda: fn.decoders.numpy(x.feed(_npy)),
    }
