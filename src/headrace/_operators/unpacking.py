"""Arrays from bytes: .npy files and compressed blocks."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from headrace._codecs import npy
from headrace._codecs.base import CodecError, library
from headrace._errors import ArgumentError, DataError
from headrace._operators import axes, checks
from headrace._operators.arguments import DType, Ints, PerSample, Ragged
from headrace._operators.context import Context, Undetermined
from headrace._operators.schema import operator
from headrace._tape import primitives, xp
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import links

_UINT8 = np.dtype(np.uint8)
_MAX_CHUNK_BYTES = 2**31 - 1  # LZ4 counts in a C int


@operator("decoders.numpy", devices=("cpu",))
def numpy(ctx: Context, encoded: Batch, /, *, dtype: DType | None = None) -> Batch:
    """Read the array in the bytes of each .npy file, converting it to `dtype` as `fn.cast` does.

    Files hold integers, floats or booleans, in either byte order and in C or Fortran order; one
    with Python objects is refused, and never unpickled. All of a batch have the same number of
    axes and, unless `dtype` is given, the same type.
    """
    checks.require_bytes(encoded)
    if not len(ctx):
        raise Undetermined
    return from_arrays(ctx, _arrays(ctx, encoded), dtype)


def from_arrays(ctx: Context, arrays: Sequence[Array], dtype: np.dtype[Any] | None) -> Batch:
    """A batch of arrays in any byte order and memory order. Those unlike the rest are rejected."""
    first = arrays[0]
    kinds = {array.dtype for array in arrays}
    types = {kind.newbyteorder("=") for kind in kinds}
    if len({array.ndim for array in arrays}) > 1 or (dtype is None and len(types) > 1):
        reject_unlike(ctx, arrays, dtype is None)
    common = np.result_type(*types)
    # An array in Fortran order is a plain one transposed, which the kernels can undo.
    turned = not first.flags.c_contiguous
    stored = given = [array.T for array in arrays] if turned else list(arrays)
    if kinds != {common} or not all(x.flags.c_contiguous and x.flags.aligned for x in stored):
        stored = ctx.each(lambda row: np.array(given[row], common, order="C"))
    batch = ctx.batch(stored)
    if turned:
        batch = primitives.view(batch, order=range(first.ndim)[::-1])
    else:
        # Later steps read the files' own bytes, and an output gets a copy.
        batch = links.reshape(batch, batch.shape)
    return primitives.cast(batch, common if dtype is None else dtype)


def _arrays(ctx: Context, encoded: Batch) -> list[Array]:
    arrays, faults = [], {}
    for row, file in enumerate(ctx.demand(encoded)):
        try:
            arrays.append(npy.values(file.data, npy.read_header(file.data)))
        except CodecError as error:
            faults[row] = f"{error}. Save it again with np.save, or take it out of the data set."
    ctx.reject_rows(faults)
    return arrays


def reject_unlike(ctx: Context, arrays: Sequence[Array | npy.ArrayHeader], by_type: bool) -> None:
    forms = [f"{len(x.shape)}-D" + (f" {x.dtype.name}" if by_type else "") for x in arrays]
    usual = max(forms, key=forms.count)
    ctx.reject(
        np.array(forms) != usual,
        lambda row: (
            f"the array is {forms[row]}, and others in its batch are {usual}. Save all with one "
            "number of axes, and with one type unless you pass `dtype`."
        ),
    )


@operator("experimental.inflate")
def inflate(
    ctx: Context,
    compressed: Batch,
    /,
    *,
    shape: PerSample[Ints],
    dtype: DType | None = _UINT8,
    layout: str = "",
    algorithm: Literal["LZ4", "lz4"] = "LZ4",
    chunk_offsets: Ragged[Ints] | None = None,
    chunk_sizes: Ragged[Ints] | None = None,
    sequence_axis_name: str = "F",
) -> Batch:
    """Decompress bytes into an array of `shape`, `dtype` and `layout`.

    Each sample is an LZ4 block, with no frame or stored size around it. One that holds more than
    `shape` is an error, and one that holds less is filled up with zeros.

    With `chunk_offsets` or `chunk_sizes`, in bytes, a sample has several blocks, each of `shape`.
    They become a new first axis, called `sequence_axis_name` if there is a `layout`. Given only
    one of the two lists, the blocks are taken to follow each other with no gaps.
    """
    checks.require_bytes(compressed)
    dtype = _UINT8 if dtype is None else dtype
    chunked = chunk_offsets is not None or chunk_sizes is not None
    axes.require_rank(len(shape) + chunked)
    axes.require_layout("layout", layout, len(shape))
    if chunked and layout:
        if len(sequence_axis_name) != 1:
            raise ArgumentError(f'`sequence_axis_name` is "{sequence_axis_name}", not one letter.')
        layout = sequence_axis_name + layout
    for extent in shape:
        checks.require(ctx, "shape", extent, extent >= 0, "0 or more")
        checks.require_extent(ctx, "shape", extent)
    size = math.prod([xp.maximum(xp.float64(extent), 1.0) for extent in shape]) * dtype.itemsize
    checks.require(ctx, "shape", size, size <= _MAX_CHUNK_BYTES, "of less than 2 GiB")

    offsets = _lists(ctx, "chunk_offsets", chunk_offsets)
    sizes = _lists(ctx, "chunk_sizes", chunk_sizes)
    if not len(ctx):
        raise Undetermined
    samples = ctx.demand(compressed)

    def unpack(row: int) -> Array:
        data = samples[row].data
        blocks = _blocks(data, offsets and offsets[row], sizes and sizes[row])
        out = _decompress(blocks, [xp.at(extent, row) for extent in shape], dtype)
        return out if chunked else out[0, ...]

    return ctx.batch(ctx.each(unpack), layout)


def _lists(ctx: Context, name: str, given: Ints | Batch | None) -> list[Sequence[int]] | None:
    if not isinstance(given, Batch):
        return None if given is None else [given] * len(ctx)
    if given.ndim > 1 or given.dtype.kind not in "iu":
        raise ArgumentError(f"`{name}` is {given.ndim}-D {given.dtype}. Pass a vector of integers.")
    return [values.reshape(-1).tolist() for values in ctx.demand(given)]


def _blocks(data: memoryview, offsets: Any, sizes: Any) -> list[memoryview]:
    if offsets is None and sizes is None:
        return [data]
    if offsets is None:
        offsets = [0, *itertools.accumulate(sizes)][:-1]
    elif sizes is None:
        sizes = [end - start for start, end in itertools.pairwise([*offsets, len(data)])]
    elif len(offsets) != len(sizes):
        raise DataError(
            f"there are {len(offsets)} `chunk_offsets` and {len(sizes)} `chunk_sizes`. Give one of "
            "each for every chunk."
        )
    blocks = []
    for start, size in zip(offsets, sizes, strict=True):
        if start < 0 or size < 0 or start + size > len(data):
            raise DataError(
                f"a chunk of {size} bytes at {start} is not inside the sample's {len(data)}. Check "
                "`chunk_offsets` and `chunk_sizes`."
            )
        blocks.append(data[start : start + size])
    return blocks


def _decompress(blocks: Sequence[memoryview], shape: list[int], dtype: np.dtype[Any]) -> Array:
    size = math.prod(shape) * dtype.itemsize
    try:
        out = np.empty((len(blocks), size), np.uint8)
    except MemoryError:
        raise DataError(
            f"there is not enough memory for {len(blocks)} chunks of {size:,} bytes. Check `shape`."
        ) from None
    codecs = library()
    for index, block in enumerate(blocks if size else ()):
        try:
            written = len(codecs.lz4_decode(block, header=False, out=out[index].data))
        except (codecs.Lz4Error, ValueError, IndexError):
            raise DataError(
                f"chunk {index} is damaged, is not a bare LZ4 block, or holds more than the "
                f"{size:,} bytes of `shape`. Compress it with no frame and no stored size."
            ) from None
        out[index, written:] = 0
    return out.view(dtype).reshape(len(blocks), *shape)
