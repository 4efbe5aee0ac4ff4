"""The benchmark's files: those of a folder, and other kinds made from them."""

from __future__ import annotations

import io
import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from tqdm import tqdm

from headrace import Pipeline, _native, fn
from headrace._codecs.base import Pixels
from headrace._codecs.images import encode_jpeg, encode_png, encode_webp
from headrace._errors import DataError
from headrace._machine import usable_cores
from headrace.cli._arguments import UsageError
from headrace.cli._bench.measure import evenly
from headrace.cli._place import walk

KINDS = {
    "420": "4:2:0 JPEGs",
    "12mp": "12-megapixel JPEGs",
    "progressive": "progressive JPEGs",
    "png": "PNGs",
    "webp": "WebPs",
}
# The formats that all three libraries decode.
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
_MOST_REENCODED = 400
_MOSAICS = 24
_PHONE_SHAPE = (3024, 4032, 3)
_LARGEST_TILE = 1008


def list_files(root: Path, suffixes: tuple[str, ...]) -> list[str]:
    """One list serves every contestant, since each would pick other files from a folder."""
    return [
        os.path.join(folder, name)
        for folder, names in walk(root.absolute())
        for name in names
        if name.lower().endswith(suffixes)
    ]


def list_images(root: Path) -> list[str]:
    if not (files := list_files(root, IMAGE_SUFFIXES)):
        raise DataError(f"{str(root)!r} holds no JPEG, PNG or WebP files.", source=str(root))
    return files


def survey(files: Sequence[str]) -> tuple[int, bool]:
    """Return the files' bytes, and whether any is a JPEG of the kind that gets an index.

    This reads them all: unread, they would cost the first contestant alone a disk access.
    """
    total, indexable = 0, False
    for file in files:
        if not os.path.isfile(file):
            raise DataError(f"{file!r} is a broken link, or not a regular file. Remove it.", file)
        data = np.frombuffer(Path(file).read_bytes(), np.uint8)
        total += len(data)
        if not indexable:
            *_, unusual, others, bad = _native.Samples.from_sequence((data,)).probe_jpegs()
            indexable = not (unusual or others or bad)
    return total, indexable


def decoded(files: Sequence[str]) -> Iterator[Pixels]:
    """The files' RGB pixels, over and over."""
    pipe = Pipeline(batch_size=1)
    with pipe:
        pipe.set_outputs(fn.decoders.image(fn.readers.file(files=list(files))[0]))
    while True:
        yield np.array(pipe.run()[0][0])


def mosaic(images: Iterator[Pixels]) -> Pixels:
    """A picture of a phone's size. Enlarged instead, a photograph would have too few bits."""
    picture = np.empty(_PHONE_SHAPE, np.uint8)
    top = 0
    while top < picture.shape[0]:
        left, bottom = 0, picture.shape[0]
        while left < picture.shape[1]:
            tile = next(images)[:_LARGEST_TILE, :_LARGEST_TILE]
            place = picture[top : top + tile.shape[0], left : left + tile.shape[1]]
            place[:] = tile[: place.shape[0], : place.shape[1]]
            left, bottom = left + tile.shape[1], min(bottom, top + tile.shape[0])
        top = bottom
    return picture


def write_images(
    images: Iterator[Pixels], count: int, encode: Callable[[Pixels], bytes], folder: Path, end: str
) -> list[str]:
    """Write the first `count` images into a new folder, under names that end in `end`."""
    folder.mkdir()
    paths = [folder / f"{number:05}{end}" for number in range(count)]
    threads = min(usable_cores(), 16)
    progress = tqdm(desc="encoding", total=count, unit=" files", leave=False, disable=None)
    with ThreadPoolExecutor(threads) as pool, progress:
        # A few at a time, or all the pixels would be in memory at once.
        for start in range(0, count, 4 * threads):
            some = paths[start : start + 4 * threads]
            encoded = pool.map(encode, itertools.islice(images, len(some)))
            for path, data in zip(some, encoded, strict=True):
                path.write_bytes(data)
            progress.update(len(some))
    return [str(path) for path in paths]


def reencode(files: list[str], kind: str, folder: Path) -> list[str]:
    """Write some of the files again as one of `KINDS`, at quality 90 where it has one."""
    files = evenly(files, _MOST_REENCODED)
    images, count = decoded(files), len(files)
    if kind == "12mp":
        mosaics = map(mosaic, itertools.repeat(images))
        return write_images(mosaics, min(count, _MOSAICS), encode_jpeg, folder, ".jpg")
    encoders: dict[str, tuple[Callable[[Pixels], bytes], str]] = {
        "420": (encode_jpeg, ".jpg"),
        "progressive": (_encode_progressive, ".jpg"),
        "png": (encode_png, ".png"),
        "webp": (_encode_webp, ".webp"),
    }
    encode, ending = encoders[kind]
    return write_images(images, count, encode, folder, ending)


def _encode_webp(image: Pixels) -> bytes:
    return encode_webp(image[:16383, :16383])  # the format's limit


def _encode_progressive(image: Pixels) -> bytes:
    # imagecodecs reads these, but cannot write them.
    try:
        from PIL import Image
    except ImportError:
        raise UsageError("--reencode progressive needs Pillow. Run: pip install pillow") from None
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=90, progressive=True)
    return file.getvalue()
