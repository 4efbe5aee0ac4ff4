"""A data set's files and targets, and the graph that makes its samples of them."""

from __future__ import annotations

import os
from typing import Any, Literal

import numpy as np
from torch.utils import _pytree as pytree
from torch.utils.data import Subset
from torchvision.datasets import DatasetFolder
from torchvision.datasets.folder import default_loader, pil_loader

from headrace import fn
from headrace._errors import ArgumentError
from headrace._graph.conditionals.convert import conditionals
from headrace._graph.nodes import DataNode
from headrace.plugin.pytorch._torchvision import chains
from headrace.plugin.pytorch._torchvision.images import Form, Images
from headrace.plugin.pytorch._torchvision.python import (
    Fallbacks,
    InPython,
    TrialFailed,
    leaves_of,
    name_of,
    trial,
    try_on,
)

_TRIALS = 8  # a few files may be bad, or too small for a crop
_DECODED = Form("PIL image", 3, "uint8")


def _is_plain(dataset: Any, kind: type[Any]) -> bool:
    """Whether it is a `kind` whose samples are made as in that class."""
    names = "__getitem__", "__getitems__", "__len__"
    own = (getattr(type(dataset), name, None) is getattr(kind, name, None) for name in names)
    return isinstance(dataset, kind) and all(own)


def _samples(dataset: Any) -> tuple[Any, list[tuple[Any, Any]]]:
    """The folder beneath any subsets, and the path and target of each of `dataset`'s samples."""
    if _is_plain(dataset, DatasetFolder):
        return dataset, dataset.samples
    if _is_plain(dataset, Subset):
        folder, samples = _samples(dataset.dataset)
        try:
            return folder, [samples[index] for index in np.asarray(dataset.indices).tolist()]
        except (IndexError, TypeError):
            raise ArgumentError(
                f"from_torchvision: a Subset's indices must be integers below {len(samples)}."
            ) from None
    name, related = type(dataset).__name__, isinstance(dataset, (DatasetFolder, Subset))
    raise ArgumentError(
        f"from_torchvision takes an ImageFolder or a Subset of one, not {name}"
        f"{', which makes its samples in a way of its own' * related}. For other data, write a "
        "pipeline with a reader or fn.external_source, and give it to Loader."
    )


class Folder:
    def __init__(self, dataset: Any) -> None:
        self._folder, samples = _samples(dataset)
        if not samples:
            raise ArgumentError("from_torchvision: the data set has no samples.")
        self.dataset, self.classes = dataset, tuple(self._folder.classes)
        self.paths = [os.fspath(path) for path, _ in samples]
        # The reader gives each sample's row among the targets, in which a class stands once.
        self._targets = [target for _, target in samples]
        self.rows = np.arange(len(samples), dtype=np.int32)
        if all(type(target) is int for target in self._targets):
            distinct, rows = np.unique(self._targets, return_inverse=True)
            self._targets, self.rows = distinct.tolist(), rows.astype(np.int32)

    def images(
        self,
        encoded: DataNode,
        device: Literal["cpu", "mixed"],
        channels_last: bool,
        fallbacks: Fallbacks,
    ) -> tuple[list[DataNode], Any]:
        """A node for each array that the transform gives, and how they are nested."""
        steps, result = self._plan(fallbacks)
        form = Form.of(result)
        if form and form.is_pil:
            raise ArgumentError(
                "from_torchvision: the data set gives PIL images, which make no batch. End its "
                "transform with ToTensor."
            )
        if channels_last and not form:
            raise ArgumentError(
                "from_torchvision: channels_last needs one image for each sample, but the "
                f"transform's result is {InPython.describe(result)}."
            )
        last = None if form else steps.pop()
        source: Images | DataNode = encoded
        if self._decodes:
            # Pillow leaves a photograph as it is stored, whatever its EXIF tag says.
            decoded = fn.decoders.image(encoded, device=device, adjust_orientation=False)
            source = chains.follow(steps, Images(decoded, _DECODED, "uint8", "HWC"), fallbacks)
        elif steps:
            assert isinstance(steps[0], InPython)
            source = chains.follow(steps[1:], fallbacks.images(steps[0], encoded), fallbacks)
        if last is not None:
            assert isinstance(last, InPython)
            return fallbacks.outputs(last, source)
        assert isinstance(source, Images)
        return [source.settled("HWC" if channels_last else "CHW").node], pytree.tree_structure(0)

    @property
    def _decodes(self) -> bool:
        return self._folder.loader in (default_loader, pil_loader)

    def _plan(self, fallbacks: Fallbacks) -> chains.Chain:
        load, transform = self._folder.loader, self._folder.transform
        transforms = [] if transform is None else [transform]
        failures = []
        for path in self.paths[:: -(-len(self.paths) // _TRIALS)]:
            try:
                with trial():
                    if self._decodes:
                        return chains.plan(transforms, try_on(load, path), fallbacks)
                    return chains.plan([load, *transforms], path, fallbacks)
            except TrialFailed as error:
                failures.append((path, error))
        path, first = failures[0]
        raise ArgumentError(
            f"from_torchvision: the data set fails on all {len(failures)} samples that were tried. "
            f"On {path}, {first}"
        ) from first.__cause__

    def targets(self, rows: DataNode, fallbacks: Fallbacks) -> tuple[list[DataNode], Any]:
        """As `images`. What a target becomes is worked out once, unless that is random."""
        transform, targets = self._folder.target_transform, self._targets
        if transform is not None:
            with trial() as drew:
                made = [try_on(transform, target) for target in targets]
                is_random = drew()
            if is_random:
                step = InPython(None)
                notice = (
                    f"the target_transform {name_of(transform)} runs as Python, since it is random."
                )
                step.add(lambda row: transform(targets[row]), notice, made[0])
                return fallbacks.outputs(step, rows[0])
            targets = made
        try:
            leaves, specs = zip(*map(leaves_of, targets), strict=True)
            tables = [np.stack(column) for column in zip(*leaves, strict=True)]
        except ValueError as error:
            raise ArgumentError(f"from_torchvision: the targets make no batch: {error}") from None
        with conditionals() as tracker:
            return [tracker.entry(table, rows[0], "target") for table in tables], specs[0]
