import io
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support.pipes import make, run_op

import headrace
from headrace import fn

TILES = [(0, 0), (0, 1), (1, 0), (1, 1)]


def noise(*shape, dtype="uint8"):
    return np.random.default_rng(sum(shape)).integers(0, np.iinfo(dtype).max + 1, shape, dtype)


def through_pillow(image, quality):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality, subsampling="4:2:0")
    return np.array(Image.open(file))


@pytest.mark.parametrize("quality", [1, 17, 50, 93, 100])
def test_jpeg_distortion_is_libjpegs(target, quality):
    widths = [1, 2, 4, 5, 15, 16, 17, 18, 63, 64, 65, 127, 128, 130]
    images = [noise(height, width, 3) for width in widths for height in (1, 2, 16, 18, 25)]
    images += [noise(40, 70, 3) // 128 * 255, noise(8, 9, 3).repeat(8, 0).repeat(8, 1) // 128 * 255]
    results = run_op(lambda x: fn.jpeg_compression_distortion(x, quality=quality), images)
    for image, result in zip(images, results, strict=True):
        np.testing.assert_array_equal(result, through_pillow(image, quality))


def demosaiced(mosaic, tile, algorithm):
    height, width = mosaic.shape
    padded = np.pad(mosaic.astype(int), 2, "reflect")
    out = np.empty((height, width, 3))

    def colour(y, x):
        return (y + tile[0]) % 2 + (x + tile[1]) % 2

    for y, x in np.ndindex(height, width):
        near = padded[y : y + 5, x : x + 5]
        for c in range(3):
            places = [(i, j) for i in (1, 2, 3) for j in (1, 2, 3) if colour(y + i, x + j) == c]
            own = colour(y, x) == c
            out[y, x, c] = near[2, 2] if own else np.mean([near[place] for place in places])
        lines = near[2], near[:, 2]
        if algorithm == "edgeaware_ocv":
            across, down = (abs(line[1] - line[3]) for line in lines)
            down += 0.5  # a tie goes to the row
        else:
            across, down = (abs(line[2] - (line[0] + line[4]) // 2) for line in lines)
        if algorithm in ("edgeaware_ocv", "default_npp") and colour(y, x) != 1 and across != down:
            out[y, x, 1] = lines[int(across > down)][[1, 3]].mean()
    if algorithm == "default_npp":
        return np.floor(out)
    if algorithm == "gray_ocv":
        out = out @ [[4899], [9617], [1868]] / 2**14
    if height > 2 and width > 2:
        out = np.pad(out[1:-1, 1:-1], [(1, 1), (1, 1), (0, 0)], "edge")
    return np.floor(out + 0.5)


def debayer(mosaics, tiles, algorithm, layout="HW"):
    def graph(x, tile):
        return fn.experimental.debayer(x, blue_position=tile, algorithm=algorithm)

    return run_op(graph, mosaics, [np.int32(tile) for tile in tiles], layout=layout)


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("algorithm", ["bilinear_ocv", "edgeaware_ocv", "gray_ocv", "default_npp"])
def test_debayer(target, algorithm, dtype):
    shapes = [(2, 2), (2, 9), (3, 3), (7, 2), (6, 16), (5, 33), (4, 66), (6, 6)]
    mosaics = [noise(*shape, dtype=dtype) for shape in shapes]
    mosaics[-1][:] = np.iinfo(dtype).max
    results = debayer(mosaics, TILES * 2, algorithm)
    for mosaic, tile, result in zip(mosaics, TILES * 2, results, strict=True):
        assert result.dtype == dtype
        np.testing.assert_array_equal(result, demosaiced(mosaic, tile, algorithm))


@pytest.mark.parametrize("tile", TILES)
@pytest.mark.parametrize("algorithm", ["vng_ocv", "default_npp", None])
def test_a_flat_colour_comes_back(algorithm, tile):
    mosaic = np.roll(np.tile(np.uint8([[200, 90], [90, 10]]), (6, 8)), tile, (0, 1))
    (result,) = debayer([mosaic], [tile], algorithm)
    np.testing.assert_array_equal(result, np.broadcast_to([200, 90, 10], (12, 16, 3)))


@pytest.mark.filterwarnings("ignore:This pipeline asks for a GPU")
def test_the_default_algorithm_follows_the_device():
    def graph(x):
        return tuple(fn.experimental.debayer(y, blue_position=0) for y in (x, x.gpu()))

    mosaic = noise(6, 8)
    outputs = make(graph, [mosaic], device_id=0).run()
    for output, algorithm in zip(outputs, ("bilinear_ocv", "default_npp"), strict=True):
        np.testing.assert_array_equal(output.as_cpu().at(0), demosaiced(mosaic, (0, 0), algorithm))


def test_vng_says_how_to_get_opencv(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.raises(headrace.Error, match="pip install opencv-python-headless"):
        debayer([noise(8, 8)], [(0, 0)], "vng_ocv")


@pytest.mark.parametrize(
    ("mosaic", "tile", "algorithm", "message"),
    [
        (noise(4, 4), (0, 2), None, "must be 0 or 1 on each axis, not 2"),
        (noise(4, 4), (0, 0), "cubic", "must be one of"),
        (noise(4, 4, dtype="uint16"), (0, 0), "vng_ocv", "uint16, not uint8"),
        (noise(4, 4, 3), (0, 0), None, "channels is 3, but a mosaic has 1"),
        (noise(1, 4), (0, 0), None, "one pixel high or wide"),
    ],
)
def test_debayer_errors(mosaic, tile, algorithm, message):
    with pytest.raises(headrace.Error, match=message):
        debayer([mosaic], [tile], algorithm, layout=None)


extents = st.sampled_from([0, 2, 3, 5, 8, 9, 20])


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.tuples(st.integers(0, 2), extents, extents), min_size=1, max_size=3),
    st.sampled_from(["bilinear_ocv", "edgeaware_ocv", "vng_ocv", "default_npp"]),
    st.sampled_from([-(2**62), 0, 50, 2**62]),
)
def test_any_shapes_work(shapes, algorithm, quality):
    def graph(x):
        rgb = fn.experimental.debayer(x, blue_position=(1, 0), algorithm=algorithm)
        return fn.jpeg_compression_distortion(rgb, quality=quality)

    results = run_op(graph, [noise(*shape) for shape in shapes], layout="FHW")
    assert [x.shape for x in results] == [(*shape, 3) for shape in shapes]
