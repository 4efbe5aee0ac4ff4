import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import run_op

import headrace
from headrace import _native, fn, types

WIDTHS = [1, 15, 16, 17, 33, 63, 64, 65, 127, 129, 200, 600]  # around vectors and chunks
TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(sum(shape)).integers(0, 256, shape).astype(dtype)


def rows(channels=3):
    return [noise(1, width, channels) for width in WIDTHS]


def twisted(image, hue, saturation, contrast, brightness):
    y, i, q = np.moveaxis(image @ TO_YIQ.T, -1, 0)
    chroma = (i + 1j * q) * saturation * np.exp(-1j * np.radians(hue))
    rgb = np.stack([y, chroma.real, chroma.imag], -1) @ np.linalg.inv(TO_YIQ).T
    return ((rgb - 128) * contrast + 128) * brightness


@pytest.mark.parametrize(
    "values",
    [(25, 1.3, 0.7, 1.2), (-170, 0, 1, 1), (90, 7, 1.5, 1), (10, 60, 1, 1), (0, 1, 300, 1)],
)
def test_twist(target, values):
    arguments = dict(zip(("hue", "saturation", "contrast", "brightness"), values, strict=True))

    def graph(x):
        return fn.color_twist(x, **arguments), fn.color_twist(x, dtype=types.FLOAT, **arguments)

    for image, rounded, floats in zip(rows(), *run_op(graph, rows()), strict=True):
        exact = twisted(image, *values)
        # Rounding costs 0.5, and factors of 16 bits up to 0.2.
        np.testing.assert_allclose(rounded, exact.clip(0, 255), rtol=0, atol=0.7)
        np.testing.assert_allclose(floats, exact, rtol=0, atol=1e-6 * max(abs(exact).max(), 1e3))


@pytest.mark.parametrize(("gain", "shift"), [(1.3, -0.1), (-1, 1), (0.5, 0), (1e9, -3), (1, 1e20)])
def test_brightness(target, gain, shift):
    results = run_op(lambda x: fn.brightness(x, brightness=gain, brightness_shift=shift), rows(1))
    for image, result in zip(rows(1), results, strict=True):
        exact = (image * float(gain) + shift * 255).clip(0, 255)
        np.testing.assert_allclose(result, exact, rtol=0, atol=0.501)


@pytest.mark.parametrize(
    ("layout", "dtype", "middle"),
    [("HW", "uint16", 32768), ("CHW", "int8", 64), ("FCHW", "f2", 0.5)],
)
def test_contrast_takes_any_type_and_layout(layout, dtype, middle):
    image = (noise(*[3] * len(layout)) // 4 * 2).astype(dtype)
    (result,) = run_op(lambda x: fn.contrast(x, contrast=0.5), [image], layout=layout)
    assert result.dtype == dtype
    np.testing.assert_array_equal(result, (image.astype(float) + middle) / 2)


def test_per_frame_values_find_frames_on_any_axis():
    video, gains = noise(2, 3, 4, 5), np.float32([0, 1, 0.25])

    def graph(x, gain):
        return fn.brightness(x, brightness=fn.per_frame(gain), dtype=types.FLOAT)

    (result,) = run_op(graph, [video], [gains], layout="CFHW")
    np.testing.assert_array_equal(result, video * gains[:, None, None])


def test_constant_and_per_sample_values_agree():
    def graph(x, hue):
        return [fn.hue(x, hue=value, dtype=types.FLOAT) for value in (hue, 33.3)]

    np.testing.assert_equal(
        *run_op(lambda *x: tuple(graph(*x)), [noise(4, 5, 3)], [np.float32([33.3])])
    )


def convert(images, source, target):
    return run_op(
        lambda x: fn.color_space_conversion(x, image_type=source, output_type=target), images
    )


YCBCR = (
    np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112], [112, -93.786, -18.214]]) / 255
)
STUDIO = [16, 128, 128]
CONVERSIONS = {
    ("RGB", "RGB"): lambda x: x,
    ("RGB", "BGR"): lambda x: x[..., ::-1],
    ("GRAY", "RGB"): lambda x: x.repeat(3, -1),
    ("BGR", "GRAY"): lambda x: x @ [[0.114], [0.587], [0.299]],
    ("RGB", "YCbCr"): lambda x: x @ YCBCR.T + STUDIO,
    ("GRAY", "YCbCr"): lambda x: x.repeat(3, -1) @ YCBCR.T + STUDIO,
    ("YCbCr", "BGR"): lambda x: ((x - STUDIO) @ np.linalg.inv(YCBCR).T)[..., ::-1],
    ("YCbCr", "GRAY"): lambda x: (x[..., :1] - 16.0) * 255 / 219,
}


@pytest.mark.parametrize("pair", CONVERSIONS)
def test_colour_spaces(target, pair):
    images = rows(1 if pair[0] == "GRAY" else 3)
    results = convert(images, *(getattr(types, name) for name in pair))
    for image, result in zip(images, results, strict=True):
        np.testing.assert_allclose(result, CONVERSIONS[pair](image).clip(0, 255), rtol=0, atol=0.55)


def equalised(plane):
    below = np.bincount(plane.ravel()).cumsum() - (plane == plane.min()).sum()
    return below[plane] * 255 / below[-1] if below[-1] else plane


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5, 12])
def test_equalize(target, channels):
    shapes = [(1, 1), (3, 5), (61, 67)]
    images = [
        noise(*shape, channels) // np.arange(2, channels + 2, dtype="u1") + 9 for shape in shapes
    ]
    for image, result in zip(images, run_op(fn.experimental.equalize, images), strict=True):
        for c in range(channels):
            np.testing.assert_allclose(result[..., c], equalised(image[..., c]), rtol=0, atol=0.501)


def test_all_targets_give_the_same_bits(target):
    def graph(x):
        twist = {"hue": 40, "saturation": 1.2, "contrast": 0.9}
        return (
            fn.color_twist(x, **twist),
            fn.color_twist(x, dtype=types.FLOAT, **twist),
            fn.contrast(x, contrast=1.1),
        )

    ours = run_op(graph, [noise(50, 77, 3)])
    _native.select_target("baseline")
    np.testing.assert_equal(ours, run_op(graph, [noise(50, 77, 3)]))


def to_grey(x, source=types.RGB):
    return fn.color_space_conversion(x, image_type=source, output_type=types.GRAY)


@pytest.mark.parametrize(
    ("graph", "sample", "layout", "message"),
    [
        (fn.hue, noise(2, 2, 4), "HWC", "the number of channels is 4, but RGB has 3"),
        (fn.hsv, noise(3, 2, 2), "CHW", "with the channels last"),
        (fn.brightness, noise(9), None, "decode them first"),
        (to_grey, noise(2, 2, 3, dtype="f"), "HWC", "float32, not uint8"),
        (lambda x: to_grey(x, types.ANY_DATA), noise(2, 2, 3), "HWC", "no colour space"),
        (fn.experimental.equalize, noise(2, 2, dtype="i2"), "HW", "int16, not uint8"),
        (fn.experimental.equalize, noise(2, 3, 2), "HCW", "right after H"),
    ],
)
def test_errors(graph, sample, layout, message):
    with pytest.raises(headrace.Error, match=message):
        run_op(graph, [sample], layout=layout)


WILD = st.sampled_from([0, 0.5, 1, -2, 15.9, 1e-30, 1e6, 3e38, 1e300, np.nan, np.inf, -np.inf])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(0, 3), st.integers(0, 70)), min_size=1, max_size=3
    ),
    st.sampled_from(["uint8", "int32", "float16", "float64"]),
    st.tuples(WILD, WILD, WILD),
)
def test_any_numbers_and_shapes_work(shapes, dtype, numbers):
    videos, (a, b, c) = [noise(*shape, 3, dtype=dtype) for shape in shapes], numbers

    def graph(x):
        return (
            fn.color_twist(x, hue=a, saturation=b, contrast=c, brightness=b),
            fn.brightness_contrast(x, brightness=a, brightness_shift=b, contrast=c),
            fn.experimental.equalize(fn.hsv(x, value=a)),
        )

    for results in run_op(graph, videos):
        assert [x.shape for x in results] == [x.shape for x in videos]
