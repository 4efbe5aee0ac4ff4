from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.boxes import (
    BoxFormat,
    CropBoxes,
    FindWindow,
    MatchAnchors,
    RotateBoxes,
    ScaleBoxes,
)


def _format(format: BoxFormat) -> list[int]:
    unused = [0] * (3 - len(format.low))
    return [len(format.low), format.sizes, *format.low, *unused, *format.high, *unused]


@lowers(ScaleBoxes)
def _scale(op: ScaleBoxes, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("scale_boxes", [op.sizes, *op.x, *op.y])


@lowers(RotateBoxes)
def _rotate(op: RotateBoxes, batches: Sequence[Batch]) -> KernelCall:
    numbers = [op.degrees, *op.image, *op.canvas, op.shares, op.growth, op.least]
    return KernelCall("rotate_boxes", _format(op.format) + numbers)


@lowers(CropBoxes)
def _crop(op: CropBoxes, batches: Sequence[Batch]) -> KernelCall:
    return KernelCall("crop_boxes", [*_format(op.format), op.least])


@lowers(FindWindow)
def _find(op: FindWindow, batches: Sequence[Batch]) -> KernelCall:
    rules = op.rules
    numbers = [
        *(*_format(op.crop.format), op.crop.least, *op.image, *op.size),
        *(*rules.scaling, *rules.ratios, rules.by_union, rules.all_boxes, rules.may_skip),
        *(rules.attempts, rules.total, rules.settles, rules.insists, *rules.thresholds),
    ]
    return KernelCall("find_window", numbers, key=op.key)


@lowers(MatchAnchors)
def _match(op: MatchAnchors, batches: Sequence[Batch]) -> KernelCall:
    numbers = [op.criteria, op.offsets, op.scale, *op.means, *op.stds]
    return KernelCall("match_anchors", numbers, [op.groups, op.centred])
