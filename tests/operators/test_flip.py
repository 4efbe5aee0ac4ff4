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
