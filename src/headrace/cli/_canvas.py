"""Just enough antialiased drawing for generated images and contact sheets."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Color = Sequence[float]
Plane = NDArray[np.floating]


class Canvas:
    """Coordinates are pixels from the top left; colours run from 0 to 1."""

    def __init__(self, height: int, width: int, top: Color, bottom: Color) -> None:
        self.height, self.width = height, width
        self._x = np.arange(width, dtype=np.float32)[None, :]
        self._y = np.arange(height, dtype=np.float32)[:, None]
        gradient = np.linspace(top, bottom, height, dtype=np.float32)
        self._planes = np.repeat(gradient.T[:, :, None], width, axis=2)

    def ellipse(
        self,
        x: float,
        y: float,
        rx: float,
        ry: float,
        color: Color,
        angle: float = 0.0,
        shade: float = 0.0,
        blur: float = 1.0,
    ) -> None:
        """`shade` darkens it away from a light at the top left; `blur` is the edge's width."""
        cos, sin = math.cos(angle), math.sin(angle)
        half_width, half_height = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
        rows, columns = self._box(x - half_width, y - half_height, x + half_width, y + half_height)
        dx, dy = self._x[:, columns] - x, self._y[rows] - y
        u, v = dx * (cos / rx) + dy * (sin / rx), dy * (cos / ry) - dx * (sin / ry)
        inside = (1 - np.sqrt(u * u + v * v)) * (min(rx, ry) / blur)
        light = None
        if shade:
            light = 1.1 - shade * ((dx / half_width + 0.4) ** 2 + (dy / half_height + 0.4) ** 2)
        self._blend(rows, columns, inside, color, light)

    def polygon(self, corners: Sequence[tuple[float, float]], color: Color) -> None:
        """Fill a convex polygon whose corners go clockwise."""
        xs, ys = zip(*corners, strict=True)
        rows, columns = self._box(min(xs), min(ys), max(xs), max(ys))
        distances = []
        for (x0, y0), (x1, y1) in zip(corners, [*corners[1:], corners[0]], strict=True):
            length = math.hypot(x1 - x0, y1 - y0)
            across = (self._y[rows] - y0) * ((x1 - x0) / length)
            distances.append(across - (self._x[:, columns] - x0) * ((y1 - y0) / length))
        self._blend(rows, columns, np.minimum.reduce(distances) + 0.5, color)

    def rectangle(self, left: float, top: float, right: float, bottom: float, color: Color) -> None:
        rows, columns = (
            slice(max(0, round(a)), max(0, round(b))) for a, b in ((top, bottom), (left, right))
        )
        self._planes[:, rows, columns] = np.reshape(color, (3, 1, 1))

    def frame(self, left: float, top: float, right: float, bottom: float, color: Color) -> None:
        """The outline of a rectangle, two pixels wide."""
        for y in (top, bottom - 2):
            self.rectangle(left, y, right, y + 2, color)
        for x in (left, right - 2):
            self.rectangle(x, top, x + 2, bottom, color)

    def paste(self, picture: Plane, left: int, top: int) -> None:
        """`picture` is HWC, and fits."""
        height, width, _ = picture.shape
        self._planes[:, top : top + height, left : left + width] = picture.transpose(2, 0, 1)

    def ground(self, skyline: NDArray[np.float64], color: Color) -> None:
        """Fill all that lies under a curve, which gives a y for each column."""
        rows, columns = self._box(0, skyline.min(), self.width, skyline.max())
        self._blend(rows, columns, self._y[rows] - skyline.astype(np.float32), color)
        self.rectangle(0, rows.stop, self.width, self.height, color)

    def develop(self, grain: Plane) -> NDArray[np.uint8]:
        """Return the RGB image with `grain` added, in levels."""
        levels = self._planes * np.float32(255)
        levels += grain[: self.height, : self.width]
        return np.stack(list(levels.clip(0, 255, out=levels).astype(np.uint8)), axis=-1)

    def _box(self, left: float, top: float, right: float, bottom: float) -> tuple[slice, slice]:
        return (
            slice(max(0, int(top)), max(0, int(bottom) + 2)),
            slice(max(0, int(left)), max(0, int(right) + 2)),
        )

    def _blend(
        self, rows: slice, columns: slice, inside: Plane, color: Color, light: Plane | None = None
    ) -> None:
        paint = np.asarray(color, np.float32).reshape(3, 1, 1)
        region = self._planes[:, rows, columns]
        region += ((paint if light is None else paint * light) - region) * inside.clip(0, 1)
