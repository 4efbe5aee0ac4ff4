"""The first page of a TIFF or BigTIFF. libtiff decompresses it, and the tags are applied here."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._codecs.base import (
    ANY_DATA,
    CodecError,
    DeepSamples,
    Header,
    Pixels,
    blank,
    cannot_hold,
    library,
    require,
)
from headrace._codecs.colour import cmyk_to_rgb, look_up, select, to_8_bits
from headrace._codecs.tags import ORIENTATION, Directory

_WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC = 256, 257, 258, 259, 262
_STRIP_STARTS, _SAMPLES, _STRIP_ROWS, _STRIP_SIZES, _PLANAR = 273, 277, 278, 279, 284
_PALETTE_COLOURS, _TILE_WIDTH, _TILE_HEIGHT, _TILE_STARTS, _TILE_SIZES = 320, 322, 323, 324, 325
_EXTRA_SAMPLES, _SAMPLE_FORMAT, _JPEG_TABLES, _DEPTH, _TILE_DEPTH = 338, 339, 347, 32997, 32998

_WHITE_IS_ZERO, _GREY, _RGB, _PALETTE, _CMYK, _YCBCR, _LAB = 0, 1, 2, 3, 5, 6, 8
_LEAST_SAMPLES = {_WHITE_IS_ZERO: 1, _GREY: 1, _RGB: 3, _PALETTE: 1, _CMYK: 4, _YCBCR: 3, _LAB: 3}
_KINDS = {1: "u", 2: "i", 3: "f", 4: "u"}
_JPEG = (6, 7)
_PREMULTIPLIED = 1
# The most that a byte can expand to: none, LZW, Deflate (twice) and PackBits.
_MAX_RATIO = {1: 1, 5: 4096, 8: 1032, 32946: 1032, 32773: 64}
_MAX_TILE_PIXELS = 1 << 24  # of a tile that is larger than the image


class _Form(NamedTuple):
    tags: Directory
    height: int
    width: int
    samples: int
    bits: int
    photometric: int
    compression: int
    planar: bool
    kind: str  # NumPy's letter for the samples

    @property
    def channels(self) -> int:
        return 3 if self.photometric in (_PALETTE, _YCBCR, _LAB) else self.samples


def _form(data: memoryview) -> _Form:
    tags = Directory(data)
    samples, depths = tags.value(_SAMPLES, 1), tags.values(_BITS) or (1,)
    photometric = tags.value(_PHOTOMETRIC, _RGB if samples >= 3 else _GREY)
    height, width, bits = tags.value(_HEIGHT, 0), tags.value(_WIDTH, 0), depths[0]
    if height <= 0 or width <= 0:
        raise CodecError("damaged", "its tags give no size")
    if photometric not in _LEAST_SAMPLES:
        raise CodecError("unsupported", f"it is a TIFF in colour space {photometric}")
    if not _LEAST_SAMPLES[photometric] <= samples < 65536:
        raise CodecError("damaged", f"{samples} samples a pixel do not suit its colour space")
    if (kind := _KINDS.get(tags.value(_SAMPLE_FORMAT, 1))) is None:
        raise CodecError("unsupported", "it is a TIFF of complex samples")
    if kind == "f" and photometric not in (_GREY, _RGB):
        raise CodecError("unsupported", "it has floating-point samples, but is not grey or RGB")
    deepest = 16 if photometric == _PALETTE else 32
    if (
        not (bits in (16, 32, 64) if kind == "f" else 0 < bits <= deepest)
        or len(set(depths[:samples])) > 1
    ):
        raise CodecError("unsupported", f"it is a TIFF with samples of {depths[:4]} bits")
    if tags.value(_DEPTH, 1) != 1 or tags.value(_TILE_DEPTH, 1) != 1:
        raise CodecError("unsupported", "it is a TIFF volume")
    compression, planar = tags.value(_COMPRESSION, 1), samples > 1 and tags.value(_PLANAR, 1) == 2
    return _Form(tags, height, width, samples, bits, photometric, compression, planar, kind)


def read_header(data: memoryview) -> Header:
    form = _form(data)
    # Chroma may be subsampled, so only luma is sure to be there.
    samples = 1 if form.photometric == _YCBCR else form.samples
    ratio = _MAX_RATIO.get(form.compression)
    if ratio and form.height * form.width * samples * form.bits > 8 * ratio * len(data):
        raise cannot_hold(len(data), form.height, form.width)
    return Header("tiff", form.height, form.width, form.channels, form.tags.orientation())


def _check_segments(data: memoryview, form: _Form) -> None:
    """Check that each strip or tile is there, since libtiff makes up missing ones."""
    tags = form.tags
    columns = tags.value(_TILE_WIDTH, form.width)
    rows = tags.value(_TILE_HEIGHT, min(tags.value(_STRIP_ROWS, form.height), form.height))
    if min(rows, columns) <= 0 or rows * columns > max(
        _MAX_TILE_PIXELS // form.samples, 4 * form.height * form.width
    ):
        raise CodecError("damaged", f"its strips or tiles claim {rows}x{columns} pixels")
    count = -(-form.height // rows) * -(-form.width // columns) * form.samples**form.planar
    starts = tags.values(_TILE_STARTS) or tags.values(_STRIP_STARTS)
    sizes = tags.values(_TILE_SIZES) or tags.values(_STRIP_SIZES)
    if len(starts) < count and form.compression != 6:
        raise CodecError("damaged", f"it lists {len(starts)} of its {count} strips or tiles")
    require(data, max(map(sum, zip(starts, sizes, strict=False)), default=0), "its pixels")
    tags.values(_JPEG_TABLES)  # libtiff would go on without them


def _retagged(data: memoryview, form: _Form, changes: dict[int, int]) -> memoryview | bytearray:
    if all(form.tags.value(tag, value) == value for tag, value in changes.items()):
        return data
    copy = bytearray(data)
    for tag, value in changes.items():
        form.tags.overwrite(copy, tag, value)
    return copy


def _rendered(data: memoryview, form: _Form, photometric: int) -> Pixels:
    """Return libtiff's conversion, kept from flipping it or multiplying by alpha.

    It is RGBA, but newer imagecodecs give JPEG strips in their own channels.
    """
    changes = {ORIENTATION: 1, _EXTRA_SAMPLES: _PREMULTIPLIED, _PHOTOMETRIC: photometric}
    stored = _retagged(data, form, changes)
    try:
        library().tiff_decode(stored, asrgb=True, out=(out := blank(form.height, form.width, 4)))
    except ValueError:
        if form.compression not in _JPEG or form.samples > 4:
            raise
        out = blank(form.height, form.width, form.samples)
        if form.planar:
            out = out.reshape(form.samples, form.height, form.width)
        library().tiff_decode(stored, asrgb=True, out=out)
        return out.transpose(1, 2, 0) if form.planar else out
    return out


def _samples(data: memoryview, form: _Form) -> NDArray[Any]:
    """Return the samples as they are stored. imagecodecs would render some colour spaces."""
    if form.compression in _JPEG:
        if form.samples > 4 or form.bits != 8:
            raise CodecError("unsupported", "its JPEG strips have more than four 8-bit samples")
        pixels = _rendered(data, form, _RGB if form.samples > 2 else _GREY)
        last = pixels.shape[2] - 1
        return select(pixels, (0, last) if form.samples == 2 else range(form.samples))
    out = blank(form.height, form.width, form.samples, form.bits)
    if form.kind == "f":
        out = np.empty(out.shape, f"f{form.bits // 8}")
    out.fill(0)  # libtiff leaves the end of some damaged strips unwritten
    if form.planar:
        out = out.reshape(form.samples, form.height, form.width)
    # Signed samples are read by their bits, as in DALI.
    dtype = "?" if form.bits == 1 else f"{form.kind}{out.itemsize}"
    changes = {_PHOTOMETRIC: _GREY} if form.photometric == _CMYK else {}
    library().tiff_decode(_retagged(data, form, changes), out=out.view(dtype))
    return out.transpose(1, 2, 0) if form.planar else out


def _palette(form: _Form) -> Pixels:
    colours = np.array(form.tags.values(_PALETTE_COLOURS), np.int64)
    if len(colours) != 3 << form.bits:
        raise CodecError("damaged", "its palette is missing or has the wrong size")
    # Some writers put 8-bit colours in the 16-bit table.
    return to_8_bits(colours.reshape(3, -1).T, 16 if colours.max() > 255 else 8)


def decode(data: memoryview, header: Header, colour: int) -> Pixels:
    form = _form(data)
    if form.kind == "f":
        raise CodecError(
            "unsupported",
            "it is a TIFF of floating-point samples, which need another `dtype` than uint8",
        )
    _check_segments(data, form)
    if form.photometric in (_YCBCR, _LAB):
        return select(_rendered(data, form, form.photometric), (0, 1, 2))
    samples = _samples(data, form)
    if form.photometric == _PALETTE:
        return look_up(_palette(form), samples[..., 0])
    if form.photometric == _RGB and form.bits == 16:
        samples = (samples.astype(np.uint32) + 128) // 257  # DALI rounds in this one case
        pixels = samples.astype(np.uint8)
    else:
        pixels = to_8_bits(samples, form.bits)
    if form.photometric == _WHITE_IS_ZERO:
        pixels[..., 0] = ~pixels[..., 0]
    if form.photometric == _CMYK and colour != ANY_DATA:
        return cmyk_to_rgb(pixels)
    return pixels


def indices(data: memoryview, header: Header) -> NDArray[Any] | None:
    """Grey of under 8 bits counts as a palette, so that its values are not stretched."""
    form = _form(data)
    shallow = form.photometric in (_GREY, _WHITE_IS_ZERO) and form.bits < 8
    if form.photometric != _PALETTE and not shallow:
        return None
    _check_segments(data, form)
    values = _samples(data, form)[..., 0]
    return values ^ (2**form.bits - 1) if form.photometric == _WHITE_IS_ZERO else values


def is_deep(data: memoryview) -> bool:
    form = _form(data)
    return form.bits > 8 and form.photometric not in (_PALETTE, _YCBCR, _LAB)


def deep_samples(data: memoryview, header: Header) -> DeepSamples:
    form = _form(data)
    _check_segments(data, form)
    samples = _samples(data, form)
    if form.photometric == _WHITE_IS_ZERO:
        samples[..., 0] ^= 2**form.bits - 1
    return DeepSamples(samples, form.bits, form.photometric == _CMYK)
