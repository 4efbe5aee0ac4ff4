"""Colour maps, histograms, demosaicing and JPEG artefacts."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    fn, types = dali.fn, dali.types

    def factor() -> Any:
        return fn.random.uniform(range=(0.6, 1.4))

    def degrees() -> Any:
        return fn.random.uniform(range=(-36, 36))

    def twist(images: Any) -> Any:
        return fn.color_twist(
            images, hue=degrees(), saturation=factor(), contrast=factor(), brightness=factor()
        )

    def convert(target: Any) -> Any:
        return fn.color_space_conversion(x.crops(), image_type=types.RGB, output_type=target)

    def debayer(algorithm: str, dtype: str = "uint8") -> Any:
        mosaics = x.feed(lambda rng: rng.integers(0, 256, (480, 640)).astype(dtype), "HW")
        return fn.experimental.debayer(mosaics, blue_position=(0, 1), algorithm=algorithm)

    return {
        "brightness": lambda: fn.brightness(x.crops(), brightness=factor()),
        "contrast": lambda: fn.contrast(x.crops(), contrast=factor()),
        "brightness_contrast": lambda: fn.brightness_contrast(
            x.crops(), brightness=factor(), contrast=factor(), dtype=types.FLOAT
        ),
        "hue": lambda: fn.hue(x.crops(), hue=degrees()),
        "saturation": lambda: fn.saturation(x.crops(), saturation=factor()),
        "hsv": lambda: fn.hsv(x.crops(), hue=degrees(), saturation=factor(), dtype=types.FLOAT),
        "color_twist": lambda: twist(x.crops()),
        "color_twist/float": lambda: twist(x.crops("float32")),
        "color_space_conversion/grey": lambda: convert(types.GRAY),
        "color_space_conversion/bgr": lambda: convert(types.BGR),
        "color_space_conversion/ycbcr": lambda: convert(types.YCbCr),
        "experimental.equalize": lambda: fn.experimental.equalize(x.crops()),
        "experimental.debayer": lambda: debayer("bilinear_ocv"),
        "experimental.debayer/uint16": lambda: debayer("bilinear_ocv", "uint16"),
        "experimental.debayer/edges": lambda: debayer("edgeaware_ocv"),
        "experimental.debayer/grey": lambda: debayer("gray_ocv"),
        "experimental.debayer/vng": lambda: debayer("vng_ocv"),
        "jpeg_compression_distortion": lambda: fn.jpeg_compression_distortion(x.crops()),
    }
