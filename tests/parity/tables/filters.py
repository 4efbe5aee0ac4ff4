"""Blurs, derivatives and general filters."""

import numpy as np
from parity.data import FLOAT, noise, samples
from parity.runner import Each
from parity.table import Table


def close(call, theirs):
    """One level, where a sum rounds the other way; or the error of float32 sums."""
    return 1 if theirs.dtype.kind in "iu" else 2e-6 * max(abs(theirs).max(), 255)


TABLE = Table(close)
on = TABLE.on_images


def frames(*values, dtype="float32"):
    """For the two videos of `samples`."""
    return Each([values[:2], values[2:]], dtype, per_frame=True)


on("gaussian_blur", sigma=Each([0.1, 1, 2]))
on("gaussian_blur", sigma=(0.5, 9))
on("gaussian_blur", window_size=Each([1, 3, 23], "int32"), dtype=FLOAT)
on("gaussian_blur", "CHW", sigma=Each([(1, 0), (0, 2), (3, 1)]), window_size=(5, 7))
on("gaussian_blur", named=False, sigma=1)
on("gaussian_blur", "W", "float32", sigma=1 / 3)
on("gaussian_blur", "DHWC", "int16", sigma=(0.6, 1, 1.5))
on("gaussian_blur", "HW", "int32", window_size=5)
on("gaussian_blur", "FHWC", sigma=frames(0.5, 1, 2, 0.2, 3))
on("gaussian_blur", "FCHW", window_size=frames(3, 5, 1, 7, 3, dtype="int32"))
on("gaussian_blur", "CFHW", sigma=frames((1, 2), (2, 1), (0.3, 1), (1, 1), (4, 0.5)))

on("laplacian", tolerance=0)
on("laplacian", tolerance=0, window_size=(3, 5), dtype=FLOAT)
on("laplacian", "CHW", window_size=Each([3, 7, 11], "int32"), normalized_kernel=True, dtype=FLOAT)
on("laplacian", "HW", "int16", smoothing_size=1, scale=(0.25, -0.5))
on("laplacian", "DHWC", "float32", window_size=(3, 5, 3), smoothing_size=(1, 3, 5), scale=0.1)
on("laplacian", "W", "float32", window_size=5)
on(
    "laplacian",
    "FHWC",
    window_size=frames(3, 5, 3, 7, 3, dtype="int32"),
    smoothing_size=frames(1, 3, 5, 1, 3, dtype="int32"),
    scale=frames(1, 0.5, 0.1, -1, 2),
    dtype=FLOAT,
)


def kernel(*shape, seed=0):
    return ((noise(shape, seed=seed) - 60.0) / (70 * np.prod(shape))).astype(np.float32)


def add_filter(layout="HWC", stored="uint8", fill=(), **arguments):
    data = samples(layout, stored)
    kernels = [kernel(3, 3), kernel(2, 5, seed=1), kernel(4, 2, seed=2)][: len(data)]
    fills = [[np.array(value, stored) for value in fill]] if fill else []
    note = f"{layout}:{stored}{':fill' * bool(fill)}"
    TABLE.add("experimental.filter", data, kernels, *fills, layout=layout, note=note, **arguments)


for border in ("reflect_101", "reflect_1001", "wrap", "clamp", "constant"):
    add_filter(border=border)
add_filter(border="constant", fill=(7, 100, 255), anchor=(1, 0))
add_filter(mode="valid", dtype=FLOAT)
add_filter("CHW", "int16", anchor=Each([(0, 2), (-1, 4), (3, -1)], "int32"))
add_filter("HW", "float32", border="wrap")
add_filter("FCHW", "uint16")
add_filter("FHWC", anchor=frames((0, 0), (2, 1), (1, 4), (0, 2), (-1, -1), dtype="int32"))
TABLE.program(
    "experimental.filter(frames)",
    """
    def graph(video, kernels, fills):
        kernels, fills = fn.per_frame(kernels), fn.per_frame(fills)
        return fn.experimental.filter(video, kernels, fills, border="constant")
    """,
    samples("FHWC"),
    [kernel(2, 3, 3) * 2, kernel(3, 2, 4) * 3],
    [np.uint8([9, 200]), np.uint8([0, 50, 255])],
    layout="FHWC",
)
