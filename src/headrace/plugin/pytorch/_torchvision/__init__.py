"""`from_torchvision`."""

from __future__ import annotations

from typing import Any, Literal

import torch

from headrace import Pipeline, fn
from headrace._caller import warn
from headrace._engine import settings
from headrace._errors import ArgumentError, nearest
from headrace._extras import need
from headrace.plugin.pytorch._loader import Loader

_PIPELINE_OPTIONS = "num_threads", "prefetch_queue_depth", "on_error", "device_id", "set_affinity"
# A DataLoader's arguments that only tune it.
_HINTS = "pin_memory", "pin_memory_device", "persistent_workers", "prefetch_factor", "in_order"
# Those that pass at a DataLoader's default alone, each with the way out.
_INSTEAD = {
    "sampler": "The loader shares each epoch among the ranks itself. For a WeightedRandomSampler "
    "pass `sample_weights`, and for some of the samples, a Subset.",
    "batch_sampler": "Pass `batch_size` and `drop_last`.",
    "collate_fn": "Change the batch in your loop, where MixUp and CutMix work too.",
    "generator": "Pass `seed`.",
    "worker_init_fn": "Workers are seeded for each sample. Do other set-up before this call.",
    "multiprocessing_context": "Workers are forked. To have none, pass num_workers=0.",
    "timeout": "The loader waits for as long as a batch takes. Leave it out.",
}


def from_torchvision(
    dataset: Any,
    batch_size: int = 1,
    shuffle: bool = False,
    *,
    drop_last: bool = False,
    seed: int | None = None,
    sample_weights: Any = None,
    num_workers: int | None = None,
    channels_last: bool = False,
    device: Literal["cpu", "mixed"] = "cpu",
    rank: int | None = None,
    world_size: int | None = None,
    **options: Any,
) -> Loader:
    """A `Loader` that takes the place of `DataLoader(dataset, ...)`, for an `ImageFolder`.

    Its transforms become one pipeline, with torchvision's distributions. One that has no faithful
    translation runs as Python, and a warning names it. The data set is read as it is now, and its
    transforms are tried on one image to learn their types.

    Args:
        dataset: An `ImageFolder` or `DatasetFolder`, or a `Subset` of one. It is `loader.dataset`.
        batch_size, shuffle, drop_last: As in a DataLoader.
        seed: Of the order and the transforms; the same on all ranks. By default it is drawn from
            PyTorch's generator, so `torch.manual_seed` repeats a run.
        sample_weights: One for each sample, or "balanced": how often it comes, beside the others.
        num_workers: Processes for the transforms that run as Python, if any do. By default, one
            for each thread. With 0 they run in this process, in order, on its own generators.
        channels_last: Give the images in `torch.channels_last` memory format.
        device: As for `fn.decoders.image`.
        rank, world_size: By default, those of `torch.distributed`.
        options: `num_threads`, `prefetch_queue_depth`, `on_error`, `device_id` and `set_affinity`,
            as for a `Pipeline`. A DataLoader's `pin_memory`, `pin_memory_device`,
            `persistent_workers`, `prefetch_factor` and `in_order` are hints with no effect. Its
            other arguments, such as `sampler`, must be at their defaults.
    """
    need("torchvision", "from_torchvision")
    from headrace.plugin.pytorch._torchvision.folder import Folder
    from headrace.plugin.pytorch._torchvision.loader import DatasetLoader, Outputs
    from headrace.plugin.pytorch._torchvision.python import Fallbacks

    options = _for_pipeline(options)
    if num_workers is not None:
        num_workers = settings.whole("num_workers", num_workers, 0, 4096)
    folder = Folder(dataset)
    own_seed = int(torch.randint(2**62, ())) if seed is None else seed
    pipeline = Pipeline(batch_size=batch_size, seed=own_seed, **options)
    fallbacks = Fallbacks()
    with pipeline:
        encoded, rows = fn.readers.file(
            files=folder.paths, labels=folder.rows, sample_weights=sample_weights
        )
        images, image_spec = folder.images(encoded, device, channels_last, fallbacks)
        targets, target_spec = folder.targets(rows, fallbacks)
        pipeline.set_outputs(*images, *targets)
    loader = DatasetLoader(
        pipeline,
        folder,
        Outputs(image_spec, target_spec, channels_last, encoded),
        fallbacks.workers,
        shuffle=shuffle or sample_weights is not None,
        seed=seed,
        drop_last=drop_last,
        rank=rank,
        world_size=world_size,
    )
    for notice in fallbacks.notices:
        warn(f"from_torchvision: {notice}")
    fallbacks.workers.start(pipeline.num_threads if num_workers is None else num_workers)
    return loader


def _for_pipeline(options: dict[str, Any]) -> dict[str, Any]:
    """The options without a DataLoader's. One that would change the batches is refused."""
    for name, value in options.items():
        if name in _INSTEAD:
            if value is not None and not (name == "timeout" and value == 0):
                raise ArgumentError(f"from_torchvision takes no `{name}`. {_INSTEAD[name]}")
        elif name not in (known := _PIPELINE_OPTIONS + _HINTS):
            raise ArgumentError(f"from_torchvision has no argument `{name}`.{nearest(name, known)}")
    return {name: value for name, value in options.items() if name in _PIPELINE_OPTIONS}
