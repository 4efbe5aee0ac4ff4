"""Image files for the codec tests, written by Pillow or byte by byte."""

import io
import struct
import zlib

import numpy as np
from PIL import Image

from headrace._codecs.images import Header, decode, read_header

RGB, BGR, GRAY, YCBCR, ANY_DATA = range(5)
HEIGHT, WIDTH = 21, 35


def pixels(channels=3, height=HEIGHT, width=WIDTH, dtype=np.uint8):
    top = np.iinfo(dtype).max
    return np.random.default_rng(0).integers(0, top, (height, width, channels), dtype, True)


def picture(mode, height=HEIGHT, width=WIDTH):
    bands = Image.getmodebands(mode)
    if mode in ("1", "P"):
        return picture("RGB", height, width).convert(mode)
    return Image.frombytes(mode, (width, height), pixels(bands, height, width).tobytes())


def save(image, format, **options):
    file = io.BytesIO()
    (picture(image) if isinstance(image, str) else image).save(file, format, **options)
    return file.getvalue()


def animation(format, mode="RGB", **options):
    return save(mode, format, save_all=True, append_images=[picture(mode).rotate(40)], **options)


def pillow(data, mode="RGB"):
    with Image.open(io.BytesIO(data)) as image:
        return np.atleast_3d(np.asarray(image.convert(mode)))


def header_of(data):
    if data[:2] != b"\xff\xd8":
        return read_header(memoryview(data))
    with Image.open(io.BytesIO(data)) as image:
        return Header("jpeg", image.height, image.width, len(image.getbands()), 1)


def load(data, colour=RGB):
    return decode(memoryview(data), header_of(data), colour)


def chunk(name, content):
    return len(content).to_bytes(4) + name + content + zlib.crc32(name + content).to_bytes(4)


def png(height, width, depth, kind, stream, extra=b"", interlace=0):
    head = chunk(b"IHDR", struct.pack(">IIBBxxB", width, height, depth, kind, interlace))
    return b"\x89PNG\r\n\x1a\n" + head + extra + chunk(b"IDAT", stream) + chunk(b"IEND", b"")


def png_rows(samples, depth):
    """Pack samples of shape (height, width, channels) as unfiltered rows."""
    bits = samples[..., None].astype(np.uint32) >> np.arange(depth - 1, -1, -1) & 1
    return b"".join(b"\0" + np.packbits(row.ravel()).tobytes() for row in bits)


def interlaced_png(samples, depth, kind, extra=b""):
    passes = [samples[::8, ::8], samples[::8, 4::8], samples[4::8, ::4], samples[::4, 2::4]]
    passes += [samples[2::4, ::2], samples[::2, 1::2], samples[1::2]]
    rows = b"".join(png_rows(part, depth) for part in passes if part.size)
    return png(*samples.shape[:2], depth, kind, zlib.compress(rows), extra, interlace=1)


def bmp(height, width, bits, body, method=0, table=b"", core=False):
    colours = len(table) // 4 if bits <= 8 else 0
    info = struct.pack("<IiiHHII8xI4x", 40, width, height, 1, bits, method, len(body), colours)
    info = struct.pack("<IHHHH", 12, width, height, 1, bits) if core else info
    start = 14 + len(info) + len(table)
    return struct.pack("<2sI4xI", b"BM", start + len(body), start) + info + table + body


def tiff(body, tags, order="<"):
    """Write one strip, with tags that each hold one number."""
    tags = {259: 1, 273: 8, 279: len(body), **tags}
    entries = b"".join(struct.pack(order + "HHII", tag, 4, 1, tags[tag]) for tag in sorted(tags))
    head = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(order + "I", 8 + len(body))
    return head + body + struct.pack(order + "H", len(tags)) + entries + bytes(4)


def plain_pnm(kind, samples, maximum=""):
    rows = "".join(" ".join(map(str, row.ravel())) + "\n" for row in samples)
    return f"P{kind}\n# a note\n{samples.shape[1]} {samples.shape[0]}\n{maximum}\n{rows}".encode()


_TABLE = pixels(4, 16, 1).tobytes()
_RUNS_8 = bytes([3, 1, 0, 3, 2, 3, 4, 0, 0, 0, 6, 5, 0, 0, 2, 7, 4, 8, 0, 1])
_RUNS_4 = bytes([2, 0x12, 0, 4, 0x34, 0x56, 0, 0, 5, 0x78, 1, 0x90, 0, 0, 6, 0xAB, 0, 1])

# Each file with the channels that ANY_DATA gives.
FILES = {
    **{f"png-{m}": (save(m, "PNG"), c) for m, c in {"1": 1, "L": 1, "LA": 1, "P": 3}.items()},
    "png-RGB": (save("RGB", "PNG"), 3),
    "png-RGBA": (save("RGBA", "PNG"), 4),
    "png-colour-key": (save("RGB", "PNG", transparency=tuple(pixels()[0, 0].tolist())), 3),
    "png-interlaced": (interlaced_png(pixels(), 8, 2), 3),
    "png-animated": (animation("PNG"), 3),
    **{f"bmp-{m}": (save(m, "BMP"), c) for m, c in {"1": 1, "L": 1, "P": 3, "RGB": 3}.items()},
    "bmp-32": (save("RGBA", "BMP"), 4),
    "bmp-top-down": (bmp(-3, 4, 24, pixels(3, 3, 4).tobytes()), 3),
    "bmp-core": (bmp(3, 8, 4, pixels(1, 3, 4).tobytes(), table=_TABLE[:48], core=True), 3),
    "bmp-runs-8": (bmp(3, 6, 8, _RUNS_8, 1, _TABLE), 3),
    "bmp-runs-4": (bmp(3, 6, 4, _RUNS_4, 2, _TABLE), 3),
    **{f"pnm-{m}": (save(m, "PPM"), c) for m, c in {"1": 1, "L": 1, "RGB": 3}.items()},
    "pnm-plain-bits": (plain_pnm(1, pixels(1) & 1), 1),
    "pnm-plain-RGB": (plain_pnm(3, pixels(3), 255), 3),
    **{
        f"tiff-{mode}-{method}": (save(mode, "TIFF", compression=method, tiffinfo={278: 8}), c)
        for mode, c in {"L": 1, "LA": 2, "RGB": 3, "RGBA": 4, "CMYK": 4}.items()
        for method in ("raw", "tiff_lzw", "jpeg")
    },
    "tiff-P": (save("P", "TIFF", compression="packbits"), 3),
    "tiff-YCbCr": (save("YCbCr", "TIFF", compression="jpeg"), 3),
    "tiff-fax": (save("1", "TIFF", compression="group4"), 1),
    "tiff-big": (save("RGB", "TIFF", big_tiff=True), 3),
    "tiff-pages": (animation("TIFF"), 3),
    "tiff-4-bit": (tiff(pixels(1, 3, 4).tobytes(), {256: 7, 257: 3, 258: 4, 262: 1}, ">"), 1),
    "tiff-white-is-zero": (tiff(pixels(1, 3, 4).tobytes(), {256: 4, 257: 3, 258: 8, 262: 0}), 1),
    **{f"jpeg2000-{m}": (save(m, "JPEG2000"), len(m)) for m in ("L", "LA", "RGB", "RGBA", "CMYK")},
    "jpeg2000-tiled-stream": (save("RGB", "JPEG2000", no_jp2=True, tile_size=(16, 16)), 3),
    "webp-lossy": (save("RGB", "WEBP"), 3),
    "webp-lossy-alpha": (save("RGBA", "WEBP"), 4),
    "webp-lossless": (save("RGB", "WEBP", lossless=True), 3),
    "webp-lossless-alpha": (save("RGBA", "WEBP", lossless=True), 4),
    "webp-animated": (animation("WEBP", "RGBA"), 4),
    "gif-still": (save("P", "GIF", interlace=False), 3),
    "gif-interlaced": (save("P", "GIF", interlace=True, transparency=3), 3),
    "gif-animated": (animation("GIF"), 3),
    **{f"avif-{m}": (save(m, "AVIF", speed=10), len(m)) for m in ("RGB", "RGBA")},
    "avif-animated": (animation("AVIF", speed=10), 3),
    "jpeg-L": (save("L", "JPEG", progressive=True), 1),
    "jpeg-420": (save("RGB", "JPEG", progressive=True), 3),
    "jpeg-444": (save("RGB", "JPEG", progressive=True, subsampling=0), 3),
    "jpeg-CMYK": (save("CMYK", "JPEG"), 3),
}
