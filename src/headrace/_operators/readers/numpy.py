"""Arrays, each in a file of its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np

from headrace._backends.cpu.memory import Rows, to_native
from headrace._codecs import npy
from headrace._errors import ArgumentError, DataError
from headrace._operators import axes, checks, slicing
from headrace._operators.arguments import DType, Floats, Ints, Path, PerSample
from headrace._operators.context import Context, Undetermined
from headrace._operators.readers._opening import opened
from headrace._operators.schema import alias, operator
from headrace._operators.unpacking import from_arrays, reject_unlike
from headrace._operators.windows import Bounds, Shape, Window, require_inside
from headrace._readers import arrays, storage
from headrace._readers.listing import file_sizes
from headrace._readers.order import DataSet, Reader, ReaderOptions
from headrace._readers.table import Listing
from headrace._tape import primitives, xp
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import links
from headrace._tape.xp import Column

_IN_PARTS_FROM_BYTES = 1 << 20  # a smaller file is quicker to read whole


class ArrayReader(Reader):
    def __init__(self, listing: Listing, options: ReaderOptions, ctx: Context) -> None:
        sizes = partial(file_sizes, listing)
        data = DataSet(len(listing), listing.path, lambda: [listing.names, listing.offsets], sizes)
        super().__init__(data, options, ctx)
        self.files = storage.Files(listing.root, listing.names, listing.offsets)
        self.large = storage.size_of(listing.path(0)) >= _IN_PARTS_FROM_BYTES

    def start(self, ctx: Context) -> Array:
        """The batch's indices. Without a file, the type and the rank are not known."""
        if not len(ctx):
            raise Undetermined
        indices = self.indices(ctx)
        ctx.source = lambda row: self.files.path(int(indices[row]))
        return indices


@dataclass(frozen=True)
class Region:
    """A region of interest begins at `roi_start` (elements) or `rel_roi_start` (a share of the
    axis), by default 0. It stops before `roi_end` or `rel_roi_end`, or after `roi_shape` or
    `rel_roi_shape`, by default at the far edge. Both ends are rounded to the nearest element.
    Values run along `roi_axes`, by default all. Of large files, little more than it is read.

    `out_of_bounds_policy` decides about a region that reaches outside its array: "error" refuses
    the sample, "trim_to_shape" keeps the part inside, and "pad" fills the rest with `fill_value`.
    """

    roi_start: PerSample[Ints] | None = None
    rel_roi_start: PerSample[Floats] | None = None
    roi_end: PerSample[Ints] | None = None
    rel_roi_end: PerSample[Floats] | None = None
    roi_shape: PerSample[Ints] | None = None
    rel_roi_shape: PerSample[Floats] | None = None
    roi_axes: Ints = ()
    out_of_bounds_policy: Literal["error", "pad", "trim_to_shape"] = "error"
    fill_value: float = 0.0

    def __post_init__(self) -> None:
        for group in self._groups():
            checks.at_most_one(**group)

    def _groups(self) -> list[dict[str, Any]]:
        return [
            {name: getattr(self, name) for end in ends for name in (f"roi_{end}", f"rel_roi_{end}")}
            for ends in (["start"], ["end", "shape"])
        ]

    @property
    def given(self) -> bool:
        return any(any(group.values()) for group in self._groups())

    def windows(self, ctx: Context, shape: Shape) -> tuple[Window, Window]:
        """The part to read, and its placement for padding."""
        starts, stops = self._groups()
        along = axes.by_index("roi_axes", self.roi_axes, len(shape)) or range(len(shape))
        window = slicing.window_along(ctx, starts, stops, along, shape)
        if self.out_of_bounds_policy == "error":
            remedy = 'Pass out_of_bounds_policy="pad" or "trim_to_shape".'
            require_inside(ctx, window, shape, "", remedy)
            return window, {}
        return Bounds(self.out_of_bounds_policy).apply(ctx, window, shape, "")

    def pad(self, data: Batch, placement: Window) -> Batch:
        if not placement:
            return data
        fill = np.float32(self.fill_value)
        if data.dtype.kind in "iu":
            fill = np.trunc(fill + np.copysign(0.5, fill))
        return primitives.pad(data, placement, (float(fill),))


def _raw(
    dtype: np.dtype[Any] | None, shape: Ints | None, skip: int, big: bool
) -> arrays.Raw | None:
    if shape is None:
        if skip or big:
            raise ArgumentError("`header_bytes` and `byte_order` are for raw arrays. Pass `shape`.")
        return None
    if dtype is None:
        raise ArgumentError("`shape` describes raw arrays, which need a `dtype` too.")
    axes.require_rank(len(shape))
    if any(extent < 1 and extent != -1 for extent in shape) or shape.count(-1) > 1 or skip < 0:
        raise ArgumentError(
            f"`shape` is {shape} and `header_bytes` is {skip}. Extents must be positive, but for "
            "one -1, and `header_bytes` cannot be negative."
        )
    return arrays.Raw(dtype.newbyteorder(">") if big else dtype, shape, skip)


def _shape(headers: Sequence[npy.ArrayHeader]) -> list[Column]:
    columns = zip(*[header.shape for header in headers], strict=True)
    return [x[0] if x.count(x[0]) == len(x) else np.array(x, np.int64) for x in columns]


def _is_plain(headers: Sequence[npy.ArrayHeader]) -> bool:
    """Whether the values can be used as they lie in the files."""
    dtype, rank = headers[0].dtype, len(headers[0].shape)
    return dtype.isnative and all(
        (x.dtype, len(x.shape), x.fortran, x.start % dtype.itemsize) == (dtype, rank, False, 0)
        for x in set(headers)
    )


def _whole(ctx: Context, files: Batch, raw: arrays.Raw | None, dtype: DType | None) -> Batch:
    samples = to_native(ctx.demand(files))
    contents, headers, faults = [samples.row(row).data for row in range(len(ctx))], [], {}
    for row, content in enumerate(contents):
        try:
            headers.append(arrays.header_of(content, len(content), raw))
        except DataError as error:
            faults[row] = error.reason
    ctx.reject_rows(faults)
    if not _is_plain(headers):
        return from_arrays(ctx, list(map(npy.values, contents, headers)), dtype)
    stored, shape = headers[0].dtype, tuple(_shape(headers))
    starts, sizes = np.array([(x.start, x.end - x.start) for x in headers], np.int64).T.copy()
    values = Rows(samples.parts(starts, sizes), stored, shape)
    data = Batch(None, (), stored, shape, "", ctx.positions, ctx.source, values)
    return primitives.cast(links.reshape(data, shape), stored if dtype is None else dtype)


def _parts(
    ctx: Context, paths: Sequence[str], raw: arrays.Raw | None, region: Region, dtype: DType | None
) -> Batch:
    headers = ctx.each(lambda row: arrays.read_header(paths[row], raw))
    reject_unlike(ctx, headers, dtype is None)
    shape = _shape(headers)
    window, placement = region.windows(ctx, shape)
    spans = [window.get(axis, (0, extent)) for axis, extent in enumerate(shape)]
    extents = [tuple(xp.at(extent, row) for _, extent in spans) for row in range(len(ctx))]
    empty, dense = ctx.allocator(), _is_plain(headers) and len(set(extents)) == 1
    batch = empty((len(ctx) * dense, *extents[0]), headers[0].dtype)

    def read(row: int) -> Array:
        header, order = headers[row], -1 if headers[row].fortran else 1
        out = batch[row, ...] if dense else empty(extents[row][::order], header.dtype)
        out = out.T if header.fortran else out
        if spans:
            arrays.read_window(paths[row], header, [xp.at(start, row) for start, _ in spans], out)
        else:
            arrays.read_window(paths[row], header._replace(shape=(1,)), [0], out[None])
        return batch if dense else out

    parts = ctx.each(read)
    data = ctx.batch(parts[0]) if dense else from_arrays(ctx, parts, dtype)
    return region.pad(primitives.cast(data, data.dtype if dtype is None else dtype), placement)


@operator("readers.numpy", reads=True)
def numpy(
    ctx: Context,
    /,
    *,
    file_root: Path | None = None,
    file_list: Path | None = None,
    files: Any = None,
    file_filter: str | None = None,
    dtype: DType | None = None,
    shape: Ints | None = None,
    header_bytes: int = 0,
    byte_order: Literal["little", "big"] = "little",
    cache_header_information: bool = False,
    register_buffers: bool = True,
    use_o_direct: bool = False,
    region: Region,
    options: ReaderOptions,
) -> Batch:
    """Read an array from each .npy file, or from each raw file.

    The files are those in `file_root`, and in the folders in it, that match `file_filter` ("*.npy",
    or "*" for raw arrays). Or they are named by `files`, or by the lines of `file_list`, relative
    to `file_root` or else to the list's own folder.

    A .npy file holds integers, floats or booleans, in either byte order and in C or Fortran order;
    one with Python objects is refused, and never unpickled. All have the same number of axes, and
    the same type unless they are converted to `dtype`, as by `fn.cast`.

    With `shape`, the files are raw: `header_bytes` to pass over, and then values of `dtype` in
    `byte_order`, with the last axis varying fastest. An extent of -1 follows from the file's size.

    `cache_header_information`, `register_buffers` and `use_o_direct` are hints that change nothing.
    """
    raw = _raw(dtype, shape, header_bytes, byte_order == "big")
    patterns = [file_filter or ("*" if raw else "*.npy")]
    reader = opened(
        ctx,
        options,
        lambda: ArrayReader(arrays.find(file_root, file_list, files, patterns), options, ctx),
    )
    indices = reader.start(ctx)
    if region.given and reader.large:
        paths = [reader.files.path(index) for index in indices.tolist()]
        return _parts(ctx, paths, raw, region, dtype)
    data = _whole(ctx, ctx.read(reader.files, indices), raw, dtype)
    if not region.given:
        return data
    window, placement = region.windows(ctx, data.shape)
    return region.pad(primitives.view(data, window=window), placement)


alias("numpy_reader", "readers.numpy")
