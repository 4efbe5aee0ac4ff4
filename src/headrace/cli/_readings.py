"""For each format, the reader's call that gives all its samples.

Each function takes the place that the user named, and the files found there; none for a list.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from headrace import Pipeline, fn
from headrace._errors import DataError
from headrace._readers import storage
from headrace._readers.listing import Listing, list_files
from headrace.cli._arguments import UsageError
from headrace.cli._place import Place, scan

# Nodes by what they are: "content" for encoded bytes or else "decoded", and any of "label",
# "label_text", "boxes", "mask", "points", "rate", "frame" and "times".
Parts = dict[str, Any]

_CLIP_FRAMES = 16
# The usual names of fields, the likeliest first.
_CONTENT = [
    "encoded|raw$",
    "^(image|img|audio|video)$",
    "(jpe?g|png|webp|wav|flac|mp3|ogg|mp4)$",
    "image(?!/|_(id|class|label|name|path))|pixel",
]
_LABEL = "^(labels?|cls|class|target)$", "class/label$", "(label|class)$"


class Reading(NamedTuple):
    parts: Callable[..., Parts]  # takes the arguments that all readers share
    kind: str = ""  # "image", "audio", "video" or "array"; empty if the content must tell
    listing: Listing | None = None  # for its labels, where the reader gives none
    fields: Sequence[str] = ()  # that were chosen: the samples' and the labels'


def _named(reader: Callable[..., Any], *names: str, **given: Any) -> Callable[..., Parts]:
    def parts(**options: Any) -> Parts:
        outputs = reader(**given, **options)
        several = isinstance(outputs, list | tuple)
        return dict(zip(names, outputs if several else [outputs], strict=False))

    return parts


def listing_of(place: Place, files: list[str]) -> Listing:
    """A file's class is the folder that it is in, just below the place."""
    if not files:
        return list_files(file_list=place.path, file_root=place.root)
    if not place.is_folder:
        return list_files(files=files, labels=[0] * len(files))
    start = len(place.path.rstrip("/")) + 1
    names = sorted(path[start:] for path in files)
    folders = [name.partition("/")[0] if "/" in name else "" for name in names]
    # An empty folder takes a label too, as it does in `fn.readers.file`.
    classes = (scan(place.path)[1] if any(folders) else []) + [""] * ("" in folders)
    numbers = {name: label for label, name in enumerate(classes)}
    found = list_files(file_root=place.path, files=names, labels=[numbers[x] for x in folders])
    return Listing(found.root, found.names, found.offsets, found.labels, tuple(classes))


def _paths(listing: Listing) -> list[str]:
    return [listing.path(index) for index in range(len(listing))]


def _encoded(kind: str, place: Place, files: list[str]) -> Reading:
    listing = listing_of(place, files)
    given: dict[str, Any] = {"file_list": place.path, "file_root": place.root}
    if files:
        given = {"files": _paths(listing), "labels": listing.labels}
    return Reading(_named(fn.readers.file, "content", "label", **given), kind, listing)


images = functools.partial(_encoded, "image")
audio = functools.partial(_encoded, "audio")


def video(place: Place, files: list[str]) -> Reading:
    """In clips, so that no whole video is ever in memory."""
    listing = listing_of(place, files)
    parts = _named(
        fn.readers.video,
        *("decoded", "label", "frame", "times"),
        device="cpu",
        filenames=_paths(listing),
        labels=listing.labels[:, 0].astype(int).tolist(),
        sequence_length=_CLIP_FRAMES,
        pad_sequences=True,
        adjust_orientation=True,
        enable_frame_num=True,
        enable_timestamps=True,
    )
    return Reading(parts, "video", listing)


def numpy(place: Place, files: list[str]) -> Reading:
    listing = listing_of(place, files)
    return Reading(_named(fn.readers.numpy, "decoded", files=_paths(listing)), "array", listing)


def fits(place: Place, files: list[str]) -> Reading:
    listing = listing_of(place, files)
    reader = functools.partial(
        _named, fn.experimental.readers.fits, "decoded", files=_paths(listing)
    )
    if place.field and not place.field.isdecimal():
        raise UsageError("for FITS files, --field is the number of an HDU, from 1.")
    units = [int(place.field)] if place.field else [1, 2]
    return Reading(_first_that_works([reader(hdu_indices=[n]) for n in units]), "array", listing)


def first_samples(parts: Callable[..., Parts], name: str) -> list[tuple[Any, str]]:
    """That part of the good ones among the first few samples, each with its layout."""
    pipe = Pipeline(4, 1, prefetch_queue_depth=1, on_error="skip")
    pipe._ledger.warns = False
    with pipe:
        nodes = parts()
        pipe.set_outputs(nodes[name], *nodes.values())
    with contextlib.closing(pipe):
        outputs = pipe._step() or pipe._step() or pipe._step()
    return [(x.at(row), x.layout()) for x in outputs[:1] for row in range(len(x))]


def _first_that_works(choices: Sequence[Callable[..., Parts]]) -> Callable[..., Parts]:
    for parts in choices[:-1]:
        with contextlib.suppress(DataError):
            if any(x.size for x, _ in first_samples(parts, next(iter(parts())))):
                return parts
    return choices[-1]


def _choose(place: Place, contents: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The field with the samples, and that with their labels if there is one."""
    for option, given, names in (("field", place.field, contents), ("label", place.label, labels)):
        if given and given not in names:
            raise UsageError(f"--{option} {given!r} is none of these: {', '.join(names)}.")
    if not contents:
        raise DataError(f"{place.path} has no field that can be read.", place.path)

    def best(names: Sequence[str], ranked: Sequence[str]) -> str | None:
        return next((x for one in ranked for x in names if re.search(one, x, re.I)), None)

    content = place.field or best(contents, _CONTENT) or contents[0]
    label = place.label or best([x for x in labels if x != content], _LABEL)
    return [content, label] if label else [content]


def parquet(place: Place, files: list[str]) -> Reading:
    from headrace._readers.parquet import Header

    forms = Header.read(files[0]).readable()
    contents = sorted(forms, key=lambda name: forms[name].kind not in ("file", "bytes"))
    columns = _choose(place, contents, [x for x in forms if forms[x].kind == "numbers"])
    given = {"paths": files, "columns": columns, "file_root": place.root}
    return Reading(_named(fn.readers.parquet, "content", "label", **given), fields=columns)


def tfrecord(place: Place, files: list[str]) -> Reading:
    from headrace._readers.tfrecord import INT64, STRING, features_of

    found = features_of(files[:1])
    contents = sorted(found, key=lambda name: found[name].dtype != STRING)
    chosen = _choose(place, contents, [x for x in found if found[x].dtype == INT64])
    # The object detection API's features.
    corners = [f"image/object/bbox/{x}" for x in ("xmin", "ymin", "xmax", "ymax")]
    corners = corners if found.keys() >= set(corners) else []
    if corners and not place.label and "image/object/class/label" in found:
        chosen[1:] = ["image/object/class/label"]
    features = {name: found[name] for name in chosen + corners}
    features |= {x: found[x]._replace(fixed=False) for x in chosen[1:] + corners if corners}

    def parts(**options: Any) -> Parts:
        record = fn.readers.tfrecord(path=files, features=features, **options)
        made = dict(zip(("content", "label"), (record[name] for name in chosen), strict=False))
        return made | (
            {"boxes": fn.stack(*(record[x] for x in corners), axis=1)} if corners else {}
        )

    return Reading(parts, fields=chosen)


def webdataset(place: Place, files: list[str]) -> Reading:
    from headrace._readers.webdataset import extensions_of

    found = list(extensions_of(files))
    content, *label = _choose(place, found, found)
    if not place.field and content.lower() in (pictures := ("jpg", "jpeg", "png", "webp")):
        content = ";".join(x for x in found if x.lower() in pictures)
    chosen = [content, *label]
    parts = _named(fn.readers.webdataset, "content", "label_text", paths=files, ext=chosen)
    return Reading(parts, fields=chosen)


def recordio(place: Place, files: list[str]) -> Reading:
    return Reading(_named(fn.readers.mxnet, "content", "label", path=files))


def lmdb(place: Place, files: list[str]) -> Reading:
    """Caffe's records, Caffe2's, or plain values."""
    caffes = fn.readers.caffe, fn.readers.caffe2
    choices = [_named(reader, "content", "label", path=files) for reader in caffes]
    return Reading(_first_that_works([*choices, _named(fn.readers.lmdb, "content", path=files)]))


def nemo(place: Place, files: list[str]) -> Reading:
    given = {"manifest_filepaths": files, "read_text": False, "downmix": False}
    return Reading(_named(fn.readers.nemo_asr, "decoded", "rate", **given), "audio")


def coco(place: Place, files: list[str]) -> Reading:
    if len(files) > 1:
        raise UsageError(f"name one of these annotation files: {', '.join(files)}.")
    names = "content", "boxes", "label", "mask", "points"
    given = {"annotations_file": files[0], "ltrb": True, "pixelwise_masks": True, "keypoints": True}
    root = place.root or _images_of(files[0])
    return Reading(_named(fn.readers.coco, *names, file_root=root, **given), "image")


def _images_of(annotations: str) -> str:
    """The first of the usual folders that has any of the first images."""
    folder = storage.folder_of(annotations)
    with contextlib.closing(Pipeline(1, 1)) as pipe:
        with pipe:
            pipe.set_outputs(fn.readers.coco(annotations_file=annotations, name="it")[0])
        data = pipe._built().readers()["it"].data
    names = [data.name(n).removeprefix(f"{folder}/") for n in range(min(data.size, 5))]
    split = annotations.rpartition("/")[2].partition(".")[0].rpartition("_")[2]
    usual = [
        storage.locate(inner, outer) if inner else outer
        for outer in (folder, storage.folder_of(folder))
        for inner in ("", "images", split, f"images/{split}", "data")
    ]
    for root in usual:
        if any(storage.exists(storage.locate(name, root)) for name in names):
            return root
    raise UsageError(
        f"cannot find the images of {annotations}, such as {names[0]}. Name their folder with "
        "--file-root."
    )
