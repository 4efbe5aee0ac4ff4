"""Images between two transforms: what torchvision would have, and what the graph has."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import torch
from PIL import Image
from torchvision import tv_tensors

from headrace._graph.calls import call
from headrace._graph.nodes import DataNode
from headrace._operators.schema import all_operators
from headrace._tape.batch import Array

_DTYPES = {torch.uint8: "uint8", torch.float16: "float16", torch.float32: "float32"}


class Form(NamedTuple):
    """The type of an image that the graph can stand in for."""

    kind: Literal["PIL image", "tensor", "tv_tensors.Image"]
    channels: int
    dtype: str

    @classmethod
    def of(cls, value: Any) -> Form | None:
        if isinstance(value, Image.Image) and value.mode in ("L", "RGB"):
            return cls("PIL image", len(value.mode), "uint8")
        if type(value) not in (torch.Tensor, tv_tensors.Image) or value.dtype not in _DTYPES:
            return None
        if value.ndim != 3 or len(value) not in (1, 3):
            return None
        plain = type(value) is torch.Tensor
        return cls("tensor" if plain else "tv_tensors.Image", len(value), _DTYPES[value.dtype])

    @property
    def is_pil(self) -> bool:
        return self.kind == "PIL image"

    @property
    def layout(self) -> str:
        """That of the arrays which `wrap` takes."""
        return "HWC" if self.is_pil else "CHW"

    def wrap(self, array: Array) -> Any:
        if self.is_pil:
            return Image.fromarray(array[..., 0] if self.channels == 1 else array)
        tensor = torch.from_numpy(array)
        return tensor if self.kind == "tensor" else tv_tensors.Image(tensor)

    def unwrap(self, image: Any) -> Array:
        return np.atleast_3d(image) if self.is_pil else image.numpy(force=True)

    def __str__(self) -> str:
        return f"a {self.kind} with {self.channels} x {self.dtype} a pixel"


def vision(name: str, shown: str, *inputs: DataNode, **arguments: Any) -> DataNode:
    """Call the operator `_vision.<name>`, which errors and plans call `shown`."""
    result: DataNode = call(all_operators()[f"_vision.{name}"], inputs, arguments, shown=shown)
    return result


@dataclass(frozen=True)
class Images:
    """Their values are `(node - mean) * scale`, as `form.dtype`.

    That arithmetic waits for as long as it can, so that it folds into one pass with its neighbours.
    """

    node: DataNode
    form: Form
    stored: str  # the node's type
    layout: str
    mean: Array | float = 0.0
    scale: Array | float = 1.0

    def scaled(self, form: Form, mean: Array | float = 0.0, scale: Array | float = 1.0) -> Images:
        mean, scale = self.mean + mean / self.scale, self.scale * scale
        return dataclasses.replace(self, form=form, mean=mean, scale=scale)

    def settled(self, layout: str = "") -> Images:
        """With nothing left waiting. By default bytes are HWC and floats are CHW."""
        dtype = self.form.dtype
        layout = layout or ("HWC" if dtype == "uint8" else "CHW")
        plain = not np.any(self.mean) and np.all(self.scale == 1)
        if plain and (self.stored, self.layout) == (dtype, layout):
            return self
        count = 0 if plain else self.form.channels
        mean, scale = ([*map(float, np.resize(x, count))] for x in (self.mean, self.scale))
        arguments = {"mean": mean, "scale": scale, "dtype": np.dtype(dtype), "layout": layout}
        return Images(
            vision("convert", "to tensor", self.node, **arguments), self.form, dtype, layout
        )


Step: TypeAlias = Callable[[Images], Images]
