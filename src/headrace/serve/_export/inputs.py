"""A pipeline's inputs, and samples for them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from headrace._enums import DALIImageType
from headrace._errors import ArgumentError, nearest
from headrace._graph.external import Source
from headrace._graph.nodes import DataNode, Node
from headrace._graph.simplify import Graph
from headrace._operators.schema import OPERATORS, Operator
from headrace._tape.batch import Array
from headrace.serve._export import samples as making
from headrace.serve._manifest import Entry
from headrace.serve._preprocessing import obstacle, read_sample

_MOST_FILES = 16  # of a folder
_SMALL = 4  # an axis with no letter that is no longer in any sample is taken to be fixed
_SUFFIXES = ".jpg", ".jpeg", ".png", ".webp", ".bmp", ".wav", ".flac"
_KINDS = {"decoders": "image", "deep_decoders": "image", "sound_files": "audio"}


class Input(NamedTuple):
    """`decoder` gives what `entry` describes, from an encoded input."""

    entry: Entry
    source: Node
    decoder: Node | None
    samples: list[Array]


def refusal(node: Node, reason: str) -> ArgumentError:
    return ArgumentError(f"{node.label} cannot be exported, since {reason}.")


def decoded_kind(node: Node) -> str | None:
    operator = node.operation
    module = (
        operator.function.__module__.rpartition(".")[2] if isinstance(operator, Operator) else ""
    )
    return _KINDS.get(module)


def require_exportable(node: Node) -> None:
    if reason := obstacle(node):
        raise refusal(node, reason)


def find(graph: Graph, sample: Any, scale: int = 1) -> list[Input]:
    """`scale` enlarges the samples that are made up."""
    nodes, decoders = graph.nodes(), dict[Node, list[Node]]()
    for node in nodes:
        if decoded_kind(node):
            source = node.inputs[0]._node
            while getattr(source.operation, "name", "") == "_conditional.select":
                source = source.inputs[1]._node
            if not isinstance(source.operation, Source):
                raise refusal(node, "its input must come straight from an external source")
            decoders.setdefault(source, []).append(node)
    sources = {str(x.name): x for x in nodes if isinstance(x.operation, Source)}
    if not sources:
        raise ArgumentError('The pipeline has no input. Give it fn.external_source(name="image").')
    if sample is not None and not isinstance(sample, Mapping):
        if len(sources) > 1:
            raise ArgumentError(f"Give `sample` as a dict, by the inputs {list(sources)}.")
        sample = dict.fromkeys(sources, sample)
    for name in (sample or {}).keys() - sources.keys():
        raise ArgumentError(f"No output depends on an input {name!r}.{nearest(name, sources)}")
    inputs = []
    for name, source in sources.items():
        given = (sample or {}).get(name)
        inputs.append(
            _encoded(source, decoders[source], given, scale)
            if source in decoders
            else _plain(source, given, scale)
        )
    count = max(len(x.samples) for x in inputs if not sample or x.entry.name in sample)
    return [
        x._replace(samples=[x.samples[i % len(x.samples)] for i in range(count)]) for x in inputs
    ]


def _encoded(source: Node, decoders: list[Node], given: Any, scale: int) -> Input:
    decoders = [x for x in decoders if "peek" not in getattr(x.operation, "name", "")] or decoders
    first, name, kind = decoders[0], str(source.name), decoded_kind(decoders[0])
    keys = (
        ("output_type", "adjust_orientation")
        if kind == "image"
        else ("dtype", "downmix", "sample_rate", "quality")
    )
    settings, *others = ({k: x.constants[k] for k in keys if k in x.constants} for x in decoders)
    if any(x != settings for x in others) or first.per_sample.keys() & set(keys):
        raise refusal(decoders[-1], "an input can be decoded in one way only")
    operator = OPERATORS["decoders.image" if kind == "image" else "decoders.audio"]
    decoder = Node(operator, first.label, inputs=(DataNode(source, 0, "cpu"),), constants=settings)
    if kind == "image":
        channels = {DALIImageType.GRAY: 1, DALIImageType.ANY_DATA: None}.get(
            settings.get("output_type", 0), 3
        )
        entry = Entry(name, "image", "uint8", (None, None, channels), "HWC")
        return Input(
            entry, source, decoder, making.pictures(scale) if given is None else _files(name, given)
        )
    shape = (None,) if settings.get("downmix") else (None, None)
    entry = Entry(name, "audio", np.dtype(settings.get("dtype", "f4")).name, shape, "")
    rate = int(settings.get("sample_rate", 0)) or 16000
    return Input(
        entry, source, decoder, making.sounds(rate, scale) if given is None else _files(name, given)
    )


def _files(name: str, given: Any) -> list[Array]:
    if isinstance(given, str | os.PathLike) and os.path.isdir(given):
        found = (x for x in sorted(Path(given).rglob("[!.]*")) if x.suffix.lower() in _SUFFIXES)
        given = list(found)[:_MOST_FILES]
    is_one = isinstance(given, str | os.PathLike | bytes) or getattr(given, "ndim", 0) == 1
    files = []
    for file in [given] if is_one else given:
        if isinstance(file, str | os.PathLike):
            file = read_sample(file)
        if not isinstance(file, bytes) and (
            getattr(file, "ndim", 0) != 1 or file.dtype != np.uint8
        ):
            raise ArgumentError(
                f"The input {name!r} is decoded, so its samples are files or their bytes."
            )
        files.append(np.frombuffer(file, np.uint8))
    if not files:
        raise ArgumentError(f"There is no sample for the input {name!r}.")
    return files


def _arrays(name: str, given: Any, dtype: np.dtype[Any] | None) -> list[Array]:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        arrays = [np.asarray(x, dtype, "C") for x in given]
        if all(x.dtype.kind in "biuf" for x in arrays):
            return arrays
    raise ArgumentError(
        f"The input {name!r} is not decoded, so its samples are arrays of numbers, not "
        f"{given!r:.60}. On the command line, give a batch of them as a .npy file."
    )


def _plain(source: Node, given: Any, scale: int) -> Input:
    assert isinstance(source.operation, Source)
    name, declared = str(source.name), source.operation.outputs[0]
    layout = declared.layout or ""
    rank = len(layout) if layout else declared.ndim
    if given is None:
        if declared.dtype is None or rank is None:
            raise refusal(
                source, "its type or rank is unknown. Give it `dtype` and `ndim`, or pass `sample`"
            )
        samples = making.tensors(declared.dtype, layout or "?" * rank, scale)
    else:
        samples = _arrays(name, given, declared.dtype)
    forms = {(x.dtype, x.ndim) for x in samples}
    if len(forms) != 1 or rank not in (None, samples[0].ndim):
        raise ArgumentError(
            f"The sample for {name!r} must be a batch: arrays of one type and "
            f"{'one rank' if rank is None else f'rank {rank}'}, in a list or along a first axis."
        )
    shape = []
    for axis, extents in enumerate(zip(*(x.shape for x in samples), strict=True)):
        is_fixed = layout[axis] in "Cf" if layout else extents[0] <= _SMALL
        shape.append(extents[0] if is_fixed and len(set(extents)) == 1 else None)
    return Input(
        Entry(name, "tensor", samples[0].dtype.name, tuple(shape), layout), source, None, samples
    )
