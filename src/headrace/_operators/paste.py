"""Putting images on a larger canvas."""

from __future__ import annotations

from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.arguments import Ints, PerSample
from headrace._operators.context import Context
from headrace._operators.layouts import image_layout
from headrace._operators.pixels import require_per_channel
from headrace._operators.schema import operator
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch


@operator("paste")
def paste(
    ctx: Context,
    images: Batch,
    /,
    *,
    ratio: PerSample[float],
    fill_value: Ints,
    paste_x: PerSample[float] = 0.5,
    paste_y: PerSample[float] = 0.5,
    min_canvas_size: PerSample[float] = 0.0,
    n_channels: int = 3,
) -> Batch:
    """Put images on a canvas whose sides are `ratio` times theirs, and at least `min_canvas_size`.

    `paste_x` and `paste_y` slide the image from the canvas's left or top (0) to its right or bottom
    (1). Sizes and places lose their fractions. `fill_value` is the canvas's colour: one value, or
    `n_channels` of them for images with that many channels.
    """
    layout = image_layout(images)
    checks.require(ctx, "ratio", ratio, ratio >= 1, "1 or more")
    checks.require(ctx, "min_canvas_size", min_canvas_size, min_canvas_size >= 0, "0 or more")
    checks.require_extent(ctx, "min_canvas_size", min_canvas_size)
    if len(fill_value) not in (1, n_channels) or not fill_value:
        raise ArgumentError(
            f"`fill_value` has {len(fill_value)} values, and `n_channels` is {n_channels}. Give it "
            "one value, or one for each channel."
        )
    channels = images.shape[layout.index("C")] if "C" in layout else 1
    require_per_channel(ctx, "fill_value", len(fill_value), channels)
    placement = {}
    for letter, name, share in (("H", "paste_y", paste_y), ("W", "paste_x", paste_x)):
        checks.require(ctx, name, share, (share >= 0) & (share <= 1), "between 0 and 1")
        extent = images.shape[layout.index(letter)]
        scaled = xp.float32(ratio) * xp.float32(extent)
        fits = scaled < checks.MAX_EXTENT
        checks.require(ctx, "ratio", ratio, fits, f"small enough for {checks.MAX_EXTENT} pixels")
        size = xp.maximum(xp.int64(xp.maximum(scaled, xp.float32(min_canvas_size))), extent)
        before = xp.int64(xp.float32(share) * xp.float32(size - extent))
        placement[layout.index(letter)] = xp.minimum(before, size - extent), size
    named = images if images.layout else primitives.view(images, layout=layout)
    return primitives.pad(named, placement, fill_value, max(layout.find("C"), 0))
