"""Warps, whose pixels must be DALI's."""

import numpy as np
from parity.data import FLOAT, UINT8, flags, noise, samples
from parity.runner import Each, Named
from parity.table import Table

NEAREST, LINEAR = Named("INTERP_NN"), Named("INTERP_LINEAR")


def _tolerance(call, expected):
    # DALI adds up float32 steps along a row, which moves a sample by up to 1e-5 of a pixel.
    nearest = call.arguments.get("interp_type") == NEAREST
    return 0 if nearest else 0.01 if expected.dtype.kind == "f" else 1


TABLE = Table(_tolerance)
FLAT = [0.913, 0.317, -1.219, -0.211, 1.107, 0.733]
SOLID = [0.91, 0.31, 0.1, -1.2137, -0.21, 1.1, -0.2, 0.7319, 0.1, 0.15, 0.8, -0.4171]
FRAMES = (2, 3)


def _matrices(count, base=FLAT, seed=0):
    rows = 2 if len(base) == 6 else 3
    noisy = base + np.random.RandomState(seed).normal(0, 0.2, (count, len(base)))
    return noisy.reshape(count, rows, rows + 1).astype(np.float32)


for filter in (NEAREST, LINEAR):
    for fill in ({}, {"fill_value": 41.6}):
        options = {"interp_type": filter, **fill}
        TABLE.on_images("warp_affine", matrix=FLAT, **options)
        TABLE.on_images("warp_affine", "DHWC", matrix=SOLID, **options)
        TABLE.on_images("rotate", angle=Each([17.3, -100.7, 200.1]), **options)
    TABLE.on_images(
        "warp_affine", "HWC", "float32", matrix=FLAT, interp_type=filter, fill_value=-2.5
    )
for stored in ("int16", "int32"):
    TABLE.on_images("warp_affine", "HWC", stored, matrix=FLAT, fill_value=-7.0)
TABLE.on_images("warp_affine", matrix=FLAT, dtype=FLOAT, fill_value=9.0, size=(4, 5))
TABLE.on_images("warp_affine", "HWC", "float32", matrix=FLAT, output_dtype=UINT8, fill_value=300.0)
TABLE.on_images("warp_affine", matrix=FLAT, inverse_map=False, size=(6.5, 0.2))
TABLE.on_images("warp_affine", "DHWC", matrix=SOLID, inverse_map=False, size=(2, 3, 4))
TABLE.on_images("warp_affine", "FHWC", named=False, matrix=FLAT)
TABLE.on_images("warp_affine", "FDHWC", matrix=SOLID)
TABLE.on_images("warp_affine", matrix=Each(_matrices(3)), size=Each([[3, 4], [14, 7], [5.4, 6.6]]))
for layout, base in (("FHWC", FLAT), ("FDHWC", SOLID)):
    moving = [_matrices(count, base, count) for count in FRAMES]
    TABLE.on_images("warp_affine", layout, matrix=Each(moving, per_frame=True), inverse_map=False)
TABLE.add("warp_affine", samples(), list(_matrices(3)), layout="HWC", note="second input")
TABLE.add(
    "warp_affine",
    samples("FHWC"),
    [_matrices(2), _matrices(3)],
    layout=("FHWC", "F**"),
    note="second input per frame",
)
for channels in (1, 2, 4, 5):
    images = [noise((7, 19, channels))]
    TABLE.add("warp_affine", images, note=f"{channels} channels", matrix=FLAT, fill_value=200.0)

for angle in (0.0, 45.0, 90.0, -135.0, 180.0, 225.0, 315.0):
    TABLE.on_images("rotate", angle=angle, fill_value=0.0)
TABLE.on_images("rotate", angle=25.0, keep_size=True, dtype=FLOAT, axis=(0, 1, 0))
TABLE.on_images("rotate", angle=25.0, keep_size=True, size=(5, 6))
TABLE.on_images("rotate", "FHWC", angle=Each([30, 70]))
TABLE.on_images("rotate", "FHWC", angle=Each([[10, 80], [85, -20, 100]], per_frame=True))
TABLE.on_images("rotate", "FHWC", angle=Each([[10], [5, 9, 1]], per_frame=True), size=(4, 5))
TABLE.on_images("rotate", "DHWC", angle=33.0, axis=(1, -2, 3), fill_value=5.0)
TABLE.on_images("rotate", "DHWC", angle=Each([90, 70]), axis=Each([[1, 0, 0], [0.5, 2, 0.1]]))
TABLE.on_images(
    "rotate", "FDHWC", angle=80.0, axis=Each([np.eye(3)[:2], np.eye(3) + 0.1], per_frame=True)
)

WAVES = {"ampl_x": 1.7, "ampl_y": -2.3, "freq_x": 0.9, "freq_y": 0.4, "phase_x": 1, "phase_y": 2}
for operator, arguments in (("water", WAVES), ("sphere", {})):
    TABLE.on_images(operator, tolerance=0, fill_value=7.7, mask=flags(1, 0, 2), **arguments)
    TABLE.on_images(operator, interp_type=LINEAR, fill_value=200.0, **arguments)
    TABLE.on_images(operator, "HWC", "float32", interp_type=LINEAR, fill_value=-1.5, **arguments)
    TABLE.add(operator, [noise((30, 41, 1))], note="defaults", tolerance=0)

TABLE.add("grid_mask", [noise((30, 70, 1))], note="defaults but", ratio=0.215, tolerance=0)
TABLE.on_images("grid_mask", tile=4, shift_x=1.0, shift_y=-2.0, tolerance=0)
TABLE.on_images("grid_mask", "HW", "int16", named=False, tile=2, tolerance=0)
TABLE.on_images(
    "grid_mask",
    "HWC",
    "float32",
    tile=flags(3, 5, 4),
    ratio=Each([0.41, 0.73, 0.0]),
    angle=Each([0.3, -2.0, 1.0]),
    shift_x=Each([0.37, -7.1, 0]),
    shift_y=Each([1.21, 0.33, 0]),
    tolerance=0,
)

for operator in ("jitter", "experimental.remap", "optical_flow"):
    TABLE.excuse(operator, reason="DALI has it only on the GPU")
