import numpy as np
import pytest
from PIL import Image
from support.pipes import run_op

import headrace
from headrace import fn, types

IMAGE = np.random.default_rng(0).integers(0, 256, (24, 36, 3), np.uint8)


def triangle(extent, begin, end, size):
    """The matrix of an antialiased linear filter whose border repeats."""
    step = (end - begin) / size
    taps = np.arange(-200, extent + 200)
    centres = begin + (np.arange(size) + 0.5) * step
    weights = np.maximum(1 - abs(taps + 0.5 - centres[:, None]) / max(abs(step), 1), 0)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights @ np.eye(extent)[taps.clip(0, extent - 1)]


def resize(image=IMAGE, layout=None, **arguments):
    return run_op(lambda x: fn.resize(x, **arguments), [image], layout=layout)[0]


@pytest.mark.parametrize(
    ("arguments", "rows", "columns"),
    [
        ({"size": (48, 72)}, (0, 24, 48), (0, 36, 72)),
        ({"size": (8, -9)}, (0, 24, 8), (36, 0, 9)),
        ({"resize_shorter": 12}, (0, 24, 12), (0, 36, 18)),
        # 11.5 becomes 12, and the window grows by as much, to keep the scale.
        ({"size": (11.5, 18)}, (12 - 144 / 11.5, 12 + 144 / 11.5, 12), (0, 36, 18)),
        ({"size": (11.5, 18), "subpixel_scale": False}, (0, 24, 12), (0, 36, 18)),
        ({"size": 10, "roi_start": (2.5, 30), "roi_end": (7.5, 40)}, (2.5, 7.5, 10), (30, 40, 10)),
        # DALI forgets to mirror an axis whose size it works out itself.
        ({"resize_y": 10, "roi_start": (0, 9), "roi_end": (5, 1)}, (0, 5, 10), (9, 1, 16)),
    ],
)
def test_linear_matches_a_float64_filter(arguments, rows, columns):
    exact = np.einsum("yh,hwc,xw->yxc", triangle(24, *rows), IMAGE, triangle(36, *columns))

    # Rounding costs 0.5; the rest allows for fixed-point weights and DALI's sampled filter.
    np.testing.assert_allclose(resize(**arguments), exact, rtol=0, atol=0.75)


@pytest.mark.parametrize(("name", "theirs"), [("LINEAR", "BILINEAR"), ("CUBIC", "BICUBIC")])
def test_the_inside_matches_pillow(name, theirs):
    plane = IMAGE[..., 0].astype(np.float32)
    expected = np.asarray(Image.fromarray(plane).resize((72, 48), Image.Resampling[theirs]))

    got = resize(plane, size=(48, 72), interp_type=getattr(types, f"INTERP_{name}"))

    # The edge rules differ, and DALI's filters are sampled from a table.
    np.testing.assert_allclose(got[4:-4, 4:-4], expected[4:-4, 4:-4], rtol=0, atol=0.1)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int32", "int64", "float16", "float64"])
def test_nearest_keeps_labels_exactly(dtype):
    mask = (IMAGE[..., 0].astype(np.int64) % 3 * (2**24 + 1 if "int" in dtype else 1)).astype(dtype)

    got = resize(mask, "HW", size=(48, 12), interp_type=types.INTERP_NN)

    np.testing.assert_array_equal(got, mask.repeat(2, axis=0)[:, 1::3], strict=True)


def test_resize_crop_mirror_is_its_three_steps():
    resized = resize(resize_shorter=16).astype(int)

    (got,) = run_op(
        lambda x: fn.resize_crop_mirror(x, resize_shorter=16, crop=(10, 12), mirror=3), [IMAGE]
    )

    # The filter's positions are rounded differently, so a value near a half may move.
    np.testing.assert_allclose(got, resized[3:13, 6:18][::-1, ::-1], rtol=0, atol=1)


@pytest.mark.parametrize("layout", ["CHW", "FHWC", "FCHW", "DHWC", "CDHW", "FDHWC"])
@pytest.mark.parametrize(("mirror", "name"), [(1, "W"), (2, "H"), (4, "D")])
def test_mirror_names_the_same_axis_in_every_layout(layout, mirror, name):
    data = np.arange(3 ** len(layout), dtype=np.uint8).reshape([3] * len(layout))

    (got,) = run_op(
        lambda x: fn.resize_crop_mirror(x, size=3, mirror=mirror), [data], layout=layout
    )

    np.testing.assert_array_equal(
        got, np.flip(data, layout.index(name)) if name in layout else data
    )


def test_nearest_and_linear_mix_in_a_mirrored_window_that_reaches_outside():
    rows = np.arange(29, 0, -3).clip(max=23)  # the centres of ten steps from 31 down to 1
    exact = np.einsum("ywc,xw->yxc", IMAGE[rows], triangle(36, 30, 40, 20))

    got = resize(size=(10, 20), roi_start=(31, 30), roi_end=(1, 40), min_filter=types.INTERP_NN)

    np.testing.assert_allclose(got, exact, rtol=0, atol=0.75)  # as for the linear filter alone


def test_the_frames_of_a_video_share_a_random_window():
    videos = [np.stack([IMAGE] * 3)] * 4

    got = run_op(lambda x: fn.random_resized_crop(x, size=8), videos, layout="FHWC", seed=1)

    assert all((video == video[0]).all() for video in got)
    assert len({video.tobytes() for video in got}) == 4


@pytest.mark.parametrize("operator", [fn.resize, fn.random_resized_crop, fn.resize_crop_mirror])
def test_an_empty_axis_stays_empty(operator):
    got = run_op(lambda x: operator(x, size=5), [IMAGE[:0], IMAGE, IMAGE[:, :0]])

    assert [image.shape for image in got] == [(0, 5, 3), (5, 5, 3), (5, 0, 3)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "size is missing"),
        ({"size": 4, "resize_x": 4}, "`size` and `resize_x` cannot be used together"),
        ({"resize_shorter": 4, "mode": "stretch"}, "`mode` and `resize_shorter` cannot"),
        ({"size": (4, 4, 3)}, "one for each of height and width, not 3"),
        ({"size": np.nan}, "`size` must be .* not nan"),
        ({"resize_longer": 1e20}, "`resize_longer` must be .* not 1e\\+20"),
        ({"size": 4, "max_size": -1}, "`max_size` must be 0 or more"),
        ({"size": 4, "roi_start": 0}, "Pass both, or neither"),
        ({"size": 4, "mode": "fit"}, 'one of "default"'),
        ({"size": 4, "layout": "HCW"}, 'contains "HW"'),
        ({"size": 4, "layout": "ABC"}, "an H and a W axis"),
        ({"size": 4, "image": IMAGE.ravel()}, "decode them first"),
    ],
)
def test_calls_that_cannot_work_are_refused(arguments, message):
    with pytest.raises(headrace.ArgumentError, match=message):
        resize(**arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"resize_shorter": 2e9}, "3e\\+09 pixels long. Cap it with `max_size`"),
        ({"size": 4, "roi_start": 0, "roi_end": 1e9}, "more than 65536 pixels outside"),
    ],
)
def test_absurd_sizes_fail_the_sample(arguments, message):
    with pytest.raises(headrace.ShapeError, match=message):
        resize(**arguments)


def test_a_bad_size_names_its_sample():
    sizes = [np.float32(4), np.float32("nan")]

    with pytest.raises(headrace.ShapeError, match=r"sample 1.*`resize_x` must be .* not nan"):
        run_op(lambda x, size: fn.resize(x, resize_x=size), [IMAGE] * 2, sizes)


@pytest.mark.parametrize(
    ("size", "layout", "message"), [(0, "FHWC", "1 or more"), (4, "DHWC", "is a volume")]
)
def test_random_resized_crop_refuses(size, layout, message):
    with pytest.raises(headrace.ArgumentError, match=message):
        run_op(lambda x: fn.random_resized_crop(x, size=size), [IMAGE[None]], layout=layout)
