"""Makes arrays of a pipeline's outputs, whose samples may differ in shape."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from headrace._errors import ArgumentError, ShapeError
from headrace._tape.batch import Array

Form: TypeAlias = Literal["error", "list", "pad"]
Ragged: TypeAlias = Form | Mapping[str, Form]


def forms(ragged: Any, names: Sequence[str]) -> dict[str, Form]:
    given: dict[str, Any]
    given = dict(ragged) if isinstance(ragged, Mapping) else dict.fromkeys(names, ragged)
    for name, form in given.items():
        if name not in names:
            raise ArgumentError(f"ragged names {name!r}, which is not in output_map, {names}.")
        if not isinstance(form, str) or form not in ("error", "list", "pad"):
            raise ArgumentError(
                f'ragged must be "error", "list" or "pad", or a dict with one of those for some '
                f"outputs, not {form!r:.80}."
            )
        if form == "pad" and shapes_name(name) in names:
            raise ArgumentError(
                f"Padding {name!r} adds the key {shapes_name(name)!r}, which output_map has "
                "already. Rename that output."
            )
    return {name: given.get(name, "error") for name in names}


def shapes_name(name: str) -> str:
    return f"{name}_shape"


def padded(name: str, samples: Sequence[Array], like: Array, value: float) -> tuple[Array, Array]:
    """The samples in one array, filled up at the end of each axis, and their own shapes."""
    if like.dtype.kind != "f":
        least, most = (0, 1) if like.dtype.kind == "b" else _limits(like.dtype)
        if not (least <= value <= most and value == int(value)):
            raise ArgumentError(
                f"pad_value is {value}, which {name!r} cannot hold: it is {like.dtype}."
            )
    shapes = np.array([sample.shape for sample in samples], np.int64)
    shapes = shapes.reshape(len(samples), like.ndim)
    array = np.full((len(samples), *shapes.max(axis=0, initial=0)), value, like.dtype)
    for row, sample in enumerate(samples):
        array[row, ...][tuple(slice(length) for length in sample.shape)] = sample
    return array, shapes


def _limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def dense(name: str, output: Any) -> Array:
    if not output.is_dense_tensor():
        shapes = [tuple(shape) for shape in output.shape()]
        odd = next((i for i, shape in enumerate(shapes) if shape != shapes[0]), None)
        if odd is not None:
            first, other = (_describe_sample(output, i, shapes[i]) for i in (0, odd))
            raise ShapeError(
                f"Output {name!r} cannot become one tensor, since its samples differ in shape: "
                f"{first}, but {other}. Resize or crop them to one shape in the pipeline, or give "
                f'the iterator ragged={{"{name}": "list"}} or ragged={{"{name}": "pad"}}.',
                source=output[odd]._source,
            )
    array: Array = output.as_array()
    return array


def _describe_sample(output: Any, index: int, shape: tuple[int, ...]) -> str:
    source = output[index]._source
    return f"sample {index}{f' ({source})' if source else ''} is {shape}"
