import itertools
from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import run_op

import headrace
from headrace import _native, fn, types

WIDTHS = [1, 2, 5, 11, 21, 22, 43, 64, 86, 150]  # of three channels, around each block of vectors
BORDERS = {
    "reflect_101": "reflect",
    "reflect_1001": "symmetric",
    "wrap": "wrap",
    "clamp": "edge",
    "constant": "constant",
}


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(sum(shape)).integers(0, 256, shape).astype(dtype)


def random_kernel(*shape):
    kernel = np.random.default_rng(1).uniform(-0.5, 1.5, shape)
    return (kernel / max(abs(kernel.sum()), 1)).astype(np.float32)


def correlate(data, kernel, border="reflect_101", anchor=None, fill=0):
    """In float64, over the data's first axes."""
    anchor = anchor or [size // 2 for size in kernel.shape]
    margins = [(a, size - 1 - a) for a, size in zip(anchor, kernel.shape, strict=True)]
    margins += [(0, 0)] * (data.ndim - kernel.ndim)
    options = {"constant_values": fill} if border == "constant" else {}
    padded = np.pad(data.astype(float), margins, BORDERS[border], **options)
    total = np.zeros(data.shape)
    for index in np.ndindex(kernel.shape):
        window = tuple(slice(i, i + n) for i, n in zip(index, data.shape, strict=False))
        total += kernel[index] * padded[window]
    return total


def separable(data, windows):
    for axis, window in enumerate(windows):
        data = correlate(data, np.reshape(window, [1] * axis + [-1]))
    return data


def bell(sigma, radius=None):
    radius = int(np.ceil(3 * sigma)) if radius is None else radius
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return weights / weights.sum()


@pytest.mark.parametrize("sigma", [0.1, 0.45, 2, 11, 30])
def test_blur_of_bytes(target, sigma):
    images = [noise(7, width, 3) for width in WIDTHS] + [noise(90, 3, 1), noise(1, 70, 4)]
    results = run_op(lambda x: fn.gaussian_blur(x, sigma=sigma), images, layout="HWC")
    for image, result in zip(images, results, strict=True):
        assert result.dtype == np.uint8
        # Rounding costs 0.5; the rest is that of 16-bit sums.
        np.testing.assert_allclose(result, separable(image, [bell(sigma)] * 2), rtol=0, atol=0.7)


@pytest.mark.parametrize("sigma", [0.3, 1, 2, 5, 9, 13])
def test_blur_keeps_every_flat_level(sigma):
    video = np.arange(256, dtype=np.uint8).repeat(42 * 42).reshape(256, 42, 42)
    (result,) = run_op(lambda x: fn.gaussian_blur(x, sigma=sigma), [video], layout="FHW")
    np.testing.assert_array_equal(result, video)


@pytest.mark.parametrize("dtype", ["uint8", "int8", "int64", "float16", "float32", "float64"])
def test_blur_of_volumes(target, dtype):
    volumes = [(noise(4, 3, width, 3) // 2).astype(dtype) for width in WIDTHS]

    def blur(x):
        return fn.gaussian_blur(x, sigma=(1, 0.5, 2), window_size=(9, 0, 3), dtype=types.FLOAT)

    for volume, result in zip(volumes, run_op(blur, volumes, layout="DHWC"), strict=True):
        exact = separable(volume, [bell(1, 4), bell(0.5), bell(2, 1)])
        np.testing.assert_allclose(result, exact, rtol=0, atol=1e-4)


def test_a_huge_sigma_gives_the_mean_of_the_mirrored_signal():
    (result,) = run_op(lambda x: fn.gaussian_blur(x, sigma=1e5), [np.float32([8, 0, 0, 4, 0])])
    np.testing.assert_allclose(result, 2, atol=1e-3)


@pytest.mark.parametrize("size", [3, 9, 23])
def test_laplacian(target, size):
    image = noise(14, 45, 3)
    smooth = [comb(size - 1, k) for k in range(size)]
    curve = np.convolve([1, -2, 1], [comb(size - 3, k) for k in range(size - 2)])
    exact = (separable(image, [curve, smooth]) + separable(image, [smooth, curve])) / 4 ** (
        size - 2
    )

    def laplacian(x):
        return fn.laplacian(x, window_size=size, normalized_kernel=True, dtype=types.FLOAT)

    np.testing.assert_allclose(run_op(laplacian, [image], layout="HWC")[0], exact, atol=1e-4)


KERNELS = {
    "sharpen": np.float32([[-1, -1, -1], [-1, 21, -1], [-1, -1, -1]]) / 13,
    "even": random_kernel(2, 4),
    "tall": random_kernel(13, 1),
    "box": np.full((12, 12), 1 / 144, np.float32),  # more equal taps than a word can add up
    "steep": np.float32([[300.3, -300]]),  # too fine for 16 bits
    "zero": np.zeros((3, 3), np.float32),
}


@pytest.mark.parametrize("name", KERNELS)
def test_filter_of_bytes(target, name):
    images = [noise(5, width, 3) for width in WIDTHS] + [np.full((2, 9, 3), 255, np.uint8)]
    results = run_op(fn.experimental.filter, images, [KERNELS[name]] * len(images), layout="HWC")
    for image, result in zip(images, results, strict=True):
        # Rounding costs 0.5, and weights of 16 bits up to 0.25.
        exact = correlate(image, KERNELS[name]).clip(0, 255)
        np.testing.assert_allclose(result, exact, rtol=0, atol=0.75)


def apply_filter(data, kernel, layout, **arguments):
    def graph(x, weights, fill):
        return fn.experimental.filter(x, weights, fill, **arguments)

    return run_op(graph, [data], [kernel], [np.array(77, data.dtype)], layout=layout)[0]


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("dtype", ["uint8", "int8", "float16", "float32"])
def test_filter_of_volumes(border, dtype):
    volume, kernel = (noise(3, 4, 9, 2) // 3).astype(dtype), random_kernel(8, 2, 3)
    result = apply_filter(volume, kernel, "DHWC", border=border, anchor=(7, 0, 1))
    assert result.dtype == dtype
    exact = correlate(volume, kernel, border, (7, 0, 1), 77)
    atol = {"float32": 1e-4, "float16": 0.04}.get(dtype, 0.75)
    np.testing.assert_allclose(result, exact, rtol=0, atol=atol)


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("shape", [(70, 150, 3), (40, 30, 1)])
def test_large_filters(target, border, shape):
    image, kernel = noise(*shape), random_kernel(27, 32)
    result = apply_filter(image, kernel, "HWC", border=border, anchor=(3, 20), dtype=types.FLOAT)
    np.testing.assert_allclose(result, correlate(image, kernel, border, (3, 20), 77), atol=5e-4)


@pytest.mark.parametrize("size", [(3, 2), (30, 25)])
def test_valid_mode(size):
    image, kernel = noise(90, 100, 2), random_kernel(*size)
    exact = correlate(image, kernel, anchor=(0, 0))[: 91 - size[0], : 101 - size[1]]
    np.testing.assert_allclose(apply_filter(image, kernel, "HWC", mode="valid"), exact, atol=0.75)


def test_a_nan_reaches_only_as_far_as_a_large_filter():
    image = noise(100, 100, dtype=np.float32)
    image[50, 50] = np.nan
    assert np.isnan(apply_filter(image, random_kernel(31, 31), "HW")).sum() == 31 * 31


def test_one_filter_serves_all_frames_of_a_video():
    video, kernel = noise(3, 2, 5, 6), random_kernel(3, 3)

    def graph(x, kernels):
        return fn.experimental.filter(x, fn.per_frame(kernels), dtype=types.FLOAT)

    (result,) = run_op(graph, [video], [kernel[None]], layout="FCHW")
    for index in np.ndindex(3, 2):
        np.testing.assert_allclose(result[index], correlate(video[index], kernel), atol=1e-4)


def test_all_targets_give_the_same_bits(target):
    def graph(x, small, large):
        return (
            fn.gaussian_blur(x, sigma=1.7),
            fn.gaussian_blur(x, sigma=1.7, dtype=types.FLOAT),
            fn.experimental.filter(x, small),
            fn.experimental.filter(x, large, dtype=types.FLOAT),
        )

    inputs = [noise(60, 77, 3)], [random_kernel(3, 5)], [random_kernel(31, 31)]
    ours = run_op(graph, *inputs, layout="HWC")
    _native.select_target("baseline")
    np.testing.assert_equal(ours, run_op(graph, *inputs, layout="HWC"))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda x: fn.gaussian_blur(x), "`sigma` must be above 0"),
        (lambda x: fn.gaussian_blur(x, sigma=-1), "`sigma` must be 0 or more, not -1"),
        (lambda x: fn.gaussian_blur(x, sigma=1e9), "at most 174762"),
        (lambda x: fn.gaussian_blur(x, window_size=4), "must be an odd number"),
        (lambda x: fn.gaussian_blur(x, sigma=(1, 2, 3)), "each of the 2 spatial axes, not 3"),
        (lambda x: fn.gaussian_blur(x, sigma=1, dtype=types.INT32), "must be FLOAT or"),
        (lambda x: fn.laplacian(x, window_size=25), "from 3 to 23, not 25"),
        (lambda x: fn.laplacian(x, scale=2, normalized_kernel=True), "cannot be used together"),
        (lambda x: fn.experimental.filter(x, np.ones(3, "f")), "the filter is 1-D"),
        (lambda x: fn.experimental.filter(x, np.ones((2, 2), "f"), anchor=2), "index into the"),
        (
            lambda x: fn.experimental.filter(x, np.ones((5, 2), "f"), mode="valid"),
            "the 5x2 filter does not fit the 4x6 sample",
        ),
    ],
)
def test_errors(graph, message):
    with pytest.raises(headrace.Error, match=message):
        run_op(graph, [noise(4, 6, 3)], layout="HWC")


def test_a_bad_frame_fails_its_own_sample():
    def graph(x, sigmas):
        return fn.gaussian_blur(x, sigma=fn.per_frame(sigmas))

    sigmas = [np.float32([1, 2]), np.float32([1, -7, 1])]
    with pytest.raises(headrace.ShapeError, match=r"sample 1: `sigma` must be 0 or more, not -7"):
        run_op(graph, [noise(2, 4, 4), noise(3, 4, 4)], sigmas, layout="FHW")


WILD = st.sampled_from([0, 0.5, 1, 3, 5, 41, -1, 1e-30, 1e4, 1e30, np.nan, np.inf])


@settings(max_examples=120, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_any_call_works_or_gives_our_error(data):
    layout = data.draw(st.sampled_from(["W", "HW", "HWC", "CFHW", "FDHWC"]))
    dtype = data.draw(st.sampled_from(["uint8", "int16", "float32", "bool"]))
    shapes = st.tuples(*[st.sampled_from([0, 1, 1, 2, 2, 3, 7]) for _ in layout])
    samples = [noise(*data.draw(shapes), dtype=dtype) for _ in range(2)]
    sizes = st.tuples(*[st.integers(1, 9) for _ in layout.strip("FC")])
    weights = list(itertools.islice(itertools.cycle(data.draw(st.tuples(WILD, WILD))), 9**3))
    kernels = [np.resize(np.float32(weights), data.draw(sizes)) for _ in samples]
    numbers = [np.float32(data.draw(WILD)) for _ in samples]
    border = data.draw(st.sampled_from(list(BORDERS)))
    graph = data.draw(
        st.sampled_from(
            [
                lambda x, k, n: fn.gaussian_blur(x, sigma=n),
                lambda x, k, n: fn.gaussian_blur(x, sigma=n, window_size=5),
                lambda x, k, n: fn.gaussian_blur(x, window_size=n),
                lambda x, k, n: fn.laplacian(x, scale=n),
                lambda x, k, n: fn.experimental.filter(x, k, n, border=border),
                lambda x, k, n: fn.experimental.filter(x, k, anchor=n),
            ]
        )
    )
    try:
        results = run_op(graph, samples, kernels, list(map(np.array, numbers)), layout=layout)
    except headrace.ShapeError:
        return
    assert [(x.shape, x.dtype) for x in results] == [(x.shape, x.dtype) for x in samples]
