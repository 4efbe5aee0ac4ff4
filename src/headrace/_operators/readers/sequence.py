"""Clips from folders of frames."""

from __future__ import annotations

import numpy as np

from headrace._enums import DALIImageType
from headrace._errors import DataError
from headrace._operators import clips
from headrace._operators._decoding import Pixels
from headrace._operators.arguments import Path
from headrace._operators.context import Context
from headrace._operators.readers._clip_table import report_short
from headrace._operators.readers._opening import opened
from headrace._operators.schema import OPERATORS, alias, operator
from headrace._readers.listing import Listing, list_files
from headrace._readers.order import DataSet, Reader, ReaderOptions
from headrace._readers.storage import Files
from headrace._tape import xp
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives.concat import concat


class SequenceReader(Reader):
    def __init__(
        self, listing: Listing, span: int, step: int, options: ReaderOptions, ctx: Context
    ) -> None:
        counts = np.bincount(listing.labels[:, 0], minlength=len(listing.classes))
        ends = np.cumsum(counts)
        names = listing.classes or (listing.path(0).rpartition("/")[0],)
        short = [f"{names[at]} ({counts[at]} frames)." for at in np.flatnonzero(counts < span)]
        report_short(short, len(counts), "folders", span, "Shorten the clips.")
        self.firsts = firsts = np.concatenate(
            [np.arange(end - n, end - span + 1, step) for n, end in zip(counts, ends, strict=True)]
        )
        self.files = Files(listing.root, listing.names, listing.offsets)

        def identity() -> list[bytes | Array]:
            return [listing.names, listing.offsets, firsts]

        data = DataSet(len(firsts), lambda sample: listing.path(firsts[sample]), identity)
        super().__init__(data, options, ctx)


@operator("readers.sequence", devices=("cpu",), reads=True)
def sequence(
    ctx: Context,
    /,
    *,
    file_root: Path,
    sequence_length: int,
    step: int = 1,
    stride: int = 1,
    image_type: DALIImageType = DALIImageType.RGB,
    options: ReaderOptions,
) -> Batch:
    """Read clips from images: uint8, in layout FHWC, in the colour space `image_type`.

    Each folder in `file_root` is a video, whose frames are its files in the order of their names.
    A clip has `sequence_length` frames, `stride` apart, and clips start `step` frames apart. Only
    whole clips count, and a warning names the folders that are too short for one.
    """
    clips.require_counts(sequence_length=sequence_length, step=step, stride=stride)
    span = (sequence_length - 1) * stride + 1
    reader = opened(
        ctx,
        options,
        lambda: SequenceReader(list_files(file_root=file_root), span, step, options, ctx),
    )
    firsts = reader.firsts[reader.indices(ctx)]
    encoded = [ctx.read(reader.files, firsts + offset) for offset in range(0, span, stride)]
    ctx.source = encoded[0].source
    frames = [Pixels(image_type).decode(ctx, one) for one in encoded]
    for number, frame in enumerate(frames[1:], 1):

        def explain(row: int, number: int = number) -> str:
            shapes = [tuple(xp.at(n, row) for n in frames[at].shape) for at in (number, 0)]
            path = reader.files.path(int(firsts[row]) + number * stride)
            sizes = ["x".join(map(str, shape)) for shape in shapes]
            return f"{path} is {sizes[0]}, but the clip's first frame is {sizes[1]}. Resize it."

        for extent, first in zip(frame.shape, frames[0].shape, strict=True):
            ctx.reject(extent != first, explain, DataError)
    return concat(frames, 0, "FHWC", new=True)


alias("sequence_reader", "readers.sequence")
OPERATORS["readers.sequence"].replaced_by = "fn.readers.video"
