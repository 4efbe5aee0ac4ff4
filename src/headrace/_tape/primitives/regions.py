"""Label images from polygons and run lengths."""

from __future__ import annotations

from dataclasses import dataclass

from headrace._tape.batch import Primitive


@dataclass(slots=True)
class FillRegions(Primitive):
    """An int32 image with the largest label of the regions that cover each pixel, or else 0.

    The inputs are int32 labels, polygons, float32 vertices (x, y), masks and uint32 runs. A polygon
    or a mask is an int32 row: its label's index, and its range of the vertices or the runs. Both
    cover the pixels that they do in COCO's own tools.
    """
