"""The pipelines that are measured, written as DALI's users write them.

The peers' interpreters load this file too, so it imports nothing of headrace's.
"""

from __future__ import annotations

import importlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]
SMALL_IMAGES = 10_240
SPEECH_RATE = 16_000


def random_crops(dali: Any, files: list[str]) -> Any:
    fn = dali.fn
    jpegs, labels = fn.readers.file(files=files, random_shuffle=True)
    images = fn.decoders.image_random_crop(
        jpegs, random_area=[0.08, 1.0], random_aspect_ratio=[3 / 4, 4 / 3]
    )
    return fn.resize(images, size=(224, 224)), labels


def normalised(dali: Any, images: Any, mirror: Any) -> Any:
    return dali.fn.crop_mirror_normalize(
        images, mirror=mirror, dtype=dali.types.FLOAT, mean=MEAN, std=STD
    )


def train_graph(dali: Any, files: list[str]) -> Any:
    images, labels = random_crops(dali, files)
    return normalised(dali, images, dali.fn.random.coin_flip()), labels


def train_transforms(v2: Any) -> list[Any]:
    return [v2.RandomResizedCrop(224, antialias=True), v2.RandomHorizontalFlip()]


def validate_steps(dali: Any, encoded: Any) -> Any:
    fn = dali.fn
    images = fn.resize(fn.decoders.image(encoded), resize_shorter=256)
    return fn.crop_mirror_normalize(
        images, crop=(224, 224), dtype=dali.types.FLOAT, mean=MEAN, std=STD
    )


def validate_graph(dali: Any, files: list[str]) -> Any:
    jpegs, labels = dali.fn.readers.file(files=files)
    return validate_steps(dali, jpegs), labels


def validate_transforms(v2: Any) -> list[Any]:
    return [v2.Resize(256, antialias=True), v2.CenterCrop(224)]


def small_graph(dali: Any, files: list[str]) -> Any:
    import numpy as np

    fn, generator = dali.fn, np.random.default_rng(1)
    pixels = generator.integers(0, 256, (SMALL_IMAGES, 32, 32, 3), np.uint8)
    classes = generator.integers(0, 10, (SMALL_IMAGES, 1), np.int32)

    def batches() -> Iterator[Any]:
        while True:
            order = generator.permutation(SMALL_IMAGES)
            for chosen in order.reshape(-1, WORKLOADS["small"].batch_size):
                yield pixels[chosen], classes[chosen]

    images, labels = fn.external_source(batches(), num_outputs=2, layout=["HWC", ""])
    images = fn.crop(images, crop=(40, 40), out_of_bounds_policy="pad")
    images = fn.crop_mirror_normalize(
        images,
        crop=(32, 32),
        crop_pos_x=fn.random.uniform(range=(0, 1)),
        crop_pos_y=fn.random.uniform(range=(0, 1)),
        mirror=fn.random.coin_flip(),
        dtype=dali.types.FLOAT,
        mean=MEAN,
        std=STD,
    )
    return images, labels


def latency_graph(dali: Any, files: list[str]) -> Any:
    return validate_steps(dali, dali.fn.external_source(name="encoded", dtype=dali.types.UINT8))


def rand_augment_graph(dali: Any, files: list[str]) -> Any:
    policy = importlib.import_module(f"{dali.__name__}.auto_aug.rand_augment")
    images, labels = random_crops(dali, files)
    images = policy.rand_augment(images, n=2, m=9, shape=[224, 224])
    return normalised(dali, images, dali.fn.random.coin_flip()), labels


def twisted(dali: Any, images: Any) -> Any:
    uniform = dali.fn.random.uniform
    return dali.fn.color_twist(
        images,
        brightness=uniform(range=(0.6, 1.4)),
        contrast=uniform(range=(0.6, 1.4)),
        saturation=uniform(range=(0.6, 1.4)),
        hue=uniform(range=(-18, 18)),
    )


def one_view(dali: Any, images: Any) -> Any:
    fn = dali.fn
    view = twisted(dali, fn.random_resized_crop(images, size=(224, 224)))
    if fn.random.coin_flip():
        view = fn.gaussian_blur(view, sigma=fn.random.uniform(range=(0.1, 2.0)))
    return normalised(dali, view, fn.random.coin_flip())


def two_view_graph(dali: Any, files: list[str]) -> Any:
    jpegs, labels = dali.fn.readers.file(files=files, random_shuffle=True)
    images = dali.fn.decoders.image(jpegs)
    return one_view(dali, images), one_view(dali, images), labels


def ssd_anchors() -> list[float]:
    """The 8,732 default boxes of SSD300, as left, top, right and bottom."""
    scales = [size / 300 for size in (21, 45, 99, 153, 207, 261, 315)]
    edges = []
    for level, (cells, step) in enumerate(
        [(38, 8), (19, 16), (10, 32), (5, 64), (3, 100), (1, 300)]
    ):
        small, between = scales[level], (scales[level] * scales[level + 1]) ** 0.5
        ratios = [1, 2, 1 / 2] + [3, 1 / 3] * (1 <= level <= 3)
        sizes = [(between, between), *((small * r**0.5, small / r**0.5) for r in ratios)]
        for (width, height), row, column in itertools.product(sizes, range(cells), range(cells)):
            x, y = (column + 0.5) * step / 300, (row + 0.5) * step / 300
            edges += [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    return [min(max(edge, 0.0), 1.0) for edge in edges]


def made_up_boxes(batch_size: int) -> list[Any]:
    """Some batches of boxes and their classes: seven an image on average, as in COCO."""
    import numpy as np

    generator = np.random.default_rng(1)

    def boxes(count: int) -> Any:
        sizes = generator.uniform(0.05, 0.7, (count, 2))
        starts = generator.random((count, 2)) * (1 - sizes)
        return np.hstack([starts, starts + sizes]).astype(np.float32)

    return [
        ([boxes(n) for n in counts], [generator.integers(1, 81, n, np.int32) for n in counts])
        for counts in generator.integers(1, 14, (16, batch_size))
    ]


def ssd_graph(dali: Any, files: list[str]) -> Any:
    fn = dali.fn
    jpegs, _ = fn.readers.file(files=files, random_shuffle=True)
    annotations = made_up_boxes(dali.Pipeline.current().max_batch_size)
    boxes, classes = fn.external_source(annotations, num_outputs=2, cycle=True)
    start, size, boxes, classes = fn.random_bbox_crop(
        boxes,
        classes,
        aspect_ratio=[0.5, 2.0],
        thresholds=[0, 0.1, 0.3, 0.5, 0.7, 0.9],
        scaling=[0.3, 1.0],
        bbox_layout="xyXY",
        allow_no_crop=True,
        num_attempts=1,
    )
    images = fn.resize(fn.decoders.image_slice(jpegs, start, size), size=(300, 300))
    flip = fn.random.coin_flip()
    boxes = fn.bb_flip(boxes, ltrb=True, horizontal=flip)
    boxes, classes = fn.box_encoder(boxes, classes, criteria=0.5, anchors=ssd_anchors())
    return normalised(dali, twisted(dali, images), flip), boxes, classes


def log_mel_graph(dali: Any, files: list[str]) -> Any:
    fn = dali.fn
    clips, labels = fn.readers.file(files=files, random_shuffle=True)
    sound, _ = fn.decoders.audio(clips, downmix=True, sample_rate=SPEECH_RATE)
    spectrum = fn.spectrogram(sound, nfft=512, window_length=400, window_step=160)
    bands = fn.mel_filter_bank(spectrum, nfilter=80, sample_rate=SPEECH_RATE)
    return fn.to_decibels(bands, cutoff_db=-80), labels


class Workload(NamedTuple):
    steps: str
    graph: Callable[[Any, list[str]], Any]
    """Takes `nvidia.dali` or `headrace`: both run the very same code."""
    transforms: Callable[[Any], list[Any]] | None = None
    """For torchvision, which sits out the workloads that have none."""
    shuffled: bool = False
    sample_shape: tuple[int, ...] = (3, 224, 224)
    batch_size: int = 0
    """Where the workload fixes it."""
    uses_files: bool = True
    on_request: bool = False
    """Each image is fed when the last is done, and the wait for it is what counts."""
    branches: bool = False
    on_sound: bool = False
    """Its files are WAV clips, and its samples have a further axis, for time."""


WORKLOADS = {
    "train": Workload(
        "decode, random crop, resize to 224x224, random flip, normalise",
        train_graph,
        train_transforms,
        shuffled=True,
    ),
    "validate": Workload(
        "decode, resize the shorter side to 256, crop to 224x224, normalise",
        validate_graph,
        validate_transforms,
    ),
    "two-view": Workload(
        "decode, then twice: random crop and resize, colour twist, a blur for half, normalise",
        two_view_graph,
        branches=True,
    ),
    "randaugment": Workload(
        "train, with RandAugment (2 operations, magnitude 9) after the resize",
        rand_augment_graph,
        branches=True,
    ),
    "ssd": Workload(
        "crop around made-up boxes, decode, resize to 300x300, colour, flip, encode the boxes",
        ssd_graph,
        sample_shape=(3, 300, 300),
    ),
    "small": Workload(
        "32x32 images from memory, batch 256: pad by 4, random crop, random flip, normalise",
        small_graph,
        sample_shape=(3, 32, 32),
        batch_size=256,
        uses_files=False,
    ),
    "log-mel": Workload(
        "decode WAV at 16 kHz, spectrogram (512, window 400, step 160), 80 mel bands, decibels",
        log_mel_graph,
        sample_shape=(80,),
        on_sound=True,
    ),
    "latency": Workload(
        "one encoded image at a time through validate, from feeding it to the result",
        latency_graph,
        batch_size=1,
        on_request=True,
    ),
}
