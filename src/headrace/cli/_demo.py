"""`headrace demo`: the ResNet-50 training pipeline, timed, and a picture of what it gives."""

from __future__ import annotations

import argparse
import math
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from headrace import Pipeline, fn, pipeline_def, types
from headrace._codecs.images import encode_png
from headrace._machine import usable_cores
from headrace.cli import _arguments
from headrace.cli._arguments import UsageError
from headrace.cli._scenes import write_scenes
from headrace.cli._terminal import print_json, say

_BATCH = 64
_MEAN = [123.7, 116.3, 103.5]
_STD = [58.4, 57.1, 57.4]
# Taken before the clock starts, so that what was prefetched until then is not counted.
_WARM_UP_BATCHES = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    data = parser.add_mutually_exclusive_group()
    data.add_argument(
        "--data",
        type=_arguments.folder,
        metavar="DIR",
        help="images in one subfolder for each class (default: a small generated set)",
    )
    data.add_argument(
        "--save-data", type=Path, metavar="DIR", help="keep the generated set, in this new folder"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("headrace-demo.png"),
        metavar="PNG",
        help="where to save the contact sheet (default: %(default)s)",
    )
    parser.add_argument(
        "--seconds", type=_arguments.seconds, default=3, help="time to run (default: %(default)s)"
    )


def run(args: argparse.Namespace) -> int:
    _check_destinations(args.output, args.save_data)
    with tempfile.TemporaryDirectory(prefix="headrace-demo-") as scratch:
        root = args.data or args.save_data or Path(scratch)
        if not args.data:
            write_scenes(root)
        threads = usable_cores()
        with closing(_train(str(root), num_threads=threads)) as pipe:
            pipe.build()
            files = pipe.reader_meta("Reader")["epoch_size"]
            if not args.json:
                source = f"images in {root}" if args.data else "generated images"
                say(f"The ResNet-50 training pipeline, on {files:,} {source}:")
                say("read, decode, random crop, resize to 224x224, random flip, normalise.")
            first_batch = pipe.run()[0].as_array()[:files]
            samples, seconds = _time(pipe, args.seconds)
    args.output.write_bytes(encode_png(_contact_sheet(first_batch)))

    if args.json:
        print_json(
            {
                "data": str(root) if args.data or args.save_data else None,
                "generated": not args.data,
                "files": files,
                "batch_size": _BATCH,
                "threads": threads,
                "samples": samples,
                "seconds": seconds,
                "samples_per_second": samples / seconds,
                "contact_sheet": str(args.output.absolute()),
            }
        )
        return 0
    say(f"Speed: {samples / seconds:,.0f} images a second (threads: {threads}, batch: {_BATCH}).")
    if not args.data:
        say("This speed is from generated images. For photographs, run: headrace demo --data DIR")
    if args.save_data:
        say(f"Generated images: {args.save_data.absolute()}")
    say(f"Contact sheet of one augmented batch: {args.output.absolute()}")
    return 0


@pipeline_def(batch_size=_BATCH, device_id=None, seed=1)
def _train(root: str) -> Any:
    jpegs, labels = fn.readers.file(
        file_root=root, random_shuffle=True, pad_last_batch=True, name="Reader"
    )
    images = fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1.0])
    images = fn.resize(images, size=(224, 224))
    images = fn.crop_mirror_normalize(
        images, mirror=fn.random.coin_flip(), dtype=types.FLOAT, mean=_MEAN, std=_STD
    )
    return images, labels


def _check_destinations(sheet: Path, data: Path | None) -> None:
    _arguments.check_picture(sheet)
    if data is not None and data.exists() and (not data.is_dir() or any(data.iterdir())):
        raise UsageError(f"--save-data needs a new or empty folder, and {str(data)!r} is in use.")


def _time(pipe: Pipeline, seconds: float) -> tuple[int, float]:
    """Run for about `seconds`. Return the samples given and the time that they took."""
    samples, elapsed = 0, 0.0
    with tqdm(total=100, bar_format="{percentage:3.0f}%|{bar:30}| {desc}", mininterval=0.2) as bar:
        for _ in range(_WARM_UP_BATCHES):
            pipe.run()
        start = time.perf_counter()
        while elapsed < seconds:
            samples += len(pipe.run()[0])
            elapsed = time.perf_counter() - start
            bar.set_description_str(f"{samples:,} images", refresh=False)
            bar.update(min(100, int(100 * elapsed / seconds)) - bar.n)
    return samples, elapsed


def _contact_sheet(batch: NDArray[np.float32], gap: int = 4) -> NDArray[np.uint8]:
    """Undo the normalisation of an NCHW batch, and lay its images out in a grid."""
    count, _, height, width = batch.shape
    columns = math.ceil(math.sqrt(count))
    rows = math.ceil(count / columns)
    sheet = np.full((rows * (height + gap) + gap, columns * (width + gap) + gap, 3), 255, np.uint8)
    for index, image in enumerate(batch):
        top, left = gap + index // columns * (height + gap), gap + index % columns * (width + gap)
        levels = image.transpose(1, 2, 0) * _STD + _MEAN
        sheet[top : top + height, left : left + width] = levels.round().clip(0, 255)
    return sheet
