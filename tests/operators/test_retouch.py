"""The kernels behind `from_torchvision`, against Pillow. They need no PyTorch."""

import colorsys

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps
from support.photos import picture
from support.pipes import run_op

from headrace import types
from headrace._graph.calls import call
from headrace._operators.schema import find
from headrace._tape.primitives.colour import Touch


def apply(name, images, **arguments):
    return run_op(lambda x: call(find(f"_vision.{name}"), [x], arguments), images, layout="HWC")


def retouch(images, touch, value):
    return apply("retouch", images, touches=int(touch), low=value, high=value, p=1)


def pil(pixels):
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def step_hue(image, turns):
    if image.mode == "L":
        return image
    hue, *rest = image.convert("HSV").split()
    turned = hue.point(lambda level: (level + int(turns * 255)) % 256)
    return Image.merge("HSV", (turned, *rest)).convert("RGB")


def enhance(kind):
    return lambda image, factor: kind(image).enhance(factor)


FACTORS = 0, 0.37, 1, 1.9, 1e9 / 2**20
PILLOW = {
    Touch.NONE: (lambda image, _: image, [0]),
    Touch.BRIGHTNESS: (enhance(ImageEnhance.Brightness), FACTORS),
    Touch.CONTRAST: (enhance(ImageEnhance.Contrast), FACTORS),
    Touch.SATURATION: (enhance(ImageEnhance.Color), FACTORS),
    Touch.SHARPNESS: (enhance(ImageEnhance.Sharpness), FACTORS),
    Touch.STEPPED_HUE: (step_hue, [-0.5, -0.07, 0, 0.3]),
    Touch.POSTERISE: (ImageOps.posterize, [1, 5, 8]),
    Touch.SOLARISE: (ImageOps.solarize, [0, 100.5, 256]),
    Touch.STRETCH: (lambda image, _: ImageOps.autocontrast(image), [0]),
    Touch.EQUALISE: (lambda image, _: ImageOps.equalize(image), [0]),
}


@pytest.mark.parametrize("touch", PILLOW, ids=lambda touch: touch.name)
def test_each_touch_has_pillows_bits(touch, target):
    sizes = (1, 1), (2, 9), (3, 3), (5, 63), (4, 64), (33, 65), (70, 257)
    images = [picture(seed, *size) for seed, size in enumerate(sizes)]
    images += [images[-1] // 3 + 40, images[-1][..., :1], np.full((20, 20, 3), 77, np.uint8)]
    reference, values = PILLOW[touch]
    for value in values:
        for got, image in zip(retouch(images, touch, value), images, strict=True):
            np.testing.assert_array_equal(got, np.atleast_3d(reference(pil(image), value)))


def test_stepped_hue_has_pillows_bits_for_a_million_colours(target):
    colours = np.random.default_rng(0).integers(0, 256, (1000, 1000, 3), np.uint8)
    (got,) = retouch([colours], Touch.STEPPED_HUE, 0.21)
    np.testing.assert_array_equal(got, step_hue(pil(colours), 0.21))


@pytest.mark.parametrize("turns", [-0.5, -0.1, 0, 0.25])
def test_hue_follows_hsv(turns, target):
    colours = np.random.default_rng(1).integers(0, 256, (1, 700, 3), np.uint8)
    colours[0, :50, 1] = colours[0, :50, 0]
    colours[0, 25:75, 2] = colours[0, 25:75, 1]
    hsv = [colorsys.rgb_to_hsv(*pixel) for pixel in colours[0] / 255]
    exact = [colorsys.hsv_to_rgb((hue + turns) % 1, *rest) for hue, *rest in hsv]

    (got,) = retouch([colours], Touch.HUE, turns)

    np.testing.assert_allclose(got[0], np.array(exact) * 255, rtol=0, atol=1)  # it truncates


@pytest.mark.parametrize("degrees", [0, 17, 90, 180, -123])
@pytest.mark.parametrize("expand", [False, True])
def test_a_backdrop_is_not_blended_with_the_image(degrees, expand, target):
    # Odd sides keep the pixels' centres off the edges, where rounding would decide.
    images, fill = [picture(0, 41, 77), picture(1, 301, 5), picture(2, 1, 1)], (250, 3, 99)
    canvas = {"filter": types.INTERP_LINEAR, "fill": fill, "blends": False}

    results = apply("rotate", images, degrees=(degrees, degrees), expand=expand, **canvas)

    for got, image in zip(results, images, strict=True):
        want = pil(image).rotate(degrees, Image.Resampling.BILINEAR, expand, fillcolor=fill)
        np.testing.assert_allclose(got, np.asarray(want, int), rtol=0, atol=1)  # Pillow truncates
