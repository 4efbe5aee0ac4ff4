"""The numbers of a primitive, which may differ from frame to frame."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from headrace._tape.batch import Batch
from headrace._tape.xp import Column

# A column for each number, or a float64 batch with a row of them for each frame.
Numbers: TypeAlias = Sequence[Column] | Batch


class Parameters(NamedTuple):
    """Either `columns`, or the axis of the frames whose numbers are the primitive's last input."""

    frame_axis: int
    columns: tuple[Column, ...]

    @property
    def flat(self) -> tuple[Column, ...]:
        return self.frame_axis, *self.columns


def split(numbers: Numbers, layout: str) -> tuple[Parameters, tuple[Batch, ...]]:
    """What goes into the primitive, and what joins its inputs."""
    if isinstance(numbers, Batch):
        return Parameters(layout.index("F"), ()), (numbers,)
    return Parameters(-1, tuple(numbers)), ()
