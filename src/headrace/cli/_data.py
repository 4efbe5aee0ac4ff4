"""A data set that is named on the command line, as a pipeline's graph."""

from __future__ import annotations

import argparse
import re
from collections import Counter
from typing import Any

import numpy as np

from headrace import Pipeline, fn
from headrace._readers.order import DataSet
from headrace._tape.batch import Array
from headrace.cli import _formats
from headrace.cli._place import Place
from headrace.cli._readings import Parts, first_samples

READER = "Reader"


def add_arguments(parser: argparse.ArgumentParser, what: str) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help=what)
    add("--format", choices=list(_formats.BY_NAME), help="by default, it is told from the files")
    add("--file-root", metavar="DIR", help="what the paths in a list or in annotations start from")
    add("--field", metavar="NAME", help="the feature, column, extension or HDU with the samples")
    add("--label", metavar="NAME", help="the feature, column or extension with their labels")


def label_in(text: Array) -> Array:
    """WebDataset writes a class as text."""
    found = re.fullmatch(rb"\s*(-?\d{1,18})\s*", text.tobytes())
    return np.array([int(found[1])] if found else [], np.int64)


class Data:
    def __init__(self, args: argparse.Namespace) -> None:
        self.place = Place(args.data, args.file_root, args.field, args.label)
        self.format, self._reading = _formats.recognise(self.place, args.format)
        self.listing, self.fields = self._reading.listing, self._reading.fields
        self._layout = ""  # of images that are stored as pixels
        # "image", "audio", "video", "array", or "bytes" for what cannot be decoded
        self.kind = self._reading.kind or self._kind_of_content()

    def _kind_of_content(self) -> str:
        kinds: Counter[str] = Counter()
        for sample, layout in first_samples(self._reading.parts, "content"):
            if sample.ndim == 1 and sample.dtype == np.uint8:
                if medium := _formats.medium_of(sample[:16].tobytes()):
                    kinds[medium.name.removesuffix("s")] += 1
            elif layout in ("HWC", "CHW"):
                self._layout = layout
                return "image"
            elif sample.dtype != np.uint8 or self.format.name != "tfrecord":  # those are strings
                return "array"
        return max(kinds, key=kinds.__getitem__, default="bytes")

    def pipeline(self, batch_size: int, threads: int | None = None, seed: int = 1) -> Pipeline:
        """One with no graph yet, which goes on past any number of bad samples."""
        return Pipeline(batch_size, threads, seed=seed, on_error="skip", max_bad_samples=2**53)

    def parts(self, **options: Any) -> Parts:
        """The reader's, and always "decoded"."""
        parts = self._reading.parts(name=READER, **options)
        if "decoded" in parts:
            return parts
        content = decoded = parts["content"]
        if self._layout == "CHW":
            decoded = parts["content"] = fn.transpose(content, perm=(1, 2, 0))
        elif self.kind == "image" and not self._layout:
            # Boxes and masks describe the pixels as they are stored.
            decoded = fn.decoders.image(content, adjust_orientation="boxes" not in parts)
        elif self.kind == "audio":
            decoded, parts["rate"] = fn.decoders.audio(content)
        elif self.kind == "video":
            decoded = fn.experimental.decoders.video(content)
        return parts | {"decoded": decoded}

    def classes(self, listed: DataSet) -> tuple[str, ...]:
        return (self.listing.classes if self.listing else ()) or listed.classes
