import numpy as np
import pytest
from support.pipes import run_op

from headrace import ArgumentError, fn, types

resize = fn.experimental.tensor_resize


def linear(x, axis, size):
    """Interpolation between pixel centres, with the border repeated."""
    places = (np.arange(size) + 0.5) * x.shape[axis] / size - 0.5
    return np.apply_along_axis(lambda line: np.interp(places, np.arange(len(line)), line), axis, x)


@pytest.mark.parametrize("axes", [[0], [4], [3, 1], [0, 2, 4], [0, 1, 2, 3, 4]])
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_every_sample_is_resized_along_any_axes(axes, dtype):
    rng = np.random.default_rng(0)
    samples = [rng.integers(0, 256, x).astype(dtype) for x in [(3, 4, 2, 6, 3), (2, 7, 5, 3, 4)]]
    sizes = [5, 3, 4, 7, 2][: len(axes)]

    got = run_op(lambda x: resize(x, sizes=sizes, axes=axes, antialias=False), samples)

    for result, expected in zip(got, samples, strict=True):
        for axis, size in zip(axes, sizes, strict=True):
            expected = linear(expected.astype(float), axis, size)
        assert result.dtype == dtype
        # Values are rounded once, at the end.
        np.testing.assert_allclose(result, expected, rtol=0, atol=0.6 if dtype == "uint8" else 1e-3)


@pytest.mark.parametrize("given", [{"sizes": [5, 7, 3]}, {"sizes": [7, 5], "axis_names": "WH"}])
def test_an_image_gets_the_bits_of_fn_resize(given):
    images = [np.random.default_rng(0).integers(0, 256, (13, 20, 3), np.uint8)]
    blur = {"interp_type": types.INTERP_GAUSSIAN}

    got, expected = run_op(
        lambda x: [resize(x, **given, **blur), fn.resize(x, size=(5, 7), **blur)],
        images,
        layout="HWC",
    )

    np.testing.assert_array_equal(got, expected)


def test_axes_that_are_not_listed_take_no_part_in_the_mode():
    image = np.zeros((10, 20, 3), np.uint8)

    (got,) = run_op(lambda x: resize(x, sizes=40, axes=[0, 1], mode="not_larger"), [image])

    assert got.shape == (20, 40, 3)


def test_alignment_belongs_to_the_listed_axis():
    ramp = np.arange(10, dtype=np.float32)[None].repeat(2, 0)
    given = {"scales": 0.45, "size_rounding": "truncate", "antialias": False, "axes": 1}

    (start,), (end,) = run_op(lambda x: [resize(x, alignment=a, **given) for a in (0, 1)], [ramp])

    centres = (np.arange(4) + 0.5) / 0.45
    np.testing.assert_allclose(start[0], centres - 0.5, atol=1e-4)
    np.testing.assert_allclose(end[0], 9.5 - centres[::-1], atol=1e-4)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({}, "size is missing"),
        ({"sizes": 2, "scales": 2}, "cannot be used together"),
        ({"scales": 2, "mode": "not_larger"}, "Give it `sizes`"),
        ({"sizes": [1, 2, 3]}, "the 2 resized axes"),
        ({"sizes": 2, "alignment": 2}, "between 0 and 1"),
    ],
)
def test_a_wrong_call_says_why(given, words):
    with pytest.raises(ArgumentError, match=words):
        run_op(lambda x: resize(x, **given), [np.zeros((2, 3), np.uint8)])
