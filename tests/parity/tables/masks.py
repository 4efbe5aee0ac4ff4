"""Pixels, objects and polygons of segmentation masks."""

import numpy as np
from parity.runner import Each
from parity.table import DRAWS, Table

TABLE = Table()

_MASK = np.int32(
    [
        [1, 1, 0, 2, 2, 2, 0, 1],
        [0, 1, 0, 2, 0, 2, 1, 0],
        [3, 0, 1, 2, 0, 2, 0, 0],
        [3, 3, 0, 0, 2, 0, 0, 5],
        [0, 3, 3, 3, 0, 1, 1, 1],
    ]
)
_VOLUME = np.stack([_MASK, _MASK[::-1], _MASK]).astype(np.uint8)


def _of_picks(*outputs):
    numbers = np.hstack([np.reshape(samples, (DRAWS, -1)) for samples in outputs])
    return [*numbers.T, numbers @ 7.0 ** np.arange(numbers.shape[1])]


def _add(operator, mask, **arguments):
    note = f"{mask.dtype}{mask.shape}"
    TABLE.add(f"segmentation.{operator}", [mask] * DRAWS, note=note, measure=_of_picks, **arguments)


def _two(first, second, dtype="int32"):
    return Each([first, second] * (DRAWS // 2), dtype)


_add("random_mask_pixel", _MASK, seed=3)
_add("random_mask_pixel", _VOLUME, foreground=1)
_add("random_mask_pixel", _MASK, foreground=_two(0, 1), threshold=2.5)
_add("random_mask_pixel", np.float32(_MASK), foreground=1, threshold=_two(1, 9, "float32"))
_add("random_mask_pixel", _VOLUME, foreground=1, value=_two(3, 257))

_add("random_object_bbox", _MASK, seed=3)
_add("random_object_bbox", _MASK > 1, format="box", cache_objects=True)
_add("random_object_bbox", _MASK[4].astype(np.int8), format="start_end", output_class=True)
_add("random_object_bbox", _VOLUME, ignore_class=True)
_add("random_object_bbox", _VOLUME, ignore_class=True, k_largest=3)
_add("random_object_bbox", _MASK, k_largest=2, foreground_prob=0.7, output_class=True)
_add("random_object_bbox", _MASK, threshold=_two([1, 2], [9, 9]), output_class=True)
_add("random_object_bbox", _MASK, background=_two(1, 2), output_class=True)
_add("random_object_bbox", _MASK, classes=[0, 5, 9], foreground_prob=0.5, output_class=True)
_add("random_object_bbox", _MASK, class_weights=[1.0, 0.0, 3.0, 5.0], output_class=True)
_add("random_object_bbox", _MASK, class_weights=[1.0, 2.0, 3.0], background=2, output_class=True)
_add(
    "random_object_bbox",
    _MASK,
    classes=_two([3, 1], [2, 5, 1]),
    class_weights=_two([1, 4], [0.2, 0.3, 0.1], "float32"),
    format="box",
    output_class=True,
)

_IDS = [np.int32([7, 0]), np.int32([]), np.int32([2])]
_POLYGONS = [np.int32([[0, 0, 3], [2, 3, 7], [7, 7, 10]])] * 3
for dtype, width, reindex in ("float32", 2, False), ("int16", 3, True):
    vertices = [np.arange(10 * width).reshape(10, width).astype(dtype)] * 3
    TABLE.add("segmentation.select_masks", _IDS, _POLYGONS, vertices, reindex_masks=reindex)
