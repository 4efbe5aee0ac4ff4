"""Arithmetic, indexing, constants and labels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    import numpy as np

    fn, math, types = dali.fn, dali.math, dali.types
    mean, std = np.array([[124, 116, 104], [58, 57, 58]], np.float32)

    def to_bytes(data: Any) -> Any:
        return fn.cast(data, dtype=types.UINT8)

    def share() -> Any:
        return fn.random.uniform(range=(0.5, 1.0))

    def mask(classes: int, *shape: int) -> Any:
        return x.feed(lambda random: random.integers(0, classes, shape, np.uint8))

    def label() -> Any:
        return x.feed(lambda random: random.integers(0, 1000, 1, np.int32))

    def spectrum() -> Any:
        return x.feed(lambda random: random.random((80, 1000), np.float32) + 0.01)

    def mix(weight: Any) -> Any:
        return to_bytes(x.crops() * weight + x.crops() * (1 - weight))

    def scalars() -> Any:
        value = share()
        for _ in range(10):
            value = math.clamp(value * 2 - 0.75, 0, 1)
        return value

    return {
        "arithmetic/scale": lambda: x.crops() / 255,
        "arithmetic/normalise": lambda: (x.crops() - mean) / std,
        "arithmetic/brighten": lambda: to_bytes(x.photos() * share() + 10),
        "arithmetic/mix": lambda: mix(share()),
        "arithmetic/mask": lambda: x.crops() * mask(2, 224, 224, 1),
        "arithmetic/gamma": lambda: to_bytes((x.crops() / 255) ** share() * 255),
        "arithmetic/floats": lambda: x.crops("float32") * 2 + 1,
        "arithmetic/scalars": scalars,
        "math/log": lambda: math.log(spectrum()),
        "math/exp": lambda: math.exp(spectrum()),
        "math/pow": lambda: spectrum() ** 0.3,
        "math/square": lambda: spectrum() ** 2,
        "math/sin": lambda: math.sin(spectrum()),
        "indexing/crop": lambda: x.photos()[10:-10, 20:-20],
        "indexing/channel": lambda: x.photos()[:, :, 0],
        "indexing/bgr": lambda: x.photos()[:, :, ::-1],
        "indexing/halve": lambda: x.photos()[::2, ::2],
        "indexing/shape": lambda: x.photos().shape()[0],
        "cast_like": lambda: fn.cast_like(x.crops(), share()),
        "shapes": lambda: x.photos().shape(),
        "get_property": lambda: fn.get_property(x.photos(), key="layout"),
        "lookup_table": lambda: fn.lookup_table(
            x.photos(), keys=list(range(256)), values=list(range(255, -1, -1)), dtype=types.UINT8
        ),
        "lookup_table/float": lambda: fn.lookup_table(x.crops(), keys=[0, 9], values=[1.0, 2.0]),
        "one_hot": lambda: fn.one_hot(label(), num_classes=1000),
        "one_hot/mask": lambda: fn.one_hot(mask(21, 128, 128), num_classes=21),
        "one_hot/planes": lambda: fn.one_hot(mask(21, 128, 128), num_classes=21, axis=0),
        "full": lambda: fn.full(share(), shape=(224, 224)),
        "full_like": lambda: fn.full_like(x.photos(), mean),
        "constant": lambda: dali.types.Constant([1.0, 2.0, 3.0]) * fn.constant(fdata=[0.5]),
        "zeros": lambda: fn.zeros(shape=label()),
        "ones": lambda: fn.ones(shape=label()),
        "zeros_like": lambda: fn.zeros_like(x.photos()),
        "ones_like": lambda: fn.ones_like(x.photos()),
    }
