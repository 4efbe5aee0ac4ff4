"""LMDB databases of Caffe2's tensors."""

from __future__ import annotations

import collections
from collections.abc import Mapping
from typing import Any

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError, DataError
from headrace._operators.arguments import Path
from headrace._operators.context import Context
from headrace._operators.readers._opening import opened
from headrace._operators.readers.records import BYTES, RecordReader, batch_of
from headrace._operators.schema import alias, operator
from headrace._readers.lmdb import Entries
from headrace._readers.order import ReaderOptions
from headrace._tape.batch import Array, Batch

_SINGLE, _SPARSE, _DENSE, _WEIGHTED, _NO_LABEL = range(5)
# The format's numbers for a tensor's type.
_FLOAT, _INT32, _BYTE, _STRING, _INT64 = 1, 2, 3, 4, 10
_NAMES = {_FLOAT: "FLOAT", _INT32: "INT32", _BYTE: "BYTE", _STRING: "STRING", _INT64: "INT64"}
_DTYPES: dict[int, np.dtype[Any]] = {
    _FLOAT: np.dtype(np.float32),
    _INT32: np.dtype(np.int32),
    _INT64: np.dtype(np.int64),
}
_MOST_INPUTS, _MOST_LABELS, _MOST_CHANNELS = 999, 1 << 24, 4


class TensorsReader(RecordReader[Entries]):
    def __init__(self, entries: Entries, count: int, options: ReaderOptions, ctx: Context) -> None:
        super().__init__(entries, _native.Parser.tensors(count), options, ctx)
        first = [numbers[0] for _, numbers in self.first_fields()] or [np.zeros(5 * count + 1, int)]
        kinds = collections.Counter((*numbers[:-1:5].tolist(),) for numbers in first)
        self.kinds = kinds.most_common(1)[0][0]
        rank, outer, _, inner = first[0][1:5]
        self.planar = rank == 3 and outer <= _MOST_CHANNELS < inner


class _Tensors:
    """Those of a batch's records, which are taken one after the other."""

    def __init__(self, ctx: Context, reader: TensorsReader) -> None:
        self._ctx, self._reader = ctx, reader
        self._fields, self._numbers = reader.fields(ctx)
        self.place = 0

    def _next(self, role: str, allowed: tuple[int, ...]) -> tuple[_native.Samples, int, Array]:
        place, counts = self.place, self._numbers[:, -1]
        self.place += 1
        self._reject(
            counts <= place,
            "the record has {} tensors, and the arguments ask for more. Check `label_type`, "
            "`additional_inputs` and `bbox`.",
            counts,
        )
        numbers, kind = self._numbers[:, 5 * place : 5 * place + 5], self._reader.kinds[place]
        if kind in allowed:
            allowed = (kind,)
        self._ctx.reject(
            numbers[:, 0] != allowed[0] if kind in allowed else np.ones(len(counts), np.bool_),
            lambda row: (
                f"tensor {place}, {role}, has type {_NAMES.get(numbers[row, 0], numbers[row, 0])}, "
                f"not {' or '.join(_NAMES[x] for x in allowed)}. Check the reader's arguments, and "
                "write all records alike."
            ),
            DataError,
        )
        return self._fields[place], allowed[0], numbers[:, 1:]

    def _reject(self, mask: Array, text: str, *columns: Array) -> None:
        self._ctx.reject(mask, lambda row: text.format(*[x[row] for x in columns]), DataError)

    def image(self) -> Batch:
        values, kind, numbers = self._next("the image", (_STRING, _BYTE))
        if kind == _STRING:
            return batch_of(self._ctx, values)
        rank, shape, sizes = numbers[:, 0], numbers[:, 1:].copy(), values.sizes()
        shape[rank == 2, 2] = 1
        self._reject(
            (rank > 3) | (shape <= 0).any(axis=1) | (shape.prod(axis=1, dtype=np.float64) != sizes),
            "the raw image has {} bytes, which do not fit its {} extents, {}. Write it again.",
            sizes,
            rank,
            numbers[:, 1:],
        )
        layout = "CHW" if self._reader.planar else "HWC"
        return batch_of(self._ctx, values, BYTES, [*shape.T.copy()], layout)

    def vector(self, role: str, length: int | None = None, kinds: Any = tuple(_DTYPES)) -> Batch:
        values, kind, _ = self._next(role, kinds)
        if length is None:
            return batch_of(self._ctx, values, _DTYPES[kind])
        lengths = values.sizes() // _DTYPES[kind].itemsize
        text = f"{role} has {{}} values, not {length}. Check `label_type` and `additional_inputs`."
        self._reject(lengths != length, text, lengths)
        return batch_of(self._ctx, values, _DTYPES[kind], [length])

    def _joined(self, role: str, kinds: tuple[int, ...]) -> tuple[Array, Array]:
        values, kind, _ = self._next(role, kinds)
        dtype = _DTYPES[kind]
        return _native.join_samples(values).view(dtype), values.sizes() // dtype.itemsize

    def spread_labels(self, classes: int, weighted: bool) -> Batch:
        labels, counts = self._joined("the label", tuple(_DTYPES))
        weights = np.ones(len(labels), labels.dtype)
        if weighted:
            weights, others = self._joined("the labels' weights", (_FLOAT,))
            text = "the record has {} labels but {} weights. Check `label_type`."
            self._reject(counts != others, text, counts, others)
        rows = np.arange(len(counts)).repeat(counts)
        outside = ~((labels >= 0) & (labels < classes))
        worst = np.zeros(len(counts), labels.dtype)
        worst[rows[outside]] = labels[outside]
        text = f"the label {{}} is not among the {classes} classes, from 0. Check `num_labels`."
        self._reject(worst != 0, text, worst)
        spread = np.zeros((len(counts), classes), weights.dtype)
        spread[rows, labels.astype(np.int64)] = weights
        return self._ctx.batch(spread)


def _outputs(given: Mapping[str, Any], _: int) -> int:
    for name, least, most in (
        ("label_type", _SINGLE, _NO_LABEL),
        ("additional_inputs", 0, _MOST_INPUTS),
        ("num_labels", 1, _MOST_LABELS),
    ):
        if not least <= given.get(name, least) <= most:
            raise ArgumentError(f"`{name}` must be from {least} to {most}, not {given[name]}.")
    count = given.get("image_available", True) + (given.get("label_type") != _NO_LABEL)
    count += given.get("additional_inputs", 0) + given.get("bbox", False)
    if not count:
        raise ArgumentError("with no image and no label, there is no output. Ask for one.")
    return int(count)


@operator("readers.caffe2", devices=("cpu",), outputs=_outputs, reads=True)
def caffe2(
    ctx: Context,
    /,
    *,
    path: tuple[Path, ...],
    image_available: bool = True,
    label_type: int = 0,
    num_labels: int = 1,
    additional_inputs: int = 0,
    bbox: bool = False,
    options: ReaderOptions,
) -> tuple[Batch, ...]:
    """Read Caffe2's LMDB databases, and give each record's tensors in their order.

    First comes the image, if `image_available`: its encoded bytes, or raw uint8 pixels ("HWC", or
    "CHW" where the first extent is at most 4 and the last is not). Then the label, by `label_type`:

    - 0: one value.
    - 1: a list of classes, which gives `num_labels` zeros with ones at those places.
    - 2: a vector.
    - 3: like 1, with the float32 weights in the next tensor instead of ones.
    - 4: none, and no output.

    Then come `additional_inputs` vectors, and with `bbox` a box of four int32 values. Labels and
    vectors keep their type: float32, int32 or int64.

    `path` names the databases' folders or their data files. They may be read-only, are not locked,
    and must not be written to meanwhile.
    """
    count = image_available + (label_type != _NO_LABEL) + (label_type == _WEIGHTED)
    count += additional_inputs + bbox
    reader = opened(ctx, options, lambda: TensorsReader(Entries(path), count, options, ctx))
    tensors = _Tensors(ctx, reader)
    outputs = [tensors.image()] if image_available else []
    if label_type in (_SPARSE, _WEIGHTED):
        outputs.append(tensors.spread_labels(num_labels, label_type == _WEIGHTED))
    elif label_type != _NO_LABEL:
        outputs.append(tensors.vector("the label", 1 if label_type == _SINGLE else None))
    outputs += [tensors.vector("an additional input") for _ in range(additional_inputs)]
    if bbox:
        outputs.append(tensors.vector("the box", 4, (_INT32,)))
    return tuple(outputs)


alias("caffe2_reader", "readers.caffe2")
