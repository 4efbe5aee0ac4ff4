"""Random places in segmentation masks, and subsets of their polygons."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.arguments import Floats, Ints, PerSample, Ragged
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import primitives as prim
from headrace._tape import xp
from headrace._tape.batch import Batch, Result, record, record_several
from headrace._tape.primitives.links import reshape
from headrace._tape.primitives.masks import PickObject, PickPixel, SelectPolygons

_INT32, _INT64, _FLOAT32 = np.dtype(np.int32), np.dtype(np.int64), np.dtype(np.float32)


@operator("segmentation.random_mask_pixel", devices=("cpu",))
def random_mask_pixel(
    ctx: Context,
    input: Batch,
    /,
    *,
    foreground: PerSample[int] = 0,
    threshold: PerSample[float] | None = None,
    value: PerSample[int] | None = None,
    seed: int = -1,
) -> Batch:
    """Draw the int64 coordinates of one element of a mask, outermost axis first.

    Where `foreground` is not 0, it is one of those above `threshold` (by default 0), or of those
    equal to `value`. If there are none, it is any element.
    """
    checks.at_most_one(threshold=threshold, value=value)
    volume = math.prod(input.shape)
    ctx.reject(xp.is_empty(volume), lambda row: "the mask is empty, so it has no element to pick.")
    if xp.is_uniform(foreground) and not foreground:
        # The kernel's draw, without the need to compute the mask.
        index = xp.int64(_native.uniform(ctx.key, ctx.positions, 1) * volume)
        coordinates = []
        for extent in reversed(input.shape):
            index, within = divmod(index, extent)
            coordinates.append(within)
        return ctx.stack(coordinates[::-1], _INT64)
    level = xp.float32(0 if threshold is None else threshold) if value is None else value
    mask = prim.cast(input, _FLOAT32) if input.dtype == np.float16 else input
    op = PickPixel(foreground, value is not None, level, ctx.key)
    return record(op, [mask], Result(_INT64, (input.ndim,)))


def _object_outputs(constants: Mapping[str, Any], inputs: int) -> int:
    return (1 if constants.get("format") == "box" else 2) + bool(constants.get("output_class"))


@operator("segmentation.random_object_bbox", devices=("cpu",), outputs=_object_outputs)
def random_object_bbox(
    ctx: Context,
    input: Batch,
    /,
    *,
    foreground_prob: PerSample[float] = 1.0,
    background: PerSample[int] | None = None,
    classes: Ragged[Ints] | None = None,
    class_weights: Ragged[Floats] | None = None,
    ignore_class: bool = False,
    threshold: PerSample[Ints] | None = None,
    k_largest: int | None = None,
    format: Literal["anchor_shape", "start_end", "box"] = "anchor_shape",
    output_class: bool = False,
    cache_objects: bool = False,
    seed: int = -1,
) -> tuple[Batch, ...]:
    """Draw one object of a mask of integer labels, and give the int32 box around it.

    An object is a set of elements with one label that touch by their faces. A class is drawn first,
    from those that have an object, and then one of its objects. With `ignore_class`, all objects
    are equally likely instead. Only boxes that measure at least `threshold` along each axis count,
    and of those, only the `k_largest` by volume. The box is the whole mask if there is no object,
    and with the chance `1 - foreground_prob`.

    Every label but `background` is a class, unless `classes` lists them. `class_weights` are their
    relative chances; without `classes`, they belong to the labels from 0 up, bar the background.
    That is 0 by default, or if 0 is a class, the label below the lowest class.

    By `format`, the outputs are the box's start and shape, its start and end, or ("box") one vector
    with start and end. `output_class` adds the label, which for the whole mask is the background.
    `cache_objects` is a tuning hint with no effect: a search costs little more than a look-up.
    """
    if input.dtype.kind == "f" or input.ndim == 0:
        raise ArgumentError(
            f"the mask is {input.ndim}-D {input.dtype}. Give it integer labels and an axis."
        )
    if ignore_class and (classes is not None or class_weights is not None or output_class):
        raise ArgumentError(
            "`ignore_class` cannot be used with `classes`, `class_weights` or `output_class`."
        )
    if k_largest is not None:
        checks.require(ctx, "k_largest", k_largest, k_largest > 0, "1 or more")
    if background is not None:
        fits = (background >= -(2**31)) & (background < 2**31)
        checks.require(ctx, "background", background, fits, "an int32")
    rank = input.ndim
    least = checks.spread("threshold", threshold or (0,), rank, f"the mask's {rank} axes")
    for extent in least:
        checks.require_extent(ctx, "threshold", extent)

    inputs, places = [input], []
    for values, dtype in (classes, _INT64), (class_weights, _FLOAT32):
        places.append(0 if values is None else len(inputs))
        if isinstance(values, Batch):
            inputs.append(prim.cast(values, dtype))
        elif values is not None:
            inputs.append(ctx.stack(values, dtype))
    if all(places):
        listed, weighted = (math.prod(batch.shape) for batch in inputs[1:])
        wanted = "as many as the `classes`"
        checks.require(ctx, "class_weights", weighted, weighted == listed, wanted)

    largest, ends = min(k_largest or 0, checks.MAX_EXTENT), format != "anchor_shape"
    op = PickObject(
        foreground_prob,
        background,
        not ignore_class,
        largest,
        ends,
        places[0],
        places[1],
        least,
        ctx.key,
    )
    # The outputs are views of one result, so that the mask is searched only once.
    picked = record(op, inputs, Result(_INT32, (2 * rank + 1,)))
    spans = [(0, 2 * rank)] if format == "box" else [(0, rank), (rank, rank)]
    outputs = [prim.view(picked, window={0: span}) for span in spans]
    if output_class:
        outputs.append(reshape(prim.view(picked, window={0: (2 * rank, 1)}), ()))
    return tuple(outputs)


@operator("segmentation.select_masks", devices=("cpu",), outputs=2)
def select_masks(
    ctx: Context,
    mask_ids: Batch,
    polygons: Batch,
    vertices: Batch,
    /,
    *,
    reindex_masks: bool = False,
) -> tuple[Batch, ...]:
    """Keep the polygons of the masks in `mask_ids`, in that order, and only their vertices.

    As `fn.readers.coco` gives them, `vertices` has a row for each point, and `polygons` has rows of
    (mask id, first vertex, end of its vertices). A mask may have several. Each id must occur, and
    be listed once. With `reindex_masks`, a mask's new id is its place in `mask_ids`.
    """
    for name, batch, rank in ("mask_ids", mask_ids, 1), ("polygons", polygons, 2):
        if batch.ndim != rank or batch.dtype.kind not in "iu":
            raise ArgumentError(
                f"`{name}` must be {rank}-D integers, not {batch.ndim}-D {batch.dtype}."
            )
    if vertices.ndim != 2:
        raise ArgumentError(f"`vertices` must be 2-D, with a row for each, not {vertices.ndim}-D.")
    ctx.reject(
        xp.both(polygons.shape[1] != 3, polygons.shape[0] != 0),
        lambda row: (
            f"the polygons have {xp.at(polygons.shape[1], row)} columns. "
            "Give each (mask id, first vertex, end)."
        ),
    )
    op = SelectPolygons(reindex_masks)
    inputs = [prim.cast(mask_ids, _INT32), prim.cast(polygons, _INT32), vertices]
    kept, points = np.asarray(ctx.demand(record(op, inputs, Result(_INT64, (2,))))).T.copy()
    results = [Result(_INT32, (kept, 3)), Result(vertices.dtype, (points, vertices.shape[1]))]
    return record_several(op, inputs, results)
