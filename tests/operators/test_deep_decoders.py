"""The decoders under `fn.experimental`, and the deprecated names."""

import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps
from support.pipes import make, run_op

from headrace import ArgumentError, DataError, fn, types

decoders = fn.experimental.decoders
DEEP = np.random.default_rng(0).integers(0, 2**16, (9, 12, 3), np.uint16)
UNIT = DEEP / 65535
TWELVE = DEEP >> 4
# Each with its pixels from 0 to 1.
FILES = {
    "png": (imagecodecs.png_encode(DEEP), UNIT),
    "tiff": (imagecodecs.tiff_encode(DEEP, photometric="rgb"), UNIT),
    "tiff32": (imagecodecs.tiff_encode(DEEP * np.uint32(65537), photometric="rgb"), UNIT),
    "float": (imagecodecs.tiff_encode(UNIT.astype(np.float32), photometric="rgb"), UNIT),
    "ppm": (b"P6 12 9 65535\n" + DEEP.astype(">u2").tobytes(), UNIT),
    "jpeg2000": (imagecodecs.jpeg2k_encode(TWELVE, level=0, bitspersample=12), TWELVE / 4095),
    "avif": (imagecodecs.avif_encode(TWELVE, level=100, bitspersample=12, speed=10), TWELVE / 4095),
    "jpeg": (
        imagecodecs.jpeg8_encode(DEEP[..., 0].copy(), lossless=True, bitspersample=16),
        UNIT[..., [0, 0, 0]],
    ),
    "png8": (imagecodecs.png_encode((DEEP >> 8).astype(np.uint8)), (DEEP >> 8) / 255),
}
JPEG = imagecodecs.jpeg8_encode((DEEP >> 8).astype(np.uint8))


def encoded(*files):
    return [np.frombuffer(file, np.uint8) for file in files]


def decode(*files, operator=decoders.image, **arguments):
    return run_op(lambda x: operator(x, **arguments), encoded(*files))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "uint32", "float32"])
def test_values_fill_the_types_range(dtype):
    files, expected = zip(*FILES.values(), strict=True)
    white = 1 if dtype == "float32" else np.iinfo(dtype).max

    got = decode(*files, dtype=types.to_dali_type(dtype))

    assert {x.dtype.name for x in got} == {dtype}
    # Rounding, and float32 arithmetic.
    allowed = 0.5 * (white > 1) + 2e-7 * white
    np.testing.assert_allclose(got, np.array(expected) * white, rtol=0, atol=allowed)


@pytest.mark.parametrize(
    ("colour", "expected"),
    [
        (types.BGR, [65535, 30000, 1000]),
        (types.GRAY, [25382]),
        (types.YCbCr, [25893, 52674, 17493]),
    ],
)
def test_deep_colours_are_dalis(colour, expected):
    """The numbers are from DALI 1.53 with nvImageCodec 0.7, which rounds grey's weights."""
    file = imagecodecs.png_encode(np.array([[[1000, 30000, 65535]]], np.uint16))

    (got,) = decode(file, output_type=colour, dtype=types.UINT16)

    np.testing.assert_allclose(got[0, 0], expected, rtol=0, atol=2)


def test_floats_in_a_tiff_are_kept_or_saturated():
    values = np.array([[-2.5, 0.5, 1e9, np.nan]], np.float32)
    file = imagecodecs.tiff_encode(values)

    (kept,) = decode(file, output_type=types.GRAY, dtype=types.FLOAT)
    (saturated,) = decode(file, output_type=types.ANY_DATA)

    np.testing.assert_array_equal(kept[..., 0], values)
    assert saturated.ravel().tolist() == [0, 128, 255, 0]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_image_is_turned_upright(orientation):
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x112] = orientation
    Image.fromarray(DEEP[..., 0]).save(file, "PNG", exif=exif)
    given = {"output_type": types.GRAY, "dtype": types.UINT16}

    (turned,) = decode(file.getvalue(), **given)
    (stored,) = decode(file.getvalue(), adjust_orientation=False, **given)

    np.testing.assert_array_equal(turned[..., 0], ImageOps.exif_transpose(Image.open(file)))
    np.testing.assert_array_equal(stored, DEEP[..., :1])


@pytest.mark.parametrize(
    ("name", "window"),
    [
        ("image", {}),
        ("image_crop", {"crop": (4, 5)}),
        ("image_random_crop", {"seed": 3}),
        ("image_slice", {"start": (1, 2), "shape": (6, 3)}),
    ],
)
def test_a_sample_does_not_depend_on_the_depth_of_its_batch_mates(name, window):
    png, png8 = FILES["png"][0], FILES["png8"][0]
    given = {"operator": getattr(decoders, name), "dtype": types.FLOAT, **window}

    mixed = decode(JPEG, png, png8, **given)

    shallow, deep = decode(JPEG, png8, png8, **given), decode(png, png, png, **given)
    for got, expected in zip(mixed, [shallow[0], deep[1], shallow[2]], strict=True):
        np.testing.assert_array_equal(got, expected, strict=True)
    (usual,) = decode(JPEG, operator=getattr(fn.decoders, name), **window)
    np.testing.assert_allclose(mixed[0], usual / 255, rtol=2e-7)


def test_a_bad_deep_file_fails_its_sample():
    with pytest.raises(DataError, match=r"sample 1: the file is truncated"):
        decode(JPEG, FILES["png"][0][:-30], dtype=types.UINT16)


def test_a_type_with_no_range_is_refused():
    with pytest.raises(ArgumentError, match="up to 32 bits"):
        decode(JPEG, dtype=types.BOOL)


@pytest.mark.parametrize(("colour", "channels"), [(None, 3), (types.GRAY, 1), (types.ANY_DATA, 4)])
def test_the_peeked_shape_is_that_of_the_colour_space(colour, channels):
    file = imagecodecs.png_encode(np.zeros((2, 5, 4), np.uint8))

    (got,) = decode(file, operator=fn.experimental.peek_image_shape, image_type=colour)

    assert got.tolist() == [2, 5, channels]


def test_an_old_name_warns_and_works():
    with pytest.warns(DeprecationWarning, match=r"Use fn\.decoders\.image_crop"):
        pipe = make(lambda x: fn.image_decoder_crop(x, crop=(2, 3)), encoded(JPEG))

    assert pipe.run()[0].at(0).shape == (2, 3, 3)
