"""Blurs, derivatives and general filters."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    import numpy as np

    fn = dali.fn

    def blur(images: Any, **more: Any) -> Any:
        return fn.gaussian_blur(images, sigma=fn.random.uniform(range=(0.1, 2)), **more)

    def sharpen() -> Any:
        kernel = np.array([[-1, -1, -1], [-1, 21, -1], [-1, -1, -1]], "float32") / 13
        return fn.experimental.filter(x.crops(), x.feed(lambda rng: kernel))

    def any_filter(size: int, dtype: str = "uint8") -> Any:
        kernels = x.feed(lambda rng: rng.random((size, size), "float32") * 2 / size**2)
        return fn.experimental.filter(x.crops(dtype), kernels)

    def volumes() -> Any:
        return x.feed(lambda rng: rng.random((32, 64, 64), "float32"), "DHW")

    return {
        "gaussian_blur": lambda: blur(x.crops()),
        "gaussian_blur/23": lambda: blur(x.crops(), window_size=23),
        "gaussian_blur/wide": lambda: fn.gaussian_blur(x.crops(), sigma=12),
        "gaussian_blur/float": lambda: blur(x.crops("float32")),
        "gaussian_blur/volume": lambda: blur(volumes()),
        "laplacian": lambda: fn.laplacian(x.crops(), dtype=dali.types.FLOAT),
        "experimental.filter": sharpen,
        "experimental.filter/7": lambda: any_filter(7),
        "experimental.filter/31": lambda: any_filter(31),
        "experimental.filter/float": lambda: any_filter(3, "float32"),
    }
