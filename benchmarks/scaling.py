"""Whether time and memory a sample stay flat on ten times as many distinct files.

The copies are shifted and encoded again, so they differ in bytes and in pixels. That changes their
size too, so the fair comparison is of one copy of each file with ten.
"""

from __future__ import annotations

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from common import Report, Setting, main, median_of

from headrace import Error
from headrace._codecs.base import Pixels
from headrace._codecs.images import encode_jpeg
from headrace.cli._bench import contest, data
from headrace.cli._terminal import print_table, say

COPIES = 10


def shifted(images: Iterator[Pixels]) -> Iterator[Pixels]:
    # Each lies the same way across the old 8x8 blocks, so that all take about as many bytes.
    for image, copy in ((image, copy) for image in images for copy in range(COPIES)):
        yield np.roll(image, (3 + 16 * copy, 5 + 16 * copy), (0, 1))


def run(setting: Setting) -> Report:
    copies = data.write_images(
        shifted(data.decoded(setting.files)),
        COPIES * len(setting.files),
        functools.partial(encode_jpeg, quality=95, subsampling="444"),
        setting.scratch / "copies",
        ".jpg",
    )
    sets = {"original": setting.files, "1 copy": copies[::COPIES], f"{COPIES} copies": copies}
    sizes = {name: data.survey(files)[0] for name, files in sets.items()}
    job = {"workload": "train", "batch_size": 64, "cores": []}
    job |= {"threads": setting.threads, "seconds": setting.seconds}

    rounds = defaultdict(list)
    rows = (contest.FIRST_EPOCH, contest.INDEXED)
    for _, row, name in itertools.product(range(setting.rounds), rows, sets):
        try:
            result = contest.launch(row, None, {**job, "files": sets[name]}, setting.scratch)
        except contest.NoResult as failure:
            raise Error(str(failure)) from None
        rounds[row, name].append(result)

    cases = []
    for (row, name), results in rounds.items():
        result, files = median_of(results, "cpu_ms_per_sample"), len(sets[name])
        index = result["index"]
        # An endless first epoch stores each file many times, so only its ratio means anything.
        indexed_bytes = sizes[name] if row is contest.INDEXED else index["file_bytes"]
        cases.append(
            {
                "epoch": row.name,
                "set": name,
                "files": files,
                "mean_file_kb": sizes[name] / files / 1000,
                **{key: result[key] for key in ("samples_per_second", "cpu_ms_per_sample")},
                "peak_memory_mb": result["peak_memory_mb"],
                "index_share": index["bytes"] / max(indexed_bytes, 1),
                "hit_rate": index["hit_rate"],
            }
        )
    return {"cases": cases}


COLUMNS = {
    "epoch": ("", ""),
    "set": ("", ""),
    "files": ("files", ","),
    "mean_file_kb": ("kB each", ".0f"),
    "samples_per_second": ("samples/s", ",.0f"),
    "cpu_ms_per_sample": ("CPU ms/sample", ".3f"),
    "peak_memory_mb": ("peak MB", ".0f"),
    "index_share": ("index/JPEGs", ".2%"),
    "hit_rate": ("hits", ".1%"),
}


def show(report: Report) -> None:
    say(f"train at batch 64 on {report['threads']} threads, each run in a process of its own:")
    rows = [
        [f"{case[key]:{spec}}" for key, (_, spec) in COLUMNS.items()] for case in report["cases"]
    ]
    print_table([[heading for heading, _ in COLUMNS.values()], *rows], range(2, len(COLUMNS)))


if __name__ == "__main__":
    main(__doc__, run, show)
