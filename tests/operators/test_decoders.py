import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from support.pipes import run_op

import headrace
from headrace import fn, types


def photo(kind="JPEG", orientation=1, shape=(21, 34, 3)):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = io.BytesIO()
    pixels = np.random.default_rng(orientation).integers(0, 256, shape, np.uint8)
    Image.fromarray(pixels).save(file, kind, exif=exif)
    return np.frombuffer(file.getvalue(), np.uint8)


def pillow(file, upright=True):
    image = Image.open(io.BytesIO(file))
    return np.asarray((ImageOps.exif_transpose(image) if upright else image).convert("RGB"))


TURNED = [photo(kind, orientation) for kind in ("JPEG", "PNG") for orientation in range(1, 9)]


@pytest.mark.parametrize("disable_fusion", [False, True])
@pytest.mark.parametrize("upright", [True, False])
@pytest.mark.parametrize(
    ("decoder", "arguments", "part"),
    [
        ("image", {}, np.s_[:, :]),
        ("image_crop", {"crop": (5, 9), "crop_pos_y": 0.0, "crop_pos_x": 1.0}, np.s_[:5, -9:]),
        ("image_slice", {"start": [3, 1], "end": [20, 17]}, np.s_[1:17, 3:20]),
    ],
)
def test_windows_lie_in_the_upright_image(decoder, arguments, part, upright, disable_fusion):
    def decode(files):
        return getattr(fn.decoders, decoder)(files, adjust_orientation=upright, **arguments)

    got = run_op(decode, TURNED, disable_fusion=disable_fusion)

    for image, file in zip(got, TURNED, strict=True):
        np.testing.assert_array_equal(image, pillow(file, upright)[part], strict=True)


def test_a_random_window_is_a_part_of_the_upright_image():
    def decode(files):
        return fn.decoders.image_random_crop(files, random_area=0.3, random_aspect_ratio=[0.5, 0.7])

    for window, file in zip(run_op(decode, TURNED, seed=1), TURNED, strict=True):
        height, width, _ = window.shape
        places = np.lib.stride_tricks.sliding_window_view(pillow(file), window.shape)
        assert (places == window).all(axis=(2, 3, 4, 5)).any()
        assert 0.5 <= width / height <= 0.7
        assert height * width == pytest.approx(0.3 * 21 * 34, abs=(height + width + 1) / 2)


def test_orientation_is_applied_by_default():
    (image,) = run_op(fn.decoders.image, [photo(orientation=6)])
    (shape,) = run_op(fn.peek_image_shape, [photo(orientation=6)])

    assert image.shape == tuple(shape) == (34, 21, 3)


@pytest.mark.parametrize("upright", [True, False])
def test_peek_gives_the_decoded_shape(upright):
    files = [*TURNED, photo(shape=(4, 5), orientation=8), photo("PNG", 5, (4, 5, 4))]

    shapes = run_op(lambda x: fn.peek_image_shape(x, adjust_orientation=upright), files)
    images = run_op(
        lambda x: fn.decoders.image(x, output_type=types.ANY_DATA, adjust_orientation=upright),
        files,
    )

    assert [tuple(shape) for shape in shapes] == [image.shape for image in images]
    assert [shape[2] for shape in shapes[-2:]] == [1, 4]


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_slice_may_be_empty(kind):
    (got,) = run_op(
        lambda x: fn.decoders.image_slice(x, start=[34, 2], shape=[0, 3]), [photo(kind)]
    )

    assert got.shape == (3, 0, 3)


def test_anchor_and_shape_may_be_lists():
    (got,) = run_op(lambda x: fn.decoders.image_slice(x, [0.5, 0.0], [0.5, 1.0]), [photo()])

    np.testing.assert_array_equal(got, pillow(photo())[:, 17:])


@pytest.mark.parametrize(
    ("decoder", "arguments", "message"),
    [
        ("image_crop", {"crop": (22, 4)}, r"22x4 window .* 21x34 \(height x width\).*fn.crop"),
        ("image_slice", {"start": [30, 0], "shape": [5, 2]}, r"2x5 window at \(0, 30\)"),
        ("image_slice", {"start": [-1, 0], "shape": [5, 2]}, r"window at \(0, -1\)"),
        ("image_slice", {"start": [35, 0]}, "ends at 34, before its start at 35"),
    ],
)
def test_a_window_outside_the_image_is_an_error(decoder, arguments, message):
    with pytest.raises(headrace.ShapeError, match=message):
        run_op(lambda x: getattr(fn.decoders, decoder)(x, **arguments), [photo()])


@pytest.mark.parametrize(
    ("decoder", "arguments", "message"),
    [
        ("image_slice", {}, "give the window in one way"),
        ("image_slice", {"start": 1, "rel_start": 0.1}, "`start` and `rel_start` cannot"),
        ("image_slice", {"end": 1, "rel_shape": 0.1}, "`end` and `rel_shape` cannot"),
        ("image_slice", {"end": 1, "axes": 0, "axis_names": "H"}, "`axes` and `axis_names`"),
        ("image_slice", {"end": [1, 2, 3]}, "one for each of the 2 sliced axes, not 3"),
        ("image_slice", {"end": 1, "axes": 2}, "`axes` must be between -2 and 1, not 2"),
        ("image_slice", {"end": 1, "axes": [0, -2]}, "a new axis each time, not -2"),
        ("image_slice", {"end": 1, "axis_names": "C"}, 'distinct letters of "HW"'),
        ("image_slice", {"shape": -1}, "`shape` must be 0 or more"),
        ("image_slice", {"rel_end": np.nan}, "`rel_end` must be .* not nan"),
        ("image_random_crop", {"random_area": [0.9, 0.1]}, "the lower one first"),
        ("image_random_crop", {"random_area": [8, 100]}, "between 0 and 1, not 8"),
        ("image_random_crop", {"random_area": [0.1, 0.2, 0.3]}, "low and high, not 3"),
        ("image_random_crop", {"random_aspect_ratio": [0, 1]}, "above 0"),
        ("image_random_crop", {"num_attempts": 10**9}, "`num_attempts` must be between"),
    ],
)
def test_calls_that_cannot_work_are_refused(decoder, arguments, message):
    with pytest.raises(headrace.ArgumentError, match=message):
        run_op(lambda x: getattr(fn.decoders, decoder)(x, **arguments), [photo()])


@pytest.mark.parametrize("operator", [fn.decoders.image, fn.peek_image_shape])
def test_pixels_are_not_a_file(operator):
    with pytest.raises(headrace.ArgumentError, match=r"3-D uint8\. Pass each file's bytes"):
        run_op(operator, [np.zeros((2, 2, 3), np.uint8)])


def test_peek_refuses_a_type_that_sizes_would_overflow():
    with pytest.raises(headrace.ArgumentError, match="too small for a size"):
        run_op(lambda x: fn.peek_image_shape(x, dtype=types.UINT8), [photo()])


def test_a_window_one_pixel_wide_has_the_whole_images_colours():
    # Chroma is upsampled from neighbours outside the window, which DALI leaves out here.
    (got,) = run_op(lambda x: fn.decoders.image_slice(x, shape=[1, 9]), [photo()])

    np.testing.assert_array_equal(got, pillow(photo())[:9, :1])
