"""Warps, affine transforms, erasing and pasting."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

_SHEAR = (1.0, 0.3, -30.0, 0.0, 1.0, 0.0)
_QUARTERS = [[0, 0], [0, 112], [112, 0], [112, 112]]


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    import numpy as np

    fn, types = dali.fn, dali.types

    def numbers(low: float, high: float, *shape: int, dtype: str = "float32") -> Any:
        return x.feed(lambda rng: rng.uniform(low, high, shape).astype(dtype))

    def points() -> Any:
        return x.feed(lambda rng: rng.random((rng.integers(17, 200), 2), np.float32))

    def volumes() -> Any:
        return x.feed(lambda rng: rng.random((32, 32, 32, 1), np.float32), "DHWC")

    return {
        "warp_affine": lambda: fn.warp_affine(x.crops(), matrix=_SHEAR, fill_value=128),
        "warp_affine/nearest": lambda: fn.warp_affine(
            x.crops(), matrix=_SHEAR, interp_type=types.INTERP_NN
        ),
        "warp_affine/float": lambda: fn.warp_affine(x.crops("float32"), matrix=_SHEAR),
        "rotate": lambda: fn.rotate(
            x.crops(), angle=numbers(-30, 30), keep_size=True, fill_value=128
        ),
        "rotate/photos": lambda: fn.rotate(x.photos(), angle=numbers(-180, 180), fill_value=0),
        "rotate/volumes": lambda: fn.rotate(volumes(), angle=numbers(-30, 30), axis=(1, 2, 3)),
        "water": lambda: fn.water(x.crops()),
        "sphere": lambda: fn.sphere(x.crops()),
        "jitter": lambda: fn.jitter(x.crops()),
        "experimental.remap": lambda: fn.experimental.remap(
            x.crops(), numbers(0, 224, 224, 224), numbers(0, 224, 224, 224)
        ),
        "grid_mask": lambda: fn.grid_mask(x.crops(), tile=40, angle=numbers(0, 3)),
        "erase": lambda: fn.erase(x.crops(), anchor=numbers(0, 150, 2), shape=numbers(20, 99, 2)),
        "paste": lambda: fn.paste(x.photos(), ratio=numbers(1, 2), fill_value=(124, 116, 104)),
        "multi_paste": lambda: fn.multi_paste(
            x.crops(),
            in_ids=numbers(0, 1.99, 4, dtype="int32"),
            in_anchors=numbers(0, 112, 4, 2, dtype="int32"),
            shapes=np.full((4, 2), 112, np.int32),
            out_anchors=np.array(_QUARTERS, np.int32),
        ),
        "transforms.combine": lambda: fn.transforms.combine(
            numbers(0, 1, 2, 3), numbers(0, 1, 2, 3)
        ),
        "transforms.crop": lambda: fn.transforms.crop(from_start=numbers(0, 0.5, 2)),
        "transforms.rotation": lambda: fn.transforms.rotation(angle=numbers(0, 9), center=(9, 9)),
        "transforms.scale": lambda: fn.transforms.scale(scale=numbers(1, 2, 2), center=(9, 9)),
        "transforms.shear": lambda: fn.transforms.shear(shear=numbers(0, 1, 2), center=(9, 9)),
        "transforms.translation": lambda: fn.transforms.translation(offset=numbers(0, 9, 2)),
        "coord_transform": lambda: fn.coord_transform(points(), MT=numbers(0, 1, 2, 3)),
        "coord_transform/colours": lambda: fn.coord_transform(
            x.crops(), M=numbers(0, 0.5, 3, 3), dtype=types.UINT8
        ),
        "coord_flip": lambda: fn.coord_flip(points(), flip_x=numbers(0, 1.99, dtype="int32")),
    }
