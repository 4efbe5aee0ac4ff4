"""Bounding boxes, as many as COCO's photos have."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Any

_SEARCH = {
    "aspect_ratio": [0.5, 2.0],
    "scaling": [0.3, 1.0],
    "thresholds": [0, 0.1, 0.3, 0.5, 0.7, 0.9],
    "num_attempts": 50,
}


def _ssd300_anchors() -> list[float]:
    """The 8732 default boxes of the SSD paper, as left, top, right and bottom."""
    scales = [size / 300 for size in (21, 45, 99, 153, 207, 261, 315)]
    anchors = []
    for level, cells in enumerate((38, 19, 10, 5, 3, 1)):
        side = scales[level]
        sizes = [(side, side), (math.sqrt(side * scales[level + 1]),) * 2]
        for root in map(math.sqrt, (2, 3) if 0 < level < 4 else (2,)):
            sizes += [(side * root, side / root), (side / root, side * root)]
        for (width, height), row, column in itertools.product(sizes, range(cells), range(cells)):
            x, y = (column + 0.5) / cells, (row + 0.5) / cells
            anchors += [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    return anchors


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    import numpy as np

    fn = dali.fn

    def corners(rng: Any) -> Any:
        drawn = rng.random((rng.geometric(1 / 8) - 1, 2, 2), "float32")
        return np.sort(drawn, axis=1).reshape(-1, 4)

    def boxes() -> Any:
        return x.feed(corners)

    def labels() -> Any:
        return x.feed(lambda rng: np.ones(len(corners(rng)), "int32"))

    def encode(boxes: Any, labels: Any) -> Any:
        return fn.box_encoder(boxes, labels, anchors=_ssd300_anchors())

    def train_ssd() -> Any:
        anchor, shape, kept, classes = fn.random_bbox_crop(boxes(), labels(), **_SEARCH)
        images = fn.resize(fn.decoders.image_slice(x.encoded(), anchor, shape), size=(300, 300))
        images = fn.color_twist(
            images,
            saturation=fn.random.uniform(range=[0.5, 1.5]),
            contrast=fn.random.uniform(range=[0.5, 1.5]),
            brightness=fn.random.uniform(range=[0.875, 1.125]),
            hue=fn.random.uniform(range=[-18.0, 18.0]),
        )
        mirror = fn.random.coin_flip()
        images = fn.crop_mirror_normalize(images, mirror=mirror, mean=128.0, std=64.0)
        return images, *encode(fn.bb_flip(kept, ltrb=True, horizontal=mirror), classes)

    return {
        "bb_flip": lambda: fn.bb_flip(boxes(), ltrb=True, horizontal=fn.random.coin_flip()),
        "bbox_paste": lambda: fn.bbox_paste(boxes(), ratio=2.0, ltrb=True),
        "bbox_rotate": lambda: fn.bbox_rotate(
            boxes(), labels(), angle=fn.random.uniform(range=[-30, 30]), input_shape=[480, 640]
        ),
        "box_encoder": lambda: encode(boxes(), labels()),
        "box_encoder/SSD training": train_ssd,
        "random_bbox_crop": lambda: fn.random_bbox_crop(boxes(), labels(), **_SEARCH),
        "roi_random_crop": lambda: fn.roi_random_crop(
            roi_start=x.feed(lambda rng: rng.integers(0, 100, 3, "int32")),
            roi_shape=[40, 50, 60],
            crop_shape=[128, 128, 128],
            in_shape=[160, 240, 240],
        ),
        "ssd_random_crop": lambda: fn.ssd_random_crop(x.photos(), boxes(), labels()),
    }
