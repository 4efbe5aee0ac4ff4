"""Astronomical images."""

from __future__ import annotations

from typing import Any

from headrace._codecs.base import CodecError
from headrace._codecs.fits import images
from headrace._errors import ArgumentError, DataError
from headrace._operators.arguments import DType, Ints, Path
from headrace._operators.context import Context
from headrace._operators.readers._opening import opened
from headrace._operators.readers.numpy import ArrayReader
from headrace._operators.schema import operator
from headrace._operators.unpacking import from_arrays
from headrace._readers import arrays
from headrace._readers.order import ReaderOptions
from headrace._tape.batch import Array, Batch


@operator(
    "experimental.readers.fits",
    outputs=lambda given, _: len(given.get("hdu_indices", ())) or 1,
    reads=True,
)
def fits(
    ctx: Context,
    /,
    *,
    file_root: Path | None = None,
    file_list: Path | None = None,
    files: Any = None,
    file_filter: str = "*.fits",
    hdu_indices: Ints = (2,),
    dtypes: tuple[DType, ...] | None = None,
    options: ReaderOptions,
) -> tuple[Batch, ...]:
    """Read images from FITS files, with an output for each of `hdu_indices`.

    These count from 1, which is the primary HDU. Files are found as by `fn.readers.numpy`, and may
    be gzipped; the default `file_filter` takes *.fits.gz and *.fits.fz too. Tile-compressed images
    need astropy. A `DATASUM` is verified.

    Values are physical, after `BSCALE` and `BZERO`, with the axes in NumPy's order. They have the
    image's own type, or a float type if they are scaled. `dtypes`, with one for each output,
    converts them as `fn.cast` does.
    """
    if min(hdu_indices, default=0) < 1 or (dtypes and len(dtypes) != len(hdu_indices)):
        raise ArgumentError(
            f"`hdu_indices` is {list(hdu_indices)}. It needs numbers from 1 on, and as many as "
            "there are `dtypes`, if those are given."
        )
    endings = ("", ".gz", ".fz") if file_filter == "*.fits" else ("",)
    patterns = [file_filter + ending for ending in endings]
    reader = opened(
        ctx,
        options,
        lambda: ArrayReader(arrays.find(file_root, file_list, files, patterns), options, ctx),
    )
    contents = ctx.demand(ctx.read(reader.files, reader.start(ctx)))

    def read(row: int) -> list[Array]:
        try:
            return images(contents[row].data, hdu_indices)
        except CodecError as error:
            wrong_call = error.fault == "unsupported" and "HDU" in error.detail
            fix = "Check `hdu_indices`, which count from 1" if wrong_call else "Fetch it again"
            raise DataError(f"{error}. {fix}.") from None

    outputs = zip(*ctx.each(read), strict=True)
    kinds = dtypes or [None] * len(hdu_indices)
    return tuple(from_arrays(ctx, x, dtype) for x, dtype in zip(outputs, kinds, strict=True))
