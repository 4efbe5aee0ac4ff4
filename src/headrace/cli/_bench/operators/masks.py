"""Segmentation: volumes with a few organs in them, and polygons."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    import numpy as np

    segmentation = dali.fn.segmentation

    def organs(rng: Any) -> Any:
        mask = np.zeros((32, 128, 128), "uint8")
        grid = np.ogrid[:32, :128, :128]
        for label in 1, 2, 2, 3:
            centre = rng.random(3) * mask.shape
            mask[sum((axis - at) ** 2 for axis, at in zip(grid, centre, strict=True)) < 300] = label
        return mask

    def object_box(**arguments: Any) -> Any:
        return segmentation.random_object_bbox(x.feed(organs), k_largest=2, **arguments)

    polygons = np.array([(index, 30 * index, 30 * index + 30) for index in range(8)], "int32")
    return {
        "segmentation.random_mask_pixel": lambda: segmentation.random_mask_pixel(
            x.feed(organs), foreground=1
        ),
        "segmentation.random_object_bbox": object_box,
        "segmentation.random_object_bbox/cached": lambda: object_box(cache_objects=True),
        "segmentation.select_masks": lambda: segmentation.select_masks(
            x.feed(lambda rng: rng.permutation(8)[: rng.integers(1, 8)].astype("int32")),
            x.feed(lambda rng: polygons),
            x.feed(lambda rng: rng.random((240, 2), "float32")),
        ),
    }
