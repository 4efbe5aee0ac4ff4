"""The formats of data sets that commands know: how each is told, and how it is read."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from headrace._errors import DataError
from headrace.cli import _readings as read
from headrace.cli._arguments import UsageError
from headrace.cli._place import Place, head_of
from headrace.cli._terminal import complain


class Format(NamedTuple):
    name: str
    ending: str  # a regular expression for the end of a file's name
    mark: bytes  # one for its first bytes
    read: Callable[[Place, list[str]], read.Reading]
    annotates: bool = False  # its ending is not enough, and it outweighs the files that it names

    def names(self, path: str) -> bool:
        return bool(re.search(rf"(?i)({self.ending})$", path))

    def marks(self, head: bytes) -> bool:
        return bool(re.match(self.mark, head, re.DOTALL))


_IMAGES = r"\.(jpe?g?|jfif|png|bmp|tiff?|p[nbgp]m|jp2|j2k|webp|gif|avif)"
_IMAGE = rb"\xff\xd8\xff|\x89PNG|BM|II[*+]\0|MM\0[*+]|P[1-6]\s|RIFF....WEBP|GIF8|....ftypavi"
_IMAGE += rb"|....jP  |\xff\x4f\xff\x51"
_SOUNDS = r"\.(wav|flac|og[ga]|opus|mp3|m4a|aac|aiff?|au|sph)"
_SOUND = rb"RIFF....WAVE|RF64|fLaC|OggS|ID3|\xff[\xf2\xf3\xfa\xfb]|FORM|....ftypM4A"
_VIDEOS = r"\.(mp4|m4v|mov|mkv|webm|avi|mpe?g|ts|flv)"
_VIDEO = rb"....ftyp|\x1a\x45\xdf\xa3|RIFF....AVI "
_TFRECORDS = r"(\.tfrec(ords?)?|\.records?|-\d{5}-of-\d{5})(\.gz)?"

FORMATS = [
    Format("images", _IMAGES, _IMAGE, read.images),
    Format("audio", _SOUNDS, _SOUND, read.audio),
    Format("video", _VIDEOS, _VIDEO, read.video),
    Format("numpy", r"\.npy", rb"\x93NUMPY", read.numpy),
    Format("fits", r"\.(fits?|fts)(\.gz|\.fz)?", rb"SIMPLE  =", read.fits),
    Format("parquet", r"\.(parquet|pq)", rb"PAR1", read.parquet),
    Format("recordio", r"\.rec(\.gz)?", rb"\x0a\x23\xd7\xce", read.recordio),
    Format("lmdb", r"(/data\.mdb|\.lmdb)", rb".{16}\xde\xc0\xef\xbe", read.lmdb),
    Format("webdataset", r"\.(tar|tgz|tar\.gz)", rb".{257}ustar", read.webdataset),
    Format("tfrecord", _TFRECORDS, rb"....\0\0\0\0....\x0a", read.tfrecord),
    Format("nemo", r"\.jsonl?", rb'.*"audio_filepath"', read.nemo, True),
    Format("coco", r"\.json(\.gz)?", rb'.*"(images|annotations)"\s*:\s*\[', read.coco, True),
    Format("list", r"\.(txt|csv|tsv|lst)", rb"[^\0]*$|\xff\xfe|\xfe\xff", read.images),
]
BY_NAME = {one.name: one for one in FORMATS}
_LIST, _MEDIA = FORMATS[-1], FORMATS[:3]
_LISTED = FORMATS[:5]  # what a list may name
_SAMPLES = [one for one in FORMATS[:-1] if not one.annotates]
_MOST_ANNOTATIONS = 20


def medium_of(head: bytes) -> Format | None:
    return next((one for one in _MEDIA if one.marks(head)), None)


def recognise(place: Place, name: str | None) -> tuple[Format, read.Reading]:
    """`name` is the format that the user gave, if any."""
    known = BY_NAME[name] if name else None
    if not place.first_files:
        raise DataError(f"there are no files in {place.path}.", place.path)
    found = known or (_of_folder(place) if place.is_folder else _of_file(place.first_files[0]))
    if found is None:
        raise UsageError(
            f"cannot tell what {place.path} holds. Name it with --format: {', '.join(BY_NAME)}."
        )
    if found is _LIST:
        if place.is_folder:
            raise UsageError(f"--format list needs the list itself, and {place.path} is a folder.")
        listing = read.listing_of(place, [])
        listed = _commonest([listing.path(n) for n in range(min(len(listing), 100))], _LISTED)
        return found, (listed or found).read(place, [])
    if found.annotates and place.is_folder:
        files = _annotations(place, found)
    else:
        files = _files_of(place, found)
    if not files:
        raise DataError(f"there are no files of the format {found.name} in {place.path}.")
    return found, found.read(place, files)


def _files_of(place: Place, kind: Format) -> list[str]:
    files, others = [], Counter[str]()
    for path in place.files():
        if kind.names(path) or not place.is_folder:
            files.append(path)
        elif other := _commonest([path], _SAMPLES):
            others[other.name] += 1
    for name, count in others.items():
        told = f"{count:,} file{'s' * (count > 1)} of the format {name}"
        complain(f"warning: {told} left out. Pass --format {name} for those.")
    return files


def _of_file(path: str) -> Format | None:
    named = next((x for x in FORMATS if x.names(path) and not x.annotates), None)
    head = b"" if named else head_of(path)
    # JSON may be in UTF-16.
    text = head.replace(b"\0", b"")
    return named or next((x for x in FORMATS if x.marks(text if x.annotates else head)), None)


def _of_folder(place: Place) -> Format | None:
    annotated = next((x for x in FORMATS if x.annotates and _annotations(place, x)), None)
    return annotated or _commonest(place.first_files, _SAMPLES)


def _annotations(place: Place, kind: Format) -> list[str]:
    top = place.path.rstrip("/")
    near = [x for x in place.first_files if x.rpartition("/")[0] in (top, f"{top}/annotations")]
    named = [x for x in near if kind.names(x)][:_MOST_ANNOTATIONS]
    return [x for x in named if _of_file(x) is kind]


def _commonest(paths: list[str], among: list[Format]) -> Format | None:
    counts = Counter(next((x for x in among if x.names(path)), None) for path in paths)
    return next((one for one, _ in counts.most_common() if one), None)
