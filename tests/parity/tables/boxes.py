"""Bounding boxes: where they go, and the windows that are drawn around them."""

import numpy as np
from parity.data import flags
from parity.runner import Call, Each
from parity.table import DRAWS, Table


def boxes(count, seed=0, dimensions=2, sizes=False):
    corners = np.sort(np.random.RandomState(seed).rand(count, 2, dimensions), axis=1)
    if sizes:
        corners[:, 1] -= corners[:, 0]
    return corners.reshape(count, 2 * dimensions).astype(np.float32)


_COUNTS = (5, 0, 9)
LTRB = [boxes(count, count) for count in _COUNTS]
XYWH = [boxes(count, count, sizes=True) for count in _COUNTS]
LABELS = [np.arange(1, count + 1, dtype=np.int32) for count in _COUNTS]

# A few roundings of float32 numbers up to 1.
TABLE = Table(tolerance=1e-6)

TABLE.add("bb_flip", XYWH)
TABLE.add("bb_flip", [x.ravel() for x in XYWH], horizontal=0, vertical=1)
TABLE.add(
    "bb_flip", LTRB, ltrb=True, horizontal=flags(0, 1, 2), vertical=flags(1, 1, 0), tolerance=0
)
TABLE.add("bbox_paste", XYWH, ratio=2.5, layout="NC")
TABLE.add(
    "bbox_paste", LTRB, ratio=Each([1, 2, 3.7]), paste_x=Each([0, 1, 1]), paste_y=0.2, ltrb=True
)
TABLE.add("bbox_paste", LTRB, ratio=3.0, paste_x=1.5, paste_y=-0.5, ltrb=True)

_SHAPES = Each([[40, 61, 3], [9, 9, 3], [75, 30, 3]], "int64")
for angle in (0.0, 20.0, -70.0, 90.0, 200.0):
    TABLE.add("bbox_rotate", LTRB, LABELS, angle=angle, input_shape=_SHAPES)
for mode in ("fixed", "halfway"):
    TABLE.add("bbox_rotate", LTRB, angle=Each([25, 0, 110]), input_shape=[50, 70], mode=mode)
TABLE.add(
    "bbox_rotate",
    XYWH,
    [x[:, None] for x in LABELS],
    angle=60.0,
    input_shape=_SHAPES,
    shape_layout="WHC",
    bbox_layout="xyWH",
    keep_size=True,
    remove_threshold=0.7,
)
TABLE.add(
    "bbox_rotate",
    [x * 100 for x in LTRB],
    LABELS,
    angle=-33.0,
    input_shape=[100, 100],
    size=[40.7, 90.0],
    bbox_normalized=False,
    tolerance=1e-4,
)

_ANCHORS = boxes(37, 1).ravel().tolist()
TABLE.add("box_encoder", LTRB, LABELS, anchors=np.ravel([[0, 0, 0.5, 0.5]] * 2).tolist())
for name, arguments in {
    "plain": {},
    "low criteria": {"criteria": 0.1},
    "offsets": {"offset": True, "criteria": 0.3},
    "scaled": {"offset": True, "scale": 300.0, "means": [0.1, 0.2, 0, -1], "stds": [1, 2, 3, 0.5]},
}.items():
    call = Call("box_encoder", (LTRB, LABELS), {"anchors": _ANCHORS, **arguments})
    TABLE.put(f"box_encoder, {name}", call, tolerance=1e-5 if "offset" in arguments else 0)


def _padded(samples, length):
    return np.array([np.append(x, [-1] * length)[:length] for x in samples], float).T


def _of_crops(anchors, shapes, kept, *rest):
    anchors, shapes = np.array(anchors).T, np.array(shapes).T
    measures = [*anchors, *shapes, shapes[0] / shapes[1], [len(x) for x in kept]]
    measures += [*_padded(kept, kept[0].shape[1]), *([x.sum() for x in some] for some in rest)]
    # Equal numbers must not differ in their last bit.
    return np.round(measures, 4)


def _crop(name, *samples, **arguments):
    call = Call("random_bbox_crop", tuple([x] * DRAWS for x in samples), arguments)
    TABLE.put(f"random_bbox_crop, {name}", call, measure=_of_crops)


_FEW = np.float32([[0.1, 0.2, 0.6, 0.7], [0.5, 0.4, 0.9, 0.95], [0.3, 0.05, 0.7, 0.5]])
_FREE = {"scaling": [0.3, 1.0], "aspect_ratio": [0.5, 2.0]}
_ALWAYS = _FREE | {"allow_no_crop": False}
_SSD = _FREE | {"thresholds": [0, 0.1, 0.3, 0.5, 0.7, 0.9]}
_THREE = np.int32([1, 2, 4])
_crop("defaults", _FEW, seed=3)
_crop("SSD", _FEW, _THREE, **_SSD, num_attempts=50, bbox_layout="xyXY")
_crop("one attempt", _FEW, _THREE[:, None], **_SSD, output_bbox_indices=True)
_crop("a small box", np.float32([[0, 0, 0.2, 0.2]]), **_FREE, num_attempts=20)
_crop("no boxes", boxes(0), **_SSD)
_crop("any box", _FEW, **_ALWAYS, thresholds=[0.5], all_boxes_above_threshold=False)
_crop("overlap", _FEW, **_ALWAYS, thresholds=[0.2, 0.6], threshold_type="overlap", num_attempts=3)
_crop("the best", _FEW, **_ALWAYS, thresholds=[0.9], total_num_attempts=8, num_attempts=5)
_crop("sizes", boxes(4, 2, sizes=True), **_ALWAYS, ltrb=False)
_crop("shuffled columns", _FEW[:, [3, 0, 1, 2]].copy(), **_ALWAYS, bbox_layout="YxyX")
for share in (0.0, 0.6):
    _crop(f"pruned at {share}", _FEW, _THREE, **_ALWAYS, bbox_prune_threshold=share)
_crop("one ratio", _FEW, scaling=[0.2, 0.9], aspect_ratio=[1.5, 1.5], allow_no_crop=False)
_crop("ratios of pixels", _FEW, **_ALWAYS, input_shape=[300, 100], shape_layout="HW")
_crop("squares of pixels", _FEW, scaling=[0.2, 0.9], input_shape=[200, 120], allow_no_crop=False)
_crop(
    "fixed", _FEW, crop_shape=[10, 14], input_shape=[37, 23], shape_layout="HW", thresholds=[0.05]
)
_crop("overhanging", _FEW, crop_shape=[50, 9], input_shape=Each([[31, 23]] * DRAWS, "int32"))
_VOLUMES = boxes(4, 3, 3)
_crop("volumes", _VOLUMES, **_FREE, thresholds=[0.0, 0.001])
_crop("cubes", _VOLUMES, scaling=[0.5, 0.9], allow_no_crop=False)
_crop("three ratios", _VOLUMES, **_ALWAYS | {"aspect_ratio": [0.5, 1.0, 1.25, 1.25, 1.0, 3.0]})
_crop(
    "fixed volumes",
    boxes(4, 3, 3, sizes=True),
    crop_shape=[5, 9, 12],
    input_shape=[11, 17, 23],
    shape_layout="DHW",
    bbox_layout="xyzWHD",
)


def _of_ssd_crops(images, kept, labels):
    corners = np.array([x[0, 0, :2] for x in images]).T
    extents = np.array([x.shape[:2] for x in images]).T
    return [*corners, *extents, *_padded(kept, 4).round(4), [x.sum() for x in labels]]


_IMAGE = np.dstack([*np.indices((20, 30), np.uint8), np.zeros((20, 30), np.uint8)])
for name, some, attempts in ("three", _FEW, 1), ("small", np.float32([[0, 0, 0.2, 0.2]]), 20):
    inputs = [[x] * DRAWS for x in (_IMAGE, some, _THREE[: len(some)])]
    arguments = {"num_attempts": attempts, "seed": 2}
    TABLE.add(
        "ssd_random_crop", *inputs, layout="HWC", note=name, measure=_of_ssd_crops, **arguments
    )


def _of_starts(starts):
    return [*np.transpose(starts), np.sum(starts, axis=1)]


_REGION = {"roi_start": [2, 10, 4], "crop_shape": [9, 4, 3], "measure": _of_starts}
TABLE.add("roi_random_crop", **_REGION, roi_shape=[3, 12, 3], seed=2)
TABLE.add("roi_random_crop", **_REGION, roi_end=[5, 22, 5], in_shape=[10, 22, 6])
TABLE.add(
    "roi_random_crop",
    [np.zeros((12, 22, 7), np.uint8)] * DRAWS,
    **_REGION,
    roi_end=Each([[5, 22, 5], [12, 11, 7]] * (DRAWS // 2), "int32"),
)
