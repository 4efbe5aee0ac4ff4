"""What a model is run on."""

from __future__ import annotations

import dataclasses
import itertools
import os
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError

from headrace._errors import ArgumentError, DataError
from headrace.model._core import files, tensors, types
from headrace.model._core.document import Document
from headrace.model._core.errors import need_count, no_such
from headrace.model._core.types import Type
from headrace.model._running import generating, images

Feed = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Inputs:
    """What to run a model on. Wherever this is taken, its `source` alone will do too.

    `source` is an array; a `.npy`, `.npz` or `.pb` file; a picture, a list of them or a folder; a
    dict of any of those by input; a headrace pipeline; or an iterable of batches. Inputs that it
    does not give are generated from `seed`, with `shapes` for their open sizes: `{"batch": 8}` or
    `{"x": (8, 3, 64, 64)}`. `batches` limits their number, which for generated input and
    pipelines is 1 by default.

    Pictures become `(pixel - mean) / std`, from pixels of 0 to 255. The default is ImageNet's
    figures for a float RGB input.
    """

    source: Any = None
    _: dataclasses.KW_ONLY
    shapes: Mapping[str, int | Sequence[int]] = dataclasses.field(default_factory=dict)
    batches: int | None = None
    seed: int = 0
    mean: Sequence[float] | None = None
    std: Sequence[float] | None = None
    bgr: bool = False

    def __post_init__(self) -> None:
        need_count("seed", self.seed, 0)
        if self.batches is not None:
            need_count("batches", self.batches)
        if self.std is not None and not np.all(self.std):
            raise ArgumentError("`std` cannot be 0.")
        is_for_pictures = self.mean is not None or self.std is not None or self.bgr
        if is_for_pictures and not _may_hold_pictures(self.source):
            raise ArgumentError("`mean`, `std` and `bgr` are for pictures, and none is given.")


InputsRef = Any


def as_inputs(inputs: InputsRef) -> Inputs:
    return inputs if isinstance(inputs, Inputs) else Inputs(inputs)


def first_feed(document: Document, inputs: InputsRef) -> Feed:
    return next(feeds(document, inputs))


def feeds(document: Document, inputs: InputsRef) -> Iterator[Feed]:
    """At least one."""
    inputs, graph = as_inputs(inputs), document.graph
    wanted = generating.input_types(document, inputs.shapes)
    rng, count = np.random.default_rng(inputs.seed), 0
    for given in itertools.islice(_batches(inputs.source, inputs, wanted), inputs.batches):
        for name in given.keys() - graph._input_names.keys():
            raise no_such("input", name, graph._feeds)
        feed = {x: fitted(x, y, graph._declared_type(x)) for x, y in given.items()}
        yield feed | generating.the_rest(document, wanted, feed, rng)
        count += 1
    if not count:
        raise ArgumentError("The inputs hold no batch.")


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_array(value: Any) -> bool:
    return hasattr(value, "__array__") or hasattr(value, "as_array")


def _may_hold_pictures(source: Any) -> bool:
    if isinstance(source, Mapping | list | tuple):
        return any(
            map(_may_hold_pictures, source.values() if isinstance(source, Mapping) else source)
        )
    if _is_path(source):
        return Path(source).suffix.lower() not in (".npy", ".npz", ".pb")
    return isinstance(source, Iterator)


def _batches(source: Any, inputs: Inputs, wanted: dict[str, Type]) -> Iterator[Feed]:
    names = list(wanted)
    if source is None:
        yield from itertools.repeat({}, inputs.batches or 1)
    elif hasattr(source, "run") and hasattr(source, "build"):
        for _ in range(inputs.batches or 1):
            try:
                outputs = source.run()
            except StopIteration:
                return
            yield dict(zip(names, outputs, strict=False))  # labels are left over
    elif _is_path(source) and Path(source).suffix.lower() == ".npz":
        yield read_arrays(Path(source))
    elif isinstance(source, Mapping):
        columns = [_column(x, y, wanted.get(x, Type()), inputs) for x, y in source.items()]
        firsts = [next(x) for x in columns]
        yield dict(zip(source, firsts, strict=True))
        for values in itertools.zip_longest(*columns):  # a lone array goes with every picture
            pairs = zip(source, values, firsts, strict=True)
            yield {name: first if x is None else x for name, x, first in pairs}
    elif _is_path(source) or _is_array(source) or _are_paths(source):
        if not names:
            raise ArgumentError("The model has no inputs.")
        yield from ({names[0]: x} for x in _column(names[0], source, wanted[names[0]], inputs))
    elif isinstance(source, Iterable):
        for batch in source:
            if isinstance(batch, tuple | list):
                batch = dict(zip(names, batch, strict=False))
            yield from _batches(batch, inputs, wanted)
    else:
        raise ArgumentError(f"A {type(source).__name__} cannot be a model's input.")


def _are_paths(value: Any) -> bool:
    return isinstance(value, list | tuple) and bool(value) and all(map(_is_path, value))


def _column(name: str, value: Any, type_: Type, inputs: Inputs) -> Iterator[Any]:
    is_text = type_.dtype == "string" and not isinstance(value, os.PathLike)
    if is_text or not (_is_path(value) or _are_paths(value)):
        yield value
        return
    pictures = []
    for path in map(Path, [value] if _is_path(value) else value):
        if path.is_dir():
            found = (x for x in path.rglob("*") if x.suffix.lower() in images.SUFFIXES)
            if not (listed := sorted(x for x in found if not x.name.startswith("."))):
                raise DataError(f"{str(path)!r} holds no pictures. Name another folder.", str(path))
            pictures += listed
        elif path.suffix.lower() in (".npy", ".pb"):
            yield read_arrays(path)[""]
        else:
            pictures.append(path)
    layout = images.layout_of(type_.shape)
    fixed = (type_.shape or (1,))[0] if layout and layout.batched else 1
    size = max(fixed, 1) if isinstance(fixed, int) else 8
    for start in range(0, len(pictures), size):
        chosen = pictures[start : start + size]
        if isinstance(fixed, int):
            chosen = list(itertools.islice(itertools.cycle(chosen), size))
        yield images.read(chosen, name, type_, inputs.mean, inputs.std, inputs.bgr)


def read_arrays(path: Path) -> Feed:
    try:
        if path.suffix.lower() == ".pb":
            data = files.read_bytes(path, files.PROTOBUF_LIMIT, "a tensor")
            return {"": tensors.Store().array(onnx.TensorProto.FromString(data))}
        with open(path, "rb") as file:
            loaded = np.load(file, allow_pickle=False)
            return {"": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (OSError, ValueError, EOFError, MemoryError, DecodeError, zipfile.BadZipFile) as error:
        cause = "it is no array, or holds Python objects" if "pickle" in str(error) else error
        message = f"{str(path)!r} cannot be read: {cause}. Save it again, with numpy.save."
        raise DataError(message, str(path), str(cause)) from None


def fitted(name: str, value: Any, type_: Type | None) -> Any:
    """`value` in the input's own element type."""
    if type_ is None or (value is None and type_.kind == "optional"):
        return value
    if type_.kind == "optional":
        return fitted(name, value, type_.element)
    if type_.kind == "sequence":
        return [fitted(name, x, type_.element) for x in value]
    if type_.kind == "map":
        return dict(value)
    if hasattr(value, "as_array") or hasattr(value, "as_cpu"):
        value = (value.as_cpu() if hasattr(value, "as_cpu") else value).as_array()
    array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    found = Type(types.dtype_name(array.dtype), array.shape)
    if types.conflicts(found._replace(dtype=None, kind=type_.kind), type_):
        raise ArgumentError(f"The input {name!r} is {type_}, and was given {found}.")
    if type_.dtype is None or (found.dtype == type_.dtype != "string"):
        return array
    dtype = types.DTYPES[type_.dtype]
    if (found.dtype == "string") == (type_.dtype == "string") and array.dtype.kind != "c":
        with np.errstate(all="ignore"):
            cast = (array.astype(str) if array.dtype.kind == "S" else array).astype(dtype)
        if dtype.kind not in "iub" or np.array_equal(cast, array):
            return cast
    raise ArgumentError(f"The input {name!r} is {type_}, and cannot hold the given {found}.")
