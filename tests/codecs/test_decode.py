import struct
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from support import photos
from support.codec_samples import (
    ANY_DATA,
    BGR,
    FILES,
    GRAY,
    HEIGHT,
    RGB,
    WIDTH,
    YCBCR,
    animation,
    bmp,
    chunk,
    header_of,
    interlaced_png,
    load,
    picture,
    pillow,
    pixels,
    png,
    png_rows,
    save,
)

from headrace._codecs.images import Header, decode, encode_jpeg, encode_png, read_header, versions

LUMA = np.array([0.299, 0.587, 0.114])


@pytest.mark.parametrize("name", FILES)
def test_every_colour_matches_pillow(name):
    data, channels = FILES[name]
    rgb = pillow(data)
    header = header_of(data)
    assert (header.format, *header[1:3]) == (name.split("-")[0], *rgb.shape[:2])

    got = [load(data, colour) for colour in (RGB, BGR, GRAY, YCBCR, ANY_DATA)]

    for image, depth in zip(got, (3, 3, 1, 3, channels), strict=True):
        assert (image.shape, image.dtype) == ((*rgb.shape[:2], depth), np.uint8)
        assert image.flags.c_contiguous and image.flags.writeable
    # Two builds of libavif may convert from YUV with different rounding.
    slack = 2 if header.format == "avif" else 0
    assert_allclose(got[RGB].astype(int), rgb, rtol=0, atol=slack)
    rgb = got[RGB]
    assert_array_equal(got[BGR], rgb[..., ::-1])
    luma = rgb @ LUMA
    if name not in ("jpeg-420", "jpeg-444"):
        # DALI rounds down for PNG, and its weights have 15 bits.
        assert_allclose(got[GRAY][..., 0], luma, rtol=0, atol=1.01 if "png" in name else 0.51)
    chroma = [(rgb[..., 2] - luma) / 1.772, (rgb[..., 0] - luma) / 1.402]
    studio = np.dstack([16 + luma * 219 / 255, *(128 + c * 224 / 255 for c in chroma)])
    assert_allclose(got[YCBCR], studio, rtol=0, atol=0.501)
    mode = {1: "L", 2: "LA", 3: "RGB", 4: "CMYK" if "CMYK" in name else "RGBA"}[channels]
    assert_allclose(got[ANY_DATA].astype(int), pillow(data, mode), rtol=0, atol=slack)


def test_conversion_covers_an_image_of_several_bands():
    image = picture("CMYK", 601, 500)
    data = save(image, "TIFF")
    assert_array_equal(load(data), pillow(data))
    assert_allclose(load(data, GRAY)[..., 0], pillow(data) @ LUMA, rtol=0, atol=0.51)
    data = save(image.convert("RGB").convert("P"), "BMP")
    assert_array_equal(load(data), pillow(data))


def test_grey_of_a_jpeg_is_its_luma_plane(tmp_path):
    data = FILES["jpeg-420"][0]
    (tmp_path / "a.jpg").write_bytes(data)
    with Image.open(tmp_path / "a.jpg") as image:
        image.draft("L", image.size)
        assert_array_equal(load(data, GRAY)[..., 0], np.asarray(image))


@pytest.mark.parametrize("name", ["png-RGB", "webp-lossy", "bmp-P", "jpeg-CMYK"])
def test_top_rows(name):
    data = FILES[name][0]
    assert_array_equal(decode(memoryview(data), header_of(data), RGB, 5), pillow(data)[:5])


@pytest.mark.parametrize("quality", [10, 80])
def test_top_rows_of_a_lossy_webp_are_exact(quality):
    data = photos.encode(photos.picture(1, 131, 70), "WEBP", quality=quality)
    header, whole = read_header(memoryview(data)), photos.reference(data)
    for rows in range(1, 132):
        assert_array_equal(decode(memoryview(data), header, RGB, rows), whole[:rows])


@pytest.mark.parametrize("options", [{}, {"subsampling": 0}, {"restart_marker_rows": 1}])
@pytest.mark.parametrize("scans", [None, 1, 3])
def test_top_rows_of_a_progressive_jpeg_are_exact(options, scans):
    data = save(picture("RGB", 131, 24), "JPEG", progressive=True, **options)
    if scans:  # the library smooths a file that lacks scans, using the blocks below
        data = b"\xff\xda".join(data.split(b"\xff\xda")[: scans + 1]) + b"\xff\xd9"
    header, whole = header_of(data), load(data)
    for rows in range(1, 132):
        assert_array_equal(decode(memoryview(data), header, RGB, rows), whole[:rows])


@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("channels", [1, 3])
def test_lossless_jpeg_keeps_its_top_bits(bits, channels):
    samples = (pixels(channels, dtype=np.uint16) >> 16 - bits).astype(f"u{-(-bits // 8)}")
    space = "RGB" if channels == 3 else None
    data = imagecodecs.jpeg8_encode(samples, lossless=True, bitspersample=bits, outcolorspace=space)
    got = decode(memoryview(data), Header("jpeg", HEIGHT, WIDTH, channels, 1), BGR)
    assert_array_equal(got, np.broadcast_to(samples[..., ::-1] >> bits - 8, got.shape))


def test_12_bit_jpeg():
    samples = pixels(1, dtype=np.uint16) >> 4
    data = imagecodecs.jpeg8_encode(samples, level=100, bitspersample=12)
    got = decode(memoryview(data), Header("jpeg", HEIGHT, WIDTH, 1, 1), ANY_DATA)
    # Quality 100 loses far less than one of the 256 levels.
    assert_allclose(got.astype(int), samples >> 4, rtol=0, atol=1)


def test_jpeg_whose_height_follows_the_scan():
    data = save("L", "JPEG")
    at = data.index(b"\xff\xc0") + 5
    late = (
        data[:at] + bytes(2) + data[at + 2 : -2] + b"\xff\xdc\0\4" + data[at : at + 2] + data[-2:]
    )
    assert_array_equal(decode(memoryview(late), header_of(data), RGB), pillow(data))


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (5, 1), (8, 8), (9, 17)])
@pytest.mark.parametrize(
    ("kind", "samples", "depth"),
    [(0, 1, 1), (0, 1, 2), (0, 1, 4), (3, 1, 2), (3, 1, 8), (2, 3, 16), (4, 2, 8), (6, 4, 16)],
)
def test_png_depths_with_and_without_interlacing(size, kind, samples, depth):
    values = pixels(samples, *size, np.uint16) >> 16 - depth
    # Three colours only: higher indices are black.
    extra = chunk(b"PLTE", bytes(range(10, 19))) if kind == 3 else b""
    plain = png(*size, depth, kind, zlib.compress(png_rows(values, depth)), extra)
    assert_array_equal(load(plain), pillow(plain))
    assert_array_equal(load(interlaced_png(values, depth, kind, extra)), pillow(plain))


def test_png_oddities_are_read_quietly(capfd, caplog):
    image = pixels()
    profile = chunk(b"iCCP", b"x\0\0" + zlib.compress(b"not a profile"))
    bad_checksum = chunk(b"tEXt", b"a\0b")[:-4] + bytes(4)
    surplus = zlib.compress(png_rows(image, 8) + bytes(50)) + b"junk"
    assert_array_equal(
        load(png(HEIGHT, WIDTH, 8, 2, surplus, profile + bad_checksum) + b"x"), image
    )
    assert not caplog.records and capfd.readouterr() == ("", "")


def test_png_in_many_chunks():
    image = picture("RGB", 200, 300)
    data = save(image, "PNG")
    assert data.count(b"IDAT") > 1
    assert_array_equal(load(data), np.asarray(image))


@pytest.mark.parametrize("extra", [chunk(b"sRGB", b"\0"), chunk(b"gAMA", (45455).to_bytes(4))])
def test_grey_of_a_png_with_a_gamma_is_weighed_in_linear_light(extra):
    image = np.array([[[255, 0, 0], [0, 255, 0], [0, 0, 255], [7, 7, 7]]], np.uint8)
    got = load(png(1, 4, 8, 2, zlib.compress(png_rows(image, 8)), extra), GRAY)
    # The sum is rounded to 8 bits before it is encoded again.
    assert_allclose(got.ravel(), [*(255 * LUMA**0.45455), 7], rtol=0, atol=1)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM", "JPEG2000"])
def test_16_bits_keep_their_top_byte(format):
    image = Image.fromarray(np.array([[0, 255, 1000, 65535]], np.uint16))
    assert load(save(image, format), ANY_DATA).ravel().tolist() == [0, 0, 3, 255]


@pytest.mark.parametrize(
    "options", [{"planarconfig": "separate"}, {"tile": (16, 16)}, {"byteorder": ">"}]
)
def test_tiff_arrangements(options):
    image = pixels(dtype=np.uint16)
    stored = (image.transpose(2, 0, 1) if "planarconfig" in options else image).copy()
    data = imagecodecs.tiff_encode(stored, photometric="rgb", compression="lzw", **options)
    assert_array_equal(load(data), np.rint(image / 257))


def test_any_data_keeps_every_band():
    image = pixels(6)
    extra = {"photometric": "minisblack", "planarconfig": "contig", "extrasample": 0}
    for data in (imagecodecs.tiff_encode(image, **extra), imagecodecs.jpeg2k_encode(image)):
        assert_array_equal(load(data, ANY_DATA), image)
        assert_array_equal(load(data), image[..., :3])


def test_signed_jpeg_2000_is_centred():
    data = imagecodecs.jpeg2k_encode(np.array([[-32768, 0, 32767]] * 3, np.int16))
    assert load(data, GRAY)[0].ravel().tolist() == [0, 128, 255]


def test_10_bit_avif():
    samples = pixels(1, dtype=np.uint16) >> 6
    data = imagecodecs.avif_encode(samples[..., 0], level=100, speed=10, bitspersample=10)
    assert_array_equal(load(data, ANY_DATA), samples >> 2)


def test_bmp_bit_fields():
    masks = struct.pack("<3I", 0xF800, 0x7E0, 0x1F)
    data = bmp(1, 2, 16, struct.pack("<2H", 0xFFFF, 0x0841), 3, masks)
    assert load(data).tolist() == [[[248, 252, 248], [8, 8, 8]]]
    masks = struct.pack("<4I", 0xFF, 0xFF00, 0xFF0000, 0xFF000000)
    assert load(bmp(1, 1, 32, bytes([1, 2, 3, 4]), 6, masks), ANY_DATA).tolist() == [[[1, 2, 3, 4]]]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"P5 2 1 20\n\x01\x14", [1, 20]),
        (b"P2 2 1 20\n1 20\n", [12, 255]),
        (b"P5\r\n2 1\r\n255\r\n\x01\x02", [1, 2]),
        (b"P5 2 1 255\r\n\x02", [10, 2]),
        (b"P1 2 1 10", [0, 255]),
    ],
)
def test_pnm_forms(data, expected):
    assert load(data, ANY_DATA).ravel().tolist() == expected


def test_first_frames_that_do_not_fill_the_canvas():
    gif = bytearray(save("P", "GIF"))
    gif[6:10] = struct.pack("<HH", WIDTH + 9, HEIGHT + 4)
    at = gif.index(b"," + struct.pack("<4H", 0, 0, WIDTH, HEIGHT))
    gif[at + 1 : at + 5] = struct.pack("<HH", 5, 3)
    assert_array_equal(load(bytes(gif)), pillow(gif))

    webp = bytearray(animation("WEBP", "RGBA", lossless=True))
    webp[24], webp[27] = WIDTH + 9, HEIGHT + 5
    at = webp.index(b"ANMF") + 8
    webp[at], webp[at + 3] = 2, 1
    assert_array_equal(load(bytes(webp), ANY_DATA), pillow(webp, "RGBA"))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("PNG", {}),
        ("WEBP", {}),
        ("TIFF", {}),
        ("TIFF", {"compression": "jpeg"}),
        ("AVIF", {"speed": 10}),
    ],
)
def test_orientation_is_reported_and_not_applied(format, options, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    data = save("RGB", format, exif=exif, **options)
    assert header_of(data) == (format.lower(), HEIGHT, WIDTH, 3, orientation)
    assert_array_equal(load(data), load(save("RGB", format, **options)))


def test_broken_exif_is_ignored():
    assert header_of(save("RGB", "WEBP", exif=b"II*\0\xff\xff\0\0")).orientation == 1


@pytest.mark.parametrize("channels", [3, 4])
def test_a_tiff_of_jpeg_planes(channels):
    colour = np.arange(40, 40 + 50 * channels, 50, dtype=np.uint8)
    planes = np.zeros((channels, 16, 24), np.uint8) + colour[:, None, None]
    options = {"planarconfig": "separate", "extrasample": 1 if channels == 4 else None}
    data = imagecodecs.tiff_encode(planes, photometric="rgb", compression="jpeg", **options)

    assert_array_equal(load(data, ANY_DATA), planes.transpose(1, 2, 0))


def test_threads_agree():
    files = [data for data, _ in FILES.values()] * 3
    with ThreadPoolExecutor(8) as pool:
        for data, got in zip(files, pool.map(load, files), strict=True):
            assert_array_equal(got, load(data))


def test_headers_need_no_codec_library(tmp_path):
    for name, (data, _) in FILES.items():
        if not name.startswith("jpeg-"):
            (tmp_path / name).write_bytes(data)
    program = (
        "import pathlib, sys\n"
        "from headrace._codecs.images import read_header\n"
        "for path in pathlib.Path(sys.argv[1]).iterdir():\n"
        "    read_header(memoryview(path.read_bytes()))\n"
        "assert 'imagecodecs' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA"])
def test_encode_png(mode):
    image = pixels(len(mode))[:, ::-1]
    assert_array_equal(pillow(encode_png(image), mode), image)


@pytest.mark.parametrize("sampling", ["444", "422", "420"])
def test_encode_jpeg_matches_pillow(sampling):
    theirs = save("RGB", "JPEG", quality=70, subsampling=":".join(sampling))
    assert_array_equal(pillow(encode_jpeg(pixels(), 70, sampling)), pillow(theirs))
    assert_array_equal(pillow(encode_jpeg(pixels(1))), pillow(save("L", "JPEG", quality=90)))


def test_encoders_refuse_what_they_cannot_write():
    with pytest.raises(ValueError, match="float32"):
        encode_png(np.zeros((2, 2, 3), np.float32))
    with pytest.raises(ValueError, match=r"\(21, 35, 4\)"):
        encode_jpeg(pixels(4))
    with pytest.raises(ValueError, match="'421'"):
        encode_jpeg(pixels(), subsampling="421")


def test_versions(monkeypatch):
    assert set(versions()) == {name.split("-")[0] for name in FILES}
    assert all(versions().values())
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    assert {name for name, version in versions().items() if version} == {"bmp", "pnm"}
