"""Decodes that give back exactly the numbers that a file stores."""

import io
import struct

import numpy as np
import pytest
from PIL import Image
from support.pipes import run_op

from headrace import Error, fn, types

DEEP = np.array([[0, 255], [1000, 65535]], np.uint16)
MASK = np.array([[0, 1, 2], [255, 2, 1]], np.uint8)


def saved(image, form, **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(file := io.BytesIO(), form, **options)
    return np.frombuffer(file.getvalue(), np.uint8)


def with_palette(indices, colours=256):
    image = Image.fromarray(indices).convert("P")
    image.putpalette(np.random.default_rng(0).bytes(3 * colours))
    return image


def decode(files, decoder=fn.decoders.image, **arguments):
    return run_op(lambda encoded: decoder(encoded, **arguments), files)


@pytest.mark.parametrize("form", ["PNG", "TIFF", "PPM", "JPEG2000"])
def test_16_bits_come_back_exactly(form):
    files = [saved(DEEP, form), saved(MASK, "PNG")]
    deep, shallow = decode(files, dtype=types.UINT16, output_type=types.GRAY)
    np.testing.assert_array_equal(deep, DEEP[..., None], strict=True)
    np.testing.assert_array_equal(shallow[..., 0], MASK.astype(int) * 257)
    (floats,) = decode(files[:1], dtype=types.FLOAT)
    np.testing.assert_allclose(floats[..., 2], DEEP / 65535, rtol=1e-6)


def test_uint8_keeps_the_top_bits_as_in_dali():
    (image,) = decode([saved(DEEP, "PNG")], output_type=types.GRAY)
    assert image.ravel().tolist() == [0, 0, 3, 255]


@pytest.mark.parametrize("module", [fn.decoders, fn.experimental.decoders])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("image_crop", {"crop": (2, 1), "crop_pos_x": 0}),
        ("image_slice", {"start": [0, 0], "shape": [1, 2]}),
    ],
)
def test_windows_take_both_options(module, name, arguments):
    decoder = getattr(module, name)
    (deep,) = decode([saved(DEEP, "PNG")], decoder, dtype=types.UINT16, **arguments)
    (mask,) = decode([saved(with_palette(MASK), "PNG")], decoder, palette_indices=True, **arguments)
    assert (deep[:, 0, 0].tolist(), mask.tolist()) == ([0, 1000], [[[0]], [[255]]])


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("PNG", {}),
        ("PNG", {"transparency": 2}),
        ("TIFF", {}),
        ("TIFF", {"compression": "tiff_lzw"}),
        ("BMP", {}),
        ("GIF", {"optimize": False}),
    ],
)
@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32])
def test_palette_indices_come_back_exactly(form, options, dtype):
    files = [saved(with_palette(MASK), form, **options)]
    (mask,) = decode(files, palette_indices=True, dtype=dtype)
    np.testing.assert_array_equal(mask, MASK[..., None].astype(dtype), strict=True)


@pytest.mark.parametrize("bits", [1, 2, 4])
def test_small_palettes(bits):
    indices = np.random.default_rng(bits).integers(0, 2**bits, (5, 13), np.uint8)
    (mask,) = decode(
        [saved(with_palette(indices, 2**bits), "PNG", bits=bits)], palette_indices=True
    )
    np.testing.assert_array_equal(mask[..., 0], indices)


def test_grey_masks_give_their_values():
    flat = np.full((8, 8), 7, np.uint8)
    images = [(MASK, "PNG"), (DEEP, "PNG"), (DEEP, "TIFF"), (MASK, "BMP"), (flat, "JPEG")]
    images += [(MASK > 1, form) for form in ("PNG", "TIFF", "BMP")]
    masks = decode([saved(*image) for image in images], palette_indices=True, dtype=types.INT32)
    for mask, (values, _) in zip(masks, images, strict=True):
        np.testing.assert_array_equal(mask[..., 0], values)


def test_a_mask_turns_with_its_tag():
    exif = b"MM\0*" + struct.pack(">IHHHIH6x", 8, 1, 274, 3, 1, 6)
    files = [saved(with_palette(MASK), "PNG", exif=exif)]
    (turned,) = decode(files, palette_indices=True)
    (stored,) = decode(files, palette_indices=True, adjust_orientation=False)
    np.testing.assert_array_equal(turned[..., 0], np.rot90(MASK, -1))
    np.testing.assert_array_equal(stored[..., 0], MASK)


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (saved(np.zeros((2, 2, 3), np.uint8), "PNG"), "holds colours"),
        (saved(np.zeros((2, 2, 3), np.uint8), "JPEG"), "holds colours"),
        (saved(np.zeros((2, 2), np.float32), "TIFF"), "or floats"),
        (saved(DEEP, "PNG"), "holds 65535, which does not fit in uint8"),
        (saved(with_palette(MASK), "PNG")[:-20], "truncated"),
    ],
)
def test_what_has_no_indices_is_refused(file, message):
    with pytest.raises(Error, match=message):
        decode([file], palette_indices=True)
