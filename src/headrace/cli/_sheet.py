"""Tells what a pipeline's outputs are, and draws each sample's on a contact sheet."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from headrace._errors import Error
from headrace._tape.batch import Array
from headrace.cli import _lettering, _pictures
from headrace.cli._canvas import Canvas

_GAP = 6
_FRAMES = 6
_SHORTEST_SOUND = 256
_PAPER, _INK = (0.12, 0.12, 0.14), (0.92, 0.92, 0.92)
PANELS = "image", "video", "spectrogram", "sound"


@dataclass
class Output:
    """The samples of one output. Unless its `role` is given, it is told from them."""

    samples: list[Array]
    layout: str = ""
    role: str = ""


def assign_roles(outputs: Sequence[Output]) -> None:
    """Also brings images into the layout HWC, videos into FHWC, and spectrograms into ft."""
    for output in outputs:
        found: dict[str, Output] = {}
        for earlier in outputs:
            found.setdefault(earlier.role, earlier)
        if all(x.size == 0 for x in output.samples) and output.role != "boxes":
            output.role = "other"
        output.role = output.role or role_of(output, found)
        if output.role in ("image", "video", "mask"):
            output.samples = [_channels_last(x, output) for x in output.samples]
        elif output.role == "spectrogram" and output.layout == "tf":
            output.samples = [x.T for x in output.samples]


def role_of(output: Output, found: dict[str, Output]) -> str:
    """`found` has the first output of each role that is known so far."""
    samples, layout = output.samples, output.layout
    first = max(samples, key=np.size)
    whole = first.dtype.kind in "iub"
    if first.size == 1 and all(x.size == 1 for x in samples) and "boxes" not in found:
        return "label" if whole and "label" not in found else "other"
    if "H" not in layout and "image" in found:
        if first.ndim == 2 and first.shape[1] == 4 and not (whole and "boxes" in found):
            return "other" if "boxes" in found else "boxes"
        boxes = found.get("boxes")
        if boxes and first.ndim and list(map(len, samples)) == list(map(len, boxes.samples)):
            if whole and first.size == len(first):
                return "other" if "label" in found else "label"
            return "points" if first.ndim == 3 and first.shape[2] in (2, 3) else "other"
    if first.ndim == 4:
        return "video"
    flat = first.ndim == 2 or (first.ndim == 3 and 1 in (first.shape[0], first.shape[2]))
    if "image" in found and flat and whole and min(np.squeeze(first).shape, default=0) > 4:
        few = first.dtype != np.uint8 or len(np.unique(first)) <= 64
        return "mask" if few and "mask" not in found else "image"
    if first.ndim == 3 or layout == "HW":
        return "image"
    if first.ndim == 2 and first.shape[1] > 8:
        return "image" if whole else "spectrogram"
    long = first.ndim in (1, 2) and len(first) >= _SHORTEST_SOUND
    return "sound" if long and first.dtype != np.uint8 and "image" not in found else "other"


def _channels_last(sample: Array, output: Output) -> Array:
    rank = 4 if output.role == "video" else 3
    if sample.ndim < rank:
        return sample[..., None]
    if "C" in output.layout:
        return np.moveaxis(sample, output.layout.index("C"), -1)
    if sample.shape[-1] <= 4:
        return sample
    if sample.shape[-3] <= 4:
        return np.moveaxis(sample, -3, -1)
    if rank == 4:
        return np.moveaxis(sample, 0, -1)
    return sample[len(sample) // 2, ..., None]  # the middle of a volume


class Sheet:
    def __init__(
        self, outputs: Sequence[Output], size: int, classes: Sequence[str], boxes: str | None
    ) -> None:
        """`boxes` is "ltrb" or "xywh", or None to guess."""
        assign_roles(outputs)
        self._panels = [output for output in outputs if output.role in PANELS]
        if not self._panels:
            told = ", ".join(f"{x.samples[0].dtype} {x.samples[0].shape}" for x in outputs)
            raise Error(
                f"there is no image, video or sound to draw: the first sample has {told}. "
                "Encoded files need a decoder."
            )
        self._by_role = {output.role: output for output in reversed(outputs)}
        self._size, self._classes = size, classes
        self._levels = {
            id(x): _pictures.levels_of(x.samples) for x in self._panels if x.role in PANELS[:2]
        }
        self._corners = self._box_corners(boxes) if "boxes" in self._by_role else []

    def label(self, row: int) -> str:
        labels = self._by_role.get("label")
        if labels is None or self._corners or labels.samples[row].size != 1:
            return ""
        return self._name(labels.samples[row].item())

    def _name(self, label: Any) -> str:
        known = isinstance(label, int) and 0 <= label < len(self._classes)
        return (self._classes[label] if known else "") or f"{label:.12g}"

    def cell(self, row: int) -> list[Array]:
        """One sample's pictures."""
        return [x for output in self._panels for x in self._draw(output, row)]

    def draw(self) -> Array:
        count = len(self._panels[0].samples)
        cells = list(map(self.cell, range(count)))
        width = max(sum(x.shape[1] + 2 for x in cell) for cell in cells)
        width = max(width, self._size // 2) + _GAP
        tallest = max((len(x) for cell in cells for x in cell), default=0)
        height = tallest + _lettering.HEIGHT + 2 * _GAP
        columns = min(max(round(math.sqrt(count * height / width)), 1), count)
        size = math.ceil(count / columns) * height + _GAP, columns * width + _GAP
        canvas = Canvas(*size, _PAPER, _PAPER)
        for row, cell in enumerate(cells):
            left, top = _GAP + row % columns * width, _GAP + row // columns * height
            caption = f"{row}: {self.label(row)}".removesuffix(": ")
            _lettering.write(
                canvas, caption[: (width - _GAP) // _lettering.ADVANCE], left, top, _INK
            )
            for picture in cell:
                canvas.paste(picture, left, top + _lettering.HEIGHT + 3)
                left += picture.shape[1] + 2
        return canvas.develop(np.full(size, 0.5, np.float32))

    def _draw(self, output: Output, row: int) -> list[Array]:
        sample, size = output.samples[row], self._size
        if not sample.size:
            return []
        if output.role in ("sound", "spectrogram"):
            draw = _pictures.sound if output.role == "sound" else _pictures.heat_map
            return [draw(sample, (size * 3 // 4, size * 3 // 2))]
        levels = self._levels[id(output)]
        if output.role == "video":
            frames = sample[_pictures.spread(len(sample), _FRAMES)]
            return [_shown(frame, size * 3 // 4, levels) for frame in frames]
        picture = _shown(sample, size, levels)
        if output is not self._by_role["image"]:
            return [picture]
        if (mask := self._by_role.get("mask")) and mask.samples[row].size:
            picture = _pictures.tinted(picture, mask.samples[row][..., 0])
        return [self._with_boxes(picture, row) if self._corners else picture]

    def _box_corners(self, form: str | None) -> list[Array]:
        """Left, top, right and bottom, as shares of each image."""
        given = [np.nan_to_num(x.reshape(-1, 4)) for x in self._by_role["boxes"].samples]
        self._relative = all((x <= 1.5).all() for x in given)
        boxes = [x / np.tile(self._extent(row), 2) for row, x in enumerate(given)]
        joined = np.concatenate(boxes)
        if form == "ltrb" or (form is None and (joined[:, 2:] >= joined[:, :2]).all()):
            return boxes
        return [np.hstack([x[:, :2], x[:, :2] + x[:, 2:]]) for x in boxes]

    def _extent(self, row: int) -> Array:
        """What an x and a y are divided by."""
        shape = self._by_role["image"].samples[row].shape
        return np.ones(2) if self._relative else np.maximum(shape[1::-1], 1)

    def _with_boxes(self, picture: Array, row: int) -> Array:
        height, width = picture.shape[:2]
        canvas = Canvas(height, width, _PAPER, _PAPER)
        canvas.paste(picture, 0, 0)
        corners = self._corners[row].clip(0, 1) * (width, height, width, height)
        given = self._by_role.get("label")
        labels = given.samples[row].ravel().tolist() if given else []
        labels = labels if len(labels) == len(corners) else [None] * len(corners)
        # Encoded anchors are nearly all background.
        shown = [x for x in zip(corners, labels, strict=True) if x[1] != 0 or len(labels) < 500]
        for (left, top, right, bottom), label in shown:
            colour = _pictures.colour_of(int(label or 0))
            canvas.frame(left, top, right, bottom, colour)
            room = int(right - left - 2) // _lettering.ADVANCE
            if label is not None and room > 0 and bottom - top > 2 * _lettering.HEIGHT:
                text = self._name(label)[:room]
                end = left + len(text) * _lettering.ADVANCE + 2
                canvas.rectangle(left, top, end, top + _lettering.HEIGHT + 4, colour)
                _lettering.write(canvas, text, round(left) + 2, round(top) + 2, (0, 0, 0))
        if points := self._by_role.get("points"):
            for point in points.samples[row].reshape(-1, points.samples[row].shape[-1] or 2):
                x, y = np.nan_to_num(point[:2] / self._extent(row)).clip(-1, 2) * (width, height)
                if point[2:].all():
                    canvas.ellipse(x, y, 2.5, 2.5, (1, 1, 0.2))
        return canvas.develop(np.full((height, width), 0.5, np.float32)) / 255


def _shown(image: Array, size: int, levels: Callable[[Array], Array]) -> Array:
    return levels(_pictures.resized(image, _pictures.fitted(image, size, size)))
