"""What the operators that warp have in common."""

from __future__ import annotations

from typing import NamedTuple

from headrace._enums import DALIInterpType
from headrace._errors import ArgumentError
from headrace._operators.layouts import image_layout, spatial_axes
from headrace._operators.pixels import named
from headrace._tape.batch import Batch
from headrace._tape.xp import Column


class Space(NamedTuple):
    """A batch, and the axes of it that are warped."""

    images: Batch
    layout: str
    axes: str
    first_axis: int
    size: tuple[Column, ...]

    @classmethod
    def of(cls, images: Batch, *, flat: bool = False) -> Space:
        """With `flat`, a volume is a stack of images."""
        layout = image_layout(images)
        axes = spatial_axes(layout)[-2 if flat else 0 :]
        first = layout.index(axes)
        return cls(named(images), layout, axes, first, images.shape[first : first + len(axes)])


def plain_filter(interp_type: DALIInterpType) -> DALIInterpType:
    if interp_type > DALIInterpType.INTERP_LINEAR:
        raise ArgumentError(
            f"`interp_type` must be types.INTERP_NN or types.INTERP_LINEAR, not {interp_type.name}."
        )
    return interp_type
