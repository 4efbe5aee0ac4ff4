"""Bounding boxes, as many as COCO's photos have."""

from __future__ import annotations

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

_SEARCH = {
    "aspect_ratio": [0.5, 2.0],
    "scaling": [0.3, 1.0],
    "thresholds": [0, 0.1, 0.3, 0.5, 0.7, 0.9],
    "num_attempts": 50,
}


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

    def encode() -> Any:
        workloads = runpy.run_path(str(Path(__file__).parents[1] / "workloads.py"))
        return fn.box_encoder(boxes(), labels(), anchors=workloads["ssd_anchors"]())

    return {
        "bb_flip": lambda: fn.bb_flip(boxes(), ltrb=True, horizontal=fn.random.coin_flip()),
        "bbox_paste": lambda: fn.bbox_paste(boxes(), ratio=2.0, ltrb=True),
        "bbox_rotate": lambda: fn.bbox_rotate(
            boxes(), labels(), angle=fn.random.uniform(range=[-30, 30]), input_shape=[480, 640]
        ),
        "box_encoder": encode,
        "random_bbox_crop": lambda: fn.random_bbox_crop(boxes(), labels(), **_SEARCH),
        "roi_random_crop": lambda: fn.roi_random_crop(
            roi_start=x.feed(lambda rng: rng.integers(0, 100, 3, "int32")),
            roi_shape=[40, 50, 60],
            crop_shape=[128, 128, 128],
            in_shape=[160, 240, 240],
        ),
        "ssd_random_crop": lambda: fn.ssd_random_crop(x.photos(), boxes(), labels()),
    }
