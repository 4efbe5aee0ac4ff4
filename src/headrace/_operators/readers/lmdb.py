"""LMDB databases of plain values, and of Caffe's records."""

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
from headrace._tape.primitives.links import take

_ENCODED, _RAW, _FLOATS, _NO_IMAGE = range(4)
_FORMS = "an encoded image", "raw bytes", "raw floats", "no image that fits its stated size"


@operator("readers.lmdb", devices=("cpu",), outputs=2, reads=True)
def lmdb(ctx: Context, /, *, path: tuple[Path, ...], options: ReaderOptions) -> tuple[Batch, Batch]:
    """Read LMDB databases in the order of their keys, and give each value and its key, as bytes.

    `path` names their folders or their data files. They may be read-only, are not locked, and must
    not be written to meanwhile.
    """
    reader = opened(ctx, options, lambda: RecordReader(Entries(path), None, options, ctx))
    indices, owners, offsets, sizes = reader.locate(ctx)
    values = reader.read(ctx, owners, offsets, sizes)
    key_sizes = take(reader.records.key_sizes, indices).astype(np.int64)
    keys = reader.read(ctx, owners, take(reader.records.key_offsets, indices), key_sizes)
    return batch_of(ctx, values), batch_of(ctx, keys)


def _forms(fields: list[_native.Samples], numbers: Array) -> Array:
    sizes, floats, encoded = fields[0].sizes(), fields[1].sizes() // 4, numbers[:, 3]
    stated = numbers[:, :3].clip(0).prod(axis=1, dtype=np.float64)
    # Old writers leave `encoded` out, for raw and encoded images alike.
    raw = np.where((stated == sizes) & (encoded < 1), _RAW, np.where(encoded, _ENCODED, _NO_IMAGE))
    return np.where(sizes, raw, np.where((stated == floats) & (floats > 0), _FLOATS, _NO_IMAGE))


class DatumReader(RecordReader[Entries]):
    def __init__(self, entries: Entries, options: ReaderOptions, ctx: Context) -> None:
        super().__init__(entries, _native.Parser.datum(), options, ctx)
        forms = collections.Counter(int(_forms(*one)[0]) for one in self.first_fields())
        del forms[_NO_IMAGE]
        self.form = max(forms, key=forms.__getitem__, default=_ENCODED)

    def images(self, ctx: Context, fields: list[_native.Samples], numbers: Array) -> Batch:
        forms = _forms(fields, numbers)
        ctx.reject(
            forms != self.form,
            lambda row: (
                f"the record holds {_FORMS[forms[row]]}, where {_FORMS[self.form]} should be. "
                "Write all records alike, or pass image_available=False."
            ),
            DataError,
        )
        if self.form == _ENCODED:
            return batch_of(ctx, fields[0])
        pixels, dtype = (fields[0], BYTES) if self.form == _RAW else (fields[1], np.dtype("f4"))
        return batch_of(ctx, pixels, dtype, [*numbers.T[:3].copy()], "CHW")


def _caffe_outputs(given: Mapping[str, Any], _: int) -> int:
    count: int = given.get("image_available", True) + given.get("label_available", True)
    if not count:
        raise ArgumentError("`image_available` and `label_available` are both False. Set one.")
    return count


@operator("readers.caffe", devices=("cpu",), outputs=_caffe_outputs, reads=True)
def caffe(
    ctx: Context,
    /,
    *,
    path: tuple[Path, ...],
    image_available: bool = True,
    label_available: bool = True,
    options: ReaderOptions,
) -> tuple[Batch, ...]:
    """Read Caffe's LMDB databases, and give images and labels (int32, of shape 1).

    An encoded image comes as its bytes. A raw one is stored plane by plane, so it has the layout
    "CHW", and is uint8 or float32. All records must be of one of these three kinds.
    `image_available=False` or `label_available=False` leaves that output out.

    `path` names the databases' folders or their data files. They may be read-only, are not locked,
    and must not be written to meanwhile.
    """
    reader = opened(ctx, options, lambda: DatumReader(Entries(path), options, ctx))
    fields, numbers = reader.fields(ctx)
    outputs = [reader.images(ctx, fields, numbers)] if image_available else []
    if label_available:
        ctx.reject(
            fields[2].sizes() == 0,
            lambda row: "the record has no label. Pass label_available=False.",
            DataError,
        )
        outputs.append(batch_of(ctx, fields[2], np.dtype(np.int32), [1]))
    return tuple(outputs)


alias("caffe_reader", "readers.caffe")
