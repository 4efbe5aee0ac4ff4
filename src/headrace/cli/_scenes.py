"""A small labelled JPEG set, painted on the spot for those who have no data at hand."""

from __future__ import annotations

import colorsys
import math
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.images import encode_jpeg
from headrace.cli._canvas import Canvas, Color

# Height and width, as ImageNet's photographs most often have them.
_SIZES = [(375, 500), (375, 500), (333, 500), (500, 375)]
_WHITE = (0.97, 0.97, 0.95)


def write_scenes(root: Path, per_class: int = 32) -> None:
    """Write one folder of JPEGs for each class. The images are the same every time."""
    random = Random(0)
    # Without grain the files would be far smaller than photographs, and quicker to decode.
    grain = np.random.default_rng(0).normal(0, 5, (600, 600)).astype(np.float32)
    for paint in (_balloons, _city, _fish, _flower, _mountains, _sailboat):
        folder = root / paint.__name__.lstrip("_")
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(per_class):
            canvas = paint(random, *random.choice(_SIZES))
            image = canvas.develop(grain[random.randrange(100) :, random.randrange(100) :])
            (folder / f"{number:03}.jpg").write_bytes(encode_jpeg(image, quality=95))


def _balloons(random: Random, height: int, width: int) -> Canvas:
    canvas = _sky(random, height, width)
    for _ in range(9):
        x, y = random.uniform(0.1, 0.9) * width, random.uniform(0.1, 0.75) * height
        r, color = random.uniform(32, 54), _hsv(random.random(), 0.8, 0.98)
        canvas.rectangle(x - 1, y, x + 1, y + 3.4 * r, _WHITE)
        canvas.polygon([(x, y + r), (x + 7, y + 1.2 * r + 8), (x - 7, y + 1.2 * r + 8)], color)
        canvas.ellipse(x, y, r, 1.2 * r, color, shade=0.18)
        canvas.ellipse(x - 0.4 * r, y - 0.55 * r, 0.16 * r, 0.3 * r, _WHITE, angle=0.6, blur=6)
    return canvas


def _city(random: Random, height: int, width: int) -> Canvas:
    dusk = _hsv(random.uniform(-0.12, 0.08), 0.6, 0.95)
    canvas = Canvas(height, width, _hsv(random.uniform(0.6, 0.72), 0.8, 0.3), dusk)
    canvas.ellipse(random.uniform(0.2, 0.8) * width, 0.17 * height, 28, 28, _WHITE, shade=0.08)
    for tallest, brightness in ((0.25, 0.3), (0.5, 0.13)):
        left = -random.randrange(30)
        while left < width:
            right = left + 16 * random.randint(3, 5) + 8
            top = int(random.uniform(tallest, tallest + 0.3) * height)
            canvas.rectangle(left, top, right, height, _hsv(0.66, 0.5, brightness))
            for y in range(top + 10, height, 22):
                for x in range(left + 8, right - 8, 16):
                    if random.random() < 0.45:
                        canvas.rectangle(x, y, x + 8, y + 11, (1.0, 0.86, 0.45))
            left = right + random.randint(4, 24)
    return canvas


def _fish(random: Random, height: int, width: int) -> Canvas:
    water = random.uniform(0.47, 0.56)
    canvas = Canvas(height, width, _hsv(water, 0.65, 0.85), _hsv(water + 0.08, 0.9, 0.35))
    canvas.ground(_ridge(random, width, 0.9 * height, 14, 4), (0.78, 0.7, 0.5))
    for _ in range(7):
        weed = _hsv(random.uniform(0.3, 0.42), 0.75, 0.5)
        x, length = random.uniform(0, width), random.uniform(70, 150)
        canvas.ellipse(x, height, 8, length, weed, angle=random.uniform(-0.2, 0.2))
    for _ in range(5):
        x, y = random.uniform(0.15, 0.85) * width, random.uniform(0.15, 0.75) * height
        r, color = random.uniform(38, 68), _hsv(random.uniform(0.0, 0.15), 0.9, 1.0)
        tail = x - 1.55 * r
        canvas.polygon([(tail, y - 0.5 * r), (x - 0.7 * r, y), (tail, y + 0.5 * r)], color)
        canvas.polygon([(x - 0.4 * r, y - 0.85 * r), (x + 0.6 * r, y - 0.3 * r), (x, y)], color)
        canvas.ellipse(x, y, r, 0.55 * r, color, shade=0.13)
        canvas.ellipse(x, y, 0.13 * r, 0.55 * r, _WHITE)
        canvas.ellipse(x + 0.6 * r, y - 0.12 * r, 0.14 * r, 0.14 * r, _WHITE)
        canvas.ellipse(x + 0.63 * r, y - 0.12 * r, 0.08 * r, 0.08 * r, (0, 0, 0))
    return canvas


def _flower(random: Random, height: int, width: int) -> Canvas:
    canvas = Canvas(height, width, _hsv(random.uniform(0.2, 0.3), 0.6, 0.6), (0.05, 0.22, 0.1))
    for _ in range(8):
        x, y, r = random.uniform(0, width), random.uniform(0, height), random.uniform(25, 55)
        canvas.ellipse(x, y, r, r, _hsv(0.25, 0.6, random.uniform(0.4, 0.75)), blur=r)
    x, y = random.uniform(0.4, 0.6) * width, random.uniform(0.4, 0.55) * height
    r, petals = random.uniform(120, 165), random.randint(8, 13)
    color = _hsv(random.uniform(0.72, 1.15), random.uniform(0.15, 0.8), 1.0)
    canvas.rectangle(x - 5, y, x + 5, height, (0.3, 0.55, 0.2))
    for petal in range(petals):
        angle = math.tau * petal / petals + random.uniform(-0.06, 0.06)
        center = x + 0.55 * r * math.cos(angle), y + 0.55 * r * math.sin(angle)
        canvas.ellipse(*center, 0.45 * r, 1.6 * r / petals, color, angle=angle, shade=0.12)
    canvas.ellipse(x, y, 0.24 * r, 0.24 * r, (0.95, 0.7, 0.1), shade=0.25)
    return canvas


def _mountains(random: Random, height: int, width: int) -> Canvas:
    hue, glow = random.uniform(0.52, 0.78), random.uniform(0.02, 0.13)
    canvas = Canvas(height, width, _hsv(glow - 0.06, 0.5, 0.95), _hsv(glow + 0.08, 0.5, 1.0))
    canvas.ellipse(random.uniform(0.2, 0.8) * width, 0.24 * height, 46, 46, (1, 0.98, 0.85), blur=8)
    for layer in range(4):
        skyline = _ridge(random, width, (0.4 + 0.15 * layer) * height, 70 - 12 * layer, 6)
        canvas.ground(skyline, _hsv(hue, 0.25 + 0.14 * layer, 0.8 - 0.19 * layer))
    return canvas


def _sailboat(random: Random, height: int, width: int) -> Canvas:
    canvas = _sky(random, height, width)
    x, y = random.uniform(0.35, 0.65) * width, random.uniform(0.66, 0.72) * height
    r, sea = random.uniform(85, 115), random.uniform(0.52, 0.6)
    canvas.ground(np.full(width, y - 30), _hsv(sea, 0.7, 0.7))
    canvas.rectangle(x - 2, y - 2 * r, x + 2, y, (0.3, 0.2, 0.1))
    canvas.polygon([(x - 5, y - 2 * r), (x - 5, y - 12), (x - r, y - 12)], _WHITE)
    jib = [(x + 5, y - 1.75 * r), (x + 0.9 * r, y - 12), (x + 5, y - 12)]
    canvas.polygon(jib, _hsv(random.uniform(-0.1, 0.15), 0.8, 0.98))
    hull = [(x - r, y), (x + 1.15 * r, y), (x + 0.7 * r, y + 42), (x - 0.8 * r, y + 42)]
    canvas.polygon(hull, _hsv(random.uniform(-0.05, 0.1), 0.75, 0.5))
    for wave in range(3):
        crest = y + 32 + 28 * wave + 5 * np.sin(np.arange(width) / 13 + random.uniform(0, 6))
        canvas.ground(crest, _hsv(sea, 0.8, 0.6 - 0.09 * wave))
    return canvas


def _sky(random: Random, height: int, width: int) -> Canvas:
    blue = _hsv(random.uniform(0.54, 0.61), random.uniform(0.5, 0.75), 0.92)
    canvas = Canvas(height, width, blue, (0.88, 0.94, 0.98))
    for _ in range(4):
        x, y = random.uniform(0, width), random.uniform(0, 0.5 * height)
        canvas.ellipse(x, y, random.uniform(60, 110), random.uniform(16, 28), _WHITE, blur=18)
    return canvas


def _ridge(
    random: Random, width: int, level: float, roughness: float, octaves: int
) -> NDArray[np.float64]:
    skyline = np.full(width, level)
    for octave in range(octaves):
        knots = [random.uniform(-1, 1) * roughness / 2**octave for _ in range(5 * 2**octave)]
        skyline += np.interp(np.arange(width), np.linspace(0, width, len(knots)), knots)
    return skyline


def _hsv(hue: float, saturation: float, value: float) -> Color:
    return colorsys.hsv_to_rgb(hue % 1, saturation, value)
