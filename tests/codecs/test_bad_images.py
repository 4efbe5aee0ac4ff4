import random
import struct
import sys
import tracemalloc
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from support.codec_samples import (
    ANY_DATA,
    FILES,
    HEIGHT,
    RGB,
    WIDTH,
    bmp,
    header_of,
    load,
    pixels,
    png,
    png_rows,
    save,
    tiff,
)

from headrace._codecs.images import CodecError, decode, read_header


def failure(call, *arguments):
    with pytest.raises(CodecError) as caught:
        call(*arguments)
    error = caught.value
    assert not error.detail[0].isupper() and not error.detail.endswith(".")
    return error


@pytest.mark.parametrize(
    ("data", "fault", "words"),
    [
        (b"", "empty", "no bytes"),
        (b"\n<!DOCTYPE html><html><svg></svg>", "unsupported", "an HTML page, not an image"),
        (b'<?xml version="1.0"?><svg/>', "unsupported", "SVG"),
        (b'<?xml version="1.0"?><Error/>', "unsupported", "XML"),
        (b'{"error": "rate limit"}', "unsupported", "JSON"),
        (b"version https://git-lfs.github.com/spec/v1\n", "unsupported", "Git LFS"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "unsupported", "HEIC"),
        (b"\0\5\x16\7\0\2\0\0Mac OS X        ", "unsupported", "macOS"),
        (b"BMW cars are not bitmaps", "unsupported", "text"),
        (b"\x13\x37\xfe\1", "unsupported", "13 37 fe 01"),
        (bytes(4096), "damaged", "zeros"),
        (FILES["png-L"][0].replace(b"\r\n", b"\n"), "damaged", "text mode"),
        (b"P5 0 0 255\n", "damaged", "0x0"),
        (b"P2 2 1 9\n1 x\n", "damaged", "numbers"),
        (b"P2 2 1 9\n1 99999999999999999999999\n", "damaged", "largest"),
        (bmp(1, 1, 0, b"data", method=5), "unsupported", "compression 5"),
        (save(Image.new("F", (2, 2)), "TIFF"), "unsupported", "floating-point"),
        (tiff(bytes(64), {256: 8, 257: 8, 258: 8, 262: 1, 278: 2}), "damaged", "1 of its 4"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_says_what_the_file_is(data, fault, words):
    error = failure(load, data)
    assert error.fault == fault and words in error.detail


def with_size(name, marker, offset, size):
    data = FILES[name][0]
    at = data.index(marker) + offset
    return data[:at] + size + data[at + len(size) :]


@pytest.mark.parametrize(
    "data",
    [
        png(20000, 20000, 8, 2, zlib.compress(pixels(3, 180, 180).tobytes())),
        bmp(20000, 20000, 24, bytes(100_000)),
        b"P6 20000 20000 255\n" + bytes(100_000),
        b"P3 20000 20000 255\n" + b"0 " * 50_000,
        tiff(bytes(100_000), {256: 20000, 257: 20000, 258: 8, 262: 1}),
        tiff(bytes(10_000), {256: 20000, 257: 20000, 258: 8, 259: 5, 262: 1}),
        with_size("webp-lossy", b"\x9d\x01\x2a", 3, struct.pack("<HH", 16000, 16000)),
        with_size("gif-still", b",\0\0\0\0", 5, struct.pack("<HH", 20000, 20000)),
        with_size("jpeg2000-tiled-stream", b"\xff\x51", 6, struct.pack(">II", 20000, 20000)),
    ],
    ids=lambda data: data[:4].hex(),
)
def test_a_size_that_the_data_cannot_hold_is_refused_in_the_header(data):
    assert failure(read_header, memoryview(data)).fault == "truncated"


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("PNG", {"compress_level": 9}),
        ("GIF", {}),
        ("WEBP", {"quality": 0}),
        *(("TIFF", {"compression": c, "strip_size": 2**30}) for c in ("tiff_lzw", "packbits")),
    ],
)
def test_the_bounds_admit_the_smallest_files(format, options):
    assert load(save(Image.new("L", (1024, 1024)), format, **options)).shape == (1024, 1024, 3)


ROWS = png_rows(pixels(), 8)


@pytest.mark.parametrize(
    ("stream", "fault"),
    [
        (zlib.compress(ROWS[:-1]), "truncated"),
        (zlib.compress(ROWS)[:1000], "truncated"),
        (b"", "truncated"),
        (zlib.compress(ROWS)[:-4] + bytes(4), "damaged"),
        (zlib.compress(b"\5" + ROWS[1:]), "damaged"),
    ],
    ids=["short", "cut", "none", "checksum", "filter"],
)
def test_png_with_sound_chunks_and_bad_pixels(stream, fault):
    assert failure(load, png(HEIGHT, WIDTH, 8, 2, stream)).fault == fault


def test_png_that_inflates_far_past_its_size():
    data = png(1, 1, 8, 0, zlib.compress(bytes(30_000_000)))
    load(FILES["png-L"][0])
    tracemalloc.start()
    try:
        assert failure(load, data).fault == "damaged"
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_jpeg_that_disagrees_with_its_header():
    data = FILES["jpeg-420"][0]
    header = header_of(data)._replace(height=8)
    assert failure(decode, memoryview(data), header, RGB).fault == "damaged"


def test_missing_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "imagecodecs", None)
    assert "imagecodecs" in failure(load, FILES["png-L"][0]).detail


@pytest.mark.parametrize("name", [name for name in FILES if not name.startswith("jpeg-")])
def test_a_cut_file_is_called_truncated(name):
    data = FILES[name][0]
    whole = load(data)
    # A plain PNM cut inside its last number is a valid file.
    last = len(data) - 4 * ("plain" in name)
    ends = {*range(1, 70), *range(1, last, 37), *range(last - 12, last)}
    for end in sorted(end for end in ends if 0 < end < last):
        try:
            got = load(data[:end])
        except CodecError as error:
            assert error.fault == "truncated", (end, error)
        else:
            # Padding, metadata or later pages were all that was lost.
            assert name.startswith(("bmp", "tiff", "gif")), end
            assert_array_equal(got, whole)


@pytest.mark.parametrize("name", FILES)
def test_mutated_files_decode_or_fail_cleanly(name, capfd, caplog):
    original, channels = FILES[name]
    jpeg = header_of(original) if name.startswith("jpeg-") else None
    chance = random.Random(name)
    refused = 0
    for _ in range(150):
        data = bytearray(original)
        for _ in range(chance.choice([1, 1, 3])):
            at = chance.randrange(min(len(data), chance.choice([40, 300, len(data)])))
            at = chance.choice([at, at, -1 - at])
            data[at] = chance.choice([0, 255, data[at] ^ 1 << chance.randrange(8)])
        colour = chance.randrange(5)
        try:
            header = jpeg or read_header(memoryview(data))
            if header.height * header.width * header.channels > 500_000:
                continue  # the pipeline has a limit of its own
            image = decode(memoryview(data), header, colour)
        except CodecError as error:
            assert error.fault in ("truncated", "damaged", "unsupported", "too_large")
            refused += 1
            continue
        depth = (
            (channels if jpeg else header.channels) if colour == ANY_DATA else (3, 3, 1, 3)[colour]
        )
        assert (image.shape, image.dtype) == ((header.height, header.width, depth), np.uint8)
    assert refused
    assert not caplog.records and capfd.readouterr() == ("", "")
