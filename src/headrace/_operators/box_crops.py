"""Random windows that keep boxes, or a region, in view."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators._box_inputs import box_format, read_boxes, require_label_rows, sides
from headrace._operators.arguments import Floats, Ints, PerSample
from headrace._operators.context import Context, Undetermined
from headrace._operators.layouts import image_layout
from headrace._operators.schema import alias, operator
from headrace._tape import xp
from headrace._tape.batch import Array, Batch, Result, record
from headrace._tape.primitives import view
from headrace._tape.primitives.boxes import CropBoxes, FindWindow, SearchRules, keep
from headrace._tape.xp import Column

_MOST_ATTEMPTS = 100_000  # some milliseconds
_BY_CENTRE = -1.0
_ONES, _ZEROS = (1, 1, 1), (0, 0, 0)


@dataclass(frozen=True)
class Search:
    """Each side of a window is a share of the image's, drawn from the range `scaling`. Its width
    over its height must lie in the range `aspect_ratio`; for volumes, three ranges may stand for
    x/y, x/z and y/z. Both are (1, 1) by default. Ratios are between shares, so that 1 is the
    image's own, unless `input_shape` is given. A range of one ratio is met by keeping the length of
    the longest side; with `input_shape`, the window may then reach outside the image.

    The search goes in rounds. Each draws one of `thresholds`, or with `allow_no_crop` (the default)
    as one more choice, to leave the sample as it is. It then tries up to `num_attempts` windows for
    one that all boxes overlap by that much, or one box if `all_boxes_above_threshold` is False. The
    `threshold_type` "iou" measures intersection over union, and "overlap" the share of the box that
    is inside. If that window keeps no box, the next round begins. With no boxes, any will do.

    After `total_num_attempts` the best window so far is taken. Without it the search ends after
    100,000 attempts: with no crop if that is allowed, and otherwise with the best window.
    """

    scaling: Floats | None = None
    aspect_ratio: Floats | None = None
    thresholds: Floats = (0.0,)
    threshold_type: Literal["iou", "overlap"] = "iou"
    all_boxes_above_threshold: bool = True
    allow_no_crop: bool | None = None
    num_attempts: int = 1
    total_num_attempts: int = -1
    seed: int = -1

    def rules(self, fixed_size: bool) -> SearchRules:
        if fixed_size and (self.scaling or self.aspect_ratio or self.allow_no_crop):
            raise ArgumentError(
                "`crop_shape` fixes the window's size, so it cannot be used with `scaling`, "
                "`aspect_ratio` or `allow_no_crop=True`."
            )
        ratios = _ranges("aspect_ratio", self.aspect_ratio, (2, 6))
        if not self.thresholds or not all(0 <= value <= 1 for value in self.thresholds):
            raise ArgumentError(f"`thresholds` must be between 0 and 1, not {self.thresholds}.")
        settles = self.total_num_attempts != -1
        total = self.total_num_attempts if settles else _MOST_ATTEMPTS
        return SearchRules(
            _ranges("scaling", self.scaling, (2,)),
            ratios * (6 // len(ratios)),
            self.threshold_type == "iou",
            self.all_boxes_above_threshold,
            not fixed_size and self.allow_no_crop is not False,
            _attempts("num_attempts", self.num_attempts),
            _attempts("total_num_attempts", total),
            settles,
            False,
            self.thresholds,
        )


def _ranges(name: str, given: Floats | None, lengths: tuple[int, ...]) -> Floats:
    ends = (1.0, 1.0) if given is None else given
    pairs = zip(ends[::2], ends[1::2], strict=False)
    if len(ends) not in lengths or not all(0 <= a <= b and 0 < b < 1e30 for a, b in pairs):
        raise ArgumentError(
            f"`{name}` takes {' or '.join(map(str, lengths))} values, as (low, high) with "
            f"0 <= low <= high and high more than 0, not {ends}."
        )
    return ends


def _attempts(name: str, count: int) -> int:
    if not 0 < count <= checks.MAX_EXTENT:
        raise ArgumentError(f"`{name}` must be between 1 and {checks.MAX_EXTENT}, not {count}.")
    return count


def _crop(
    ctx: Context, search: FindWindow, boxes: Batch, labels: Batch | None
) -> tuple[Array, tuple[Batch, ...]]:
    """What the search found, and the results of `keep`."""
    boxes, count = read_boxes(ctx, boxes, 2 * len(search.crop.format.low))
    require_label_rows(ctx, labels, count)
    result = Result(np.dtype(np.float64), (FindWindow.FOUND,))
    found = np.asarray(ctx.demand(record(search, [boxes], result)))
    kept = xp.int64(found[:, FindWindow.KEPT])
    return found, keep(search.crop, [boxes, ctx.batch(found)], labels, kept)


def _usual_layout(ctx: Context, boxes: Batch, ltrb: bool | None) -> str:
    if boxes.ndim != 2:
        raise ArgumentError(f"the boxes must be 2-D, with a row for each, not {boxes.ndim}-D.")
    if not len(ctx) and not xp.is_uniform(boxes.shape[1]):
        raise Undetermined
    if _native.survey(boxes.shape[1], max(len(ctx), 1))[0] == 6:
        return "xyzWHD" if ltrb is False else "xyzXYZ"
    return "xyWH" if ltrb is False else "xyXY"


@operator(
    "random_bbox_crop",
    devices=("cpu",),
    outputs=lambda constants, inputs: 2 + inputs + constants.get("output_bbox_indices", False),
)
def random_bbox_crop(
    ctx: Context,
    boxes: Batch,
    labels: Batch | None = None,
    /,
    *,
    search: Search,
    crop_shape: PerSample[Ints] | None = None,
    input_shape: PerSample[Ints] | None = None,
    shape_layout: str | None = None,
    bbox_layout: str | None = None,
    ltrb: bool | None = None,
    bbox_prune_threshold: float | None = None,
    output_bbox_indices: bool = False,
) -> tuple[Batch, ...]:
    """Draw a window that suits a sample's boxes, and crop the boxes to it.

    Boxes are rows of shares of an image or a volume. `bbox_layout` names their columns: x, y and z
    for the near corner, with X, Y and Z for the far one (the default) or W, H and D for the size.
    The deprecated `ltrb=False` stands for "xyWH".

    The outputs are the window's anchor and shape, in the order x, y, z that `fn.slice` takes; the
    boxes that stay, clipped and as shares of the window; their rows of any `labels`; and with
    `output_bbox_indices`, their indices. A box stays if its centre is in the window, or with
    `bbox_prune_threshold`, if some of it is, and at least that share.

    `crop_shape` fixes the window's size, and needs `input_shape`. Both have the axes of
    `shape_layout`, by default "WH" or "WHD". The anchor and the shape are then in pixels, though
    still floats, so tell `fn.slice` that they are not normalized.
    """
    checks.at_most_one(bbox_layout=bbox_layout, ltrb=ltrb)
    rules = ctx.once(lambda: search.rules(crop_shape is not None))
    if crop_shape is not None and input_shape is None:
        raise ArgumentError("`crop_shape` is in pixels, so it needs `input_shape` too.")
    least = _BY_CENTRE
    if bbox_prune_threshold is not None:
        least = bbox_prune_threshold
        checks.require(ctx, "bbox_prune_threshold", least, 0 <= least <= 1, "between 0 and 1")
    format = box_format(bbox_layout or _usual_layout(ctx, boxes, ltrb))
    axes = "WHD"[: len(format.low)]

    def pixels(name: str, shape: Ints) -> tuple[Column, ...]:
        extents = sides(name, shape, shape_layout or axes, axes)
        for extent in extents:
            checks.require(ctx, name, extent, extent > 0, "more than 0")
            checks.require_extent(ctx, name, extent)
        return (*extents, 1)[:3]

    image = _ONES if input_shape is None else pixels("input_shape", input_shape)
    size = _ZEROS if crop_shape is None else pixels("crop_shape", crop_shape)
    op = FindWindow(CropBoxes(format, least), image, size, rules, ctx.key)
    found, (cropped, indices, *rest) = _crop(ctx, op, boxes, labels)
    anchor, shape = (
        ctx.batch(found[:, first : first + len(axes)].astype(np.float32))
        for first in (FindWindow.ANCHOR, FindWindow.SHAPE)
    )
    return anchor, shape, cropped, *rest, *[indices] * output_bbox_indices


@operator("_ssd_random_crop", devices=("cpu",), outputs=3)
def ssd_random_crop(
    ctx: Context,
    images: Batch,
    boxes: Batch,
    labels: Batch,
    /,
    *,
    num_attempts: int = 1,
    seed: int = -1,
) -> tuple[Batch, ...]:
    """Crop images, their ltrb boxes and their labels, with the settings of the SSD paper."""
    layout = image_layout(images)
    rules = Search(
        scaling=(0.3, 1.0),
        aspect_ratio=(0.5, 2.0),
        thresholds=(0.0, 0.1, 0.3, 0.5, 0.7, 0.9),
        num_attempts=num_attempts,
    ).rules(False)
    crop = CropBoxes(box_format("xyXY"), _BY_CENTRE)
    op = FindWindow(crop, _ONES, _ZEROS, rules._replace(insists=True), ctx.key)
    found, (cropped, _, kept) = _crop(ctx, op, boxes, labels)
    window = {}
    for index, axis in enumerate(map(layout.index, "WH")):
        begin, share = found[:, FindWindow.ANCHOR + index], found[:, FindWindow.SHAPE + index]
        first, end = (xp.round_to_int(x * images.shape[axis]) for x in (begin, begin + share))
        window[axis] = first, end - first
    return view(images, window=window), cropped, kept


alias("ssd_random_crop", "_ssd_random_crop", instead="fn.random_bbox_crop")


@operator("roi_random_crop", devices=("cpu",))
def roi_random_crop(
    ctx: Context,
    input: Batch | None = None,
    /,
    *,
    crop_shape: PerSample[Ints],
    roi_start: PerSample[Ints],
    roi_end: PerSample[Ints] | None = None,
    roi_shape: PerSample[Ints] | None = None,
    in_shape: PerSample[Ints] | None = None,
    seed: int = -1,
) -> Batch:
    """Draw the int64 start of a window of `crop_shape` that holds as much of a region as it can.

    The region begins at `roi_start`, and has `roi_shape` or stops before `roi_end`. Along each axis
    the window holds all of it, or lies inside it. Given `in_shape`, or an input whose shape to use,
    the window stays within that; the region and `crop_shape` must then fit it.
    """
    checks.at_most_one(roi_end=roi_end, roi_shape=roi_shape)
    if input is not None and in_shape is not None:
        raise ArgumentError("pass `in_shape` or an input whose shape to use, not both.")
    name, stops = ("roi_end", roi_end) if roi_shape is None else ("roi_shape", roi_shape)
    if stops is None:
        raise ArgumentError("the region needs `roi_end` or `roi_shape`.")
    bounds = in_shape if input is None else input.shape
    rank = len(crop_shape)
    for label, values in {"roi_start": roi_start, name: stops, "in_shape": bounds}.items():
        if values is not None and len(values) != rank:
            raise ArgumentError(f"`{label}` has {len(values)} axes, and `crop_shape` has {rank}.")

    ends = stops if roi_shape is None else [a + b for a, b in zip(roi_start, stops, strict=True)]
    starts, faults = _native.starts_around(
        ctx.key, ctx.positions, crop_shape, roi_start, ends, bounds or ()
    )

    def explain(row: int) -> str:
        axis = faults[row] - 1
        size, begin, end = (xp.at(values[axis], row) for values in (crop_shape, roi_start, ends))
        given = (
            f"along axis {axis} the window has {size} elements, and the region is [{begin}, {end})"
        )
        if bounds and 0 <= size < 2**31 and begin <= end:
            return (
                f"{given}, but the input has only [0, {xp.at(bounds[axis], row)}). "
                "Pad it first, or give no shape for it."
            )
        return f"{given}. Neither may have a negative length, and all numbers must fit int32."

    ctx.reject(faults, explain)
    return ctx.batch(starts.reshape(len(ctx), rank))
