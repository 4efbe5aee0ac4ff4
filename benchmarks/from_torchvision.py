"""from_torchvision beside two DataLoaders, with the same transforms and as many workers as threads.

The usual DataLoader has Pillow and an ImageFolder. The tuned one is that of `headrace bench`.
"""

from __future__ import annotations

import contextlib
import itertools
import statistics
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torchvision
from common import Report, Setting, main
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

from headrace import _native
from headrace._backends.cpu import index as indexes
from headrace.cli._bench import measure, workloads
from headrace.cli._terminal import print_table, say
from headrace.plugin.pytorch import from_torchvision

BATCH = 64
TRAIN = workloads.train_transforms(v2)
CASES = {
    "train": TRAIN,
    "validate": workloads.validate_transforms(v2),
    "train, RandAugment": [*TRAIN, v2.RandAugment()],
    "train, TrivialAugmentWide": [*TRAIN, v2.TrivialAugmentWide()],
    "train, ColorJitter": [*TRAIN, v2.ColorJitter(0.4, 0.4, 0.4, 0.1)],
    "train, a Lambda that does nothing": [*TRAIN, v2.Lambda(lambda image: image)],
}
Open = Callable[[Setting, list[Any]], measure.Loader]


def image_folder(setting: Setting, transforms: list[Any]) -> ImageFolder:
    mean, std = ([level / 255 for level in x] for x in (workloads.MEAN, workloads.STD))
    ending = v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(mean, std)
    return ImageFolder(setting.scratch / "folder", v2.Compose([*transforms, *ending]))


def usual(setting: Setting, transforms: list[Any]) -> measure.Loader:
    dataset, workers = image_folder(setting, transforms), setting.threads
    endless = itertools.cycle(torch.randperm(len(dataset)).tolist())
    options = {"sampler": endless, "num_workers": workers, "multiprocessing_context": "fork"}
    batches = (images for images, _ in DataLoader(dataset, BATCH, **options))
    return measure.Loader(batches, torch.Tensor.numpy, prefetched=2 * workers, burst=workers)


def tuned(setting: Setting, transforms: list[Any]) -> measure.Loader:
    workload = workloads.WORKLOADS["train"]._replace(transforms=lambda _: transforms)
    job = {**setting._asdict(), "batch_size": BATCH}
    return measure.open_data_loader(torchvision, workload, job)


def ours(setting: Setting, transforms: list[Any], first_epoch: bool = False) -> measure.Loader:
    indexes._memory = _native.IndexMemory()  # pipelines share it, and cases must not
    dataset = image_folder(setting, transforms)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "from_torchvision: Lambda")
        loader = from_torchvision(dataset, BATCH, True, drop_last=True, num_threads=setting.threads)
    epoch = len(loader)
    if first_epoch:
        loader.pipeline._scheduler.backend.index.never_hit()

    def batches() -> Iterator[Any]:
        with contextlib.closing(loader):
            while True:
                yield from (images for images, _ in loader)

    # The files that drop_last leaves out of the first epoch are indexed in the second.
    return measure.Loader(batches(), torch.Tensor.numpy, 4 if first_epoch else 2 * epoch)


LOADERS: dict[str, Open] = {
    "usual": usual,
    "tuned": tuned,
    "first epoch": lambda setting, transforms: ours(setting, transforms, first_epoch=True),
    "indexed": ours,
}


def speeds(loader: measure.Loader, seconds: float) -> tuple[float, float]:
    """Samples a second, and a second of CPU time, the workers' included."""
    with contextlib.closing(loader.batches):
        images = next(loader.batches)
        assert (images.shape, images.dtype) == ((BATCH, 3, 224, 224), torch.float32)
        measure.warm_up(loader, {"seconds": seconds})
        before = measure.cpu_seconds()
        waits = measure.drain(loader, seconds, batches=loader.prefetched)
        samples = BATCH * len(waits)
        return samples / sum(waits), samples / (measure.cpu_seconds() - before)


def compare(setting: Setting, transforms: list[Any]) -> Report:
    # The loaders take turns, so that a change in the machine's load meets them all.
    rounds = [
        {name: speeds(make(setting, transforms), setting.seconds) for name, make in LOADERS.items()}
        for _ in range(setting.rounds)
    ]

    def ratio(name: str, by: int) -> float:
        """To the faster DataLoader, since Pillow does some transforms better."""
        return statistics.median(
            one[name][by] / max(one["usual"][by], one["tuned"][by]) for one in rounds
        )

    return {
        name: {
            "samples_a_second": statistics.median(one[name][0] for one in rounds),
            "ratio": ratio(name, 0),
            "ratio_by_cpu_time": ratio(name, 1),
        }
        for name in LOADERS
    }


def run(setting: Setting) -> Report:
    folder = setting.scratch / "folder" / "class"
    folder.mkdir(parents=True)
    for number, file in zip(range(max(BATCH, len(setting.files))), itertools.cycle(setting.files)):
        (folder / f"{number}.jpg").symlink_to(file)
    return {"cases": {name: compare(setting, steps) for name, steps in CASES.items()}}


def show(report: Report) -> None:
    say(f"Samples a second at batch {BATCH} on {report['threads']} threads, and the multiple of")
    say("the faster DataLoader's: by the clock, then by CPU time.")
    rows = [["", *LOADERS]]
    for case, loaders in report["cases"].items():
        rows.append([case])
        for name, figures in loaders.items():
            speed, ratio, by_cpu = figures.values()
            ratios = "" if name in ("usual", "tuned") else f" ({ratio:.1f}x, {by_cpu:.1f}x)"
            rows[-1].append(f"{speed:,.0f}{ratios}")
    print_table(rows, right=range(1, 5))


if __name__ == "__main__":
    main(__doc__, run, show)
