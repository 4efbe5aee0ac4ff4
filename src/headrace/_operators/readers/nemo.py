"""Speech and its transcripts, by NeMo's manifests."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from headrace._codecs import sound
from headrace._codecs.sound.base import MAX_VALUES
from headrace._errors import DataError
from headrace._operators import sound_files
from headrace._operators.arguments import DType, Path
from headrace._operators.context import Context
from headrace._operators.readers._opening import opened
from headrace._operators.schema import alias, operator
from headrace._operators.sound import checked_rate
from headrace._operators.sound_files import FLOAT, Frames
from headrace._readers import storage
from headrace._readers.manifest import Manifests
from headrace._readers.order import DataSet, Reader, ReaderOptions
from headrace._tape import xp
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives.links import take


class ManifestReader(Reader):
    def __init__(self, manifests: Manifests, options: ReaderOptions, ctx: Context) -> None:
        def name(index: int) -> str:
            return manifests.name(int(manifests.kept[index]))

        data = DataSet(len(manifests.kept), name, manifests.identity, manifests.durations)
        super().__init__(data, options, ctx)
        self.manifests = manifests
        # Files this large may be past the limit, which their headers tell without reading them.
        first = manifests.files.path(int(manifests.kept[0]))
        self.in_parts = manifests.cuts_files or storage.size_of(first) > MAX_VALUES


def _count_outputs(given: Mapping[str, Any], inputs: int) -> int:
    defaults = {"read_sample_rate": True, "read_text": True, "read_idxs": False}
    return 1 + sum(bool(given.get(name, default)) for name, default in defaults.items())


def _whole_files(ctx: Context, manifests: Manifests, entries: Array) -> Frames:
    encoded = ctx.read(manifests.files, entries)
    frames = sound_files.find_frames(ctx, encoded)
    duration = take(manifests.duration, entries)
    wanted = xp.where(duration < 0, np.inf, duration * frames.rate)
    return frames._replace(length=xp.int64(xp.minimum(frames.length, wanted)))


def _parts_of_files(ctx: Context, manifests: Manifests, entries: Array) -> Frames:
    """Such files may be hours long, so only the parts are read."""

    def read(row: int) -> sound.Sound:
        entry = int(entries[row])
        span = sound.Span(float(manifests.offset[entry]), float(manifests.duration[entry]))
        try:
            with storage.open_file(manifests.files.path(entry)) as file:
                return sound.read(file, span)
        except sound.PastTheEnd as end:
            raise DataError(
                f'"offset" is {span.offset:g} seconds, but the file lasts {end.args[0]:g}. Correct '
                "the manifest."
            ) from None
        except OSError as error:
            raise DataError(f"the file cannot be read: {error.strerror or error}.") from None

    return sound_files.decode_each(ctx, read)


@operator(
    "readers.nemo_asr",
    devices=("cpu",),
    outputs=_count_outputs,
    ignored=("normalize_text",),
    reads=True,
)
def nemo_asr(
    ctx: Context,
    /,
    *,
    manifest_filepaths: tuple[Path, ...],
    read_sample_rate: bool = True,
    read_text: bool = True,
    read_idxs: bool = False,
    min_duration: float = 0.0,
    max_duration: float = 0.0,
    dtype: DType = FLOAT,
    downmix: bool = True,
    sample_rate: float = -1.0,
    quality: float = 50.0,
    options: ReaderOptions,
) -> tuple[Batch, ...]:
    """Read and decode the utterances that NeMo manifests list.

    A manifest has a JSON object on each line, with "audio_filepath" and perhaps "text", "offset"
    and "duration". The last two are in seconds, and are rounded down to whole samples; a duration
    that runs past the file's end stops there. Relative paths start from the current folder if the
    files are there, and otherwise from the manifest's.

    The outputs are the sound, as `decoders.audio` gives it with `dtype`, `downmix`, `sample_rate`
    and `quality`; with `read_sample_rate`, its rate; with `read_text`, the text's UTF-8 bytes;
    and with `read_idxs`, its index among its manifest's kept entries (int64, of shape 1).

    A `min_duration` or `max_duration` above 0 keeps the entries whose "duration" is within it. One
    with none counts as shorter than any. `bucket_by_length=True` goes by "duration" too.
    """
    sound_files.require_options(ctx, dtype, quality)
    rate = checked_rate(ctx, "sample_rate", max(sample_rate, 0.0), or_zero=True)
    limits = min_duration, max_duration
    reader = opened(
        ctx, options, lambda: ManifestReader(Manifests(manifest_filepaths, *limits), options, ctx)
    )
    manifests, indices = reader.manifests, reader.indices(ctx)
    entries = take(manifests.kept, indices)
    ctx.source = lambda row: manifests.name(int(entries[row]))
    read = _parts_of_files if reader.in_parts and len(ctx) else _whole_files
    frames = read(ctx, manifests, entries)
    signal, rates = sound_files.to_signal(ctx, frames, dtype, downmix, rate, quality)

    outputs = [signal, rates] if read_sample_rate else [signal]
    if read_text:
        texts = [manifests.text(entry) for entry in entries.tolist()]
        outputs.append(ctx.batch(texts or np.empty((0, 0), np.uint8)))
        if not texts:
            outputs[-1].shape = (entries,)  # which leaves their lengths open
    if read_idxs:
        outputs.append(ctx.batch(manifests.places(indices).reshape(-1, 1)))
    return tuple(outputs)


alias("nemo_asr_reader", "readers.nemo_asr")
