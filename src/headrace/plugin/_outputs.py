"""Makes arrays of a pipeline's outputs, whose samples may differ in shape."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from headrace._backends.cuda.arrays import DeviceArray
from headrace._backends.cuda.memory import DeviceRows
from headrace._eager.runner import default_runner, positions_of
from headrace._errors import ArgumentError, ShapeError
from headrace._operators.arguments import Kind
from headrace._tape.batch import Array
from headrace._tape.primitives import pad

Form: TypeAlias = Literal["error", "list", "pad"]
Ragged: TypeAlias = Form | Mapping[str, Form] | Mapping[int, Form]
ToFramework: TypeAlias = Callable[[Any, bool, int | None], Any]
EVERY_ROW = slice(None)


class Wanted(NamedTuple):
    """How one output is to be given."""

    name: str | int
    form: Form | Literal["flat"] = "error"
    pad_value: float = 0
    by_choice: bool = False  # whoever asked has a `ragged` argument


def convert(
    output: Any,
    wanted: Wanted,
    to_framework: ToFramework,
    device_id: int | None,
    rows: slice = EVERY_ROW,
) -> Any:
    """The one way from a batch or a tensor of ours to a framework, by an iterator's hook.

    "error" gives a tensor, and "list" one for each sample. "pad" gives the padded samples and
    "flat" all their elements in a row, each in a pair with the samples' shapes.
    """
    on_gpu = output.device == "gpu"
    if not hasattr(output, "at"):  # a single tensor
        return to_framework(output._array(), on_gpu, device_id)
    if wanted.form == "error":
        return to_framework(_dense(wanted, output)[rows], on_gpu, device_id)
    samples = [output._sample(row) for row in range(len(output))[rows]]
    if wanted.form == "list":
        return [to_framework(sample, on_gpu, device_id) for sample in samples]
    like = output._sample(0)
    shapes = np.array([sample.shape for sample in samples], np.int64)
    shapes = shapes.reshape(len(samples), like.ndim)
    if wanted.form == "pad":
        _check_pad_value(wanted, like.dtype)
    array: Any
    if isinstance(like, DeviceArray):
        array = _joined_on_gpu(wanted, samples, shapes, like)
    elif wanted.form == "pad":
        array = _padded(wanted.pad_value, samples, shapes, like.dtype)
    else:
        array = np.concatenate([np.empty(0, like.dtype), *(x.ravel() for x in samples)])
    return to_framework(array, on_gpu, device_id), to_framework(shapes, False, None)


def by_name(wanted: Sequence[Wanted], converted: Sequence[Any]) -> dict[Any, Any]:
    """A padded output's shapes get a key of their own."""
    batch = {}
    for (name, form, *_), value in zip(wanted, converted, strict=True):
        if form == "pad":
            batch[name], batch[_shapes_name(name)] = value
        else:
            batch[name] = value
    return batch


def wishes(names: Sequence[str | int], ragged: Any, pad_value: Any) -> list[Wanted]:
    """From an iterator's arguments."""
    given: dict[Any, Any]
    given = dict(ragged) if isinstance(ragged, Mapping) else dict.fromkeys(names, ragged)
    for name, form in given.items():
        if name not in names:
            raise ArgumentError(f"ragged names {name!r}, which is not among the outputs, {names}.")
        if not isinstance(form, str) or form not in ("error", "list", "pad"):
            raise ArgumentError(
                f'ragged must be "error", "list" or "pad", or a dict with one of those for some '
                f"outputs, not {form!r:.80}."
            )
        if form == "pad" and _shapes_name(name) in names:
            raise ArgumentError(
                f"Padding {name!r} adds the key {_shapes_name(name)!r}, which an output has "
                "already. Rename that output."
            )
    value = Kind(float).constant("pad_value", pad_value)
    return [Wanted(name, given.get(name, "error"), value, by_choice=True) for name in names]


def _shapes_name(name: str | int) -> str:
    return f"{name}_shape"


def _check_pad_value(wanted: Wanted, dtype: np.dtype[Any]) -> None:
    name, value = wanted.name, wanted.pad_value
    if dtype.kind != "f":
        least, most = (0, 1) if dtype.kind == "b" else _limits(dtype)
        if not (least <= value <= most and value == int(value)):
            raise ArgumentError(f"pad_value is {value}, which {name!r} cannot hold: it is {dtype}.")


def _padded(value: float, samples: Sequence[Array], shapes: Array, dtype: np.dtype[Any]) -> Array:
    """The samples in one array, filled up at the end of each axis."""
    array = np.full((len(samples), *shapes.max(axis=0, initial=0)), value, dtype)
    for row, sample in enumerate(samples):
        array[row, ...][tuple(slice(length) for length in sample.shape)] = sample
    return array


def _joined_on_gpu(
    wanted: Wanted, samples: Sequence[DeviceArray], shapes: Array, like: DeviceArray
) -> DeviceArray:
    largest = shapes.max(axis=0, initial=0).tolist()
    shape = [len(samples), *largest] if wanted.form == "pad" else [-1]
    if not samples:
        return DeviceArray.empty(like.gpu, [max(extent, 0) for extent in shape], like.dtype)
    rows: Any = DeviceRows.of_samples(samples)
    if wanted.form == "pad" and not rows.is_dense():
        placement = {axis: (0, extent) for axis, extent in enumerate(largest)}
        padded = pad(rows.as_batch(positions_of(len(rows))), placement, [wanted.pad_value])
        rows = default_runner.compute([padded])[0].data
    array: DeviceArray = rows.packed().flat().reshape(shape)
    return array


def _limits(dtype: np.dtype[Any]) -> tuple[int, int]:
    return np.iinfo(dtype).min, np.iinfo(dtype).max


def _dense(wanted: Wanted, output: Any) -> Any:
    if not output.is_dense_tensor():
        shapes = [tuple(shape) for shape in output.shape()]
        odd = next((i for i, shape in enumerate(shapes) if shape != shapes[0]), None)
        if odd is not None:
            first, other = (_describe_sample(output, i, shapes[i]) for i in (0, odd))
            name = wanted.name
            key = f'"{name}"' if isinstance(name, str) else name
            choice = f', or give the iterator ragged={{{key}: "list"}} or ragged={{{key}: "pad"}}'
            raise ShapeError(
                f"Output {name!r} cannot become one tensor, since its samples differ in shape: "
                f"{first}, but {other}. Resize, crop or fn.pad them to one shape in the pipeline"
                f"{choice if wanted.by_choice else ''}.",
                source=output[odd]._source,
            )
    return output._array()


def _describe_sample(output: Any, index: int, shape: tuple[int, ...]) -> str:
    source = output[index]._source
    return f"sample {index}{f' ({source})' if source else ''} is {shape}"
