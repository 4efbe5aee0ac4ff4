"""The train workload behind each reader, as a share of its speed behind readers.file.

The JPEGs are packed into each format first, which takes the packages of the `test` group.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import statistics
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from common import Report, Setting, consume, main, warm_pipeline

from headrace import fn, tfrecord
from headrace.cli._terminal import print_table, say

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
records = importlib.import_module("support.records")

# Takes a reader's options, and gives encoded images and labels.
Read = Callable[..., Any]
FILE_READER = fn.readers.file


def as_files(files: list[Path], place: Path) -> Read:
    return lambda **options: FILE_READER(files=files, **options)


def as_tfrecord(files: list[Path], place: Path) -> Read:
    rows = ({"image": [file.read_bytes()], "label": [i]} for i, file in enumerate(files))
    path, _ = records.write_tfrecord(place, map(records.example, rows))
    features = {
        "image": tfrecord.FixedLenFeature((), tfrecord.string, ""),
        "label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
    }
    return lambda **options: fn.readers.tfrecord(path=path, features=features, **options).values()


def as_recordio(files: list[Path], place: Path) -> Read:
    path, _ = records.write_recordio(place, [(x.read_bytes(), i) for i, x in enumerate(files)])
    return lambda **options: fn.readers.mxnet(path=path, **options)


def as_webdataset(files: list[Path], place: Path) -> Read:
    members = [
        [(f"{i}.cls", b"%04d" % i), (f"{i}.jpg", x.read_bytes())] for i, x in enumerate(files)
    ]
    path, _ = records.write_tar(place, [member for pair in members for member in pair])
    return lambda **options: fn.readers.webdataset(paths=path, ext=["jpg", "cls"], **options)


def in_lmdb(reader: Read, value: Callable[[bytes, int], bytes]) -> Callable[..., Read]:
    def pack(files: list[Path], place: Path) -> Read:
        path = records.write_lmdb(place, [value(x.read_bytes(), i) for i, x in enumerate(files)])
        return lambda **options: reader(path=path, **options)

    return pack


def as_parquet(files: list[Path], place: Path) -> Read:
    arrow, parquet = map(importlib.import_module, ("pyarrow", "pyarrow.parquet"))
    images = [{"bytes": file.read_bytes(), "path": file.name} for file in files]
    table = arrow.table({"image": images, "label": range(len(files))})
    parquet.write_table(table, place, row_group_size=100)
    return lambda **options: fn.readers.parquet(paths=place, columns=["image", "label"], **options)


def as_coco(files: list[Path], place: Path) -> Read:
    size, box = {"width": 100, "height": 100}, {"category_id": 1, "bbox": [1, 1, 50, 50]}
    document = {
        "images": [{"id": i, "file_name": str(x.absolute()), **size} for i, x in enumerate(files)],
        "annotations": [{"id": i, "image_id": i // 7, **box} for i in range(7 * len(files))],
        "categories": [{"id": 1, "name": "thing"}],
    }
    place.write_text(json.dumps(document))
    return lambda **options: fn.readers.coco(file_root="/", annotations_file=place, **options)[:2]


FORMATS: dict[str, Callable[[list[Path], Path], Read]] = {
    "file": as_files,
    "tfrecord": as_tfrecord,
    "mxnet": as_recordio,
    "webdataset": as_webdataset,
    "lmdb": in_lmdb(fn.readers.lmdb, lambda image, _: image),
    "caffe": in_lmdb(
        fn.readers.caffe, lambda image, i: records.message("Datum", data=image, label=i)
    ),
    "caffe2": in_lmdb(fn.readers.caffe2, lambda image, i: records.tensors(image, np.int32([i]))),
    "parquet": as_parquet,
    "coco": as_coco,
}


def measure(setting: Setting, read: Read) -> tuple[float, float]:
    """Samples a second, and a second of CPU time."""
    with mock.patch.object(fn.readers, "file", lambda files, **options: read(**options)):
        pipe = warm_pipeline(setting)
    with contextlib.closing(pipe):
        run = consume(pipe, setting.seconds)
    return run.speed, run.samples / run.cpu_seconds


def run(setting: Setting) -> Report:
    files = [*map(Path, setting.files)]
    readers = {name: pack(files, setting.scratch / f"as-{name}") for name, pack in FORMATS.items()}
    # The readers take turns, so that a change in the machine's load meets them all.
    rounds = [[measure(setting, read) for read in readers.values()] for _ in range(setting.rounds)]
    report = {}
    for place, name in enumerate(readers):
        report[name] = {
            "samples_a_second": statistics.median(one[place][0] for one in rounds),
            "share": statistics.median(one[place][0] / one[0][0] for one in rounds),
            "share_by_cpu_time": statistics.median(one[place][1] / one[0][1] for one in rounds),
        }
    return {"readers": report}


def show(report: Report) -> None:
    say(f"The train workload at batch 64 on {report['threads']} threads, against readers.file:")
    rows = [["", "samples/s", "share", "by CPU time"]]
    for name, figures in report["readers"].items():
        speed, *shares = figures.values()
        rows.append([f"readers.{name}", f"{speed:,.0f}", *(f"{share:.0%}" for share in shares)])
    print_table(rows, right=range(1, 4))


if __name__ == "__main__":
    main(__doc__, run, show)
