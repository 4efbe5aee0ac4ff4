"""Which axis of an image, a video or a volume is which."""

from __future__ import annotations

from typing import Literal

from headrace._errors import ArgumentError
from headrace._tape.batch import Batch

AXIS_NAMES = {"F": "frames", "D": "depth", "H": "height", "W": "width", "C": "channels"}


def image_layout(images: Batch, four_axes: Literal["FHWC", "DHWC"] = "FHWC") -> str:
    """The batch's layout, which has H and W, or the usual one for its rank if it has none.

    Operators differ in whether they take four unnamed axes for a video or for a volume.
    """
    layout = images.layout or {2: "HW", 3: "HWC", 4: four_axes, 5: "FDHWC"}.get(images.ndim)
    if layout is None:
        raise ArgumentError(
            f"the input is {images.ndim}-D, and images, videos and volumes have 2 to 5 axes. "
            "If it holds encoded files, decode them first."
        )
    if layout.count("H") != 1 or layout.count("W") != 1:
        raise ArgumentError(
            f'the input\'s layout is "{layout}". Give it one with an H and a W axis, such as "HWC".'
        )
    return layout


def spatial_axes(layout: str) -> str:
    """The run of axes in `layout` that a filter works on: "HW" or "DHW"."""
    axes = "DHW" if "D" in layout else "HW"
    if axes not in layout:
        raise ArgumentError(
            f'the input\'s layout is "{layout}". Reorder its axes so that it contains "{axes}".'
        )
    return axes
