import functools
import itertools

import numpy as np
import pytest
from support.pipes import run_op

from headrace import fn


@pytest.mark.parametrize("layout", ["HW", "HWC", "CHW", "WHC", "FHWC", "CFHW", "DHWC", "CFDHW"])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "int64"])
def test_each_sample_is_flipped_by_its_own_flags(layout, dtype):
    data = np.random.default_rng(0).integers(0, 3, range(2, len(layout) + 2)).astype(dtype)
    flags = np.array(list(itertools.product([0, 1], repeat=3)), np.int32)

    got = run_op(
        lambda x, d, h, w: fn.flip(x, depthwise=d, vertical=h, horizontal=w),
        [data] * len(flags),
        *map(list, flags.T),
        layout=layout,
    )

    for sample, row in zip(got, flags, strict=True):
        names = itertools.compress("DHW", row)
        axes = [layout.index(name) for name in names if name in layout]
        np.testing.assert_array_equal(sample, np.flip(data, axes), strict=True)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_whole_rows_move_alike_on_every_target(target, channels):
    # Around a vector's width, and large enough to be stored past the cache.
    rng = np.random.default_rng(0)
    shapes = [(3, 63), (3, 64), (2, 65), (1, 129), (130, 513), (140, 577)]
    images = [rng.integers(0, 256, (*shape, channels), np.uint8) for shape in shapes]

    for across, down in [(1, 0), (0, 1), (1, 1), (0, 0)]:
        got = run_op(functools.partial(fn.flip, horizontal=across, vertical=down), images)

        for result, image in zip(got, images, strict=True):
            np.testing.assert_array_equal(result, image[:: 1 - 2 * down, :: 1 - 2 * across])
