"""The Loader that `from_torchvision` gives."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils import _pytree as pytree

from headrace import Pipeline, fn
from headrace._graph.nodes import DataNode, edge_of, isolated
from headrace._graph.simplify import Graph, replace_edges
from headrace.plugin.pytorch._loader import Loader
from headrace.plugin.pytorch._torchvision.folder import Folder
from headrace.plugin.pytorch._torchvision.workers import Workers


class Outputs(NamedTuple):
    """How the pipeline's outputs are nested in a sample of the data set."""

    images: pytree.TreeSpec
    targets: pytree.TreeSpec
    channels_last: bool
    encoded: DataNode

    def regroup(self, tensors: Sequence[torch.Tensor]) -> tuple[Any, Any]:
        count = self.images.num_leaves
        images = pytree.tree_unflatten(tensors[:count], self.images)
        targets = pytree.tree_unflatten(tensors[count:], self.targets)
        return images.permute(0, 3, 1, 2) if self.channels_last else images, targets


class DatasetLoader(Loader):
    def __init__(
        self, pipeline: Pipeline, folder: Folder, outputs: Outputs, workers: Workers, **options: Any
    ) -> None:
        super().__init__(pipeline, **options)
        self._dataset = folder.dataset
        self._classes = folder.classes
        self._outputs = outputs
        self._workers = workers

    @property
    def dataset(self) -> Any:
        return self._dataset

    @property
    def class_names(self) -> tuple[str, ...]:
        return self._classes

    def __iter__(self) -> Iterator[Any]:
        # Unlike a generator, a map goes on after a bad batch.
        return map(self._outputs.regroup, super().__iter__())

    def _outputs_to_export(self) -> list[DataNode]:
        """The images, from an input named "image" in place of the reader."""
        with isolated():
            source = fn.external_source(name="image")
            source._node.serial = -1  # an input comes before its readers
            images = list(self.pipeline._defined_graph().outputs[: self._outputs.images.num_leaves])
            if self._outputs.channels_last:
                images = [fn.transpose(x, perm=[2, 0, 1]) for x in images]
        edges = {edge_of(self._outputs.encoded): edge_of(source)}
        return list(replace_edges(Graph(images, []), edges).outputs)

    def close(self) -> None:
        self._workers.close()
        super().close()
