"""Optical flow, by OpenCV's dense inverse search."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from headrace._enums import DALIImageType
from headrace._errors import ArgumentError
from headrace._extras import need
from headrace._operators import axes, checks
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import xp
from headrace._tape.batch import Array, Batch

_LEAST_SIDE = 64  # smaller frames are padded, since OpenCV crashes on some of them
_MOST_SIDE = 32764  # OpenCV warps less than 2**15 - 1 pixels, and a grid pads up to 4
_CHANNELS = {DALIImageType.RGB: 3, DALIImageType.BGR: 3, DALIImageType.GRAY: 1}


def _opencv() -> Any:
    return need("cv2", "fn.optical_flow", "opencv-python-headless")


def _cells(extent: Any, grid: int) -> Any:
    return -(-extent // grid)


@dataclass(frozen=True)
class _Search:
    preset: float
    output_grid: int
    hint_grid: int
    temporal: bool
    colour: DALIImageType

    def flow(self, frames: Array, hints: Array | None) -> Array:
        cv2, grid = _opencv(), self.output_grid
        rows, columns = (_cells(extent, grid) for extent in frames.shape[1:3])
        result = np.zeros((len(frames) - 1, rows, columns, 2), np.float32)
        if not result.size:
            return result
        size = max(rows * grid, _LEAST_SIDE), max(columns * grid, _LEAST_SIDE)
        # OpenCV's presets are 0 for the fastest to 2 for the best.
        search = cv2.DISOpticalFlow.create(round(2 - 2 * self.preset))
        earlier, field = self._grey(cv2, frames[0], size), None
        for index, out in enumerate(result):
            later = self._grey(cv2, frames[index + 1], size)
            if hints is not None:
                field = self._spread(hints[index - len(result)], size)
            field = search.calc(
                later, earlier, field if self.temporal or hints is not None else None
            )
            kept = field[: rows * grid, : columns * grid]
            out[...] = cv2.resize(kept, (columns, rows), interpolation=cv2.INTER_AREA)
            earlier = later
        return result

    def _grey(self, cv2: Any, frame: Array, size: tuple[int, int]) -> Array:
        if self.colour == DALIImageType.GRAY:
            return _extend(frame[..., 0], size)
        order = cv2.COLOR_RGB2GRAY if self.colour == DALIImageType.RGB else cv2.COLOR_BGR2GRAY
        return _extend(cv2.cvtColor(frame, order), size)

    def _spread(self, hint: Array, size: tuple[int, int]) -> Array:
        """A vector for each pixel, none of them NaN or longer than a frame can be."""
        hint = np.nan_to_num(hint.astype(np.float32)).clip(-max(size), max(size))
        return _extend(hint.repeat(self.hint_grid, 0).repeat(self.hint_grid, 1), size)


def _extend(image: Array, size: tuple[int, int]) -> Array:
    """`image` cut to `size`, or with its last row and column repeated up to it."""
    image = image[: size[0], : size[1]]
    widths = [(0, size[0] - image.shape[0]), (0, size[1] - image.shape[1]), (0, 0)]
    return np.pad(image, widths[: image.ndim], mode="edge")


@operator("optical_flow", renamed={"output_format": "output_grid"})
def optical_flow(
    ctx: Context,
    videos: Batch,
    hints: Batch | None = None,
    /,
    *,
    preset: float = 0.0,
    output_grid: int = 4,
    hint_grid: int = 4,
    enable_temporal_hints: bool = False,
    enable_external_hints: bool = False,
    image_type: DALIImageType = DALIImageType.RGB,
) -> Batch:
    """Estimate the motion between the frames of uint8 FHWC videos. It needs OpenCV.

    The result is float32 FHWC, with a frame for each of the input's but the first, and a vector
    (x, y) for each square of `output_grid` pixels: 1, 2 or 4. It points from there to where the
    same thing was in the frame before, in the input's pixels. `preset` goes from 0, the best, over
    0.5 to 1, the fastest. `image_type` is RGB, BGR or GRAY.

    With `enable_temporal_hints` the search starts from the frame before's result. With
    `enable_external_hints` it starts from the second input, which is like the result but on a grid
    of `hint_grid` pixels: 1, 2, 4 or 8. That may also have an unused first frame.
    """
    _opencv()
    checks.require(ctx, "preset", preset, 0 <= preset <= 1, "between 0 and 1")
    checks.require(ctx, "output_grid", output_grid, output_grid in (1, 2, 4), "1, 2 or 4")
    checks.require(ctx, "hint_grid", hint_grid, hint_grid in (1, 2, 4, 8), "1, 2, 4 or 8")
    if enable_external_hints and hints is None:
        raise ArgumentError("`enable_external_hints` needs the hints as a second input.")
    _require_videos(ctx, videos, image_type)
    guesses = None
    if enable_external_hints and hints is not None:
        _require_hints(ctx, videos, hints, hint_grid)
        guesses = ctx.demand(hints)

    frames = ctx.demand(videos)
    search = _Search(preset, output_grid, hint_grid, enable_temporal_hints, image_type)
    if not len(ctx):
        count, height, width, _ = videos.shape
        shape = count - 1, _cells(height, output_grid), _cells(width, output_grid), 2
        nothing = np.empty((0, 0, 0, 0, 2), np.float32)
        return Batch(None, (), nothing.dtype, shape, "FHWC", ctx.positions, None, nothing)
    flows = ctx.each(
        lambda row: search.flow(frames[row], None if guesses is None else guesses[row])
    )
    return ctx.batch(flows, "FHWC")


def _require_videos(ctx: Context, videos: Batch, colour: DALIImageType) -> None:
    if colour not in _CHANNELS:
        raise ArgumentError(f"`image_type` must be RGB, BGR or GRAY, not {colour.name}.")
    if videos.dtype != np.uint8 or videos.ndim != 4 or videos.layout not in ("", "FHWC"):
        raise ArgumentError(
            f'it takes uint8 videos in the layout "FHWC", not {videos.ndim}-D {videos.dtype} in '
            f'"{videos.layout}".'
        )
    count, height, width, channels = videos.shape
    huge = xp.maximum(height, width) > _MOST_SIDE
    ctx.reject(
        xp.either(xp.either(count < 2, channels != _CHANNELS[colour]), huge),
        lambda row: (
            f"the video has the shape {axes.describe(videos.shape, row)}. It needs at least 2 "
            f"frames, sides of at most {_MOST_SIDE} pixels, and {_CHANNELS[colour]} channels "
            f"for image_type={colour.name}."
        ),
    )


def _require_hints(ctx: Context, videos: Batch, hints: Batch, grid: int) -> None:
    count, height, width, _ = videos.shape
    wanted = count - 1, _cells(height, grid), _cells(width, grid), 2
    misfit: Any = hints.ndim != 4
    if not misfit:
        misfit = xp.both(hints.shape[0] != count, hints.shape[0] != count - 1)
        for extent, expected in zip(hints.shape[1:], wanted[1:], strict=True):
            misfit = xp.either(misfit, extent != expected)
    ctx.reject(
        misfit,
        lambda row: (
            f"the hints have the shape {axes.describe(hints.shape, row)}, but this video and "
            f"hint_grid={grid} need {axes.describe(wanted, row)}."
        ),
    )
