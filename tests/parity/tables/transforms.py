"""Affine matrices, and points that they move."""

import numpy as np
from parity.data import flags
from parity.runner import Each, Named
from parity.table import Table

TABLE = Table(2e-5)  # a few float32 roundings of numbers below 50


def _numbers(*shape, seed=0):
    return np.random.RandomState(seed).uniform(-2, 2, shape).astype(np.float32)


def _each(*shape, seed=1):
    return Each(list(_numbers(3, *shape, seed=seed)))


def _moving(*shape, seed=2):
    return [_numbers(frames, *shape, seed=seed + frames) for frames in (2, 1, 3)]


def _frames(*shape):
    return Each(_moving(*shape), per_frame=True)


FLAT, SOLID = list(_numbers(3, 2, 3)), list(_numbers(3, 3, 4))
CALLS = {
    "translation": [{"offset": (1.5, -2)}, {"offset": _each(2)}, {"offset": _frames(2)}],
    "scale": [
        {"scale": (2, -0.5)},
        {"scale": 3.0, "ndim": 2, "center": (1, 2)},
        {"scale": _each(2), "center": _frames(2)},
    ],
    "rotation": [{"angle": 30.0}, {"angle": _frames(), "center": _each(2)}],
    "shear": [
        {"shear": (0.5, -1), "center": (1, 3)},
        {"angles": (20, -50)},
        {"angles": _frames(2), "center": _each(2)},
    ],
    "crop": [
        {"from_start": (0.25, 2), "from_end": (3, 1)},
        {"from_end": (3, -1), "to_start": _each(2), "to_end": _frames(2), "absolute": True},
    ],
}
for name, calls in CALLS.items():
    operator = f"transforms.{name}"
    for arguments in calls:
        TABLE.add(operator, **arguments)
        TABLE.add(operator, FLAT, note="after", **arguments)
    TABLE.add(operator, FLAT, reverse_order=True, **calls[0])
    TABLE.add(operator, _moving(2, 3), layout="F**", note="frames", **calls[-1])

TABLE.add("transforms.translation", offset=(1, 2, 3, 4, 5, 6))
TABLE.add("transforms.scale", scale=2.0)
TABLE.add("transforms.scale", SOLID, note="3-D", scale=_each(1))
TABLE.add("transforms.rotation", angle=40.0, axis=(1, -2, 3), center=(1, 2, 3))
TABLE.add("transforms.rotation", SOLID, angle=Each([10, 200, -75]), axis=_frames(3))
TABLE.add("transforms.shear", shear=(1, 2, 3, 4, 5, 6), center=(1, 0, -1))
TABLE.add("transforms.shear", SOLID, shear=_each(3, 2))
TABLE.add("transforms.crop")
TABLE.add("transforms.combine", FLAT, FLAT[::-1])
TABLE.add("transforms.combine", SOLID, SOLID[::-1], SOLID, reverse_order=True)
TABLE.add("transforms.combine", FLAT, _moving(2, 3), layout=("", "F**"), note="frames")

POINTS = [_numbers(count, 2, seed=count) for count in (5, 0, 19)]
CLOUDS = [_numbers(count, 3, seed=count) for count in (5, 1, 19)]
TABLE.add("coord_transform", POINTS)
TABLE.add("coord_transform", POINTS, M=2.0, T=-1.0)
TABLE.add("coord_transform", POINTS, M=(1, 2, 3, 4, 5, 6), T=(1, 0, -1))
TABLE.add("coord_transform", POINTS, MT=_each(2, 3))
TABLE.add("coord_transform", POINTS, MT=3.0)
TABLE.add("coord_transform", POINTS, MT=np.float32([[1, 2, 3]]))
TABLE.add("coord_transform", CLOUDS, M=_each(2, 3), T=_each(2))
TABLE.add("coord_transform", CLOUDS, note="scalars", M=_each(), T=_each(seed=4))
TABLE.add("coord_transform", _moving(4, 3), layout="F**", MT=_frames(3, 4))
TABLE.add("coord_transform", _moving(4, 2), layout="F**", M=_each(2, 2), T=_frames(2))
TABLE.on_images("coord_transform", M=(0.25, 0.5, 0.125))
TABLE.on_images("coord_transform", MT=(2, 0, 1, -90.5, 0, -1, 0.5, 7), dtype=Named("UINT8"))

TABLE.add("coord_flip", POINTS, layout="AB")
TABLE.add("coord_flip", [x[:, :1].copy() for x in POINTS], center_x=2.0)
TABLE.add("coord_flip", POINTS, layout_="yx", flip_z=1)
TABLE.add(
    "coord_flip",
    CLOUDS,
    layout_="zxy",
    flip_x=flags(0, 1, 1),
    flip_y=flags(1, 0, 2),
    flip_z=1,
    center_x=_each(),
    center_y=-1.0,
    center_z=_each(seed=5),
)
