"""Colour maps and histograms."""

import itertools

import numpy as np
from parity.data import FLOAT, UINT8, noise, samples
from parity.runner import Each, Named
from parity.table import Table


def close(call, theirs):
    """One level, where a sum rounds the other way; or float32 error on values up to about 500."""
    return 1 if theirs.dtype.kind in "iu" else 5e-4


TABLE = Table(close)
on = TABLE.on_images


def on_rgb(operator, layout, **arguments):
    data = [noise((*x.shape[:-1], 3)) for x in samples(layout)]
    TABLE.add(operator, data, layout=layout, note=layout, **arguments)


def frames(*values):
    """For the two videos of `samples`."""
    return Each([values[:2], values[2:]], per_frame=True)


on("brightness", tolerance=0, brightness=0.5)
on("brightness", tolerance=0, brightness=Each([0.3, 1.7, 1]), brightness_shift=-0.1)
on("brightness", brightness_shift=Each([0.1, 0, -0.5]), dtype=FLOAT)
on("brightness", stored="float32", brightness=1.1, brightness_shift=0.2, dtype=UINT8)
on(
    "brightness",
    "FHWC",
    brightness=frames(1, 2, 0.5, 0, 3),
    brightness_shift=frames(0, -0.5, 0, 1, 0),
)
on("contrast", tolerance=0, contrast=Each([0.5, 1.5, 0]))
on("contrast", stored="int16", contrast=0.7)
on("contrast", stored="float32", contrast=0.7)
on("contrast", "DHWC", contrast=1.3, contrast_center=Each([50, 200]), dtype=FLOAT)
on("contrast", "FHWC", named=False, contrast=2, contrast_center=frames(0, 50, 100, 150, 200))
on("brightness_contrast", brightness=1.2, brightness_shift=0.1, contrast=0.6, contrast_center=90)
on("brightness_contrast", stored="int32", contrast=1.5, contrast_center=9, dtype=Named("INT16"))
on("brightness_contrast", "FHWC", brightness=Each([0.8, 1.1]), contrast=frames(0, 1, 2, 0.5, 3))

on("hue", hue=Each([30, -100, 400]))
on("hue", hue=30, image_type=Named("BGR"), dtype=FLOAT)
on_rgb("hue", "FHWC", hue=frames(0, 10, 90, 180, 270))
on("saturation", saturation=Each([0, 0.5, 3]))
on_rgb("saturation", "DHWC", saturation=1.4, image_type=Named("RGB"), dtype=FLOAT)
on("hsv", hue=Each([10, 50, -70]), saturation=0.6, value=Each([0.5, 1, 1.5]))
on("hsv", stored="float32", hue=120)
on_rgb("hsv", "FHWC", saturation=frames(0, 1, 2, 1, 0), value=frames(1, 0.5, 1, 0, 1), dtype=FLOAT)
on("color_twist", tolerance=0)
on(
    "color_twist",
    hue=Each([9, -30, 0]),
    saturation=Each([1.2, 0, 40]),
    contrast=0.7,
    brightness=1.3,
)
on("color_twist", stored="int16", contrast=0.4, image_type=Named("RGB"))
on("color_twist", stored="float32", hue=45, contrast=Each([0.5, 1, 1.2]))
on_rgb(
    "color_twist",
    "FHWC",
    contrast=frames(0, 1, 2, 1, 0.5),
    brightness=Each([0.7, 1.2]),
    dtype=FLOAT,
)

for source, target in itertools.permutations(("RGB", "BGR", "GRAY", "YCbCr"), 2):
    TABLE.add(
        "color_space_conversion",
        [noise((9, 17, 1 if source == "GRAY" else 3))],
        tolerance=int("YCbCr" in (source, target)),
        image_type=Named(source),
        output_type=Named(target),
    )
on_rgb(
    "color_space_conversion",
    "FDHWC",
    tolerance=0,
    image_type=Named("RGB"),
    output_type=Named("GRAY"),
)

for layout in ("HW", "HWC", "CHW", "FHWC", "FCHW"):
    on("experimental.equalize", layout, tolerance=0)
TABLE.add("experimental.equalize", [x // 16 + 40 for x in samples()], note="narrow", tolerance=0)
TABLE.add("experimental.equalize", [np.full((3, 4), 77, np.uint8)], note="flat", tolerance=0)

on("jpeg_compression_distortion", tolerance=0)
on("jpeg_compression_distortion", tolerance=0, quality=Each([-5, 90, 300], "int32"))
on_rgb("jpeg_compression_distortion", "FHWC", tolerance=0, quality=10)


def debayer(data, layout, note="", **arguments):
    note += f"{layout}:{data[0].dtype}"
    TABLE.add("experimental.debayer", data, layout=layout, note=note, tolerance=0, **arguments)


TILES = Each([(0, 0), (0, 1), (1, 0), (1, 1)], "int32")
for algorithm in ("bilinear_ocv", "edgeaware_ocv", "gray_ocv", "vng_ocv"):
    for stored in ("uint8", "uint16")[: 1 if algorithm == "vng_ocv" else 2]:
        mosaics = [noise((10, 12), stored, seed) for seed in range(4)]
        debayer(mosaics, "HW", blue_position=TILES, algorithm=algorithm)
debayer([noise((4, 6, 1))], "", blue_position=1)
for algorithm in ("bilinear_ocv", "vng_ocv"):
    tiles = Each([[(0, 1), (1, 1)], [(0, 0), (1, 0), (0, 1)]], "int32", per_frame=True)
    debayer([noise((2, 8, 8)), noise((3, 8, 10))], "FHW", blue_position=tiles, algorithm=algorithm)
